// Package journal files every payment and refund by its day, for reconciliation, figures and search.
// An entry is keyed by its id, and the day index sorts it by slot. So it can be found either way, and it moves
// by itself when its day becomes known. No function here makes a call for each entry.
package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

const slotKeyLength = 2

func slotKey(slot uint8) string { return fmt.Sprintf("%0*x", slotKeyLength, slot) }

func keyOf(k payment.EntryKey) table.Key {
	return table.Single("entry", string(k.Merchant), string(k.Channel), string(k.Kind), k.ID)
}

func dayList(merchant payment.Merchant, date payment.Date) string {
	return table.Join(string(merchant), string(date))
}

func refundList(merchant payment.Merchant, outRefundNo string) string {
	return table.Join("refund", string(merchant), outRefundNo)
}

// Entries is how entries are stored.
var Entries = engine.Kind[payment.Entry]{Formats: engine.Formats{{"currency"}}, Place: func(entry *payment.Entry) table.Item {
	it := table.Item{Key: keyOf(entry.EntryKey), Day: table.Position{
		Partition: dayList(entry.Merchant, payment.DateOf(entry.At)), ShardBy: entry.ID,
		Sort: table.Join(slotKey(bill.Slot(entry.ID)), string(entry.Channel), string(entry.Kind), entry.ID),
	}}
	if entry.OutRefundNo != "" {
		it.List = table.Position{Partition: refundList(entry.Merchant, entry.OutRefundNo), Sort: table.Join(string(entry.Channel), entry.ID)}
	} else if entry.Kind == payment.EntryPayment && entry.OrderNo != "" {
		it.List = table.Position{Partition: PaidList(entry.Merchant, entry.Channel), Sort: table.ByTime(entry.At, entry.OrderNo), ShardBy: entry.ID}
	}
	return it
}}

// Update writes the difference between a trade's entries before and after a change.
func Update(tx *engine.Tx, before, after []payment.Entry) {
	update(tx, linesOf(before), linesOf(after))
}

// UpdateOrder is Update for an order, whose entries also list its refunds.
func UpdateOrder(tx *engine.Tx, before, after *payment.Order) {
	update(tx, linesOfOrder(before), linesOfOrder(after))
}

func update(tx *engine.Tx, before, after []line) {
	for _, l := range after {
		if !slices.Contains(before, l) {
			tx.Write(table.Write{Item: l.item()})
		}
	}
	for _, l := range before {
		if !slices.ContainsFunc(after, func(kept line) bool { return kept.EntryKey == l.EntryKey }) {
			tx.Write(table.Write{Item: table.Item{Key: keyOf(l.EntryKey)}, Op: table.Delete})
		}
	}
}

// Find returns those of the entries that exist.
func Find(ctx context.Context, store table.Store, wanted []payment.EntryKey) ([]payment.Entry, error) {
	keys := make([]table.Key, len(wanted))
	for i, k := range wanted {
		keys[i] = keyOf(k)
	}
	return Entries.GetAll(ctx, store, keys)
}

// RefundsNumbered finds up to 100 entries by their OutRefundNo. It can lag.
func RefundsNumbered(ctx context.Context, store table.Store, merchant payment.Merchant, outRefundNo string) ([]payment.Entry, error) {
	query := table.Query{Index: table.List, Partitions: []string{refundList(merchant, outRefundNo)}}
	page, err := engine.List(ctx, store, query, engine.PageRequest{Limit: 100}, Entries.Decode)
	return page.Items, err
}

// Day passes on a day's entries in a part's slots, a page at a time, from one goroutine at a time. It can lag.
func Day(ctx context.Context, store table.Store, merchant payment.Merchant, date payment.Date, part bill.Part, each func([]payment.Entry)) error {
	// The dollar sign sorts just after the separator that follows a slot.
	query := table.Query{
		Index: table.Day, Partitions: []string{dayList(merchant, date)}, Sharded: true,
		From: slotKey(part.First), Through: slotKey(part.Last) + "$", Limit: math.MaxInt, DocsOnly: true,
	}
	var turn sync.Mutex
	return store.Query(ctx, query, func(page []table.Item) error {
		entries, err := decodePage(page)
		if err != nil {
			return err
		}
		turn.Lock()
		defer turn.Unlock()
		each(entries)
		return nil
	})
}

// decodePage is Entries.Decode with a faster parser, since a day can have a million entries.
// The items have no keys, so an error quotes the start of the document, which is the entry's key.
func decodePage(page []table.Item) ([]payment.Entry, error) {
	entries := make([]payment.Entry, len(page))
	var doc []byte
	for i := range page {
		doc = append(doc[:0], page[i].Doc...)
		if err := Entries.Formats.Check(page[i].Format); err != nil {
			return nil, fmt.Errorf("entry %.150s was %w", doc, err)
		}
		if err := json.Unmarshal(doc, &entries[i]); err != nil {
			return nil, fmt.Errorf("decode entry %.150s: %w", doc, err)
		}
	}
	return entries, nil
}

// Holding is whether the journal has money of one account on one day.
type Holding int

// MayHoldMoney is said of a day that had too many other entries to tell.
const (
	HoldsNothing Holding = iota
	MayHoldMoney
	HoldsMoney
)

var errAllFound = errors.New("every day holds money")

// Holdings says of each date whether it has a payment or refund at a channel. It can lag. Entries are not filed by
// channel, so it gives up on a shard of a day once it has read enough others.
func Holdings(ctx context.Context, store table.Store, merchant payment.Merchant, channel payment.Channel, dates []payment.Date, enough int) ([]Holding, error) {
	query := table.Query{Index: table.Day, Sharded: true, Limit: enough}
	for _, date := range dates {
		query.Partitions = append(query.Partitions, dayList(merchant, date))
	}
	var turn sync.Mutex
	// Only the sort keys of payments and refunds have a channel after their slot.
	holdings, read, prefix := make([]Holding, len(dates)), map[string]int{}, table.Join("", string(channel), "")
	err := store.Query(ctx, query, func(page []table.Item) error {
		if len(page) == 0 {
			return nil
		}
		turn.Lock()
		defer turn.Unlock()
		shard := page[0].Day.Partition
		day := &holdings[slices.IndexFunc(query.Partitions, func(list string) bool { return strings.HasPrefix(shard, list) })]
		if read[shard] += len(page); slices.ContainsFunc(page, func(it table.Item) bool { return strings.HasPrefix(it.Day.Sort[slotKeyLength:], prefix) }) {
			*day = HoldsMoney
		} else if read[shard] >= enough {
			*day = max(*day, MayHoldMoney)
		}
		if slices.Min(holdings) == HoldsMoney {
			return errAllFound
		}
		return nil
	})
	return holdings, engine.Ignore(err, errAllFound)
}
