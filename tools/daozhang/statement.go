package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
)

// statementJob is one use of `daozhang statement`.
type statementJob struct {
	channel billChannel
	asJSON  bool
}

func statementCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "statement [MONTH]",
		Short: "Follow a month's balance at the channel, and list its withdrawals to the bank",
		Long: "Prints a month from its opening balance through takings, refunds, fees and withdrawals to its closing one, by the\n" +
			"channel's fund-flow bills (资金账单), and compares it with the trade bills. The default MONTH is yesterday's.\n\n" +
			"Exit codes:\n" +
			"  0  every day so far is here, and the balances follow from each other\n" +
			"  1  the command failed\n" +
			"  3  days are missing, or balances do not follow from each other",
		Example: "  daozhang statement 2027-01\n  daozhang statement --channel alipay --json",
		Args:    cobra.MaximumNArgs(1),
	}
	job, stack := &statementJob{}, connect(command)
	job.channel.addTo(command)
	command.Flags().BoolVar(&job.asJSON, "json", false, "print JSON, with amounts in fen")
	command.RunE = func(command *cobra.Command, args []string) error {
		month := payment.DateOf(time.Now()).Plus(-1).Start().Format("2006-01")
		if len(args) > 0 {
			month = args[0]
		}
		if _, err := payment.ParseDate("month", month+"-01"); err != nil {
			return fmt.Errorf("%q is not a month: use one such as 2027-01", month)
		}
		api, err := stack.client()
		if err != nil {
			return err
		}
		sound, err := job.run(command, api, month)
		if err == nil && !sound {
			os.Exit(exitNeedsAttention)
		}
		return err
	}
	return command
}

func (j *statementJob) run(command *cobra.Command, api client.Client, month string) (sound bool, _ error) {
	statement, err := api.At(payment.Channel(j.channel)).Statement(command.Context(), month)
	switch {
	case err != nil:
		return false, err
	case statement.From == "":
		return false, fmt.Errorf("no day of %s has a statement: its first bill is not due yet, or the month was over before this account began here", month)
	case j.asJSON:
		return statement.Sound(), printJSON(command.OutOrStdout(), statement)
	}
	return statement.Sound(), printStatement(command.OutOrStdout(), &statement)
}

var missingReasons = map[wire.MissingReason]string{
	wire.MissingNotFetched: "its bill has not been fetched",
	wire.MissingNotGiven:   "the channel has not given its bill",
	wire.MissingUnreadable: "its bill cannot be read",
	wire.MissingNotOffered: "a sub-merchant's bill is not fetched",
}

func statementVerdict(s *wire.Statement) string {
	switch {
	case !s.Sound():
		return fmt.Sprintf("needs attention; missing days: %d; breaks in the balance: %d", len(s.MissingDays), len(s.Breaks))
	case s.Complete:
		return "every day is here, and the balances follow from each other"
	}
	return "every day so far is here, and the balances follow from each other"
}

func comparisonOf(c wire.TradeComparison) string {
	var compared, left string
	if c.Days > 0 {
		compared = fmt.Sprintf("settled %s, against %s here, a difference of %s; days compared: %d", c.Settled.Yuan(), c.Traded.Yuan(), c.Difference.Yuan(), c.Days)
	}
	if len(c.UnreconciledDays) > 0 {
		left = fmt.Sprintf("days left out as unreconciled: %d", len(c.UnreconciledDays))
	}
	return cmp.Or(clauses(compared, left), "no day was compared")
}

func printStatement(out io.Writer, s *wire.Statement) error {
	about := financeTable{rows: withChannel(s.Channel, [][]string{
		{"Month", fmt.Sprintf("%s, from %s to %s", s.Month, s.From, s.To)}, {"Result", statementVerdict(s)}, {"Trade bills", comparisonOf(s.TradeBills)},
	})}
	problems := financeTable{[]string{"DAY", "PROBLEM"}, rowsFor(s.MissingDays, func(day wire.MissingDay) []string {
		return []string{string(day.Date), clauses("missing: "+cmp.Or(missingReasons[day.Reason], string(day.Reason)), day.Message)}
	})}
	for _, b := range s.Breaks {
		what := "it opens with %[2]s, and the day before closed with %[1]s"
		if b.Within {
			what = "its rows' balances do not follow from each other; they add up to a close of %s, and the bill's is %s"
		}
		problems.rows = append(problems.rows, []string{string(b.Date), fmt.Sprintf(what, b.Expected.Yuan(), b.Found.Yuan())})
	}
	days := financeTable{
		[]string{"DAY", "TAKINGS>", "REFUNDS>", "FEES>", "WITHDRAWALS>", "OTHER>", "CLOSING>", "LESS TRADE BILL>"},
		rowsFor(s.Days, func(d wire.StatementDay) []string {
			return []string{
				string(d.Date), d.Takings.Amount.Yuan(), d.Refunds.Amount.Yuan(), d.Fees.Yuan(), d.Withdrawals.Amount.Yuan(), d.Other.Amount.Yuan(),
				yuanOrDash(d.ClosingBalance), yuanOrDash(d.Difference),
			}
		}),
	}
	return printFinanceTables(out, about, problems, balanceTable(s.OpeningBalance, s.Flow, s.Unexplained, s.ClosingBalance),
		withdrawalTable(s.WithdrawalList, s.Withdrawals.Count), otherTable(s.OtherTypes), days)
}

func balanceTable(opening *payment.Fen, flow bill.Flow, unexplained payment.Fen, closing *payment.Fen) financeTable {
	tally := func(name string, t bill.Tally) []string {
		return []string{name, strconv.Itoa(t.Count), t.Amount.Yuan()}
	}
	rows := [][]string{
		{"Opening balance", "", yuanOrDash(opening)}, tally("+ Takings", flow.Takings), tally("- Refunds", flow.Refunds),
		{"- Fees", "", flow.Fees.Yuan()}, tally("- Withdrawals", flow.Withdrawals), tally("+ Other", flow.Other),
	}
	if unexplained != 0 {
		rows = append(rows, []string{"+ Unexplained", "", unexplained.Yuan()})
	}
	return financeTable{[]string{"", "COUNT>", "YUAN>"}, append(rows, []string{"Closing balance", "", yuanOrDash(closing)})}
}

func withdrawalTable(listed []bill.Withdrawal, count int) financeTable {
	rows := rowsFor(listed, func(w bill.Withdrawal) []string { return []string{timeCell(w.At), w.ID, w.Amount.Yuan()} })
	if count > len(listed) {
		rows = append(rows, []string{fmt.Sprintf("and %d more", count-len(listed)), "in the original bills", ""})
	}
	return financeTable{[]string{"WITHDRAWN (UTC+8)", "NUMBER", "YUAN>"}, rows}
}

func otherTable(types []bill.OtherType) financeTable {
	return financeTable{[]string{"OTHER", "COUNT>", "YUAN>"}, rowsFor(types, func(t bill.OtherType) []string {
		return []string{cmp.Or(t.Type, "(the rest)"), strconv.Itoa(t.Count), t.Amount.Yuan()}
	})}
}
