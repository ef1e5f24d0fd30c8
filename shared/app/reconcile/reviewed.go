package reconcile

import (
	"context"
	"strings"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// markResolved says of each difference whether its case has been resolved by now, and counts those whose case has.
func (d *Days) markResolved(ctx context.Context, merchant payment.Merchant, differences []bill.Difference) (count int, _ error) {
	var keys []table.Key
	resolved := map[string]bool{}
	for _, difference := range differences {
		if _, asked := resolved[difference.CaseID]; !asked && difference.CaseID != "" {
			keys, resolved[difference.CaseID] = append(keys, cases.Key(merchant, difference.CaseID)), false
		}
	}
	if keys == nil {
		return 0, nil
	}
	found, err := cases.Stored.GetAll(ctx, d.Engine.Store, keys)
	for _, c := range found {
		resolved[c.ID] = c.Status() == payment.CaseResolved
	}
	for i := range differences {
		if differences[i].CaseResolved = resolved[differences[i].CaseID]; differences[i].CaseResolved {
			count++
		}
	}
	return count, err
}

// reviewed counts the run's unresolved differences whose case has been resolved since.
func (d *Days) reviewed(ctx context.Context, key DayKey, run *Run) (int, error) {
	if run.CaseID != "" {
		all, err := d.markResolved(ctx, key.Merchant, []bill.Difference{{CaseID: run.CaseID}})
		return all * run.Differences.Unresolved, err
	}
	total := 0
	for _, index := range run.CaseSheets {
		sheet, err := readJSON[[]bill.Difference](ctx, d.Files, key.fileName(run, sheetFile, index))
		if err != nil {
			return 0, err
		}
		count, err := d.markResolved(ctx, key.Merchant, sheet)
		if total += count; err != nil {
			return 0, err
		}
	}
	return total, nil
}

// OfCase is the day for all of whose differences a case stands. It is nil for any other case.
func (d *Days) OfCase(ctx context.Context, caller access.Caller, id string) (day *DayKey, _ error) {
	if err := caller.Require(access.Staff); err != nil {
		return nil, err
	}
	c, err := cases.Stored.Get(ctx, d.Engine.Store, cases.Key(caller.Merchant, id))
	// Such a case's reason begins with its date, and its subject with the day's stream.
	date, _, _ := strings.Cut(c.Reason, " ")
	for _, name := range d.Channels.Names() {
		if key := (DayKey{Account{caller.Merchant, name}, payment.Date(date)}); strings.HasPrefix(c.Subject, key.Stream(d.Mark)) {
			day = &key
		}
	}
	return day, engine.Missing(err, "case", id)
}
