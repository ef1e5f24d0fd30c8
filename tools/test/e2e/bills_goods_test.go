package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// goodsTopUp pays for 500 credits, and returns their grant as it is stored.
func goodsTopUp(w *World, orderNo string) billing.Entry {
	request := NativeOrder(orderNo)
	request.UserID, request.Credits = "u-"+orderNo, new(int64(500))
	w.Pay(Must(w.Merchant.CreateOrder(w.T.Context(), request))(w.T).Payments[0].OutTradeNo, wechatsim.Payment{})
	key := credits.EntryKey(billing.AccountID(w.Name, request.UserID), billing.TopUp, orderNo)
	return Must(credits.Entries.Get(w.T.Context(), w.Store(), key))(w.T)
}

// goodsInvoice pays a new subscription's first invoice, and returns it as it is stored.
func goodsInvoice(w *World, subscriptionNo string) billing.Invoice {
	id := w.Subscribe(subscriptionNo, MonthlyPlan("pro", 900), "").OpenInvoices[0].ID
	w.PayInvoice(id)
	key, _ := billing.ParseInvoiceID(id)
	return Must(subscriptions.Invoices.Get(w.T.Context(), w.Store(), subscriptions.InvoiceKey(key)))(w.T)
}

func goodsPut(w *World, it table.Item) {
	mustWork(w, w.Store().Write(w.T.Context(), table.Write{Item: it}))
}

func goodsDelete(w *World, key table.Key) {
	mustWork(w, w.Store().Write(w.T.Context(), table.Write{Item: table.Item{Key: key}, Op: table.Delete}))
}

func goodsWantReasons(w *World, report wire.Report, want ...string) {
	w.T.Helper()
	cases := wantHowMany(w, "open cases", billsOpenCases(w), len(report.Differences))
	for _, reason := range want {
		if !slices.ContainsFunc(cases, func(c wire.Case) bool { return strings.HasSuffix(c.Reason, reason) }) {
			w.T.Errorf("no case says %q: %+v", reason, cases)
		}
	}
}

func TestGrantsThatAreMissingWrongUnpaidOrDoubledAreReportedAndClearOnceMended(t *testing.T) {
	onBillDay(t, map[string]string{"FulfillWithin": "1h"}, func(t *testing.T, w *World, day payment.Date) {
		goodsTopUp(w, "sound")
		goodsTopUp(w, "refunded")
		billsRefund(w, "refunded", Price)
		missing, small, doubled := goodsTopUp(w, "missing"), goodsTopUp(w, "small"), goodsTopUp(w, "doubled")
		goodsDelete(w, credits.Entries.Item(&missing).Key)
		edited, second, unpaid := small, doubled, doubled
		edited.Amount, second.Cause = 50, "doubled-again"
		w.Create("unpaid")
		unpaid.Cause, unpaid.OrderNo = "unpaid", "unpaid"
		for _, grant := range []billing.Entry{edited, second, unpaid} {
			goodsPut(w, credits.Entries.Item(&grant))
		}
		goodsTopUp(w, "lost")
		lost := Must(orders.Get(t.Context(), w.Store(), w.Name, "lost"))(t)
		goodsDelete(w, orders.Key(lost.Locator))

		report := billsReconcile(w, day)
		billsWant(w, report.Differences, "grant_missing missing", "grant_differs small", "grant_duplicate doubled", "grant_unpaid unpaid", "grant_unpaid lost")
		goodsWantReasons(w, report, "bought 500 credits, and 50 were granted", "500 credits were granted for order lost, which is not a paid top-up")
		if want := (bill.Tally{Count: 6, Amount: 6 * Price}); report.Ours.Payments != want {
			t.Errorf("our payments are %+v, want %+v", report.Ours.Payments, want)
		}
		u := consoleSignedIn(w, w.Info.SupportKey)
		u.want(u.get("/console/reconciliation/"+string(day)), http.StatusOK, "Paid, credits not granted")
		if diff := cmp.Diff(report.Differences, billsReconcile(w, day).Differences); diff != "" {
			t.Errorf("a second run differs: %s", diff)
		}

		for _, it := range []table.Item{credits.Entries.Item(&missing), credits.Entries.Item(&small), orders.Stored.Item(&lost)} {
			goodsPut(w, it)
		}
		goodsDelete(w, credits.Entries.Item(&second).Key)
		goodsDelete(w, credits.Entries.Item(&unpaid).Key)
		billsWant(w, billsReconcile(w, day).Differences)
		wantHowMany(w, "open cases", billsOpenCases(w), 0)
	})
}

