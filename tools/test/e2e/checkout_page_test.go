package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/web/checkout"
	"daozhang/shared/wire"
	"daozhang/tools/alipaysim"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

type checkoutAnswer struct {
	status int
	header http.Header
	body   string
}

// checkoutFetch asks as a buyer would. header is names and values in turn.
func checkoutFetch(w *World, method, address string, header ...string) checkoutAnswer {
	w.T.Helper()
	request := Must(http.NewRequestWithContext(w.T.Context(), method, address, nil))(w.T)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response := Must(w.HTTP.Do(request))(w.T)
	defer func() { _ = response.Body.Close() }()
	return checkoutAnswer{response.StatusCode, response.Header, string(Must(io.ReadAll(response.Body))(w.T))}
}

func checkoutOffer(w *World, method, address string, header ...string) (offer checkout.Offer) {
	w.T.Helper()
	answer := checkoutFetch(w, method, address, header...)
	if err := json.Unmarshal([]byte(answer.body), &offer); err != nil || answer.status != http.StatusOK {
		w.T.Fatalf("%s %s got %d %s", method, address, answer.status, answer.body)
	}
	return offer
}

// checkoutOrder makes an order that lasts a day, whose private values all contain "private".
func checkoutOrder(w *World, name string, start *wire.StartPayment) wire.Order {
	w.T.Helper()
	return Must(w.Merchant.CreateOrder(w.T.Context(), wire.CreateOrder{
		OrderNo: "private-" + name, Amount: Price, Description: "龙井茶", ExpiresIn: new(int64(86400)),
		UserID: "private-user", Metadata: json.RawMessage(`{"a":"private"}`), Payment: start,
	}))(w.T)
}

// checkoutWant checks that all three routes agree on the state, and give nothing else away.
func checkoutWant(w *World, order wire.Order, want checkout.State) {
	w.T.Helper()
	hidden := []string{"private", OpenID, w.Info.MchID}
	for _, p := range w.Order(order.OrderNo).Payments {
		hidden = append(hidden, p.TransactionID, p.Failure)
		if p.TransactionID == "" { // a paid trade's number is the buyer's reference
			hidden = append(hidden, p.OutTradeNo)
		}
	}
	for _, answer := range []checkoutAnswer{
		checkoutFetch(w, http.MethodGet, order.CheckoutURL), checkoutFetch(w, http.MethodGet, order.CheckoutURL+"/status"), checkoutFetch(w, http.MethodPost, order.CheckoutURL+"/code"),
	} {
		if !strings.Contains(answer.body, `"state":"`+string(want)+`"`) && !strings.Contains(answer.body, `id="checkout" data-state="`+string(want)+`"`) {
			w.T.Fatalf("%s is not %s: %.200s", order.OrderNo, want, answer.body)
		}
		for _, text := range hidden {
			if text != "" && strings.Contains(answer.body, text) {
				w.T.Errorf("%s gives away %q while %s", order.OrderNo, text, want)
			}
		}
	}
}

func TestTheCheckoutFollowsItsOrder(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		native := &wire.StartPayment{Method: wechat.Native}
		paid := checkoutOrder(w, "paid", native)
		checkoutWant(w, paid, checkout.Scan)
		w.Pay(paid.Payments[0].OutTradeNo, wechatsim.Payment{})
		checkoutWant(w, paid, checkout.Paid)
		Must(w.Merchant.Refund(t.Context(), paid.OrderNo, wire.CreateRefund{RefundNo: "R1", Amount: Price}))(t)
		w.Pass(5 * time.Second)
		checkoutWant(w, paid, checkout.Refunded)

		wrong := checkoutOrder(w, "wrong", native)
		w.Pay(wrong.Payments[0].OutTradeNo, wechatsim.Payment{Amount: 1})
		checkoutWant(w, wrong, checkout.Review)

		cancelled := checkoutOrder(w, "cancelled", nil)
		Must(w.Merchant.Close(t.Context(), cancelled.OrderNo))(t)
		checkoutWant(w, cancelled, checkout.Closed)

		checkoutWant(w, checkoutOrder(w, "jsapi", &wire.StartPayment{Method: wechat.JSAPI, OpenID: OpenID}), checkout.Ready)
		checkoutWant(w, checkoutOrder(w, "app", &wire.StartPayment{Method: wechat.App}), checkout.Elsewhere)
		checkoutWant(w, checkoutOrder(w, "external", &wire.StartPayment{Method: wechat.External, OutTradeNo: "private-trade"}), checkout.Elsewhere)

		brief := NativeOrder("brief")
		brief.ExpiresIn = new(int64(120))
		late := Must(w.Merchant.CreateOrder(t.Context(), brief))(t)
		Must(0, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpClose}))(t)
		w.Pass(2 * time.Minute)
		checkoutWant(w, late, checkout.Confirming)
		w.Sim.ClearFaults()
		w.Pass(7 * time.Minute)
		checkoutWant(w, late, checkout.Expired)
	})
}

