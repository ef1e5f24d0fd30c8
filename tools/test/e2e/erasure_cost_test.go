package e2e_test

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

var erasedOrders = flag.Int("erased-orders", 40, "how many paid orders the larger of the timed erasures has")

// The clock is virtual, and each of the erasure's calls to DynamoDB is given 10 ms of it.
func TestAnErasureCostsNoMoreForEachOrderWhenThereAreMany(t *testing.T) {
	const callTime, mostCallsAnOrder, mostOtherCalls = 10 * time.Millisecond, 14, 25
	Run(t, Options{}, func(t *testing.T, w *World) {
		for _, orders := range []int{3, *erasedOrders} {
			for i := range orders {
				Must(w.Sim.Pay(leaverScans(w, fmt.Sprint(orders, "-", i)), leaverPays))(t)
				w.Pass(100 * time.Millisecond)
			}
			w.Pass(time.Minute)
			var calls atomic.Int64
			stop := w.Cloud.Intercept(func(call localcloud.Call) localcloud.Fault {
				if call.Function == "ReconcileFunction" && call.Service == "dynamodb" {
					calls.Add(1)
					time.Sleep(callTime)
				}
				return localcloud.Fault{}
			})
			erasure := awaitErasure(w, Must(w.Operator.EraseUser(t.Context(), leaver))(t))
			stop()
			last := w.Order(fmt.Sprint(orders, "-", orders-1)).ErasedAt
			t.Logf("%d paid orders: the last erased after %v, finished after %v, %d calls", orders, last.Sub(erasure.RequestedAt), erasure.FinishedAt.Sub(erasure.RequestedAt), calls.Load())
			if erasure.Orders != orders || int(calls.Load()) > orders*mostCallsAnOrder+mostOtherCalls {
				t.Errorf("%d orders took %d calls: %+v", orders, calls.Load(), erasure)
			}
		}
		wantNoTrace(w)
	})
}
