package billing

import (
	"time"

	"daozhang/shared/rules/payment"
)

const (
	// milestonesPerDecision keeps the catching up after a long outage within a transaction. The rest stay due.
	milestonesPerDecision = 20
	// lastCollection is how long past its lapse an invoice waits for an order that may still bring its money.
	lastCollection = 2 * day
)

// milestone is something that happens to a subscription by itself.
type milestone struct {
	at    time.Time
	reach func(*draft)
}

// nextMilestone derives the calendar from the state, so no state can be stored without it. Of two at one time, the first listed wins.
func (s *Subscription) nextMilestone() (next milestone) {
	add := func(at time.Time, reach func(*draft)) {
		if !at.IsZero() && (next.reach == nil || at.Before(next.at)) {
			next = milestone{at, reach}
		}
	}
	if s.Ended() {
		return next
	}
	withheld := false
	for _, invoice := range s.Open {
		lapse := invoice.LapsesAt
		if invoice.Kind == UpgradeInvoice {
			add(lapse, (*draft).undoUpgrade)
			continue
		}
		if invoice.Kind == UsageInvoice && s.Current.Plan.Amount > 0 {
			// A few fen of usage must not cost the buyer a year that they have paid for. They only keep it from being renewed.
			lapse, withheld = later(lapse, s.PaidThrough), withheld || invoice.Overdue
		}
		at := lapse
		if len(invoice.Orders) > 0 {
			at = at.Add(lastCollection)
		}
		add(at, func(d *draft) { d.end(EndedUnpaid, lapse) })
	}
	if s.EndReason != "" {
		add(s.CoveredThrough, func(d *draft) { d.end(d.EndReason, d.CoveredThrough) })
	}
	switch {
	case s.Upcoming.exists():
		add(s.Current.End, (*draft).beginUpcoming)
	case s.IsPaused && s.Usage.Meters != nil && !s.Usage.Idle:
		add(s.Current.End, func(d *draft) { d.endUsagePeriod(d.Current.End, true) })
	case !s.Current.exists() || !s.Renews() || withheld || s.CoveredThrough.Before(s.Current.End):
	case s.planAfter(s.Current).Amount == 0:
		add(s.Current.End, (*draft).invoiceUpcoming)
	default:
		add(s.Current.End.Add(-s.Current.notice()), (*draft).invoiceUpcoming)
	}
	for _, invoice := range s.Open {
		add(invoice.RemindAt, func(d *draft) { d.remind(d.OpenInvoice(invoice.Number)) })
	}
	return next
}

// NextAt is when the subscription next needs attention. Zero is never.
func (s *Subscription) NextAt(now time.Time) time.Time {
	return sooner(s.nextMilestone().at, s.NextChargeStep(now).At)
}

// Advance does what has fallen due.
type Advance struct{}

// Action implements Command.
func (Advance) Action() string { return "deadline.passed" }

func (Advance) apply(*draft) error { return nil }

func (d *draft) advance() {
	for range milestonesPerDecision {
		next := d.nextMilestone()
		if next.reach == nil || next.at.After(d.now) {
			return
		}
		next.reach(d)
	}
}

func (d *draft) invoiceUpcoming() {
	d.Upcoming, d.NextPlan = d.NextTerm(d.now), Plan{}
	d.issueRenewal(d.Upcoming)
}

func (d *draft) beginUpcoming() {
	if d.Current.Index == trialIndex || d.Current.Plan.No != d.Upcoming.Plan.No {
		d.tellChanged()
	}
	d.endUsagePeriod(d.Upcoming.Start, false)
	d.Current, d.Upcoming = d.Upcoming, Term{}
}

// remind speaks on the due day, the day after, and every third day from the due day. Reminders that are already late are skipped.
func (d *draft) remind(invoice *Invoice) {
	const spacing = 3 * day
	next := invoice.DueAt.Add(day)
	if !next.After(d.now) {
		next = invoice.DueAt.Add(d.now.Sub(invoice.DueAt).Truncate(spacing) + spacing)
	}
	if invoice.Overdue, invoice.RemindAt = true, next; !next.Before(invoice.LapsesAt) {
		invoice.RemindAt = time.Time{}
	}
	d.tell(payment.EventSubscriptionPastDue, invoice)
}
