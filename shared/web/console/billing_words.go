package console

import "maps"

func init() {
	maps.Copy(messages, billingMessages)
	maps.Copy(terms, billingTerms)
}

// billingMessages are the messages of subscriptions, usage and credits. In Chinese an invoice is a 订阅账单 wherever
// it could be taken for a channel's bill, and never a 发票, which is a tax document.
var billingMessages = map[string]phrase{
	"nav.subscriptions":          {"订阅", "Subscriptions"},
	"subscriptions.now":          {"当前订阅", "Subscriptions now"},
	"subscriptions.active":       {"生效中的订阅", "Active subscriptions"},
	"subscriptions.revenue":      {"月度经常性收入", "Monthly recurring revenue"},
	"subscriptions.revenue_hint": {"含已逾期，不含用量", "With past due, without usage"},
	"subscriptions.failing":      {"续费未成功", "Failing renewals"},
	"subscriptions.failing_hint": {"已逾期，尚未结束", "Past due, and not yet ended"},

	"subscription":                {"订阅", "Subscription"},
	"subscription.ending":         {"到期后结束", "Will not renew"},
	"subscription.covered":        {"有效期至", "Covered until"},
	"subscription.paid":           {"已付至", "Paid through"},
	"subscription.ended":          {"结束时间", "Ended"},
	"subscription.next":           {"下次续费", "Next renewal"},
	"subscription.period":         {"当前周期", "Current period"},
	"subscription.renewal":        {"续费方式", "Renews"},
	"subscription.mandate":        {"签约", "Mandate"},
	"subscription.mandate_ending": {"不再扣款，尚待渠道确认解约", "Not charged again; the channel has yet to confirm its end"},
	"subscription.no_mandate":     {"渠道不支持此套餐自动扣款，改由买家通过链接付款。", "The channel cannot charge this plan automatically, so it renews by link."},
	"subscription.page":           {"买家页面", "The buyer's page"},
	"subscription.open":           {"打开", "Open"},
	"subscription.cancel":         {"取消订阅", "Cancel subscription"},
	"subscription.at_end":         {"到期后结束", "At the period's end"},
	"subscription.at_end_hint":    {"不再续费或扣款，买家保留剩余有效期；没有剩余则立即结束。", "No more renewals or charges. The buyer keeps the time that is covered; with none, it ends now."},
	"subscription.now":            {"立即结束", "Now"},
	"subscription.now_hint":       {"无法恢复，也不会自动退款。", "It cannot be resumed, and nothing is refunded."},

	"plan":       {"套餐", "Plan"},
	"plans":      {"套餐", "Plans"},
	"plans.none": {"还没有套餐。请用 POST /v1/plans 创建。", "There are no plans. POST /v1/plans makes one."},
	"plan.every": {"每 %d %s", "every %d %s"},
	"plan.trial": {"试用 %d 天", "%d-day trial"},
	"plan.grace": {"宽限 %d 天", "%d-day grace"},

	"invoice":               {"订阅账单", "Invoice"},
	"invoices":              {"订阅账单", "Invoices"},
	"invoices.none":         {"还没有账单", "No invoices yet"},
	"invoice.period":        {"周期", "Period"},
	"invoice.due":           {"应付时间", "Due"},
	"invoice.lapses":        {"最迟付款时间", "Pay by"},
	"invoice.link":          {"付款链接", "Link to pay"},
	"invoice.voided":        {"作废时间", "Voided"},
	"invoice.void":          {"作废账单", "Void invoice"},
	"invoice.charging":      {"扣款中", "Being charged"},
	"invoice.charge_failed": {"扣款失败", "Charge failed"},

	"usage.so_far":    {"本期用量", "Usage so far"},
	"usage.meter":     {"计量项", "Meter"},
	"usage.quantity":  {"数量", "Quantity"},
	"usage.events":    {"用量明细", "Usage events"},
	"usage.counted":   {"近期记录较多，仅统计至 %s。", "There are many recent events, so this goes only up to %s."},
	"credits":         {"额度", "Credits"},
	"credits.balance": {"余额", "Balance"},
	"credits.change":  {"变动", "Change"},
	"user.all":        {"查看此用户的订单、订阅、用量和额度", "See this user's orders, subscriptions, usage and credits"},

	"done.subscription_ending": {"已取消续费，订阅将在有效期结束时终止。", "It will not renew, and ends when its cover does."},
	"done.subscription_ended":  {"订阅已结束。", "The subscription has ended."},
	"done.void":                {"账单已作废。若仍收到付款，将生成异常单。", "The invoice is void. If money still comes for it, that opens a case."},

	"problem.invoice_paid":            {"账单已支付，不能作废。可对其订单退款。", "The invoice is paid, so it cannot be voided. Its order can be refunded."},
	"problem.invoice_void":            {"账单已作废。", "The invoice is void."},
	"problem.invoice_not_paid":        {"账单尚未支付。", "The invoice is not paid."},
	"problem.invoice_too_large":       {"账单金额超过单笔订单的上限。", "The invoice is for more than one order can take."},
	"problem.charge_in_progress":      {"正在自动扣款，请等待结果。", "A charge is with the channel. Wait for its result."},
	"problem.mandate_not_possible":    {"此订阅目前不能签约。", "The subscription has no mandate to sign."},
	"problem.subscription_not_active": {"订阅当前的状态不允许此操作。", "The subscription's status does not allow that."},
	"problem.subscription_no_in_use":  {"此订阅号已被使用。", "That subscription number is in use."},
	"problem.plan_no_in_use":          {"此套餐编号已被使用。", "That plan number is in use."},
	"problem.id_in_use":               {"此 ID 已用于另一条记录。", "That id was used for something else."},
	"problem.insufficient_credits":    {"额度余额不足。", "The user has too few credits."},
	"problem.credits_spent":           {"这笔退款需收回的额度已被使用，未退款。", "The credits that this refund would take back are spent, so nothing was refunded."},
}

