// Package refunds sends refunds to their channels and follows them to their end, those made elsewhere too.
// Package payment decides them, and package orders stores them with their order.
package refunds

import (
	"context"
	"fmt"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
)

// Refunds is the use cases of refunds.
type Refunds struct {
	Engine   *engine.Engine
	Orders   *orders.Orders
	Inbox    *intake.Inbox
	Cases    *cases.Cases
	Channels channel.Providers
}

// Register hands the engine the work on refunds, and the inbox the facts that only prompt a query.
func (s *Refunds) Register() {
	s.Orders.HandleWork(payment.WorkRefund, s.followRefund)
	orders.FollowRefund.Handle(s.Engine, s.followOutsideRefund, s.Cases.Stalled)
	s.Inbox.Handle(payment.RefundHint(""), func(ctx context.Context, tx *engine.Tx, fact payment.Fact) error {
		return s.Orders.FollowHint(ctx, tx, orders.FollowRefund, fact, string(fact.News.(payment.RefundHint)))
	})
}

// Request reserves a refund's amount, and leaves its sending to a task.
func (s *Refunds) Request(ctx context.Context, caller access.Caller, orderNo string, request payment.RequestRefund) (payment.Order, error) {
	if err := caller.RequireRefunds(); err != nil {
		return payment.Order{}, err
	}
	return s.Orders.Command(ctx, caller, orderNo, request, fmt.Sprintf("%s ¥%s %s", orderNo, request.Amount.Yuan(), request.No))
}
