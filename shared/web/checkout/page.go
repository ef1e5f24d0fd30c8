package checkout

import (
	_ "embed"
	"net/http"
	"slices"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	// WeChat's browser talks to its app through hidden frames with these schemes.
	checkoutLayout = layoutOf(markup, style, script, "form-action 'none'; frame-src weixin: weixinping: weixinpreinject:")
)

// page fills page.html.
type page struct {
	frame
	Order *pageOrder
}

// pageOrder is all that the template can see of an order. Times are in milliseconds.
type pageOrder struct {
	Offer
	Browser Browser
	// Worded are the channels whose words the page may need.
	Worded  []payment.Channel
	Buttons []button
	// AtOnce is the channel to open without a tap.
	AtOnce payment.Channel
	// WithCode are the channels that can give a QR code, and BetterInBrowser those whose code the phone's own browser would improve on.
	WithCode        []payment.Channel
	BetterInBrowser map[payment.Channel]bool
	// Taps means that some channel has a button in this browser.
	Taps, SignInFailed bool

	Yuan, Description, ReturnURL     string
	TimeLeft, FirstPoll, LongestPoll int64
}

// button picks a channel, or says how to open the page where that channel works.
type button struct {
	Channel      payment.Channel
	NeedsBrowser bool
}

func (s *Server) page(w http.ResponseWriter, r *http.Request) error {
	v, err := s.view(r, s.Payments.Checkout)
	if err != nil {
		return err
	}
	language := s.language(w, r)
	if v.needsSignIn() && mayBeginSignIn(r) {
		s.beginSignIn(w, r, v)
		return nil
	}
	offer, err := v.offer(nil, language)
	if err != nil {
		return err
	}
	offer.Channel = v.shown()
	order := &pageOrder{
		Offer: offer, Browser: v.browser, Worded: inOrder(append([]payment.Channel{offer.Channel}, v.offered...)),
		BetterInBrowser: map[payment.Channel]bool{}, SignInFailed: v.needsSignIn(),
		Yuan: webpage.Grouped(v.order.Amount), Description: v.order.Description, ReturnURL: v.order.ReturnURL,
		TimeLeft: v.order.ExpiresAt.Sub(v.now).Milliseconds(), FirstPoll: FirstPollGap.Milliseconds(), LongestPoll: LongestPollGap.Milliseconds(),
	}
	for _, request := range v.in(wantsCode).workable() {
		order.WithCode = append(order.WithCode, request.Method.Channel())
	}
	for _, name := range v.offered {
		order.BetterInBrowser[name], order.Taps = v.betterInBrowser(name), order.Taps || v.tapsAt(name)
		if slices.ContainsFunc(v.workable(), func(r payment.Request) bool { return r.Method.Channel() == name }) || v.needsBrowser(name) {
			order.Buttons = append(order.Buttons, button{name, v.needsBrowser(name)})
		}
	}
	if v.browser == InAlipay && v.next(alipay.Name, nil) != nil {
		order.AtOnce = alipay.Name
	}
	text := wordings[language]
	content := page{frameOf(text, v.shop, text.titleFor(order.Worded)), order}
	if content.Subtitle = " ¥" + order.Yuan; len(order.Worded) == 1 {
		content.Accent = order.Channel
	}
	return webpage.Write(w, http.StatusOK, checkoutLayout.headers(text), checkoutLayout.Template, content)
}
