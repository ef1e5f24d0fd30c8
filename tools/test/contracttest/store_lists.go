package contracttest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
)

func sortKey(n int) string { return fmt.Sprintf("%010d", n) }

func at(partition string, n int) table.Position {
	return table.Position{Partition: partition, Sort: sortKey(n)}
}

// sortKeys gives all that a query finds, unless it has a limit.
func sortKeys(t *testing.T, s table.Store, query table.Query) (keys []string) {
	t.Helper()
	query.Limit = cmp.Or(query.Limit, 1000)
	for _, it := range of(engine.Collect(t.Context(), s, query)).must(t) {
		keys = append(keys, it.In(query.Index).Sort)
	}
	return keys
}

// everywhere is an item with the same position in every index.
func everywhere(p table.Position) table.Item {
	return table.Item{Key: table.Key{Partition: p.Partition, Sort: p.Sort}, Format: 2, Doc: "{}", Due: p, List: p, Day: p}
}

func rangesAreQueried(t *testing.T, s StoreRig) {
	one, two, nine, ten := sortKey(1), sortKey(2), sortKey(9), sortKey(10)
	s.put(t, everywhere(at("p", 10)), everywhere(at("p", 1)), everywhere(at("p", 9)), everywhere(at("p", 2)), everywhere(at("p#1", 3)))
	for index := table.Primary; index <= table.Day; index++ {
		finds := func(query table.Query, want ...string) {
			t.Helper()
			query.Index, query.Partitions = index, []string{"p"}
			same(t, sortKeys(t, s, query), want)
		}
		finds(table.Query{}, one, two, nine, ten)
		finds(table.Query{From: nine}, nine, ten)
		finds(table.Query{Through: two}, one, two)
		finds(table.Query{From: two, Through: nine, Descending: true}, nine, two)
		finds(table.Query{Limit: 1}, one)
		finds(table.Query{Limit: 1, Descending: true}, ten)

		query := table.Query{Index: index, Partitions: []string{"p#1"}, Limit: 1}
		got, want := of(engine.Collect(t.Context(), s, query)).must(t)[0], everywhere(at("p#1", 3))
		same(t, got.Key, want.Key)
		same(t, got.In(index), want.In(index))
		if index == table.Primary || index == table.Day {
			same(t, table.Item{Format: got.Format, Doc: got.Doc}, table.Item{Format: want.Format, Doc: want.Doc})
			query.DocsOnly = true
			same(t, of(engine.Collect(t.Context(), s, query)).must(t), []table.Item{{Format: want.Format, Doc: want.Doc}})
		}
		gives(t, s.Query(t.Context(), query, func([]table.Item) error { return errRefused }), errRefused)
	}
}

func itemsMove(t *testing.T, s StoreRig) {
	listed := func(before, after []string) {
		t.Helper()
		for index := table.Due; index <= table.Day; index++ {
			same(t, sortKeys(t, s, table.Query{Index: index, Partitions: []string{"before"}}), before)
			same(t, sortKeys(t, s, table.Query{Index: index, Partitions: []string{"after"}}), after)
		}
	}
	it, moved := everywhere(at("before", 1)), everywhere(at("after", 2))
	moved.Key = it.Key
	for _, leave := range []table.Op{table.Put, table.Delete} {
		s.put(t, it)
		listed([]string{sortKey(1)}, nil)
		s.put(t, moved)
		listed(nil, []string{sortKey(2)})
		gives(t, s.Write(t.Context(), table.Write{Item: table.Item{Key: it.Key}, Op: leave}), nil)
		listed(nil, nil)
	}
}

func shardsAreAllRead(t *testing.T, s StoreRig) {
	const mostShards = 8
	var want []string
	for _, shards := range []int{2, mostShards, 1, 3} {
		s.Store = s.Reopen(shards)
		for range 8 {
			p := at("busy", len(want))
			p.ShardBy, want = p.Sort, append(want, p.Sort)
			s.put(t, everywhere(p))
		}
		for index := table.Due; index <= table.Day; index++ {
			same(t, sortKeys(t, s, table.Query{Index: index, Partitions: []string{"busy"}, Sharded: true}), want)
		}
	}
	bounded := sortKeys(t, s, table.Query{Index: table.Due, Partitions: []string{"busy"}, Sharded: true, Limit: 2})
	if len(bounded) < 2 || len(bounded) > 2*mostShards {
		t.Fatalf("two from each shard came to %d items", len(bounded))
	}
	same(t, bounded[:2], want[:2])
}

