package e2e_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/webhook"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// tourSteps run in order on one stack. A feature that needs a new grant adds a step that uses it.
var tourSteps = []struct {
	name string
	run  func(*World)
}{
	{"certificates are fetched on schedule and for an unknown serial", tourCertificates},
	{"payments arrive by notification, check and sync", tourPayments},
	{"an order is refunded, one is cancelled and one expires", tourEndings},
	{"a buyer's page names the shop", tourPage},
	{"lists are read", tourLists},
	{"an event is resent", tourResend},
	{"an alarm is posted to a robot", tourAlarm},
	{"the sweep starts work whose wake-ups were lost", tourSweep},
	{"the stream gives up on a batch", tourStreamFailure},
	{"work on every queue fails into its DLQ and is replayed", tourDeadLetters},
	{"a day is reconciled from a file and from the channel, through failures", tourBills},
	{"a missed day is caught up, and its lists are read", tourCatchUp},
	{"lists are exported, at once and by a task", tourExports},
	{"an Alipay order is paid, refunded and reconciled", tourAlipay},
	{"subscriptions are charged at both channels, and usage is billed", tourBilling},
	{"the lists are completed after a rollback", tourBackfill},
	{"a person is erased", tourErasure},
	{"an event goes nowhere", tourNoEndpoint},
}

// A call that a role lacks fails the step that makes it, and a grant that no step uses fails the tour.
func TestTourOfTheProductUsesEveryGrantInTheTemplate(t *testing.T) {
	parameters := map[string]string{"EventBusName": "bus-" + rand.Text(), "FulfillWithin": "100s"}
	Run(t, Options{KeyMode: wechatsim.KeyModeMixed, Alipay: true, WechatMandates: wechatsim.NoticeMode, Parameters: parameters}, func(t *testing.T, w *World) {
		for _, step := range tourSteps {
			t.Log(step.name)
			step.run(w)
		}
		for _, grant := range w.Cloud.UnusedGrants() {
			t.Errorf("nothing needs %+v: remove it from the template, or add a step that uses it", grant)
		}
	})
}

func tourCertificates(w *World) {
	refreshCertificatesNow(w)
	serial := Must(w.Sim.RotateCertificate())(w.T)
	n := notificationOf(w, payWithoutOrder(w, "rotated", Lost()), wechatsim.Tampering{Serial: serial})
	postNotification(w, n)
	w.Pass(15 * time.Second)
	wantAcknowledged(w, n)
}

func tourPayments(w *World) {
	w.CreatePaid("notified")
	paidInSilence(w, "checked")
	paidInSilence(w, "synced")
	Must(w.Merchant.Sync(w.T.Context(), "synced"))(w.T)
	w.Pass(10 * time.Second)
	for _, orderNo := range []string{"notified", "checked", "synced"} {
		w.WantStatus(orderNo, payment.OrderPaid)
		Must(w.Merchant.Fulfill(w.T.Context(), orderNo, wire.Fulfill{}))(w.T)
	}
}

func tourEndings(w *World) {
	Must(w.Merchant.Refund(w.T.Context(), "notified", wire.CreateRefund{RefundNo: "R1", Amount: Price}))(w.T)
	w.Create("cancelled")
	Must(w.Merchant.Close(w.T.Context(), "cancelled"))(w.T)
	brief := NativeOrder("expired")
	brief.ExpiresIn = new(int64(120))
	Must(w.Merchant.CreateOrder(w.T.Context(), brief))(w.T)
	w.Pass(3 * time.Minute)
	w.WantStatus("notified", payment.OrderRefunded)
	w.WantStatus("expired", payment.OrderClosed)
}

func tourPage(w *World) {
	if page := checkoutFetch(w, http.MethodGet, w.Order("synced").CheckoutURL); !strings.Contains(page.body, w.Account.Shop().Name) {
		w.T.Errorf("the page does not name the shop: %s", page.body)
	}
}

func tourLists(w *World) {
	Must(client.All[wire.Order](w.T.Context(), w.Merchant, "/v1/orders", nil))(w.T)
	w.WantEvents("cancelled", payment.EventOrderClosed)
	wantHowMany(w, "entries on the bus", w.Cloud.BusEvents(), len(Must(w.Merchant.Events(w.T.Context(), nil))(w.T)))
}

