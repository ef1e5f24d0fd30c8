package backup

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/journal"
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

func (s Stack) changedSince(ctx context.Context, before *versions) (changed []table.Key, _ error) {
	err := s.scan(ctx, s.Ledger, func(it item) error {
		if it.isRecord() && it.showsUse() && !before.hold(it) {
			changed = append(changed, it.keyIn(table.Ledger))
		}
		if it.is("entry") {
			before.merchants[payment.Merchant(strings.Split(it.text("pk"), "#")[1])] = true
		}
		return nil
	})
	return changed, err
}

// A reading is what was found under each key, which may be nothing. A key with no Sort stands for its whole partition.
type reading map[table.Key][]item

func (r reading) has(key table.Key) bool {
	_, read := r[key]
	return read
}

// outdates reports whether an item of the scan has been replaced or deleted since.
func (r reading) outdates(which table.Name, it item) (bool, error) {
	if key := it.keyIn(which); r.has(key) || r.has(partitionOf(key)) {
		return true, nil
	}
	if !it.is("entry") {
		return false, nil
	}
	entry, err := decode(journal.Entries, it)
	return slices.ContainsFunc(orderKeys(entry.Merchant, entry.OrderNo), func(order table.Key) bool { return len(r[order]) > 0 }), err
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
func (s Stack) readAgain(ctx context.Context, before *versions, records []table.Key) (reading, error) {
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
	for _, record := range records {
		group.Go(func() error {
			for since, wanted := look(record); wanted; since, wanted = look(record) {
				if found, err := s.readAtRest(ctx, before, record); err != nil || keep(found, since) {
					return err
				}
			}
			return nil
		})
	}
	return all, group.Wait()
}

// readAtRest returns the middle one of three readings in a row that found the same versions, since nothing was written during it.
func (s Stack) readAtRest(ctx context.Context, before *versions, record table.Key) (reading, error) {
	const tries, forTheIndex = 200, 100 * time.Millisecond
	var last family
	for try, alike := 0, 0; try < tries; try++ {
		next, err := s.readFamily(ctx, before, record)
		switch {
		case errors.Is(err, errIndexLags):
			next, alike = family{}, 0
			time.Sleep(forTheIndex)
		case err != nil:
			return nil, fmt.Errorf("read %s again: %w", record.Partition, err)
		case !maps.Equal(next.versions, last.versions):
			alike = 0
		case alike == 1:
			return last.found, nil
		default:
			alike++
		}
		last = next
	}
	return nil, fmt.Errorf("%s never stopped changing for long enough to be read whole; try again", record.Partition)
}
