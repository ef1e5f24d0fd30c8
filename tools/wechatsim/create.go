package wechatsim

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"reflect"
	"time"

	"daozhang/tools/simkit"
)

const (
	currencyCNY = "CNY"

	shortestExpiry = time.Minute
	longestExpiry  = 15 * day
	defaultExpiry  = 7 * day

	handleLifetime   = 2 * time.Hour
	h5HandleLifetime = 5 * time.Minute
)

type tradeType string

const (
	tradeNative tradeType = "NATIVE"
	tradeJSAPI  tradeType = "JSAPI"
	tradeH5     tradeType = "MWEB"
	tradeApp    tradeType = "APP"
)

// The products that a merchant may lack.
const (
	ProductNative simkit.Product = "native"
	ProductJSAPI  simkit.Product = "jsapi"
	ProductH5     simkit.Product = "h5"
	ProductApp    simkit.Product = "app"
)

var products = map[tradeType]simkit.Product{tradeNative: ProductNative, tradeJSAPI: ProductJSAPI, tradeH5: ProductH5, tradeApp: ProductApp, tradeCharge: simkit.ProductMandate}

type createRequest struct {
	partnerIDs
	AppID         string `json:"appid"`
	MchID         string `json:"mchid"`
	Description   string `json:"description"`
	OutTradeNo    string `json:"out_trade_no"`
	TimeExpire    string `json:"time_expire"`
	Attach        string `json:"attach"`
	NotifyURL     string `json:"notify_url"`
	GoodsTag      string `json:"goods_tag"`
	SupportFapiao bool   `json:"support_fapiao"`
	Amount        struct {
		Total    int64  `json:"total"`
		Currency string `json:"currency"`
	} `json:"amount"`
	Payer  payer `json:"payer"`
	Detail struct {
		CostPrice int64  `json:"cost_price"`
		InvoiceID string `json:"invoice_id"`
		Goods     []struct {
			goods
			Quantity int64 `json:"quantity"`
		} `json:"goods_detail"`
	} `json:"detail"`
	Scene      scene `json:"scene_info"`
	SettleInfo struct {
		ProfitSharing bool `json:"profit_sharing"`
	} `json:"settle_info"`
}

type payer struct {
	OpenID    string `json:"openid,omitempty"`
	SpOpenID  string `json:"sp_openid,omitempty"`
	SubOpenID string `json:"sub_openid,omitempty"`
}

type goods struct {
	MerchantGoodsID  string `json:"merchant_goods_id"`
	WechatpayGoodsID string `json:"wechatpay_goods_id"`
	Name             string `json:"goods_name"`
	UnitPrice        int64  `json:"unit_price"`
}

type scene struct {
	PayerClientIP string `json:"payer_client_ip"`
	DeviceID      string `json:"device_id"`
	Store         struct {
		ID       string `json:"id"`
		Name     string `json:"name"`
		AreaCode string `json:"area_code"`
		Address  string `json:"address"`
	} `json:"store_info"`
	H5 h5Info `json:"h5_info"`
}

type h5Info struct {
	Type        string `json:"type"`
	AppName     string `json:"app_name"`
	AppURL      string `json:"app_url"`
	BundleID    string `json:"bundle_id"`
	PackageName string `json:"package_name"`
}

func (c createRequest) check(kind tradeType, id identity) error {
	if err := cmp.Or(
		id.checkMchID(c.MchID),
		checkLength("/appid", c.AppID, 1, 32),
		checkLength("/description", c.Description, 1, 127),
		checkPattern("/out_trade_no", c.OutTradeNo, tradeNoPattern),
		checkLength("/attach", c.Attach, 0, 128),
		checkLength("/goods_tag", c.GoodsTag, 0, 32),
		checkNotifyURL("/notify_url", c.NotifyURL, 255),
		checkAmount("/amount/total", c.Amount.Total),
		c.checkDetail(),
		c.checkPayer(kind),
		c.Scene.check(kind),
	); err != nil {
		return err
	}
	if cmp.Or(c.Amount.Currency, currencyCNY) != currencyCNY {
		return fieldError("/amount/currency", c.Amount.Currency, "must be CNY")
	}
	if c.AppID != id.mainAppID && c.AppID != id.secondAppID {
		return refuse(http.StatusBadRequest, "APPID_MCHID_NOT_MATCH", "appid is not bound to this mchid")
	}
	return id.checkSubMerchant(c.SubMchID, c.SubAppID)
}

func (c createRequest) checkPayer(kind tradeType) error {
	if kind == tradeJSAPI {
		return checkLength("/payer/openid", cmp.Or(c.Payer.OpenID, c.Payer.SubOpenID), 1, 128)
	}
	if c.Payer != (payer{}) {
		return fieldError("/payer", c.Payer, "is for JSAPI only")
	}
	return nil
}

func (sc scene) check(kind tradeType) error {
	if kind != tradeH5 && sc == (scene{}) {
		return nil
	}
	if _, err := netip.ParseAddr(sc.PayerClientIP); err != nil {
		return fieldError("/scene_info/payer_client_ip", sc.PayerClientIP, "must be an IP address")
	}
	if kind == tradeH5 {
		return checkLength("/scene_info/h5_info/type", sc.H5.Type, 1, 32)
	}
	if sc.H5 != (h5Info{}) {
		return fieldError("/scene_info/h5_info", sc.H5, "is for H5 only")
	}
	return nil
}

