package payment

import (
	"cmp"
	"time"
)

const (
	// createClaim outlasts a create call, so a claim this old belongs to a caller that died.
	createClaim = 15 * time.Second
	// createInFlight is how long a create call is assumed able to reach the channel.
	createInFlight = 5 * time.Minute
	// maxRegisteredWrites leaves room, in a transaction of 100, for the order, its trade and its change.
	maxRegisteredWrites = 90
)

// StartPayment makes the order's live payment match Intent: it reuses the one there is, or closes it and starts another.
// If that payment needs pay parameters and nobody else is fetching them, it is left claimed under Claim.
type StartPayment struct {
	Intent Intent
	Claim  string
	// Trade is the stored trade of an external payment, with any money that arrived before it was registered.
	Trade Trade
}

// Action implements Command.
func (StartPayment) Action() string { return "payment.started" }

func (c StartPayment) apply(d *draft) error {
	if d.Payment.Method.Charges() && (c.Intent.Mandate == "" || len(d.Payments) > 0 && d.Live() == nil) {
		return Conflicting("charge_in_progress", "", "order %s is a charge to a mandate, and takes no other payment", d.No)
	}
	if d.Erased() {
		return Conflicting("order_closed", "", "the buyer of order %s has been erased, so it takes no new payment; create a new order", d.No)
	}
	if c.Intent.Method.External() {
		return c.register(d)
	}
	if err := d.requirePayable(); err != nil {
		return err
	}
	p := d.Live()
	if p == nil || !p.Intent.Method.Charges() && (p.Intent.Request != c.Intent.Request || p.Intent.Account != c.Intent.Account) {
		var err error
		if p, err = d.addPayment(c.Intent, d.policy.Mark.Number(cmp.Or(d.Locator, d.ID), len(d.Payments)+1)); err != nil {
			return err
		}
	}
	claimed := p.Creation.Claim != "" && d.now.Before(p.Creation.LastCall.Add(createClaim))
	if !p.Usable(d.now) && !claimed {
		p.Creation.begin(c.Claim, d.now)
	}
	return nil
}

func (c StartPayment) register(d *draft) error {
	if known := d.findPayment(func(p Payment) bool { return p.Trade == c.Trade.Ref }); known != nil {
		if known.Intent.Request != c.Intent.Request {
			return Conflicting("trade_in_use", "out_trade_no", "trade %s is already on this order with other parameters", known.Trade.No)
		}
		return nil
	}
	if c.Trade.OrderNo != "" {
		return Conflicting("trade_in_use", "out_trade_no", "trade %s belongs to order %s", c.Trade.Ref.No, c.Trade.OrderNo)
	}
	// The order that such a number names may yet make it, and would not see that it is taken. Only that order, made again
	// after a restore lost it, can claim money that is waiting under the number.
	if named, _ := LocatorIn(c.Trade.Ref.No); d.policy.Mark.Maker(c.Trade.Ref.No) == MadeHere && (named != d.Locator || len(c.Trade.Receipts) == 0) {
		return Conflicting("trade_in_use", "out_trade_no", "a number that begins with %s belongs to the order for which this stack creates it", d.policy.Mark)
	}
	if c.Intent.Imported && d.Credits.Amount > 0 {
		return InvalidField("imported", "cannot be set on a top-up, since an import grants nothing; grant the credits instead")
	}
	if d.ExpiresIn == 0 {
		return InvalidField("expires_in", "must be stated on an order paid by %s, because its trade is closed then", c.Intent.Method)
	}
	// Money that has already arrived is taken whatever the order's state, and opens a case if it cannot be credited.
	if err := d.requirePayable(); err != nil && len(c.Trade.Receipts) == 0 {
		return err
	}
	held, cases := len(c.Trade.Receipts)+len(c.Trade.Refunds), len(d.Cases)
	p, err := d.addPayment(c.Intent, c.Trade.Ref.No)
	if err != nil {
		return err
	}
	p.Status, p.Creation = Waiting, Calls{LastCall: d.now}
	// Refunds go first, so that money which has already gone back is never refunded by policy.
	for _, report := range c.Trade.Refunds {
		d.applyRefundReport(c.Trade.Ref, report)
	}
	for _, receipt := range c.Trade.Receipts {
		d.applyReceipt(c.Trade.Ref, receipt)
	}
	// Each payment and refund is an entry of the journal, and each task and case an item of its own.
	if held+len(d.Pending(d.now))+len(d.Cases)-cases > maxRegisteredWrites {
		return Conflicting("too_many_refunds", "out_trade_no", "trade %s has too many unfinished refunds; settle them in the channel's console first", c.Trade.Ref.No)
	}
	return nil
}

