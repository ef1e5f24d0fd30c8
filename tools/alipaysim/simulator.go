// Package alipaysim plays Alipay's form-based gateway for one app.
//
// A [Simulator] serves the real wire protocol at /gateway.do, signed with RSA2
// in both directions, and sends notifications on the real retry ladder. What the
// buyer, the merchant's console and a bad day would do is driven through its
// methods, or through the same switches as JSON under /sim/.
//
// It reads the ordinary clock and waits only on timers, so it also runs inside
// a testing/synctest bubble.
package alipaysim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"daozhang/tools/simkit"
)

// defaultURL is a reserved domain, so that a phone that scans a code never reaches Alipay.
const defaultURL = "https://qr.alipay.invalid"

// GatewayPath is where the API is served.
const GatewayPath = "/gateway.do"

// Options configures a Simulator. The zero value is ready to use.
type Options struct {
	// Client sends the notifications; redirects are never followed. Its idle
	// connections remain the caller's to close.
	Client *http.Client
	// URL is the scheme and host at which a browser reaches the simulator.
	URL string
	// KeyMode defaults to KeyModePublicKey.
	KeyMode KeyMode
	// ConsoleURL is the first value of SetConsoleURL, the default notify_url of [Simulator.CreateTrade].
	ConsoleURL string
	// Seed, unless zero, fixes the identifiers.
	Seed uint64
	// EarlyBills serves the bill of any day that has begun, as the day stands when it is asked for.
	// Alipay has none until 09:00 on the next day.
	EarlyBills bool
}

// Quirks are ways in which Alipay differs between products or from its documentation.
type Quirks struct {
	// GBK encodes notifications in GBK, and GBKAnswers the gateway's answers.
	GBK        bool `json:"gbk"`
	GBKAnswers bool `json:"gbk_answers"`
	// EmptyValues sends, and signs, the notification fields that have no value.
	EmptyValues bool `json:"empty_values"`
	// ZeroRefundFee puts refund_fee=0.00 in a payment's notification.
	ZeroRefundFee bool `json:"zero_refund_fee"`
	// SilentFullRefund sends nothing for the refund that closes a trade.
	SilentFullRefund bool `json:"silent_full_refund"`
	// HidePayDate leaves send_pay_date out of the query of a fully refunded trade.
	HidePayDate bool `json:"hide_pay_date"`
	// NotifyClose notifies TRADE_CLOSED when the API closes an unpaid trade.
	NotifyClose bool `json:"notify_close"`
	// OpenID names the buyer by buyer_open_id in place of a user id.
	OpenID bool `json:"open_id"`
	// QueryAmounts fills in a query's buyer_pay_amount and receipt_amount, which are otherwise 0.00 even for a paid trade.
	QueryAmounts bool `json:"query_amounts"`
	// SellerEmailOnly leaves seller_id out of notifications.
	SellerEmailOnly bool `json:"seller_email_only"`
}

// Simulator is an http.Handler for /gateway.do, /alipay/ and /sim/. It is safe for concurrent use.
type Simulator struct {
	simkit.Switches
	// Funds is the balance that the account bills follow.
	Funds simkit.Funds

	engine          *simkit.Engine
	mux             *http.ServeMux
	appID, sellerID string
	qrPrefix        string
	certificates    func() certificates
	liveBills       bool
	downloads       simkit.Downloads

	// mu guards everything below. Methods named ...Locked expect it held.
	mu             sync.Mutex
	random         *rand.Rand
	issued         int
	keyMode        KeyMode
	quirks         Quirks
	mandateRules   MandateRules
	agreements     simkit.Mandates[AgreementTerms]
	trades         []*trade
	tradesByNo     map[string]*trade
	tradesByID     map[string]*trade
	refunds        []*refund
	refundBehavior RefundBehavior
	balance        *int64
	earlyBills     map[string][]billRow
	billChanges    map[string]BillChanges
}

// New returns a Simulator with no trades. No other open Simulator has its ids or keys. Close it when done.
func New(opts Options) (*Simulator, error) {
	engine := simkit.NewEngine(channel, opts.Client)
	s := &Simulator{
		Switches:    engine,
		engine:      engine,
		mux:         http.NewServeMux(),
		appID:       fmt.Sprintf("20210051%08d", engine.Seat()+1),
		sellerID:    fmt.Sprintf("20880051%08d", engine.Seat()+1),
		qrPrefix:    cmp.Or(opts.URL, defaultURL) + cashierPath,
		liveBills:   opts.EarlyBills,
		downloads:   simkit.Downloads{Lifetime: downloadLifetime},
		random:      rand.New(rand.NewPCG(cmp.Or(opts.Seed, rand.Uint64()), 0)),
		tradesByNo:  map[string]*trade{},
		tradesByID:  map[string]*trade{},
		earlyBills:  map[string][]billRow{},
		billChanges: map[string]BillChanges{},
	}
	s.Funds.Trades, s.Funds.Now = s.tradeFunds, engine.Now
	s.certificates = sync.OnceValue(s.issueCertificates)
	if err := cmp.Or(s.SetKeyMode(cmp.Or(opts.KeyMode, KeyModePublicKey)), s.SetConsoleURL(opts.ConsoleURL)); err != nil {
		s.Close()
		return nil, err
	}
	s.mux.HandleFunc("GET "+GatewayPath, s.serveGateway)
	s.mux.HandleFunc("POST "+GatewayPath, s.serveGateway)
	s.mux.HandleFunc("GET "+downloadPath, s.downloadBill)
	s.mux.Handle(cashierPath, simkit.SameOrigin(http.HandlerFunc(s.serveCashier)))
	s.mux.Handle(signingPath, simkit.SameOrigin(http.HandlerFunc(s.serveSigning)))
	s.mux.Handle("/sim/", s.controls())
	return s, nil
}

