// Package httpapi is the merchant's HTTP API. docs/openapi.yaml describes it.
package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"daozhang/shared/app"
	"daozhang/shared/app/access"
	"daozhang/shared/app/delivery"
	"daozhang/shared/app/orders"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/web/apikeys"
)

// Server holds what the routes share.
type Server struct {
	App  *app.App
	Keys *cached.Value[apikeys.Keys]
	Log  *slog.Logger
	// Scheme begins every checkout URL. It is a setting because no header can be trusted with it.
	Scheme string
}

// Mux is the part of http.ServeMux that routes are added through.
type Mux interface {
	HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request))
}

// Mount adds the routes under /v1/ to mux.
func (s *Server) Mount(mux Mux) {
	r := router{s, mux}
	route(r, "POST /v1/orders", s.createOrder)
	route(r, "GET /v1/orders", s.listOrders, append([]string{"limit", "cursor"}, orders.FilterParameters...)...)
	route(r, "GET /v1/orders/{order_no}", s.getOrder)
	route(r, "GET /v1/orders/{order_no}/history", listOfOrder(s, orders.History), "limit", "cursor")
	route(r, "GET /v1/orders/{order_no}/deliveries", listOfOrder(s, delivery.List), "limit", "cursor")
	route(r, "POST /v1/orders/{order_no}/payments", s.startPayment)
	route(r, "POST /v1/orders/{order_no}/close", s.closeOrder)
	route(r, "POST /v1/orders/{order_no}/sync", s.syncOrder)
	route(r, "POST /v1/orders/{order_no}/fulfill", s.fulfillOrder)
	route(r, "POST /v1/orders/{order_no}/refunds", s.refundOrder)
	route(r, "GET /v1/refunds", paged(maxLimit, s.listRefunds), append([]string{"limit", "cursor"}, orders.RefundFilterParameters...)...)

	s.mountBilling(r)
	s.mountUsage(r)
	route(r, "GET /v1/events", s.listEvents, "order_no", "subscription_no", "type", "since", "limit", "cursor")
	route(r, "GET /v1/events/{id}", s.getEvent)
	route(r, "POST /v1/events/{id}/resend", s.resendEvent)
	route(r, "GET /v1/endpoints", s.listEndpoints)
	route(r, "POST /v1/endpoints/{name}/test", s.testEndpoint)

	route(r, "GET /v1/cases", paged(maxLimit, s.listCases), "status", "order_no", "limit", "cursor")
	route(r, "GET /v1/cases/{id}", s.getCase)
	route(r, "POST /v1/cases/{id}/resolve", s.resolveCase)

	route(r, "GET /v1/dead-letters", paged(maxLimit, s.listDeadLetters), "limit", "cursor")
	route(r, "GET /v1/dead-letters/count", s.countDeadLetters)
	route(r, "POST /v1/dead-letters/replay", s.replayDeadLetters)
	route(r, "POST /v1/dead-letters/discard", s.discardDeadLetters)
	route(r, "GET /v1/dead-letters/{id}", s.getDeadLetter)
	route(r, "POST /v1/dead-letters/{id}/replay", s.replayDeadLetter)
	route(r, "POST /v1/dead-letters/{id}/discard", s.discardDeadLetter)

	route(r, "POST /v1/users/{user_id}/erase", s.eraseUser)
	route(r, "GET /v1/erasures/{id}", s.getErasure)

	route(r, "GET /v1/search", s.search, "q")
	route(r, "GET /v1/figures", s.figures, "date")
	route(r, "GET /v1/audit", paged(maxLimit, s.listAudit), "actor", "action", "subject", "outcome", "limit", "cursor")

	route(r, "POST /v1/exports", s.startExport)
	route(r, "GET /v1/exports/{id}", s.getExport)

	route(r, "POST /v1/uploads", s.upload)
	route(r, "POST /v1/reconciliations", s.reconcile)
	route(r, "GET /v1/reconciliations", s.getMonth, "month", "channel")
	route(r, "GET /v1/statements/{month}", s.getStatement, "channel")
	route(r, "GET /v1/reconciliations/{date}", s.getReconciliation, "channel")
	route(r, "GET /v1/reconciliations/{date}/differences", paged(maxBulkLimit, s.listDifferences), "channel", "limit", "cursor")
	route(r, "GET /v1/reconciliations/{date}/lines", paged(maxBulkLimit, s.listBillLines), "channel", "limit", "cursor")
}

