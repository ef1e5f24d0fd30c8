package devstack

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/tools/local/localcloud"
)

const (
	day = 24 * time.Hour
	// reconcileAt is the time of day, in UTC, of the first run of the schedule after yesterday's bills are due.
	reconcileAt = 2*time.Hour + 10*time.Minute
	// Days on which no money moved are reconciled together, well within the three months for which a bill is kept.
	mostQuietDays = 30
	// breakerOpenFor is how long a channel's circuit breaker stays open.
	breakerOpenFor = 10 * time.Second
	// uncappedRate stands in for ChannelRate, whose seconds are real ones.
	uncappedRate = "100000"
)

// A jump takes the clock from each due time straight to the next. It does the sweep's waking itself, and runs the
// schedules only when they have something to find.
type jump struct {
	*Stack
	// began is on the real clock, and to on the stack's.
	began, to time.Time
	tasks     *dueTasks
	mute      muteHosts

	// reconciledAt is the last run of the reconciliation's schedule.
	reconciledAt time.Time

	mu sync.Mutex
	// busyDays are those with news of money, in order.
	busyDays []payment.Date
	// failedAt holds, by function, when a call to a channel failed.
	failedAt map[string]time.Time
}

func (s *Stack) jumpTo(ctx context.Context, to time.Time) (err error) {
	now := s.Now()
	j := &jump{Stack: s, began: time.Now(), to: to, tasks: s.newDueTasks(), reconciledAt: now, failedAt: map[string]time.Time{}}
	// Money may have moved just before, with or without our knowing.
	j.busyDays = []payment.Date{payment.DateOf(now).Plus(-1), payment.DateOf(now)}
	s.jump.Store(j)
	defer s.jump.Store(nil)
	defer s.Cloud.ObserveCalls(j.observe)()
	defer j.liftRateCaps()()
	s.Cloud.Hasten(neededInJump)
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, s.Cloud.Relax(ctx), j.tasks.queueSoonDue(ctx))
	}()

	// The first sweep of a new stack notes the day on which its books begin.
	if !s.swept {
		if err := errors.Join(j.sweep(ctx), j.reconcile(ctx)); err != nil {
			return err
		}
		s.swept = true
	}
	if err := j.play(ctx); err != nil {
		return err
	}
	// A request from outside may have been storing a task just as the index was read.
	j.tasks.forget()
	return j.play(ctx)
}

