package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/alipaysim"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// Everything that is the leaver's holds the word, but for their address and their id at Alipay.
const (
	leaver       = "LEAVER/张 1+%41@example.com"
	leaverOpenID = "oLEAVER00000000000000000001"
	leaverAlipay = "2088000077770001"
	leaverIP     = "203.0.113.77"
)

var (
	leaverPays = wechatsim.Payment{OpenID: leaverOpenID}
	// A raw notification of WeChat Pay's is encrypted, so the attribute itself is looked for.
	leaverTraces = []string{"LEAVER", leaverAlipay, leaverIP, "request_body=", "request_doc="}
)

func leaverOrder(orderNo string, start wire.StartPayment) wire.CreateOrder {
	order := NativeOrder(orderNo)
	order.UserID, order.ReturnURL, order.Payment, order.ExpiresIn = leaver, "https://shop.example/?who=LEAVER", &start, new(int64(900))
	order.Metadata = json.RawMessage(`{"name":"LEAVER","padding":"` + strings.Repeat("x", 900) + `"}`)
	order.ChannelOptions.WeChat.Attach, order.ChannelOptions.Alipay.PassbackParams = "LEAVER-attach", "LEAVER-passback"
	return order
}

func leaverBuys(w *World, orderNo string, start wire.StartPayment) wire.Payment {
	w.T.Helper()
	return Must(w.Merchant.CreateOrder(w.T.Context(), leaverOrder(orderNo, start)))(w.T).Payments[0]
}

func leaverScans(w *World, orderNo string) string {
	return leaverBuys(w, orderNo, wire.StartPayment{Method: wechat.Native}).OutTradeNo
}

func awaitErasure(w *World, erasure wire.Erasure) wire.Erasure {
	w.T.Helper()
	for waited := 0; erasure.Status != wire.ErasureFinished; waited++ {
		if waited == 60 {
			w.T.Fatalf("the erasure is %+v", erasure)
		}
		w.Pass(time.Second)
		erasure = Must(w.Support.Erasure(w.T.Context(), erasure.ID))(w.T)
	}
	return erasure
}

func eraseLeaver(w *World, orders int) {
	w.T.Helper()
	if erasure := awaitErasure(w, Must(w.Operator.EraseUser(w.T.Context(), leaver))(w.T)); erasure.Orders != orders {
		w.T.Fatalf("got %+v, want %d orders", erasure, orders)
	}
}

// everythingShown is the tables, and the API's answers about those orders.
func everythingShown(w *World, orderNos ...string) []string {
	w.T.Helper()
	lines, paths := w.TableText(), []string{"/v1/events?limit=100", "/v1/cases", "/v1/dead-letters", "/v1/audit"}
	for _, no := range orderNos {
		paths = append(paths, "/v1/orders/"+no, "/v1/orders/"+no+"/history", "/v1/orders/"+no+"/deliveries", "/v1/search?q="+no)
	}
	for _, letter := range Must(w.Operator.DeadLetters(w.T.Context()))(w.T) {
		paths = append(paths, "/v1/dead-letters/"+letter.ID)
	}
	for _, path := range paths {
		lines = append(lines, path+" "+string(Must(apiSend(w.T, w.Operator, "GET "+path, ""))(w.T)))
	}
	return lines
}

func wantNoTrace(w *World, orderNos ...string) {
	w.T.Helper()
	for _, line := range everythingShown(w, orderNos...) {
		for _, trace := range leaverTraces {
			if at := strings.Index(line, trace); at >= 0 {
				w.T.Errorf("%q is left in %.110s: …%.160s", trace, line, line[max(at-60, 0):])
			}
		}
	}
	for _, line := range w.Logs.Lines() {
		if strings.Contains(line, "LEAVER") {
			w.T.Errorf("a log line names the person: %s", line)
		}
	}
}

