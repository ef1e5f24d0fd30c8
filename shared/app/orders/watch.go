package orders

import (
	"context"
	"crypto/subtle"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// Watched is an order, with what is known of the buyers who are looking at it.
type Watched struct {
	payment.Order
	// Until is when the checks that their pages have asked for will end.
	Until time.Time
	// Traceparent is as in the order's Record.
	Traceparent telemetry.Traceparent

	key     table.Key
	version int
}

// A watch is an item of its own, so that extending it costs one unit and leaves the order's version alone.
func watchKey(locator string) table.Key { return table.Single("watch", locator) }

func watches(key table.Key) engine.Kind[time.Time] {
	return engine.Kind[time.Time]{Place: func(until *time.Time) table.Item { return table.Item{Key: key, DeleteAfter: until.Add(time.Hour)} }}
}

// Watched reads an order and its watch in one call.
func (s *Orders) Watched(ctx context.Context, merchant payment.Merchant, orderNo string) (Watched, error) {
	return s.watched(ctx, payment.Locator(merchant, orderNo), Keys(merchant, orderNo)...)
}

func (s *Orders) watched(ctx context.Context, locator string, keys ...table.Key) (w Watched, _ error) {
	w.key = watchKey(locator)
	it, others, err := engine.GetFirst(ctx, s.Engine.Store, keys, w.key)
	if err != nil {
		return w, err
	}
	record, err := Stored.Decode(it)
	if watch, found := others[w.key]; found && err == nil {
		w.version = watch.Version
		w.Until, err = watches(w.key).Decode(watch)
	}
	w.Order, w.Traceparent = record.Order, record.Traceparent
	return w, err
}

// tokens lead to the orders that have no locator.
var tokens engine.Kind[struct {
	Merchant payment.Merchant `json:"merchant"`
	OrderNo  string           `json:"order_no"`
}]

// ByToken reads the order behind a buyer's page. A token is the order's locator and then its secret.
func (s *Orders) ByToken(ctx context.Context, token string) (w Watched, err error) {
	if len(token) >= 2*payment.IDLength {
		w, err = s.watched(ctx, token[:payment.IDLength], Key(token[:payment.IDLength]))
	} else if found, failed := tokens.Get(ctx, s.Engine.Store, table.Single("token", token)); failed != nil {
		err = failed
	} else {
		w, err = s.Watched(ctx, found.Merchant, found.OrderNo)
	}
	if err == nil && subtle.ConstantTimeCompare([]byte(w.Token), []byte(token)) != 1 {
		w, err = Watched{}, table.ErrNotFound
	}
	return w, engine.Missing(err, "checkout page", "")
}

// ExtendWatch returns table.ErrConflict if someone else has done so since w was read.
func (s *Orders) ExtendWatch(ctx context.Context, w *Watched, until time.Time) error {
	it := watches(w.key).Item(&until)
	it.Version = w.version + 1
	return s.Engine.Store.Write(ctx, table.Write{Item: it, If: table.NextVersion})
}
