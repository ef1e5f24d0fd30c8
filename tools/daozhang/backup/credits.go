package backup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"daozhang/shared/app/credits"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
)

// entriesAfter lists an account's entries from past that number up to its balance. It waits until the index has them all.
func (s Stack) entriesAfter(ctx context.Context, account *billing.Account, number int) (keys []table.Key, _ error) {
	const tries, gap = 300, 100 * time.Millisecond
	store, query := dynamo.New(s.DynamoDB, dynamo.Tables{Ledger: s.Ledger}, slog.New(slog.DiscardHandler)), credits.EntriesAfter(account, number)
	for range tries {
		hits, err := engine.Collect(ctx, store, query)
		if err != nil || len(hits) >= query.Limit {
			for _, hit := range hits {
				keys = append(keys, hit.Key)
			}
			return keys, err
		}
		time.Sleep(gap)
	}
	return nil, errors.New("the list index lacks some entries of credits")
}

// movedBy reports whether an order that was found has an entry which came after its balance was read.
func (s Stack) movedBy(ctx context.Context, before *versions, balances, found reading) (bool, error) {
	for key, read := range balances {
		now, err := s.query(ctx, key)
		if err != nil || len(now) == 0 {
			return true, err
		}
		was, wasErr := decode(credits.Accounts, read[0])
		is, isErr := decode(credits.Accounts, now[0])
		later, err := s.entriesAfter(ctx, &is, was.Entries)
		if err = errors.Join(wasErr, isErr, err); err != nil {
			return true, err
		}
		for _, entry := range later {
			if moved, err := s.causedBy(ctx, before, entry, found); moved || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

func (s Stack) causedBy(ctx context.Context, before *versions, entry table.Key, found reading) (bool, error) {
	items, err := s.query(ctx, entry)
	if err != nil || len(items) == 0 {
		return false, err
	}
	orders, err := s.writtenWith(ctx, before, items[0])
	return slices.ContainsFunc(orders, found.holds), err
}