func TestAnErasureLeavesNothingOfThePersonAndTheBooksBalance(t *testing.T) {
	Run(t, Options{Alipay: true}, func(t *testing.T, w *World) {
		ctx, day := t.Context(), payment.DateOf(time.Now())
		w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) {
			http.Error(answer, "no user LEAVER", http.StatusGone)
		})
		w.Pay(leaverBuys(w, "jsapi", wire.StartPayment{Method: wechat.JSAPI, OpenID: leaverOpenID}).OutTradeNo, leaverPays)
		Must(w.Merchant.Fulfill(ctx, "jsapi", wire.Fulfill{Reference: "parcel for LEAVER"}))(t)
		Must(w.Operator.Refund(ctx, "jsapi", wire.CreateRefund{RefundNo: "R1", Amount: 500, Reason: "LEAVER asked"}))(t)
		w.Pay(leaverBuys(w, "h5", wire.StartPayment{Method: wechat.H5, ClientIP: leaverIP}).OutTradeNo, wechatsim.Payment{OpenID: leaverOpenID, Amount: 5})
		Must(w.Operator.ResolveCase(ctx, w.WantOpenCases("h5", payment.CaseMismatch)[0].ID, wire.ResolveCase{Action: payment.ActionDismiss, Note: "rang LEAVER"}))(t)
		w.PayAlipay(leaverBuys(w, "wap", wire.StartPayment{Method: alipay.Wap}), alipaysim.Payment{BuyerID: leaverAlipay})
		alipayRefund(w, "wap", "R1", 300)
		Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: "till-1", Amount: int64(Price), Attach: "LEAVER-cart"}))(t)
		w.Pay("till-1", leaverPays)
		leaverBuys(w, "claimed", wire.StartPayment{Method: wechat.External, OutTradeNo: "till-1"})
		w.Pass(time.Minute)

		orderNos := []string{"jsapi", "h5", "wap", "claimed"}
		shown, hooks := everythingShown(w, orderNos...), len(w.Shop.Hooks())
		for _, trace := range leaverTraces {
			if !slices.ContainsFunc(shown, func(line string) bool { return strings.Contains(line, trace) }) {
				t.Fatalf("%q is nowhere even before the erasure", trace)
			}
		}
		books := func() (lines []string) {
			for _, no := range orderNos {
				o := w.Order(no)
				p := o.Payments[0]
				lines = append(lines, fmt.Sprint(o.Status, o.Amount, o.AmountRefunded, o.Description, o.CreatedAt, p.OutTradeNo, p.TransactionID, p.PaidAt, len(o.Refunds)))
			}
			for _, event := range Must(w.Merchant.Events(ctx, nil))(t) {
				lines = append(lines, fmt.Sprint(event.ID, event.Type, event.Timestamp))
			}
			return lines
		}
		before := books()
		w.Shop.AnswerWith(nil)
		eraseLeaver(w, len(orderNos))

		wantNoTrace(w, orderNos...)
		if after := books(); !slices.Equal(before, after) || len(w.Shop.Hooks()) != hooks {
			t.Errorf("the books were\n%q\nand are\n%q\nwith %d more webhooks", before, after, len(w.Shop.Hooks())-hooks)
		}
		wantHowMany(w, "orders of the user", Must(client.All[wire.Order](ctx, w.Support, "/v1/orders", url.Values{"user_id": {leaver}}))(t), 0)
		if report := billsReconcile(w, day); report.Bill.Payments != report.Ours.Payments || report.Bill.Refunds != report.Ours.Refunds || report.Ours.Payments.Count != 3 {
			t.Errorf("WeChat Pay's day does not balance: %+v", report)
		}
		billsWant(w, alipayReport(w, day).Differences)
		wantNoTrace(w, orderNos...)
	})
}