// ServeHTTP answers Alipay's API and the controls. A fault that leaves a call
// unanswered does so by panicking with http.ErrAbortHandler.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// SetQuirks replaces the quirks. A notification keeps those that it began with.
func (s *Simulator) SetQuirks(q Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = q
}

// Claims implements [simkit.Member] by the app_id of a call, or of the handle that a control is given, or by a cashier's token.
func (s *Simulator) Claims(r *http.Request, body []byte) (speaks, owns bool) {
	if r.URL.Path == GatewayPath || r.URL.Path == downloadPath {
		p, _ := parseParams(r.URL.RawQuery, string(body))
		return true, p["app_id"] == s.appID
	}
	if r.URL.Path == signingPath {
		return true, r.URL.Query().Get("app_id") == s.appID
	}
	if strings.HasPrefix(r.URL.Path, cashierPath) {
		_, owns = s.orderAt(r.URL.Path)
		return true, owns
	}
	var scan Scan
	if !strings.HasPrefix(r.URL.Path, "/sim/") || json.Unmarshal(body, &scan) != nil {
		return false, false
	}
	p, _ := parseHandle(scan.Handle)
	return false, p["app_id"] == s.appID
}

// Overview implements [simkit.Member].
func (s *Simulator) Overview() simkit.Overview {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.engine.Overview(s.appID, string(s.keyMode))
	o.Trades = simkit.Rows(s.trades, func(t *trade) simkit.TradeRow {
		v := t.view()
		return simkit.TradeRow{
			OutTradeNo: v.OutTradeNo, Description: v.Subject, State: string(v.State), Amount: v.Amount, Refunded: v.Refunded,
			Order: v.PassbackParams, Product: products[v.Method],
			Payable: v.Payable, CreatedAt: v.CreatedAt, ExpiresAt: v.ExpiresAt, PaidAt: v.PaidAt,
		}
	})
	o.Refunds = simkit.Rows(s.refunds, func(r *refund) simkit.RefundRow {
		return simkit.RefundRow{
			OutRefundNo: r.OutRequestNo, OutTradeNo: r.OutTradeNo, Reason: r.Reason, Status: "SUCCESS", Amount: r.Amount, CreatedAt: r.CreatedAt,
		}
	})
	return o
}

func (s *Simulator) controls() http.Handler {
	type mode struct {
		Mode KeyMode `json:"mode"`
	}
	type balance struct {
		Fen *int64 `json:"balance"`
	}
	mux := s.engine.Controls(s)
	mux.Handle("GET /sim/trades", simkit.Listing(s.Trades))
	mux.Handle("POST /sim/trades", simkit.Control(func(_ string, n NewTrade) (Trade, error) { return s.CreateTrade(n) }))
	mux.Handle("GET /sim/trades/{name}", simkit.Control(func(no string, _ simkit.None) (Trade, error) { return s.Trade(no) }))
	mux.Handle("POST /sim/trades/{name}/scan", simkit.Control(s.Scan))
	mux.Handle("POST /sim/trades/{name}/pay", simkit.Control(s.Pay))
	mux.Handle("POST /sim/trades/{name}/finish", simkit.Control(s.Finish))
	mux.Handle("POST /sim/trades/{name}/resend", simkit.Command(s.Resend))
	mux.Handle("POST /sim/trades/{name}/refund", simkit.Control(s.RefundInConsole))
	mux.Handle("POST /sim/trades/{name}/resend-refund", simkit.Command(s.ResendRefund))
	s.routeMandateControls(mux)
	mux.Handle("GET /sim/refunds", simkit.Listing(s.Refunds))
	mux.Handle("POST /sim/refunds/behavior", simkit.Setting(s.SetRefundBehavior))
	mux.Handle("POST /sim/balance", simkit.Setting(func(b balance) error { return s.SetBalance(b.Fen) }))
	mux.Handle("POST /sim/keys/mode", simkit.Setting(func(m mode) error { return s.SetKeyMode(m.Mode) }))
	mux.Handle("POST /sim/quirks", simkit.Setting(func(q Quirks) error {
		s.SetQuirks(q)
		return nil
	}))
	s.Funds.Route(mux)
	simkit.RouteBills(mux, s.engine.Now, s.PublishBill, s.ChangeBill)
	return simkit.SameOrigin(mux)
}
