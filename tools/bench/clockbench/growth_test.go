package clockbench

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestReadsDoNotGrowWithFinishedOrders(t *testing.T) {
	s := newSheet(t)
	// A list asks each shard for a page, so even the smaller store must have a page in each.
	orders, limit, shards := sized(5, 100), sized("2", "5"), sized("1", "4")
	stacktest.Run(t, stacktest.Options{Parameters: map[string]string{"IndexShards": shards}}, func(t *testing.T, w *stacktest.World) {
		if err := w.Cloud.PauseSchedule("CompensateFunction", "Sweep", true); err != nil {
			t.Fatal(err)
		}
		made := 0
		finish := func(total int) {
			for ; made < total; made++ {
				request := stacktest.NativeOrder("A" + strconv.Itoa(made))
				request.UserID = "regular"
				order := stacktest.Must(w.Merchant.CreateOrder(t.Context(), request))(t)
				w.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{})
			}
			w.Pass(time.Minute)
		}
		finish(orders)
		first := w.WantStatus("A0", payment.OrderPaid).Payments[0]
		// One order has a rare status, and is among the oldest.
		stacktest.Must(w.Merchant.Refund(t.Context(), "A1", wire.CreateRefund{RefundNo: "R1", Amount: stacktest.Price}))(t)
		w.Pass(time.Minute)
		reads := []string{
			"sweep", "/v1/orders/A0", "/v1/orders?out_trade_no=" + first.OutTradeNo, "/v1/orders?transaction_id=" + first.TransactionID,
			"/v1/orders/A0/history", "/v1/orders/A0/deliveries", "/v1/search?q=A0", "/v1/orders?user_id=regular&limit=" + limit,
			"/v1/events?limit=" + limit, "/v1/events?order_no=A0", "/v1/cases", "/v1/dead-letters", "/v1/audit",
			"/v1/orders?limit=" + limit, "/v1/orders?status=PAID&channel=wechat&limit=" + limit, "/v1/orders?status=REFUNDED",
			"/v1/orders?paid_from=1990-01-01&limit=" + limit, "/v1/orders?created_to=9000-01-01&limit=" + limit, "/v1/refunds",
		}
		m := newMeter(w)
		read := func(what string) {
			if what == "sweep" {
				if err := w.Cloud.RunSchedule(t.Context(), "CompensateFunction", "Sweep"); err != nil {
					t.Fatal(err)
				}
				return
			}
			target := stacktest.Must(url.Parse(what))(t)
			stacktest.Must(client.Get[json.RawMessage](t.Context(), w.Operator, target.Path, target.Query()))(t)
		}
		measure := func() (used []usage) {
			for _, what := range reads {
				read(what) // fills what a function keeps for a minute
				m.take()
				read(what)
				used = append(used, m.take())
			}
			return used
		}
		few := measure()
		finish(10 * orders)
		var rows [][]string
		for i, many := range measure() {
			name := stacktest.Must(url.Parse(reads[i]))(t)
			query := name.Query()
			query.Del("limit")
			if len(query) > 0 {
				name.Path += "?" + strings.Join(slices.Sorted(maps.Keys(query)), "&")
			}
			same := many.asked > 0 && many.asked == few[i].asked && many.returned == few[i].returned
			rows = append(rows, []string{"`" + name.Path + "`", fmt.Sprint(few[i].asked, ", ", many.asked), fmt.Sprint(few[i].returned, ", ", many.returned), s.verdict(same)})
		}
		s.say("Items with %d finished orders, and with %d. The target is the same number. Long lists are read %s to a page, from %s shards.", orders, 10*orders, limit, shards)
		s.table([]string{"read", "asked for, at most", "returned", "result"}, rows)
	})
}
