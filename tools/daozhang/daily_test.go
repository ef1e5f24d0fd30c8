package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestOrdersAreFoundByAnyNumberWithTheirTimeline(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		letter := c.killDeliveries("A1")[0]
		c.sees("orders show A1", "Not acknowledged by shop", `order.paid; 400 Bad Request "no such\x1b[2J sku"`, "now dead letter "+letter.ID)
		c.sees("dlq replay "+letter.ID, "1 of 1 queued")
		c.sees("refunds create A1 --refund-no R1 --fen 1 --yes")
		w.Pass(3 * time.Second)
		order := w.Order("A1")
		for _, number := range []string{"A1", order.Payments[0].OutTradeNo, order.Payments[0].TransactionID, order.Refunds[0].OutRefundNo, order.Refunds[0].RefundID} {
			c.sees("orders find "+number, "A1", "PAID", "¥19.99", "2000-01-01 08:00:", "Order created", "By merchant", "WeChat Pay says paid", "From WeChat Pay's notification",
				"order.paid", "evt_", "400 Bad Request", "Delivered to shop", "order.paid; 200 OK")
		}
		if details := readJSON[orderDetails](c, "orders show A1"); details.Order.Amount != Price || details.Timeline[0].Kind != timeline.Decision {
			t.Errorf("got %+v", details)
		}
		for _, orderNo := range []string{"U1", "U2"} {
			Must(w.Merchant.CreateOrder(t.Context(), wire.CreateOrder{OrderNo: orderNo, Amount: 5, Description: "tea", UserID: "user_42"}))(t)
			w.Settle()
		}
		c.sees("orders find user_42", "U2", "¥0.05", "U1")
		Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: "elsewhere-1", Amount: 700}))(t)
		w.Pay("elsewhere-1", wechatsim.Payment{})
		c.sees("orders find elsewhere-1", "Trade with no order", "¥7.00")
		c.isRefused("orders find nothing --json", `known as "nothing"`)
		c.env[keyVariable] = w.Info.APIKey
		c.sees("orders show A1", "may not read cases", "order.paid")
	})
}

func TestOrdersAreSyncedClosedAndFulfilled(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		w.Pay(w.Create("A1"), Lost())
		c.sees("orders sync A1", "PAID")
		c.sees("orders fulfil A1 --reference SF1", "Fulfilled", "SF1")
		c.isRefused("orders close A1", "order_paid")
		w.Create("A2")
		c.sees("orders close A2", "CLOSED", "not yet confirmed closed")
		c.isRefused("orders sync", "usage: daozhang orders sync ORDER_NO")
	})
}

func TestRefundAmountsCannotBeMisread(t *testing.T) {
	for given, want := range map[[2]string]payment.Fen{
		{"5", ""}: 500, {"5.1", ""}: 510, {"19.99", ""}: 1999, {"0.07", ""}: 7, {"", "0500"}: 500,
		{"", ""}: 0, {"5", "500"}: 0, {"5.001", ""}: 0, {"1,000", ""}: 0, {"-5", ""}: 0, {"1e2", ""}: 0, {"0.00", ""}: 0, {"5.", ""}: 0,
		{"", "5.00"}: 0, {"", "-5"}: 0, {"", "0x10"}: 0, {"184467440737095517", ""}: 0,
	} {
		if got, err := refundAmount(given[0], given[1]); got != want || (err != nil) != (want == 0) {
			t.Errorf("--yuan %q --fen %q gave %d, %v", given[0], given[1], got, err)
		}
	}
}

func TestARefundNeedsConsentAndHappensOnce(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, tradeNo := newCLI(w), w.CreatePaid("A1")
		const refund = "refunds create A1 --refund-no R1 --yuan 5"
		c.isRefused(refund, "no terminal", "--yes")
		c.typing("\n").isRefused(refund, "Refund ¥5.00 (500 fen) of order A1", "nothing was done")
		c.isRefused("refunds create A1 --yuan 5 --yes", "--refund-no")
		c.isRefused("refunds create A1 --refund-no R1 --yuan 500 --yes", "¥500.00 (50000 fen) is more than the ¥19.99")
		c.sees("refunds list A1", "No refunds.")

		var lost atomic.Bool
		c.behind(func(w http.ResponseWriter, r *http.Request, stack http.Handler) {
			if r.Method == http.MethodPost && !lost.Swap(true) {
				stack.ServeHTTP(httptest.NewRecorder(), r)
				<-r.Context().Done()
				return
			}
			stack.ServeHTTP(w, r)
		})
		c.typing("y\n").isRefused(refund, "may or may not have been made", "timeout")
		c.sees(refund, "already exists", "R1", "¥5.00", "SUCCESS")
		c.isRefused("refunds create A1 --refund-no R1 --yuan 6 --yes", "another amount")
		w.Pass(3 * time.Second)
		if refunded := Must(w.Sim.Trade(tradeNo))(t).Refunded; refunded != 500 {
			t.Errorf("the channel refunded %d fen", refunded)
		}
	})
}

