package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// dailyPlan is reminded of 12 hours ahead, so that a test has few minutes of sweeps to play.
func dailyPlan(planNo string, amount payment.Fen) wire.CreatePlan {
	plan := MonthlyPlan(planNo, amount)
	plan.Interval = billing.Day
	return plan
}

func tellSubscription[Body any](w *World, subscriptionNo, verb string, body Body) (wire.Subscription, error) {
	return client.Post[wire.Subscription](w.T.Context(), w.Merchant, "/v1/subscriptions/"+subscriptionNo+"/"+verb, body)
}

func TestASubscriptionIsPaidRenewedAndLapses(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		created := w.Subscribe("S1", dailyPlan("pro", 900), "")
		if created.Status != billing.Incomplete || created.PaidThrough != nil {
			t.Fatalf("a new subscription is %+v", created)
		}
		orderNo := w.PayInvoice(created.OpenInvoices[0].ID)
		first := w.WantSubscription("S1", billing.Active)
		w.WantSubscriptionEvents("S1", 0, payment.EventInvoiceOpened, payment.EventInvoicePaid, payment.EventSubscriptionActivated)
		w.WantEvents(orderNo)
		if hooks := w.Shop.Hooks(payment.EventInvoicePaid); len(hooks) != 1 {
			t.Fatalf("the merchant heard of %d paid invoices", len(hooks))
		}

		w.Jump(12*time.Hour + time.Minute)
		renewal := w.WantInvoices("S1", billing.InvoiceOpen, billing.InvoicePaid)[0]
		w.WantSubscriptionEvents("S1", 3, payment.EventInvoiceOpened, payment.EventRenewalUpcoming)
		w.PayInvoice(renewal.ID)
		early := w.WantSubscription("S1", billing.Active)
		if !renewal.PeriodStart.Equal(*first.CurrentPeriodEnd) || !early.CurrentPeriodEnd.Equal(*first.CurrentPeriodEnd) || !early.PaidThrough.Equal(renewal.PeriodEnd) {
			t.Errorf("after paying early, the subscription is %+v and its invoice %+v", early, renewal)
		}

		w.Jump(36 * time.Hour)
		w.WantSubscription("S1", billing.PastDue)
		w.Jump(24 * time.Hour)
		if ended := w.WantSubscription("S1", billing.Canceled); ended.CancelReason != billing.EndedUnpaid {
			t.Errorf("it ended as %+v", ended)
		}
		w.WantInvoices("S1", billing.InvoiceVoid, billing.InvoicePaid, billing.InvoicePaid)
		w.WantSubscriptionEvents("S1", 6, payment.EventInvoiceOpened, payment.EventRenewalUpcoming, payment.EventSubscriptionPastDue,
			payment.EventInvoiceVoided, payment.EventSubscriptionCanceled)
	})
}

func TestMoneyForAVoidInvoiceIsACaseThatCannotBeAccepted(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		invoiceID := w.Subscribe("S1", dailyPlan("pro", 900), "").OpenInvoices[0].ID
		order := w.StartPaying(invoiceID)
		w.Pay(order.Payments[0].OutTradeNo, Lost())
		_, err := client.Post[wire.Invoice](t.Context(), w.Merchant, "/v1/invoices/"+invoiceID+"/void", struct{}{})
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
		Must(client.Post[wire.Invoice](t.Context(), w.Operator, "/v1/invoices/"+invoiceID+"/void", struct{}{}))(t)
		w.Pass(time.Minute)

		late := w.WantOpenCases(order.OrderNo, payment.CasePaidAfterClose)[0]
		_, err = client.Post[wire.Case](t.Context(), w.Operator, "/v1/cases/"+late.ID+"/resolve", wire.ResolveCase{Action: payment.ActionAccept})
		WantRefusal(t, err, http.StatusConflict, "action_not_possible")
		w.WantSubscription("S1", billing.Canceled)
		w.WantInvoices("S1", billing.InvoiceVoid)
		_, err = client.Post[wire.Order](t.Context(), w.Merchant, "/v1/invoices/"+invoiceID+"/payments", wire.StartPayment{Method: "wechat.native"})
		WantRefusal(t, err, http.StatusConflict, "invoice_void")
	})
}

func TestAnInvoiceShowsItsGrantAndItsRefund(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		invoiceID := w.Subscribe("S1", dailyPlan("pro", 900), "").OpenInvoices[0].ID
		orderNo := w.PayInvoice(invoiceID)
		if invoice := w.WantInvoices("S1", billing.InvoicePaid)[0]; invoice.FulfilledAt != nil || invoice.OrderNo != orderNo {
			t.Fatalf("before its grant the invoice is %+v", invoice)
		}
		Must(client.Post[wire.Invoice](t.Context(), w.Merchant, "/v1/invoices/"+invoiceID+"/fulfill", wire.Fulfill{}))(t)
		Must(client.Post[wire.Order](t.Context(), w.Merchant, "/v1/orders/"+orderNo+"/refunds", wire.CreateRefund{RefundNo: "R1", Amount: 300}))(t)
		w.Pass(2 * time.Minute)

		told := w.WantEvents(orderNo, payment.EventRefundSucceeded)[0].Data
		if told.Subscription.SubscriptionNo != "S1" || told.Invoice.AmountRefunded != 300 || told.Order.FulfilledAt == nil {
			t.Errorf("the refund's event says %+v of %+v", told.Invoice, told.Subscription)
		}
		if invoice := w.WantInvoices("S1", billing.InvoicePaid)[0]; invoice.FulfilledAt == nil || invoice.AmountRefunded != 300 {
			t.Errorf("the invoice is %+v", invoice)
		}
	})
}

func TestCancellingVoidsTheRenewalAndKeepsWhatIsPaid(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.PayInvoice(w.Subscribe("S1", dailyPlan("pro", 900), "").OpenInvoices[0].ID)
		w.Jump(13 * time.Hour)
		order := w.StartPaying(w.WantInvoices("S1", billing.InvoiceOpen, billing.InvoicePaid)[0].ID)
		if cancelled := Must(tellSubscription(w, "S1", "cancel", struct{}{}))(t); !cancelled.CancelAtPeriodEnd || cancelled.Status != billing.Active || cancelled.Next != nil {
			t.Fatalf("the cancelled subscription is %+v", cancelled)
		}
		w.WantStatus(order.OrderNo, payment.OrderClosed)
		w.Pass(time.Minute)
		if _, err := w.Sim.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{}); err == nil {
			t.Error("the voided invoice's code can still be paid")
		}
		w.Jump(12 * time.Hour)
		if ended := w.WantSubscription("S1", billing.Canceled); !ended.EndedAt.Equal(*ended.PaidThrough) {
			t.Errorf("it ended at %v, and was paid through %v", ended.EndedAt, ended.PaidThrough)
		}
		w.WantInvoices("S1", billing.InvoiceVoid, billing.InvoicePaid)
		_, err := tellSubscription(w, "S1", "resume", struct{}{})
		WantRefusal(t, err, http.StatusConflict, "subscription_not_active")
	})
}
