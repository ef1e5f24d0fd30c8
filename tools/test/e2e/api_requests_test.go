package e2e_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

func apiOrderWith(fields string) string {
	return `{"order_no":"A1","amount":100,"description":"tea",` + fields + `}`
}

func apiWantInvalid(t *testing.T, w *World, request, body, field string) {
	t.Helper()
	_, err := apiSend(t, w.Operator, request, body)
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Status != http.StatusBadRequest || refusal.Field != field || !strings.HasPrefix(refusal.Message, field) || strings.HasSuffix(refusal.Message, " ") {
		t.Errorf("%.100s %.100s: got %v, want a 400 that names %q", request, body, err, field)
	}
}

func TestABadOrderIsRefusedByItsField(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		long := func(n int) string { return `"` + strings.Repeat("茶", n) + `"` }
		priced := func(amount string) string { return `{"order_no":"A1","description":"tea","amount":` + amount + `}` }
		for field, bodies := range map[string][]string{
			"order_no":    {``, `{}`, `{"order_no":1}`, `{"order_no":"a b"}`, `{"order_no":"订单"}`, `{"order_no":"` + strings.Repeat("a", 65) + `"}`},
			"amount":      {priced(`0`), priced(`-1`), priced(`19.99`), priced(`"100"`), priced(`null`), priced(`10000000001`), priced(`99999999999999999999`), apiOrderWith(`"amount":1`)},
			"Amount":      {apiOrderWith(`"Amount":1`)},
			"price":       {apiOrderWith(`"price":1`)},
			"description": {`{"order_no":"A1","amount":1,"description":" "}`, `{"order_no":"A1","amount":1,"description":` + long(1001) + `}`},
			"expires_in":  {apiOrderWith(`"expires_in":0`), apiOrderWith(`"expires_in":-1`), apiOrderWith(`"expires_in":1296001`), apiOrderWith(`"expires_in":"60"`)},
			"user_id":     {apiOrderWith(`"user_id":7`), apiOrderWith(`"user_id":` + long(129))},
			"return_url":  {apiOrderWith(`"return_url":"javascript:alert(1)"`), apiOrderWith(`"return_url":"/thanks"`)},
			"metadata": {apiOrderWith(`"metadata":[]`), apiOrderWith(`"metadata":"x"`), apiOrderWith(`"metadata":{"a":` + long(3000) + `}`),
				apiOrderWith(`"metadata":` + strings.Repeat(`{"a":`, 11) + `1` + strings.Repeat(`}`, 11))},
			"payment":  {apiOrderWith(`"payment":"wechat.native"`)},
			"method":   {apiOrderWith(`"payment":{}`), apiOrderWith(`"payment":{"method":"cash"}`), apiOrderWith(`"payment":{"method":true}`)},
			"open_id":  {apiOrderWith(`"payment":{"method":"wechat.jsapi","open_id":"o"}`)},
			"imported": {apiOrderWith(`"payment":{"method":"wechat.external","imported":"yes"}`)},
			"":         {`null`, `[]`, `7`, `{`, `order_no=A1`, priced(`1`) + `{}`, apiOrderWith("\"user_id\":\"\xb2\xe8\""), apiOrderWith(`"user_id":"\ud83c"`)},
		} {
			for _, body := range bodies {
				apiWantInvalid(t, w, "POST /v1/orders", body, field)
			}
		}
		_, err := apiSend(t, w.Merchant, "POST /v1/orders", apiOrderWith(`"user_id":`+long(30_000)))
		WantRefusal(t, err, http.StatusRequestEntityTooLarge, "too_large")
		_, err = w.Merchant.Order(t.Context(), "A1")
		WantRefusal(t, err, http.StatusNotFound, "not_found")
	})
}

func TestEveryRouteRefusesWhatItDoesNotKnow(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		for route := range apiRoutes(t) {
			request := apiPathVariable.ReplaceAllString(route, "A1")
			apiWantInvalid(t, w, request+"?colour=red", "", "colour")
			if route != "POST /v1/uploads" {
				apiWantInvalid(t, w, request, `{"colour":"red"}`, "colour")
			}
		}
		apiWantInvalid(t, w, "POST /v1/orders/A1/refunds", `{"amount":1}`, "refund_no")
		apiWantInvalid(t, w, "POST /v1/orders/A1/refunds", `{"refund_no":"R1"}`, "amount")
		apiWantInvalid(t, w, "POST /v1/orders/A1/refunds", `{"refund_no":"R1","amount":1,"reason":"`+strings.Repeat("a", 257)+`"}`, "reason")
		apiWantInvalid(t, w, "POST /v1/orders/A1/fulfill", `{"reference":"`+strings.Repeat("a", 129)+`"}`, "reference")
	})
}

