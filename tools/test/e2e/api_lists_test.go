package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// apiList follows a list such as "/v1/events?type=order.paid" to its end, limit entries at a time.
func apiList[Entry any](t *testing.T, w *World, list string, limit int) []Entry {
	t.Helper()
	parsed := Must(url.Parse(list))(t)
	query := parsed.Query()
	query.Set("limit", fmt.Sprint(limit))
	query.Set("cursor", "")
	var all []Entry
	for {
		page := Must(client.Get[wire.List[Entry]](t.Context(), w.Support, parsed.Path, query))(t)
		if all = append(all, page.Data...); len(page.Data) > limit || len(all) > 100 {
			t.Fatalf("%s gave %d entries for a limit of %d, and %d in all", list, len(page.Data), limit, len(all))
		}
		if page.NextCursor == nil {
			return all
		}
		query.Set("cursor", *page.NextCursor)
	}
}

func TestEveryListPagesWithoutLossOrRepeat(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Shop.AnswerWith(Status(http.StatusGone))
		for i := range 5 {
			order := NativeOrder(fmt.Sprint("A", i))
			order.UserID = "u1"
			// Three are paid the wrong amount in the same instant, so their entries tie on time.
			Must(w.Sim.Pay(Must(w.Merchant.CreateOrder(t.Context(), order))(t).Payments[0].OutTradeNo, wechatsim.Payment{Amount: int64(Price) + int64(i/2)}))(t)
		}
		w.Settle()
		Must(w.Operator.ResolveCase(t.Context(), Must(w.Operator.Cases(t.Context(), url.Values{"order_no": {"A2"}}))(t)[0].ID, wire.ResolveCase{Action: "accept"}))(t)
		w.Settle()

		for list, want := range map[string]int{
			"/v1/orders?user_id=u1": 5, "/v1/orders/A2/history?": 4, "/v1/dead-letters?": 7,
			"/v1/events?": 7, "/v1/events?type=order.paid": 3, "/v1/events?order_no=A2": 3, "/v1/events?order_no=A2&type=case.resolved": 1,
			"/v1/cases?": 3, "/v1/cases?status=OPEN": 2, "/v1/cases?status=resolved": 1, "/v1/cases?order_no=A3": 1,
		} {
			whole := apiList[json.RawMessage](t, w, list, 100)
			if len(whole) != want {
				t.Errorf("%s has %d entries, want %d", list, len(whole), want)
			}
			for _, limit := range []int{1, 2, want} {
				if diff := cmp.Diff(whole, apiList[json.RawMessage](t, w, list, limit)); diff != "" {
					t.Errorf("%s by %d:\n%s", list, limit, diff)
				}
			}
			for _, bad := range []string{"limit=0", "limit=101", "limit=x", "limit=", "limit=1&limit=2", "cursor=x", "cursor=x.0", "cursor=.0", "cursor=%FF", "cursor=" + strings.Repeat("A", 701)} {
				field, _, _ := strings.Cut(bad, "=")
				apiWantInvalid(t, w, "GET "+list+"&"+bad, "", field)
			}
		}

		letter := apiList[wire.DeadLetter](t, w, "/v1/dead-letters", 100)[0]
		if one := Must(client.Get[wire.DeadLetter](t.Context(), w.Support, "/v1/dead-letters/"+letter.ID, nil))(t); one.Event == nil || one.Event.ID != letter.EventID {
			t.Errorf("the dead letter does not carry its event: %+v", one)
		}
	})
}

func TestListsAreFiltered(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		for _, orderNo := range []string{"old", "middle", "new"} {
			order := NativeOrder(orderNo)
			order.UserID = "张 三&co"
			w.Pay(Must(w.Merchant.CreateOrder(t.Context(), order))(t).Payments[0].OutTradeNo, wechatsim.Payment{})
		}
		paid, unpaid := w.Order("middle").Payments[0], w.Create("unpaid")
		for query, want := range map[string][]string{
			"user_id=" + url.QueryEscape("张 三&co"): {"new", "middle", "old"}, "user_id=" + url.QueryEscape("张"): nil,
			"out_trade_no=" + paid.OutTradeNo: {"middle"}, "out_trade_no=" + unpaid: {"unpaid"}, "out_trade_no=absent": nil,
			"transaction_id=" + paid.TransactionID: {"middle"}, "transaction_id=" + paid.OutTradeNo: nil,
		} {
			var got []string
			for _, order := range apiList[wire.Order](t, w, "/v1/orders?"+query, 2) {
				got = append(got, order.OrderNo)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s found %v, want %v", query, got, want)
			}
		}

		at := Must(w.Merchant.Events(t.Context(), nil))(t)[1].Timestamp
		since := func(at time.Time) string { return "since=" + at.Format(time.RFC3339Nano) }
		for query, want := range map[string]int{
			since(at): 2, since(at.Add(time.Microsecond)): 1, since(at.In(time.FixedZone("", 8*3600))): 2,
			since(at) + "&order_no=old": 0, since(at) + "&order_no=new": 1, "order_no=absent": 0, "type=order.closed": 0,
			"since=0001-01-01T00:00:01Z": 3, "since=1969-12-31T00:00:00Z": 3, "since=9999-12-31T23:59:59Z": 0, "since=9999-12-31T23:59:59-08:00": 0,
		} {
			if page := Must(apiSend(t, w.Merchant, "GET /v1/events?"+query, ""))(t); strings.Count(string(page), `"evt_`) != want {
				t.Errorf("%s found %.200s, want %d events", query, page, want)
			}
		}

		for request, field := range map[string]string{
			"/v1/orders?user_id=u&out_trade_no=t": "", "/v1/events?a=%zz": "", "/v1/events?since=2027-01-02": "since",
			"/v1/events?type=paid": "type", "/v1/events?order_no=": "order_no", "/v1/cases?order_no=": "order_no", "/v1/cases?status=shut": "status",
		} {
			apiWantInvalid(t, w, "GET "+request, "", field)
		}
	})
}