func tourResend(w *World) {
	closed, hooks := w.WantEvents("cancelled", payment.EventOrderClosed)[0], len(w.Shop.Hooks())
	Must(w.Support.Resend(w.T.Context(), closed.ID, wire.Resend{Endpoint: "shop"}))(w.T)
	w.Settle()
	wantHowMany(w, "webhooks", w.Shop.Hooks(), hooks+1)
}

func tourSweep(w *World) {
	w.Cloud.DropQueueSends(true)
	w.Create("swept")
	Must(w.Merchant.Close(w.T.Context(), "swept"))(w.T)
	w.Cloud.DropQueueSends(false)
	hooks := len(w.Shop.Hooks())
	w.Pass(20 * time.Second) // until then a new delivery is left to its own wake-up
	sweepNow(w)
	wantHowMany(w, "webhooks", w.Shop.Hooks(), hooks+1)
}

func tourStreamFailure(w *World) {
	mend := failCalls(w, refusedOutright, func(call localcloud.Call) bool { return call.Function == "OrderUpdateFunction" })
	payWithoutOrder(w, "unstreamed", wechatsim.Payment{})
	w.Pass(5 * time.Second)
	mend()
	sweepNow(w)
	w.Settle()
	wantMetricSum(w, telemetry.StreamFailures, 1)
}

func tourDeadLetters(w *World) {
	w.Create("undeliverable")
	mendFact := poisonCommits(w, "poison")
	mendDelivery := failCalls(w, refusedOutright, func(call localcloud.Call) bool {
		return call.Function == "DeliverFunction" && call.Operation == "PutItem"
	})
	payWithoutOrder(w, "poison", wechatsim.Payment{})
	Must(w.Merchant.Close(w.T.Context(), "undeliverable"))(w.T)
	w.Settle()
	sendToQueue(w, "ChannelQueue", "not a wake-up")
	sendToQueue(w, "BillingQueue", "not a wake-up")
	w.Pass(270 * time.Second)
	mendFact()
	mendDelivery()
	for _, letter := range wantHowMany(w, "dead letters", Must(w.Operator.DeadLetters(w.T.Context()))(w.T), 3) {
		if readDeadLetter(w, letter.ID).ErrorClass == string(engine.ClassUnreadable) {
			mustWork(w, discardDeadLetter(w, letter.ID))
		} else {
			Must(w.Operator.Replay(w.T.Context(), letter.ID))(w.T)
		}
	}
	w.Settle()
	wantDeadLetters(w)
}

func tourBills(w *World) {
	today := payment.DateOf(time.Now())
	billsConsoleRefund(w, payWithoutOrder(w, "console", Lost()))
	mustWork(w, w.Sim.PublishBill(string(today)))
	billsRun(w, wire.StartReconciliation{Date: string(today), File: []string{"expired"}}, wire.ReconciliationFailed)
	billsRun(w, wire.StartReconciliation{Date: string(today), File: billsUpload(w, []byte("no bill"))}, wire.ReconciliationFailed)

	mend := failCalls(w, refusedOutright, func(call localcloud.Call) bool { return call.Function == "ReconcileFunction" && call.Service == "s3" })
	billsStart(w, wire.StartReconciliation{Date: string(today)})
	w.Pass(270 * time.Second)
	mend()
	// Recovering this order's payment starts its deadline for fulfilment.
	billsMissedOrder(w, "billed")
	mustWork(w, w.Sim.PublishBill(string(today)))
	Must(w.Operator.Replay(w.T.Context(), wantDeadLetters(w, engine.ClassInternal)[0].ID))(w.T)
	billsAwait(w, today, wire.ReconciliationFinished)
	w.WantStatus("billed", payment.OrderPaid)
}

func tourCatchUp(w *World) {
	ctx, day := w.T.Context(), payment.DateOf(time.Now())
	billsSkipTo(w, billsDue(day))
	billsCatchUp(w)
	w.Cloud.DropQueueSends(true)
	billsStart(w, wire.StartReconciliation{Date: string(day)})
	w.Cloud.DropQueueSends(false)
	sweepNow(w)
	billsAwait(w, day, wire.ReconciliationFinished)
	wantHowMany(w, "days", billsMonth(w, day).Days, 1)
	Must(client.All[wire.BillLine](ctx, w.Support, "/v1/reconciliations/"+string(day)+"/lines", nil))(w.T)
	Must(client.Get[wire.Figures](ctx, w.Support, "/v1/figures", url.Values{"date": {string(day)}}))(w.T)
}

