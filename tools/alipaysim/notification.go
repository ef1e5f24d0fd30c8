package alipaysim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"daozhang/tools/simkit"
)

// retryGaps makes 8 deliveries over 24 hours and 24 minutes.
var retryGaps = []time.Duration{
	4 * time.Minute, 10 * time.Minute, 10 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour, 15 * time.Hour,
}

// event is what stays the same on every try of a notification.
type event struct {
	id, url string
	fields  params
	gbk     bool
}

// newEventLocked tells of the trade as it stands: because of refund r, unless that is nil.
func (s *Simulator) newEventLocked(t *trade, r *refund) event {
	o, buyer, paid := t.order, t.buyer(s.quirks), cmp.Or(t.receipt, &receipt{})
	appID := cmp.Or(paid.appID, s.appID)
	fields := params{
		"notify_type": "trade_status_sync", "version": "1.0", "app_id": appID, "auth_app_id": appID,
		"seller_id": cmp.Or(paid.sellerID, s.sellerID), "seller_email": "seller@example.com",
		"buyer_id": buyer.UserID, "buyer_open_id": buyer.OpenID, "buyer_logon_id": buyer.LogonID,
		"trade_no": t.id, "out_trade_no": o.OutTradeNo, "trade_status": string(t.state()), "total_amount": t.total().String(),
		"subject": o.Subject, "body": o.Body, "passback_params": o.PassbackParams,
		"gmt_create": wireTime(t.scannedAt), "gmt_payment": wireTime(paid.at), "gmt_close": wireTime(cmp.Or(t.closedAt, t.finishedAt)),
		"out_biz_no": "", "gmt_refund": "", "refund_fee": "",
	}
	switch {
	case r != nil:
		fields["out_biz_no"], fields["refund_fee"] = r.OutRequestNo, t.refunded().String()
		fields["gmt_refund"] = r.CreatedAt.In(simkit.China).Format(time.DateTime + ".000")
	case t.receipt != nil:
		fields["receipt_amount"], fields["buyer_pay_amount"] = paid.cash().String(), paid.cash().String()
		fields["fund_bill_list"] = fmt.Sprintf(`[{"amount":"%s","fundChannel":"ALIPAYACCOUNT"}]`, paid.cash())
		if paid.coupon > 0 {
			fields["voucher_detail_list"] = fmt.Sprintf(
				`[{"amount":"%s","merchantContribute":"%[1]s","name":"满减券","otherContribute":"0.00","type":"ALIPAY_BIZ_VOUCHER"}]`, paid.coupon)
		}
		if s.quirks.ZeroRefundFee {
			fields["refund_fee"] = "0.00"
		}
	}
	if s.quirks.SellerEmailOnly {
		fields["seller_id"] = ""
	}
	if !s.quirks.EmptyValues {
		maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	}
	return event{id: s.newNumberLocked(s.engine.Now()), url: o.notifyURL, fields: fields, gbk: s.quirks.GBK}
}

func (s *Simulator) dispatchLocked(e event, d simkit.Delivery) <-chan struct{} {
	if e.url == "" {
		return nil
	}
	return s.engine.Dispatch(simkit.Letter{
		ID: e.id, EventType: cmp.Or(e.fields["trade_status"], e.fields["notify_type"]), OutTradeNo: e.fields["out_trade_no"], OutRefundNo: e.fields["out_biz_no"],
		URL: e.url, Gaps: retryGaps,
		Sign: func(id string, probe bool) (simkit.Notification, string) {
			return s.buildNotification(e, Tampering{Probe: probe, Signed: params{"notify_id": id}}), ""
		},
		NewID: func() string {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.newNumberLocked(s.engine.Now())
		},
		Acknowledged: func(status int, body string) bool { return status == http.StatusOK && body == "success" },
	}, d)
}

