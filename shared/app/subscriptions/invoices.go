package subscriptions

import (
	"cmp"
	"context"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Pay starts a payment on the order that pays an invoice. agrees may refuse that order before anything is changed.
func (s *Subscriptions) Pay(ctx context.Context, caller access.Caller, invoiceID string, request payment.Request, agrees func(payment.Terms) error) (payment.Order, error) {
	invoice, err := s.Invoice(ctx, caller.Merchant, invoiceID)
	if err = cmp.Or(caller.Require(access.Sellers), err); err != nil {
		return payment.Order{}, err
	}
	return s.collect(ctx, caller.Actor, &invoice, &request, agrees)
}

// Checkout returns the order whose page an invoice's link leads to. Orders expire and the link does not, so it makes one when it must.
func (s *Subscriptions) Checkout(ctx context.Context, invoice *billing.Invoice) (payment.Order, error) {
	return s.collect(ctx, payment.ActorBuyer, invoice, nil, func(payment.Terms) error { return nil })
}

func (s *Subscriptions) collect(ctx context.Context, actor payment.Actor, seen *billing.Invoice, request *payment.Request, agrees func(payment.Terms) error) (payment.Order, error) {
	if len(seen.Orders) > 0 && !seen.Charging() {
		// The buyer may have paid an order that has just expired, and must not be given another because its notification is late.
		last, err := s.Orders.Get(ctx, seen.Merchant, seen.LastOrder())
		if err == nil && !last.Payable(s.Engine.Now()) {
			err = s.Payments.CheckBeforeSwitch(ctx, &last)
		}
		if err != nil {
			return last, err
		}
	}
	return s.Payments.Start(ctx, actor, func(tx *engine.Tx) (order orders.Record, _ *payment.Request, _ error) {
		subscription, invoice, err := load(ctx, tx, seen.InvoiceKey)
		command := billing.Collect{Invoice: invoice}
		if err == nil && len(invoice.Orders) > 0 {
			order, err = s.Orders.Load(ctx, tx, invoice.Merchant, invoice.LastOrder())
			command.Last = &order.Order
		}
		if err != nil {
			return order, nil, err
		}
		decision, err := s.DecideIn(ctx, tx, subscription, actor, command)
		if decision.Order.No != "" {
			order = s.newOrder(&decision)
		}
		return order, request, cmp.Or(err, agrees(order.Terms))
	})
}

func (s *Subscriptions) newOrder(decision *billing.Decision) orders.Record {
	return s.Orders.NewRecord(decision.Subscription.Merchant, decision.Order, decision.Subscription.Site+payment.CheckoutPath)
}

// Void lets an operator give an invoice up.
func (s *Subscriptions) Void(ctx context.Context, caller access.Caller, invoiceID string) (after billing.Invoice, _ error) {
	if err := caller.Require(access.Operators); err != nil {
		return after, err
	}
	err := access.Audit(ctx, s.Engine, caller, billing.Void{}.Action(), invoiceID, func() (err error) {
		after, err = s.decideAbout(ctx, caller, invoiceID, func(i billing.Invoice) billing.Command { return billing.Void{Invoice: i} })
		return err
	})
	return after, err
}

// Fulfill records that what an invoice paid for was granted. It is the same as fulfilling the invoice's order, if it has one.
func (s *Subscriptions) Fulfill(ctx context.Context, caller access.Caller, invoiceID, reference string) (billing.Invoice, error) {
	invoice, err := s.Invoice(ctx, caller.Merchant, invoiceID)
	switch err = cmp.Or(caller.Require(access.Sellers), err); {
	case err != nil:
		return invoice, err
	case invoice.OrderNo != "":
		order, err := s.Orders.Fulfill(ctx, caller, invoice.OrderNo, reference)
		invoice.FulfilledAt = order.Fulfilment.At
		return invoice, err
	}
	return s.decideAbout(ctx, caller, invoiceID, func(i billing.Invoice) billing.Command { return billing.Fulfill{Invoice: i} })
}

func (s *Subscriptions) decideAbout(ctx context.Context, caller access.Caller, invoiceID string, command func(billing.Invoice) billing.Command) (billing.Invoice, error) {
	after, err := s.Invoice(ctx, caller.Merchant, invoiceID)
	if err != nil {
		return after, err
	}
	key := after.InvoiceKey
	err = s.Engine.Update(ctx, func(tx *engine.Tx) error {
		subscription, invoice, err := load(ctx, tx, key)
		if err != nil {
			return err
		}
		decision, err := s.DecideIn(ctx, tx, subscription, caller.Actor, command(invoice))
		after = decision.Latest(invoice)
		return err
	})
	return after, err
}

// cancelWithInvoice cancels an order because its invoice has ended, which the invoice therefore need not follow.
type cancelWithInvoice struct{ payment.Cancel }

func (s *Subscriptions) cancelOrders(ctx context.Context, tx *engine.Tx, merchant payment.Merchant, actor payment.Actor, orderNos []string) error {
	for _, orderNo := range orderNos {
		order, err := s.Orders.Load(ctx, tx, merchant, orderNo)
		if err == nil {
			_, err = s.Orders.DecideIn(ctx, tx, order, actor, cancelWithInvoice{})
		}
		// The order has been paid since the subscription was read, which the commit would find out.
		if payment.IsKind(err, payment.Conflict) {
			return table.ErrConflict
		} else if err != nil {
			return err
		}
	}
	return nil
}

// followOrder changes an invoice along with its order, and adds it and its subscription to that order's events, such as a refund's.
func (s *Subscriptions) followOrder(ctx context.Context, tx *engine.Tx, step orders.Step, about *wire.EventData) error {
	key, ofInvoice := billing.ParseInvoiceID(step.Before.Invoice)
	if _, own := step.Command.(cancelWithInvoice); own || !ofInvoice || step.Before.Version == 0 {
		return nil
	}
	standing := billing.StandingOf(&step.Order)
	moved := standing != billing.StandingOf(step.Before)
	if !moved && step.Events == nil {
		return nil
	}
	subscription, invoice, err := load(ctx, tx, key)
	if err == nil && moved {
		var decision billing.Decision
		decision, err = s.DecideIn(ctx, tx, subscription, step.Actor, billing.FollowOrder{Invoice: invoice, Order: standing})
		subscription, invoice = decision.Subscription, decision.Latest(invoice)
	}
	if payment.IsKind(err, payment.Conflict) {
		// The invoice may have ended, and cancelled the order, since that was read. Only a write would find that out.
		if latest, readErr := s.Orders.Get(ctx, step.Before.Merchant, step.Before.No); readErr != nil || latest.Version != step.Before.Version {
			return cmp.Or(readErr, table.ErrConflict)
		}
	}
	if err == nil {
		about.Subscription, about.Invoice = new(wire.SubscriptionOf(&subscription)), new(wire.InvoiceOf(&invoice))
	}
	return err
}
