// Package intake is the one way in for news about money. It turns notifications and the answers to queries into facts,
// keeps each fact once, and has it applied once.
package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

const (
	// MaxNotificationBytes is above the largest that a channel documents: a mebibyte of ciphertext in its envelope.
	MaxNotificationBytes = 1<<20 + 128<<10
	// maxKeptBytes leaves room in a 400 KB item. Of a longer body, the start and a hash are kept.
	maxKeptBytes  = 256 << 10
	maxKeptHeader = 2048
)

// Notification is a request from the internet that claims to come from a channel.
type Notification struct {
	// Headers have lower-case names.
	Headers map[string]string
	Body    string
}

// Verified is a notification that its channel really sent.
type Verified struct {
	// Fact has a merchant only if the notification is a service provider's and names one of its sub-merchants.
	Fact payment.Fact
	// Headers are those needed to check the signature again, and Result says what verified it.
	Headers []string
	Result  string
}

// Verifier reads one channel's notifications. It returns a *Rejection for any that it does not accept.
type Verifier interface {
	Verify(ctx context.Context, n Notification, now time.Time) (Verified, error)
}

// Rejection is why a notification was not acknowledged.
type Rejection struct {
	Status int
	Cause  telemetry.Metric
	// Message goes to the sender, who may be anyone, so it never quotes the request.
	Message string
	// Detail is for the log alone.
	Detail error
}

func (r *Rejection) Error() string { return r.Message }

// KeysUnavailable refuses a notification that cannot be verified for now.
func KeysUnavailable(why error) *Rejection {
	return &Rejection{Status: http.StatusServiceUnavailable, Cause: telemetry.NotifyKeysUnavailable, Message: "the verification keys are not set or cannot be read", Detail: why}
}

// Receiver turns notifications into facts. It can write nothing else.
type Receiver struct {
	Store    table.Store
	Verifier Verifier
	Merchant payment.Merchant
	Log      *slog.Logger
	Now      func() time.Time
}

// Receive returns nil only once the notification's fact is stored, by this copy or an earlier one.
func (r *Receiver) Receive(ctx context.Context, n Notification) *Rejection {
	return r.receive(ctx, n, r.Now())
}

// ReceiveAgain reads a notification that was stored as unhandled, for a release that has since learned to act on its type.
func (r *Receiver) ReceiveAgain(ctx context.Context, record Record) *Rejection {
	return r.receive(ctx, Notification{record.Request.Headers, record.Request.Body}, record.Fact.ReceivedAt)
}

func (r *Receiver) receive(ctx context.Context, n Notification, now time.Time) *Rejection {
	if len(n.Body) > MaxNotificationBytes {
		return r.Reject(ctx, &Rejection{Status: http.StatusRequestEntityTooLarge, Cause: telemetry.NotifyTooLarge, Message: fmt.Sprintf("the body is too large: over %d bytes", MaxNotificationBytes)})
	}
	verified, err := r.Verifier.Verify(ctx, n, now)
	if err != nil {
		rejection, ok := errors.AsType[*Rejection](err)
		if !ok {
			rejection = KeysUnavailable(err)
		}
		if rejection.Cause == telemetry.NotifyWrongKey {
			r.keepUndecrypted(ctx, n)
		}
		return r.Reject(ctx, rejection)
	}
	fact := verified.Fact
	fact.Merchant, fact.Source, fact.ReceivedAt = cmp.Or(fact.Merchant, r.Merchant), payment.FromNotification, now
	ctx = withFact(ctx, fact)

	request := keep(n, verified)
	if _, ofMandate := fact.News.(billing.MandateHint); ofMandate {
		// It proves nothing and names the buyer, and no erasure could find it again.
		request = nil
	}
	err = put(ctx, r.Store, fact, request)
	attrs := []slog.Attr{telemetry.NotificationsReceived.Count()}
	switch {
	case errors.Is(err, engine.ErrDuplicate):
		attrs = append(attrs, telemetry.NotificationsDuplicate.Count())
	case err != nil:
		return r.Reject(ctx, &Rejection{Status: http.StatusServiceUnavailable, Cause: telemetry.NotifyStoreFailed, Message: "the notification could not be stored", Detail: err})
	case fact.Unhandled() != nil:
		attrs = append(attrs, slog.String("event_type", fact.Unhandled().EventType), telemetry.NotificationsUnhandled.Count())
	}
	r.Log.LogAttrs(ctx, slog.LevelInfo, "notification stored", attrs...)
	return nil
}

// Reject logs and counts a rejection, and returns it.
func (r *Receiver) Reject(ctx context.Context, rejection *Rejection) *Rejection {
	level := slog.LevelWarn
	switch {
	case rejection.Status >= http.StatusInternalServerError:
		level = slog.LevelError
	case rejection.Cause == telemetry.NotifyProbe:
		level = slog.LevelInfo
	}
	attrs := []slog.Attr{slog.String("cause", rejection.Message), rejection.Cause.Count()}
	if rejection.Detail != nil {
		attrs = append(attrs, telemetry.Error(rejection.Detail))
	}
	r.Log.LogAttrs(ctx, level, "notification refused", attrs...)
	return rejection
}

// ReportUnknownKey asks for a channel's keys to be fetched, by a function that is allowed to call it.
func (r *Receiver) ReportUnknownKey(ctx context.Context, name payment.Channel) error {
	fact := payment.Fact{Merchant: r.Merchant, Trade: payment.TradeRef{Channel: name}, Source: payment.FromNotification, ReceivedAt: r.Now(), News: payment.UnknownKey(true)}
	return engine.Ignore(put(ctx, r.Store, fact, nil), engine.ErrDuplicate)
}

func withFact(ctx context.Context, fact payment.Fact) context.Context {
	return telemetry.With(ctx, telemetry.IDs{Merchant: string(fact.Merchant), Trade: fact.Trade.No, Transaction: fact.TransactionID()})
}

func keep(n Notification, verified Verified) *Request {
	kept := &Request{Headers: make(map[string]string, len(verified.Headers)), Body: n.Body, Size: len(n.Body), Verification: verified.Result}
	for _, name := range verified.Headers {
		if value, sent := n.Headers[name]; sent {
			kept.Headers[name] = value[:min(len(value), maxKeptHeader)]
		}
	}
	if len(n.Body) > maxKeptBytes {
		sum := sha256.Sum256([]byte(n.Body))
		kept.Body, kept.SHA256 = strings.ToValidUTF8(n.Body[:maxKeptBytes], ""), hex.EncodeToString(sum[:])
	}
	return kept
}

// Undecrypted is the event type under which a notification is kept that was signed by its channel and could not be decrypted.
// In public-key mode no call proves the key, so `daozhang doctor` tries it on these.
const Undecrypted = "undecrypted"

// keepUndecrypted keeps the first of each hour. The signature held, so strangers cannot cause the write.
func (r *Receiver) keepUndecrypted(ctx context.Context, n Notification) {
	sample := &payment.Unhandled{EventType: Undecrypted, Digest: r.Now().UTC().Format("2006-01-02T15")}
	fact := payment.Fact{Merchant: r.Merchant, Source: payment.FromNotification, ReceivedAt: r.Now(), News: sample}
	if err := engine.Ignore(put(ctx, r.Store, fact, keep(n, Verified{Result: "signed, and not decrypted"})), engine.ErrDuplicate); err != nil {
		r.Log.WarnContext(ctx, "the undecrypted notification was not kept", telemetry.Error(err))
	}
}
