package billing

import (
	"cmp"
	"hash/crc32"
	"time"

	"daozhang/shared/rules/payment"
)

// The channels take charges from 07:00 to 22:00. Renewals are spread evenly over the first SpreadOver of those hours,
// and none begins in the last half hour, which is left for repeating a call.
const (
	hoursOpen  = 7 * time.Hour
	hoursClose = 21*time.Hour + 30*time.Minute
	SpreadOver = 14 * time.Hour
	// freshFor is within the 12 hours after signing in which a charge needs no notice.
	freshFor = 11 * time.Hour
)

// Charges is how the charging of an invoice to the present mandate has gone.
type Charges struct {
	AnnouncedAt time.Time `json:"announced_at,omitzero"`
	TriedAt     time.Time `json:"tried_at,omitzero"`
	Tries       int       `json:"tries,omitzero"`
	// Failure is why the last try failed.
	Failure string `json:"failure,omitzero"`
}

// ChargeStep is the next call to the channel that an invoice needs. It has no Invoice if there is none.
type ChargeStep struct {
	Invoice *Invoice
	At      time.Time
	// Announce means that the step tells the channel of the charge, whose first try will be on FirstTry.
	Announce bool
	FirstTry payment.Date
	delay    time.Duration
}

// Due reports whether the step is to be taken now.
func (step ChargeStep) Due(now time.Time) bool { return step.Invoice != nil && !step.At.After(now) }

// NextChargeStep is only ever for the plan's own invoice, whose amount the buyer has signed for and been reminded of.
func (s *Subscription) NextChargeStep(now time.Time) ChargeStep {
	invoice, m := s.openOf(PlanInvoice), &s.Mandate
	if invoice == nil || !m.Chargeable() || len(invoice.Orders) > 0 || invoice.Amount > m.Terms.Amount || invoice.Charges.Tries >= m.Rules.Tries {
		return ChargeStep{}
	}
	charges := invoice.Charges
	if m.chargesAtOnce(invoice, now) {
		return ChargeStep{Invoice: invoice, At: m.SignedAt}
	}
	step := ChargeStep{Invoice: invoice, Announce: m.Rules.Announce && charges.AnnouncedAt.IsZero(), delay: time.Duration(m.Rules.DelayHours) * time.Hour}
	// No try is made on the day of the reminder, nor two on one day.
	date := max(payment.DateOf(invoice.DueAt).Plus(-m.Rules.LeadDays), payment.DateOf(later(invoice.IssuedAt, charges.TriedAt)).Plus(1))
	if step.Announce {
		date = max(date.Plus(-m.Rules.NoticeDays), payment.DateOf(charges.TriedAt).Plus(1))
	} else if m.Rules.Announce {
		date = max(date, payment.DateOf(charges.AnnouncedAt).Plus(m.Rules.NoticeDays))
	}
	if step.At = s.slot(date, now); !step.At.Add(step.delay).Before(invoice.LapsesAt) {
		return ChargeStep{}
	}
	step.FirstTry = payment.DateOf(step.At).Plus(m.Rules.NoticeDays)
	return step
}

// chargesAtOnce reports whether the buyer has just signed while the invoice was due.
func (m *Mandate) chargesAtOnce(invoice *Invoice, now time.Time) bool {
	return m.Chargeable() && invoice.Charges.Tries == 0 && !invoice.DueAt.After(m.SignedAt) && now.Sub(m.SignedAt) < freshFor
}

// DelayingFirstCharge are the orders that keep a buyer who has just signed from being charged at once.
func (s *Subscription) DelayingFirstCharge(now time.Time) []Collection {
	if invoice := s.openOf(PlanInvoice); invoice != nil && s.Mandate.chargesAtOnce(invoice, now) {
		return invoice.Orders
	}
	return nil
}

// slot is the subscription's own time of day on date. If that day's hours are over, it is on the first day whose hours are not.
func (s *Subscription) slot(date payment.Date, now time.Time) time.Time {
	date = max(date, payment.DateOf(now.Add(day-hoursClose)))
	offset := time.Duration(crc32.ChecksumIEEE([]byte(s.ID))%uint32(SpreadOver/time.Second)) * time.Second
	return date.Start().Add(hoursOpen + offset).UTC()
}

// Charge makes the order that charges an invoice to the mandate, if that is due.
type Charge struct{}

// Action implements Command.
func (Charge) Action() string { return "invoice.charged" }

func (Charge) apply(d *draft) error {
	if step := d.NextChargeStep(d.now); step.Due(d.now) && !step.Announce {
		step.Invoice.Charges.Tries++
		step.Invoice.Charges.TriedAt = d.now
		d.addOrder(step.Invoice, step.delay+payment.ChargeTime, payment.Request{Method: d.Renewal, Mandate: d.Mandate.ChannelID})
	}
	return nil
}

// FinishChargeStep records an announcement, or the refusal of a step for which no order was made. A refusal uses up a try.
type FinishChargeStep struct {
	// Invoice and Mandate are as they were when the step began.
	Invoice Invoice
	Mandate string
	Refusal string
}

// Action implements Command.
func (FinishChargeStep) Action() string { return "invoice.announced" }

func (c FinishChargeStep) apply(d *draft) error {
	switch invoice := d.OpenInvoice(c.Invoice.Number); {
	case invoice == nil || invoice.Charges != c.Invoice.Charges || d.Mandate.Code != c.Mandate:
	case c.Refusal == "":
		invoice.Charges.AnnouncedAt = d.now
	default:
		invoice.Charges.Tries++
		invoice.Charges.TriedAt = d.now
		d.failCharge(invoice, c.Refusal)
	}
	return nil
}

// failCharge has the mandate checked, since a channel's codes do not say for certain that it has ended.
func (d *draft) failCharge(invoice *Invoice, failure string) {
	invoice.Charges.Failure, d.askAboutMandate = cmp.Or(failure, "the channel did not make the charge"), true
	d.tell(payment.EventInvoicePaymentFailed, invoice)
}
