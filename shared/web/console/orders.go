package console

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"daozhang/shared/app/delivery"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

func orderPath(orderNo string) string { return home + "/orders/" + orderNo }

type searchView struct {
	wire.Found
	// UserID is set if the search was for a user.
	UserID string
}

// search goes straight to the page of what it finds, if that is one thing.
func (req *request) search() error {
	var view searchView
	if text := strings.TrimSpace(req.param("q")); text != "" {
		found, err := req.App.Search(req.r.Context(), req.user.Merchant, text)
		if err != nil {
			return err
		}
		view = searchView{found, userIn(found, text)}
	}
	switch count := len(view.Orders) + len(view.Trades) + len(view.Subscriptions) + len(view.Invoices); {
	case count == 0 && view.UserID != "":
		return req.redirect(userPath(view.UserID))
	case count != 1 || view.Credits != nil:
	case len(view.Orders) == 1:
		return req.redirect(orderPath(view.Orders[0].OrderNo))
	case view.UserID != "":
		return req.redirect(userPath(view.UserID))
	case len(view.Subscriptions) == 1:
		return req.redirect(subscriptionPath(view.Subscriptions[0].SubscriptionNo))
	case len(view.Invoices) == 1:
		return req.redirect(home + "/invoices/" + view.Invoices[0].ID)
	}
	return show(req, http.StatusOK, "search", "search", view)
}

type orderView struct {
	wire.Order
	OpenCases []wire.Case
	Steps     []timeline.Step
	// Cut means that the order has more records than one page shows.
	Cut    bool
	Refund refundForm
	// Invoice is the one that the order collects, if any.
	Invoice *wire.Invoice
}

func (req *request) order() error {
	ctx, merchant := req.r.Context(), req.user.Merchant
	record, err := orders.Get(ctx, req.App.Engine.Store, merchant, req.orderNo())
	if err != nil {
		return err
	}
	order := record.Order
	history, moreHistory, historyErr := readMany(func(page engine.PageRequest) (wire.List[wire.HistoryEntry], error) {
		return orders.History(ctx, req.App.Engine.Store, &record, page)
	})
	deliveries, moreDeliveries, deliveriesErr := readMany(func(page engine.PageRequest) (wire.List[wire.Delivery], error) {
		return delivery.List(ctx, req.App.Engine.Store, &record, page)
	})
	if err := errors.Join(historyErr, deliveriesErr); err != nil {
		return err
	}
	var collected *wire.Invoice
	if order.Invoice != "" {
		invoice, err := req.App.Subscriptions.Invoice(ctx, merchant, order.Invoice)
		if err != nil {
			return err
		}
		collected = new(wire.InvoiceOf(&invoice))
	}
	req.noteChannels(order.Payments)
	var cases []wire.Case
	for i := range order.Cases {
		cases = append(cases, wire.CaseOf(&order, &order.Cases[i]))
	}
	return show(req, http.StatusOK, "order", "order", orderView{
		Order: wire.OrderOf(&order), Steps: timeline.Of(history, deliveries, cases), Cut: moreHistory || moreDeliveries,
		OpenCases: slices.DeleteFunc(slices.Clone(cases), func(c wire.Case) bool { return c.Status != payment.CaseOpen }),
		Refund:    req.newRefundForm(&order), Invoice: collected,
	})
}

// readMany stops early enough to keep a page inside a Lambda's answer.
func readMany[T any](read func(engine.PageRequest) (wire.List[T], error)) (all []T, more bool, _ error) {
	const pages, perPage = 3, 100
	page := engine.PageRequest{Limit: perPage}
	for range pages {
		list, err := read(page)
		if all = append(all, list.Data...); err != nil || list.NextCursor == nil {
			return all, false, err
		}
		page.Cursor = *list.NextCursor
	}
	return all, true, nil
}
