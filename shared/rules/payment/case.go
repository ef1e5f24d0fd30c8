package payment

import (
	"fmt"
	"time"
)

// CaseKind says why a person is needed.
type CaseKind string

// The kinds of case.
const (
	CasePaidAfterClose    CaseKind = "paid_after_close"
	CaseDuplicate         CaseKind = "duplicate_payment"
	CaseMismatch          CaseKind = "payment_mismatch"
	CaseRefundedElsewhere CaseKind = "refunded_elsewhere"
	CaseRefundAbnormal    CaseKind = "refund_abnormal"
	CaseUnconfirmed       CaseKind = "unconfirmed"
	CaseUnfulfilled       CaseKind = "unfulfilled"
	CaseStuck             CaseKind = "stuck"
	CaseBillMismatch      CaseKind = "bill_mismatch"
	CaseUsageMismatch     CaseKind = "usage_mismatch"
	CaseCreditsSpent      CaseKind = "credits_spent"
)

// AbnormalRefund is the reason of a CaseRefundAbnormal.
const AbnormalRefund = "the buyer's account cannot take the refund; settle it in the channel's console"

// Uncredited reports whether the case holds money that no order was credited with.
func (k CaseKind) Uncredited() bool {
	return k == CasePaidAfterClose || k == CaseDuplicate || k == CaseMismatch
}

// refundable reports whether returning a payment is a way to end the case.
func (k CaseKind) refundable() bool { return k.Uncredited() || k == CaseUnfulfilled }

// CaseStatus is OPEN or RESOLVED.
type CaseStatus string

// The statuses of a case.
const (
	CaseOpen     CaseStatus = "OPEN"
	CaseResolved CaseStatus = "RESOLVED"
)

// CaseAction is how a case ended.
type CaseAction string

// The first four are a person's or a policy's. ActionCleared means that the cause went away.
const (
	ActionRefund   CaseAction = "refund"
	ActionAccept   CaseAction = "accept"
	ActionWithdraw CaseAction = "withdraw"
	ActionDismiss  CaseAction = "dismiss"
	ActionCleared  CaseAction = "cleared"
)

// Case is something that the rules cannot settle alone. Most belong to an order and change with it;
// one with no OrderNo stands alone, and may be About a record of another kind.
type Case struct {
	ID       string   `json:"id"`
	Merchant Merchant `json:"merchant"`
	OrderNo  string   `json:"order_no,omitzero"`
	About    Ref      `json:"about,omitzero"`
	Kind     CaseKind `json:"kind"`
	// Subject tells cases of one kind apart. An order has a second with the same kind and subject only after a Flag's was cleared.
	Subject string `json:"subject"`
	// Payment is a position in the order, and means something only along with TradeNo.
	Payment  int    `json:"payment,omitzero"`
	TradeNo  string `json:"trade_no,omitzero"`
	RefundNo string `json:"refund_no,omitzero"`
	// Work, if set, is the work whose end clears the case.
	Work   WorkKey `json:"work,omitzero"`
	Amount Fen     `json:"amount"`
	// Currency is stored only on a case with no order. See Order.CurrencyOf.
	Currency   string     `json:"currency,omitzero"`
	Reason     string     `json:"reason"`
	OpenedAt   time.Time  `json:"opened_at"`
	Resolution Resolution `json:"resolution,omitzero"`
}

// Ref names one of a merchant's records.
type Ref struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// Resolution is who ended a case, how, when and why.
type Resolution struct {
	Action CaseAction `json:"action"`
	By     Actor      `json:"by"`
	At     time.Time  `json:"at"`
	Note   string     `json:"note,omitzero"`
}

// Status is OPEN until the case has a resolution.
func (c *Case) Status() CaseStatus {
	if c.Resolution.Action == "" {
		return CaseOpen
	}
	return CaseResolved
}

func (c *Case) concerning(r Refund, payments []Payment) {
	c.Payment, c.TradeNo, c.RefundNo, c.Amount = r.Payment, payments[r.Payment].Trade.No, r.No, r.Amount
}

func (d *draft) openPaymentCase(kind CaseKind, p *Payment, reason string) *Case {
	return d.openCase(Case{Kind: kind, Subject: p.Receipt.TransactionID, Payment: p.Index, TradeNo: p.Trade.No, Amount: p.Receipt.Amount, Reason: reason})
}

// openCase returns the order's case of that kind and subject, opening it if there has been none.
func (d *draft) openCase(c Case) *Case {
	if known := find(d.Cases, func(other Case) bool { return other.Kind == c.Kind && other.Subject == c.Subject }); known != nil {
		return known
	}
	return d.addCase(c)
}

func (d *draft) addCase(c Case) *Case {
	c.ID = fmt.Sprintf("case_%s_%d", d.ID, len(d.Cases)+1)
	c.Merchant, c.OrderNo, c.OpenedAt, c.Resolution = d.Merchant, d.No, d.now, Resolution{}
	d.Cases = append(d.Cases, c)
	d.events = append(d.events, Event{Type: EventCaseOpened, Case: &c})
	return &d.Cases[len(d.Cases)-1]
}

func (d *draft) resolve(c *Case, action CaseAction, by Actor, note string) {
	c.Resolution = Resolution{Action: action, By: by, At: d.now, Note: note}
	d.events = append(d.events, Event{Type: EventCaseResolved, Case: new(*c)})
}

func (d *draft) resolveOutdatedCases() {
	for i := range d.Cases {
		if c := &d.Cases[i]; c.Status() == CaseOpen {
			if note := d.outdated(c); note != "" {
				d.resolve(c, ActionCleared, d.actor, note)
			}
		}
	}
}

// outdated says why c no longer needs anyone, or nothing if it does.
func (d *draft) outdated(c *Case) string {
	switch {
	case c.Work.Kind == WorkRefund && !d.Awaits(c.Work):
		return "the refund ended as " + string(d.Refunds[c.Work.Index].Status)
	case c.Work.Kind != "" && !d.Awaits(c.Work):
		return "the work has finished"
	case c.Subject == string(EntryFulfilledUnpaid) && d.Credited() != nil:
		return "the order was paid"
	case c.Kind == CaseUnfulfilled && d.Fulfilled():
		return "the order was fulfilled"
	case c.Kind == CaseRefundedElsewhere && d.Payments[c.Payment].UnknownRefund == "":
		return "the refund is known now"
	case c.Kind.Uncredited() && d.Payments[c.Payment].Biz == BizProcessed:
		return "the payment was accepted"
	case c.Kind.refundable() && d.StatusOf(&d.Payments[c.Payment]) == FullyRefunded:
		return "the payment was refunded in full"
	}
	return ""
}

// CurrencyOf is the currency of the amount of one of the order's cases.
func (o *Order) CurrencyOf(c *Case) string {
	if p := o.findPayment(func(p Payment) bool { return p.Trade.No == c.TradeNo && p.Receipt != nil }); p != nil {
		return p.Currency()
	}
	return CNY
}

// RefundOf is the refund that one of the order's cases is about, or that was asked for to end it. It is nil if there is none.
func (o *Order) RefundOf(c *Case) *Refund {
	switch {
	case c.Work.Kind == WorkRefund:
		return &o.Refunds[c.Work.Index]
	case c.Resolution.Action == ActionRefund:
		return o.refundNumbered(c.ID)
	}
	return nil
}
