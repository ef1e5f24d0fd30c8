package payments

import (
	"context"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// replacedSpacing is the time between tries to close a replaced payment that still works, while a buyer is looking at the page.
const replacedSpacing = 15 * time.Second

// WatchCheckout reads the order of a buyer who is waiting for the result, and has its payments checked more often.
// The channel is asked at one pace however many pages are open.
func (s *Payments) WatchCheckout(ctx context.Context, token string) (payment.Order, error) {
	order, err := s.Orders.ByToken(ctx, token)
	for i := range order.Payments {
		var failed error
		p := &order.Payments[i]
		ctx := telemetry.With(ctx, telemetry.IDs{Order: order.No, Trade: p.Trade.No, Traceparent: order.Traceparent})
		switch {
		case !p.Unsettled() || p.Status == payment.Initial:
		case !p.Closing:
			// A code that has lapsed here still works at the channel for a while, so its payment is watched too.
			failed = s.extendWatch(ctx, &order, p)
		case p.Intent.CreatedOnScan && p.ChannelState == "" && order.Status == payment.OrderWaiting:
			// Nobody has opened it, so it could not be closed. Once the channel knows of it, closing keeps its own pace.
			failed = s.Engine.Hurry(ctx, orders.WorkID(&order.Order, payment.WorkKey{Kind: payment.WorkClose, Index: p.Index}), replacedSpacing)
		}
		if failed != nil {
			s.Engine.Log.WarnContext(ctx, "check not brought forward", telemetry.Error(failed))
		}
	}
	return order.Order, err
}

// Checkout reads the order behind a buyer's page.
func (s *Payments) Checkout(ctx context.Context, token string) (payment.Order, error) {
	order, err := s.Orders.ByToken(ctx, token)
	return order.Order, err
}

// CheckBeforeSwitch asks whether any payment that a buyer could have paid has been, so that a late notification does not
// earn them a second one. A channel that gives no answer must not keep them from the other, so only our own failures count.
func (s *Payments) CheckBeforeSwitch(ctx context.Context, order *payment.Order) error {
	var checks []func() error
	for i := range order.Payments {
		if p := &order.Payments[i]; p.Unsettled() && p.Status != payment.Initial {
			checks = append(checks, func() error { return s.check(ctx, order, p) })
		}
	}
	return s.Engine.Scheduler.Together(checks)
}

// PickCheckout makes the live payment the one that pick asks for. pick sees the order as it is when the change
// is decided, again after each conflict, and returns nil to leave it alone.
func (s *Payments) PickCheckout(ctx context.Context, seen *payment.Order, pick func(*payment.Order) *payment.Request) (payment.Order, error) {
	return s.Start(ctx, payment.ActorBuyer, func(tx *engine.Tx) (orders.Record, *payment.Request, error) {
		order, err := s.Orders.Load(ctx, tx, seen.Merchant, seen.No)
		if err != nil || !order.Payable(s.Engine.Now()) {
			return order, nil, err
		}
		return order, pick(&order.Order), nil
	})
}
