package reconcile

import (
	"context"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// checkedBooks shows goods the pages that the match reads, so that the day is read once.
type checkedBooks struct {
	bill.Books
	goods *bill.GoodsCheck
}

func (b checkedBooks) Day(part bill.Part, each func([]payment.Entry)) error {
	return b.Books.Day(part, func(entries []payment.Entry) {
		each(entries)
		b.goods.Take(entries)
	})
}

// goodsRecords is one merchant's bill.Records. It reads the table itself, so it is never behind the day's index.
type goodsRecords struct {
	ctx      context.Context
	orders   *orders.Orders
	merchant payment.Merchant
}

func (r goodsRecords) Grants(wanted []bill.GrantKey) (map[bill.GrantKey]int64, error) {
	keys := make([]table.Key, len(wanted))
	for i, key := range wanted {
		keys[i] = credits.EntryKey(key.Account, billing.TopUp, key.OrderNo)
	}
	entries, err := credits.Entries.GetAll(r.ctx, r.orders.Engine.Store, keys)
	granted := make(map[bill.GrantKey]int64, len(entries))
	for _, entry := range entries {
		granted[bill.GrantKey{Account: entry.Account, OrderNo: entry.Cause}] = entry.Amount
	}
	return granted, err
}

func (r goodsRecords) Invoices(ids []string) (map[string]billing.Invoice, error) {
	var keys []table.Key
	for _, id := range ids {
		if key, wellFormed := billing.ParseInvoiceID(id); wellFormed {
			keys = append(keys, subscriptions.InvoiceKey(key))
		}
	}
	invoices, err := subscriptions.Invoices.GetAll(r.ctx, r.orders.Engine.Store, keys)
	byID := make(map[string]billing.Invoice, len(invoices))
	for _, invoice := range invoices {
		byID[invoice.ID()] = invoice
	}
	return byID, err
}

func (r goodsRecords) Orders(orderNos []string) (map[string]*payment.Order, error) {
	return r.orders.GetAll(r.ctx, r.merchant, orderNos)
}
