package simulation

import (
	"context"
	"reflect"
	"strconv"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

const (
	otherAppID  = "wx-other"
	callTimeout = 5 * time.Second
)

var (
	channelDNS        = fault("channel: DNS failure", 0.015)
	channel429        = fault("channel: 429", 0.015)
	channel5xx        = fault("channel: 5xx", 0.015)
	channelReset      = fault("channel: call succeeds and the connection resets", 0.03)
	channelLate       = fault("channel: call times out and lands later", 0.03)
	channelSlow       = fault("channel: answer is slow, and stale when it comes", 0.03)
	channel401        = fault("channel: credentials refused", 0.005)
	channelOverloaded = fault("channel: overloaded", 0.02)
	crashAfterCall    = fault("crash after a channel call", 0.01)
	createRefused     = fault("channel: create refused", 0.02)
	closeIgnored      = fault("channel: close succeeds without closing", 0.08)
	closeJammed       = fault("channel: trade will not close for hours", 0.02)

	createReplayed = path("create replayed")
	closeTooLate   = path("close finds the trade paid")
)

// trade is the truth about one trade number.
type trade struct {
	channel   *channelModel
	no, appID string
	amount    payment.Fen
	currency  string
	intent    payment.Intent
	closed    bool
	// unscanned means that only the pay parameters exist, and the channel knows no such trade.
	unscanned bool
	// wasAbsent means that a query was told so.
	wasAbsent bool
	// passedForUnpaid means that a query could not tell this trade, refunded in full, from one closed unpaid.
	passedForUnpaid bool
	// typing means that the buyer is entering a password.
	typing      bool
	jammedUntil time.Duration
	// unrefundable trades have every refund from the API refused.
	unrefundable  bool
	transactionID string
	paidAt        time.Time
	refunds       []*refund
	// silent trades have every notification lost.
	silent bool
	// saidWhole means that the channel has told of the payment without a word of any refund.
	saidWhole bool
	// warning is what the channel said of refunds, in an answer that the stack has applied.
	warning payment.RefundExtent
	// acceptedAnyway means that a person has asked to accept the case that says so.
	acceptedAnyway bool
	// hintedAt is when a true hint was stored, and refundFailedAt when the last failure of a refund was.
	hintedAt, refundFailedAt time.Time
}

func (t *trade) ref() payment.TradeRef { return payment.TradeRef{Channel: t.channel.name, No: t.no} }
func (t *trade) paid() bool            { return t.transactionID != "" }
func (t *trade) open() bool            { return !t.paid() && !t.closed }

func (t *trade) receipt() *payment.Receipt {
	return &payment.Receipt{
		TransactionID: t.transactionID, Amount: t.amount, PayerAmount: t.amount - t.amount/10, Currency: t.currency,
		Account: t.channel.account, AppID: t.appID, PaidAt: t.paidAt, ChannelState: "SUCCESS",
	}
}

// reportPaid is a query's answer about a trade that is paid.
func (t *trade) reportPaid(state string) channel.TradeReport {
	receipt := t.receipt()
	receipt.Refunded = t.refundedBy(t.channel.w.now())
	t.saidWhole = t.saidWhole || receipt.Refunded == ""
	return channel.TradeReport{ChannelState: state, Paid: receipt}
}

// port is a channel as the use cases see it.
type port interface {
	channel.Client
	channel.BillSource
}

// channelModel is one merchant's account at a payment provider. Its own calls answer as WeChat Pay's do.
type channelModel struct {
	*dialect
	w              *world
	owner          *merchant
	account, appID string
	port           port
	intake         *intake.Receiver

	trades map[string]*trade
	paid   []*trade
	sent   []payment.Fact
	bills  map[payment.Date][]bill.Row
	// troubles counts, by trade or refund number, the calls that a fault kept from doing their job.
	troubles map[string]int
	// refused holds the numbers of the refunds that the channel has said no to.
	refused map[string]bool
	// wasReplaced means that the stack has found the account gone from its settings.
	wasReplaced bool
	// unansweredRepairs counts the reconciler's calls that failed.
	unansweredRepairs int
}

func newChannel(owner *merchant, d *dialect) *channelModel {
	account := string(d.name) + "-" + string(owner.name)
	c := &channelModel{
		dialect: d, w: owner.world, owner: owner, account: account, appID: "app-" + account,
		trades: map[string]*trade{}, bills: map[payment.Date][]bill.Row{}, troubles: map[string]int{}, refused: map[string]bool{},
	}
	if c.port = c; d.name == alipayName {
		c.port = alipay{c}
	}
	return c
}

func failure(fault channel.ErrorKind, message string) error {
	return &channel.Error{Kind: fault, Message: message}
}

// call carries one request to the channel, where act answers it, and carries the answer back.
func call[T any](ctx context.Context, c *channelModel, step, subject string, act func() (T, error)) (T, error) {
	var answer, none T
	var refusal error
	err := c.carry(ctx, func() {
		answer, refusal = act()
		c.w.note(c.account+": "+step, subject, outcome(refusal))
	})
	if err == nil {
		return answer, refusal
	}
	c.troubles[subject]++
	if c.w.running.process.function == &reconcileFunction {
		c.unansweredRepairs++
	}
	c.w.note(step, subject, err.Error())
	return none, err
}

func (c *channelModel) carry(ctx context.Context, arrive func()) error {
	w := c.w
	back := w.between(10*time.Millisecond, 150*time.Millisecond)
	switch {
	case w.Pause(ctx, back) != nil, w.strikes(channelDNS):
		return failure(channel.NotSent, "no such host")
	case w.suffers(c.outage):
		return failure(pick(w, channel.NotSent, channel.Unknown), "the channel is down")
	case w.strikes(channel401):
		return failure(channel.BadCredentials, "401")
	case w.strikes(channel429):
		return failure(channel.Unknown, "429")
	case w.strikes(channel5xx):
		return failure(channel.Unknown, "503")
	case w.strikes(channelLate):
		// The design allows a call five minutes to arrive.
		w.outside(w.between(time.Second, 4*time.Minute), arrive)
		_ = w.Pause(ctx, callTimeout) // it fails either way
		return failure(channel.Unknown, "timeout")
	}
	arrive()
	if w.strikes(crashAfterCall) {
		return failure(channel.Unknown, w.crash().Error())
	}
	if w.strikes(channelSlow) {
		back = w.between(time.Second, callTimeout)
	}
	if w.Pause(ctx, back) != nil || w.strikes(channelReset) {
		return failure(channel.Unknown, "connection reset")
	}
	return nil
}

func (c *channelModel) Prepare(_ context.Context, request payment.Request, description string) (payment.Intent, error) {
	intent := payment.Intent{Request: request, Account: c.account, AppIDs: []string{c.appID}, CreatedOnScan: c.latent}
	if !request.Method.External() {
		intent.AppID, intent.Description = c.appID, description
	}
	return intent, nil
}

func (c *channelModel) openTrade(s *story, no, app string, amount payment.Fen, expiry time.Time) *trade {
	t := &trade{channel: c, no: no, appID: app, amount: amount, currency: payment.CNY, unrefundable: c.w.suite == Orders && c.w.chance(0.03), silent: c.w.strikes(silentTrade)}
	if c.w.strikes(closeJammed) {
		t.jammedUntil = c.w.elapsed + c.w.between(time.Hour, 4*time.Hour)
	}
	if c.latent {
		c.awaitScan(t, expiry)
	}
	if c.hints && c.w.strikes(forgedHint) {
		c.w.outside(c.w.between(0, 20*time.Second), func() { c.notify(payment.Fact{Trade: t.ref(), News: payment.PaymentHint("forged")}) })
	}
	c.trades[no], s.trades = t, append(s.trades, t)
	return t
}

func (c *channelModel) Create(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	return call(ctx, c, "create", p.Trade.No, c.creation(order, p))
}

// creation is what a create does when it arrives, which may be after its caller has gone.
func (c *channelModel) creation(order *payment.Order, p *payment.Payment) func() (channel.Created, error) {
	c.watchCall(p)
	w, s, ref, no, intent, amount, expiry := c.w, c.owner.storyOf[order.No], p.Trade, p.Trade.No, p.Intent, order.Amount, order.ExpiresAt
	return func() (none channel.Created, _ error) {
		if !c.owner.ledger.bound[ref] {
			w.violate("the intent is stored before the channel is called", "trade %s is on no stored order", no)
		}
		t := c.trades[no]
		switch {
		case t != nil && !t.open(), c.latent && !w.now().Before(expiry), w.strikes(createRefused):
			return none, failure(channel.Refused, "the trade cannot be created")
		case t == nil:
			c.openTrade(s, no, intent.AppID, amount, expiry).intent = intent
		case t.amount != amount || !reflect.DeepEqual(t.intent, intent):
			w.violate("a retry sends the same request", "trade %s was %+v and is now %+v", no, t.intent, intent)
		default:
			w.count(createReplayed)
		}
		params := payment.PayParams{CodeURL: string(c.name) + "://" + no, LapsesAt: w.now().Add(pick(w, time.Minute, 2*time.Hour))}
		return channel.Created{PayParams: params, ChannelState: "NOTPAY"}, nil
	}
}

func (c *channelModel) Query(ctx context.Context, no string) (channel.TradeReport, error) {
	return call(ctx, c, "query", no, func() (channel.TradeReport, error) {
		switch t := c.trades[no]; {
		case t == nil:
			return channel.TradeReport{}, failure(channel.NotFound, "no such trade")
		case t.paid():
			return t.reportPaid("SUCCESS"), nil
		case t.closed:
			return channel.TradeReport{ChannelState: "CLOSED", Closed: true}, nil
		case t.typing:
			return channel.TradeReport{ChannelState: "USERPAYING", BuyerPaying: true}, nil
		}
		return channel.TradeReport{ChannelState: "NOTPAY"}, nil
	})
}

func (c *channelModel) Close(ctx context.Context, no string) error {
	_, err := call(ctx, c, "close", no, func() (none struct{}, _ error) {
		switch t := c.trades[no]; {
		case t == nil || t.unscanned:
			return none, failure(channel.NotFound, "no such trade")
		case t.paid():
			c.w.count(closeTooLate)
			return none, failure(channel.Refused, "the trade is paid")
		case c.w.stormy() && c.w.elapsed < t.jammedUntil, c.w.strikes(closeIgnored):
			c.troubles[no]++
		default:
			c.shut(t)
		}
		return none, nil
	})
	return err
}

func (c *channelModel) RefreshKeys(ctx context.Context) error {
	_, err := call(ctx, c, "fetch keys", "", func() (none struct{}, _ error) { return none, nil })
	return err
}

func (c *channelModel) Overloaded() bool { return c.w.strikes(channelOverloaded) }

// pay moves the buyer's money, if the trade can still take it.
func (c *channelModel) pay(t *trade) bool {
	if !t.open() {
		return false
	}
	c.paid, c.w.lastMove, t.unscanned = append(c.paid, t), c.w.now(), false
	t.transactionID, t.paidAt = c.account+"-T"+strconv.Itoa(len(c.paid)), c.w.now().Truncate(time.Second)
	c.w.note("buyer pays", t.no, t.transactionID)
	if c.hints && c.w.strikes(onlyHinted) {
		c.notify(payment.Fact{Trade: t.ref(), News: payment.PaymentHint(t.transactionID)})
	} else {
		c.notify(payment.Fact{Trade: t.ref(), News: t.receipt()})
	}
	return true
}

func (c *channelModel) shut(t *trade) {
	if t.closed = true; c.tellsOfClosing && !t.unscanned && c.w.chance(0.5) {
		c.w.count(closingNotified)
		c.notify(payment.Fact{Trade: t.ref(), News: &payment.Closure{ChannelState: "TRADE_CLOSED"}})
	}
}

// Follow fails for another account's trade, and while this account is missing from the settings.
func (c *channelModel) Follow(_ context.Context, intent payment.Intent) (channel.Client, error) {
	if intent.Account == c.account {
		if !c.w.suffers(accountReplaced) {
			return nil, nil
		}
		c.wasReplaced = true
	}
	return nil, channel.AccountReplaced(intent.Account)
}