func page(t *testing.T, s table.Store, query table.Query, cursor string, limit int) read[engine.Page[string]] {
	return of(engine.List(t.Context(), s, query, engine.PageRequest{Cursor: cursor, Limit: limit}, func(it table.Item) (string, error) { return it.Doc, nil }))
}

// lists checks that pages of several sizes add up to want, and that each entry's cursor leads back to it.
func lists(t *testing.T, s table.Store, query table.Query, want ...string) {
	t.Helper()
	for _, limit := range []int{2, len(want), len(want) + 1} {
		var next string
		for chunk := range slices.Chunk(want, limit) {
			got := page(t, s, query, next, limit).must(t)
			same(t, got.Items, chunk)
			next = got.Next
		}
		same(t, next, "")
	}
	cursors := page(t, s, query, "", len(want)).must(t).Cursors
	same(t, len(cursors), len(want))
	for i, cursor := range cursors {
		same(t, page(t, s, query, cursor, 1).must(t).Items, want[i:i+1])
	}
}

func listsArePaged(t *testing.T, s StoreRig) {
	for n, list := range []string{"a", "b", "a", "a", "b", "other", "a", "sharded", "sharded", "sharded"} {
		it := table.Item{Key: table.Key{Partition: "stream", Sort: sortKey(n)}, Doc: fmt.Sprint(n), List: at(list, n)}
		if n == 2 {
			it.Table = table.Inbox
		}
		if list == "sharded" {
			it.List.ShardBy = it.Doc
		}
		s.put(t, it)
	}
	lists(t, s, table.Query{Partitions: []string{"stream"}, From: sortKey(1), Through: sortKey(5)}, "1", "3", "4", "5")
	lists(t, s, table.Query{Index: table.List, Partitions: []string{"a", "a"}}, "0", "3", "6")
	lists(t, s, table.Query{Index: table.List, Partitions: []string{"sharded"}, Sharded: true}, "7", "8", "9")
	both := []table.Name{table.Ledger, table.Inbox}
	lists(t, s, table.Query{Index: table.List, Tables: both, Partitions: []string{"a", "b"}, Descending: true}, "6", "4", "3", "2", "1", "0")
}

func longPage(t *testing.T, s StoreRig) {
	items, want := make([]table.Item, 120), make([]string, 120)
	for n := range items {
		want[n] = fmt.Sprint(n)
		items[n] = table.Item{Key: key(want[n]), Doc: want[n], List: at("long", n)}
	}
	s.put(t, items[:60]...)
	s.put(t, items[60:]...)
	same(t, page(t, s, table.Query{Index: table.List, Partitions: []string{"long"}}, "", 110).must(t).Items, want[:110])
}

func badCursors(t *testing.T, s StoreRig) {
	ranged := table.Query{Partitions: []string{"p"}, From: sortKey(1), Through: sortKey(5)}
	for _, cursor := range []string{"!", "bm9uc2Vuc2U", "下一页", strings.Repeat("MjAy", 1000)} {
		page(t, s, table.Query{Index: table.List, Partitions: []string{"p"}, Descending: true}, cursor, 1).fails(t, engine.ErrBadCursor)
		page(t, s, ranged, cursor, 1).fails(t, engine.ErrBadCursor)
	}
	page(t, s, ranged, base64.RawURLEncoding.EncodeToString([]byte(sortKey(6))), 1).fails(t, engine.ErrBadCursor)
}

func ledgerIsScanned(t *testing.T, s StoreRig) {
	s.put(t, table.Item{Key: table.Single("other", "a"), Doc: "{}"})
	var want, got []string
	for n := range 5 {
		s.put(t, table.Item{Key: key(sortKey(n)), Doc: sortKey(n), Version: 3})
		want = append(want, sortKey(n))
	}
	for after, begun := (table.Key{}), false; !begun || after != (table.Key{}); begun = true {
		found, next, err := s.Scan(t.Context(), "thing", after, 2)
		if after = next; err != nil || len(found) > 2 {
			t.Fatalf("a scan for 2 items found %d: %v", len(found), err)
		}
		for _, it := range found {
			got, it.Due = append(got, it.Doc), table.Position{Partition: "moved", Sort: it.Doc}
			moved := s.Write(t.Context(), table.Write{Item: it, If: table.SameVersion})
			it.Version, it.Due = 2, table.Position{}
			if stale := s.Write(t.Context(), table.Write{Item: it, If: table.SameVersion}); moved != nil || !errors.Is(stale, table.ErrConflict) {
				t.Errorf("a move at the item's version gave %v, and at another %v", moved, stale)
			}
		}
	}
	slices.Sort(got)
	same(t, got, want)
	same(t, sortKeys(t, s, table.Query{Index: table.Due, Partitions: []string{"moved"}}), want)
}
