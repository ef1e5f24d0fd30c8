package checkout

import (
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
)

// wording is the page's text in one language.
type wording struct {
	Tag string
	// Other and OtherName lead to the other language.
	Other, OtherName string

	Title, TimeLeft, Days, CopyLink, Copied, Preparing, Return, Stay, NoScript string
	PayWith, IfPaid, OtherDevice, ShowCode, PayHere, InBrowser, SignInAgain    string
	Reference, ExtraPayment, Support                                           string
	// These tell of trouble.
	Retrying, Slow, WalletFailed, PickAnother, ChoiceSpent string

	Channels map[payment.Channel]channelWording
	// Messages are for the states that have nothing to pay with.
	Messages        map[State]message
	Unknown, Broken message

	Back    string
	Billing *billingWording
}

// channelWording names one channel.
type channelWording struct{ Name, Pay, QRCode, ScanIt, ScanOnPhone, Down, Blocked string }

// titleFor is the channel's own name where there is only one.
func (w *wording) titleFor(names []payment.Channel) string {
	if len(names) == 1 {
		return w.Channels[names[0]].Name
	}
	return w.Title
}

// message fills the card. Icon is the id of a symbol in page.html.
type message struct{ Icon, Heading, Detail string }

var chinese = wording{
	Tag: "zh-CN", Other: "en", OtherName: "English",
	Title: "收银台", TimeLeft: "剩余支付时间", Days: "天", CopyLink: "复制本页链接", Copied: "已复制",
	Preparing: "正在准备付款…", Return: "返回商家", Stay: "即将返回商家，点此留在本页", NoScript: "请启用 JavaScript 后刷新本页。",
	PayWith: "支付方式", IfPaid: "如果已经付款，请稍候，不要重复支付。", OtherDevice: "如果正在其他设备上付款，请在那里完成，结果会显示在这里。",
	ShowCode: "无法付款？改用二维码", PayHere: "改在这部手机上付款", SignInAgain: "未能获取微信身份，点此重试",
	InBrowser: "要在这部手机上付款，请点右上角的菜单，选择「在浏览器打开」。",
	Reference: "商户单号", ExtraPayment: "此订单还收到了另一笔付款，尚未退回。请联系商家。", Support: "联系商家",
	Retrying: "暂时无法连接，正在重试…", Slow: "比平时慢，请稍候…", WalletFailed: "微信未能发起付款。请重试，或改用二维码。",
	PickAnother: "也可以换一种支付方式。", ChoiceSpent: "切换次数已用完，请使用当前的支付方式。",
	Channels: map[payment.Channel]channelWording{
		wechat.Name: {
			Name: "微信支付", QRCode: "微信支付二维码", ScanIt: "请使用微信「扫一扫」付款",
			ScanOnPhone: "正在用手机？长按或截图无法付款。请用另一部手机扫码，或在电脑上打开本页。",
			Pay:         "用微信支付", Down: "微信支付暂时无法受理，请稍后再试。",
		},
		alipay.Name: {
			Name: "支付宝", QRCode: "支付宝二维码", ScanIt: "请使用支付宝「扫一扫」付款",
			ScanOnPhone: "正在用手机？请截图，再用支付宝「扫一扫」从相册选取。",
			Pay:         "用支付宝付款", Down: "支付宝暂时无法受理，请稍后再试。", Blocked: "微信内无法打开支付宝。",
		},
	},
	Messages: map[State]message{
		Elsewhere:   {"clock", "等待付款", "请回到商家的应用或页面完成付款，结果会自动显示在这里。"},
		Unavailable: {"alert", "暂时无法付款", "请联系商家，或返回商家重新下单。"},
		Confirming:  {"clock", "正在确认支付结果", "如果您已经付款，请稍候，不要重复支付。"},
		Paid:        {"check", "支付成功", "此订单已付款，感谢您的支付。"},
		Refunded:    {"back", "已退款", "支付渠道已确认退款，请留意到账情况。"},
		Expired:     {"clock", "订单已过期", "时限内未确认到付款。如已付款，请联系商家；否则请返回商家重新下单。"},
		Closed:      {"cross", "订单已关闭", "商家已取消此订单，请不要再付款。如已付款，请联系商家。"},
		Review:      {"alert", "已收到付款，但未计入订单", "请不要重复支付，并联系商家。"},
	},
	Unknown: message{"alert", "找不到此付款页面", "请检查链接是否完整，或返回商家重新获取。"},
	Broken:  message{"alert", "页面暂时无法加载", "请稍后刷新。已完成的付款不受影响。"},
	Back:    "返回", Billing: &chineseBilling,
}

