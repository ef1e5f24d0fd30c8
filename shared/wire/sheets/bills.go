package sheets

import (
	"cmp"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/excelcsv"
)

// channelHeadings are a channel's own names for its ids, so that a sheet reads like its bill.
type channelHeadings struct{ transactionID, refundID, appID string }

func (r *Row) its() channelHeadings {
	switch r.Channel {
	case "wechat":
		return channelHeadings{"微信订单号", "微信退款单号", "公众账号ID"}
	case "alipay":
		return channelHeadings{"支付宝交易号", "退款标识", "应用ID"}
	}
	return channelHeadings{"渠道交易号", "渠道退款单号", "应用ID"}
}

// numbers are those by which a payment or a refund is looked up, here and at the channel.
func (r *Row) numbers(orderNo, outTradeNo, transactionID, outRefundNo, refundID string) {
	r.id("order_no", "订单号", orderNo)
	r.id("out_trade_no", "商户订单号", outTradeNo)
	r.id("transaction_id", r.its().transactionID, transactionID)
	r.id("out_refund_no", "商户退款单号", outRefundNo)
	r.id("refund_id", r.its().refundID, refundID)
}

// Outcome says in a word what became of a difference.
func Outcome(d *bill.Difference) string {
	if d.Repaired {
		return "repaired"
	}
	return "unresolved"
}

// Differences are the columns of one day's differences.
func Differences(date payment.Date) Columns[bill.Difference] {
	return func(r *Row, d *bill.Difference) {
		r.add("bill_date", "账单日期", excelcsv.Date(date))
		r.time("time", "时间", d.At)
		r.term("kind", "差异类型", "difference", string(d.Kind))
		r.term("outcome", "结果", "outcome", Outcome(d))
		r.add("bill_amount", "账单金额", yuanIfAny(d.BillAmount))
		r.add("our_amount", "本方金额", yuanIfAny(d.OurAmount))
		r.numbers(d.OrderNo, d.OutTradeNo, d.TransactionID, d.OutRefundNo, d.RefundID)
		r.id("case_id", "工单号", d.CaseID)
		r.add("bill_line", "账单行号", numberIfAny(d.BillLine))
		explanation := d.Explain()
		if r.inChinese() {
			explanation = r.reason(explanation)
		}
		r.add("explanation", "说明", excelcsv.Words(explanation))
	}
}

func numberIfAny(n int) excelcsv.Cell {
	if n == 0 {
		return excelcsv.Cell{}
	}
	return excelcsv.Number(n)
}

func yuanIfAny(amount *payment.Fen) excelcsv.Cell {
	if amount == nil {
		return excelcsv.Cell{}
	}
	return excelcsv.Yuan(*amount)
}

// FeeRounding is the type of the line that makes a month's rounded fees add up to its total.
const FeeRounding = "fee_rounding"

// DatedLine is a row of a bill, and that bill's day.
type DatedLine struct {
	wire.BillLine
	Date payment.Date
}

// IsPayment tells money that came in from a refund or a reversal.
func (l *DatedLine) IsPayment() bool { return l.Type == "payment" }

// Discount is what the row's coupons take off its net. A refund gives them back, unless it failed.
func (l *DatedLine) Discount() payment.Fen {
	switch {
	case l.IsPayment():
		return l.Coupons
	case l.Failed:
		return 0
	}
	return -l.Coupons
}

// BillLines are the columns of a day's or a month's bills. Each amount adds up to one of their figures.
func BillLines(r *Row, l *DatedLine) {
	gross, refund := l.Amount, payment.Fen(0)
	if !l.IsPayment() {
		gross, refund = refund, gross
	}
	var failed payment.Fen
	if l.Failed {
		failed = refund
	}
	net := gross - refund + failed - l.Fee
	books := cmp.Or(string(l.Skipped), "not_recorded")
	if l.Recorded {
		books = "recorded"
	} else if l.Type == FeeRounding {
		books = ""
	}
	r.add("bill_date", "账单日期", excelcsv.Date(l.Date))
	r.time("time", "时间", l.At)
	r.term("type", "类型", "line", l.Type)
	r.yuan("gross", "收款金额", gross)
	r.yuan("refund", "退款金额", refund)
	r.yuan("fee", "手续费", l.Fee)
	r.yuan("net", "净额", net)
	r.numbers(l.OrderNo, l.OutTradeNo, l.TransactionID, l.OutRefundNo, l.RefundID)
	r.term("refund_status", "退款状态", "refund", string(l.RefundStatus))
	r.id("appid", r.its().appID, l.AppID)
	r.term("books", "入账情况", "skip", books)
	r.yuan("failed_refund", "退款失败退回", failed)
	r.yuan("coupon", "免充值优惠", l.Discount())
	r.yuan("settled", "结算金额", net-l.Discount())
}

// Transactions are the columns of the journal's payments and refunds. They add up to the day's figures,
// so a refund that failed counts as nothing in net.
func Transactions(r *Row, e *payment.Entry) {
	var gross, refund, net payment.Fen
	var transactionID, refundID string
	if e.Kind == payment.EntryPayment {
		gross, net, transactionID = e.Amount, e.Amount, e.ID
	} else if refund, refundID = e.Amount, e.ID; e.RefundStatus != payment.RefundClosed {
		net = -refund
	}
	r.time("time", "时间", e.At)
	r.term("channel", "渠道", "channel", string(e.Channel))
	r.term("type", "类型", "line", string(e.Kind))
	r.money("gross", "收款金额", gross, e.Currency)
	r.money("refund", "退款金额", refund, e.Currency)
	r.money("net_before_fees", "净额（未扣手续费）", net, e.Currency)
	r.numbers(e.OrderNo, e.TradeNo, transactionID, e.OutRefundNo, refundID)
	r.term("refund_status", "退款状态", "refund", string(e.RefundStatus))
}
