package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// listView is a page of orders or of refunds, with what its filters offer.
type listView[Row any, Status ~string] struct {
	wire.List[Row]
	Statuses      []Status
	Channels      []payment.Channel
	Created, Paid orders.Period
}

// Field is a time as a browser's field holds it.
func (listView[Row, Status]) Field(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(t.In(payment.ChinaTime).Format("2006-01-02T15:04:05"), ":00")
}

func (req *request) orderList() error {
	filter, err := req.App.Orders.ParseFilter(req.r.URL.Query())
	if err != nil {
		return err
	}
	list, err := req.App.Orders.Find(req.r.Context(), req.user.Merchant, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "order-list", "nav.orders", listView[wire.Order, payment.OrderStatus]{list, orders.Statuses, req.App.Orders.Channels, filter.Created, filter.Paid})
}

func (req *request) refundList() error {
	filter, err := req.App.Orders.ParseRefundFilter(req.r.URL.Query())
	if err != nil {
		return err
	}
	list, err := req.App.Orders.FindRefunds(req.r.Context(), req.user.Merchant, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "refund-list", "nav.refunds", listView[wire.ListedRefund, payment.RefundStatus]{
		List: list, Statuses: orders.RefundStatuses, Channels: req.App.Orders.Channels, Created: filter.Created,
	})
}

// Paid is the link to the orders that were paid on a day.
func (overview) Paid(date payment.Date) string {
	return listLink("orders", "paid", string(date), string(date.Plus(1)))
}

// PaidInHour is the link to the orders that were paid in one hour of a day.
func (overview) PaidInHour(date payment.Date, hour int) string {
	at := func(hour int) string {
		return date.Start().Add(time.Duration(hour) * time.Hour).Format("2006-01-02T15:04")
	}
	return listLink("orders", "paid", at(hour), at(hour+1))
}

// Refunded is the link to a day's refunds.
func (overview) Refunded(date payment.Date) string {
	return listLink("refunds", "created", string(date), string(date.Plus(1)))
}

func listLink(list, period, from, to string) string {
	return home + "/" + list + "?" + url.Values{period + "_from": {from}, period + "_to": {to}}.Encode()
}
