package payment

import (
	"reflect"
	"slices"
	"time"
)

// Policy is the part of the rules that a stack's settings choose.
type Policy struct {
	Mark Mark
	// RefundUnexpected returns late and doubled payments without waiting for a person.
	RefundUnexpected bool
	// FulfillWithin is how long a paid order may stay unconfirmed. Zero is for ever.
	FulfillWithin time.Duration
}

// Actor is who caused a change: an API key's name, or one of the constants below.
type Actor string

// The actors that are not people. The colon keeps them apart from key names.
const (
	ActorChannel Actor = "daozhang:channel"
	ActorSystem  Actor = "daozhang:system"
	ActorPolicy  Actor = "daozhang:policy"
	ActorBuyer   Actor = "daozhang:buyer"
)

// Command is a fact, a request or the passing of a deadline. Deciding one a second time changes nothing more.
type Command interface {
	// Action names the command on the audit trail.
	Action() string
	apply(d *draft) error
}

// Decision is all that one command leads to. It is stored in one transaction or not at all.
type Decision struct {
	Order   Order
	Changed bool
	Events  []Event
	// Start is work that has become necessary, and Stop is work that no longer is.
	Start []Work
	Stop  []WorkKey
	// Cases are those opened or resolved.
	Cases []Case
}

// Decide applies command to order. It leaves order untouched.
func Decide(order Order, command Command, actor Actor, policy Policy, now time.Time) (Decision, error) {
	d := &draft{Order: order.clone(), actor: actor, policy: policy, now: now}
	if err := command.apply(d); err != nil {
		return Decision{}, err
	}
	d.settle()
	if order.Version > 0 && reflect.DeepEqual(order, d.Order) {
		return Decision{Order: order}, nil
	}
	d.Version++

	decision := Decision{Order: d.Order, Changed: true, Events: d.events}
	var before []Work
	if order.Version > 0 {
		before = order.Pending(now)
	}
	after := d.Pending(now)
	for _, work := range after {
		if !containsWork(before, work.WorkKey) {
			decision.Start = append(decision.Start, work)
		}
	}
	for _, work := range before {
		if !containsWork(after, work.WorkKey) {
			decision.Stop = append(decision.Stop, work.WorkKey)
		}
	}
	for i, c := range d.Cases {
		if i >= len(order.Cases) || c != order.Cases[i] {
			decision.Cases = append(decision.Cases, c)
		}
	}
	return decision, nil
}

// draft is an order in the middle of a decision.
type draft struct {
	Order
	actor  Actor
	policy Policy
	now    time.Time
	events []Event
}

// settle draws the consequences that hold whichever command came last, so the order of arrival cannot matter.
func (d *draft) settle() {
	d.settleUnknownRefunds()
	if d.Status != OrderWaiting || d.Expired || d.OnHold() {
		d.closePayments()
	}
	switch {
	case d.Status != OrderWaiting || d.OnHold() || slices.ContainsFunc(d.Payments, func(p Payment) bool { return p.Unsettled() }):
	case d.Expired:
		d.close(ClosedByExpiry)
	case d.Payment.Method.Charges():
		d.close(ClosedByDecline)
	}
	for i := range d.Refunds {
		// With no time of absence, this releases only those that the channel cannot have.
		d.releaseWithdrawn(&d.Refunds[i], time.Time{})
	}
	if credited := d.Credited(); credited != nil {
		d.addRefundEvents(credited)
		if d.Refunded(credited) >= credited.Receipt.Amount {
			d.Status = OrderRefunded
		}
	}
	if d.Fulfilled() || d.Status == OrderRefunded {
		d.FulfillBy = time.Time{}
	}
	d.resolveOutdatedCases()
	if d.Erased() {
		d.keepErased()
	}
}

func (d *draft) close(reason CloseReason) {
	d.Status, d.ClosedAt, d.CloseReason = OrderClosed, d.now, reason
	d.tell(EventOrderClosed)
}

func (d *draft) tell(ofOrder EventType) {
	if d.Invoice == "" {
		d.events = append(d.events, Event{Type: ofOrder})
	}
}

func (d *draft) closePayments() {
	if live := d.Live(); live != nil {
		live.Closing = true
	}
}
