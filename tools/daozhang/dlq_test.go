package main

import (
	"testing"

	"daozhang/shared/rules/payment"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestAllDeadLettersAreCountedReplayedAndDiscarded(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		c.killDeliveries("A1", "A2", "A3")
		c.sees("dlq list --limit 1", "3 in all", "EVENT", "order.paid")
		c.sees("dlq replay --all", "3 of 3 queued")
		w.Settle()
		letters := c.killDeliveries("B1", "B2")
		c.isRefused("dlq discard", "--all")
		c.isRefused("dlq discard --all", "no terminal")
		c.typing("yes\n").sees("dlq discard --all", "There are 2 now", "2 of 2 discarded")
		c.sees("dlq list", "No dead letters.")
		if hooks := w.Shop.Hooks(); len(hooks) != 8 {
			t.Errorf("the shop got %d webhooks, want five refused and three replayed", len(hooks))
		}
		c.sees("audit --subject "+letters[0].ID, "dead_letter.discarded")
		c.sees("audit --outcome refused", "No entries.")
	})
}

func TestACaseIsShownWithItsOrderAndInYuan(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		w.Pay(w.Create("A1"), wechatsim.Payment{Amount: 199900})
		Must(w.Merchant.Close(t.Context(), "A1"))(t)
		c.sees("cases show "+w.WantOpenCases("A1", payment.CaseMismatch)[0].ID, "paid ¥1999.00 for an order of ¥19.99", "CLOSED", "cancelled", "wechat.native")
		c.sees("orders show A1", "says paid", "¥1999.00")
	})
}