func tourAlipay(w *World) {
	day := payment.DateOf(time.Now())
	alipayPaid(w, "alipay")
	alipayRefund(w, "alipay", "R1", Price)
	w.WantStatus("alipay", payment.OrderRefunded)
	billsWant(w, alipayReport(w, day).Differences)
}

func tourBilling(w *World) {
	plan := meteredPlan("metered")
	*plan.Amount = 900
	declined := w.Subscribe("wechat", plan, wechat.Mandate)
	controlMandate(w, declined, "/behavior", `{"decline": 1}`)
	controlMandate(w, declined, "/sign", `{}`)
	controlMandate(w, w.Subscribe("alipay", plan, alipay.Mandate), "/sign", `{}`)
	w.Pass(5 * time.Minute)
	w.WantInvoices("wechat", billing.InvoiceOpen)
	w.WantSubscription("alipay", billing.Active)

	reportUsage(w, tokens("e1", "alipay", 2e6))
	w.Settle()
	Must(tellSubscription(w, "alipay", "cancel", wire.CancelSubscription{At: "now"}))(w.T)
	w.Pass(62 * time.Minute)
	sweepNow(w)
	w.WantInvoices("alipay", billing.InvoiceOpen, billing.InvoicePaid)

	// A renewal is announced with a v3 call, and an upgrade that lapses has its order closed.
	trial := MonthlyPlan("trial", 900)
	trial.TrialDays = 2
	controlMandate(w, w.Subscribe("announced", trial, wechat.Mandate), "/sign", `{}`)
	w.PayInvoice(w.Subscribe("upgraded", dailyPlan("small", 900), "").OpenInvoices[0].ID)
	w.Pass(24*time.Hour - time.Minute)
	Must(client.Post[wire.Plan](w.T.Context(), w.Merchant, "/v1/plans", dailyPlan("large", 90000)))(w.T)
	open := Must(tellSubscription(w, "upgraded", "change", wire.ChangeSubscription{PlanNo: "large"}))(w.T).OpenInvoices
	order := w.StartPaying(open[0].ID)
	for range 24 {
		w.Pass(time.Hour)
		sweepNow(w)
	}
	w.WantStatus(order.OrderNo, payment.OrderClosed)
}

func controlMandate(w *World, subscription wire.Subscription, verb, body string) {
	simulator := client.Client{URL: w.Info.SimURL, HTTP: w.HTTP}
	Must(client.Do[json.RawMessage](w.T.Context(), simulator, http.MethodPost, "/sim/mandates/"+subscription.Mandate.Code+verb, []byte(body)))(w.T)
}

func tourBackfill(w *World) {
	skipped := orders.ListStates.Item(&orders.ListState{Deployment: -2})
	mustWork(w, w.Store().Write(w.T.Context(), table.Write{Item: skipped}))
	sweepNow(w)
	w.Pass(2 * time.Minute)
}

func tourErasure(w *World) {
	order := NativeOrder("erased")
	order.UserID = "leaver"
	Must(w.Merchant.CreateOrder(w.T.Context(), order))(w.T)
	Must(w.Operator.EraseUser(w.T.Context(), order.UserID))(w.T)
	w.Pass(15 * time.Second)
	if w.Order("erased").ErasedAt.IsZero() {
		w.T.Error("the order is not erased")
	}
}

func tourNoEndpoint(w *World) {
	mustWork(w, w.Cloud.SetEnvironment("DeliverFunction", "EVENT_BUS", ""))
	mustWork(w, w.Configure(w.T.Context(), []webhook.Endpoint{}))
	w.Pass(2 * time.Minute)
	w.CreatePaid("unheard")
	w.Settle()
	wantHowMany(w, "deliveries", Must(w.Merchant.Deliveries(w.T.Context(), "unheard"))(w.T), 0)
}
