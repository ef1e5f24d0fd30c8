package payment_test

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/width"

	"daozhang/shared/rules/payment"
)

func FuzzYuan(f *testing.F) {
	for _, seed := range []string{"19.9", "0.01", "0", "1.005", "1,000", "999999999999999.99", "１２", "1e3", "1\n"} {
		f.Add(seed, uint32(1999))
	}
	f.Fuzz(func(t *testing.T, text string, fen uint32) {
		if got, err := payment.ParseYuan("amount", text); err == nil {
			exact, isNumber := new(big.Rat).SetString(strings.ReplaceAll(width.Fold.String(text), "。", "."))
			if !isNumber || got <= 0 || exact.Cmp(big.NewRat(int64(got), 100)) != 0 {
				t.Fatalf("%q was read as %d fen", text, got)
			}
		}
		typed := big.NewRat(int64(fen), 100).FloatString(2)
		if got, err := payment.ParseYuan("amount", typed); got != payment.Fen(fen) || (err == nil) != (fen > 0) {
			t.Fatalf("%q was read as %d fen, %v", typed, got, err)
		}
	})
}

// Dates are keys and compare as text, so each day has one spelling.
func FuzzDate(f *testing.F) {
	for _, seed := range []string{"2027-01-31", "2028-02-29", "2027-02-29", "2027-1-31", "0000-01-01", "1988-04-17"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		date, err := payment.ParseDate("date", text)
		if err != nil {
			return
		}
		if start := date.Start(); payment.DateOf(start) != date || payment.DateOf(start.Add(24*time.Hour-1)) != date || payment.DateOf(start.Add(-1)) == date {
			t.Fatalf("%q starts at %v", text, start)
		}
	})
}
