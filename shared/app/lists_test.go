package app_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/app/delivery"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

var stranger = access.Caller{Merchant: "other", Actor: "operator", Role: access.Operator}

func TestDeadFactsAndDeadTasksShareOneList(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	wantKinds := func(caller access.Caller, want ...string) {
		t.Helper()
		var kinds []string
		for _, letter := range must(deadletters.List(ctx, w.store, caller, firstPage))(t).Data {
			kinds = append(kinds, letter.Kind)
		}
		if !slices.Equal(kinds, want) {
			t.Fatalf("the dead letters of %s are %v, want %v", caller.Merchant, kinds, want)
		}
	}
	w.endpoint.status = http.StatusGone
	w.hearPaid("")
	w.awaitWebhooks()
	check(t, w.Engine.UpdateTask(ctx, w.notify(&payment.Closure{}), func(task engine.AnyTask) (bool, error) {
		task.State().Dead = &engine.DeadLetter{At: w.now.Add(time.Second), Class: engine.ClassInternal}
		return true, nil
	}))
	wantKinds(operator, "fact", "delivery")
	wantKinds(stranger)
	w.pass(time.Second)
	wantKinds(operator, "delivery")
}

func TestAnOrdersDeliveriesAreListedApartFromItsOtherTasks(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	order := &orders.Record{Order: w.register()}
	stream := order.ID
	w.hearPaid("")
	w.awaitWebhooks()
	for _, id := range []string{"announce_" + stream + "_9", "expire_" + stream + "_9", "delivery_" + stream + "2_1_0_shop"} {
		check(t, engine.Add(ctx, w.store, engine.TaskItem(new(w.Engine.NewTask(ctx, engine.TaskID(id), operator.Merchant)))))
	}
	if got := must(delivery.List(ctx, w.store, order, firstPage))(t).Data; len(got) != 1 || got[0].Status != wire.DeliveryDelivered {
		t.Errorf("got %+v, want the one that was delivered", got)
	}
	if _, err := delivery.List(ctx, w.store, order, engine.PageRequest{Cursor: "bm9uc2Vuc2U", Limit: 1}); !errors.Is(err, engine.ErrBadCursor) {
		t.Errorf("a made-up cursor gives %v", err)
	}
}

func TestTheAuditLogHasEachActionOnceNewestFirst(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for _, subject := range []string{"first", "second", "third"} {
		w.now = w.now.Add(time.Millisecond)
		check(t, access.Audit(ctx, w.Engine, operator, "event.resent", subject, func() error { return nil }))
	}
	var got []string
	for _, entry := range must(access.AuditEntries(ctx, w.store, operator, access.AuditFilter{}, firstPage))(t).Data {
		if got = append(got, entry.Subject); entry.Outcome != wire.AuditDone {
			t.Errorf("the outcome of %s is %s", entry.Subject, entry.Outcome)
		}
	}
	if theirs := must(access.AuditEntries(ctx, w.store, stranger, access.AuditFilter{}, firstPage))(t).Data; !slices.Equal(got, []string{"third", "second", "first"}) || len(theirs) > 0 {
		t.Errorf("the log has %v, and another merchant's %v", got, theirs)
	}
}
