package wechatsim

import (
	"cmp"
	"maps"
	"net/http"
	"time"

	"daozhang/tools/simkit"
)

// SamplePlanID is a template's id. Any other in digits is approved too.
const SamplePlanID = "12535"

// MandateMode is how buyers are warned of a renewal.
type MandateMode string

// The modes.
const (
	NoticeMode MandateMode = "notice"
	DelayMode  MandateMode = "24h"
)

// MandateRules are what WeChat Pay has agreed with the merchant, and the ways in which it may differ from what is known of it.
type MandateRules struct {
	// Mode defaults to NoticeMode.
	Mode MandateMode `json:"mode"`
	// TerminationURL is the one in the merchant console. The end of a contract is notified nowhere else.
	TerminationURL string `json:"termination_url"`
	// MaxAmount is the templates' cap in fen, unless it is zero.
	MaxAmount int64 `json:"max_amount"`
	// HiddenFromV3 keeps v3's query, close and refund from knowing of new charges.
	HiddenFromV3 bool `json:"hidden_from_v3"`
	// OutlivesContract makes a held charge although its contract has since ended.
	OutlivesContract bool `json:"outlives_contract"`
	// DeclinesAtOnce answers a charge with NOTENOUGH, in place of accepting it and failing later.
	DeclinesAtOnce bool `json:"declines_at_once"`
	// UnknownContract is the err_code for a contract that was never signed. It defaults to -25.
	UnknownContract string `json:"unknown_contract"`
}

// ContractTerms are what a link to sign said, and the notice that is waiting.
type ContractTerms struct {
	AppID     string `json:"appid"`
	PlanID    string `json:"plan_id"`
	Serial    string `json:"request_serial"`
	Account   string `json:"contract_display_account"`
	NotifyURL string `json:"notify_url"`
	// ReturnURL is the link's referrer.
	ReturnURL string `json:"return_url"`
	// EndedBy is contract_termination_mode.
	EndedBy string `json:"ended_by,omitzero"`
	Notice  Notice `json:"notice,omitzero"`
}

// Contract is a mandate at WeChat Pay.
type Contract = simkit.Mandate[ContractTerms]

// The values of contract_termination_mode.
const (
	endedByBuyer = "2"
	endedByAPI   = "3"
)

// contractGaps add up to about two hours.
var contractGaps = func() []time.Duration {
	gaps := []time.Duration{10 * time.Second, 10 * time.Second, 10 * time.Second, 30 * time.Second, 30 * time.Second, 30 * time.Second}
	for range 23 {
		gaps = append(gaps, 5*time.Minute)
	}
	return gaps
}()

// MandateRules returns what SetMandateRules set.
func (s *Simulator) MandateRules() MandateRules {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mandateRules
}

