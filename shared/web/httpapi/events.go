package httpapi

import (
	"daozhang/shared/app/history"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (s *Server) listEvents(c call, _ none) (list wire.List[wire.RawEvent], err error) {
	filter, err := history.ParseEventFilter(c.param("type"), c.param("since"))
	if err != nil {
		return list, err
	}
	page, err := c.page(maxLimit)
	if err != nil {
		return list, err
	}
	if subscriptionNo := c.param("subscription_no"); subscriptionNo != "" {
		if c.param("order_no") != "" {
			return list, payment.InvalidField("subscription_no", "cannot be given along with order_no")
		}
		filter.Stream = billing.Locator(c.Merchant, subscriptionNo)
	}
	if orderNo := c.param("order_no"); orderNo != "" {
		order, err := s.App.Orders.Get(c.Context(), c.Merchant, orderNo)
		if payment.IsKind(err, payment.NotFound) {
			return wire.ListOf(list.Data, ""), nil
		} else if err != nil {
			return list, err
		}
		filter.Stream = order.ID
	}
	return history.ListEvents(c.Context(), s.App.Engine.Store, c.Merchant, filter, page)
}

func (s *Server) getEvent(c call, _ none) (wire.RawEvent, error) {
	return history.GetEvent(c.Context(), s.App.Engine.Store, c.Merchant, c.PathValue("id"))
}

func (s *Server) resendEvent(c call, body wire.Resend) (wire.RawEvent, error) {
	return s.App.Dispatcher.Resend(c.Context(), c.Caller, c.PathValue("id"), body)
}
