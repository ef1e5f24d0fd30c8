package backup

import (
	"context"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/journal"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// versions are those of the ledger's records before it was copied. Each takes eight bytes.
type versions struct {
	seed   maphash.Seed
	sorted []uint64
	// entries counts those of each balance of credits.
	entries map[string]int
	// merchants are those who have taken money.
	merchants map[payment.Merchant]bool
}

func (v *versions) hash(record item) uint64 { return maphash.String(v.seed, record.versioned()) }

func (v *versions) hold(record item) bool {
	_, found := slices.BinarySearch(v.sorted, v.hash(record))
	return found
}

func (s Stack) readVersions(ctx context.Context) (*versions, error) {
	v := &versions{seed: maphash.MakeSeed(), entries: map[string]int{}, merchants: map[payment.Merchant]bool{payment.DefaultMerchant: true}}
	err := s.scan(ctx, s.Ledger, func(it item) error {
		if it.isRecord() {
			v.sorted = append(v.sorted, v.hash(it))
		}
		if !it.is("credits") {
			return nil
		}
		account, err := decode(credits.Accounts, it)
		v.entries[account.ID] = account.Entries
		return err
	})
	slices.Sort(v.sorted)
	return v, err
}

// changes are the records that changed, grouped so that those of one balance of credits are not read side by side.
type changes map[table.Key][]table.Key

func (s Stack) changedSince(ctx context.Context, before *versions) (changed changes, count int, _ error) {
	changed = changes{}
	err := s.scan(ctx, s.Ledger, func(it item) error {
		if it.is("entry") {
			before.merchants[payment.Merchant(strings.Split(it.text("pk"), "#")[1])] = true
		}
		if !it.isRecord() || !it.showsUse() || before.hold(it) {
			return nil
		}
		group := it.keyIn(table.Ledger)
		if it.is("order") {
			order, err := decode(orders.Stored, it)
			if err != nil {
				return err
			}
			if order.Credits.Account != "" {
				group = credits.AccountKey(order.Credits.Account)
			}
		}
		changed[group] = append(changed[group], it.keyIn(table.Ledger))
		count++
		return nil
	})
	return changed, count, err
}

// A reading is what was found under each key, which may be nothing. A key with no Sort stands for its whole partition.
type reading map[table.Key][]item

func (r reading) has(key table.Key) bool {
	_, read := r[key]
	return read
}

func (r reading) holds(key table.Key) bool { return len(r[key]) > 0 }

// outdates reports whether an item of the scan has been replaced or deleted since.
func (r reading) outdates(which table.Name, it item) (bool, error) {
	if key := it.keyIn(which); r.has(key) || r.has(partitionOf(key)) {
		return true, nil
	}
	if !it.is("entry") {
		return false, nil
	}
	entry, err := decode(journal.Entries, it)
	return slices.ContainsFunc(orderKeys(entry.Merchant, entry.OrderNo), r.holds), err
}

// itemsOf gives an item once, even if it was read both alone and with its partition.
func (r reading) itemsOf(which table.Name) iter.Seq[item] {
	return func(yield func(item) bool) {
		for key, items := range r {
			if key.Table != which || key.Sort != "" && r.has(partitionOf(key)) {
				continue
			}
			for _, it := range items {
				if !yield(it) {
					return
				}
			}
		}
	}
}

const familiesAtOnce = 16

// readAgain reads the family of each record. Where two families share an item, the one that is kept was read later.
func (s Stack) readAgain(ctx context.Context, before *versions, changed changes) (reading, error) {
	var (
		turn   sync.Mutex
		all    = reading{}
		kept   int
		keptAs = map[table.Key]int{}
	)
	look := func(record table.Key) (since int, wanted bool) {
		turn.Lock()
		defer turn.Unlock()
		return kept, !all.has(record)
	}
	keep := func(found reading, since int) bool {
		turn.Lock()
		defer turn.Unlock()
		for key := range found {
			if keptAs[key] > since {
				return false
			}
		}
		kept++
		for key, items := range found {
			all[key], keptAs[key] = items, kept
		}
		return true
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(familiesAtOnce)
	for _, records := range changed {
		group.Go(func() error {
			for _, record := range records {
				for since, wanted := look(record); wanted; since, wanted = look(record) {
					if found, err := s.readAtRest(ctx, before, record); err != nil {
						return err
					} else if keep(found, since) {
						break
					}
				}
			}
			return nil
		})
	}
	return all, group.Wait()
}

// readAtRest returns the middle one of three readings in a row that found the same versions, since nothing was written during it.
// A balance of credits may never rest, so it is read once, and again only if one of the family's orders has moved it since.
func (s Stack) readAtRest(ctx context.Context, before *versions, record table.Key) (reading, error) {
	const tries = 100
	last, balances := family{}, reading{}
	for try, alike := 0, 0; try < tries; try++ {
		next, err := s.readFamily(ctx, before, record, balances)
		if alike++; !maps.Equal(next.versions, last.versions) {
			alike = 0
		}
		if err == nil && alike == 2 {
			var moved bool
			if moved, err = s.movedBy(ctx, before, balances, last.found); err == nil && !moved {
				return last.found, nil
			}
			next, balances, alike = family{}, reading{}, 0
		}
		if last = next; err != nil {
			return nil, fmt.Errorf("read %s again: %w", record.Partition, err)
		}
	}
	return nil, fmt.Errorf("%s never stopped changing for long enough to be read whole; try again", record.Partition)
}
