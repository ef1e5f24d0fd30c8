package exports_test

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"daozhang/shared/app/orders"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// manyOrders makes up each paid order as it is read, so that they do not count as memory.
type manyOrders struct {
	table.Store
	count int
}

func paidOrder(n int) *orders.Record {
	at, number := time.Date(2027, 1, 1, 0, 0, n, 0, time.UTC), fmt.Sprintf("%020d", n)
	order := payment.NewOrder(accountant.Merchant, payment.Terms{No: number, Amount: 1999, Description: "会员一个月", UserID: "u" + number}, number, number, "https://pay.example/"+number, at)
	order.Locator, order.Status = number, payment.OrderPaid
	order.Payments = []payment.Payment{{
		Trade: payment.TradeRef{Channel: "wechat", No: "DZK3M7QA" + number + "01"}, Biz: payment.BizProcessed, CreatedAt: at,
		Receipt: &payment.Receipt{TransactionID: "42000000" + number, Amount: 1999, Currency: payment.CNY, PaidAt: at},
	}}
	return &orders.Record{Order: order}
}

func (s manyOrders) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	if !slices.Contains(query.Partitions, orders.Stored.Place(paidOrder(0)).Due.Partition) {
		return s.Store.Query(ctx, query, each)
	}
	end := sort.Search(s.count, func(n int) bool {
		return query.Through != "" && orders.Stored.Place(paidOrder(n)).Due.Sort > query.Through
	})
	var hits []table.Item
	for n := max(end-query.Limit, 0); n < end; n++ {
		hits = append(hits, orders.Stored.Place(paidOrder(n)))
	}
	return each(hits)
}

func (s manyOrders) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	items, err := s.Store.GetAll(ctx, keys)
	for _, key := range keys {
		if n, notAnOrder := strconv.Atoi(strings.TrimPrefix(key.Partition, "order#")); notAnOrder == nil {
			items[key] = orders.Stored.Item(paidOrder(n))
		}
	}
	return items, err
}

// BenchmarkOrders includes the time that making up the orders takes.
func BenchmarkOrders(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			o := newOffice(b)
			o.Engine.Store = manyOrders{o.Engine.Store, rows}
			o.measure(b, wire.StartExport{Sheet: "orders"}, rows)
		})
	}
}
