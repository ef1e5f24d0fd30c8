package simulation

import (
	"context"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const (
	checkChannelRules = "a charge keeps to its channel's hours and notice"
	// afterSigning is how long a charge needs no notice, and is not held.
	afterSigning = 12 * time.Hour
)

var (
	declined   = ofBilling(fault("charge declined", 0.1))
	endIgnored = ofBilling(fault("mandate's end succeeds without ending it", 0.1))

	endedInWallet  = ofBilling(path("mandate ended in the wallet"))
	notCarried     = ofBilling(path("plan that a mandate cannot carry"))
	chargeRepeated = ofBilling(path("charge sent again after the channel took it"))
	chargedAtOnce  = ofBilling(path("charge on signing"))
	chargedNoticed = ofBilling(path("renewal charged after WeChat Pay's notice"))
	chargedHeld    = ofBilling(path("renewal charged after WeChat Pay's 24 hours"))
	chargedAlipay  = ofBilling(path("renewal charged in Alipay's window"))
)

// contract is the truth about one mandate.
type contract struct {
	member   *member
	code     string
	terms    billing.MandateTerms
	signedAt time.Time
	ended    bool
	// noticeDay and noticed are the day and the amount of WeChat Pay's last notice. dueDay is when Alipay expects the next charge.
	noticeDay, dueDay int
	noticed           payment.Fen
}

// mandateChannel is an account that also has mandates. The two merchants have one of WeChat Pay's modes each.
type mandateChannel struct {
	port
	c     *channelModel
	b     *business
	rules billing.ChannelRules
	// contracts are by code, which is also the channel's id.
	contracts map[string]*contract
	signed    []*contract
	// charges holds the numbers of the trades that are charges.
	charges map[string]bool
}

func (b *business) openAccounts() {
	modes := []billing.ChannelRules{{LeadDays: 1, Tries: 3, Announce: true, NoticeDays: 2}, {LeadDays: 2, Tries: 3, DelayHours: 24}}
	for i, m := range b.merchants {
		for _, c := range m.channels {
			a := &mandateChannel{port: c.port, c: c, b: b, rules: modes[i], contracts: map[string]*contract{}, charges: map[string]bool{}}
			if c.name == alipayName {
				a.rules = billing.ChannelRules{LeadDays: 2, Tries: 3, Announce: true}
			}
			c.port, b.accounts = a, append(b.accounts, a)
		}
	}
}

func (a *mandateChannel) MandateRules(_ context.Context, terms billing.MandateTerms) (billing.ChannelRules, error) {
	if a.c.name == alipayName && (terms.Amount > 10_000 || terms.Length.Months > 0 && terms.FirstDue.Start().In(beijing).Day() > 28) {
		a.b.count(notCarried)
		return billing.ChannelRules{}, channel.NoMandate("Alipay cannot carry it")
	}
	return a.rules, channel.CheckMandateTerms(terms)
}

// SignURL also plays the buyer, who signs the terms of this link, and may end the mandate later.
func (a *mandateChannel) SignURL(_ context.Context, m *billing.Mandate, _ channel.Signer) (string, error) {
	w, k := a.c.w, &contract{code: m.Code, terms: m.Terms, dueDay: dayNumber(m.Terms.FirstDue.Start())}
	id, _ := billing.SubscriptionOfMandate(m.Code)
	for _, candidate := range a.b.members {
		if billing.Locator(candidate.name, candidate.terms.No) == id {
			k.member = candidate
		}
	}
	w.after(w.between(time.Second, 2*time.Minute), func() {
		if a.contracts[k.code] != nil {
			return
		}
		k.signedAt, a.contracts[k.code], a.signed = w.now().Truncate(time.Second), k, append(a.signed, k)
		if a.hint(k, "signed"); w.chance(0.15) {
			w.after(w.between(0, 90*day), func() {
				w.countIf(!k.ended, endedInWallet)
				a.end(k)
			})
		}
	})
	return "https://sign.example/" + m.Code, nil
}

func (a *mandateChannel) hint(k *contract, text string) {
	a.c.notify(payment.Fact{Trade: payment.TradeRef{Channel: a.c.name, No: k.code}, News: billing.MandateHint(text)})
}

func (a *mandateChannel) end(k *contract) {
	if !k.ended {
		k.ended = true
		a.hint(k, "ended")
	}
}

// QueryMandate at Alipay cannot tell a mandate that has ended from one that was never signed.
func (a *mandateChannel) QueryMandate(ctx context.Context, m *billing.Mandate) (billing.MandateReport, error) {
	code := m.Code
	return call(ctx, a.c, "query mandate", code, func() (billing.MandateReport, error) {
		switch k := a.contracts[code]; {
		case k == nil || k.ended && a.c.name == alipayName:
			return billing.MandateReport{Status: billing.MandatePending}, nil
		case k.ended:
			return billing.MandateReport{Status: billing.MandateEnded}, nil
		default:
			return billing.MandateReport{Status: billing.MandateActive, ChannelID: code, SignedAt: k.signedAt}, nil
		}
	})
}

func (a *mandateChannel) EndMandate(ctx context.Context, m *billing.Mandate) error {
	k := a.contracts[m.ChannelID]
	return errorOf(call(ctx, a.c, "end mandate", k.code, func() (none struct{}, _ error) {
		if !a.b.strikes(endIgnored) {
			a.end(k)
		}
		return none, nil
	}))
}

func (a *mandateChannel) AnnounceCharge(ctx context.Context, m *billing.Mandate, renewal channel.Renewal) error {
	k := a.contracts[m.ChannelID]
	if a.b.stir(); a.b.chance(0.1) {
		// The buyer opens the link just before the charge.
		for _, open := range k.member.shown.OpenInvoices {
			k.member.payByLink(0, a.b.invoices[open.ID])
		}
	}
	return errorOf(call(ctx, a.c, "announce", k.code, func() (none struct{}, _ error) {
		switch now := a.b.now(); {
		case k.ended:
			return none, failure(channel.Refused, "the mandate has ended")
		case a.c.name == alipayName:
			k.dueDay = max(k.dueDay, dayNumber(max(renewal.Due, renewal.FirstTry).Start()))
		case !withinHours(now):
			a.b.violate(checkChannelRules, "the notice of %s is sent at night", k.code)
		case dayNumber(now) > k.noticeDay+4:
			// Any sooner, the last notice stands, and the answer says that this one has been sent.
			k.noticeDay, k.noticed = dayNumber(now), renewal.Amount
		}
		return none, nil
	}))
}

func withinHours(t time.Time) bool { return t.In(beijing).Hour() >= 7 && t.In(beijing).Hour() < 22 }

// Prepare is called between the decision to charge and its commit, which is the moment to race it.
func (a *mandateChannel) Prepare(ctx context.Context, request payment.Request, description string) (payment.Intent, error) {
	intent, err := a.port.Prepare(ctx, request, description)
	if a.b.stir(); request.Method.Charges() {
		intent.CreatedOnScan = false
		if m, w := a.contracts[request.Mandate].member, a.c.w; w.chance(0.12) && len(m.shown.OpenInvoices) > 0 {
			m.disturb(w.between(0, pick(w, 0, 200*time.Millisecond, 3*time.Second, day)), m.shown.OpenInvoices[0].ID)
		}
	}
	return intent, err
}

func (a *mandateChannel) Create(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	a.b.watchCollection(order, p)
	if !p.Intent.Method.Charges() {
		return a.port.Create(ctx, order, p)
	}
	w, k, s, no, amount, expiry := a.c.w, a.contracts[p.Intent.Mandate], a.c.owner.storyOf[order.No], p.Trade.No, order.Amount, order.ExpiresAt
	taken := channel.Charged(order, "")
	return call(ctx, a.c, "charge", no, func() (none channel.Created, _ error) {
		fresh := w.now().Sub(k.signedAt) < afterSigning
		switch t := a.c.trades[no]; {
		case t != nil && t.closed:
			return none, failure(channel.Refused, "the trade has closed")
		case t != nil:
			w.count(chargeRepeated)
			return taken, nil
		case k.ended || !fresh && !a.allows(k, amount), a.c.name == alipayName && w.strikes(declined):
			return none, failure(channel.Refused, "the charge is refused")
		}
		t, hold := a.c.openTrade(s, no, a.c.appID, amount, expiry), w.between(0, 3*time.Second)
		if t.unscanned, a.charges[no] = false, true; !fresh {
			hold += time.Duration(a.rules.DelayHours) * time.Hour
		}
		if w.chance(0.5) {
			t.jammedUntil = w.elapsed + hold
		}
		w.after(hold, func() { a.take(k, t, fresh) })
		return taken, nil
	})
}

// allows is the channel's window for a renewal.
func (a *mandateChannel) allows(k *contract, amount payment.Fen) bool {
	switch today := dayNumber(a.b.now()); {
	case !withinHours(a.b.now()):
		return false
	case a.c.name == alipayName:
		return k.dueDay-5 <= today && today <= k.dueDay
	case a.rules.Announce:
		return k.noticeDay+2 <= today && today <= k.noticeDay+4 && amount <= k.noticed
	}
	return true
}

// take ends a charge. One that the channel has taken on may land even though its mandate has ended since.
func (a *mandateChannel) take(k *contract, t *trade, fresh bool) {
	w := a.c.w
	switch {
	case !t.open():
	case k.ended && w.chance(0.5) || a.c.hints && w.strikes(declined):
		if t.closed = true; a.c.hints {
			a.c.notify(payment.Fact{Trade: t.ref(), News: payment.PaymentHint("declined")})
		}
	default:
		a.c.pay(t)
		w.countIf(fresh, chargedAtOnce)
		w.countIf(!fresh && a.rules.NoticeDays > 0, chargedNoticed)
		w.countIf(!fresh && a.rules.DelayHours > 0, chargedHeld)
		w.countIf(!fresh && a.c.name == alipayName, chargedAlipay)
	}
}
