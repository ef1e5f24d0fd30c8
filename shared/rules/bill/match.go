package bill

import (
	"fmt"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
)

// Books is our side of a match.
type Books interface {
	// Day passes on the entries filed under the day in the part's slots, a page at a time, from one goroutine at a time.
	Day(part Part, each func([]payment.Entry)) error
	// Find returns those of the entries that exist, whatever day they are filed under.
	Find(keys []payment.EntryKey) (map[payment.EntryKey]payment.Entry, error)
	// Orders returns the order numbers of those trades that we hold. That of a trade with no order is empty.
	Orders(trades []payment.TradeRef) (map[payment.TradeRef]string, error)
}

// Carry is what one day leaves to the next, where midnight fell between our time and the bill's.
type Carry struct {
	// Billed are the next day's entries that this day's bill listed.
	Billed []payment.EntryKey `json:"billed,omitzero"`
	// Awaited are this day's last entries, which the next bill must list.
	Awaited []payment.Entry `json:"awaited,omitzero"`
}

// Counts are a match's figures.
type Counts struct {
	// Payments and Refunds are ours for the day. Refunds that failed, and money that is not yuan, are left out.
	Payments Tally `json:"payments"`
	Refunds  Tally `json:"refunds"`
	// Matched counts the bill's rows that we hold, and Fulfilled our entries whose goods were granted.
	Matched   int `json:"matched"`
	Fulfilled int `json:"fulfilled"`
	// Unfulfilled counts the paid orders whose goods the merchant has not confirmed.
	Unfulfilled int `json:"unfulfilled,omitzero"`
	// Skipped counts the rows that were not compared. The tallies add them up, without refunds that the bill calls failed.
	Skipped         map[Skip]int `json:"skipped"`
	SkippedPayments Tally        `json:"skipped_payments,omitzero"`
	SkippedRefunds  Tally        `json:"skipped_refunds,omitzero"`
}

// Add takes in another part's counts.
func (c *Counts) Add(other Counts) {
	c.Payments.Join(other.Payments)
	c.Refunds.Join(other.Refunds)
	c.SkippedPayments.Join(other.SkippedPayments)
	c.SkippedRefunds.Join(other.SkippedRefunds)
	c.Matched, c.Fulfilled, c.Unfulfilled = c.Matched+other.Matched, c.Fulfilled+other.Fulfilled, c.Unfulfilled+other.Unfulfilled
	if c.Skipped == nil {
		c.Skipped = map[Skip]int{}
	}
	for reason, count := range other.Skipped {
		c.Skipped[reason] += count
	}
}

func (c *Counts) skip(row *Row, reason Skip) {
	c.Skipped[reason]++
	if row.Kind == Payment {
		c.SkippedPayments.Add(row.Amount)
	} else if row.RefundStatus != payment.RefundClosed {
		c.SkippedRefunds.Add(row.Amount)
	}
}

// UnpaidRefund is a row that counts as paid out, though its refund has failed or still may.
type UnpaidRefund struct {
	Key payment.EntryKey `json:"key"`
	// Line, Amount and Settled are the row's.
	Line    int         `json:"line"`
	Amount  payment.Fen `json:"amount"`
	Settled payment.Fen `json:"settled"`
	// Closed means that it had failed when it was matched.
	Closed bool `json:"closed,omitzero"`
}

// Result is what matching one part found. The same rows and books give the same result.
type Result struct {
	Counts Counts
	// Differences are in the order of the bill's lines, after those that have none.
	Differences []Difference
	Carry       Carry
	Unpaid      []UnpaidRefund
}

// lookupBatch bounds the memory that rows awaiting a look-up take.
const lookupBatch = 5000

type matcher struct {
	Result
	rules      *Rules
	start, end time.Time
	packed     Packed
	// rows are in packed order, and byID holds positions in it for each Kind.
	rows   []packedRow
	byID   [Reversal + 1]map[string]int32
	billed map[payment.EntryKey]bool
}

type packedRow struct {
	offset int32
	// repeat means that an earlier row has the same id.
	done, repeat bool
}

// looseRow is a row that no entry of the day claimed.
type looseRow struct {
	Row
	repeat bool
}

