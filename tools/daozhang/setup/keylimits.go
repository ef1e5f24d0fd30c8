package setup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/web/apikeys"
	"daozhang/tools/daozhang/awsstack"
)

// KeyLimit sets or lifts one limit of an API key.
type KeyLimit struct {
	words string
	apply func(*apikeys.Entry)
}

// ParseExpiry reads the last day on which a key works, a number of days such as 90d, an RFC 3339 time, or never.
func ParseExpiry(text string, now time.Time) (KeyLimit, error) {
	if text == "never" {
		return KeyLimit{"never expires", func(e *apikeys.Entry) { e.ExpiresAt = time.Time{} }}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if date, notADate := payment.ParseDate("--expires", text); notADate == nil {
		at, err = date.End(), nil
	} else if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		at = now.AddDate(0, 0, int(days)).Truncate(time.Second)
	}
	switch {
	case err != nil:
		return KeyLimit{}, errors.New("--expires must be the key's last day such as 2027-06-30, a number of days such as 90d, an RFC 3339 time, or never")
	case !at.After(now):
		return KeyLimit{}, errors.New("--expires must be in the future; to shut a key out now, remove it")
	}
	return KeyLimit{"expires at " + at.In(payment.ChinaTime).Format(time.DateTime) + " UTC+8", func(e *apikeys.Entry) { e.ExpiresAt = at.UTC() }}, nil
}

var zeroYuan = regexp.MustCompile(`^0+(\.00?)?$`)

// ParseRefundLimit reads an amount in yuan, which may be 0, or unset.
func ParseRefundLimit(text string) (KeyLimit, error) {
	switch {
	case text == "unset":
		return KeyLimit{"refunds as its role allows", func(e *apikeys.Entry) { e.DailyRefundLimit = nil }}, nil
	case zeroYuan.MatchString(text):
		return KeyLimit{"may not refund", func(e *apikeys.Entry) { e.DailyRefundLimit = new(payment.Fen(0)) }}, nil
	}
	amount, err := payment.ParseYuan("--refund-limit", text)
	if err != nil {
		return KeyLimit{}, errors.New("--refund-limit must be an amount in yuan such as 200 or 49.99, 0 for no refunds, or unset")
	}
	return KeyLimit{"may refund ¥" + amount.Yuan() + " a day", func(e *apikeys.Entry) { e.DailyRefundLimit = &amount }}, nil
}

// applyLimits returns what it did, in words that continue a sentence about the key.
func applyLimits(entry *apikeys.Entry, limits []KeyLimit) string {
	var words []string
	for _, limit := range limits {
		limit.apply(entry)
		words = append(words, limit.words)
	}
	return strings.Join(words, " and ")
}

// LimitAPIKey changes the limits of every key of that name, and leaves the keys as they are.
func (a *Admin) LimitAPIKey(ctx context.Context, name string, limits ...KeyLimit) error {
	if len(limits) == 0 {
		return errors.New("give --expires, --refund-limit or both")
	}
	words := applyLimits(new(apikeys.Entry), limits)
	err := a.editAPIKey(ctx, name, awsstack.Change{Action: "api_key.limited", Subject: fmt.Sprintf("%s (%s)", name, words)}, func(held *apikeys.Secret, places []int) error {
		for _, i := range places {
			applyLimits(&held.Keys[i], limits)
		}
		return nil
	})
	if err == nil {
		a.did("The key %s %s. That holds within a minute.", name, words)
	}
	return err
}
