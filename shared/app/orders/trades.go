package orders

import (
	"context"
	"errors"
	"slices"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// TradeKey is where a trade is stored.
func TradeKey(merchant payment.Merchant, ref payment.TradeRef) table.Key {
	return table.Single("trade", string(merchant), string(ref.Channel), ref.No)
}

// Trades is how a trade number that does not name its order is stored: with the order that it is bound to,
// or with money that none has claimed.
var Trades = engine.Kind[payment.Trade]{Formats: engine.Formats{{"refunded"}}, Place: func(t *payment.Trade) table.Item {
	return table.Item{Key: TradeKey(t.Merchant, t.Ref)}
}}

// made reports whether the trade is one that was made for this order.
func (r *Record) made(merchant payment.Merchant, ref payment.TradeRef) bool {
	return r.Merchant == merchant && slices.ContainsFunc(r.Payments, func(p payment.Payment) bool { return p.Trade == ref })
}

// FindTrades returns those of the trades that are known, whether they are stored or name their order.
func FindTrades(ctx context.Context, store table.Store, merchant payment.Merchant, refs []payment.TradeRef) (trades []payment.Trade, _ error) {
	var keys []table.Key
	for _, ref := range refs {
		if keys = append(keys, TradeKey(merchant, ref)); orderKeyIn(ref) != (table.Key{}) {
			keys = append(keys, orderKeyIn(ref))
		}
	}
	items, err := store.GetAll(ctx, keys)
	seen := map[payment.TradeRef]bool{}
	for i := 0; err == nil && i < len(refs); i++ {
		var record Record
		ref, trade := refs[i], payment.Trade{}
		if it, found := items[orderKeyIn(ref)]; found {
			record, err = Stored.Decode(it)
		}
		if it, found := items[TradeKey(merchant, ref)]; record.made(merchant, ref) {
			trade = payment.Trade{Merchant: merchant, Ref: ref, OrderNo: record.No}
		} else if found && err == nil {
			trade, err = Trades.Decode(it)
		}
		if trade.Ref == ref && !seen[ref] {
			trades, seen[ref] = append(trades, trade), true
		}
	}
	return trades, err
}

// orderKeyIn is zero for a number that names no order.
func orderKeyIn(ref payment.TradeRef) table.Key {
	if locator, shaped := payment.LocatorIn(ref.No); shaped {
		return Key(locator)
	}
	return table.Key{}
}

// LoadTrade starts one at version zero if there is none. If the number names its order, it returns that order too.
func LoadTrade(ctx context.Context, tx *engine.Tx, merchant payment.Merchant, ref payment.TradeRef) (payment.Trade, *Record, error) {
	if key := orderKeyIn(ref); key != (table.Key{}) {
		if record, err := Stored.Load(ctx, tx, key); engine.Ignore(err, table.ErrNotFound) != nil || record.made(merchant, ref) {
			return payment.Trade{Merchant: merchant, Ref: ref, OrderNo: record.No}, &record, err
		}
	}
	trade, err := Trades.Load(ctx, tx, TradeKey(merchant, ref))
	if errors.Is(err, table.ErrNotFound) {
		return payment.Trade{ID: tx.Engine.NewID(), Merchant: merchant, Ref: ref}, nil, nil
	}
	return trade, nil, err
}

// TradeTask asks a channel about a trade, or one of its refunds, that no order is following.
type TradeTask struct {
	engine.Task
	Channel     payment.Channel `json:"channel"`
	TradeNo     string          `json:"trade_no,omitzero"`
	OutRefundNo string          `json:"out_refund_no,omitzero"`
}

// Trade is the one that the task asks about.
func (t *TradeTask) Trade() payment.TradeRef {
	return payment.TradeRef{Channel: t.Channel, No: t.TradeNo}
}

// FollowRefund polls a refund that no order follows, since its notification may go elsewhere, or nowhere, or say too little.
var FollowRefund = engine.DefineTask[TradeTask](engine.TaskSpec{Name: "follow", Queue: engine.ChannelQueue})

// TradeGroup is the group of the tasks about a trade, or about one of its refunds.
func TradeGroup(merchant payment.Merchant, trade payment.TradeRef, outRefundNo string) string {
	return payment.Digest(payment.IDLength, string(merchant), string(trade.Channel), trade.No, outRefundNo)
}

// StartTradeTask starts a task about the trade that a fact concerns.
func StartTradeTask(ctx context.Context, tx *engine.Tx, kind engine.TaskKind[*TradeTask], fact payment.Fact, outRefundNo string, wait time.Duration) {
	group := TradeGroup(fact.Merchant, fact.Trade, outRefundNo)
	task := &TradeTask{tx.Engine.NewTask(ctx, kind.ID(group), fact.Merchant), fact.Trade.Channel, fact.Trade.No, outRefundNo}
	task.Due = task.Due.Add(wait)
	tx.Start(task)
}
