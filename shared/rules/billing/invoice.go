package billing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// InvoiceKind says what an invoice is for.
type InvoiceKind string

// The kinds.
const (
	PlanInvoice    InvoiceKind = "plan"
	UpgradeInvoice InvoiceKind = "upgrade"
	UsageInvoice   InvoiceKind = "usage"
)

// InvoiceStatus changes once.
type InvoiceStatus string

// The statuses.
const (
	InvoiceOpen InvoiceStatus = "OPEN"
	InvoicePaid InvoiceStatus = "PAID"
	InvoiceVoid InvoiceStatus = "VOID"
)

// InvoiceStatuses lists every InvoiceStatus.
var InvoiceStatuses = []InvoiceStatus{InvoiceOpen, InvoicePaid, InvoiceVoid}

// Invoice is an amount that a subscription owes. Its lines and amount never change.
type Invoice struct {
	InvoiceKey
	Merchant       payment.Merchant `json:"merchant"`
	SubscriptionNo string           `json:"subscription_no"`
	Kind           InvoiceKind      `json:"kind"`
	Status         InvoiceStatus    `json:"status"`
	Amount         payment.Fen      `json:"amount"`
	// Period moves once on a first invoice, to begin with its payment.
	Period Period `json:"period"`
	Lines  []Line `json:"lines"`
	// Usage is the stretch of time in which the events that it bills are filed.
	Usage  Period `json:"usage,omitzero"`
	PayURL string `json:"pay_url"`

	IssuedAt time.Time `json:"issued_at"`
	DueAt    time.Time `json:"due_at"`
	// LapsesAt is when leaving it unpaid ends the subscription, or undoes the upgrade.
	LapsesAt time.Time `json:"lapses_at"`
	RemindAt time.Time `json:"remind_at,omitzero"`
	Overdue  bool      `json:"overdue,omitzero"`
	// EndedAt is when it was paid or voided.
	EndedAt time.Time `json:"ended_at,omitzero"`

	// OrderNo is the order that paid it. Attempts counts all of its orders, and Orders are those that may still bring money.
	OrderNo  string       `json:"order_no,omitzero"`
	Attempts int          `json:"attempts,omitzero"`
	Orders   []Collection `json:"orders,omitzero"`
	Charges  Charges      `json:"charges,omitzero"`

	FulfilledAt time.Time   `json:"fulfilled_at,omitzero"`
	Refunded    payment.Fen `json:"refunded,omitzero"`
}

// Line is one item of an invoice.
type Line struct {
	Description string      `json:"description"`
	Amount      payment.Fen `json:"amount"`
	Meter       string      `json:"meter,omitzero"`
	Quantity    int64       `json:"quantity,omitzero"`
}

// InvoiceKey is a subscription's ID, and a number that counts its invoices from one.
type InvoiceKey struct {
	Subscription string `json:"subscription"`
	Number       int    `json:"number"`
}

// ID is the invoice's public id.
func (k InvoiceKey) ID() string { return fmt.Sprintf("inv_%s_%d", k.Subscription, k.Number) }

// ParseInvoiceID reports whether id is one that ID could have made.
func ParseInvoiceID(id string) (InvoiceKey, bool) {
	subscription, digits, _ := strings.Cut(strings.TrimPrefix(id, "inv_"), "_")
	number, _ := strconv.Atoi(digits)
	key := InvoiceKey{subscription, number}
	return key, key.ID() == id && len(subscription) == payment.IDLength
}

// OpenInvoice returns the open invoice with that number, or nil.
func (s *Subscription) OpenInvoice(number int) *Invoice {
	return s.findOpen(func(i Invoice) bool { return i.Number == number })
}

// openOf is for the kinds of which at most one is open.
func (s *Subscription) openOf(kind InvoiceKind) *Invoice {
	return s.findOpen(func(i Invoice) bool { return i.Kind == kind })
}

func (s *Subscription) findOpen(matches func(Invoice) bool) *Invoice {
	if i := slices.IndexFunc(s.Open, matches); i >= 0 {
		return &s.Open[i]
	}
	return nil
}

// issue completes an invoice and opens it. One for nothing is paid at once.
func (d *draft) issue(invoice Invoice) {
	const secretLength = 26
	d.Issued++
	invoice.InvoiceKey, invoice.Merchant, invoice.SubscriptionNo = InvoiceKey{d.ID, d.Issued}, d.Merchant, d.No
	invoice.Status, invoice.IssuedAt = InvoiceOpen, d.now
	// Whoever is sent this link can pay, and cannot work out the token with which to cancel.
	invoice.PayURL = d.Site + InvoicePath + invoice.ID() + "-" + payment.Digest(secretLength, d.Token, invoice.ID())
	for _, line := range invoice.Lines {
		invoice.Amount += line.Amount
	}
	if d.Open = append(d.Open, invoice); invoice.Amount == 0 {
		d.pay(invoice.Number, "", d.now)
	} else {
		d.tell(payment.EventInvoiceOpened, &invoice)
	}
}

