package orders

import (
	"context"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// applyFact gives a fact to its trade's order. A trade that has none holds the money itself.
func (s *Orders) applyFact(ctx context.Context, tx *engine.Tx, fact payment.Fact) error {
	trade, record, err := s.subjectOf(ctx, tx, fact)
	switch {
	case err != nil:
		return err
	case record == nil:
		holdUnclaimed(ctx, tx, trade, fact)
		return nil
	}
	eraseIfLate(ctx, tx, record, fact)
	_, err = s.DecideIn(ctx, tx, *record, payment.ActorChannel, payment.ApplyFact{Fact: fact})
	return err
}

// subjectOf loads a fact's trade, and its order if it has one.
func (s *Orders) subjectOf(ctx context.Context, tx *engine.Tx, fact payment.Fact) (payment.Trade, *Record, error) {
	trade, record, err := LoadTrade(ctx, tx, fact.Merchant, fact.Trade)
	if err == nil && record == nil && trade.OrderNo != "" {
		record = new(Record)
		*record, err = s.Load(ctx, tx, fact.Merchant, trade.OrderNo)
	}
	return trade, record, err
}

func holdUnclaimed(ctx context.Context, tx *engine.Tx, trade payment.Trade, fact payment.Fact) {
	held, event := trade.Hold(fact)
	if held.Version != trade.Version {
		Trades.Save(tx, &held)
		journal.Update(tx, trade.Entries(), held.Entries())
	}
	if event == "" {
		return
	}
	switch refund := fact.Refund(); {
	case refund == nil:
	case refund.Status == payment.RefundProcessing:
		StartTradeTask(ctx, tx, FollowRefund, fact, refund.OutRefundNo, time.Minute)
	case refund.Status == payment.RefundAbnormal || trade.RefundNumbered(refund.OutRefundNo) != nil:
		// The task opens the refund's case, or clears it.
		StartTradeTask(ctx, tx, FollowRefund, fact, refund.OutRefundNo, 0)
	}
	history.Record(ctx, tx, history.Change{
		Stream: held.ID, Version: held.Version, Merchant: fact.Merchant, Actor: payment.ActorChannel, Action: string(event),
		Fact: intake.FactID(fact), Source: fact.Source, Events: []history.Event{history.NewEvent(event, wire.Unclaimed(&held, fact))},
	})
}
