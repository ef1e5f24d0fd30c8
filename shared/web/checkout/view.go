package checkout

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
)

// State is what the page shows.
type State string

// The states before a result.
const (
	// Preparing needs a POST to /code, to start a QR code or renew it.
	Preparing State = "preparing"
	Scan      State = "scan"
	// Ready waits for the buyer to tap a channel's button.
	Ready State = "ready"
	// Elsewhere is a payment that is made in the merchant's own app.
	Elsewhere State = "elsewhere"
	// Unavailable means that every way to pay from this browser has been refused or used up.
	Unavailable State = "unavailable"
	// Confirming is past the expiry, and short of the channel's word that nobody paid at the last moment.
	// It is also an order on hold.
	Confirming State = "confirming"
	// Lapsed is past the expiry with no trade that anyone is known to have opened. A channel's word on an unopened code takes minutes.
	Lapsed State = "lapsed"
)

// The results. Money that arrives late, a case or a refund can still change one.
const (
	Paid     State = "paid"
	Refunded State = "refunded"
	Expired  State = "expired"
	Closed   State = "closed"
	// Review is money that arrived and was not credited. That buyer must not be told to pay again.
	Review State = "review"
)

func (s State) takesPicks() bool {
	return slices.Contains([]State{Preparing, Scan, Ready, Unavailable}, s)
}

// Worded is the state whose message s shows.
func (s State) Worded() State {
	if s == Lapsed {
		return Expired
	}
	return s
}

// Choice says whether the buyer may pick another way to pay. It is empty in a state that has nothing to pick.
type Choice string

// The choice is open until the order has had BuyerCodes.
const (
	ChoiceOpen  Choice = "open"
	ChoiceSpent Choice = "spent"
)

// Status is the answer to a poll. It holds no time, so that it stays the same until the page should change.
type Status struct {
	State State `json:"state"`
	// Final tells a program that it can stop polling. An order that has ended is not final while a trade may still have been paid.
	Final bool `json:"final"`
	// Code changes when the QR code does.
	Code string `json:"code,omitzero"`
	// Channel is the one on show.
	Channel payment.Channel `json:"channel,omitzero"`
	Choice  Choice          `json:"choice,omitzero"`
	// Started means that somebody may be paying in a wallet, or may just have.
	Started bool `json:"started,omitzero"`
	// Reference is the number of the trade that brought money. The buyer's wallet shows it too, and the console finds it.
	Reference string `json:"reference,omitzero"`
	// ExtraPayment is money beside the payment that paid the order, which has not gone back yet.
	ExtraPayment bool `json:"extra_payment,omitzero"`
}

// Offer is a Status with the means to pay. Link and JSAPI answer a pick.
type Offer struct {
	Status
	QR    QR              `json:"qr,omitzero"`
	Link  string          `json:"link,omitzero"`
	JSAPI json.RawMessage `json:"jsapi,omitzero"`
}

// view is an order as one visitor sees it.
type view struct {
	visitor
	order *payment.Order
	shop  Shop
	// offered are the channels at which the merchant has an account.
	offered []payment.Channel
	now     time.Time
}

// shown is the channel of the live payment, or else of the one that would be started.
func (v view) shown() payment.Channel {
	if live := v.order.Live(); live != nil {
		return live.Trade.Channel
	}
	if best := v.untried(); len(best) > 0 {
		return best[0].Method.Channel()
	}
	return v.offered[0]
}

func received(p *payment.Payment) bool { return p.Receipt != nil }

func (v view) uncredited(p *payment.Payment) bool {
	return received(p) && p != v.order.Credited() && v.order.StatusOf(p) != payment.FullyRefunded
}

func (v view) status() Status {
	order, status := v.order, Status{State: v.state()}
	ended := order.Status == payment.OrderClosed && v.count((*payment.Payment).Unsettled)+v.count(v.uncredited) == 0
	status.Final = ended || order.Credited() != nil
	if status.State.takesPicks() {
		status.Channel, status.Choice = v.shown(), ChoiceSpent
		if v.mayStart() {
			status.Choice = ChoiceOpen
		}
	}
	if live := order.Live(); status.State == Ready && live != nil {
		status.Started = gaveCode(live) && live.Intent.Method != wechat.Native
	}
	if status.State == Scan {
		const length = 10
		status.Code = payment.Digest(length, order.Token, order.Live().PayParams.CodeURL)
	}
	if slices.Contains([]State{Paid, Refunded, Review}, status.State) {
		last := &payment.Payment{}
		for i := range order.Payments {
			if received(&order.Payments[i]) {
				last = &order.Payments[i]
			}
		}
		status.Reference = cmp.Or(order.Credited(), last).Trade.No
		status.ExtraPayment = order.Credited() != nil && v.count(v.uncredited) > 0
	}
	return status
}

func (v view) state() State {
	order := v.order
	unopened := func(p *payment.Payment) bool { return p.Unsettled() && p.Intent.CreatedOnScan && p.ChannelState == "" }
	switch live := order.Live(); {
	case order.Status == payment.OrderPaid:
		return Paid
	case order.OnHold():
		return Confirming
	case live == nil && v.count(v.uncredited) > 0 && order.Status != payment.OrderRefunded:
		return Review
	case live == nil && v.count(received) > 0:
		return Refunded
	case order.CloseReason == payment.ClosedByMerchant:
		return Closed
	case order.Status == payment.OrderClosed:
		return Expired
	case !order.Payable(v.now) && v.count(unopened) == v.count((*payment.Payment).Unsettled):
		return Lapsed
	case !order.Payable(v.now):
		return Confirming
	case live != nil && !slices.Contains(Methods, live.Intent.Method):
		return Elsewhere
	case v.onShow() != nil:
		if live != nil && live.Usable(v.now) {
			return Scan
		}
		return Preparing
	case len(v.untried()) > 0 || slices.ContainsFunc(v.workable(), v.isLive) || slices.ContainsFunc(v.offered, v.needsBrowser):
		return Ready
	}
	return Unavailable
}

// offer gives a link or a JSAPI payment only to the visitor who asked for it, and only while it is the live payment.
func (v view) offer(asked *payment.Request, language webpage.Language) (offer Offer, err error) {
	live := v.order.Live()
	switch offer.Status = v.status(); {
	case offer.State == Scan:
		offer.QR, err = drawQR(live.PayParams.CodeURL)
	case offer.State != Ready || asked == nil || !v.isLive(*asked) || !live.Usable(v.now):
	case asked.Method == wechat.JSAPI:
		offer.JSAPI = live.PayParams.ClientParams
	case asked.Method == wechat.H5:
		// WeChat may return the buyer to another browser, which has no cookie to give the language.
		joint := "?"
		if strings.Contains(live.PayParams.PageURL, "?") {
			joint = "&"
		}
		offer.Link = live.PayParams.PageURL + joint + "redirect_url=" + url.QueryEscape(v.order.CheckoutURL+"?lang="+string(language))
	case asked.Method != wechat.Native:
		offer.Link = cmp.Or(live.PayParams.PageURL, live.PayParams.CodeURL)
	}
	return offer, err
}