func TestTheLargestOrderAndTheLoosestSpellingAreAccepted(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		largest := wire.CreateOrder{
			OrderNo: strings.Repeat("a", 64), Amount: 10_000_000_000, Description: strings.Repeat("🍵", 1000), ExpiresIn: new(int64(1_296_000)),
			UserID: strings.Repeat("🍵", 128), Metadata: json.RawMessage(`{"a":"` + strings.Repeat("x", 8192-8) + `"}`),
		}
		Must(w.Merchant.CreateOrder(t.Context(), largest))(t)
		found := Must(client.All[wire.Order](t.Context(), w.Support, "/v1/orders", url.Values{"user_id": {largest.UserID}}))(t)
		if len(found) != 1 || found[0].Description != largest.Description || string(found[0].Metadata) != string(largest.Metadata) {
			t.Errorf("the order did not come back whole: %.300v", found)
		}
		Must(apiSend(t, w.Merchant, "POST /v1/orders", "\uFEFF "+apiOrderWith(`"expires_in":null,"user_id":null,"metadata":null,"return_url":"","payment":null`)+"\r\n"))(t)
		Must(apiSend(t, w.Merchant, "POST /v1/orders/A1/close", ""))(t)
	})
}

func TestARepeatedOrderIsTheSameOrderOrAConflict(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const metadata = `{"big":12345678901234567890,"cart":[{"a":1.50,"b":null}],"note":"<b>茶</b> & 🍵"}`
		first := Must(apiSend(t, w.Merchant, "POST /v1/orders", apiOrderWith(`"metadata":`+metadata)))(t)
		reordered := apiOrderWith(`"expires_in":900, "metadata": {"note":"<b>\u8336<\/b> & 🍵", "cart":[{"b":null,"a":1.50}], "big":12345678901234567890}`)
		if again := Must(apiSend(t, w.Merchant, "POST /v1/orders", reordered))(t); string(again) != string(first) {
			t.Errorf("a repeat gave\n%s\nafter\n%s", again, first)
		}
		unescape := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
		if got := unescape.Replace(string(w.Order("A1").Metadata)); got != metadata {
			t.Errorf("metadata came back as %s", got)
		}
		for field, change := range map[string]func(*wire.CreateOrder){
			"amount":      func(o *wire.CreateOrder) { o.Amount++ },
			"description": func(o *wire.CreateOrder) { o.Description = "coffee" },
			"expires_in":  func(o *wire.CreateOrder) { o.ExpiresIn = new(int64(60)) },
			"user_id":     func(o *wire.CreateOrder) { o.UserID = "u1" },
			"metadata":    func(o *wire.CreateOrder) { o.Metadata = nil },
			"return_url":  func(o *wire.CreateOrder) { o.ReturnURL = "https://shop.test/" },
			"payment":     func(o *wire.CreateOrder) { o.Payment = NativeOrder("A1").Payment },
		} {
			changed := wire.CreateOrder{OrderNo: "A1", Amount: 100, Description: "tea", Metadata: json.RawMessage(metadata)}
			change(&changed)
			_, err := w.Merchant.CreateOrder(t.Context(), changed)
			if refusal := WantRefusal(t, err, http.StatusConflict, "order_no_in_use"); refusal.Field != field {
				t.Errorf("another %s was blamed on %s", field, refusal.Field)
			}
		}
		if version := w.Order("A1").Version; version != 1 {
			t.Errorf("repeats took the order to version %d", version)
		}
	})
}

func TestOddIDsInPathsFindNothing(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		stream := strings.Split(Must(w.Merchant.Events(t.Context(), nil))(t)[0].ID, "_")[1]
		bodies := map[string]string{"payments": `{"method":"wechat.native"}`, "refunds": `{"refund_no":"R1","amount":1}`, "resolve": `{"action":"dismiss"}`, "change": `{"plan_no":"P1"}`}
		for route := range apiRoutes(t) {
			// Any text can be a user's id.
			if !strings.Contains(route, "{") || strings.Contains(route, "{user_id}") {
				continue
			}
			for _, id := range []string{
				"a1", "A1 ", "A1/close", "A1#x", "订单", "\x00", "\xff", "_", strings.Repeat("x", 3000), "fact_", "delivery__", "case_",
				"evt_" + stream + "_1_0", "evt_" + stream + "_3_9", "evt_" + stream + "_-3_0", "evt_" + stream + "_3_-1", "evt_" + stream + "_03_0",
			} {
				request := apiPathVariable.ReplaceAllLiteralString(route, url.PathEscape(id))
				// The gateway decodes a slash, which makes the path another one.
				if name := strings.Trim(apiPathVariable.FindString(route), "{}"); (name == "date" || name == "month") && !strings.Contains(id, "/") {
					apiWantInvalid(t, w, request, "", name)
					continue
				}
				_, err := apiSend(t, w.Operator, request, bodies[route[strings.LastIndex(route, "/")+1:]])
				if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != "not_found" {
					t.Errorf("%.100s got %v", request, err)
				}
			}
		}
		// The development server would tidy these paths before the function saw them.
		direct := client.Client{URL: w.Info.APIURL, Key: w.Info.APIKey, HTTP: &http.Client{Transport: w.Cloud.Transport()}}
		for _, request := range []string{"GET /v1/orders//A1", "GET /v1/orders/x/../A1", "GET /v1/orders/A1/", "DELETE /v1/orders/A1", "GET /v1/nothing"} {
			_, err := apiSend(t, direct, request, "")
			WantRefusal(t, err, http.StatusNotFound, "not_found")
		}
	})
}
