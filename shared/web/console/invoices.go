package console

import (
	"net/http"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/rules/billing"
	"daozhang/shared/wire"
)

func (req *request) invoiceList() error {
	filter := subscriptions.InvoiceFilter{SubscriptionNo: req.param("subscription_no"), Status: req.param("status")}
	list, err := req.App.Subscriptions.ListInvoices(req.r.Context(), req.user.Merchant, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "invoice-list", "invoices", listView[wire.Invoice, billing.InvoiceStatus]{List: list, Statuses: billing.InvoiceStatuses})
}

type invoiceView struct {
	wire.Invoice
	// Events are those behind the line whose meter was asked for.
	Events wire.List[wire.UsageEvent]
}

func (req *request) invoice() error {
	found, err := req.App.Subscriptions.Invoice(req.r.Context(), req.user.Merchant, req.r.PathValue("id"))
	view := invoiceView{Invoice: wire.InvoiceOf(&found)}
	if meter := req.param("meter"); err == nil && meter != "" {
		view.Events, err = req.App.Usage.Behind(req.r.Context(), &found, meter, req.pageAsked())
	}
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "invoice", "invoice", view)
}

func (req *request) voidInvoice() error {
	_, err := req.App.Subscriptions.Void(req.r.Context(), req.user.Caller, req.r.PathValue("id"))
	return err
}
