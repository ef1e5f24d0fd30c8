package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// PageRequest asks for up to Limit entries, beginning with the one that Cursor points at.
type PageRequest struct {
	Cursor string
	Limit  int
}

// Page is part of a list. Cursors point at each of the Items, and Next at what follows, if anything does.
// Previous leads to the page before, unless this is known to be the first.
type Page[T any] struct {
	Items          []T
	Cursors        []string
	Next, Previous string
}

// ErrBadCursor refuses a cursor that no page gave out.
var ErrBadCursor = payment.InvalidField("cursor", "must be the next_cursor of an earlier page of this list")

// Collect merges a query's partitions by sort key. Along with an error it returns what the other partitions gave.
func Collect(ctx context.Context, store table.Store, query table.Query) (hits []table.Item, _ error) {
	var turn sync.Mutex
	err := store.Query(ctx, query, func(page []table.Item) error {
		turn.Lock()
		defer turn.Unlock()
		hits = append(hits, page...)
		return nil
	})
	compare := func(a, b table.Item) int { return cmp.Compare(a.In(query.Index).Sort, b.In(query.Index).Sort) }
	slices.SortFunc(hits, compare)
	// While an index lags, an item that has moved is in both partitions. Two equal keys would make a cursor repeat it.
	hits = slices.CompactFunc(hits, func(a, b table.Item) bool { return compare(a, b) == 0 })
	if query.Descending {
		slices.Reverse(hits)
	}
	return hits, err
}

// A cursor is the sort key to begin at. After backMark, it is the one to end before.
const backMark = "~"

// List reads one page of a query.
func List[T any](ctx context.Context, store table.Store, query table.Query, request PageRequest, decode func(table.Item) (T, error)) (Page[T], error) {
	return Select(ctx, store, query, request, 1, func(hits []table.Item) (values map[string]T, err error) {
		if query.Index != table.Primary {
			hits, err = fill(ctx, store, hits, query.Index)
		}
		values = make(map[string]T, len(hits))
		for i := 0; err == nil && i < len(hits); i++ {
			values[hits[i].In(query.Index).Sort], err = decode(hits[i])
		}
		return values, err
	})
}

// hitsPerReread is the least that Select reads once a first read has not filled its page.
const hitsPerReread = 100

// Select is List for a page that leaves some hits out. pick returns the values of those that belong, by their sort keys.
// The page ends when it is full or after that many reads, so it can be short and still lead on.
func Select[T any](ctx context.Context, store table.Store, query table.Query, request PageRequest, reads int, pick func(hits []table.Item) (map[string]T, error)) (page Page[T], _ error) {
	cursor, back := strings.CutPrefix(request.Cursor, backMark)
	start, err := base64.RawURLEncoding.DecodeString(cursor)
	if request.Cursor != "" && (err != nil || !couldBeginAt(query, start)) {
		return page, ErrBadCursor
	}
	query.Descending = query.Descending != back
	// next is the first key that has not been looked at, and last the one before it.
	next, last, batch := string(start), "", request.Limit
	for range reads {
		hits, err := hitsFrom(ctx, store, query, next, back && last == "", batch+1)
		if err != nil {
			return Page[T]{}, err
		}
		values, err := pick(hits[:min(len(hits), batch)])
		if err != nil {
			return Page[T]{}, err
		}
		next = ""
		for i := range hits {
			key := hits[i].In(query.Index).Sort
			if i == batch || len(page.Items) == request.Limit {
				next = key
				break
			}
			if value, belongs := values[key]; belongs {
				page.Items, page.Cursors = append(page.Items, value), append(page.Cursors, cursorAt(key))
			}
			last = key
		}
		if batch = max(batch, hitsPerReread); next == "" || len(page.Items) == request.Limit {
			break
		}
	}
	if !back {
		if page.Next = cursorAt(next); cursor != "" {
			page.Previous = backMark + cursor
		}
		return page, nil
	}
	slices.Reverse(page.Items)
	slices.Reverse(page.Cursors)
	if page.Next = cursor; next != "" {
		page.Previous = backMark + cursorAt(last)
	}
	return page, nil
}

func cursorAt(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// hitsFrom reads up to count hits, beginning at a key unless it is empty, or just past it.
func hitsFrom(ctx context.Context, store table.Store, query table.Query, key string, past bool, count int) ([]table.Item, error) {
	if !query.Descending {
		query.From = max(query.From, key)
	} else if key != "" {
		query.Through = key
	}
	// DynamoDB refuses a range that ends before it begins.
	if query.Through != "" && query.Through < query.From {
		return nil, nil
	}
	if query.Limit = count; past {
		query.Limit++
	}
	hits, err := Collect(ctx, store, query)
	hits = slices.DeleteFunc(hits, func(it table.Item) bool {
		at := it.In(query.Index).Sort
		return past && at == key || query.Through != "" && at > query.Through
	})
	return hits[:min(len(hits), count)], err
}

// couldBeginAt knows that every list's keys are printable ASCII and, unless the query has a range of its own,
// begin with a time or a ten-digit version.
func couldBeginAt(query table.Query, key []byte) bool {
	if len(key) < 10 || len(key) > 1024 || slices.ContainsFunc(key, func(b byte) bool { return b < '!' || b > '~' }) {
		return false
	}
	if query.Through != "" {
		return query.From <= string(key) && string(key) <= query.Through
	}
	return '0' <= key[0] && key[0] <= '9'
}

// fill replaces index entries with their items, and drops those that the index lists only because it lags.
func fill(ctx context.Context, store table.Store, hits []table.Item, index table.Index) (filled []table.Item, _ error) {
	keys := make([]table.Key, len(hits))
	for i, hit := range hits {
		keys[i] = hit.Key
	}
	items, err := store.GetAll(ctx, keys)
	for _, hit := range hits {
		if it := items[hit.Key]; it.In(index) == hit.In(index) {
			filled = append(filled, it)
		}
	}
	return filled, err
}

// Map converts a page's items, and returns them with its next cursor.
func Map[T, Shown any](page Page[T], as func(*T) Shown) ([]Shown, string) {
	shown := make([]Shown, len(page.Items))
	for i := range page.Items {
		shown[i] = as(&page.Items[i])
	}
	return shown, page.Next
}
