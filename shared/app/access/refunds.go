package access

import (
	"context"
	"fmt"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// MayRefund reports whether the caller may ask for refunds at all. A limit takes that from a seller if it is zero,
// and gives it to support if it is not.
func (c Caller) MayRefund() bool {
	if c.RefundLimit != nil {
		return *c.RefundLimit > 0
	}
	return c.Require(Sellers) == nil
}

// RequireRefunds refuses a caller who may ask for none.
func (c Caller) RequireRefunds() error {
	switch {
	case c.MayRefund():
		return nil
	case c.RefundLimit == nil:
		return c.Require(Sellers)
	}
	return &payment.Error{Kind: payment.Forbidden, Code: "forbidden", Message: "this key may not refund: its daily limit is zero"}
}

// RefundsOfDay is what a holder with a limit has asked for on one day. It goes by name, so a rotation does not double the limit.
type RefundsOfDay struct {
	Merchant payment.Merchant `json:"merchant"`
	Actor    payment.Actor    `json:"actor"`
	Date     payment.Date     `json:"date"`
	Amount   payment.Fen      `json:"amount"`
}

var refundsOfDay = engine.Kind[RefundsOfDay]{Place: func(r *RefundsOfDay) table.Item {
	return table.Item{Key: table.Single("refunded", string(r.Merchant), string(r.Actor), string(r.Date)), DeleteAfter: r.Date.Plus(1).End()}
}}

func refundsOfToday(ctx context.Context, tx *engine.Tx, c Caller) (today RefundsOfDay, left payment.Fen, _ error) {
	today = RefundsOfDay{Merchant: c.Merchant, Actor: c.Actor, Date: payment.DateOf(tx.Engine.Now())}
	earlier, err := refundsOfDay.Load(ctx, tx, refundsOfDay.Place(&today).Key)
	today.Amount = earlier.Amount
	return today, max(*c.RefundLimit-today.Amount, 0), engine.Ignore(err, table.ErrNotFound)
}

// RefundsLeft is what a caller who has a limit may still refund today.
func RefundsLeft(ctx context.Context, e *engine.Engine, c Caller) (payment.Fen, error) {
	_, left, err := refundsOfToday(ctx, e.Begin(), c)
	return left, err
}

// CountRefund takes a new refund off the caller's limit for today, or refuses it. The count is stored in the transaction
// that reserves the refund, so requests that race cannot pass the limit together.
func CountRefund(ctx context.Context, tx *engine.Tx, c Caller, amount payment.Fen, currency string) error {
	if c.RefundLimit == nil {
		return nil
	}
	today, left, err := refundsOfToday(ctx, tx, c)
	if err != nil {
		return err
	}
	refusal := &payment.Error{Kind: payment.Conflict, Code: "refund_limit_reached"}
	switch {
	case currency != payment.CNY:
		refusal.Message = fmt.Sprintf("this key's daily limit is in yuan, so it cannot refund %s", currency)
	case amount > left:
		refusal.Message = fmt.Sprintf("this key may refund ¥%s a day (UTC+8), and ¥%s of that is left today", c.RefundLimit.Yuan(), left.Yuan())
	default:
		today.Amount += amount
		refundsOfDay.Save(tx, &today)
		return nil
	}
	return refusal
}
