// Package checkout is the buyer's pages: an order's, an invoice's and a subscription's. A page's token is its only credential,
// so it shows what is bought and the means to pay, and nothing that the merchant knows of the buyer.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/payments"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/app/usage"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/web/httpapi"
)

// The page's polls slow from the first gap to the longest. That one, added to the spacing of a watched
// payment's checks, is how long a lost notification can go unnoticed.
const (
	FirstPollGap   = time.Second
	LongestPollGap = 2 * time.Second
)

// Shops holds each merchant's Shop.
type Shops interface {
	Merchants(context.Context) ([]payment.Merchant, error)
	For(payment.Merchant) cached.Source[Shop]
}

// Server holds what the routes share.
type Server struct {
	Payments      *payments.Payments
	Subscriptions *subscriptions.Subscriptions
	Usage         *usage.Usage
	Shops         Shops
	SignIn        wechat.SignIn
	Log           *slog.Logger
	// PlainHTTP lets the page do without TLS, which only the local stack needs.
	PlainHTTP bool
}

// Mount adds the routes of the buyer's pages to mux, and the file that proves the domain to WeChat.
func (s *Server) Mount(mux httpapi.Mux) {
	s.route(mux, "GET /pay/{token}", s.page, s.writeErrorPage)
	s.route(mux, "GET /pay/{token}/status", s.status, writeBareError)
	s.route(mux, "POST /pay/{token}/code", s.code, writeBareError)
	s.route(mux, "GET /pay/{token}/signin", s.finishSignIn, s.writeErrorPage)
	s.route(mux, "GET /{file}", s.verifyFile, writeBareError)
	s.route(mux, "GET /invoice/{token}", s.invoice, s.writeErrorPage)
	s.route(mux, "GET /manage/{token}", s.manage, s.writeErrorPage)
	s.route(mux, "GET /manage/{token}/status", s.manageStatus, writeBareError)
	s.route(mux, "GET /manage/{token}/sign", s.sign, s.writeErrorPage)
	s.route(mux, "POST /manage/{token}/cancel", s.cancel, s.writeErrorPage)
	s.route(mux, "GET /{$}", s.backFromSigning, writeBareError)
	// A link that was cut short, or that ran into the words after it, gets a page too.
	for _, pattern := range []string{"GET /pay", "GET /pay/", "GET /invoice/", "GET /manage/"} {
		s.route(mux, pattern, func(http.ResponseWriter, *http.Request) error { return payment.Missing("checkout page", "") }, s.writeErrorPage)
	}
}

// route logs only what failed on our side: polls are many, and a path holds the token.
func (s *Server) route(mux httpapi.Mux, pattern string, handle func(http.ResponseWriter, *http.Request) error, fail func(http.ResponseWriter, *http.Request, error) int) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Robots-Tag", "noindex, nofollow")
		err := handle(w, r)
		if err == nil {
			return
		}
		if status := fail(w, r, err); status >= http.StatusInternalServerError {
			s.Log.ErrorContext(r.Context(), "checkout request failed", "route", pattern, "status", status, telemetry.Error(err), telemetry.APIErrors.Count())
		}
	})
}

// view reads the order that a request names.
func (s *Server) view(r *http.Request, read func(ctx context.Context, token string) (payment.Order, error)) (view, error) {
	ctx := r.Context()
	order, err := read(ctx, r.PathValue("token"))
	if err != nil {
		return view{}, err
	}
	accounts, _ := s.Payments.Channels.Of(ctx, order.Merchant) // a channel whose accounts cannot be read could not be paid at
	v := view{visitorOf(r), &order, s.shopOf(ctx, order.Merchant), inOrder(accounts), s.Payments.Engine.Now()}
	v.openID = v.signedInAs(r)
	return v, nil
}

// inOrder is never empty: for a merchant with no account, the first channel is left to say what is missing.
func inOrder(names []payment.Channel) []payment.Channel {
	if len(names) == 0 {
		return channels[:1]
	}
	return slices.DeleteFunc(slices.Clone(channels), func(name payment.Channel) bool { return !slices.Contains(names, name) })
}

// shopOf gives a merchant whose settings are missing or unusable an empty Shop, with which QR codes still work.
// The reader of the secret logs its mistakes.
func (s *Server) shopOf(ctx context.Context, merchant payment.Merchant) (shop Shop) {
	if merchants, _ := s.Shops.Merchants(ctx); slices.Contains(merchants, merchant) {
		shop, _ = s.Shops.For(merchant).Get(ctx)
	}
	return shop
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) error {
	v, err := s.view(r, s.Payments.WatchCheckout)
	if err != nil {
		return err
	}
	const tagLength = 16
	status := v.status()
	tag := `"` + payment.Digest(tagLength, fmt.Sprint(status)) + `"`
	w.Header().Set("ETag", tag)
	// The answer depends on the browser and its sign-in, so no shared cache may keep it.
	w.Header().Set("Cache-Control", "private, max-age=1")
	// The header is a list, and a proxy may have marked our tag as weak.
	if strings.Contains(r.Header.Get("If-None-Match"), tag) {
		w.WriteHeader(http.StatusNotModified)
	} else {
		httpapi.WriteJSON(w, http.StatusOK, status)
	}
	return nil
}

// code gets the means to pay at the picked channel, or with no pick the QR code on show. If the channel refuses one method,
// it tries the next.
func (s *Server) code(w http.ResponseWriter, r *http.Request) error {
	v, err := s.view(r, s.Payments.Checkout)
	if err != nil {
		return err
	}
	picked := payment.Channel(r.URL.Query().Get("channel"))
	if first := v.next(picked, nil); first != nil && !v.isLive(*first) {
		if err := s.Payments.CheckBeforeSwitch(r.Context(), v.order); err != nil {
			return err
		}
	}
	var asked *payment.Request
	var refused []payment.Method
	for v.next(picked, refused) != nil && len(refused) < len(Methods) {
		var order payment.Order
		order, err = s.Payments.PickCheckout(r.Context(), v.order, func(latest *payment.Order) *payment.Request {
			// The merchant or another device may have changed the order since it was read.
			v.order, v.now = latest, s.Payments.Engine.Now()
			asked = v.next(picked, refused)
			return asked
		})
		if v.order = &order; asked == nil || !channel.IsRefusedError(err) {
			break
		}
		s.Log.WarnContext(telemetry.With(r.Context(), telemetry.IDs{Order: order.No}), "the channel refused a buyer's payment", "method", asked.Method)
		refused = append(refused, asked.Method)
	}
	if err != nil {
		return err
	}
	offer, err := v.offer(asked, s.language(w, r))
	if err == nil {
		httpapi.WriteJSON(w, http.StatusOK, offer)
	}
	return err
}

// writeBareError keeps from a buyer the messages written for the merchant, which name the order or quote the channel.
// The page sends a request again unless the answer is channel_unavailable, which it leaves to the buyer.
func writeBareError(w http.ResponseWriter, r *http.Request, err error) int {
	if refusal, ok := errors.AsType[*payment.Error](err); ok {
		bare := &payment.Error{Kind: payment.Unavailable, Code: "channel_unavailable", Message: "the payment could not be prepared; try again", RetryAfter: refusal.RetryAfter}
		switch refusal.Kind {
		case payment.NotFound:
			bare = &payment.Error{Kind: payment.NotFound, Code: refusal.Code, Message: "there is no such checkout page"}
		case payment.Unavailable:
			bare.Code = refusal.Code
		default:
		}
		err = bare
	}
	return httpapi.WriteError(w, r, err)
}
