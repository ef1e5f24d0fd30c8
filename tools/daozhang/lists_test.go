package main

import (
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
)

func TestOrdersAndRefundsAreListedByTheirFlags(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, today := newCLI(w), string(payment.DateOf(time.Now()))
		w.CreatePaid("A1")
		w.CreatePaid("A2")
		w.Create("A3")
		c.sees("refunds create A1 --refund-no R1 --yuan 4 --yes")
		w.Pass(5 * time.Second)
		c.sees("orders list", "A3", "WAIT_PAY", "A2", "PAID", "A1", "4.00")
		c.sees("orders list --status closed", "No orders match.")
		c.sees("orders list --limit 1", "There are more")
		if paid := readJSON[[]wire.Order](c, "orders list --channel wechat --paid-from "+today+" --json"); len(paid) != 2 {
			t.Errorf("today's paid orders are %+v", paid)
		}
		c.sees("refunds list --status SUCCESS --created-from "+today, "A1", "R1", "4.00")
		c.sees("refunds list --created-to "+today, "No refunds match.")
		c.sees("refunds list A2", "No refunds.")
		c.sees("orders list --status WAIT_PAY -o -", "A3")
		c.sees("refunds list -o -", "R1")
		c.isRefused("refunds list A1 --status SUCCESS", "--status", "no ORDER_NO")
		c.isRefused("orders list --paid-from yesterday", "paid_from")
	})
}
