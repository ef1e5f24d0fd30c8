package e2e_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// first is what the first group of pattern finds on a page.
func (u consoleUser) first(page consolePage, pattern string) string {
	u.T.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(page.HTML)
	if found == nil {
		_, body, _ := strings.Cut(page.HTML, "<main>")
		u.T.Fatalf("%s has nothing like %s: %s", page.Request.URL, pattern, body)
	}
	return html.UnescapeString(found[1])
}

// consoleKillDeliveries leaves a dead letter for each of that many cancelled orders.
func consoleKillDeliveries(w *World, prefix string, count int) {
	w.Shop.AnswerWith(Status(http.StatusBadRequest))
	for i := range count {
		order := Must(w.Merchant.CreateOrder(w.T.Context(), wire.CreateOrder{OrderNo: fmt.Sprint(prefix, i), Amount: 1, Description: "tea"}))(w.T)
		Must(w.Merchant.Close(w.T.Context(), order.OrderNo))(w.T)
		w.Settle()
	}
	w.Shop.AnswerWith(nil)
}

func TestConsoleCountsDeadLettersAndDealsWithManyAtOnce(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const list, replay, discard = "/console/dead-letters", "/console/dead-letters/replay", "/console/dead-letters/discard"
		consoleKillDeliveries(w, "A", 105)
		u := consoleSignedIn(w, w.Info.OperatorKey)
		page := u.get(list)
		if u.want(page, http.StatusOK, "order.closed"); u.first(page, `id="count"[^>]*>(\d+)`) != "105" {
			t.Error("the page does not count 105")
		}
		u.want(u.post(discard, u.form(list, replay)), http.StatusOK, "Choose some dead letters")
		letters, chosen := Must(w.Operator.DeadLetters(t.Context()))(t), u.form(list, replay)
		chosen["id"] = []string{letters[0].ID, letters[1].ID, "delivery_none"}
		u.want(u.post(discard, chosen), http.StatusOK, "2 done, 1 refused")

		all := u.form(list, replay)
		all.Set("until", u.first(u.get(list), `name="until" value="([^"]+)"`))
		w.Settle()
		consoleKillDeliveries(w, "unseen", 1)
		before := len(w.Shop.Hooks())
		u.want(u.post(replay, all), http.StatusOK, "103 done, 0 refused")
		w.Pass(5 * time.Second)
		if sent, left := len(w.Shop.Hooks())-before, Must(w.Support.CountDeadLetters(t.Context()))(t).Count; sent != 103 || left != 1 {
			t.Errorf("%d were sent again and %d are left, want 103 and the one that came after the page", sent, left)
		}
		u.want(u.get(u.first(u.get("/console/audit?subject="+letters[0].ID), `<a href="([^"]+)"><code>`)), http.StatusOK, "Discarded")
		consoleSignedIn(w, w.Info.SupportKey).wantNone(list, "Replay all", "checkbox\"")
	})
}

func TestBulkActionsOnDeadLettersNeedAnOperatorAndAClearSelection(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		consoleKillDeliveries(w, "A", 2)
		ctx, id := t.Context(), Must(w.Operator.DeadLetters(t.Context()))(t)[0].ID
		_, err := w.Support.DiscardMany(ctx, wire.DeadLetterSelection{All: true})
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
		for _, unclear := range []wire.DeadLetterSelection{{}, {All: true, IDs: []string{id}}, {IDs: make([]string, 101)}, {All: true, Cursor: "odd"}} {
			_, err = w.Operator.DiscardMany(ctx, unclear)
			WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		}
		if got := Must(w.Operator.DiscardMany(ctx, wire.DeadLetterSelection{IDs: []string{id, id}}))(t); len(got.Done) != 1 || len(got.Failed) != 0 {
			t.Errorf("naming one twice gave %+v", got)
		}
		if left := Must(w.Operator.DeadLetters(ctx))(t); len(left) != 1 || left[0].EventType != payment.EventOrderClosed {
			t.Errorf("left are %+v", left)
		}
	})
}

func TestATimelineTellsAFailedRefundFromOneThatSucceeded(t *testing.T) {
	atTill(t, func(t *testing.T, w till) {
		w.must(w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Hold: true}))
		tradeNo := w.CreatePaid("A1")
		for i, end := range []wechatsim.RefundStatus{wechatsim.RefundClosed, wechatsim.RefundSuccess} {
			w.refund("A1", fmt.Sprint("R", i), payment.Fen(400+i))
			w.Pass(5 * time.Second)
			w.settleRefund(w.Order("A1").Refunds[i].OutRefundNo, end)
			w.Pass(time.Minute)
		}
		var steps []string
		for _, e := range Must(w.Merchant.History(t.Context(), "A1"))(t) {
			steps = append(steps, strings.TrimSpace(fmt.Sprintf("%s %d %s %s", e.Action, e.Amount, e.RefundNo, e.RefundStatus)))
		}
		for _, want := range []string{
			"payment.paid 1999", "refund.requested 400 R0", "refund.sent 400 R0", "refund.reported 400 R0 CLOSED",
			"refund.requested 401 R1", "refund.sent 401 R1", "refund.reported 401 R1 PROCESSING", "refund.reported 401 R1 SUCCESS",
		} {
			if !strings.Contains(strings.Join(steps, "\n")+"\n", want+"\n") {
				t.Errorf("no step is %q: %q", want, steps)
			}
		}
		u := consoleSignedIn(w.World, w.Info.SupportKey)
		page := u.get("/console/orders/A1?lang=zh")
		for refundNo, pattern := range map[string]string{"R0": `¥4\.00 <span[^>]*>退款失败`, "R1": `¥4\.01 <span[^>]*>退款成功`} {
			if got := u.first(page, pattern+`</span><small>退款单号 <code>(\w+)`); got != refundNo {
				t.Errorf("%s is said of %s", pattern, got)
			}
		}
		if u.want(page, http.StatusOK, "渠道关闭了这笔退款"); u.first(page, `title="原支付">(\w+)`) != tradeNo {
			t.Error("the refund does not name its payment")
		}
	})
}

