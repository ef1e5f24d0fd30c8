package billing

import (
	"math/big"
	"time"

	"daozhang/shared/rules/payment"
)

// maxBalance keeps a balance exact in every JSON parser.
const maxBalance = 1_000_000_000_000_000

// EntryKind is what moved a user's credits.
type EntryKind string

// The first three are the merchant's calls. The rest follow a top-up's order.
const (
	Grant  EntryKind = "grant"
	Spend  EntryKind = "spend"
	Settle EntryKind = "settle"
	TopUp  EntryKind = "top_up"
	// TakeBack is a refund's share of a top-up, and GiveBack returns it when that refund fails.
	TakeBack EntryKind = "refund"
	GiveBack EntryKind = "refund_failed"
)

// Account is one user's credits. Its balance is the sum of its entries.
type Account struct {
	// ID is an AccountID.
	ID      string `json:"id"`
	Balance int64  `json:"balance"`
	Entries int    `json:"entries"`
}

// AccountID stands for a merchant's user, so that no key or entry holds the user's id.
func AccountID(merchant payment.Merchant, userID string) string {
	const length = 26
	return payment.Digest(length, string(merchant), userID, "credits")
}

// Entry is one move of credits. Its kind and its cause are its key, so nothing moves them twice.
type Entry struct {
	Account string    `json:"account"`
	Kind    EntryKind `json:"kind"`
	Cause   string    `json:"cause"`
	// Amount is added to the balance, and is negative for what is taken.
	Amount    int64         `json:"amount"`
	Reference string        `json:"reference,omitzero"`
	OrderNo   string        `json:"order_no,omitzero"`
	Actor     payment.Actor `json:"actor"`
	At        time.Time     `json:"at"`
	// Number counts the account's entries from one, and Balance is what this one left.
	Number  int   `json:"number"`
	Balance int64 `json:"balance"`
	// Merchant and Channel are set on a top-up, which reconciliation reads as a payment.EntryGrant.
	Merchant payment.Merchant `json:"merchant,omitzero"`
	Channel  payment.Channel  `json:"channel,omitzero"`
}

// Post adds an entry to the account and completes it. It refuses one that would take the balance below zero.
func (a *Account) Post(entry *Entry) error {
	switch balance := a.Balance + entry.Amount; {
	case balance < 0:
		return payment.Conflicting("insufficient_credits", "amount", "the balance is %d credits, and %d are needed", a.Balance, -entry.Amount)
	// Credits that have been paid for, or that come back, are never refused.
	case balance > maxBalance && entry.Kind == Grant:
		return payment.InvalidField("amount", "would take the balance above %d", int64(maxBalance))
	}
	a.Balance += entry.Amount
	a.Entries++
	entry.Account, entry.Number, entry.Balance = a.ID, a.Entries, a.Balance
	return nil
}

// Repeats returns nil if e asks for the same move as first did.
func (e *Entry) Repeats(first Entry) error {
	field := "amount"
	switch {
	case e.Amount != first.Amount:
	case e.Reference != first.Reference:
		field = "reference"
	default:
		return nil
	}
	return payment.Conflicting("id_in_use", field, "%s %q was already made with another %s", e.Kind, e.Cause, field)
}

// Settlement returns to the balance what a spend did not need.
func (e *Entry) Settlement(final int64) (Entry, error) {
	if spent := -e.Amount; final < 0 || final > spent {
		return Entry{}, payment.InvalidField("amount", "must be from 0 to the %d that were spent", spent)
	}
	return Entry{Kind: Settle, Cause: e.Cause, Amount: -e.Amount - final, Reference: e.Reference}, nil
}

// RefundedShare is how many of a top-up's credits go with what has been refunded of it, or is reserved for that.
// It is rounded up, so that no series of small refunds leaves credits that were not paid for.
func RefundedShare(order *payment.Order) int64 {
	paid := order.Credited()
	if paid == nil || paid.Receipt.Amount < 1 {
		return 0
	}
	kept := new(big.Int).Mul(big.NewInt(order.Credits.Amount), big.NewInt(int64(order.Refundable(paid))))
	return order.Credits.Amount - kept.Quo(kept, big.NewInt(int64(paid.Receipt.Amount))).Int64()
}
