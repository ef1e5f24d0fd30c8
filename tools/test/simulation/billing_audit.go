package simulation

import (
	"context"
	"maps"
	"slices"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const (
	checkFigures  = "the figures equal the subscriptions"
	checkRenews   = "a subscription renews or ends"
	checkGoesBack = "money that paid no invoice goes back, or is a case"
	checkEnded    = "a cancellation ends the mandate at the channel"
)

var (
	lastedTwoYears = ofBilling(path("subscription renews for over 20 months"))
	chargeReturned = ofBilling(path("charge lands after its invoice was voided, and goes back"))
	strayPayment   = ofBilling(path("link paid after its invoice had ended"))
)

// auditFigures reads the figures in no time, so that no subscription changes meanwhile.
func (b *business) auditFigures(owner *merchant) {
	want, yearly := map[billing.Status]int{}, payment.Fen(0)
	for _, status := range billing.Statuses {
		want[status] = 0
	}
	for _, m := range b.members {
		if m.merchant != owner || m.shown == nil {
			continue
		}
		if want[m.shown.Status]++; m.shown.Status != billing.Active && m.shown.Status != billing.PastDue {
			continue
		}
		if plan := catalogue[m.shown.PlanNo]; plan.Interval == billing.Day {
			yearly += plan.Amount * 365 / payment.Fen(plan.IntervalCount)
		} else {
			yearly += plan.Amount * 12 / payment.Fen(lengthOf(plan).Months)
		}
	}
	direct := *b.stack.Subscriptions
	direct.Engine = &engine.Engine{Store: b.store}
	if got := must(direct.Figures(context.Background(), owner.caller(access.Operator))); !maps.Equal(got.ByStatus, want) || got.MonthlyRevenue != yearly/12 {
		b.violate(checkFigures, "%s has %+v, and its events add up to %v and %d fen", owner.name, got, want, yearly/12)
	}
}

// auditRenewing allows the longest grace, and the wait for an order that may still bring money.
func (m *member) auditRenewing() {
	if m.shown == nil || m.shown.Status == billing.Canceled || m.shown.Status == billing.Paused {
		return
	}
	if m.countIf(m.now().Sub(m.shown.CreatedAt) > 610*day, lastedTwoYears); m.now().Sub(m.next) > 17*day {
		m.violate(checkRenews, "%s is %s, and covered only through %s", m.terms.No, m.shown.Status, m.next)
	}
}

func (b *business) auditEnd() {
	for _, m := range b.members {
		if m.auditUsage(); m.shown != nil && m.shown.Status != billing.Canceled {
			b.violate(checkRenews, "%s is %s after its cancellation", m.terms.No, m.shown.Status)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(b.invoices)) {
		b.invoices[id].audit()
	}
	for _, a := range b.accounts {
		for _, k := range a.signed {
			// One that was signed from a link to terms which had been replaced is never charged, and is left to the buyer.
			if s := k.member.stored(); !k.ended && s.Mandate.Code == k.code {
				b.violate(checkEnded, "mandate %s of %s is still in force, and is stored as %+v", k.code, s.No, s.Mandate)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(b.wallets)) {
		b.wallets[id].audit()
	}
}

// audit follows all the money that the channels took for an invoice.
func (in *invoice) audit() {
	m := in.member
	if in.granted != (in.status == billing.InvoicePaid) {
		m.violate(checkGrantedOnce, "%s is %s, and whether the merchant heard that it is paid is %t", in.ID, in.status, in.granted)
	}
	kept := 0
	for _, s := range in.orders {
		for _, t := range s.trades {
			refused := slices.ContainsFunc(s.order.Refunds, func(r payment.Refund) bool { return t.channel.refused[r.OutNo] })
			charge, credited := s.order.Payment.Method.Charges(), s.order.Credited()
			switch {
			case !t.paid():
			case credited != nil && credited.Trade == t.ref():
				kept++
			case len(t.refunds) > 0 && t.refunds[0].amount == t.amount || refused:
				m.countIf(charge, chargeReturned)
				m.countIf(!charge, strayPayment)
			case !charge && slices.ContainsFunc(s.order.Cases, func(c payment.Case) bool { return c.TradeNo == t.no && c.Kind.Uncredited() }):
				m.count(strayPayment)
			default:
				m.violate(checkGoesBack, "trade %s of order %s took %d fen, and invoice %s is %s", t.no, s.order.No, t.amount, in.ID, in.status)
			}
		}
	}
	if kept > 1 || (kept == 1) != (in.paidBy != nil) {
		m.violate(checkChargedOnce, "%s is %s, and has kept the money of %d trades", in.ID, in.status, kept)
	}
}
