package erasure

import (
	"context"
	"fmt"
	"sync/atomic"

	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

const (
	// ordersAtOnce are a page, and are erased side by side.
	ordersAtOnce  = 20
	pagesPerRound = 50
)

// eraseOrders keeps no place of its own, since an order leaves its user's list once all of it is erased.
func (s *Erasures) eraseOrders(ctx context.Context, erasure *Erasure) (more bool, _ error) {
	var (
		erased  atomic.Int64
		waiting atomic.Bool
	)
	defer func() { erasure.Orders += int(erased.Load()) }()
	request := engine.PageRequest{Limit: ordersAtOnce}
	for range pagesPerRound {
		page, err := orders.OfUser(ctx, s.Engine.Store, erasure.Merchant, erasure.UserID, erasure.RequestedAt, request)
		if err != nil {
			return true, fmt.Errorf("list the user's orders: %w", err)
		}
		jobs := make([]func() error, len(page.Items))
		for i := range page.Items {
			jobs[i] = func() error {
				merchant, orderNo := erasure.Merchant, page.Items[i].No
				sending, err := s.eraseOrder(ctx, merchant, orderNo)
				if err != nil || sending {
					waiting.Store(true)
					return err
				}
				dropped, err := s.Orders.DropUser(ctx, merchant, orderNo)
				if dropped {
					erased.Add(1)
				}
				return err
			}
		}
		if err := s.Engine.Scheduler.Together(jobs); err != nil || page.Next == "" {
			return waiting.Load(), err
		}
		request.Cursor = page.Next
	}
	return true, nil
}

// eraseOrder erases the order first, so that whatever is written about it from then on is clean, and then its copies.
// sending means that a webhook is under way, whose answer is yet to be stored.
func (s *Erasures) eraseOrder(ctx context.Context, merchant payment.Merchant, orderNo string) (sending bool, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("erase order %s: %w", orderNo, err)
		}
	}()
	order, err := s.Orders.Decide(ctx, merchant, orderNo, payment.ActorSystem, payment.Erase{})
	if err != nil {
		return false, err
	}
	// A trade that the merchant made has a history of its own, from before an order claimed it.
	var tradeKeys []table.Key
	for _, p := range order.Payments {
		if p.Intent.Method.External() {
			tradeKeys = append(tradeKeys, orders.TradeKey(merchant, p.Trade))
		}
	}
	trades, err := orders.Trades.GetAll(ctx, s.Engine.Store, tradeKeys)
	if err != nil {
		return false, err
	}
	streams := []string{order.ID}
	for _, trade := range trades {
		streams = append(streams, trade.ID)
	}
	for _, stream := range streams {
		busy, err := EraseStream(ctx, s.Engine, stream, order.ErasedAt)
		if sending = sending || busy; err != nil {
			return false, err
		}
	}
	return sending, intake.Erase(ctx, s.Engine, FactsOf(&order))
}

// FactsOf has every id under which a fact about the order can be stored.
func FactsOf(order *payment.Order) (ids []engine.TaskID) {
	for _, fact := range order.PossibleFacts() {
		ids = append(ids, intake.IDsOf(fact)...)
	}
	return ids
}

// eraseLateFact goes through the order's other facts again: a hint that came before the erasure is found only by
// the number which this fact has just confirmed.
func (s *Erasures) eraseLateFact(ctx context.Context, task *orders.LateFactTask) (engine.Next, error) {
	order, err := s.Orders.Get(ctx, task.Merchant, task.OrderNo)
	if err != nil {
		return engine.Done, err
	}
	return engine.Done, intake.Erase(ctx, s.Engine, append(FactsOf(&order), task.Facts...))
}