var billingTerms = map[string]map[string]term{
	"subscription": {
		"INCOMPLETE": {phrase{"待首次付款", "Never paid"}, busy},
		"TRIALING":   {phrase{"试用中", "On trial"}, busy},
		"ACTIVE":     {phrase{"生效中", "Active"}, good},
		"PAST_DUE":   {phrase{"已逾期", "Past due"}, bad},
		"PAUSED":     {phrase{"已暂停", "Paused"}, warn},
		"CANCELED":   {phrase{"已结束", "Ended"}, plain},
	},
	"end_reason": {
		"merchant": {phrase{"商户取消", "Cancelled by the merchant"}, plain},
		"buyer":    {phrase{"买家取消", "Cancelled by the buyer"}, plain},
		"unpaid":   {phrase{"逾期未付", "Left unpaid"}, plain},
	},
	"renewal": {
		"link":           {phrase{"链接付款", "By link"}, plain},
		"wechat.mandate": {phrase{"微信支付委托代扣", "By WeChat Pay mandate"}, plain},
		"alipay.mandate": {phrase{"支付宝周期扣款", "By Alipay agreement"}, plain},
	},
	"mandate": {
		"PENDING": {phrase{"待签约", "Not signed"}, busy},
		"ACTIVE":  {phrase{"已签约", "Signed"}, good},
		"ENDED":   {phrase{"已解约", "Ended"}, plain},
	},
	"per": {
		"day":   {phrase{"每天", "a day"}, plain},
		"month": {phrase{"每月", "a month"}, plain},
		"year":  {phrase{"每年", "a year"}, plain},
	},
	"intervals": {
		"day":   {phrase{"天", "days"}, plain},
		"month": {phrase{"个月", "months"}, plain},
		"year":  {phrase{"年", "years"}, plain},
	},
	"invoice": {
		"OPEN": {phrase{"待支付", "Open"}, busy},
		"PAID": {phrase{"已支付", "Paid"}, good},
		"VOID": {phrase{"已作废", "Void"}, plain},
	},
	"invoice_kind": {
		"plan":    {phrase{"套餐费", "Plan"}, plain},
		"upgrade": {phrase{"升级差价", "Upgrade"}, plain},
		"usage":   {phrase{"用量", "Usage"}, plain},
	},
	"void_help": {
		"plan":    {phrase{"买家无需付款即可使用这一期。从未付款且没有试用期的订阅则会结束。无法撤销。", "The buyer gets this period without paying. If the subscription has never begun, it ends instead. This cannot be undone."}, plain},
		"upgrade": {phrase{"升级将被撤销，恢复原套餐。", "The upgrade is undone, and the earlier plan applies again."}, plain},
		"usage":   {phrase{"这些用量不再收费。无法撤销。", "This usage is never billed. This cannot be undone."}, plain},
	},
	"credit": {
		"grant":         {phrase{"发放", "Grant"}, plain},
		"spend":         {phrase{"消耗", "Spend"}, plain},
		"settle":        {phrase{"结算", "Settlement"}, plain},
		"top_up":        {phrase{"充值", "Top-up"}, plain},
		"refund":        {phrase{"退款收回", "Taken back for a refund"}, plain},
		"refund_failed": {phrase{"退款失败返还", "Returned, as the refund failed"}, plain},
	},
}
