package payment

import (
	"fmt"
	"time"
)

// Open stores a new order that has no payment yet.
type Open struct{}

// Action implements Command.
func (Open) Action() string { return "order.created" }

func (Open) apply(*draft) error { return nil }

// Cancel closes an unpaid order at once. Its trades are closed afterwards.
type Cancel struct{}

// Action implements Command.
func (Cancel) Action() string { return "order.cancelled" }

func (Cancel) apply(d *draft) error {
	switch d.Status {
	case OrderWaiting:
		d.close(ClosedByMerchant)
	case OrderPaid, OrderRefunded:
		return Conflicting("order_paid", "", "order %s is paid and cannot be closed; refund it instead", d.No)
	case OrderClosed:
	}
	return nil
}

// PassDeadlines acts on whichever of the order's deadlines have come.
type PassDeadlines struct{}

// Action implements Command.
func (PassDeadlines) Action() string { return "deadline.passed" }

func (PassDeadlines) apply(d *draft) error {
	if d.Status == OrderWaiting && !d.now.Before(d.ExpiresAt) {
		d.Expired = true
	}
	if !d.FulfillBy.IsZero() && !d.now.Before(d.FulfillBy) {
		d.FulfillBy = time.Time{}
		d.openPaymentCase(CaseUnfulfilled, d.Credited(), "the order is paid, and its fulfilment was not confirmed in time")
	}
	return nil
}

// Fulfill records the merchant's word that the goods were granted, whether or not the order is paid.
type Fulfill struct{ Reference string }

// Action implements Command.
func (Fulfill) Action() string { return "order.fulfilled" }

func (c Fulfill) apply(d *draft) error {
	if err := ValidateText("reference", c.Reference, maxLabelLength); err != nil {
		return err
	}
	switch {
	case !d.Fulfilled():
		d.Fulfilment = Fulfilment{At: d.now, Reference: c.Reference}
	case c.Reference != "" && c.Reference != d.Fulfilment.Reference && !d.Erased():
		return Conflicting("already_fulfilled", "reference", "order %s was already fulfilled with another reference", d.No)
	}
	return nil
}

// Escalate asks a person to look at work that is getting nowhere. The work goes on, and its end resolves the case.
type Escalate struct {
	Work   WorkKey
	Kind   CaseKind
	Reason string
}

// Action implements Command.
func (Escalate) Action() string { return "work.escalated" }

func (c Escalate) apply(d *draft) error {
	if !d.Awaits(c.Work) {
		return nil
	}
	opened := Case{Kind: c.Kind, Subject: fmt.Sprintf("%s %d", c.Work.Kind, c.Work.Index), Work: c.Work, Amount: d.Amount, Reason: c.Reason}
	switch c.Work.Kind {
	case WorkRefund:
		opened.concerning(d.Refunds[c.Work.Index], d.Payments)
	case WorkCheck, WorkClose, WorkRecover:
		opened.Payment, opened.TradeNo = c.Work.Index, d.Payments[c.Work.Index].Trade.No
	case WorkExpire, WorkFulfillBy:
	}
	d.openCase(opened)
	return nil
}
