// Package usage stores usage events, each once, and adds them up for their subscriptions' invoices.
package usage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	// MaxBatch is the most events in one request.
	MaxBatch = 1000
	// eventsPerWrite is the most that one transaction takes.
	eventsPerWrite = 100
)

// Usage is the use cases of metered usage.
type Usage struct {
	Engine        *engine.Engine
	Subscriptions *subscriptions.Subscriptions

	recent recent
}

// Register hands the engine the counting of usage.
func (s *Usage) Register() {
	subscriptions.CountUsage.Handle(s.Engine, s.count, s.Subscriptions.Cases.Stalled)
}

// record is an event as it is stored. It is never written again.
type record struct {
	billing.UsageEvent
	ReceivedAt time.Time `json:"received_at"`
}

// records has no Place, since an event's position depends on its subscription.
var records engine.Kind[record]

func eventList(subscriptionID string) string { return table.Join("usage", subscriptionID) }

// Incoming is one event of a batch, or why it could not be read.
type Incoming struct {
	Event   billing.UsageEvent
	Refusal error
}

// entry follows one event through its batch.
type entry struct {
	Incoming
	item      table.Item
	duplicate bool
	// first is the earlier event of the batch with the same id, if there is one.
	first *entry
}

// compare settles an event whose id is taken.
func (e *entry) compare(earlier billing.UsageEvent) {
	if e.Refusal, e.duplicate = nil, e.Event == earlier; !e.duplicate {
		e.Refusal = payment.Conflicting("id_in_use", "id", "this id was used before, for an event with other content")
	}
}

// Accept stores a batch. It answers only once each event is stored or refused. After an error, sending the batch again is harmless.
func (s *Usage) Accept(ctx context.Context, caller access.Caller, batch []Incoming) (wire.UsageReceipt, error) {
	if err := caller.Require(access.Sellers); err != nil {
		return wire.UsageReceipt{}, err
	}
	entries := make([]entry, len(batch))
	for i := range batch {
		entries[i].Incoming = Incoming{batch[i].Event, cmp.Or(batch[i].Refusal, batch[i].Event.Validate())}
	}
	toStore, err := s.admit(ctx, caller.Merchant, entries)
	if err != nil {
		return wire.UsageReceipt{}, err
	}
	var writes []func() error
	for chunk := range slices.Chunk(toStore, eventsPerWrite) {
		writes = append(writes, func() error { return s.store(ctx, chunk) })
	}
	if err := s.Engine.Scheduler.Together(writes); err != nil {
		return wire.UsageReceipt{}, err
	}
	receipt := receiptOf(entries)
	s.Engine.Log.InfoContext(ctx, "usage received", "duplicates", receipt.Duplicates, telemetry.UsageAccepted.Add(receipt.Accepted), telemetry.UsageRejected.Add(len(receipt.Rejected)))
	return receipt, nil
}

// admit returns the well-formed events but for repeats within the batch.
// Those that their subscription refuses are among them, since a copy of a stored event is a duplicate however late it comes.
func (s *Usage) admit(ctx context.Context, merchant payment.Merchant, entries []entry) (toStore []*entry, _ error) {
	byNumber, err := s.subscriptionsOf(ctx, merchant, entries)
	if err != nil {
		return nil, err
	}
	now, admitted := s.Engine.Now(), make(map[string]*entry, len(entries))
	var refused []*entry
	for i := range entries {
		e := &entries[i]
		if e.Refusal != nil {
			continue
		}
		if e.first = admitted[e.Event.ID]; e.first != nil {
			continue
		}
		digest, subscription := payment.Digest(digestLength, string(merchant), e.Event.ID), byNumber[e.Event.SubscriptionNo]
		if e.item.Key = table.Single("usage", digest); subscription == nil {
			e.Refusal = &payment.Error{Kind: payment.NotFound, Code: "unknown_subscription", Field: "subscription_no", Message: "there is no subscription " + e.Event.SubscriptionNo}
		} else {
			e.Refusal = subscription.Admit(&e.Event, now)
		}
		if e.Refusal != nil {
			refused = append(refused, e)
			continue
		}
		// The sort key holds all that a count needs, so the index alone is read.
		position := table.ByTime(subscription.FiledAt(&e.Event, now), digest, e.Event.Meter, strconv.FormatInt(e.Event.Quantity, 10))
		e.item.Doc, e.item.List = engine.Encode(record{e.Event, now}), table.Position{Partition: eventList(subscription.ID), Sort: position, ShardBy: digest}
		admitted[e.Event.ID], toStore = e, append(toStore, e)
	}
	return toStore, s.lookUp(ctx, refused)
}

const digestLength = 26

// lookUp settles those of the events whose id is taken.
func (s *Usage) lookUp(ctx context.Context, entries []*entry) error {
	keys := make([]table.Key, len(entries))
	for i, e := range entries {
		keys[i] = e.item.Key
	}
	items, err := s.Engine.Store.GetAll(ctx, keys)
	for _, e := range entries {
		if it, taken := items[e.item.Key]; taken && err == nil {
			var earlier record
			earlier, err = records.Decode(it)
			e.compare(earlier.UsageEvent)
		}
	}
	return err
}

// store first supposes that every event is new, which spares the usual batch a read.
func (s *Usage) store(ctx context.Context, chunk []*entry) error {
	tried := false
	return s.Engine.Update(ctx, func(tx *engine.Tx) error {
		if tried {
			if err := s.lookUp(ctx, chunk); err != nil {
				return err
			}
			chunk = slices.DeleteFunc(chunk, func(e *entry) bool { return e.duplicate || e.Refusal != nil })
		}
		tried = true
		for _, e := range chunk {
			tx.Write(table.Write{Item: e.item, If: table.Absent})
		}
		return nil
	})
}

func receiptOf(entries []entry) wire.UsageReceipt {
	receipt := wire.UsageReceipt{Rejected: []wire.RejectedUsage{}}
	for i := range entries {
		e := &entries[i]
		if e.first != nil && e.first.Refusal != nil {
			e.Refusal = e.first.Refusal
		} else if e.first != nil {
			e.compare(e.first.Event)
		}
		switch refusal, refused := errors.AsType[*payment.Error](e.Refusal); {
		case refused:
			receipt.Rejected = append(receipt.Rejected, wire.RejectedUsage{ID: payment.Clip(e.Event.ID, engine.MaxIDLength), Index: i, Code: refusal.Code, Field: refusal.Field, Message: refusal.Message})
		case e.duplicate:
			receipt.Duplicates++
		default:
			receipt.Accepted++
		}
	}
	return receipt
}
