package billing

import (
	"fmt"
	"time"

	"daozhang/shared/rules/payment"
)

// Limits on a usage event. Its texts keep it within one write unit.
const (
	MaxQuantity       = 1_000_000_000_000
	maxEventIDBytes   = 128
	maxReferenceBytes = 200
	// MaxUsageAge is how old an event may be, and how long a subscription takes events after it has ended.
	MaxUsageAge = 35 * day
	// MaxUsageLead allows for a sender's clock.
	MaxUsageLead = 5 * time.Minute
)

// UsageEvent is so much of one meter, under the merchant's own id.
type UsageEvent struct {
	ID             string `json:"id"`
	SubscriptionNo string `json:"subscription_no"`
	Meter          string `json:"meter"`
	Quantity       int64  `json:"quantity"`
	// At is in UTC, and zero if the merchant stated none.
	At        time.Time `json:"at,omitzero"`
	Reference string    `json:"reference,omitzero"`
}

// Validate checks what can be told from the event alone.
func (e *UsageEvent) Validate() error {
	if e.Quantity < 0 || e.Quantity > MaxQuantity {
		return InvalidQuantity()
	}
	if err := ValidateCause(e.ID, e.Reference); err != nil {
		return err
	}
	if err := payment.ValidateNumber("subscription_no", e.SubscriptionNo); err != nil {
		return err
	}
	return payment.ValidateNumber("meter", e.Meter)
}

// InvalidQuantity refuses quantity.
func InvalidQuantity() *payment.Error {
	return payment.InvalidField("quantity", "must be a whole number from 0 to %d", MaxQuantity)
}

// ValidateCause checks the merchant's id for usage or for a move of credits, and its reference to the task behind it.
func ValidateCause(id, reference string) error {
	switch {
	case id == "" || len(id) > maxEventIDBytes:
		return payment.InvalidField("id", "must be 1 to %d bytes of text", maxEventIDBytes)
	case len(reference) > maxReferenceBytes:
		return payment.InvalidField("reference", "must be at most %d bytes", maxReferenceBytes)
	}
	return nil
}

// Admit refuses an event that the subscription cannot bill.
func (s *Subscription) Admit(e *UsageEvent, now time.Time) error {
	refuse := func(code, field, format string, args ...any) error {
		return &payment.Error{Kind: payment.Invalid, Code: code, Field: field, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case meterNamed(s.Usage.Meters, e.Meter) == nil:
		return refuse("unknown_meter", "meter", "meter %s is not in the plan of subscription %s", e.Meter, s.No)
	case !e.At.IsZero() && (e.At.Before(now.Add(-MaxUsageAge)) || e.At.After(now.Add(MaxUsageLead))):
		return refuse("time_out_of_range", "at", "at must be from %d days ago to %d minutes from now", MaxUsageAge/day, MaxUsageLead/time.Minute)
	case s.Ended() && now.Sub(s.EndedAt) > MaxUsageAge:
		return refuse("subscription_ended", "subscription_no", "subscription %s ended over %d days ago", s.No, MaxUsageAge/day)
	}
	return nil
}

// A stretch of time is counted once it is settleTime old. An event is filed at most lateWindow before its arrival, so by then
// every event of that stretch has had five minutes to be stored and indexed. Neither side needs to know of the other.
const (
	settleTime = time.Hour
	lateWindow = 55 * time.Minute
)

// FiledAt is the time that decides which invoice bills an event that arrives now.
func (s *Subscription) FiledAt(e *UsageEvent, now time.Time) time.Time {
	if e.At.IsZero() {
		return later(now, s.CreatedAt)
	}
	return later(later(e.At, now.Add(-lateWindow)), s.CreatedAt)
}
