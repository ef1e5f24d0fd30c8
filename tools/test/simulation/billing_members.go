package simulation

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/channel"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// requestTime outlasts a request with its repeats, and any write of theirs that lands late.
const requestTime = 10 * time.Minute

var planNos = slices.Sorted(maps.Keys(catalogue))

// member is one subscription: what its buyer and its merchant do, and what the checks expect of it.
type member struct {
	*merchant
	b     *business
	terms billing.Terms
	// loyal members are left alone, so that some subscriptions last the whole run.
	loyal bool
	// shown is the subscription in its last event.
	shown *wire.Subscription
	// cancelledAt is when a cancellation was acknowledged, unless a resumption may have taken it back.
	cancelledAt, resumingUntil time.Time
	voided                     string
	calendar
	metering
}

func (m *merchant) seller() access.Caller { return m.caller(access.Merchant) }

func (b *business) castMember(owner *merchant) {
	w, no := b.world, "S"+strconv.Itoa(len(b.members)/len(b.merchants))
	m := &member{merchant: owner, b: b, loyal: w.chance(0.04), terms: billing.Terms{
		No: no, UserID: "user-" + no, PlanNo: pick(w, "basic", "trial", pick(w, planNos...), pick(w, planNos...)),
		Renewal: pick(w, billing.ByLink, "wechat.mandate", "alipay.mandate"),
	}}
	b.members, b.memberOf[[2]string{string(owner.name), no}] = append(b.members, m), m

	start := w.between(0, pick(w, 100*day, twoYears-30*day))
	if w.chance(0.4) {
		// These are the days that other months lack, often at an hour that is still the day before in UTC.
		date := pick(w, time.Date(2027, 12, 31, 0, 0, 0, 0, beijing), time.Date(2028, 1, 29+w.random.IntN(3), 0, 0, 0, 0, beijing), time.Date(2028, 2, 29, 0, 0, 0, 0, beijing))
		start = date.Sub(w.now()) + w.between(0, pick(w, 8*time.Hour, day))
	}
	w.request(start, "subscribe", no, func(ctx context.Context) error {
		return errorOf(w.stack.Subscriptions.Create(ctx, m.seller(), m.terms, "https://pay.example"))
	})
	if m.terms.Renewal != billing.ByLink && w.chance(0.9) {
		m.sign(start + w.between(5*time.Second, pick(w, time.Minute, time.Minute, 2*day)))
	}
	w.after(start, m.live)
}

// live plans what happens to a subscription apart from its invoices.
func (m *member) live() {
	w := m.world
	life := w.between(day, pick(w, 70*day, 70*day, 200*day))
	if catalogue[m.terms.PlanNo].Meters != nil {
		m.castUsage(life)
	}
	if m.loyal {
		return
	}
	m.cancel(life, w.chance(0.3))
	if w.chance(0.1) {
		m.resume(life + w.between(0, 10*day))
	}
	if w.chance(0.2) {
		at := w.between(0, life)
		m.command(at, billing.Pause{})
		m.resume(at + w.between(0, pick(w, 3*day, 60*day)))
	}
	for w.chance(0.3) {
		m.changePlan(w.between(0, pick(w, life, life, 5*time.Minute)))
	}
}

// ask is request for as long as faults last.
func (m *member) ask(wait time.Duration, step string, do func(context.Context) error) {
	if m.elapsed+wait < m.calmAt {
		m.request(wait, step, m.terms.No, do)
	}
}

func (m *member) command(wait time.Duration, command billing.Command) {
	m.ask(wait, command.Action(), func(ctx context.Context) error {
		return errorOf(m.stack.Subscriptions.Command(ctx, m.seller(), m.terms.No, command))
	})
}

func (m *member) changePlan(wait time.Duration) {
	to := pick(m.world, "pro", pick(m.world, planNos...))
	m.ask(wait, "change plan", func(ctx context.Context) error {
		return errorOf(m.stack.Subscriptions.ChangePlan(ctx, m.seller(), m.terms.No, to))
	})
}

