package subscriptions

import (
	"context"
	"errors"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// channelRetry is the wait after a channel has given no answer that settles a step.
const channelRetry = 5 * time.Minute

// renew is a subscription's one alarm clock. Each change of the subscription sets it again.
var renew = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "renew", Queue: engine.BillingQueue})

// renew does what has fallen due, or else takes the next step of a charge.
func (s *Subscriptions) renew(ctx context.Context, task *engine.Task) (engine.Next, error) {
	decision, err := s.Decide(ctx, task.ID.Group(), payment.ActorSystem, billing.Advance{})
	if err != nil {
		return engine.Done, err
	}
	subscription, now := &decision.Subscription, s.Engine.Now()
	step := subscription.NextChargeStep(now)
	switch next := subscription.NextAt(now); {
	case next.IsZero():
		return engine.Done, nil
	case decision.Changed || !step.Due(now):
		return engine.AgainAt(next), nil
	case step.Announce:
		err = s.announce(ctx, subscription, step)
	default:
		err = s.charge(ctx, subscription)
	}
	if refusal, is := errors.AsType[*payment.Error](err); is && refusal.Kind == payment.Invalid {
		// If the refusal was of an order's payment, the order has told the invoice, and this changes nothing.
		err = s.finishStep(ctx, subscription, step, refusal.Message)
	} else if is && refusal.Kind == payment.Unavailable {
		s.Engine.Log.WarnContext(ctx, "renewal waits for the channel", telemetry.RenewalsWaiting.Count())
		err = nil
	}
	// A step that changed the subscription has replaced this task, and this is then ignored.
	return s.Engine.AgainIn(channelRetry), err
}

func (s *Subscriptions) finishStep(ctx context.Context, subscription *billing.Subscription, step billing.ChargeStep, refusal string) error {
	_, err := s.Decide(ctx, subscription.ID, payment.ActorSystem, billing.FinishChargeStep{Invoice: *step.Invoice, Mandate: subscription.Mandate.Code, Refusal: refusal})
	return err
}

func (s *Subscriptions) announce(ctx context.Context, subscription *billing.Subscription, step billing.ChargeStep) error {
	renewal := channel.Renewal{Amount: step.Invoice.Amount, FirstTry: step.FirstTry, Due: payment.DateOf(step.Invoice.DueAt)}
	if err := s.mandatesOf(subscription).AnnounceCharge(ctx, &subscription.Mandate, renewal); err != nil {
		return channel.Explain(err)
	}
	return s.finishStep(ctx, subscription, step, "")
}

var errNoCharge = errors.New("no charge is due")

// charge stores the order and its payment along with the subscription, and only then calls the channel. From there on the order
// follows the charge as it does any payment.
func (s *Subscriptions) charge(ctx context.Context, seen *billing.Subscription) error {
	_, err := s.Payments.Start(ctx, payment.ActorSystem, func(tx *engine.Tx) (order orders.Record, _ *payment.Request, _ error) {
		subscription, err := Stored.Load(ctx, tx, Key(seen.ID))
		if err != nil {
			return order, nil, err
		}
		decision, err := s.DecideIn(ctx, tx, subscription, payment.ActorSystem, billing.Charge{})
		if err == nil && decision.Order.No == "" {
			err = errNoCharge
		}
		return s.newOrder(&decision), &decision.Order.Payment, err
	})
	return engine.Ignore(err, errNoCharge)
}