func TestNothingThatComesLaterBringsAnErasedPersonBack(t *testing.T) {
	Run(t, Options{Alipay: true, APIv2Key: true}, func(t *testing.T, w *World) {
		ctx, day := t.Context(), payment.DateOf(time.Now())
		paid, refunding := leaverScans(w, "paid"), leaverScans(w, "refunding")
		w.Pay(paid, leaverPays)
		w.Pay(refunding, leaverPays)
		wap := leaverBuys(w, "wap", wire.StartPayment{Method: alipay.Wap})
		w.PayAlipay(wap, alipaysim.Payment{BuyerID: leaverAlipay})
		mustWork(w, w.Sim.SetBalance(new(int64(0))))
		refund := wire.CreateRefund{RefundNo: "R1", Amount: 500, Reason: "LEAVER asked"}
		Must(w.Merchant.Refund(ctx, "refunding", refund))(t)
		unpaid, synced, billed := leaverScans(w, "unpaid"), leaverScans(w, "synced"), leaverScans(w, "billed")
		w.Pass(3 * time.Minute)
		eraseLeaver(w, 6)

		billsSkipTo(w, time.Now())
		w.Pay(unpaid, leaverPays)
		w.Cloud.DropQueueSends(true)
		for _, tradeNo := range []string{synced, billed} {
			w.Pay(tradeNo, wechatsim.Payment{OpenID: leaverOpenID, Delivery: Lost().Delivery})
		}
		w.Cloud.DropQueueSends(false)
		Must(w.Merchant.Sync(ctx, "synced"))(t)
		wantAcknowledged(w, genuineNotification(w, paid))
		wantV2Answer(w, v2Of(w, paid, wechatsim.V2Tampering{}), http.StatusOK, "")
		Must(w.Alipay.RefundInConsole(wap.OutTradeNo, alipaysim.ConsoleRefund{}))(t)
		w.WantStatus("billed", payment.OrderWaiting)
		billsReconcile(w, day)
		for _, orderNo := range []string{"unpaid", "synced", "billed"} {
			w.WantStatus(orderNo, payment.OrderPaid)
			w.WantEvents(orderNo, payment.EventOrderPaid)
		}

		again := leaverOrder("paid", wire.StartPayment{Method: wechat.Native})
		if order := Must(w.Merchant.CreateOrder(ctx, again))(t); order.UserID != "" || order.ErasedAt.IsZero() || order.Status != payment.OrderPaid {
			t.Errorf("the repeated create gave %+v", order)
		}
		again.Amount++
		_, err := w.Merchant.CreateOrder(ctx, again)
		WantRefusal(t, err, http.StatusConflict, "order_no_in_use")
		Must(w.Merchant.Refund(ctx, "refunding", refund))(t)
		Must(w.Merchant.Fulfill(ctx, "paid", wire.Fulfill{Reference: "parcel for LEAVER"}))(t)

		mustWork(w, w.Sim.SetBalance(nil))
		pauseSweeps(w, false)
		w.Pass(10 * time.Minute)
		if w.Order("refunding").AmountRefunded != refund.Amount || w.Order("wap").AmountRefunded != Price {
			t.Errorf("the refunds did not end: %+v, %+v", w.Order("refunding"), w.Order("wap"))
		}
		wantNoTrace(w, "paid", "refunding", "wap", "unpaid", "synced", "billed")
	})
}

func TestAnErasedOrderTakesNoNewPayment(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		leaverScans(w, "A1")
		eraseLeaver(w, 1)
		_, err := w.Merchant.StartPayment(t.Context(), "A1", wire.StartPayment{Method: wechat.JSAPI, OpenID: leaverOpenID})
		WantRefusal(t, err, http.StatusConflict, "order_closed")
		if page := checkoutFetch(w, http.MethodGet, w.Order("A1").CheckoutURL); strings.Contains(page.body, "LEAVER") || !strings.Contains(page.body, "龙井茶") {
			t.Errorf("the buyer's page is %s", page.body)
		}
		w.Pass(17 * time.Minute)
		w.WantStatus("A1", payment.OrderClosed)
		wantNoTrace(w, "A1")
	})
}

