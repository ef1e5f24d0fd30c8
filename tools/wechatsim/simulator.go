// Package wechatsim plays WeChat Pay's API v3 for one direct merchant or one service provider.
//
// A [Simulator] serves the real wire protocol under /v3/, signed in both
// directions, and sends encrypted notifications on the real retry ladder. What
// the buyer, the merchant's console and a bad day would do is driven through
// its methods, or through the same switches as JSON under /sim/.
//
// It reads the ordinary clock and waits only on timers, so it also runs inside
// a testing/synctest bubble, where a day of retries takes no time.
package wechatsim

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"

	"daozhang/tools/simkit"
)

const channelName = "WeChat Pay"

// Options configures a Simulator. The zero value is ready to use.
type Options struct {
	// Client sends the notifications; redirects are never followed. Its idle
	// connections remain the caller's to close.
	Client *http.Client
	// URL is the scheme and host at which a browser reaches the simulator. Its host name is the first registered domain.
	URL string
	// KeyMode defaults to KeyModePublicKey.
	KeyMode KeyMode
	// ConsoleURL is the first value of SetConsoleURL, which is also the default of [Simulator.CreateTrade].
	ConsoleURL string
	// Seed, unless zero, fixes the identifiers and the random choices of a
	// signing key. Secrets and nonces never depend on it.
	Seed uint64
	// EarlyBills serves the bill of any day that has begun, as the day stands when it is asked for.
	// WeChat Pay has none until 10:00 on the next day.
	EarlyBills bool
	// SubMerchants, up to 999, makes the merchant a service provider with that many sub-merchants.
	SubMerchants int
}

// Simulator is an http.Handler for /v3/, the buyer's pages and /sim/. It is safe for concurrent use.
type Simulator struct {
	simkit.Switches
	// Funds is the balance that the fund-flow bills follow.
	Funds simkit.Funds
	identity
	engine    *simkit.Engine
	apiV2Key  string
	appSecret string
	url       string
	downloads simkit.Downloads
	mux       *http.ServeMux
	merchant  certificate
	liveBills bool

	// mu guards everything below. Methods named ...Locked expect it held.
	mu     sync.Mutex
	random *rand.Rand
	issued int
	keys   keyring

	domain       string
	snapshotUser bool
	grants       map[string]*grant

	trades        []*trade
	tradesByNo    map[string]*trade
	tradesByTxnID map[string]*trade
	refunds       []*refund
	refundsByNo   map[string]*refund
	balance       *int64

	refundBehavior RefundBehavior

	mandateRules MandateRules
	contracts    simkit.Mandates[ContractTerms]
	heldCharges  []string

	earlyBills  map[string][]billRow
	billChanges map[string]BillChanges
}

// New returns a Simulator with no trades. No other open Simulator has its ids
// or keys. Close it when done.
func New(opts Options) (*Simulator, error) {
	if opts.SubMerchants < 0 || opts.SubMerchants > maxSubMerchants {
		return nil, simkit.Failf(simkit.ErrInvalid, "SubMerchants is %d, want 0 to %d", opts.SubMerchants, maxSubMerchants)
	}
	// The default is a reserved domain, so that a browser sent there never reaches WeChat Pay.
	opts.URL = cmp.Or(opts.URL, "https://wx.tenpay.invalid")
	engine := simkit.NewEngine(simkit.Channel{
		Name: channelName, ErrorFaults: slices.Sorted(maps.Keys(cannedErrors)),
		OtherOperations: append([]simkit.Operation{simkit.OpCertificates, simkit.OpSignIn}, simkit.MandateOperations...),
		Products:        slices.Sorted(maps.Values(products)),
	}, opts.Client)
	id := newIdentity(engine.Seat(), opts.SubMerchants)
	s := &Simulator{
		Switches:      engine,
		identity:      id,
		engine:        engine,
		apiV2Key:      simkit.RandomText(32),
		appSecret:     fmt.Sprintf("%x", simkit.RandomText(16)),
		domain:        hostName(opts.URL),
		url:           opts.URL,
		grants:        map[string]*grant{},
		downloads:     simkit.Downloads{Lifetime: downloadLifetime},
		mux:           http.NewServeMux(),
		liveBills:     opts.EarlyBills,
		merchant:      issueCertificate(engine.Key("merchant"), id.mchID),
		random:        rand.New(rand.NewPCG(cmp.Or(opts.Seed, rand.Uint64()), 0)),
		keys:          keyring{apiV3Key: simkit.RandomText(apiV3KeyLength), newShare: 100},
		tradesByNo:    map[string]*trade{},
		tradesByTxnID: map[string]*trade{},
		refundsByNo:   map[string]*refund{},
		earlyBills:    map[string][]billRow{},
		billChanges:   map[string]BillChanges{},
	}
	if err := cmp.Or(s.SetKeyMode(cmp.Or(opts.KeyMode, KeyModePublicKey)), s.SetConsoleURL(opts.ConsoleURL)); err != nil {
		s.Close()
		return nil, err
	}
	s.Funds.Trades, s.Funds.Now = s.tradeFunds, engine.Now
	s.routeAPI()
	s.routeMandates()
	s.mux.HandleFunc("GET "+authorizePath, s.authorize)
	s.mux.HandleFunc("GET "+exchangePath, s.exchange)
	s.mux.Handle(h5Path, simkit.SameOrigin(http.HandlerFunc(s.serveH5)))
	s.mux.Handle("POST "+jsapiPath, simkit.SameOrigin(http.HandlerFunc(s.serveJSAPI)))
	s.mux.Handle("/sim/", s.controls())
	return s, nil
}

// ServeHTTP answers WeChat Pay's API under /v3/, the sign-in, the buyer's pages, and the controls under /sim/.
// A fault that leaves a call unanswered does so by panicking with
// http.ErrAbortHandler, which an http.Server turns into a closed connection.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mux.ServeHTTP(w, r)
}

// Claims implements [simkit.Member] by the mchid in Authorization, a v2 call or an h5_url, or by the appid of a sign-in or the bridge.
func (s *Simulator) Claims(r *http.Request, body []byte) (speaks, owns bool) {
	if strings.HasPrefix(r.URL.Path, "/papay/") || strings.HasPrefix(r.URL.Path, "/pay/") {
		return true, readV2(r, body)["mch_id"] == s.mchID
	}
	switch r.URL.Path {
	case authorizePath, exchangePath, jsapiPath:
		return true, s.hasAppID(r.URL.Query().Get("appid"))
	case h5Path:
		return true, r.URL.Query().Get("package") == s.mchID
	}
	auth, _ := parseAuthorization(r.Header.Get("Authorization"))
	speaks = strings.HasPrefix(r.URL.Path, "/v3/")
	return speaks, speaks && auth.mchID == s.mchID
}

// Call is simkit's. Users' tests name it, OpClose and Copies through this package, as docs/local.md shows.
type Call = simkit.Call

// OpClose is simkit's.
const OpClose = simkit.OpClose

// Copies is simkit's.
func Copies(n int) simkit.Delivery { return simkit.Copies(n) }
