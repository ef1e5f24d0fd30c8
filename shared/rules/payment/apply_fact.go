package payment

import (
	"fmt"
	"slices"
)

// ApplyFact applies a fact about one of the order's trades.
type ApplyFact struct{ Fact Fact }

// Action implements Command.
func (c ApplyFact) Action() string {
	switch {
	case c.Fact.Paid() != nil:
		return "payment.paid"
	case c.Fact.Closed() != nil:
		return "payment.closed"
	}
	return "refund.reported"
}

func (c ApplyFact) apply(d *draft) error {
	fact := c.Fact
	first := d.findPayment(func(p Payment) bool { return p.Trade == fact.Trade })
	switch {
	case first == nil:
		return fmt.Errorf("order %s has no trade %s", d.No, fact.Trade.No)
	case fact.Paid() != nil:
		d.applyReceipt(fact.Trade, *fact.Paid())
	case fact.Refund() != nil:
		d.applyRefundReport(fact.Trade, *fact.Refund())
	case fact.Closed() != nil && first.Unsettled():
		first.Status, first.Closing, first.ChannelState = Closed, false, fact.Closed().ChannelState
	}
	return nil
}

// paymentFor finds the payment that a transaction belongs to. A channel should give a trade one transaction;
// if it reports a second, that money gets a payment of its own and is not lost.
func (d *draft) paymentFor(trade TradeRef, transactionID string) *Payment {
	for _, wanted := range []string{transactionID, ""} {
		if p := d.findPayment(func(p Payment) bool { return p.Trade == trade && d.transactionOf(&p) == wanted }); p != nil {
			return p
		}
	}
	p := d.appendPayment(d.findPayment(func(p Payment) bool { return p.Trade == trade }).Intent, trade)
	p.Status = Closed
	return p
}

// transactionOf also knows the transaction of a payment whose refund arrived first.
func (o *Order) transactionOf(p *Payment) string {
	if p.Receipt != nil {
		return p.Receipt.TransactionID
	}
	if refund := find(o.Refunds, func(r Refund) bool { return r.Payment == p.Index }); refund != nil {
		return refund.TransactionID
	}
	return ""
}

// applyReceipt records money whatever state we thought the payment was in: the channel's word beats ours.
func (d *draft) applyReceipt(trade TradeRef, receipt Receipt) {
	p := d.paymentFor(trade, receipt.TransactionID)
	unexplained := !d.Explains(p, receipt.Refunded, receipt.Amount)
	// A trade of ours carries the order's number unless the merchant chose other text, so that is not stored again.
	if receipt.Attach == d.No && d.ChannelOptions == nil && d.Locator != "" && !p.Intent.Method.External() {
		receipt.Attach = ""
	}
	if p.Receipt == nil {
		p.Receipt, p.Status, p.ChannelState, p.Closing, p.Failure = &receipt, Succeeded, receipt.ChannelState, false, ""
		// An import grants nothing, so it has nothing to wait for.
		if p.Biz, p.Held = BizFailed, unexplained && !p.imported(); !p.Held {
			d.creditOrOpenCase(p)
		}
	}
	if unexplained {
		d.noteUnknownRefund(p, receipt)
	}
}

// creditOrOpenCase credits p's money, or opens the case that says why it cannot be.
func (d *draft) creditOrOpenCase(p *Payment) {
	kind, reason := d.obstacle(p)
	if kind == "" {
		d.credit(p)
		return
	}
	opened := d.openPaymentCase(kind, p, reason)
	// A charge that lands after its cancellation was never the buyer's choice, so it goes back whatever the policy.
	if (d.policy.RefundUnexpected || p.Intent.Method.Charges()) && kind != CaseMismatch && d.refundCase(opened) == nil {
		d.resolve(opened, ActionRefund, ActorPolicy, "unexpected payments are refunded")
	}
}

