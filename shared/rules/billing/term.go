package billing

import (
	"time"

	"daozhang/shared/rules/payment"
)

// Period includes its Start and not its End.
type Period struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

// Term is one period of a subscription, under one plan.
type Term struct {
	Period
	Plan Plan `json:"plan"`
	// Index counts periods from Anchor. A trial ends at the anchor, and has trialIndex.
	Anchor time.Time `json:"anchor,omitzero"`
	Index  int       `json:"index,omitzero"`
}

const trialIndex = -1

// boundary is always counted from the anchor, so a short month does not move the day: January 31, February 28, March 31.
func (l Length) boundary(anchor time.Time, periods int) time.Time {
	local := anchor.In(payment.ChinaTime)
	moved := local.AddDate(0, l.Months*periods, l.Days*periods)
	if l.Months > 0 && moved.Day() != local.Day() {
		// AddDate has run over into the next month.
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return moved.UTC()
}

func termAt(plan Plan, anchor time.Time, index int) Term {
	anchor = anchor.UTC().Truncate(time.Second)
	return Term{Period{plan.Length().boundary(anchor, index), plan.Length().boundary(anchor, index+1)}, plan, anchor, index}
}

func trialFrom(plan Plan, start time.Time) Term {
	start = start.Truncate(time.Second)
	end := start.Add(time.Duration(plan.TrialDays) * day)
	return Term{Period{start, end}, plan, end, trialIndex}
}

// next keeps the anchor unless plan's period has another length.
func (t Term) next(plan Plan) Term {
	if plan.Length() == t.Plan.Length() {
		return termAt(plan, t.Anchor, t.Index+1)
	}
	return termAt(plan, t.End, 0)
}

func (t Term) exists() bool { return !t.Start.IsZero() }

// notice is how long before its end the renewal is invoiced, and the buyer reminded.
func (p Period) notice() time.Duration { return min(5*day, p.End.Sub(p.Start)/2) }

// shareLeft is the part of amount that falls after now, by the second and rounded down.
// The largest amount times three years of seconds fits 63 bits.
func (p Period) shareLeft(amount payment.Fen, now time.Time) payment.Fen {
	left, whole := max(p.End.Sub(later(now, p.Start)), 0)/time.Second, p.End.Sub(p.Start)/time.Second
	return amount * payment.Fen(left) / payment.Fen(whole)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if b.IsZero() || !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}
