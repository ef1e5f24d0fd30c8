package payment

import (
	"slices"
	"time"
)

// RefundStatus is where a refund stands. Every status but CLOSED holds its amount back from further refunds.
type RefundStatus string

// The statuses of a refund.
const (
	RefundPending    RefundStatus = "PENDING"
	RefundProcessing RefundStatus = "PROCESSING"
	RefundAbnormal   RefundStatus = "ABNORMAL"
	RefundClosed     RefundStatus = "CLOSED"
	RefundSucceeded  RefundStatus = "SUCCESS"
)

// SUCCESS comes last because money that has moved must be recorded, whatever was said before.
var refundProgress = []RefundStatus{RefundPending, RefundProcessing, RefundAbnormal, RefundClosed, RefundSucceeded}

func (s RefundStatus) after(other RefundStatus) bool {
	return slices.Index(refundProgress, s) > slices.Index(refundProgress, other)
}

// Final reports whether nothing more is expected of the refund.
func (s RefundStatus) Final() bool { return s == RefundClosed || s == RefundSucceeded }

// RefundOrigin says who started a refund.
type RefundOrigin string

// A refund comes from the API, from resolving a case, or from outside, such as the channel's console.
const (
	RefundByMerchant RefundOrigin = "api"
	RefundByCase     RefundOrigin = "case"
	RefundByChannel  RefundOrigin = "channel"
)

// RefundSpacing is the least time between two refunds of one payment.
const RefundSpacing = time.Minute

// Refund returns some or all of one payment.
type Refund struct {
	// Index and Payment are positions in the order's lists.
	Index         int          `json:"index"`
	Payment       int          `json:"payment"`
	No            string       `json:"no"`
	OutNo         string       `json:"out_no"`
	TransactionID string       `json:"transaction_id"`
	ChannelID     string       `json:"channel_id,omitzero"`
	Origin        RefundOrigin `json:"origin"`
	Amount        Fen          `json:"amount"`
	Reason        string       `json:"reason,omitzero"`
	Status        RefundStatus `json:"status"`
	Failure       string       `json:"failure,omitzero"`
	CreatedAt     time.Time    `json:"created_at"`
	AcceptedAt    time.Time    `json:"accepted_at,omitzero"`
	SucceededAt   time.Time    `json:"succeeded_at,omitzero"`
	FromBill      bool         `json:"from_bill,omitzero"`
	// Intent is fixed by the first call, and every retry sends it unchanged.
	Intent RefundIntent `json:"intent,omitzero"`
	Calls
	// Withdrawn means that a person has stopped the refund from being sent again.
	Withdrawn bool `json:"withdrawn,omitzero"`
	// Announced is the last status that the merchant was told of.
	Announced RefundStatus `json:"announced,omitzero"`
}

// RefundIntent is the part of a refund call that its channel fills in.
type RefundIntent struct {
	Reason    string `json:"reason,omitzero"`
	NotifyURL string `json:"notify_url,omitzero"`
}

// Refunded is how much of p has gone back.
func (o *Order) Refunded(p *Payment) Fen {
	return o.sumRefunds(p, func(s RefundStatus) bool { return s == RefundSucceeded })
}

// Refundable is how much of p is neither refunded nor reserved.
func (o *Order) Refundable(p *Payment) Fen { return max(p.Receipt.Amount-o.committed(p), 0) }

func (o *Order) committed(p *Payment) Fen {
	return o.sumRefunds(p, func(s RefundStatus) bool { return s != RefundClosed })
}

func (o *Order) sumRefunds(p *Payment, counts func(RefundStatus) bool) (sum Fen) {
	for _, r := range o.Refunds {
		if r.Payment == p.Index && counts(r.Status) {
			sum += r.Amount
		}
	}
	return sum
}

// RequestRefund reserves part of the credited payment. The channel is called afterwards.
type RequestRefund struct {
	No     string
	Amount Fen
	Reason string
}

// Action implements Command.
func (RequestRefund) Action() string { return "refund.requested" }

