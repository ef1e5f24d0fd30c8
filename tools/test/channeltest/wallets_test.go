package channeltest_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/tools/alipaysim"
	"daozhang/tools/local/memnet"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

const (
	code = "DZMANDATE01"
	day  = 24 * time.Hour
	// hookURL is where a wallet's notifications are verified and kept.
	hookURL = "http://" + address + "/notify"
)

// wallet is an adapter's mandates, and the means to play their buyer. Time begins at 08:00 on the first of a month.
type wallet struct {
	channel.Mandates
	simkit.Switches
	client    channel.Client
	verifier  intake.Verifier
	simulator http.Handler
	method    payment.Method
	browser   simkit.Browser
	// secret can be changed at any time.
	secret wechat.AccountSecret
	wechat *wechatsim.Simulator
	alipay *alipaysim.Simulator

	t       *testing.T
	http    *http.Client
	mandate billing.Mandate
	mu      sync.Mutex
	facts   []payment.Fact
}

var wallets = map[string]func(*wallet, *memnet.Network){
	"wechat notice": wechatWallet(wechatsim.MandateRules{}),
	"wechat 24h":    wechatWallet(wechatsim.MandateRules{Mode: wechatsim.DelayMode}),
	"wechat otherwise": wechatWallet(wechatsim.MandateRules{
		Mode: wechatsim.DelayMode, HiddenFromV3: true, OutlivesContract: true, DeclinesAtOnce: true, UnknownContract: "NO_SUCH_THING",
	}),
	"alipay":           alipayWallet(alipaysim.MandateRules{}),
	"alipay otherwise": alipayWallet(alipaysim.MandateRules{NewProduct: true, Pending: true, StopWhenEnded: true, HideNextDay: true}),
}

func wechatWallet(rules wechatsim.MandateRules) func(*wallet, *memnet.Network) {
	return func(w *wallet, network *memnet.Network) {
		sim := Must(wechatsim.New(wechatsim.Options{Client: w.http, URL: "http://" + address}))(w.t)
		rules := rules
		rules.TerminationURL = hookURL
		succeed(w.t, sim.SetMandateRules(rules))
		m := sim.Merchant()
		w.secret = wechat.AccountSecret{
			MchID: m.MchID, AppIDs: m.AppIDs, APIv3Key: m.APIv3Key, APIv2Key: m.APIv2Key, PublicKeyID: m.PublicKeyID, PublicKey: m.PublicKeyPEM,
			Mandates: wechat.MandateSettings{Mode: wechat.MandateMode(sim.MandateRules().Mode), PlanID: wechatsim.SamplePlanID},
		}
		account := reading(func() (*wechat.Account, error) { return wechat.ParseAccount(w.secret) })
		client := wechat.NewClient(wechat.Config{
			Account: account, MerchantKey: fixed(Must(wechat.ParseMerchantKey(wechat.MerchantKeySecret{SerialNo: m.SerialNo, PrivateKey: m.PrivateKeyPEM}))(w.t)),
			Certificates: noCertificates{}, NotifyURL: notifyURL, V2NotifyURL: hookURL, Hosts: []*url.URL{{Scheme: "http", Host: address}}, Dial: network.Dial, CallsPerSecond: 100, Log: quiet,
		})
		w.Mandates, w.client, w.verifier, w.method = wechat.Mandates{Client: client}, client, wechat.V2Verifier{Account: account}, wechat.Mandate
		w.Switches, w.simulator, w.wechat, w.browser = sim, sim, sim, simkit.WeChat
	}
}

func alipayWallet(rules alipaysim.MandateRules) func(*wallet, *memnet.Network) {
	return func(w *wallet, network *memnet.Network) {
		sim := Must(alipaysim.New(alipaysim.Options{Client: w.http, ConsoleURL: hookURL}))(w.t)
		sim.SetMandateRules(rules)
		m := sim.Merchant()
		account := fixed(Must(alipay.ParseAccount(alipay.AccountSecret{AppID: m.AppID, SellerID: m.SellerID, PublicKey: m.AlipayPublicKeyPEM}))(w.t))
		client := alipay.NewClient(alipay.Config{
			Account: account, Key: fixed(Must(alipay.ParseKey(alipay.KeySecret{PrivateKey: m.AppPrivateKeyPEM}))(w.t)), NotifyURL: hookURL,
			Gateway: "http://" + address + alipaysim.GatewayPath, Dial: network.Dial, CallsPerSecond: 100, Log: quiet,
		})
		w.Mandates, w.client, w.verifier, w.method = alipay.Mandates{Client: client}, client, alipay.NewVerifier(account), alipay.Mandate
		w.Switches, w.simulator, w.alipay, w.browser = sim, sim, sim, simkit.AlipayApp
	}
}

