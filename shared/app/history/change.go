// Package history keeps every change of a record, with the events that it caused. It is the audit trail and the outbox.
package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// Change is one entry of a stream, which is the history of one record. Only an erasure rewrites it.
type Change struct {
	Stream    string           `json:"stream,omitzero"`
	Version   int              `json:"version"`
	Merchant  payment.Merchant `json:"merchant,omitzero"`
	At        time.Time        `json:"at"`
	Action    string           `json:"action"`
	Actor     payment.Actor    `json:"actor"`
	RequestID string           `json:"request_id,omitzero"`
	Fact      engine.TaskID    `json:"fact,omitzero"`
	Source    payment.Source   `json:"source,omitzero"`
	// Order is the data.order of all of the Events, stored once.
	Order  json.RawMessage `json:"order,omitzero"`
	Events []Event         `json:"notices,omitzero"`
}

// Event keeps its data as the JSON that the merchant is sent, so no later release changes what an event said.
type Event struct {
	Type payment.EventType `json:"type"`
	Data json.RawMessage   `json:"data,omitzero"`
}

// NewEvent freezes an event's data.
func NewEvent(eventType payment.EventType, data wire.EventData) Event {
	if data == (wire.EventData{}) {
		return Event{Type: eventType}
	}
	return Event{eventType, json.RawMessage(engine.Encode(data))}
}

func changeKey(stream string, version int) table.Key {
	return table.Key{Partition: table.Join("history", stream), Sort: fmt.Sprintf("%010d", version)}
}

func eventList(merchant payment.Merchant) string { return table.Join("events", string(merchant)) }

// Changes is how changes are stored.
var Changes = engine.Kind[Change]{Place: func(c *Change) table.Item {
	it := table.Item{Key: changeKey(c.Stream, c.Version), Compress: true}
	if len(c.Events) > 0 {
		it.List = table.Position{Partition: eventList(c.Merchant), Sort: table.ByTime(c.At, c.Stream, it.Sort), ShardBy: c.Stream}
	}
	return it
}}

var eventMetrics = map[payment.EventType]telemetry.Metric{
	payment.EventOrderPaid:       telemetry.OrdersPaid,
	payment.EventOrderClosed:     telemetry.OrdersClosed,
	payment.EventPaymentReceived: telemetry.PaymentsUnclaimed,
	payment.EventRefundSucceeded: telemetry.RefundsSucceeded,
	payment.EventRefundFailed:    telemetry.RefundsFailed,
	payment.EventCaseOpened:      telemetry.CasesOpened,
	payment.EventCaseResolved:    telemetry.CasesResolved,
}

// Record adds a change to tx, with the task of sending its events. The commit fails if the stream has that version already.
// Once it succeeds, the change is logged and its events are counted, along with any other metrics.
func Record(ctx context.Context, tx *engine.Tx, change Change, metrics ...telemetry.Metric) {
	stamp(ctx, tx, &change, metrics)
	tx.Write(table.Write{Item: Changes.Item(&change), If: table.Absent})
	if len(change.Events) > 0 {
		task := tx.Engine.NewTask(ctx, Deliver.ID(change.Stream, strconv.Itoa(change.Version)), change.Merchant)
		tx.Start(&DeliveryTask{task, Delivery{Event: change.EventKey(0), FanOut: change.EventTypes()}})
	}
}

// Keep is Record for a change with no event, which the caller keeps inside the record that it is of.
func Keep(ctx context.Context, tx *engine.Tx, change Change, metrics ...telemetry.Metric) Change {
	stamp(ctx, tx, &change, metrics)
	change.Stream, change.Merchant = "", ""
	return change
}

// EventTypes are those of the change's events, in order.
func (c *Change) EventTypes() (types []payment.EventType) {
	for _, event := range c.Events {
		types = append(types, event.Type)
	}
	return types
}

func stamp(ctx context.Context, tx *engine.Tx, change *Change, metrics []telemetry.Metric) {
	change.At, change.RequestID = tx.Engine.Now(), telemetry.From(ctx).Request
	counts := map[telemetry.Metric]int{}
	for _, event := range change.Events {
		if metric, counted := eventMetrics[event.Type]; counted {
			counts[metric]++
		}
	}
	for _, metric := range metrics {
		counts[metric]++
	}
	attrs := []slog.Attr{slog.String("action", change.Action), slog.String("actor", string(change.Actor)), slog.Int("version", change.Version)}
	for metric, count := range counts {
		attrs = append(attrs, metric.Add(count))
	}
	tx.After(func() { tx.Engine.Log.LogAttrs(ctx, slog.LevelInfo, "change recorded", attrs...) })
}

// OfStream is the query of one record's changes, oldest first. It is exact.
func OfStream(stream string) table.Query {
	return table.Query{Partitions: []string{changeKey(stream, 0).Partition}}
}

// WithEvents is the query of a merchant's changes that have events, oldest first. It can lag.
func WithEvents(merchant payment.Merchant) table.Query {
	return table.Query{Index: table.List, Partitions: []string{eventList(merchant)}, Sharded: true}
}

// withKept is a store whose queries also find the changes that a record keeps itself.
type withKept struct {
	table.Store
	kept []Change
}

func (s withKept) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	var items []table.Item
	for i := range s.kept {
		if it := Changes.Item(&s.kept[i]); it.Sort >= query.From {
			items = append(items, it)
		}
	}
	return errors.Join(each(items), s.Store.Query(ctx, query, each))
}

// List reads a page of one record's changes, with those that it keeps itself.
func List(ctx context.Context, store table.Store, stream string, kept []Change, request engine.PageRequest) (engine.Page[Change], error) {
	return engine.List(ctx, withKept{store, kept}, OfStream(stream), request, Changes.Decode)
}

// Entry is the change as the API shows it.
func (c *Change) Entry() wire.HistoryEntry {
	entry := wire.HistoryEntry{Version: c.Version, At: c.At, Action: c.Action, Actor: c.Actor, Source: c.Source, RequestID: c.RequestID, Events: []wire.EventRef{}}
	for i, event := range c.Events {
		entry.Events = append(entry.Events, wire.EventRef{ID: c.EventKey(i).ID(), Type: event.Type})
	}
	return entry
}
