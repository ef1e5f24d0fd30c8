package timeline

import (
	"cmp"
	"fmt"
	"strings"
)

// Phrase is a text in Chinese and in English. {channel} stands for a channel's name, as {Channel} does at the start of a sentence.
type Phrase [2]string

// Locale is the reader's language, and the one channel that a text is about, if there is one.
type Locale struct {
	English bool
	Channel string
}

// Text is p in l's language, with the channel filled in.
func (l Locale) Text(p Phrase) string {
	name := cmp.Or(Terms["channel "+l.Channel], Terms["actor daozhang:channel"])
	if !l.English {
		return strings.ReplaceAll(p[0], "{channel}", name[0])
	}
	return strings.ReplaceAll(strings.ReplaceAll(p[1], "{channel}", name[1]), "{Channel}", strings.ToUpper(name[1][:1])+name[1][1:])
}

// Term formats one of Terms. A value that has none, such as a key's name or a newer stack's action, is shown as it stands.
func (l Locale) Term(group, value string, args ...any) string {
	if known, ok := Terms[group+" "+value]; ok {
		return fmt.Sprintf(l.Text(known), args...)
	}
	return value
}

// Terms are the words of an order's or a subscription's history. A key is a group and a value.
var Terms = map[string]Phrase{
	"channel wechat":         {"微信支付", "WeChat Pay"},
	"channel alipay":         {"支付宝", "Alipay"},
	"source notification":    {"来自{channel}的通知", "From {channel}'s notification"},
	"source query":           {"向{channel}查询得知", "Found by asking {channel}"},
	"source reconciliation":  {"对账时发现", "Found by reconciliation"},
	"actor daozhang:channel": {"支付渠道", "the channel"},
	"actor daozhang:system":  {"系统", "the system"},
	"actor daozhang:policy":  {"自动策略", "policy"},
	"actor daozhang:buyer":   {"买家", "the buyer"},

	"step by":      {"操作者：%s", "By %s"},
	"step resend":  {"%s 要求重发", "%s asked for it again"},
	"step taken":   {"已送达 %s", "Delivered to %s"},
	"step failed":  {"%s 未确认接收", "Not acknowledged by %s"},
	"step waiting": {"等待发往 %s", "Waiting to go to %s"},

	// The audit log lists refused actions too, so the name of one that a person takes does not say that it happened.
	"action order.created":    {"创建订单", "Order created"},
	"action order.cancelled":  {"取消订单", "Order cancellation"},
	"action order.fulfilled":  {"确认履约", "Confirmation of fulfilment"},
	"action order.erased":     {"清除个人数据", "Personal data erased"},
	"action payment.started":  {"发起支付", "Payment started"},
	"action payment.answered": {"记录下单结果", "Outcome of the payment request recorded"},
	"action payment.queried":  {"查询支付状态", "Payment checked"},
	"action payment.paid":     {"{channel}确认已付款", "{Channel} says paid"},
	"action payment.closed":   {"支付已关闭", "Payment closed"},
	"action refund.requested": {"申请退款", "Refund request"},
	"action refund.sent":      {"开始向{channel}提交退款", "Sending the refund to {channel}"},
	"action refund.withdrawn": {"退款已撤回", "Refund withdrawn"},
	"action refund.answered":  {"记录退款提交结果", "Outcome of sending the refund recorded"},
	"action refund.reported":  {"退款状态更新", "Refund status reported"},
	"action deadline.passed":  {"期限已到", "Deadline passed"},
	"action work.escalated":   {"转交人工", "Handed to a person"},
	"action bill.flagged":     {"对账标记", "Flagged by reconciliation"},
	"action bill.cleared":     {"对账差异已消除", "Cleared by reconciliation"},
	"action case.resolved":    {"处理异常单", "Decision on a case"},

	"action subscription.created":  {"创建订阅", "Subscription created"},
	"action subscription.canceled": {"取消订阅", "Subscription cancellation"},
	"action subscription.paused":   {"暂停订阅", "Pause of a subscription"},
	"action subscription.resumed":  {"恢复订阅", "Resumption of a subscription"},
	"action subscription.changed":  {"更换套餐", "Change of plan"},
	"action subscription.erased":   {"清除个人数据", "Personal data erased"},
	"action invoice.collected":     {"为账单创建订单", "Order made for an invoice"},
	"action invoice.charged":       {"发起自动扣款", "Automatic charge started"},
	"action invoice.announced":     {"记录扣款准备结果", "Outcome of preparing a charge recorded"},
	"action invoice.order_changed": {"账单的订单有变化", "An invoice's order changed"},
	"action invoice.fulfilled":     {"确认账单履约", "Confirmation of an invoice's fulfilment"},
	"action invoice.voided":        {"作废账单", "Voiding of an invoice"},
	"action mandate.offered":       {"准备签约", "Mandate offered"},
	"action mandate.reported":      {"签约状态更新", "Mandate status reported"},
	"action usage.counted":         {"统计用量", "Usage counted"},
}
