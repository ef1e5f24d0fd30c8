package orders

import (
	"context"
	"strconv"
	"time"

	"daozhang/shared/app/cases"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
)

// WorkTask is one piece of an order's payment.Work.
type WorkTask struct {
	engine.Task
	OrderNo string          `json:"order_no"`
	Work    payment.WorkKey `json:"work"`
}

var workTasks = map[payment.WorkKind]engine.TaskKind[*WorkTask]{}

func init() {
	for kind, queue := range map[payment.WorkKind]engine.Queue{
		payment.WorkExpire: engine.RetryQueue, payment.WorkFulfillBy: engine.RetryQueue,
		payment.WorkCheck: engine.ChannelQueue, payment.WorkClose: engine.ChannelQueue, payment.WorkRecover: engine.ChannelQueue, payment.WorkRefund: engine.ChannelQueue,
	} {
		workTasks[kind] = engine.DefineTask[WorkTask](engine.TaskSpec{Name: string(kind), Queue: queue})
	}
}

// WorkID is the id of the task that does that work.
func WorkID(order *payment.Order, key payment.WorkKey) engine.TaskID {
	return workTasks[key.Kind].ID(order.ID, strconv.Itoa(key.Index))
}

// StoreTasks stores the tasks that an order has put off. The order itself is in the due index for it.
var StoreTasks = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "tasks", Queue: engine.RetryQueue, Unstored: true})

// tasksPutOffFor ends after a payment's early checks, and before its first late one.
const tasksPutOffFor = 150 * time.Second

// putsOff reports whether the order has no stored task for that kind of work.
func (r *Record) putsOff(kind payment.WorkKind) bool {
	return !r.TasksAt.IsZero() && (kind == payment.WorkExpire || kind == payment.WorkCheck)
}

func (s *Orders) storeTasks(ctx context.Context, task *engine.Task) (engine.Next, error) {
	return engine.Done, s.Engine.Update(ctx, func(tx *engine.Tx) error {
		record, err := Stored.Load(ctx, tx, Key(task.ID.Group()))
		if err != nil || record.TasksAt.IsZero() {
			return err
		}
		// A check that fell due while this task was held up is made now.
		for _, work := range record.Pending(record.TasksAt) {
			if record.putsOff(work.Kind) {
				startWork(record.Label(ctx), tx, &record.Order, work)
			}
		}
		record.TasksAt = time.Time{}
		Stored.Save(tx, &record)
		return nil
	})
}

func startWork(ctx context.Context, tx *engine.Tx, order *payment.Order, work payment.Work) {
	task := &WorkTask{tx.Engine.NewTask(ctx, WorkID(order, work.WorkKey), order.Merchant), order.No, work.WorkKey}
	task.Due = work.Due
	tx.Start(task)
}

// HandleWork has a kind of work done by do, for as long as its order awaits it.
func (s *Orders) HandleWork(kind payment.WorkKind, do func(context.Context, *WorkTask, *payment.Order) (engine.Next, error)) {
	workTasks[kind].Handle(s.Engine, func(ctx context.Context, task *WorkTask) (engine.Next, error) {
		order, err := s.Get(ctx, task.Merchant, task.OrderNo)
		if err != nil || !order.Awaits(task.Work) {
			return engine.Done, err
		}
		return do(ctx, task, &order)
	}, s.stalled)
}

func (s *Orders) passDeadlines(ctx context.Context, task *WorkTask) (engine.Next, error) {
	order, err := s.Decide(ctx, task.Merchant, task.OrderNo, payment.ActorSystem, payment.PassDeadlines{})
	if err != nil || !order.Awaits(task.Work) {
		return engine.Done, err
	}
	// The wake-up came a moment early.
	return s.Engine.AgainIn(time.Second), nil
}

// Escalate opens a case about work that is getting nowhere. The work goes on, and its end resolves the case.
func (s *Orders) Escalate(ctx context.Context, task *WorkTask, kind payment.CaseKind, reason string) error {
	_, err := s.Decide(ctx, task.Merchant, task.OrderNo, payment.ActorSystem, payment.Escalate{Work: task.Work, Kind: kind, Reason: reason})
	return err
}

func (s *Orders) stalled(ctx context.Context, task engine.AnyTask) error {
	return s.Escalate(ctx, task.(*WorkTask), payment.CaseStuck, cases.StalledReason(task.State().ID))
}
