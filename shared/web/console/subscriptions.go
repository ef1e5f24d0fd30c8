package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"daozhang/shared/app/access"
	"daozhang/shared/app/delivery"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

// rowsInBrief is how much of a list is shown on a page that leads to all of it.
const rowsInBrief = 12

func subscriptionPath(subscriptionNo string) string {
	return home + "/subscriptions/" + url.PathEscape(subscriptionNo)
}

func (req *request) subscriptionList() error {
	filter := subscriptions.Filter{UserID: req.param("user_id"), Status: req.param("status")}
	list, err := req.App.Subscriptions.List(req.r.Context(), req.user.Merchant, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "subscription-list", "nav.subscriptions", listView[wire.Subscription, billing.Status]{List: list, Statuses: billing.Statuses})
}

func (req *request) planList() error {
	list, err := req.App.Subscriptions.Plans(req.r.Context(), req.user.Merchant, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "plan-list", "plans", list)
}

// meteredView is a subscription with its usage so far.
type meteredView struct {
	wire.Subscription
	Usage wire.Usage
}

func (req *request) metered(ctx context.Context, subscription *billing.Subscription) (meteredView, error) {
	usage, err := req.App.Usage.SoFar(ctx, subscription)
	return meteredView{wire.SubscriptionOf(subscription), usage}, err
}

type subscriptionView struct {
	meteredView
	Plan     wire.Plan
	Invoices wire.List[wire.Invoice]
	Steps    []timeline.Step
	Cut      bool
}

func (req *request) subscription() error {
	ctx, merchant := req.r.Context(), req.user.Merchant
	found, err := req.App.Subscriptions.Get(ctx, merchant, req.r.PathValue("no"))
	if err != nil {
		return err
	}
	metered, usageErr := req.metered(ctx, &found)
	invoices, invoicesErr := req.App.Subscriptions.ListInvoices(ctx, merchant, subscriptions.InvoiceFilter{SubscriptionNo: found.No}, engine.PageRequest{Limit: rowsInBrief})
	history, more, historyErr := readMany(func(page engine.PageRequest) (wire.List[wire.HistoryEntry], error) {
		return req.App.Subscriptions.LatestHistory(ctx, &found, page)
	})
	deliveries, moreDeliveries, deliveriesErr := readMany(func(page engine.PageRequest) (wire.List[wire.Delivery], error) {
		return delivery.ListOfStream(ctx, req.App.Engine.Store, found.ID, page)
	})
	if err := errors.Join(usageErr, invoicesErr, historyErr, deliveriesErr); err != nil {
		return err
	}
	if more {
		oldest := history[len(history)-1].At
		deliveries = slices.DeleteFunc(deliveries, func(d wire.Delivery) bool { return d.CreatedAt.Before(oldest) })
	}
	return show(req, http.StatusOK, "subscription", "subscription", subscriptionView{
		metered, wire.PlanOf(found.Current.Plan, found.CreatedAt), invoices, timeline.Of(history, deliveries, nil), more || moreDeliveries,
	})
}

func (req *request) cancelSubscription() error {
	if err := req.user.Require(access.Sellers); err != nil {
		return err
	}
	at := req.field("at")
	if at != "now" && at != "period_end" {
		return payment.InvalidField("at", "must be period_end or now")
	}
	after, err := req.App.Subscriptions.Command(req.r.Context(), req.user.Caller, req.r.PathValue("no"), billing.Cancel{Now: at == "now", By: billing.EndedByMerchant})
	if after.Ended() {
		req.done = "done.subscription_ended"
	}
	return err
}
