package alipay

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay/alipaybill"
	"daozhang/shared/rules/payment"
)

// The states of a trade. tradeClosed is said both of one that was never paid and of one refunded in full.
const (
	tradeSuccess  = "TRADE_SUCCESS"
	tradeFinished = "TRADE_FINISHED"
	tradeClosed   = "TRADE_CLOSED"
)

// trade is what a query's answer and a notification both say.
type trade struct {
	OutTradeNo     string `json:"out_trade_no"`
	TradeNo        string `json:"trade_no"`
	Status         string `json:"trade_status"`
	TotalAmount    string `json:"total_amount"`
	BuyerPayAmount string `json:"buyer_pay_amount"`
	BuyerUserID    string `json:"buyer_user_id"`
	BuyerOpenID    string `json:"buyer_open_id"`
	PaidAt         string `json:"send_pay_date"`
	PassbackParams string `json:"passback_params"`
	// hasVouchers is known only from a notification.
	hasVouchers bool
}

// answer is the answer to any call. Each method gives some of it.
type answer struct {
	outcome
	trade
	agreementState
	QRCode       string `json:"qr_code"`
	OutRequestNo string `json:"out_request_no"`
	FundChange   string `json:"fund_change"`
	RefundStatus string `json:"refund_status"`
	RefundAmount string `json:"refund_amount"`
	RefundedAt   string `json:"gmt_refund_pay"`
	BillURL      string `json:"bill_download_url"`
	BillFileCode string `json:"bill_file_code"`
}

func (t *trade) paid() bool { return t.Status == tradeSuccess || t.Status == tradeFinished }

// receipt takes t as paid, at the time that it gives or else at fallback. It is nil if t lacks its ids or its amount.
func (t *trade) receipt(account *Account, fallback time.Time) *payment.Receipt {
	amount := fenOf(t.TotalAmount)
	if amount == 0 || !channel.AreIDs(t.OutTradeNo, t.TradeNo) {
		return nil
	}
	// Alipay also writes 0.00 for an amount that it does not state, so zero is believed only where vouchers explain it.
	paid, stated := alipaybill.Magnitude(t.BuyerPayAmount)
	if !stated || paid == 0 && !t.hasVouchers {
		paid = amount
	}
	return &payment.Receipt{
		TransactionID: t.TradeNo, Amount: amount, PayerAmount: paid, Currency: payment.CNY, Account: account.sellerID, AppID: account.appID,
		PayerID: channel.Clip(cmp.Or(t.BuyerOpenID, t.BuyerUserID)), Attach: channel.Clip(t.PassbackParams),
		PaidAt: timeOr(t.PaidAt, fallback), ChannelState: t.Status,
	}
}

// fenOf is zero for anything but an amount above zero.
func fenOf(yuan string) payment.Fen {
	fen, _ := payment.ParseYuan("", yuan)
	return fen
}

// Alipay's times name no zone.
func timeOr(text string, fallback time.Time) time.Time {
	if at, err := time.ParseInLocation(time.DateTime, text, payment.ChinaTime); err == nil {
		return at.UTC()
	}
	return fallback
}

// inUTF8 converts text by the charset that Alipay states, which may be GBK whatever was asked for.
func inUTF8(text, charset string) string {
	if strings.HasPrefix(strings.ToUpper(charset), "GB") {
		text, _ = simplifiedchinese.GB18030.NewDecoder().String(text) // it replaces what it cannot decode
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
