package orders

import (
	"context"
	"slices"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// clockSlack is more than lies between a decision and its change's stamp, or between two machines' clocks.
const clockSlack = 2 * time.Second

// describe shows changes with the money that each was about. A change does not store that, so it is taken from
// the fact that caused it, or else from the order. Where neither makes it certain, it is left out.
func describe(ctx context.Context, store table.Store, order *payment.Order, page engine.Page[history.Change]) (wire.List[wire.HistoryEntry], error) {
	var keys []table.Key
	for _, change := range page.Items {
		if change.Fact != "" {
			keys = append(keys, change.Fact.Key())
		}
	}
	facts, err := store.GetAll(ctx, keys)
	d := describer{order: order, requested: map[int]bool{}}
	return wire.ListOf(engine.Map(page, func(change *history.Change) wire.HistoryEntry {
		entry := change.Entry()
		if it, found := facts[change.Fact.Key()]; !found {
			d.decision(&entry)
		} else if record, unreadable := intake.Decode(it); unreadable == nil {
			d.fact(&entry, record.Fact)
		}
		return entry
	})), err
}

type describer struct {
	order *payment.Order
	// requested are the refunds whose request has been met.
	requested map[int]bool
}

func (d describer) fact(entry *wire.HistoryEntry, fact payment.Fact) {
	entry.OutTradeNo = fact.Trade.No
	if paid := fact.Paid(); paid != nil {
		entry.Amount, entry.Currency = paid.Amount, paid.Currency
	}
	if report := fact.Refund(); report != nil {
		d.nameRefund(entry, func(r payment.Refund) bool {
			return r.OutNo == report.OutRefundNo && d.order.Payments[r.Payment].Trade == fact.Trade
		})
		entry.RefundStatus = report.Status
	}
}

func (d describer) decision(entry *wire.HistoryEntry) {
	switch entry.Action {
	case payment.Open{}.Action():
		entry.Amount, entry.Currency = d.order.Amount, payment.CNY
	case payment.RequestRefund{}.Action():
		d.request(entry)
	case payment.BeginRefundCall{}.Action():
		d.nameRefund(entry, beingSentAt(entry.At))
	case payment.FinishRefundCall{}.Action():
		// A refund that the channel never took, and that nobody withdrew, was ended by the answer to its last call.
		if r := d.nameRefund(entry, beingSentAt(entry.At)); r != nil && r.Status == payment.RefundClosed && r.ChannelID == "" && !r.Withdrawn && !r.LastCall.After(entry.At) {
			entry.RefundStatus = r.Status
		}
	case payment.ReleaseWithdrawn{}.Action():
		d.nameRefund(entry, func(r payment.Refund) bool { return r.Withdrawn && r.Status == payment.RefundClosed })
		entry.RefundStatus = payment.RefundClosed
	}
}

// request finds the refund that was made last before the change was stamped, by the same clock.
func (d describer) request(entry *wire.HistoryEntry) {
	var made *payment.Refund
	for i, r := range d.order.Refunds {
		if r.Origin == payment.RefundByMerchant && !d.requested[i] && !r.CreatedAt.After(entry.At) && (made == nil || r.CreatedAt.After(made.CreatedAt)) {
			made = &d.order.Refunds[i]
		}
	}
	if made != nil {
		d.requested[made.Index] = true
		d.nameRefund(entry, func(r payment.Refund) bool { return r.Index == made.Index })
	}
}

func beingSentAt(at time.Time) func(payment.Refund) bool {
	return func(r payment.Refund) bool {
		return r.CreatedAt.Before(at.Add(clockSlack)) && r.LastCall.After(at.Add(-clockSlack))
	}
}

// nameRefund puts the refund that fits on entry, and returns it, unless there are none or several.
func (d describer) nameRefund(entry *wire.HistoryEntry, fits func(payment.Refund) bool) *payment.Refund {
	i := slices.IndexFunc(d.order.Refunds, fits)
	if i < 0 || slices.ContainsFunc(d.order.Refunds[i+1:], fits) {
		return nil
	}
	shown := wire.RefundOf(d.order, &d.order.Refunds[i])
	entry.OutTradeNo, entry.RefundNo, entry.Amount, entry.Currency = shown.OutTradeNo, shown.RefundNo, shown.Amount, shown.Currency
	return &d.order.Refunds[i]
}
