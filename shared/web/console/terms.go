package console

import "daozhang/shared/wire/timeline"

type phrase = timeline.Phrase

// tone is a class in console.css.
type tone string

const (
	plain tone = "plain"
	good  tone = "good"
	busy  tone = "busy"
	warn  tone = "warn"
	bad   tone = "bad"
)

// term is how one of the API's values reads on a page.
type term struct {
	phrase
	tone tone
}

// termOf looks among the console's terms, and then among those that it shares with the command.
func termOf(locale timeline.Locale, group, value string, args ...any) badge {
	if known, ok := terms[group][value]; ok {
		return badge{locale.Text(known.phrase), known.tone}
	}
	return badge{locale.Term(group, value, args...), plain}
}

var terms = map[string]map[string]term{
	"order": {
		"WAIT_PAY": {phrase{"待支付", "Awaiting payment"}, busy},
		"PAID":     {phrase{"已支付", "Paid"}, good},
		"CLOSED":   {phrase{"已关闭", "Closed"}, plain},
		"REFUNDED": {phrase{"已退款", "Refunded"}, plain},
	},
	"payment": {
		"INIT":              {phrase{"创建中", "Starting"}, busy},
		"WAITING_USER_PAY":  {phrase{"待支付", "Awaiting payment"}, busy},
		"PAYING":            {phrase{"支付中", "Paying"}, busy},
		"PAY_SUCCESS":       {phrase{"支付成功", "Succeeded"}, good},
		"PAY_FAILED":        {phrase{"支付失败", "Failed"}, bad},
		"CLOSED":            {phrase{"已关闭", "Closed"}, plain},
		"REFUND_PROCESSING": {phrase{"退款中", "Refunding"}, busy},
		"REFUNDED":          {phrase{"已退款", "Refunded"}, plain},
	},
	"biz": {
		"PENDING":   {phrase{"待入账", "Not yet credited"}, plain},
		"PROCESSED": {phrase{"已入账", "Credited"}, plain},
		"FAILED":    {phrase{"未入账", "Not credited"}, plain},
	},
	"refund": {
		"PENDING":    {phrase{"待受理", "Pending"}, busy},
		"PROCESSING": {phrase{"处理中", "Processing"}, busy},
		"SUCCESS":    {phrase{"退款成功", "Succeeded"}, good},
		"CLOSED":     {phrase{"退款失败", "Failed"}, bad},
		"ABNORMAL":   {phrase{"退款异常", "Abnormal"}, bad},
	},
	"method": {
		"alipay.qr":       {phrase{"扫码支付", "QR code"}, plain},
		"alipay.page":     {phrase{"电脑网站支付", "Desktop web"}, plain},
		"alipay.wap":      {phrase{"手机网站支付", "Mobile web"}, plain},
		"alipay.app":      {phrase{"App 支付", "App"}, plain},
		"alipay.mandate":  {phrase{"周期扣款", "Agreement"}, plain},
		"alipay.external": {phrase{"商户自建交易", "Own trade"}, plain},
		"wechat.native":   {phrase{"扫码支付", "QR code"}, plain},
		"wechat.jsapi":    {phrase{"微信内支付", "In WeChat"}, plain},
		"wechat.h5":       {phrase{"手机网页支付", "Mobile web"}, plain},
		"wechat.app":      {phrase{"App 支付", "App"}, plain},
		"wechat.mandate":  {phrase{"委托代扣", "Mandate"}, plain},
		"wechat.external": {phrase{"商户自建交易", "Own trade"}, plain},
	},
	"closed": {
		"expired":   {phrase{"超时", "Expired"}, plain},
		"declined":  {phrase{"扣款失败", "Declined"}, plain},
		"cancelled": {phrase{"已取消", "Cancelled"}, plain},
	},
	"case": {
		"OPEN":     {phrase{"待处理", "Open"}, warn},
		"RESOLVED": {phrase{"已处理", "Resolved"}, plain},
	},
	"case_kind": {
		"paid_after_close":   {phrase{"已关闭订单的付款", "Payment for a closed order"}, plain},
		"duplicate_payment":  {phrase{"重复支付", "Paid twice"}, plain},
		"payment_mismatch":   {phrase{"付款与订单不符", "Payment does not match"}, plain},
		"refunded_elsewhere": {phrase{"有未记录退款的付款", "Payment with an unknown refund"}, plain},
		"refund_abnormal":    {phrase{"退款异常", "Abnormal refund"}, plain},
		"unconfirmed":        {phrase{"渠道未确认", "Not confirmed by the channel"}, plain},
		"unfulfilled":        {phrase{"已付款，未确认履约", "Paid, fulfilment not confirmed"}, plain},
		"stuck":              {phrase{"任务卡住", "Stuck work"}, plain},
		"bill_mismatch":      {phrase{"账单不符", "Differs from the bill"}, plain},
		"usage_mismatch":     {phrase{"用量账单需核对", "Usage invoice to check"}, plain},
		"credits_spent":      {phrase{"已退款的额度已被使用", "Refunded credits were spent"}, plain},
	},
	"case_help": {
		"paid_after_close":   {phrase{"得知这笔付款时订单已关闭，因此未计入订单。买家也可能在关单前就已付款。", "The order was closed by the time this payment was known here, so it was not credited. The buyer may have paid before the close."}, plain},
		"duplicate_payment":  {phrase{"订单已有另一笔付款入账，因此这一笔未计入订单。", "Another payment had been credited to the order, so this one was not."}, plain},
		"payment_mismatch":   {phrase{"金额、币种、商户号或 appid 与订单不一致，款项尚未计入订单。", "The amount, currency, merchant id or appid is not the order's, so it was not credited."}, plain},
		"refunded_elsewhere": {phrase{"{channel}显示这笔付款已部分或全部退回，但本系统没有对应的退款记录。发货前请到商户平台核实；该退款经通知或对账补记后，本异常单自动消除。", "{Channel} says that some or all of this payment has gone back, in a refund that is not known here. Look it up in the merchant platform before granting goods. The case clears when a notification or a bill brings the refund in."}, plain},
		"refund_abnormal":    {phrase{"退款未能正常完成，请到{channel}商户平台查看。", "A refund has not gone through. Look at it in {channel}'s merchant platform."}, plain},
		"unconfirmed":        {phrase{"{channel}迟迟未确认结果。", "{Channel} has not confirmed the outcome."}, plain},
		"unfulfilled":        {phrase{"订单已支付，但你的系统未确认履约。", "The order is paid, and your system has not confirmed its fulfilment."}, plain},
		"stuck":              {phrase{"一项后台任务迟迟未能完成。", "A piece of background work has not finished."}, plain},
		"bill_mismatch":      {phrase{"{channel}账单与账本不一致。", "{Channel}'s bill and the books disagree."}, plain},
		"usage_mismatch":     {phrase{"用量账单与重新统计的结果不符，或金额超过单笔订单的上限。请在账单页核对用量明细。", "A usage invoice differs from a second count, or is for more than one order can take. Check its events on the invoice's page."}, plain},
		"credits_spent":      {phrase{"充值订单已在渠道退款，但对应的额度未能全部收回。", "A top-up was refunded at the channel, and not all of its credits could be taken back."}, plain},
	},
	"outcome": {
		"refund":   {phrase{"已申请退款", "Refund requested"}, plain},
		"accept":   {phrase{"已接受", "Accepted"}, plain},
		"withdraw": {phrase{"已申请撤回退款", "Refund withdrawal requested"}, plain},
		"dismiss":  {phrase{"已忽略", "Dismissed"}, plain},
		"cleared":  {phrase{"已自行消除", "Cleared by itself"}, plain},
	},
	"delivery": {
		"PENDING":   {phrase{"待发送", "Will be tried"}, busy},
		"DELIVERED": {phrase{"已送达", "Delivered"}, good},
		"DEAD":      {phrase{"死信", "Dead letter"}, bad},
		"DISCARDED": {phrase{"已丢弃", "Discarded"}, plain},
	},
	"task": {
		"fact":          {phrase{"入账", "Recording news"}, plain},
		"keys":          {phrase{"更新证书", "Fetching certificates"}, plain},
		"announce":      {phrase{"分发事件", "Fanning out an event"}, plain},
		"delivery":      {phrase{"事件投递", "Event delivery"}, plain},
		"follow":        {phrase{"跟进退款", "Following a refund"}, plain},
		"renew":         {phrase{"订阅续费", "Renewing a subscription"}, plain},
		"mandate":       {phrase{"跟进签约", "Following a mandate"}, plain},
		"usage":         {phrase{"统计用量", "Counting usage"}, plain},
		"export":        {phrase{"生成下载文件", "Making a download"}, plain},
		"reconcile":     {phrase{"对账", "Reconciliation"}, plain},
		"confirm":       {phrase{"向渠道核实", "Confirming with the channel"}, plain},
		"unreadable":    {phrase{"无法读取的消息", "Unreadable message"}, plain},
		"check":         {phrase{"查询支付", "Checking a payment"}, plain},
		"early-check":   {phrase{"查询新支付", "Checking a new payment"}, plain},
		"watched-check": {phrase{"为等待的买家查询支付", "Checking for a waiting buyer"}, plain},
		"tasks":         {phrase{"安排到期与查询", "Scheduling expiry and checks"}, plain},
		"close":         {phrase{"关闭支付", "Closing a payment"}, plain},
		"recover":       {phrase{"找回支付", "Recovering a payment"}, plain},
		"refund":        {phrase{"退款", "Refund"}, plain},
		"expire":        {phrase{"订单过期", "Expiry"}, plain},
		"erase":         {phrase{"清除个人数据", "Erasing a person"}, plain},
		"erase-fact":    {phrase{"清除迟到通知中的个人数据", "Erasing a late notification"}, plain},
		"review":        {phrase{"复核卡住的任务", "Reviewing stuck work"}, plain},
		"fulfill-by":    {phrase{"履约期限", "Fulfilment deadline"}, plain},
		"backfill":      {phrase{"补录列表", "Completing the lists"}, plain},
	},
	"health": {
		"unknown": {phrase{"近期无投递", "Not tried lately"}, plain},
		"healthy": {phrase{"正常", "Healthy"}, good},
		"failing": {phrase{"投递失败", "Failing"}, bad},
		"silent":  {phrase{"无响应", "Silent"}, bad},
	},
	"class": {
		"rejected":           {phrase{"被拒绝", "Rejected"}, bad},
		"retries_exhausted":  {phrase{"多次失败", "Keeps failing"}, bad},
		"endpoint_removed":   {phrase{"端点已移除", "Endpoint removed"}, warn},
		"internal_error":     {phrase{"内部错误", "Internal error"}, bad},
		"stalled":            {phrase{"停滞", "Stalled"}, warn},
		"unreadable_message": {phrase{"无法读取", "Unreadable"}, warn},
	},
	"run": {
		"WAITING":  {phrase{"等待账单", "Waiting for the bill"}, busy},
		"RUNNING":  {phrase{"对账中", "Running"}, busy},
		"FINISHED": {phrase{"已完成", "Finished"}, good},
		"FAILED":   {phrase{"失败", "Failed"}, bad},
	},
	"export": {
		"RUNNING": {phrase{"生成中", "In progress"}, busy},
		"READY":   {phrase{"已生成", "Ready"}, good},
		"FAILED":  {phrase{"失败", "Failed"}, bad},
	},
	"sheet": {
		"orders":        {phrase{"订单", "orders"}, plain},
		"refunds":       {phrase{"退款", "refunds"}, plain},
		"subscriptions": {phrase{"订阅", "subscriptions"}, plain},
		"invoices":      {phrase{"订阅账单", "invoices"}, plain},
		"events":        {phrase{"事件", "events"}, plain},
		"cases":         {phrase{"异常单", "cases"}, plain},
		"dead-letters":  {phrase{"死信", "dead letters"}, plain},
		"audit":         {phrase{"审计日志", "the audit log"}, plain},
		"transactions":  {phrase{"当日流水", "the day's transactions"}, plain},
		"differences":   {phrase{"差异", "differences"}, plain},
		"bill":          {phrase{"账单明细", "the bill's rows"}, plain},
		"month":         {phrase{"全月明细", "the month's rows"}, plain},
		"statement":     {phrase{"资金月结单", "the statement"}, plain},
	},
	"verdict": {
		"agrees":          {phrase{"账目一致", "Balanced"}, good},
		"no_bill":         {phrase{"无账单", "No bill"}, plain},
		"totals_differ":   {phrase{"合计不符", "Totals differ"}, warn},
		"provisional":     {phrase{"账单不完整", "Provisional"}, warn},
		"rows_skipped":    {phrase{"部分未核对", "Some rows skipped"}, plain},
		"none_unresolved": {phrase{"无未决差异", "No unresolved difference"}, plain},
	},
	"missing": {
		"not_fetched": {phrase{"尚未获取", "Not fetched"}, plain},
		"not_given":   {phrase{"{channel}未提供", "{Channel} has not given it"}, plain},
		"unreadable":  {phrase{"账单无法读取", "The bill cannot be read"}, plain},
		"not_offered": {phrase{"不获取子商户的资金账单", "A sub-merchant's bill is not fetched"}, plain},
	},
	"skip": {
		"other_appid":      {phrase{"其他 appid 的交易", "Another appid's"}, plain},
		"other_stack":      {phrase{"其他部署的交易", "Another stack's"}, plain},
		"foreign_trade":    {phrase{"没有订单、按设置忽略的交易", "With no order here, and set to be ignored"}, plain},
		"before_first_day": {phrase{"启用本系统之前的交易", "From before the first day"}, plain},
		"reversal":         {phrase{"已撤销的交易", "Reversals"}, plain},
	},
	"difference": {
		"missing_here":       {phrase{"账本缺失", "Missing from the books"}, plain},
		"missing_from_bill":  {phrase{"账单缺失", "Missing from the bill"}, plain},
		"amount_differs":     {phrase{"金额不符", "Amounts differ"}, plain},
		"status_differs":     {phrase{"状态不符", "Statuses differ"}, plain},
		"day_differs":        {phrase{"日期不符", "Days differ"}, plain},
		"duplicate":          {phrase{"重复", "Duplicate"}, plain},
		"unfulfilled":        {phrase{"已付款，未确认履约", "Paid, fulfilment not confirmed"}, plain},
		"fulfilled_unpaid":   {phrase{"已履约，无入账付款", "Fulfilled, no payment credited"}, plain},
		"fulfilled_refunded": {phrase{"已履约却全额退款", "Fulfilled, and refunded in full"}, plain},
		"grant_missing":      {phrase{"已付款，额度未发放", "Paid, credits not granted"}, plain},
		"grant_differs":      {phrase{"发放的额度不符", "Credits granted differ"}, plain},
		"grant_unpaid":       {phrase{"已发放额度，无入账付款", "Credits granted, no payment"}, plain},
		"grant_duplicate":    {phrase{"额度重复发放", "Credits granted again"}, plain},
		"invoice_unpaid":     {phrase{"已付款，订阅账单未结清", "Paid, invoice not marked paid"}, plain},
		"invoice_differs":    {phrase{"与订阅账单金额不符", "Invoice amount differs"}, plain},
		"invoice_duplicate":  {phrase{"订阅账单重复支付", "Invoice paid twice"}, plain},
	},
	"role": {
		"operator": {phrase{"运营", "Operator"}, plain},
		"support":  {phrase{"客服", "Support"}, plain},
	},
	"audit": {
		"done":    {phrase{"已执行", "Done"}, good},
		"refused": {phrase{"被拒绝", "Refused"}, bad},
		"unknown": {phrase{"结果未知", "Unknown"}, warn},
	},
	// The audit log lists refused actions too, so the name of one that a person takes does not say that it happened.
	"action": {
		"user.erased":            {phrase{"清除个人数据", "Erasure of a person"}, plain},
		"credits.grant":          {phrase{"发放额度", "Grant of credits"}, plain},
		"credits.spend":          {phrase{"消耗额度", "Spend of credits"}, plain},
		"credits.settle":         {phrase{"结算额度", "Settlement of credits"}, plain},
		"order.synced":           {phrase{"查询订单", "Order sync"}, plain},
		"event.resent":           {phrase{"申请重发事件", "Queue a resend"}, plain},
		"dead_letter.replayed":   {phrase{"申请重放死信", "Queue a replay"}, plain},
		"dead_letter.discarded":  {phrase{"丢弃死信", "Discard dead letter"}, plain},
		"reconciliation.started": {phrase{"发起对账", "Queue reconciliation"}, plain},
		"export.started":         {phrase{"下载", "Download"}, plain},
		"api_key.added":          {phrase{"添加 API 密钥", "Add API key"}, plain},
		"api_key.limited":        {phrase{"修改 API 密钥的限制", "Change of an API key's limits"}, plain},
		"api_key.rotated":        {phrase{"轮换 API 密钥", "Rotate API key"}, plain},
		"api_key.revoked":        {phrase{"吊销 API 密钥", "Revoke API key"}, plain},
		"apiv3_key.rotated":      {phrase{"轮换 APIv3 密钥", "Rotate APIv3 key"}, plain},
		"apiv3_key.revoked":      {phrase{"吊销 APIv3 密钥", "Revoke APIv3 key"}, plain},
		"public_key.rotated":     {phrase{"轮换微信支付公钥", "Rotate WeChat Pay public key"}, plain},
		"public_key.revoked":     {phrase{"吊销微信支付公钥", "Revoke WeChat Pay public key"}, plain},
		"merchant_key.rotated":   {phrase{"轮换商户私钥", "Rotate merchant key"}, plain},
		"checkout.changed":       {phrase{"修改收银台设置", "Change checkout settings"}, plain},
		"endpoint.added":         {phrase{"添加端点", "Add endpoint"}, plain},
		"endpoint.changed":       {phrase{"修改端点", "Change endpoint"}, plain},
		"endpoint.tested":        {phrase{"发送测试事件", "Send a test event"}, plain},
		"robot.stored":           {phrase{"保存告警机器人", "Store alarm robot"}, plain},
		"robot.removed":          {phrase{"移除告警机器人", "Remove alarm robot"}, plain},
		"alarms.changed":         {phrase{"修改告警设置", "Change alarm settings"}, plain},
		"endpoint.removed":       {phrase{"移除端点", "Remove endpoint"}, plain},
		"webhook_secret.rotated": {phrase{"轮换 Webhook 密钥", "Rotate webhook secret"}, plain},
		"webhook_secret.revoked": {phrase{"吊销 Webhook 密钥", "Revoke webhook secret"}, plain},
		"stack.restore":          {phrase{"从备份恢复", "Restore a backup"}, plain},
		"api_key.removed":        {phrase{"移除 API 密钥", "Remove API key"}, plain},
		"merchant_key.stored":    {phrase{"保存商户私钥", "Store merchant key"}, plain},
		"endpoints.stored":       {phrase{"保存端点", "Store endpoints"}, plain},
		"wechat_account.stored":  {phrase{"保存微信支付账户", "Store WeChat Pay account"}, plain},
		"alipay_key.stored":      {phrase{"保存支付宝应用私钥", "Store Alipay app key"}, plain},
		"alipay_key.rotated":     {phrase{"轮换支付宝应用私钥", "Rotate Alipay app key"}, plain},
		"alipay_account.stored":  {phrase{"保存支付宝账户", "Store Alipay account"}, plain},
		"alipay_account.rotated": {phrase{"轮换支付宝公钥", "Rotate Alipay public key"}, plain},
		"alipay_account.revoked": {phrase{"吊销支付宝公钥", "Revoke Alipay public key"}, plain},
		"apiv2_key.stored":       {phrase{"保存 APIv2 密钥", "Store APIv2 key"}, plain},
		"apiv2_key.rotated":      {phrase{"轮换 APIv2 密钥", "Rotate APIv2 key"}, plain},
		"apiv2_key.revoked":      {phrase{"吊销 APIv2 密钥", "Revoke APIv2 key"}, plain},
		"mandates.stored":        {phrase{"保存自动续费设置", "Store mandate settings"}, plain},
		"mandates.removed":       {phrase{"移除自动续费设置", "Remove mandate settings"}, plain},
		"apiv2_key.removed":      {phrase{"移除 APIv2 密钥", "Remove APIv2 key"}, plain},
		"console.signed_in":      {phrase{"登录", "Sign-in"}, plain},
		"console.signed_out":     {phrase{"退出", "Sign-out"}, plain},
	},
}
