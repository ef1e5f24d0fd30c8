package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func pathOfLink(w *World, link string) string { return strings.TrimPrefix(link, w.Info.APIURL) }

func wantAbsent(w *World, page consolePage, texts ...string) {
	w.T.Helper()
	for _, text := range texts {
		if strings.Contains(page.HTML, text) {
			w.T.Errorf("%s shows %q", page.Request.URL, text)
		}
	}
}

func TestAnInvoicesLinkLeadsToItsOrderUntilItEnds(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		buyer, subscription := consoleStranger(w), w.Subscribe("S1", MonthlyPlan("vip", 3000), "")
		invoice := subscription.OpenInvoices[0]
		link := pathOfLink(w, invoice.PayURL)
		first := buyer.get(link).Header.Get("Location")
		if want := w.Order(invoice.ID + "-1").CheckoutURL; first != want || buyer.get(link+"?lang=en").Header.Get("Location") != want+"?lang=en" {
			t.Fatalf("the link leads to %q, want %q, and in the language asked for", first, want)
		}
		w.Jump(time.Hour)
		if got := buyer.get(link).Header.Get("Location"); got != w.Order(invoice.ID+"-2").CheckoutURL {
			t.Errorf("once its order has expired, the link leads to %q", got)
		}
		w.PayInvoice(invoice.ID)
		page := buyer.get(link)
		buyer.want(page, http.StatusOK, "Invoice paid")
		wantAbsent(w, page, billing.ManagePath)

		void := w.Subscribe("S2", MonthlyPlan("vip", 3000), "").OpenInvoices[0]
		Must(client.Post[wire.Invoice](t.Context(), w.Operator, "/v1/invoices/"+void.ID+"/void", struct{}{}))(t)
		buyer.want(buyer.get(pathOfLink(w, void.PayURL)+"?lang=zh"), http.StatusOK, "账单已作废")
		for _, wrong := range []string{link + "x", billing.InvoicePath + invoice.ID, billing.InvoicePath + "x/y", pathOfLink(w, subscription.ManageURL) + "x", billing.ManagePath + "x/y"} {
			buyer.want(buyer.get(wrong+"?lang=en"), http.StatusNotFound, "page not found")
		}
	})
}

func TestABuyerSeesTheNextChargeAndCancelsInOneTap(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		plan := meteredPlan("vip")
		plan.Name, plan.Amount = "<b>会员</b>", new(payment.Fen(3000))
		Must(client.Post[wire.Plan](t.Context(), w.Merchant, "/v1/plans", plan))(t)
		subscription := Must(client.Post[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions", wire.CreateSubscription{
			SubscriptionNo: "private-no", PlanNo: "vip", UserID: "private-user", Metadata: json.RawMessage(`{"a":"private"}`),
		}))(t)
		buyer, path := consoleStranger(w), pathOfLink(w, subscription.ManageURL)
		buyer.want(buyer.get(path), http.StatusOK, subscription.OpenInvoices[0].PayURL+"?lang=en")

		w.PayInvoice(subscription.OpenInvoices[0].ID)
		reportUsage(w, tokens("private-event", "private-no", 1_500_000))
		paid := w.WantSubscription("private-no", billing.Active)
		day, page := paid.PaidThrough.In(payment.ChinaTime).Format("2 Jan 2006"), buyer.get(path)
		for _, text := range []string{plan.Name, "Yours until " + day, "Next renewal", "¥30.00", "Nothing is charged automatically", "tokens × 1500000", "¥1.00", "Past invoices"} {
			buyer.want(page, http.StatusOK, text)
		}
		wantAbsent(w, page, "private", plan.Name, "data-poll", `id="sign"`)
		if got := page.Header.Get("Referrer-Policy"); got != "no-referrer" {
			t.Errorf("the referrer policy is %q", got)
		}
		buyer.want(buyer.get(path+"?before=junk"), http.StatusFound, path)

		buyer.get(path + "/cancel")
		buyer.want(buyer.post(path+"x/cancel", nil), http.StatusNotFound, "page not found")
		if w.WantSubscription("private-no", billing.Active).CancelAtPeriodEnd {
			t.Fatal("a GET or a wrong token cancelled it")
		}
		for range 2 {
			page = buyer.post(path+"/cancel", nil)
			buyer.want(page, http.StatusOK, "You keep it until "+day)
			wantAbsent(w, page, `id="cancel"`, "Next renewal")
		}
		if after := w.WantSubscription("private-no", billing.Active); !after.CancelAtPeriodEnd || after.CancelReason != billing.EndedByBuyer {
			t.Errorf("after cancelling it is %+v", after)
		} else if got := buyer.get(path + "/status").HTML; !strings.Contains(got, fmt.Sprintf(`{"version":%d}`, after.Version)) {
			t.Errorf("the page's poll gets %s at version %d", got, after.Version)
		}
	})
}

