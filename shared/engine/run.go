package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/support/telemetry"
)

// ReconcileLease is for the tasks of the ReconcileQueue. It outlasts the reconcile function's eight minutes.
const ReconcileLease = 8*time.Minute + 30*time.Second

const (
	defaultLease = 2 * time.Minute
	// failureHold keeps the sweep off a failed task while its message is redelivered.
	failureHold = 5 * time.Minute
	maxStalls   = 5
	// ClockSlack lets a wake-up run on a machine whose clock is a little behind the sender's.
	ClockSlack = 250 * time.Millisecond
	// settleTime is kept back from a run so that its outcome can still be stored.
	settleTime = 3 * time.Second
	// A run with no claim begins within copyLife of its task's creation, and so has ended by unclaimedRunTime.
	copyLife         = 5 * time.Second
	unclaimedRunTime = 20 * time.Second
)

// Next is what becomes of a task after a run.
type Next struct {
	// Keep stores the task again. Due is when it next runs, if ever, and Dead lists it for a person.
	Keep bool
	Due  time.Time
	Dead *DeadLetter

	stopped bool
}

var (
	// Done removes the task.
	Done = Next{}
	// Stopped means that the run's own commit has ended the task.
	Stopped = Next{stopped: true}
)

// AgainAt runs the task again then.
func AgainAt(due time.Time) Next { return Next{Due: due, Keep: true} }

// AgainIn runs the task again after that long.
func (e *Engine) AgainIn(wait time.Duration) Next { return AgainAt(e.Now().Add(wait)) }

type handler struct {
	run     func(context.Context, AnyTask) (Next, error)
	stalled func(context.Context, AnyTask) error
}

// Handle has e do tasks of this kind. run gets a claimed task, and may change its payload and Tries. Its error is an
// unexpected failure; a slow channel or a dead endpoint is expected, and is answered with a Next.
// stalled, unless it is nil, is told of a task whose runs keep dying, perhaps more than once.
func (k TaskKind[P]) Handle(e *Engine, run func(context.Context, P) (Next, error), stalled func(context.Context, AnyTask) error) {
	if e.handlers == nil {
		e.handlers = map[string]handler{}
	}
	e.handlers[k.Name] = handler{func(ctx context.Context, task AnyTask) (Next, error) { return run(ctx, task.(P)) }, stalled}
}

// Run claims and does the task that wake names, unless it is not due, or is done or taken.
// An error asks for the same wake-up to be delivered again.
func (e *Engine) Run(ctx context.Context, wake Wake) error {
	ctx = telemetry.With(context.WithValue(ctx, hopsKey{}, wake.Hops), telemetry.IDs{Task: string(wake.Task)})
	task, copied, err := e.taskOf(ctx, wake)
	if err == nil {
		ctx = telemetry.With(telemetry.With(ctx, task.State().IDs), telemetry.IDs{Merchant: string(task.State().Merchant)})
		if copied {
			task.State().LastRun = e.Now()
			err = e.run(ctx, task, wake)
		} else {
			err = e.claimAndRun(ctx, task, wake)
		}
	} else {
		err = Ignore(err, table.ErrNotFound)
	}
	if err != nil {
		e.Log.ErrorContext(ctx, "task failed", telemetry.Error(err), telemetry.TaskFailures.Count())
	}
	return err
}

// taskOf reads the task, unless the wake-up's copy will do. The sweep's wake-up of an unstored task has only its id.
func (e *Engine) taskOf(ctx context.Context, wake Wake) (task AnyTask, copied bool, err error) {
	if spec := wake.Task.Spec(); spec.Unstored || spec.Repeatable && wake.Copy != nil && !wake.Redelivered {
		task = spec.blank()
		if task.State().ID = wake.Task; wake.Copy != nil {
			var lossy error
			lossy, err = decodeToRewrite(nil, &table.Item{}, string(wake.Copy), task)
			err = cmp.Or(err, lossy)
		}
		if spec.Unstored || err == nil && e.Now().Sub(task.State().CreatedAt) < copyLife {
			return task, true, err
		}
	}
	task, err = LoadTask(ctx, e.Store, wake.Task)
	return task, false, err
}

func (e *Engine) claimAndRun(ctx context.Context, task AnyTask, wake Wake) error {
	t := task.State()
	due, retrying := t.Due, !t.Claimed && t.Dead == nil && t.Failure.Wake == wake.ID
	if due.IsZero() || due.After(e.Now().Add(ClockSlack)) && !retrying {
		return nil
	}
	// The sweep can find a new task while its first run, which made no claim, is under way.
	if wait := t.CreatedAt.Add(unclaimedRunTime).Sub(e.Now()); t.ID.Spec().Repeatable && t.LastRun.IsZero() && wake.Copy == nil && wait > ClockSlack {
		return e.WakeIn(ctx, t.ID, wait)
	}
	if err := e.claim(ctx, task); err != nil {
		return Ignore(err, table.ErrConflict)
	}
	t.Due = due
	return e.run(ctx, task, wake)
}

