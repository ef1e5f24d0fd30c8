package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/daozhang/finance"
)

// billTotals is all that `daozhang bill --json` prints.
type billTotals struct {
	Payments bill.Tally `json:"payments"`
	Refunds  bill.Tally `json:"refunds"`
}

// fundTotals takes its place for a fund-flow bill.
type fundTotals struct {
	Income   bill.Tally `json:"income"`
	Spending bill.Tally `json:"spending"`
}

func billCommand() *cobra.Command {
	var encoding billEncoding
	var channel billChannel
	var asJSON bool
	command := &cobra.Command{
		Use:   "bill FILE",
		Short: "Check a WeChat Pay or Alipay bill and print its totals, offline",
		Long: "Reads a trade bill (交易账单) or a fund-flow bill (资金账单, or Alipay's 账务明细), as downloaded or as a spreadsheet\n" +
			"saved it, and checks its rows against its summary.\n" +
			"A file that is cut short or does not add up is refused with the line and the cause. FILE may be - for standard input.\n" +
			"WeChat Pay's may be gzip. Alipay's is the zip, or the detail file (业务明细.csv) in it; only the zip has a total to\n" +
			"check the fees against.",
		Example: "  daozhang bill 1900007291All2027-01-31.csv\n  daozhang bill saved-by-excel.csv --encoding gbk --json\n" +
			"  daozhang bill --channel alipay 20881234567890120156_20270131.csv.zip",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one bill file, or - for standard input (see daozhang bill --help)")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			file, err := fromBillFile(command, args[0], func(from io.Reader) (finance.BillFile, error) {
				return finance.ReadAnyBill(command.Context(), from, finance.Format{Channel: payment.Channel(channel), Encoding: string(encoding)})
			})
			switch {
			case err != nil:
				return err
			case file.Funds != nil && asJSON:
				return printJSON(command.OutOrStdout(), fundTotals{file.Funds.Income, file.Funds.Spending})
			case file.Funds != nil:
				return printFunds(command.OutOrStdout(), payment.Channel(channel), file.Funds)
			case asJSON:
				return printJSON(command.OutOrStdout(), billTotals{file.Totals.Payments, file.Totals.Refunds})
			}
			return printBill(command.OutOrStdout(), payment.Channel(channel), &file)
		},
	}
	encoding.addTo(command)
	channel.addTo(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the counts and amounts as JSON, in fen")
	return command
}

// billEncoding is the --encoding flag.
type billEncoding string

func (e *billEncoding) addTo(command *cobra.Command) {
	command.Flags().Var(e, "encoding", "utf-8 or gbk, if a spreadsheet has changed it; WeChat Pay's bills come in utf-8 and Alipay's in gbk")
}

func (e *billEncoding) String() string { return string(*e) }
func (e *billEncoding) Type() string   { return "name" }

func (e *billEncoding) Set(name string) error {
	if name = strings.ToLower(name); name != "utf-8" && name != "gbk" {
		return errors.New("use utf-8 or gbk")
	}
	*e = billEncoding(name)
	return nil
}

// billChannel is the --channel flag.
type billChannel payment.Channel

func (c *billChannel) addTo(command *cobra.Command) {
	*c = billChannel(finance.DefaultChannel)
	command.Flags().Var(c, "channel", "whose bill it is: wechat or alipay")
}

func (c *billChannel) String() string { return string(*c) }
func (c *billChannel) Type() string   { return "name" }

func (c *billChannel) Set(name string) error {
	if name = strings.ToLower(name); !slices.Contains(finance.Channels(), payment.Channel(name)) {
		return errors.New("use wechat or alipay")
	}
	*c = billChannel(name)
	return nil
}

// withChannel heads a table with its channel, unless that goes without saying.
func withChannel(channel payment.Channel, rows [][]string) [][]string {
	if channel == "" || channel == finance.DefaultChannel {
		return rows
	}
	return slices.Insert(rows, 0, []string{"Channel", finance.Title(channel)})
}

// fromBillFile opens path for read, and names it in a refusal.
func fromBillFile[Result any](command *cobra.Command, path string, read func(io.Reader) (Result, error)) (result Result, err error) {
	name := path
	if path == "-" {
		name = "standard input"
	}
	from := openInput(command, path)
	defer func() { _ = from.Close() }() // it was only read
	result, err = read(from)
	if _, named := errors.AsType[*os.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return result, err
}

func printBill(out io.Writer, channel payment.Channel, file *finance.BillFile) error {
	day, merchant := "none: the bill has no rows", "none"
	if file.Day != "" {
		first, last := payment.DateOf(file.First.At), payment.DateOf(file.Last.At)
		if day, merchant = string(first), strings.Join(file.Merchants, ", "); first != last {
			day += " to " + string(last)
		}
	}
	about := [][]string{{"Day", day}, {"Merchant", merchant}}
	if channel == wechat.Name {
		about = append(about, []string{"Layout", file.Layout()})
	}
	return printFinanceTables(out, financeTable{rows: withChannel(channel, about)}, moneyTable(wire.MoneyOf(file.Totals)))
}

func printFunds(out io.Writer, channel payment.Channel, funds *bill.Funds) error {
	side := func(t bill.Tally) string { return fmt.Sprintf("%s yuan; rows: %d", t.Amount.Yuan(), t.Count) }
	about := [][]string{{"Bill", "fund-flow"}, {"Income", side(funds.Income)}, {"Spending", side(funds.Spending)}}
	if funds.Broken {
		about = append(about, []string{"Balances", "the rows' balances do not follow from each other"})
	}
	var balance financeTable
	if funds.Rows() > 0 {
		balance = balanceTable(&funds.Opening, funds.Flow, funds.Closing-funds.Opening-funds.Change(), &funds.Closing)
	}
	return printFinanceTables(out, financeTable{rows: withChannel(channel, about)}, balance, withdrawalTable(funds.Withdrawn, funds.Withdrawals.Count), otherTable(funds.OtherTypes))
}

func moneyTable(money wire.Money) financeTable {
	table := financeTable{[]string{"", "COUNT>", "YUAN>"}, [][]string{
		{"Gross", strconv.Itoa(money.Payments.Count), money.Payments.Amount.Yuan()},
		{"Refunds", strconv.Itoa(money.Refunds.Count), money.Refunds.Amount.Yuan()},
		{"Fees", "", money.Fees.Yuan()},
		{"Net", "", money.Net.Yuan()},
	}}
	if failed := money.FailedRefunds; failed.Count > 0 {
		table.rows = slices.Insert(table.rows, 2, []string{"Failed refunds, returned", strconv.Itoa(failed.Count), failed.Amount.Yuan()})
	}
	if money.Settled != money.Net {
		table.rows = append(table.rows, []string{"Settled, after coupons", "", money.Settled.Yuan()})
	}
	return table
}
