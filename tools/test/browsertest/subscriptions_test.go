package browsertest_test

import (
	"fmt"
	"testing"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestASubscriberSignsAndCancelsAndTheConsoleShowsIt(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}}
	s.stack, s.api = StartStackWith(t, devstack.Options{WechatMandates: wechatsim.NoticeMode})
	plan := stacktest.MonthlyPlan("tea-club", 6800)
	plan.Name, plan.Meters = "茶友会月卡", []billing.Meter{{Name: "cups", Tiers: []billing.Tier{{UpTo: new(int64(10)), Per: 1}, {Amount: 500, Per: 1}}}}
	stacktest.Must(client.Post[wire.Plan](t.Context(), s.api, "/v1/plans", plan))(t)
	subscribe := func(no string, renewal payment.Method) wire.Subscription {
		return stacktest.Must(client.Post[wire.Subscription](t.Context(), s.api, "/v1/subscriptions", wire.CreateSubscription{SubscriptionNo: no, PlanNo: plan.PlanNo, UserID: "u-1042", Renewal: renewal}))(t)
	}
	var last wire.Subscription
	for _, visitor := range []Visitor{{Phone: true, Language: "zh"}, {Language: "en"}} {
		last = subscribe("S-"+visitor.Language, "wechat.mandate")
		tab := s.Open(t, last.ManageURL, visitor)
		look := func(name, condition string) {
			t.Helper()
			tab.Await(fmt.Sprintf(`document.readyState === "complete" && !!document.querySelector(%q)`, condition))
			if tab.Screenshot("manage-" + visitor.Language + "-" + name); !Eval[bool](tab, fitsScreen) {
				t.Errorf("the %s page is too wide", name)
			}
		}
		look("unsigned", "#agree")
		if !visitor.Phone {
			tab.Click("#agree")
			look("code", "#qr")
			wantCode(t, tab, last.ManageURL+"/sign?lang=en")
		}
		// The buyer signs in their wallet, and the page learns of it and of the first charge by itself.
		signed := stacktest.Must(s.api.HTTP.Post(s.stack.Info.SimURL+"/sim/mandates/"+last.Mandate.Code+"/sign", "application/json", nil))(t)
		_ = signed.Body.Close()
		look("active", `[data-status="ACTIVE"] #next`)
		tab.Click("#cancel")
		look("cancelled", `[data-status="CANCELED"]`)
	}

	open := subscribe("S-open", "").OpenInvoices[0].ID
	stacktest.Must(client.Post[wire.Credits](t.Context(), s.api, "/v1/credits/u-1042/grant", wire.MoveCredits{ID: "welcome", Amount: new(int64(500))}))(t)
	s.visit(t, []stop{
		{"subscribers", "", "¥136.00"}, {"subscriptions", "/subscriptions", "S-open"}, {"subscription", "/subscriptions/S-en", last.Mandate.Code},
		{"invoices", "/invoices", open}, {"invoice", "/invoices/" + open, "/invoice/"}, {"plans", "/plans", "cups"}, {"user", "/user?id=u-1042", "+500"},
	})
}