func planInvoice(term Term) Invoice {
	return Invoice{Kind: PlanInvoice, Period: term.Period, Lines: []Line{{Description: term.Plan.Name, Amount: term.Plan.Amount}}, DueAt: term.Start}
}

func (d *draft) issueFirst() {
	invoice := planInvoice(d.NextTerm(d.now))
	invoice.LapsesAt = d.now.Add(max(d.Current.Plan.grace(), day))
	d.issue(invoice)
	d.fitMandate(d.Current.Plan)
}

// issueRenewal records the reminder along with the invoice, so no charge can come without one, or be for more than it said.
func (d *draft) issueRenewal(term Term) {
	invoice := planInvoice(term)
	// One that is issued late still leaves the buyer some time to pay.
	invoice.RemindAt, invoice.LapsesAt = term.Start, later(sooner(term.Start.Add(term.Plan.grace()), term.End), d.now.Add(min(term.notice(), d.Current.notice())/2))
	if d.issue(invoice); term.Plan.Amount == 0 {
		return
	}
	d.tell(payment.EventRenewalUpcoming, d.openOf(PlanInvoice))
	if d.Mandate.Status == MandateActive {
		// The buyer may have ended it in their wallet, and the notification been lost.
		d.askAboutMandate = true
	}
	d.fitMandate(term.Plan)
}

// finish takes an invoice off the open ones, and has its other orders cancelled, so that money for it becomes a case.
func (d *draft) finish(number int, status InvoiceStatus, at time.Time) Invoice {
	invoice := *d.OpenInvoice(number)
	if d.Open = slices.DeleteFunc(d.Open, func(i Invoice) bool { return i.Number == number }); len(d.Open) == 0 {
		d.Open = nil
	}
	for _, order := range invoice.Orders {
		d.cancel = append(d.cancel, order.OrderNo)
	}
	invoice.Status, invoice.EndedAt, invoice.Orders, invoice.RemindAt = status, at.UTC(), nil, time.Time{}
	// A channel's message can quote the buyer, and an erasure does not rewrite invoices. The order and the event keep it.
	invoice.Charges.Failure = ""
	return invoice
}

func (d *draft) pay(number int, orderNo string, at time.Time) {
	invoice := d.finish(number, InvoicePaid, at)
	first := invoice.Kind == PlanInvoice && !d.Current.exists()
	if invoice.OrderNo = orderNo; first {
		d.Current = termAt(d.Current.Plan, at, 0)
		invoice.Period = d.Current.Period
	}
	switch invoice.Kind {
	case PlanInvoice:
		d.PaidThrough, d.CoveredThrough = invoice.Period.End, invoice.Period.End
	case UpgradeInvoice:
		d.Upgrade = Upgrade{}
	case UsageInvoice:
	}
	d.finished = append(d.finished, invoice)
	if d.tell(payment.EventInvoicePaid, &invoice); first {
		d.tell(payment.EventSubscriptionActivated, &invoice)
	}
}

// void does nothing if there is no invoice.
func (d *draft) void(open *Invoice) {
	if open != nil {
		invoice := d.finish(open.Number, InvoiceVoid, d.now)
		d.finished = append(d.finished, invoice)
		d.tell(payment.EventInvoiceVoided, &invoice)
	}
}

// withdrawRenewal voids the plan's open invoice. If its term has not begun, that is forgotten, so that it can be invoiced anew.
func (d *draft) withdrawRenewal() {
	if d.void(d.openOf(PlanInvoice)); d.Upcoming.exists() && !d.prepaid() {
		if d.NextPlan.No == "" && d.Upcoming.Plan.No != d.Current.Plan.No {
			d.NextPlan = d.Upcoming.Plan
		}
		d.Upcoming = Term{}
	}
}

// Void is a person's decision that an invoice need not be paid. A renewal's period is forgiven, an upgrade is undone,
// and a subscription that was never paid ends.
type Void struct{ Invoice Invoice }

// Action implements Command.
func (Void) Action() string { return "invoice.voided" }

func (c Void) apply(d *draft) error {
	switch open := d.OpenInvoice(c.Invoice.Number); {
	case c.Invoice.Status == InvoicePaid:
		return payment.Conflicting("invoice_paid", "", "invoice %s is paid and cannot be voided; refund its order instead", c.Invoice.ID())
	case open == nil:
	case open.Kind == UpgradeInvoice:
		d.undoUpgrade()
	case open.Kind == PlanInvoice && !d.Current.exists():
		d.end(EndedByMerchant, d.now)
	case open.Kind == PlanInvoice:
		d.CoveredThrough = open.Period.End
		fallthrough
	default:
		d.void(open)
	}
	return nil
}

// NamesInvoice reports whether an order's number has the shape of one that is made for an invoice.
func NamesInvoice(orderNo string) bool {
	id, _, cut := strings.Cut(orderNo, "-")
	key, wellFormed := ParseInvoiceID(id)
	return cut && wellFormed && strings.Trim(key.Subscription, payment.DigestAlphabet) == ""
}
