package devstack

import (
	"context"
	"net/http"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/tools/simkit"
	"daozhang/tools/wechatsim"
)

// allowMandates plays WeChat Pay's approval, and the merchant's settings in its console.
func (s *Stack) allowMandates() error {
	if s.Sub.MchID != "" {
		return nil
	}
	if mode := s.options.WechatMandates; mode != "" {
		s.mandates = wechat.MandateSettings{Mode: wechat.MandateMode(mode), PlanID: wechatsim.SamplePlanID}
	}
	return s.Sim.SetMandateRules(wechatsim.MandateRules{Mode: s.options.WechatMandates, TerminationURL: s.NotifyURL(wechat.Name + "/v2")})
}

// openingSignLink has the buyer open a mandate's link, of which its channel knows nothing until then.
// If that cannot be done, the simulator answers that it has no such mandate.
func (s *Stack) openingSignLink(simulators http.Handler) http.Handler {
	browsers := map[payment.Channel]simkit.Browser{wechat.Name: simkit.WeChat, alipay.Name: simkit.AlipayApp}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, code := r.Context(), r.PathValue("code")
		if id, ours := billing.SubscriptionOfMandate(code); ours {
			subscription, _ := subscriptions.Stored.Get(ctx, s.Store(), subscriptions.Key(id))
			if m := subscription.Mandate; m.Code == code && m.Status == billing.MandatePending && r.PathValue("action") != "cancel" {
				browser := browsers[subscription.Renewal.Channel()]
				s.visit(ctx, browser, s.visit(ctx, browser, subscription.ManageURL()+"/sign"))
			}
		}
		simulators.ServeHTTP(w, r)
	})
}

// visit returns where a page redirects to. It returns nothing if it does not, or cannot be opened.
func (s *Stack) visit(ctx context.Context, browser simkit.Browser, page string) (location string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return ""
	}
	request.Header.Set("User-Agent", browser.UserAgent())
	response, err := s.simClient.Do(request)
	if err != nil {
		return ""
	}
	_ = response.Body.Close()
	return response.Header.Get("Location")
}
