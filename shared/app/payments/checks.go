package payments

import (
	"context"
	"errors"
	"slices"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// A check asks about an unpaid payment in case its notification is lost. It writes nothing unless it learns something.
// When one is skipped, fails or is lost, a later one or the order's expiry finds the payment.

const (
	// watchedSpacing is the time between checks while a buyer is looking at the page.
	watchedSpacing = 3 * time.Second
	// watchTime is how many of those one poll of the page asks for. Each wakes the next, so they must be few.
	watchTime = 8 * watchedSpacing
)

type checkTask struct {
	engine.Task
	OrderNo string `json:"order_no"`
	// Payment is for early checks, and Until for those of a watch.
	Payment int       `json:"payment,omitzero"`
	Until   time.Time `json:"until,omitzero"`
}

var (
	earlyCheck   = engine.DefineTask[checkTask](engine.TaskSpec{Name: "early-check", Queue: engine.ChannelQueue, Unstored: true})
	watchedCheck = engine.DefineTask[checkTask](engine.TaskSpec{Name: "watched-check", Queue: engine.ChannelQueue, Unstored: true})
)

func (s *Payments) startEarlyChecks(ctx context.Context, order *payment.Order, p *payment.Payment) {
	task := &checkTask{Task: s.Engine.NewTask(ctx, earlyCheck.ID(order.ID), order.Merchant), OrderNo: order.No, Payment: p.Index}
	if task.Due = order.NextCheck(p, task.Due); !task.Due.After(p.EarlyChecksEnd()) {
		s.Engine.Wake(ctx, task)
	}
}

func (s *Payments) checkEarly(ctx context.Context, task *checkTask) (engine.Next, error) {
	order, err := s.Orders.Watched(ctx, task.Merchant, task.OrderNo)
	if err != nil || !order.Awaits(payment.WorkKey{Kind: payment.WorkCheck, Index: task.Payment}) {
		return engine.Done, err
	}
	p := &order.Payments[task.Payment]
	if !order.Until.After(s.Engine.Now()) {
		err = s.check(ctx, &order.Order, p)
	}
	if next := order.NextCheck(p, s.notBefore(task.Due)); !next.After(p.EarlyChecksEnd()) {
		return engine.AgainAt(next), err
	}
	return engine.Done, err
}

func (s *Payments) checkLate(ctx context.Context, task *orders.WorkTask, order *payment.Order, p *payment.Payment) (engine.Next, error) {
	err := s.check(ctx, order, p)
	if err == nil && p.Intent.Method.Charges() && p.Status == payment.Initial {
		err = s.repeatCharge(ctx, order)
	}
	return engine.AgainAt(order.NextCheck(p, s.notBefore(task.Due))), err
}

// repeatCharge sends again a charge whose outcome is unknown, since no buyer will ask. A channel charges one number at most once.
func (s *Payments) repeatCharge(ctx context.Context, seen *payment.Order) error {
	_, err := s.Start(ctx, payment.ActorSystem, func(tx *engine.Tx) (orders.Record, *payment.Request, error) {
		order, err := s.Orders.Load(ctx, tx, seen.Merchant, seen.No)
		if live := order.Live(); live == nil || live.Status != payment.Initial || !order.Payable(s.Engine.Now()) {
			return order, nil, err
		}
		return order, &order.Payment, err
	})
	if _, refused := errors.AsType[*payment.Error](err); refused {
		return nil // the order has recorded it, or the next check tries again
	}
	return err
}

// notBefore is now, or the due time of a run that began a moment early and must not be scheduled a second time.
func (s *Payments) notBefore(due time.Time) time.Time {
	now := s.Engine.Now()
	return now.Add(min(max(due.Sub(now), 0), engine.ClockSlack))
}

// extendWatch has the live payment checked for a while longer, unless it will be already. Of any number of pages, one wins.
func (s *Payments) extendWatch(ctx context.Context, order *orders.Watched, p *payment.Payment) error {
	if order.Until.Sub(s.Engine.Now()) >= watchedSpacing {
		return nil
	}
	task := &checkTask{Task: s.Engine.NewTask(ctx, watchedCheck.ID(order.ID), order.Merchant), OrderNo: order.No}
	task.Due = slices.MaxFunc([]time.Time{task.Due, order.Until, p.CreatedAt.Add(watchedSpacing)}, time.Time.Compare)
	task.Until = task.Due.Add(watchTime)
	err := s.Orders.ExtendWatch(ctx, order, task.Until)
	if err == nil {
		s.Engine.Wake(ctx, task)
	}
	return engine.Ignore(err, table.ErrConflict)
}

func (s *Payments) checkWatched(ctx context.Context, task *checkTask) (engine.Next, error) {
	// Checks that a backlog has held up are dropped, so that they do not all come at once.
	if !s.Engine.Now().Before(task.Until) {
		return engine.Done, nil
	}
	order, err := s.Orders.Get(ctx, task.Merchant, task.OrderNo)
	if err != nil || order.Status != payment.OrderWaiting {
		return engine.Done, err
	}
	if p := order.Live(); p != nil && p.Status != payment.Initial {
		err = s.check(ctx, &order, p)
	}
	if next := task.Due.Add(s.notBefore(task.Due).Sub(task.Due).Truncate(watchedSpacing) + watchedSpacing); next.Before(task.Until) {
		return engine.AgainAt(next), err
	}
	return engine.Done, err
}

func (s *Payments) check(ctx context.Context, order *payment.Order, p *payment.Payment) error {
	ctx = telemetry.With(ctx, telemetry.IDs{Trade: p.Trade.No})
	client, err := s.Channels.Client(order.Merchant, p.Trade.Channel)
	switch {
	case err != nil:
	case client.Overloaded():
		s.Engine.Log.WarnContext(ctx, "check skipped while the channel is overloaded", telemetry.ChecksSkipped.Count())
	default:
		_, err = s.query(ctx, order, p)
	}
	return channel.OwnError(err)
}