func (d *draft) requirePayable() error {
	switch {
	case d.Payable(d.now):
		return nil
	case d.Credited() != nil:
		return Conflicting("order_paid", "", "order %s is already paid", d.No)
	case d.OnHold():
		return Conflicting("order_paid", "", "order %s has a payment that was refunded elsewhere, and takes no other while that case is open", d.No)
	case d.CloseReason == ClosedByMerchant:
		return Conflicting("order_closed", "", "order %s is closed; create a new order", d.No)
	}
	return Conflicting("order_closed", "", "order %s has expired; create a new order", d.No)
}

func (d *draft) addPayment(intent Intent, tradeNo string) (*Payment, error) {
	if len(d.Payments) >= MaxPayments {
		return nil, Conflicting("too_many_payments", "", "order %s has had %d payments; create a new order", d.No, MaxPayments)
	}
	d.closePayments()
	// A signed link holds the options, and twenty copies would fill the order's item. Nobody is given a replaced payment's link.
	if d.ChannelOptions != nil {
		for i := range d.Payments {
			d.Payments[i].PayParams = PayParams{LapsesAt: d.Payments[i].PayParams.LapsesAt}
		}
	}
	return d.appendPayment(intent, TradeRef{Channel: intent.Method.Channel(), No: tradeNo}), nil
}

func (d *draft) appendPayment(intent Intent, trade TradeRef) *Payment {
	index := len(d.Payments)
	d.Payments = append(d.Payments, Payment{Index: index, Trade: trade, Intent: intent, Status: Initial, Biz: BizPending, CreatedAt: d.now})
	return &d.Payments[index]
}

// FinishCreate gives up the claim on a create, with what came of the call.
type FinishCreate struct {
	Payment int
	Claim   string
	Outcome CallOutcome
	// PayParams and ChannelState come with CallAccepted, and Failure with CallRefused.
	PayParams    PayParams
	ChannelState string
	Failure      string
}

// Action implements Command.
func (FinishCreate) Action() string { return "payment.answered" }

func (c FinishCreate) apply(d *draft) error {
	p := &d.Payments[c.Payment]
	switch {
	case !p.Creation.finish(c.Claim, c.Outcome):
		// A later caller has taken over, and its call ends this one's pay parameters.
	case c.Outcome == CallAccepted:
		p.PayParams = c.PayParams
		if p.Status == Initial {
			p.Status, p.ChannelState = Waiting, c.ChannelState
		}
	case !p.Unsettled():
	case p.Creation.neverHappened(c.Outcome):
		p.Status, p.Closing, p.Failure = Failed, false, c.Failure
	case c.Outcome == CallRefused:
		// An earlier call may have made the trade, so only a query can end it.
		p.Closing, p.Failure = true, c.Failure
	}
	return nil
}

// NoteProgress records what a query said of a trade that is still unpaid.
type NoteProgress struct {
	Payment      int
	ChannelState string
	BuyerPaying  bool
}

// Action implements Command.
func (NoteProgress) Action() string { return "payment.queried" }

func (c NoteProgress) apply(d *draft) error {
	if p := &d.Payments[c.Payment]; p.Unsettled() {
		p.ChannelState = c.ChannelState
		if c.BuyerPaying {
			p.Status = Paying
		}
	}
	return nil
}
