package simkit

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// The calls about a mandate. A charge is an OpCreate, and its query an OpQuery.
const (
	OpSignMandate  Operation = "sign_mandate"
	OpQueryMandate Operation = "query_mandate"
	OpEndMandate   Operation = "end_mandate"
	// OpAnnounce is WeChat Pay's notice of a charge, and the postponing of one at Alipay.
	OpAnnounce Operation = "announce"
)

// MandateOperations are for a Channel's OtherOperations.
var MandateOperations = []Operation{OpSignMandate, OpQueryMandate, OpEndMandate, OpAnnounce}

// ProductMandate is the product that mandates need.
const ProductMandate Product = "mandate"

// MandateState is how far a buyer has gone.
type MandateState string

// A mandate is opened once the buyer has seen its page.
const (
	MandateOpened MandateState = "OPENED"
	MandateSigned MandateState = "SIGNED"
	MandateEnded  MandateState = "ENDED"
)

// Mandate is a mandate as a channel sees it. Code is the merchant's number for it, and ID the channel's.
type Mandate[Terms any] struct {
	Code     string       `json:"code"`
	ID       string       `json:"id"`
	State    MandateState `json:"state"`
	SignedAt time.Time    `json:"signed_at,omitzero"`
	EndedAt  time.Time    `json:"ended_at,omitzero"`
	MandateBehavior
	Terms Terms `json:"terms"`
}

// MandateBehavior is what the buyer's wallet does with charges.
type MandateBehavior struct {
	// Decline is how many of the next charges fail for lack of funds.
	Decline int `json:"decline"`
}

// Declines reports whether the wallet declines a charge, and counts it.
func (b *MandateBehavior) Declines() bool {
	declines := b.Decline > 0
	b.Decline = max(b.Decline-1, 0)
	return declines
}

// End fails unless the mandate is in force.
func (m *Mandate[Terms]) End(now time.Time) error {
	if m.State != MandateSigned {
		return Failf(ErrRefused, "the mandate is %s", m.State)
	}
	m.State, m.EndedAt = MandateEnded, now
	return nil
}

// Mandates are one simulator's, under its lock. The zero value is ready to use, and it can be saved as JSON.
type Mandates[Terms any] struct {
	ByCode map[string]*Mandate[Terms]
	Codes  map[string]string // by ID
}

// Open is the buyer opening a link. A later link's terms replace an earlier one's.
func (all *Mandates[Terms]) Open(code string, terms Terms) error {
	if all.ByCode == nil {
		all.ByCode, all.Codes = map[string]*Mandate[Terms]{}, map[string]string{}
	}
	switch m := all.ByCode[code]; {
	case m == nil:
		all.ByCode[code] = &Mandate[Terms]{Code: code, State: MandateOpened, Terms: terms}
	case m.State == MandateOpened:
		m.Terms = terms
	default:
		return Failf(ErrRefused, "the mandate is %s", m.State)
	}
	return nil
}

// Sign gives an opened mandate its ID.
func (all *Mandates[Terms]) Sign(m *Mandate[Terms], id string, now time.Time) error {
	if m.State != MandateOpened {
		return Failf(ErrRefused, "the mandate is %s", m.State)
	}
	m.State, m.ID, m.SignedAt, all.Codes[id] = MandateSigned, id, now, m.Code
	return nil
}

// Find prefers the ID, as the channels do. It returns nil for a mandate that was never signed.
func (all *Mandates[Terms]) Find(id, code string) *Mandate[Terms] {
	if id != "" {
		code = all.Codes[id]
	}
	if m := all.ByCode[code]; m != nil && m.State != MandateOpened {
		return m
	}
	return nil
}

// With does something to a mandate, and returns how that left it.
func (all *Mandates[Terms]) With(code string, do func(*Mandate[Terms]) error) (Mandate[Terms], error) {
	m := all.ByCode[code]
	if m == nil {
		return Mandate[Terms]{}, Failf(ErrNotFound, "no mandate %q; it is unknown until its link is opened", code)
	}
	err := do(m)
	return *m, err
}

// List is sorted by code.
func (all *Mandates[Terms]) List() []Mandate[Terms] {
	return ViewAll(slices.Sorted(maps.Keys(all.ByCode)), func(code string) Mandate[Terms] { return *all.ByCode[code] })
}

// Wallet is what a buyer can do about mandates.
type Wallet[Terms any] interface {
	Mandates() []Mandate[Terms]
	Mandate(code string) (Mandate[Terms], error)
	SignMandate(code string, d Delivery) (Mandate[Terms], error)
	CancelMandate(code string, d Delivery) (Mandate[Terms], error)
	SetMandateBehavior(code string, b MandateBehavior) (Mandate[Terms], error)
}

// RouteMandates serves a Wallet under /sim/mandates.
func RouteMandates[Terms any](mux *http.ServeMux, wallet Wallet[Terms]) {
	mux.Handle("GET /sim/mandates", Listing(wallet.Mandates))
	mux.Handle("GET /sim/mandates/{name}", Control(func(code string, _ None) (Mandate[Terms], error) { return wallet.Mandate(code) }))
	mux.Handle("POST /sim/mandates/{name}/sign", Control(wallet.SignMandate))
	mux.Handle("POST /sim/mandates/{name}/cancel", Control(wallet.CancelMandate))
	mux.Handle("POST /sim/mandates/{name}/behavior", Control(wallet.SetMandateBehavior))
}

// DayOf is the start of t's business day.
func DayOf(t time.Time) time.Time {
	year, month, day := t.In(China).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, China)
}

// InHours reports whether it is now between those hours of the business day.
func (e *Engine) InHours(from, until int) bool {
	hour := e.Now().In(China).Hour()
	return hour >= from && hour < until
}
