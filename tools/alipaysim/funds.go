package alipaysim

import (
	"fmt"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

const (
	fundBillType = "signcustomer"
	ledgerHeader = "账务流水号,业务流水号,商户订单号,商品名称,发生时间,对方账号,收入金额（+元）,支出金额（-元）,账户余额（元）,交易渠道,业务类型,备注"
)

var ledgerTypes = map[simkit.FundKind]string{simkit.FundPayment: "在线支付", simkit.FundRefund: "交易退款", simkit.FundFee: "收费", simkit.FundWithdrawal: "提现"}

func (s *Simulator) tradeFunds() (rows []simkit.FundRow) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range s.rowsLocked() {
		kind, sum := simkit.FundPayment, tallyOf(row)
		if row.isRefund() {
			kind = simkit.FundRefund
		}
		rows = append(rows, simkit.FundRow{
			Kind: kind, At: row.at, ID: row.tradeNo, No: row.outTradeNo, Text: row.subject, Amount: int64(sum.received + sum.fee), Fee: -int64(sum.fee),
		})
	}
	return rows
}

func (s *Simulator) applyForFundBill(r apiRequest, start time.Time) ([]byte, error) {
	_, changes, ready := s.standingRows(start)
	rows := s.Funds.Bill(simkit.BillDate(start))
	if err := s.whyNoBill(start, ready, len(rows), changes.Empty); err != nil {
		return nil, err
	}
	file, err := renderFundBill(s.sellerID+"0156", start, rows, changes.BillShape)
	if err != nil {
		return nil, err
	}
	return s.billTicket(r, s.downloads.OfferFunds(file), len(rows))
}

func (shape BillShape) ledgerLine(row simkit.FundRow) string {
	subject, kind := row.Text, ledgerTypes[row.Kind]
	if row.Kind == simkit.FundOther {
		subject, kind = "", row.Text
	}
	padded := func(text string) string { return shape.textCell(text + "\t") }
	return strings.Join([]string{
		padded(fmt.Sprintf("3%013d1", row.Serial)), padded(row.ID), padded(row.No), padded(subject), wireTime(row.At), padded("*(" + buyerLogonID + ")"),
		simkit.Yuan(max(row.Amount, 0)), simkit.Yuan(min(row.Amount, 0)), simkit.Yuan(row.Balance), "支付宝", shape.textCell(kind), "",
	}, ",")
}

func renderFundBill(account string, start time.Time, rows []simkit.FundRow, shape BillShape) ([]byte, error) {
	income, spending := simkit.FundSides(rows)
	in, out := simkit.Yuan(income.Amount), simkit.Yuan(-spending.Amount)
	sums := fmt.Sprintf("合计,%d,%s,%d,%s,%s", income.Count, in, spending.Count, out, simkit.Yuan(income.Amount-spending.Amount))
	day := billDay{account, start}
	return day.zip([]billFile{
		{"账务明细(汇总)", day.sheet("账务汇总", "类型,收入笔数,收入金额（+元）,支出笔数,支出金额（-元）,总金额（元）", []string{sums})},
		{"账务明细", day.sheet("账务明细", ledgerHeader, simkit.ViewAll(rows, shape.ledgerLine),
			fmt.Sprintf("#支出合计：%d笔，共%s元", spending.Count, out), fmt.Sprintf("#收入合计：%d笔，共%s元", income.Count, in))},
	})
}
