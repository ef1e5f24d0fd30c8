package demo

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// shop is the merchant's webhook endpoint.
type shop struct {
	server   *http.Server
	verifier *standardwebhooks.Webhook

	mu    sync.Mutex
	hooks []hook
	// failures are the statuses of the next answers. After them it answers 200.
	failures []int
}

// hook is one try of a delivery.
type hook struct {
	wire.Event
	// flaw is why it could not be read or verified.
	flaw   error
	answer int
}

func openShop(listener net.Listener, secret string) (*shop, error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, err
	}
	s := &shop{verifier: verifier}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: patience}
	go func() { _ = s.server.Serve(listener) }() // it ends when the server is closed
	return s, nil
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	got := hook{answer: http.StatusOK}
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &got.Event)
	}
	if err == nil {
		err = s.verifier.Verify(body, r.Header)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if got.flaw = err; err != nil {
		got.answer = http.StatusUnauthorized
	} else if len(s.failures) > 0 {
		got.answer, s.failures = s.failures[0], s.failures[1:]
	}
	s.hooks = append(s.hooks, got)
	w.WriteHeader(got.answer)
}

func (s *shop) failWith(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = statuses
}

func (s *shop) received(sold sale, eventType payment.EventType) []hook {
	return s.matching(func(h hook) bool {
		about := h.Data.Order != nil && h.Data.Order.OrderNo == sold.orderNo || h.Data.Payment != nil && h.Data.Payment.OutTradeNo == sold.tradeNo
		return h.Type == eventType && about
	})
}

func (s *shop) matching(wanted func(hook) bool) []hook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.hooks), func(h hook) bool { return !wanted(h) })
}
