package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/webhook"
	"daozhang/shared/wire"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

func wantHealth(w *World, name string, status wire.EndpointStatus, deadLetters int) (found wire.Endpoint) {
	w.T.Helper()
	for _, endpoint := range Must(w.Support.Endpoints(w.T.Context()))(w.T) {
		if endpoint.Name == name {
			found = endpoint
		}
	}
	if found.Status != status || found.DeadLetters != deadLetters {
		w.T.Fatalf("%s is %+v, want %s with %d dead letters", name, found, status, deadLetters)
	}
	return found
}

func TestHealthFollowsEachEndpointAndASuccessWritesNothingForIt(t *testing.T) {
	options := Options{Endpoints: []webhook.Endpoint{{Name: "shop"}, {Name: "crm"}}, Merchants: []devstack.MerchantOptions{{Name: "tea"}}}
	Run(t, options, func(t *testing.T, w *World) {
		wantHealth(w, "shop", wire.EndpointUnknown, 0)
		var notes atomic.Int32
		w.Cloud.ObserveCalls(func(call localcloud.Call) {
			if call.Operation == "PutItem" && strings.Contains(string(call.Body), "breaker#") {
				notes.Add(1)
			}
		})
		w.CreatePaid("first")
		arrived := wantHealth(w, "crm", wire.EndpointHealthy, 0).LastSuccess
		if !arrived.At.Equal(w.Receivers["crm"].Hooks()[0].At) || notes.Load() != 0 {
			t.Errorf("the last success is %+v, and took %d writes", arrived, notes.Load())
		}

		w.Receivers["crm"].AnswerWith(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such sku", http.StatusBadRequest) })
		w.CreatePaid("second")
		w.CreatePaid("third")
		wantHealth(w, "shop", wire.EndpointHealthy, 0)
		wantHealth(w.As("tea"), "shop", wire.EndpointUnknown, 0)
		if crm := wantHealth(w, "crm", wire.EndpointFailing, 2); crm.LastSuccess != arrived || crm.LastFailure.Detail != "no such sku\n" || notes.Load() == 0 {
			t.Errorf("crm is %+v after %d notes", crm, notes.Load())
		}
		w.Receivers["crm"].AnswerWith(nil)
		w.Pass(3 * time.Minute)
		wantHealth(w, "crm", wire.EndpointHealthy, 0)

		w.Shop.AnswerWith(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		w.CreatePaid("fourth")
		w.Pass(time.Second)
		wantHealth(w, "shop", wire.EndpointSilent, 0)
		user := consoleSignedIn(w, w.Info.SupportKey)
		for _, text := range []string{"Open since", "no such sku", "crm.test"} {
			user.want(user.get("/console/endpoints"), http.StatusOK, text)
		}
		w.Shop.AnswerWith(nil)
		w.Pass(time.Minute)
		wantHealth(w, "shop", wire.EndpointHealthy, 0)

		_, err := w.Merchant.Endpoints(t.Context())
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
	})
}

func TestAFailureIsStillKnownAfterManyLaterEvents(t *testing.T) {
	Run(t, Options{Endpoints: []webhook.Endpoint{{Name: "shop", Events: []payment.EventType{payment.EventOrderPaid}}}}, func(t *testing.T, w *World) {
		w.Shop.AnswerWith(Status(http.StatusGone))
		w.CreatePaid("gone")
		for i := range 201 {
			order := Must(w.Merchant.CreateOrder(t.Context(), wire.CreateOrder{OrderNo: fmt.Sprint("later", i), Amount: 1, Description: "tea"}))(t)
			Must(w.Merchant.Close(t.Context(), order.OrderNo))(t)
		}
		w.Settle()
		if got := wantHealth(w, "shop", wire.EndpointFailing, 1).LastFailure; got.Status != http.StatusGone {
			t.Errorf("the last failure is %+v", got)
		}
	})
}

func TestATestEventIsSignedSaysNothingAndShowsTheAnswer(t *testing.T) {
	options := Options{Endpoints: []webhook.Endpoint{{Name: "shop", Events: []payment.EventType{payment.EventOrderPaid}}}, Parameters: map[string]string{"EventBusName": "tested"}}
	Run(t, options, func(t *testing.T, w *World) {
		result := Must(w.Merchant.TestEndpoint(t.Context(), "shop"))(t)
		hook := wantHowMany(w, "webhooks", w.Shop.Hooks(), 1)[0]
		if !result.Delivered || hook.ID != result.EventID || hook.Type != "endpoint.test" || hook.Data != (wire.EventData{}) {
			t.Errorf("%+v for %s", result, hook.Body)
		}
		user := consoleSignedIn(w, w.Info.SupportKey)
		press := func() consolePage {
			return user.post("/console/endpoints/shop/test", user.form("/console/endpoints", "/console/endpoints/shop/test"))
		}
		user.want(press(), http.StatusOK, "took the test event")
		w.Shop.AnswerWith(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<b>down</b>", http.StatusBadGateway) })
		user.want(press(), http.StatusOK, "HTTP 502 · 0 ms <b>down</b>")
		w.Shop.AnswerWith(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		user.want(press(), http.StatusOK, "did not answer")
		if page := user.post("/console/endpoints/shop/test", nil); page.StatusCode != http.StatusForbidden {
			t.Errorf("a form with no token gave %d", page.StatusCode)
		}

		w.Pass(5 * time.Minute)
		wantHowMany(w, "webhooks", w.Shop.Hooks(), 4)
		w.WantEvents("")
		wantHealth(w, "shop", wire.EndpointUnknown, 0)
		wantMetricSum(w, telemetry.DeliveriesFailed, 0)
		for _, name := range []string{"shpo", "aws.eventbridge"} {
			_, err := w.Operator.TestEndpoint(t.Context(), name)
			WantRefusal(t, err, http.StatusNotFound, "not_found")
		}
	})
}
