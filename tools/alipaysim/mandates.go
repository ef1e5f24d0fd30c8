package alipaysim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

const (
	methodSign = "alipay.user.agreement.page.sign"
	// signingPath is where an opened link to sign leads.
	signingPath = "/alipay/agreement"

	personalProduct = "CYCLE_PAY_AUTH_P"
	maxSingleAmount = 100_00
	lastMonthlyDay  = 28
	shortestPeriod  = 7
)

var (
	withholdingProducts = []string{"GENERAL_WITHHOLDING", "CYCLE_PAY_AUTH"}
	externalNoPattern   = regexp.MustCompile(`^[0-9A-Za-z]{1,32}$`)
)

// MandateRules are the ways in which Alipay's agreements may differ from what is known of them.
type MandateRules struct {
	// NewProduct is the one since April 2026. It takes a charge from two days before it is due, between 07:00 and 22:00,
	// and counts the next period from the payment. The old one takes it from five days before, and counts from the due day.
	NewProduct bool `json:"new_product"`
	// Pending answers a charge with 10003, and decides it a minute later.
	Pending bool `json:"pending"`
	// StopWhenEnded answers a query about an ended agreement with STOP, in place of USER_AGREEMENT_NOT_EXIST.
	StopWhenEnded bool `json:"stop_when_ended"`
	// HideNextDay leaves next_deduct_time out of a query's answer.
	HideNextDay bool `json:"hide_next_day"`
}

// AgreementTerms are what a link to sign said. Due moves on from there.
type AgreementTerms struct {
	Scene      string    `json:"sign_scene"`
	PeriodType string    `json:"period_type"`
	Period     int       `json:"period"`
	MaxAmount  int64     `json:"single_amount"`
	Due        time.Time `json:"due"`
	NotifyURL  string    `json:"notify_url"`
	ReturnURL  string    `json:"return_url"`
}

// Agreement is a mandate at Alipay.
type Agreement = simkit.Mandate[AgreementTerms]

// SetMandateRules replaces the rules.
func (s *Simulator) SetMandateRules(rules MandateRules) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mandateRules = rules
}

func (s *Simulator) routeMandateControls(mux *http.ServeMux) {
	simkit.RouteMandates(mux, s)
	mux.Handle("POST /sim/mandate-rules", simkit.Setting(func(rules MandateRules) error {
		s.SetMandateRules(rules)
		return nil
	}))
}

// Mandates returns every agreement whose link has been opened.
func (s *Simulator) Mandates() []Agreement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agreements.List()
}

// Mandate returns one agreement, or ErrNotFound.
func (s *Simulator) Mandate(code string) (Agreement, error) {
	return s.withAgreement(code, nil, func(*Agreement) error { return nil })
}