// Tampering changes a built notification. The zero value leaves it genuine.
type Tampering struct {
	// Signed fields are added or replaced before signing, and Forged ones after it.
	Signed, Forged map[string]string
	// Without names fields to leave out, before signing or, like sign, after it.
	Without []string
	// GBK encodes it in GBK whatever the Quirks were.
	GBK bool
	// SignSignType has the signature cover sign_type, as some notifications of other kinds do.
	SignSignType bool
	// AppKey signs with the app's own key in place of Alipay's.
	AppKey bool
	// Probe gives a well-formed signature that is wrong.
	Probe bool
}

// TradeNotification builds a paid trade's notification without sending it.
// Pay with Copies(0) to keep the simulator from sending its own.
func (s *Simulator) TradeNotification(outTradeNo string, t Tampering) (simkit.Notification, error) {
	return s.RefundNotification(outTradeNo, "", t)
}

// RefundNotification builds a refund's notification without sending it, or the payment's if outRequestNo is empty.
func (s *Simulator) RefundNotification(outTradeNo, outRequestNo string, t Tampering) (simkit.Notification, error) {
	var found event
	if err := s.withEvent(outTradeNo, outRequestNo, func(e event) { found = e }); err != nil {
		return simkit.Notification{}, err
	}
	return s.buildNotification(found, t), nil
}

// RawNotification signs any fields, adding only sign_type and sign.
func (s *Simulator) RawNotification(fields map[string]string, t Tampering) simkit.Notification {
	p, key := params{"sign_type": "RSA2"}, s.alipayKey()
	charset, encode := "utf-8", func(text string) string { return text }
	if t.GBK {
		charset, encode = "GBK", gbk
	}
	if t.AppKey {
		key = s.appKey()
	}
	overlay := func(changes map[string]string) {
		for name, value := range changes {
			p[name] = encode(value)
		}
		maps.DeleteFunc(p, func(name, _ string) bool { return slices.Contains(t.Without, name) })
	}
	overlay(fields)
	overlay(t.Signed)
	text := p.signedText(func(name string) bool { return name == "sign" || name == "sign_type" && !t.SignSignType })
	p["sign"] = sign(key, text, t.Probe)
	overlay(t.Forged)

	return simkit.Notification{
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded; charset=" + charset}, "User-Agent": {"Mozilla/4.0"}},
		Body:   []byte(p.encode()),
	}
}

func (s *Simulator) buildNotification(e event, t Tampering) simkit.Notification {
	fields := maps.Clone(e.fields)
	fields["notify_id"], fields["notify_time"], fields["charset"] = e.id, wireTime(s.engine.Now()), "utf-8"
	if t.GBK = t.GBK || e.gbk; t.GBK {
		fields["charset"] = "GBK"
	}
	return s.RawNotification(fields, t)
}

// Resend sends a paid trade's notification again, with its first notify_id and state.
func (s *Simulator) Resend(outTradeNo string, d simkit.Delivery) error {
	return s.ResendRefund(outTradeNo, Resending{Delivery: d})
}

// Resending names the refund to notify again. Without OutRequestNo it is the payment.
type Resending struct {
	simkit.Delivery
	OutRequestNo string `json:"out_request_no"`
}

// ResendRefund sends a refund's notification again, with the running total that it first had.
func (s *Simulator) ResendRefund(outTradeNo string, r Resending) error {
	if err := r.Check(); err != nil {
		return err
	}
	return s.withEvent(outTradeNo, r.OutRequestNo, func(e event) { s.dispatchLocked(e, r.Delivery) })
}

func (s *Simulator) withEvent(outTradeNo, outRequestNo string, useLocked func(event)) error {
	_, err := s.withTrade(outTradeNo, func(t *trade) error {
		switch r := t.findRefund(outRequestNo); {
		case t.receipt == nil:
			return simkit.Failf(simkit.ErrRefused, "trade %q is not paid, so it has no notification", outTradeNo)
		case outRequestNo == "":
			useLocked(t.receipt.event)
		case r == nil:
			return simkit.Failf(simkit.ErrNotFound, "trade %q has no refund %q", outTradeNo, outRequestNo)
		default:
			useLocked(r.event)
		}
		return nil
	})
	return err
}
