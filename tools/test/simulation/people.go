package simulation

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// instant is close enough in time for two requests to interleave.
const instant = 60 * time.Millisecond

const checkoutBase = "https://pay.example/"

var (
	doubleRequest = fault("API request sent twice at once", 0.05)

	lastSecond     = path("payment in the order's last second, or just after")
	overRefund     = path("refund refused because others hold the amount")
	rivalRefused   = path("second order refused a trade number")
	letterReplayed = path("dead letter replayed")
	eventResent    = path("event resent")
)

// story is one order number: what the merchant and the buyer do with it, and what was last stored.
type story struct {
	// channel is the one that the buyer begins with.
	channel   *channelModel
	terms     payment.Terms
	trades    []*trade
	cancelled bool
	refunds   int
	order     *payment.Order
	// history has an entry for each version of the order, and kept are those inside it.
	history, kept []history.Change
	putOff        bool
}

// request calls the API as a careful client does: it repeats what got no definite answer, a few times.
func (w *world) request(wait time.Duration, step, subject string, do func(context.Context) error) {
	const tries = 4
	var send func(try int)
	send = func(try int) {
		w.invoke(&apiFunction, do, func(err error) {
			w.note("api: "+step, subject, outcome(err))
			refusal, refused := errors.AsType[*payment.Error](err)
			switch {
			case refused && refusal.Kind != payment.Unavailable:
				w.countIf(refusal.Code == "refund_exceeds_payment", overRefund)
				w.countIf(refusal.Code == "trade_in_use", rivalRefused)
			case err != nil && try < tries:
				w.outside(w.between(0, 20*time.Second), func() { send(try + 1) })
			}
		})
	}
	w.outside(wait, func() {
		if send(1); w.strikes(doubleRequest) {
			send(1)
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

func (m *merchant) fulfill(wait time.Duration, orderNo string) {
	m.request(wait, "fulfill", orderNo, func(ctx context.Context) error {
		return errorOf(m.stack.Orders.Fulfill(ctx, m.caller(access.Merchant), orderNo, ""))
	})
}

func (m *merchant) newStory() *story {
	s := &story{channel: pick(m.world, m.channels...), terms: payment.Terms{
		No: "A" + strconv.Itoa(len(m.stories)), Amount: payment.Fen(1 + m.random.IntN(pick(m.world, 3, 100_000))), Description: m.goods(),
		ExpiresIn: pick[int64](m.world, 20, 60, 60, 120, 300, 900),
	}}
	m.stories, m.storyOf[s.terms.No] = append(m.stories, s), s
	return s
}

// castStories gives both merchants the same numbers, and often uses one at both in the same moment.
func (w *world) castStories(storm time.Duration) {
	latest := storm - 10*time.Minute
	// A rush while an endpoint hangs is what uses up the turns at its breaker.
	rush, rushShare := min(max(w.spans[webhookHangs.mark].from-w.elapsed, 0), latest), pick(w, 0, 0.5)
	starts := make([]time.Duration, Orders.PerSeed()/len(w.merchants))
	for i := range starts {
		if starts[i] = w.between(0, latest); w.chance(rushShare) {
			starts[i] = rush + w.between(0, time.Minute)
		}
	}
	for _, m := range w.merchants {
		for len(m.stories) < len(starts) {
			number := len(m.stories)
			s, start := m.newStory(), pick(w, starts[number], pick(w, starts...))
			if number%4 != 0 {
				w.after(start, func() { m.playOwn(s) })
				continue
			}
			var rival *story
			if w.chance(0.1) && len(m.stories) < len(starts) {
				rival = m.newStory()
			}
			w.after(start, func() { m.playExternal(s, rival) })
		}
	}
}

func (m *merchant) create(wait time.Duration, s *story) {
	if m.chance(0.15) {
		m.outside(wait, func() { m.inherit(s) })
	}
	m.request(wait, "create", s.terms.No, func(ctx context.Context) error {
		return errorOf(m.stack.Payments.CreateOrder(ctx, m.caller(access.Merchant), s.terms, checkoutBase))
	})
}

func (m *merchant) startPayment(wait time.Duration, s *story, request payment.Request) {
	m.request(wait, "start payment", s.terms.No, func(ctx context.Context) error {
		return errorOf(m.stack.Payments.StartPayment(ctx, m.caller(access.Merchant), s.terms.No, request, func(payment.Terms) error { return nil }))
	})
}

func (m *merchant) sync(wait time.Duration, s *story) {
	m.request(wait, "sync", s.terms.No, func(ctx context.Context) error {
		return errorOf(m.stack.Payments.Sync(ctx, m.caller(access.Merchant), s.terms.No))
	})
}

// playOwn is an order whose trades we create.
func (m *merchant) playOwn(s *story) {
	if m.chance(0.9) {
		s.terms.Payment.Method = s.channel.code
	} else {
		m.openPage(time.Second, s)
	}
	m.create(0, s)
	payAt := m.playBuyer(s)
	if m.chance(0.03) {
		m.outside(max(payAt+m.between(-5*time.Second, 5*time.Second), 0), func() { m.copyNumber(s) })
	}
	if m.chance(0.1) {
		m.watchPage(s, payAt)
	}
	if m.chance(0.2) {
		// The buyer switches method or channel, and may pay both codes.
		switchAt := max(payAt+m.between(-time.Second, time.Second), 0)
		m.startPayment(switchAt, s, payment.Request{Method: pick(m.world, m.channels...).page, ClientIP: "192.0.2.1"})
		m.outside(switchAt+m.between(instant, 3*time.Second), func() { m.buy(s) })
		if m.chance(0.3) {
			m.outside(switchAt+m.between(0, s.terms.Lifetime()), func() { m.buy(s) })
		}
	}
}

// playExternal is a trade that the merchant creates, and registers before, during or after its payment, or never.
func (m *merchant) playExternal(s, rival *story) {
	request := payment.Request{Method: s.channel.external, TradeNo: "own-" + s.terms.No}
	amount, currency, app, expiry := s.terms.Amount, payment.CNY, s.channel.appID, m.now().Add(s.terms.Lifetime())
	switch m.random.IntN(12) {
	case 0:
		amount += pick[payment.Fen](m.world, 1, 100)
	case 1:
		amount = max(amount-1, 1)
	case 2:
		if s.channel.namesApp {
			app = otherAppID
		}
	case 3:
		if s.channel.takesUSD {
			currency = "USD"
		}
	}
	m.outside(pick(m.world, 0, 0, 0, m.between(0, 2*time.Minute)), func() { s.channel.openTrade(s, request.TradeNo, app, amount, expiry).currency = currency })
	payAt := m.playBuyer(s)
	var registerAt time.Duration
	switch m.random.IntN(6) {
	case 0:
		return
	case 1, 2:
		registerAt = payAt + m.between(0, 5*instant)
	case 3:
		registerAt, request.Imported = payAt+m.between(time.Second, 30*time.Minute), m.chance(0.4)
	}
	if registerAt > 0 && !request.Imported && m.chance(0.3) {
		m.create(0, s)
		m.startPayment(registerAt, s, request)
	} else {
		s.terms.Payment = request
		m.create(registerAt, s)
	}
	if rival != nil {
		rival.terms.Amount, rival.terms.ExpiresIn, rival.terms.Payment = s.terms.Amount, s.terms.ExpiresIn, request
		m.create(registerAt+m.between(0, instant), rival)
	} else if other := pick(m.world, m.channels...); other != s.channel && m.chance(0.3) {
		// The merchant offers the other channel too, under the same number.
		other.openTrade(s, request.TradeNo, other.appID, s.terms.Amount, expiry)
		m.startPayment(registerAt+m.between(0, 3*time.Second), s, payment.Request{Method: other.external, TradeNo: request.TradeNo})
		m.outside(payAt+m.between(0, 3*time.Second), func() { m.buy(s) })
	}
}

// playBuyer picks the moment of payment, and has other things happen around it.
func (m *merchant) playBuyer(s *story) time.Duration {
	lifetime := s.terms.Lifetime()
	payAt := m.between(time.Second, min(lifetime, 40*time.Second))
	switch m.random.IntN(10) {
	case 0:
		payAt = lifetime + m.between(-time.Second, 1500*time.Millisecond)
	case 1:
		payAt = m.between(time.Second, lifetime+10*time.Minute)
	}
	if m.chance(0.85) {
		m.outside(payAt, func() { m.buy(s) })
	}
	near := func() time.Duration { return max(payAt+m.between(-time.Second, time.Second), 0) }
	if m.chance(0.3) {
		m.outside(payAt/2, func() {
			for _, t := range s.trades {
				t.typing, t.unscanned = true, t.unscanned && !t.open()
			}
		})
	}
	if m.chance(0.12) {
		s.cancelled = true
		m.request(near(), "cancel", s.terms.No, func(ctx context.Context) error {
			return errorOf(m.stack.Orders.Close(ctx, m.caller(access.Merchant), s.terms.No))
		})
	}
	if m.chance(0.1) {
		m.sync(near(), s)
	}
	if m.chance(0.1) {
		m.openPage(near(), s)
	}
	if m.chance(0.005) {
		m.fulfill(near(), s.terms.No)
	}
	return payAt
}

// buy pays the newest trade that can be paid. Refunds may follow, from the API and the console, at once or later.
func (m *merchant) buy(s *story) {
	for _, t := range slices.Backward(s.trades) {
		if !t.channel.pay(t) {
			continue
		}
		m.countIf(s.order != nil && s.order.ExpiresAt.Sub(m.now()).Abs() <= time.Second, lastSecond)
		at := m.between(0, pick(m.world, 3*time.Second, 10*time.Minute))
		part := func() payment.Fen { return pick(m.world, t.amount, t.amount/2+1, t.amount/3+1) }
		if m.chance(0.2) {
			for range 1 + m.random.IntN(3) {
				s.refunds++
				m.requestRefund(at+m.between(0, pick(m.world, instant, instant, 5*time.Minute)), s, payment.RequestRefund{No: "R" + strconv.Itoa(s.refunds), Amount: part()})
			}
		}
		if m.chance(0.1) || t.silent && m.chance(0.5) {
			m.outside(pick(m.world, 0, at), func() { t.channel.refundInConsole(t, part()) })
		}
		if m.chance(0.1) {
			m.sync(at+m.between(0, pick(m.world, instant, 10*time.Minute)), s)
		}
		return
	}
}

// react is what the merchant's people and systems do about an event, while faults last.
func (m *merchant) react(e *endpoint, event *event) {
	switch {
	case !m.stormy():
	case event.Type == payment.EventOrderPaid && e.Name == "office" && m.chance(0.97):
		m.fulfill(m.between(0, time.Second), event.data.Order.OrderNo)
	case event.Type == payment.EventCaseOpened && m.chance(0.7):
		m.attend(event.data.Case)
	case m.chance(0.01):
		m.count(eventResent)
		m.operate(m.between(0, time.Minute), "resend", event.ID, func(ctx context.Context, caller access.Caller) error {
			return errorOf(m.stack.Dispatcher.Resend(ctx, caller, event.ID, wire.Resend{}))
		})
	}
}

// operate has m's operator act on one of m's ids, and sometimes the other merchant's try the same.
func (m *merchant) operate(wait time.Duration, step, id string, act func(context.Context, access.Caller) error) {
	m.pry(id, act)
	m.request(wait, step, id, func(ctx context.Context) error { return act(ctx, m.caller(access.Operator)) })
}

// castOperator has someone replay the dead letters in the middle of the trouble, when that may not help, and add an endpoint.
func (m *merchant) castOperator(storm time.Duration) {
	m.after(m.between(0, storm/2), func() { m.addEndpoint("warehouse", payment.EventOrderPaid).listedBy = m.now().Add(settingsCached) })
	for range 2 {
		m.after(m.between(0, storm), m.clearDeadLetters)
	}
}

func (m *merchant) clearDeadLetters() {
	for _, task := range m.deadLetters() {
		t, act := task.State(), deadletters.Discard
		if t.Dead.Class != engine.ClassUnreadable {
			m.count(letterReplayed)
			act = deadletters.Replay
		}
		m.operate(0, "dead letter", string(t.ID), func(ctx context.Context, caller access.Caller) error {
			return errorOf(act(ctx, m.stack.Engine, caller, t.ID))
		})
	}
}

// mend is what the manual asks of an operator after an outage: replay the dead letters, and run the days again
// if the channel did not answer while they were reconciled.
func (m *merchant) mend() {
	m.clearDeadLetters()
	if !m.repairsGivenUp() {
		return
	}
	for _, day := range slices.Concat(m.at(wechatName).days(), m.at(alipayName).days()) {
		m.request(0, "reconcile", string(day.Date), func(ctx context.Context) error {
			return errorOf(m.stack.Days.Reconcile(ctx, m.caller(access.Operator), wire.StartReconciliation{Channel: day.Channel, Date: string(day.Date)}))
		})
	}
}
