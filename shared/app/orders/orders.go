// Package orders is the one place where an order is stored, with its payments and refunds. It loads the order,
// has package payment decide, and commits all that follows. It calls no channel.
package orders

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// maxKeptChanges covers an order's usual life. Each makes every later write of the order larger.
const maxKeptChanges = 8

// Orders is the use cases of orders.
type Orders struct {
	Engine *engine.Engine
	Policy payment.Policy
	// Channels are those at which a search looks for a number.
	Channels []payment.Channel
	// Followers keep other records in step with an order, such as the invoice that it pays.
	Followers []Follower
}

// Step is one change of an order.
type Step struct {
	payment.Decision
	Before  *payment.Order
	Actor   payment.Actor
	Command payment.Command
}

// Follower adds to the transaction that changes an order, and may refuse the change. What it sets in about goes with each of the events.
type Follower func(ctx context.Context, tx *engine.Tx, step Step, about *wire.EventData) error

// New registers the orders' deadlines, and the facts about money.
func New(e *engine.Engine, policy payment.Policy, channels []payment.Channel, inbox *intake.Inbox) *Orders {
	s := &Orders{Engine: e, Policy: policy, Channels: channels}
	for _, news := range []payment.News{&payment.Receipt{}, &payment.Closure{}, &payment.RefundReport{}} {
		inbox.Handle(news, s.applyFact)
	}
	inbox.SubjectKey = Key
	workTasks[payment.WorkExpire].Handle(e, s.passDeadlines, s.stalled)
	workTasks[payment.WorkFulfillBy].Handle(e, s.passDeadlines, s.stalled)
	StoreTasks.Handle(e, s.storeTasks, nil)
	Backfill.Handle(e, s.backfill, nil)
	return s
}

// Get reads an order, or says that there is none.
func (s *Orders) Get(ctx context.Context, merchant payment.Merchant, orderNo string) (payment.Order, error) {
	record, err := Get(ctx, s.Engine.Store, merchant, orderNo)
	return record.Order, err
}

// Load is Get for an order that tx may change.
func (s *Orders) Load(ctx context.Context, tx *engine.Tx, merchant payment.Merchant, orderNo string) (Record, error) {
	record, err := Stored.Load(ctx, tx, Keys(merchant, orderNo)...)
	return record, engine.Missing(err, "order", orderNo)
}

// NewRecord returns an order that is not stored yet. checkoutBase is what its token is appended to.
func (s *Orders) NewRecord(merchant payment.Merchant, terms payment.Terms, checkoutBase string) Record {
	token := payment.Locator(merchant, terms.No) + s.Engine.Random()
	record := Record{Order: payment.NewOrder(merchant, terms, s.Engine.NewID(), token, checkoutBase+token, s.Engine.Now())}
	if at := record.CreatedAt.Add(tasksPutOffFor); at.Before(record.ExpiresAt) {
		record.TasksAt = at
	}
	return record
}

// History lists every change of an order, oldest first.
func History(ctx context.Context, store table.Store, r *Record, request engine.PageRequest) (wire.List[wire.HistoryEntry], error) {
	page, err := history.List(ctx, store, r.ID, r.Changes, request)
	if err != nil {
		return wire.List[wire.HistoryEntry]{}, err
	}
	return describe(ctx, store, &r.Order, page)
}

// Close cancels an unpaid order.
func (s *Orders) Close(ctx context.Context, caller access.Caller, orderNo string) (payment.Order, error) {
	if err := caller.Require(access.Sellers); err != nil {
		return payment.Order{}, err
	}
	return s.Command(ctx, caller, orderNo, payment.Cancel{}, orderNo)
}

// Fulfill records that the goods were granted.
func (s *Orders) Fulfill(ctx context.Context, caller access.Caller, orderNo, reference string) (payment.Order, error) {
	if err := caller.Require(access.Sellers); err != nil {
		return payment.Order{}, err
	}
	return s.Decide(ctx, caller.Merchant, orderNo, caller.Actor, payment.Fulfill{Reference: reference})
}

// Command is DecideFor with an audit. What a person asks for is filed under subject.
func (s *Orders) Command(ctx context.Context, caller access.Caller, orderNo string, command payment.Command, subject string) (order payment.Order, _ error) {
	err := access.AuditStaff(ctx, s.Engine, caller, command.Action(), subject, func() (err error) {
		order, err = s.DecideFor(ctx, caller, orderNo, command)
		return err
	})
	return order, err
}

// DecideFor is Decide for a caller whose role has been checked. Any refund that the command reserves counts against their limit.
func (s *Orders) DecideFor(ctx context.Context, caller access.Caller, orderNo string, command payment.Command) (order payment.Order, _ error) {
	err := s.Engine.Update(ctx, func(tx *engine.Tx) error {
		record, err := s.Load(ctx, tx, caller.Merchant, orderNo)
		if err == nil {
			order, err = s.DecideIn(ctx, tx, record, caller.Actor, command)
		}
		if err != nil || len(order.Refunds) == len(record.Refunds) {
			return err
		}
		refund := order.Refunds[len(record.Refunds)]
		return access.CountRefund(ctx, tx, caller, refund.Amount, order.Payments[refund.Payment].Currency())
	})
	return order, err
}

