package app_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"daozhang/shared/app/erasure"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (w *world) sellTo(userID, orderNo string) {
	must(w.Payments.CreateOrder(w.t.Context(), operator, payment.Terms{No: orderNo, Amount: 500, Description: "tea", UserID: userID}, "https://pay.test/"))(w.t)
}

func (w *world) wantErasure(id string, status wire.ErasureStatus, orders int) {
	w.t.Helper()
	if got := must(w.Erasures.Get(w.t.Context(), operator, id))(w.t); got.Status != status || got.Orders != orders {
		w.t.Fatalf("the erasure is %+v, want %s with %d orders", got, status, orders)
	}
}

// frozenList answers each query of the list index as it first did, until it is thawed.
type frozenList struct {
	table.Store
	answers map[string][]table.Item
}

func (s *frozenList) Query(ctx context.Context, query table.Query, each func([]table.Item) error) (err error) {
	if query.Index != table.List || s.answers == nil {
		return s.Store.Query(ctx, query, each)
	}
	asked := fmt.Sprint(query)
	if _, known := s.answers[asked]; !known {
		s.answers[asked], err = engine.Collect(ctx, s.Store, query)
	}
	if err != nil {
		return err
	}
	return each(s.answers[asked])
}

func TestAnErasureOutlastsAnIndexThatLags(t *testing.T) {
	w := newWorld(t)
	index := &frozenList{w.store.Store, map[string][]table.Item{}}
	w.store.Store = index
	for i := range 45 {
		w.sellTo("u1", fmt.Sprint("B", i))
	}
	id := must(w.Erasures.Start(t.Context(), operator, "u1"))(t).ID
	w.pass(0)
	// The index still lists the erased orders, and does not yet list one of the same moment as the request.
	w.sellTo("u1", "A1")
	w.pass(9 * time.Second)
	w.wantErasure(id, wire.ErasureRunning, 45)

	index.answers = nil
	w.pass(time.Second)
	w.wantErasure(id, wire.ErasureFinished, 46)
	if order := w.order(); !order.Erased() || order.UserID != "" {
		t.Errorf("the order is %+v", order)
	}
}

func TestAnErasureGoesOnInRoundsUntilEveryStepIsDone(t *testing.T) {
	w := newWorld(t)
	for i := range 1001 {
		w.sellTo("u1", fmt.Sprint("A", i))
	}
	notes := map[string]int{"u1": 3, "u2": 1}
	w.Erasures.Add(func(_ context.Context, e *erasure.Erasure) (bool, error) {
		notes[e.UserID]--
		return notes[e.UserID] > 0, nil
	})
	id := must(w.Erasures.Start(t.Context(), operator, "u1"))(t).ID
	w.pass(time.Minute)
	w.wantErasure(id, wire.ErasureRunning, 1000)
	w.pass(5 * time.Second)
	w.wantErasure(id, wire.ErasureRunning, 1001)
	w.pass(5 * time.Second)
	w.wantErasure(id, wire.ErasureFinished, 1001)
	if notes["u1"] != 0 || notes["u2"] != 1 {
		t.Errorf("the step left %v", notes)
	}
}