// Match compares one part of a bill with our books. earlier is what the day before left.
func Match(rules *Rules, part Part, packed []byte, earlier Carry, books Books) (Result, error) {
	m := &matcher{rules: rules, start: rules.Date.Start(), end: rules.Date.End(), packed: Unpack(packed), billed: map[payment.EntryKey]bool{}}
	m.Counts.Skipped = map[Skip]int{}
	if m.index(part); len(m.rows) != part.Rows {
		return Result{}, fmt.Errorf("a stored part of the bill has %d rows, not %d", len(m.rows), part.Rows)
	}
	for _, key := range earlier.Billed {
		m.billed[key] = true
	}
	for _, entry := range earlier.Awaited {
		if part.Holds(entry.ID) {
			m.pair(&entry)
		}
	}
	err := books.Day(part, func(entries []payment.Entry) {
		for i := range entries {
			if entry := &entries[i]; entry.Channel == rules.Channel || entry.Channel == "" {
				m.review(entry)
			}
		}
	})
	if err == nil {
		err = m.lookUpRest(books)
	}
	sortDifferences(m.Differences)
	slices.SortFunc(m.Unpaid, func(a, b UnpaidRefund) int { return a.Line - b.Line })
	return m.Result, err
}

func (m *matcher) index(part Part) {
	m.rows = make([]packedRow, 0, part.Rows)
	m.byID = [...]map[string]int32{Payment: make(map[string]int32, part.Rows), Refund: {}, Reversal: {}}
	var row Row
	for offset := 0; ; {
		next, ok := m.packed.Row(offset, &row)
		if !ok {
			return
		}
		ids := m.byID[row.Kind]
		_, repeat := ids[row.ID()]
		if !repeat {
			ids[row.ID()] = int32(len(m.rows))
		}
		m.rows, offset = append(m.rows, packedRow{offset: int32(offset), repeat: repeat}), next
	}
}

func (m *matcher) differ(kind DifferenceKind, row *Row, entry *payment.Entry) *Difference {
	m.Differences = append(m.Differences, differenceOf(kind, row, entry))
	return &m.Differences[len(m.Differences)-1]
}

// inYuan reports whether an entry is in the currency of every bill.
func inYuan(entry *payment.Entry) bool { return entry.Currency == "" }

// review takes one of the day's entries.
func (m *matcher) review(entry *payment.Entry) {
	if entry.Fulfilled {
		m.Counts.Fulfilled++
	} else if entry.Unfulfilled {
		m.Counts.Unfulfilled++
	}
	switch entry.Kind {
	case payment.EntryPayment:
		if inYuan(entry) {
			m.Counts.Payments.Add(entry.Amount)
		}
		// The merchant has only just heard of a payment that this bill recovered.
		if entry.Unfulfilled && !entry.FromBill && !entry.At.After(m.rules.FulfilledBy) {
			m.differ(Unfulfilled, nil, entry)
		}
		if entry.DuplicateCase != "" {
			duplicate := m.differ(Duplicate, nil, entry)
			duplicate.CaseID, duplicate.BillAmount = entry.DuplicateCase, m.billedAmount(entry)
		}
		m.pair(entry)
	case payment.EntryRefund:
		if inYuan(entry) && entry.RefundStatus != payment.RefundClosed {
			m.Counts.Refunds.Add(entry.Amount)
		}
		m.pair(entry)
	case payment.EntryFulfilledUnpaid, payment.EntryFulfilledRefunded:
		m.differ(DifferenceKind(entry.Kind), nil, entry)
	case payment.EntryRefundNo, payment.EntryGrant:
	}
}

// billedAmount is nil for a payment that the bill does not list.
func (m *matcher) billedAmount(entry *payment.Entry) *payment.Fen {
	at, listed := m.byID[Payment][entry.ID]
	if !listed {
		return nil
	}
	var row Row
	m.packed.Row(int(m.rows[at].offset), &row)
	return new(row.Amount)
}

