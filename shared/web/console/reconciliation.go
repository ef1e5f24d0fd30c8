package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// monthOf names the month that is so many after date's.
func monthOf(date payment.Date, after int) string {
	day := date.Start()
	return day.AddDate(0, after, 1-day.Day()).Format("2006-01")
}

// monthLinks are the months on either side of a page's. Next is empty if it has not begun.
type monthLinks struct{ Previous, Next string }

func (req *request) monthsBeside(month string) monthLinks {
	first := payment.Date(month + "-01")
	links := monthLinks{Previous: monthOf(first, -1)}
	if month < monthOf(req.today(), 0) {
		links.Next = monthOf(first, 1)
	}
	return links
}

// monthAsked is yesterday's unless the link names one.
func (req *request) monthAsked() string {
	return cmp.Or(req.param("month"), monthOf(req.today().Plus(-1), 0))
}

type monthView struct {
	wire.Month
	Bills billChannel
	monthLinks
	// Rows are newest first.
	Rows []monthRow
}

type monthRow struct {
	wire.MonthDay
	Reconciled bool
}

func (req *request) month() error {
	bills, err := req.billsAt(req.param("channel"))
	if err != nil {
		return err
	}
	req.channels = []payment.Channel{bills.Channel}
	month, err := req.App.Days.Month(req.r.Context(), req.user.Caller, bills.Channel, req.monthAsked())
	if err != nil {
		return err
	}
	view := monthView{Month: month, Bills: bills, monthLinks: req.monthsBeside(month.Month)}
	for _, day := range month.Days {
		view.Rows = append(view.Rows, monthRow{day, true})
	}
	for _, date := range month.UnreconciledDays {
		view.Rows = append(view.Rows, monthRow{MonthDay: wire.MonthDay{Date: date}})
	}
	slices.SortFunc(view.Rows, func(a, b monthRow) int { return cmp.Compare(b.Date, a.Date) })
	return show(req, http.StatusOK, "month", "nav.reconciliation", view)
}

// report gives a day that has never been run an empty status, so that it has a page to be run from.
func (req *request) report(ctx context.Context, channel payment.Channel, date payment.Date) (wire.Reconciliation, error) {
	day, err := req.App.Days.Report(ctx, req.user.Caller, channel, string(date))
	if payment.IsKind(err, payment.NotFound) {
		return wire.Reconciliation{Date: date}, nil
	}
	return day, err
}

// verdict is what can be said of a report that has no unresolved difference.
type verdict string

const (
	booksAgree     verdict = "agrees"
	noBill         verdict = "no_bill"
	totalsDiffer   verdict = "totals_differ"
	provisional    verdict = "provisional"
	rowsSkipped    verdict = "rows_skipped"
	noneUnresolved verdict = "none_unresolved"
)

func verdictOf(report *wire.Report) verdict {
	switch payments, refunds := report.Gap(); {
	case report.Original == "":
		return noBill
	case payments != 0 || refunds != 0:
		return totalsDiffer
	case !report.Complete:
		return provisional
	case report.Agrees():
		return booksAgree
	case len(report.Ours.Skipped) > 0:
		return rowsSkipped
	}
	return noneUnresolved
}

type dayView struct {
	wire.Reconciliation
	Bills       billChannel
	Month       string
	Differences wire.List[bill.Difference]
	Gap         struct{ Payments, Refunds payment.Fen }
}

func (req *request) day() error {
	date, err := payment.ParseDate("date", req.r.PathValue("date"))
	if err != nil {
		return err
	}
	view := dayView{Month: monthOf(date, 0)}
	if view.Bills, err = req.billsAt(req.param("channel")); err != nil {
		return err
	}
	req.channels = []payment.Channel{view.Bills.Channel}
	if view.Reconciliation, err = req.report(req.r.Context(), view.Bills.Channel, date); err == nil && view.Report != nil {
		view.Gap.Payments, view.Gap.Refunds = view.Report.Gap()
		view.Differences, err = req.App.Days.Differences(req.r.Context(), req.user.Caller, view.Bills.Channel, string(date), req.pageAsked())
	}
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "day", "nav.reconciliation", view)
}
