package subscriptions

import (
	"context"
	"slices"
	"strings"

	"daozhang/shared/app/history"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Filter narrows the list of subscriptions. Empty fields match all.
type Filter struct{ UserID, Status string }

// InvoiceFilter narrows the list of invoices. Empty fields match all.
type InvoiceFilter struct{ SubscriptionNo, Status string }

// byStatus is the query of those with the status that was asked for, or with any. It also returns the statuses that it covers.
func byStatus[Status ~string](merchant payment.Merchant, asked string, all []Status, list func(payment.Merchant, Status) string) (table.Query, []Status, error) {
	query := table.Query{Index: table.List, Sharded: true, Descending: true}
	if status := Status(strings.ToUpper(asked)); slices.Contains(all, status) {
		all = []Status{status}
	} else if status != "" {
		return query, nil, payment.InvalidField("status", "must be one of %v", all)
	}
	for _, status := range all {
		query.Partitions = append(query.Partitions, list(merchant, status))
	}
	return query, all, nil
}

// List lists subscriptions, newest first. With both filters, a page can be short.
func (s *Subscriptions) List(ctx context.Context, merchant payment.Merchant, filter Filter, request engine.PageRequest) (list wire.List[wire.Subscription], _ error) {
	query, statuses, err := byStatus(merchant, filter.Status, billing.Statuses, statusList)
	if err != nil {
		return list, err
	}
	if filter.UserID != "" {
		query = table.Query{Index: table.Due, Partitions: []string{userList(merchant, filter.UserID)}, Descending: true}
	}
	page, err := engine.List(ctx, s.Engine.Store, query, request, Stored.Decode)
	list = wire.ListOf(engine.Map(page, wire.SubscriptionOf))
	list.Data = slices.DeleteFunc(list.Data, func(shown wire.Subscription) bool { return !slices.Contains(statuses, shown.Status) })
	return list, err
}

// ListInvoices lists invoices, newest first. By subscription the list is exact, and with both filters a page can be short.
func (s *Subscriptions) ListInvoices(ctx context.Context, merchant payment.Merchant, filter InvoiceFilter, request engine.PageRequest) (list wire.List[wire.Invoice], _ error) {
	query, statuses, err := byStatus(merchant, filter.Status, billing.InvoiceStatuses, invoiceList)
	if err != nil {
		return list, err
	}
	if filter.SubscriptionNo != "" {
		first := InvoiceKey(billing.InvoiceKey{Subscription: billing.Locator(merchant, filter.SubscriptionNo)})
		query = table.Query{Partitions: []string{first.Partition}, Descending: true}
	}
	page, err := engine.List(ctx, s.Engine.Store, query, request, Invoices.Decode)
	list = wire.ListOf(engine.Map(page, wire.InvoiceOf))
	list.Data = slices.DeleteFunc(list.Data, func(shown wire.Invoice) bool { return !slices.Contains(statuses, shown.Status) })
	return list, err
}

// History lists every change of a subscription, oldest first.
func (s *Subscriptions) History(ctx context.Context, merchant payment.Merchant, subscriptionNo string, request engine.PageRequest) (list wire.List[wire.HistoryEntry], _ error) {
	found, err := s.Get(ctx, merchant, subscriptionNo)
	if err != nil {
		return list, err
	}
	page, err := history.List(ctx, s.Engine.Store, found.ID, nil, request)
	return wire.ListOf(engine.Map(page, (*history.Change).Entry)), err
}

// LatestHistory is a subscription's last changes, newest first.
func (s *Subscriptions) LatestHistory(ctx context.Context, of *billing.Subscription, request engine.PageRequest) (wire.List[wire.HistoryEntry], error) {
	query := history.OfStream(of.ID)
	query.Descending = true
	page, err := engine.List(ctx, s.Engine.Store, query, request, history.Changes.Decode)
	return wire.ListOf(engine.Map(page, (*history.Change).Entry)), err
}
