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

func (req *request) search() error {
	var found wire.Found
	if text := req.param("q"); strings.TrimSpace(text) != "" {
		var err error
		if found, err = req.App.Orders.Search(req.r.Context(), req.user.Merchant, text); err != nil {
			return err
		}
	}
	if len(found.Orders) == 1 && len(found.Trades) == 0 {
		return req.redirect(orderPath(found.Orders[0].OrderNo))
	}
	return show(req, http.StatusOK, "search", "search", found)
}

type orderView struct {
	wire.Order
	OpenCases []wire.Case
	Steps     []timeline.Step
	// Cut means that the order has more records than one page shows.
	Cut    bool
	Refund refundForm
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
	req.noteChannels(order.Payments)
	var cases []wire.Case
	for i := range order.Cases {
		cases = append(cases, wire.CaseOf(&order, &order.Cases[i]))
	}
	return show(req, http.StatusOK, "order", "order", orderView{
		Order: wire.OrderOf(&order), Steps: timeline.Of(history, deliveries, cases), Cut: moreHistory || moreDeliveries,
		OpenCases: slices.DeleteFunc(slices.Clone(cases), func(c wire.Case) bool { return c.Status != payment.CaseOpen }),
		Refund:    req.newRefundForm(&order),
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
