package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// shownDifferences is how many a report carries itself, which keeps its event well inside an item.
const shownDifferences = 100

func (d *Days) day(ctx context.Context, caller access.Caller, name payment.Channel, date string) (Day, error) {
	account, refused := d.accountOf(caller, access.Staff, name)
	parsed, err := payment.ParseDate("date", date)
	if err = cmp.Or(refused, err); err != nil {
		return Day{}, err
	}
	day, err := Stored.Get(ctx, d.Engine.Store, DayKey{account, parsed}.Key())
	return day, engine.Missing(err, "reconciliation for", date)
}

// Report shows a day.
func (d *Days) Report(ctx context.Context, caller access.Caller, name payment.Channel, date string) (wire.Reconciliation, error) {
	day, err := d.day(ctx, caller, name, date)
	if err != nil {
		return wire.Reconciliation{}, err
	}
	return d.show(ctx, &day)
}

func (d *Days) show(ctx context.Context, day *Day) (wire.Reconciliation, error) {
	shown := wire.Reconciliation{Date: day.Date, Channel: day.Channel, Status: wire.ReconciliationFinished}
	switch run := day.Running; {
	case run != nil:
		shown.Status, shown.Message, shown.Progress = wire.ReconciliationRunning, run.Waiting, run.progress()
		if run.Waiting != "" {
			shown.Status = wire.ReconciliationWaiting
		}
	case day.Failure != "":
		shown.Status, shown.Message = wire.ReconciliationFailed, day.Failure
	}
	var err error
	if shown.Report, err = d.report(ctx, day.DayKey, day.Latest); err == nil {
		shown.FileReport, err = d.report(ctx, day.DayKey, day.File)
	}
	return shown, err
}

func (d *Days) report(ctx context.Context, key DayKey, run *Run) (report *wire.Report, _ error) {
	if run == nil {
		return report, nil
	}
	totals, err := d.totals(ctx, key, run)
	if err != nil {
		return nil, err
	}
	reviewed, err := d.reviewed(ctx, key, run)
	if err != nil {
		return nil, err
	}
	first, err := d.differences(ctx, key, run, engine.PageRequest{Limit: shownDifferences})
	report = &wire.Report{
		Source: wire.SourceChannel, Complete: run.Complete && !run.lacksBill(), StartedBy: run.StartedBy, FinishedAt: run.FinishedAt, Original: run.Original,
		Bill: wire.MoneyOf(totals), Ours: run.Counts, ChecksFulfilment: !run.Rules.FulfilledBy.IsZero(),
		Counts: run.Differences, Reviewed: reviewed, CaseID: run.CaseID, Differences: first.Data, NextCursor: first.NextCursor,
	}
	if !run.vouched() {
		report.Source = wire.SourceFile
	}
	return report, err
}

func (run *Run) progress() *wire.Progress {
	progress := &wire.Progress{Step: "matching", Asked: run.Asked}
	for i, part := range run.Parts {
		progress.Rows += part.Rows
		if i < run.PartsDone {
			progress.RowsMatched += part.Rows
		}
	}
	switch {
	case run.Parts == nil:
		progress.Step = "fetching"
	case run.PartsDone == len(run.Parts):
		progress.Step = "opening_cases"
	case run.AskedLine > 0:
		progress.Step = "repairing"
	}
	return progress
}

// filePosition is a cursor into one run's files. It names the run, so that a new run cannot shift a list under its reader.
type filePosition struct{ file, offset int }

func (run *Run) cursor(at filePosition) string {
	return fmt.Sprintf("%s.%d.%d", run.ID, at.file, at.offset)
}

func (run *Run) position(cursor string, files int) (at filePosition, err error) {
	if cursor == "" {
		return at, nil
	}
	parts := strings.Split(cursor, ".")
	if len(parts) == 3 {
		at.file, _ = strconv.Atoi(parts[1])
		at.offset, _ = strconv.Atoi(parts[2])
	}
	switch {
	case len(parts) == 3 && len(parts[0]) == len(run.ID) && parts[0] != run.ID:
		return at, &payment.Error{Kind: payment.Conflict, Code: "report_replaced", Field: "cursor", Message: "the day has been reconciled again; read the list from its start"}
	case run.cursor(at) != cursor || at.file < 0 || at.file >= files || at.offset < 0:
		return at, engine.ErrBadCursor
	}
	return at, nil
}

// Differences lists all of those in a day's report, or in the file's report that the cursor is from.
func (d *Days) Differences(ctx context.Context, caller access.Caller, name payment.Channel, date string, request engine.PageRequest) (list wire.List[bill.Difference], _ error) {
	day, err := d.day(ctx, caller, name, date)
	if err == nil && day.Latest == nil {
		err = payment.Missing("finished reconciliation for", date)
	}
	if err != nil {
		return list, err
	}
	run := day.Latest
	if day.File != nil && strings.HasPrefix(request.Cursor, day.File.ID+".") {
		run = day.File
	}
	return d.differences(ctx, day.DayKey, run, request)
}

