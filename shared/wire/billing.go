package wire

import (
	"encoding/json"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// CreatePlan is the body of POST /v1/plans.
type CreatePlan struct {
	PlanNo          string           `json:"plan_no"`
	Name            string           `json:"name"`
	Amount          *payment.Fen     `json:"amount"`
	Interval        billing.Interval `json:"interval"`
	IntervalCount   *int             `json:"interval_count,omitzero"`
	TrialDays       int              `json:"trial_days,omitzero"`
	GraceDays       *int             `json:"grace_days,omitzero"`
	Meters          []billing.Meter  `json:"meters,omitzero"`
	MandateTemplate string           `json:"mandate_template,omitzero"`
}

// Plan is a price for a period.
type Plan struct {
	PlanNo          string           `json:"plan_no"`
	Name            string           `json:"name"`
	Amount          payment.Fen      `json:"amount"`
	Interval        billing.Interval `json:"interval"`
	IntervalCount   int              `json:"interval_count"`
	TrialDays       int              `json:"trial_days"`
	GraceDays       int              `json:"grace_days"`
	Meters          []billing.Meter  `json:"meters,omitzero"`
	MandateTemplate string           `json:"mandate_template,omitzero"`
	CreatedAt       time.Time        `json:"created_at"`
}

// PlanOf shows a plan.
func PlanOf(p billing.Plan, createdAt time.Time) Plan {
	return Plan{
		PlanNo: p.No, Name: p.Name, Amount: p.Amount, Interval: p.Interval, IntervalCount: p.IntervalCount, TrialDays: p.TrialDays,
		GraceDays: p.GraceDays, Meters: p.Meters, MandateTemplate: p.MandateTemplate, CreatedAt: createdAt,
	}
}

// CreateSubscription is the body of POST /v1/subscriptions.
type CreateSubscription struct {
	SubscriptionNo string          `json:"subscription_no"`
	PlanNo         string          `json:"plan_no"`
	UserID         string          `json:"user_id"`
	Renewal        payment.Method  `json:"renewal,omitzero"`
	Metadata       json.RawMessage `json:"metadata,omitzero"`
	ReturnURL      string          `json:"return_url,omitzero"`
}

// CancelSubscription is the body of POST /v1/subscriptions/{subscription_no}/cancel.
type CancelSubscription struct {
	// At is period_end or now.
	At string `json:"at,omitzero"`
}

// ChangeSubscription is the body of POST /v1/subscriptions/{subscription_no}/change.
type ChangeSubscription struct {
	PlanNo string `json:"plan_no"`
}

// Subscription is the answer of every subscription route.
type Subscription struct {
	SubscriptionNo     string         `json:"subscription_no"`
	PlanNo             string         `json:"plan_no"`
	UserID             string         `json:"user_id"`
	Status             billing.Status `json:"status"`
	Version            int            `json:"version"`
	CreatedAt          time.Time      `json:"created_at"`
	CurrentPeriodStart *time.Time     `json:"current_period_start"`
	CurrentPeriodEnd   *time.Time     `json:"current_period_end"`
	PaidThrough        *time.Time     `json:"paid_through"`
	// CoveredThrough also counts a trial, and a period whose invoice was forgiven.
	CoveredThrough    *time.Time        `json:"covered_through"`
	CancelAtPeriodEnd bool              `json:"cancel_at_period_end"`
	CancelReason      billing.EndReason `json:"cancel_reason,omitzero"`
	EndedAt           time.Time         `json:"ended_at,omitzero"`
	// Next is the first period that is not paid for, while the subscription renews.
	Next *NextPeriod `json:"next,omitzero"`
	// OpenInvoices are oldest first.
	OpenInvoices []InvoiceLink `json:"open_invoices"`
	// Renewal is link, with a RenewalNote that says why, if the channel cannot carry the mandate that was asked for.
	Renewal     payment.Method  `json:"renewal"`
	RenewalNote string          `json:"renewal_note,omitzero"`
	Mandate     *Mandate        `json:"mandate,omitzero"`
	ManageURL   string          `json:"manage_url"`
	Metadata    json.RawMessage `json:"metadata"`
	ReturnURL   string          `json:"return_url,omitzero"`
}

// NextPeriod is what the buyer pays next.
type NextPeriod struct {
	PlanNo string      `json:"plan_no"`
	Amount payment.Fen `json:"amount"`
	Start  time.Time   `json:"period_start"`
}

// InvoiceLink is enough of an invoice to send the buyer to it.
type InvoiceLink struct {
	ID     string      `json:"id"`
	Amount payment.Fen `json:"amount"`
	PayURL string      `json:"pay_url"`
}

// Mandate is a subscription's latest.
type Mandate struct {
	Code   string                `json:"code"`
	Status billing.MandateStatus `json:"status"`
	// Ending means that it is not charged again, and that the channel has yet to confirm its end.
	Ending   bool      `json:"ending,omitzero"`
	SignedAt time.Time `json:"signed_at,omitzero"`
	// SignURL is given while the buyer can sign.
	SignURL string `json:"sign_url,omitzero"`
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// SubscriptionOf shows a subscription to its merchant.
func SubscriptionOf(s *billing.Subscription) Subscription {
	shown := Subscription{
		SubscriptionNo: s.No, PlanNo: s.Current.Plan.No, UserID: s.User(), Status: s.Status(), Version: s.Version, CreatedAt: s.CreatedAt,
		CurrentPeriodStart: orNull(s.Current.Start), CurrentPeriodEnd: orNull(s.Current.End), PaidThrough: orNull(s.PaidThrough),
		CoveredThrough: orNull(s.CoveredThrough), CancelAtPeriodEnd: s.EndReason != "" && !s.Ended(), CancelReason: s.EndReason, EndedAt: s.EndedAt,
		OpenInvoices: []InvoiceLink{}, Renewal: s.Renewal, RenewalNote: s.NoMandate, ManageURL: s.ManageURL(), Metadata: s.Metadata, ReturnURL: s.ReturnURL,
	}
	if s.Metadata == nil {
		shown.Metadata = json.RawMessage("{}")
	}
	if s.NoMandate != "" {
		shown.Renewal = billing.ByLink
	}
	if next := s.NextTerm(s.CreatedAt); s.Renews() && shown.Status != billing.Incomplete {
		shown.Next = &NextPeriod{next.Plan.No, next.Plan.Amount, next.Start}
	}
	for _, invoice := range s.Open {
		shown.OpenInvoices = append(shown.OpenInvoices, InvoiceLink{invoice.ID(), invoice.Amount, invoice.PayURL})
	}
	if m := s.Mandate; m.Code != "" {
		shown.Mandate = &Mandate{Code: m.Code, Status: m.Status, Ending: m.Unwanted && m.Status == billing.MandateActive, SignedAt: m.SignedAt}
		if s.MaySign() {
			shown.Mandate.SignURL = s.ManageURL() + "/sign"
		}
	}
	return shown
}

// Invoice is an amount that a subscription owes, or owed.
type Invoice struct {
	ID             string                `json:"id"`
	SubscriptionNo string                `json:"subscription_no"`
	Kind           billing.InvoiceKind   `json:"kind"`
	Status         billing.InvoiceStatus `json:"status"`
	Amount         payment.Fen           `json:"amount"`
	AmountRefunded payment.Fen           `json:"amount_refunded"`
	PeriodStart    time.Time             `json:"period_start"`
	PeriodEnd      time.Time             `json:"period_end"`
	Lines          []InvoiceLine         `json:"lines"`
	PayURL         string                `json:"pay_url"`
	// OrderNo is the order that paid it, or else the one that is collecting it.
	OrderNo string `json:"order_no,omitzero"`
	// Charging means that a charge is with the channel, so there is no other way to pay for now.
	Charging      bool       `json:"charging,omitzero"`
	ChargeFailure string     `json:"charge_failure,omitzero"`
	CreatedAt     time.Time  `json:"created_at"`
	DueAt         time.Time  `json:"due_at"`
	LapsesAt      time.Time  `json:"lapses_at,omitzero"`
	PaidAt        time.Time  `json:"paid_at,omitzero"`
	VoidedAt      time.Time  `json:"voided_at,omitzero"`
	FulfilledAt   *time.Time `json:"fulfilled_at"`
}

// InvoiceLine is one item of an invoice.
type InvoiceLine struct {
	Description string      `json:"description"`
	Amount      payment.Fen `json:"amount"`
	Meter       string      `json:"meter,omitzero"`
	Quantity    *int64      `json:"quantity,omitzero"`
}

// InvoiceOf shows an invoice.
func InvoiceOf(i *billing.Invoice) Invoice {
	shown := Invoice{
		ID: i.ID(), SubscriptionNo: i.SubscriptionNo, Kind: i.Kind, Status: i.Status, Amount: i.Amount, AmountRefunded: i.Refunded,
		PeriodStart: i.Period.Start, PeriodEnd: i.Period.End, PayURL: i.PayURL, OrderNo: i.LastOrder(), Charging: i.Charging(),
		ChargeFailure: i.Charges.Failure, CreatedAt: i.IssuedAt, DueAt: i.DueAt, FulfilledAt: orNull(i.FulfilledAt),
	}
	for _, line := range i.Lines {
		shownLine := InvoiceLine{Description: line.Description, Amount: line.Amount, Meter: line.Meter}
		if line.Meter != "" {
			shownLine.Quantity = &line.Quantity
		}
		shown.Lines = append(shown.Lines, shownLine)
	}
	switch i.Status {
	case billing.InvoiceOpen:
		shown.LapsesAt = i.LapsesAt
	case billing.InvoicePaid:
		shown.PaidAt = i.EndedAt
	case billing.InvoiceVoid:
		shown.VoidedAt = i.EndedAt
	}
	return shown
}

// SubscriptionFigures are exact, and as of now.
type SubscriptionFigures struct {
	ByStatus map[billing.Status]int `json:"by_status"`
	// MonthlyRevenue is what the plans of active and past-due subscriptions bring in a month.
	MonthlyRevenue payment.Fen `json:"monthly_recurring_revenue"`
}
