package timeline

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Reason words what the service recorded as a case's reason or a refund's failure, with amounts spelled by yuan.
// Records keep their English for good, so it is recognised by its wording. Other text, such as a channel's, stays as it is.
func (l Locale) Reason(recorded string, yuan func(payment.Fen) string) string {
	for i, pattern := range reasonPatterns() {
		parts := pattern.FindStringSubmatch(recorded)
		if parts == nil {
			continue
		}
		known := reasons[i]
		var args []any
		for j, verb := range reasonVerb().FindAllString(known.recorded, -1) {
			args = append(args, l.part(verb, parts[j+1], yuan))
		}
		english := reasonVerb().ReplaceAllString(cmp.Or(known.english, known.recorded), "%s")
		return fmt.Sprintf(l.Text(Phrase{known.chinese, english}), args...)
	}
	return recorded
}

// Note is Reason for a case's note. What a person wrote is never reworded.
func (l Locale) Note(c wire.Case, yuan func(payment.Fen) string) string {
	if c.Action == payment.ActionCleared || c.ResolvedBy == payment.ActorPolicy {
		return l.Reason(c.Note, yuan)
	}
	return c.Note
}

func (l Locale) part(verb, text string, yuan func(payment.Fen) string) string {
	switch verb {
	case "%r":
		return l.Reason(text, yuan)
	case "%c":
		return l.Term("channel", text)
	case "%f", "%y":
		fen, _ := strconv.ParseInt(strings.Replace(text, ".", "", 1), 10, 64) // the pattern admits only digits that fit
		return yuan(payment.Fen(fen))
	}
	return text
}

