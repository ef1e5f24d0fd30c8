package cases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	idPrefix  = "case_"
	reviewGap = 5 * time.Minute
)

// Action is one way to end a standalone case. It changes the record that the case is about, in the transaction that resolves it.
type Action func(ctx context.Context, tx *engine.Tx, c *payment.Case) error

// Define gives a kind of standalone case its own actions. Any case can also be dismissed.
func (s *Cases) Define(kind payment.CaseKind, actions map[payment.CaseAction]Action) {
	s.actions[kind] = actions
}

// ID is the same whenever the same trouble is met again, so it opens one case.
// It also names the case's stream, so two merchants with the same subject must get different ones.
func (s *Cases) ID(merchant payment.Merchant, kind payment.CaseKind, subject string) string {
	parts := []string{string(s.Mark), string(kind), subject}
	if merchant != payment.DefaultMerchant {
		parts = append(parts, string(merchant))
	}
	return idPrefix + payment.Digest(payment.IDLength, parts...)
}

// StreamOf names a standalone case's history and its tasks.
func StreamOf(id string) string { return strings.TrimPrefix(id, idPrefix) }

// OpenIn opens a standalone case as part of tx, unless there has been one of that kind and subject. It returns the one that counts.
func (s *Cases) OpenIn(ctx context.Context, tx *engine.Tx, c payment.Case) (payment.Case, error) {
	c.ID, c.OpenedAt = s.ID(c.Merchant, c.Kind, c.Subject), s.Engine.Now()
	if stored, err := Stored.Load(ctx, tx, Key(c.Merchant, c.ID)); !errors.Is(err, table.ErrNotFound) {
		return stored, err
	}
	s.save(ctx, tx, payment.ActorSystem, &c)
	return c, nil
}

// Open is OpenIn with a transaction of its own.
func (s *Cases) Open(ctx context.Context, c payment.Case) (stored payment.Case, _ error) {
	err := s.Engine.Update(ctx, func(tx *engine.Tx) (err error) {
		stored, err = s.OpenIn(ctx, tx, c)
		return err
	})
	return stored, err
}

// Clear resolves a standalone case whose cause has gone, if it exists and is open.
func (s *Cases) Clear(ctx context.Context, merchant payment.Merchant, id, note string) error {
	return s.Engine.Update(ctx, func(tx *engine.Tx) error {
		c, err := Stored.Load(ctx, tx, Key(merchant, id))
		if err == nil && c.Status() == payment.CaseOpen {
			c.Resolution = payment.Resolution{Action: payment.ActionCleared, By: payment.ActorSystem, At: s.Engine.Now(), Note: note}
			s.save(ctx, tx, payment.ActorSystem, &c)
		}
		return engine.Ignore(err, table.ErrNotFound)
	})
}

func (s *Cases) resolveStandalone(ctx context.Context, caller access.Caller, command payment.ResolveCase) (shown wire.Case, _ error) {
	err := s.Engine.Update(ctx, func(tx *engine.Tx) error {
		c, err := Stored.Load(ctx, tx, Key(caller.Merchant, command.ID))
		if err != nil {
			return err
		}
		act := s.actions[c.Kind][command.Choice]
		changed, err := command.Standalone(&c, act != nil, caller.Actor, s.Engine.Now())
		if shown = s.showStandalone(&c); !changed {
			return err
		}
		if s.save(ctx, tx, caller.Actor, &c); act != nil {
			return act(ctx, tx, &c)
		}
		return nil
	})
	return shown, err
}

func (s *Cases) showStandalone(c *payment.Case) wire.Case {
	shown := wire.CaseOf(&payment.Order{}, c)
	if c.Status() == payment.CaseOpen {
		shown.Actions = append(slices.Sorted(maps.Keys(s.actions[c.Kind])), shown.Actions...)
	}
	return shown
}

// save is called twice in a case's life, which gives its stream two versions.
func (s *Cases) save(ctx context.Context, tx *engine.Tx, actor payment.Actor, c *payment.Case) {
	stream, version, event := StreamOf(c.ID), 1, payment.EventCaseOpened
	if c.Status() == payment.CaseResolved {
		version, event = 2, payment.EventCaseResolved
	}
	Stored.Save(tx, c)
	history.Record(ctx, tx, history.Change{
		Stream: stream, Version: version, Merchant: c.Merchant, Actor: actor, Action: string(event),
		Events: []history.Event{history.NewEvent(event, wire.EventData{Case: new(s.showStandalone(c))})},
	})
	switch {
	// A case about a refund outlives the task that gave up on it, and is left to a person.
	case c.Kind != payment.CaseStuck || c.RefundNo != "":
	case c.Status() == payment.CaseOpen:
		task := s.Engine.NewTask(ctx, review.ID(stream), c.Merchant)
		task.Due = task.Due.Add(reviewGap)
		tx.Start(&task)
	default:
		tx.Stop(review.ID(stream))
	}
}

// StalledReason is that of the case about a task whose runs keep dying.
func StalledReason(id engine.TaskID) string {
	return fmt.Sprintf("task %s keeps stopping part-way; it is tried hourly", id)
}

// Stalled opens the case about a task whose runs keep dying. It is for engine.TaskKind.Handle.
func (s *Cases) Stalled(ctx context.Context, task engine.AnyTask) error {
	t := task.State()
	_, err := s.Open(ctx, payment.Case{Merchant: t.Merchant, Kind: payment.CaseStuck, Subject: string(t.ID), TradeNo: t.IDs.Trade, Reason: StalledReason(t.ID)})
	return err
}

// review resolves the case about a stalled task, once that task runs properly again.
var review = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "review", Queue: engine.ChannelQueue})

// reviewStuckCase makes certain that a case ends with its cause. The write that ends a task cannot also resolve
// the case, so a run that dies between the two would leave it open for ever.
func (s *Cases) reviewStuckCase(ctx context.Context, own *engine.Task) (engine.Next, error) {
	c, err := Stored.Get(ctx, s.Engine.Store, Key(own.Merchant, idPrefix+own.ID.Group()))
	if err != nil {
		return engine.Done, err
	}
	task, err := engine.LoadTask(ctx, s.Engine.Store, engine.TaskID(c.Subject))
	mended := errors.Is(err, table.ErrNotFound)
	if err == nil {
		// A replay also takes a task off the dead letters, but leaves it due until it has run.
		t := task.State()
		mended = t.Dead == nil && !t.Claimed && t.Failure == engine.Failure{} && t.Due.After(s.Engine.Now())
	}
	if mended {
		return engine.Done, s.Clear(ctx, c.Merchant, c.ID, "the task no longer stalls")
	}
	return s.Engine.AgainIn(engine.Backoff(s.Engine.Now().Sub(own.CreatedAt), reviewGap, 30*time.Minute)), err
}
