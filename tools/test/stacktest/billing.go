package stacktest

import (
	"net/url"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/wechatsim"
)

// MonthlyPlan is an ordinary request for a plan.
func MonthlyPlan(planNo string, amount payment.Fen) wire.CreatePlan {
	return wire.CreatePlan{PlanNo: planNo, Name: "会员 " + planNo, Amount: &amount, Interval: billing.Month}
}

// Subscribe makes a plan, unless it exists, and a subscription to it for the user "u-" and its number.
func (w *World) Subscribe(subscriptionNo string, plan wire.CreatePlan, renewal payment.Method) wire.Subscription {
	w.T.Helper()
	Must(client.Post[wire.Plan](w.T.Context(), w.Merchant, "/v1/plans", plan))(w.T)
	request := wire.CreateSubscription{SubscriptionNo: subscriptionNo, PlanNo: plan.PlanNo, UserID: "u-" + subscriptionNo, Renewal: renewal}
	return Must(client.Post[wire.Subscription](w.T.Context(), w.Merchant, "/v1/subscriptions", request))(w.T)
}

// WantSubscription ends the test unless the subscription has that status, and returns it.
func (w *World) WantSubscription(subscriptionNo string, want billing.Status) wire.Subscription {
	w.T.Helper()
	found := Must(client.Get[wire.Subscription](w.T.Context(), w.Merchant, "/v1/subscriptions/"+subscriptionNo, nil))(w.T)
	if found.Status != want {
		w.T.Fatalf("subscription %s is %s, want %s: %+v", subscriptionNo, found.Status, want, found)
	}
	return found
}

// WantInvoices ends the test unless the subscription's invoices have exactly those statuses, newest first, and returns them.
func (w *World) WantInvoices(subscriptionNo string, want ...billing.InvoiceStatus) []wire.Invoice {
	w.T.Helper()
	invoices := Must(client.All[wire.Invoice](w.T.Context(), w.Merchant, "/v1/invoices", url.Values{"subscription_no": {subscriptionNo}}))(w.T)
	wantEach(w.T, "invoices", invoices, func(i wire.Invoice) billing.InvoiceStatus { return i.Status }, want)
	return invoices
}

// SubscriptionEvents lists a subscription's events, oldest first.
func (w *World) SubscriptionEvents(subscriptionNo string) []wire.Event {
	w.T.Helper()
	return Must(client.All[wire.Event](w.T.Context(), w.Merchant, "/v1/events", url.Values{"subscription_no": {subscriptionNo}}))(w.T)
}

// WantSubscriptionEvents is WantEvents for a subscription's events after the first skip.
func (w *World) WantSubscriptionEvents(subscriptionNo string, skip int, want ...payment.EventType) []wire.Event {
	w.T.Helper()
	events := w.SubscriptionEvents(subscriptionNo)
	events = events[min(skip, len(events)):]
	wantEach(w.T, "events", events, func(e wire.Event) payment.EventType { return e.Type }, want)
	return events
}

// StartPaying gets a QR code for an invoice, and returns its order.
func (w *World) StartPaying(invoiceID string) wire.Order {
	w.T.Helper()
	return Must(client.Post[wire.Order](w.T.Context(), w.Merchant, "/v1/invoices/"+invoiceID+"/payments", wire.StartPayment{Method: "wechat.native"}))(w.T)
}

// PayInvoice has the buyer pay an invoice by QR code, and returns the number of its order.
func (w *World) PayInvoice(invoiceID string) string {
	w.T.Helper()
	order := w.StartPaying(invoiceID)
	w.Pay(order.Payments[len(order.Payments)-1].OutTradeNo, wechatsim.Payment{})
	return order.OrderNo
}
