package alipay

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

const (
	personalProduct = "CYCLE_PAY_AUTH_P"
	// A contract has one of these two products.
	generalWithholding = "GENERAL_WITHHOLDING"
	cyclePay           = "CYCLE_PAY_AUTH"
	defaultScene       = "INDUSTRY|DIGITAL_MEDIA"

	maxChargeAmount payment.Fen = 100_00
	// lastMonthlyDay is the last day that every month has.
	lastMonthlyDay = 28

	opPostpone = "postpone charge"
)

// MandateSettings are for a contract whose terms for 商家扣款 are not the usual ones.
type MandateSettings struct {
	Scene   string `json:"sign_scene,omitzero"`
	Product string `json:"product_code,omitzero"`
}

// Check names the field at fault.
func (s MandateSettings) Check() error {
	if matches, _ := regexp.MatchString(`^(\w{1,30}\|\w{1,33})?$`, s.Scene); !matches {
		return errors.New("mandates.sign_scene must be the contract's scene, such as " + defaultScene)
	}
	if s.Product != "" && s.Product != generalWithholding && s.Product != cyclePay {
		return errors.New("mandates.product_code must be " + generalWithholding + " or " + cyclePay)
	}
	return nil
}

func (s MandateSettings) product() string { return cmp.Or(s.Product, generalWithholding) }

// agreement is the part of biz_content that is about an agreement.
type agreement struct {
	AgreementNo     string `json:"agreement_no,omitzero"`
	ExternalNo      string `json:"external_agreement_no,omitzero"`
	PersonalProduct string `json:"personal_product_code,omitzero"`
	Scene           string `json:"sign_scene,omitzero"`
	Access          struct {
		Channel string `json:"channel"`
	} `json:"access_params,omitzero"`
	Rule struct {
		Type         string       `json:"period_type"`
		Period       int          `json:"period"`
		ExecuteTime  payment.Date `json:"execute_time"`
		SingleAmount string       `json:"single_amount"`
	} `json:"period_rule_params,omitzero"`
	DeductTime payment.Date `json:"deduct_time,omitzero"`
	Charged    struct {
		AgreementNo string `json:"agreement_no"`
	} `json:"agreement_params,omitzero"`
}

// agreementState is the answer to a query about an agreement.
type agreementState struct {
	AgreementNo     string `json:"agreement_no"`
	ExternalNo      string `json:"external_agreement_no"`
	AgreementStatus string `json:"status"`
	SignTime        string `json:"sign_time"`
	NextDeductTime  string `json:"next_deduct_time"`
}

// Mandates is a merchant's agreements.
type Mandates struct{ *Client }

var _ channel.Mandates = Mandates{}

// MandateRules implements channel.Mandates. The tries fall on the due day and the two before, which both of Alipay's products allow.
func (c Mandates) MandateRules(ctx context.Context, terms billing.MandateTerms) (none billing.ChannelRules, _ error) {
	account, err := c.config.Account.Get(ctx)
	switch day := terms.FirstDue.Start().In(payment.ChinaTime).Day(); {
	case errors.Is(err, cached.ErrNotConfigured):
		return none, channel.NoMandate("an Alipay mandate needs an Alipay account, and this merchant has none set up")
	case err != nil:
		return none, c.secretError(ctx, err)
	case terms.Amount > maxChargeAmount:
		return none, channel.NoMandate("an Alipay mandate carries at most %s yuan a period, and this plan costs %s", maxChargeAmount.Yuan(), terms.Amount.Yuan())
	case terms.Length.Months > 0 && day > lastMonthlyDay:
		return none, channel.NoMandate("an Alipay mandate cannot fall due after day %d of a month, and this subscription would on day %d", lastMonthlyDay, day)
	}
	if err := channel.CheckMandateTerms(terms); err != nil {
		return none, err
	}
	return billing.ChannelRules{Account: account.sellerID, Template: cmp.Or(account.mandates.Scene, defaultScene), LeadDays: 2, Tries: 3, Announce: true}, nil
}

// naming prefers Alipay's own number, which needs nothing else to be right.
func naming(m *billing.Mandate) agreement {
	if m.ChannelID != "" {
		return agreement{AgreementNo: m.ChannelID}
	}
	return agreement{ExternalNo: m.Code, PersonalProduct: personalProduct, Scene: m.Rules.Template}
}

// reach fails if m's account has been replaced. Under any other it would only be "not found".
func (c Mandates) reach(ctx context.Context, m *billing.Mandate) error {
	_, err := c.Follow(ctx, payment.Intent{Account: m.Rules.Account})
	return err
}

