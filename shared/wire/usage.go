package wire

import (
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// ReportUsage is the body of POST /v1/usage. The server takes each event as raw JSON, so that one cannot fail the others.
type ReportUsage[Event any] struct {
	Events []Event `json:"events"`
}

// UsageEvent is so much of one meter.
type UsageEvent struct {
	ID             string    `json:"id"`
	SubscriptionNo string    `json:"subscription_no"`
	Meter          string    `json:"meter"`
	Quantity       *int64    `json:"quantity"`
	At             time.Time `json:"at,omitzero"`
	Reference      string    `json:"reference,omitzero"`
}

// UsageReceipt says what became of each event of a batch.
type UsageReceipt struct {
	Accepted   int             `json:"accepted"`
	Duplicates int             `json:"duplicates"`
	Rejected   []RejectedUsage `json:"rejected"`
}

// RejectedUsage is an event that was not stored. Index is its position in the batch, from zero.
type RejectedUsage struct {
	ID      string `json:"id"`
	Index   int    `json:"index"`
	Code    string `json:"code"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
}

// Usage is a subscription's period so far.
type Usage struct {
	Data []MeterUsage `json:"data"`
	// CountedThrough is set if there were too many recent events to count in one request, and says how far the figures go.
	CountedThrough time.Time `json:"counted_through,omitzero"`
}

// MeterUsage is one meter's quantity, and what it would be billed.
type MeterUsage struct {
	Meter    string      `json:"meter"`
	Quantity int64       `json:"quantity"`
	Amount   payment.Fen `json:"amount"`
}

// MoveCredits is the body of a grant, a spend and a settlement.
type MoveCredits struct {
	ID        string `json:"id"`
	Amount    *int64 `json:"amount"`
	Reference string `json:"reference,omitzero"`
}

// Credits is a user's balance now. Entry is the move that was asked for, whenever it was made.
type Credits struct {
	UserID  string       `json:"user_id"`
	Balance int64        `json:"balance"`
	Entry   *CreditEntry `json:"entry,omitzero"`
}

// CreditEntry is one move of credits.
type CreditEntry struct {
	ID        string            `json:"id"`
	Kind      billing.EntryKind `json:"kind"`
	Amount    int64             `json:"amount"`
	Balance   int64             `json:"balance"`
	Reference string            `json:"reference,omitzero"`
	OrderNo   string            `json:"order_no,omitzero"`
	Actor     payment.Actor     `json:"actor"`
	At        time.Time         `json:"at"`
}

// CreditEntryOf shows an entry.
func CreditEntryOf(e *billing.Entry) CreditEntry {
	return CreditEntry{ID: e.Cause, Kind: e.Kind, Amount: e.Amount, Balance: e.Balance, Reference: e.Reference, OrderNo: e.OrderNo, Actor: e.Actor, At: e.At}
}
