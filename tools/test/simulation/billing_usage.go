package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/app/usage"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const checkUsage = "billed usage equals accepted usage"

var (
	usageUnindexed = ofBilling(fault("usage event missing from the index when it is first counted", 0.03))

	usageCopied   = ofBilling(path("usage event sent again"))
	usageLate     = ofBilling(path("usage event of an earlier period"))
	usageEnded    = ofBilling(path("usage event of a subscription that has ended"))
	usagePaused   = ofBilling(path("usage event of a subscription that is paused"))
	usageRejected = ofBilling(path("usage event rejected"))
	usageAddedOn  = ofBilling(path("second usage invoice for one period"))
)

var tokenMeter = []billing.Meter{{Name: "tokens", Tiers: []billing.Tier{{UpTo: new(int64(1000)), Per: 1}, {UpTo: new(int64(5000)), Amount: 3, Per: 7}, {Amount: 1, Per: 2}}}}

// tokenPrice is that of tokenMeter, worked in fourteenths of a fen.
func tokenPrice(tokens int64) payment.Fen {
	return payment.Fen((6*(min(max(tokens, 1000), 5000)-1000) + 7*max(tokens-5000, 0)) / 14)
}

// metering is a subscription's usage as its merchant sent it, and as its invoices billed it.
type metering struct {
	sent     []usage.Incoming
	accepted map[string]int64
	billed   int64
	// inPeriod is what the invoices of each period have billed, by its start and end.
	inPeriod map[[2]int64]int64
}

func (m *member) castUsage(life time.Duration) {
	for range 2 + m.random.IntN(8) {
		m.after(m.between(0, life+pick(m.world, 0, 45*day)), m.use)
	}
	// Events are most easily lost, or counted twice, between a period's end and its invoice.
	m.after(m.between(time.Hour, life), func() {
		if m.shown != nil && m.shown.CurrentPeriodEnd != nil {
			for range 3 {
				m.after(m.shown.CurrentPeriodEnd.Sub(m.now())+m.between(-5*time.Minute, 70*time.Minute), m.use)
			}
		}
	})
}

func (m *member) use() {
	if !m.stormy() {
		return
	}
	var batch []usage.Incoming
	for range 1 + m.random.IntN(4) {
		event := billing.UsageEvent{ID: fmt.Sprint(m.terms.No, "-", len(m.sent)), SubscriptionNo: m.terms.No, Meter: "tokens", Quantity: 1 + m.random.Int64N(3000)}
		if m.chance(0.6) {
			event.At = m.now().Add(5*time.Minute - m.between(0, pick(m.world, 10*time.Minute, 2*time.Hour, 37*day)))
		}
		m.sent = append(m.sent, usage.Incoming{Event: event})
		batch = append(batch, m.sent[len(m.sent)-1])
	}
	if m.chance(0.5) {
		batch = append(batch, pick(m.world, m.sent...))
	}
	m.report(batch)
}

// resendUsage sends all events once more, so that each has had a definite answer.
func (m *member) resendUsage() {
	if m.sent != nil {
		m.report(m.sent)
	}
}

func (m *member) report(batch []usage.Incoming) {
	m.request(0, "usage", m.terms.No, func(ctx context.Context) error {
		receipt, err := m.stack.Usage.Accept(ctx, m.seller(), batch)
		if err != nil {
			return err
		}
		m.countIf(receipt.Duplicates > 0, usageCopied)
		m.countIf(len(receipt.Rejected) > 0, usageRejected)
		for i := range batch {
			if !slices.ContainsFunc(receipt.Rejected, func(r wire.RejectedUsage) bool { return r.Index == i }) {
				m.accept(batch[i].Event)
			}
		}
		return nil
	})
}

func (m *member) accept(event billing.UsageEvent) {
	if m.accepted == nil {
		m.accepted = map[string]int64{}
	}
	if m.accepted[event.ID] == 0 {
		start := m.shown.CurrentPeriodStart
		m.countIf(start != nil && !event.At.IsZero() && event.At.Before(*start), usageLate)
		m.countIf(m.shown.Status == billing.Canceled, usageEnded)
		m.countIf(m.shown.Status == billing.Paused, usagePaused)
	}
	m.accepted[event.ID] = event.Quantity
}

// lags hides an entry only from the first query that covers it, which is as much as counting twice can mend.
func (b *business) lags(entry table.Item) bool {
	first := !b.indexed[entry.List.Sort]
	b.indexed[entry.List.Sort] = true
	return first && b.strikes(usageUnindexed)
}

func (m *member) watchUsageInvoice(shown *wire.Invoice) {
	if m.inPeriod == nil {
		m.inPeriod = map[[2]int64]int64{}
	}
	period, more := [2]int64{shown.PeriodStart.UnixMilli(), shown.PeriodEnd.UnixMilli()}, *shown.Lines[0].Quantity
	before, again := m.inPeriod[period]
	if want := tokenPrice(before+more) - tokenPrice(before); shown.Amount != want {
		m.violate(checkPrice, "%s bills %d tokens on top of %d for %d fen, and they cost %d", shown.ID, more, before, shown.Amount, want)
	}
	m.countIf(again, usageAddedOn)
	m.inPeriod[period], m.billed = before+more, m.billed+more
}

func (m *member) auditUsage() {
	var accepted int64
	for _, quantity := range m.accepted {
		accepted += quantity
	}
	if accepted != m.billed {
		m.violate(checkUsage, "%s of %s had %d tokens accepted, and %d billed", m.terms.No, m.name, accepted, m.billed)
	}
}
