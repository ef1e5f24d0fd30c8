package deadletters

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	// perCall dead letters, sideBySide at a time, take a second or two.
	perCall    = 100
	sideBySide = 10
)

// ReplayMany is Replay for each of a selection.
func ReplayMany(ctx context.Context, e *engine.Engine, caller access.Caller, selection wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return changeMany(ctx, e, caller, selection, Replay, replayable)
}

// DiscardMany is Discard for each of a selection.
func DiscardMany(ctx context.Context, e *engine.Engine, caller access.Caller, selection wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return changeMany(ctx, e, caller, selection, Discard, discardable)
}

type changeOne func(context.Context, *engine.Engine, access.Caller, engine.TaskID) (wire.DeadLetter, error)

// changeMany goes on past a failure. Each dead letter that is tried has its own audit entry.
func changeMany(ctx context.Context, e *engine.Engine, caller access.Caller, selection wire.DeadLetterSelection, act changeOne, allows func(wire.DeadLetter) error) (wire.BulkOutcome, error) {
	outcome := wire.BulkOutcome{Done: []string{}, Failed: []wire.BulkFailure{}}
	if err := cmp.Or(caller.Require(access.Operators), validate(selection)); err != nil {
		return outcome, err
	}
	ids, results := slices.Compact(slices.Sorted(slices.Values(selection.IDs))), make([]error, perCall)
	if selection.All {
		// Those that die again go to the end of the list, where Until keeps them from being met twice.
		query := engine.DeadTasks(caller.Merchant)
		outcome.Until = cmp.Or(selection.Until, e.Now())
		query.Descending, query.Through = false, table.ByTime(outcome.Until, "~")
		page, err := engine.List(ctx, e.Store, query, engine.PageRequest{Cursor: selection.Cursor, Limit: perCall}, engine.DecodeTask)
		if err != nil {
			return outcome, err
		}
		for i, task := range page.Items {
			ids, results[i] = append(ids, string(task.State().ID)), allows(show(task))
		}
		outcome.NextCursor = wire.ListOf(ids, page.Next).NextCursor
	}
	var jobs []func() error
	for i, id := range ids {
		if results[i] == nil {
			jobs = append(jobs, func() error {
				_, results[i] = act(ctx, e, caller, engine.TaskID(id))
				return nil
			})
		}
	}
	for some := range slices.Chunk(jobs, sideBySide) {
		_ = e.Scheduler.Together(some) // each job keeps its own error
	}
	for i, id := range ids {
		switch refusal, refused := errors.AsType[*payment.Error](results[i]); {
		case results[i] == nil:
			outcome.Done = append(outcome.Done, id)
		case refused:
			outcome.Failed = append(outcome.Failed, wire.BulkFailure{ID: id, Error: refusal.Message, Unconfirmed: refusal.Kind == payment.Unavailable})
		default:
			e.Log.ErrorContext(ctx, "a dead letter could not be changed", "task", id, telemetry.Error(results[i]), telemetry.APIErrors.Count())
			outcome.Failed = append(outcome.Failed, wire.BulkFailure{ID: id, Error: "something failed on our side", Unconfirmed: true})
		}
	}
	return outcome, nil
}

func validate(s wire.DeadLetterSelection) error {
	switch {
	case s.All == (len(s.IDs) > 0):
		return payment.InvalidField("ids", "must name some dead letters, or else be left out with all set to true")
	case len(s.IDs) > perCall || slices.ContainsFunc(s.IDs, func(id string) bool { return id == "" || len(id) > engine.MaxIDLength }):
		return payment.InvalidField("ids", "must be at most %d ids of dead letters", perCall)
	case !s.All && (s.Cursor != "" || !s.Until.IsZero()):
		return payment.InvalidField("all", "must be true for cursor or until to be given")
	}
	return nil
}
