package simkit

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// China is the zone of every time that either channel writes, and of its business day.
var China = time.FixedZone("UTC+8", 8*60*60)

// Duration is a time.Duration that JSON spells as a string, such as "1.5s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf(`%q is not a duration such as "1.5s" or "2m"`, text)
	}
	*d = Duration(parsed)
	return nil
}

// Yuan writes fen with two decimals.
func Yuan(fen int64) string {
	if fen < 0 {
		return "-" + Yuan(-fen)
	}
	return fmt.Sprintf("%d.%02d", fen/100, fen%100)
}

// RandomText returns n unguessable letters and digits.
func RandomText(n int) string {
	var text string
	for len(text) < n {
		text += rand.Text()
	}
	return text[:n]
}

// Must is for calls whose inputs a simulator made itself, so that an error is a bug in it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("simulator: %w", err))
	}
	return value
}

// Marshal is json.Marshal for a value that cannot fail.
func Marshal[T any](value T) []byte {
	return Must(json.Marshal(value))
}

// ViewAll maps items through view. The result is never nil.
func ViewAll[T, V any](items []T, view func(T) V) []V {
	views := make([]V, len(items))
	for i, item := range items {
		views[i] = view(item)
	}
	return views
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// BillDate returns the business day of t, in the form that bills are asked for by.
func BillDate(t time.Time) string { return t.In(China).Format(time.DateOnly) }

// IsNotifyURL departs from both channels in allowing http and private hosts.
func IsNotifyURL(value string) bool {
	u, err := url.Parse(value)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.Path != "" &&
		u.User == nil && !strings.ContainsAny(value, "?#")
}

// HashSource is how a content security policy admits one inline script.
func HashSource(script string) string {
	digest := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
