package orders

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// Releases 0.1 and 0.2 store orders and entries with no place in the lists, and take that place away from any that they rewrite.
// The backfill scans the ledger and gives it to them. It changes no document and no version.

const (
	itemsPerScan = 1000
	// A slice ends at whichever of these comes first, so that a day's reconciliation gets its turn.
	scansPerSlice = 2000
	sliceTime     = 4 * time.Minute
	parallelMends = 16
	// lastPassAfter outlasts a canary, during which the release before goes on writing.
	lastPassAfter = 30 * time.Minute
)

// ListState is whether the lists hold every order and refund.
type ListState struct {
	// Deployment is the version of the function that last looked. Lambda counts them, and uses none twice.
	Deployment int  `json:"deployment"`
	Incomplete bool `json:"incomplete"`
	// Backfill tells the backfill that may say so from one that it has replaced.
	Backfill string `json:"backfill,omitzero"`
}

var (
	listStateKey = table.Single("lists")
	// firstDayKey is of an item that every release stores soon after it is first deployed.
	firstDayKey = table.Single("first-day")

	// ListStates is how the one ListState is stored.
	ListStates = engine.Kind[ListState]{Place: func(*ListState) table.Item { return table.Item{Key: listStateKey} }}
)

// BackfillTask passes over the ledger until it finds nothing to mend, and once more after lastPassAfter.
type BackfillTask struct {
	engine.Task
	Backfill string `json:"backfill"`
	// AfterPartition and AfterSort are the key that the pass has reached.
	AfterPartition string `json:"after_pk,omitzero"`
	AfterSort      string `json:"after_sk,omitzero"`
	Mended         int    `json:"mended,omitzero"`
	LastPass       bool   `json:"last_pass,omitzero"`
}

// Backfill is the task that adds to the lists what another release stored.
var Backfill = engine.DefineTask[BackfillTask](engine.TaskSpec{Name: "backfill", Queue: engine.ReconcileQueue, Lease: engine.ReconcileLease})

// NoteDeployment starts the backfill if a release that keeps no lists may have run: if the stack is not new and has no ListState,
// or if a version was deployed that did not note itself, as in a rollback. It must be called before the stack's first day is stored.
func (s *Orders) NoteDeployment(ctx context.Context, version int) error {
	return s.Engine.Update(ctx, func(tx *engine.Tx) error {
		state, err := ListStates.Load(ctx, tx, listStateKey)
		unlisted := max(version-state.Deployment, state.Deployment-version) > 1
		if errors.Is(err, table.ErrNotFound) {
			_, err = s.Engine.Store.Get(ctx, firstDayKey)
			unlisted, err = err == nil, engine.Ignore(err, table.ErrNotFound)
		} else if version == state.Deployment || version == state.Deployment-1 {
			return err
		}
		if state.Deployment = version; unlisted {
			state.Incomplete, state.Backfill = true, s.Engine.NewID()
			tx.Start(&BackfillTask{Task: s.Engine.NewTask(ctx, Backfill.ID("lists"), payment.DefaultMerchant), Backfill: state.Backfill})
		}
		ListStates.Save(tx, &state)
		return err
	})
}

// backfilling is also true between an upgrade and the first sweep after it.
func (s *Orders) backfilling(ctx context.Context) (bool, error) {
	it, _, err := engine.GetFirst(ctx, s.Engine.Store, []table.Key{listStateKey, firstDayKey})
	if err != nil || it.Key == firstDayKey {
		return err == nil, engine.Ignore(err, table.ErrNotFound)
	}
	state, err := ListStates.Decode(it)
	return state.Incomplete, err
}

func (s *Orders) backfill(ctx context.Context, task *BackfillTask) (engine.Next, error) {
	until := s.Engine.Now().Add(sliceTime)
	for scans := 0; scans < scansPerSlice && s.Engine.Now().Before(until); scans++ {
		items, next, err := s.Engine.Store.Scan(ctx, Key("").Sort, table.Key{Partition: task.AfterPartition, Sort: task.AfterSort}, itemsPerScan)
		if err != nil {
			return engine.Done, err
		}
		mended, err := s.listAll(ctx, items)
		if task.Mended += mended; err == nil && task.LastPass && task.Mended > 0 {
			err = s.setIncomplete(ctx, task, true)
			task.LastPass = err != nil
		}
		if err != nil {
			return engine.Done, err
		}
		if task.AfterPartition, task.AfterSort = next.Partition, next.Sort; next == (table.Key{}) {
			return s.endPass(ctx, task)
		}
	}
	return s.Engine.AgainIn(0), nil
}

func (s *Orders) endPass(ctx context.Context, task *BackfillTask) (engine.Next, error) {
	s.Engine.Log.InfoContext(ctx, "lists checked", "orders_added", task.Mended)
	switch {
	case task.Mended > 0:
		task.Mended = 0
		return s.Engine.AgainIn(0), nil
	case task.LastPass:
		return engine.Done, nil
	}
	err := s.setIncomplete(ctx, task, false)
	task.LastPass = err == nil
	return s.Engine.AgainIn(lastPassAfter), err
}

func (s *Orders) setIncomplete(ctx context.Context, task *BackfillTask, incomplete bool) error {
	return s.Engine.Update(ctx, func(tx *engine.Tx) error {
		state, err := ListStates.Load(ctx, tx, listStateKey)
		if err == nil && state.Backfill == task.Backfill {
			state.Incomplete = incomplete
			ListStates.Save(tx, &state)
		}
		return engine.Ignore(err, table.ErrNotFound)
	})
}

func (s *Orders) listAll(ctx context.Context, items []table.Item) (int, error) {
	var mended atomic.Int64
	var mending errgroup.Group
	mending.SetLimit(parallelMends)
	for _, it := range items {
		mending.Go(func() error {
			unlisted, err := s.list(ctx, it)
			if unlisted {
				mended.Add(1)
			}
			// An order that has changed since the scan is left to the next pass, which there now is.
			return engine.Ignore(err, table.ErrConflict)
		})
	}
	err := mending.Wait()
	return int(mended.Load()), err
}

// list gives an order and its entries their places, if they lack them and the order has not changed since it was read.
func (s *Orders) list(ctx context.Context, it table.Item) (unlisted bool, _ error) {
	record, err := Stored.Decode(it)
	if it.Newer || err != nil {
		// A later release lists what it stores.
		return false, engine.Ignore(err, engine.ErrNewer)
	}
	entries, err := journal.Unlisted(ctx, s.Engine.Store, &record.Order)
	place := Stored.Place(&record).Due
	if placed := !record.TasksAt.IsZero() || place.StoredAs(it.Due); err != nil || placed && len(entries) == 0 {
		return false, err
	}
	it.Due = place
	// A transaction takes 100 writes.
	for first := true; err == nil && (first || len(entries) > 0); first = false {
		writes := []table.Write{{Item: it, If: table.SameVersion}}
		for _, entry := range entries[:min(len(entries), 99)] {
			writes = append(writes, table.Write{Item: entry})
		}
		entries, err = entries[len(writes)-1:], s.Engine.Store.Write(ctx, writes...)
	}
	return true, err
}
