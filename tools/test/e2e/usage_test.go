package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

// meteredPlan has no fee. A million tokens are free, and then they cost ¥2 a million.
func meteredPlan(planNo string) wire.CreatePlan {
	plan := MonthlyPlan(planNo, 0)
	plan.Meters = []billing.Meter{{Name: "tokens", Tiers: []billing.Tier{{UpTo: new(int64(1e6)), Per: 1}, {Amount: 200, Per: 1e6}}}}
	return plan
}

func tokens(id, subscriptionNo string, quantity int64) wire.UsageEvent {
	return wire.UsageEvent{ID: id, SubscriptionNo: subscriptionNo, Meter: "tokens", Quantity: &quantity, Reference: "task of " + id}
}

func postUsage[Event any](w *World, events ...Event) (wire.UsageReceipt, error) {
	return client.Post[wire.UsageReceipt](w.T.Context(), w.Merchant, "/v1/usage", wire.ReportUsage[Event]{Events: events})
}

func reportUsage(w *World, events ...wire.UsageEvent) wire.UsageReceipt {
	w.T.Helper()
	receipt := Must(postUsage(w, events...))(w.T)
	if len(receipt.Rejected) > 0 {
		w.T.Fatalf("rejected: %+v", receipt.Rejected)
	}
	return receipt
}

func wantUsageSoFar(w *World, quantity int64, amount payment.Fen) {
	w.T.Helper()
	got := Must(client.Get[wire.Usage](w.T.Context(), w.Support, "/v1/subscriptions/S1/usage", nil))(w.T).Data
	if len(got) != 1 || got[0] != (wire.MeterUsage{Meter: "tokens", Quantity: quantity, Amount: amount}) {
		w.T.Fatalf("the usage so far is %+v, want %d for %d fen", got, quantity, amount)
	}
}

// usageInvoices describes each, oldest first, as its status, its amount and the ids of its events.
func usageInvoices(w *World, subscriptionNo string) (described string) {
	for _, invoice := range Must(client.All[wire.Invoice](w.T.Context(), w.Merchant, "/v1/invoices", url.Values{"subscription_no": {subscriptionNo}}))(w.T) {
		if invoice.Kind != billing.UsageInvoice {
			continue
		}
		var ids []string
		for _, event := range Must(client.All[wire.UsageEvent](w.T.Context(), w.Merchant, "/v1/invoices/"+invoice.ID+"/usage", url.Values{"meter": {"tokens"}}))(w.T) {
			ids = append(ids, event.ID)
		}
		described = fmt.Sprintf("%s %d %v; %s", invoice.Status, invoice.Amount, ids, described)
	}
	return described
}

func TestUsageIsBilledOnceWheneverItComes(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		plan := meteredPlan("ai")
		plan.Interval = billing.Day
		end := *w.Subscribe("S1", plan, "").CurrentPeriodEnd
		want := func(invoices string) {
			t.Helper()
			if got := usageInvoices(w, "S1"); got != invoices {
				t.Fatalf("the usage invoices are %q, want %q", got, invoices)
			}
		}
		first, slow, late := tokens("first", "S1", 1_500_000), tokens("slow", "S1", 1_004_999), tokens("late", "S1", 7)
		slow.At, late.At = end.Add(-time.Second), end.Add(-time.Second)
		reportUsage(w, first)
		wantUsageSoFar(w, 1_500_000, 100)

		w.Jump(24*time.Hour + 30*time.Minute)
		if receipt := reportUsage(w, first, slow, slow); receipt.Accepted != 1 || receipt.Duplicates != 2 {
			t.Errorf("copies across the period's end gave %+v", receipt)
		}
		wantUsageSoFar(w, 0, 0)
		w.Jump(31 * time.Minute)
		want("OPEN 300 [first slow]; ")

		reportUsage(w, late)
		wantUsageSoFar(w, 7, 0)
		Must(tellSubscription(w, "S1", "cancel", wire.CancelSubscription{At: "now"}))(t)
		w.Jump(2 * time.Hour)
		want("OPEN 300 [first slow]; PAID 0 [late]; ")

		// What comes after the end goes on from the last period's tier.
		reportUsage(w, tokens("after", "S1", 1_999_993))
		w.Jump(48 * time.Hour)
		want("OPEN 300 [first slow]; PAID 0 [late]; OPEN 200 [after]; ")
		for _, open := range w.WantSubscription("S1", billing.Canceled).OpenInvoices {
			w.PayInvoice(open.ID)
		}
		w.Jump(40 * 24 * time.Hour)
		receipt := Must(postUsage(w, slow, tokens("too late", "S1", 1)))(t)
		if receipt.Duplicates != 1 || len(receipt.Rejected) != 1 || receipt.Rejected[0].Code != "subscription_ended" {
			t.Errorf("long after the end the receipt is %+v", receipt)
		}
		want("PAID 300 [first slow]; PAID 0 [late]; PAID 200 [after]; ")
		w.WantOpenCases("")
	})
}

