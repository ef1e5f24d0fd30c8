package erasure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/wire"
)

// tryTime outlasts a try of a webhook, from its claim to the storing of its answer.
const tryTime = 30 * time.Second

// EraseStream erases the events in a record's history, and what endpoints answered to them, since an answer can quote its event.
// sending means that a try is under way, and that the call must be repeated once its answer is stored.
func EraseStream(ctx context.Context, e *engine.Engine, stream string, at time.Time) (sending bool, _ error) {
	err := eachItem(ctx, e.Store, history.OfStream(stream), func(it table.Item) error {
		return e.UpdateKnowing(ctx, map[table.Key]table.Item{it.Key: it}, func(tx *engine.Tx) error { return eraseChange(ctx, tx, it.Key, at) })
	})
	if err != nil {
		return false, err
	}
	err = eachItem(ctx, e.Store, table.Query{Partitions: []string{history.Deliver.ID(stream).Key().Partition}}, func(it table.Item) error {
		id := engine.TaskID(it.Sort)
		if id.Kind() != history.Deliver.Name {
			return nil
		}
		return engine.Ignore(e.UpdateTask(ctx, id, func(task engine.AnyTask) (bool, error) {
			if underWay(task.State(), e.Now()) {
				sending = true
				return false, nil
			}
			return eraseAnswers(task.(*history.DeliveryTask).Delivery.Attempts), nil
		}), table.ErrNotFound)
	})
	return sending, err
}

func eachItem(ctx context.Context, store table.Store, query table.Query, do func(table.Item) error) error {
	query.Limit = math.MaxInt
	items, err := engine.Collect(ctx, store, query)
	for i := 0; err == nil && i < len(items); i++ {
		err = do(items[i])
	}
	return err
}

// underWay knows that a first try makes no claim.
func underWay(t *engine.Task, now time.Time) bool {
	return t.Claimed && now.Sub(t.LastRun) < tryTime || t.LastRun.IsZero() && now.Sub(t.CreatedAt) < tryTime
}

// eraseAnswers leaves the detail of a try that got no answer, which is our own text.
func eraseAnswers(attempts []history.Attempt) (changed bool) {
	for i, attempt := range attempts {
		if attempt.Status != 0 && attempt.Detail != "" {
			attempts[i].Detail, changed = "", true
		}
	}
	return changed
}

func eraseChange(ctx context.Context, tx *engine.Tx, key table.Key, at time.Time) error {
	change, err := history.Changes.Load(ctx, tx, key)
	if err != nil {
		return err
	}
	before := engine.Encode(change)
	err = rewrite(&change.Order, func(order *wire.Order) { order.Erase(at) })
	for i := range change.Events {
		err = errors.Join(err, rewrite(&change.Events[i].Data, (*wire.EventData).Erase))
	}
	if engine.Encode(change) != before {
		history.Changes.Save(tx, &change)
	}
	return err
}

// rewrite refuses a field that it does not know, which it could neither keep nor judge.
func rewrite[T any](frozen *json.RawMessage, erase func(*T)) error {
	if *frozen == nil {
		return nil
	}
	var value T
	strict := json.NewDecoder(bytes.NewReader(*frozen))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&value); err != nil {
		return fmt.Errorf("an event was %w: %w", engine.ErrNewer, err)
	}
	erase(&value)
	*frozen = json.RawMessage(engine.Encode(value))
	return nil
}
