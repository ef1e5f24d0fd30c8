package checkout

import (
	_ "embed"
	"net/http"
	"net/url"
	"strings"
	"time"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/web/httpapi"
	"daozhang/shared/web/webpage"
)

const (
	invoicesPerPage = 12
	// signingCookie holds the token of the subscription for which this browser was sent to sign.
	signingCookie = "daozhang_signing"
)

var (
	//go:embed manage.html
	manageMarkup string
	//go:embed manage.css
	manageStyle string
	//go:embed manage.js
	manageScript string

	manageLayout = layoutOf(manageMarkup, style+manageStyle, manageScript, "form-action 'self'")
)

func managePath(subscription *billing.Subscription) string {
	return billing.ManagePath + subscription.Token
}

func (s *Server) manage(w http.ResponseWriter, r *http.Request) error {
	subscription, err := s.Subscriptions.ByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	return s.writeManagePage(w, r, &subscription, QR{})
}

// writeManagePage leaves out the past invoices or the usage if they cannot be read, so that the buyer can still pay and cancel.
func (s *Server) writeManagePage(w http.ResponseWriter, r *http.Request, subscription *billing.Subscription, code QR) error {
	ctx, language := r.Context(), s.language(w, r)
	text := wordings[language]
	content := managePageOf(subscription, text, s.Payments.Engine.Now())
	content.frame = frameOf(text, s.shopOf(ctx, subscription.Merchant), text.Billing.Title)
	content.Language, content.QR, content.OnPhone = language, code, browserOf(r) != Desktop

	request := engine.PageRequest{Limit: invoicesPerPage, Cursor: r.URL.Query().Get("before")}
	invoices, err := s.Subscriptions.ListInvoices(ctx, subscription.Merchant, subscriptions.InvoiceFilter{SubscriptionNo: subscription.No}, request)
	if payment.IsKind(err, payment.Invalid) {
		redirect(w, r, managePath(subscription))
		return nil
	}
	for _, invoice := range invoices.Data {
		if invoice.Status != billing.InvoiceOpen {
			content.Past = append(content.Past, invoice)
		}
	}
	if content.Older = invoices.NextCursor; err == nil && subscription.Usage.Meters != nil && !subscription.Ended() {
		content.Usage, err = s.Usage.SoFar(ctx, subscription)
	}
	if content.Partial = err != nil; content.Partial {
		s.Log.ErrorContext(ctx, "subscription page shown in part", telemetry.Error(err), telemetry.APIErrors.Count())
	}
	return webpage.Write(w, http.StatusOK, manageLayout.headers(text), manageLayout.Template, content)
}

// manageStatus answers the page's polls with the version, at whose change the page loads again.
func (s *Server) manageStatus(w http.ResponseWriter, r *http.Request) error {
	subscription, err := s.Subscriptions.ByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	if err := s.Subscriptions.Watch(r.Context(), &subscription); err != nil {
		s.Log.WarnContext(r.Context(), "check not hurried", telemetry.Error(err))
	}
	httpapi.WriteJSON(w, http.StatusOK, struct {
		Version int `json:"version"`
	}{subscription.Version})
	return nil
}

func (s *Server) cancel(w http.ResponseWriter, r *http.Request) error {
	subscription, err := s.Subscriptions.ByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	if _, err = s.Subscriptions.Decide(r.Context(), subscription.ID, payment.ActorBuyer, billing.Cancel{By: billing.EndedByBuyer}); err != nil {
		s.Log.ErrorContext(r.Context(), "buyer's cancellation not confirmed", telemetry.Error(err), telemetry.APIErrors.Count())
		return s.sayOf(w, r, &subscription, http.StatusServiceUnavailable, func(text *billingWording) message { return text.NotCanceled })
	}
	http.Redirect(w, r, inLanguageAsked(r, managePath(&subscription)), http.StatusSeeOther)
	return nil
}

func (s *Server) sayOf(w http.ResponseWriter, r *http.Request, subscription *billing.Subscription, status int, problem func(*billingWording) message) error {
	text := wordings[s.language(w, r)]
	page := frameOf(text, s.shopOf(r.Context(), subscription.Merchant), text.Billing.Title)
	page.Back = managePath(subscription)
	return page.say(w, status, problem(text.Billing))
}

// sign leads to the channel's signing page. Where that cannot open, it shows its own address as a QR code for the wallet to scan.
func (s *Server) sign(w http.ResponseWriter, r *http.Request) error {
	subscription, err := s.Subscriptions.ByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	who, wallet := visitorOf(r), subscription.Renewal.Channel()
	inWallet := string(who.browser) == string(wallet) || !strings.HasPrefix(r.UserAgent(), "Mozilla/") && who.browser == Desktop
	language := "?lang=" + string(s.language(w, r))
	// WeChat Pay signs outside WeChat only with this site as the Referer, which a link from a message or another site does not bring.
	needsTap := !inWallet && wallet == wechat.Name && who.browser == Phone && strings.Contains(r.Header.Get("Accept"), "text/html") && !r.URL.Query().Has("agreed")
	switch {
	case !subscription.MaySign() || needsTap:
		redirect(w, r, managePath(&subscription))
		return nil
	case !inWallet && who.browser != Phone:
		code, err := drawQR(subscription.ManageURL() + "/sign" + language)
		if err != nil {
			return err
		}
		return s.writeManagePage(w, r, &subscription, code)
	}
	signURL, err := s.Subscriptions.SignURL(r.Context(), &subscription, channel.Signer{InWallet: inWallet, IP: who.ip, ReturnURL: inLanguageAsked(r, subscription.ManageURL())})
	switch {
	case payment.IsKind(err, payment.Conflict):
		return s.sayOf(w, r, &subscription, http.StatusConflict, func(text *billingWording) message { return text.NoMandate })
	case err != nil:
		s.Log.ErrorContext(r.Context(), "signing not begun", telemetry.Error(err), telemetry.APIErrors.Count())
		return s.sayOf(w, r, &subscription, http.StatusServiceUnavailable, func(text *billingWording) message { return text.NotSigning })
	}
	webpage.Cookies{Path: "/", PlainHTTP: s.PlainHTTP}.Set(w, signingCookie, subscription.Token, time.Hour)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "origin")
	http.Redirect(w, r, signURL, http.StatusFound)
	return nil
}

// backFromSigning serves the site's root, since WeChat Pay returns a buyer to the Referer, and that was only the origin.
func (s *Server) backFromSigning(w http.ResponseWriter, r *http.Request) error {
	if token := webpage.Cookie(r, signingCookie); token != "" {
		redirect(w, r, billing.ManagePath+url.PathEscape(token))
	} else {
		httpapi.WriteError(w, r, payment.Missing("route", r.Method+" "+r.URL.Path))
	}
	return nil
}
