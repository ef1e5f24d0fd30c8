package reconcile

import (
	"context"
	"slices"
	"strings"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/journal"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// maxFollowedRefunds bounds the look-ups that one day adds to reading its month.
const maxFollowedRefunds = 500

// keepUnpaid stores the part's refunds that have failed, and as many as can be followed of those that still may.
func (r *Reconciler) keepUnpaid(ctx context.Context, day *Day, refunds []bill.UnpaidRefund) error {
	run := day.Running
	var kept []bill.UnpaidRefund
	for _, refund := range refunds {
		if !refund.Closed {
			if run.Followed == maxFollowedRefunds {
				continue
			}
			run.Followed++
		}
		kept = append(kept, refund)
	}
	if kept == nil {
		return nil
	}
	run.UnpaidParts = append(run.UnpaidParts, run.PartsDone)
	return writeJSON(ctx, r.Days.Files, day.fileName(run, unpaidFile, run.PartsDone), kept)
}

// failedSince lists the refunds of a part that the bill does not call failed, and that we know by now to have been closed.
func (d *Days) failedSince(ctx context.Context, key DayKey, run *Run, part int) ([]bill.UnpaidRefund, error) {
	if !slices.Contains(run.UnpaidParts, part) {
		return nil, nil
	}
	refunds, err := readJSON[[]bill.UnpaidRefund](ctx, d.Files, key.fileName(run, unpaidFile, part))
	if err != nil {
		return nil, err
	}
	var followed []payment.EntryKey
	for _, refund := range refunds {
		if !refund.Closed {
			followed = append(followed, refund.Key)
		}
	}
	now, err := dayBooks{ctx, d.Engine.Store, key}.Find(followed)
	return slices.DeleteFunc(refunds, func(refund bill.UnpaidRefund) bool {
		return !refund.Closed && now[refund.Key].RefundStatus != payment.RefundClosed
	}), err
}

// totals are the bill's own, with the refunds that have failed since it was made.
func (d *Days) totals(ctx context.Context, key DayKey, run *Run) (bill.Totals, error) {
	totals := run.Totals
	for _, part := range run.UnpaidParts {
		failed, err := d.failedSince(ctx, key, run, part)
		if err != nil {
			return totals, err
		}
		for _, refund := range failed {
			totals.Fail(refund.Amount, refund.Settled)
		}
	}
	return totals, nil
}

const longestMonth = 31

// reconciledDay is a day with the run that counts for it.
type reconciledDay struct {
	DayKey
	run    *Run
	totals bill.Totals
}

// monthSoFar reads a month, spelled 2027-01, up to today. open has the dates that are not reconciled.
func (d *Days) monthSoFar(ctx context.Context, account Account, month string) (reconciled []reconciledDay, open []payment.Date, _ error) {
	start, err := payment.ParseDate("month", month+"-01")
	if err != nil {
		return nil, nil, payment.InvalidField("month", "must be a month such as 2027-01")
	}
	stored, err := d.daysFrom(ctx, DayKey{account, start}, longestMonth)
	if err != nil {
		return nil, nil, err
	}
	for date := start; strings.HasPrefix(string(date), month) && date <= payment.DateOf(d.Engine.Now()); date = date.Plus(1) {
		run := stored[date].counted()
		if run == nil {
			open = append(open, date)
			continue
		}
		totals, err := d.totals(ctx, stored[date].DayKey, run)
		if err != nil {
			return nil, nil, err
		}
		reconciled = append(reconciled, reconciledDay{stored[date].DayKey, run, totals})
	}
	return reconciled, open, nil
}

// Month closes a month, spelled 2027-01.
func (d *Days) Month(ctx context.Context, caller access.Caller, name payment.Channel, month string) (wire.Month, error) {
	account, err := d.accountOf(caller, access.Staff, name)
	if err != nil {
		return wire.Month{}, err
	}
	closed := wire.Month{Month: month, Channel: account.Channel, Days: []wire.MonthDay{}}
	reconciled, open, err := d.monthSoFar(ctx, account, month)
	if err != nil {
		return closed, err
	}
	var totals bill.Totals
	for _, day := range reconciled {
		reviewed, err := d.reviewed(ctx, day.DayKey, day.run)
		if err != nil {
			return closed, err
		}
		totals.Join(day.totals)
		closed.Days = append(closed.Days, wire.MonthDay{Date: day.Date, Money: wire.MoneyOf(day.totals), Counts: day.run.Differences, Reviewed: reviewed})
	}
	// A month must not close short, so a day in doubt is named too.
	if closed.UnreconciledDays, err = d.owed(ctx, account, open, journal.MayHoldMoney); err != nil {
		return closed, err
	}
	closed.Money = wire.MoneyOf(totals)
	closed.OpenCases, err = cases.CountOpen(ctx, d.Engine.Store, account.Merchant)
	return closed, err
}