func (s *Simulator) withAgreement(code string, badInput error, doLocked func(*Agreement) error) (Agreement, error) {
	if badInput != nil {
		return Agreement{}, badInput
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agreements.With(code, doLocked)
}

// SignMandate has the buyer sign an agreement whose link has been opened.
func (s *Simulator) SignMandate(code string, d simkit.Delivery) (Agreement, error) {
	return s.withAgreement(code, d.Check(), func(a *Agreement) error {
		s.issued++
		err := s.agreements.Sign(a, fmt.Sprintf("%s%04d%08d", s.engine.Now().In(simkit.China).Format("20060102"), s.random.IntN(1e4), s.issued), s.engine.Now())
		if err == nil {
			s.notifyAgreementLocked(a, a.Terms.NotifyURL, params{"notify_type": "dut_user_sign", "status": "NORMAL", "sign_time": wireTime(a.SignedAt)}, d)
		}
		return err
	})
}

// CancelMandate has the buyer end an agreement in their wallet. That is notified to the console URL, which plays the application gateway.
func (s *Simulator) CancelMandate(code string, d simkit.Delivery) (Agreement, error) {
	return s.withAgreement(code, d.Check(), func(a *Agreement) error { return s.endAgreementLocked(a, d) })
}

// SetMandateBehavior replaces what the buyer's wallet does with an agreement's charges.
func (s *Simulator) SetMandateBehavior(code string, b simkit.MandateBehavior) (Agreement, error) {
	return s.withAgreement(code, simkit.CheckNotNegative("decline", b.Decline), func(a *Agreement) error {
		a.MandateBehavior = b
		return nil
	})
}

func (s *Simulator) endAgreementLocked(a *Agreement, d simkit.Delivery) error {
	err := a.End(s.engine.Now())
	if err == nil {
		s.notifyAgreementLocked(a, "", params{"notify_type": "dut_user_unsign", "status": "UNSIGN", "unsign_time": wireTime(a.EndedAt)}, d)
	}
	return err
}

// notifyAgreementLocked sends a message that has no seller_id.
func (s *Simulator) notifyAgreementLocked(a *Agreement, url string, fields params, d simkit.Delivery) {
	fields["app_id"], fields["auth_app_id"], fields["alipay_logon_id"] = s.appID, s.appID, buyerLogonID
	fields["agreement_no"], fields["external_agreement_no"], fields["personal_product_code"], fields["sign_scene"] = a.ID, a.Code, personalProduct, a.Terms.Scene
	s.dispatchLocked(event{id: s.newNumberLocked(s.engine.Now()), url: cmp.Or(url, s.engine.ConsoleURL()), fields: fields, gbk: s.quirks.GBK}, d)
}

// agreementRef names an agreement in a request.
type agreementRef struct {
	AgreementNo     string `json:"agreement_no"`
	ExternalNo      string `json:"external_agreement_no"`
	PersonalProduct string `json:"personal_product_code"`
	Scene           string `json:"sign_scene"`
}

// dueDay reads a day on which a charge can fall due.
func (s *Simulator) dueDay(text, periodType string) (time.Time, error) {
	due, err := time.ParseInLocation(time.DateOnly, text, simkit.China)
	if err != nil || due.Before(simkit.DayOf(s.engine.Now())) || periodType == "MONTH" && due.Day() > lastMonthlyDay {
		return due, invalidParameter("the day must be yyyy-MM-dd, not past, and with MONTH not after the 28th")
	}
	return due, nil
}

// openAgreement is the buyer opening a link to sign. It has no JSON to give when it succeeds.
func (s *Simulator) openAgreement(r apiRequest) ([]byte, error) {
	var link struct {
		agreementRef
		Product string `json:"product_code"`
		Access  struct {
			Channel string `json:"channel"`
		} `json:"access_params"`
		Rule struct {
			Type        string `json:"period_type"`
			Period      int    `json:"period"`
			ExecuteTime string `json:"execute_time"`
			Single      amount `json:"single_amount"`
		} `json:"period_rule_params"`
	}
	malformed := r.decode(&link)
	rule := link.Rule
	due, err := s.dueDay(rule.ExecuteTime, rule.Type)
	switch {
	case malformed != nil || err != nil:
		return nil, cmp.Or(malformed, err)
	case s.engine.Lacks(simkit.ProductMandate):
		return nil, errNoProduct()
	case link.PersonalProduct != personalProduct || !slices.Contains(withholdingProducts, link.Product) || !strings.HasPrefix(link.Scene, "INDUSTRY|"):
		return nil, invalidParameter("personal_product_code, product_code or sign_scene is not the contract's")
	case !externalNoPattern.MatchString(link.ExternalNo) || link.Access.Channel != "ALIPAYAPP" && link.Access.Channel != "QRCODE":
		return nil, invalidParameter("external_agreement_no must be 1 to 32 letters or digits, and access_params.channel ALIPAYAPP or QRCODE")
	case (rule.Type != "MONTH" || rule.Period < 1) && (rule.Type != "DAY" || rule.Period < shortestPeriod):
		return nil, invalidParameter("the period must be whole months, or at least 7 days")
	case rule.Single < 1 || rule.Single > maxSingleAmount:
		return nil, invalidParameter("single_amount must be from 0.01 to 100 yuan")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The merchant's number is free again once its agreement has ended.
	if a := s.agreements.Find("", link.ExternalNo); a != nil && a.State == simkit.MandateEnded {
		delete(s.agreements.ByCode, a.Code)
		delete(s.agreements.Codes, a.ID)
	}
	if s.agreements.Open(link.ExternalNo, AgreementTerms{
		Scene: link.Scene, PeriodType: rule.Type, Period: rule.Period, MaxAmount: int64(rule.Single), Due: due, NotifyURL: r.params["notify_url"], ReturnURL: r.params["return_url"],
	}) != nil {
		return nil, refuse("USER_AGREEMENT_ALREADY_EXIST", "协议已签约")
	}
	return nil, nil
}

// signingPage is where the browser that opened a link goes.
func (s *Simulator) signingPage(link params) string {
	var ref agreementRef
	_ = link.decode(&ref) // openAgreement has read it.
	return signingPath + "?" + params{"app_id": s.appID, "code": ref.ExternalNo}.encode()
}

func (s *Simulator) serveSigning(w http.ResponseWriter, r *http.Request) {
	a, err := s.Mandate(r.URL.Query().Get("code"))
	page := simkit.Cashier{Channel: channel.Name, Signing: true, Amount: a.Terms.MaxAmount}
	if err != nil {
		page.Refuse(w, err)
		return
	}
	page.Description = fmt.Sprintf("every %d %s, from %s", a.Terms.Period, a.Terms.PeriodType, simkit.BillDate(a.Terms.Due))
	page.Serve(w, r, "", func() (string, error) {
		_, err := s.SignMandate(a.Code, simkit.Delivery{})
		return a.Terms.ReturnURL, err
	})
}

// aboutAgreement answers, under the lock, a call about an agreement that has been signed.
func (s *Simulator) aboutAgreement(r apiRequest, answerLocked func(*Agreement) (params, error)) ([]byte, error) {
	var ref agreementRef
	if err := r.decode(&ref); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.agreements.Find(ref.AgreementNo, ref.ExternalNo)
	if a == nil || ref.AgreementNo == "" && (ref.Scene != a.Terms.Scene || ref.PersonalProduct != personalProduct) {
		return nil, errNoAgreement()
	}
	fields, err := answerLocked(a)
	if err != nil {
		return nil, err
	}
	fields["code"], fields["msg"] = success.Code, success.Msg
	return json.Marshal(fields)
}

func errNoAgreement() error { return refuse("USER_AGREEMENT_NOT_EXIST", "用户协议不存在") }

func (s *Simulator) queryAgreement(r apiRequest) ([]byte, error) {
	return s.aboutAgreement(r, func(a *Agreement) (params, error) {
		fields := params{"agreement_no": a.ID, "external_agreement_no": a.Code, "status": "NORMAL", "sign_time": wireTime(a.SignedAt), "sign_scene": a.Terms.Scene}
		switch {
		case a.State == simkit.MandateEnded && !s.mandateRules.StopWhenEnded:
			return nil, errNoAgreement()
		case a.State == simkit.MandateEnded:
			fields["status"] = "STOP"
		case !s.mandateRules.HideNextDay:
			fields["next_deduct_time"] = simkit.BillDate(a.Terms.Due)
		}
		return fields, nil
	})
}

func (s *Simulator) unsign(r apiRequest) ([]byte, error) {
	return s.aboutAgreement(r, func(a *Agreement) (params, error) {
		if s.endAgreementLocked(a, simkit.Delivery{}) != nil {
			return nil, errNoAgreement()
		}
		return params{}, nil
	})
}

func (s *Simulator) postpone(r apiRequest) ([]byte, error) {
	var asked struct {
		Day string `json:"deduct_time"`
	}
	malformed := r.decode(&asked)
	return s.aboutAgreement(r, func(a *Agreement) (params, error) {
		switch due, err := s.dueDay(asked.Day, a.Terms.PeriodType); {
		case a.State == simkit.MandateEnded:
			return nil, errNoAgreement()
		case malformed != nil || err != nil:
			return nil, cmp.Or(malformed, err)
		case !due.After(a.Terms.Due):
			return nil, invalidParameter("deduct_time can only be postponed")
		default:
			a.Terms.Due = due
			return params{"agreement_no": a.ID, "deduct_time": asked.Day}, nil
		}
	})
}
