// Package erasure removes a person from the tables, and leaves the books as they are.
package erasure

import (
	"context"
	"errors"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	idPrefix = "era_"
	// indexLag is far longer than an index usually takes to list a new record. The last round begins no sooner.
	indexLag = 10 * time.Second
	// roundGap lets one chain of wake-ups outlast a webhook that is under way.
	roundGap = 5 * time.Second
)

// Erasure is the record of erasing one person. Its id is random, and it holds the user id only until it has finished,
// so nothing is left against which a guess could be tested.
type Erasure struct {
	wire.Erasure
	Merchant payment.Merchant `json:"merchant"`
	UserID   string           `json:"user_id,omitzero"`
}

func key(merchant payment.Merchant, id string) table.Key {
	return table.Single("erasure", string(merchant), id)
}

// Stored is how an erasure is stored.
var Stored = engine.Kind[Erasure]{Place: func(e *Erasure) table.Item { return table.Item{Key: key(e.Merchant, e.ID)} }}

var work = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "erase", Queue: engine.ReconcileQueue, Lease: engine.ReconcileLease})

// TaskID is that of the task that does the erasing.
func (e *Erasure) TaskID() engine.TaskID { return work.ID(strings.TrimPrefix(e.ID, idPrefix)) }

// Step erases some of one kind of a person's records, within a minute or so, and says whether any may be left.
// It is called in every round, also after it has said no, so it must find its own place and be harmless twice.
type Step func(ctx context.Context, erasure *Erasure) (more bool, _ error)

// Erasures is the use cases of erasing a person.
type Erasures struct {
	Engine *engine.Engine
	Orders *orders.Orders

	steps []Step
}

// New registers the work of erasing, with the step for orders.
func New(e *engine.Engine, all *orders.Orders, troubles *cases.Cases) *Erasures {
	s := &Erasures{Engine: e, Orders: all}
	work.Handle(e, s.round, troubles.Stalled)
	orders.EraseLateFact.Handle(e, s.eraseLateFact, troubles.Stalled)
	s.Add(s.eraseOrders)
	return s
}

// Add makes step a part of every erasure. None finishes until all steps have nothing left in the same round.
func (s *Erasures) Add(step Step) { s.steps = append(s.steps, step) }

// Start begins to erase what is stored of a user by now. A repeat is another erasure, which does no harm.
func (s *Erasures) Start(ctx context.Context, caller access.Caller, userID string) (wire.Erasure, error) {
	if err := caller.Require(access.Operators); err != nil {
		return wire.Erasure{}, err
	}
	if err := payment.ValidateUserID(userID); err != nil {
		return wire.Erasure{}, err
	}
	erasure := Erasure{wire.Erasure{ID: idPrefix + s.Engine.NewID(), Status: wire.ErasureRunning, RequestedBy: caller.Actor, RequestedAt: s.Engine.Now()}, caller.Merchant, userID}
	return erasure.Erasure, access.Audit(ctx, s.Engine, caller, "user.erased", erasure.ID, func() error {
		return s.Engine.Update(ctx, func(tx *engine.Tx) error {
			// The id is new, so a record that is there is this one, whose write landed and was sent again.
			if _, err := Stored.Load(ctx, tx, key(caller.Merchant, erasure.ID)); !errors.Is(err, table.ErrNotFound) {
				return err
			}
			Stored.Save(tx, &erasure)
			tx.Start(new(s.Engine.NewTask(ctx, erasure.TaskID(), caller.Merchant)))
			return nil
		})
	})
}

// Get says how far an erasure has come.
func (s *Erasures) Get(ctx context.Context, caller access.Caller, id string) (wire.Erasure, error) {
	if err := caller.Require(access.Staff); err != nil {
		return wire.Erasure{}, err
	}
	if !strings.HasPrefix(id, idPrefix) || len(id) != len(idPrefix)+payment.IDLength {
		return wire.Erasure{}, payment.Missing("erasure", id)
	}
	erasure, err := Stored.Get(ctx, s.Engine.Store, key(caller.Merchant, id))
	return erasure.Erasure, engine.Missing(err, "erasure", id)
}

// round takes every step once, and stores the progress even of one that failed.
func (s *Erasures) round(ctx context.Context, task *engine.Task) (engine.Next, error) {
	tx, began := s.Engine.Begin(), s.Engine.Now()
	erasure, err := Stored.Load(ctx, tx, key(task.Merchant, idPrefix+task.ID.Group()))
	if err != nil || erasure.Status == wire.ErasureFinished {
		return engine.Done, err
	}
	unfinished := false
	for _, step := range s.steps {
		more, failed := step(ctx, &erasure)
		unfinished, err = unfinished || more, errors.Join(err, failed)
	}
	next := engine.Done
	switch listed := erasure.RequestedAt.Add(indexLag); {
	case unfinished || err != nil:
		next = s.Engine.AgainIn(roundGap)
	case began.Before(listed):
		next = engine.AgainAt(listed)
	default:
		erasure.UserID, erasure.Status, erasure.FinishedAt = "", wire.ErasureFinished, s.Engine.Now()
	}
	Stored.Save(tx, &erasure)
	return next, errors.Join(err, tx.Commit(ctx))
}
