package alipaysim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"daozhang/tools/simkit"
)

const (
	methodPrecreate = "alipay.trade.precreate"
	methodPage      = "alipay.trade.page.pay"
	methodWap       = "alipay.trade.wap.pay"
	methodApp       = "alipay.trade.app.pay"

	qrLifetime      = 2 * time.Hour
	precreateExpiry = 3 * time.Hour
	shortestExpiry  = time.Minute
	longestExpiry   = 15 * day
)

// The products that a merchant may lack.
const (
	ProductQR   simkit.Product = "qr"
	ProductPage simkit.Product = "page"
	ProductWap  simkit.Product = "wap"
	ProductApp  simkit.Product = "app"
)

var products = map[string]simkit.Product{methodPrecreate: ProductQR, methodPage: ProductPage, methodWap: ProductWap, methodApp: ProductApp, methodCharge: simkit.ProductMandate}

var productCodes = map[string][]string{
	methodPrecreate: {"", "FACE_TO_FACE_PAYMENT", "QR_CODE_OFFLINE"},
	methodPage:      {"FAST_INSTANT_TRADE_PAY"},
	methodWap:       {"QUICK_WAP_WAY"},
	methodCharge:    withholdingProducts,
	methodApp:       {"", "QUICK_MSECURITY_PAY"},
}

var (
	timeoutPattern = regexp.MustCompile(`^(\d{1,5})([mhd])$`)
	timeoutUnits   = map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": day}
)

// order is what the merchant asks to be paid.
type order struct {
	OutTradeNo     string `json:"out_trade_no"`
	Total          amount `json:"total_amount"`
	Subject        string `json:"subject"`
	ProductCode    string `json:"product_code"`
	Body           string `json:"body"`
	PassbackParams string `json:"passback_params"`
	SellerID       string `json:"seller_id"`
	TimeExpire     string `json:"time_expire"`
	TimeoutExpress string `json:"timeout_express"`
	QuitURL        string `json:"quit_url"`

	Goods goodsDetail `json:"goods_detail"`

	method, notifyURL, returnURL string
}

func (p params) order() (order, error) {
	o := order{method: p["method"], notifyURL: p["notify_url"], returnURL: p["return_url"]}
	err := p.decode(&o)
	return o, cmp.Or(err, o.checkEchoed())
}

func (o order) check(sellerID string) error {
	switch {
	case !numberPattern.MatchString(o.OutTradeNo):
		return invalidParameter("out_trade_no must be 1 to 64 letters, digits or _")
	case o.Subject == "" || utf8.RuneCountInString(o.Subject) > 256 || strings.ContainsAny(o.Subject, "/=&"):
		return invalidParameter("subject must be 1 to 256 characters, none of them /, = or &")
	case !slices.Contains(productCodes[o.method], o.ProductCode):
		return invalidParameter(fmt.Sprintf("product_code must be one of %q", productCodes[o.method]))
	case o.notifyURL != "" && !simkit.IsNotifyURL(o.notifyURL):
		return invalidParameter("notify_url must be an http or https URL with a path, and no query or login")
	case cmp.Or(o.SellerID, sellerID) != sellerID:
		return refuse("ACQ.ACCESS_FORBIDDEN", "seller_id is not this app's seller")
	}
	return o.Total.check("total_amount")
}

// expiry returns when paying stops.
func (o order) expiry(now time.Time) (time.Time, error) {
	lifetime := longestExpiry
	switch {
	case o.TimeExpire != "":
		asked, err := time.ParseInLocation(time.DateTime, o.TimeExpire, simkit.China)
		if ahead := asked.Sub(now.Truncate(time.Second)); err != nil || ahead < shortestExpiry || ahead > longestExpiry {
			return time.Time{}, invalidParameter("time_expire must be from 1m to 15d ahead, as yyyy-MM-dd HH:mm:ss in UTC+8")
		}
		return asked, nil
	case o.TimeoutExpress != "":
		lifetime = 0
		if parts := timeoutPattern.FindStringSubmatch(o.TimeoutExpress); parts != nil {
			lifetime = time.Duration(simkit.Must(strconv.Atoi(parts[1]))) * timeoutUnits[parts[2]]
		}
		if lifetime < shortestExpiry || lifetime > longestExpiry {
			return time.Time{}, invalidParameter("timeout_express must be from 1m to 15d")
		}
	case o.method == methodPrecreate:
		lifetime = precreateExpiry
	}
	return now.Add(lifetime), nil
}

