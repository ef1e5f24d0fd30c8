package e2e_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

const oneDay = 24 * time.Hour

func changePlan(w *World, subscriptionNo string, plan wire.CreatePlan) wire.Subscription {
	Must(client.Post[wire.Plan](w.T.Context(), w.Merchant, "/v1/plans", plan))(w.T)
	return Must(tellSubscription(w, subscriptionNo, "change", wire.ChangeSubscription{PlanNo: plan.PlanNo}))(w.T)
}

func tenDayPlan(planNo string, amount payment.Fen) wire.CreatePlan {
	plan := dailyPlan(planNo, amount)
	plan.IntervalCount = new(10)
	return plan
}

func TestATrialEndsInItsFirstInvoiceAndGraceIsRemindedOf(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		plan := MonthlyPlan("pro", 2900)
		plan.TrialDays = 14
		trial := w.Subscribe("S1", plan, "")
		if trial.Status != billing.Trialing || trial.PaidThrough != nil || !trial.CoveredThrough.Equal(*trial.CurrentPeriodEnd) {
			t.Fatalf("the trial is %+v", trial)
		}
		w.WantInvoices("S1")
		w.Jump(20*oneDay + time.Hour)
		told := w.WantSubscriptionEvents("S1", 0, payment.EventSubscriptionActivated, payment.EventInvoiceOpened, payment.EventRenewalUpcoming, payment.EventSubscriptionChanged,
			payment.EventSubscriptionPastDue, payment.EventSubscriptionPastDue, payment.EventSubscriptionPastDue, payment.EventSubscriptionPastDue)
		for i, days := range map[int]int{2: -5, 4: 0, 5: 1, 6: 3, 7: 6} {
			if late := told[i].Timestamp.Sub(trial.CurrentPeriodEnd.AddDate(0, 0, days)); late.Abs() > 2*time.Minute {
				t.Errorf("%s came %s from day %d", told[i].Type, late, days)
			}
		}
		w.PayInvoice(told[1].Data.Invoice.ID)
		if paid := w.WantSubscription("S1", billing.Active); !paid.CurrentPeriodStart.Equal(*trial.CurrentPeriodEnd) {
			t.Errorf("paying late moved the period to %v", paid.CurrentPeriodStart)
		}
	})
}

func TestAnUpgradeBeginsAtOnceAndADowngradeWaits(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.PayInvoice(w.Subscribe("S1", tenDayPlan("small", 1000), "").OpenInvoices[0].ID)
		w.Jump(4*oneDay - time.Minute)
		upgraded := changePlan(w, "S1", tenDayPlan("large", 3000))
		if again := changePlan(w, "S1", tenDayPlan("large", 3000)); upgraded.PlanNo != "large" || upgraded.OpenInvoices[0].Amount != 1200 || again.Version != upgraded.Version {
			t.Fatalf("with six days of ten left, the upgrade gave %+v", upgraded)
		}
		w.PayInvoice(upgraded.OpenInvoices[0].ID)

		w.Jump(2 * oneDay)
		if waiting := changePlan(w, "S1", tenDayPlan("small", 1000)); waiting.PlanNo != "large" || waiting.Next.PlanNo != "small" {
			t.Fatalf("the downgrade gave %+v", waiting)
		}
		invoices := w.WantInvoices("S1", billing.InvoiceOpen, billing.InvoiceVoid, billing.InvoicePaid, billing.InvoicePaid)
		if invoices[0].Amount != 1000 || invoices[1].Amount != 3000 || invoices[2].Kind != billing.UpgradeInvoice {
			t.Errorf("the invoices are %+v", invoices)
		}
		w.PayInvoice(invoices[0].ID)
		w.Jump(5 * oneDay)
		if renewed := w.WantSubscription("S1", billing.Active); renewed.PlanNo != "small" {
			t.Errorf("the next period is on %s", renewed.PlanNo)
		}
	})
}

func TestAPauseIsNeverInvoiced(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.PayInvoice(w.Subscribe("S1", tenDayPlan("pro", 1000), "").OpenInvoices[0].ID)
		Must(tellSubscription(w, "S1", "pause", struct{}{}))(t)
		w.Jump(25 * oneDay)
		paused := w.WantSubscription("S1", billing.Paused)
		w.WantInvoices("S1", billing.InvoicePaid)
		resumed := Must(tellSubscription(w, "S1", "resume", struct{}{}))(t)
		w.PayInvoice(resumed.OpenInvoices[0].ID)
		if gap := w.WantSubscription("S1", billing.Active).CurrentPeriodStart.Sub(*paused.PaidThrough); (gap - 15*oneDay).Abs() > time.Minute {
			t.Errorf("the new period begins %s after the old one", gap)
		}
	})
}

