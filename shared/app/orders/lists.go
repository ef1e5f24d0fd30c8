package orders

import (
	"context"
	"errors"

	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// readsPerPage bounds a page whose filters no one index serves. It ends early, with a cursor.
const readsPerPage = 10

// Find lists orders, newest first: by when they were paid if the filter asks about that and names no user, and otherwise by creation.
// An index only says where to look. Each order is read, and shown if it matches as it now stands.
func (s *Orders) Find(ctx context.Context, merchant payment.Merchant, filter Filter, request engine.PageRequest) (wire.List[wire.Order], error) {
	switch {
	case filter.TradeNo != "" || filter.TransactionID != "":
		return s.ofPayment(ctx, merchant, filter)
	case filter.UserID != "":
		page, err := s.ofUser(ctx, merchant, filter, request)
		return listOf(page, false), err
	}
	list := s.byCreation
	if !filter.Paid.open() {
		list = s.byPayment
	}
	incomplete, stateErr := s.backfilling(ctx)
	page, err := list(ctx, merchant, filter, request)
	return listOf(page, incomplete), errors.Join(stateErr, err)
}

func listOf[T any](page engine.Page[T], incomplete bool) wire.List[T] {
	list := wire.ListOf(page.Items, page.Next)
	list.PreviousCursor, list.Incomplete = page.Previous, incomplete
	return list
}

func (f Filter) admits(o *payment.Order) bool {
	credited := o.Credited()
	paidThen := f.Paid.open() || credited != nil && f.Paid.has(credited.Receipt.PaidAt)
	return paidThen && f.Created.has(o.CreatedAt) && matches(f.Status, o.Status) && matches(f.Channel, channelOf(o)) && matches(f.UserID, o.UserID)
}

func (s *Orders) ofPayment(ctx context.Context, merchant payment.Merchant, filter Filter) (list wire.List[wire.Order], _ error) {
	var keys []payment.EntryKey
	if filter.TransactionID != "" {
		keys = s.entryKeys(merchant, payment.EntryPayment, filter.TransactionID)
	}
	entries, err := journal.Find(ctx, s.Engine.Store, keys)
	if err != nil {
		return list, err
	}
	found, err := s.behind(ctx, merchant, nil, filter.TradeNo, entries, filter)
	return wire.ListOf(found.Orders, ""), err
}

func (s *Orders) ofUser(ctx context.Context, merchant payment.Merchant, filter Filter, request engine.PageRequest) (engine.Page[wire.Order], error) {
	query := filter.Created.newestFirst(table.List, byTime)
	query.Partitions, query.Sharded = []string{userList(merchant, filter.UserID)}, false
	return engine.Select(ctx, s.Engine.Store, query, request, readsPerPage, s.pickOrders(ctx, merchant, filter, query.Index))
}

func (s *Orders) byCreation(ctx context.Context, merchant payment.Merchant, filter Filter, request engine.PageRequest) (engine.Page[wire.Order], error) {
	query, store := filter.Created.newestFirst(table.Due, listTime), s.Engine.Store
	for _, status := range among(filter.Status, Statuses) {
		for _, channel := range among(filter.Channel, s.Channels) {
			query.Partitions = append(query.Partitions, orderList(merchant, status, channel))
		}
		if filter.Channel == "" && (status == payment.OrderWaiting || status == payment.OrderClosed) {
			query.Partitions = append(query.Partitions, orderList(merchant, status, ""))
		}
	}
	if matches(filter.Status, payment.OrderWaiting) {
		store = withYoung{store, merchant, s.Engine.Now()}
	}
	return engine.Select(ctx, store, query, request, readsPerPage, s.pickOrders(ctx, merchant, filter, query.Index))
}

// pickOrders is for hits that are orders.
func (s *Orders) pickOrders(ctx context.Context, merchant payment.Merchant, filter Filter, index table.Index) func([]table.Item) (map[string]wire.Order, error) {
	return func(hits []table.Item) (map[string]wire.Order, error) {
		keys, picked := make([]table.Key, len(hits)), map[string]wire.Order{}
		for i := range hits {
			keys[i] = hits[i].Key
		}
		items, err := s.Engine.Store.GetAll(ctx, keys)
		for i := 0; err == nil && i < len(hits); i++ {
			if it, found := items[keys[i]]; found {
				var record Record
				if record, err = Stored.Decode(it); record.Merchant == merchant && filter.admits(&record.Order) {
					picked[hits[i].In(index).Sort] = wire.OrderOf(&record.Order)
				}
			}
		}
		return picked, err
	}
}

func (s *Orders) byPayment(ctx context.Context, merchant payment.Merchant, filter Filter, request engine.PageRequest) (engine.Page[wire.Order], error) {
	query := filter.Paid.newestFirst(table.List, byTime)
	if matches(filter.Status, payment.OrderPaid) || filter.Status == payment.OrderRefunded {
		for _, channel := range among(filter.Channel, s.Channels) {
			query.Partitions = append(query.Partitions, journal.PaidList(merchant, channel))
		}
	}
	return selectEntries(ctx, s, merchant, query, request, func(key string, o *payment.Order) (wire.Order, bool) {
		// An order that was paid twice is listed by the payment which it was credited with.
		return wire.OrderOf(o), filter.admits(o) && key == table.ByTime(o.Credited().Receipt.PaidAt, o.No)
	})
}

// FindRefunds lists the refunds of a merchant's orders, newest first.
func (s *Orders) FindRefunds(ctx context.Context, merchant payment.Merchant, filter RefundFilter, request engine.PageRequest) (wire.List[wire.ListedRefund], error) {
	query := filter.Created.newestFirst(table.Due, byTime)
	for _, status := range among(filter.Status, RefundStatuses) {
		for _, channel := range among(filter.Channel, s.Channels) {
			query.Partitions = append(query.Partitions, journal.RefundList(merchant, status, channel))
		}
	}
	incomplete, stateErr := s.backfilling(ctx)
	page, err := selectEntries(ctx, s, merchant, query, request, func(key string, o *payment.Order) (listed wire.ListedRefund, _ bool) {
		_, index := journal.Listed(key)
		if index >= len(o.Refunds) {
			return listed, false
		}
		r := &o.Refunds[index]
		listed = wire.ListedRefund{OrderNo: o.No, Refund: wire.RefundOf(o, r)}
		listed.Channel = o.Payments[r.Payment].Trade.Channel
		return listed, matches(filter.Status, r.Status) && filter.Created.has(r.CreatedAt)
	})
	return listOf(page, incomplete), errors.Join(stateErr, err)
}

// selectEntries reads a page of one of the journal's lists. Its keys name their orders, so the entries are not read.
func selectEntries[T any](ctx context.Context, s *Orders, merchant payment.Merchant, query table.Query, request engine.PageRequest, show func(key string, o *payment.Order) (_ T, belongs bool)) (engine.Page[T], error) {
	return engine.Select(ctx, s.Engine.Store, query, request, readsPerPage, func(hits []table.Item) (map[string]T, error) {
		numbers, picked := make([]string, len(hits)), map[string]T{}
		for i := range hits {
			numbers[i], _ = journal.Listed(hits[i].In(query.Index).Sort)
		}
		orders, err := s.GetAll(ctx, merchant, numbers)
		for i := range hits {
			if order, found := orders[numbers[i]]; found {
				key := hits[i].In(query.Index).Sort
				if value, belongs := show(key, order); belongs {
					picked[key] = value
				}
			}
		}
		return picked, err
	})
}