var english = wording{
	Tag: "en", Other: "zh", OtherName: "中文",
	Title: "Checkout", TimeLeft: "Time left", Days: "d", CopyLink: "Copy link to this page", Copied: "Copied",
	Preparing: "Preparing your payment…", Return: "Return to merchant", Stay: "Returning shortly. Stay on this page", NoScript: "Turn on JavaScript and reload this page.",
	PayWith: "Pay with", IfPaid: "If you have just paid, please wait and do not pay again.", OtherDevice: "If you are paying on another device, finish there. The result will appear here.",
	ShowCode: "Not working? Show a QR code", PayHere: "Pay on this phone instead", SignInAgain: "WeChat did not sign you in. Try again",
	InBrowser: "To pay on this phone, open the menu at the top right and choose “Open in Browser”.",
	Reference: "Reference", ExtraPayment: "A further payment arrived for this order, and has not been refunded yet. Please contact the merchant.", Support: "Need help?",
	Retrying: "Cannot connect. Trying again…", Slow: "This is taking longer than usual…", WalletFailed: "WeChat could not start the payment. Try again, or use a QR code.",
	PickAnother: "You can also pay another way.", ChoiceSpent: "The way to pay has been changed too often. Please use the one shown.",
	Channels: map[payment.Channel]channelWording{
		wechat.Name: {
			Name: "WeChat Pay", QRCode: "WeChat Pay QR code", ScanIt: "Scan with WeChat to pay",
			ScanOnPhone: "On your phone? WeChat takes no screenshot of this code. Scan it with another phone, or open this page on a computer.",
			Pay:         "Pay with WeChat", Down: "WeChat Pay cannot take the payment just now. Try again in a moment.",
		},
		alipay.Name: {
			Name: "Alipay", QRCode: "Alipay QR code", ScanIt: "Scan with Alipay to pay",
			ScanOnPhone: "On your phone? Take a screenshot, and pick it from the album in Alipay's scanner.",
			Pay:         "Pay with Alipay", Down: "Alipay cannot take the payment just now. Try again in a moment.", Blocked: "Alipay cannot open inside WeChat.",
		},
	},
	Messages: map[State]message{
		Elsewhere:   {"clock", "Waiting for payment", "Finish paying in the merchant's app or page. The result will appear here."},
		Unavailable: {"alert", "Payment unavailable", "Contact the merchant, or return there to order again."},
		Confirming:  {"clock", "Confirming the result", "If you have paid, please wait and do not pay again."},
		Paid:        {"check", "Payment complete", "This order is paid. Thank you."},
		Refunded:    {"back", "Refunded", "The payment provider has confirmed the refund. Check your account for it."},
		Expired:     {"clock", "Order expired", "No payment was confirmed in time. If you have paid, contact the merchant. If not, return there to order again."},
		Closed:      {"cross", "Order closed", "The merchant has cancelled this order, so do not pay it. If you have paid, contact the merchant."},
		Review:      {"alert", "Payment received, but not applied", "It has not been applied to this order. Do not pay again; please contact the merchant."},
	},
	Unknown: message{"alert", "Payment page not found", "Check that the link is complete, or ask the merchant for a new one."},
	Broken:  message{"alert", "This page could not be loaded", "Please reload in a moment. A payment you have made is not affected."},
	Back:    "Back", Billing: &englishBilling,
}

var wordings = map[webpage.Language]*wording{webpage.Chinese: &chinese, webpage.English: &english}
