package payment

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits on what a merchant may send. They keep an order far below the size of a table item.
const (
	MaxAmount        Fen = 10_000_000_000
	MaxLifetime          = 15 * 24 * time.Hour
	DefaultLifetime      = 15 * time.Minute
	MaxMetadataBytes     = 8192
	MaxPayments          = 20
	MaxRefunds           = 50
	maxRefundRecords     = 100
	maxNumberLength      = 64
	maxTextLength        = 1000
	maxLabelLength       = 128
	maxURLLength         = 2000
)

// As a stored order grows it takes no more notes, and later no more refunds. The rest of its item is for the channel's news,
// which is never refused.
const (
	roomForNotes   = 96 << 10
	roomForRefunds = 144 << 10
)

// Terms are what the merchant states when creating an order. Only an erasure changes them.
type Terms struct {
	No          string `json:"no"`
	Amount      Fen    `json:"amount"`
	Description string `json:"description"`
	// ExpiresIn is in seconds. Zero means that the merchant stated none.
	ExpiresIn int64           `json:"expires_in,omitzero"`
	UserID    string          `json:"user_id,omitzero"`
	Metadata  json.RawMessage `json:"metadata,omitzero"`
	ReturnURL string          `json:"return_url,omitzero"`
	// ChannelOptions is passed on to the channels. The rules only compare it.
	ChannelOptions json.RawMessage `json:"channel_options,omitzero"`
	Credits        Credits         `json:"credits,omitzero"`
	// Invoice is the id of the invoice that the order pays. Such an order sends no order event: its invoice speaks for it.
	Invoice string `json:"invoice,omitzero"`
	// Payment is the payment asked for along with the order, if any.
	Payment Request `json:"payment,omitzero"`
}

// Credits are what a top-up grants. Account stands for the user, so that a refund finds the balance even after an erasure.
type Credits struct {
	Amount  int64  `json:"amount"`
	Account string `json:"account"`
}

// MaxCredits is the most that one top-up, grant or spend moves.
const MaxCredits = 1_000_000_000_000

// ValidateCredits checks a number of credits.
func ValidateCredits(field string, credits int64) error {
	if credits < 1 || credits > MaxCredits {
		return InvalidField(field, "must be a whole number of credits from 1 to %d", int64(MaxCredits))
	}
	return nil
}

// Validate names the first field that breaks a limit. Metadata must already be a JSON object.
func (t Terms) Validate() error {
	if err := ValidateNumber("order_no", t.No); err != nil {
		return err
	}
	if err := validateAmount(t.Amount); err != nil {
		return err
	}
	if strings.TrimSpace(t.Description) == "" {
		return InvalidField("description", "is required")
	}
	if err := ValidateText("description", t.Description, maxTextLength); err != nil {
		return err
	}
	if t.ExpiresIn < 0 || t.ExpiresIn > int64(MaxLifetime/time.Second) {
		return InvalidLifetime()
	}
	if t.Credits != (Credits{}) {
		if t.UserID == "" {
			return InvalidField("user_id", "is required along with credits")
		}
		if err := ValidateCredits("credits", t.Credits.Amount); err != nil {
			return err
		}
	}
	return ValidateBuyer(t.UserID, t.Metadata, t.ReturnURL)
}

// ValidateBuyer checks what a merchant may state about whoever pays.
func ValidateBuyer(userID string, metadata json.RawMessage, returnURL string) error {
	if err := ValidateText("user_id", userID, maxLabelLength); err != nil {
		return err
	}
	if len(metadata) > MaxMetadataBytes {
		return InvalidField("metadata", "must be at most %d bytes of JSON", MaxMetadataBytes)
	}
	return validateReturnURL(returnURL)
}

// ValidateUserID checks a user id that must be given.
func ValidateUserID(id string) error {
	if id == "" {
		return InvalidField("user_id", "is required")
	}
	return ValidateText("user_id", id, maxLabelLength)
}

// InvalidLifetime refuses expires_in.
func InvalidLifetime() *Error {
	return InvalidField("expires_in", "must be from 1 to %d seconds", MaxLifetime/time.Second)
}

// Lifetime is how long the order can be paid.
func (t Terms) Lifetime() time.Duration {
	if t.ExpiresIn == 0 {
		return DefaultLifetime
	}
	return time.Duration(t.ExpiresIn) * time.Second
}

// Repeats returns nil if t asks for the same order as first did, and otherwise names a field that differs.
func (t Terms) Repeats(first Terms) error {
	var field string
	switch {
	case t.Amount != first.Amount:
		field = "amount"
	case t.Description != first.Description:
		field = "description"
	case t.Lifetime() != first.Lifetime():
		field = "expires_in"
	case t.UserID != first.UserID:
		field = "user_id"
	case !bytes.Equal(t.Metadata, first.Metadata):
		field = "metadata"
	case t.ReturnURL != first.ReturnURL:
		field = "return_url"
	case !bytes.Equal(t.ChannelOptions, first.ChannelOptions):
		field = "channel_options"
	case t.Credits != first.Credits:
		field = "credits"
	case t.Payment != first.Payment:
		field = "payment"
	default:
		return nil
	}
	return Conflicting("order_no_in_use", field, "order %s already exists with another %s", t.No, field)
}

// ValidateNumber checks one of the merchant's own numbers.
func ValidateNumber(field, number string) error {
	allowed := func(r rune) bool {
		return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	}
	if number == "" || len(number) > maxNumberLength || strings.TrimFunc(number, allowed) != "" {
		return InvalidField(field, "must be 1 to %d letters, digits, _ or -", maxNumberLength)
	}
	return nil
}

func validateAmount(amount Fen) error {
	if amount < 1 || amount > MaxAmount {
		return InvalidField("amount", "must be a whole number of fen from 1 to %d", MaxAmount)
	}
	return nil
}

// ValidateText limits a field to that many characters.
func ValidateText(field, text string, most int) error {
	if utf8.RuneCountInString(text) > most {
		return InvalidField(field, "must be at most %d characters", most)
	}
	return nil
}

// The buyer's page links to this URL, so a scheme that runs script must not get through.
func validateReturnURL(text string) error {
	if text == "" {
		return nil
	}
	parsed, err := url.Parse(text)
	if err != nil || len(text) > maxURLLength || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return InvalidField("return_url", "must be an http or https URL of at most %d bytes", maxURLLength)
	}
	return nil
}
