package checkout

import (
	"fmt"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// billingWording is the text of an invoice's and a subscription's page in one language.
type billingWording struct {
	Title, DateLayout, MomentLayout, Partial string
	// Every has each interval's name for one, and its format for several.
	Every    map[billing.Interval][2]string
	Statuses map[billing.Status]string
	Ended    map[billing.EndReason]string

	Keeps, Next, ByLink, ByMandate, PlusUsage                    string
	Open, Lapses, Pay, Charging, ChargeFailed                    string
	Sign, Notice, FirstAtOnce, FirstOn, Leave, Agree, Scan, Here string
	Usage, UsageNote, CountedThrough, Past, Older, Refunded      string
	Cancel, WouldKeep, WouldEnd, Canceled, CanceledKeeps, Owed   string
	Kinds                                                        map[billing.InvoiceKind]string
	Invoices                                                     map[billing.InvoiceStatus]string

	// NotPayable is by the code with which an invoice refuses an order.
	NotPayable                         map[string]message
	NotCanceled, NoMandate, NotSigning message
}

// Date is the day in China.
func (w *billingWording) Date(t time.Time) string {
	return t.In(payment.ChinaTime).Format(w.DateLayout)
}

// Moment is the minute in China.
func (w *billingWording) Moment(t time.Time) string {
	return t.In(payment.ChinaTime).Format(w.MomentLayout)
}

// Period spells a plan's period.
func (w *billingWording) Period(plan billing.Plan) string {
	if plan.IntervalCount == 1 {
		return w.Every[plan.Interval][0]
	}
	return fmt.Sprintf(w.Every[plan.Interval][1], plan.IntervalCount)
}

var chineseBilling = billingWording{
	Title: "我的订阅", DateLayout: "2006年1月2日", MomentLayout: "2006年1月2日 15:04", Partial: "部分记录暂时无法加载，请稍后刷新。",
	Every: map[billing.Interval][2]string{billing.Day: {"每天", "每 %d 天"}, billing.Month: {"每月", "每 %d 个月"}, billing.Year: {"每年", "每 %d 年"}},
	Statuses: map[billing.Status]string{
		billing.Incomplete: "待付款", billing.Trialing: "试用中", billing.Active: "生效中", billing.PastDue: "已逾期", billing.Paused: "已暂停续费", billing.Canceled: "已结束",
	},
	Ended: map[billing.EndReason]string{
		billing.EndedByBuyer: "您已取消，订阅于 %s 结束，不再续费。", billing.EndedByMerchant: "商家已取消，订阅于 %s 结束，不再续费。", billing.EndedUnpaid: "因账单未付，订阅于 %s 结束，不再续费。",
	},
	Keeps: "有效期至 %s", Next: "下次续费", ByLink: "由您自行付款，不会自动扣款。", ByMandate: "当天起通过%s自动扣款。", PlusUsage: "用量另出账单，由您自行付款。",
	Open: "待付账单", Lapses: "请在 %s 前付款。", Pay: "支付 %s",
	Charging: "正在自动扣款，结果会显示在这里，请不要重复支付。", ChargeFailed: "上次自动扣款未成功。",
	Sign: "自动续费", Notice: "开通后，将通过%[1]s%[2]s自动扣款 %[3]s，直到您取消。", FirstAtOnce: "首笔在开通后即可扣款。", FirstOn: "首笔在 %s 前的几天内扣款。",
	Leave: "您可以随时在本页免费取消，或在%s中关闭。不开通也可以逐期自行付款。", Agree: "同意并开通自动续费",
	Scan: "请使用%s扫码开通", Here: "要在这部手机上开通，请点右上角的菜单，选择「在浏览器打开」。",
	Usage: "本期用量", UsageNote: "周期结束后出账单。", CountedThrough: "统计至 %s。", Past: "历史账单", Older: "更早的账单", Refunded: "已退款 %s",
	Cancel: "取消订阅", WouldKeep: "取消后不再续费，仍可使用至 %s。", WouldEnd: "取消后订阅立即结束，不再续费。",
	Canceled: "已取消续费", CanceledKeeps: "不再续费，也不会再发起自动扣款。您仍可使用至 %s。", Owed: "已产生的用量仍会出账单。",
	Kinds:    map[billing.InvoiceKind]string{billing.UpgradeInvoice: "升级差价", billing.UsageInvoice: "用量"},
	Invoices: map[billing.InvoiceStatus]string{billing.InvoicePaid: "已支付", billing.InvoiceVoid: "已作废"},
	NotPayable: map[string]message{
		"invoice_paid":       {"check", "账单已支付", "无需再次付款。"},
		"invoice_void":       {"cross", "账单已作废", "此账单无需支付。如已付款，请联系商家。"},
		"charge_in_progress": {"clock", "正在自动扣款", "请不要重复支付。如果扣款未成功，可以再用此链接付款。"},
		"invoice_too_large":  {"alert", "无法在线支付", "金额超过单笔上限，请联系商家。"},
	},
	NotCanceled: message{"alert", "未能确认取消", "请返回查看；如果订阅仍未取消，请再试一次。"},
	NoMandate:   message{"alert", "无法开通自动续费", "您仍可以逐期自行付款。"},
	NotSigning:  message{"alert", "暂时无法开通自动续费", "请稍后再试，或返回自行付款。"},
}

var englishBilling = billingWording{
	Title: "Your subscription", DateLayout: "2 Jan 2006", MomentLayout: "2 Jan 2006, 15:04 (UTC+8)", Partial: "Some records could not be loaded. Please reload in a moment.",
	Every: map[billing.Interval][2]string{billing.Day: {"a day", "every %d days"}, billing.Month: {"a month", "every %d months"}, billing.Year: {"a year", "every %d years"}},
	Statuses: map[billing.Status]string{
		billing.Incomplete: "Awaiting payment", billing.Trialing: "On trial", billing.Active: "Active", billing.PastDue: "Past due", billing.Paused: "Renewal paused", billing.Canceled: "Ended",
	},
	Ended: map[billing.EndReason]string{
		billing.EndedByBuyer:    "You cancelled. It ended on %s and will not renew.",
		billing.EndedByMerchant: "The merchant cancelled. It ended on %s and will not renew.",
		billing.EndedUnpaid:     "An invoice was not paid. It ended on %s and will not renew.",
	},
	Keeps: "Yours until %s", Next: "Next renewal", ByLink: "You pay it yourself. Nothing is charged automatically.",
	ByMandate: "Charged automatically through %s, on or after that day.", PlusUsage: "Usage has its own invoice, which you pay yourself.",
	Open: "To pay", Lapses: "Please pay before %s.", Pay: "Pay %s",
	Charging: "Being charged automatically. The result will appear here, so do not pay again.", ChargeFailed: "The last automatic charge failed.",
	Sign: "Automatic renewal", Notice: "You will be charged %[3]s %[2]s through %[1]s, automatically, until you cancel.",
	FirstAtOnce: "The first charge can be made as soon as you sign.", FirstOn: "The first charge is made in the days before %s.",
	Leave: "You can cancel at any time, free, on this page or in %s. You can also leave this off and pay each invoice yourself.", Agree: "Agree and turn on",
	Scan: "Scan to sign with %s", Here: "To sign on this phone, open the menu at the top right and choose “Open in Browser”.",
	Usage: "Usage so far", UsageNote: "Invoiced after the period ends.", CountedThrough: "Counted up to %s.", Past: "Past invoices", Older: "Older invoices", Refunded: "%s refunded",
	Cancel: "Cancel subscription", WouldKeep: "It will not renew, and you keep it until %s.", WouldEnd: "It will end at once, and will not renew.",
	Canceled: "Cancelled", CanceledKeeps: "It will not renew, and no further automatic charge will be started. You keep it until %s.", Owed: "What you have used is still invoiced.",
	Kinds:    map[billing.InvoiceKind]string{billing.UpgradeInvoice: "Upgrade", billing.UsageInvoice: "Usage"},
	Invoices: map[billing.InvoiceStatus]string{billing.InvoicePaid: "Paid", billing.InvoiceVoid: "Void"},
	NotPayable: map[string]message{
		"invoice_paid":       {"check", "Invoice paid", "There is nothing more to pay."},
		"invoice_void":       {"cross", "Invoice withdrawn", "It need not be paid. If you have paid, contact the merchant."},
		"charge_in_progress": {"clock", "Being charged automatically", "Do not pay again. If the charge fails, you can pay with this link."},
		"invoice_too_large":  {"alert", "Cannot be paid online", "It is for more than one payment can take. Please contact the merchant."},
	},
	NotCanceled: message{"alert", "Cancellation not confirmed", "Go back and look. If the subscription is not cancelled, please try again."},
	NoMandate:   message{"alert", "Automatic renewal is not available", "You can still pay each invoice yourself."},
	NotSigning:  message{"alert", "Signing is unavailable just now", "Try again in a moment, or go back and pay the invoice yourself."},
}
