package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/support/telemetry"
)

// Queue names one of the queues that carry wake-ups. Work that waits on an outsider is kept apart from work that does not.
type Queue string

// The queues.
const (
	RetryQueue     Queue = "retry"
	ChannelQueue   Queue = "channel"
	DeliveryQueue  Queue = "delivery"
	ReconcileQueue Queue = "reconcile"
	BillingQueue   Queue = "billing"
)

// AllQueues lists every Queue.
var AllQueues = []Queue{RetryQueue, ChannelQueue, DeliveryQueue, ReconcileQueue, BillingQueue}

// Wake asks for a task to be run if it is due. Losing, repeating or hastening one does no harm.
type Wake struct {
	ID   string `json:"id"`
	Task TaskID `json:"task"`
	// Hops counts the queue messages in a row that led to this one.
	Hops int `json:"hops"`
	// Copy is the task itself, if it is Unstored, or Repeatable and new.
	Copy  json.RawMessage `json:"copy,omitzero"`
	Delay time.Duration   `json:"-"`
	// Redelivered says that the queue has handed this message out before.
	Redelivered bool `json:"-"`
}

// ParseWake reads a queue message.
func ParseWake(body string) (Wake, error) {
	var wake Wake
	if json.Unmarshal([]byte(body), &wake) != nil || wake.ID == "" || wake.Task.Group() == "" || len(wake.Task) > MaxIDLength {
		return wake, errors.New("the message is not a wake-up")
	}
	return wake, nil
}

// Queues sends wake-ups.
type Queues interface {
	// Send returns an error if any of wakes may not have been queued.
	Send(ctx context.Context, queue Queue, wakes []Wake) error
}

// Lambda ends a chain of about 16 invocations through SQS as a recursive loop. So only work that is due soon is queued,
// and only so many times in a row. The sweep starts the rest, on a new chain.
const (
	wakeHorizon = 2 * time.Minute
	maxHops     = 10
	// wakeTimeout keeps a slow queue from holding up a caller whose work is already stored.
	wakeTimeout = 2 * time.Second
)

type hopsKey struct{}

// InTask reports whether ctx is that of a task, for which no caller is waiting.
func InTask(ctx context.Context) bool { return ctx.Value(hopsKey{}) != nil }

func (e *Engine) newWake(ctx context.Context, id TaskID, due time.Time) Wake {
	hops, _ := ctx.Value(hopsKey{}).(int)
	return Wake{ID: e.NewID(), Task: id, Hops: hops + 1, Delay: max(due.Sub(e.Now()), 0)}
}

// Wake queues the wake-ups of tasks. A failure costs only time, so it is logged and not returned.
func (e *Engine) Wake(ctx context.Context, tasks ...AnyTask) {
	ctx, cancel := e.Scheduler.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	for _, queue := range AllQueues {
		var wakes []Wake
		for _, task := range tasks {
			t := task.State()
			spec := t.ID.Spec()
			if spec.Queue != queue || t.Due.IsZero() {
				continue
			}
			wake := e.newWake(ctx, t.ID, t.Due)
			if spec.Unstored || spec.Repeatable && t.LastRun.IsZero() {
				wake.Copy = json.RawMessage(Encode(task))
			}
			if wake.Delay <= wakeHorizon && wake.Hops <= maxHops {
				wakes = append(wakes, wake)
			}
		}
		if len(wakes) == 0 || queue == e.LeftToSweep {
			continue
		}
		if err := e.Queues.Send(ctx, queue, wakes); err != nil {
			e.Log.WarnContext(ctx, "wake-up not sent; the sweep will start the work", telemetry.Error(err), telemetry.WakeFailures.Count())
		}
	}
}

// WakeIn queues one wake-up, for a caller that must know whether it went.
func (e *Engine) WakeIn(ctx context.Context, id TaskID, wait time.Duration) error {
	ctx, cancel := e.Scheduler.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	return e.Queues.Send(ctx, id.Spec().Queue, []Wake{e.newWake(ctx, id, e.Now().Add(wait))})
}

// Hurry brings a task forward to spacing after its last run. However many callers do so, it runs no more often than that.
func (e *Engine) Hurry(ctx context.Context, id TaskID, spacing time.Duration) error {
	task, err := LoadTask(ctx, e.Store, id)
	if err != nil {
		return Ignore(err, table.ErrNotFound)
	}
	t := task.State()
	now, last := e.Now(), t.LastRun
	if last.IsZero() {
		last = t.CreatedAt
	}
	due := now.Add(max(last.Add(spacing).Sub(now), 0))
	wakeLost := now.Sub(t.Due) > spacing
	if t.Claimed || t.Failure != (Failure{}) || !t.Due.After(due) && !wakeLost {
		return nil
	}
	t.Due = due
	return Ignore(e.reschedule(ctx, task), table.ErrConflict)
}
