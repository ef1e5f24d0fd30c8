package billing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
)

const (
	// linkLifetime is that of the order behind an invoice's link. No charge is made meanwhile, so it is short.
	linkLifetime = 30 * time.Minute
	// maxCollections bounds the expired orders of an invoice whose channel has yet to confirm that they are closed.
	maxCollections = 5
)

// Collection is an order that may still bring an invoice's money.
type Collection struct {
	OrderNo string `json:"order_no"`
	Charge  bool   `json:"charge,omitzero"`
}

// Charging reports whether a charge for the invoice is with the channel.
func (i *Invoice) Charging() bool {
	return slices.ContainsFunc(i.Orders, func(c Collection) bool { return c.Charge })
}

// LastOrder is the order that paid the invoice, or else the newest that may. It is empty if there is neither.
func (i *Invoice) LastOrder() string {
	if len(i.Orders) > 0 {
		return i.Orders[len(i.Orders)-1].OrderNo
	}
	return i.OrderNo
}

func chargeInProgress(invoice *Invoice) error {
	return payment.Conflicting("charge_in_progress", "", "invoice %s is being charged to the buyer's mandate; wait for the result", invoice.ID())
}

// Collect finds the order with which a buyer can pay an invoice, and makes one if there is none.
type Collect struct {
	Invoice Invoice
	// Last is the invoice's LastOrder, if it has one.
	Last *payment.Order
}

// Action implements Command.
func (Collect) Action() string { return "invoice.collected" }

func (c Collect) apply(d *draft) error {
	switch invoice := d.OpenInvoice(c.Invoice.Number); {
	case c.Invoice.Status == InvoicePaid:
		return payment.Conflicting("invoice_paid", "", "invoice %s is already paid", c.Invoice.ID())
	case invoice == nil:
		return payment.Conflicting("invoice_void", "", "invoice %s is void", c.Invoice.ID())
	case invoice.Charging():
		return chargeInProgress(invoice)
	// A buyer whose money is under review must not be asked for more.
	case c.Last != nil && (c.Last.Payable(d.now) || holdsMoney(c.Last) || len(invoice.Orders) >= maxCollections):
	case invoice.Amount > payment.MaxAmount:
		return payment.Conflicting("invoice_too_large", "", "invoice %s is for more than one order can take", invoice.ID())
	default:
		d.addOrder(invoice, linkLifetime, payment.Request{})
	}
	return nil
}

func (d *draft) addOrder(invoice *Invoice, lifetime time.Duration, charge payment.Request) {
	invoice.Attempts++
	d.order = payment.Terms{
		No: fmt.Sprintf("%s-%d", invoice.ID(), invoice.Attempts), Amount: invoice.Amount, Description: invoice.Lines[0].Description,
		ExpiresIn: int64(lifetime / time.Second), UserID: d.User(), ReturnURL: d.ReturnURL, Invoice: invoice.ID(), Payment: charge,
	}
	invoice.Orders = append(invoice.Orders, Collection{d.order.No, charge.Method != ""})
}

func holdsMoney(order *payment.Order) bool {
	return order.OnHold() || slices.ContainsFunc(order.Cases, func(c payment.Case) bool { return c.Kind.Uncredited() && c.Status() == payment.CaseOpen })
}

// Standing is all of an order that matters to its invoice.
type Standing struct {
	OrderNo string
	// Fruitless means that the order has brought no money and can bring none. Failure is then the channel's last word.
	Fruitless   bool
	Failure     string
	PaidAt      time.Time
	FulfilledAt time.Time
	Refunded    payment.Fen
}

// StandingOf can be compared with ==.
func StandingOf(order *payment.Order) Standing {
	standing := Standing{OrderNo: order.No}
	unsettled := slices.ContainsFunc(order.Payments, func(p payment.Payment) bool { return p.Unsettled() })
	if credited := order.Credited(); credited != nil {
		standing.PaidAt, standing.FulfilledAt, standing.Refunded = credited.Receipt.PaidAt, order.Fulfilment.At, order.AmountRefunded()
	} else if standing.Fruitless = order.Status == payment.OrderClosed && !unsettled && !holdsMoney(order); standing.Fruitless && len(order.Payments) > 0 {
		standing.Failure = cmp.Or(order.Payments[0].Failure, order.Payments[0].ChannelState)
	}
	return standing
}

// FollowOrder brings an invoice into line with one of its orders, in the transaction that changes that order.
type FollowOrder struct {
	Invoice Invoice
	Order   Standing
}

// Action implements Command.
func (FollowOrder) Action() string { return "invoice.order_changed" }

func (c FollowOrder) apply(d *draft) error {
	order, paid := c.Order, !c.Order.PaidAt.IsZero()
	invoice := d.OpenInvoice(c.Invoice.Number)
	switch {
	case invoice != nil:
	case !paid:
		return nil
	case c.Invoice.OrderNo != order.OrderNo:
		// Its orders were cancelled when the invoice ended, so this is a person accepting late money.
		return payment.Conflicting("action_not_possible", "action", "invoice %s is %s, so this money cannot pay it; refund it instead", c.Invoice.ID(), c.Invoice.Status)
	default:
		if c.Invoice.Refunded != order.Refunded || !c.Invoice.FulfilledAt.Equal(order.FulfilledAt) {
			c.Invoice.Refunded, c.Invoice.FulfilledAt = order.Refunded, order.FulfilledAt
			d.finished = append(d.finished, c.Invoice)
		}
		return nil
	}
	at := slices.IndexFunc(invoice.Orders, func(c Collection) bool { return c.OrderNo == order.OrderNo })
	switch {
	case at < 0 && !paid && !order.Fruitless:
		// Money has come for an order that was closed. Nothing is charged until a person has decided.
		invoice.Orders = append(invoice.Orders, Collection{OrderNo: order.OrderNo})
	case at >= 0 && (paid || order.Fruitless):
		charge := invoice.Orders[at].Charge
		if invoice.Orders = slices.Delete(invoice.Orders, at, at+1); charge && !paid {
			d.failCharge(invoice, order.Failure)
		}
	}
	if paid {
		invoice.Refunded, invoice.FulfilledAt = order.Refunded, order.FulfilledAt
		d.pay(invoice.Number, order.OrderNo, order.PaidAt)
	}
	return nil
}

// Fulfill records the merchant's word that an invoice which needed no payment was granted. Any other follows its order.
type Fulfill struct{ Invoice Invoice }

// Action implements Command.
func (Fulfill) Action() string { return "invoice.fulfilled" }

func (c Fulfill) apply(d *draft) error {
	if c.Invoice.Status != InvoicePaid {
		return payment.Conflicting("invoice_not_paid", "", "invoice %s is %s, so there is nothing to grant", c.Invoice.ID(), c.Invoice.Status)
	}
	if c.Invoice.FulfilledAt.IsZero() {
		c.Invoice.FulfilledAt = d.now
		d.finished = append(d.finished, c.Invoice)
	}
	return nil
}
