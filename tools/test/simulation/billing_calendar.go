package simulation

import (
	"time"

	"daozhang/shared/rules/billing"
)

const checkPeriods = "periods follow the anchor, with no gap or overlap"

var (
	shortMonth  = ofBilling(path("period ends early because its month is short"))
	leapDay     = ofBilling(path("period ends on February 29"))
	afterPause  = ofBilling(path("new anchor after a pause"))
	otherLength = ofBilling(path("new anchor for a plan with another period"))
)

// calendar works out a subscription's periods without package billing's help.
type calendar struct {
	// next is where the next period must begin. It is zero until the first payment or the trial.
	next, anchor time.Time
	// periods counts those since the anchor, which all have this length.
	periods int
	length  billing.Length
}

func lengthOf(plan billing.Plan) billing.Length {
	if months := map[billing.Interval]int{billing.Month: 1, billing.Year: 12}[plan.Interval]; months > 0 {
		return billing.Length{Months: months * plan.IntervalCount}
	}
	return billing.Length{Days: plan.IntervalCount}
}

func (c *calendar) beginAt(anchor time.Time) { *c = calendar{next: anchor, anchor: anchor} }

// cover takes the period of an invoice that was paid or forgiven.
func (m *member) cover(in *invoice, start, end time.Time) {
	if length := lengthOf(in.plan()); length != m.length {
		m.countIf(m.periods > 0, otherLength)
		m.beginAt(m.next)
		m.length = length
	}
	m.periods++
	from := m.anchor.In(beijing)
	want := from.Add(time.Duration(m.periods*m.length.Days) * day)
	if m.length.Months > 0 {
		month := from.Month() + time.Month(m.periods*m.length.Months)
		last := time.Date(from.Year(), month+1, 0, 0, 0, 0, 0, beijing).Day()
		want = time.Date(from.Year(), month, min(from.Day(), last), from.Hour(), from.Minute(), from.Second(), 0, beijing)
		m.countIf(last < from.Day(), shortMonth)
		m.countIf(want.Month() == time.February && want.Day() == 29, leapDay)
	}
	if !start.Equal(m.next) || !end.Equal(want) {
		m.violate(checkPeriods, "%s of %s covers %s to %s, and should cover %s to %s", in.ID, m.terms.No, start, end, m.next, want)
	}
	m.next = end
}

// resumed allows the one gap, which is from the end of the cover to the end of a pause.
func (m *member) resumed() {
	switch start := *m.shown.CurrentPeriodStart; {
	case !start.Before(m.next) && m.now().Sub(start) < time.Minute:
		m.count(afterPause)
		m.beginAt(start)
	case m.now().Sub(m.next) > time.Minute:
		m.violate(checkPeriods, "%s is resumed into a period from %s, though its cover ended at %s", m.terms.No, start, m.next)
	}
}
