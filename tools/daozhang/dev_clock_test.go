package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

type clockReading struct{ Now time.Time }

func (d *runningDev) now() time.Time {
	return Must(client.Get[clockReading](d.t.Context(), d.api, "/sim/clock", nil))(d.t).Now
}

func (d *runningDev) advance(by string) time.Time {
	return Must(client.Post[clockReading](d.t.Context(), d.api, "/sim/clock", map[string]string{"advance": by}))(d.t).Now
}

func TestDevKeepsItsClockAndNeverSetsItBack(t *testing.T) {
	runDaozhang(t, false, "must be an RFC 3339 time", "dev", "--now", "tomorrow")
	runDaozhang(t, false, "only the years 2000 to 2199", "dev", "--now", "2500-01-01T00:00:00Z")

	flags := []string{"--data", filepath.Join(t.TempDir(), "data"), "--now", "2020-02-28T09:00:00+08:00"}
	d := startDev(t, flags...)
	moved := d.advance("48h")
	if payment.DateOf(moved) != "2020-03-01" {
		t.Errorf("two days on, it is %s", moved)
	}
	tradeNo := d.create("A1", wechat.Native)
	d.stop()

	d = startDev(t, flags...)
	defer d.stop()
	if now := d.now(); now.Before(moved) || now.Sub(moved) > time.Minute {
		t.Errorf("it stopped after %s, and went on at %s", moved, now)
	}
	d.pay("A1", tradeNo)
	if paidAt := Must(d.api.Order(t.Context(), "A1"))(t).PaidAt; payment.DateOf(*paidAt) != "2020-03-01" {
		t.Errorf("the order was paid at %s", paidAt)
	}
}

var yearSubscriptions = flag.Int("year-subscriptions", 1, "how many subscriptions TestDevPlaysAYearOfRenewals has")

// The shop is on the real clock. It verifies each webhook, and has the buyer pay each invoice as it opens.
func TestDevPlaysAYearOfRenewals(t *testing.T) {
	var (
		running          atomic.Pointer[runningDev]
		paid, reconciled atomic.Int32
	)
	hear := func(r *http.Request) error {
		d := running.Load()
		var event wire.Event
		body, _ := io.ReadAll(r.Body) // a short body fails to verify
		verifier, err := standardwebhooks.NewWebhook(d.WebhookSecret)
		if err != nil {
			return err
		}
		if err := errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &event)); err != nil {
			return err
		}
		switch event.Type {
		case payment.EventInvoicePaid:
			paid.Add(1)
		case payment.EventReconciled:
			reconciled.Add(1)
		case payment.EventInvoiceOpened:
			order, err := client.Post[wire.Order](r.Context(), d.api, "/v1/invoices/"+event.Data.Invoice.ID+"/payments", wire.StartPayment{Method: wechat.Native})
			if err == nil {
				_, err = client.Post[struct{}](r.Context(), d.api, "/sim/trades/"+order.Payments[0].OutTradeNo+"/pay", struct{}{})
			}
			return err
		}
		return nil
	}
	shop := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := hear(r); err != nil {
			t.Error(err)
		}
	}))
	defer shop.Close()
	d := startDev(t, "--webhook", shop.URL, "--now", "2031-01-31T12:00:00+08:00")
	defer func() {
		d.stop()
		t.Logf("the stack used %s of CPU", d.ProcessState.UserTime()+d.ProcessState.SystemTime())
	}()
	running.Store(d)

	Must(client.Post[wire.Plan](t.Context(), d.api, "/v1/plans", MonthlyPlan("pro", 1900)))(t)
	for i := range *yearSubscriptions {
		Must(client.Post[wire.Subscription](t.Context(), d.api, "/v1/subscriptions", wire.CreateSubscription{SubscriptionNo: fmt.Sprint("S", i), PlanNo: "pro", UserID: fmt.Sprint("u", i)}))(t)
	}
	began := time.Now()
	now := d.advance("8760h")
	t.Logf("a year of %d subscriptions took %s", *yearSubscriptions, time.Since(began))
	if int(paid.Load()) != 13**yearSubscriptions || reconciled.Load() != 2*365 {
		t.Errorf("by %s the shop heard of %d paid invoices and %d reconciled days", now, paid.Load(), reconciled.Load())
	}
	if active := Must(client.All[wire.Subscription](t.Context(), d.api, "/v1/subscriptions", url.Values{"status": {string(billing.Active)}}))(t); len(active) != *yearSubscriptions {
		t.Errorf("%d subscriptions are active", len(active))
	}
}