// forWallets runs test on each wallet whose name begins with prefix, with a monthly mandate that is yet to be signed.
func forWallets(t *testing.T, prefix string, test func(t *testing.T, w *wallet)) {
	t.Parallel()
	for name, open := range wallets {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				network := memnet.New()
				w := &wallet{t: t, http: clientOn(network)}
				open(w, network)
				mux := http.NewServeMux()
				mux.Handle("/", w.simulator)
				mux.HandleFunc("/notify", w.hear)
				mux.HandleFunc("/shop", func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "back at the shop") })
				server, listener := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}, Must(network.Listen(address))(t)
				go func() { _ = server.Serve(listener) }()
				t.Cleanup(func() {
					w.Close()
					_ = server.Close()
				})
				terms := billing.MandateTerms{Name: "龙井 会员+🍵 & <1>", Amount: Price, Length: billing.Length{Months: 1}, FirstDue: today()}
				w.mandate = billing.Mandate{Code: code, Status: billing.MandatePending, Terms: terms, Rules: Must(w.MandateRules(t.Context(), terms))(t)}
				test(t, w)
			})
		})
	}
}

func today() payment.Date { return payment.DateOf(time.Now()) }

func sleepUntil(date payment.Date) { time.Sleep(time.Until(date.Start().Add(8 * time.Hour))) }

