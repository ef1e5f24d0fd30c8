package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
)

type financeTable struct {
	headings []string
	rows     [][]string
}

// printFinanceTables leaves out the tables that have no rows, and puts a blank line between the others.
func printFinanceTables(out io.Writer, tables ...financeTable) error {
	page := tableWriter{out: out}
	for _, table := range tables {
		page.table(table.headings, table.rows)
	}
	return page.err
}

func dayVerdict(report *wire.Report) string {
	counts, noBill := report.Counts, report.Original == ""
	verdict := "no difference is unresolved"
	if report.Agrees() {
		verdict = "the books agree with the bill"
	}
	if report.Reviewed > 0 {
		verdict = fmt.Sprintf("%d unresolved, of which %d have had their case resolved; %d repaired", counts.Unresolved, report.Reviewed, counts.Repaired)
	} else if counts.Unresolved > 0 {
		verdict = fmt.Sprintf("%d unresolved, %d repaired; see daozhang cases", counts.Unresolved, counts.Repaired)
	} else if counts.Repaired > 0 {
		verdict += fmt.Sprintf(", with %d repaired", counts.Repaired)
	}
	if len(report.Ours.Skipped) > 0 {
		verdict += "; skipped rows were not compared"
	}
	if payments, refunds := report.Gap(); counts.Unresolved == 0 && (payments != 0 || refunds != 0) {
		verdict += fmt.Sprintf("; the totals differ (bill less skipped less ours: %s in payments, %s in refunds)", payments.Yuan(), refunds.Yuan())
	}
	switch {
	case noBill && report.Complete:
		verdict += "; the channel has no bill for this day"
	case noBill:
		verdict += " (provisional: the channel has no bill for this day)"
	case !report.Complete:
		verdict += " (provisional: the bill was taken before its day was over, or lists only payments or refunds)"
	}
	return verdict
}

// sidesTable puts the books beside the bill, with the skipped rows between them if there are any.
func sidesTable(report *wire.Report) financeTable {
	table, ours := moneyTable(report.Bill), report.Ours
	table.headings = []string{"", "BILL COUNT>", "BILL YUAN>"}
	add := func(side string, payments, refunds bill.Tally) {
		table.headings = append(table.headings, side+" COUNT>", side+" YUAN>")
		for i, tally := range []bill.Tally{payments, refunds} {
			table.rows[i] = append(table.rows[i], strconv.Itoa(tally.Count), tally.Amount.Yuan())
		}
	}
	if ours.SkippedPayments.Count+ours.SkippedRefunds.Count > 0 {
		add("SKIPPED", ours.SkippedPayments, ours.SkippedRefunds)
	}
	add("OUR", ours.Payments, ours.Refunds)
	return table
}

func printDay(out io.Writer, day wire.Reconciliation) error {
	report := day.Report
	run := fmt.Sprintf("%s, by %s", zonedTime(report.FinishedAt), report.StartedBy)
	if report.Original != "" {
		run += ", bill from the " + report.Source
	}
	about := [][]string{{"Day", string(day.Date)}, {"Result", dayVerdict(report)}, {"Run", run}, {"Rows matched", strconv.Itoa(report.Ours.Matched)}}
	if skipped := countsByName(report.Ours.Skipped); skipped != "" {
		about = append(about, []string{"Rows skipped", skipped})
	}
	if report.Ours.Skipped[bill.SkipBeforeFirstDay] > 0 {
		about = append(about, []string{"Before the first day", "trades with no order here were not recorded; --import records them and sends their webhooks"})
	}
	if report.Ours.Unfulfilled > 0 {
		about = append(about, []string{"Not confirmed as fulfilled", strconv.Itoa(report.Ours.Unfulfilled)})
	}
	if kinds := countsByName(report.Counts.ByKind); kinds != "" {
		about = append(about, []string{"Differences", kinds})
	}
	differences := financeTable{headings: []string{"TIME", "KIND", "OUTCOME", "ORDER OR TRADE", "BILL>", "OURS>", "CASE", "WHAT HAPPENED"}}
	for _, diff := range report.Differences {
		differences.rows = append(differences.rows, []string{
			diff.At.In(payment.ChinaTime).Format("01-02 15:04:05"), string(diff.Kind), sheets.Outcome(&diff), cmp.Or(diff.OrderNo, diff.OutTradeNo),
			yuanOrDash(diff.BillAmount), yuanOrDash(diff.OurAmount), cmp.Or(diff.CaseID, "-"), diff.Explain(),
		})
	}
	return printFinanceTables(out, financeTable{rows: withChannel(day.Channel, about)}, sidesTable(report), differences)
}

func yuanOrDash(amount *payment.Fen) string {
	if amount == nil {
		return "-"
	}
	return amount.Yuan()
}

func countsByName[Name ~string](counts map[Name]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.Join(parts, ", ")
}

func unreconciledDays(month wire.Month) string {
	days := make([]string, len(month.UnreconciledDays))
	for i, day := range month.UnreconciledDays {
		days[i] = string(day)
	}
	return cmp.Or(strings.Join(days, ", "), "none")
}

func printMonth(out io.Writer, month wire.Month) error {
	days := financeTable{headings: []string{"DAY", "GROSS>", "REFUNDS>", "FEES>", "NET>", "REPAIRED>", "UNRESOLVED>"}}
	for _, day := range month.Days {
		days.rows = append(days.rows, []string{
			string(day.Date), day.Payments.Amount.Yuan(), day.Refunds.Amount.Yuan(), day.Fees.Yuan(), day.Net.Yuan(),
			strconv.Itoa(day.Counts.Repaired), strconv.Itoa(day.Counts.Unresolved),
		})
	}
	if month.FailedRefunds.Count > 0 {
		const afterRefunds = 3
		days.headings = slices.Insert(days.headings, afterRefunds, "FAILED>")
		for i, day := range month.Days {
			days.rows[i] = slices.Insert(days.rows[i], afterRefunds, day.FailedRefunds.Amount.Yuan())
		}
	}
	about := financeTable{rows: withChannel(month.Channel, [][]string{
		{"Month", month.Month}, {"Reconciled days", strconv.Itoa(len(month.Days))},
		{"Unreconciled days", unreconciledDays(month)}, {"Open cases", strconv.Itoa(month.OpenCases)},
	})}
	return printFinanceTables(out, about, moneyTable(month.Money), days)
}
