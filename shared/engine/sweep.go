package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

const (
	// sweepAhead reaches past the next sweep, so work that falls due in between starts on time.
	sweepAhead = 75 * time.Second
	// sweptPerShard bounds a run. The oldest work goes first, and the next run takes what is left.
	sweptPerShard = 5000
	// drainTime bounds the emptying of each dead-letter queue.
	drainTime = 15 * time.Second
	// overdueAfter is how late work must be to count as backlog.
	overdueAfter = 30 * time.Second
)

// DLQ is the queues that hold what the other queues and the stream gave up on.
type DLQ interface {
	// DrainDead hands over the messages of a queue's dead-letter queue until none is left or ctx ends,
	// and deletes those that take returns nil for.
	DrainDead(ctx context.Context, queue Queue, take func(body string) error) error
	// DrainStreamFailures deletes the notes of stream batches that failed, and counts them.
	DrainStreamFailures(ctx context.Context) (int, error)
}

var backlogMetrics = map[Queue]telemetry.Metric{
	RetryQueue: telemetry.RetryBacklog, ChannelQueue: telemetry.ChannelBacklog, DeliveryQueue: telemetry.DeliveryBacklog,
	ReconcileQueue: telemetry.ReconcileBacklog, BillingQueue: telemetry.RenewalsOverdue,
}

// Sweep wakes all work that is due, moves dead letters into the table, and takes any other steps. No step's failure
// stops another. It only sends wake-ups, and a task is claimed before it runs, so sweeps may overlap.
func (e *Engine) Sweep(ctx context.Context, dlq DLQ, others ...func(context.Context) error) error {
	var steps []func() error
	step := func(name string, do func() error) {
		steps = append(steps, func() error {
			err := do()
			if err != nil {
				e.Log.ErrorContext(ctx, "sweep step failed", "step", name, telemetry.Error(err))
			}
			return err
		})
	}
	drainCtx, cancel := e.Scheduler.WithTimeout(ctx, drainTime)
	defer cancel()
	for _, other := range others {
		step("note the stack's settings", func() error { return other(ctx) })
	}
	step("drain stream failures", func() error {
		// The facts of a failed batch are still due in the table, so the note that names the batch is only worth counting.
		count, err := dlq.DrainStreamFailures(drainCtx)
		if count > 0 {
			e.Log.ErrorContext(ctx, "the stream gave up on batches; the sweep applies their facts", telemetry.StreamFailures.Add(count))
		}
		return err
	})
	for _, queue := range AllQueues {
		step("wake "+string(queue), func() error { return e.wakeDue(ctx, queue) })
		step("drain "+string(queue), func() error {
			return dlq.DrainDead(drainCtx, queue, func(body string) error { return e.markDead(ctx, body) })
		})
	}
	if err := e.Scheduler.Together(steps); err != nil {
		return fmt.Errorf("sweep: %w", err)
	}
	e.Log.InfoContext(ctx, "sweep finished", telemetry.Sweeps.Count())
	return nil
}

// DueTask is a task as the due index knows it.
type DueTask struct {
	ID  TaskID
	Due time.Time
}

var bothTables = []table.Name{table.Ledger, table.Inbox}

// DueTasks lists a queue's tasks that are due by until, oldest first, and up to perShard from each shard of the index.
// Along with an error it returns what it could read.
func DueTasks(ctx context.Context, store table.Store, queue Queue, until time.Time, perShard int) (due []DueTask, _ error) {
	query := table.Query{Index: table.Due, Partitions: []string{string(queue)}, Sharded: true, Through: table.ByTime(until, "~"), Limit: perShard}
	if queue == RetryQueue {
		query.Tables = bothTables
	}
	hits, err := Collect(ctx, store, query)
	for _, hit := range hits {
		text, id, _ := strings.Cut(hit.Due.Sort, "#")
		at, _ := time.Parse(table.SortableTime, text) // a key that does not parse counts as long overdue
		due = append(due, DueTask{TaskID(id), at})
	}
	return due, err
}

func (e *Engine) wakeDue(ctx context.Context, queue Queue) error {
	now := e.Now()
	due, err := e.toWake(ctx, queue, now.Add(sweepAhead))
	wakes, overdue, inInbox := make([]Wake, len(due)), 0, 0
	for i, task := range due {
		wakes[i] = e.newWake(ctx, task.ID, task.Due)
		if now.Sub(task.Due) > overdueAfter {
			overdue++
			if task.ID.Key().Table == table.Inbox {
				inInbox++
			}
		}
	}
	if queue == BillingQueue {
		pace(wakes)
	}
	if err == nil {
		attrs := []slog.Attr{slog.String("queue", string(queue)), slog.Int("due", len(due)), backlogMetrics[queue].Add(overdue)}
		if queue == RetryQueue {
			attrs = append(attrs, telemetry.InboxBacklog.Add(inInbox))
		}
		e.Log.LogAttrs(ctx, slog.LevelInfo, "due work found", attrs...)
	}
	return errors.Join(err, e.Queues.Send(ctx, queue, wakes))
}

func deadList(merchant payment.Merchant) string { return table.Join("dead", string(merchant)) }

// DeadTasks is the query of a merchant's dead letters, newest first.
func DeadTasks(merchant payment.Merchant) table.Query {
	return table.Query{Index: table.List, Tables: bothTables, Partitions: []string{deadList(merchant)}, Descending: true}
}

// markDead makes a dead letter of the task that a redriven message kept failing on. If the task shows no failure
// under that message, the message died in an outage, and the task is simply still due.
func (e *Engine) markDead(ctx context.Context, body string) error {
	wake, err := ParseWake(body)
	if err != nil {
		return e.keepUnreadable(ctx, body)
	}
	task, err := LoadTask(ctx, e.Store, wake.Task)
	if err != nil {
		return Ignore(Ignore(err, table.ErrNotFound), ErrNewer)
	}
	t := task.State()
	if t.Claimed || t.Dead != nil || t.Failure.Wake != wake.ID {
		return nil
	}
	t.Dead = &DeadLetter{At: e.Now(), Class: ClassInternal, Message: t.Failure.Message}
	if err = e.revise(ctx, task, table.SetTask); err == nil {
		t.IDs.Task = string(t.ID)
		e.logDeadLetter(telemetry.With(ctx, t.IDs), t)
	}
	return Ignore(err, table.ErrConflict)
}

// unreadable is the dead letter of a queue message that was no wake-up.
var unreadable = DefineTask[Task](TaskSpec{Name: "unreadable"})

// keepUnreadable keeps one dead letter for all copies of a message, and lists it again if one comes after a discard.
func (e *Engine) keepUnreadable(ctx context.Context, body string) error {
	fresh := e.NewTask(ctx, unreadable.ID(payment.Digest(payment.IDLength, body)), payment.DefaultMerchant)
	fresh.Due, fresh.Dead = time.Time{}, &DeadLetter{At: e.Now(), Class: ClassUnreadable, Message: fmt.Sprintf("%.*s", MaxMessageLength, body)}
	listed, err := true, Add(ctx, e.Store, TaskItem(&fresh))
	if errors.Is(err, ErrDuplicate) {
		err = e.UpdateTask(ctx, fresh.ID, func(task AnyTask) (bool, error) {
			t := task.State()
			listed, t.Dead, t.DiscardedBy = t.Dead == nil, fresh.Dead, ""
			return listed, nil
		})
	}
	if err == nil && listed {
		e.Log.ErrorContext(ctx, "dead letter", "error_class", ClassUnreadable, "task_id", fresh.ID, telemetry.DeadLetters.Count())
	}
	return err
}