// Decide applies one command to a stored order, and returns the order after it.
func (s *Orders) Decide(ctx context.Context, merchant payment.Merchant, orderNo string, actor payment.Actor, command payment.Command) (payment.Order, error) {
	return s.DecideKnowing(ctx, nil, merchant, orderNo, actor, command)
}

// DecideKnowing is Decide for a command that is sure to change an order which has just been saved.
func (s *Orders) DecideKnowing(ctx context.Context, saved map[table.Key]table.Item, merchant payment.Merchant, orderNo string, actor payment.Actor, command payment.Command) (order payment.Order, _ error) {
	err := s.Engine.UpdateKnowing(ctx, saved, func(tx *engine.Tx) error {
		record, err := s.Load(ctx, tx, merchant, orderNo)
		if err == nil {
			order, err = s.DecideIn(ctx, tx, record, actor, command)
		}
		return err
	})
	return order, err
}

// DecideIn is Decide for an order that is new, or that tx has loaded.
func (s *Orders) DecideIn(ctx context.Context, tx *engine.Tx, record Record, actor payment.Actor, command payment.Command) (payment.Order, error) {
	ctx, before := record.Label(ctx), record.Order
	decision, err := payment.Decide(before, command, actor, s.Policy, s.Engine.Now())
	if err != nil || !decision.Changed {
		return before, err
	}
	step, about := Step{decision, &before, actor, command}, wire.EventData{}
	for _, follow := range s.Followers {
		if err := follow(ctx, tx, step, &about); err != nil {
			return before, err
		}
	}
	record.Order = decision.Order
	order := &record.Order
	if start, starts := command.(payment.StartPayment); starts && len(order.Payments) > len(before.Payments) {
		// A number needs an item unless it names its order.
		if ref := order.Payments[len(before.Payments)].Trade; order.Locator == "" || start.Intent.Method.External() {
			start.Trade.Merchant, start.Trade.Ref = order.Merchant, ref
			Trades.Save(tx, new(start.Trade.Bind(order.No)))
		}
	}
	journal.UpdateOrder(tx, &before, order)
	for _, c := range decision.Cases {
		cases.Stored.Put(tx, &c)
	}
	for _, work := range decision.Start {
		if !record.putsOff(work.Kind) {
			startWork(ctx, tx, order, work)
		}
	}
	for _, key := range decision.Stop {
		if !record.putsOff(key.Kind) {
			tx.Stop(WorkID(order, key))
		}
	}
	if order.Status != payment.OrderWaiting {
		record.TasksAt = time.Time{}
	}
	if change, metrics := changeOf(&step, about); change.Events == nil && order.Locator != "" && len(record.Changes) < maxKeptChanges {
		record.Changes = append(slices.Clip(record.Changes), history.Keep(ctx, tx, change, metrics...))
	} else {
		history.Record(ctx, tx, change, metrics...)
	}
	Stored.Save(tx, &record)
	return decision.Order, nil
}

func changeOf(step *Step, about wire.EventData) (_ history.Change, metrics []telemetry.Metric) {
	order := &step.Order
	change := history.Change{Stream: order.ID, Version: order.Version, Merchant: order.Merchant, Actor: step.Actor, Action: step.Command.Action()}
	switch command := step.Command.(type) {
	case payment.ApplyFact:
		change.Fact, change.Source = intake.FactID(command.Fact), command.Fact.Source
	case payment.Fulfill:
		if order.Credited() == nil {
			metrics = append(metrics, telemetry.FulfilledUnpaid)
		}
	}
	if order.Invoice != "" && order.Credited() != nil && step.Before.Credited() == nil {
		metrics = append(metrics, telemetry.OrdersPaid)
	}
	if order.Version == 1 {
		change.Action, metrics = payment.Open{}.Action(), append(metrics, telemetry.OrdersCreated)
	}
	for _, event := range step.Events {
		data := about
		if event.Refund != nil {
			data.Refund = new(wire.RefundOf(order, event.Refund))
		}
		if event.Case != nil {
			data.Case = new(wire.CaseOf(order, event.Case))
		}
		if event.Type == payment.EventCaseOpened && event.Case.Kind.Uncredited() {
			metrics = append(metrics, telemetry.PaymentsUncredited)
		}
		change.Events = append(change.Events, history.NewEvent(event.Type, data))
	}
	if change.Events != nil {
		change.Order = json.RawMessage(engine.Encode(wire.OrderOf(order)))
	}
	return change, metrics
}
