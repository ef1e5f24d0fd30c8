package payments

import (
	"context"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// syncedRefunds is how many refunds a Sync asks about while its caller waits. The rest are asked about just after.
const syncedRefunds = 5

// Sync asks the channel now about everything on an order that may have changed, and returns the order after the answers.
func (s *Payments) Sync(ctx context.Context, caller access.Caller, orderNo string) (order payment.Order, _ error) {
	err := access.AuditStaff(ctx, s.Engine, caller, "order.synced", orderNo, func() (err error) {
		order, err = s.sync(ctx, caller.Merchant, orderNo)
		return err
	})
	return order, err
}

func (s *Payments) sync(ctx context.Context, merchant payment.Merchant, orderNo string) (payment.Order, error) {
	order, err := s.Orders.Get(ctx, merchant, orderNo)
	if err != nil {
		return order, err
	}
	var asking []func() error
	for i := range order.Payments {
		switch p := &order.Payments[i]; {
		case p.Receipt != nil && order.Refundable(p) > 0:
			asking = append(asking, func() error { return s.recheck(ctx, &order, p) })
		case p.Receipt != nil:
		// A trade that the channel never showed us may have been created since we gave up on it.
		case p.Unsettled() || p.Status == payment.Closed && p.ChannelState == "":
			asking = append(asking, func() error {
				_, err := s.query(ctx, &order, p)
				return err
			})
		}
	}
	asked := 0
	for i := range order.Refunds {
		switch r := &order.Refunds[i]; {
		case r.Status.Final():
		case r.Status != payment.RefundPending && asked < syncedRefunds:
			asked++
			asking = append(asking, func() error { return s.Refunds.Query(ctx, &order, r) })
		default:
			asking = append(asking, func() error {
				return s.Engine.Hurry(ctx, orders.WorkID(&order, payment.WorkKey{Kind: payment.WorkRefund, Index: r.Index}), 5*time.Second)
			})
		}
	}
	if err := s.Engine.Scheduler.Together(asking); err != nil {
		return order, channel.Explain(err)
	}
	return s.Orders.Get(ctx, merchant, orderNo)
}

// recheck asks about a payment that is recorded, in case it has been refunded without our hearing of it.
// It returns nil only once the order shows what the channel said.
func (s *Payments) recheck(ctx context.Context, order *payment.Order, p *payment.Payment) error {
	report, err := s.ask(ctx, order, p)
	denial := fmt.Sprintf("the channel does not confirm the payment of trade %s, which it says is %s", p.Trade.No, report.ChannelState)
	switch {
	case err != nil:
		return err
	case report.Paid == nil && report.Closed:
		return &channel.Error{Kind: channel.Refused, Message: denial}
	case report.Paid == nil: // a query can lag behind its notification
		return &channel.Error{Kind: channel.Unknown, Message: denial}
	case report.Paid.Refunded == "":
		return nil
	}
	return s.Inbox.Apply(ctx, payment.Fact{Merchant: order.Merchant, Trade: p.Trade, News: report.Paid})
}

// ResolveCase decides one of an order's cases. Before money is accepted, its channel is asked whether it is still there.
func (s *Payments) ResolveCase(ctx context.Context, caller access.Caller, orderNo string, command payment.ResolveCase) (payment.Order, error) {
	if command.Choice == payment.ActionAccept {
		order, err := s.Orders.Get(ctx, caller.Merchant, orderNo)
		if c := order.Case(command.ID); err == nil && slices.Contains(order.ActionsOn(c), payment.ActionAccept) {
			err = s.recheck(ctx, &order, &order.Payments[c.Payment])
		}
		if err != nil {
			return order, channel.Explain(err)
		}
	}
	return s.Orders.DecideFor(ctx, caller, orderNo, command)
}