func TestAnErasureTouchesNobodyElse(t *testing.T) {
	Run(t, Options{Merchants: []devstack.MerchantOptions{{Name: "tea"}}}, func(t *testing.T, w *World) {
		ctx, tea := t.Context(), w.As("tea")
		leaverScans(w, "A1")
		leaverScans(tea, "A1")
		other := NativeOrder("B1")
		other.UserID = leaver + "2"
		w.Pay(Must(w.Merchant.CreateOrder(ctx, other))(t).Payments[0].OutTradeNo, wechatsim.Payment{})
		erasure := Must(w.Operator.EraseUser(ctx, leaver))(t)
		w.Pass(time.Second)
		leaverScans(w, "came-back")
		awaitErasure(w, erasure)

		if w.Order("A1").UserID != "" || tea.Order("A1").UserID != leaver || w.Order("came-back").UserID != leaver || w.Order("B1").Payments[0].OpenID != OpenID {
			t.Error("the erasure took more or less than the orders that this merchant's user had")
		}
		_, err := tea.Operator.Erasure(ctx, erasure.ID)
		WantRefusal(t, err, http.StatusNotFound, "not_found")
		_, err = w.Operator.EraseUser(ctx, strings.Repeat("x", 129))
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		consoleWantAudit(w, "operator user.erased")
	})
}

func TestAnErasureThatFailsPartWayGoesOnAndDoesNotClaimToHaveFinished(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Pay(leaverScans(w, "A1"), leaverPays)
		w.Pass(time.Minute)
		mend := failCalls(w, refusedOutright, func(call localcloud.Call) bool {
			return call.Function == "ReconcileFunction" && call.Operation == "PutItem" && call.Touches("InboxTable")
		})
		first := Must(w.Operator.EraseUser(t.Context(), leaver))(t)
		w.Pass(time.Second)
		second := Must(w.Operator.EraseUser(t.Context(), leaver))(t)
		w.Pass(5 * time.Minute)
		for _, letter := range wantDeadLetters(w, engine.ClassInternal, engine.ClassInternal) {
			if strings.Contains(fmt.Sprint(letter), "LEAVER") {
				t.Errorf("the dead letter names the person: %+v", letter)
			}
		}
		for _, erasure := range []wire.Erasure{first, second} {
			if now := Must(w.Operator.Erasure(t.Context(), erasure.ID))(t); now.Status != wire.ErasureRunning {
				t.Errorf("with the notification still stored, the erasure is %+v", now)
			}
		}
		mend()
		w.Pass(7 * time.Minute)
		awaitErasure(w, first)
		awaitErasure(w, second)
		wantNoTrace(w, "A1")
	})
}

func TestAnErasureWaitsForAWebhookThatIsUnderWay(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) {
			time.Sleep(9 * time.Second)
			_, _ = answer.Write([]byte("thanks, LEAVER"))
		})
		w.Pay(leaverScans(w, "A1"), leaverPays)
		eraseLeaver(w, 1)
		wantNoTrace(w, "A1")
		if hooks := wantHowMany(w, "webhooks", w.Shop.Hooks(), 1); !bytes.Contains(hooks[0].Body, []byte(leaverOpenID)) {
			t.Errorf("the webhook was not under way: %s", hooks[0].Body)
		}
	})
}

func TestAnOperatorErasesInTheConsoleAfterConfirming(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Pay(leaverScans(w, "A1"), leaverPays)
		leaverScans(w, "A2")
		operator, support, confirm := consoleSignedIn(w, w.Info.OperatorKey), consoleSignedIn(w, w.Info.SupportKey), "/console/erase?user_id="+url.QueryEscape(leaver)
		if !strings.Contains(operator.get("/console/orders/A1").HTML, "/console/erase?") || strings.Contains(support.get("/console/orders/A1").HTML, "/console/erase?") {
			t.Error("the link is not shown to operators alone")
		}
		operator.want(operator.get(confirm), http.StatusOK, "Still unpaid: 1")
		forbidden := support.tokens()
		forbidden.Set("user_id", leaver)
		support.want(support.post("/console/erase", forbidden), http.StatusForbidden, "needs an operator key")
		if w.Pass(15 * time.Second); w.Order("A1").UserID != leaver {
			t.Fatal("the user was erased before an operator confirmed")
		}

		page := operator.post("/console/erase", operator.form(confirm, "/console/erase"))
		operator.want(page, http.StatusOK, "This page reloads itself")
		w.Pass(15 * time.Second)
		operator.want(operator.get(page.Request.URL.Path), http.StatusOK, "The erasure has finished")
		operator.want(operator.get("/console/orders/A1"), http.StatusOK, "Personal data erased")
		wantNoTrace(w, "A1", "A2")
	})
}