func TestConsoleKeepsARefusedRefundAsTypedAndSaysWhyInYuan(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const refund = "/console/orders/A1/refund"
		w.CreatePaid("A1")
		u := consoleSignedIn(w, w.Info.OperatorKey)
		typed := func(amount, reason string) string {
			return refund + "?" + url.Values{"refund_no": {"R1"}, "amount": {amount}, "reason": {reason}, "lang": {"zh"}}.Encode()
		}
		wantForm := func(page consolePage, amount, left string) {
			t.Helper()
			u.want(page, http.StatusOK, "金额超过了可退金额")
			u.want(page, http.StatusOK, "最多还可退 "+left)
			if u.first(page, `name="amount"[^>]* value="([^"]*)"`) != amount || u.first(page, `name="reason" value="([^"]*)"`) != "破损" || strings.Contains(page.HTML, " fen ") {
				t.Errorf("the form is not as it was typed, or speaks of fen: %s", page.HTML)
			}
		}
		wantForm(u.get(typed("20", "破损")), "20", "¥19.99")
		u.wantAll(typed("１５。５", "破损"), "确认退款 ¥15.50")
		u.wantNone(typed("1", "破损"), "限制原因")
		u.wantAll(typed("1", strings.Repeat("破", 30)), "“"+strings.Repeat("破", 26)+"”")

		overtaken := u.form(typed("15", "破损"), refund)
		Must(w.Merchant.Refund(t.Context(), "A1", wire.CreateRefund{RefundNo: "R0", Amount: 1000}))(t)
		wantForm(u.post(refund, overtaken), "15.00", "¥9.99")

		form := u.form(typed("5", "破损"), refund)
		var clicks sync.WaitGroup
		for range 2 {
			browser := u.copied()
			clicks.Go(func() {
				if page := browser.post(refund, form); !strings.Contains(page.HTML, `class="banner good"`) {
					t.Error("one click of two was not told that the refund is requested")
				}
			})
		}
		clicks.Wait()
		if page := u.get(typed("6", "破损")); !strings.Contains(page.HTML, "已发起过一笔退款") || u.first(page, `name="refund_no" value="([^"]*)"`) == "R1" {
			t.Error("another amount from a used form needs a warning and a new number")
		}
		if refunds := w.Order("A1").Refunds; len(refunds) != 2 {
			t.Errorf("the refunds are %+v", refunds)
		}
	})
}

func TestConsoleGivesEnoughToDecideACase(t *testing.T) {
	atTill(t, func(t *testing.T, w till) {
		w.Pay(w.Create("A1"), wechatsim.Payment{Amount: 199900})
		order := Must(w.Merchant.Close(t.Context(), "A1"))(t)
		u, page := consoleSignedIn(w.World, w.Info.SupportKey), "/console/cases/"+w.WantOpenCases("A1", payment.CaseMismatch)[0].ID
		u.wantAll(page, "paid ¥1,999.00 for an order of ¥19.99", "WeChat Pay · QR code", "The order was closed at", "Cancelled", order.Payments[0].TransactionID)
		for _, path := range []string{page, "/console/cases", "/console/orders/A1"} {
			u.wantAll(path+"?lang=zh", "实付 ¥1,999.00，订单金额为 ¥19.99")
			u.wantNone(path, "199900")
		}
	})
}

func TestTheAuditLogIsFilteredAndLeadsToItsSubjects(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		ctx := t.Context()
		w.CreatePaid("A1")
		w.Create("A10")
		Must(w.Operator.Refund(ctx, "A1", wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
		Must(w.Support.Sync(ctx, "A1"))(t)
		Must(w.Operator.Close(ctx, "A10"))(t)
		_, err := w.Operator.Close(ctx, "A1")
		WantRefusal(t, err, http.StatusConflict, "order_paid")
		for query, want := range map[string]int{"subject=A1": 3, "subject=R1": 1, "actor=support": 1, "action=order.cancelled": 2, "outcome=refused": 1, "subject=A10&outcome=refused": 0} {
			var got int
			for filter := Must(url.ParseQuery(query + "&limit=1"))(t); ; {
				page := Must(client.Get[wire.List[wire.AuditEntry]](ctx, w.Support, "/v1/audit", filter))(t)
				if got += len(page.Data); page.NextCursor == nil {
					break
				}
				filter.Set("cursor", *page.NextCursor)
			}
			if got != want {
				t.Errorf("%s finds %d entries, want %d", query, got, want)
			}
		}
		u := consoleSignedIn(w, w.Info.SupportKey)
		u.wantNone("/console/audit?subject=A1&actor=&action=&outcome=", "A10")
		u.wantAll("/console/audit?subject=B1", "No entries match")
		if link := u.first(u.get("/console/audit?action=refund.requested"), `<a href="([^"]+)"><code>`); link != "/console/orders/A1" {
			t.Errorf("the refund leads to %s", link)
		}
	})
}

func TestSigningOutEndsBothOfTwoSignInsFromOneBrowser(t *testing.T) {
	Run(t, Options{}, func(_ *testing.T, w *World) {
		u := consoleSignedIn(w, w.Info.OperatorKey)
		earlier := u.copied()
		u.want(u.post("/console/sign-in", url.Values{"key": {w.Info.SupportKey}}), http.StatusOK, "Gross volume")
		u.post("/console/sign-out", u.tokens())
		u.wantSignedOut()
		earlier.wantSignedOut()
	})
}