// play does all that is due by the jump's end, and leaves the clock there.
func (j *jump) play(ctx context.Context) error {
	var sweeping time.Time
	for redelivered := j.Cloud.Redeliveries(); ; {
		if err := j.settle(ctx); err != nil {
			return err
		}
		// Only a sweep makes a dead letter of a message that has failed too often. It adds messages too, so it keeps its usual pace.
		if !sweeping.IsZero() && !sweeping.After(j.Now()) {
			if err := j.sweep(ctx); err != nil {
				return err
			}
			sweeping = time.Time{}
		}
		if count := j.Cloud.Redeliveries(); count != redelivered {
			redelivered, sweeping = count, earliest(sweeping, j.Now().Add(nextSweepWithin))
		}
		reconciling := j.reconciliationDue()
		next, err := j.nextDue(ctx, earliest(reconciling, sweeping))
		if err != nil {
			return err
		}
		if next.After(j.to) {
			return j.moveTo(ctx, j.to)
		}
		if err = errors.Join(j.moveTo(ctx, next), j.tasks.wake(ctx, j.to, j.settle)); err == nil && !reconciling.After(next) {
			err = j.reconcile(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (j *jump) nextDue(ctx context.Context, next time.Time) (time.Time, error) {
	task, err := j.tasks.next(ctx)
	simulator, _ := j.clock.Next()
	next = earliest(earliest(next, task), simulator)
	if wait, found := j.Cloud.NextMessage(); found {
		next = earliest(next, j.Now().Add(wait))
	}
	return next, err
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (j *jump) moveTo(ctx context.Context, t time.Time) error {
	// A breaker counts real seconds and lives in its function's memory, so a cold start stands in for its closing.
	j.mu.Lock()
	for function, at := range j.failedAt {
		if t.Sub(at) >= breakerOpenFor {
			delete(j.failedAt, function)
			_ = j.Cloud.Recycle(function) // it has run, so it exists
		}
	}
	j.mu.Unlock()
	return j.Cloud.Skip(ctx, j.clock.MoveTo(t))
}

// settle waits until neither the functions nor the simulators have anything left to do at this time.
func (j *jump) settle(ctx context.Context) error {
	for pause := 100 * time.Microsecond; ctx.Err() == nil; pause = min(pause+pause/4, 20*time.Millisecond) {
		before, idleBefore := j.Cloud.Idle()
		_, simulatorsIdle := j.clock.Next()
		if after, idleAfter := j.Cloud.Idle(); idleBefore && simulatorsIdle && idleAfter && before == after {
			return nil
		}
		time.Sleep(pause)
	}
	return ctx.Err()
}

func nextReconciliation(after time.Time) time.Time {
	return after.Add(-reconcileAt).Truncate(day).Add(day + reconcileAt)
}

// reconciliationDue is the first run that has the bill of a busy day to fetch, that ends a long quiet, or that is the jump's last.
func (j *jump) reconciliationDue() time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	afterQuiet := nextReconciliation(j.reconciledAt).Add((mostQuietDays - 1) * day)
	if last := nextReconciliation(j.to).Add(-day); last.After(j.reconciledAt) {
		afterQuiet = earliest(afterQuiet, last)
	}
	for ; len(j.busyDays) > 0; j.busyDays = j.busyDays[1:] {
		if due := nextReconciliation(j.busyDays[0].End()); due.After(j.reconciledAt) {
			return earliest(due, afterQuiet)
		}
	}
	return afterQuiet
}

func (j *jump) reconcile(ctx context.Context) error {
	j.reconciledAt = j.Now()
	return j.runSchedule(ctx, "ReconcileFunction", "CatchUp")
}

func (j *jump) sweep(ctx context.Context) error {
	return j.runSchedule(ctx, "CompensateFunction", "Sweep")
}

// runSchedule goes on after a run that fails, as EventBridge does. The function's error is in the log.
func (j *jump) runSchedule(ctx context.Context, function, event string) error {
	if err := j.Cloud.RunSchedule(ctx, function, event); errors.Is(err, localcloud.ErrClosed) {
		return err
	}
	return j.settle(ctx)
}

func (j *jump) observe(call localcloud.Call) {
	if call.Service != "dynamodb" || !call.Writes() {
		return
	}
	j.tasks.noteWrite(call.Body)
	if call.Touches("InboxTable") {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.busyDays = slices.Compact(append(j.busyDays, payment.DateOf(j.Now())))
	}
}

// liftRateCaps also has those functions start cold, with nothing cached, both now and when the caps are put back.
func (j *jump) liftRateCaps() (restore func()) {
	const variable = "CHANNEL_RATE"
	environments := j.Environments()
	set := func(rate func(Variables) string) {
		for function, was := range environments {
			// Neither call can fail for a function that has an environment.
			if _ = j.Cloud.Recycle(function); was[variable] != "" {
				_ = j.Cloud.SetEnvironment(function, variable, rate(was))
			}
		}
	}
	set(func(Variables) string { return uncappedRate })
	return func() { set(func(was Variables) string { return was[variable] }) }
}

// watchedLog tells a jump of a function's failed calls to a channel.
type watchedLog struct {
	io.Writer
	stack    *Stack
	function string
}

func (l watchedLog) Write(line []byte) (int, error) {
	if j := l.stack.jump.Load(); j != nil && bytes.Contains(line, []byte(telemetry.ChannelErrors)) {
		j.mu.Lock()
		j.failedAt[l.function] = earliest(j.failedAt[l.function], j.Now())
		j.mu.Unlock()
	}
	return l.Writer.Write(line)
}
