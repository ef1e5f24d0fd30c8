package simulation

import (
	"slices"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// The checks in this file run at every write and every call. They know only the events, the orders and the channels' truth.

const (
	checkChargedOnce = "a period is charged at most once"
	checkGrantedOnce = "an invoice is granted exactly once, for money that is there"
	checkCancelled   = "nothing is charged after a cancellation"
	checkReminded    = "no charge comes without a reminder, or for more than it said"
	checkSigned      = "a charge is within what the buyer signed"
	checkTried       = "a renewal under a mandate is charged"
	checkPrice       = "an invoice is for its plan's price"
)

var (
	renewalPaid     = ofBilling(path("renewal paid"))
	trialBegun      = ofBilling(path("trial"))
	forgiven        = ofBilling(path("period forgiven"))
	upgradePaid     = ofBilling(path("upgrade paid"))
	upgradeUndone   = ofBilling(path("upgrade undone"))
	paidInGrace     = ofBilling(path("renewal paid after its period began"))
	paidAfterFailed = ofBilling(path("invoice paid after a charge failed"))
	lapsed          = ofBilling(path("subscription ends unpaid"))
)

// invoice is one as it was issued, and what has become of it.
type invoice struct {
	*wire.Invoice
	member *member
	status billing.InvoiceStatus
	// first means that it begins its subscription, so the buyer is there and needs no reminder.
	first      bool
	remindedAt time.Time
	reminded   payment.Fen
	orders     []*story
	declined   bool
	// paidBy is the trade whose money it kept, and granted means that the merchant has heard so.
	paidBy  *trade
	granted bool
}

func (in *invoice) plan() billing.Plan { return catalogue[in.Lines[0].Description] }

func (b *business) watchWrite(c *commit, _ table.Write) func(error) {
	return func(err error) {
		if err != nil {
			return
		}
		if b.sweepBy(c.due); c.fact != nil {
			b.stream(intake.FactID(*c.fact))
		}
		for i := range c.events {
			b.watchNews(&c.events[i])
		}
		for _, o := range c.orders {
			b.watchBilledOrder(o)
		}
		if c.account != nil {
			b.wallets[c.account.ID].watchMoves(c.account, c.moves)
		}
	}
}

func (b *business) watchBilledOrder(o *payment.Order) {
	m := b.merchant(o.Merchant)
	for i := range o.Payments {
		m.ledger.bound[o.Payments[i].Trade] = true
	}
	for _, r := range o.Refunds {
		m.ledger.refundStatus[refundKey{o.Payments[r.Payment].Trade, r.OutNo}] = r.Status
	}
	if m.storyOf[o.No] == nil {
		m.storyOf[o.No] = &story{}
		if in := b.invoices[o.Invoice]; in != nil {
			if in.orders = append(in.orders, m.storyOf[o.No]); o.Payment.Method.Charges() {
				b.watchCharge(in, o)
			}
		}
	}
	m.storyOf[o.No].order = o
}

// watchCharge sees the commit that decides to charge.
func (b *business) watchCharge(in *invoice, o *payment.Order) {
	m, now := in.member, b.now()
	a := m.at(o.Payment.Method.Channel()).port.(*mandateChannel)
	k := a.contracts[o.Payment.Mandate]
	fresh := now.Sub(k.signedAt) < afterSigning
	switch {
	case !m.cancelledAt.IsZero() || m.shown.Status == billing.Paused:
		b.violate(checkCancelled, "order %s charges %s, which is %s; its cancellation was acknowledged at %s", o.No, m.terms.No, m.shown.Status, m.cancelledAt)
	case in.status != billing.InvoiceOpen:
		b.violate(checkChargedOnce, "order %s charges an invoice that is %s", o.No, in.status)
	case in.Kind != billing.PlanInvoice || o.Amount > k.terms.Amount || lengthOf(in.plan()) != k.terms.Length:
		b.violate(checkSigned, "order %s charges %d fen for %s, and the buyer signed %+v", o.No, o.Amount, in.Lines[0].Description, k.terms)
	case !in.first && (o.Amount > in.reminded || !fresh && dayNumber(now) <= dayNumber(in.remindedAt)):
		b.violate(checkReminded, "order %s charges %d fen, after a reminder of %d at %s", o.No, o.Amount, in.reminded, in.remindedAt)
	case !fresh && (!withinHours(now) || a.rules.NoticeDays > 0 && (k.noticeDay == 0 || dayNumber(now) < k.noticeDay+2)):
		b.violate(checkChannelRules, "order %s is charged on day %d, and the last notice was on day %d", o.No, dayNumber(now), k.noticeDay)
	}
}

// watchCollection sees each call that makes a trade. While a charge may take an invoice's money, nothing else may.
func (b *business) watchCollection(o *payment.Order, p *payment.Payment) {
	in := b.invoices[o.Invoice]
	if in == nil || in.status != billing.InvoiceOpen {
		return
	}
	for _, s := range in.orders {
		if s.order.No == o.No || !p.Intent.Method.Charges() && !s.order.Payment.Method.Charges() {
			continue
		}
		// A call may come a moment after its own order has ended, and its money then goes back.
		if late := in.member.storyOf[o.No].order.Status != payment.OrderWaiting; !late && slices.ContainsFunc(s.trades, (*trade).open) {
			b.violate(checkChargedOnce, "order %s collects while order %s can still take money", o.No, s.order.No)
		}
	}
}

func (b *business) watchNews(e *event) {
	owner := b.merchant(e.Merchant)
	owner.ledger.byID[e.ID] = e
	if c := e.data.Case; c != nil && e.Type == payment.EventCaseOpened {
		owner.ledger.told[news{e.Type, string(c.Kind) + " " + c.OutTradeNo}]++
	}
	if e.data.Subscription == nil || e.data.Order != nil {
		return
	}
	m := b.memberOf[[2]string{string(e.Merchant), e.data.Subscription.SubscriptionNo}]
	m.shown = e.data.Subscription
	b.note(string(e.Type), m.terms.No, m.shown.PlanNo)
	switch {
	case e.Type == payment.EventSubscriptionResumed:
		m.resumed()
	case e.Type == payment.EventSubscriptionCanceled:
		b.countIf(m.shown.CancelReason == billing.EndedUnpaid, lapsed)
	case e.Type == payment.EventSubscriptionActivated && e.data.Invoice == nil:
		b.count(trialBegun)
		m.beginAt(m.shown.CurrentPeriodStart.Add(time.Duration(catalogue[m.terms.PlanNo].TrialDays) * day))
	case e.data.Invoice != nil:
		m.watchInvoice(e.Type, e.data.Invoice)
	}
}

func (m *member) watchInvoice(kind payment.EventType, shown *wire.Invoice) {
	in := m.b.invoices[shown.ID]
	if in == nil {
		in = m.watchIssue(shown)
	}
	ends := kind == payment.EventInvoicePaid || kind == payment.EventInvoiceVoided
	if shown.Amount != in.Amount || ends && in.status != billing.InvoiceOpen {
		m.violate(checkGrantedOnce, "%s of %d fen for %s, which was for %d and is %s", kind, shown.Amount, in.ID, in.Amount, in.status)
	}
	switch kind {
	case payment.EventRenewalUpcoming:
		in.remindedAt, in.reminded = m.now(), shown.Amount
	case payment.EventInvoicePaid:
		in.status = billing.InvoicePaid
		m.watchGrant(in, shown)
	case payment.EventInvoiceVoided:
		in.status = billing.InvoiceVoid
		m.countIf(in.Kind == billing.UpgradeInvoice, upgradeUndone)
		if covered := m.shown.CoveredThrough; in.ID == m.voided && in.Kind == billing.PlanInvoice && covered != nil && !in.first && m.shown.Status != billing.Canceled && covered.Equal(in.PeriodEnd) && !covered.Equal(paidThrough(m.shown)) {
			m.count(forgiven)
			m.cover(in, in.PeriodStart, in.PeriodEnd)
		}
	case payment.EventInvoiceOpened, payment.EventSubscriptionPastDue, payment.EventInvoicePaymentFailed:
		in.declined = in.declined || kind == payment.EventInvoicePaymentFailed
		m.watchUntried(in, shown)
		m.respond(kind, in)
	default:
	}
}

// watchUntried wants a try by the day after the due day, unless the mandate came late or something stood in the way.
func (m *member) watchUntried(in *invoice, shown *wire.Invoice) {
	mandate := m.shown.Mandate
	chargeable := in.Kind == billing.PlanInvoice && mandate != nil && mandate.Status == billing.MandateActive && !mandate.Ending && mandate.SignedAt.Add(4*day).Before(in.CreatedAt)
	unhindered := in.DueAt.Sub(in.CreatedAt) > 4*day && m.b.troubledUntil.Before(in.CreatedAt) && shown.ChargeFailure == ""
	if chargeable && unhindered && in.orders == nil && m.now().Sub(in.DueAt) >= day {
		m.violate(checkTried, "%s was due at %s, and mandate %s has not been tried", in.ID, in.DueAt, mandate.Code)
	}
}

func paidThrough(s *wire.Subscription) time.Time {
	if s.PaidThrough == nil {
		return time.Time{}
	}
	return *s.PaidThrough
}

func (m *member) watchIssue(shown *wire.Invoice) *invoice {
	in := &invoice{Invoice: shown, member: m, status: billing.InvoiceOpen, first: m.next.IsZero()}
	m.b.invoices[in.ID] = in
	m.b.stir()
	switch {
	case in.Kind == billing.UsageInvoice:
		m.watchUsageInvoice(shown)
	case in.Kind != billing.PlanInvoice:
	case in.Amount != in.plan().Amount:
		m.violate(checkPrice, "%s is for %d fen of plan %s", in.ID, in.Amount, in.plan().No)
	case !m.cancelledAt.IsZero():
		m.violate(checkCancelled, "%s is issued, though %s was cancelled at %s", in.ID, m.terms.No, m.cancelledAt)
	case !in.first && (!in.PeriodStart.Equal(m.next) || in.PeriodStart.Sub(m.now()) > 5*day):
		m.violate(checkPeriods, "%s is issued for a period from %s, and %s is covered through %s", in.ID, in.PeriodStart, m.terms.No, m.next)
	}
	return in
}

func (m *member) watchGrant(in *invoice, shown *wire.Invoice) {
	paidAt := shown.CreatedAt.Truncate(time.Second)
	if in.Amount > 0 {
		s := m.storyOf[shown.OrderNo]
		i := slices.IndexFunc(s.trades, func(t *trade) bool { return t.paid() && t.amount == in.Amount && t.paidAt.Equal(shown.PaidAt) })
		if i < 0 {
			m.violate(checkGrantedOnce, "%s is paid by order %s, for which the channels have no such money", in.ID, shown.OrderNo)
			return
		}
		in.paidBy, paidAt = s.trades[i], s.trades[i].paidAt
	}
	m.countIf(in.Kind == billing.UpgradeInvoice, upgradePaid)
	m.countIf(in.declined, paidAfterFailed)
	switch {
	case in.Kind != billing.PlanInvoice:
		return
	case !m.cancelledAt.IsZero():
		m.violate(checkCancelled, "%s is paid, though %s was cancelled at %s", in.ID, m.terms.No, m.cancelledAt)
	case in.first:
		m.beginAt(paidAt)
	default:
		m.count(renewalPaid)
		m.countIf(paidAt.After(in.PeriodStart), paidInGrace)
	}
	m.cover(in, shown.PeriodStart, shown.PeriodEnd)
}
