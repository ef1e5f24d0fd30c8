package httpapi

import (
	"cmp"
	"context"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

func shown(order payment.Order, err error) (wire.Order, error) { return wire.OrderOf(&order), err }

func (c call) orderNo() string { return c.PathValue("order_no") }

func (s *Server) createOrder(c call, body wire.CreateOrder) (order wire.Order, err error) {
	terms := payment.Terms{No: body.OrderNo, Amount: body.Amount, Description: body.Description, UserID: body.UserID, ReturnURL: body.ReturnURL}
	if body.ExpiresIn != nil {
		if terms.ExpiresIn = *body.ExpiresIn; terms.ExpiresIn == 0 {
			return order, payment.InvalidLifetime()
		}
	}
	if body.Credits != nil {
		terms.Credits = payment.Credits{Amount: *body.Credits, Account: billing.AccountID(c.Merchant, body.UserID)}
	}
	if terms.Metadata, err = canonicalMetadata(body.Metadata); err != nil {
		return order, err
	}
	if terms.ChannelOptions, err = body.ChannelOptions.Encode(); err != nil {
		return order, err
	}
	if body.Payment != nil {
		if terms.Payment, err = requestOf(*body.Payment); err != nil {
			return order, err
		}
		if err := agreement(*body.Payment)(terms); err != nil {
			return order, err
		}
	}
	ctx := telemetry.WithTraceparent(c.Context(), telemetry.ParseTraceparent(c.Header.Get(telemetry.TraceparentHeader)))
	return shown(s.App.Payments.CreateOrder(ctx, c.Caller, terms, s.Scheme+"://"+c.Host+payment.CheckoutPath))
}

func (s *Server) startPayment(c call, body wire.StartPayment) (wire.Order, error) {
	request, err := requestOf(body)
	if err = cmp.Or(c.Require(access.Sellers), err); err != nil {
		return wire.Order{}, err
	}
	return shown(s.App.Payments.StartPayment(c.Context(), c.Caller, c.orderNo(), request, agreement(body)))
}

func requestOf(body wire.StartPayment) (payment.Request, error) {
	if body.Method == "" {
		return payment.Request{}, payment.InvalidField("method", "is required")
	}
	return payment.Request{Method: body.Method, AppID: body.AppID, PayerID: body.OpenID, ClientIP: body.ClientIP, TradeNo: body.OutTradeNo, Imported: body.Imported}, nil
}

// agreement lets a merchant pass on what their own client claimed, and have it checked against the order.
func agreement(body wire.StartPayment) func(payment.Terms) error {
	return func(terms payment.Terms) error {
		var field string
		switch {
		case body.Amount != nil && *body.Amount != terms.Amount:
			field = "amount"
		case body.UserID != nil && *body.UserID != terms.UserID:
			field = "user_id"
		default:
			return nil
		}
		return &payment.Error{Kind: payment.Conflict, Code: "order_mismatch", Field: field, Message: "the payment's " + field + " is not the order's"}
	}
}

func (s *Server) getOrder(c call, _ none) (wire.Order, error) {
	return shown(s.App.Orders.Get(c.Context(), c.Merchant, c.orderNo()))
}

func (s *Server) listOrders(c call, _ none) (list wire.List[wire.Order], _ error) {
	filter, filterErr := s.App.Orders.ParseFilter(c.URL.Query())
	page, pageErr := c.page(maxLimit)
	if err := cmp.Or(filterErr, pageErr); err != nil {
		return list, err
	}
	return s.App.Orders.Find(c.Context(), c.Merchant, filter, page)
}

func (s *Server) listRefunds(c call, page engine.PageRequest) (list wire.List[wire.ListedRefund], _ error) {
	filter, err := s.App.Orders.ParseRefundFilter(c.URL.Query())
	if err != nil {
		return list, err
	}
	return s.App.Orders.FindRefunds(c.Context(), c.Merchant, filter, page)
}

func (s *Server) search(c call, _ none) (wire.Found, error) {
	return s.App.Search(c.Context(), c.Merchant, c.param("q"))
}

func (s *Server) closeOrder(c call, _ none) (wire.Order, error) {
	return shown(s.App.Orders.Close(c.Context(), c.Caller, c.orderNo()))
}

func (s *Server) syncOrder(c call, _ none) (wire.Order, error) {
	return shown(s.App.Payments.Sync(c.Context(), c.Caller, c.orderNo()))
}

func (s *Server) fulfillOrder(c call, body wire.Fulfill) (wire.Order, error) {
	return shown(s.App.Orders.Fulfill(c.Context(), c.Caller, c.orderNo(), body.Reference))
}

func (s *Server) refundOrder(c call, body wire.CreateRefund) (wire.Order, error) {
	return shown(s.App.Refunds.Request(c.Context(), c.Caller, c.orderNo(), payment.RequestRefund{No: body.RefundNo, Amount: body.Amount, Reason: body.Reason}))
}

// listOfOrder serves one of an order's lists.
func listOfOrder[T any](s *Server, read func(context.Context, table.Store, *orders.Record, engine.PageRequest) (wire.List[T], error)) func(call, none) (wire.List[T], error) {
	return paged(maxLimit, func(c call, page engine.PageRequest) (list wire.List[T], _ error) {
		record, err := orders.Get(c.Context(), s.App.Engine.Store, c.Merchant, c.orderNo())
		if err != nil {
			return list, err
		}
		return read(c.Context(), s.App.Engine.Store, &record, page)
	})
}