// obstacle says why p's money cannot be credited, or nothing if it can.
func (o *Order) obstacle(p *Payment) (CaseKind, string) {
	receipt := p.Receipt
	switch {
	case receipt.Account != p.Intent.Account:
		return CaseMismatch, fmt.Sprintf("paid to merchant %s, not %s", receipt.Account, p.Intent.Account)
	case !slices.Contains(p.Intent.AppIDs, receipt.AppID):
		return CaseMismatch, fmt.Sprintf("paid under appid %s, not %s", receipt.AppID, p.Intent.AppIDs[0])
	case receipt.Currency != CNY:
		return CaseMismatch, fmt.Sprintf("paid in %s, not %s", receipt.Currency, CNY)
	case receipt.Amount != o.Amount:
		return CaseMismatch, fmt.Sprintf("paid %d fen for an order of %d", receipt.Amount, o.Amount)
	case o.Credited() != nil:
		return CaseDuplicate, "the order is paid by another trade, " + o.Credited().Trade.No
	case o.Status == OrderClosed:
		return CasePaidAfterClose, o.whyLate(receipt)
	}
	return "", ""
}

// whyLate compares whole seconds, which is all that a channel states.
func (o *Order) whyLate(receipt *Receipt) string {
	closed := "the order had been " + string(o.CloseReason)
	if o.CloseReason == ClosedByExpiry {
		closed = "the order had expired"
	}
	switch paidAt, closedAt := receipt.PaidAt.Unix(), o.ClosedAt.Unix(); {
	case receipt.Undated || paidAt == closedAt:
		return closed + " when the payment became known"
	case paidAt < closedAt:
		return "the buyer paid while the order was open, but " + closed + " by the time that became known"
	}
	return closed + " when the buyer paid"
}

func (d *draft) credit(p *Payment) {
	p.Biz, p.Held, d.Status = BizProcessed, false, OrderPaid
	if p.imported() {
		// The merchant dealt with this payment and its refunds before importing it.
		d.skipRefundEvents(p)
		return
	}
	d.tell(EventOrderPaid)
	// Credits are granted with the payment, so there is nothing to confirm.
	if d.policy.FulfillWithin > 0 && d.Credits.Amount == 0 {
		d.FulfillBy = d.now.Add(d.policy.FulfillWithin)
	}
}

func (d *draft) applyRefundReport(trade TradeRef, report RefundReport) {
	// At some channels a refund's number is unique only within its trade.
	r := find(d.Refunds, func(r Refund) bool { return r.OutNo == report.OutRefundNo && d.Payments[r.Payment].Trade == trade })
	if r == nil {
		p := d.paymentFor(trade, report.TransactionID)
		r = d.appendRefund(p, Refund{No: d.outsideRefundNo(p, report.OutRefundNo), OutNo: report.OutRefundNo, Origin: RefundByChannel, TransactionID: report.TransactionID})
	}
	if r.AcceptedAt.IsZero() {
		r.AcceptedAt = report.AcceptedAt
	}
	if !report.Status.after(r.Status) {
		return
	}
	if r.ChannelID == "" {
		r.FromBill = report.FromBill
	}
	r.ChannelID, r.Amount, r.SucceededAt, r.Failure = report.RefundID, report.Amount, report.SucceededAt, ""
	switch report.Status {
	case RefundClosed:
		d.release(r, "the channel closed the refund")
	case RefundAbnormal:
		r.Status = report.Status
		abnormal := Case{Kind: CaseRefundAbnormal, Subject: r.OutNo, Work: WorkKey{WorkRefund, r.Index}, Reason: AbnormalRefund}
		abnormal.concerning(*r, d.Payments)
		d.openCase(abnormal)
	default:
		r.Status = report.Status
	}
}

// OutsideRefundPrefix begins the refund_no of a refund made elsewhere. The API's numbers hold no dot, so the two never collide.
const OutsideRefundPrefix = "channel."

func (o *Order) outsideRefundNo(p *Payment, outRefundNo string) string {
	no := OutsideRefundPrefix + outRefundNo
	for o.refundNumbered(no) != nil { // another trade of the order has a refund of that number
		no += fmt.Sprint(".", p.Index+1)
	}
	return no
}