func TestTheCheckoutStartsAndRenewsOnlyItsOwnKindOfPayment(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		order := checkoutOrder(w, "bare", nil)
		checkoutFetch(w, http.MethodGet, order.CheckoutURL)
		if status := checkoutOffer(w, http.MethodGet, order.CheckoutURL+"/status"); status.State != checkout.Preparing || w.Sim.CallCount(simkit.OpCreate) != 0 {
			t.Fatalf("a GET, as from a link preview, started a payment: %+v", status)
		}
		first := checkoutOffer(w, http.MethodPost, order.CheckoutURL+"/code")
		if again := checkoutOffer(w, http.MethodPost, order.CheckoutURL+"/code"); first.QR.Path == "" || again.Code != first.Code || w.Sim.CallCount(simkit.OpCreate) != 1 {
			t.Fatalf("a second tab did not get the first one's code: %+v", again.Status)
		}
		h5 := checkoutOrder(w, "h5", &wire.StartPayment{Method: wechat.H5, ClientIP: buyerIP})
		link := onPhone.pick(w, h5, wechat.Name).Link
		if !strings.HasPrefix(link, h5.Payments[0].H5URL) || Must(url.Parse(link))(t).Query().Get("redirect_url") != h5.CheckoutURL+"?lang=zh" {
			t.Errorf("the link %s does not lead to WeChat and back", link)
		}
		app := checkoutOrder(w, "app", &wire.StartPayment{Method: wechat.App})

		w.Pass(2 * time.Hour)
		before := checkoutOffer(w, http.MethodGet, order.CheckoutURL+"/status")
		renewed := checkoutOffer(w, http.MethodPost, order.CheckoutURL+"/code")
		if before.State != checkout.Preparing || renewed.State != checkout.Scan || renewed.Code == first.Code {
			t.Errorf("the lapsed code went from %+v to %+v", before.Status, renewed.Status)
		}
		if again := onPhone.pick(w, h5, wechat.Name).Link; again == "" || again == link {
			t.Errorf("the lapsed link became %q", again)
		}
		checkoutWantMethods(w, order, wechat.Native)
		checkoutWantMethods(w, h5, wechat.H5)
		creates := w.Sim.CallCount(simkit.OpCreate)
		checkoutWant(w, app, checkout.Elsewhere)
		if w.Sim.CallCount(simkit.OpCreate) != creates {
			t.Error("the page renewed pay parameters that only the merchant's app holds")
		}
	})
}

func TestTheCheckoutKeepsTheChannelsWordsFromTheBuyer(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		order := checkoutOrder(w, "refused", nil)
		Must(0, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Status: http.StatusForbidden, Code: "NO_AUTH", Message: "private reason"}))(t)
		if answer := checkoutFetch(w, http.MethodPost, order.CheckoutURL+"/code"); answer.status != http.StatusServiceUnavailable || strings.Contains(answer.body, "private") || strings.Contains(answer.body, "NO_AUTH") {
			t.Errorf("got %d %s", answer.status, answer.body)
		}
		checkoutWant(w, order, checkout.Unavailable)
		for _, line := range w.Logs.Lines() {
			if strings.Contains(line, order.CheckoutURL[strings.LastIndex(order.CheckoutURL, "/")+1:]) {
				t.Errorf("the token was logged: %s", line)
			}
		}
	})
}