func TestSubscriptionsAreListedAndCounted(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		yearly := MonthlyPlan("year", 24000)
		yearly.Interval = billing.Year
		w.PayInvoice(w.Subscribe("monthly", MonthlyPlan("month", 2900), "").OpenInvoices[0].ID)
		w.PayInvoice(w.Subscribe("yearly", yearly, "").OpenInvoices[0].ID)
		w.Subscribe("unpaid", yearly, "")
		for query, want := range map[string]string{"": "unpaid yearly monthly", "status=ACTIVE": "yearly monthly", "user_id=u-yearly": "yearly", "user_id=u-unpaid&status=ACTIVE": ""} {
			var got []string
			for _, listed := range Must(client.All[wire.Subscription](t.Context(), w.Support, "/v1/subscriptions", Must(url.ParseQuery(query))(t)))(t) {
				got = append(got, listed.SubscriptionNo)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("?%s lists %v, want %s", query, got, want)
			}
		}
		figures := Must(client.Get[wire.SubscriptionFigures](t.Context(), w.Support, "/v1/figures/subscriptions", nil))(t)
		if figures.MonthlyRevenue != 4900 || figures.ByStatus[billing.Active] != 2 || figures.ByStatus[billing.Incomplete] != 1 {
			t.Errorf("the figures are %+v", figures)
		}
	})
}

func TestBadBillingRequestsAreRefusedByNameAndChangeNothing(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		created := w.Subscribe("S1", MonthlyPlan("pro", 2900), "")
		const plan, subscription = `{"plan_no": "P", "name": "n", "interval": "month", `, `{"subscription_no": "S2", "plan_no": "pro", `
		for _, bad := range []struct {
			path, body, code, field string
		}{
			{"plans", plan + `"trial_days": 1}`, "invalid_request", "amount"},
			{"plans", plan + `"amount": 29.9}`, "invalid_request", "amount"},
			{"plans", plan + `"amount": 1, "interval_count": 0}`, "invalid_request", "interval_count"},
			{"plans", plan + `"amount": 1, "grace_days": 61}`, "invalid_request", "grace_days"},
			{"plans", plan + `"amount": 1, "meters": [{"meter": "m", "tiers": [{"up_to": 5, "amount": 1, "per": 1}]}]}`, "invalid_request", "up_to"},
			{"plans", plan + `"amount": 1, "meters": [{"meter": "m", "tiers": [{"up_to": null, "amount": 1, "per": 0}]}]}`, "invalid_request", "per"},
			{"plans", `{"plan_no": "P", "name": "n", "amount": 1, "interval": "week"}`, "invalid_request", "interval"},
			{"plans", `{"plan_no": "pro", "name": "n", "amount": 1, "interval": "month"}`, "plan_no_in_use", "plan_no"},
			{"subscriptions", subscription + `"user_id": ""}`, "invalid_request", "user_id"},
			{"subscriptions", subscription + `"user_id": "u", "renewal": "card"}`, "invalid_request", "renewal"},
			{"subscriptions", subscription + `"user_id": "u", "return_url": "javascript:1"}`, "invalid_request", "return_url"},
			{"subscriptions", `{"subscription_no": "S2", "plan_no": "none", "user_id": "u"}`, "not_found", "plan_no"},
			{"subscriptions", `{"subscription_no": "S1", "plan_no": "pro", "user_id": "other"}`, "subscription_no_in_use", "user_id"},
			{"subscriptions/S1/cancel", `{"at": "later"}`, "invalid_request", "at"},
			{"subscriptions/S1/pause", `{}`, "subscription_not_active", ""},
			{"invoices/" + created.OpenInvoices[0].ID + "/fulfill", `{}`, "invoice_not_paid", ""},
			{"invoices/" + created.OpenInvoices[0].ID + "/payments", `{"method": "wechat.mandate"}`, "invalid_request", "method"},
			{"orders", `{"order_no": "` + created.OpenInvoices[0].ID + `-1", "amount": 1, "description": "d"}`, "invalid_request", "order_no"},
		} {
			_, err := client.Do[json.RawMessage](t.Context(), w.Merchant, http.MethodPost, "/v1/"+bad.path, []byte(bad.body))
			if refusal, refused := errors.AsType[*client.Error](err); !refused || refusal.Code != bad.code || refusal.Field != bad.field {
				t.Errorf("%s %s got %v", bad.path, bad.body, err)
			}
		}
		wantHowMany(w, "plans", Must(client.All[wire.Plan](t.Context(), w.Merchant, "/v1/plans", nil))(t), 1)
		if all := wantHowMany(w, "subscriptions", Must(client.All[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions", nil))(t), 1); all[0].Version != created.Version {
			t.Errorf("the subscription has changed to %+v", all[0])
		}
	})
}

func TestErasingAPersonEndsAndClearsTheirSubscriptions(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const user = "u-LEAVER"
		Must(client.Post[wire.Plan](t.Context(), w.Merchant, "/v1/plans", MonthlyPlan("pro", 2900)))(t)
		request := wire.CreateSubscription{SubscriptionNo: "S1", PlanNo: "pro", UserID: user, Metadata: json.RawMessage(`{"name":"LEAVER"}`), ReturnURL: "https://shop.example/" + user}
		orderNo := w.PayInvoice(Must(client.Post[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions", request))(t).OpenInvoices[0].ID)
		Must(w.Merchant.Refund(t.Context(), orderNo, wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
		topUp(w, user)
		w.Pass(2 * time.Minute)
		w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) { _, _ = answer.Write([]byte("revoked for " + user)) })
		awaitErasure(w, Must(w.Operator.EraseUser(t.Context(), user))(t))
		events := w.SubscriptionEvents("S1")
		Must(w.Operator.Resend(t.Context(), events[len(events)-1].ID, wire.Resend{}))(t)
		w.Settle()
		Must(client.Post[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions", request))(t)
		w.WantSubscription("S1", billing.Canceled)
		wantNoTrace(w, orderNo, "T1")
	})
}