func (d *Days) differences(ctx context.Context, key DayKey, run *Run, request engine.PageRequest) (list wire.List[bill.Difference], _ error) {
	at, err := run.position(request.Cursor, run.Sheets)
	if err != nil {
		return list, err
	}
	var found []bill.Difference
	for at.file < run.Sheets && len(found) < request.Limit {
		sheet, err := readJSON[[]bill.Difference](ctx, d.Files, key.fileName(run, sheetFile, at.file))
		if err != nil {
			return list, err
		}
		for ; at.offset < len(sheet) && len(found) < request.Limit; at.offset++ {
			difference := sheet[at.offset]
			if !difference.Repaired && difference.CaseID == "" {
				difference.CaseID = run.CaseID
			}
			found = append(found, difference)
		}
		if at.offset >= len(sheet) {
			at = filePosition{file: at.file + 1}
		}
	}
	if _, err := d.markResolved(ctx, key.Merchant, found); err != nil {
		return list, err
	}
	if at.file == run.Sheets {
		return wire.ListOf(found, ""), nil
	}
	return wire.ListOf(found, run.cursor(at)), nil
}

var lineTypes = [...]string{bill.Payment: "payment", bill.Refund: "refund", bill.Reversal: "reversal"}

// Lines lists every row of a day's complete bill, in no set order.
func (d *Days) Lines(ctx context.Context, caller access.Caller, name payment.Channel, date string, request engine.PageRequest) (list wire.List[wire.BillLine], _ error) {
	day, err := d.day(ctx, caller, name, date)
	run := cmp.Or(day.counted(), day.Latest)
	if err == nil && run == nil {
		err = payment.Missing("finished reconciliation for", date)
	}
	if err != nil {
		return list, err
	}
	at, err := run.position(request.Cursor, len(run.Parts))
	if err != nil {
		return list, err
	}
	failed, err := d.failedSince(ctx, day.DayKey, run, at.file)
	if err != nil {
		return list, err
	}
	failedLines := make(map[int]bool, len(failed))
	for _, refund := range failed {
		failedLines[refund.Line] = true
	}
	rows, at, err := d.readRows(ctx, day.DayKey, run, at, request.Limit)
	if err != nil {
		return list, err
	}
	books, keys := dayBooks{ctx, d.Engine.Store, day.DayKey}, make([]payment.EntryKey, len(rows))
	for i := range rows {
		keys[i] = run.Rules.Key(&rows[i])
	}
	entries, err := books.Find(keys)
	if err != nil {
		return list, err
	}
	var unheld []payment.TradeRef
	for i := range rows {
		if _, held := entries[keys[i]]; !held && run.Rules.NotOurs(&rows[i]) == "" {
			unheld = append(unheld, run.Rules.Trade(&rows[i]))
		}
	}
	orders, err := books.Orders(unheld)
	if err != nil {
		return list, err
	}
	lines := make([]wire.BillLine, len(rows))
	for i, row := range rows {
		lines[i] = wire.BillLine{
			Line: row.Line, At: time.Unix(row.At, 0).In(payment.ChinaTime), Type: lineTypes[row.Kind], AppID: row.AppID,
			OutTradeNo: row.TradeNo, TransactionID: row.TransactionID, OutRefundNo: row.OutRefundNo, RefundID: row.RefundID,
			Amount: row.Amount, Coupons: row.Coupons(), Fee: row.Fee.Fen(), RefundStatus: row.RefundStatus, OrderNo: orders[run.Rules.Trade(&row)],
			Failed: row.RefundStatus == payment.RefundClosed || failedLines[row.Line],
		}
		if entry, held := entries[keys[i]]; held && row.Kind != bill.Reversal {
			lines[i].Recorded, lines[i].OrderNo, lines[i].RefundStatus = true, entry.OrderNo, entry.RefundStatus
		} else {
			lines[i].Skipped = cmp.Or(run.Rules.NotOurs(&row), run.Rules.Ignores(&row, orders))
		}
	}
	if at.file == len(run.Parts) {
		return wire.ListOf(lines, ""), nil
	}
	return wire.ListOf(lines, run.cursor(at)), nil
}

// readRows stops at the end of a part, so a page can be short.
func (d *Days) readRows(ctx context.Context, key DayKey, run *Run, at filePosition, limit int) ([]bill.Row, filePosition, error) {
	const usualRowBytes = 200
	left := run.Parts[at.file].Bytes - at.offset
	var rows []bill.Row
	read := 0
	if left > 0 {
		content, err := readFile(ctx, d.Files, key.fileName(run, partFile, at.file), at.offset, min(left, limit*usualRowBytes+bill.MaxPackedRow))
		if err != nil {
			return nil, at, err
		}
		for packed := bill.Unpack(content); len(rows) < limit; {
			var row bill.Row
			next, ok := packed.Row(read, &row)
			if !ok {
				break
			}
			rows, read = append(rows, row), next
		}
		if rows == nil {
			return nil, at, engine.ErrBadCursor
		}
	}
	if read >= left {
		return rows, filePosition{file: at.file + 1}, nil
	}
	return rows, filePosition{at.file, at.offset + read}, nil
}
