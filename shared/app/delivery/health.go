package delivery

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/access"
	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// A delivery that arrives at its first try writes nothing for its endpoint's health: it is found by reading the deliveries
// of the latest events. Any other try may be of an event that is too old for that, and so leaves a note.
const (
	changesExamined    = 200
	deadLettersCounted = 1000
	// noteGap is the least time between two of one environment's notes of a kind, so that an outage is no flood of writes.
	noteGap = 10 * time.Second
)

// noteKey is beside the endpoint's breaker. Successes and failures have an item each, so that a note needs no read.
func noteKey(merchant payment.Merchant, endpoint string, delivered bool) table.Key {
	key := breakerOf(merchant, endpoint)
	if key.Sort = "last-failure"; delivered {
		key.Sort = "last-success"
	}
	return key
}

// noteTry is only advice to people, so its failure fails no delivery.
func (d *Dispatcher) noteTry(ctx context.Context, task *history.DeliveryTask, attempt history.Attempt, delivered bool) {
	key := noteKey(task.Merchant, task.Delivery.Endpoint, delivered)
	if delivered && len(task.Delivery.Attempts) == 1 && task.Delivery.Resend == "" || !d.noteIsDue(key) {
		return
	}
	// An answer can quote a buyer, and an erasure could not tell whose this is. The delivery keeps it.
	if attempt.Status != 0 {
		attempt.Detail = ""
	}
	ctx, cancel := d.Engine.Scheduler.WithTimeout(ctx, breakerTimeout)
	defer cancel()
	notes := engine.Kind[history.Attempt]{Place: func(*history.Attempt) table.Item { return table.Item{Key: key} }}
	if err := d.Engine.Store.Write(ctx, table.Write{Item: notes.Item(&attempt)}); err != nil {
		d.Engine.Log.WarnContext(ctx, "a try could not be noted for its endpoint's health", "endpoint", task.Delivery.Endpoint, telemetry.Error(err))
	}
}

func (d *Dispatcher) noteIsDue(key table.Key) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Engine.Now().Sub(d.notedAt[key]) < noteGap {
		return false
	}
	if d.notedAt == nil {
		d.notedAt = map[table.Key]time.Time{}
	}
	d.notedAt[key] = d.Engine.Now()
	return true
}

// Endpoints lists where a merchant's events go, with the health of each. It reads no more as the books grow.
func (d *Dispatcher) Endpoints(ctx context.Context, caller access.Caller) (list wire.List[wire.Endpoint], _ error) {
	if err := caller.Require(access.Staff); err != nil {
		return list, err
	}
	all, err := d.current(ctx, caller.Merchant)
	if err != nil {
		return list, err
	}
	var (
		reads  errgroup.Group
		stored map[table.Key]table.Item
		dead   engine.Page[engine.AnyTask]
	)
	reads.Go(func() (err error) {
		stored, err = d.readHealth(ctx, caller.Merchant, all)
		return err
	})
	reads.Go(func() (err error) {
		dead, err = engine.List(ctx, d.Engine.Store, engine.DeadTasks(caller.Merchant), engine.PageRequest{Limit: deadLettersCounted}, engine.DecodeTask)
		return err
	})
	if err := reads.Wait(); err != nil {
		return list, fmt.Errorf("read the endpoints' health: %w", err)
	}
	tries, letters := triesIn(stored), map[string]int{}
	for _, task := range dead.Items {
		if sending, is := task.(*history.DeliveryTask); is {
			letters[sending.Delivery.Endpoint]++
		}
	}
	endpoints := make([]wire.Endpoint, len(all))
	for i, to := range all {
		endpoints[i] = healthOf(caller.Merchant, to, stored, tries[to.Name])
		endpoints[i].DeadLetters, endpoints[i].DeadLettersCapped = letters[to.Name], dead.Next != ""
	}
	return wire.ListOf(endpoints, ""), nil
}

// readHealth reads the destinations' breakers and notes, and the deliveries of the latest events.
func (d *Dispatcher) readHealth(ctx context.Context, merchant payment.Merchant, all []Destination) (map[table.Key]table.Item, error) {
	query := history.WithEvents(merchant)
	query.Descending = true
	latest, err := engine.List(ctx, d.Engine.Store, query, engine.PageRequest{Limit: changesExamined}, history.Changes.Decode)
	if err != nil {
		return nil, err
	}
	var keys []table.Key
	for _, to := range all {
		keys = append(keys, breakerOf(merchant, to.Name), noteKey(merchant, to.Name, true), noteKey(merchant, to.Name, false))
	}
	for _, change := range latest.Items {
		// The change's own task became its first delivery, and only the others have ids that name their endpoints.
		keys = append(keys, history.Deliver.ID(change.Stream, strconv.Itoa(change.Version)).Key())
		for _, delivery := range fanOut(history.Delivery{Event: change.EventKey(0)}, change.EventTypes(), all) {
			keys = append(keys, idOf(delivery).Key())
		}
	}
	return d.Engine.Store.GetAll(ctx, keys)
}

// triesIn gathers the attempts of the deliveries among items, by endpoint.
func triesIn(items map[table.Key]table.Item) map[string][]history.Attempt {
	tries := map[string][]history.Attempt{}
	for _, it := range items {
		task, _ := engine.DecodeTask(it) // a breaker or a note has none
		if sending, is := task.(*history.DeliveryTask); is {
			tries[sending.Delivery.Endpoint] = append(tries[sending.Delivery.Endpoint], sending.Delivery.Attempts...)
		}
	}
	return tries
}

func healthOf(merchant payment.Merchant, to Destination, stored map[table.Key]table.Item, tries []history.Attempt) wire.Endpoint {
	for _, delivered := range []bool{true, false} {
		if noted, err := (engine.Kind[history.Attempt]{}).Decode(stored[noteKey(merchant, to.Name, delivered)]); err == nil {
			tries = slices.Insert(tries, 0, noted) // the same try from its delivery has the answer, and must win
		}
	}
	shown := wire.Endpoint{Name: to.Name, Host: to.Host, Events: to.Types, Status: wire.EndpointUnknown}
	slices.SortStableFunc(tries, func(a, b history.Attempt) int { return a.At.Compare(b.At) })
	for _, try := range tries {
		if (Answer{Status: try.Status}).delivered() {
			shown.Status, shown.LastSuccess = wire.EndpointHealthy, wire.Attempt(try)
		} else {
			shown.Status, shown.LastFailure = wire.EndpointFailing, wire.Attempt(try)
		}
	}
	if b, _ := (engine.Kind[breaker]{}).Decode(stored[breakerOf(merchant, to.Name)]); b.silent() {
		shown.Status, shown.SilentSince = wire.EndpointSilent, b.SilentSince
	}
	return shown
}
