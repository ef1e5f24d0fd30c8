package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

const someTrace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func createTraced(w *World, order wire.CreateOrder, traceparent string) {
	request := Must(http.NewRequestWithContext(w.T.Context(), http.MethodPost, w.Info.APIURL+"/v1/orders", bytes.NewReader(Must(json.Marshal(order))(w.T))))(w.T)
	request.Header = http.Header{"Authorization": {"Bearer " + w.Info.APIKey}, "Content-Type": {"application/json"}, "Traceparent": {traceparent}}
	response := Must(w.HTTP.Do(request))(w.T)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		w.T.Fatalf("creating %s gave %d", order.OrderNo, response.StatusCode)
	}
}

func TestAnOrdersTraceparentIsOnItsWebhooksAndInItsLogs(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		expiring := NativeOrder("traced-expired")
		expiring.ExpiresIn = new(int64(300))
		createTraced(w, expiring, someTrace)
		createTraced(w, NativeOrder("traced-paid"), someTrace)
		createTraced(w, NativeOrder("invalid"), strings.ToUpper(someTrace))
		w.Create("plain")
		for _, repeated := range []string{"traced-paid", "plain"} {
			createTraced(w, NativeOrder(repeated), strings.ReplaceAll(someTrace, "4", "5"))
		}
		logged := len(w.Logs.Lines())
		for _, orderNo := range []string{"traced-paid", "invalid", "plain"} {
			w.Pay(w.Order(orderNo).Payments[0].OutTradeNo, wechatsim.Payment{})
		}
		Must(w.Merchant.Refund(t.Context(), "traced-paid", wire.CreateRefund{RefundNo: "R1", Amount: 1}))(t)
		Must(w.Merchant.Resend(t.Context(), w.Shop.Hooks()[0].ID, wire.Resend{}))(t)
		w.Pass(8 * time.Minute)

		for _, hook := range wantHowMany(w, "webhooks", w.Shop.Hooks(), 6) {
			want := map[bool]string{true: someTrace}[strings.HasPrefix(hook.Data.Order.OrderNo, "traced")]
			if got := hook.Header.Get("traceparent"); got != want {
				t.Errorf("%s of %s has the traceparent %q, want %q", hook.Type, hook.Data.Order.OrderNo, got, want)
			}
		}
		functions := map[string]bool{}
		for _, line := range w.Logs.Lines()[logged:] {
			var entry struct {
				Function, Traceparent string
				OrderNo               string `json:"order_no"`
			}
			mustWork(w, json.Unmarshal([]byte(line), &entry))
			traced := strings.HasPrefix(entry.OrderNo, "traced")
			if traced && entry.Function != "api" && entry.Traceparent != someTrace || !traced && entry.OrderNo != "" && entry.Traceparent != "" {
				t.Errorf("logged %s", line)
			}
			functions[entry.Function] = functions[entry.Function] || entry.Traceparent == someTrace
		}
		if !functions["api"] || !functions["order-update"] || !functions["channel"] || !functions["deliver"] {
			t.Errorf("the functions that logged the trace are %v", functions)
		}
	})
}
