package orders

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// Record is an order as it is stored, with its payments, refunds and cases.
type Record struct {
	payment.Order
	// Changes are the first entries of the order's history that sent no event. Keeping them here spares a transaction each.
	Changes []history.Change `json:"changes,omitzero"`
	// TasksAt is when the tasks of expiry and of late checks are stored, while they are not. Most orders are paid before that.
	TasksAt time.Time `json:"tasks_at,omitzero"`
	// Traceparent came with the request that created the order.
	Traceparent telemetry.Traceparent `json:"traceparent,omitzero"`
}

// Label has what is logged and started with ctx name the order, and belong to its trace.
func (r *Record) Label(ctx context.Context) context.Context {
	return telemetry.WithTraceparent(telemetry.With(ctx, telemetry.IDs{Order: r.No}), r.Traceparent)
}

// Key is where the order with that locator is stored.
func Key(locator string) table.Key { return table.Single("order", locator) }

// Keys are where an order can be. The second is for one that has no locator.
func Keys(merchant payment.Merchant, orderNo string) []table.Key {
	return []table.Key{Key(payment.Locator(merchant, orderNo)), table.Single("order", string(merchant), orderNo)}
}

func userList(merchant payment.Merchant, userID string) string {
	return table.Join("user", string(merchant), userID)
}

// orderList has only initials, for the same reason as listKey is short. Two that shared one would cost reads, and show no wrong row.
func orderList(merchant payment.Merchant, status payment.OrderStatus, channel payment.Channel) string {
	return table.Join("orders", string(merchant), fmt.Sprintf("%.1s", status), fmt.Sprintf("%.1s", channel))
}

// listKey is short, since a paid order is close to 2 KB. It has only as much of the locator as tells apart the orders of one millisecond.
func listKey(created time.Time, locator string) string { return listTime(created) + locator[:7] }

// A listTime is milliseconds since 1970, in this many digits of base 36.
const listTimeDigits = 9

func listTime(t time.Time) string {
	const latest = 10*36*36*36*36*36*36*36*36 - 1 // the last whose first digit is a decimal one, as a cursor's must be
	return fmt.Sprintf("%0*s", listTimeDigits, strconv.FormatInt(min(max(t.UnixMilli(), 0), latest), 36))
}

// createdAt is the time that a listKey begins with.
func createdAt(key string) time.Time {
	milliseconds, _ := strconv.ParseInt(key[:listTimeDigits], 36, 64)
	return time.UnixMilli(milliseconds)
}

// channelOf is empty for an order that has no payment.
func channelOf(o *payment.Order) payment.Channel {
	if credited := o.Credited(); credited != nil {
		return credited.Trade.Channel
	}
	if len(o.Payments) == 0 {
		return ""
	}
	return o.Payments[len(o.Payments)-1].Trade.Channel
}

// Stored is how an order is stored. Its place in the due index reminds of its tasks while they are put off, and then lists it.
var Stored = engine.Kind[Record]{Formats: engine.Formats{{"locator", "channel_options", "unknown_refund", "held", "refunded", "provider"}}, Place: func(r *Record) table.Item {
	it := table.Item{Key: Key(r.Locator)}
	if r.Locator == "" {
		it.Key = Keys(r.Merchant, r.No)[1]
	}
	if r.UserID != "" {
		it.List = table.Position{Partition: userList(r.Merchant, r.UserID), Sort: table.ByTime(r.CreatedAt, r.ID)}
	}
	if r.TasksAt.IsZero() {
		locator := cmp.Or(r.Locator, payment.Locator(r.Merchant, r.No))
		it.Due = table.Position{Partition: orderList(r.Merchant, r.Status, channelOf(&r.Order)), Sort: listKey(r.CreatedAt, locator), ShardBy: locator}
	} else {
		it.Due = StoreTasks.ID(r.Locator, string(r.Merchant)).DueAt(r.TasksAt)
	}
	return it
}}

// Get reads an order's record, or says that there is none.
func Get(ctx context.Context, store table.Store, merchant payment.Merchant, orderNo string) (Record, error) {
	it, _, err := engine.GetFirst(ctx, store, Keys(merchant, orderNo))
	if err != nil {
		return Record{}, engine.Missing(err, "order", orderNo)
	}
	return Stored.Decode(it)
}
