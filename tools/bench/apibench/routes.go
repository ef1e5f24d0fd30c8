package apibench

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// A subject is an order, and the ids of what belongs to it.
type subject struct {
	orderNo, tradeNo, token   string
	eventID, caseID           string
	erasureID                 string
	exportID                  string
	toReplay, toDiscard       string
	freeInvoice, usageInvoice string
	// date is the day on which it was paid.
	date payment.Date
}

func (s *subject) learn(order wire.Order) {
	s.token = order.CheckoutURL[strings.LastIndex(order.CheckoutURL, "/")+1:]
	if len(order.Payments) > 0 {
		s.tradeNo = order.Payments[0].OutTradeNo
	}
}

// fill puts the subject's ids into a route's path or body.
func (s *subject) fill(text string) string {
	return strings.NewReplacer(
		"{order_no}", s.orderNo, "{out_trade_no}", s.tradeNo, "{token}", s.token,
		"{date}", string(s.date), "{month}", fmt.Sprintf("%.7s", s.date),
		"endpoints/{name}", "endpoints/first",
		"events/{id}", "events/"+url.PathEscape(s.eventID), "cases/{id}", "cases/"+url.PathEscape(s.caseID),
		"users/{user_id}", "users/"+s.orderNo, "erasures/{id}", "erasures/"+s.erasureID,
		"{subscription_no}", s.orderNo, "{plan_no}", s.orderNo, "credits/{user_id}", "credits/"+s.orderNo,
		"invoices/{id}/fulfill", "invoices/"+s.freeInvoice+"/fulfill", "invoices/{id}", "invoices/"+s.usageInvoice,
		"exports/{id}", "exports/"+s.exportID,
		"dead-letters/{id}/discard", "dead-letters/"+url.PathEscape(s.toDiscard)+"/discard",
		"dead-letters/{id}", "dead-letters/"+url.PathEscape(s.toReplay),
	).Replace(text)
}

type route struct {
	pattern, body string
	// once marks a route that does its work only the first time, so that an order gives one sample.
	once bool
	// unpaidOnly marks a route that answers 409 for a paid order.
	unpaidOnly bool
	// binary marks a body that is not JSON.
	binary bool
}

var (
	createOrder  = route{pattern: "POST /v1/orders", once: true, body: `{"order_no":"{order_no}","amount":1999,"description":"龙井茶 250g","user_id":"{order_no}"}`}
	startPayment = route{pattern: "POST /v1/orders/{order_no}/payments", once: true, unpaidOnly: true, body: `{"method":"wechat.native"}`}
	closeOrder   = route{pattern: "POST /v1/orders/{order_no}/close", once: true, unpaidOnly: true}

	// whileUnpaid is what a new order is asked before it is paid.
	whileUnpaid = []route{
		{pattern: "GET /v1/orders/{order_no}"},
		{pattern: "GET /v1/orders/{order_no}/history"},
		{pattern: "GET /v1/orders?status=PAID"},
		{pattern: "GET /v1/refunds"},
		{pattern: "GET /v1/orders?user_id={order_no}"},
		{pattern: "GET /v1/orders?out_trade_no={out_trade_no}"},
		{pattern: "POST /v1/orders/{order_no}/sync", once: true},
		{pattern: "GET /pay/{token}"},
		{pattern: "GET /pay/{token}/status"},
		{pattern: "POST /pay/{token}/code"},
	}

	// oncePaid needs an order with an event, an open case and two dead letters.
	oncePaid = []route{
		{pattern: "GET /v1/events"},
		{pattern: "GET /v1/events?order_no={order_no}"},
		{pattern: "GET /v1/events/{id}"},
		{pattern: "GET /v1/orders/{order_no}/deliveries"},
		{pattern: "GET /v1/search?q={out_trade_no}"},
		{pattern: "GET /v1/figures"},
		{pattern: "GET /v1/cases"},
		{pattern: "GET /v1/cases/{id}"},
		{pattern: "GET /v1/endpoints"},
		{pattern: "POST /v1/endpoints/{name}/test"},
		{pattern: "GET /v1/dead-letters"},
		{pattern: "GET /v1/dead-letters/count"},
		{pattern: "GET /v1/dead-letters/{id}"},
		{pattern: "POST /v1/dead-letters/{id}/replay", once: true},
		{pattern: "POST /v1/dead-letters/{id}/discard", once: true},
		{pattern: "POST /v1/events/{id}/resend", once: true},
		{pattern: "POST /v1/cases/{id}/resolve", once: true, body: `{"action":"dismiss","note":"checked"}`},
		{pattern: "POST /v1/orders/{order_no}/fulfill", once: true},
		{pattern: "POST /v1/orders/{order_no}/refunds", once: true, body: `{"refund_no":"R1","amount":1}`},
		{pattern: "POST /v1/users/{user_id}/erase", once: true},
		{pattern: "GET /v1/erasures/{id}"},
	}

	// onceReconciled needs a day with a report. The run that it starts stays under way, so that comes last.
	onceReconciled = []route{
		{pattern: "GET /v1/audit"},
		{pattern: "POST /v1/exports", body: `{"sheet":"bill","filters":{"date":"{date}"}}`},
		{pattern: "GET /v1/exports/{id}"},
		{pattern: "POST /v1/dead-letters/replay", body: `{"all":true}`},
		{pattern: "POST /v1/dead-letters/discard", body: `{"all":true}`},
		{pattern: "GET /v1/reconciliations?month={month}"},
		{pattern: "GET /v1/statements/{month}"},
		{pattern: "GET /v1/reconciliations/{date}"},
		{pattern: "GET /v1/reconciliations/{date}/differences"},
		{pattern: "GET /v1/reconciliations/{date}/lines"},
		{pattern: "POST /v1/uploads", binary: true, body: strings.Repeat("\xfe", 64<<10)},
		{pattern: "POST /v1/reconciliations", body: `{"date":"{date}"}`},
	}

	orderRoutes = slices.Concat([]route{createOrder, startPayment, closeOrder}, whileUnpaid, oncePaid)
)