func TestABadUsageEventIsRefusedByNameAndAlone(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Subscribe("S1", meteredPlan("ai"), "")
		reportUsage(w, tokens("used", "S1", 1))
		event := func(id, rest string) string {
			return fmt.Sprintf(`{"id": %q, "subscription_no": "S1", "meter": "tokens", %s}`, id, rest)
		}
		at := func(d time.Duration) string {
			return `"quantity": 1, "at": "` + time.Now().Add(d).Format(time.RFC3339) + `"`
		}
		bad := []struct{ event, id, code, field string }{
			{event("negative", `"quantity": -1`), "negative", "invalid_request", "quantity"},
			{event("fraction", `"quantity": 1.5`), "fraction", "invalid_request", "quantity"},
			{event("huge", `"quantity": 99999999999999999999`), "huge", "invalid_request", "quantity"},
			{event("none", `"reference": "r"`), "none", "invalid_request", "quantity"},
			{event("old", at(-36*24*time.Hour)), "old", "time_out_of_range", "at"},
			{event("early", at(time.Hour)), "early", "time_out_of_range", "at"},
			{event("undated", `"quantity": 1, "at": "yesterday"`), "undated", "invalid_request", "at"},
			{event("extra", `"quantity": 1, "model": "m"`), "extra", "invalid_request", "model"},
			{event("twice", `"quantity": 1, "quantity": 2`), "twice", "invalid_request", "quantity"},
			{event("cut", `"quantity": 1, "reference": "\ud83d"`), "cut", "invalid_json", ""},
			{event("used", `"quantity": 2`), "used", "id_in_use", "id"},
			{event("good", `"quantity": 2`), "good", "id_in_use", "id"},
			{event("", `"quantity": 1`), "", "invalid_request", "id"},
			{strings.Replace(event("meter", `"quantity": 1`), "tokens", "images", 1), "meter", "unknown_meter", "meter"},
			{strings.Replace(event("nobody", `"quantity": 1`), "S1", "S2", 1), "nobody", "unknown_subscription", "subscription_no"},
			{`7`, "", "invalid_request", "events"},
		}
		batch := []json.RawMessage{json.RawMessage(event("good", `"quantity": 10`))}
		for _, each := range bad {
			batch = append(batch, json.RawMessage(each.event))
		}
		receipt := Must(postUsage(w, batch...))(t)
		if receipt.Accepted != 1 || len(receipt.Rejected) != len(bad) {
			t.Fatalf("the receipt is %+v", receipt)
		}
		for i, want := range bad {
			if got := receipt.Rejected[i]; got.ID != want.id || got.Index != i+1 || got.Code != want.code || got.Field != want.field {
				t.Errorf("%s got %+v", want.event, got)
			}
		}
		wantUsageSoFar(w, 11, 0)
		_, err := client.Do[wire.UsageReceipt](t.Context(), w.Merchant, http.MethodPost, "/v1/usage", []byte(`{"events": [1], "events": []}`))
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		_, err = postUsage(w, make([]struct{}, 1001)...)
		if refusal := WantRefusal(t, err, http.StatusBadRequest, "invalid_request"); refusal.Field != "events" {
			t.Errorf("an oversized batch got %v", refusal)
		}
	})
}

func TestUsageIsAcknowledgedOnlyOnceStored(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Subscribe("S1", meteredPlan("ai"), "")
		var batch []wire.UsageEvent
		for i := range 250 {
			batch = append(batch, tokens(fmt.Sprint("event-", i), "S1", 1))
		}
		mend := failCalls(w, refusedOutright, func(call localcloud.Call) bool { return strings.Contains(string(call.Body), "event-249") })
		_, err := postUsage(w, batch...)
		WantRefusal(t, err, http.StatusInternalServerError, "internal_error")
		mend()
		if receipt := reportUsage(w, batch...); receipt.Accepted != 50 || receipt.Duplicates != 200 {
			t.Errorf("the batch sent again gave %+v", receipt)
		}
		wantUsageSoFar(w, 250, 0)
	})
}
