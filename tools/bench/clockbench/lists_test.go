package clockbench

import (
	"fmt"
	"net/url"
	"strconv"
	"testing"
	"time"

	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/test/stacktest"
)

// The local table is no guide to DynamoDB's speed, so a list is timed by the calls that it waits for.
func TestListsTakeNoLongerWithMoreOrders(t *testing.T) {
	s := newSheet(t)
	orders, limit := sized(5, 100), sized("4", "50")
	lists := []string{"orders", "orders?status=REFUNDED", "orders?paid_from=1990-01-01", "refunds"}
	stacktest.Run(t, stacktest.Options{}, func(t *testing.T, w *stacktest.World) {
		pauseSchedules(w)
		made := 0
		measure := func(total int) (took []time.Duration) {
			for ; made < total; made++ {
				if w.CreatePaid("A" + strconv.Itoa(made)); made == 0 {
					stacktest.Must(w.Merchant.Refund(t.Context(), "A0", wire.CreateRefund{RefundNo: "R1", Amount: stacktest.Price}))(t)
				}
			}
			w.Pass(time.Minute)
			defer w.Cloud.Intercept(func(localcloud.Call) localcloud.Fault {
				time.Sleep(callDelay)
				return localcloud.Fault{}
			})()
			for _, list := range lists {
				target := stacktest.Must(url.Parse("/v1/" + list))(t)
				query := target.Query()
				query.Set("limit", limit)
				var began time.Time
				for range 2 { // the first fills what a function keeps for a minute
					began = time.Now()
					if page := stacktest.Must(client.Get[wire.List[wire.ListedRefund]](t.Context(), w.Operator, target.Path, query))(t); len(page.Data) == 0 {
						t.Errorf("%s is empty", list)
					}
				}
				took = append(took, time.Since(began))
			}
			return took
		}
		few := measure(orders)
		var rows [][]string
		for i, many := range measure(10 * orders) {
			rows = append(rows, []string{"`/v1/" + lists[i] + "`", fmt.Sprint(few[i]), fmt.Sprint(many), s.verdict(many > 0 && many <= few[i])})
		}
		s.say("A page of up to %s, with %v added to each AWS call. The target is no longer with more orders.", limit, callDelay)
		s.table([]string{"list", fmt.Sprint(orders, " orders"), fmt.Sprint(10*orders, " orders"), "result"}, rows)
	})
}
