package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// stepTime is what an invocation must have left to begin another step. A fresh one takes over otherwise.
const stepTime = 3 * time.Minute

// Reconciler does the reconcile queue's tasks. A run fetches the bill and splits it; matches each part, asking the
// channel about what we lack; opens cases; and reports.
type Reconciler struct {
	Engine *engine.Engine
	Days   *Days
	Orders *orders.Orders
	Cases  *cases.Cases
	Inbox  *intake.Inbox
	Bills  map[payment.Channel]func(payment.Merchant) channel.BillSource
	// IgnoreForeign skips payments for trades that the merchant created elsewhere.
	IgnoreForeign bool
	// RowsPerPart bounds a step's memory and time.
	RowsPerPart int
	// ParallelRepairs is how many rows the channel is asked about at once.
	ParallelRepairs int
}

// Register hands the engine the work of reconciling.
func (r *Reconciler) Register() { RunTask.Handle(r.Engine, r.work, r.Cases.Stalled) }

// postponed is a step that cannot be taken yet. The wait grows from least to most as the run ages.
type postponed struct {
	why         error
	least, most time.Duration
}

const longestWait = 30 * time.Minute

func (p postponed) Error() string { return p.why.Error() }

func (r *Reconciler) work(ctx context.Context, task *Task) (engine.Next, error) {
	if r.Bills[task.Channel] == nil {
		return engine.Done, fmt.Errorf("channel %q has no bills", task.Channel)
	}
	for runID := ""; ; {
		tx := r.Engine.Begin()
		day, err := Stored.Load(ctx, tx, DayKey{Account{task.Merchant, task.Channel}, task.Date}.Key())
		if err != nil || day.Running == nil {
			return engine.Done, err
		}
		// A run that has replaced this one has its own task, and two workers would write over each other's files.
		if runID = cmp.Or(runID, day.Running.ID); runID != day.Running.ID {
			return r.Engine.AgainIn(time.Second), nil
		}
		next, done, err := r.advance(ctx, tx, task, &day)
		// A conflict means that a new run has replaced this one, and its task this task.
		if done || err != nil {
			if errors.Is(err, table.ErrConflict) {
				return r.Engine.AgainIn(time.Second), nil
			}
			return next, err
		}
		if outOfTime(ctx) {
			return r.Engine.AgainIn(0), nil
		}
	}
}

// advance takes one step and stores it. done says that this invocation should take no more.
func (r *Reconciler) advance(ctx context.Context, tx *engine.Tx, task *Task, day *Day) (_ engine.Next, done bool, err error) {
	run := day.Running
	run.Waiting = ""
	switch {
	case run.Parts == nil:
		err = r.fetch(ctx, day)
	case run.PartsDone < len(run.Parts):
		err = r.matchPart(ctx, task, day)
	default:
		return engine.Stopped, true, r.finish(ctx, tx, day)
	}
	if wait, ok := errors.AsType[postponed](err); ok {
		run.Waiting = wait.Error()
		r.Engine.Log.WarnContext(ctx, "reconciliation is waiting", "date", day.Date, "cause", run.Waiting)
		return r.Engine.AgainIn(engine.Backoff(r.Engine.Now().Sub(run.StartedAt), wait.least, wait.most)), true, save(ctx, tx, day)
	}
	if payment.IsKind(err, payment.Invalid) {
		day.Running, day.Failure = nil, err.Error()
		// The cause can quote the file, so it is kept in the report alone.
		r.Engine.Log.ErrorContext(ctx, "bill refused or missing; no row was acted on", "date", day.Date, telemetry.ReconcileFailures.Count())
		tx.Stop(task.ID)
		return engine.Stopped, true, save(ctx, tx, day)
	}
	if err != nil {
		return engine.Done, true, err
	}
	return engine.Done, false, save(ctx, tx, day)
}

func save(ctx context.Context, tx *engine.Tx, day *Day) error {
	day.Version++
	Stored.Save(tx, day)
	return tx.Commit(ctx)
}

func (r *Reconciler) finish(ctx context.Context, tx *engine.Tx, day *Day) error {
	run := day.Running
	cases, err := r.openCases(ctx, day.DayKey, run)
	if err != nil {
		return fmt.Errorf("open cases: %w", err)
	}
	if err := r.clearCases(ctx, day, cases); err != nil {
		return fmt.Errorf("clear cases: %w", err)
	}
	run.FinishedAt = r.Engine.Now()
	day.Running, day.File, day.Finishes = nil, nil, day.Finishes+1
	if run.vouched() || !day.Latest.vouched() {
		day.Latest = run
	} else {
		day.File = run
	}
	if run.Complete && run.outranks(day.counted()) {
		day.Closed = run
	}
	report, err := r.Days.show(ctx, &Day{DayKey: day.DayKey, Latest: run})
	if err != nil {
		return err
	}
	history.Record(ctx, tx, history.Change{
		Stream: day.Stream(r.Days.Mark), Version: day.Finishes, Merchant: day.Merchant, Actor: run.StartedBy, Action: string(payment.EventReconciled),
		Events: []history.Event{history.NewEvent(payment.EventReconciled, wire.EventData{Reconciliation: &report})},
	})
	tx.Stop(r.Days.taskID(day.DayKey))
	if err := save(ctx, tx, day); err != nil {
		return err
	}
	r.Engine.Log.InfoContext(ctx, "day reconciled", "date", day.Date, telemetry.DaysReconciled.Count(),
		telemetry.DifferencesRepaired.Add(run.Differences.Repaired), telemetry.DifferencesUnresolved.Add(run.Differences.Unresolved))
	return nil
}