func TestCasesAreListedAndResolved(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, tradeNo := newCLI(w), w.Create("A1")
		w.Pay(tradeNo, wechatsim.Payment{Amount: 7})
		id := readJSON[[]wire.Case](c, "cases list")[0].ID
		c.sees("cases list --order A1", id, "payment_mismatch", "¥0.07")
		c.sees("cases show "+id, "OPEN", "Reason")
		c.isRefused("cases resolve "+id+" --yes", "--action")
		c.isRefused("cases resolve "+id+" --action refund", "no terminal")
		c.typing("yes\n").sees("cases resolve "+id+" --action refund --note short", "¥0.07 of order A1: paid ¥0.07 for an order of ¥19.99", "RESOLVED", "refund, by operator; short")
		c.isRefused("cases resolve "+id+" --action accept --yes", "already resolved")
		c.sees("cases list", "No open cases.")
		c.sees("cases list --status all", id, "RESOLVED")
		c.sees("orders show A1", "says paid", id+" opened", "case.opened", id+" resolved", "refund, by", "case.resolved")
	})
}

func TestReplayingSeveralWaitsOutAThrottleAndGoesOnPastAFailure(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		letters := c.killDeliveries("A1", "A2", "A3")
		c.sees("dlq list --limit 2", "more than these 2", "NEXT TRY", "A3", "A2")
		c.sees("dlq show "+letters[0].ID, "order.paid", "evt_", "400 Bad Request")
		c.isRefused("dlq replay", "--all")
		open := time.Now().Add(7 * time.Second)
		c.behind(func(w http.ResponseWriter, r *http.Request, stack http.Handler) {
			switch {
			case r.Method == http.MethodPost && time.Now().Before(open):
				w.Header().Set("Retry-After", "7")
				w.WriteHeader(http.StatusTooManyRequests)
			case strings.HasSuffix(r.URL.Path, letters[1].ID+"/replay"):
				w.WriteHeader(http.StatusInternalServerError)
			default:
				stack.ServeHTTP(w, r)
			}
		})
		c.isRefused("dlq replay "+letters[2].ID+" "+letters[1].ID+" "+letters[0].ID, "again in 7s.\n[1/3] "+letters[2].ID+" queued", "[2/3]", "may or may not be queued", "[3/3]", "2 of 3 queued", "1 refused or unconfirmed")
		w.Settle()
		if hooks := w.Shop.Hooks(); len(hooks) != 5 {
			t.Errorf("the shop got %d webhooks", len(hooks))
		}
		c.isRefused("dlq discard "+letters[1].ID, "no terminal")
		c.sees("dlq discard --yes "+letters[1].ID, "1 of 1 discarded")
		c.sees("dlq list", "No dead letters.")
		c.sees("audit", "operator", "dead_letter.discarded", letters[1].ID, "dead_letter.replayed")
		c.env[keyVariable] = w.Info.SupportKey
		c.isRefused("dlq replay a b c", "forbidden", "the last 2 were not tried")
	})
}

func TestEventsAreListedAndResent(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		w.CreatePaid("old")
		w.Pass(40 * time.Second)
		w.CreatePaid("new")
		w.Create("closed")
		c.sees("orders close closed")
		w.Settle()
		c.sees("events list", "order.paid", "old", "¥19.99", "new", "order.closed")
		id := readJSON[[]wire.Event](c, "events list --since 2000-01-01T08:00:30+08:00")[0].ID
		c.sees("events show "+id, "order.paid", `"order_no": "new"`)
		for _, vague := range []string{"", "--type order.paid", id + " --since 1h"} {
			c.isRefused("events resend --yes "+vague, "name the events")
		}
		c.isRefused("events resend --yes --order=", "order_no")
		c.isRefused("events resend --since yesterday", "a span such as")
		c.isRefused("events resend --since -2h", "future")
		c.isRefused("events resend --since 1d", "no terminal", "(3)")
		outcome := readJSON[bulkOutcome](c, "events resend --since 30s --type order.paid --endpoint shop --yes")
		w.Settle()
		if hooks := w.Shop.Hooks(); len(outcome.Done) != 1 || len(hooks) != 4 || hooks[3].ID != id {
			t.Errorf("%+v led to %d webhooks", outcome, len(hooks))
		}
		c.isRefused("events resend evt_none "+id, "evt_none refused", "1 of 2 queued")
		w.Settle()
		c.sees("orders show new", "operator asked for it again", "order.paid; to shop", "200 OK")
	})
}

func TestListenForwardsNewEventsWithTheStacksOwnBytes(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		// The shop's receiver checks signatures, so it serves as the laptop's too.
		c.env[listenSecretVariable] = w.Endpoints[0].Secret
		listen := "events listen --forward-to " + w.Shop.Address + "/hooks"
		c.isRefused(listen+" --type order.payed", "order.payed")
		w.CreatePaid("before")
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithCancel(t.Context())
		printed := make(chan string)
		go func() {
			stdout, stderr, err := c.run(listen)
			if err != nil {
				t.Error(err)
			}
			printed <- stderr + stdout
		}()
		w.Settle()
		w.CreatePaid("after")
		w.Pass(40 * time.Second)
		cancel()
		c.wantInOrder(listen, <-printed, []string{w.Endpoints[0].Secret, "Listening", "order.paid", "after", "-> 200 OK"})
		if hooks := w.Shop.Hooks(); len(hooks) != 3 || string(hooks[1].Body) != string(hooks[2].Body) {
			t.Errorf("the receiver got %+v", hooks)
		}
	})
}
