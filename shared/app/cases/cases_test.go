package cases_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"

	"daozhang/shared/app"
	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/tools/test/memstore"
)

type countingStore struct {
	table.Store
	reads atomic.Int32
}

func (s *countingStore) Get(ctx context.Context, key table.Key) (table.Item, error) {
	s.reads.Add(1)
	return s.Store.Get(ctx, key)
}

func (s *countingStore) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	s.reads.Add(1)
	return s.Store.GetAll(ctx, keys)
}

func TestAPageOfCasesReadsItsOrdersInOneBatch(t *testing.T) {
	const count = 30
	ctx, store := t.Context(), &countingStore{Store: memstore.New()}
	a := app.New(engine.New(store, nil, slog.New(slog.DiscardHandler)), payment.Policy{}, nil, "")
	for i := range count {
		record := a.Orders.NewRecord(payment.DefaultMerchant, payment.Terms{No: fmt.Sprint("A", i)}, "")
		c := payment.Case{ID: fmt.Sprint("case_", i), Merchant: record.Merchant, OrderNo: record.No, Kind: payment.CaseStuck}
		if err := store.Write(ctx, table.Write{Item: orders.Stored.Item(&record)}, table.Write{Item: cases.Stored.Item(&c)}); err != nil {
			t.Fatal(err)
		}
	}
	list, err := a.Cases.List(ctx, access.Caller{Merchant: payment.DefaultMerchant, Role: access.Support}, cases.Filter{}, engine.PageRequest{Limit: count})
	if reads := store.reads.Load(); err != nil || len(list.Data) != count || reads != 2 {
		t.Errorf("listing gave %d cases in %d reads, and %v; want one read of the cases and one of their orders", len(list.Data), reads, err)
	}
}
