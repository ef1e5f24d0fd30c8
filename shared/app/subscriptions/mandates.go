package subscriptions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const (
	// signingTime is how long a mandate is asked about after its link was opened, in case its notification is lost.
	signingTime = 6 * time.Hour
	// unansweredTime is how long one is asked about while the channel does not answer.
	unansweredTime = 3 * 24 * time.Hour
	// watchedSpacing is the time between those queries while the buyer is looking at the page.
	watchedSpacing = 5 * time.Second
)

// followMandate asks the channel how a subscription's mandate stands, and has an unwanted one ended.
var followMandate = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "mandate", Queue: engine.BillingQueue})

func (s *Subscriptions) checkRenewal(renewal payment.Method) error {
	known := []payment.Method{billing.ByLink}
	for _, name := range s.Channels.Names() {
		if s.Channels[name].Mandates != nil {
			known = append(known, payment.Method(name+".mandate"))
		}
	}
	if !slices.Contains(known, renewal) {
		return payment.InvalidField("renewal", "must be one of %v", known)
	}
	return nil
}

func (s *Subscriptions) mandatesOf(subscription *billing.Subscription) channel.Mandates {
	return s.Channels[subscription.Renewal.Channel()].Mandates(subscription.Merchant)
}

func (s *Subscriptions) offer(ctx context.Context, subscription *billing.Subscription) (offer billing.OfferMandate, err error) {
	offer.Terms = subscription.MandateTerms(s.Engine.Now())
	offer.Rules, err = s.mandatesOf(subscription).MandateRules(ctx, offer.Terms)
	if refusal, is := errors.AsType[*payment.Error](err); is && refusal.Kind == payment.Invalid {
		offer.Refusal, err = refusal.Message, nil
	}
	return offer, channel.Explain(err)
}

// SignURL is where the buyer signs the subscription's mandate. It fails with the code mandate_not_possible if there is none to sign.
func (s *Subscriptions) SignURL(ctx context.Context, subscription *billing.Subscription, signer channel.Signer) (string, error) {
	var offer billing.OfferMandate
	var err error
	if subscription.MaySign() {
		if offer, err = s.offer(ctx, subscription); err != nil {
			return "", err
		}
	}
	decision, err := s.Decide(ctx, subscription.ID, payment.ActorBuyer, offer)
	switch {
	case err != nil:
		return "", err
	case offer.Refusal != "":
		return "", payment.Conflicting("mandate_not_possible", "", "%s", offer.Refusal)
	}
	url, err := s.mandatesOf(subscription).SignURL(ctx, &decision.Subscription.Mandate, signer)
	return url, channel.Explain(err)
}

// Watch has the channel asked sooner about a signature or a charge that a buyer is waiting for.
func (s *Subscriptions) Watch(ctx context.Context, subscription *billing.Subscription) (failed error) {
	if subscription.Mandate.Status == billing.MandatePending {
		failed = s.Engine.Hurry(ctx, followMandate.ID(subscription.ID), watchedSpacing)
	}
	for _, invoice := range subscription.Open {
		if invoice.Charging() {
			order, err := s.Orders.Get(ctx, invoice.Merchant, invoice.LastOrder())
			if err == nil && !s.Engine.Now().Before(order.ExpiresAt.Add(-payment.ChargeTime)) {
				_, err = s.Payments.WatchCheckout(ctx, order.Token)
			}
			failed = errors.Join(failed, err)
		}
	}
	return failed
}

// applyMandateHint ignores a mandate that another system made under the same account.
func (s *Subscriptions) applyMandateHint(ctx context.Context, tx *engine.Tx, fact payment.Fact) error {
	id, ours := billing.SubscriptionOfMandate(fact.Trade.No)
	if !ours {
		return nil
	}
	subscription, err := Stored.Get(ctx, s.Engine.Store, Key(id))
	if err == nil && subscription.Mandate.Code == fact.Trade.No {
		tx.Start(new(s.Engine.NewTask(ctx, followMandate.ID(id), subscription.Merchant)))
	}
	return engine.Ignore(err, table.ErrNotFound)
}

// closeUnusedOrders spares a buyer who looked at the link, and then signed, the wait for that order's expiry.
// An order with a payment is left alone, since the buyer may have paid it.
func (s *Subscriptions) closeUnusedOrders(ctx context.Context, subscription *billing.Subscription) error {
	for _, held := range subscription.DelayingFirstCharge(s.Engine.Now()) {
		err := s.Engine.Update(ctx, func(tx *engine.Tx) error {
			order, err := s.Orders.Load(ctx, tx, subscription.Merchant, held.OrderNo)
			if err == nil && len(order.Payments) == 0 {
				_, err = s.Orders.DecideIn(ctx, tx, order, payment.ActorSystem, payment.Cancel{})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Subscriptions) followMandate(ctx context.Context, task *engine.Task) (engine.Next, error) {
	subscription, err := Stored.Get(ctx, s.Engine.Store, Key(task.ID.Group()))
	if err != nil {
		return engine.Done, err
	}
	ending := func() bool {
		return subscription.Mandate.Status == billing.MandateActive && subscription.Mandate.Unwanted
	}
	var unended error
	if ending() {
		// Whatever this answers, the query after it says what is true.
		unended = s.mandatesOf(&subscription).EndMandate(ctx, &subscription.Mandate)
	}
	report, failed := s.mandatesOf(&subscription).QueryMandate(ctx, &subscription.Mandate)
	if err = channel.OwnError(failed); failed == nil {
		var decision billing.Decision
		decision, err = s.Decide(ctx, subscription.ID, payment.ActorChannel, billing.ReportMandate{Asked: subscription.Mandate, Report: report})
		if subscription = decision.Subscription; err == nil {
			err = s.closeUnusedOrders(ctx, &subscription)
		}
	}
	age := s.Engine.Now().Sub(task.CreatedAt)
	again := s.Engine.AgainIn(engine.Backoff(age, watchedSpacing, time.Hour))
	unconfirmed := payment.Case{
		Merchant: task.Merchant, Kind: payment.CaseUnconfirmed, Subject: "mandate " + subscription.Mandate.Code, About: payment.Ref{Kind: "subscription", ID: subscription.No},
		Reason: fmt.Sprintf("the channel has not confirmed the end of mandate %s; it is never charged again, and its end is asked for hourly", subscription.Mandate.Code),
	}
	switch status := subscription.Mandate.Status; {
	case err != nil:
	case ending() && age >= channel.OutageLimit:
		s.Engine.Log.WarnContext(ctx, "mandate not ended", "error", errors.Join(unended, failed))
		_, err = s.Cases.Open(ctx, unconfirmed)
	case ending() || age < signingTime && status == billing.MandatePending || age < unansweredTime && failed != nil:
	case status == billing.MandateEnded:
		return engine.Done, s.Cases.Clear(ctx, task.Merchant, s.Cases.ID(task.Merchant, unconfirmed.Kind, unconfirmed.Subject), "the mandate has ended")
	default:
		return engine.Done, nil
	}
	return again, err
}
