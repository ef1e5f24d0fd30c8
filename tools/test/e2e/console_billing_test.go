package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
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

func TestTheConsoleShowsCancelsAndVoids(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		operator, support := consoleSignedIn(w, w.Info.OperatorKey), consoleSignedIn(w, w.Info.SupportKey)
		wantAbsent(w, operator.get("/console"), "Monthly recurring revenue")
		plan := MonthlyPlan("vip", 3000)
		paid, open := w.Subscribe("S1", plan, "").OpenInvoices[0].ID, w.Subscribe("S2", plan, "").OpenInvoices[0].ID
		orderNo := w.PayInvoice(paid)
		for path, text := range map[string]string{
			"": "Monthly recurring revenue", "/plans": "会员 vip", "/subscriptions?status=ACTIVE": "/console/subscriptions/S1", "/subscriptions?status=PAST_DUE": "Nothing matches",
			"/invoices?status=OPEN": open, "/invoices/" + paid: "/console/orders/" + orderNo, "/orders/" + orderNo: "/console/subscriptions/S1",
			"/subscriptions/S1": "Subscription created", "/search?q=S2": "Never paid", "/search?q=" + open: "Link to pay", "/search?q=u-S1": "/console/user?id=u-S1",
			"/events/" + w.SubscriptionEvents("S2")[0].ID: "Never paid",
		} {
			support.want(support.get("/console"+path), http.StatusOK, text)
		}
		support.want(support.get("/console/subscriptions/S1"), http.StatusOK, "Delivered to")
		wantAbsent(w, support.get("/console/subscriptions/S1"), billing.ManagePath, `id="cancel"`)

		const cancel = "/console/subscriptions/S1/cancel"
		void, form := "/console/invoices/"+open+"/void", support.tokens()
		form.Set("at", "now")
		support.want(support.post(cancel, form), http.StatusForbidden, "needs an operator key")
		support.want(support.post(void, support.tokens()), http.StatusForbidden, "needs an operator key")
		for _, step := range [][2]string{{"", "That is not valid."}, {"period_end", "It will not renew"}, {"now", "The subscription has ended."}} {
			form = operator.form("/console/subscriptions/S1", cancel)
			form.Set("at", step[0])
			operator.want(operator.post(cancel, form), http.StatusOK, step[1])
		}
		w.WantSubscription("S1", billing.Canceled)
		operator.want(operator.post("/console/invoices/"+paid+"/void", operator.tokens()), http.StatusOK, "Its order can be refunded.")
		operator.want(operator.post(void, operator.form("/console/invoices/"+open, void)), http.StatusOK, "The invoice is void.")
		w.WantInvoices("S2", billing.InvoiceVoid)
		operator.want(operator.get("/console/audit?action=invoice.voided"), http.StatusOK, "/console/invoices/"+open)
	})
}

func TestOnePageHasAllOfAUserAndALineOpensToItsEvents(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		support, plan := consoleSignedIn(w, w.Info.SupportKey), meteredPlan("ai")
		plan.Interval = billing.Day
		w.Subscribe("S1", plan, "")
		reportUsage(w, tokens("first", "S1", 1_500_000))
		topUp(w, "u-S1")
		Must(moveCredits(w, "u-S1", "spend", "task-8", 7))(t)
		page := support.get("/console/user?id=u-S1")
		for _, text := range []string{"/console/subscriptions/S1", "1500000", "¥1.00", "/console/orders/T1", "Top-up", "task-8", "-7"} {
			support.want(page, http.StatusOK, text)
		}
		support.want(support.get("/console/orders/T1"), http.StatusOK, "/console/user?id=u-S1")
		Must(moveCredits(w, "only-credits", "grant", "welcome", 5))(t)
		support.want(support.get("/console/search?q=only-credits"), http.StatusOK, "Balance 5")
		support.want(support.get("/console/user"), http.StatusBadRequest, "is required")

		w.Jump(26 * time.Hour)
		support = consoleSignedIn(w, w.Info.SupportKey)
		invoice := "/console/invoices/" + w.WantSubscription("S1", billing.Active).OpenInvoices[0].ID
		support.want(support.get(invoice), http.StatusOK, invoice+"?meter=tokens")
		support.want(support.get(invoice+"?meter=tokens"), http.StatusOK, "task of first")
	})
}

func TestACaseAboutSpentCreditsReadsInChineseAndLeadsToItsOrder(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		tradeNo := topUp(w, "u1")
		Must(moveCredits(w, "u1", "spend", "task", 900))(t)
		Must(w.Sim.RefundInConsole(tradeNo, wechatsim.ConsoleRefund{Amount: 500}))(t)
		w.Pass(2 * time.Minute)
		support := consoleSignedIn(w, w.Info.SupportKey)
		page := support.get("/console/cases/" + w.WantOpenCases("", payment.CaseCreditsSpent)[0].ID + "?lang=zh")
		support.want(page, http.StatusOK, "应收回的额度中有 400 已被使用")
		support.want(page, http.StatusOK, "/console/orders/T1")
	})
}

func TestSupportNeverGetsTheLinkThatCancels(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Shop.AnswerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
		token := path.Base(w.Subscribe("S1", MonthlyPlan("vip", 3000), "").ManageURL)
		w.Pass(5 * time.Second)
		letter := Must(w.Operator.DeadLetters(t.Context()))(t)[0]
		for _, route := range []string{"subscriptions", "subscriptions/S1", "search?q=S1", "events?subscription_no=S1", "events/" + letter.EventID, "dead-letters/" + letter.ID} {
			address := Must(url.Parse("/v1/" + route))(t)
			read := func(key client.Client) string {
				return string(Must(client.Get[json.RawMessage](t.Context(), key, address.Path, address.Query()))(t))
			}
			if forSupport := read(w.Support); strings.Contains(forSupport, token) || !strings.Contains(forSupport, "/manage/hidden") || !strings.Contains(read(w.Operator), token) {
				t.Errorf("%s must show the link to an operator alone, and gives support %s", route, forSupport)
			}
		}
		support := consoleSignedIn(w, w.Info.SupportKey)
		page := support.get("/console/dead-letters/" + letter.ID)
		support.want(page, http.StatusOK, "/manage/hidden")
		wantAbsent(w, page, token)
	})
}

func TestALongTimelineShowsItsLatestSteps(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.PayInvoice(w.Subscribe("S1", MonthlyPlan("vip", 3000), "").OpenInvoices[0].ID)
		tell := func(verb string) {
			Must(client.Post[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions/S1/"+verb, struct{}{}))(t)
		}
		for range 150 {
			tell("pause")
			tell("resume")
		}
		tell("cancel")
		support := consoleSignedIn(w, w.Info.SupportKey)
		page := support.get("/console/subscriptions/S1")
		support.want(page, http.StatusOK, "There are more records than fit here")
		support.want(page, http.StatusOK, "Subscription cancellation")
		wantAbsent(w, page, "Subscription created")
	})
}
