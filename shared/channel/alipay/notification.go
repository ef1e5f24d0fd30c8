package alipay

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

// Acknowledgement is the only body that stops Alipay from sending a notification again.
const Acknowledgement = "success"

// Verifier reads Alipay's notifications. It does without the SDK, whose reader needs the private key,
// can be made to download a certificate, and leaves GBK as it is.
type Verifier struct{ account cached.Source[*Account] }

var _ intake.Verifier = (*Verifier)(nil)

// NewVerifier returns a Verifier that never calls Alipay.
func NewVerifier(account cached.Source[*Account]) *Verifier { return &Verifier{account} }

// form is a notification's fields, in the bytes that were signed.
type form struct{ url.Values }

func (f form) text(name string) string { return inUTF8(f.Get(name), f.Get("charset")) }

// signedText covers every field, known or not and empty or not, but those left out.
func (f form) signedText(leftOut ...string) []byte {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f.Values)) {
		if !slices.Contains(leftOut, name) {
			pairs = append(pairs, name+"="+f.Get(name))
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

// wellFormed requires each field once, under a name that cannot pass for several in the signed text.
func (f form) wellFormed() bool {
	for name, values := range f.Values {
		if len(values) > 1 || strings.ContainsAny(name, "&=") {
			return false
		}
	}
	return true
}

// decisiveFields say whose money moved, and how. The notify_ ones are in every message, so that the text of
// another kind of message cannot supply them unnoticed.
var decisiveFields = []string{
	"app_id", "auth_app_id", "seller_id", "out_trade_no", "trade_no", "total_amount", "buyer_pay_amount", "trade_status", "gmt_payment",
	"refund_fee", "out_biz_no", "gmt_refund", "notify_type", "notify_id",
}

// ambiguous reports that the signed text, in which nothing is escaped, can be cut so that a decisive field reads otherwise.
// The signature then fits every reading, and does not say which one Alipay sent.
func (f form) ambiguous() bool {
	text := "&" + string(f.signedText("sign"))
	return slices.ContainsFunc(decisiveFields, func(name string) bool {
		starts := strings.Count(text, "&"+name+"=")
		return starts > 1 || starts == 1 && !f.Has(name) || strings.Contains(f.Get(name), "&")
	})
}

// namesPayee reports that the message says whose money it is. The account holds no email to compare, so a seller who is named
// only by one is taken to be the app's own, as in a query, unless the app acted for another.
func (f form) namesPayee() bool {
	byEmail := f.Get("seller_email") != "" && !differ(f.Get("auth_app_id"), f.Get("app_id"))
	return f.Get("app_id") != "" && (f.Get("seller_id") != "" || byEmail)
}

// Verify implements intake.Verifier. Alipay repeats a notification for a day and sets no window, so its age is not checked.
func (v *Verifier) Verify(ctx context.Context, n intake.Notification, now time.Time) (none intake.Verified, _ error) {
	values, err := url.ParseQuery(n.Body)
	fields := form{values}
	if err != nil || !fields.wellFormed() {
		return none, &intake.Rejection{Status: http.StatusBadRequest, Cause: telemetry.NotifyBadForm, Message: "the body is not a form with each field once and plainly named"}
	}
	account, key, err := v.checkSignature(ctx, fields)
	if err != nil {
		return none, err
	}
	// One key of Alipay's may sign for many apps, so the signature alone does not make a trade ours.
	appID, sellerID, aboutTrade := fields.Get("app_id"), fields.Get("seller_id"), fields.Get("notify_type") == "trade_status_sync"
	if aboutTrade && !fields.namesPayee() || differ(appID, account.appID) || differ(sellerID, account.sellerID) {
		return none, &intake.Rejection{
			Status: http.StatusForbidden, Cause: telemetry.NotifyOtherMerchant, Message: "the notification is for another merchant (app_id or seller_id)",
			Detail: fmt.Errorf("its app_id and seller_id are %.32q and %.32q, and ours are %s and %s", appID, sellerID, account.appID, account.sellerID),
		}
	}
	fact, understood := fields.mandateHint()
	// An honest body can be a query string, so an ambiguous message is kept. A check or the bill finds its money.
	if aboutTrade && !fields.ambiguous() {
		fact, understood = fields.fact(account, now)
	}
	if !understood {
		fact = payment.Fact{News: &payment.Unhandled{
			EventType: channel.Clip(strings.TrimSpace(fields.text("notify_type") + " " + fields.text("trade_status"))),
			Digest:    payment.Digest(channel.DigestLength, string(fields.signedText("sign", "sign_type", "alipay_cert_sn", "notify_id", "notify_time"))),
		}}
	}
	fact.Trade.Channel = Name
	return intake.Verified{Fact: fact, Headers: []string{"content-type"}, Result: "signed by " + key.name()}, nil
}

func (v *Verifier) checkSignature(ctx context.Context, fields form) (*Account, publicKey, error) {
	refuse := func(cause telemetry.Metric, message string) (*Account, publicKey, error) {
		return nil, publicKey{}, &intake.Rejection{Status: http.StatusUnauthorized, Cause: cause, Message: message}
	}
	signature, err := base64.StdEncoding.DecodeString(fields.Get("sign"))
	switch {
	case fields.Get("sign") == "":
		return refuse(telemetry.NotifyMissingSignature, "the form has no sign")
	case differ(fields.Get("sign_type"), "RSA2"):
		return refuse(telemetry.NotifyBadSignature, "sign_type must be RSA2")
	case err != nil:
		return refuse(telemetry.NotifyBadSignature, "sign is not base64")
	}
	// Some kinds of notification sign sign_type too.
	texts := [][]byte{fields.signedText("sign", "sign_type"), fields.signedText("sign")}
	// Alipay may add its certificate's serial after signing.
	if fields.Has("alipay_cert_sn") {
		texts = append(texts, fields.signedText("sign", "sign_type", "alipay_cert_sn"))
	}
	// The second reading finds a key that has only just been put in the secret.
	for _, recent := range []bool{false, true} {
		account, err := cached.Read(ctx, v.account, recent)
		if err != nil {
			return nil, publicKey{}, err
		}
		for _, text := range texts {
			if key, signed := account.signerOf(text, signature); signed {
				return account, key, nil
			}
		}
	}
	return refuse(telemetry.NotifyBadSignature, "the signature does not match the body")
}

// fact reads a trade's notification. One about a refund has the same states, and only the trade's running total.
func (f form) fact(account *Account, now time.Time) (fact payment.Fact, understood bool) {
	t := trade{
		OutTradeNo: f.text("out_trade_no"), TradeNo: f.text("trade_no"), Status: f.text("trade_status"), TotalAmount: f.text("total_amount"),
		BuyerPayAmount: f.text("buyer_pay_amount"), BuyerUserID: f.text("buyer_id"), BuyerOpenID: f.text("buyer_open_id"),
		PaidAt: f.text("gmt_payment"), PassbackParams: f.text("passback_params"), hasVouchers: f.Get("voucher_detail_list") != "",
	}
	fact.Trade.No = t.OutTradeNo
	refunded := f.Get("out_biz_no")+f.Get("gmt_refund") != "" || fenOf(f.Get("refund_fee")) > 0
	switch {
	case !channel.AreIDs(t.OutTradeNo):
		return fact, false
	case refunded || t.Status == tradeClosed && t.PaidAt != "":
		// A refund that was given no number has its trade's.
		refundNo := cmp.Or(f.text("out_biz_no"), t.OutTradeNo)
		fact.News = payment.RefundHint(refundNo)
		return fact, channel.AreIDs(refundNo)
	case t.Status == tradeClosed:
		fact.News = &payment.Closure{ChannelState: t.Status}
	case t.paid():
		fact.News = t.receipt(account, now)
	}
	return fact, fact.Closed() != nil || fact.Paid() != nil
}