func TestEachBrowserIsToldHowToSign(t *testing.T) {
	Run(t, Options{WechatMandates: wechatsim.NoticeMode}, func(t *testing.T, w *World) {
		plan := MonthlyPlan("vip", 3000)
		buyer, path := consoleStranger(w), pathOfLink(w, w.Subscribe("S1", plan, "wechat.mandate").ManageURL)
		sign := func(agent, query string) consolePage {
			return buyer.send(http.MethodGet, path+"/sign"+query, nil, http.Header{"User-Agent": {agent}, "Accept": {"text/html"}})
		}
		page := buyer.get(path)
		buyer.want(page, http.StatusOK, "You will be charged ¥30.00 a month through WeChat Pay, automatically, until you cancel.")
		buyer.want(page, http.StatusOK, path+"/status")

		const phone = "Mozilla/5.0 (iPhone) Mobile"
		buyer.want(sign("Mozilla/5.0 (X11)", ""), http.StatusOK, "Scan to sign with WeChat Pay")
		buyer.want(sign(phone+" AlipayClient", ""), http.StatusOK, "Open in Browser")
		if got := sign(phone, "").Header.Get("Location"); got != path {
			t.Errorf("a phone that brings no Referer is sent to %q", got)
		}
		for _, answer := range []consolePage{sign(phone, "?agreed"), sign(phone+" MicroMessenger", ""), sign("curl/8", "")} {
			to := Must(url.Parse(answer.Header.Get("Location")))(t)
			if answer.StatusCode != http.StatusFound || to.Host == "" || answer.Header.Get("Referrer-Policy") != "origin" {
				t.Errorf("%s got %d %v", answer.Request.UserAgent(), answer.StatusCode, answer.Header)
			}
		}
		if got := buyer.get("/?from_wxpay=1").Header.Get("Location"); got != path {
			t.Errorf("a buyer whom WeChat Pay returns to the origin is sent to %q", got)
		}
		buyer.want(consoleStranger(w).get("/"), http.StatusNotFound, "not_found")

		buyer.want(buyer.post(path+"/cancel", nil), http.StatusOK, "You cancelled.")
		if got := sign("curl/8", "").Header.Get("Location"); got != path {
			t.Errorf("with nothing to sign, the link leads to %q", got)
		}
		w.Pass(time.Second)
	})
}

func TestThePageNamesTheDayOfTheNextAutomaticCharge(t *testing.T) {
	asMember(t, "wechat notice, wechat 24h, alipay", func(t *testing.T, m member) {
		due, buyer := m.join(), consoleStranger(m.World)
		path := pathOfLink(m.World, m.WantSubscription("S1", billing.Active).ManageURL)
		before := buyer.get(path)
		buyer.want(before, http.StatusOK, "Charged automatically through")
		m.Jump(time.Until(due.Add(24 * time.Hour)))
		charged := m.Order(m.WantInvoices("S1", billing.InvoicePaid, billing.InvoicePaid)[0].OrderNo).CreatedAt
		if want := "<span>" + charged.In(payment.ChinaTime).Format("2 Jan 2006") + "</span>"; !strings.Contains(before.HTML, want) {
			_, said, _ := strings.Cut(before.HTML, `id="next"`)
			t.Errorf("it was charged at %s, and the page had said %.120s", charged, said)
		}
	})
}
