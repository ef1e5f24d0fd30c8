// Package payment holds the rules: what an order is, and what each fact or command does to it.
// It knows no database, no channel and no clock, so every decision can be replayed.
package payment

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Fen is an amount in hundredths of a yuan.
type Fen int64

// Yuan spells f with two decimals, such as "19.99".
func (f Fen) Yuan() string {
	if f < 0 {
		return "-" + (-f).Yuan()
	}
	// A large spreadsheet spells millions of these, and fmt would take a fifth of its time.
	return string(append(strconv.AppendInt(make([]byte, 0, 24), int64(f/100), 10), '.', '0'+byte(f%100/10), '0'+byte(f%10)))
}

// In spells an amount in a currency's smallest unit for a person, such as "¥19.99" or "USD 19.99". No currency means CNY.
func (f Fen) In(currency string) string {
	switch currency {
	case "", CNY:
		return "¥" + f.Yuan()
	case "JPY", "KRW": // of the channels' currencies, these have no hundredths
		return fmt.Sprintf("%s %d", currency, f)
	}
	return currency + " " + f.Yuan()
}

// CNY is the currency of every order.
const CNY = "CNY"

// ChinaTime is the zone of business days. It is fixed, so it needs no zone database.
var ChinaTime = time.FixedZone("UTC+8", 8*60*60)

// Merchant names the account that owns an order. It is part of every stored key.
type Merchant string

// DefaultMerchant is a stack's first account, and the only one of most.
const DefaultMerchant Merchant = "default"

// MerchantNameRule continues a sentence about a merchant's name. The name is part of its notify URLs, where v2 is taken.
const MerchantNameRule = "must be 1 to 32 small letters, digits or -, and not v2"

// Validate checks the name.
func (m Merchant) Validate() error {
	if m == "" || len(m) > 32 || m == "v2" || strings.Trim(string(m), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return InvalidField("merchant", MerchantNameRule)
	}
	return nil
}

// Channel names a payment provider. The rules compare channels but never branch on one.
type Channel string
