// Package console is the operator's pages. They are rendered on the server and carry no script.
package console

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"

	"daozhang/shared/app"
	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/httpapi"
	"daozhang/shared/web/webpage"
)

const (
	home         = "/console"
	signInPath   = home + "/sign-in"
	maxFormBytes = 32 << 10
)

// Server holds what the routes share.
type Server struct {
	App  *app.App
	Keys *cached.Value[apikeys.Keys]
	Log  *slog.Logger
	// Stack is named on every page, so that staging is not taken for production.
	Stack string
	// Version is the deployed release, which is shown to those who have signed in.
	Version string
	// PlainHTTP lets cookies travel without TLS, which only the local stack needs.
	PlainHTTP bool
}

// Mount adds /console and the routes under it to mux.
func (s *Server) Mount(mux httpapi.Mux) {
	s.route(mux, "GET "+signInPath, (*request).signInPage)
	s.route(mux, "POST "+signInPath, (*request).signIn)
	for pattern, handle := range map[string]handler{
		"GET /console":                          (*request).overview,
		"GET /console/search":                   (*request).search,
		"GET /console/orders":                   (*request).orderList,
		"GET /console/refunds":                  (*request).refundList,
		"GET /console/orders/{order_no}":        (*request).order,
		"GET /console/orders/{order_no}/refund": (*request).confirmRefund,
		"GET /console/subscriptions":            (*request).subscriptionList,
		"GET /console/subscriptions/{no}":       (*request).subscription,
		"GET /console/invoices":                 (*request).invoiceList,
		"GET /console/invoices/{id}":            (*request).invoice,
		"GET /console/plans":                    (*request).planList,
		"GET /console/user":                     (*request).oneUser,
		"GET /console/erase":                    (*request).confirmErasure,
		"GET /console/erasures/{id}":            (*request).erasure,
		"GET /console/cases":                    (*request).cases,
		"GET /console/cases/{id}":               (*request).oneCase,
		"GET /console/dead-letters":             (*request).deadLetters,
		"GET /console/dead-letters/{id}":        (*request).deadLetter,
		"GET /console/downloads/{id}":           (*request).download,
		"GET /console/downloads/{id}/file":      (*request).downloadFile,
		"GET /console/endpoints":                (*request).endpoints,
		"GET /console/reconciliation":           (*request).month,
		"GET /console/reconciliation/statement": (*request).statement,
		"GET /console/reconciliation/{date}":    (*request).day,
		"GET /console/audit":                    (*request).audit,
		"GET /console/events/{id}":              (*request).event,

		"POST /console/sign-out":                  (*request).signOut,
		"POST /console/erase":                     (*request).erase,
		"POST /console/downloads":                 (*request).startDownload,
		"POST /console/orders/{order_no}/sync":    action("done.sync", (*request).sync),
		"POST /console/events/{id}/resend":        action("done.resend", (*request).resend),
		"POST /console/endpoints/{name}/test":     (*request).testEndpoint,
		"POST /console/orders/{order_no}/close":   action("done.close", (*request).closeOrder),
		"POST /console/orders/{order_no}/refund":  action("done.refund", (*request).refund),
		"POST /console/subscriptions/{no}/cancel": action("done.subscription_ending", (*request).cancelSubscription),
		"POST /console/invoices/{id}/void":        action("done.void", (*request).voidInvoice),
		"POST /console/cases/{id}/resolve":        action("done.resolve", (*request).resolve),
		"POST /console/dead-letters/{id}/replay":  action("done.replay", (*request).replay),
		"POST /console/dead-letters/{id}/discard": action("done.discard", (*request).discard),
		"POST /console/dead-letters/replay":       action("done.replay_many", (*request).replayMany),
		"POST /console/dead-letters/discard":      action("done.discard_many", (*request).discardMany),
		"POST /console/reconciliation/{date}/run": action("done.run", (*request).reconcile),

		"/console/": func(req *request) error { return payment.Missing("page", req.r.URL.Path) },
	} {
		s.route(mux, pattern, signedIn(handle))
	}
}

// request is one call of a route. Its user and its token are set once it has shown a sign-in.
type request struct {
	*Server
	w        http.ResponseWriter
	r        *http.Request
	language webpage.Language
	user     apikeys.Identity
	session  access.SignIn
	token    string
	// severalMerchants means that the stack has a merchant other than the default.
	severalMerchants bool
	// channels are those of what the page shows.
	channels []payment.Channel
	// done is the key of the message for an action that succeeds. The action may set a more exact one.
	done string
}

type handler func(*request) error

// forbidden is a refusal of the request itself. It is the key of the message that says why.
type forbidden string

func (f forbidden) Error() string { return string(f) }

const (
	errForged       forbidden = "problem.forged"
	errOperatorOnly forbidden = "problem.operator_only"
)

var sameOrigin = http.NewCrossOriginProtection()

func (s *Server) route(mux httpapi.Mux, pattern string, handle handler) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Robots-Tag", "noindex, nofollow")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		req := &request{Server: s, w: w, r: r}
		req.language = req.cookies().Language(req.w, req.r)
		var err error = errForged
		if sameOrigin.Check(r) == nil {
			err = handle(req)
		}
		if err != nil {
			status, problem := req.explain(err)
			_ = show(req, status, "problem", problem.Key, problem) // its template has nothing that can fail
		}
	})
}

// explain puts err into words. One that was not written for people is logged and hidden.
func (req *request) explain(err error) (int, flash) {
	if payment.IsKind(err, payment.Forbidden) {
		err = errOperatorOnly
	}
	if reason, ok := errors.AsType[forbidden](err); ok {
		req.Log.WarnContext(req.r.Context(), "console request refused", "route", req.r.Pattern, "actor", req.user.Actor, "code", string(reason))
		return http.StatusForbidden, flash{Key: string(reason)}
	}
	if refusal, ok := errors.AsType[*payment.Error](err); ok {
		key := "problem." + refusal.Code
		if _, known := messages[key]; !known {
			key = "problem.refused"
		}
		return httpapi.StatusOf(refusal), flash{key, refusal.Message}
	}
	req.Log.ErrorContext(req.r.Context(), "console request failed", "route", req.r.Pattern, "actor", req.user.Actor, telemetry.Error(err), telemetry.APIErrors.Count())
	return http.StatusInternalServerError, flash{"problem.internal", "request_id " + telemetry.From(req.r.Context()).Request}
}

func (req *request) param(name string) string { return req.r.URL.Query().Get(name) }

// field reads a posted form, and never the URL.
func (req *request) field(name string) string { return req.r.PostFormValue(name) }

// redirect goes to target if that is in the console, and otherwise to its first page.
func (req *request) redirect(target string) error {
	req.w.Header().Set("Location", cmp.Or(inConsole(target), home))
	req.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// inConsole rebuilds target from its path and query, or returns nothing if it leads anywhere else.
func inConsole(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Scheme != "" || parsed.Host != "" || path.Clean(parsed.Path) != parsed.Path || !strings.HasPrefix(parsed.Path+"/", home+"/") {
		return ""
	}
	return (&url.URL{Path: parsed.Path, RawQuery: parsed.Query().Encode()}).String()
}
