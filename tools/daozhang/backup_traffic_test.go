package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/backup"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// savedItems are the lines of a backup's table, but for those that belong to no record.
func savedItems(t *testing.T, dir, table string) []string {
	file := Must(os.Open(filepath.Join(dir, table+".jsonl.gz")))(t)
	defer func() { _ = file.Close() }()
	lines := slices.Sorted(strings.Lines(string(Must(io.ReadAll(Must(gzip.NewReader(file))(t)))(t))))
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, `"audit#`) })
}

// during has traffic come just before the backup's nth call of an operation.
func during(w *World, operation string, nth int32, traffic func()) {
	var calls atomic.Int32
	w.Cloud.ObserveCalls(func(call localcloud.Call) {
		if call.Function == "" && call.Operation == operation && calls.Add(1) == nth {
			traffic()
		}
	})
}

// The fourth scan comes after the ledger has been copied.
const afterTheCopy = 4

func topUpOrder(w *World, orderNo string) (tradeNo string) {
	request := NativeOrder(orderNo)
	request.UserID, request.Credits = "saver", new(int64(1000))
	return Must(w.Merchant.CreateOrder(w.T.Context(), request))(w.T).Payments[0].OutTradeNo
}

func spendCredits(w *World, id string) {
	Must(client.Post[wire.Credits](w.T.Context(), w.Merchant, "/v1/credits/saver/spend", wire.MoveCredits{ID: id, Amount: new(int64(10))}))(w.T)
}

// wantTheSameAtRest takes a backup under the traffic that the test has arranged, and another once that is over.
func wantTheSameAtRest(t *testing.T, w *World, tables ...string) {
	busy, quiet := t.TempDir(), t.TempDir()
	c, stack := withInfo(w)
	if m := readJSON[backup.Manifest](c, "backup "+busy+stack); m.ReadAgain == 0 {
		t.Errorf("the traffic went unnoticed: %+v", m)
	}
	c.sees("backup " + quiet + stack)
	for _, table := range tables {
		if diff := cmp.Diff(savedItems(t, quiet, table), savedItems(t, busy, table)); diff != "" {
			t.Errorf("the %s differs from one that was copied at rest:\n%s", table, diff)
		}
	}
}

func TestABackupUnderTrafficHoldsEveryRecordWhole(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		plain, topUp := w.Create("plain"), topUpOrder(w, "top-up")
		w.CreatePaid("refunded")
		w.CreatePaid("still")
		w.Subscribe("S1", MonthlyPlan("monthly", 3000), "")
		during(w, "Scan", afterTheCopy, func() {
			w.Pay(plain, wechatsim.Payment{})
			w.Pay(topUp, wechatsim.Payment{})
			spendCredits(w, "job")
			w.CreatePaid("new")
			w.PayInvoice(w.WantInvoices("S1", "OPEN")[0].ID)
			Must(w.Merchant.Refund(t.Context(), "refunded", wire.CreateRefund{RefundNo: "R1", Amount: 500}))(t)
			Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: "unclaimed", Amount: 700}))(t)
			w.Pay("unclaimed", wechatsim.Payment{})
			w.Pass(10 * time.Second)
		})
		wantTheSameAtRest(t, w, "ledger")
	})
}

// Only the balance has changed when the backup looks, so the second top-up is found through it.
func TestABackupFollowsABalanceToItsOrders(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		w.Pay(topUpOrder(w, "first"), wechatsim.Payment{})
		second := topUpOrder(w, "second")
		during(w, "Scan", afterTheCopy, func() { spendCredits(w, "job") })
		during(w, "Query", 1, func() { w.Pay(second, wechatsim.Payment{}) })
		wantTheSameAtRest(t, w, "ledger")
	})
}

func TestABackupFollowsAnOrderThatChangesWhileItIsReadAgain(t *testing.T) {
	// The first query is of the order's record, and its balance has been read by the twelfth.
	for _, query := range []int32{2, 12} {
		t.Run(fmt.Sprint("before query ", query), func(t *testing.T) {
			RunAlone(t, Options{}, func(t *testing.T, w *World) {
				trade := topUpOrder(w, "A1")
				w.Pay(topUpOrder(w, "A0"), wechatsim.Payment{})
				during(w, "Scan", afterTheCopy, func() { Must(client.Post[wire.Order](t.Context(), w.Merchant, "/v1/orders/A0/fulfill", struct{}{}))(t) })
				during(w, "Query", query, func() {
					w.Pay(trade, wechatsim.Payment{})
					Must(w.Merchant.Refund(t.Context(), "A0", wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
					w.Pass(10 * time.Second)
				})
				wantTheSameAtRest(t, w, "ledger")
			})
		})
	}
}

func TestAnErasureDuringABackupLeavesNoNotificationInIt(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		w.Pay(topUpOrder(w, "A1"), wechatsim.Payment{})
		during(w, "Scan", afterTheCopy, func() {
			Must(w.Operator.EraseUser(t.Context(), "saver"))(t)
			w.Pass(20 * time.Second)
		})
		wantTheSameAtRest(t, w, "ledger", "inbox")
	})
}

func TestAPaymentDuringABackupIsRestoredAndHeardOfOnce(t *testing.T) {
	old := retire(t, Options{}, func(w *World) {
		trade := w.Create("A1")
		w.Shop.AnswerWith(Status(503))
		during(w, "Scan", afterTheCopy, func() { w.Pay(trade, wechatsim.Payment{}) })
	})
	old.succeed(t, map[string]string{}, func(t *testing.T, c cli, stack string) {
		c.sees("restore "+old.dir+stack, "Restored")
		c.WantStatus("A1", payment.OrderPaid)
		c.Pass(3 * time.Minute)
		wantHeard(c, "A1 order.paid")
	})
}
