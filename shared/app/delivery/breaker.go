package delivery

import (
	"context"
	"fmt"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// A try that hangs holds one of the delivery function's environments for ten seconds, and every endpoint shares those.
// So an endpoint that leaves a try unanswered is marked silent for all environments. Until it answers one, its tries
// take turns, and a delivery that gets no turn is postponed. The mark only saves time: if it cannot be read, the try is made.
const (
	// patience is short enough that, at 50 events a second, the mark is made with over half of the default environments free.
	patience = 400 * time.Millisecond
	// A silent endpoint has a turn each turnGap, and can save up savedTurns. Light traffic never uses them all.
	turnGap    = 2 * time.Second
	savedTurns = 10
	// leastTrust is how long even the quickest answer vouches for its endpoint.
	leastTrust = 250 * time.Millisecond
	// A postponement grows with the delivery's age, so that a long outage's backlog is not run over and over.
	shortestPostponement = 5 * time.Second
	longestPostponement  = 5 * time.Minute
	// leastSilence is how long an endpoint with a short schedule must be silent before postponed deliveries are given up.
	leastSilence   = time.Hour
	breakerTimeout = 2 * time.Second
)

// breaker is what all environments know of one endpoint.
type breaker struct {
	// SilentSince is zero while the endpoint answers.
	SilentSince time.Time `json:"silent_since,omitzero"`
	// Until is, for a silent endpoint, when it will have saved up all of its turns again.
	// For any other it is how long its last slow answer vouches for it.
	Until time.Time `json:"until,omitzero"`
}

func (b breaker) silent() bool { return !b.SilentSince.IsZero() }

func breakerKey(delivery *history.DeliveryTask) table.Key {
	return breakerOf(delivery.Merchant, delivery.Delivery.Endpoint)
}

func breakerOf(merchant payment.Merchant, endpoint string) table.Key {
	return table.Single("breaker", string(merchant), endpoint)
}

// changeBreaker stores what change makes of the breaker, if that differs, and returns it. After a failure it returns the zero breaker.
func (d *Dispatcher) changeBreaker(ctx context.Context, delivery *history.DeliveryTask, change func(b breaker, now time.Time) breaker) (changed breaker) {
	breakers := engine.Kind[breaker]{Place: func(*breaker) table.Item { return table.Item{Key: breakerKey(delivery)} }}
	ctx, cancel := d.Engine.Scheduler.WithTimeout(ctx, breakerTimeout)
	defer cancel()
	err := d.Engine.Update(ctx, func(tx *engine.Tx) error {
		was, err := breakers.Load(ctx, tx, breakerKey(delivery))
		if changed = change(was, d.Engine.Now()); changed != was {
			breakers.Save(tx, &changed)
		}
		return engine.Ignore(err, table.ErrNotFound)
	})
	if err != nil {
		d.Engine.Log.WarnContext(ctx, "an endpoint's silence could not be read or noted", "endpoint", delivery.Delivery.Endpoint, telemetry.Error(err))
		return breaker{}
	}
	return changed
}

// trusts says whether this environment has just had an answer itself. Under heavy traffic that spares the breaker's one key.
func (d *Dispatcher) trusts(delivery *history.DeliveryTask) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.Engine.Now().Before(d.trustedUntil[breakerKey(delivery)])
}

func (d *Dispatcher) trust(delivery *history.DeliveryTask, until time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.trustedUntil == nil {
		d.trustedUntil = map[table.Key]time.Time{}
	}
	d.trustedUntil[breakerKey(delivery)] = until
}

// askTurn says whether a try may be made now. stored is the breaker's item, if it has been read and exists.
func (d *Dispatcher) askTurn(ctx context.Context, delivery *history.DeliveryTask, stored table.Item) (found breaker, granted bool) {
	if found, _ = (engine.Kind[breaker]{}).Decode(stored); !found.silent() {
		return breaker{}, true
	}
	found = d.changeBreaker(ctx, delivery, func(b breaker, now time.Time) breaker {
		// With no try for this long, nothing is known of the time between. Our own outage must not count as the endpoint's.
		if b.silent() && now.Sub(b.Until) > 2*longestPostponement {
			b.SilentSince = now
		}
		owed := max(b.Until.Sub(now), 0) + turnGap
		if granted = owed <= savedTurns*turnGap; granted && b.silent() {
			b.Until = now.Add(owed)
		}
		return b
	})
	return found, granted || !found.silent()
}

// try sends an event. It marks the endpoint silent while the answer is overdue, and clears the mark when one comes.
func (d *Dispatcher) try(ctx context.Context, delivery *history.DeliveryTask, to Destination, event wire.RawEvent, found breaker) (answer Answer, took time.Duration, err error) {
	waiting, answered := context.WithCancel(ctx)
	defer answered()
	began, watched := d.Engine.Now(), false
	send := func(ctx context.Context) error {
		defer answered()
		answer = to.Sender.Send(ctx, event)
		took = d.Engine.Now().Sub(began)
		return nil
	}
	watch := func() error {
		if watched = d.Engine.Scheduler.Pause(waiting, patience) == nil && waiting.Err() == nil && !d.trusts(delivery); watched {
			d.changeBreaker(ctx, delivery, func(b breaker, now time.Time) breaker {
				if b.silent() || now.Before(b.Until) {
					return b
				}
				return breaker{SilentSince: began}
			})
		}
		return nil
	}
	err = d.Engine.Scheduler.Together([]func() error{func() error { return engine.Isolate(ctx, send) }, watch})
	// A slow failure, such as a gateway's 504, is as good as no answer. A quick one holds nothing up.
	if err != nil || answer.passing() && took >= patience {
		return answer, took, err
	}
	// An endpoint that is slow but works must not be taken for silent while its next answers are on their way.
	until := d.Engine.Now().Add(2*took + leastTrust)
	d.trust(delivery, until)
	if watched || found.silent() {
		d.changeBreaker(ctx, delivery, func(b breaker, now time.Time) breaker {
			if !b.silent() && b.Until.After(now.Add(took)) {
				return b
			}
			return breaker{Until: until}
		})
	}
	return answer, took, nil
}

// postpone uses up no try. Turns are too few for every delivery of a busy endpoint to make all of its tries, so one is
// a dead letter once the endpoint has been silent for its whole schedule. A replayed one was promised its tries, and waits on.
func (d *Dispatcher) postpone(ctx context.Context, delivery *history.DeliveryTask, to Destination, b breaker) engine.Next {
	age := d.Engine.Now().Sub(delivery.CreatedAt)
	var schedule time.Duration
	for _, gap := range to.Schedule {
		schedule += gap
	}
	if silence := min(age, d.Engine.Now().Sub(b.SilentSince)); silence > max(schedule, leastSilence) && delivery.ReplayedBy == "" && !causedByEndpoint(delivery.Dead) {
		return d.deadLetter(delivery, ClassExhausted, fmt.Sprintf("the endpoint has been silent for %s, which is longer than its schedule", silence.Round(time.Minute)), 0)
	}
	// It counts as a failure, or other endpoints' successes would drown the few tries and keep the alarm quiet.
	d.Engine.Log.InfoContext(ctx, "delivery postponed while its endpoint is silent", "endpoint", to.Name, telemetry.DeliveriesFailed.Count())
	return d.later(delivery, engine.Backoff(age, shortestPostponement, longestPostponement))
}
