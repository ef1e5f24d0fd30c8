package wechat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

const (
	// maxV2Bytes is many times a real notification. The body has to be parsed before anything vouches for it.
	maxV2Bytes = 64 << 10
)

// V2Verifier reads the payment and mandate notifications of WeChat Pay's API v2. Whoever holds the shared key can sign one,
// so it only prompts a query.
type V2Verifier struct{ Account cached.Source[*Account] }

var _ intake.Verifier = V2Verifier{}

// Verify implements intake.Verifier. A v2 notification has no time of sending, so an old copy is told by its fact's key alone.
func (v V2Verifier) Verify(ctx context.Context, n intake.Notification, _ time.Time) (intake.Verified, error) {
	account, err := v.Account.Get(ctx)
	if err != nil {
		return intake.Verified{}, err
	}
	fields, result, refusal := account.checkV2(n.Body)
	if refusal != nil && (refusal.Cause == telemetry.NotifyNotSetUp || refusal.Cause == telemetry.NotifyBadSignature) {
		// The key may just have been stored.
		if account, err = v.Account.Recent(ctx); err != nil {
			return intake.Verified{}, err
		}
		fields, result, refusal = account.checkV2(n.Body)
	}
	if refusal != nil {
		return intake.Verified{}, refusal
	}
	fact, err := fields.news().factFor(ctx, v.Account)
	return intake.Verified{Fact: fact, Result: result}, err
}

// checkV2 returns the fields of a body that one of the account's keys signed, and what verified it.
func (a *Account) checkV2(body string) (_ v2Fields, result string, _ *intake.Rejection) {
	switch {
	case len(a.apiV2Keys) == 0:
		return nil, "", refuse(http.StatusNotFound, telemetry.NotifyNotSetUp, "v2 notifications are off: no APIv2 key is set")
	case len(body) > maxV2Bytes:
		return nil, "", refuse(http.StatusRequestEntityTooLarge, telemetry.NotifyTooLarge, fmt.Sprintf("the body is too large: over %d bytes", maxV2Bytes))
	}
	fields, err := parseV2(body)
	switch {
	case err != nil:
		return nil, "", refuse(http.StatusBadRequest, telemetry.NotifyBadXML, err.Error())
	case fields["req_info"] != "":
		return nil, "", refuse(http.StatusBadRequest, telemetry.NotifyV2Refund, "v2 refund notifications are not read, only payment notifications")
	case fields["sign"] == "":
		return nil, "", refuse(http.StatusUnauthorized, telemetry.NotifyMissingSignature, "the signature is missing: the body has no sign")
	}
	signType := fields.signType()
	if signType != v2MD5 && signType != v2HMAC {
		return nil, "", refuse(http.StatusUnauthorized, telemetry.NotifyBadSignature, "sign_type must be MD5 or HMAC-SHA256")
	}
	which := slices.IndexFunc(a.apiV2Keys, func(key string) bool { return fields.signedWith(signType, key) })
	if which < 0 {
		return nil, "", refuse(http.StatusUnauthorized, telemetry.NotifyBadSignature, "the signature does not match the body under the APIv2 key")
	}
	if fields.hidesField() {
		return nil, "", refuse(http.StatusUnauthorized, telemetry.NotifyBadSignature, "the signature is ambiguous: one field's value holds another")
	}
	return fields, fmt.Sprintf("signed with %s under %s", signType, [...]string{"apiv2_key", "previous_apiv2_key"}[which]), nil
}

// news takes from the fields only whose trade or mandate they are about, and which.
func (f v2Fields) news() news {
	n := newsOf("v2 "+f["return_code"]+" "+f["result_code"], f.joined("sign", "sign_type", "nonce_str"))
	n.parties.MchID = f["mch_id"]
	if f["sub_mch_id"] != f["mch_id"] {
		n.parties.SubMchID = f["sub_mch_id"]
	}
	// A payment notification has no trade_state. The answer to a v2 query is signed alike and has one.
	paid := f["return_code"] == "SUCCESS" && f["result_code"] == "SUCCESS" && cmp.Or(f["trade_state"], "SUCCESS") == "SUCCESS"
	switch {
	case !channel.AreIDs(f["mch_id"]):
	case f["change_type"] != "" && isTradeNo(f["contract_code"]):
		n.fact.Trade.No, n.fact.News = f["contract_code"], billing.MandateHint(channel.Clip(f["change_type"]+" "+f["contract_id"]+" "+f["operate_time"]))
	// The number goes into a query's path, so it must be one that a trade can have.
	case !isTradeNo(f["out_trade_no"]):
	case paid && channel.AreIDs(f["transaction_id"]):
		n.fact.Trade.No, n.fact.News = f["out_trade_no"], payment.PaymentHint(f["transaction_id"])
	// A charge's failure is notified too, and has no transaction.
	case f["contract_id"] != "" || f["trade_state"] == "PAY_FAIL":
		n.fact.Trade.No, n.fact.News = f["out_trade_no"], Declined
	}
	return n
}

