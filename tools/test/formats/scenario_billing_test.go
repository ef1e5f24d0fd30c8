package formats

import (
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// billingRecords leaves an upgrade that is unpaid, usage that waits for its invoice, a mandate that waits for its signature,
// and credits of every origin. It returns the paths that show them.
func billingRecords(w *World) (paths []string) {
	t, ctx := w.T, w.T.Context()
	plan := MonthlyPlan("metered", 900)
	plan.Meters = []billing.Meter{{Name: "tokens", Tiers: []billing.Tier{{UpTo: new(int64(100)), Per: 1}, {Amount: 3, Per: 2}}}}
	w.PayInvoice(w.Subscribe("ended", plan, "").OpenInvoices[0].ID)
	event := wire.UsageEvent{ID: "request 1", SubscriptionNo: "ended", Meter: "tokens", Quantity: new(int64(301)), Reference: "task 1"}
	Must(client.Post[wire.UsageReceipt](ctx, w.Merchant, "/v1/usage", wire.ReportUsage[wire.UsageEvent]{Events: []wire.UsageEvent{event}}))(t)

	w.PayInvoice(w.Subscribe("upgraded", MonthlyPlan("small", 500), "").OpenInvoices[0].ID)
	Must(client.Post[wire.Subscription](ctx, w.Merchant, "/v1/subscriptions/upgraded/change", wire.ChangeSubscription{PlanNo: plan.PlanNo}))(t)
	Must(client.Post[wire.Subscription](ctx, w.Merchant, "/v1/subscriptions/ended/cancel", wire.CancelSubscription{At: "now"}))(t)
	w.Subscribe("unsigned", MonthlyPlan("small", 500), wechat.Mandate)
	Must(client.Post[wire.Subscription](ctx, w.Merchant, "/v1/subscriptions/unsigned/cancel", wire.CancelSubscription{}))(t)

	topUp := NativeOrder("top-up")
	topUp.UserID, topUp.Credits = "user-4", new(int64(1000))
	w.Pay(Must(w.Merchant.CreateOrder(ctx, topUp))(t).Payments[0].OutTradeNo, wechatsim.Payment{})
	Must(w.Merchant.Refund(ctx, "top-up", wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
	for _, verb := range []string{"grant", "spend", "settle"} {
		Must(client.Post[wire.Credits](ctx, w.Merchant, "/v1/credits/user-4/"+verb, wire.MoveCredits{ID: "task 1", Amount: new(int64(30))}))(t)
	}
	w.Pass(time.Minute)
	return []string{
		"/v1/plans", "/v1/subscriptions", "/v1/subscriptions?user_id=u-ended", "/v1/subscriptions/upgraded/history", "/v1/invoices",
		"/v1/figures/subscriptions", "/v1/credits/user-4", "/v1/credits/user-4/entries", "/v1/refunds",
	}
}
