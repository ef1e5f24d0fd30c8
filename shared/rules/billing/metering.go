package billing

import (
	"maps"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
)

const (
	// recountAfter is when an invoice's events are counted again, in case the index had lagged by more than five minutes.
	recountAfter = 12 * time.Hour
	// busyCount is so many events in one count that the next comes in an hour, to keep the period so far quick to read.
	busyCount = 10_000
	// maxMetersEver bounds the meters of all the plans that one subscription has had.
	maxMetersEver = 3 * MaxMeters
	// maxOpenWhileIdle keeps unpaid daily invoices from filling the subscription's item. More usage waits for the last one.
	maxOpenWhileIdle = 5
)

// Metering follows a subscription's usage. Its invoices cover stretches of time that join up, so each event is on exactly one.
type Metering struct {
	// Meters are those of every plan so far, each at its latest price, since a late event may name an earlier plan's.
	Meters []Meter `json:"meters,omitzero"`
	// Counted is the stretch since the last invoice that has been added up into Quantities.
	Counted    Period     `json:"counted,omitzero"`
	Quantities Quantities `json:"quantities,omitzero"`
	Busy       bool       `json:"busy,omitzero"`
	// Ended are the periods that wait for their invoice, oldest first.
	Ended []UsagePeriod `json:"ended,omitzero"`
	// Idle means that no period is running. Usage is then billed daily, as more of the last period's.
	Idle bool        `json:"idle,omitzero"`
	Last BilledUsage `json:"last,omitzero"`
}

// UsagePeriod is a period that has ended, with the prices of that time.
type UsagePeriod struct {
	Period
	Name   string  `json:"name"`
	Meters []Meter `json:"meters"`
}

// BilledUsage is the last period that was invoiced.
type BilledUsage struct {
	UsagePeriod
	// Total is all that has been billed for the period, which says what tier any more falls in.
	Total Quantities `json:"total,omitzero"`
	// Unchecked is the stretch of its last invoice, until that has been counted again and found to hold Expected.
	Unchecked Period     `json:"unchecked,omitzero"`
	Expected  Quantities `json:"expected,omitzero"`
}

// adoptMeters keeps the meters' prices those of the current plan.
func (d *draft) adoptMeters() {
	plan := d.Current.Plan.Meters
	if plan == nil {
		return
	}
	if d.Usage.Meters == nil {
		d.Usage.Counted = Period{d.CreatedAt, d.CreatedAt}
	}
	earlier := slices.DeleteFunc(slices.Clone(d.Usage.Meters), func(m Meter) bool { return meterNamed(plan, m.Name) != nil })
	d.Usage.Meters = slices.Concat(plan, earlier)
}

// endUsagePeriod closes the running period at that time, or as soon after as has not been counted yet.
func (d *draft) endUsagePeriod(at time.Time, idle bool) {
	if d.adoptMeters(); d.Usage.Meters != nil && !d.Usage.Idle {
		period := Period{later(d.Current.Start, d.CreatedAt.Truncate(time.Second)), later(at, d.Usage.openFrom())}
		d.Usage.Ended = append(slices.Clip(d.Usage.Ended), UsagePeriod{period, d.Current.Plan.Name, d.Usage.Meters})
	}
	d.Usage.Idle = idle && d.Usage.Meters != nil
}

// openFrom is where the running period's uncounted usage begins.
func (m *Metering) openFrom() time.Time {
	if len(m.Ended) > 0 {
		return m.Ended[len(m.Ended)-1].End
	}
	return m.Counted.End
}

// Count is a stretch of time whose events are to be added up.
type Count struct {
	Period
	Recount bool `json:"recount,omitzero"`
}

// NextCount is what can be counted now.
func (s *Subscription) NextCount(now time.Time) Count {
	m, settled := &s.Usage, now.Add(-settleTime)
	closing := len(m.Ended) > 0 && !m.Ended[0].End.After(settled)
	switch unchecked := m.Last.Unchecked; {
	case !unchecked.End.IsZero() && (closing || m.Idle || !unchecked.End.Add(recountAfter).After(now)):
		return Count{unchecked, true}
	case closing:
		return Count{Period: Period{m.Counted.End, m.Ended[0].End}}
	}
	return Count{Period: Period{m.Counted.End, later(settled, m.Counted.End)}}
}

// CountBy is when an invoice or its recount falls due. It is zero if neither is waiting.
func (s *Subscription) CountBy() (by time.Time) {
	if unchecked := s.Usage.Last.Unchecked; !unchecked.End.IsZero() {
		by = unchecked.End.Add(recountAfter)
	}
	if len(s.Usage.Ended) > 0 {
		by = sooner(by, s.Usage.Ended[0].End.Add(settleTime))
	}
	return by
}

// countedOut reports that no event can be filed after through.
func (s *Subscription) countedOut(through time.Time) bool {
	return s.Ended() && through.Sub(s.EndedAt) > MaxUsageAge+day
}