// SetMandateRules replaces the rules. Mode and TerminationURL stay as they are unless they are given.
func (s *Simulator) SetMandateRules(rules MandateRules) error {
	if rules.TerminationURL != "" && !simkit.IsNotifyURL(rules.TerminationURL) {
		return simkit.Failf(simkit.ErrInvalid, "termination_url must be an http or https URL with a path, and no query or login")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rules.Mode, rules.TerminationURL = cmp.Or(rules.Mode, s.mandateRules.Mode, NoticeMode), cmp.Or(rules.TerminationURL, s.mandateRules.TerminationURL)
	err := cmp.Or(simkit.CheckOneOf("mode", rules.Mode, NoticeMode, DelayMode), simkit.CheckNotNegative("max_amount", rules.MaxAmount))
	if err == nil {
		s.mandateRules = rules
	}
	return err
}

func (s *Simulator) routeMandates() {
	s.mux.Handle(entrustPath, simkit.SameOrigin(http.HandlerFunc(s.serveEntrust)))
	s.mux.Handle(h5EntrustPage, simkit.SameOrigin(http.HandlerFunc(s.serveH5Entrust)))
	s.routeV2("GET /papay/h5entrustweb", simkit.OpSignMandate, s.startH5Entrust, append([]string{"clientip"}, entrustFields...)...)
	s.routeV2("POST /papay/querycontract", simkit.OpQueryMandate, s.queryContract, "version")
	s.routeV2("POST /papay/deletecontract", simkit.OpEndMandate, s.deleteContract, "version", "contract_termination_remark")
	s.routeV2("POST /pay/pappayapply", simkit.OpCreate, s.applyForCharge, chargeFields...)
	s.routeV2("POST /pay/paporderquery", simkit.OpQuery, s.queryCharge, "nonce_str")
	s.mux.HandleFunc("POST /v3/papay/contracts/{contract_id}/notify", func(w http.ResponseWriter, r *http.Request) {
		s.serveAPI(w, r, simkit.OpAnnounce, s.takeNotice)
	})
}

func (s *Simulator) routeMandateControls(mux *http.ServeMux) {
	simkit.RouteMandates(mux, s)
	mux.Handle("POST /sim/mandate-rules", simkit.Setting(s.SetMandateRules))
}

// Mandates returns every contract whose page has been opened.
func (s *Simulator) Mandates() []Contract {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contracts.List()
}

// Mandate returns one contract, or ErrNotFound.
func (s *Simulator) Mandate(code string) (Contract, error) {
	return s.withContract(code, nil, func(*Contract) error { return nil })
}

func (s *Simulator) withContract(code string, badInput error, doLocked func(*Contract) error) (Contract, error) {
	if badInput != nil {
		return Contract{}, badInput
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contracts.With(code, doLocked)
}

// SignMandate has the buyer sign a contract whose page has been opened.
func (s *Simulator) SignMandate(code string, d simkit.Delivery) (Contract, error) {
	return s.withContract(code, d.Check(), func(c *Contract) error {
		err := s.contracts.Sign(c, s.newNumberLocked("", s.engine.Now()), s.engine.Now())
		if err == nil {
			s.notifyContractLocked(c, "ADD", c.SignedAt, c.Terms.NotifyURL, d)
		}
		return err
	})
}

// CancelMandate has the buyer end a contract in their wallet.
func (s *Simulator) CancelMandate(code string, d simkit.Delivery) (Contract, error) {
	return s.withContract(code, d.Check(), func(c *Contract) error { return s.endContractLocked(c, endedByBuyer, d) })
}

// SetMandateBehavior replaces what the buyer's wallet does with a contract's charges.
func (s *Simulator) SetMandateBehavior(code string, b simkit.MandateBehavior) (Contract, error) {
	return s.withContract(code, simkit.CheckNotNegative("decline", b.Decline), func(c *Contract) error {
		c.MandateBehavior = b
		return nil
	})
}

func (s *Simulator) endContractLocked(c *Contract, by string, d simkit.Delivery) error {
	err := c.End(s.engine.Now())
	if err == nil {
		c.Terms.EndedBy = by
		s.notifyContractLocked(c, "DELETE", c.EndedAt, s.mandateRules.TerminationURL, d)
	}
	return err
}

func contractIDs(c *Contract) v2Fields {
	return v2Fields{"contract_id": c.ID, "contract_code": c.Code, "plan_id": c.Terms.PlanID}
}

// contractTime is empty for the zero time.
func contractTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(simkit.China).Format(time.DateTime)
}

// notifyContractLocked sends a message that has no appid, nonce_str or sign_type.
func (s *Simulator) notifyContractLocked(c *Contract, change string, at time.Time, url string, d simkit.Delivery) {
	if url == "" {
		return
	}
	fields := v2Fields{
		"return_code": "SUCCESS", "result_code": "SUCCESS", "mch_id": s.mchID, "openid": SampleOpenID, "change_type": change,
		"operate_time": contractTime(at), "request_serial": c.Terms.Serial, "contract_termination_mode": c.Terms.EndedBy, "nonce_str": "",
	}
	maps.Copy(fields, contractIDs(c))
	id := s.newUUIDLocked()
	s.engine.Dispatch(simkit.Letter{
		ID: id, EventType: "CONTRACT." + change, URL: url, Gaps: contractGaps, NewID: func() string { return id }, Acknowledged: acknowledgesV2,
		Sign: s.v2Signer(v2Payment{signing: V2Signing{OmitSignType: true}, fields: fields}),
	}, d)
}

func (s *Simulator) findContractLocked(request v2Fields) (*Contract, error) {
	byID := request["contract_id"] != ""
	c := s.contracts.Find(request["contract_id"], request["contract_code"])
	switch {
	case !byID && (request["plan_id"] == "" || request["contract_code"] == ""):
		return nil, v2Refuse(codeParamError, "contract_id, or plan_id and contract_code, is required")
	case c == nil || c.Terms.AppID != request["appid"] || !byID && c.Terms.PlanID != request["plan_id"]:
		return nil, v2Refuse(cmp.Or(s.mandateRules.UnknownContract, "-25"), "RESULT NULL")
	}
	return c, nil
}

func (s *Simulator) queryContract(request v2Fields) (v2Fields, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.findContractLocked(request)
	if err != nil {
		return nil, err
	}
	fields := contractIDs(c)
	fields["openid"], fields["request_serial"], fields["contract_signed_time"] = SampleOpenID, c.Terms.Serial, contractTime(c.SignedAt)
	if fields["contract_state"] = "0"; c.State == simkit.MandateEnded {
		fields["contract_state"], fields["contract_terminated_time"], fields["contract_termination_mode"] = "1", contractTime(c.EndedAt), c.Terms.EndedBy
	}
	return fields, nil
}

func (s *Simulator) deleteContract(request v2Fields) (v2Fields, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.findContractLocked(request)
	if err != nil {
		return nil, err
	}
	if s.endContractLocked(c, endedByAPI, simkit.Delivery{}) != nil {
		return nil, v2Refuse("CONTRACTERROR", "协议已解约")
	}
	return contractIDs(c), nil
}
