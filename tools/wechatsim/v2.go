package wechatsim

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"daozhang/tools/simkit"
)

// V2SignType is the digest that signs a v2 message.
type V2SignType string

// The digests.
const (
	V2MD5        V2SignType = "MD5"
	V2HMACSHA256 V2SignType = "HMAC-SHA256"
)

// V2Signing says how a v2 notification is signed.
type V2Signing struct {
	// SignType defaults to V2MD5.
	SignType V2SignType `json:"sign_type"`
	// OmitSignType leaves the field out, as WeChat Pay sometimes does with either digest.
	OmitSignType bool `json:"omit_sign_type"`
}

func (v *V2Signing) check() error {
	if v == nil {
		return nil
	}
	return simkit.CheckOneOf("sign_type", cmp.Or(v.SignType, V2MD5), V2MD5, V2HMACSHA256)
}

// V2Tampering changes a built v2 notification. The zero value leaves it genuine.
type V2Tampering struct {
	// Signing replaces the trade's own, which is MD5 for a trade made through v3.
	Signing *V2Signing
	// Key signs in place of the merchant's APIv2 key.
	Key string
	// Signed fields are added or replaced before signing, and Forged ones after it.
	Signed, Forged map[string]string
}

// V2Notification builds any paid trade's notification in the v2 format without sending it.
func (s *Simulator) V2Notification(outTradeNo string, t V2Tampering) (simkit.Notification, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.paymentEventLocked(outTradeNo)
	if err = cmp.Or(t.Signing.check(), err); err != nil {
		return simkit.Notification{}, err
	}
	return s.buildV2(s.tradesByNo[outTradeNo].v2Payment(), t), nil
}

// SignV2 returns the sign of a v2 message: over every field that has a value, except sign itself.
func SignV2(fields map[string]string, key string, signType V2SignType) string {
	digest := md5.New()
	if signType == V2HMACSHA256 {
		digest = hmac.New(sha256.New, []byte(key))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "sign" && fields[name] != "" {
			digest.Write([]byte(name + "=" + fields[name] + "&"))
		}
	}
	digest.Write([]byte("key=" + key))
	return fmt.Sprintf("%X", digest.Sum(nil))
}

// v2Payment is what stays the same on every try. The fields are a map because the signature covers whatever is there.
type v2Payment struct {
	signing V2Signing
	fields  map[string]string
}

func (t *trade) v2Payment() v2Payment {
	paid := t.receipt
	fen := func(amount int64) string { return strconv.FormatInt(amount, 10) }
	fields := map[string]string{
		"return_code": "SUCCESS", "result_code": "SUCCESS",
		"appid": paid.appID, "mch_id": paid.mchID, "openid": paid.openID, "is_subscribe": "N",
		"sub_appid": t.request.SubAppID, "sub_mch_id": paid.subMchID, "sub_openid": t.subOpenID(),
		"trade_type": string(t.kind), "bank_type": bankType, "device_info": t.request.Scene.DeviceID,
		"total_fee": fen(paid.total), "cash_fee": fen(paid.total - paid.coupon), "fee_type": paid.currency,
		"transaction_id": paid.transactionID, "out_trade_no": t.request.OutTradeNo, "attach": t.request.Attach,
		"time_end": paid.at.In(simkit.China).Format("20060102150405"),
	}
	if t.charge != nil {
		fields["contract_id"], fields["trade_state"] = t.charge.ContractID, string(t.state())
	}
	if paid.coupon > 0 {
		maps.Copy(fields, map[string]string{
			"settlement_total_fee": fen(paid.total - paid.coupon), "coupon_fee": fen(paid.coupon), "coupon_count": "1",
			"coupon_type_0": "NO_CASH", "coupon_id_0": couponID, "coupon_fee_0": fen(paid.coupon),
		})
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return v2Payment{signing: *cmp.Or(t.v2, &V2Signing{}), fields: fields}
}

func (s *Simulator) buildV2(p v2Payment, t V2Tampering) simkit.Notification {
	signing := cmp.Or(t.Signing, &p.signing)
	fields := map[string]string{"nonce_str": simkit.RandomText(32)}
	maps.Copy(fields, p.fields)
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	if !signing.OmitSignType {
		fields["sign_type"] = string(cmp.Or(signing.SignType, V2MD5))
	}
	maps.Copy(fields, t.Signed)
	fields["sign"] = SignV2(fields, cmp.Or(t.Key, s.apiV2Key), signing.SignType)
	maps.Copy(fields, t.Forged)
	return simkit.Notification{Header: http.Header{"Content-Type": {"text/xml"}, "User-Agent": {"Mozilla/4.0"}}, Body: encodeV2(fields)}
}

func encodeV2(fields map[string]string) []byte {
	type element struct {
		XMLName xml.Name
		CDATA   string `xml:",cdata"`
		Text    string `xml:",chardata"`
	}
	var document struct {
		XMLName  xml.Name `xml:"xml"`
		Elements []element
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		e := element{XMLName: xml.Name{Local: name}, CDATA: fields[name]}
		if name == "total_fee" { // Values are mostly in CDATA, so a reader must take both forms.
			e.CDATA, e.Text = "", e.CDATA
		}
		document.Elements = append(document.Elements, e)
	}
	return simkit.Must(xml.Marshal(document))
}

// v2Signer signs each try. The format has no id, and a probe is signed with a wrong key.
func (s *Simulator) v2Signer(p v2Payment) func(string, bool) (simkit.Notification, string) {
	return func(_ string, probe bool) (simkit.Notification, string) {
		var t V2Tampering
		if probe {
			t.Key = simkit.RandomText(32)
		}
		return s.buildV2(p, t), ""
	}
}

func acknowledgesV2(status int, body string) bool {
	var reply struct {
		XMLName xml.Name `xml:"xml"`
		Code    string   `xml:"return_code"`
	}
	return status == http.StatusOK && xml.Unmarshal([]byte(body), &reply) == nil && reply.Code == "SUCCESS"
}
