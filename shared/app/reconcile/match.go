package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
)

const (
	// sheetSize is how many differences one file holds, so that a page of them costs one small read.
	sheetSize = 1000
	// carryWait is how long a day waits for the one before it to finish.
	carryWait = time.Hour
)

// matchPart repairs what the next part shows us to lack. Once there is nothing left to ask, it stores that part's
// differences. So they are always those of the bill against the repaired books, and a second run finds the same.
func (r *Reconciler) matchPart(ctx context.Context, task *Task, day *Day) error {
	run := day.Running
	part := run.Parts[run.PartsDone]
	earlier, err := r.carryInto(ctx, day)
	if err != nil {
		return err
	}
	packed, err := readFile(ctx, r.Days.Files, day.fileName(run, partFile, run.PartsDone), 0, part.Bytes)
	if err != nil {
		return err
	}
	run.Rules.FulfilledBy = time.Time{}
	if within := r.Orders.Policy.FulfillWithin; within > 0 {
		run.Rules.FulfilledBy = run.Rules.TakenAt.Add(-within)
	}
	goods := &bill.GoodsCheck{Channel: day.Channel, Records: goodsRecords{ctx, r.Orders, day.Merchant}}
	result, err := bill.Match(&run.Rules, part, packed, earlier, checkedBooks{dayBooks{ctx, r.Engine.Store, day.DayKey}, goods})
	if err != nil {
		return fmt.Errorf("match part %d of %s: %w", run.PartsDone+1, day.Date, err)
	}
	var lacking []bill.Difference
	for _, d := range result.Differences {
		if d.Kind == bill.MissingHere && !d.Repaired && d.BillLine > run.AskedLine {
			lacking = append(lacking, d)
		}
	}
	if lacking != nil {
		return r.repair(ctx, task, day, lacking)
	}
	if err := goods.AddTo(&result); err != nil {
		return fmt.Errorf("check the grants and invoices of %s: %w", day.Date, err)
	}
	return r.keepResult(ctx, day, result)
}

func (r *Reconciler) keepResult(ctx context.Context, day *Day, result bill.Result) error {
	run := day.Running
	if run.Differences.ByKind == nil {
		run.Differences.ByKind = map[bill.DifferenceKind]int{}
	}
	for sheet := range slices.Chunk(result.Differences, sheetSize) {
		if err := writeJSON(ctx, r.Days.Files, day.fileName(run, sheetFile, run.Sheets), sheet); err != nil {
			return err
		}
		before := run.Differences.Unresolved
		for _, d := range sheet {
			if run.Differences.ByKind[d.Kind]++; d.Repaired {
				run.Differences.Repaired++
			} else {
				run.Differences.Unresolved++
			}
		}
		if unresolved := run.Differences.Unresolved; unresolved > before && unresolved <= maxCasesPerDay {
			run.CaseSheets = append(run.CaseSheets, run.Sheets)
		}
		run.Sheets++
	}
	if result.Carry.Billed != nil || result.Carry.Awaited != nil {
		if err := writeJSON(ctx, r.Days.Files, day.fileName(run, carryFile, run.PartsDone), result.Carry); err != nil {
			return err
		}
		run.CarryParts = append(run.CarryParts, run.PartsDone)
	}
	if err := r.keepUnpaid(ctx, day, result.Unpaid); err != nil {
		return err
	}
	run.Counts.Add(result.Counts)
	run.PartsDone, run.AskedLine = run.PartsDone+1, 0
	return nil
}

// carryInto reads what the day before left. When days are being caught up, it lets that one finish first.
func (r *Reconciler) carryInto(ctx context.Context, day *Day) (all bill.Carry, _ error) {
	key := day.DayKey
	key.Date = key.Date.Plus(-1)
	before, err := Stored.Get(ctx, r.Engine.Store, key.Key())
	if err != nil {
		return all, engine.Ignore(err, table.ErrNotFound)
	}
	if before.Closed == nil {
		if before.Running != nil && r.Engine.Now().Sub(before.Running.StartedAt) < carryWait {
			return all, postponed{errors.New("the day before is still being reconciled"), 5 * time.Second, 30 * time.Second}
		}
		return all, nil
	}
	for _, part := range before.Closed.CarryParts {
		carry, err := readJSON[bill.Carry](ctx, r.Days.Files, key.fileName(before.Closed, carryFile, part))
		if err != nil {
			return all, err
		}
		all.Billed, all.Awaited = append(all.Billed, carry.Billed...), append(all.Awaited, carry.Awaited...)
	}
	return all, nil
}
