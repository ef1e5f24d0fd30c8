package payments

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// A caller who finds a create in progress waits for its pay parameters, for as long as a create can take.
const (
	paramsWait = 7 * time.Second
	paramsPoll = 50 * time.Millisecond
)

const refusedRepeats = 5

// CreateOrder stores an order and starts the payment in its terms. A repeat returns the same order, and picks up
// a payment that is not ready yet. checkoutBase is what the token is appended to.
func (s *Payments) CreateOrder(ctx context.Context, caller access.Caller, terms payment.Terms, checkoutBase string) (payment.Order, error) {
	if err := cmp.Or(caller.Require(access.Sellers), terms.Validate()); err != nil {
		return payment.Order{}, err
	}
	if billing.NamesInvoice(terms.No) {
		return payment.Order{}, payment.InvalidField("order_no", "has the shape of the numbers that are kept for invoices' orders")
	}
	began, fresh := s.Engine.Now(), s.Orders.NewRecord(caller.Merchant, terms, checkoutBase)
	fresh.Traceparent = telemetry.From(ctx).Traceparent
	order, err := s.Start(ctx, caller.Actor, func(tx *engine.Tx) (orders.Record, *payment.Request, error) {
		order, err := s.Orders.Load(ctx, tx, caller.Merchant, terms.No)
		if payment.IsKind(err, payment.NotFound) {
			order, err = fresh, nil
		}
		if err == nil {
			err = order.RepeatedBy(terms)
		}
		// A late repeat must not undo a switch to another method.
		resumable := order.Version == 0 || order.Payable(s.Engine.Now()) && !slices.ContainsFunc(order.Payments, func(p payment.Payment) bool {
			return p.Index > 0 && p.Status != payment.Failed && p.Intent.Request != order.Payments[0].Intent.Request
		})
		// A repeat tries again what was refused, but a client that repeats blindly must not use up the order's payments.
		if last := len(order.Payments) - 1; err == nil && resumable && last+1 >= refusedRepeats && terms.Payment.Method != "" && order.Payments[last].Status == payment.Failed {
			err = channel.RefusedError(order.Payments[last].Failure + "; the order exists, so once that is mended start a new payment on it")
		}
		if terms.Payment.Method == "" || !resumable {
			return order, nil, err
		}
		return order, &terms.Payment, err
	})
	s.meterCreation(telemetry.With(ctx, telemetry.IDs{Order: terms.No}), began, err)
	return order, err
}

// StartPayment gives an order a live payment that matches request, with pay parameters that can be used.
// agrees may refuse the order before anything is changed.
func (s *Payments) StartPayment(ctx context.Context, caller access.Caller, orderNo string, request payment.Request, agrees func(payment.Terms) error) (payment.Order, error) {
	if err := caller.Require(access.Sellers); err != nil {
		return payment.Order{}, err
	}
	return s.Start(ctx, caller.Actor, func(tx *engine.Tx) (orders.Record, *payment.Request, error) {
		order, err := s.Orders.Load(ctx, tx, caller.Merchant, orderNo)
		if err == nil {
			err = agrees(order.Terms)
		}
		return order, &request, err
	})
}

// Start stores the intent to pay and only then calls the channel. plan loads the order and says what to ask for, if anything.
func (s *Payments) Start(ctx context.Context, actor payment.Actor, plan func(*engine.Tx) (orders.Record, *payment.Request, error)) (payment.Order, error) {
	var (
		before  orders.Record
		order   payment.Order
		request *payment.Request
		stored  *engine.Tx
		claim   = s.Engine.NewID()
	)
	err := s.Engine.Update(ctx, func(tx *engine.Tx) (err error) {
		if before, request, err = plan(tx); err != nil {
			return err
		}
		var command payment.Command = payment.Open{}
		if request != nil {
			if command, err = s.startCommand(ctx, tx, &before.Order, *request, claim); err != nil {
				return err
			}
		}
		stored = tx
		order, err = s.Orders.DecideIn(ctx, tx, before, actor, command)
		return err
	})
	p := order.Live()
	if err != nil || request == nil || p == nil {
		return order, err
	}
	ctx = telemetry.With(before.Label(ctx), telemetry.IDs{Trade: p.Trade.No})
	ready := order
	steps := []func() error{func() (err error) {
		switch {
		case request.Imported:
			ready, err = s.sync(ctx, order.Merchant, order.No)
		case request.Method.External() || p.Usable(s.Engine.Now()):
		case p.Creation.Claim == claim:
			ready, err = s.create(ctx, stored, actor, order, p)
		default:
			ready, err = s.awaitPayParams(ctx, order, p.Index)
		}
		return err
	}}
	// A write that landed and was sent again reads as a conflict, so our own new payment may be in the order as last read.
	if isNew := p.Index >= len(before.Payments) || p.Creation.Claim == claim && p.Creation.LastCall.Equal(p.CreatedAt); isNew && !request.Method.Charges() {
		steps = append(steps, func() error {
			s.startEarlyChecks(ctx, &order, p)
			return nil
		})
	}
	err = s.Engine.Scheduler.Together(steps)
	return ready, err
}

