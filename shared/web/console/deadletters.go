package console

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// bulkBudget leaves the last batch time to end before the gateway gives up.
const bulkBudget = 12 * time.Second

type deadLettersView struct {
	wire.List[wire.DeadLetter]
	Count int
	// Until keeps "all" to the dead letters that were counted for the person who asks.
	Until string
}

func (req *request) deadLetters() error {
	ctx, e := req.r.Context(), req.App.Engine
	until := e.Now().Format(time.RFC3339Nano)
	list, listErr := deadletters.List(ctx, e.Store, req.user.Caller, req.pageAsked())
	count, err := deadletters.Count(ctx, e.Store, req.user.Caller)
	if err = cmp.Or(listErr, err); err != nil {
		return err
	}
	return show(req, http.StatusOK, "dead-letters", "nav.dead-letters", deadLettersView{list, count.Count, until})
}

func (req *request) taskID() engine.TaskID { return engine.TaskID(req.r.PathValue("id")) }

func (req *request) deadLetter() error {
	letter, err := deadletters.Get(req.r.Context(), req.App.Engine.Store, req.user.Caller, req.taskID())
	if err != nil {
		return err
	}
	if letter.Event != nil {
		letter.Event.Data = req.user.Readable(letter.Event.Data)
	}
	return show(req, http.StatusOK, "dead-letter", "dead_letter", letter)
}

func (req *request) replay() error {
	_, err := deadletters.Replay(req.r.Context(), req.App.Engine, req.user.Caller, req.taskID())
	return err
}

func (req *request) discard() error {
	_, err := deadletters.Discard(req.r.Context(), req.App.Engine, req.user.Caller, req.taskID())
	return err
}

func (req *request) replayMany() error { return req.changeMany(deadletters.ReplayMany) }

func (req *request) discardMany() error { return req.changeMany(deadletters.DiscardMany) }

func (req *request) changeMany(change func(context.Context, *engine.Engine, access.Caller, wire.DeadLetterSelection) (wire.BulkOutcome, error)) error {
	selection, err := req.selection()
	if err = cmp.Or(req.user.Require(access.Operators), err); err != nil {
		return err
	}
	e := req.App.Engine
	var done, refused, unknown int
	for began := e.Now(); ; {
		outcome, err := change(req.r.Context(), e, req.user.Caller, selection)
		if err != nil {
			return err
		}
		done += len(outcome.Done)
		for _, failure := range outcome.Failed {
			if failure.Unconfirmed {
				unknown++
			} else {
				refused++
			}
		}
		result := flash{req.done, req.text("dead.tally", done, refused, unknown)}
		switch {
		case outcome.NextCursor != nil && e.Now().Sub(began) < bulkBudget:
			selection.Cursor = *outcome.NextCursor
			continue
		case outcome.NextCursor != nil:
			result.Key = "problem.more_left"
		case refused+unknown > 0:
			result.Key = "problem.some_left"
		}
		return ending{flash: result}
	}
}

// selection is all dead letters if a button for all sent its time, and otherwise those that are ticked.
func (req *request) selection() (selection wire.DeadLetterSelection, _ error) {
	if until := req.field("until"); until != "" {
		if selection.All = true; selection.Until.UnmarshalText([]byte(until)) != nil {
			return selection, payment.InvalidField("until", "must be a time")
		}
	} else if selection.IDs = req.r.PostForm["id"]; len(selection.IDs) == 0 {
		return selection, ending{flash: flash{Key: "problem.none_chosen"}}
	}
	return selection, nil
}