func (w *wallet) hear(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	verified, err := w.verifier.Verify(r.Context(), intake.Notification{Body: string(body)}, time.Now())
	if err != nil {
		w.t.Errorf("a genuine notification was refused: %v", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.facts = append(w.facts, verified.Fact); w.wechat != nil {
		_, _ = io.WriteString(out, "<xml><return_code>SUCCESS</return_code></xml>")
	} else {
		_, _ = io.WriteString(out, alipay.Acknowledgement)
	}
}

// heard returns the facts about a trade or a mandate.
func (w *wallet) heard(no string) (facts []payment.Fact) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, fact := range w.facts {
		if fact.Trade.No == no {
			facts = append(facts, fact)
		}
	}
	return facts
}

// visit returns the page that a browser from the shop ends at, and its URL.
func (w *wallet) visit(browser simkit.Browser, method, target, form string) (page, at string) {
	request := Must(http.NewRequestWithContext(w.t.Context(), method, target, strings.NewReader(form)))(w.t)
	request.Header = http.Header{"User-Agent": {browser.UserAgent()}, "Referer": {"http://" + address + "/shop"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response := Must(w.http.Do(request))(w.t)
	defer func() { _ = response.Body.Close() }()
	if page = string(Must(io.ReadAll(response.Body))(w.t)); response.StatusCode != http.StatusOK {
		w.t.Fatalf("%s %s: %d %s", method, target, response.StatusCode, page)
	}
	return page, response.Request.URL.String()
}

func (w *wallet) control(action, body string) {
	w.visit(simkit.Desktop, http.MethodPost, "http://"+address+"/sim/mandates/"+code+"/"+action, body)
}

func (w *wallet) signIn(browser simkit.Browser) {
	w.t.Helper()
	signer := channel.Signer{InWallet: browser == w.browser, IP: "203.0.113.7", ReturnURL: "http://" + address + "/shop"}
	page, at := w.visit(browser, http.MethodGet, Must(w.SignURL(w.t.Context(), &w.mandate, signer))(w.t), "")
	w.wantStatus(billing.MandatePending)
	if back, _ := w.visit(browser, http.MethodPost, at, "action=pay"); back != "back at the shop" || !strings.Contains(page, "Sign<") {
		w.t.Fatalf("the page was %s, and signing led to %s", page, back)
	}
	report := w.wantStatus(billing.MandateActive)
	w.mandate.Status, w.mandate.ChannelID, w.mandate.SignedAt = report.Status, report.ChannelID, report.SignedAt
}

func (w *wallet) wantStatus(want billing.MandateStatus) billing.MandateReport {
	w.t.Helper()
	report := Must(w.QueryMandate(w.t.Context(), &w.mandate))(w.t)
	if report.Status == billing.MandatePending && w.mandate.Status == billing.MandateActive {
		report.Status = billing.MandateEnded
	}
	if report.Status != want {
		w.t.Fatalf("the mandate is %+v, want %s", report, want)
	}
	return report
}

// charged is one charge, and what its first call answered.
type charged struct {
	*wallet
	order *payment.Order
	p     *payment.Payment
	err   error
}

func (w *wallet) charge(tradeNo string, amount payment.Fen) *charged {
	intent := Must(w.client.Prepare(w.t.Context(), payment.Request{Method: w.method, Mandate: w.mandate.ChannelID}, w.mandate.Terms.Name))(w.t)
	c := &charged{wallet: w, order: &payment.Order{Terms: payment.Terms{No: "A1", Amount: amount}, ExpiresAt: time.Now().Add(26 * time.Hour)}}
	c.p = &payment.Payment{Trade: payment.TradeRef{Channel: w.method.Channel(), No: tradeNo}, Intent: intent}
	c.err = c.send()
	return c
}

func (c *charged) send() error {
	created, err := c.client.Create(c.t.Context(), c.order, c.p)
	if err == nil && !created.PayParams.LapsesAt.Equal(c.order.ExpiresAt) {
		c.t.Errorf("the charge lapses at %s, and its order at %s", created.PayParams.LapsesAt, c.order.ExpiresAt)
	}
	return err
}

func (c *charged) follower() channel.Client {
	providers := channel.Providers{c.method.Channel(): {For: func(payment.Merchant) channel.Client { return c.client }}}
	return Must(providers.ClientOf(c.t.Context(), payment.DefaultMerchant, c.p))(c.t)
}

// result waits for as long as the channel may take. A refusal is reported as Closed.
func (c *charged) result() channel.TradeReport {
	c.t.Helper()
	if channel.Outcome(c.err) == payment.CallRefused {
		return channel.TradeReport{Closed: true, ChannelState: c.err.Error()}
	}
	time.Sleep(2 * time.Minute)
	report := Must(c.follower().Query(c.t.Context(), c.p.Trade.No))(c.t)
	if report.ChannelState == "ACCEPT" {
		time.Sleep(time.Duration(c.mandate.Rules.DelayHours) * time.Hour)
		report = Must(c.follower().Query(c.t.Context(), c.p.Trade.No))(c.t)
	}
	return report
}

func (c *charged) wantPaid() *payment.Receipt {
	c.t.Helper()
	report, intent := c.result(), c.p.Intent
	if paid := report.Paid; paid == nil || paid.Amount != c.order.Amount || paid.Account != intent.Account || paid.AppID != intent.AppIDs[0] || time.Since(paid.PaidAt) > 3*time.Minute {
		c.t.Fatalf("charge %s on %s: %+v, with the receipt %+v", c.p.Trade.No, today(), report, paid)
	}
	return report.Paid
}

func (c *charged) wantDeclined() {
	c.t.Helper()
	if report := c.result(); !report.Closed || report.Paid != nil {
		c.t.Fatalf("charge %s on %s: %+v, want it declined", c.p.Trade.No, today(), report)
	}
}

// awaitFirstTry keeps to the rules up to the first try for the period that begins on due.
func (w *wallet) awaitFirstTry(due payment.Date) {
	w.t.Helper()
	rules := w.mandate.Rules
	renewal := channel.Renewal{Amount: Price, FirstTry: due.Plus(-rules.LeadDays), Due: due}
	sleepUntil(renewal.FirstTry.Plus(-rules.NoticeDays))
	for range 2 {
		succeed(w.t, w.AnnounceCharge(w.t.Context(), &w.mandate, renewal))
	}
	sleepUntil(renewal.FirstTry)
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
