package wechat

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wechatpay-apiv3/wechatpay-go/core"
	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"

	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// MandateMode is how WeChat Pay has agreed that a merchant's buyers are warned of a renewal.
type MandateMode string

const (
	// NoticeMode (预扣费通知) has the merchant announce a charge, and make it from the second day after.
	NoticeMode MandateMode = "notice"
	// DelayMode (24小时延迟扣费) has WeChat Pay warn the buyer when it accepts a charge, and make it a day later.
	DelayMode MandateMode = "24h"
)

// chargeDays is the longest window that a notice can ask for. There is one try on each day.
const chargeDays = 3

// Under either mode the money of the first try moves on the day before the period.
var modeRules = map[MandateMode]billing.ChannelRules{
	NoticeMode: {LeadDays: 1, Tries: chargeDays, Announce: true, NoticeDays: 2},
	DelayMode:  {LeadDays: 2, Tries: chargeDays, DelayHours: 24},
}

// MandateSettings are those of 委托代扣.
type MandateSettings struct {
	Mode MandateMode `json:"mode"`
	// PlanID is the approved template of every plan that names none.
	PlanID string `json:"plan_id,omitzero"`
	// AppID is the app that the templates belong to. It defaults to the account's first.
	AppID string `json:"appid,omitzero"`
}

// Check names the field at fault. The zero value leaves mandates off.
func (s MandateSettings) Check(appIDs []string) error {
	switch _, known := modeRules[s.Mode]; {
	case s == MandateSettings{}:
	case !known:
		return errors.New("mandates.mode must be notice or 24h")
	case s.PlanID != "" && !isPlanID(s.PlanID):
		return errors.New("mandates.plan_id must be the template's id, in digits")
	case s.AppID != "" && !slices.Contains(appIDs, s.AppID):
		return errors.New("mandates.appid must be one of appids")
	}
	return nil
}

func isPlanID(text string) bool {
	_, err := strconv.ParseUint(text, 10, 64)
	return err == nil
}

func (a *Account) mandateAppID() string { return cmp.Or(a.mandates.AppID, a.appIDs[0]) }

// canCharge is all that a mandate needs once it is signed.
func (a *Account) canCharge() error {
	switch {
	case a.partner:
		return channel.NoMandate("WeChat Pay's mandates are for direct merchants, and this account is in partner mode")
	case len(a.apiV2Keys) == 0:
		return channel.NoMandate(errNoV2Key)
	}
	return nil
}

// Mandates is a merchant's 委托代扣.
type Mandates struct{ *Client }

var _ channel.Mandates = Mandates{}

// MandateRules implements channel.Mandates.
func (c Mandates) MandateRules(ctx context.Context, terms billing.MandateTerms) (none billing.ChannelRules, _ error) {
	account, err := c.account(ctx)
	if err != nil {
		return none, err
	}
	rules, on := modeRules[account.mandates.Mode]
	rules.Account, rules.Template = account.mchID, cmp.Or(terms.Template, account.mandates.PlanID)
	switch err := cmp.Or(account.canCharge(), channel.CheckMandateTerms(terms)); {
	case err != nil:
		return none, err
	case !on:
		return none, channel.NoMandate("WeChat Pay's mandates are not set up for this merchant; run `daozhang setup mandates wechat`")
	case rules.Template == "":
		return none, channel.NoMandate("a WeChat Pay mandate needs an approved template, and neither the plan's mandate_template nor the account names one")
	case !isPlanID(rules.Template):
		return none, channel.NoMandate("the plan's mandate_template must be the id of a WeChat Pay template, in digits")
	}
	return rules, nil
}

// about returns m's account, and the fields that name m. Under any other account it would only be "not found".
func (c Mandates) about(ctx context.Context, m *billing.Mandate) (*Account, v2Fields, error) {
	account, err := c.account(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case account.mchID != m.Rules.Account:
		return nil, nil, channel.AccountReplaced(m.Rules.Account)
	}
	return account, v2Fields{"appid": account.mandateAppID(), "mch_id": account.mchID, "version": "1.0", "plan_id": m.Rules.Template, "contract_code": m.Code}, nil
}

