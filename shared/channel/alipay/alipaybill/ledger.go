package alipaybill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// The columns of an account bill. Only the last may be absent.
const (
	ledgerID = iota
	ledgerTime
	ledgerIncome
	ledgerSpending
	ledgerBalance
	ledgerType
	ledgerRemark
	ledgerColumnCount
)

var (
	ledgerColumns = [ledgerColumnCount][]string{
		ledgerID: {"账务流水号"}, ledgerTime: {"发生时间"}, ledgerIncome: {"收入金额（+元）", "收入金额(+元)", "收入金额"},
		ledgerSpending: {"支出金额（-元）", "支出金额(-元)", "支出金额"}, ledgerBalance: {"账户余额"}, ledgerType: {"业务类型"}, ledgerRemark: {"备注"},
	}
	ledgerEnd   = regexp.MustCompile(`^#(?:-*账务明细列表结束|(?:收入|支出)合计)`)
	ledgerTotal = regexp.MustCompile(`^#(收入|支出)合计[：:][\s,]*([\d,]+)\s*笔[，,\s]*共[：:\s]*(\S+?)\s*元`)
)

const noLedgerTotals = "the file ends without its totals (#支出合计 and #收入合计), so it is truncated or they were removed"

// ReadFunds streams an account bill (账务明细), which is Alipay's fund-flow bill, and adds it up. account is the seller id
// that it names. It takes the same files and encodings as Read, and fails as it does.
func ReadFunds(r io.Reader, encoding string) (_ bill.Funds, account string, _ error) {
	var whole ledger
	err := readEither(r, encoding, ledgerFile, whole.readPart, func(files contents) error {
		for _, part := range files.details {
			if err := part.read(func(text io.Reader) error { return whole.readPart(text, asZipped) }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return bill.Funds{}, "", err
	}
	return whole.sum.Funds(), whole.title.account, nil
}

// ledger holds what an account bill's parts have in common. title and at are the last part's.
type ledger struct {
	sum   billtext.FundRows
	title title
	at    [ledgerColumnCount]int
}

func (l *ledger) readPart(text io.Reader, in encoding) error {
	s, err := openSheet(text, in)
	switch {
	case err != nil:
		return err
	case s.kind != ledgerFile || s.header == nil:
		return &Error{Line: max(s.lines.Number, 1), Cause: "no header of an Alipay account bill (账务流水号, 发生时间 and so on) was found up to here; use the zip, or its detail file (账务明细.csv)"}
	case l.title != title{} && l.title != s.title:
		return &Error{Cause: fmt.Sprintf("the zip holds two bills, of %v and of %v; use one day's bill", l.title, s.title)}
	}
	l.title = s.title
	if err := billtext.Locate(s.header, s.lines.Number, ledgerColumns[:], l.at[:], make([]string, ledgerColumnCount)); err != nil {
		return err
	}
	if missing := slices.Index(l.at[:ledgerRemark], billtext.Absent); missing >= 0 {
		return billtext.Refuse(s.lines.Number, "the header has no column %s", ledgerColumns[missing][0])
	}
	before := l.sum.Funds()
	if err := l.readRows(s); err != nil {
		return err
	}
	return l.checkTotals(s, &before)
}

// readRows stops on the first line of the footer. Free text may hold line breaks, quoted or not, so a row may take several
// lines, and a line that starts none is the rest of a remark. The totals prove that no row is taken for text.
func (l *ledger) readRows(s *sheet) error {
	const shortestID = 10
	// unfinished began on line first, and its amounts are still to come.
	unfinished, first := "", 0
	for {
		if err := s.next(); err != nil {
			return s.lines.IfEnded(err, noLedgerTotals)
		}
		id := cellAt(s.cells, l.at[ledgerID])
		starts := len(id) >= shortestID && billtext.IsDigits(id) || l.shift(s.cells) == 0
		ends := !starts && ledgerEnd.MatchString(s.note())
		switch {
		case unfinished != "" && (ends || len(unfinished) > billtext.MaxLineBytes || starts && l.shift(s.cells) >= 0):
			return billtext.Refuse(first, "the row's time, amounts and balance cannot be read, so it was changed or its columns have shifted")
		case ends:
			return nil
		case unfinished != "":
			unfinished += "\n" + s.text
			s.split(unfinished)
		case starts || l.shift(s.cells) >= 0:
			unfinished, first = s.text, s.lines.Number
		default:
			continue
		}
		cells := s.cells
		if l.shift(cells) < 0 && strings.Contains(unfinished, `"`) {
			cells = splitBare(unfinished, s.delimiter)
		}
		if shift := l.shift(cells); shift >= 0 {
			if err := l.take(first, cells, shift); err != nil {
				return err
			}
			unfinished = ""
		}
	}
}

// shift is how far the commas in unquoted text have moved a row's amounts, or -1 if it has none.
// A subject is the buyer's to choose and comes before them, so the amounts are those that follow a time and come last.
func (l *ledger) shift(cells []string) int {
	for shift := len(cells) - 1 - max(l.at[ledgerBalance], l.at[ledgerType]); shift >= 0; shift-- {
		_, _, _, err := l.amounts(cells, shift)
		if err == nil && l.timeOf(cells, shift) != "" {
			return shift
		}
	}
	return -1
}

func (l *ledger) amounts(cells []string, shift int) (income, spending, balance payment.Fen, _ error) {
	cell := func(column int) string { return cellAt(cells, l.at[column]+shift) }
	balance, err := billtext.Fen(cell(ledgerBalance))
	if err != nil {
		return 0, 0, 0, err
	}
	income, badIncome := billtext.Fen(cmp.Or(cell(ledgerIncome), "0"))
	spending, badSpending := billtext.Fen(cmp.Or(cell(ledgerSpending), "0"))
	return income, spending, balance, cmp.Or(badIncome, badSpending)
}

// timeOf allows for commas on either side of the time: in the subject before it, and in the other party's name after it.
func (l *ledger) timeOf(cells []string, shift int) string {
	for ; shift >= 0; shift-- {
		if text := cellAt(cells, l.at[ledgerTime]+shift); l.sum.IsTime(text) {
			return text
		}
	}
	return ""
}

func (l *ledger) take(line int, cells []string, shift int) error {
	income, spending, balance, _ := l.amounts(cells, shift) // shift has read them
	if income < 0 || income != 0 && spending != 0 {
		return billtext.Refuse(line, "the row has a negative income, or both income and spending, so it was changed or its columns have shifted")
	}
	// Spending is written with or without its sign.
	row := bill.Movement{ID: cellAt(cells, l.at[ledgerID]), Type: cellAt(cells, l.at[ledgerType]+shift), Amount: income - max(spending, -spending), Balance: balance}
	row.Kind = billtext.MovementKind(row.Type, spending == 0)
	return l.sum.Take(line, &row, spending == 0, ledgerColumns[ledgerTime][0], l.timeOf(cells, shift))
}

// checkTotals reads from the current line to the end of a part. before is the sum of the parts before it.
func (l *ledger) checkTotals(s *sheet, before *bill.Funds) (err error) {
	now := l.sum.Funds()
	since := func(now, before bill.Tally) bill.Tally {
		return bill.Tally{Count: now.Count - before.Count, Amount: now.Amount - before.Amount}
	}
	unstated := map[string]bill.Tally{"收入": since(now.Income, before.Income), "支出": since(now.Spending, before.Spending)}
	for ; err == nil; err = s.next() {
		note := s.note()
		if !strings.HasPrefix(note, "#") || strings.HasPrefix(note, "#支付宝") {
			return &Error{Line: s.lines.Number, Cause: moreFollows}
		}
		if found := ledgerTotal.FindStringSubmatch(note); found != nil {
			if err := billtext.CheckTally(s.lines.Number, found[1]+"合计", unstated[found[1]], found[2], found[3]); err != nil {
				return err
			}
			delete(unstated, found[1])
		}
	}
	if errors.Is(err, billtext.ErrEnd) && len(unstated) == 0 {
		return nil
	}
	return s.lines.IfEnded(err, noLedgerTotals)
}