var (
	reasonVerb     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[swdfycr]`) })
	reasonPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
		groups := strings.NewReplacer("%s", `(.*)`, "%r", `(.+?)`, "%w", `(\S*)`, "%c", `(\w+)`, "%d", `(\d{4}-\d\d-\d\d)`, "%f", `(\d{1,18})`, "%y", `(-?\d{1,16}\.\d\d)`)
		for _, known := range reasons {
			patterns = append(patterns, regexp.MustCompile(`(?s)^`+groups.Replace(regexp.QuoteMeta(known.recorded))+`$`))
		}
		return patterns
	})
)

// reasons has every wording that any release has recorded, and the first that fits counts. In one, %s is any text, %w a word,
// %d a date, %f fen, %y yuan, %c a channel and %r another reason. english is given where the recorded text will not do.
var reasons = []struct{ recorded, chinese, english string }{
	{recorded: "%d: %r", chinese: "%s 对账：%s"},
	{recorded: "refunding it failed: %r", chinese: "退回这笔付款失败：%s"},
	{recorded: "%r; also, %r", chinese: "%s；另外，%s"},
	{recorded: "%r. Dismissing this case withdraws the refund", chinese: "%s", english: "%r"},

	{recorded: "paid %f fen for an order of %f", chinese: "实付 %s，订单金额为 %s", english: "paid %f for an order of %f"},
	{recorded: "paid to merchant %w, not %w", chinese: "付给了商户号 %s，应为 %s"},
	{recorded: "paid under appid %w, not %w", chinese: "付款的 appid 是 %s，应为 %s"},
	{recorded: "paid in %w, not %w", chinese: "付款币种是 %s，应为 %s"},
	{recorded: "the order is paid by another trade, %w", chinese: "订单已由另一笔交易 %s 支付"},
	{recorded: "the order was already paid by trade %w", chinese: "订单已由另一笔交易 %s 支付"},
	{recorded: "the buyer paid while the order was open, but %r by the time that became known", chinese: "买家在关单前已付款，但得知付款时%s"},
	{recorded: "%r when the payment became known", chinese: "得知付款时%s"},
	{recorded: "%r when the buyer paid", chinese: "买家付款时%s"},
	{recorded: "the order had been cancelled", chinese: "订单已取消"},
	{recorded: "the order had expired", chinese: "订单已过期"},
	{recorded: "the order was already cancelled", chinese: "订单已取消"},
	{recorded: "the order was already expired", chinese: "订单已过期"},
	{recorded: "the order is paid, and its fulfilment was not confirmed in time", chinese: "订单已支付，但未按时确认履约"},
	{recorded: "the channel says that some or all of this payment has gone back, in a refund that is not known here", chinese: "渠道显示这笔付款已部分或全部退回，但本系统没有该退款的记录"},
	{recorded: "the channel says that all of this payment has gone back, and the refunds known here add up to less", chinese: "渠道显示这笔付款已全部退回，但本系统记录的退款合计不足全额"},

	{recorded: payment.AbnormalRefund, chinese: "买家的账户无法接收退款，请到商户平台处理"},
	{recorded: "the channel closed the refund", chinese: "渠道关闭了这笔退款"},
	{recorded: "it was withdrawn before the channel took it", chinese: "渠道受理前已撤回"},
	{recorded: "the account's balance is too low for the refund, which is tried again by itself: %s", chinese: "账户余额不足，退款会自动重试：%s"},
	{recorded: "the refund stays reserved, since an earlier call may have reached the channel, which now says: %s", chinese: "此前的请求可能已到达渠道，退款金额继续保留。渠道现在的答复：%s"},
	{recorded: "the channel has not confirmed the refund, which is still being tried: %s", chinese: "渠道尚未确认退款，仍在重试：%s"},
	{recorded: "the refund has not reached the channel, and is still being tried: %s", chinese: "退款尚未到达渠道，仍在重试：%s"},
	{recorded: "the refund cannot be followed: %s", chinese: "无法跟进这笔退款：%s"},
	{recorded: "the channel has not reported the end of the refund in two weeks", chinese: "两周过去，渠道仍未告知退款结果"},
	{recorded: "the channel has been processing the refund for two weeks", chinese: "渠道处理这笔退款已有两周"},
	{
		recorded: "this refund is no longer asked about, since %w queries in a row failed; look it up in the console of %c. The last failure: %s",
		chinese:  "连续 %s 次查询失败，已停止查询这笔退款，请到%s商户平台核实。最后一次失败：%s",
	},
	{
		recorded: "a notification said that this trade was paid, and no query has been answered since; look it up in the console of %c. The last failure: %s",
		chinese:  "有通知称这笔交易已支付，但此后的查询均无答复，请到%s商户平台核实。最后一次失败：%s",
	},
	{recorded: "the trade could not be closed: %s", chinese: "无法关闭这笔交易：%s"},
	{recorded: "the channel did not confirm in %w tries that the trade is closed; it is tried hourly", chinese: "尝试 %s 次后，渠道仍未确认交易已关闭；现每小时重试一次"},
	{recorded: "the channel reported a refund of this trade, and does not report its payment", chinese: "渠道告知了这笔交易的退款，却查不到它的付款"},
	{recorded: "task %w keeps stopping part-way; it is tried hourly", chinese: "任务 %s 多次中途停止；现每小时重试一次"},

	{recorded: "%d has %w differences that could not be repaired; its report lists them", chinese: "%s 有 %s 笔差异无法自动补记，详见当日对账报告"},
	{recorded: "payment %w", chinese: "支付 %s"},
	{recorded: "refund %w", chinese: "退款 %s"},
	{recorded: "%r is in the bill, and the channel has not confirmed it", chinese: "%s 在账单中，但渠道尚未确认"},
	{recorded: "%r is in the bill, and the channel does not confirm it", chinese: "%s 在账单中，但渠道未予确认"},
	{recorded: "%r is recorded here in another currency, and is not in the bill", chinese: "%s 以其他币种记在账本中，账单中没有"},
	{recorded: "%r is recorded here and is not in the bill", chinese: "%s 在账本中，账单中没有"},
	{recorded: "%r is %y yuan in the bill and in another currency here", chinese: "%s 在账单中为 %s，在账本中为其他币种", english: "%r is %y in the bill and in another currency here"},
	{recorded: "%r is %y yuan in the bill and %y here", chinese: "%s 在账单中为 %s，在账本中为 %s", english: "%r is %y in the bill and %y here"},
	{recorded: "%r succeeded on one side and failed on the other", chinese: "%s 在账单和账本中一方成功、一方失败"},
	{recorded: "%r is recorded here under another day", chinese: "%s 在账本中记在另一天"},
	{recorded: "%r paid an order that was already paid", chinese: "%s 所付的订单此前已支付"},
	{recorded: "%r is in the bill more than once", chinese: "%s 在账单中出现多次"},
	{recorded: "the order is paid, and its fulfilment has not been confirmed", chinese: "订单已支付，尚未确认履约"},
	{recorded: "the order was fulfilled and is not paid", chinese: "订单已履约，但未支付"},
	{recorded: "the order was fulfilled and has been refunded in full", chinese: "订单已履约，却已全额退款"},
	{recorded: "invoice %w is paid, and its fulfilment has not been confirmed", chinese: "订阅账单 %s 已支付，尚未确认履约"},
	{recorded: "%r bought %w credits, and their grant is missing", chinese: "%s 购买了 %s 额度，但没有发放记录"},
	{recorded: "%r bought %w credits, and %w were granted", chinese: "%s 购买了 %s 额度，实际发放 %s"},
	{recorded: "%w credits were granted for order %w, which is not a paid top-up", chinese: "已发放 %s 额度，但订单 %s 不是已支付的充值订单"},
	{recorded: "%w credits were granted for order %w apart from its own grant", chinese: "有 %s 额度以订单 %s 的名义另行发放"},
	{recorded: "%r paid invoice %w, which is not recorded as paid", chinese: "%s 付的是订阅账单 %s，但该账单未记为已支付"},
	{
		recorded: "%r paid invoice %w, which is for another amount, %y yuan", chinese: "%s 与订阅账单 %s 的金额 %s 不符",
		english: "%r paid invoice %w, which is for another amount, %y",
	},
	{recorded: "%r paid invoice %w, which is recorded as paid by another order", chinese: "%s 付的是订阅账单 %s，但该账单已记为由另一订单支付"},

	{recorded: "invoice %w is for more than one order can take; check its events, void it, and bill it in another way", chinese: "账单 %s 的金额超过单笔订单的上限；请核对用量明细，作废后另行收款"},
	{
		recorded: "the usage of subscription %w up to %w was billed as map[%s], and now adds up to map[%s]; any that was missed has its own invoice",
		chinese:  "订阅 %s 截至 %s 的用量出账时为 [%s]，重新统计为 [%s]；漏计的部分已另出账单",
		english:  "the usage of subscription %w up to %w was billed as [%s], and now adds up to [%s]; any that was missed has its own invoice",
	},
	{recorded: "order %w was refunded at the channel, and %w of the credits that go with that refund had been spent", chinese: "订单 %s 已在渠道退款，应收回的额度中有 %s 已被使用"},
	{recorded: "the channel has not confirmed the end of mandate %w; it is never charged again, and its end is asked for hourly", chinese: "渠道尚未确认协议 %s 已解约；不会再扣款，现每小时申请解约一次"},
	{recorded: "the channel did not make the charge", chinese: "渠道未扣款"},
	{recorded: "the mandate has ended", chinese: "协议已解约"},

	{recorded: "unexpected payments are refunded", chinese: "按设置自动退回意外的付款"},
	{recorded: "the refund ended as SUCCESS", chinese: "退款已成功"},
	{recorded: "the refund ended as CLOSED", chinese: "退款已失败"},
	{recorded: "the refund is known now", chinese: "该退款已补记"},
	{recorded: "order %w follows the refund now", chinese: "这笔退款现由订单 %s 跟进"},
	{recorded: "the work has finished", chinese: "任务已完成"},
	{recorded: "the task no longer stalls", chinese: "任务已恢复"},
	{recorded: "the fact was applied", chinese: "渠道的消息已入账"},
	{recorded: "the order was paid", chinese: "订单已支付"},
	{recorded: "the order was fulfilled", chinese: "订单已履约"},
	{recorded: "the payment was accepted", chinese: "这笔付款已被接受"},
	{recorded: "the payment was refunded in full", chinese: "这笔付款已全额退回"},
	{recorded: "%d was reconciled again, and this was no longer found", chinese: "%s 重新对账后，此差异已不存在"},
}
