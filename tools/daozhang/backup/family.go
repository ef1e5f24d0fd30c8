package backup

import (
	"context"
	"slices"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/credits"
	"daozhang/shared/app/erasure"
	"daozhang/shared/app/history"
	"daozhang/shared/app/journal"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// A family is a record that has changed, all that is written in one transaction with it, and so on through any other
// record that has changed. It ends at one that has not, whose copy is whole already.
type family struct {
	found    reading
	versions map[string]bool
}

// readFamily takes a balance of credits from balances, and adds one that is not there.
func (s Stack) readFamily(ctx context.Context, before *versions, record table.Key, balances reading) (family, error) {
	f, met := family{reading{}, map[string]bool{}}, map[table.Key]bool{}
	for left := []table.Key{record}; len(left) > 0; left = left[1:] {
		key := left[0]
		if met[key] {
			continue
		}
		met[key] = true
		items, known := balances[key]
		if !known {
			var err error
			if items, err = s.query(ctx, key); err != nil {
				return f, err
			}
		}
		f.found[key] = items
		for _, it := range items {
			if it.is("credits") {
				balances[key] = items
			}
			if it.isRecord() {
				f.versions[it.versioned()] = true
			}
			if key.Sort != "" && it.isRecord() && before.hold(it) {
				delete(f.found, key)
				continue
			}
			more, err := s.writtenWith(ctx, before, it)
			if err != nil {
				return f, err
			}
			left = append(left, more...)
		}
	}
	return f, nil
}

// writtenWith lists what a transaction that writes the item may also write. A new kind of record adds its own here.
func (s Stack) writtenWith(ctx context.Context, before *versions, it item) ([]table.Key, error) {
	switch it.kind() {
	case "order":
		return keysOf(orders.Stored, it, withOrder)
	case "trade":
		return keysOf(orders.Trades, it, withTrade)
	case "case":
		return keysOf(cases.Stored, it, func(c *payment.Case) []table.Key {
			if !it.isRecord() {
				return nil // it is the copy of an order's
			}
			return withStream(cases.StreamOf(c.ID))
		})
	case "days":
		return keysOf(reconcile.Stored, it, func(day *reconcile.Day) []table.Key { return withStream(day.Stream(s.Mark)) })
	case "erasure":
		return keysOf(erasure.Stored, it, func(e *erasure.Erasure) []table.Key { return []table.Key{e.TaskID().Key()} })
	case "subscription":
		return keysOf(subscriptions.Stored, it, func(sub *billing.Subscription) []table.Key {
			return append(withStream(sub.ID), partitionOf(subscriptions.InvoiceKey(billing.InvoiceKey{Subscription: sub.ID})))
		})
	case "invoice":
		return keysOf(subscriptions.Invoices, it, withInvoice)
	case "credits":
		account, err := decode(credits.Accounts, it)
		if err != nil {
			return nil, err
		}
		return s.entriesAfter(ctx, &account, before.entries[account.ID])
	case "credit":
		return keysOf(credits.Entries, it, func(entry *billing.Entry) (keys []table.Key) {
			// An entry does not name its merchant. Reading another's order of the same number does no harm.
			for merchant := range before.merchants {
				keys = append(keys, orderKeys(merchant, entry.OrderNo)...)
			}
			return keys
		})
	}
	return nil, nil
}

func keysOf[T any](kind engine.Kind[T], it item, with func(*T) []table.Key) ([]table.Key, error) {
	value, err := decode(kind, it)
	if err != nil {
		return nil, err
	}
	return with(&value), nil
}

// withStream is a record's history and its tasks.
func withStream(stream string) []table.Key {
	return []table.Key{{Partition: history.OfStream(stream).Partitions[0]}, partitionOf(history.Deliver.ID(stream).Key())}
}

func orderKeys(merchant payment.Merchant, orderNo string) []table.Key {
	if orderNo == "" {
		return nil
	}
	return orders.Keys(merchant, orderNo)
}

func withEntries(entries []payment.Entry) (keys []table.Key) {
	for i := range entries {
		keys = append(keys, journal.Entries.Place(&entries[i]).Key)
	}
	return keys
}

func withOrder(order *orders.Record) []table.Key {
	keys := slices.Concat(withStream(order.ID), withEntries(order.Entries()), credits.WrittenWith(&order.Order))
	for _, c := range order.Cases {
		keys = append(keys, cases.Key(order.Merchant, c.ID))
	}
	for _, p := range order.Payments {
		if order.Locator == "" || p.Intent.Method.External() {
			keys = append(keys, orders.TradeKey(order.Merchant, p.Trade))
		}
	}
	if invoice, paysOne := billing.ParseInvoiceID(order.Invoice); paysOne {
		keys = append(keys, subscriptions.Key(invoice.Subscription))
	}
	// The inbox was copied first. With an erased order beside them, no later erasure would find the buyer's notifications.
	if order.Erased() {
		for _, fact := range erasure.FactsOf(&order.Order) {
			keys = append(keys, fact.Key())
		}
	}
	return keys
}

func withTrade(trade *payment.Trade) []table.Key {
	keys := slices.Concat(withStream(trade.ID), withEntries(trade.Entries()))
	for _, refund := range trade.Refunds {
		keys = append(keys, orders.FollowRefund.ID(orders.TradeGroup(trade.Merchant, trade.Ref, refund.OutRefundNo)).Key())
	}
	return append(keys, orderKeys(trade.Merchant, trade.OrderNo)...)
}

func withInvoice(invoice *billing.Invoice) []table.Key {
	keys := orderKeys(invoice.Merchant, invoice.OrderNo)
	for _, open := range invoice.Orders {
		keys = append(keys, orderKeys(invoice.Merchant, open.OrderNo)...)
	}
	return keys
}
