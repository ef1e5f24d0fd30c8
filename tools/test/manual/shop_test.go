package manual

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/wire"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

// visit is a running example shop with its stack. The test carries the webhooks from one to the other.
type visit struct {
	*testing.T
	stack devstack.Info
	shop  string
	hooks chan hook
}

type hook struct {
	header http.Header
	body   []byte
}

func openShop(t *testing.T) visit {
	v := visit{T: t, hooks: make(chan hook, 100)}
	relay := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		v.hooks <- hook{r.Header.Clone(), body}
	}))
	t.Cleanup(relay.Close)
	v.stack = startDev(t, t.TempDir(), relay.URL)
	env := []string{"DAOZHANG_URL=" + v.stack.APIURL, "DAOZHANG_KEY=" + v.stack.APIKey, "WEBHOOK_SECRET=" + v.stack.WebhookSecret, "LISTEN=127.0.0.1:0"}
	_, v.shop, _ = strings.Cut(strings.TrimSpace(start(t, "is open at ", env, "shop")), "is open at ")
	return v
}

// send follows redirects, and returns the last URL with its answer. It may be called from any goroutine.
func (v visit) send(want int, method, target string, header http.Header, body []byte) (string, []byte) {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, target, bytes.NewReader(body))
	if err != nil {
		v.Error(err)
		return "", nil
	}
	request.Header = header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		v.Error(err)
		return "", nil
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		v.Errorf("%s %s got %s, want %d: %.300s (%v)", method, response.Request.URL, response.Status, want, answer, err)
	}
	return response.Request.URL.String(), answer
}

func (v visit) get(path string, into any) {
	v.Helper()
	_, answer := v.send(http.StatusOK, "GET", v.stack.APIURL+path, http.Header{"Authorization": {"Bearer " + v.stack.APIKey}}, nil)
	if err := json.Unmarshal(answer, into); err != nil {
		v.Fatal(err)
	}
}

func (v visit) home() string {
	_, page := v.send(http.StatusOK, "GET", v.shop, http.Header{}, nil)
	return string(page)
}

// click submits the home page's form twice, as an impatient buyer does.
func (v visit) click(path, item string) (landed string, answer []byte) {
	v.Helper()
	purchase := regexp.MustCompile(`name="purchase" value="(\w+)"`).FindStringSubmatch(v.home())
	if purchase == nil {
		v.Fatal("the shop shows no form")
	}
	form := []byte(url.Values{"purchase": {purchase[1]}, "item": {item}}.Encode())
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	first, _ := v.send(http.StatusOK, "POST", v.shop+path, header, form)
	if landed, answer = v.send(http.StatusOK, "POST", v.shop+path, header, form); landed != first {
		v.Errorf("two clicks led to %s and %s", first, landed)
	}
	return landed, answer
}

// pay pays the order's latest payment in the simulator. Given a route, it first starts one there.
func (v visit) pay(order wire.Order, route string) {
	v.Helper()
	if route != "" {
		header := http.Header{"Authorization": {"Bearer " + v.stack.APIKey}}
		_, answer := v.send(http.StatusOK, "POST", v.stack.APIURL+route, header, []byte(`{"method": "wechat.native"}`))
		if err := json.Unmarshal(answer, &order); err != nil || len(order.Payments) == 0 {
			v.Fatalf("no payment was started: %s", answer)
		}
	}
	v.send(http.StatusOK, "POST", v.stack.SimURL+"/sim/trades/"+order.Payments[len(order.Payments)-1].OutTradeNo+"/pay", http.Header{}, nil)
}

// deliverUntil gives the shop each webhook up to one of that type: a forgery, and then five true copies at once.
func (v visit) deliverUntil(eventType string) {
	v.Helper()
	for {
		select {
		case h := <-v.hooks:
			v.send(http.StatusUnauthorized, "POST", v.shop+"/hooks", h.header, bytes.ReplaceAll(h.body, []byte("u42"), []byte("u43")))
			var copies sync.WaitGroup
			for range 5 {
				copies.Go(func() { v.send(http.StatusOK, "POST", v.shop+"/hooks", h.header, h.body) })
			}
			copies.Wait()
			if bytes.Contains(h.body, []byte(`"type":"`+eventType+`"`)) {
				return
			}
		case <-time.After(time.Minute):
			v.Fatalf("no %s came", eventType)
		}
	}
}

