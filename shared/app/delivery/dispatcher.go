// Package delivery takes events to the merchant's endpoints, at least once each.
package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	// The attempts are stored with the delivery, and must fit its item whatever an endpoint sends.
	keptAttempts    = 25
	maxDetailLength = 500
)

// Destinations lists where a merchant's events go. It fails until the merchant has said where that is.
type Destinations interface {
	// Cached may be out of date.
	Cached(ctx context.Context, merchant payment.Merchant) ([]Destination, error)
	Current(ctx context.Context, merchant payment.Merchant) ([]Destination, error)
}

// Dispatcher is the use cases of deliveries.
type Dispatcher struct {
	Engine       *engine.Engine
	Destinations Destinations

	mu           sync.Mutex
	trustedUntil map[table.Key]time.Time
	notedAt      map[table.Key]time.Time
}

// announce is the task with which format 1 fanned a change out. None is made any more.
var announce = engine.DefineTask[history.DeliveryTask](engine.TaskSpec{Name: "announce", Queue: engine.DeliveryQueue})

// Register hands the engine the work of delivering. A case about a delivery would itself need delivering,
// so one that stalls stays a dead letter alone.
func (d *Dispatcher) Register() {
	history.Deliver.Handle(d.Engine, d.work, nil)
	announce.Handle(d.Engine, d.work, nil)
}

func (d *Dispatcher) work(ctx context.Context, task *history.DeliveryTask) (engine.Next, error) {
	destinations, err := d.destinationsFor(ctx, task)
	if err != nil {
		// A missing or mistyped setting is no fault of this event's, so it uses up no tries.
		d.Engine.Log.ErrorContext(ctx, "events are waiting until their destinations can be read", telemetry.Error(err), telemetry.DeliveriesWaiting.Count())
		return d.later(task, engine.Backoff(d.Engine.Now().Sub(task.CreatedAt), 5*time.Second, 10*time.Minute)), nil
	}
	if task.ID.Kind() == announce.Name {
		change, err := history.Changes.Get(ctx, d.Engine.Store, task.Delivery.Event.Key())
		return engine.Done, cmp.Or(err, d.start(ctx, task.Merchant, fanOut(task.Delivery, change.EventTypes(), destinations)))
	}
	// The task becomes the first of its change's deliveries, so that the usual one endpoint needs no other.
	if types := task.Delivery.FanOut; types != nil {
		all := fanOut(task.Delivery, types, destinations)
		if all == nil {
			return engine.Done, nil
		}
		if err := d.start(ctx, task.Merchant, all[1:]); err != nil {
			return engine.Done, err
		}
		task.Delivery = all[0]
	}
	to, found := destinationNamed(destinations, task.Delivery.Endpoint)
	if !found {
		return d.deadLetter(task, ClassEndpointRemoved, "there is no endpoint named "+task.Delivery.Endpoint, 0), nil
	}
	if lostEndpoint(task) {
		task.Dead = nil // the endpoint is back, and is owed the rest of its schedule
	}
	return d.deliver(ctx, task, to)
}

func lostEndpoint(task *history.DeliveryTask) bool {
	return task.Dead != nil && task.Dead.Class == ClassEndpointRemoved
}

// destinationsFor takes no cached list's word that an endpoint is gone: whoever made the delivery may have had a newer one.
func (d *Dispatcher) destinationsFor(ctx context.Context, task *history.DeliveryTask) ([]Destination, error) {
	all, err := d.Destinations.Cached(ctx, task.Merchant)
	if _, found := destinationNamed(all, task.Delivery.Endpoint); found || err != nil || task.Delivery.Endpoint == "" || lostEndpoint(task) {
		return all, err
	}
	return d.Destinations.Current(ctx, task.Merchant)
}

// fanOut lists a delivery for each event of a change and each destination that wants it.
func fanOut(asked history.Delivery, types []payment.EventType, destinations []Destination) (all []history.Delivery) {
	for index, eventType := range types {
		endpoints := []string{asked.Endpoint}
		if asked.Endpoint == "" {
			endpoints = wanting(destinations, eventType)
		}
		for _, endpoint := range endpoints {
			if one := asked; asked.Resend == "" || index == asked.Event.Index {
				one.Event.Index, one.Endpoint, one.FanOut = index, endpoint, nil
				all = append(all, one)
			}
		}
	}
	return all
}

func idOf(delivery history.Delivery) engine.TaskID {
	event := delivery.Event
	return history.Deliver.ID(event.Stream, strconv.Itoa(event.Version), strconv.Itoa(event.Index)+delivery.Resend, delivery.Endpoint)
}

