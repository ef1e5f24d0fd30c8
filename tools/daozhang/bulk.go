package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"daozhang/shared/wire"
	"daozhang/tools/client"
)

// bulkOutcome is the JSON of an action on several things. Each id is in exactly one of its lists.
type bulkOutcome struct {
	Done     []string      `json:"done"`
	Skipped  []bulkFailure `json:"skipped"`
	Failed   []bulkFailure `json:"failed"`
	NotTried []string      `json:"not_tried"`
}

type bulkFailure = wire.BulkFailure

func newBulkOutcome() bulkOutcome {
	return bulkOutcome{Done: []string{}, Skipped: []bulkFailure{}, Failed: []bulkFailure{}, NotTried: []string{}}
}

// skipped is the error of an action that rightly left its thing alone.
type skipped struct{ reason string }

func (s skipped) Error() string { return s.reason }

// maxUnanswered failures in a row mean that the stack is down, and the rest would only time out one by one.
const maxUnanswered = 5

// inBulk acts on each id in turn and reports progress. It goes on past a failure, unless the rest would fail alike.
func inBulk[Answer any](inv invocation, participle string, ids []string, act func(context.Context, string) (Answer, error)) error {
	outcome := newBulkOutcome()
	unanswered := 0
	for i, id := range ids {
		_, err := act(inv.Context(), id)
		refusal, answered := errors.AsType[*client.Error](err)
		_, skip := errors.AsType[skipped](err)
		if unanswered++; err == nil || answered || skip {
			unanswered = 0
		}
		var words string
		switch {
		case err == nil:
			outcome.Done, words = append(outcome.Done, id), participle
		case skip:
			outcome.Skipped, words = append(outcome.Skipped, bulkFailure{ID: id, Error: err.Error()}), "skipped: "+err.Error()
		case answered && refusal.Status < http.StatusInternalServerError:
			outcome.Failed, words = append(outcome.Failed, bulkFailure{ID: id, Error: err.Error()}), "refused: "+err.Error()
		default:
			outcome.Failed = append(outcome.Failed, bulkFailure{ID: id, Error: err.Error(), Unconfirmed: true})
			words = fmt.Sprintf("may or may not be %s: %v", participle, err)
		}
		printNote(inv.Command, "[%d/%d] %s %s", i+1, len(ids), id, words)
		if answered && holdsForAll(refusal) || unanswered == maxUnanswered || err != nil && inv.Context().Err() != nil {
			outcome.NotTried = ids[i+1:]
			break
		}
	}
	return outcome.report(inv, participle)
}

func (o bulkOutcome) report(inv invocation, participle string) error {
	err := present(inv, o, func(out io.Writer, outcome bulkOutcome) error {
		summary := fmt.Sprintf("%d of %d %s", len(o.Done), len(o.Done)+len(o.Skipped)+len(o.Failed)+len(o.NotTried), participle)
		if len(outcome.Skipped) > 0 {
			summary += fmt.Sprintf(", %d skipped", len(outcome.Skipped))
		}
		_, err := fmt.Fprintln(out, summary+".")
		return err
	})
	return cmp.Or(err, o.shortfall(participle))
}

// holdsForAll reports whether a refusal is of the key, a setting or a flag, and not of the one thing.
func holdsForAll(refusal *client.Error) bool {
	return refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden || refusal.Code == "not_configured" || refusal.Field == "endpoint"
}

func (o bulkOutcome) shortfall(participle string) error {
	switch {
	case len(o.NotTried) > 0:
		return fmt.Errorf("%d refused or unconfirmed, and the last %d were not tried", len(o.Failed), len(o.NotTried))
	case len(o.Failed) > 0:
		return fmt.Errorf("%d refused or unconfirmed", len(o.Failed))
	case len(o.Done) == 0 && len(o.Skipped) > 0:
		return fmt.Errorf("nothing was %s", participle)
	}
	return nil
}