// CountAt is when to count again, after a count that reached through. It is zero once no event can be left.
func (s *Subscription) CountAt(through, now time.Time) time.Time {
	switch {
	case s.Usage.Meters == nil || s.countedOut(through):
		return s.CountBy()
	case s.Usage.Idle:
		// Every other count may be a recount.
		return sooner(s.CountBy(), now.Add(day/2))
	case s.Usage.Busy:
		return sooner(s.CountBy(), now.Add(time.Hour))
	}
	return sooner(s.CountBy(), now.Add(day))
}

// FinishCount records what a Count found, and issues any invoice that it completes. One that is out of date changes nothing.
type FinishCount struct {
	Count
	Quantities Quantities
	Events     int
}

// Action implements Command.
func (FinishCount) Action() string { return "usage.counted" }

func (c FinishCount) apply(d *draft) error {
	m := &d.Usage
	if c.Recount {
		c.compare(d)
		return nil
	}
	closes := len(m.Ended) > 0 && c.End.Equal(m.Ended[0].End)
	billsIdle := m.Idle && len(m.Ended) == 0 && m.Quantities.Plus(c.Quantities) != nil && (len(d.Open) < maxOpenWhileIdle || d.countedOut(c.End))
	if !c.Start.Equal(m.Counted.End) || len(m.Ended) > 0 && c.End.After(m.Ended[0].End) || !closes && !billsIdle && c.Events == 0 && !m.Busy {
		return nil
	}
	m.Counted.End, m.Quantities, m.Busy = c.End, m.Quantities.Plus(c.Quantities), c.Events >= busyCount
	switch {
	case closes:
		m.Last = BilledUsage{UsagePeriod: m.Ended[0]}
		if m.Ended = m.Ended[1:]; len(m.Ended) == 0 {
			m.Ended = nil
		}
	case !billsIdle:
		return nil
	}
	d.issueUsage(m.Counted, m.Quantities, closes)
	m.Last.Unchecked, m.Last.Expected = m.Counted, m.Quantities
	m.Counted.Start, m.Quantities = m.Counted.End, nil
	return nil
}

// compare bills what the first count missed, and reports any difference.
func (c FinishCount) compare(d *draft) {
	last := &d.Usage.Last
	if !c.Start.Equal(last.Unchecked.Start) || !c.End.Equal(last.Unchecked.End) {
		return
	}
	missed := Quantities{}
	for meter, quantity := range c.Quantities {
		missed.Add(meter, quantity-last.Expected[meter])
	}
	if !maps.Equal(c.Quantities, last.Expected) {
		d.miscount = &Miscount{last.Unchecked, last.Expected, c.Quantities}
	}
	if len(missed) > 0 {
		d.issueUsage(last.Unchecked, missed, false)
	}
	last.Unchecked, last.Expected = Period{}, nil
}

// Miscount is a stretch whose events no longer add up to what was invoiced.
type Miscount struct {
	Period
	Billed, Found Quantities
}

// Lines prices more usage on top of what has been billed for the period. With all, a meter that was not used has a line too.
func (b *BilledUsage) Lines(more Quantities, all bool) (lines []Line) {
	total := b.Total.Plus(more)
	for _, meter := range b.Meters {
		if all || more[meter.Name] > 0 {
			amount := meter.Price(total[meter.Name]) - meter.Price(b.Total[meter.Name])
			lines = append(lines, Line{Description: b.Name + " · " + meter.Name, Amount: amount, Meter: meter.Name, Quantity: more[meter.Name]})
		}
	}
	return lines
}

// issueUsage leaves the buyer as long to pay as a renewal's reminder does.
func (d *draft) issueUsage(stretch Period, more Quantities, all bool) {
	last := &d.Usage.Last
	// An event that came just after the period's end may name a meter of the next plan.
	for _, meter := range d.Usage.Meters {
		if more[meter.Name] > 0 && meterNamed(last.Meters, meter.Name) == nil {
			last.Meters = append(slices.Clip(last.Meters), meter)
		}
	}
	due := d.now.Add(max(d.Current.notice(), settleTime))
	lapses := due.Add(min(d.Current.Plan.grace(), d.Current.End.Sub(d.Current.Start)))
	d.issue(Invoice{Kind: UsageInvoice, Period: last.Period, Usage: stretch, Lines: last.Lines(more, all), DueAt: due, RemindAt: due, LapsesAt: lapses})
	last.Total = last.Total.Plus(more)
}

// Running is the usage that the next invoice but those of Ended will bill: what has been counted, and from when the rest must be.
func (s *Subscription) Running() (prices BilledUsage, counted Quantities, from time.Time) {
	m := &s.Usage
	if prices.Meters = m.Meters; len(m.Ended) > 0 {
		return prices, nil, m.openFrom()
	}
	if m.Idle {
		prices.Total = m.Last.Total
	}
	return prices, m.Quantities, m.openFrom()
}

func (d *draft) checkRoomForMeters(plan Plan) error {
	added := slices.DeleteFunc(slices.Clone(plan.Meters), func(m Meter) bool { return meterNamed(d.Usage.Meters, m.Name) != nil })
	if len(d.Usage.Meters)+len(added) > maxMetersEver {
		return payment.InvalidField("plan_no", "would bring the meters of all of this subscription's plans to more than %d", maxMetersEver)
	}
	return nil
}