func (s *Payments) startCommand(ctx context.Context, tx *engine.Tx, order *payment.Order, request payment.Request, claim string) (command payment.StartPayment, err error) {
	name := request.Method.Channel()
	client, err := s.Channels.Client(order.Merchant, name)
	if err != nil {
		return command, payment.InvalidField("method", "must be one of the channels %v, a dot, and a way to pay there", s.Channels.Names())
	}
	command.Claim = claim
	if command.Intent, err = client.Prepare(ctx, request, order.Description); err != nil {
		return command, channel.Explain(err)
	}
	if request.Method.External() {
		command.Trade, _, err = orders.LoadTrade(ctx, tx, order.Merchant, payment.TradeRef{Channel: name, No: request.TradeNo})
	}
	if checker, checks := client.(channel.ImportChecker); checks && err == nil && request.Imported && command.Trade.Version == 0 && command.Trade.OrderNo == "" {
		if err := checker.CheckImport(ctx, request.TradeNo); channel.KindOf(err) != channel.NotFound {
			return command, channel.Explain(err)
		}
	}
	return command, err
}

func (s *Payments) create(ctx context.Context, claimed *engine.Tx, actor payment.Actor, order payment.Order, p *payment.Payment) (payment.Order, error) {
	// A payment is claimed only under the account of the moment.
	created, failed := s.Channels[p.Trade.Channel].For(order.Merchant).Create(ctx, &order, p)
	finish := payment.FinishCreate{Payment: p.Index, Claim: p.Creation.Claim, Outcome: channel.Outcome(failed), PayParams: created.PayParams, ChannelState: created.ChannelState}
	if failed != nil {
		finish.Failure = failed.Error()
	}
	order, err := s.Orders.DecideKnowing(ctx, claimed.Saved(), order.Merchant, order.No, actor, finish)
	if err != nil {
		return order, err
	}
	// The channel also refuses to renew a trade that has just been paid, which is good news.
	if finish.Outcome == payment.CallRefused && order.Payments[p.Index].Status != payment.Failed {
		if synced, err := s.sync(ctx, order.Merchant, order.No); err == nil && synced.Credited() != nil {
			return synced, nil
		}
	}
	return order, channel.Explain(failed)
}

func (s *Payments) awaitPayParams(ctx context.Context, order payment.Order, index int) (payment.Order, error) {
	for start := s.Engine.Now(); s.Engine.Now().Sub(start) < paramsWait && order.Payments[index].Creation.Claim != ""; {
		err := s.Engine.Scheduler.Pause(ctx, engine.Backoff(s.Engine.Now().Sub(start), paramsPoll, time.Second))
		if err == nil {
			order, err = s.Orders.Get(ctx, order.Merchant, order.No)
		}
		if err != nil {
			return order, err
		}
	}
	switch p := &order.Payments[index]; {
	case p.Failure != "":
		return order, channel.RefusedError(p.Failure)
	case p == order.Live() && !p.Usable(s.Engine.Now()):
		return order, channel.UnavailableError("the channel has not answered an identical request", 0)
	}
	return order, nil
}

// meterCreation leaves out a request that was the caller's own mistake: it says nothing of whether buyers can pay.
func (s *Payments) meterCreation(ctx context.Context, began time.Time, err error) {
	if refusal, ok := errors.AsType[*payment.Error](err); ok && refusal.Kind != payment.Unavailable && !channel.IsRefusedError(err) {
		return
	}
	attrs := []slog.Attr{telemetry.CreateRequests.Count(), telemetry.CreateLatency.Took(s.Engine.Now().Sub(began))}
	if err != nil {
		s.Engine.Log.LogAttrs(ctx, slog.LevelWarn, "order not ready to be paid", append(attrs, telemetry.CreateErrors.Count())...)
		return
	}
	s.Engine.Log.LogAttrs(ctx, slog.LevelInfo, "order ready", attrs...)
}
