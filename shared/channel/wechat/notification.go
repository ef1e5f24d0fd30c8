package wechat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

// The headers of a signed message, the start of a probe's signature, and how far its time may be from ours.
const (
	HeaderSerial    = "wechatpay-serial"
	HeaderSignature = "wechatpay-signature"
	HeaderTimestamp = "wechatpay-timestamp"
	headerNonce     = "wechatpay-nonce"

	ProbePrefix     = "WECHATPAY/SIGNTEST/"
	ClockTolerance  = maxClockSeconds * time.Second
	maxClockSeconds = 300
)

var (
	signatureHeaders = []string{HeaderSerial, HeaderSignature, HeaderTimestamp, headerNonce}
	keptHeaders      = append([]string{"request-id"}, signatureHeaders...)
)

// Verifier reads WeChat Pay's notifications. It uses the SDK step by step, because the SDK's one-call handler
// panics on some signed bodies, and reports every cause as one error that quotes the whole request.
type Verifier struct {
	// Ahead is how far the time given to Verify is ahead of the real one, by which signatures go. Only the local stack's ever is.
	Ahead func() time.Duration
	keys  *keyring
}

var _ intake.Verifier = (*Verifier)(nil)

// NewVerifier returns a Verifier that never calls WeChat Pay. It calls askForKeys when it meets an unknown certificate.
func NewVerifier(account cached.Source[*Account], store channel.CertificateStore, log *slog.Logger, askForKeys func(context.Context) error) *Verifier {
	return &Verifier{Ahead: func() time.Duration { return 0 }, keys: newKeyring(account, store, log, askForKeys)}
}

// Messages are at most 64 characters, which is what WeChat Pay takes.
func refuse(status int, cause telemetry.Metric, message string) *intake.Rejection {
	return &intake.Rejection{Status: status, Cause: cause, Message: message}
}

// envelope is the body of a notification.
type envelope struct {
	EventType string  `json:"event_type"`
	Resource  *sealed `json:"resource"`
}

// Verify implements intake.Verifier.
func (v *Verifier) Verify(ctx context.Context, n intake.Notification, now time.Time) (none intake.Verified, _ error) {
	if err := v.checkSignature(ctx, n, now.Add(-v.Ahead())); err != nil {
		return none, err
	}
	var e envelope
	if json.Unmarshal([]byte(n.Body), &e) != nil {
		return none, refuse(http.StatusBadRequest, telemetry.NotifyBadJSON, "the body is not a notification in valid JSON")
	}
	if e.Resource == nil {
		return none, refuse(http.StatusBadRequest, telemetry.NotifyNoResource, "the body has no resource")
	}
	plaintext, err := e.Resource.open(ctx, v.keys.account)
	switch {
	case errors.Is(err, errBadNonce):
		return none, refuse(http.StatusBadRequest, telemetry.NotifyBadNonce, "resource.nonce must be 12 bytes")
	case errors.Is(err, errBadBase64):
		return none, refuse(http.StatusBadRequest, telemetry.NotifyBadBase64, "resource.ciphertext is missing or is not base64")
	case errors.Is(err, ErrWrongKey):
		return none, refuse(http.StatusInternalServerError, telemetry.NotifyWrongKey, "cannot decrypt the resource: the APIv3 key is wrong")
	case err != nil:
		return none, err
	}
	fact, err := readNews(e.EventType, plaintext, now).factFor(ctx, v.keys.account)
	if err != nil {
		return none, err
	}
	return intake.Verified{Fact: fact, Headers: keptHeaders, Result: "signed by " + n.Headers[HeaderSerial]}, nil
}

func (v *Verifier) checkSignature(ctx context.Context, n intake.Notification, now time.Time) error {
	unauthorized := func(cause telemetry.Metric, message string) *intake.Rejection {
		return refuse(http.StatusUnauthorized, cause, message)
	}
	serial, signature, timestamp := n.Headers[HeaderSerial], n.Headers[HeaderSignature], n.Headers[HeaderTimestamp]
	// A probe may name a serial that does not exist, and must not set off a search for it.
	if isProbe(signature) {
		return unauthorized(telemetry.NotifyProbe, "the signature is a probe")
	}
	for _, name := range signatureHeaders {
		if n.Headers[name] == "" {
			return unauthorized(telemetry.NotifyMissingSignature, "the signature is missing its "+name+" header")
		}
	}
	if sent, err := strconv.ParseInt(timestamp, 10, 64); err != nil || sent <= now.Unix()-maxClockSeconds || sent >= now.Unix()+maxClockSeconds {
		return unauthorized(telemetry.NotifyStaleTime, "the timestamp is stale: not within 5 minutes of now")
	}
	err := v.VerifySignature(ctx, n, now)
	switch {
	case errors.Is(err, ErrUnknownSerial):
		refusal := unauthorized(telemetry.NotifyUnknownSerial, "unknown serial: no key is held under that Wechatpay-Serial")
		refusal.Detail = fmt.Errorf("serial %.80q", serial)
		return refusal
	case errors.Is(err, errBadSignature):
		return unauthorized(telemetry.NotifyBadSignature, "the signature does not match the body")
	}
	return err
}

// VerifySignature checks the signature alone, of a notification or of an answer.
func (v *Verifier) VerifySignature(ctx context.Context, n intake.Notification, now time.Time) error {
	return v.keys.verify(ctx, n.Headers[HeaderSerial], SignedText(n), n.Headers[HeaderSignature], now)
}

// SignedText is what the signature of a notification, or of an answer, covers.
func SignedText(n intake.Notification) string {
	return n.Headers[HeaderTimestamp] + "\n" + n.Headers[headerNonce] + "\n" + n.Body + "\n"
}

// readNews goes by the plaintext's shape as well as the event type, since other products reuse TRANSACTION.SUCCESS.
func readNews(eventType, plaintext string, now time.Time) news {
	n := newsOf(eventType, plaintext)
	switch {
	case eventType == "TRANSACTION.SUCCESS":
		var t transaction
		if decodeLeniently(plaintext, &t) {
			if receipt := t.receipt(now); receipt != nil {
				n.fact.News, n.fact.Trade.No, n.parties = receipt, t.OutTradeNo, t.parties
			}
		}
	case strings.HasPrefix(eventType, "REFUND."):
		var r refund
		if decodeLeniently(plaintext, &r) {
			if report := r.report(now); report != nil {
				n.fact.News, n.fact.Trade.No, n.parties = report, r.OutTradeNo, r.parties
			}
		}
	}
	return n
}

// decodeLeniently leaves a field of the wrong type empty, so that an odd attach cannot hide a payment.
// The fields that matter are checked afterwards. An empty currency would pass as CNY, so the amount must be right.
// So must sub_mchid, without which the money would pass as the provider's.
func decodeLeniently[Message transaction | refund](plaintext string, into *Message) bool {
	err := json.Unmarshal([]byte(plaintext), into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		var money struct {
			Amount   struct{ Currency string }
			SubMchID string `json:"sub_mchid"`
		}
		err = json.Unmarshal([]byte(plaintext), &money)
	}
	return err == nil
}