// start can run twice: deliveries have fixed ids, and are kept when they finish.
func (d *Dispatcher) start(ctx context.Context, merchant payment.Merchant, deliveries []history.Delivery) error {
	var added []engine.AnyTask
	defer func() { d.Engine.Wake(ctx, added...) }()
	for _, delivery := range deliveries {
		task := &history.DeliveryTask{Task: d.Engine.NewTask(ctx, idOf(delivery), merchant), Delivery: delivery}
		// One that is stored already may be under way, and is left to its own wake-up or the sweep.
		if err := engine.Add(ctx, d.Engine.Store, engine.TaskItem(task)); err == nil {
			added = append(added, task)
		} else if !errors.Is(err, engine.ErrDuplicate) {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) deliver(ctx context.Context, task *history.DeliveryTask, to Destination) (engine.Next, error) {
	key, breakers := task.Delivery.Event, []table.Key{breakerKey(task)}
	if d.trusts(task) {
		breakers = nil
	}
	it, others, err := engine.GetFirst(ctx, d.Engine.Store, []table.Key{key.Key()}, breakers...)
	// If the change came, a failure was the breaker's, and the try is made without it.
	change, unreadable := history.Changes.Decode(it)
	if unreadable != nil {
		return engine.Done, fmt.Errorf("read event %s: %w", key.ID(), cmp.Or(err, unreadable))
	}
	event := change.Event(key.Index)
	found, granted := d.askTurn(ctx, task, others[breakerKey(task)])
	if !granted {
		return d.postpone(ctx, task, to, found), nil
	}
	began := d.Engine.Now()
	answer, took, err := d.try(ctx, task, to, event, found)
	if err != nil {
		return engine.Done, err
	}
	// An endpoint knows the buyer by the order's number, and may name them after an erasure too.
	if answer.Status != 0 && answer.Detail != "" && erased(it, &change) {
		answer.Detail = ""
	}
	attempt := answer.attempt(began, took)
	answer.Detail = attempt.Detail
	attempts := append(slices.Clip(task.Delivery.Attempts), attempt)
	task.Delivery.Attempts = attempts[max(len(attempts)-keptAttempts, 0):]
	task.Tries++
	d.noteTry(ctx, task, attempt, answer.delivered())

	attrs := []slog.Attr{
		slog.String("endpoint", to.Name), slog.String("event_id", event.ID), slog.String("event_type", string(event.Type)),
		slog.Int("try", task.Tries), telemetry.DeliveryLatency.Took(took),
	}
	if answer.delivered() {
		d.Engine.Log.LogAttrs(ctx, slog.LevelInfo, "event delivered", append(attrs, telemetry.DeliveriesSucceeded.Count())...)
		return engine.Next{Keep: true}, d.endReplaced(ctx, task)
	}
	d.Engine.Log.LogAttrs(ctx, slog.LevelWarn, "delivery failed", append(attrs, slog.String("cause", answer.String()), telemetry.DeliveriesFailed.Count())...)
	return d.afterFailure(task, to, answer), nil
}

// erased reports whether a change is of an erased buyer. Only an erasure gives a change's item a version.
func erased(it table.Item, change *history.Change) bool {
	var order wire.Order
	return it.Version > 0 || json.Unmarshal(change.Order, &order) == nil && !order.ErasedAt.IsZero()
}

func ofStream(stream string) table.Query {
	first := history.Deliver.ID(stream).Key()
	return table.Query{Partitions: []string{first.Partition}, From: first.Sort, Through: first.Sort + "~"}
}

// List lists the deliveries of an order's events, finished ones too, with their answers.
func List(ctx context.Context, store table.Store, order *orders.Record, request engine.PageRequest) (wire.List[wire.Delivery], error) {
	page, err := engine.List(ctx, store, ofStream(order.ID), request, engine.DecodeTask)
	shown, next := engine.Map(page, func(task *engine.AnyTask) wire.Delivery { return show((*task).(*history.DeliveryTask)) })
	return wire.ListOf(slices.DeleteFunc(shown, func(d wire.Delivery) bool { return d.Endpoint == "" }), next), err
}

func show(task *history.DeliveryTask) wire.Delivery {
	shown := wire.Delivery{
		ID: string(task.ID), EventID: task.Delivery.Event.ID(), Endpoint: task.Delivery.Endpoint, Status: wire.DeliveryDelivered,
		CreatedAt: task.CreatedAt, NextTryAt: task.Due, ResentBy: task.Delivery.ResentBy, Attempts: task.Delivery.ShowAttempts(),
	}
	switch {
	case task.Dead != nil:
		shown.Status = wire.DeliveryDead
	case !task.Due.IsZero():
		shown.Status = wire.DeliveryPending
	case task.DiscardedBy != "":
		shown.Status = wire.DeliveryDiscarded
	}
	return shown
}
