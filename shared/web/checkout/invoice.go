package checkout

import (
	"errors"
	"net/http"

	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
)

// invoice leads to the page of the order that pays an invoice, or says why there is nothing to pay.
// Its link may be passed on to whoever pays, so it never leads to the subscription's page.
func (s *Server) invoice(w http.ResponseWriter, r *http.Request) error {
	invoice, err := s.Subscriptions.InvoiceByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	order, err := s.Subscriptions.Checkout(r.Context(), &invoice)
	if err == nil {
		redirect(w, r, inLanguageAsked(r, order.CheckoutURL))
		return nil
	}
	text := wordings[s.language(w, r)]
	refusal, refused := errors.AsType[*payment.Error](err)
	if !refused || text.Billing.NotPayable[refusal.Code] == (message{}) {
		return err
	}
	if refusal.Code == "charge_in_progress" {
		w.Header().Set("Refresh", "15")
	}
	page := frameOf(text, s.shopOf(r.Context(), invoice.Merchant), text.Title)
	page.About = invoice.Lines[0].Description + " · ¥" + webpage.Grouped(invoice.Amount)
	return page.say(w, http.StatusOK, text.Billing.NotPayable[refusal.Code])
}

// inLanguageAsked hands the request's lang parameter on to url, which has no query.
func inLanguageAsked(r *http.Request, url string) string {
	if r.URL.Query().Has("lang") {
		return url + "?lang=" + string(webpage.LanguageOf(r, ""))
	}
	return url
}
