package formats

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/wire"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// The scenario has the real product write one of everything. A new kind of item, task or file needs a step here.

func pauseSchedules(w *World) {
	for function, schedule := range map[string]string{"CompensateFunction": "Sweep", "ReconcileFunction": "CatchUp", "CertificatesFunction": "Refresh"} {
		check(w.T, w.Cloud.PauseSchedule(function, schedule, true))
	}
}

func sweep(w *World) {
	check(w.T, w.Cloud.RunSchedule(w.T.Context(), "CompensateFunction", "Sweep"))
	w.Pass(2 * time.Second)
}

func refuse(w *World, matches func(localcloud.Call) bool) (mend func()) {
	return w.Cloud.Intercept(func(call localcloud.Call) (fault localcloud.Fault) {
		if matches(call) {
			fault = localcloud.Fault{Status: http.StatusBadRequest, ErrorType: "ValidationException"}
		}
		return fault
	})
}

// fetch asks as a buyer's browser would, and ends the test unless the answer is 200.
func fetch(w *World, address string) string {
	w.T.Helper()
	answer := Must(w.HTTP.Do(Must(http.NewRequestWithContext(w.T.Context(), http.MethodGet, address, nil))(w.T)))(w.T)
	defer answer.Body.Close()
	body := Must(io.ReadAll(answer.Body))(w.T)
	if answer.StatusCode != http.StatusOK {
		w.T.Fatalf("%s got %d %s", address, answer.StatusCode, body)
	}
	return string(body)
}

func payOutside(w *World, tradeNo string, how wechatsim.Payment) string {
	Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: tradeNo, Amount: 500, Attach: "cart 7"}))(w.T)
	w.Pay(tradeNo, how)
	return tradeNo
}

func post(w *World, route payment.Channel, n simkit.Notification) {
	check(w.T, Must(w.HTTP.Do(Must(n.Request(w.T.Context(), w.NotifyURL(route)))(w.T)))(w.T).Body.Close())
	w.Settle()
}

// finishedDay leaves orders in every final state, cases, and a reconciled day, whose report it returns.
func finishedDay(w *World) wire.Reconciliation {
	t, ctx, day := w.T, w.T.Context(), payment.DateOf(time.Now())
	sweep(w)
	check(t, w.Cloud.RunSchedule(ctx, "CertificatesFunction", "Refresh"))

	full := NativeOrder("refunded")
	full.UserID, full.Metadata, full.ReturnURL = "user-1", json.RawMessage(`{"cart":[7,"<茶&>"]}`), "https://shop.example/thanks"
	w.Pay(Must(w.Merchant.CreateOrder(ctx, full))(t).Payments[0].OutTradeNo, wechatsim.Payment{Coupon: 100})
	Must(w.Merchant.Fulfill(ctx, "refunded", wire.Fulfill{Reference: "parcel 1"}))(t)
	Must(w.Merchant.Refund(ctx, "refunded", wire.CreateRefund{RefundNo: "R1", Amount: Price, Reason: "broken"}))(t)

	// A large order's changes are stored as gzip.
	bulky := wire.CreateOrder{OrderNo: "bulky", Amount: Price, Description: "tea", Metadata: json.RawMessage(`{"note":"` + strings.Repeat("x", 4096) + `"}`)}
	Must(w.Merchant.CreateOrder(ctx, bulky))(t)

	w.Shop.AnswerWith(Status(http.StatusBadRequest))
	w.Create("cancelled")
	Must(w.Merchant.Close(ctx, "cancelled"))(t)
	w.Settle()
	w.Shop.AnswerWith(nil)
	Must(w.Merchant.Fulfill(ctx, "cancelled", wire.Fulfill{}))(t)

	w.Pay(w.Create("mismatched"), wechatsim.Payment{Amount: 1})
	Must(w.Operator.ResolveCase(ctx, w.WantOpenCases("mismatched", payment.CaseMismatch)[0].ID, wire.ResolveCase{Action: payment.ActionRefund, Note: "wrong amount"}))(t)
	post(w, "wechat", Must(w.Sim.EventNotification("COUPON.USE", []byte(`{"coupon_id":"1"}`), wechatsim.Tampering{}))(t))
	send(w, message{"ChannelDLQ", "no wake-up"})
	payOutside(w, "only-billed", Lost())
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: wechatsim.RefundClosed}))
	failed := Must(w.Sim.RefundInConsole("only-billed", wechatsim.ConsoleRefund{Amount: 100}))(t)
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{}))
	w.Pass(20 * time.Minute)
	sweep(w)

	// A payment in the day's last minute that its bill lacks is carried to the next day.
	w.Pass(time.Until(day.End()) - 20*time.Second)
	check(t, w.Sim.ChangeBill(string(day), wechatsim.BillChanges{Rows: []wechatsim.RowEdit{
		{Action: simkit.RowDrop, OutTradeNo: payOutside(w, "at-midnight", wechatsim.Payment{})},
		{Action: simkit.RowAlter, OutRefundNo: failed.OutRefundNo, RefundStatus: wechatsim.RefundProcessing},
	}}))
	w.Pass(11 * time.Hour)
	Must(w.Operator.Reconcile(ctx, wire.StartReconciliation{Date: string(day)}))(t)
	w.Pass(30 * time.Second)
	check(t, w.Cloud.RunSchedule(ctx, "ReconcileFunction", "CatchUp"))
	return Must(w.Operator.Reconciliation(ctx, day))(t)
}

