// Package memstore keeps the engine's table, queues and files in memory. It passes the same contract tests as the
// AWS adapters. It never lags or fails by itself, and what it returns never depends on the order of a map.
package memstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"daozhang/shared/engine/table"
)

// maxWrites is DynamoDB's limit on one transaction.
const maxWrites = 100

type partition struct {
	table table.Name
	index table.Index
	key   string
}

// Store implements table.Store, with one shard.
type Store struct {
	mu    sync.Mutex
	items map[table.Key]*table.Item
	// partitions hold the items of every index.
	partitions map[partition]map[table.Key]*table.Item
}

var _ table.Store = (*Store)(nil)

// New returns an empty Store.
func New() *Store {
	return &Store{items: map[table.Key]*table.Item{}, partitions: map[partition]map[table.Key]*table.Item{}}
}

// Get implements table.Store.
func (s *Store) Get(_ context.Context, key table.Key) (table.Item, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if it := s.items[key]; it != nil {
		return *it, nil
	}
	return table.Item{}, table.ErrNotFound
}

// GetAll implements table.Store.
func (s *Store) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	found := map[table.Key]table.Item{}
	for _, key := range keys {
		if it, err := s.Get(ctx, key); err == nil {
			found[key] = it
		}
	}
	return found, nil
}

// Query implements table.Store.
func (s *Store) Query(_ context.Context, query table.Query, each func([]table.Item) error) (failed error) {
	if query.Tables == nil {
		query.Tables = []table.Name{table.Ledger}
	}
	for _, name := range query.Tables {
		for _, key := range query.Partitions {
			failed = cmp.Or(failed, each(s.read(partition{name, query.Index, key}, query)))
		}
	}
	return failed
}

func (s *Store) read(p partition, query table.Query) (page []table.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for it := range maps.Values(s.partitions[p]) {
		if at := it.In(p.index); at.Sort < query.From || query.Through != "" && at.Sort > query.Through {
			continue
		}
		switch p.index {
		case table.Due:
			page = append(page, table.Item{Key: it.Key, Due: it.Due})
		case table.List:
			page = append(page, table.Item{Key: it.Key, List: it.List})
		default:
			page = append(page, *it)
		}
	}
	slices.SortFunc(page, func(a, b table.Item) int { return cmp.Compare(a.In(p.index).Sort, b.In(p.index).Sort) })
	if query.Descending {
		slices.Reverse(page)
	}
	if query.DocsOnly {
		for i, it := range page {
			page[i] = table.Item{Format: it.Format, Doc: it.Doc}
		}
	}
	return page[:min(len(page), query.Limit)]
}

// Scan implements table.Store.
func (s *Store) Scan(_ context.Context, kind string, after table.Key, limit int) (found []table.Item, next table.Key, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	compare := func(a, b table.Key) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Sort, b.Sort))
	}
	keys := slices.DeleteFunc(slices.SortedFunc(maps.Keys(s.items), compare), func(key table.Key) bool { return key.Table != table.Ledger || compare(key, after) <= 0 })
	if len(keys) > limit {
		keys, next = keys[:limit], keys[limit-1]
	}
	for _, key := range keys {
		if key.Sort == kind {
			found = append(found, *s.items[key])
		}
	}
	return found, next, nil
}

// Write implements table.Store. It refuses what DynamoDB would: too many writes, or two of one item.
func (s *Store) Write(_ context.Context, writes ...table.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, w := range writes {
		if i >= maxWrites || slices.ContainsFunc(writes[:i], func(other table.Write) bool { return other.Key == w.Key }) {
			return fmt.Errorf("a transaction of %d writes cannot take one of %v", len(writes), w.Key)
		}
	}
	for i := range writes {
		if !holds(&writes[i], s.items[writes[i].Key]) {
			return table.ErrConflict
		}
	}
	for _, w := range writes {
		s.apply(w)
	}
	return nil
}

func holds(w *table.Write, stored *table.Item) bool {
	exists := stored != nil
	if !exists {
		stored = &table.Item{}
	}
	switch w.If {
	case table.Absent:
		return !exists
	case table.NextVersion:
		return stored.Version == w.Version-1
	case table.SameVersion:
		return exists && stored.Version == w.Version
	case table.SameRevision:
		return stored.Revision != "" && (stored.Revision == w.Was || stored.Revision == w.Revision)
	case table.HasTask:
		return stored.Task != ""
	default:
		return true
	}
}

func (s *Store) apply(w table.Write) {
	was, next := s.items[w.Key], w.Item
	if was != nil {
		s.eachPartition(was, func(items map[table.Key]*table.Item) { delete(items, w.Key) })
		delete(s.items, w.Key)
	}
	if w.Op == table.Delete {
		return
	}
	if w.Op != table.Put && was != nil {
		next = *was
		if next.Task, next.Revision, next.List = w.Task, w.Revision, w.List; w.Op == table.SetTask {
			next.Due = w.Due
		}
	}
	next.Format, next.Compress = max(next.Format, 1), false
	next.Due.ShardBy, next.List.ShardBy, next.Day.ShardBy = "", "", ""
	s.items[w.Key] = &next
	s.eachPartition(&next, func(items map[table.Key]*table.Item) { items[w.Key] = &next })
}

func (s *Store) eachPartition(it *table.Item, visit func(map[table.Key]*table.Item)) {
	for index := table.Primary; index <= table.Day; index++ {
		if p := (partition{it.Table, index, it.In(index).Partition}); p.key != "" {
			if s.partitions[p] == nil {
				s.partitions[p] = map[table.Key]*table.Item{}
			}
			visit(s.partitions[p])
		}
	}
}