// run leaves a task that someone else has changed or ended meanwhile to them.
func (e *Engine) run(ctx context.Context, task AnyTask, wake Wake) error {
	t := task.State()
	var next Next
	err := Isolate(ctx, func(ctx context.Context) (err error) {
		next, err = e.handlers[t.ID.Kind()].run(ctx, task)
		return err
	})
	t.Claimed, t.Stalls = false, 0
	switch {
	case t.ID.Spec().Unstored:
		if t.Due = next.Due; err == nil {
			e.Wake(ctx, task)
		}
		return err
	case err != nil:
		return e.fail(ctx, task, wake, err)
	case next.stopped:
		return nil
	case !next.Keep:
		return Ignore(e.Store.Write(ctx, table.Write{Item: table.Item{Key: t.ID.Key()}, Op: table.Delete, If: table.SameRevision, Was: t.Revision}), table.ErrConflict)
	}
	// A dead letter that stays one has been counted.
	dies := next.Dead != nil && (t.Dead == nil || !t.Dead.At.Equal(next.Dead.At))
	t.Due, t.Failure, t.Dead = next.Due, Failure{}, next.Dead
	if err = e.reschedule(ctx, task); err == nil && dies {
		e.logDeadLetter(ctx, t)
	}
	return Ignore(err, table.ErrConflict)
}

func (e *Engine) claim(ctx context.Context, task AnyTask) error {
	t := task.State()
	now, takenOver, lease := e.Now(), t.Claimed, t.ID.Spec().Lease
	if takenOver {
		t.Stalls++
	}
	t.Claimed, t.LastRun, t.Due = true, now, now.Add(cmp.Or(lease, defaultLease))
	dies := t.Stalls >= maxStalls && t.Dead == nil
	if dies {
		t.Dead = &DeadLetter{At: now, Class: ClassStalled, Message: fmt.Sprintf("%d runs in a row ended without a word", t.Stalls)}
	}
	if t.Stalls >= maxStalls {
		t.Due = now.Add(time.Hour)
	}
	// The usual run ends within seconds. Its entry in the due index is left where it is, since moving it costs two writes
	// on the busiest keys. The index then lags: a sweep may wake the task, and the claim turns that away.
	op := table.SetTask
	if lease == 0 && t.Stalls == 0 && t.Dead == nil && t.Failure == (Failure{}) {
		op = table.ClaimTask
	}
	if err := e.revise(ctx, task, op); err != nil {
		return err
	}
	if takenOver {
		e.Log.WarnContext(ctx, "stalled task taken over", "stalls", t.Stalls, telemetry.TasksTakenOver.Count())
	}
	if dies {
		e.logDeadLetter(ctx, t)
	}
	if stalled := e.handlers[t.ID.Kind()].stalled; t.Stalls >= maxStalls && stalled != nil {
		if err := stalled(ctx, task); err != nil {
			e.Log.ErrorContext(ctx, "no case opened for a stalled task", telemetry.Error(err), telemetry.TaskFailures.Count())
		}
	}
	return nil
}

// fail leaves the retry to the queue, whose redrive policy counts the tries. A task that is already
// a dead letter has had those, and goes on slowly by itself.
func (e *Engine) fail(ctx context.Context, task AnyTask, wake Wake, cause error) error {
	t := task.State()
	t.Failure = Failure{Wake: wake.ID, Message: fmt.Sprintf("%.*s", MaxMessageLength, cause)}
	t.Due = e.Now().Add(failureHold)
	if t.Dead != nil {
		t.Due = e.Now().Add(Backoff(e.Now().Sub(t.Dead.At), failureHold, time.Hour))
	}
	return errors.Join(cause, Ignore(e.revise(ctx, task, table.SetTask), table.ErrConflict))
}

func (e *Engine) logDeadLetter(ctx context.Context, t *Task) {
	e.Log.ErrorContext(ctx, "dead letter", "error_class", t.Dead.Class, "cause", t.Dead.Message, telemetry.DeadLetters.Count())
}

// Isolate keeps one piece of a batch from taking the others with it, by a panic or by using all of the time.
func Isolate(ctx context.Context, do func(context.Context) error) (err error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-settleTime))
		defer cancel()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do(ctx)
}
