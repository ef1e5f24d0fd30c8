package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"daozhang/shared/app/delivery"
	"daozhang/shared/support/outbound"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	connectTimeout = 3 * time.Second
	answerTimeout  = 10 * time.Second
	// keptAnswerBytes is enough of an answer to show a receiver's own error message.
	keptAnswerBytes = 256
)

// Client makes the destinations of a Secret. They share its connections.
type Client struct {
	http      *http.Client
	allowHTTP bool
}

// NewClient returns a Client that follows no redirect. allowHTTP is for the local stack.
func NewClient(dial outbound.Dialer, allowHTTP bool) *Client {
	client := outbound.Client(dial.Transport(connectTimeout, answerTimeout))
	client.Timeout = connectTimeout + answerTimeout
	return &Client{http: client, allowHTTP: allowHTTP}
}

type sender struct {
	client  *http.Client
	url     string
	signers []*standardwebhooks.Webhook
}

// Send implements delivery.Sender.
func (s *sender) Send(ctx context.Context, event wire.RawEvent) delivery.Answer {
	request, err := s.signedRequest(ctx, event)
	var response *http.Response
	if err == nil {
		response, err = s.client.Do(request)
	}
	if err != nil {
		// The URL may hold a token, and its error quotes it.
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return delivery.Answer{Detail: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	start, _ := io.ReadAll(io.LimitReader(response.Body, keptAnswerBytes)) // the status decides, whatever becomes of the body
	return delivery.Answer{Status: response.StatusCode, Detail: strings.ToValidUTF8(string(start), ""), RetryAfter: retryAfter(response.Header.Get("Retry-After"))}
}

func (s *sender) signedRequest(ctx context.Context, event wire.RawEvent) (*http.Request, error) {
	body, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	now, signatures := time.Now(), make([]string, len(s.signers))
	for i, signer := range s.signers {
		if signatures[i], err = signer.Sign(event.ID, now, body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "daozhang")
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	if parent := telemetry.From(ctx).Traceparent; parent != "" {
		request.Header.Set(telemetry.TraceparentHeader, string(parent))
	}
	return request, nil
}

// retryAfter reads both forms of the header: seconds, and a date.
func retryAfter(header string) time.Duration {
	// A number too large comes back as the largest there is, which the dispatcher caps like any other.
	if strings.Trim(header, "0123456789") == "" {
		seconds, _ := strconv.ParseUint(header, 10, 32)
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
