package payment

import (
	"slices"
	"time"
)

var caseChoices = []CaseAction{ActionRefund, ActionAccept, ActionWithdraw, ActionDismiss}

// ResolveCase is a person's decision on a case. Repeating it changes nothing, and contradicting it is refused.
// A dismissal decides nothing about money, so a refund or a withdrawal can still follow it.
type ResolveCase struct {
	ID     string
	Choice CaseAction
	Note   string
}

// Action implements Command.
func (ResolveCase) Action() string { return "case.resolved" }

func (c ResolveCase) apply(d *draft) error {
	target := d.Case(c.ID)
	if target == nil {
		return Missing("case", c.ID)
	}
	if done, err := c.admit(&d.Order, target); done || err != nil {
		return err
	}
	if c.Note != "" && d.exceeds(roomForNotes) {
		return InvalidField("note", "must be left out, because order %s has no room for more text", d.No)
	}
	switch c.Choice {
	case ActionRefund:
		if err := d.refundCase(target); err != nil {
			return err
		}
	case ActionAccept:
		d.accept(&d.Payments[target.Payment])
	case ActionWithdraw:
		d.Refunds[target.Work.Index].Withdrawn = true
	}
	d.resolve(target, c.Choice, d.actor, c.Note)
	return nil
}

// Standalone resolves a case that belongs to no order, and reports whether that changed it.
// ownAction says that the choice is one that the case's kind defines for itself.
func (c ResolveCase) Standalone(target *Case, ownAction bool, by Actor, now time.Time) (bool, error) {
	done, err := target.Resolution.Action == c.Choice, ValidateText("note", c.Note, maxTextLength)
	if !ownAction {
		done, err = c.admit(&Order{}, target)
	} else if !done && target.Status() == CaseResolved {
		err = alreadyResolved(target)
	}
	if done || err != nil {
		return false, err
	}
	target.Resolution = Resolution{Action: c.Choice, By: by, At: now, Note: c.Note}
	return true, nil
}

func alreadyResolved(c *Case) error {
	return Conflicting("case_resolved", "action", "case %s was already resolved (%s, by %s)", c.ID, c.Resolution.Action, c.Resolution.By)
}

// admit checks the request, and reports whether it has already been carried out.
func (c ResolveCase) admit(o *Order, target *Case) (done bool, err error) {
	if !slices.Contains(caseChoices, c.Choice) {
		return false, InvalidField("action", "must be refund, accept, withdraw or dismiss")
	}
	if err := ValidateText("note", c.Note, maxTextLength); err != nil {
		return false, err
	}
	if target.Resolution.Action == c.Choice {
		return true, nil
	}
	return false, o.refuse(target, c.Choice)
}

// Case returns the order's case with that id, or nil.
func (o *Order) Case(id string) *Case {
	return find(o.Cases, func(c Case) bool { return c.ID == id })
}

// ActionsOn lists what a person can do with one of the order's cases now. The zero Order stands for a case that has none.
func (o *Order) ActionsOn(c *Case) []CaseAction {
	return slices.DeleteFunc(slices.Clone(caseChoices), func(choice CaseAction) bool { return o.refuse(c, choice) != nil })
}

// refuse says why c cannot be resolved that way, if it cannot.
func (o *Order) refuse(c *Case, choice CaseAction) error {
	earlier := c.Resolution
	stillOpenTo := earlier.Action == ActionDismiss && (choice == ActionWithdraw || choice == ActionRefund && c.Kind.Uncredited())
	switch {
	case earlier.Action != "" && !stillOpenTo:
		return alreadyResolved(c)
	case choice == ActionRefund:
		return o.refuseRefund(c)
	case choice == ActionAccept:
		return o.refuseAccept(c)
	case choice == ActionWithdraw:
		return o.refuseWithdrawal(c)
	}
	return nil
}

func impossible(format string, args ...any) error {
	return Conflicting("action_not_possible", "action", format, args...)
}

func (o *Order) refuseRefund(c *Case) error {
	switch {
	case c.Kind == CaseRefundedElsewhere:
		return impossible("how much of trade %s is left is not known; look it up in the channel's console", c.TradeNo)
	case !c.Kind.refundable():
		return impossible("a case of kind %s holds no money to refund", c.Kind)
	}
	switch p := &o.Payments[c.Payment]; {
	case c.Kind.Uncredited() && p.Biz == BizProcessed:
		return impossible("trade %s has since paid the order; refund the order instead", c.TradeNo)
	case o.Refundable(p) == 0:
		return impossible("all of trade %s is already refunded or being refunded", c.TradeNo)
	case o.refundNumbered(c.ID) != nil:
		return Conflicting("refund_no_in_use", "", "the order already has a refund numbered %s", c.ID)
	}
	return nil
}

func (o *Order) refuseAccept(c *Case) error {
	switch {
	case !c.Kind.refundable() && c.Kind != CaseRefundedElsewhere:
		return impossible("a case of kind %s holds no money to accept", c.Kind)
	case o.Credited() != nil:
		return impossible("order %s is already paid", o.No)
	}
	p := &o.Payments[c.Payment]
	switch warning := o.unknownRefundCase(p); {
	case p.Currency() != CNY:
		return impossible("trade %s was paid in %s, so it cannot pay an order in %s", c.TradeNo, p.Currency(), CNY)
	case o.committed(p) > 0 || p.UnknownRefund == RefundedAll:
		return impossible("trade %s has a refund, so it cannot pay the order", c.TradeNo)
	case warning != nil && warning.ID != c.ID:
		return Conflicting("refunded_elsewhere", "action", "the channel says that some or all of trade %s has gone back to the buyer; to credit it all the same, accept case %s", c.TradeNo, warning.ID)
	case warning == nil && p.UnknownRefund != "":
		// The warning was dismissed, which brings no money back.
		return Conflicting("refunded_elsewhere", "action", "the channel says that some or all of trade %s has gone back to the buyer, so it cannot pay the order", c.TradeNo)
	}
	return nil
}

func (o *Order) refuseWithdrawal(c *Case) error {
	if c.Work.Kind != WorkRefund {
		return impossible("case %s is about no refund that is being sent from here", c.ID)
	}
	switch r := o.Refunds[c.Work.Index]; {
	case r.Status != RefundPending:
		return impossible("refund %s is %s, and only a pending refund can be withdrawn", r.No, r.Status)
	case r.Withdrawn:
		return impossible("refund %s is already withdrawn", r.No)
	}
	return nil
}

func (d *draft) refundCase(c *Case) error {
	if err := d.refuseRefund(c); err != nil {
		return err
	}
	p := &d.Payments[c.Payment]
	return d.reserve(p, Refund{No: c.ID, Amount: d.Refundable(p), Origin: RefundByCase})
}

// accept is the one step back that an order can take.
func (d *draft) accept(p *Payment) {
	// Refunds that failed before the payment was credited are no news to the merchant.
	d.skipRefundEvents(p)
	d.ClosedAt, d.CloseReason = time.Time{}, ""
	d.credit(p)
}
