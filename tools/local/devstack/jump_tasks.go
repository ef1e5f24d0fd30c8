package devstack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"daozhang/shared/app/reconcile"
	"daozhang/shared/aws/sqsqueue"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

const (
	// tasksPerShard is how much of the due index is read at once, oldest first.
	tasksPerShard = 1000
	// A task that is still due after its wake-up, such as one that another run has claimed, is woken ever less often.
	soonestRewake, latestRewake = 20 * time.Second, day
	// mostWebhookRetries is how many a jump makes on time: all the tries of three events. Any more wait for its end,
	// or a dead endpoint would cost a hundred tries for each event of a year.
	mostWebhookRetries = 300
	// jumpWake begins the id of a jump's own wake-ups.
	jumpWake = "jump"
	// nextSweepWithin is the gap between two sweeps.
	nextSweepWithin = time.Minute
)

var endOfTime = time.Date(lastYear+100, 1, 1, 0, 0, 0, 0, time.UTC)

// dueTasks follows the due index for a jump. Each query scans its table, so a queue's part is read again only after
// a write that names it, or when its time has come.
type dueTasks struct {
	now    func() time.Time
	store  table.Store
	sender *sqsqueue.Queues
	queues []*dueQueue
	// woken is when each task was first and last woken for that due time.
	woken          map[engine.DueTask][2]time.Time
	webhookRetries int
}

type dueQueue struct {
	name engine.Queue
	// mark begins the queue's keys in the index, as a request spells them.
	mark    []byte
	changed atomic.Bool
	// first is never later than the time at which the queue next needs a wake-up. It is zero if there is none.
	first time.Time
}

func (s *Stack) newDueTasks() *dueTasks {
	sender := &sqsqueue.Queues{Client: sqs.NewFromConfig(s.Cloud.AWSConfig()), URLs: map[engine.Queue]string{}, Log: slog.New(slog.DiscardHandler)}
	d := &dueTasks{now: s.Now, store: s.Store(), sender: sender, woken: map[engine.DueTask][2]time.Time{}}
	env := s.Cloud.Environment("CompensateFunction")
	for _, name := range engine.AllQueues {
		sender.URLs[name] = env[strings.ToUpper(string(name))+"_QUEUE"]
		d.queues = append(d.queues, &dueQueue{name: name, mark: []byte(`"` + table.Join(string(name), ""))})
	}
	d.forget()
	return d
}

func (d *dueTasks) forget() {
	for _, queue := range d.queues {
		queue.changed.Store(true)
	}
}

func (d *dueTasks) noteWrite(request []byte) {
	for _, queue := range d.queues {
		if bytes.Contains(request, queue.mark) {
			queue.changed.Store(true)
		}
	}
}

func (d *dueTasks) putOff(queue *dueQueue) bool {
	return queue.name == engine.DeliveryQueue && d.webhookRetries >= mostWebhookRetries
}

func (d *dueTasks) read(ctx context.Context, queue *dueQueue, until time.Time) ([]engine.DueTask, error) {
	tasks, err := engine.DueTasks(ctx, d.store, queue.name, until, tasksPerShard)
	if err != nil {
		return nil, fmt.Errorf("read what is due on the %s queue: %w", queue.name, err)
	}
	return tasks, nil
}

func (d *dueTasks) wakeAt(task engine.DueTask) time.Time {
	if woken, before := d.woken[task]; before {
		return woken[1].Add(engine.Backoff(woken[1].Sub(woken[0]), soonestRewake, latestRewake))
	}
	// A key that does not parse has the zero time, which would mean never.
	return cmp.Or(task.Due, time.Unix(0, 0))
}

// next is when wake may next have something to do, or zero.
func (d *dueTasks) next(ctx context.Context) (next time.Time, _ error) {
	for _, queue := range d.queues {
		if d.putOff(queue) {
			continue
		}
		if queue.changed.Swap(false) {
			tasks, err := d.read(ctx, queue, endOfTime)
			if err != nil {
				return next, err
			}
			queue.first = time.Time{}
			for _, task := range tasks {
				queue.first = earliest(queue.first, d.wakeAt(task))
			}
		}
		next = earliest(next, queue.first)
	}
	return next, nil
}

// wake wakes the tasks that are due now, but none that is due after the jump's end.
func (d *dueTasks) wake(ctx context.Context, end time.Time, settle func(context.Context) error) error {
	now := earliest(d.now(), end)
	for _, queue := range d.queues {
		if queue.first.IsZero() || queue.first.After(now) || d.putOff(queue) {
			continue
		}
		queue.changed.Store(true)
		tasks, err := d.read(ctx, queue, now)
		if err != nil {
			return err
		}
		// The run of each day waits for that of the day before, so they are woken one day after another.
		byDay := map[payment.Date][]engine.Wake{}
		for _, task := range tasks {
			if d.wakeAt(task).After(now) {
				continue
			}
			d.woken[task] = [2]time.Time{earliest(d.woken[task][0], now), now}
			date := d.dayToReconcile(ctx, task.ID)
			byDay[date] = append(byDay[date], engine.Wake{ID: jumpWake + rand.Text(), Task: task.ID})
			if queue.name == engine.DeliveryQueue {
				d.webhookRetries++
			}
		}
		for _, date := range slices.Sorted(maps.Keys(byDay)) {
			if err := errors.Join(d.sender.Send(ctx, queue.name, byDay[date]), settle(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

// dayToReconcile is empty for any other task.
func (d *dueTasks) dayToReconcile(ctx context.Context, id engine.TaskID) payment.Date {
	if id.Kind() == reconcile.RunTask.Name {
		// One that cannot be read is woken first, and its function says why.
		task, _ := engine.LoadTask(ctx, d.store, id)
		if run, ok := task.(*reconcile.Task); ok {
			return run.Date
		}
	}
	return ""
}

// neededInJump says whether a message must be kept. The others are for tasks that wake finds in the index, at the right time.
func neededInJump(body string, delayed bool) bool {
	wake, err := engine.ParseWake(body)
	if err != nil || wake.Task.Spec().Unstored || strings.HasPrefix(wake.ID, jumpWake) {
		return true
	}
	return !delayed && wake.Task.Kind() != reconcile.RunTask.Name
}

// queueSoonDue makes up for the delayed wake-ups that a hastened cloud has lost, until the next sweep, and wakes what was put off.
func (d *dueTasks) queueSoonDue(ctx context.Context) error {
	for _, queue := range d.queues {
		tasks, err := d.read(ctx, queue, d.now().Add(nextSweepWithin))
		if err != nil {
			return err
		}
		var wakes []engine.Wake
		for _, task := range tasks {
			wakes = append(wakes, engine.Wake{ID: rand.Text(), Task: task.ID, Delay: task.Due.Sub(d.now())})
		}
		if err := d.sender.Send(ctx, queue.name, wakes); err != nil {
			return err
		}
	}
	return nil
}
