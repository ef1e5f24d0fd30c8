package wire

import (
	"time"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// AuditOutcome is what is known to have come of an action.
type AuditOutcome string

// An entry is written before its action, as unknown, and stays so unless the action's end is seen.
const (
	AuditDone    AuditOutcome = "done"
	AuditRefused AuditOutcome = "refused"
	AuditUnknown AuditOutcome = "unknown"
)

// AuditEntry is something that a person did to the stack, or tried to. It is stored and shown in this form.
type AuditEntry struct {
	ID      string        `json:"id"`
	At      time.Time     `json:"at"`
	Actor   payment.Actor `json:"actor"`
	Action  string        `json:"action"`
	Subject string        `json:"subject"`
	Outcome AuditOutcome  `json:"outcome,omitzero"`
	// Refusal is why the action was refused.
	Refusal   string `json:"refusal,omitzero"`
	RequestID string `json:"request_id,omitzero"`
}

// Found is what a search turned up.
type Found struct {
	// Orders has at most a page of a user's orders, newest first.
	Orders []Order `json:"orders"`
	// Trades hold money that no order has claimed.
	Trades []Trade `json:"trades"`
	// Subscriptions has the one with that number, and at most a page of a user's.
	Subscriptions []Subscription `json:"subscriptions,omitzero"`
	Invoices      []Invoice      `json:"invoices,omitzero"`
	// Credits is set for a user who has ever had any.
	Credits *Credits `json:"credits,omitzero"`
	// NextCursor is set if the user has more orders. It goes on in the list of that user's orders.
	NextCursor string `json:"next_cursor,omitzero"`
}

// Trade is the money of a trade number that has no order here.
type Trade struct {
	OutTradeNo string            `json:"out_trade_no"`
	Payments   []ReceivedPayment `json:"payments"`
	Refunds    []Refund          `json:"refunds"`
}

// TradeOf shows an unbound trade.
func TradeOf(t *payment.Trade) Trade {
	shown := Trade{OutTradeNo: t.Ref.No, Payments: []ReceivedPayment{}, Refunds: []Refund{}}
	for _, receipt := range t.Receipts {
		shown.Payments = append(shown.Payments, receivedPayment(t, receipt))
	}
	for _, report := range t.Refunds {
		shown.Refunds = append(shown.Refunds, receivedRefund(t, report))
	}
	return shown
}

// DeliveryStatus is where a delivery stands.
type DeliveryStatus string

// The statuses of a delivery.
const (
	DeliveryPending   DeliveryStatus = "PENDING"
	DeliveryDelivered DeliveryStatus = "DELIVERED"
	DeliveryDead      DeliveryStatus = "DEAD"
	DeliveryDiscarded DeliveryStatus = "DISCARDED"
)

// Delivery is one event's way to one endpoint. Its id is also that of its dead letter.
type Delivery struct {
	ID        string         `json:"id"`
	EventID   string         `json:"event_id"`
	Endpoint  string         `json:"endpoint"`
	Status    DeliveryStatus `json:"status"`
	CreatedAt time.Time      `json:"created_at"`
	NextTryAt time.Time      `json:"next_try_at,omitzero"`
	ResentBy  payment.Actor  `json:"resent_by,omitzero"`
	Attempts  []Attempt      `json:"attempts"`
}

// Figures are a day's takings so far, from our own books. All but OtherCurrencies are in CNY.
type Figures struct {
	Date     payment.Date `json:"date"`
	Payments bill.Tally   `json:"payments"`
	// Refunds leaves out those that failed.
	Refunds bill.Tally `json:"refunds"`
	// Hours are the payments by hour in UTC+8.
	Hours           [24]bill.Tally    `json:"hours"`
	OtherCurrencies []CurrencyFigures `json:"other_currencies,omitzero"`
	// Estimated means that the day is too busy to add up in one request, so the figures are scaled up from a fair sample.
	Estimated bool `json:"estimated"`
}

// CurrencyFigures are a day's money in one currency other than CNY, in its smallest unit.
type CurrencyFigures struct {
	Currency string     `json:"currency"`
	Payments bill.Tally `json:"payments"`
	Refunds  bill.Tally `json:"refunds"`
}

// DeadLetter is work that ran out of tries.
type DeadLetter struct {
	ID         string    `json:"id"`
	Kind       string    `json:"kind"`
	ErrorClass string    `json:"error_class"`
	Error      string    `json:"error"`
	DeadAt     time.Time `json:"dead_at"`
	// NextTryAt is set for work that goes on being tried although it is listed here.
	NextTryAt  time.Time         `json:"next_try_at,omitzero"`
	OrderNo    string            `json:"order_no,omitzero"`
	OutTradeNo string            `json:"out_trade_no,omitzero"`
	EventID    string            `json:"event_id,omitzero"`
	EventType  payment.EventType `json:"event_type,omitzero"`
	Endpoint   string            `json:"endpoint,omitzero"`
	Attempts   []Attempt         `json:"attempts,omitzero"`
	// Request and Event are given only when one dead letter is asked for.
	Request *Request  `json:"request,omitzero"`
	Event   *RawEvent `json:"event,omitzero"`
}

// Count is how long a list is.
type Count struct {
	Count int `json:"count"`
}

// DeadLetterSelection is some dead letters by id, or else all that had died by Until, which by default is now.
type DeadLetterSelection struct {
	IDs    []string  `json:"ids,omitzero"`
	All    bool      `json:"all,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	Cursor string    `json:"cursor,omitzero"`
}

// BulkOutcome is what came of an action on each of several things. If there is a NextCursor, send it with Until for the rest.
type BulkOutcome struct {
	Done       []string      `json:"done"`
	Failed     []BulkFailure `json:"failed"`
	Until      time.Time     `json:"until,omitzero"`
	NextCursor *string       `json:"next_cursor"`
}

// BulkFailure is why an action on one thing is not known to be done.
type BulkFailure struct {
	ID    string `json:"id"`
	Error string `json:"error"`
	// Unconfirmed is set when the stack did not refuse, so the action may have taken effect.
	Unconfirmed bool `json:"unconfirmed,omitzero"`
}

// Attempt is one try of a delivery.
type Attempt struct {
	At time.Time `json:"at"`
	// Status is zero if no answer came.
	Status int `json:"status,omitzero"`
	// Detail is the start of the answer's body, or why there was none.
	Detail     string `json:"detail,omitzero"`
	DurationMS int64  `json:"duration_ms"`
}

// Request is a notification as it was received.
type Request struct {
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
	// Size and SHA256 describe the whole body, of which Body may be only the start.
	Size         int    `json:"size"`
	SHA256       string `json:"sha256,omitzero"`
	Verification string `json:"verification"`
}
