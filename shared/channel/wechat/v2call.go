package wechat

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// v2Failure is an error code in an answer that the APIv2 key signed.
type v2Failure struct{ code, description string }

func (f *v2Failure) Error() string { return fmt.Sprintf("WeChat Pay answered %.64s", f.code) }

// reason is the code without underscores or spaces, in which WeChat Pay's tables differ.
func (f *v2Failure) reason() string { return strings.NewReplacer("_", "", " ", "").Replace(f.code) }

// v2Rejection is the text of an answer that turns a call away unread. WeChat Pay signs no such answer.
type v2Rejection string

func (v2Rejection) Error() string { return "WeChat Pay answered FAIL, without a signature" }

// v2Codes leaves out whatever does not show that nothing was done.
var v2Codes = channel.Codes{
	channel.NotFound:       {"ORDERNOTEXIST", "CONTRACTNOTEXIST", "RESULTNULL", "-25"},
	channel.BadCredentials: {"SIGNERROR", "MCHIDNOTEXIST", "APPIDNOTEXIST"},
	channel.Refused: {
		"PARAMERROR", "INVALIDREQUEST", "APPIDMCHIDNOTMATCH", "NOAUTH", "CONTRACTERROR", "ORDERCLOSED",
		"NOTENOUGH", "RULELIMIT", "ACCOUNTERROR", "USERACCOUNTABNORMAL",
	},
}

var v2Outages = []string{"", "SYSTEMERROR", "BANKERROR", "FREQUENCYLIMITED"}

// classifyV2 is classify for API v2.
func classifyV2(_ string, err error) (failed *channel.Error, summary string) {
	failed = &channel.Error{Kind: channel.Unknown, Cause: err}
	signed, isSigned := errors.AsType[*v2Failure](err)
	rejection, isRejection := errors.AsType[v2Rejection](err)
	prose := string(rejection)
	switch {
	case isSigned:
		failed.Kind, prose = v2Codes.Kind(signed.reason(), channel.Unknown), signed.description
		failed.AboutOneTrade = failed.Kind != channel.BadCredentials && !slices.Contains(v2Outages, signed.reason())
	case !isRejection:
		return channel.Unanswered("WeChat Pay", "read", err)
	// Nothing can be signed for a caller whose key is wrong. Nothing else that is unsigned is believed.
	case strings.Contains(prose, "签名") || strings.Contains(prose, "SIGN_ERROR"):
		failed.Kind, prose = channel.BadCredentials, prose+" (the APIv2 key is wrong)"
	}
	if failed.Message = err.Error(); prose != "" {
		failed.Message += ": " + payment.Clip(prose, channel.MaxFieldBytes/2)
	}
	return failed, err.Error()
}

// failedWith reports whether err is a signed failure for one of those reasons.
func failedWith(err error, reasons ...string) bool {
	failure, signed := errors.AsType[*v2Failure](err)
	return signed && slices.Contains(reasons, failure.reason())
}

// callV2 makes a guarded call under the APIv2 key. In a rotation WeChat Pay may have either key, so both are tried.
func (c *Client) callV2(ctx context.Context, operation string, account *Account, send func(ctx context.Context, key string) error) error {
	var err error = &channel.Error{Kind: channel.BadCredentials, Message: errNoV2Key}
	for _, key := range account.apiV2Keys {
		err = c.guard.Make(ctx, c.config.Log, operation, func(ctx context.Context) error { return send(ctx, key) }, classifyV2)
		if channel.KindOf(err) != channel.BadCredentials {
			break
		}
	}
	return err
}

const errNoV2Key = "WeChat Pay's mandates need the APIv2 key, and none is set; store it with `daozhang setup apiv2-key set`"

// postV2 returns an answer only if key signed it and its result is SUCCESS.
func (c *Client) postV2(ctx context.Context, path, key string, fields v2Fields) (v2Fields, error) {
	answer, err := c.exchangeV2(ctx, http.MethodPost, path, fields.withSign(v2MD5, key).xml())
	switch {
	case err != nil:
		return nil, err
	case !answer.signedWith(answer.signType(), key) || answer.hidesField():
		return nil, channel.UnusableAnswer("the APIv2 key did not sign it")
	case answer.contradicts(fields, "mch_id", "out_trade_no", "contract_code", "contract_id"):
		// The signature does not cover the request.
		return nil, channel.UnusableAnswer("it is about something else")
	case answer["result_code"] != "SUCCESS":
		return nil, &v2Failure{answer["err_code"], answer["err_code_des"]}
	}
	return answer, nil
}

func (c *Client) exchangeV2(ctx context.Context, method, target string, body []byte) (v2Fields, error) {
	request, err := http.NewRequestWithContext(ctx, method, consts.WechatPayAPIServer+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "text/xml; charset=utf-8")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxV2Bytes))
	if err != nil {
		return nil, err
	}
	answer, err := parseV2(string(text))
	switch {
	case err != nil || response.StatusCode != http.StatusOK:
		return nil, channel.UnusableAnswer(fmt.Sprintf("it is HTTP %d, and not the XML expected", response.StatusCode))
	case answer["return_code"] != "SUCCESS":
		return nil, v2Rejection(answer["return_msg"])
	}
	return answer, nil
}

func (f v2Fields) contradicts(asked v2Fields, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f[name] != "" && asked[name] != "" && f[name] != asked[name] })
}

// withSign is a copy with its sign, and without the fields that have no value.
func (f v2Fields) withSign(signType, key string) v2Fields {
	signed := maps.Clone(f)
	maps.DeleteFunc(signed, func(_, value string) bool { return value == "" })
	signed["sign"] = fmt.Sprintf("%X", f.signature(signType, key))
	return signed
}

func (f v2Fields) xml() []byte {
	text := bytes.NewBufferString("<xml>")
	for _, name := range slices.Sorted(maps.Keys(f)) {
		text.WriteString("<" + name + ">")
		_ = xml.EscapeText(text, []byte(f[name])) // a buffer takes any write
		text.WriteString("</" + name + ">")
	}
	return append(text.Bytes(), "</xml>"...)
}

// query writes a space as %20, which every decoder reads alike.
func (f v2Fields) query() string {
	values := url.Values{}
	for name, value := range f {
		values.Set(name, value)
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}