// SignURL implements channel.Mandates. WeChat Pay takes no return URL, and sends the buyer back to the referrer.
func (c Mandates) SignURL(ctx context.Context, m *billing.Mandate, signer channel.Signer) (address string, _ error) {
	const maxAccountBytes = 64
	account, fields, err := c.about(ctx, m)
	if err != nil {
		return "", err
	}
	fields["request_serial"], fields["notify_url"] = requestSerial(m.Code), c.config.V2NotifyURL
	fields["contract_display_account"] = cmp.Or(payment.Fit(m.Terms.Name, maxAccountBytes), channel.PlainDescription)
	fields["timestamp"] = strconv.FormatInt(engine.Now().Unix(), 10)
	if signer.InWallet && len(account.apiV2Keys) > 0 {
		fields["return_web"] = "1"
		return c.config.Hosts[0].JoinPath("papay", "entrustweb").String() + "?" + fields.withSign(v2MD5, account.apiV2Keys[0]).query(), nil
	}
	fields["clientip"] = signer.IP
	err = c.callV2(ctx, "sign mandate", account, func(ctx context.Context, key string) error {
		// This call alone is signed with HMAC-SHA256, and must not say so. Its answer has no signature, and proves nothing.
		answer, err := c.exchangeV2(ctx, http.MethodGet, "/papay/h5entrustweb?"+fields.withSign(v2HMAC, key).query(), nil)
		switch address = answer["redirect_url"]; {
		case err != nil:
			return err
		case answer["result_code"] != "SUCCESS":
			return &v2Failure{cmp.Or(answer["err_code"], "FAIL"), answer["result_msg"]}
		case !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, c.config.Hosts[0].Scheme+"://"):
			return channel.UnusableAnswer("it holds no page to sign at")
		}
		return nil
	})
	return address, err
}

// requestSerial is a positive int64 that is the same for every link to one mandate.
func requestSerial(code string) string {
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(code)) // a hash takes any write
	return strconv.FormatUint(digest.Sum64()>>1|1, 10)
}

// QueryMandate implements channel.Mandates.
func (c Mandates) QueryMandate(ctx context.Context, m *billing.Mandate) (report billing.MandateReport, _ error) {
	account, fields, err := c.about(ctx, m)
	if err != nil {
		return report, err
	}
	err = c.callV2(ctx, "query mandate", account, func(ctx context.Context, key string) error {
		answer, err := c.postV2(ctx, "/papay/querycontract", key, fields)
		switch state := answer["contract_state"]; {
		case err != nil:
			return err
		case state == "0" && answer["contract_code"] != "" && channel.AreIDs(answer["contract_id"]):
			report = billing.MandateReport{Status: billing.MandateActive, ChannelID: answer["contract_id"], SignedAt: v2Time(time.DateTime, answer["contract_signed_time"], time.Time{})}
		case state == "1" && answer["contract_terminated_time"] != "":
			report.Status = billing.MandateEnded
		case state == "1", state == "9" && m.Status == billing.MandatePending:
			report.Status = billing.MandatePending
		default:
			return channel.UnusableAnswer("it does not give the state of this contract")
		}
		return nil
	})
	// The code for an unknown contract is not documented. A wrong guess changes nothing for a mandate that is still pending.
	failed, _ := errors.AsType[*channel.Error](err)
	if failed != nil && (failed.Kind == channel.NotFound || failed.Kind == channel.Unknown && failed.AboutOneTrade && m.Status == billing.MandatePending) {
		return billing.MandateReport{Status: billing.MandatePending}, nil
	}
	return report, err
}

// EndMandate implements channel.Mandates.
func (c Mandates) EndMandate(ctx context.Context, m *billing.Mandate) error {
	account, fields, err := c.about(ctx, m)
	if err != nil {
		return err
	}
	fields["contract_termination_remark"] = "订阅已取消"
	return c.callV2(ctx, "end mandate", account, func(ctx context.Context, key string) error {
		_, err := c.postV2(ctx, "/papay/deletecontract", key, fields)
		return err
	})
}

type noticeRequest struct {
	MchID     string `json:"mchid"`
	AppID     string `json:"appid"`
	Estimated struct {
		Amount   payment.Fen `json:"amount"`
		Currency string      `json:"currency"`
	} `json:"estimated_amount"`
	Duration struct {
		Count int    `json:"count"`
		Unit  string `json:"unit"`
	} `json:"deduct_duration"`
}

// AnnounceCharge implements channel.Mandates.
func (c Mandates) AnnounceCharge(ctx context.Context, m *billing.Mandate, renewal channel.Renewal) error {
	account, _, err := c.about(ctx, m)
	if err != nil || !m.Rules.Announce {
		return err
	}
	request := noticeRequest{MchID: account.mchID, AppID: account.mandateAppID()}
	request.Estimated.Amount, request.Estimated.Currency = renewal.Amount, payment.CNY
	request.Duration.Count, request.Duration.Unit = chargeDays, "DAY"
	err = c.call(ctx, "announce charge", func(ctx context.Context, s *session) error {
		_, err := answerOf[struct{}](s.Post(ctx, consts.WechatPayAPIServer+"/v3/papay/contracts/"+url.PathEscape(m.ChannelID)+"/notify", request))
		if core.IsAPIError(err, "RESOURCE_ALREADY_EXISTS") {
			return nil
		}
		return err
	})
	// A notice moves no money, so any complaint about its content is final, whether or not its code is known.
	if failed, _ := errors.AsType[*channel.Error](err); failed != nil && failed.AboutOneTrade {
		failed.Kind = channel.Refused
	}
	return err
}

// v2Time reads a time that names no zone.
func v2Time(layout, text string, fallback time.Time) time.Time {
	at, err := time.ParseInLocation(layout, text, payment.ChinaTime)
	if err != nil {
		return fallback
	}
	return timeOr(at.Format(time.RFC3339), fallback)
}