func (c Mandates) ask(ctx context.Context, m *billing.Mandate, operation, method string, about agreement) (a answer, _ error) {
	if err := c.reach(ctx, m); err != nil {
		return a, err
	}
	err := c.call(ctx, operation, func(ctx context.Context, s *session) (err error) {
		if a, err = s.send(ctx, s.request(method, business{agreement: about})); differ(a.ExternalNo, m.Code) || differ(a.AgreementNo, m.ChannelID) {
			return channel.UnusableAnswer("it is not about this agreement")
		}
		return err
	})
	return a, err
}

// SignURL implements channel.Mandates. It makes no call, and Alipay knows nothing of the link until it is opened.
func (c Mandates) SignURL(ctx context.Context, m *billing.Mandate, signer channel.Signer) (string, error) {
	s, err := c.session(ctx)
	if err != nil {
		return "", err
	}
	if err := c.reach(ctx, m); err != nil {
		return "", err
	}
	about := naming(m)
	if about.Access.Channel = "QRCODE"; signer.InWallet {
		about.Access.Channel = "ALIPAYAPP"
	}
	if about.Rule.Type, about.Rule.Period = "DAY", m.Terms.Length.Days; m.Terms.Length.Months > 0 {
		about.Rule.Type, about.Rule.Period = "MONTH", m.Terms.Length.Months
	}
	about.Rule.ExecuteTime, about.Rule.SingleAmount = m.Terms.FirstDue, m.Terms.Amount.Yuan()
	r := s.request("alipay.user.agreement.page.sign", business{agreement: about, ProductCode: s.account.mandates.product()})
	r.params["notify_url"], r.params["return_url"] = c.config.NotifyURL, signer.ReturnURL
	address, err := s.sdk.BuildURL(r)
	if err != nil {
		return "", c.secretError(ctx, err)
	}
	return address.String(), nil
}

func (c Mandates) query(ctx context.Context, m *billing.Mandate) (answer, error) {
	return c.ask(ctx, m, "query mandate", "alipay.user.agreement.query", naming(m))
}

// QueryMandate implements channel.Mandates. A suspended agreement counts as ended, since it cannot be charged.
func (c Mandates) QueryMandate(ctx context.Context, m *billing.Mandate) (billing.MandateReport, error) {
	switch a, err := c.query(ctx, m); {
	case channel.KindOf(err) == channel.NotFound, err == nil && a.AgreementStatus == "TEMP":
		return billing.MandateReport{Status: billing.MandatePending}, nil
	case err != nil:
		return billing.MandateReport{}, err
	case a.AgreementStatus == "STOP" || a.AgreementStatus == "UNSIGN":
		return billing.MandateReport{Status: billing.MandateEnded}, nil
	case a.AgreementStatus == "NORMAL" && channel.AreIDs(a.AgreementNo):
		return billing.MandateReport{Status: billing.MandateActive, ChannelID: a.AgreementNo, SignedAt: timeOr(a.SignTime, time.Time{})}, nil
	}
	return billing.MandateReport{}, &channel.Error{Kind: channel.Unknown, Message: "Alipay's answer does not give the state of this agreement"}
}

// EndMandate implements channel.Mandates.
func (c Mandates) EndMandate(ctx context.Context, m *billing.Mandate) error {
	_, err := c.ask(ctx, m, "end mandate", "alipay.user.agreement.unsign", naming(m))
	return err
}

// AnnounceCharge implements channel.Mandates. Alipay keeps a due day of its own, which falls behind ours when a period is paid
// by link or skipped, and under its newer product with every early charge. It can be postponed, and never brought forward.
func (c Mandates) AnnounceCharge(ctx context.Context, m *billing.Mandate, renewal channel.Renewal) error {
	due := max(renewal.Due, renewal.FirstTry)
	for m.Terms.Length.Months > 0 && due.Start().In(payment.ChinaTime).Day() > lastMonthlyDay {
		due = due.Plus(1)
	}
	a, err := c.query(ctx, m)
	// Dates sort as text, with or without a time of day.
	if err != nil || a.NextDeductTime >= string(due) {
		return err
	}
	_, err = c.ask(ctx, m, opPostpone, "alipay.user.agreement.executionplan.modify", agreement{AgreementNo: m.ChannelID, DeductTime: due})
	// Where Alipay did not give its day, the refusal may only mean that it is right already.
	if a.NextDeductTime == "" && channel.KindOf(err) == channel.Refused {
		return nil
	}
	return err
}

// mandateHint reads the notification of a signing or of its end.
func (f form) mandateHint() (fact payment.Fact, understood bool) {
	kind := f.Get("notify_type")
	fact.Trade.No = f.text("external_agreement_no")
	fact.News = billing.MandateHint(channel.Clip(kind + " " + f.text("agreement_no") + " " + cmp.Or(f.text("unsign_time"), f.text("sign_time"))))
	return fact, (kind == "dut_user_sign" || kind == "dut_user_unsign") && isTradeNo(fact.Trade.No)
}