func TestTheCheckoutsHeadersAndLanguages(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		tradeNo := w.Create("A1")
		page := w.Order("A1").CheckoutURL
		for _, c := range [][3]string{
			{"", "", "zh-CN"}, {"", "en-GB,zh;q=0.9", "en"}, {"", "en;q=0.5,zh-TW", "zh-CN"}, {"", "fr,en;q=0.1", "en"}, {"", "fr", "zh-CN"},
			{"", ";;;", "zh-CN"}, {"?lang=en&from=timeline", "zh", "en"}, {"?lang=zh", "en", "zh-CN"}, {"?lang=%3Cb", "en", "en"},
		} {
			if body := checkoutFetch(w, http.MethodGet, page+c[0], "Accept-Language", c[1]).body; !strings.Contains(body, `<html lang="`+c[2]+`">`) {
				t.Errorf("%q with Accept-Language %q is not in %s", c[0], c[1], c[2])
			}
		}
		for address, want := range map[string]int{page: 200, page + "A": 404, page[:len(page)-1]: 404, page + "%20%E8%8C%B6": 404} {
			answer := checkoutFetch(w, http.MethodGet, address)
			for name, part := range map[string]string{
				"Content-Type": "text/html", "Content-Security-Policy": "default-src 'none'; script-src 'sha256-", "Referrer-Policy": "no-referrer",
				"X-Frame-Options": "DENY", "X-Robots-Tag": "noindex", "Cache-Control": "no-store",
			} {
				if answer.status != want || !strings.Contains(answer.header.Get(name), part) {
					t.Errorf("%s got %d with %s: %q", address, answer.status, name, answer.header.Get(name))
				}
			}
			if status, code := checkoutFetch(w, http.MethodGet, address+"/status"), checkoutFetch(w, http.MethodPost, address+"/code"); status.status != want || code.status != want {
				t.Errorf("%s has a status of %d and a code of %d", address, status.status, code.status)
			}
		}

		tag := checkoutFetch(w, http.MethodGet, page+"/status").header.Get("ETag")
		w.Pass(time.Minute)
		if answer := checkoutFetch(w, http.MethodGet, page+"/status", "If-None-Match", "W/"+tag); answer.status != http.StatusNotModified {
			t.Errorf("an unchanged status got %d", answer.status)
		}
		w.Pay(tradeNo, wechatsim.Payment{})
		if answer := checkoutFetch(w, http.MethodGet, page+"/status", "If-None-Match", tag); answer.body != `{"state":"paid","final":true,"reference":"`+tradeNo+`"}`+"\n" {
			t.Errorf("a changed status got %d %s", answer.status, answer.body)
		}
	})
}

func TestALinkThatWasMangledStillGetsAPage(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		page := checkoutOrder(w, "A", nil).CheckoutURL
		for address, want := range map[string]int{page + "/": 200, page + "/?lang=en": 200, page + "/x": 404, w.Info.APIURL + "/pay/": 404, w.Info.APIURL + "/console/": 200} {
			if answer := onDesktop.browser(w).open(address); answer.status != want || !strings.HasPrefix(answer.header.Get("Content-Type"), "text/html") {
				t.Errorf("%s got %d %.80s", address, answer.status, answer.body)
			}
		}
	})
}

func TestAResultTellsOfMoneyThatCameLateOrTwice(t *testing.T) {
	Run(t, Options{Alipay: true}, func(t *testing.T, w *World) {
		twice := checkoutOrder(w, "twice", &wire.StartPayment{Method: alipay.QR})
		onDesktop.pick(w, twice, wechat.Name)
		credited := w.Order(twice.OrderNo).Payments[1].OutTradeNo
		w.Pay(credited, wechatsim.Payment{})
		w.PayAlipay(twice.Payments[0], alipaysim.Payment{})
		if got := onDesktop.status(w, twice); got != (checkout.Status{State: checkout.Paid, Final: true, Reference: credited, ExtraPayment: true}) {
			t.Errorf("an order that was paid twice is %+v", got)
		}

		brief := NativeOrder("brief")
		brief.ExpiresIn, brief.Payment.Method = new(int64(120)), alipay.QR
		unscanned := Must(w.Merchant.CreateOrder(t.Context(), brief))(t)
		w.Pass(121 * time.Second)
		checkoutWant(w, unscanned, checkout.Lapsed)
		w.PayAlipay(unscanned.Payments[0], alipaysim.Payment{})
		checkoutWant(w, unscanned, checkout.Paid)
	})
}
