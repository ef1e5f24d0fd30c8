// Command shop sells a tin of tea, a monthly box of tea and a pack of credits through daozhang.
package main

import (
	"cmp"
	"crypto/rand"
	"html/template"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// This shop has one customer. Yours takes both values from the signed-in session.
const user, openID = "u42", "oBuyer42"

// Prices come from the server's own list, never from the browser. Amounts are fen.
var (
	goods = map[string]order{
		"tea":     {Description: "龙井茶 250g", Amount: 1999},
		"credits": {Description: "1000 积分", Amount: 1000, Credits: 1000},
	}
	teaClub = plan{PlanNo: "tea-club", Name: "每月茶盒", Amount: 2900, Interval: "month"}
)

type shop struct {
	api       daozhang
	verifier  *standardwebhooks.Webhook
	warehouse warehouse
}

func main() {
	s := &shop{
		api:       daozhang{url: setting("DAOZHANG_URL"), key: setting("DAOZHANG_KEY")},
		warehouse: warehouse{keys: map[string]bool{}, parcels: map[string][]string{}},
	}
	var err error
	if s.verifier, err = standardwebhooks.NewWebhook(setting("WEBHOOK_SECRET")); err != nil {
		log.Fatal("WEBHOOK_SECRET: ", err)
	}
	// Creating the same plan again changes nothing.
	if err := s.api.call("POST", "/v1/plans", teaClub, nil); err != nil {
		log.Fatal(err)
	}

	http.Handle("GET /{$}", handler(s.home))
	http.Handle("POST /buy", handler(s.buy))
	http.Handle("POST /subscribe", handler(s.subscribe))
	http.Handle("POST /miniprogram/buy", handler(s.buyInMiniProgram))
	http.Handle("POST /hooks", handler(s.receive))

	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:3000"))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("the shop is open at http://%s", listener.Addr())
	server := http.Server{ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}

func setting(name string) string {
	if os.Getenv(name) == "" {
		log.Fatalf("set %s", name)
	}
	return os.Getenv(name)
}

// handler answers 500 to an error. For a webhook, that makes daozhang send it again.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		log.Printf("%s: %v", r.Pattern, err)
		http.Error(w, "Something went wrong. Please try again.", http.StatusInternalServerError)
	}
}

var homePage = template.Must(template.New("").Parse(`<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Tea shop</title>
<h1>Tea shop</h1>
<form method="post" action="/buy">
  <input type="hidden" name="purchase" value="{{.Purchase}}">
  <p><button name="item" value="tea">Buy a tin of tea, ¥19.99</button>
  <p><button formaction="/subscribe">Get a box every month, ¥29</button>
  <p><button name="item" value="credits">Buy 1,000 credits, ¥10</button>
</form>
<p>You have {{.Credits}} credits.
{{range .Parcels}}<p>Shipped: {{.}}
{{end}}`))

// home gives each visit a purchase number. A second click repeats the number, and so gets the same order.
func (s *shop) home(w http.ResponseWriter, _ *http.Request) error {
	var credits struct{ Balance int64 }
	if err := s.api.call("GET", "/v1/credits/-?user="+url.QueryEscape(user), nil, &credits); err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-store")
	return homePage.Execute(w, struct {
		Purchase string
		Credits  int64
		Parcels  []string
	}{rand.Text()[:16], credits.Balance, s.warehouse.parcelsOf(user)})
}
