package demo

import (
	"context"
	"fmt"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/wechatsim"
)

func prepaidCredits(ctx context.Context, s *stage) error {
	const account, price, credits = "/v1/credits/u2001", payment.Fen(1000), 1000
	order, err := s.merchant.CreateOrder(ctx, wire.CreateOrder{
		OrderNo: "T2001", Amount: price, Description: "Credits", UserID: "u2001", Credits: new(int64(credits)), Payment: &wire.StartPayment{Method: wechat.Native},
	})
	if err != nil {
		return err
	}
	s.say(theBuyer, "pays %s for %d credits", yuan(price), credits)
	sold := sale{order.OrderNo, order.Payments[0].OutTradeNo, price}
	if _, err = s.Sim.Pay(sold.tradeNo, wechatsim.Payment{}); err != nil {
		return err
	}
	if _, err = s.hear(ctx, sold, payment.EventOrderPaid, 1); err != nil {
		return err
	}
	for _, move := range []struct {
		story        string
		kind         billing.EntryKind
		amount, left int64
	}{
		{"spends a task's estimate of %d", billing.Spend, 120, 880},
		{"times out, and spends the same %d again", billing.Spend, 120, 880},
		{"settles the task for the %d that it took", billing.Settle, 85, 915},
	} {
		s.say(theShop, move.story, move.amount)
		after, err := client.Post[wire.Credits](ctx, s.merchant, account+"/"+string(move.kind), wire.MoveCredits{ID: "task-77", Amount: &move.amount})
		if err == nil {
			err = s.check(after.Balance == move.left, fmt.Sprintf("the balance is %d", move.left), "%d", after.Balance)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// meteredUsage moves the stack's clock.
func meteredUsage(ctx context.Context, s *stage) error {
	const million, price = int64(1_000_000), payment.Fen(200)
	plan := wire.CreatePlan{PlanNo: "tokens", Name: "Pay as you go", Amount: new(payment.Fen), Interval: billing.Day, Meters: []billing.Meter{
		{Name: "tokens", Tiers: []billing.Tier{{UpTo: new(million), Per: 1}, {Amount: price, Per: million}}},
	}}
	if _, err := client.Post[wire.Plan](ctx, s.merchant, "/v1/plans", plan); err != nil {
		return err
	}
	user, err := client.Post[wire.Subscription](ctx, s.merchant, "/v1/subscriptions", wire.CreateSubscription{SubscriptionNo: "U3001", PlanNo: plan.PlanNo, UserID: "u3001"})
	if err != nil {
		return err
	}
	s.say(theShop, "signs a buyer up for a million free tokens a day, then %s a million", yuan(price))
	s.say(theShop, "reports two requests of two million tokens each, and one of them twice")
	var batch wire.ReportUsage[wire.UsageEvent]
	for _, id := range []string{"req-1", "req-2", "req-1"} {
		batch.Events = append(batch.Events, wire.UsageEvent{ID: id, SubscriptionNo: user.SubscriptionNo, Meter: "tokens", Quantity: new(2 * million)})
	}
	if _, err = client.Post[wire.UsageReceipt](ctx, s.merchant, "/v1/usage", batch); err != nil {
		return err
	}
	if err = s.skipTo(ctx, user.CreatedAt.Add(26*time.Hour), "two hours after the first day is up"); err != nil {
		return err
	}
	hooks, err := await(ctx, "the usage invoice", 1, func() ([]hook, error) {
		return s.shop.matching(func(h hook) bool {
			return h.flaw == nil && h.Type == payment.EventInvoiceOpened && h.Data.Invoice.Kind == billing.UsageInvoice
		}), nil
	})
	if err != nil {
		return err
	}
	invoice := hooks[0].Data.Invoice
	s.say(theShop, "gets %s, for %d tokens", hooks[0].Type, *invoice.Lines[0].Quantity)
	events, err := client.All[wire.UsageEvent](ctx, s.merchant, "/v1/invoices/"+invoice.ID+"/usage", nil)
	if err != nil {
		return err
	}
	return s.check(invoice.Amount == 3*price && len(events) == 2, "the invoice is for "+yuan(3*price)+", with the two requests behind it", "%s, with %d", yuan(invoice.Amount), len(events))
}
