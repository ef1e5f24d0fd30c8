package payment

import (
	"math"
	"slices"
	"time"
)

// WorkKind names something that must happen to an order without anyone asking.
type WorkKind string

const (
	// WorkCheck queries an unpaid payment after its early checks, in case its notification is lost.
	WorkCheck WorkKind = "check"
	// WorkClose closes a trade and has the channel confirm it.
	WorkClose WorkKind = "close"
	// WorkRecover fetches a payment that we know of only through its refund.
	WorkRecover WorkKind = "recover"
	// WorkRefund sends a refund and follows it to its end.
	WorkRefund WorkKind = "refund"
	// WorkExpire waits for the order's expiry.
	WorkExpire WorkKind = "expire"
	// WorkFulfillBy waits for the deadline for fulfilment.
	WorkFulfillBy WorkKind = "fulfill-by"
)

// WorkKey identifies work within its order. Index is that of the payment or refund it concerns.
type WorkKey struct {
	Kind  WorkKind `json:"kind"`
	Index int      `json:"index,omitzero"`
}

// Work is unfinished business and when to first attend to it.
type Work struct {
	WorkKey
	Due time.Time
}

// Pending derives all unfinished work from the order's state. A decision starts and stops the difference,
// so no state that needs work can be stored without it.
func (o *Order) Pending(now time.Time) []Work {
	var all []Work
	add := func(kind WorkKind, index int, due time.Time) { all = append(all, Work{WorkKey{kind, index}, due}) }
	if o.Status == OrderWaiting && !o.Expired {
		add(WorkExpire, 0, o.ExpiresAt)
	}
	if !o.FulfillBy.IsZero() {
		add(WorkFulfillBy, 0, o.FulfillBy)
	}
	for i := range o.Payments {
		switch p := &o.Payments[i]; {
		case p.Receipt != nil:
		case o.transactionOf(p) != "":
			add(WorkRecover, i, now)
		case p.Unsettled() && p.Closing:
			add(WorkClose, i, now)
		case p.Unsettled():
			add(WorkCheck, i, o.NextCheck(p, later(now, p.EarlyChecksEnd())))
		}
	}
	for _, r := range o.Refunds {
		if !r.Status.Final() {
			add(WorkRefund, r.Index, now)
		}
	}
	return all
}

// Awaits reports whether that work is still necessary.
func (o *Order) Awaits(key WorkKey) bool { return containsWork(o.Pending(o.CreatedAt), key) }

func containsWork(all []Work, key WorkKey) bool {
	return slices.ContainsFunc(all, func(w Work) bool { return w.WorkKey == key })
}

// Most buyers pay within two minutes, so most checks fall there.
var earlyChecks = []float64{5, 15, 30, 45, 60, 80, 100, 120}

// EarlyChecksEnd is the time of the payment's last early check. Those are routine, so they are no Work and may be lost.
func (p *Payment) EarlyChecksEnd() time.Time {
	return p.CreatedAt.Add(time.Duration(earlyChecks[len(earlyChecks)-1]) * time.Second)
}

// NextCheck is when to query p next. Checks that are already late are skipped. Five more follow the early ones,
// thinning out evenly over whatever lifetime the order has, so that with expiry's two no payment costs over 15 queries.
func (o *Order) NextCheck(p *Payment, now time.Time) time.Time {
	if p.Intent.Method.Charges() {
		return o.nextChargeCheck(p, now)
	}
	const lateChecks, leastGrowth = 5, 1.4
	last := earlyChecks[len(earlyChecks)-1]
	growth := max(math.Pow(max(o.ExpiresAt.Sub(p.CreatedAt).Seconds(), last)/last, 1.0/(lateChecks+1)), leastGrowth)
	offsets := slices.Clone(earlyChecks)
	for range lateChecks {
		last *= growth
		offsets = append(offsets, last)
	}
	for _, offset := range offsets {
		if due := p.CreatedAt.Add(time.Duration(offset) * time.Second); due.After(now) && due.Before(o.ExpiresAt) {
			return due
		}
	}
	// Expiry ends the checks long before this. It only matters if expiry itself is held up.
	return later(o.ExpiresAt, now).Add(createInFlight)
}

// ChargeTime is how long a channel has to make a charge, after any time for which it holds one on purpose. It ends with the order.
const ChargeTime = 2 * time.Hour

// nextChargeCheck is sparing, since nobody is waiting and a million charges may fall on one day.
func (o *Order) nextChargeCheck(p *Payment, now time.Time) time.Time {
	starts := []time.Time{o.ExpiresAt.Add(-ChargeTime)}
	if p.Status == Initial {
		starts = slices.Insert(starts, 0, p.CreatedAt)
	}
	for _, start := range starts {
		for _, wait := range []time.Duration{3 * time.Minute, 10 * time.Minute, 25 * time.Minute} {
			if due := start.Add(wait); due.After(now) {
				return due
			}
		}
	}
	return later(o.ExpiresAt, now).Add(createInFlight)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
