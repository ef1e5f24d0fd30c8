package engine

import (
	"context"
	"time"
)

// RenewalsPerSweep bounds the billing work that a sweep starts, however many shards there are. A million subscriptions can
// fall due in one second, and one-off payments need the same sweep, the same keys and the same delivery queue.
const RenewalsPerSweep = 10_000

// toWake is a sweep's share of a queue's due tasks.
func (e *Engine) toWake(ctx context.Context, queue Queue, until time.Time) ([]DueTask, error) {
	if queue != BillingQueue {
		return DueTasks(ctx, e.Store, queue, until, sweptPerShard)
	}
	// A short first read shows how many shards are busy.
	const probe = 100
	due, err := DueTasks(ctx, e.Store, queue, until, probe)
	if perShard := probe*RenewalsPerSweep/max(len(due), 1) + 1; err == nil && len(due) >= probe && perShard > probe {
		due, err = DueTasks(ctx, e.Store, queue, until, perShard)
	}
	return due[:min(len(due), RenewalsPerSweep)], err
}

// pace delays wake-ups, which are in order of time, so that RenewalsPerSweep take a minute.
func pace(wakes []Wake) {
	var turn time.Duration
	for i := range wakes {
		turn = max(turn, wakes[i].Delay)
		// A queue rounds a delay up to whole seconds.
		wakes[i].Delay += (turn - wakes[i].Delay).Truncate(time.Second)
		turn += time.Minute / RenewalsPerSweep
	}
}
