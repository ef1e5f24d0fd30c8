// Package subscriptions is the one place where a plan, a subscription or an invoice is stored. It loads the subscription,
// has package billing decide, and commits all that follows, the invoices' orders included.
package subscriptions

import (
	"cmp"
	"context"
	"slices"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/history"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/payments"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// Subscriptions is the use cases of plans, subscriptions, invoices and mandates.
type Subscriptions struct {
	Engine   *engine.Engine
	Orders   *orders.Orders
	Payments *payments.Payments
	Cases    *cases.Cases
	Channels channel.Providers
}

// Register hands the engine the work on subscriptions, and has invoices follow their orders.
func (s *Subscriptions) Register() {
	renew.Handle(s.Engine, s.renew, s.Cases.Stalled)
	followMandate.Handle(s.Engine, s.followMandate, s.Cases.Stalled)
	s.Payments.Inbox.Handle(billing.MandateHint(""), s.applyMandateHint)
	s.Orders.Followers = append(s.Orders.Followers, s.followOrder)
}

// Create begins a subscription. A repeat returns the same one. site is the scheme and host of the buyer's pages.
func (s *Subscriptions) Create(ctx context.Context, caller access.Caller, terms billing.Terms, site string) (created billing.Subscription, _ error) {
	if err := cmp.Or(caller.Require(access.Sellers), terms.Validate(), s.checkRenewal(terms.Renewal)); err != nil {
		return created, err
	}
	plan, err := s.planNamed(ctx, caller.Merchant, terms.PlanNo)
	if err != nil {
		return created, err
	}
	fresh, start := billing.New(caller.Merchant, terms, plan, site, s.Engine.Random(), s.Engine.Now()), billing.Start{}
	if terms.Renewal != billing.ByLink {
		if start.Offer, err = s.offer(ctx, &fresh); err != nil {
			return created, err
		}
	}
	err = s.Engine.Update(ctx, func(tx *engine.Tx) (err error) {
		if created, err = Stored.Load(ctx, tx, Key(fresh.ID)); err == nil {
			return created.RepeatedBy(terms)
		} else if !isMissing(err) {
			return err
		}
		decision, err := s.DecideIn(ctx, tx, fresh, caller.Actor, start)
		created = decision.Subscription
		return err
	})
	return created, err
}

// Command is Decide for a seller, who names the subscription by its number. If a person asks, it is audited.
func (s *Subscriptions) Command(ctx context.Context, caller access.Caller, subscriptionNo string, command billing.Command) (after billing.Subscription, _ error) {
	if err := caller.Require(access.Sellers); err != nil {
		return after, err
	}
	err := access.AuditStaff(ctx, s.Engine, caller, command.Action(), subscriptionNo, func() error {
		decision, err := s.Decide(ctx, billing.Locator(caller.Merchant, subscriptionNo), caller.Actor, command)
		after = decision.Subscription
		return engine.Missing(err, "subscription", subscriptionNo)
	})
	return after, err
}

// ChangePlan is Command for a change to the plan with that number.
func (s *Subscriptions) ChangePlan(ctx context.Context, caller access.Caller, subscriptionNo, planNo string) (billing.Subscription, error) {
	plan, err := s.planNamed(ctx, caller.Merchant, planNo)
	if err = cmp.Or(caller.Require(access.Sellers), payment.ValidateNumber("plan_no", planNo), err); err != nil {
		return billing.Subscription{}, err
	}
	return s.Command(ctx, caller, subscriptionNo, billing.ChangePlan{Plan: plan})
}

// Decide applies one command to the subscription with that ID. It returns table.ErrNotFound if there is none.
func (s *Subscriptions) Decide(ctx context.Context, id string, actor payment.Actor, command billing.Command) (decision billing.Decision, _ error) {
	err := s.Engine.Update(ctx, func(tx *engine.Tx) error {
		before, err := Stored.Load(ctx, tx, Key(id))
		if err == nil {
			decision, err = s.DecideIn(ctx, tx, before, actor, command)
		}
		return err
	})
	return decision, err
}

// DecideIn is Decide for a subscription that is new, or that tx has loaded. Any new order is left to the caller.
func (s *Subscriptions) DecideIn(ctx context.Context, tx *engine.Tx, before billing.Subscription, actor payment.Actor, command billing.Command) (billing.Decision, error) {
	ctx, now := telemetry.With(ctx, telemetry.IDs{Subscription: before.No}), s.Engine.Now()
	decision, err := billing.Decide(before, command, s.Orders.Policy.Mark, now)
	after := &decision.Subscription
	if decision.AskAboutMandate {
		tx.Start(new(s.Engine.NewTask(ctx, followMandate.ID(after.ID), after.Merchant)))
	}
	if err != nil || !decision.Changed {
		return decision, err
	}
	Stored.Save(tx, after)
	for i := range decision.Invoices {
		Invoices.Put(tx, &decision.Invoices[i])
	}
	history.Record(ctx, tx, changeOf(actor, command, &decision))
	// A run that is under way may have read the subscription as it was, so work that is due is always started afresh.
	switch next := after.NextAt(now); {
	case next.IsZero():
		tx.Stop(renew.ID(after.ID))
	case !next.After(now) || !next.Equal(before.NextAt(now)):
		task := s.Engine.NewTask(ctx, renew.ID(after.ID), after.Merchant)
		task.Due, task.IDs = next, telemetry.IDs{Subscription: after.No}
		tx.Start(&task)
	}
	if followed, is := command.(billing.FollowOrder); is {
		// That order is in this transaction already, and is closed.
		decision.Cancel = slices.DeleteFunc(decision.Cancel, func(orderNo string) bool { return orderNo == followed.Order.OrderNo })
	}
	return decision, cmp.Or(s.cancelOrders(ctx, tx, after.Merchant, actor, decision.Cancel), recount(ctx, tx, &before, after), s.followUsage(ctx, tx, &before, &decision))
}

func changeOf(actor payment.Actor, command billing.Command, decision *billing.Decision) history.Change {
	after := &decision.Subscription
	change := history.Change{Stream: after.ID, Version: after.Version, Merchant: after.Merchant, Actor: actor, Action: command.Action()}
	for _, event := range decision.Events {
		data := wire.EventData{Subscription: new(wire.SubscriptionOf(after))}
		if event.Invoice != nil {
			data.Invoice = new(wire.InvoiceOf(event.Invoice))
		}
		change.Events = append(change.Events, history.NewEvent(event.Type, data))
	}
	return change
}
