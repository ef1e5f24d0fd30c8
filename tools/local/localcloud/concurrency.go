package localcloud

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// background owns every goroutine of a Cloud, so that none outlives it.
type background struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // orders each start before or after stop
	running sync.WaitGroup
}

func newBackground() *background {
	ctx, cancel := context.WithCancel(context.Background())
	return &background{ctx: ctx, cancel: cancel}
}

// start runs work in a goroutine, unless the Cloud has stopped, and says whether it did.
func (b *background) start(work func(context.Context)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return false
	}
	b.running.Go(func() { work(b.ctx) })
	return true
}

func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}

// sleepUntil returns false if the context ends first.
func sleepUntil(ctx context.Context, t time.Time) bool {
	select {
	case <-time.After(time.Until(t)):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// An alarm tells one poller when there may be something to read, so that idle time costs nothing.
type alarm struct {
	mu      sync.Mutex
	times   []time.Time // ascending
	changed chan struct{}
	// ringing lasts from a wait's return until the poller waits again.
	ringing bool
	stirs   *atomic.Int64
}

func (c *Cloud) newAlarm() *alarm {
	return &alarm{changed: make(chan struct{}, 1), stirs: &c.haste.stirs}
}

// quietFor reports whether the poller is waiting, and will be for longer than d.
func (a *alarm) quietFor(d time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.ringing && (len(a.times) == 0 || time.Until(a.times[0]) > d)
}

// set adds a time at which to ring.
func (a *alarm) set(t time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i, present := slices.BinarySearchFunc(a.times, t, time.Time.Compare); !present {
		a.times = slices.Insert(a.times, i, t)
	}
	a.stirs.Add(1)
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// wait returns true once for all the times that have come, or false when the context ends.
func (a *alarm) wait(ctx context.Context) bool {
	for ctx.Err() == nil {
		due, next := a.takeDue()
		if due {
			return true
		}
		select {
		case <-next:
		case <-a.changed:
		case <-ctx.Done():
		}
	}
	return false
}

// takeDue forgets the times that have come. If there were none, next fires at the earliest one left.
func (a *alarm) takeDue() (due bool, next <-chan time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.times) > 0 && !a.times[0].After(time.Now()) {
		a.times, due = a.times[1:], true
	}
	if a.ringing = due; !due && len(a.times) > 0 {
		next = time.After(time.Until(a.times[0]))
	}
	return due, next
}

// A journal is a list that goroutines share.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entries ...T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entries...)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// take removes and returns the oldest entries, at most limit of them.
func (j *journal[T]) take(limit int) []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	n := min(limit, len(j.entries))
	taken := j.entries[:n:n]
	j.entries = j.entries[n:]
	return taken
}

// hooks are callbacks that can be removed again. They are called with no lock held, so they may wait.
type hooks[F any] struct{ journal[*F] }

func (h *hooks[F]) register(hook F) (remove func()) {
	h.add(&hook)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.entries = slices.DeleteFunc(h.entries, func(entry *F) bool { return entry == &hook })
	}
}
