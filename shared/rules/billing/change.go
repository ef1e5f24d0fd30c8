package billing

import (
	"fmt"
)

// Upgrade is what to go back to if an upgrade's invoice is not paid.
type Upgrade struct {
	Current Plan `json:"current"`
	// Upcoming is set if that term had been paid for.
	Upcoming Plan `json:"upcoming,omitzero"`
	NextPlan Plan `json:"next_plan,omitzero"`
}

// ChangePlan moves a subscription to another plan. A dearer plan with the same period is an upgrade: it begins at once, and the
// difference for the time that is paid for is invoiced. Any other begins with the first period that is not paid for.
type ChangePlan struct{ Plan Plan }

// Action implements Command.
func (ChangePlan) Action() string { return "subscription.changed" }

func (c ChangePlan) apply(d *draft) error {
	if err := d.checkRoomForMeters(c.Plan); err != nil {
		return err
	}
	renewal := d.openOf(PlanInvoice)
	switch status := d.Status(); {
	case d.NextTerm(d.now).Plan.No == c.Plan.No && !d.Ended() && (d.Current.Plan.No == c.Plan.No || !c.upgrades(d.Current.Plan)):
		return nil
	case status == Canceled || status == Paused || status == PastDue:
		return d.refuse("change its plan")
	case renewal != nil && renewal.Charging():
		return chargeInProgress(renewal)
	case status == Incomplete:
		d.void(renewal)
		d.Current.Plan = c.Plan
		d.issueFirst()
		d.tellChanged()
		return nil
	}
	d.undoUpgrade()
	d.withdrawRenewal()
	d.tellChanged()
	switch {
	case c.upgrades(d.Current.Plan) && (!d.prepaid() || c.Plan.Length() == d.Upcoming.Plan.Length()):
		d.upgrade(c.Plan)
	case d.Status() == Trialing && !d.prepaid():
		d.Current.Plan, d.NextPlan = c.Plan, Plan{}
	default:
		if d.NextPlan = (Plan{}); d.NextTerm(d.now).Plan.No != c.Plan.No {
			d.NextPlan = c.Plan
		}
	}
	return nil
}

func (c ChangePlan) upgrades(from Plan) bool {
	return c.Plan.Amount > from.Amount && c.Plan.Length() == from.Length()
}

func (d *draft) upgrade(plan Plan) {
	// The invoice lapses within the current term, so that undoing the upgrade never reaches into an earlier one.
	invoice := Invoice{Kind: UpgradeInvoice, Period: Period{d.now, d.CoveredThrough}, DueAt: d.now, LapsesAt: sooner(d.now.Add(max(plan.grace(), day)), d.Current.End)}
	d.Upgrade, d.NextPlan = Upgrade{Current: d.Current.Plan, Upcoming: d.Upcoming.Plan, NextPlan: d.NextPlan}, Plan{}
	for _, term := range []*Term{&d.Current, &d.Upcoming} {
		if !term.exists() {
			continue
		}
		if term.Plan.Amount > plan.Amount {
			// For a term that has been paid for at a higher price, this is a downgrade.
			d.NextPlan = plan
			continue
		}
		if difference := term.shareLeft(plan.Amount-term.Plan.Amount, d.now); difference > 0 && term.Index != trialIndex {
			invoice.Lines = append(invoice.Lines, Line{Description: fmt.Sprintf("%s → %s", term.Plan.Name, plan.Name), Amount: difference})
		}
		term.Plan = plan
	}
	if invoice.Lines == nil {
		d.Upgrade = Upgrade{}
	} else {
		d.issue(invoice)
	}
}

// undoUpgrade does nothing unless an upgrade is unpaid. A renewal that has since been paid at the new price stands.
func (d *draft) undoUpgrade() {
	invoice := d.openOf(UpgradeInvoice)
	if invoice == nil {
		return
	}
	d.void(invoice)
	d.withdrawRenewal()
	if d.Current.Plan, d.NextPlan = d.Upgrade.Current, d.Upgrade.NextPlan; d.Upgrade.Upcoming.No != "" {
		d.Upcoming.Plan = d.Upgrade.Upcoming
	}
	d.Upgrade = Upgrade{}
	d.tellChanged()
}