func (v visit) wantShown(text string, times int) {
	v.Helper()
	if page := v.home(); strings.Count(page, text) != times {
		v.Errorf("want %q %d times in:\n%s", text, times, page)
	}
}

func (v visit) onlyOrder() wire.Order {
	v.Helper()
	var orders struct{ Data []wire.Order }
	if v.get("/v1/orders?user_id=u42", &orders); len(orders.Data) != 1 {
		v.Fatalf("want one order, got %+v", orders.Data)
	}
	var order wire.Order
	v.get("/v1/orders/"+orders.Data[0].OrderNo, &order)
	return order
}

func TestExampleShopGrantsAnOrderOnce(t *testing.T) {
	for item, want := range map[string]struct {
		shown   string
		parcels int
	}{"tea": {"Shipped: 龙井茶 250g", 1}, "credits": {"You have 1000 credits", 0}} {
		t.Run(item, func(t *testing.T) {
			v := openShop(t)
			landed, _ := v.click("/buy", item)
			order := v.onlyOrder()
			if landed != order.CheckoutURL {
				t.Errorf("the buyer is at %s, want %s", landed, order.CheckoutURL)
			}
			v.wantShown(want.shown, 0)
			v.pay(order, "/v1/orders/"+order.OrderNo+"/payments")
			v.deliverUntil("order.paid")
			v.wantShown(want.shown, 1)
			v.wantShown("Shipped", want.parcels)
			if v.onlyOrder().FulfilledAt == nil {
				t.Error("the shop did not confirm the order")
			}
		})
	}
}

func TestExampleShopGrantsASubscriptionsPeriodOnce(t *testing.T) {
	v := openShop(t)
	landed, _ := v.click("/subscribe", "")
	var subscriptions struct{ Data []wire.Subscription }
	if v.get("/v1/subscriptions?user_id=u42", &subscriptions); len(subscriptions.Data) != 1 || subscriptions.Data[0].ManageURL != landed {
		t.Fatalf("the buyer is at %s, and has %+v", landed, subscriptions.Data)
	}
	v.deliverUntil("invoice.opened")
	v.wantShown("Shipped", 0)
	route := "/v1/invoices/" + subscriptions.Data[0].OpenInvoices[0].ID
	v.pay(wire.Order{}, route+"/payments")
	v.deliverUntil("invoice.paid")
	v.wantShown("Shipped: 每月茶盒", 1)
	var invoice wire.Invoice
	if v.get(route, &invoice); invoice.FulfilledAt == nil {
		t.Error("the shop did not confirm the invoice")
	}
}

func TestMiniProgramGetsWhatRequestPaymentNeeds(t *testing.T) {
	snippet := string(Must(fs.ReadFile(repository, "docs/examples/miniprogram.js"))(t))
	route := regexp.MustCompile(`url: 'https://shop.example(.*)'`).FindStringSubmatch(snippet)
	if route == nil {
		t.Fatal("the snippet calls no shop")
	}
	v := openShop(t)
	_, answer := v.click(route[1], "tea")
	var params map[string]string
	if err := json.Unmarshal(answer, &params); err != nil {
		t.Fatalf("wx.requestPayment takes only strings: %v\n%s", err, answer)
	}
	var passed []string
	for _, field := range regexp.MustCompile(`(\w+): params\.(\w+)`).FindAllStringSubmatch(snippet, -1) {
		if passed = append(passed, field[1]); field[1] != field[2] || params[field[2]] == "" {
			t.Errorf("the snippet has %q, and the API gave %s", field[0], answer)
		}
	}
	if diff := cmp.Diff([]string{"timeStamp", "nonceStr", "package", "signType", "paySign"}, passed); diff != "" {
		t.Errorf("the fields of wx.requestPayment:\n%s", diff)
	}
	v.pay(v.onlyOrder(), "")
	v.deliverUntil("order.paid")
	v.wantShown("Shipped: 龙井茶 250g", 1)
}
