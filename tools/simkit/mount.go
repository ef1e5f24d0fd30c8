package simkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
)

// Member is a simulator as [Mount] needs it.
type Member interface {
	http.Handler
	// Claims reports whether a request is in the simulator's protocol, and whether it names its merchant.
	Claims(r *http.Request, body []byte) (speaks, owns bool)
	Overview() Overview
}

type members []Member

// Patterns are the paths that a listener's mux must hand to [Mount]'s handler.
func Patterns() []string {
	return []string{"/v3/", "/connect/", "/sns/", "/cgi-bin/", "/wechat/", "/papay/", "/pay/pappayapply", "/pay/paporderquery", "/gateway.do", "/alipay/", "/sim/"}
}

// Mount serves several simulators as one. A channel's call goes to the merchant
// that it names, and a control about one trade, refund or mandate to whichever holds it.
// The page and the lists of those show them all. Any other control
// goes to first, and /sim/merchants/{id}/... reaches any control of any merchant.
func Mount(first Member, others ...Member) http.Handler {
	all := append(members{first}, others...)
	controls := http.NewServeMux()
	routePage(controls, all)
	controls.Handle("/sim/", first)
	controls.Handle("POST /sim/refunds/behavior", first)
	controls.Handle("GET /sim/merchants", Listing(all.overviews))
	controls.HandleFunc("/sim/merchants/{id}/{control...}", all.toNamed)
	for _, list := range []string{"/sim/trades", "/sim/refunds", "/sim/mandates"} {
		controls.Handle("GET "+list, all.joined(list))
		controls.Handle(list+"/{no}", all.toHolder(list))
		controls.Handle(list+"/{no}/{action}", all.toHolder(list))
	}
	mux := http.NewServeMux()
	mux.Handle("/sim/", SameOrigin(controls))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { all.toClaimant(w, r, http.NotFoundHandler()) })
	return mux
}

func (all members) overviews() []Overview { return ViewAll(all, Member.Overview) }

func (all members) named(id string) (Member, error) {
	for _, m := range all {
		if m.Overview().ID == id {
			return m, nil
		}
	}
	return nil, Failf(ErrNotFound, "no merchant %q", id)
}

func (all members) toNamed(w http.ResponseWriter, r *http.Request) {
	m, err := all.named(r.PathValue("id"))
	if err != nil {
		writeControlError(w, err)
		return
	}
	inner := r.Clone(r.Context())
	inner.URL.Path, inner.URL.RawPath = "/sim/"+r.PathValue("control"), ""
	m.ServeHTTP(w, inner)
}

// toClaimant leaves a call that names no known merchant for the first simulator of its channel to refuse.
func (all members) toClaimant(w http.ResponseWriter, r *http.Request, otherwise http.Handler) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxControlBytes))
	if err != nil {
		writeControlError(w, Failf(ErrInvalid, "%v", err))
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var speaker http.Handler
	for _, m := range all {
		speaks, owns := m.Claims(r, body)
		if owns {
			m.ServeHTTP(w, r)
			return
		}
		if speaks && speaker == nil {
			speaker = m
		}
	}
	cmp.Or(speaker, otherwise).ServeHTTP(w, r)
}

func (all members) toHolder(list string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		no := r.PathValue("no")
		holders := slices.DeleteFunc(slices.Clone(all), func(m Member) bool {
			return ask(m, http.MethodGet, list+"/"+url.PathEscape(no), nil).Code != http.StatusOK
		})
		// A claim comes first: a signed link names its merchant before anyone holds its trade.
		all.toClaimant(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch len(holders) {
			case 0:
				writeControlError(w, Failf(ErrNotFound, "no merchant has %q; an Alipay link or order string is unknown until it is opened or given as handle", no))
			case 1:
				holders[0].ServeHTTP(w, r)
			default:
				ids := ViewAll(holders.overviews(), func(o Overview) string { return o.ID })
				writeControlError(w, Failf(ErrRefused, "merchants %q all have %q; choose one with /sim/merchants/{id}/", ids, no))
			}
		}))
	}
}

func (all members) joined(path string) http.Handler {
	return Control(func(string, None) (List[json.RawMessage], error) {
		whole := List[json.RawMessage]{Data: []json.RawMessage{}}
		for _, m := range all {
			var part List[json.RawMessage]
			if err := json.Unmarshal(ask(m, http.MethodGet, path, nil).Body.Bytes(), &part); err != nil {
				return whole, err
			}
			whole.Data = append(whole.Data, part.Data...)
		}
		return whole, nil
	})
}

// ask calls one of a member's controls.
func ask(m Member, method, path string, body []byte) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	m.ServeHTTP(answer, httptest.NewRequest(method, path, bytes.NewReader(body)))
	return answer
}
