package formats

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

func incomplete(w *World) bool {
	orders := Must(client.Get[wire.List[wire.Order]](w.T.Context(), w.Operator, "/v1/orders", nil))(w.T)
	refunds := Must(client.Get[wire.List[wire.ListedRefund]](w.T.Context(), w.Operator, "/v1/refunds", nil))(w.T)
	if orders.Incomplete != refunds.Incomplete {
		w.T.Error("only one of the lists says that it is incomplete")
	}
	return orders.Incomplete
}

// wantListed fails unless each list has just what the orders themselves say that it should.
func wantListed(w *World, orderNos []string) {
	t := w.T
	t.Helper()
	want := map[string][]string{}
	for _, orderNo := range orderNos {
		order := Must(w.Operator.Order(t.Context(), orderNo))(t)
		lists := []string{"orders", "orders?status=" + string(order.Status)}
		if order.PaidAt != nil {
			lists = append(lists, "orders?paid_from=1990-01-01")
		}
		for _, refund := range order.Refunds {
			lists = append(lists, "refunds", "refunds?status="+string(refund.Status))
		}
		for _, list := range lists {
			want[list] = append(want[list], orderNo)
		}
	}
	if incomplete(w) || len(want["refunds"]) == 0 {
		t.Errorf("the lists are incomplete, or there is no refund to list")
	}
	for list, numbers := range want {
		target, got := Must(url.Parse("/v1/"+list))(t), []string{}
		for _, row := range Must(client.All[wire.ListedRefund](t.Context(), w.Operator, target.Path, target.Query()))(t) {
			got = append(got, row.OrderNo)
		}
		if difference := cmp.Diff(slices.Sorted(slices.Values(numbers)), slices.Sorted(slices.Values(got))); difference != "" {
			t.Errorf("%s (-want +got):\n%s", list, difference)
		}
	}
}

func TestWhatAnEarlierReleaseStoredIsListedWithNoManualStep(t *testing.T) {
	for _, name := range []string{"v1", "v1-failed-refunds", "v2"} {
		t.Run(name, func(t *testing.T) {
			f := readFixture(t, "testdata/"+name)
			onStack(t, f, func(t *testing.T, w *World) {
				load(w, f)
				if !incomplete(w) {
					t.Error("the lists look complete before anything was added to them")
				}
				// Only the backfill runs, so that no other work rewrites an order.
				w.Cloud.DropQueueSends(true)
				sweep(w)
				w.Cloud.DropQueueSends(false)
				if !incomplete(w) {
					t.Error("the lists look complete while the backfill waits")
				}
				send(w, message{Queue: "ReconcileQueue", Body: `{"id":"W","task":"backfill_lists"}`})
				w.Pass(5 * time.Second)
				wantListed(w, f.orderNos())
				for _, it := range f.Items {
					if it.kind() == "order" || it.kind() == "entry" {
						if now := current(w, it); compact(t, now.Documents["doc"]) != compact(t, it.Documents["doc"]) || !cmp.Equal(now.Numbers, it.Numbers) {
							t.Errorf("%s has changed", it.Strings["pk"])
						}
					}
				}
			})
		})
	}
}

// unlist stores every order and entry as release 0.2 would have.
func unlist(w *World) {
	for _, it := range dumpItems(w) {
		for _, index := range []string{"due", "list"} {
			if slices.Contains([]string{"orders", "refunds", "paid"}, firstWord(it.Strings[index+"_pk"])) {
				delete(it.Strings, index+"_pk")
				delete(it.Strings, index+"_sk")
				loadItem(w, it)
			}
		}
	}
}

// rollBackAndForth leaves the stack two versions on from the one that last looked at the lists.
func rollBackAndForth(w *World) {
	unlist(w)
	state := findItem(w, "lists")
	state.Documents["doc"] = json.RawMessage(`{"deployment":-2,"incomplete":false}`)
	loadItem(w, state)
	check(w.T, w.Cloud.Recycle("CompensateFunction"))
}

func TestTheListsAreMendedAfterARollbackAndACanary(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		var scans atomic.Int64
		w.Cloud.ObserveCalls(func(call localcloud.Call) {
			if call.Operation == "Scan" && call.Function != "" {
				scans.Add(1)
			}
		})
		w.CreatePaid("A")
		w.CreatePaid("B")
		Must(w.Merchant.Refund(t.Context(), "B", wire.CreateRefund{RefundNo: "R", Amount: Price}))(t)
		w.Pass(2 * time.Minute)
		if wantListed(w, []string{"A", "B"}); scans.Load() > 0 {
			t.Errorf("a new stack made %d scans", scans.Load())
		}

		rollBackAndForth(w)
		w.Pass(2 * time.Minute)
		wantListed(w, []string{"A", "B"})

		// The release before still serves a part of the calls.
		unlist(w)
		w.Pass(35 * time.Minute)
		wantListed(w, []string{"A", "B"})
		w.Pass(35 * time.Minute)
		if slices.ContainsFunc(dumpItems(w), func(it item) bool { return strings.HasPrefix(it.Strings["sk"], "backfill") }) {
			t.Error("the backfill has not ended")
		}
	})
}

func TestTheBackfillUndoesNoChangeThatItRaces(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A")
		Must(w.Merchant.Refund(t.Context(), "A", wire.CreateRefund{RefundNo: "R", Amount: 1}))(t)
		w.Pass(2 * time.Minute)
		rollBackAndForth(w)
		var raced atomic.Bool
		w.Cloud.Intercept(func(call localcloud.Call) localcloud.Fault {
			if call.Function == "ReconcileFunction" && call.Operation == "TransactWriteItems" && raced.CompareAndSwap(false, true) {
				if _, err := w.Merchant.Fulfill(t.Context(), "A", wire.Fulfill{}); err != nil {
					t.Error(err)
				}
			}
			return localcloud.Fault{}
		})
		w.Pass(2 * time.Minute)
		if order := w.WantStatus("A", payment.OrderPaid); !raced.Load() || order.FulfilledAt == nil {
			t.Errorf("the race was run: %v; the order is %+v", raced.Load(), order)
		}
		wantListed(w, []string{"A"})
	})
}
