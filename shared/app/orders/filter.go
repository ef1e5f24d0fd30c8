package orders

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// The parameters that ParseFilter and ParseRefundFilter read.
var (
	FilterParameters       = []string{"status", "channel", "created_from", "created_to", "paid_from", "paid_to", "user_id", "out_trade_no", "transaction_id"}
	RefundFilterParameters = []string{"status", "channel", "created_from", "created_to"}
)

// The statuses that a list can be narrowed to.
var (
	Statuses       = []payment.OrderStatus{payment.OrderWaiting, payment.OrderPaid, payment.OrderRefunded, payment.OrderClosed}
	RefundStatuses = []payment.RefundStatus{payment.RefundPending, payment.RefundProcessing, payment.RefundSucceeded, payment.RefundAbnormal, payment.RefundClosed}
)

// Period includes From and not To. A zero time leaves that end open.
type Period struct{ From, To time.Time }

func (p Period) open() bool { return p.From.IsZero() && p.To.IsZero() }

func (p Period) has(t time.Time) bool { return !t.Before(p.From) && (p.To.IsZero() || t.Before(p.To)) }

// newestFirst is the query of the period in partitions that are sorted by time.
// A key has more after its time, so one of the moment To sorts after Through.
func (p Period) newestFirst(index table.Index, spell func(time.Time) string) table.Query {
	query := table.Query{Index: index, Sharded: true, Descending: true}
	if !p.From.IsZero() {
		query.From = spell(p.From)
	}
	if !p.To.IsZero() {
		query.Through = spell(p.To.Add(time.Millisecond - 1))
	}
	return query
}

func byTime(t time.Time) string { return table.ByTime(t) }

// Filter narrows the list of orders. An order must match every field that is set.
type Filter struct {
	Status payment.OrderStatus
	// Channel is that of the payment which paid the order, or else of its last.
	Channel       payment.Channel
	Created, Paid Period
	// At most one of these is set.
	UserID, TradeNo, TransactionID string
}

// RefundFilter narrows the list of refunds. A refund must match every field that is set.
type RefundFilter struct {
	Status  payment.RefundStatus
	Channel payment.Channel
	Created Period
}

// ParseFilter reads the FilterParameters, and ignores any other. An empty one is not set.
func (s *Orders) ParseFilter(query url.Values) (Filter, error) {
	filter := Filter{UserID: query.Get("user_id"), TradeNo: query.Get("out_trade_no"), TransactionID: query.Get("transaction_id")}
	if len(slices.DeleteFunc([]string{filter.UserID, filter.TradeNo, filter.TransactionID}, func(id string) bool { return id == "" })) > 1 {
		return filter, &payment.Error{Kind: payment.Invalid, Code: "invalid_request", Message: "give at most one of user_id, out_trade_no and transaction_id"}
	}
	err := cmp.Or(
		parseChoice(query, "status", Statuses, &filter.Status), parseChoice(query, "channel", s.Channels, &filter.Channel),
		parsePeriod(query, "created", &filter.Created), parsePeriod(query, "paid", &filter.Paid),
	)
	return filter, err
}

// ParseRefundFilter reads the RefundFilterParameters, and ignores any other. An empty one is not set.
func (s *Orders) ParseRefundFilter(query url.Values) (RefundFilter, error) {
	var filter RefundFilter
	err := cmp.Or(
		parseChoice(query, "status", RefundStatuses, &filter.Status), parseChoice(query, "channel", s.Channels, &filter.Channel),
		parsePeriod(query, "created", &filter.Created),
	)
	return filter, err
}

func parseChoice[T ~string](query url.Values, name string, choices []T, into *T) error {
	if *into = T(query.Get(name)); *into != "" && !slices.Contains(choices, *into) {
		return payment.InvalidField(name, "must be one of %v", choices)
	}
	return nil
}

func parsePeriod(query url.Values, name string, into *Period) error {
	err := cmp.Or(parseMoment(query, name+"_from", &into.From), parseMoment(query, name+"_to", &into.To))
	if err == nil && !into.To.IsZero() && into.To.Before(into.From) {
		return payment.InvalidField(name+"_to", "must not be before %s_from", name)
	}
	return err
}

// parseMoment takes a time with no zone, such as a date or what a browser's field sends, to be China's.
func parseMoment(query url.Values, name string, into *time.Time) error {
	// The plus of +08:00 arrives as a space from anyone who did not encode it.
	text := strings.Replace(query.Get(name), " ", "+", 1)
	if text == "" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		// Outside these years a time would be taken for none, or would not sort as text.
		if at, err := time.ParseInLocation(layout, text, payment.ChinaTime); err == nil && at.Year() > 1 && at.UTC().Year() <= 9999 {
			*into = at
			return nil
		}
	}
	return payment.InvalidField(name, "must be a time such as 2027-01-02T15:04:05+08:00, or a date such as 2027-01-02 for its start in China")
}

// matches reports whether value passes a field of a filter.
func matches[T ~string](wanted, value T) bool { return wanted == "" || wanted == value }

// among is the values that pass a field of a filter.
func among[T ~string](wanted T, all []T) []T {
	if wanted == "" {
		return all
	}
	return []T{wanted}
}