// placeLocked takes in an order, which is no trade to the API until it is
// scanned. A repeat gives the same one and keeps its first expiry, which until the scan must again be in range.
func (s *Simulator) placeLocked(o order) (*trade, error) {
	if err := o.check(s.sellerID); err != nil {
		return nil, err
	}
	now, t := s.engine.Now(), s.tradesByNo[o.OutTradeNo]
	expiresAt, err := o.expiry(now)
	switch {
	case s.engine.Lacks(products[o.method]):
		return nil, errNoProduct()
	case err != nil && (t == nil || t.state() == TradeNotExist):
		return nil, err
	case t == nil:
		t = &trade{now: s.engine.Now, order: o, createdAt: now, expiresAt: expiresAt, token: fmt.Sprintf("bax%016x", s.random.Uint64())}
		s.trades = append(s.trades, t)
		s.tradesByNo[o.OutTradeNo] = t
	case t.state() == TradeClosed, t.receipt == nil && t.expired():
		return nil, refuse(subTradeHasClose, "交易已经关闭")
	case t.receipt != nil:
		return nil, refuse("ACQ.TRADE_HAS_SUCCESS", "交易已被支付")
	case t.order != o:
		return nil, refuse("ACQ.CONTEXT_INCONSISTENT", "交易信息被篡改")
	}
	if o.method == methodPrecreate {
		t.qrCode, t.qrExpiresAt = s.qrPrefix+t.token, now.Add(qrLifetime)
	}
	return t, nil
}

func (s *Simulator) precreate(r apiRequest) ([]byte, error) {
	o, err := r.order()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.placeLocked(o)
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		outcome
		OutTradeNo string `json:"out_trade_no"`
		QRCode     string `json:"qr_code"`
	}{success, o.OutTradeNo, t.qrCode})
}

// openInBrowser has no JSON to give when it succeeds.
func (s *Simulator) openInBrowser(r apiRequest) ([]byte, error) {
	o, err := r.order()
	if err == nil {
		err = s.open(o)
	}
	return nil, err
}

// open is the buyer opening a signed page, wap or app request.
func (s *Simulator) open(o order) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.placeLocked(o)
	if err == nil {
		s.bringIntoBeingLocked(t, s.engine.Now())
	}
	return err
}

// NewTrade is a precreate that the merchant's own backend makes.
type NewTrade struct {
	OutTradeNo string `json:"out_trade_no"`
	Amount     int64  `json:"amount"`
	// Subject has a default.
	Subject        string `json:"subject"`
	Body           string `json:"body"`
	PassbackParams string `json:"passback_params"`
	// NotifyURL defaults to the console URL.
	NotifyURL string `json:"notify_url"`
	// ExpiresIn sets time_expire, unless zero.
	ExpiresIn simkit.Duration `json:"expires_in"`
}

// CreateTrade precreates under the API's rules, but with no signature to make,
// no fault applied and no entry among the calls.
func (s *Simulator) CreateTrade(n NewTrade) (Trade, error) {
	o := order{
		OutTradeNo: n.OutTradeNo, Total: amount(n.Amount), Subject: cmp.Or(n.Subject, "商户自建订单"), Body: n.Body,
		PassbackParams: n.PassbackParams, method: methodPrecreate, notifyURL: cmp.Or(n.NotifyURL, s.engine.ConsoleURL()),
	}
	if n.ExpiresIn != 0 {
		o.TimeExpire = wireTime(s.engine.Now().Add(time.Duration(n.ExpiresIn)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.placeLocked(o)
	if err != nil {
		return Trade{}, err
	}
	return t.view(), nil
}