func TestPaymentsThatTheirInvoicesDoNotBearOutAreReported(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		goodsInvoice(w, "sound")
		short := w.StartPaying(w.Subscribe("accepted", MonthlyPlan("pro", 900), "").OpenInvoices[0].ID)
		w.Pay(short.Payments[0].OutTradeNo, wechatsim.Payment{Amount: 1})
		mismatch := w.WantOpenCases(short.OrderNo, payment.CaseMismatch)[0]
		Must(w.Operator.ResolveCase(t.Context(), mismatch.ID, wire.ResolveCase{Action: payment.ActionAccept}))(t)

		lost, reopened, twice, dearer := goodsInvoice(w, "lost"), goodsInvoice(w, "reopened"), goodsInvoice(w, "twice"), goodsInvoice(w, "dearer")
		want := []string{"invoice_unpaid " + lost.OrderNo, "invoice_unpaid " + reopened.OrderNo, "invoice_duplicate " + twice.OrderNo, "invoice_differs " + dearer.OrderNo}
		goodsDelete(w, subscriptions.InvoiceKey(lost.InvoiceKey))
		reopened.Status, reopened.OrderNo = billing.InvoiceOpen, ""
		twice.OrderNo, dearer.Amount = twice.ID()+"-2", 1200
		for _, invoice := range []billing.Invoice{reopened, twice, dearer} {
			goodsPut(w, subscriptions.Invoices.Item(&invoice))
		}

		report := billsReconcile(w, day)
		billsWant(w, report.Differences, want...)
		goodsWantReasons(w, report, lost.ID()+", which is not recorded as paid", dearer.ID()+", which is for another amount, 12.00 yuan")
	})
}

func TestAPaidInvoiceThatIsNotConfirmedIsReportedByName(t *testing.T) {
	onBillDay(t, map[string]string{"FulfillWithin": "1h"}, func(t *testing.T, w *World, day payment.Date) {
		confirm := func(invoice billing.Invoice) {
			Must(client.Post[wire.Invoice](t.Context(), w.Merchant, "/v1/invoices/"+invoice.ID()+"/fulfill", wire.Fulfill{}))(t)
		}
		confirm(goodsInvoice(w, "granted"))
		forgotten := goodsInvoice(w, "forgotten")

		report := billsReconcile(w, day)
		billsWant(w, report.Differences, "unfulfilled "+forgotten.OrderNo)
		if got := report.Differences[0].InvoiceID; got != forgotten.ID() {
			t.Errorf("the difference names the invoice %q, want %s", got, forgotten.ID())
		}
		confirm(forgotten)
		w.WantOpenCases(forgotten.OrderNo)
		billsWant(w, billsReconcile(w, day).Differences)
	})
}

func TestADayOfTopUpsAndInvoicesTakesThreeMoreCallsThanADayOfOrders(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		callsOfARerun := func(day payment.Date) int64 {
			billsWant(w, billsReconcile(w, day).Differences)
			var calls atomic.Int64
			defer w.Cloud.ObserveCalls(func(call localcloud.Call) {
				if call.Function == "ReconcileFunction" && call.Service == "dynamodb" {
					calls.Add(1)
				}
			})()
			billsReconcile(w, day)
			return calls.Load()
		}
		w.CreatePaid("ordinary")
		for _, line := range w.TableText() {
			if strings.Contains(line, `"buys"`) {
				t.Errorf("an ordinary payment stores %s", line)
			}
		}
		billsSkipTo(w, day.End().Add(time.Hour))
		for _, name := range []string{"a", "b", "c", "d"} {
			goodsTopUp(w, name)
			goodsInvoice(w, name)
		}
		if plain, withGoods := callsOfARerun(day), callsOfARerun(day.Plus(1)); plain == 0 || withGoods != plain+3 {
			t.Errorf("the days took %d and %d calls", plain, withGoods)
		}
	})
}