func (m *member) cancel(wait time.Duration, now bool) {
	command := billing.Cancel{Now: now, By: billing.EndedByMerchant}
	m.request(wait, "cancel", m.terms.No, func(ctx context.Context) error {
		began := m.now()
		_, err := m.stack.Subscriptions.Command(ctx, m.seller(), m.terms.No, command)
		if err == nil && m.cancelledAt.IsZero() && began.After(m.resumingUntil) {
			m.cancelledAt = m.now()
		}
		return err
	})
}

func (m *member) resume(wait time.Duration) {
	m.after(wait, func() {
		m.cancelledAt, m.resumingUntil = time.Time{}, m.now().Add(requestTime)
		m.command(0, billing.Resume{})
	})
}

// disturb does something to a subscription just when its invoice is being paid or charged.
func (m *member) disturb(wait time.Duration, invoiceID string) {
	switch n := m.random.IntN(6); {
	case m.loyal:
	case n == 0:
		m.changePlan(wait)
	case n == 1:
		m.command(wait, billing.Pause{})
		m.resume(wait + m.between(time.Second, pick(m.world, time.Hour, 20*day)))
	case n == 2 && m.voided == "":
		m.voided = invoiceID
		m.ask(wait, "void", func(ctx context.Context) error {
			return errorOf(m.stack.Subscriptions.Void(ctx, m.caller(access.Operator), invoiceID))
		})
	default:
		m.cancel(wait, m.chance(0.3))
	}
}

func (m *member) sign(wait time.Duration) {
	m.ask(wait, "sign", func(ctx context.Context) error {
		subscription, err := m.stack.Subscriptions.Get(ctx, m.name, m.terms.No)
		if err != nil {
			return err
		}
		return errorOf(m.stack.Subscriptions.SignURL(ctx, &subscription, channel.Signer{}))
	})
}

// payByLink has the buyer open the invoice's link, and pay what it shows.
func (m *member) payByLink(wait time.Duration, in *invoice) {
	w, c := m.world, pick(m.world, m.channels...)
	w.after(wait, func() {
		if in.status != billing.InvoiceOpen && w.chance(0.9) {
			return
		}
		typing := w.between(time.Second, 20*time.Second)
		if w.chance(0.03) {
			typing = w.between(29*time.Minute, 31*time.Minute)
			m.payByLink(w.between(0, 35*time.Minute), in)
		}
		if w.chance(0.05) {
			m.disturb(typing+w.between(-time.Second, time.Second), in.ID)
		}
		w.request(0, "pay", in.ID, func(ctx context.Context) error {
			order, err := w.stack.Subscriptions.Pay(ctx, m.seller(), in.ID, payment.Request{Method: c.code}, func(payment.Terms) error { return nil })
			if p := order.Live(); err == nil && p != nil && c.trades[p.Trade.No] != nil {
				w.after(typing, func() { c.pay(c.trades[p.Trade.No]) })
			}
			return err
		})
	})
}

// respond is what the buyer does on being told of an invoice.
func (m *member) respond(kind payment.EventType, in *invoice) {
	w, charged := m.world, m.terms.Renewal != billing.ByLink && in.Kind == billing.PlanInvoice
	switch {
	case kind != payment.EventInvoiceOpened:
		if m.loyal || w.chance(0.6) {
			m.payByLink(w.between(0, 12*time.Hour), in)
		}
	case charged && in.first:
		m.payByLink(w.between(0, 20*time.Hour), in)
	case charged && w.chance(0.9):
		if m.shown.Mandate != nil && m.shown.Mandate.Status != billing.MandateActive && w.chance(0.5) {
			m.sign(w.between(0, 6*day))
		}
	case !m.loyal && w.chance(0.06):
		m.payByLink(in.LapsesAt.Sub(w.now())-w.between(0, 20*time.Second), in)
	case m.loyal || w.chance(0.85):
		m.payByLink(w.between(0, max(in.DueAt.Sub(w.now()), time.Minute)), in)
	}
	if kind == payment.EventInvoiceOpened && w.chance(0.05) {
		m.disturb(w.between(0, 7*day), in.ID)
	}
}