// pair looks for an entry's row.
func (m *matcher) pair(entry *payment.Entry) {
	kind, covered := Payment, m.rules.Coverage.Payments
	if entry.Kind == payment.EntryRefund {
		kind, covered = Refund, m.rules.Coverage.Refunds
	}
	if at, listed := m.byID[kind][entry.ID]; listed {
		var row Row
		m.packed.Row(int(m.rows[at].offset), &row)
		m.rows[at].done = true
		m.compare(&row, entry)
		return
	}
	switch {
	case !covered || entry.Undated || entry.RefundStatus == payment.RefundClosed || m.billed[entry.EntryKey]:
	case !m.rules.TakenAt.IsZero() && entry.At.After(m.rules.TakenAt):
	case entry.At.Before(m.end) && m.end.Sub(entry.At) <= Midnight:
		m.Carry.Awaited = append(m.Carry.Awaited, *entry)
	default:
		m.differ(MissingFromBill, nil, entry)
	}
}

// compare leaves a refund's status alone unless both sides call it final, since a bill's is frozen when it is made.
func (m *matcher) compare(row *Row, entry *payment.Entry) {
	m.Counts.Matched++
	if entry.FromBill {
		m.differ(MissingHere, row, entry).Repaired = true
	}
	if !inYuan(entry) || entry.Amount < row.Amount || entry.Amount > row.Amount+row.Leeway {
		m.differ(AmountDiffers, row, entry)
	}
	if row.RefundStatus.Final() && entry.RefundStatus.Final() && row.RefundStatus != entry.RefundStatus {
		m.differ(StatusDiffers, row, entry)
	}
	if row.Kind == Refund && row.RefundStatus != payment.RefundClosed && entry.RefundStatus != payment.RefundSucceeded {
		m.Unpaid = append(m.Unpaid, UnpaidRefund{entry.EntryKey, row.Line, row.Amount, row.Settled, entry.RefundStatus == payment.RefundClosed})
	}
}

// lookUpRest settles the rows that no entry of the day claimed.
func (m *matcher) lookUpRest(books Books) error {
	var batch []looseRow
	for _, indexed := range m.rows {
		if indexed.done {
			continue
		}
		var row Row
		m.packed.Row(int(indexed.offset), &row)
		if reason := m.rules.NotOurs(&row); reason != "" {
			m.Counts.skip(&row, reason)
		} else if batch = append(batch, looseRow{row, indexed.repeat}); len(batch) == lookupBatch {
			if err := m.lookUp(books, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return m.lookUp(books, batch)
}

func (m *matcher) lookUp(books Books, rows []looseRow) error {
	if len(rows) == 0 {
		return nil
	}
	keys, trades := make([]payment.EntryKey, len(rows)), make([]payment.TradeRef, len(rows))
	for i := range rows {
		keys[i], trades[i] = m.rules.Key(&rows[i].Row), m.rules.Trade(&rows[i].Row)
	}
	entries, err := books.Find(keys)
	if err != nil {
		return err
	}
	orders, err := books.Orders(trades)
	if err != nil {
		return err
	}
	for i := range rows {
		row, orderNo := &rows[i].Row, orders[trades[i]]
		ignored := m.rules.Ignores(row, orders)
		switch entry, held := entries[keys[i]]; {
		case !held && ignored != "":
			m.Counts.skip(row, ignored)
		case rows[i].repeat:
			duplicate := m.differ(Duplicate, row, nil)
			if duplicate.OrderNo = orderNo; held && inYuan(&entry) {
				duplicate.OurAmount = new(entry.Amount)
			}
		case held:
			m.compareAcrossDays(row, &entry)
		default:
			m.differ(MissingHere, row, nil).OrderNo = orderNo
		}
	}
	return nil
}

func (m *matcher) compareAcrossDays(row *Row, entry *payment.Entry) {
	switch {
	case entry.Undated:
	case entry.At.Before(m.start.Add(-Midnight)) || entry.At.After(m.end.Add(Midnight)):
		m.differ(DayDiffers, row, entry)
	case !entry.At.Before(m.end):
		m.Carry.Billed = append(m.Carry.Billed, entry.EntryKey)
	case !entry.At.Before(m.start):
		// It is this day's after all, and too new for the day's list.
		m.review(entry)
		return
	}
	m.compare(row, entry)
}
