package sheets

import (
	"encoding/json"
	"slices"
	"strings"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

// Orders are the columns of orders, each with the payment that paid it, or else its last.
func Orders(r *Row, o *wire.Order) {
	var p wire.Payment
	if i := slices.IndexFunc(o.Payments, func(p wire.Payment) bool { return p.BizState == payment.BizProcessed }); i >= 0 {
		p = o.Payments[i]
	} else if len(o.Payments) > 0 {
		p = o.Payments[len(o.Payments)-1]
	}
	channel, _, _ := strings.Cut(string(p.Method), ".")
	r.id("order_no", "订单号", o.OrderNo)
	r.term("status", "状态", "order", string(o.Status))
	r.yuan("amount", "金额", o.Amount)
	r.yuan("amount_refunded", "已退款金额", o.AmountRefunded)
	r.text("description", "商品描述", o.Description)
	r.id("user_id", "用户 ID", o.UserID)
	r.term("channel", "渠道", "channel", channel)
	r.term("method", "支付方式", "method", string(p.Method))
	r.id("out_trade_no", "商户订单号", p.OutTradeNo)
	r.id("transaction_id", r.its().transactionID, p.TransactionID)
	r.time("created_at", "创建时间", o.CreatedAt)
	r.time("paid_at", "支付时间", orZero(o.PaidAt))
	r.time("fulfilled_at", "履约时间", orZero(o.FulfilledAt))
	r.time("closed_at", "关闭时间", o.ClosedAt)
	r.term("close_reason", "关闭原因", "closed", string(o.CloseReason))
	r.id("metadata", "自定义数据", strings.TrimPrefix(string(o.Metadata), "{}"))
}

// Refunds are the columns of refunds.
func Refunds(r *Row, refund *wire.ListedRefund) {
	r.id("refund_no", "退款单号", refund.RefundNo)
	r.term("status", "状态", "refund", string(refund.Status))
	r.money("amount", "退款金额", refund.Amount, refund.Currency)
	r.term("channel", "渠道", "channel", string(refund.Channel))
	r.numbers(refund.OrderNo, refund.OutTradeNo, refund.TransactionID, refund.OutRefundNo, refund.RefundID)
	r.text("reason", "原因", refund.Reason)
	r.text("failure", "失败原因", r.reason(refund.Failure))
	r.time("created_at", "创建时间", refund.CreatedAt)
	r.time("succeeded_at", "退款成功时间", refund.SucceededAt)
}

// Cases are the columns of cases.
func Cases(r *Row, c *wire.Case) {
	r.id("id", "异常单号", c.ID)
	r.term("kind", "类型", "case_kind", string(c.Kind))
	r.term("status", "状态", "case", string(c.Status))
	r.money("amount", "金额", c.Amount, c.Currency)
	r.id("order_no", "订单号", c.OrderNo)
	r.id("out_trade_no", "商户订单号", c.OutTradeNo)
	r.id("refund_no", "退款单号", c.RefundNo)
	r.term("refund_status", "退款状态", "refund", string(c.RefundStatus))
	r.text("reason", "原因", r.reason(c.Reason))
	r.time("opened_at", "创建时间", c.OpenedAt)
	r.term("action", "处理方式", "outcome", string(c.Action))
	r.id("resolved_by", "处理人", string(c.ResolvedBy))
	r.time("resolved_at", "处理时间", c.ResolvedAt)
	r.text("note", "备注", r.reader().Note(*c, withSign))
}

func (r *Row) reader() timeline.Locale { return timeline.Locale{English: !r.inChinese()} }

// reason words what the service recorded as the console does.
func (r *Row) reason(recorded string) string {
	if recorded == "" {
		return ""
	}
	return r.reader().Reason(recorded, withSign)
}

func withSign(amount payment.Fen) string { return amount.In(payment.CNY) }

// DeadLetters are the columns of dead letters.
func DeadLetters(r *Row, letter *wire.DeadLetter) {
	r.id("id", "死信编号", letter.ID)
	r.term("kind", "类型", "task", letter.Kind)
	r.term("error_class", "错误类别", "class", letter.ErrorClass)
	r.text("error", "错误", letter.Error)
	r.id("order_no", "订单号", letter.OrderNo)
	r.id("out_trade_no", "商户订单号", letter.OutTradeNo)
	r.id("event_id", "事件编号", letter.EventID)
	r.term("event_type", "事件类型", "event", string(letter.EventType))
	r.id("endpoint", "端点", letter.Endpoint)
	r.time("dead_at", "时间", letter.DeadAt)
	r.time("next_try_at", "下次重试", letter.NextTryAt)
}

// Audit are the columns of the audit log.
func Audit(r *Row, entry *wire.AuditEntry) {
	r.time("at", "时间", entry.At)
	r.id("actor", "操作者", string(entry.Actor))
	r.term("action", "操作", "action", entry.Action)
	r.text("subject", "对象", entry.Subject)
	r.term("outcome", "结果", "audit", string(entry.Outcome))
	r.text("refusal", "拒绝原因", entry.Refusal)
	r.id("request_id", "请求编号", entry.RequestID)
}

// Events are the columns of events. Their data is too long for a cell.
func Events(r *Row, event *wire.RawEvent) {
	var data struct {
		Order struct {
			No string `json:"order_no"`
		} `json:"order"`
	}
	_ = json.Unmarshal(event.Data, &data) // an event with no order leaves the cell empty
	r.id("id", "事件编号", event.ID)
	r.term("type", "类型", "event", string(event.Type))
	r.time("timestamp", "时间", event.Timestamp)
	r.id("order_no", "订单号", data.Order.No)
}
