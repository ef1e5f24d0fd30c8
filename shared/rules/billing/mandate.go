package billing

import (
	"time"

	"daozhang/shared/rules/payment"
)

// MandateStatus only moves forward.
type MandateStatus string

// A mandate is pending until the buyer signs it.
const (
	MandatePending MandateStatus = "PENDING"
	MandateActive  MandateStatus = "ACTIVE"
	MandateEnded   MandateStatus = "ENDED"
)

// Mandate is a buyer's leave to charge their wallet. A subscription has one at a time.
type Mandate struct {
	// Code is our number for it, which holds the subscription's ID. Serial counts the subscription's mandates.
	Code   string        `json:"code"`
	Serial int           `json:"serial"`
	Status MandateStatus `json:"status"`
	Terms  MandateTerms  `json:"terms"`
	Rules  ChannelRules  `json:"rules"`
	// ChannelID is the channel's number for it, which a charge names.
	ChannelID string    `json:"channel_id,omitzero"`
	SignedAt  time.Time `json:"signed_at,omitzero"`
	// Unwanted means that it is never charged again, and that the channel must end it if it is signed.
	Unwanted bool `json:"unwanted,omitzero"`
}

// MandateTerms are what the buyer is asked to sign.
type MandateTerms struct {
	Name     string      `json:"name"`
	Amount   payment.Fen `json:"amount"`
	Length   Length      `json:"length"`
	Template string      `json:"template,omitzero"`
	// FirstDue is the day on which the first period to be charged begins, or today if that has passed.
	FirstDue payment.Date `json:"first_due"`
}

// Cover reports whether a buyer who signed the terms has agreed to be charged for plan.
func (t MandateTerms) Cover(plan Plan) bool {
	return plan.Amount <= t.Amount && plan.Length() == t.Length
}

// ChannelRules are a channel's conditions for one mandate. Days are those of UTC+8.
type ChannelRules struct {
	// Account is the merchant's id at the channel, and Template the approved terms, if it has such.
	Account  string `json:"account"`
	Template string `json:"template,omitzero"`
	// LeadDays is how many days before a period's first day the first of Tries is made. There is one a day.
	LeadDays int `json:"lead_days"`
	Tries    int `json:"tries"`
	// Announce means that the channel must be told of a renewal, NoticeDays before the first try.
	Announce   bool `json:"announce,omitzero"`
	NoticeDays int  `json:"notice_days,omitzero"`
	// DelayHours is how long the channel holds a renewal's charge while it warns the buyer.
	DelayHours int `json:"delay_hours,omitzero"`
}

// fitMandate drops a mandate that was not signed for the plan which is being invoiced.
func (d *draft) fitMandate(plan Plan) {
	if !d.Mandate.Terms.Cover(plan) {
		d.dropMandate()
	}
}

// Chargeable reports whether renewals are charged to the mandate.
func (m *Mandate) Chargeable() bool { return m.Status == MandateActive && !m.Unwanted }

// MandateTerms are those that a mandate signed now would need.
func (s *Subscription) MandateTerms(now time.Time) MandateTerms {
	term := s.NextTerm(now)
	if s.Version == 0 && term.Plan.TrialDays > 0 {
		term.Start = trialFrom(term.Plan, now).End
	}
	return MandateTerms{term.Plan.Name, term.Plan.Amount, term.Plan.Length(), term.Plan.MandateTemplate, payment.DateOf(later(term.Start, now))}
}

// MaySign reports whether the buyer can be offered a mandate.
func (s *Subscription) MaySign() bool {
	return s.Renewal != ByLink && s.Renews() && s.Mandate.Status != MandateActive
}

// OfferMandate readies a mandate for the buyer to sign, under a new code if the last one has ended or was for another price.
type OfferMandate struct {
	Terms MandateTerms
	Rules ChannelRules
	// Refusal, in place of Rules, is why the channel cannot carry the terms. The subscription then renews by link.
	Refusal string
}

// Action implements Command.
func (OfferMandate) Action() string { return "mandate.offered" }

func (c OfferMandate) apply(d *draft) error {
	if !d.MaySign() {
		return payment.Conflicting("mandate_not_possible", "", "subscription %s has no mandate to sign", d.No)
	}
	if c.Refusal != d.NoMandate {
		d.tellChanged()
	}
	c.record(d)
	d.askAboutMandate = c.Refusal == ""
	return nil
}

func (c OfferMandate) record(d *draft) {
	if d.NoMandate = c.Refusal; c.Refusal != "" {
		return
	}
	// A link to the earlier terms may have been signed already, or still be open, and must not pass for consent to these.
	if m := &d.Mandate; m.Status != MandatePending || m.Terms.Amount != c.Terms.Amount || m.Terms.Length != c.Terms.Length || m.Rules.Template != c.Rules.Template {
		*m = Mandate{Code: d.mark.Number(d.ID, m.Serial+1), Serial: m.Serial + 1, Status: MandatePending}
	}
	d.Mandate.Terms, d.Mandate.Rules, d.Mandate.Unwanted = c.Terms, c.Rules, false
}

// SubscriptionOfMandate is the ID in a mandate's code, if the code has the shape of one that a stack made.
func SubscriptionOfMandate(code string) (id string, shaped bool) {
	const withTwoDigits = 30
	return payment.LocatorIn(code[:min(len(code), withTwoDigits)])
}

func (d *draft) dropMandate() {
	if d.Mandate.Status == MandatePending || d.Mandate.Status == MandateActive {
		d.Mandate.Unwanted = true
	}
}

// MandateReport is a channel's answer about a mandate. MandatePending means that it knows of none that is in force.
type MandateReport struct {
	Status    MandateStatus
	ChannelID string
	SignedAt  time.Time
}

// ReportMandate applies the answer to a query. Asked is the mandate as it was before the query was sent.
type ReportMandate struct {
	Asked  Mandate
	Report MandateReport
}

// Action implements Command.
func (ReportMandate) Action() string { return "mandate.reported" }

func (c ReportMandate) apply(d *draft) error {
	m := &d.Mandate
	switch status := c.Report.Status; {
	case m.Code != c.Asked.Code || m.Status == MandateEnded:
	// Some channels say the same of a mandate that was never signed and of one that has ended.
	case status == MandateEnded || status == MandatePending && c.Asked.Status == MandateActive:
		m.Status, m.Unwanted = MandateEnded, false
		d.tellChanged()
	case status == MandateActive && m.Status == MandatePending:
		m.Status, m.ChannelID, m.SignedAt, d.NoMandate = status, c.Report.ChannelID, sooner(c.Report.SignedAt, d.now).UTC(), ""
		if invoice := d.openOf(PlanInvoice); invoice != nil {
			invoice.Charges = Charges{}
		}
		d.tellChanged()
	}
	return nil
}

// MandateHint is the news that a mandate may have changed. Its fact's trade number is the mandate's code,
// and its text tells one such notification from another.
type MandateHint string

// Kind implements payment.News.
func (MandateHint) Kind() string { return "mandate_hint" }

// Identity implements payment.News.
func (h MandateHint) Identity(of payment.Fact) []string {
	return []string{"mandate hint", of.Trade.No, string(h)}
}

func init() { payment.DefineNews[MandateHint]() }
