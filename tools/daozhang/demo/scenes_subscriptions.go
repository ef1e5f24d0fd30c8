package demo

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/wechatsim"
)

const (
	membership    = "M1001"
	membershipFee = payment.Fen(1900)
)

// subscriptionLife moves the stack's clock, so it is played after the scenes that do not.
func subscriptionLife(ctx context.Context, s *stage) error {
	plan := wire.CreatePlan{PlanNo: "tea-club", Name: "Tea club", Amount: new(membershipFee), Interval: billing.Month}
	if _, err := client.Post[wire.Plan](ctx, s.merchant, "/v1/plans", plan); err != nil {
		return err
	}
	member, err := client.Post[wire.Subscription](ctx, s.merchant, "/v1/subscriptions", wire.CreateSubscription{SubscriptionNo: membership, PlanNo: plan.PlanNo, UserID: "u1001"})
	if err != nil {
		return err
	}
	s.say(theShop, "signs a buyer up to the tea club, at %s a month", yuan(membershipFee))
	for _, step := range []func(context.Context, wire.Subscription) (wire.Subscription, error){s.join, s.renew, s.fallBehind, s.leave} {
		if member, err = step(ctx, member); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) join(ctx context.Context, member wire.Subscription) (wire.Subscription, error) {
	if err := s.payOpenInvoice(ctx, member); err != nil {
		return member, err
	}
	member, err := s.hearOfMember(ctx, payment.EventSubscriptionActivated, 1)
	if err != nil {
		return member, err
	}
	return member, s.check(member.Status == billing.Active && member.PaidThrough != nil, "the subscription has started", "%s", member.Status)
}

func (s *stage) renew(ctx context.Context, first wire.Subscription) (wire.Subscription, error) {
	if err := s.skipTo(ctx, first.PaidThrough.Add(-4*24*time.Hour), "four days before the month is up"); err != nil {
		return first, err
	}
	member, err := s.hearOfMember(ctx, payment.EventRenewalUpcoming, 1)
	if err == nil {
		err = s.payOpenInvoice(ctx, member)
	}
	if err == nil {
		member, err = s.hearOfMember(ctx, payment.EventInvoicePaid, 2)
	}
	if err != nil {
		return member, err
	}
	return member, s.check(member.PaidThrough.Sub(*first.PaidThrough) >= 28*24*time.Hour, "it has renewed for a second month", "it paid through %s", member.PaidThrough)
}

func (s *stage) fallBehind(ctx context.Context, member wire.Subscription) (wire.Subscription, error) {
	s.say(theBuyer, "will not pay for the third month")
	if err := s.skipTo(ctx, member.PaidThrough.Add(24*time.Hour), "a day after that was due"); err != nil {
		return member, err
	}
	member, err := s.hearOfMember(ctx, payment.EventSubscriptionPastDue, 1)
	if err != nil {
		return member, err
	}
	return member, s.check(member.Status == billing.PastDue, "the renewal has failed, and the subscription is PAST_DUE", "%s", member.Status)
}

func (s *stage) leave(ctx context.Context, member wire.Subscription) (wire.Subscription, error) {
	s.say(theShop, "cancels it, as the buyer asks")
	if _, err := client.Post[wire.Subscription](ctx, s.merchant, "/v1/subscriptions/"+membership+"/cancel", map[string]string{"at": "now"}); err != nil {
		return member, err
	}
	member, err := s.hearOfMember(ctx, payment.EventSubscriptionCanceled, 1)
	if err == nil {
		err = s.skipTo(ctx, s.Now().AddDate(0, 1, 0), "a month later")
	}
	if err != nil {
		return member, err
	}
	invoices, err := client.All[wire.Invoice](ctx, s.merchant, "/v1/invoices", url.Values{"subscription_no": {membership}})
	if err != nil {
		return member, err
	}
	count := map[billing.InvoiceStatus]int{}
	for _, invoice := range invoices {
		count[invoice.Status]++
	}
	return member, s.check(member.Status == billing.Canceled && len(invoices) == 3 && count[billing.InvoicePaid] == 2 && count[billing.InvoiceVoid] == 1,
		"it is CANCELED: two invoices are paid, the third is void, and no other has come", "%s, with %v", member.Status, count)
}

func (s *stage) skipTo(ctx context.Context, t time.Time, when string) error {
	s.say(theClock, "moves on to %s, %s", payment.DateOf(t), when)
	return s.AdvanceTo(ctx, t)
}

func (s *stage) payOpenInvoice(ctx context.Context, member wire.Subscription) error {
	if len(member.OpenInvoices) != 1 {
		return fmt.Errorf("expected one open invoice, but found %d", len(member.OpenInvoices))
	}
	order, err := client.Post[wire.Order](ctx, s.merchant, "/v1/invoices/"+member.OpenInvoices[0].ID+"/payments", wire.StartPayment{Method: wechat.Native})
	if err != nil {
		return err
	}
	s.say(theBuyer, "pays the invoice for %s", yuan(order.Amount))
	_, err = s.Sim.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{})
	return err
}

// hearOfMember waits for the subscription's nth webhook of a type, and returns the subscription as that shows it.
func (s *stage) hearOfMember(ctx context.Context, eventType payment.EventType, nth int) (wire.Subscription, error) {
	hooks, err := await(ctx, "the "+string(eventType)+" webhook", nth, func() ([]hook, error) {
		return s.shop.matching(func(h hook) bool { return h.Type == eventType && h.Data.Subscription != nil }), nil
	})
	if err != nil {
		return wire.Subscription{}, err
	}
	got := hooks[nth-1]
	if got.flaw != nil {
		return wire.Subscription{}, fmt.Errorf("the shop could not verify the %s webhook: %w", eventType, got.flaw)
	}
	s.say(theShop, "gets %s, dated %s", eventType, payment.DateOf(got.Timestamp))
	return *got.Data.Subscription, nil
}
