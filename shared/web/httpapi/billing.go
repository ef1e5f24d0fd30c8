package httpapi

import (
	"cmp"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (s *Server) mountBilling(r router) {
	route(r, "POST /v1/plans", s.createPlan)
	route(r, "GET /v1/plans", paged(maxLimit, s.listPlans), "limit", "cursor")
	route(r, "GET /v1/plans/{plan_no}", s.getPlan)
	route(r, "POST /v1/subscriptions", s.createSubscription)
	route(r, "GET /v1/subscriptions", paged(maxLimit, s.listSubscriptions), "user_id", "status", "limit", "cursor")
	route(r, "GET /v1/subscriptions/{subscription_no}", s.getSubscription)
	route(r, "GET /v1/subscriptions/{subscription_no}/history", paged(maxLimit, s.subscriptionHistory), "limit", "cursor")
	route(r, "POST /v1/subscriptions/{subscription_no}/cancel", s.cancelSubscription)
	route(r, "POST /v1/subscriptions/{subscription_no}/pause", s.tellSubscription(billing.Pause{}))
	route(r, "POST /v1/subscriptions/{subscription_no}/resume", s.tellSubscription(billing.Resume{}))
	route(r, "POST /v1/subscriptions/{subscription_no}/change", s.changeSubscription)
	route(r, "GET /v1/invoices", paged(maxLimit, s.listInvoices), "subscription_no", "status", "limit", "cursor")
	route(r, "GET /v1/invoices/{id}", s.getInvoice)
	route(r, "POST /v1/invoices/{id}/payments", s.payInvoice)
	route(r, "POST /v1/invoices/{id}/fulfill", s.fulfillInvoice)
	route(r, "POST /v1/invoices/{id}/void", s.voidInvoice)
	route(r, "GET /v1/figures/subscriptions", s.subscriptionFigures)
}

func (s *Server) createPlan(c call, body wire.CreatePlan) (wire.Plan, error) {
	if body.Amount == nil {
		return wire.Plan{}, c.refuse(payment.InvalidField("amount", "is required, and may be 0"))
	}
	return s.App.Subscriptions.CreatePlan(c.Context(), c.Caller, billing.Plan{
		No: body.PlanNo, Name: body.Name, Amount: *body.Amount, Interval: body.Interval, IntervalCount: *cmp.Or(body.IntervalCount, new(1)),
		TrialDays: body.TrialDays, GraceDays: *cmp.Or(body.GraceDays, new(billing.DefaultGraceDays)), MandateTemplate: body.MandateTemplate,
		// An empty list is stored as none.
		Meters: append([]billing.Meter(nil), body.Meters...),
	})
}

func (s *Server) listPlans(c call, page engine.PageRequest) (wire.List[wire.Plan], error) {
	return s.App.Subscriptions.Plans(c.Context(), c.Merchant, page)
}

func (s *Server) getPlan(c call, _ none) (wire.Plan, error) {
	return s.App.Subscriptions.Plan(c.Context(), c.Merchant, c.PathValue("plan_no"))
}

func (c call) subscriptionNo() string { return c.PathValue("subscription_no") }

func shownSubscription(subscription billing.Subscription, err error) (wire.Subscription, error) {
	return wire.SubscriptionOf(&subscription), err
}

func (s *Server) createSubscription(c call, body wire.CreateSubscription) (wire.Subscription, error) {
	metadata, err := canonicalMetadata(body.Metadata)
	if err != nil {
		return wire.Subscription{}, err
	}
	terms := billing.Terms{No: body.SubscriptionNo, PlanNo: body.PlanNo, UserID: body.UserID, Renewal: cmp.Or(body.Renewal, billing.ByLink), Metadata: metadata, ReturnURL: body.ReturnURL}
	return shownSubscription(s.App.Subscriptions.Create(c.Context(), c.Caller, terms, s.Scheme+"://"+c.Host))
}

func (s *Server) listSubscriptions(c call, page engine.PageRequest) (wire.List[wire.Subscription], error) {
	return s.App.Subscriptions.List(c.Context(), c.Merchant, subscriptions.Filter{UserID: c.param("user_id"), Status: c.param("status")}, page)
}

func (s *Server) getSubscription(c call, _ none) (wire.Subscription, error) {
	return shownSubscription(s.App.Subscriptions.Get(c.Context(), c.Merchant, c.subscriptionNo()))
}

func (s *Server) subscriptionHistory(c call, page engine.PageRequest) (wire.List[wire.HistoryEntry], error) {
	return s.App.Subscriptions.History(c.Context(), c.Merchant, c.subscriptionNo(), page)
}

func (s *Server) tellSubscription(command billing.Command) func(call, none) (wire.Subscription, error) {
	return func(c call, _ none) (wire.Subscription, error) {
		return shownSubscription(s.App.Subscriptions.Command(c.Context(), c.Caller, c.subscriptionNo(), command))
	}
}

func (s *Server) cancelSubscription(c call, body wire.CancelSubscription) (wire.Subscription, error) {
	if body.At != "" && body.At != "period_end" && body.At != "now" {
		return wire.Subscription{}, payment.InvalidField("at", "must be period_end or now")
	}
	return s.tellSubscription(billing.Cancel{Now: body.At == "now", By: billing.EndedByMerchant})(c, none{})
}

func (s *Server) changeSubscription(c call, body wire.ChangeSubscription) (wire.Subscription, error) {
	return shownSubscription(s.App.Subscriptions.ChangePlan(c.Context(), c.Caller, c.subscriptionNo(), body.PlanNo))
}

func (s *Server) subscriptionFigures(c call, _ none) (wire.SubscriptionFigures, error) {
	return s.App.Subscriptions.Figures(c.Context(), c.Caller)
}

func shownInvoice(invoice billing.Invoice, err error) (wire.Invoice, error) {
	return wire.InvoiceOf(&invoice), err
}

func (s *Server) listInvoices(c call, page engine.PageRequest) (wire.List[wire.Invoice], error) {
	filter := subscriptions.InvoiceFilter{SubscriptionNo: c.param("subscription_no"), Status: c.param("status")}
	return s.App.Subscriptions.ListInvoices(c.Context(), c.Merchant, filter, page)
}

func (s *Server) getInvoice(c call, _ none) (wire.Invoice, error) {
	return shownInvoice(s.App.Subscriptions.Invoice(c.Context(), c.Merchant, c.PathValue("id")))
}

func (s *Server) payInvoice(c call, body wire.StartPayment) (wire.Order, error) {
	request, err := requestOf(body)
	if err != nil {
		return wire.Order{}, c.refuse(err)
	}
	return shown(s.App.Subscriptions.Pay(c.Context(), c.Caller, c.PathValue("id"), request, agreement(body)))
}

func (s *Server) fulfillInvoice(c call, body wire.Fulfill) (wire.Invoice, error) {
	return shownInvoice(s.App.Subscriptions.Fulfill(c.Context(), c.Caller, c.PathValue("id"), body.Reference))
}

func (s *Server) voidInvoice(c call, _ none) (wire.Invoice, error) {
	return shownInvoice(s.App.Subscriptions.Void(c.Context(), c.Caller, c.PathValue("id")))
}
