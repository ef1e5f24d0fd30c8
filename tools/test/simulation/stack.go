package simulation

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"daozhang/shared/app"
	"daozhang/shared/app/delivery"
	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// function is a Lambda function, with its timeout from the template.
type function struct {
	name    string
	timeout time.Duration
}

var (
	notifyFunction     = function{"notify", 6 * time.Second}
	apiFunction        = function{"api", 25 * time.Second}
	updateFunction     = function{"order-update", 30 * time.Second}
	channelFunction    = function{"channel", time.Minute}
	deliverFunction    = function{"deliver", 30 * time.Second}
	compensateFunction = function{"compensate", 55 * time.Second}
	reconcileFunction  = function{"reconcile", 8 * time.Minute}
	billingFunction    = function{"billing", time.Minute}
)

// process is one invocation. Once it has crashed, none of its calls has any effect and nobody hears its answer.
type process struct {
	function *function
	number   int
	deadline time.Duration
	crashed  bool
	// wake is the queue message that led here, if one did, and claimed means that its task has been claimed.
	wake    engine.Wake
	claimed bool
	// actor is the person or key behind a request.
	actor payment.Actor
	// askedBreaker and sentWebhook tell a delivery that was postponed from one that was tried.
	askedBreaker, sentWebhook bool
}

// stack is the use cases, wired as the functions wire them.
type stack struct {
	*app.App
	consumers map[engine.Queue]*consumer
	processes int
}

var (
	overlappingSweeps = fault("two sweeps at once", 0.02)

	refundingPolicy = path("UnexpectedPayments is refund")
	askingPolicy    = path("UnexpectedPayments leaves it to a person")
)

func (w *world) deploy(destinations delivery.Destinations) {
	log := slog.New(slog.DiscardHandler)
	store := &faultyStore{w: w, lastDue: map[string][]table.Item{}}
	e := &engine.Engine{Store: store, Queues: faultyQueues{w}, Log: log, Now: w.now, Random: w.text, Scheduler: &w.scheduler}
	policy := payment.Policy{Mark: payment.MarkOf("simulation"), RefundUnexpected: w.chance(0.5), FulfillWithin: pick(w, 0, 0, 30*time.Minute)}
	w.countIf(policy.RefundUnexpected, refundingPolicy)
	w.countIf(!policy.RefundUnexpected, askingPolicy)

	channels, bills := channel.Providers{}, map[payment.Channel]func(payment.Merchant) channel.BillSource{}
	for _, name := range []payment.Channel{wechatName, alipayName} {
		channels[name] = channel.Provider{
			For: func(owner payment.Merchant) channel.Client { return w.merchant(owner).at(name).port },
			Mandates: func(owner payment.Merchant) channel.Mandates {
				return w.merchant(owner).at(name).port.(channel.Mandates)
			},
			Merchants: func(context.Context) ([]payment.Merchant, error) { return merchantNames, nil },
		}
		bills[name] = func(owner payment.Merchant) channel.BillSource { return w.merchant(owner).at(name).port }
		for _, m := range w.merchants {
			m.at(name).intake = &intake.Receiver{Store: store, Verifier: m.at(name), Merchant: m.name, Log: log, Now: w.now}
		}
	}
	s := &w.stack
	s.App = app.New(e, policy, channels, wechatName)
	s.Dispatcher.Destinations, s.Days.Files = destinations, &faultyFiles{w: w}
	s.Reconciler.Bills, s.Reconciler.RowsPerPart, s.Reconciler.ParallelRepairs = bills, pick(w, 30, 1000), 1
	s.consumers = map[engine.Queue]*consumer{
		engine.RetryQueue: {function: &updateFunction}, engine.ChannelQueue: {function: &channelFunction},
		engine.DeliveryQueue: {function: &deliverFunction}, engine.ReconcileQueue: {function: &reconcileFunction},
		engine.BillingQueue: {function: &billingFunction},
	}
}

func (w *world) startSchedules() {
	w.compensate()
	w.every(time.Minute, w.between(0, time.Minute), w.sweep)
	catchUp := func() { w.invoke(&reconcileFunction, w.stack.Days.CatchUp, nil) }
	// The schedule has seen every account once before any fault, and so knows its first day.
	w.after(time.Minute, catchUp)
	w.every(time.Hour, w.now().Truncate(time.Hour).Add(70*time.Minute).Sub(w.now()), catchUp)
}

func (w *world) every(gap, first time.Duration, do func()) {
	w.after(first, func() {
		do()
		w.every(gap, gap, do)
	})
}

func (w *world) sweep() {
	if w.nothingToSweep() || w.suffers(sweepOutage) {
		return
	}
	w.compensate()
	if w.strikes(overlappingSweeps) {
		w.compensate()
	}
}

func (w *world) compensate() {
	w.invoke(&compensateFunction, func(ctx context.Context) error {
		return w.stack.Engine.Sweep(ctx, faultyQueues{w}, w.stack.Days.RememberStart)
	}, nil)
}

// nothingToSweep saves playing the idle minutes, which are most of a run.
func (w *world) nothingToSweep() bool {
	return !w.queues.HoldsDead() && !slices.ContainsFunc(engine.AllQueues, func(queue engine.Queue) bool {
		return len(must(engine.DueTasks(context.Background(), w.store, queue, w.now().Add(wakeHorizon), 1))) > 0
	})
}

// invoke starts a process. Its caller, if there is one, gets its answer, which is errCrashed if there was none.
func (w *world) invoke(f *function, run func(context.Context) error, answered func(error)) {
	w.stack.processes++
	p := &process{function: f, number: w.stack.processes, deadline: w.elapsed + f.timeout}
	w.spawn(p, func() {
		err := run(context.Background())
		if p.crashed {
			err = errCrashed
		}
		if err != nil && !expected(f, err) {
			w.violate("only injected faults cause errors", "%s: %v", f.name, err)
		}
		if answered != nil {
			answered(err)
		}
	})
}

func expected(f *function, err error) bool {
	refusal, refused := errors.AsType[*payment.Error](err)
	return errors.Is(err, errInjected) || refused && (f == &apiFunction || refusal.Kind == payment.Unavailable)
}
