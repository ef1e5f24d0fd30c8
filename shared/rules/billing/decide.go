package billing

import (
	"reflect"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
)

// Command is a request, or news of an order or a mandate. Deciding one a second time changes nothing more.
type Command interface {
	// Action names the command on the audit trail.
	Action() string
	apply(d *draft) error
}

// These never fail, and return an error only because a Command does.
var _ = []Command{Start{}, Cancel{}, Charge{}, FinishChargeStep{}, ReportMandate{}, FinishCount{}, Erase{}}

// Event is news about a subscription, and perhaps one of its invoices.
type Event struct {
	Type    payment.EventType
	Invoice *Invoice
}

// Decision is all that one command leads to. It is stored in one transaction or not at all.
type Decision struct {
	Subscription Subscription
	Changed      bool
	Events       []Event
	// Invoices are those that were issued or changed.
	Invoices []Invoice
	// Order, if it has a number, is to be created. Cancel are the numbers of orders whose invoice has ended.
	Order  payment.Terms
	Cancel []string
	// AskAboutMandate means that the channel must be asked how the mandate stands, and told to end it if it is unwanted.
	AskAboutMandate bool
	Miscount        *Miscount
}

// Latest is an invoice as the decision leaves it.
func (d *Decision) Latest(invoice Invoice) Invoice {
	if i := slices.IndexFunc(d.Invoices, func(changed Invoice) bool { return changed.Number == invoice.Number }); i >= 0 {
		return d.Invoices[i]
	}
	return invoice
}

// draft is a subscription in the middle of a decision.
type draft struct {
	Subscription
	mark payment.Mark
	now  time.Time

	events          []Event
	finished        []Invoice
	order           payment.Terms
	cancel          []string
	askAboutMandate bool
	miscount        *Miscount
}

// Decide applies command to a subscription, which it leaves untouched.
func Decide(before Subscription, command Command, mark payment.Mark, now time.Time) (Decision, error) {
	d := &draft{Subscription: before.clone(), mark: mark, now: now}
	// A request meets the subscription as it is by now, however late its task. An order has been decided already, and its money comes first.
	if _, ofOrder := command.(FollowOrder); !ofOrder {
		d.advance()
	}
	if err := command.apply(d); err != nil {
		return Decision{}, err
	}
	d.advance()
	d.adoptMeters()
	decision := Decision{
		Events: d.events, Invoices: d.finished, Order: d.order, Cancel: d.cancel, Miscount: d.miscount,
		AskAboutMandate: d.askAboutMandate || d.Mandate.Unwanted && !before.Mandate.Unwanted,
		Changed:         before.Version == 0 || d.finished != nil || !reflect.DeepEqual(before, d.Subscription),
	}
	for _, invoice := range d.Open {
		if !reflect.DeepEqual(&invoice, before.OpenInvoice(invoice.Number)) {
			decision.Invoices = append(decision.Invoices, invoice)
		}
	}
	if decision.Changed {
		d.Version++
	}
	decision.Subscription = d.Subscription
	return decision, nil
}

// tell copies the invoice as it is now.
func (d *draft) tell(eventType payment.EventType, invoice *Invoice) {
	if invoice != nil {
		invoice = new(*invoice)
		invoice.Orders = slices.Clone(invoice.Orders)
	}
	d.events = append(d.events, Event{eventType, invoice})
}

// tellChanged speaks once, since all of a decision's events show the subscription as that decision left it.
func (d *draft) tellChanged() {
	if !slices.ContainsFunc(d.events, func(e Event) bool { return e.Type == payment.EventSubscriptionChanged }) {
		d.tell(payment.EventSubscriptionChanged, nil)
	}
}
