package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"daozhang/shared/app/cases"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

const (
	// maxCasesPerDay is the most differences that get a case each. Beyond it, the day gets one.
	maxCasesPerDay = 50
	// maxCarriedCases keeps a Day small however many files are run. Older cases are left for a person.
	maxCarriedCases = 20 * maxCasesPerDay
)

// openCases gives each unresolved difference its case, or one to a day that has too many. A repeat opens no more.
func (r *Reconciler) openCases(ctx context.Context, key DayKey, run *Run) (ids []string, err error) {
	if run.Differences.Unresolved > maxCasesPerDay {
		run.CaseID, err = r.flagStandalone(ctx, payment.Case{
			Merchant: key.Merchant, Subject: key.Stream(r.Days.Mark),
			Reason: fmt.Sprintf("%s has %d differences that could not be repaired; its report lists them", key.Date, run.Differences.Unresolved),
		})
		return []string{run.CaseID}, err
	}
	for _, index := range run.CaseSheets {
		name := key.fileName(run, sheetFile, index)
		sheet, err := readJSON[[]bill.Difference](ctx, r.Days.Files, name)
		for i := 0; err == nil && i < len(sheet); i++ {
			d := &sheet[i]
			if !d.Repaired && d.CaseID == "" {
				d.CaseID, err = r.openCase(ctx, key, d)
			}
			if d.CaseID != "" {
				ids = append(ids, d.CaseID)
			}
		}
		if err == nil {
			err = writeJSON(ctx, r.Days.Files, name, sheet)
		}
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// flagStandalone is payment.Flag for a difference with no order. A standalone case never reopens, so each return has its own subject.
func (r *Reconciler) flagStandalone(ctx context.Context, c payment.Case) (id string, _ error) {
	c.Kind = payment.CaseBillMismatch
	for subject, generation := c.Subject, 2; ; generation++ {
		stored, err := r.Cases.Open(ctx, c)
		if err != nil || stored.Resolution.Action != payment.ActionCleared {
			return stored.ID, err
		}
		c.Subject = fmt.Sprintf("%s (%d)", subject, generation)
	}
}

func (r *Reconciler) openCase(ctx context.Context, key DayKey, d *bill.Difference) (id string, _ error) {
	flag := payment.Flag{
		Subject: d.Subject(), TradeNo: d.OutTradeNo, RefundNo: d.OutRefundNo, Amount: d.Amount(),
		Reason: fmt.Sprintf("%s: %s", key.Date, d.Explain()), Unfulfilled: d.Kind == bill.Unfulfilled,
	}
	if d.OrderNo != "" {
		order, err := r.Orders.Decide(ctx, key.Merchant, d.OrderNo, payment.ActorSystem, flag)
		if opened := flag.CaseIn(&order); opened != nil {
			id = opened.ID
		}
		if !isLost(err) {
			return id, err
		}
	}
	return r.flagStandalone(ctx, payment.Case{Merchant: key.Merchant, Subject: flag.Subject, TradeNo: flag.TradeNo, RefundNo: flag.RefundNo, Amount: flag.Amount, Reason: flag.Reason})
}

// isLost reports whether an order could not be changed because it is gone, or its invoice is. That must not stop the day's report.
func isLost(err error) bool {
	return payment.IsKind(err, payment.NotFound) || errors.Is(err, table.ErrNotFound)
}

// clearCases resolves the day's cases that are not among those found by the run in progress, or else carries them on.
// Only the channel's own bill is trusted to say that a difference has gone, and only if its differences have a case each.
func (r *Reconciler) clearCases(ctx context.Context, day *Day, found []string) error {
	gone := slices.DeleteFunc(slices.Clone(day.Cases), func(id string) bool { return slices.Contains(found, id) })
	if !day.Running.vouched() || day.Running.CaseID != "" {
		carried := slices.Concat(gone, found)
		day.Cases = carried[max(len(carried)-maxCarriedCases, 0):]
		return nil
	}
	note := fmt.Sprintf("%s was reconciled again, and this was no longer found", day.Date)
	for _, id := range gone {
		if err := r.clearCase(ctx, day.Merchant, id, note); err != nil {
			return err
		}
	}
	day.Cases = found
	return nil
}

func (r *Reconciler) clearCase(ctx context.Context, merchant payment.Merchant, id, note string) error {
	found, err := cases.Stored.Get(ctx, r.Engine.Store, cases.Key(merchant, id))
	switch {
	case err != nil || found.Kind != payment.CaseBillMismatch:
		return err
	case found.OrderNo == "":
		return r.Cases.Clear(ctx, merchant, id, note)
	}
	_, err = r.Orders.Decide(ctx, merchant, found.OrderNo, payment.ActorSystem, payment.Unflag{CaseID: id, Note: note})
	if isLost(err) {
		return nil
	}
	return err
}
