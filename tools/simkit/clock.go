package simkit

import (
	"context"
	"sync"
	"time"
)

// Clock is the time of business: the real clock, set ahead or behind. It runs on between moves.
// Signatures and certificates stay on the real clock, since other programs check them.
// The zero value tells the real time. It is safe for concurrent use.
type Clock struct {
	mu     sync.Mutex
	offset time.Duration
	// working counts the simulators' background jobs. Those that wait for a time are in sleepers, each with the channel that tells it of a move.
	working  int
	sleepers map[chan struct{}]time.Time
}

// NewClock returns a Clock that is that far ahead of the real one.
func NewClock(offset time.Duration) *Clock { return &Clock{offset: offset} }

// Offset is how far the clock is ahead of the real one.
func (c *Clock) Offset() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offset
}

// Now is the clock's time.
func (c *Clock) Now() time.Time { return time.Now().Round(0).Add(c.Offset()) }

// MoveTo sets the clock forward to t, unless it is there already, and returns how far it moved.
func (c *Clock) MoveTo(t time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	by := max(t.Sub(time.Now().Round(0).Add(c.offset)), 0)
	c.offset += by
	for moved := range c.sleepers {
		select {
		case moved <- struct{}{}:
		default:
		}
	}
	return by
}

// Next is when a simulator next has something to do, or zero. While one is at work, idle is false.
func (c *Clock) Next() (next time.Time, idle bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, until := range c.sleepers {
		if next.IsZero() || until.Before(next) {
			next = until
		}
	}
	return next, c.working == len(c.sleepers) && (next.IsZero() || time.Until(next) > c.offset)
}

func (c *Clock) countWork(jobs int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.working += jobs
}

// sleepUntil is for a job that countWork has counted. It reports whether t came before ctx ended.
func (c *Clock) sleepUntil(ctx context.Context, t time.Time) bool {
	moved := make(chan struct{}, 1)
	c.mu.Lock()
	if c.sleepers == nil {
		c.sleepers = map[chan struct{}]time.Time{}
	}
	c.sleepers[moved] = t
	c.mu.Unlock()
	for left := t.Sub(c.Now()); left > 0 && ctx.Err() == nil; left = t.Sub(c.Now()) {
		select {
		case <-time.After(left):
		case <-moved:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sleepers, moved)
	return ctx.Err() == nil
}

// SetClock puts a new simulator, which is not serving yet, on a clock that others share.
func (e *Engine) SetClock(clock *Clock) { e.clock = clock }

// Now is the simulator's time of business.
func (e *Engine) Now() time.Time { return e.clock.Now() }

// PaidAt returns when a payment happens: now, unless it is backdated.
func (e *Engine) PaidAt(backdated time.Time) (time.Time, error) {
	if backdated.After(e.Now()) {
		return time.Time{}, Failf(ErrInvalid, "paid_at is in the future")
	}
	if backdated.IsZero() {
		return e.Now(), nil
	}
	return backdated, nil
}
