package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// attentionRows is how many cases, and how many dead letters, the first page lists.
const attentionRows = 4

type overview struct {
	Day, Before wire.Figures
	IsToday     bool
	Chart       chart
	Subscribers subscribers

	Cases       wire.List[wire.Case]
	OpenCases   int
	DeadLetters wire.List[wire.DeadLetter]
	Dead        wire.Count
	Accounts    []accountDays
}

type subscribers struct{ wire.SubscriptionFigures }

// Count is how many subscriptions have that status.
func (s subscribers) Count(status billing.Status) int { return s.ByStatus[status] }

// Any reports whether the merchant has ever had a subscription.
func (s subscribers) Any() bool {
	return slices.ContainsFunc(billing.Statuses, func(status billing.Status) bool { return s.Count(status) > 0 })
}

// accountDays is how reconciliation stands at one channel.
type accountDays struct {
	Bills     billChannel
	openCases int
	// Yesterday has no status until its first run starts. Overdue are earlier days that have no report.
	Yesterday wire.Reconciliation
	Overdue   []payment.Date
}

// Net is payments less refunds. Fees are known only from the bill.
func (overview) Net(f wire.Figures) payment.Fen { return f.Payments.Amount - f.Refunds.Amount }

// Average is the mean payment, rounded down.
func (overview) Average(f wire.Figures) payment.Fen {
	return f.Payments.Amount / payment.Fen(max(f.Payments.Count, 1))
}

func (req *request) today() payment.Date { return payment.DateOf(req.App.Engine.Now()) }

func (req *request) overview() error {
	date, err := payment.ParseDate("date", cmp.Or(req.param("date"), string(req.today())))
	if err != nil {
		return err
	}
	first, err := req.billsAt("")
	if err != nil {
		return err
	}
	o := overview{IsToday: date == req.today(), Accounts: make([]accountDays, max(len(first.Among), 1))}
	few := engine.PageRequest{Limit: attentionRows}
	reads, ctx := errgroup.WithContext(req.r.Context())
	reads.Go(func() (err error) {
		o.Day, err = journal.Figures(ctx, req.App.Engine.Store, req.user.Caller, date)
		return err
	})
	reads.Go(func() (err error) {
		o.Before, err = journal.Figures(ctx, req.App.Engine.Store, req.user.Caller, date.Plus(-1))
		return err
	})
	reads.Go(func() (err error) {
		o.DeadLetters, err = deadletters.List(ctx, req.App.Engine.Store, req.user.Caller, few)
		return err
	})
	reads.Go(func() (err error) {
		o.Dead, err = deadletters.Count(ctx, req.App.Engine.Store, req.user.Caller)
		return err
	})
	reads.Go(func() (err error) {
		o.Cases, err = req.App.Cases.List(ctx, req.user.Caller, cases.Filter{Status: payment.CaseOpen}, few)
		return err
	})
	reads.Go(func() (err error) {
		o.Subscribers.SubscriptionFigures, err = req.App.Subscriptions.Figures(ctx, req.user.Caller)
		return err
	})
	for i := range o.Accounts {
		bills := first
		if i > 0 {
			bills = first.At(first.Among[i])
		}
		reads.Go(func() (err error) { o.Accounts[i], err = req.daysAt(ctx, bills); return err })
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	o.Chart, o.OpenCases = chartOf(&o.Day, &o.Before), o.Accounts[0].openCases
	return show(req, http.StatusOK, "overview", "nav.overview", o)
}

func (req *request) daysAt(ctx context.Context, bills billChannel) (days accountDays, err error) {
	days.Bills = bills
	yesterday := req.today().Plus(-1)
	// Early in a month, the days that are overdue are the last month's.
	for _, name := range slices.Compact([]string{monthOf(yesterday.Plus(-28), 0), monthOf(yesterday, 0)}) {
		month, err := req.App.Days.Month(ctx, req.user.Caller, bills.Channel, name)
		if err != nil {
			return days, err
		}
		days.openCases, days.Overdue = month.OpenCases, append(days.Overdue, month.UnreconciledDays...)
	}
	days.Overdue = slices.DeleteFunc(days.Overdue, func(d payment.Date) bool { return d >= yesterday })
	days.Yesterday, err = req.report(ctx, bills.Channel, yesterday)
	return days, err
}

// A chart is measured in pixels down and in percent across, so that it fits any screen while its text keeps its size.
const (
	plotHeight = 180
	gridSteps  = 4
)

type chart struct {
	Grid  []gridLine
	Hours []chartHour
}

type gridLine struct {
	Y     int
	Label string
}

type chartHour struct {
	Label       string
	Labelled    bool
	X           string
	Day, Before bar
}

type bar struct {
	bill.Tally
	Y, Height int
}

func chartOf(day, before *wire.Figures) (c chart) {
	var highest payment.Fen
	for hour := range day.Hours {
		highest = max(highest, day.Hours[hour].Amount, before.Hours[hour].Amount)
	}
	step := gridStep(highest)
	for line := range gridSteps + 1 {
		c.Grid = append(c.Grid, gridLine{plotHeight - line*plotHeight/gridSteps, strings.TrimSuffix(yuan(step*payment.Fen(line)), ".00")})
	}
	barOf := func(t bill.Tally) bar {
		// Rounding up keeps one fen from looking like none.
		top := step * gridSteps
		height := int((t.Amount*plotHeight + top - 1) / top)
		return bar{t, plotHeight - height, height}
	}
	for hour := range day.Hours {
		c.Hours = append(c.Hours, chartHour{
			Label: fmt.Sprintf("%02d:00", hour), Labelled: hour%4 == 0, X: fmt.Sprintf("%.3f%%", float64(hour)*100/float64(len(day.Hours))),
			Day: barOf(day.Hours[hour]), Before: barOf(before.Hours[hour]),
		})
	}
	return c
}

// gridStep is the least round amount whose grid reaches highest.
func gridStep(highest payment.Fen) payment.Fen {
	for power := payment.Fen(10); ; power *= 10 {
		for _, round := range []payment.Fen{10, 15, 20, 25, 30, 40, 50, 75} {
			if round*power*gridSteps >= highest {
				return round * power
			}
		}
	}
}
