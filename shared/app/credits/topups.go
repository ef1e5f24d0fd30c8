package credits

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// takenBack is how many of a top-up's credits its refunds hold. It is less than their share if the credits had been spent.
type takenBack struct {
	OrderID string `json:"order_id"`
	Credits int64  `json:"credits"`
}

func takenBackKey(orderID string) table.Key { return table.Single("taken-back", orderID) }

var takenBacks = engine.Kind[takenBack]{Place: func(t *takenBack) table.Item { return table.Item{Key: takenBackKey(t.OrderID)} }}

// FollowOrder is an orders.Follower. It grants a top-up's credits along with its payment, and takes back a refund's share
// along with its reservation.
func (s *Credits) FollowOrder(ctx context.Context, tx *engine.Tx, step orders.Step, _ *wire.EventData) error {
	order := &step.Order
	if order.Credits.Amount == 0 {
		return nil
	}
	paid := slices.ContainsFunc(step.Events, func(e payment.Event) bool { return e.Type == payment.EventOrderPaid })
	share, earlierShare := billing.RefundedShare(order), billing.RefundedShare(step.Before)
	if !paid && share == earlierShare {
		return nil
	}
	account, err := loadAccount(ctx, tx, order.Credits.Account)
	if err != nil {
		return err
	}
	var entries []*billing.Entry
	post := func(kind billing.EntryKind, cause string, amount int64) {
		if amount != 0 {
			entry := &billing.Entry{Kind: kind, Cause: cause, Amount: amount, OrderNo: order.No, Actor: step.Actor, At: s.Engine.Now()}
			err, entries = cmp.Or(err, account.Post(entry)), append(entries, entry)
		}
	}
	if paid {
		post(billing.TopUp, order.No, order.Credits.Amount)
		entries[0].Merchant, entries[0].Channel = order.Merchant, order.Credited().Trade.Channel
	}
	if share != earlierShare {
		taken, loadErr := takenBacks.Load(ctx, tx, takenBackKey(order.ID))
		due, cause := share-taken.Credits, fmt.Sprintf("%s.%d", order.No, order.Version)
		moved := min(due, account.Balance)
		if share < earlierShare {
			moved = min(due, 0)
			post(billing.GiveBack, cause, -moved)
		} else {
			post(billing.TakeBack, cause, -moved)
			err = cmp.Or(err, s.fallShort(ctx, tx, &step, due, moved))
		}
		takenBacks.Save(tx, &takenBack{order.ID, taken.Credits + moved})
		err = cmp.Or(engine.Ignore(loadErr, table.ErrNotFound), err)
	}
	save(tx, &account, entries...)
	return err
}

// fallShort refuses a refund whose credits have been spent. One that the channel has made already cannot be refused, and opens a case.
func (s *Credits) fallShort(ctx context.Context, tx *engine.Tx, step *orders.Step, due, taken int64) error {
	order := &step.Order
	if due == taken {
		return nil
	}
	if _, done := step.Command.(payment.ApplyFact); !done {
		return payment.Conflicting("credits_spent", "amount", "this refund would take back %d credits of order %s, and the user has only %d left", due, order.No, taken)
	}
	_, err := s.Cases.OpenIn(ctx, tx, payment.Case{
		Merchant: order.Merchant, Kind: payment.CaseCreditsSpent, About: payment.Ref{Kind: "order", ID: order.No}, Subject: fmt.Sprintf("%s %d", order.ID, order.Version),
		TradeNo: order.Credited().Trade.No, Amount: order.Refunds[len(order.Refunds)-1].Amount,
		Reason: fmt.Sprintf("order %s was refunded at the channel, and %d of the credits that go with that refund had been spent", order.No, due-taken),
	})
	return err
}
