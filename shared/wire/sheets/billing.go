package sheets

import (
	"strings"

	"daozhang/shared/wire"
)

// Subscriptions are the columns of subscriptions. The buyer's link is left out, since whoever has it can cancel.
func Subscriptions(r *Row, s *wire.Subscription) {
	r.id("subscription_no", "订阅号", s.SubscriptionNo)
	r.term("status", "状态", "subscription", string(s.Status))
	r.id("plan_no", "套餐编号", s.PlanNo)
	r.id("user_id", "用户 ID", s.UserID)
	r.term("renewal", "续费方式", "renewal", string(s.Renewal))
	r.term("mandate_status", "签约状态", "mandate", string(orZero(s.Mandate).Status))
	r.time("created_at", "创建时间", s.CreatedAt)
	r.time("current_period_start", "本期开始", orZero(s.CurrentPeriodStart))
	r.time("current_period_end", "本期结束", orZero(s.CurrentPeriodEnd))
	r.time("paid_through", "已付至", orZero(s.PaidThrough))
	r.time("next_period_start", "下次续费时间", orZero(s.Next).Start)
	r.yuan("next_amount", "下次续费金额", orZero(s.Next).Amount)
	r.term("cancel_reason", "取消原因", "end_reason", string(s.CancelReason))
	r.time("ended_at", "结束时间", s.EndedAt)
	r.id("metadata", "自定义数据", strings.TrimPrefix(string(s.Metadata), "{}"))
}

// Invoices are the columns of invoices.
func Invoices(r *Row, i *wire.Invoice) {
	var lines []string
	for _, line := range i.Lines {
		lines = append(lines, line.Description)
	}
	r.id("id", "账单号", i.ID)
	r.id("subscription_no", "订阅号", i.SubscriptionNo)
	r.term("kind", "类型", "invoice_kind", string(i.Kind))
	r.term("status", "状态", "invoice", string(i.Status))
	r.yuan("amount", "金额", i.Amount)
	r.yuan("amount_refunded", "已退款金额", i.AmountRefunded)
	r.text("description", "商品描述", strings.Join(lines, "; "))
	r.time("period_start", "周期开始", i.PeriodStart)
	r.time("period_end", "周期结束", i.PeriodEnd)
	r.id("order_no", "订单号", i.OrderNo)
	r.time("created_at", "创建时间", i.CreatedAt)
	r.time("due_at", "应付时间", i.DueAt)
	r.time("paid_at", "支付时间", i.PaidAt)
	r.time("voided_at", "作废时间", i.VoidedAt)
	r.time("fulfilled_at", "履约时间", orZero(i.FulfilledAt))
}
