package wechatsim

import (
	"cmp"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"daozhang/tools/simkit"
)

const (
	// entrustPath is the page to sign at inside WeChat, and h5EntrustPage the one that other browsers are sent to.
	entrustPath   = "/papay/entrustweb"
	h5EntrustPage = "/papay/h5sign"

	h5EntrustLifetime = 10 * time.Minute
)

var (
	entrustFields = []string{"plan_id", "contract_code", "request_serial", "contract_display_account", "notify_url", "version", "timestamp"}

	contractCodePattern = regexp.MustCompile(`^[0-9A-Za-z]{1,32}$`)
	wholeNumberPattern  = regexp.MustCompile(`^[1-9]\d*$`)
)

// openContract takes in the fields of an authentic link.
func (s *Simulator) openContract(link v2Fields) error {
	_, badSerial := strconv.ParseInt(link["request_serial"], 10, 64)
	if badSerial != nil || link["nonce_str"] != "" {
		return paramError("request_serial must be an int64, and there is no nonce_str")
	}
	if err := cmp.Or(
		checkPattern("contract_code", link["contract_code"], contractCodePattern),
		checkPattern("request_serial", link["request_serial"], wholeNumberPattern),
		checkPattern("plan_id", link["plan_id"], wholeNumberPattern),
		checkPattern("timestamp", link["timestamp"], wholeNumberPattern),
		checkLength("contract_display_account", link["contract_display_account"], 1, 64),
		checkNotifyURL("notify_url", link["notify_url"], 256),
	); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contracts.Open(link["contract_code"], ContractTerms{
		AppID: link["appid"], PlanID: link["plan_id"], Serial: link["request_serial"], Account: link["contract_display_account"], NotifyURL: link["notify_url"],
	}) != nil {
		return invalidRequest("商户协议号重复 (contract_code has been used)")
	}
	return nil
}

func (s *Simulator) serveEntrust(w http.ResponseWriter, r *http.Request) {
	link := readV2(r, nil)
	err := cmp.Or(s.authenticateV2(link, V2MD5), s.checkV2Request(link, entrustFields...))
	switch {
	case !simkit.InWeChat(r):
		err = errors.New("请在微信客户端打开链接 (this link works only inside WeChat)")
	case err == nil && r.Method != http.MethodPost:
		err = s.openContract(link)
	}
	s.serveSigning(w, r, link["contract_code"], link["return_web"] == "1", err)
}

func (s *Simulator) startH5Entrust(request v2Fields) (v2Fields, error) {
	if _, err := netip.ParseAddr(request["clientip"]); err != nil || request["sign_type"] != "" {
		return nil, paramError("clientip must be the buyer's address, and there is no sign_type")
	}
	page := url.Values{
		"mch_id": {s.mchID}, "contract_code": {request["contract_code"]},
		"until": {strconv.FormatInt(s.engine.Now().Add(h5EntrustLifetime).Unix(), 10)},
	}
	return v2Fields{"redirect_url": s.url + h5EntrustPage + "?" + page.Encode()}, s.openContract(request)
}

func (s *Simulator) serveH5Entrust(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	until, err := strconv.ParseInt(query.Get("until"), 10, 64)
	switch {
	case err != nil || s.engine.Now().Unix() >= until:
		err = errors.New("签约请求已失效 (the link has lapsed)")
	case r.Method != http.MethodPost && !s.onDomain(r.Referer()):
		err = errors.New("商家存在未配置的参数，请联系商家解决 (the Referer is missing, or is not on the registered domain)")
	}
	s.serveSigning(w, r, query.Get("contract_code"), true, err)
}

// serveSigning leads back to the referrer whether or not the buyer signs, so a return proves nothing.
func (s *Simulator) serveSigning(w http.ResponseWriter, r *http.Request, code string, returns bool, refusal error) {
	page := simkit.Cashier{Channel: channelName, Signing: true}
	c, err := s.withContract(code, refusal, func(c *Contract) error {
		if returns && r.Method != http.MethodPost {
			c.Terms.ReturnURL = simkit.AddQuery(r.Referer(), "from_wxpay=1")
		}
		return nil
	})
	if err != nil {
		page.Refuse(w, err)
		return
	}
	page.Description = c.Terms.Account
	page.Serve(w, r, c.Terms.ReturnURL, func() (string, error) {
		_, err := s.SignMandate(code, simkit.Delivery{})
		return c.Terms.ReturnURL, err
	})
}