func (c RequestRefund) apply(d *draft) error {
	for _, err := range []error{ValidateNumber("refund_no", c.No), validateAmount(c.Amount), ValidateText("reason", c.Reason, maxLabelLength*2)} {
		if err != nil {
			return err
		}
	}
	if first := d.refundNumbered(c.No); first != nil {
		switch {
		case first.Origin != RefundByMerchant:
			return Conflicting("refund_no_in_use", "refund_no", "%s is the number of a refund that was made for a case or at the channel; choose another", c.No)
		case first.Amount != c.Amount:
			return Conflicting("refund_no_in_use", "amount", "refund %s already exists with another amount", c.No)
		case first.Reason != c.Reason && !d.Erased():
			return Conflicting("refund_no_in_use", "reason", "refund %s already exists with another reason", c.No)
		}
		return nil
	}
	credited := d.Credited()
	if credited == nil {
		return Conflicting("order_not_paid", "", "order %s is not paid, so there is nothing to refund", d.No)
	}
	return d.reserve(credited, Refund{No: c.No, Amount: c.Amount, Reason: c.Reason, Origin: RefundByMerchant})
}

func (d *draft) reserve(p *Payment, r Refund) error {
	if left := d.Refundable(p); r.Amount > left {
		return Conflicting("refund_exceeds_payment", "amount", "only %d fen of order %s can still be refunded", left, d.No)
	}
	standing := 0
	for _, other := range d.Refunds {
		if other.Payment == p.Index && other.Status != RefundClosed {
			standing++
		}
	}
	if standing >= MaxRefunds || len(d.Refunds) >= maxRefundRecords {
		return Conflicting("too_many_refunds", "", "a payment takes at most %d refunds, and an order %d with failed ones", MaxRefunds, maxRefundRecords)
	}
	if d.exceeds(roomForRefunds) {
		return Conflicting("too_many_refunds", "", "order %s has no room for another refund; make it in the channel's console", d.No)
	}
	r.OutNo, r.TransactionID = d.policy.Mark.refundNo(p.Trade.No, r.No), p.Receipt.TransactionID
	d.appendRefund(p, r)
	return nil
}

func (d *draft) appendRefund(p *Payment, r Refund) *Refund {
	r.Index, r.Payment, r.Status, r.CreatedAt = len(d.Refunds), p.Index, RefundPending, d.now
	d.Refunds = append(d.Refunds, r)
	return &d.Refunds[r.Index]
}

// release frees a refund's amount. The money is ours again, so if its case has ended it needs a new one.
// Only a credited payment can do without: the merchant hears of its refunds.
func (d *draft) release(r *Refund, failure string) {
	r.Status, r.Failure = RefundClosed, failure
	p := &d.Payments[r.Payment]
	for _, last := range slices.Backward(d.Cases) {
		if !last.Kind.refundable() || last.Payment != r.Payment {
			continue
		}
		reliedOn := p.Biz != BizProcessed || last.Kind == CaseUnfulfilled && (last.Resolution.Action == ActionRefund || r.Origin == RefundByCase)
		if left := d.Refundable(p); reliedOn && last.Status() == CaseResolved && left > 0 {
			last.Subject, last.Amount, last.Reason = r.OutNo, left, "refunding it failed: "+failure
			d.openCase(last)
		}
		return
	}
}

func (d *draft) addRefundEvents(credited *Payment) {
	for i := range d.Refunds {
		r := &d.Refunds[i]
		if r.Payment != credited.Index || !r.Status.Final() || r.Announced == r.Status {
			continue
		}
		r.Announced = r.Status
		event := Event{Type: EventRefundSucceeded, Refund: new(*r)}
		if r.Status == RefundClosed {
			event.Type = EventRefundFailed
		}
		d.events = append(d.events, event)
	}
}

// skipRefundEvents keeps what has so far happened to p's refunds from being announced.
func (d *draft) skipRefundEvents(p *Payment) {
	for i := range d.Refunds {
		if r := &d.Refunds[i]; r.Payment == p.Index {
			r.Announced = r.Status
		}
	}
}
