package apibench

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/bench/usecases"
	"daozhang/tools/client"
)

// eventsPerBatch is also how many events each subscription has.
const eventsPerBatch = 10

// Each subject has a plan, a subscription and a user of its own number.
var (
	whileSubscribed = []route{
		{pattern: "POST /v1/plans", once: true, body: `{"plan_no":"{plan_no}","name":"按量付费","amount":0,"interval":"month","meters":[{"meter":"tokens","tiers":[{"up_to":null,"amount":1,"per":1}]}]}`},
		{pattern: "GET /v1/plans"},
		{pattern: "GET /v1/plans/{plan_no}"},
		{pattern: "POST /v1/subscriptions", once: true, body: `{"subscription_no":"{subscription_no}","plan_no":"{plan_no}","user_id":"{order_no}"}`},
		{pattern: "GET /v1/subscriptions"},
		{pattern: "GET /v1/subscriptions?user_id={order_no}"},
		{pattern: "GET /v1/subscriptions/{subscription_no}"},
		{pattern: "POST /v1/usage", once: true, body: usageBatch()},
		{pattern: "GET /v1/subscriptions/{subscription_no}/usage"},
		{pattern: "POST /v1/subscriptions/{subscription_no}/pause", once: true},
		{pattern: "POST /v1/subscriptions/{subscription_no}/resume", once: true},
		{pattern: "POST /v1/subscriptions/{subscription_no}/change", once: true, body: `{"plan_no":"dearer"}`},
		{pattern: "POST /v1/credits/{user_id}/grant", once: true, body: `{"id":"gift","amount":1000}`},
		{pattern: "POST /v1/credits/{user_id}/spend", once: true, body: `{"id":"task","amount":100}`},
		{pattern: "POST /v1/credits/{user_id}/settle", once: true, body: `{"id":"task","amount":60}`},
		{pattern: "GET /v1/credits/{user_id}"},
		{pattern: "GET /v1/credits/{user_id}/entries"},
	}

	// leaving begins with the buyer's pages. A redirect is followed, and the page that it leads to is in the figures.
	leaving = []route{
		{pattern: "GET /manage/{token}"},
		{pattern: "GET /manage/{token}/status"},
		{pattern: "GET /manage/{token}/sign"},
		{pattern: "POST /manage/{token}/cancel", once: true},
		{pattern: "POST /v1/subscriptions/{subscription_no}/cancel", once: true, body: `{"at":"now"}`},
		{pattern: "GET /v1/subscriptions/{subscription_no}/history"},
	}

	onceInvoiced = []route{
		{pattern: "GET /v1/figures/subscriptions"},
		{pattern: "GET /v1/invoices"},
		{pattern: "GET /v1/invoices?subscription_no={subscription_no}"},
		{pattern: "GET /v1/invoices/{id}"},
		{pattern: "GET /v1/invoices/{id}/usage"},
		{pattern: "POST /v1/invoices/{id}/fulfill", once: true},
		{pattern: "GET /invoice/{token}", once: true},
		{pattern: "POST /v1/invoices/{id}/payments", once: true, body: `{"method":"wechat.native"}`},
		{pattern: "POST /v1/invoices/{id}/void", once: true},
	}
)

func usageBatch() string {
	events := make([]string, eventsPerBatch)
	for i := range events {
		events[i] = fmt.Sprintf(`{"id":"{subscription_no}-%d","subscription_no":"{subscription_no}","meter":"tokens","quantity":1}`, i)
	}
	return `{"events":[` + strings.Join(events, ",") + `]}`
}

func (t *trial) subscriptions(ctx context.Context) error {
	// A backend makes these requests, and its key is spared the audit that an operator's has.
	t.api.Key = t.Info.APIKey
	members := subjects("member", t.rounds)
	dearer := wire.CreatePlan{PlanNo: "dearer", Name: "会员", Amount: new(payment.Fen(1999)), Interval: billing.Month}
	if _, err := client.Post[wire.Plan](ctx, t.api, "/v1/plans", dearer); err != nil {
		return err
	}
	if err := t.measure(ctx, members, false, whileSubscribed...); err != nil {
		return err
	}
	uses := usecases.On(t.Cloud).Subscriptions
	for _, member := range members {
		found, err := uses.Get(ctx, payment.DefaultMerchant, member.orderNo)
		if member.token = found.Token; err != nil {
			return err
		}
	}
	if err := t.measure(ctx, members, false, leaving...); err != nil {
		return err
	}
	// The billing function would count the usage only in an hour.
	for _, member := range members {
		ended, err := uses.Get(ctx, payment.DefaultMerchant, member.orderNo)
		if err != nil {
			return err
		}
		count := billing.FinishCount{Count: ended.NextCount(time.Now().Add(2 * time.Hour)), Quantities: billing.Quantities{"tokens": eventsPerBatch}, Events: eventsPerBatch}
		decision, err := uses.Decide(ctx, ended.ID, payment.ActorSystem, count)
		if err != nil {
			return err
		}
		member.freeInvoice = billing.InvoiceKey{Subscription: ended.ID, Number: 1}.ID()
		invoice := decision.Subscription.OpenInvoice(decision.Subscription.Issued)
		if invoice == nil {
			return fmt.Errorf("the usage of %s made no invoice", member.orderNo)
		}
		member.usageInvoice, member.token = invoice.ID(), path.Base(invoice.PayURL)
	}
	t.api.Key = t.Info.OperatorKey
	return t.measure(ctx, members, false, onceInvoiced...)
}
