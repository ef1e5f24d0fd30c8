package usage

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	// eventsPerRead is taken from each shard at a time, and is all that is ever in memory.
	eventsPerRead = 2500
	// eventsPerRun takes the billing function a small part of its time. A longer count goes on in the next run.
	eventsPerRun = 100_000
	// eventsPerRequest is what the API adds up while its caller waits.
	eventsPerRequest = 100_000
)

// inStretch is the query of a subscription's events that are filed in a stretch of time. A bare time sorts before any key of that time.
func inStretch(subscriptionID string, stretch billing.Period) table.Query {
	return table.Query{Index: table.List, Partitions: []string{eventList(subscriptionID)}, Sharded: true, From: table.ByTime(stretch.Start), Through: table.ByTime(stretch.End)}
}

// addUp goes on with a tally until it is done, or has about that many more events.
func (s *Usage) addUp(ctx context.Context, subscriptionID string, tally *subscriptions.Tally, events int) (done bool, _ error) {
	query, goal := inStretch(subscriptionID, tally.Count.Period), tally.Events+events
	query.Limit = eventsPerRead
	if tally.Quantities == nil {
		tally.Quantities = billing.Quantities{}
	}
	for tally.Events < goal {
		query.From = cmp.Or(tally.After, query.From)
		var turn sync.Mutex
		shards := map[string][]string{}
		err := s.Engine.Store.Query(ctx, query, func(page []table.Item) error {
			turn.Lock()
			defer turn.Unlock()
			for i := range page {
				shards[page[i].List.Partition] = append(shards[page[i].List.Partition], page[i].List.Sort)
			}
			return nil
		})
		if err != nil {
			return false, fmt.Errorf("read usage: %w", err)
		}
		// A shard that filled its read may have more, so nothing past its last key is taken yet.
		reached := query.Through
		for _, keys := range shards {
			if len(keys) >= eventsPerRead {
				reached = min(reached, keys[len(keys)-1])
			}
		}
		for _, keys := range shards {
			for _, key := range keys {
				if key > tally.After && key <= reached {
					tally.Quantities.Add(usageIn(key))
					tally.Events++
				}
			}
		}
		if tally.After = reached; reached == query.Through {
			return true, nil
		}
	}
	return false, nil
}

// usageIn reads a sort key, which is a time, a digest, a meter and a quantity.
func usageIn(sortKey string) (meter string, quantity int64) {
	meter, digits, _ := strings.Cut(sortKey[len(table.SortableTime)+digestLength+len("##"):], "#")
	quantity, _ = strconv.ParseInt(digits, 10, 64) // admit wrote it
	return meter, quantity
}

// count keeps its progress in its task, and changes the subscription only when a count is whole. So it can stop anywhere.
func (s *Usage) count(ctx context.Context, task *subscriptions.CountTask) (engine.Next, error) {
	id := task.ID.Group()
	if task.Tally.After == "" {
		subscription, err := subscriptions.Stored.Get(ctx, s.Engine.Store, subscriptions.Key(id))
		if err != nil {
			return engine.Done, err
		}
		task.Tally = subscriptions.Tally{Count: subscription.NextCount(s.Engine.Now())}
	}
	if done, err := s.addUp(ctx, id, &task.Tally, eventsPerRun); !done {
		return s.Engine.AgainIn(0), err
	}
	tally := task.Tally
	task.Tally = subscriptions.Tally{}
	decision, err := s.Subscriptions.Decide(ctx, id, payment.ActorSystem, billing.FinishCount{Count: tally.Count, Quantities: tally.Quantities, Events: tally.Events})
	if next := decision.Subscription.CountAt(tally.Count.End, s.Engine.Now()); !next.IsZero() {
		return engine.AgainAt(next), err
	}
	return engine.Done, err
}

// SoFar adds up the usage that no invoice has billed, of the period that is running. It can lag by a moment.
func (s *Usage) SoFar(ctx context.Context, subscription *billing.Subscription) (wire.Usage, error) {
	shown := wire.Usage{Data: []wire.MeterUsage{}}
	prices, counted, from := subscription.Running()
	if prices.Meters == nil {
		return shown, nil
	}
	tally := subscriptions.Tally{Count: billing.Count{Period: billing.Period{Start: from, End: s.Engine.Now().Add(2 * billing.MaxUsageLead)}}}
	done, err := s.addUp(ctx, subscription.ID, &tally, eventsPerRequest)
	if !done && err == nil {
		shown.CountedThrough, err = time.Parse(table.SortableTime, tally.After[:len(table.SortableTime)])
	}
	for _, line := range prices.Lines(counted.Plus(tally.Quantities), true) {
		shown.Data = append(shown.Data, wire.MeterUsage{Meter: line.Meter, Quantity: line.Quantity, Amount: line.Amount})
	}
	return shown, err
}

// Behind lists the events that an invoice bills, oldest first. With a meter, it lists those of one line, and a page can be short.
func (s *Usage) Behind(ctx context.Context, invoice *billing.Invoice, meter string, request engine.PageRequest) (wire.List[wire.UsageEvent], error) {
	const reads = 10
	if invoice.Kind != billing.UsageInvoice {
		return wire.ListOf([]wire.UsageEvent{}, ""), nil
	}
	page, err := engine.Select(ctx, s.Engine.Store, inStretch(invoice.Subscription, invoice.Usage), request, reads, func(hits []table.Item) (map[string]record, error) {
		var keys []table.Key
		for _, hit := range hits {
			if own, _ := usageIn(hit.List.Sort); meter == "" || own == meter {
				keys = append(keys, hit.Key)
			}
		}
		items, err := s.Engine.Store.GetAll(ctx, keys)
		picked := make(map[string]record, len(items))
		for _, it := range items {
			if err == nil {
				picked[it.List.Sort], err = records.Decode(it)
			}
		}
		return picked, err
	})
	return wire.ListOf(engine.Map(page, func(r *record) wire.UsageEvent {
		return wire.UsageEvent{ID: r.ID, SubscriptionNo: r.SubscriptionNo, Meter: r.Meter, Quantity: &r.Quantity, At: cmp.Or(r.At, r.ReceivedAt), Reference: r.Reference}
	})), err
}
