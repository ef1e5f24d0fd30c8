package reconcile

import (
	"context"
	"time"

	"daozhang/shared/app/journal"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Account is one merchant at one channel.
type Account struct {
	Merchant payment.Merchant `json:"merchant"`
	Channel  payment.Channel  `json:"channel"`
}

// DayKey names one day of an account.
type DayKey struct {
	Account
	Date payment.Date `json:"date"`
}

// Key is where the day is stored.
func (k DayKey) Key() table.Key {
	return table.Key{Partition: table.Join("days", string(k.Merchant), string(k.Channel)), Sort: string(k.Date)}
}

// Stored is how days are stored.
var Stored = engine.Kind[Day]{
	Formats: engine.Formats{{"unfulfilled", "skipped_payments", "skipped_refunds"}},
	Place:   func(day *Day) table.Item { return table.Item{Key: day.Key()} },
}

// Task takes one day's reconciliation to its end.
type Task struct {
	engine.Task
	Channel payment.Channel `json:"channel"`
	Date    payment.Date    `json:"date"`
}

// RunTask reconciles one day.
var RunTask = engine.DefineTask[Task](engine.TaskSpec{Name: "reconcile", Queue: engine.ReconcileQueue, Lease: engine.ReconcileLease})

// Day is the record of a day's reconciliation.
type Day struct {
	DayKey
	Version int `json:"version"`
	// Running is the run in progress. Failure is why the latest one was given up.
	Running *Run   `json:"running,omitzero"`
	Failure string `json:"failure,omitzero"`
	// Latest is the last run to finish, and Closed the last complete one. Each is of the channel's bill, if there has been
	// such a one: anyone can edit a file. File is a later run that could not become Latest for that reason.
	Latest   *Run `json:"latest,omitzero"`
	Closed   *Run `json:"closed,omitzero"`
	Finishes int  `json:"finishes,omitzero"`
	File     *Run `json:"file,omitzero"`
	// Cases are those that the day's runs have named and no run has cleared, oldest first.
	Cases []string `json:"cases,omitzero"`
}

// Run is one reconciliation of a day. It is stored after every step, and a step that is repeated does no harm.
type Run struct {
	ID        string        `json:"id"`
	StartedAt time.Time     `json:"started_at"`
	StartedBy payment.Actor `json:"started_by"`
	Upload    []string      `json:"upload,omitzero"`
	Encoding  string        `json:"encoding,omitzero"`
	Import    bool          `json:"import,omitzero"`
	// Waiting is why the run cannot go on for now.
	Waiting string `json:"waiting,omitzero"`

	// These are set once the bill has been read and split.
	Original string      `json:"original,omitzero"`
	Complete bool        `json:"complete,omitzero"`
	Totals   bill.Totals `json:"totals,omitzero"`
	Rules    bill.Rules  `json:"rules,omitzero"`
	Parts    []bill.Part `json:"parts,omitzero"`

	// PartsDone have been matched. In the next part, the channel has been asked about the rows up to AskedLine.
	PartsDone int `json:"parts_done,omitzero"`
	AskedLine int `json:"asked_line,omitzero"`
	Asked     int `json:"asked,omitzero"`
	// FulfilmentKnown is in stored runs of format 1. Nothing sets or reads it.
	FulfilmentKnown bool                  `json:"fulfilment_known,omitzero"`
	Counts          bill.Counts           `json:"counts,omitzero"`
	Differences     wire.DifferenceCounts `json:"differences,omitzero"`
	// Sheets counts the files of differences. CaseSheets are those that need cases, while there are few.
	Sheets     int   `json:"sheets,omitzero"`
	CaseSheets []int `json:"case_sheets,omitzero"`
	// CarryParts are the parts that left something to the next day.
	CarryParts []int `json:"carry_parts,omitzero"`
	// UnpaidParts have refunds that failed or still may. Followed counts those that still may.
	UnpaidParts []int `json:"unpaid_parts,omitzero"`
	Followed    int   `json:"followed,omitzero"`

	CaseID     string    `json:"case_id,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// vouched reports whether there is a run, and it is of the channel's own bill.
func (run *Run) vouched() bool { return run != nil && run.Upload == nil }

// lacksBill reports whether the channel had no bill for money that we hold, which leaves the day's figures unknown.
func (run *Run) lacksBill() bool {
	return run != nil && run.Original == "" && run.Differences.ByKind[bill.MissingFromBill] > 0
}

// outranks reports whether the run takes an earlier one's place. The channel's word outranks a file, unless it lacks its bill.
func (run *Run) outranks(earlier *Run) bool {
	if earlier == nil || run.vouched() == earlier.vouched() {
		return true
	}
	return run.vouched() && !run.lacksBill()
}

// counted is the run that the day counts by in its month, if there is one.
func (day Day) counted() *Run {
	if day.Closed.lacksBill() {
		return nil
	}
	return day.Closed
}

// dayBooks is one merchant's day as bill.Match reads it.
type dayBooks struct {
	ctx   context.Context
	store table.Store
	key   DayKey
}

func (b dayBooks) Day(part bill.Part, each func([]payment.Entry)) error {
	return journal.Day(b.ctx, b.store, b.key.Merchant, b.key.Date, part, each)
}

func (b dayBooks) Find(keys []payment.EntryKey) (map[payment.EntryKey]payment.Entry, error) {
	entries, err := journal.Find(b.ctx, b.store, keys)
	found := make(map[payment.EntryKey]payment.Entry, len(entries))
	for _, entry := range entries {
		found[entry.EntryKey] = entry
	}
	return found, err
}

func (b dayBooks) Orders(refs []payment.TradeRef) (map[payment.TradeRef]string, error) {
	trades, err := orders.FindTrades(b.ctx, b.store, b.key.Merchant, refs)
	orderNos := make(map[payment.TradeRef]string, len(trades))
	for _, trade := range trades {
		orderNos[trade.Ref] = trade.OrderNo
	}
	return orderNos, err
}