// expiry returns when paying stops. A time out of range is moved without a word.
func (c createRequest) expiry(now time.Time) (time.Time, error) {
	if c.TimeExpire == "" {
		return now.Add(defaultExpiry), nil
	}
	asked, err := time.Parse(time.RFC3339, c.TimeExpire)
	if err != nil {
		return time.Time{}, fieldError("/time_expire", c.TimeExpire, "must be an RFC 3339 time")
	}
	return now.Add(min(max(asked.Sub(now), shortestExpiry), longestExpiry)), nil
}

type createAnswer struct {
	CodeURL  string `json:"code_url,omitempty"`
	H5URL    string `json:"h5_url,omitempty"`
	PrepayID string `json:"prepay_id,omitempty"`
}

func (s *Simulator) createHandler(kind tradeType) apiHandler {
	return func(r apiRequest) (answer, error) {
		var request createRequest
		if err := decodeAPIBody(r.body, &request); err != nil {
			return answer{}, err
		}
		if err := request.adoptSpelling(s.isProvider()); err != nil {
			return answer{}, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		t, err := s.createLocked(kind, request)
		switch {
		case err != nil:
			return answer{}, err
		case kind == tradeNative:
			return ok(createAnswer{CodeURL: t.handle}), nil
		case kind == tradeH5:
			return ok(createAnswer{H5URL: t.handle}), nil
		default:
			return ok(createAnswer{PrepayID: t.handle}), nil
		}
	}
}

// createLocked opens a trade. An identical repeat gives the same trade a new
// handle, and the previous one stops working.
func (s *Simulator) createLocked(kind tradeType, request createRequest) (*trade, error) {
	now := s.engine.Now()
	expiresAt, err := request.expiry(now)
	if err = cmp.Or(request.check(kind, s.identity), err); err != nil {
		return nil, err
	}
	t := s.tradesByNo[request.OutTradeNo]
	switch {
	case s.engine.Lacks(products[kind]):
		return nil, refuse(http.StatusForbidden, "NO_AUTH", "商户号该产品权限未开通，请前往商户平台>产品中心检查后重试")
	case t == nil:
		t = &trade{now: s.engine.Now, kind: kind, request: request, createdAt: now, expiresAt: expiresAt}
		s.trades = append(s.trades, t)
		s.tradesByNo[request.OutTradeNo] = t
	case t.receipt != nil:
		return nil, orderPaid()
	case t.state() == TradeClosed:
		return nil, refuse(http.StatusBadRequest, "ORDER_CLOSED", "the order is closed; use a new out_trade_no")
	case t.kind != kind || !reflect.DeepEqual(t.request, request):
		return nil, refuse(http.StatusForbidden, "OUT_TRADE_NO_USED", "out_trade_no was used with other parameters")
	case t.expired():
		return nil, invalidRequest("the order has expired; close it and use a new out_trade_no")
	}

	token := fmt.Sprintf("%016x%016x", s.random.Uint64(), s.random.Uint64())
	t.handle, t.handleExpiresAt = "wx"+token, now.Add(handleLifetime)
	switch kind {
	case tradeNative:
		t.handle = "weixin://wxpay/bizpayurl?pr=" + token[:12]
	case tradeH5:
		t.handle = s.h5URL(t.handle)
		t.handleExpiresAt = now.Add(h5HandleLifetime)
	}
	return t, nil
}

// NewTrade is a Native trade that the merchant's own backend creates.
type NewTrade struct {
	OutTradeNo string `json:"out_trade_no"`
	Amount     int64  `json:"amount"`
	// Description has a default, and AppID defaults to the merchant's first.
	Description string `json:"description"`
	AppID       string `json:"appid"`
	Attach      string `json:"attach"`
	// NotifyURL defaults to the console URL.
	NotifyURL string `json:"notify_url"`
	// ExpiresIn sets time_expire, unless zero.
	ExpiresIn simkit.Duration `json:"expires_in"`
	// SubMchID defaults to a service provider's first sub-merchant.
	SubMchID string `json:"sub_mchid"`
	SubAppID string `json:"sub_appid"`
	// V2 has the trade made through API v2, so that its payment is notified in that format.
	V2 *V2Signing `json:"v2"`
}

// CreateTrade opens a trade under the API's rules, but with no signature to
// make, no fault applied and no entry among the calls.
func (s *Simulator) CreateTrade(n NewTrade) (Trade, error) {
	if err := cmp.Or(simkit.CheckNotNegative("expires_in", n.ExpiresIn), checkAmount("amount", n.Amount), n.V2.check()); err != nil {
		return Trade{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	request := createRequest{
		AppID:       cmp.Or(n.AppID, s.mainAppID),
		MchID:       s.mchID,
		Description: cmp.Or(n.Description, "商户自建订单"),
		OutTradeNo:  n.OutTradeNo,
		Attach:      n.Attach,
		NotifyURL:   cmp.Or(n.NotifyURL, s.engine.ConsoleURL()),
	}
	request.Amount.Total = n.Amount
	request.SubMchID, request.SubAppID = cmp.Or(n.SubMchID, s.firstSubMchID()), n.SubAppID
	if n.ExpiresIn > 0 {
		request.TimeExpire = wireTime(s.engine.Now().Add(time.Duration(n.ExpiresIn)))
	}
	t, err := s.createLocked(tradeNative, request)
	if err != nil {
		return Trade{}, err
	}
	if n.V2 != nil {
		t.v2 = new(*n.V2)
	}
	return t.view(), nil
}