const (
	v2MD5  = "MD5"
	v2HMAC = "HMAC-SHA256"
)

// These go to the sender, so none quotes the body.
var (
	errNotXML   = errors.New("the body is not one <xml> element, well-formed and in UTF-8")
	errDTD      = errors.New("the XML has a DTD")
	errNested   = errors.New("the XML has a nested element")
	errRepeated = errors.New("the XML has a repeated element")
	errNotFlat  = errors.New("the XML has more than plain elements and their text")
)

// v2Fields is a v2 message. It is a map because fields that we do not know are signed too.
type v2Fields map[string]string

// parseV2 takes one flat <xml> element, and refuses whatever two parsers could read differently.
func parseV2(body string) (v2Fields, error) {
	var (
		decoder = xml.NewDecoder(strings.NewReader(body))
		fields  v2Fields
		depth   int
		value   []byte
	)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && fields != nil {
			return fields, nil
		}
		if err != nil {
			return nil, errNotXML
		}
		switch token := token.(type) {
		case xml.StartElement:
			_, repeated := fields[token.Name.Local]
			switch depth++; {
			case depth == 1 && (fields != nil || token.Name.Local != "xml"):
				return nil, errNotXML
			case token.Name.Space != "" || len(token.Attr) > 0:
				return nil, errNotFlat
			case depth == 1:
				fields = v2Fields{}
			case depth > 2:
				return nil, errNested
			case repeated:
				return nil, errRepeated
			}
		case xml.EndElement:
			if depth--; depth == 1 {
				fields[token.Name.Local], value = string(value), value[:0]
			}
		case xml.CharData:
			if depth == 2 {
				value = append(value, token...)
			} else if len(bytes.TrimSpace(token)) > 0 {
				return nil, errNotXML
			}
		case xml.Directive:
			return nil, errDTD
		case xml.ProcInst:
			if token.Target != "xml" || fields != nil {
				return nil, errNotFlat
			}
		default:
			return nil, errNotFlat
		}
	}
}

// joined is the fields that have a value, sorted by name and not escaped.
func (f v2Fields) joined(except ...string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name] != "" && !slices.Contains(except, name) {
			pairs = append(pairs, name+"="+f[name])
		}
	}
	return strings.Join(pairs, "&")
}

// signType goes by the signature's length when it is not stated, as with orders that were created with HMAC-SHA256.
func (f v2Fields) signType() string {
	switch {
	case f["sign_type"] != "":
		return f["sign_type"]
	case len(f["sign"]) == hex.EncodedLen(sha256.Size):
		return v2HMAC
	}
	return v2MD5
}

func (f v2Fields) signature(signType, key string) []byte {
	digest := md5.New()
	if signType == v2HMAC {
		digest = hmac.New(sha256.New, []byte(key))
	}
	digest.Write([]byte(f.joined("sign") + "&key=" + key))
	return digest.Sum(nil)
}

func (f v2Fields) signedWith(signType, key string) bool {
	sent, err := hex.DecodeString(f["sign"])
	return err == nil && hmac.Equal(sent, f.signature(signType, key))
}

// hidesField catches a genuine message that was cut into other fields, which keeps its signature since nothing is escaped.
// attach is the merchant's own text, and often a query string. Fields made out of it leave the real ones in some other value.
func (f v2Fields) hidesField() bool {
	for name, value := range f {
		for _, decisive := range []string{"mch_id", "sub_mch_id", "sub_appid", "out_trade_no", "transaction_id", "total_fee", "fee_type", "trade_state"} {
			if name != "attach" && strings.Contains(value, "&"+decisive+"=") {
				return true
			}
		}
	}
	return false
}
