// Package payments starts an order's payments at their channels, and asks about them until each is paid or closed.
package payments

import (
	"context"
	"fmt"
	"time"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/refunds"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// Payments is the use cases that call a channel about a payment.
type Payments struct {
	Engine   *engine.Engine
	Orders   *orders.Orders
	Refunds  *refunds.Refunds
	Inbox    *intake.Inbox
	Cases    *cases.Cases
	Channels channel.Providers
}

// Register hands the engine the work on payments, and the inbox the facts that only prompt a call.
func (s *Payments) Register() {
	handle := func(kind payment.WorkKind, do func(context.Context, *orders.WorkTask, *payment.Order, *payment.Payment) (engine.Next, error)) {
		s.Orders.HandleWork(kind, func(ctx context.Context, task *orders.WorkTask, order *payment.Order) (engine.Next, error) {
			p := &order.Payments[task.Work.Index]
			return do(telemetry.With(ctx, telemetry.IDs{Trade: p.Trade.No}), task, order, p)
		})
	}
	earlyCheck.Handle(s.Engine, s.checkEarly, nil)
	watchedCheck.Handle(s.Engine, s.checkWatched, nil)
	handle(payment.WorkCheck, s.checkLate)
	handle(payment.WorkClose, s.closeTrade)
	handle(payment.WorkRecover, s.recoverPayment)

	confirm.Handle(s.Engine, s.confirmPayment, s.Cases.Stalled)
	s.Inbox.Handle(payment.PaymentHint(""), func(ctx context.Context, tx *engine.Tx, fact payment.Fact) error {
		return s.Orders.FollowHint(ctx, tx, confirm, fact, "")
	})
	fetchKeys.Handle(s.Engine, s.refreshKeys, s.Cases.Stalled)
	s.Inbox.Handle(payment.UnknownKey(true), func(ctx context.Context, tx *engine.Tx, fact payment.Fact) error {
		id := fetchKeys.ID(payment.Digest(payment.IDLength, string(fact.Merchant), string(fact.Trade.Channel)))
		tx.Start(&orders.TradeTask{Task: s.Engine.NewTask(ctx, id, fact.Merchant), Channel: fact.Trade.Channel})
		return nil
	})
}

var (
	// confirm asks about a payment that a message has claimed and cannot prove.
	confirm = engine.DefineTask[orders.TradeTask](engine.TaskSpec{Name: "confirm", Queue: engine.ChannelQueue})
	// fetchKeys fetches a channel's signing keys.
	fetchKeys = engine.DefineTask[orders.TradeTask](engine.TaskSpec{Name: "keys", Queue: engine.ChannelQueue})
)

func (s *Payments) refreshKeys(ctx context.Context, task *orders.TradeTask) (engine.Next, error) {
	client, err := s.Channels.Client(task.Merchant, task.Channel)
	if err == nil {
		// The channel reports its own failure, and the next message signed with that key asks again.
		_ = client.RefreshKeys(ctx)
	}
	return engine.Done, err
}

const (
	// deniedLimit is how long a hinted payment that the channel denies is asked about. If it is real after all, the bill has it.
	deniedLimit = time.Hour
	// unansweredLimit is how long one is asked about in vain before a person is told.
	unansweredLimit = 3 * 24 * time.Hour
)

func (s *Payments) confirmPayment(ctx context.Context, task *orders.TradeTask) (engine.Next, error) {
	report, declined, err := s.askHinted(ctx, task)
	age := s.Engine.Now().Sub(task.CreatedAt)
	switch denied := err == nil || channel.KindOf(err) == channel.NotFound; {
	case channel.OwnError(err) != nil:
		return engine.Done, err
	case report.Paid != nil:
		return engine.Done, s.Inbox.Add(ctx, payment.Fact{Merchant: task.Merchant, Trade: task.Trade(), Source: payment.FromNotification, News: report.Paid})
	case declined:
		return engine.Done, s.Inbox.Add(ctx, payment.Fact{Merchant: task.Merchant, Trade: task.Trade(), News: &payment.Closure{ChannelState: report.ChannelState}})
	case denied && age >= deniedLimit:
		s.Engine.Log.WarnContext(ctx, "the channel does not confirm a payment that a notification claimed")
		return engine.Done, nil
	case !denied && age >= unansweredLimit:
		_, err = s.Cases.Open(ctx, payment.Case{
			Merchant: task.Merchant, Kind: payment.CaseUnconfirmed, Subject: "payment " + task.ID.Group(), TradeNo: task.TradeNo,
			Reason: fmt.Sprintf("a notification said that this trade was paid, and no query has been answered since; look it up in the console of %s. The last failure: %v", task.Channel, err),
		})
		return engine.Done, err
	}
	return s.Engine.AgainIn(engine.Backoff(age, 5*time.Second, 30*time.Minute)), nil
}