// secondFormats leaves a journal entry in dollars, and a payment that is held because it was refunded unheard.
func secondFormats(w *World) (heldTrade string) {
	tagged := NativeOrder("tagged")
	Must(0, json.Unmarshal([]byte(`{"channel_options": {"wechat": {"goods_tag": "WXG"}, "alipay": {"passback_params": "cart7"}}}`), &tagged))(w.T)
	Must(w.Merchant.CreateOrder(w.T.Context(), tagged))(w.T)
	payOutside(w, "dollars", wechatsim.Payment{Currency: "USD"})
	heldTrade = w.Create("held")
	w.Pay(heldTrade, Lost())
	check(w.T, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Delivery: simkit.Copies(0)}))
	Must(w.Sim.RefundInConsole(heldTrade, wechatsim.ConsoleRefund{Amount: 300}))(w.T)
	check(w.T, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{}))
	w.Pass(time.Minute)
	w.WantOpenCases("held", payment.CaseRefundedElsewhere)
	return heldTrade
}

// hint is a v2 notification of a payment, which only a query can confirm.
func hint(w *World) (tradeNo string) {
	tradeNo = payOutside(w, "hinted", Lost())
	post(w, "wechat/v2", Must(w.Sim.V2Notification(tradeNo, wechatsim.V2Tampering{}))(w.T))
	return tradeNo
}

// troubles leaves a refund whose follow-up has stalled, and a fact that is a dead letter until mend is called.
func troubles(w *World) (stalledTrade string, mend func()) {
	t := w.T
	stalledTrade = payOutside(w, "stalled", wechatsim.Payment{})
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: wechatsim.RefundAbnormal}))
	Must(w.Sim.RefundInConsole(stalledTrade, wechatsim.ConsoleRefund{Amount: 200}))(t)
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{}))
	mend = refuse(w, func(call localcloud.Call) bool {
		has := func(text string) bool { return bytes.Contains(call.Body, []byte(text)) }
		return call.Operation == "TransactWriteItems" && has("poisoned") || call.Operation == "UpdateItem" && has("follow_") && !has("claimed")
	})
	payOutside(w, "poisoned", wechatsim.Payment{})
	for range 8 {
		w.Pass(150 * time.Second)
		sweep(w)
	}
	return stalledTrade, mend
}

