// Package deadletters lists the tasks that ran out of tries, and lets a person replay or discard them.
package deadletters

import (
	"context"
	"fmt"
	"math"

	"daozhang/shared/app/access"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// List lists dead letters, newest first.
func List(ctx context.Context, store table.Store, caller access.Caller, request engine.PageRequest) (list wire.List[wire.DeadLetter], _ error) {
	if err := caller.Require(access.Staff); err != nil {
		return list, err
	}
	page, err := engine.List(ctx, store, engine.DeadTasks(caller.Merchant), request, engine.DecodeTask)
	if err != nil {
		return list, err
	}
	list = wire.ListOf(engine.Map(page, func(task *engine.AnyTask) wire.DeadLetter { return show(*task) }))
	var eventIDs []string
	for _, letter := range list.Data {
		eventIDs = append(eventIDs, letter.EventID)
	}
	types, err := history.TypesOf(ctx, store, eventIDs)
	for i, id := range eventIDs {
		list.Data[i].EventType = types[id]
	}
	return list, engine.Ignore(err, engine.ErrNewer)
}

// Count reads only the index, so it can lag.
func Count(ctx context.Context, store table.Store, caller access.Caller) (wire.Count, error) {
	if err := caller.Require(access.Staff); err != nil {
		return wire.Count{}, err
	}
	query := engine.DeadTasks(caller.Merchant)
	query.Limit = math.MaxInt
	hits, err := engine.Collect(ctx, store, query)
	return wire.Count{Count: len(hits)}, err
}

// Get reads one dead letter, with the notification or the event that it carries.
func Get(ctx context.Context, store table.Store, caller access.Caller, id engine.TaskID) (letter wire.DeadLetter, _ error) {
	task, err := find(ctx, store, caller, access.Staff, id)
	if err != nil {
		return letter, err
	}
	if letter = show(task); letter.EventID != "" {
		event, err := history.GetEvent(ctx, store, caller.Merchant, letter.EventID)
		letter.Event, letter.EventType = &event, event.Type
		return letter, err
	}
	if id.Kind() == intake.ApplyTask.Name {
		// The request comes back even when the fact beside it is what cannot be read.
		record, err := intake.Get(ctx, store, id)
		if letter.Request = (*wire.Request)(record.Request); letter.Request == nil {
			return letter, err
		}
	}
	return letter, nil
}

// Replay runs a dead letter again under its own id, with a full set of tries.
func Replay(ctx context.Context, e *engine.Engine, caller access.Caller, id engine.TaskID) (wire.DeadLetter, error) {
	return change(ctx, e, caller, id, "dead_letter.replayed", replayable, func(task *engine.Task) {
		task.Due, task.Tries, task.Stalls, task.ReplayedBy = e.Now(), 0, 0, caller.Actor
	})
}

func replayable(letter wire.DeadLetter) error {
	if engine.TaskID(letter.ID).Spec().Queue == "" {
		return &payment.Error{Kind: payment.Conflict, Code: "not_replayable", Message: "this message names no work to run; discard it"}
	}
	return nil
}

// Discard gives up on a delivery or an unreadable message. Work that records or moves money cannot be given up.
func Discard(ctx context.Context, e *engine.Engine, caller access.Caller, id engine.TaskID) (wire.DeadLetter, error) {
	return change(ctx, e, caller, id, "dead_letter.discarded", discardable, func(task *engine.Task) { task.DiscardedBy = caller.Actor })
}

func discardable(letter wire.DeadLetter) error {
	if letter.Endpoint == "" && !letter.NextTryAt.IsZero() {
		return &payment.Error{Kind: payment.Conflict, Code: "not_discardable", Message: fmt.Sprintf("%s is still being tried, and leaves this list when it succeeds", letter.ID)}
	}
	return nil
}

// change takes a dead letter off the list, if it allows that, and lets act say what becomes of its task.
func change(ctx context.Context, e *engine.Engine, caller access.Caller, id engine.TaskID, action string, allows func(wire.DeadLetter) error, act func(*engine.Task)) (letter wire.DeadLetter, _ error) {
	if _, err := find(ctx, e.Store, caller, access.Operators, id); err != nil {
		return letter, err
	}
	err := access.Audit(ctx, e, caller, action, string(id), func() error {
		err := e.UpdateTask(ctx, id, func(task engine.AnyTask) (bool, error) {
			if task.State().Dead == nil {
				return false, table.ErrNotFound
			}
			letter = show(task)
			if err := allows(letter); err != nil {
				return false, err
			}
			task.State().End()
			act(task.State())
			letter.NextTryAt = task.State().Due
			return true, nil
		})
		return engine.Missing(err, "dead letter", string(id))
	})
	return letter, err
}

func find(ctx context.Context, store table.Store, caller access.Caller, roles []access.Role, id engine.TaskID) (task engine.AnyTask, _ error) {
	if err := caller.Require(roles); err != nil {
		return nil, err
	}
	it, err := store.Get(ctx, id.Key())
	if err == nil {
		task, err = engine.DecodeTask(it)
	}
	if err == nil && (task.State().Dead == nil || task.State().Merchant != caller.Merchant) {
		err = table.ErrNotFound
	}
	return task, engine.Missing(err, "dead letter", string(id))
}

func show(task engine.AnyTask) wire.DeadLetter {
	t := task.State()
	letter := wire.DeadLetter{
		ID: string(t.ID), Kind: t.ID.Kind(), ErrorClass: string(t.Dead.Class), Error: t.Dead.Message,
		DeadAt: t.Dead.At, NextTryAt: t.Due, OrderNo: t.IDs.Order, OutTradeNo: t.IDs.Trade,
	}
	if sending, is := task.(*history.DeliveryTask); is {
		letter.EventID, letter.Endpoint = sending.Delivery.Event.ID(), sending.Delivery.Endpoint
		if sending.Delivery.Attempts != nil {
			letter.Attempts = sending.Delivery.ShowAttempts()
		}
	}
	return letter
}
