package browsertest_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"daozhang/shared/rules/payment"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
)

// The steps share one sign-in, and each leaves the shop as the next expects it.
func TestConsole(t *testing.T) {
	s := openTeaShop(t)
	tab := s.Open(t, s.console("/reconciliation/"+string(s.yesterday)), Visitor{Language: "en"})
	tab.Screenshot("console-sign-in")
	tab.Fill("#key", "wrong\r")
	tab.AwaitText("That key is not known")
	tab.Fill("#key", s.stack.Info.OperatorKey+"\r")
	tab.AwaitText("Not reconciled")
	if cookies := Eval[string](tab, "document.cookie"); cookies != "" {
		t.Errorf("a script could read %q", cookies)
	}
	tab.Click("#run")
	tab.AwaitText("Reconciliation is queued")

	s.refundInPart(t, tab)
	s.awaitReport(t)
	s.tour(t)
	s.syncAndClose(t, tab)
	s.acceptCase(t, tab)
	s.clearDeadLetters(t, tab)

	tab.Click("#language")
	tab.AwaitText("没有死信")
	tab.Click(`nav a[href="/console/audit"]`)
	tab.AwaitText("丢弃死信")
	tab.Click("#sign-out")
	tab.AwaitText("你已退出")
	tab.Go(s.console("/audit"))
	tab.AwaitText("登录控制台")
}

func (s *teaShop) console(path string) string { return s.stack.Info.APIURL + "/console" + path }

func (s *teaShop) refundInPart(t *testing.T, tab *Tab) {
	tab.Fill("#q", paidOrder+"\r")
	tab.AwaitText("WeChat Pay says paid")
	tab.Click("#refund summary")
	tab.Fill("#refund [name=amount]", "128.8")
	tab.Screenshot("console-refund-form")
	tab.Fill("#refund [name=reason]", "One tin dented\r")
	tab.AwaitText("Refund ¥128.80?")
	confirmation := Eval[string](tab, "location.href")
	tab.Click("#confirm")
	tab.AwaitText("The refund is requested")
	tab.Go(confirmation)
	tab.AwaitText("was not carried out again")
	if refunds := stacktest.Must(s.api.Order(t.Context(), paidOrder))(t).Refunds; len(refunds) != 1 || refunds[0].Amount != 12880 {
		t.Errorf("refunds are %+v, want one of 12880 fen", refunds)
	}
	tab.Click(".timeline button")
	tab.AwaitText("The resend is queued")
}

func (s *teaShop) syncAndClose(t *testing.T, tab *Tab) {
	tab.Go(s.console("/orders/" + unpaidOrder))
	if shown := tab.Text("#description"); !strings.HasPrefix(shown, "<img") {
		t.Errorf("the description reads %q", shown)
	}
	tab.Click("#sync")
	tab.AwaitText("Nothing new was learned")
	tab.Click("#close summary")
	tab.Click("#close button")
	tab.AwaitText("Order cancellation")
}

func (s *teaShop) acceptCase(t *testing.T, tab *Tab) {
	tab.Go(s.console("/orders/" + underpaidOrder))
	tab.Click("a.banner")
	tab.AwaitText("Refund ¥188.00")
	tab.Click("[value=accept]")
	tab.Fill("#note", "Agreed discount\r")
	tab.AwaitText("The case is resolved")
	tab.AwaitText("Agreed discount")
	if order := stacktest.Must(s.api.Order(t.Context(), underpaidOrder))(t); order.Status != payment.OrderPaid {
		t.Errorf("the order is %s", order.Status)
	}
}

func (s *teaShop) clearDeadLetters(t *testing.T, tab *Tab) {
	s.mended.Store(true)
	tab.Go(s.console("/orders/" + refusedOrder))
	tab.Click(".timeline .try a")
	tab.Await(`document.querySelector("#replay")`)
	tab.Click("#replay")
	tab.AwaitText("The replay is queued")
	tab.Click("[name=id]")
	tab.Click("#discard-many summary")
	tab.Screenshot("console-discard-many")
	tab.Click("#discard-chosen")
	tab.AwaitText("1 done, 0 refused")
	if left := stacktest.Must(s.api.DeadLetters(t.Context()))(t); len(left) > 0 {
		t.Errorf("dead letters are left: %+v", left)
	}
}

// stop is a page, and something on it that reads the same in both languages.
type stop struct{ name, path, shows string }

func (s *teaShop) tour(t *testing.T) {
	s.visit(t, []stop{
		{"overview", "", underpaidOrder},
		{"orders", "/orders?created_from=2000-01-01", unpaidOrder},
		{"refunds", "/refunds", "One tin dented"},
		{"search", "/search?q=" + buyer, "¥1,288.00"},
		{"orderless", "/search?q=" + orderless, "¥88.00"},
		{"order", "/orders/" + paidOrder, "One tin dented"},
		{"refused", "/orders/" + refusedOrder, "unknown sku <tea-412>"},
		{"refund", "/orders/" + paidOrder + "/refund?refund_no=R2&amount=50&reason=" + url.QueryEscape(strings.Repeat("茶叶罐凹陷", 6)), "¥1,109.20"},
		{"refund-refused", "/orders/" + paidOrder + "/refund?refund_no=R2&amount=5000", "¥1,159.20"},
		{"cases", "/cases", "POS-77121"},
		{"case", "/cases/" + stacktest.Must(s.api.Cases(t.Context(), url.Values{"order_no": {underpaidOrder}}))(t)[0].ID, "¥188.00"},
		{"dead-letters", "/dead-letters", discardedOrder},
		{"dead-letter", "/dead-letters/" + stacktest.Must(s.api.DeadLetters(t.Context()))(t)[0].ID, "HTTP 422"},
		{"month", "/reconciliation", string(s.yesterday)},
		{"day", "/reconciliation/" + string(s.yesterday), "POS-77122"},
		{"audit", "/audit", "¥128.80"},
	})
}

// visit opens each page, which must show what it is for and fit the screen. For pictures it does so on more screens.
func (s *teaShop) visit(t *testing.T, pages []stop) {
	// A tablet is about the narrowest screen that has the menu beside its tables.
	screens := [][2]string{{"phone", "zh"}, {"tablet", "en"}}
	if os.Getenv("SCREENSHOTS") != "" {
		screens = append(screens, [2]string{"phone", "en"}, [2]string{"desktop", "zh"}, [2]string{"desktop", "en"})
	}
	for _, each := range screens {
		screen, visitor := each[0], Visitor{Phone: each[0] == "phone", Language: each[1]}
		tab := s.Open(t, s.console(""), visitor)
		tab.Fill("#key", s.stack.Info.OperatorKey+"\r")
		tab.Await(`!document.getElementById("key") && document.readyState === "complete"`)
		if !visitor.Phone {
			tab.Resize(map[string]int64{"tablet": 900, "desktop": 1280}[screen], 750)
		}
		for _, page := range pages {
			tab.Go(s.console(page.path))
			tab.AwaitText(page.shows)
			tab.Screenshot(fmt.Sprintf("console-%s-%s-%s", screen, visitor.Language, page.name))
			if !Eval[bool](tab, fitsScreen) {
				t.Errorf("the %s page is too wide for a %s", page.name, screen)
			}
		}
	}
}

const fitsScreen = `[document.documentElement, ...document.querySelectorAll("aside nav, .card:not(details:not([open]) *)")].every(e => e.scrollWidth <= e.clientWidth)`
