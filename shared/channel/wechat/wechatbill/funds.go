package wechatbill

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// The columns of a fund-flow bill. Those from fundBusinessID on may be absent.
const (
	fundTime = iota
	fundType
	fundSide
	fundAmount
	fundBalance
	fundBusinessID
	fundID
	fundName
	fundRemark
	fundColumnCount
)

var fundColumns = [fundColumnCount][]string{
	fundTime: {"记账时间"}, fundType: {"业务类型"}, fundSide: {"收支类型"}, fundAmount: {"收支金额"}, fundBalance: {"账户结余"},
	fundBusinessID: {"微信支付业务单号"}, fundID: {"资金流水单号"}, fundName: {"业务名称"}, fundRemark: {"备注"},
}

const fundCountName = "资金流水总笔数"

// ReadFunds streams a fund-flow bill (资金账单) and adds it up. It takes the same files and encodings as Read, and fails as it does.
func ReadFunds(from io.Reader, encoding string) (bill.Funds, error) {
	file, err := open(from, encoding)
	if err != nil {
		return bill.Funds{}, err
	}
	r := fundReader{reader: file}
	header, err := r.findHeader(encoding == "gbk", "fund-flow bill", "记账时间, 收支类型", isFundFlowHeader)
	if err == nil {
		err = r.locate(header)
	}
	if err == nil {
		err = r.readMovements()
	}
	if err != nil {
		return bill.Funds{}, err
	}
	return r.sum.Funds(), nil
}

type fundReader struct {
	*reader
	at  [fundColumnCount]int
	sum billtext.FundRows
}

func (r *fundReader) cell(column int) string { return strings.TrimSpace(r.record.cell(r.at[column])) }

func (r *fundReader) locate(header []string) error {
	r.width = len(header)
	if err := billtext.Locate(header, r.lines.Number, fundColumns[:], r.at[:], make([]string, fundColumnCount)); err != nil {
		return err
	}
	if missing := slices.Index(r.at[:fundBusinessID], billtext.Absent); missing >= 0 {
		return billtext.Refuse(r.lines.Number, "the header has no column %s", fundColumns[missing][0])
	}
	return nil
}

func (r *fundReader) readMovements() error {
	for {
		if err := r.nextRecord(); err != nil {
			return r.lines.IfEnded(err, "the file ends without its summary ("+fundCountName+"), so it is truncated or the summary was removed")
		}
		side := r.cell(fundSide)
		if side != "收入" && side != "支出" {
			if header := headings(&r.record); slices.Contains(header, fundCountName) {
				return r.checkTotals(header)
			}
			return r.refuse(fundSide, "the row is neither 收入 nor 支出, so it was cut or changed, or its columns have shifted")
		}
		if err := r.take(side == "收入"); err != nil {
			return err
		}
	}
}

func (r *fundReader) refuse(column int, cause string) error {
	return billtext.Refuse(r.record.line, "%s", cause).About(fundColumns[column][0], r.cell(column))
}

func (r *fundReader) take(income bool) (err error) {
	row := bill.Movement{Type: cmp.Or(r.cell(fundType), r.cell(fundName))}
	if row.Amount, err = billtext.Fen(r.cell(fundAmount)); err != nil {
		return r.refuse(fundAmount, err.Error())
	}
	if row.Amount < 0 {
		return r.refuse(fundAmount, "the amount is negative, though 收支类型 gives its direction")
	}
	if row.Balance, err = billtext.Fen(r.cell(fundBalance)); err != nil {
		return r.refuse(fundBalance, err.Error())
	}
	// Either column may be the one that names a fee or a withdrawal.
	row.Kind = billtext.MovementKind(row.Type, income)
	if named := billtext.MovementKind(r.cell(fundName), income); named == bill.FeeMovement || named == bill.WithdrawalMovement && row.Kind == bill.OtherMovement {
		row.Kind = named
	}
	switch row.Kind {
	case bill.TakingMovement, bill.RefundMovement:
		row.Fee = feeTakenOut(row.Amount, r.cell(fundRemark))
	case bill.WithdrawalMovement:
		row.ID = cmp.Or(r.cell(fundBusinessID), r.cell(fundID))
	case bill.FeeMovement, bill.OtherMovement:
	}
	if !income {
		row.Amount, row.Fee = -row.Amount, -row.Fee
	}
	return r.sum.Take(r.record.line, &row, income, fundColumns[fundTime][0], r.cell(fundTime))
}

// feeTakenOut reads a remark such as 结算总金额 100.00 元;含手续费 0.60 元. The fee counts only if the row's amount is the
// total less it. A row that has the whole total leaves its fee to another row, or to another account.
func feeTakenOut(amount payment.Fen, remark string) payment.Fen {
	yuanAfter := func(word string) payment.Fen {
		_, rest, _ := strings.Cut(remark, word)
		figure, _, _ := strings.Cut(rest, "元")
		fen, _ := billtext.Fen(strings.Trim(figure, " :：")) // a remark is free text, and need not have one
		return fen
	}
	if fee := yuanAfter("手续费"); fee > 0 && yuanAfter("总金额") == amount+fee {
		return fee
	}
	return 0
}

// checkTotals reads what follows the summary's header to the end of the file.
func (r *fundReader) checkTotals(header []string) error {
	if err := r.nextRecord(); err != nil {
		return r.lines.IfEnded(err, "the file is truncated: the summary's figures are missing")
	}
	funds, line := r.sum.Funds(), r.record.line
	figure := func(name string) string { return strings.TrimSpace(r.record.cell(slices.Index(header, name))) }
	if stated, ok := billtext.Count(figure(fundCountName)); !ok || stated != funds.Rows() {
		return billtext.Refuse(line, "the file has %d rows, so rows were removed or added", funds.Rows()).About(fundCountName, figure(fundCountName))
	}
	err := cmp.Or(
		billtext.CheckTally(line, "收入", funds.Income, figure("收入笔数"), figure("收入金额")),
		billtext.CheckTally(line, "支出", funds.Spending, figure("支出笔数"), figure("支出金额")),
	)
	if err != nil {
		return err
	}
	return r.checkEnd()
}
