package main

import (
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

func TestSubscriptionsAreShownCancelledAndVoided(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, plan := newCLI(w), MonthlyPlan("vip", 3000)
		paid, open := w.Subscribe("S1", plan, "").OpenInvoices[0].ID, w.Subscribe("S2", plan, "").OpenInvoices[0].ID
		orderNo := w.PayInvoice(paid)
		c.sees("subscriptions plans", "vip", "¥30.00", "1 month", "会员 vip")
		c.sees("subscriptions list --status active", "S1", "ACTIVE", "u-S1", "link", "¥30.00")
		c.sees("subscriptions list --user-id nobody", "No subscriptions match.")
		c.sees("subscriptions list --status active --lang zh -o -", "订阅号", "S1", "生效中", "链接付款")
		c.sees("subscriptions figures", "INCOMPLETE", "1", "ACTIVE", "1", "¥30.00")
		c.sees("subscriptions show S1", "ACTIVE", "/manage/", paid, "PAID", "Subscription created", "invoice.paid")
		c.sees("subscriptions usage S1", "no meters")
		c.sees("invoices list --status open", open, "S2")
		c.sees("invoices list --subscription-no S1 --lang zh -o -", "账单号", paid, "已支付", "30.00")
		c.sees("invoices show "+paid, "PAID", orderNo, "会员 vip")
		c.sees("orders show "+orderNo, "Invoice", paid)
		c.sees("orders find S2", "SUBSCRIPTION", "S2", "INCOMPLETE")
		c.sees("orders find "+open, "INVOICE", open)

		c.isRefused("subscriptions cancel S1", "--yes")
		c.isRefused("invoices void "+open, "--yes")
		c.isRefused("invoices void --yes "+paid, "invoice_paid")
		c.isRefused("subscriptions show S3", "not_found")
		c.sees("subscriptions cancel S1 --yes", "ACTIVE; will not renew")
		c.sees("subscriptions cancel S1 --now --yes", "CANCELED", "merchant")
		c.typing("y\n").sees("invoices void "+open, "¥30.00", "S2", "VOID")
		w.WantSubscription("S2", billing.Canceled)
	})
}

func TestUsageAndCreditsAreShown(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, plan := newCLI(w), MonthlyPlan("ai", 0)
		plan.Interval, plan.Meters = billing.Day, []billing.Meter{{Name: "tokens", Tiers: []billing.Tier{{Amount: 1, Per: 10}}}}
		w.Subscribe("S1", plan, "")
		event := wire.UsageEvent{ID: "e1", SubscriptionNo: "S1", Meter: "tokens", Quantity: new(int64(1230)), Reference: "task-7"}
		Must(client.Post[wire.UsageReceipt](t.Context(), w.Merchant, "/v1/usage", wire.ReportUsage[wire.UsageEvent]{Events: []wire.UsageEvent{event}}))(t)
		c.sees("subscriptions usage S1", "tokens", "1230", "¥1.23")
		w.Jump(26 * time.Hour)
		invoice := w.WantSubscription("S1", billing.Active).OpenInvoices[0].ID
		c.sees("invoices show "+invoice, "usage", "/invoice/", "tokens", "1230", "¥1.23")
		c.sees("invoices usage "+invoice+" --meter tokens", "e1", "1230", "task-7")

		Must(client.Post[wire.Credits](t.Context(), w.Merchant, "/v1/credits/u-7/grant", wire.MoveCredits{ID: "welcome", Amount: new(int64(500))}))(t)
		Must(client.Post[wire.Credits](t.Context(), w.Merchant, "/v1/credits/u-7/spend", wire.MoveCredits{ID: "task-8", Amount: new(int64(120))}))(t)
		c.sees("credits show u-7", "380")
		c.sees("credits list u-7", "spend", "-120", "380", "task-8", "grant", "+500")
		c.sees("orders find u-7", "Credits", "380")
	})
}