// OrNotFound answers in the API's own shape whatever mux has no route for. That includes a path such as
// /v1/orders//close, left by an empty variable, which mux would redirect to another route. A page,
// which a person may have typed, is forgiven a slash at its end.
func OrNotFound(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		isPage := strings.HasPrefix(r.URL.Path, "/console/") || strings.HasPrefix(r.URL.Path, "/pay/")
		if pattern != "" && r.Method == http.MethodGet && isPage && path.Clean(r.URL.Path)+"/" == r.URL.Path {
			page := url.URL{Path: path.Clean(r.URL.Path), RawQuery: r.URL.RawQuery}
			http.Redirect(w, r, page.String(), http.StatusSeeOther)
			return
		}
		if pattern == "" || path.Clean(r.URL.Path) != r.URL.Path || !utf8.ValidString(r.URL.Path) {
			WriteError(w, r, payment.Missing("route", r.Method+" "+r.URL.Path))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

type router struct {
	*Server
	mux Mux
}

// call is a request with a known key. What its role may do is for the use case to say.
type call struct {
	*http.Request
	access.Caller
}

// refuse answers a seller's request that cannot be put to its use case. A key of another role hears of that first.
func (c call) refuse(mistake error) error { return cmp.Or(c.Require(access.Sellers), mistake) }

// none is the body of a route that takes no fields.
type none struct{}

// route serves handle to the holders of keys. A query parameter that is not listed is refused.
func route[Body, Answer any](r router, pattern string, handle func(call, Body) (Answer, error), parameters ...string) {
	r.mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
		parameters := parameters
		// API Gateway takes a /, ? or % in a path for its own, even if it is escaped. So any user id can be given in the query instead.
		if request.PathValue("user_id") == "-" {
			request.SetPathValue("user_id", request.URL.Query().Get("user"))
			parameters = append(slices.Clip(parameters), "user")
		}
		began := time.Now()
		if orderNo := request.PathValue("order_no"); payment.ValidateNumber("order_no", orderNo) == nil {
			request = request.WithContext(telemetry.With(request.Context(), telemetry.IDs{Order: orderNo}))
		}
		var identity apikeys.Identity
		answer, err := func() (answer Answer, err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				}
			}()
			if identity, err = r.identify(request); err != nil {
				return answer, err
			}
			if err = checkQuery(request, parameters); err != nil {
				return answer, err
			}
			body, err := decodeBody[Body](request)
			if err != nil {
				return answer, err
			}
			return handle(call{request, identity.Caller}, body)
		}()
		status := http.StatusOK
		if err != nil {
			status = WriteError(w, request, err)
		} else {
			write(w, status, identity.Readable(encode(answer)))
		}
		r.logCall(request, pattern, identity.Actor, status, err, time.Since(began))
	})
}

func (s *Server) identify(request *http.Request) (apikeys.Identity, error) {
	scheme, key, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if key = strings.TrimSpace(key); !strings.EqualFold(scheme, "Bearer") || key == "" {
		return apikeys.Identity{}, &statusError{http.StatusUnauthorized, "unauthorized", "send an API key as Authorization: Bearer KEY"}
	}
	identity, err := apikeys.Identify(request.Context(), s.Keys, key)
	switch {
	case errors.Is(err, apikeys.ErrExpired):
		return identity, &statusError{http.StatusUnauthorized, "unauthorized", "the API key has expired"}
	case errors.Is(err, apikeys.ErrUnknown):
		return identity, &statusError{http.StatusUnauthorized, "unauthorized", "the API key is not known"}
	case errors.Is(err, cached.ErrNotConfigured):
		return identity, &statusError{http.StatusUnauthorized, "unauthorized", "this stack has no API keys yet; fill in its ApiKeysSecret"}
	case errors.Is(err, cached.ErrUnusable):
		// The cause goes along as text for the log. It can be a refusal of one of the secret's fields, which is not this caller's.
		unusable := &statusError{http.StatusServiceUnavailable, "not_configured", "this stack's ApiKeysSecret is not valid; its log says why"}
		return identity, fmt.Errorf("%w: %s", unusable, err.Error())
	}
	return identity, err
}

func (s *Server) logCall(request *http.Request, pattern string, actor payment.Actor, status int, err error, took time.Duration) {
	level, attrs := slog.LevelInfo, []slog.Attr{
		slog.String("route", pattern), slog.Int("status", status), slog.String("actor", string(actor)),
		telemetry.APIRequests.Count(), telemetry.APILatency.Took(took),
	}
	// A refusal's message can quote what the caller sent, so only its code is logged.
	if refusal, ok := errors.AsType[*payment.Error](err); ok {
		attrs = append(attrs, slog.String("code", refusal.Code))
	} else if status >= http.StatusInternalServerError {
		attrs = append(attrs, telemetry.Error(err))
	}
	if status >= http.StatusInternalServerError {
		level, attrs = slog.LevelError, append(attrs, telemetry.APIErrors.Count())
	}
	s.Log.LogAttrs(request.Context(), level, "request served", attrs...)
}