// unfinishedWork starts one of every task while the queues lose everything, and returns the trades that they will ask about.
func unfinishedWork(w *World, day wire.Reconciliation) (tradeNos []string) {
	t, ctx := w.T, w.T.Context()
	late, leaver := w.Create("checked-late"), NativeOrder("erased")
	leaver.UserID = "user-2"
	erased := Must(w.Merchant.CreateOrder(ctx, leaver))(t).Payments[0].OutTradeNo
	Must(w.Operator.EraseUser(ctx, leaver.UserID))(t)
	w.Pass(150 * time.Second)
	sweep(w)
	w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) {
		time.Sleep(time.Second) // a slow failure marks the endpoint as silent
		answer.Header().Set("Retry-After", "600")
		answer.WriteHeader(http.StatusServiceUnavailable)
	})
	refunding := w.CreatePaid("refunding")
	w.Pass(time.Second)
	w.Shop.AnswerWith(nil)

	w.Cloud.DropQueueSends(true)
	// The sweep will find that this order's tasks are soon to be stored.
	putOff := w.Create("put-off")
	w.Pass(80 * time.Second)
	Must(w.Merchant.Refund(ctx, "refunding", wire.CreateRefund{RefundNo: "R1", Amount: 500}))(t)
	waiting, closing, recovering := w.Create("waiting"), w.Create("closing"), w.Create("recovering")
	Must(w.Merchant.Close(ctx, "closing"))(t)
	fetch(w, w.Order("waiting").CheckoutURL+"/status")
	w.Pay(recovering, Lost())
	Must(w.Sim.RefundInConsole(recovering, wechatsim.ConsoleRefund{Amount: 300}))(t)
	w.Pass(2 * time.Second)
	Must(w.Operator.Resend(ctx, Must(w.Merchant.Events(ctx, nil))(t)[0].ID, wire.Resend{Endpoint: "shop"}))(t)
	post(w, "wechat", Must(w.Sim.TradeNotification(refunding, wechatsim.Tampering{Serial: "0123456789ABCDEF0123456789ABCDEF01234567"}))(t))
	hinted := hint(w)
	w.Pay(erased, wechatsim.Payment{})
	Must(w.Operator.EraseUser(ctx, "user-3"))(t)
	upload := Must(w.Operator.Upload(ctx, readFile(w, day.Report.Original)))(t)
	Must(w.Operator.Reconcile(ctx, wire.StartReconciliation{Date: string(day.Date), File: []string{upload.ID}}))(t)

	w.Cloud.DropStreamRecords(true)
	w.Pay(w.Create("notified"), wechatsim.Payment{})
	w.Cloud.DropStreamRecords(false)

	mendExport := refuse(w, func(call localcloud.Call) bool { return call.Service == "s3" })
	Must(w.Operator.StartExport(ctx, wire.StartExport{Sheet: "cases"}))(t)
	mendExport()

	store := w.Store()
	// The next sweep takes this for a rollback, and starts the backfill.
	check(t, store.Write(ctx, table.Write{Item: orders.ListStates.Item(&orders.ListState{Deployment: -2})}))
	signIn := access.SignIn{TokenHash: apikeys.Hash("token"), KeyHash: apikeys.Hash(operatorKey), Role: string(access.Operator), ExpiresAt: engine.Now().Add(time.Hour)}
	check(t, signIn.Begin(ctx, store))
	check(t, signIn.UseForm(ctx, store, apikeys.Hash("form")))
	check(t, engine.New(store, nil, nil).Update(ctx, func(tx *engine.Tx) error {
		return access.CountRefund(ctx, tx, access.Caller{Merchant: payment.DefaultMerchant, Actor: "helpdesk", RefundLimit: new(Price)}, 500, payment.CNY)
	}))
	Must(store.Count(ctx, table.Single("calls", string(payment.DefaultMerchant), "wechat", "create", "0", "0"), time.Now().Add(time.Minute)))(t)
	return []string{refunding, late, putOff, waiting, closing, recovering, hinted, erased}
}
