package history

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// A page can end early, with a cursor, so that a rare type or a huge order cannot exhaust a request's time or size.
const (
	changesPerRead = 100
	readsPerPage   = 10
	maxPageBytes   = 3 << 20
)

// EventKey says where an event is stored. The event's id spells it out, so no index is needed to find one.
type EventKey struct {
	Stream  string `json:"stream"`
	Version int    `json:"version"`
	Index   int    `json:"index,omitzero"`
}

// ID is the event's public id.
func (k EventKey) ID() string { return fmt.Sprintf("evt_%s_%d_%d", k.Stream, k.Version, k.Index) }

// ParseEventID reports whether id is one that ID could have made.
func ParseEventID(id string) (EventKey, bool) {
	parts := strings.SplitN(id, "_", 4)
	if len(parts) != 4 || len(parts[1]) != payment.IDLength {
		return EventKey{}, false
	}
	version, _ := strconv.Atoi(parts[2])
	index, _ := strconv.Atoi(parts[3])
	key := EventKey{Stream: parts[1], Version: version, Index: index}
	return key, key.ID() == id && index >= 0
}

// Key is that of the change which holds the event.
func (k EventKey) Key() table.Key { return changeKey(k.Stream, k.Version) }

// EventKey names one of the change's events.
func (c *Change) EventKey(index int) EventKey { return EventKey{c.Stream, c.Version, index} }

// Event is one of the change's events as a webhook carries it.
func (c *Change) Event(index int) wire.RawEvent {
	data := c.Events[index].Data
	switch opening := []byte(`{"order":`); {
	case c.Order != nil && data != nil:
		data = slices.Concat(opening, c.Order, []byte(","), data[1:])
	case c.Order != nil:
		data = slices.Concat(opening, c.Order, []byte("}"))
	}
	return wire.RawEvent{ID: c.EventKey(index).ID(), Type: c.Events[index].Type, Timestamp: c.At, Merchant: c.Merchant, Data: data}
}

// GetEvent reads one event.
func GetEvent(ctx context.Context, store table.Store, merchant payment.Merchant, id string) (event wire.RawEvent, _ error) {
	key, wellFormed := ParseEventID(id)
	if !wellFormed {
		return event, payment.Missing("event", id)
	}
	change, err := Changes.Get(ctx, store, key.Key())
	if err == nil && (change.Merchant != merchant || key.Index >= len(change.Events)) {
		err = table.ErrNotFound
	}
	if err != nil {
		return event, engine.Missing(err, "event", id)
	}
	return change.Event(key.Index), nil
}

// TypesOf reads the types of events in one batch, and returns them by id.
func TypesOf(ctx context.Context, store table.Store, ids []string) (map[string]payment.EventType, error) {
	var keys []table.Key
	for _, id := range ids {
		if key, wellFormed := ParseEventID(id); wellFormed {
			keys = append(keys, key.Key())
		}
	}
	changes, err := Changes.GetAll(ctx, store, keys)
	types := map[string]payment.EventType{}
	for _, change := range changes {
		for i, event := range change.Events {
			types[change.EventKey(i).ID()] = event.Type
		}
	}
	return types, err
}

// EventFilter narrows the list of events. Empty fields match all.
type EventFilter struct {
	Stream string
	Type   payment.EventType
	Since  time.Time
}

// ListEvents lists events, oldest first. By stream the list is exact.
func ListEvents(ctx context.Context, store table.Store, merchant payment.Merchant, filter EventFilter, request engine.PageRequest) (none wire.List[wire.RawEvent], err error) {
	query, batch := WithEvents(merchant), changesPerRead
	if !filter.Since.IsZero() {
		query.From = table.ByTime(filter.Since)
	}
	if filter.Stream != "" {
		query = OfStream(filter.Stream)
	} else if filter.Type == "" {
		batch = min(request.Limit+1, batch)
	}
	// A cursor is the store's cursor for a change, and which of its events comes next.
	cursor, skip := "", 0
	if request.Cursor != "" {
		var index string
		cursor, index, _ = strings.Cut(request.Cursor, ".")
		if skip, err = strconv.Atoi(index); err != nil || skip < 0 || cursor == "" {
			return none, engine.ErrBadCursor
		}
	}
	var events []wire.RawEvent
	size := 0
	for range readsPerPage {
		page, err := engine.List(ctx, store, query, engine.PageRequest{Cursor: cursor, Limit: batch}, Changes.Decode)
		if err != nil {
			return none, err
		}
		for i := range page.Items {
			change := &page.Items[i]
			for index, event := range change.Events {
				if page.Cursors[i] == cursor && index < skip || change.At.Before(filter.Since) || filter.Type != "" && event.Type != filter.Type {
					continue
				}
				if len(events) == request.Limit || size > maxPageBytes {
					return wire.ListOf(events, page.Cursors[i]+"."+strconv.Itoa(index)), nil
				}
				events = append(events, change.Event(index))
				encoded, _ := json.Marshal(events[len(events)-1]) // it has just been read as JSON
				size += len(encoded)
			}
		}
		if cursor, skip = page.Next, 0; cursor == "" {
			return wire.ListOf(events, ""), nil
		}
	}
	return wire.ListOf(events, cursor+".0"), nil
}
