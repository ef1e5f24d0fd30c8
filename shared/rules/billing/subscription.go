package billing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"

	"daozhang/shared/rules/payment"
)

// Status is where a subscription stands.
type Status string

// The statuses. Incomplete has never been paid, and Canceled is final.
const (
	Incomplete Status = "INCOMPLETE"
	Trialing   Status = "TRIALING"
	Active     Status = "ACTIVE"
	PastDue    Status = "PAST_DUE"
	Paused     Status = "PAUSED"
	Canceled   Status = "CANCELED"
)

// Statuses lists every Status.
var Statuses = []Status{Incomplete, Trialing, Active, PastDue, Paused, Canceled}

// EndReason says why a subscription ended.
type EndReason string

// The reasons.
const (
	EndedByMerchant EndReason = "merchant"
	EndedByBuyer    EndReason = "buyer"
	EndedUnpaid     EndReason = "unpaid"
)

// ByLink is the renewal for which the buyer pays each invoice. Any other is a channel's mandate.
const ByLink payment.Method = "link"

// Terms are what the merchant states when creating a subscription.
type Terms struct {
	No        string          `json:"no"`
	PlanNo    string          `json:"plan_no"`
	UserID    string          `json:"user_id,omitzero"`
	Renewal   payment.Method  `json:"renewal"`
	Metadata  json.RawMessage `json:"metadata,omitzero"`
	ReturnURL string          `json:"return_url,omitzero"`
}

// Validate names the first field that breaks a limit. Metadata must already be a JSON object.
func (t Terms) Validate() error {
	return cmp.Or(payment.ValidateNumber("subscription_no", t.No), payment.ValidateNumber("plan_no", t.PlanNo), payment.ValidateUserID(t.UserID), payment.ValidateBuyer(t.UserID, t.Metadata, t.ReturnURL))
}

// repeats returns nil if t asks for the same subscription as first did, and otherwise names a field that differs.
func (t Terms) repeats(first Terms) error {
	var field string
	switch {
	case t.PlanNo != first.PlanNo:
		field = "plan_no"
	case t.UserID != first.UserID:
		field = "user_id"
	case t.Renewal != first.Renewal:
		field = "renewal"
	case !bytes.Equal(t.Metadata, first.Metadata):
		field = "metadata"
	case t.ReturnURL != first.ReturnURL:
		field = "return_url"
	default:
		return nil
	}
	return payment.Conflicting("subscription_no_in_use", field, "subscription %s already exists with another %s", t.No, field)
}

// Subscription holds its open invoices and its mandate, so that one version check orders a charge against a cancellation.
type Subscription struct {
	// ID is the locator of its number. It is in its token, its invoices' ids and its mandates' codes.
	ID       string           `json:"id"`
	Merchant payment.Merchant `json:"merchant"`
	Version  int              `json:"version"`
	Terms    `json:"terms"`
	// Site is the scheme and host of the buyer's pages, and Token the secret of this subscription's.
	Site      string    `json:"site"`
	Token     string    `json:"token"`
	CreatedAt time.Time `json:"created_at"`

	// Current has no period until the first invoice is paid. Upcoming exists from when the renewal is invoiced.
	Current  Term `json:"current"`
	Upcoming Term `json:"upcoming,omitzero"`
	// NextPlan is for the next term that is invoiced.
	NextPlan Plan    `json:"next_plan,omitzero"`
	Upgrade  Upgrade `json:"upgrade,omitzero"`
	// CoveredThrough also counts a trial, and a period whose invoice was forgiven.
	PaidThrough    time.Time `json:"paid_through,omitzero"`
	CoveredThrough time.Time `json:"covered_through,omitzero"`

	IsPaused bool `json:"paused,omitzero"`
	// EndReason with no EndedAt means that the subscription ends when its cover does.
	EndReason EndReason `json:"end_reason,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Erased    bool      `json:"erased,omitzero"`

	// Issued counts all of its invoices.
	Issued int       `json:"issued,omitzero"`
	Open   []Invoice `json:"open,omitzero"`

	Usage Metering `json:"usage,omitzero"`

	Mandate Mandate `json:"mandate,omitzero"`
	// NoMandate is why the channel cannot carry the mandate that Renewal asks for.
	NoMandate string `json:"no_mandate,omitzero"`
}

// Locator stands for a subscription's number.
func Locator(merchant payment.Merchant, subscriptionNo string) string {
	return payment.Digest(payment.IDLength, string(merchant), subscriptionNo, "subscription")
}

// New returns a subscription that is not stored yet, and that Start begins. The caller supplies the random secret.
func New(merchant payment.Merchant, terms Terms, plan Plan, site, secret string, now time.Time) Subscription {
	id := Locator(merchant, terms.No)
	return Subscription{ID: id, Merchant: merchant, Terms: terms, Site: site, Token: id + secret, CreatedAt: now, Current: Term{Plan: plan}}
}

// The buyer's pages are at these paths, followed by a token.
const (
	ManagePath  = "/manage/"
	InvoicePath = "/invoice/"
)

// ManageURL is the buyer's page.
func (s *Subscription) ManageURL() string { return s.Site + ManagePath + s.Token }

var manageLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(ManagePath + `[A-Z0-9]{46,}`) })

// HideManageTokens takes the token out of every ManageURL in text, including those of events as they were recorded.
func HideManageTokens(text []byte) []byte {
	return manageLink().ReplaceAllLiteral(text, []byte(ManagePath+"hidden"))
}

// Status is derived, so it cannot disagree with the invoices.
func (s *Subscription) Status() Status {
	switch {
	case s.Ended():
		return Canceled
	case s.IsPaused:
		return Paused
	case !s.Current.exists():
		return Incomplete
	case slices.ContainsFunc(s.Open, func(i Invoice) bool { return i.Overdue }):
		return PastDue
	case s.Current.Index == trialIndex:
		return Trialing
	}
	return Active
}

// Ended reports whether the subscription is Canceled.
func (s *Subscription) Ended() bool { return !s.EndedAt.IsZero() }

// Renews reports whether another period will be invoiced.
func (s *Subscription) Renews() bool { return s.EndReason == "" && !s.IsPaused }

// NextTerm is the first term that is not covered. Until the first payment its period is only an estimate.
func (s *Subscription) NextTerm(now time.Time) Term {
	switch {
	case !s.Current.exists():
		return termAt(s.Current.Plan, now, 0)
	case s.CoveredThrough.Before(s.Current.End):
		return s.Current
	case !s.Upcoming.exists():
		return s.Current.next(s.planAfter(s.Current))
	case s.prepaid():
		return s.Upcoming.next(s.planAfter(s.Upcoming))
	}
	return s.Upcoming
}

func (s *Subscription) planAfter(term Term) Plan {
	if s.NextPlan.No != "" {
		return s.NextPlan
	}
	return term.Plan
}

func (s *Subscription) prepaid() bool { return s.CoveredThrough.After(s.Current.End) }

func (s *Subscription) clone() Subscription {
	cloned := *s
	cloned.Open = slices.Clone(s.Open)
	for i := range cloned.Open {
		cloned.Open[i].Orders = slices.Clone(s.Open[i].Orders)
	}
	return cloned
}
