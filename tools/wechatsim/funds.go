package wechatsim

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

const fundHeader = "记账时间,微信支付业务单号,资金流水单号,业务名称,业务类型,收支类型,收支金额(元),账户结余(元),资金变更提交申请人,备注,业务凭证号"

// tradeFunds leaves out the sub-merchants, each of which has a balance of its own.
func (s *Simulator) tradeFunds() (rows []simkit.FundRow) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add := func(kind simkit.FundKind, at time.Time, id, no string, sign, cash int64) {
		rows = append(rows, simkit.FundRow{Kind: kind, At: at, ID: id, No: no, Amount: sign * (cash - fee(cash)), Fee: sign * fee(cash)})
	}
	for _, t := range s.trades {
		if paid := t.receipt; paid != nil && paid.subMchID == "" {
			add(simkit.FundPayment, paid.at, paid.transactionID, t.request.OutTradeNo, 1, paid.total-paid.coupon)
		}
	}
	for _, r := range s.refunds {
		if r.trade.receipt.subMchID != "" {
			continue
		}
		add(simkit.FundRefund, r.createdAt, r.id, r.outRefundNo, -1, r.amount-r.couponShare)
		if r.status() == RefundClosed {
			add(simkit.FundRefund, r.changes[len(r.changes)-1].at, r.id, r.outRefundNo, 1, r.amount-r.couponShare)
		}
	}
	return rows
}

func (s *Simulator) applyForFundBill(r apiRequest) (answer, error) {
	query := r.URL.Query()
	date, account := query.Get("bill_date"), cmp.Or(query.Get("account_type"), "BASIC")
	if account != "BASIC" && account != "OPERATION" && account != "FEES" {
		return answer{}, paramError("account_type must be BASIC, OPERATION or FEES")
	}
	if err := checkTarType(query); err != nil {
		return answer{}, err
	}
	// A fund-flow bill is ready and kept as long as the day's trade bill.
	if _, _, err := s.publishedRows(date); err != nil {
		return answer{}, err
	}
	rows := s.Funds.Bill(date)
	if len(rows) == 0 || account != "BASIC" {
		return answer{}, refuse(http.StatusBadRequest, "NO_STATEMENT_EXIST", "the balance did not change on that day")
	}
	file := renderFundBill(rows)
	return billTicket(r, s.downloads.OfferFunds(file), file, false), nil
}

func renderFundBill(rows []simkit.FundRow) []byte {
	file := bytes.NewBufferString(byteOrderMark + fundHeader + "\r\n")
	for _, row := range rows {
		side, amount, fee := "收入", max(row.Amount, -row.Amount), max(row.Fee, -row.Fee)
		if row.Amount < 0 {
			side = "支出"
		}
		name, kind, remark := row.Text, row.Text, ""
		switch row.Kind {
		case simkit.FundPayment:
			name, kind, remark = "交易", "交易", fmt.Sprintf("结算总金额 %s 元;含手续费 %s 元", simkit.Yuan(amount+fee), simkit.Yuan(fee))
		case simkit.FundRefund:
			name, kind, remark = "退款", "退款", fmt.Sprintf("退款总金额%s元;含手续费%s元", simkit.Yuan(amount+fee), simkit.Yuan(fee))
		case simkit.FundFee:
			if name, kind = "交易", "扣除交易手续费"; row.Amount > 0 {
				name, kind = "退款", "退还交易手续费"
			}
		case simkit.FundWithdrawal:
			name, kind = "充值/提现", "提现"
		case simkit.FundOther:
		}
		cells := []string{billTime(row.At), row.ID, row.ID, name, kind, side, simkit.Yuan(amount), simkit.Yuan(row.Balance), "system", remark, row.No}
		file.WriteString("`" + strings.Join(simkit.ViewAll(cells, textEscapes.Replace), ",`") + "\r\n")
	}
	income, spending := simkit.FundSides(rows)
	fmt.Fprintf(file, "资金流水总笔数,收入笔数,收入金额,支出笔数,支出金额\r\n`%d,`%d,`%s,`%d,`%s\r\n",
		len(rows), income.Count, simkit.Yuan(income.Amount), spending.Count, simkit.Yuan(spending.Amount))
	return file.Bytes()
}
