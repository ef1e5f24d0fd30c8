package billing

import (
	"time"

	"daozhang/shared/rules/payment"
)

// Start begins a new subscription with its trial, or else with its first invoice.
type Start struct {
	// Offer is the channel's answer, if the subscription is to renew by mandate.
	Offer OfferMandate
}

// Action implements Command.
func (Start) Action() string { return "subscription.created" }

func (c Start) apply(d *draft) error {
	if d.Version > 0 {
		return nil
	}
	if d.Renewal != ByLink {
		c.Offer.record(d)
	}
	if d.Current.Plan.TrialDays == 0 {
		d.issueFirst()
		return nil
	}
	d.Current = trialFrom(d.Current.Plan, d.now)
	d.CoveredThrough = d.Current.End
	d.tell(payment.EventSubscriptionActivated, nil)
	return nil
}

// Cancel stops all renewals and charges at once. Unless Now is set, the buyer keeps the time that is covered.
type Cancel struct {
	Now bool
	By  EndReason
}

// Action implements Command.
func (Cancel) Action() string { return "subscription.canceled" }

func (c Cancel) apply(d *draft) error {
	switch {
	case d.Ended():
	case c.Now || !d.CoveredThrough.After(d.now):
		d.end(c.By, d.now)
	case d.EndReason == "":
		d.EndReason = c.By
		d.withdrawRenewal()
		d.dropMandate()
		d.tellChanged()
	}
	return nil
}

func (d *draft) end(reason EndReason, at time.Time) {
	d.EndReason, d.EndedAt = reason, at
	d.undoUpgrade()
	d.withdrawRenewal()
	d.dropMandate()
	d.endUsagePeriod(at, true)
	d.NextPlan, d.IsPaused = Plan{}, false
	d.tell(payment.EventSubscriptionCanceled, nil)
}

func (s *Subscription) refuse(what string) error {
	return payment.Conflicting("subscription_not_active", "", "subscription %s is %s, so it cannot %s", s.No, s.Status(), what)
}

// Pause stops renewals until Resume. The time that is covered runs on.
type Pause struct{}

// Action implements Command.
func (Pause) Action() string { return "subscription.paused" }

func (Pause) apply(d *draft) error {
	switch d.Status() {
	case Incomplete, Canceled:
		return d.refuse("be paused")
	case Trialing, Active, PastDue:
		d.IsPaused = true
		d.withdrawRenewal()
		d.tell(payment.EventSubscriptionPaused, nil)
	case Paused:
	}
	return nil
}

// Resume ends a pause, and takes back the merchant's cancellation if that has yet to take effect. If the cover ran out during
// the pause, a new period begins now, and is the new anchor. The time between is never invoiced.
type Resume struct{}

// Action implements Command.
func (Resume) Action() string { return "subscription.resumed" }

func (Resume) apply(d *draft) error {
	switch {
	case d.Ended():
		return d.refuse("be resumed; create a new one")
	case d.EndReason == EndedByBuyer:
		// The merchant may only mean to end a pause, or be repeating a request, and not have heard of this yet.
		return payment.Conflicting("subscription_not_active", "", "the buyer has cancelled subscription %s, so it cannot be resumed; create a new one if they ask", d.No)
	case d.Renews():
		return nil
	}
	d.IsPaused, d.EndReason = false, ""
	d.tell(payment.EventSubscriptionResumed, nil)
	if !d.CoveredThrough.After(d.now) {
		d.Upcoming, d.NextPlan = termAt(d.planAfter(d.Current), d.now, 0), Plan{}
		d.beginUpcoming()
		d.issueRenewal(d.Current)
	}
	return nil
}
