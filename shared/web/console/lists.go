package console

import (
	"cmp"
	"net/http"
	"slices"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const rowsPerPage = 50

func (req *request) pageAsked() engine.PageRequest {
	return engine.PageRequest{Cursor: req.param("cursor"), Limit: rowsPerPage}
}

func (req *request) cases() error {
	filter := cases.Filter{Status: cmp.Or(payment.CaseStatus(req.param("status")), payment.CaseOpen)}
	list, err := req.App.Cases.List(req.r.Context(), req.user.Caller, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "cases", "nav.cases", list)
}

type caseView struct {
	wire.Case
	// Refund is what refunding would send back.
	Refund payment.Fen
	// Order and Payment are those that the case is about, if any. Channel is empty if it is not known.
	Order   *wire.Order
	Payment *wire.Payment
	Channel payment.Channel
	// Day is set if the case stands for all of that day's differences.
	Day *reconcile.DayKey
}

func (req *request) oneCase() error {
	found, err := req.App.Cases.Get(req.r.Context(), req.user.Caller, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	view := caseView{Case: found}
	if found.OrderNo != "" {
		order, err := req.App.Orders.Get(req.r.Context(), req.user.Merchant, found.OrderNo)
		if err != nil {
			return err
		}
		view.Order = new(wire.OrderOf(&order))
		about := order.Payments
		if c := order.Case(found.ID); c.TradeNo != "" && c.Payment < len(about) && about[c.Payment].Trade.No == c.TradeNo {
			view.Payment, about = &view.Order.Payments[c.Payment], about[c.Payment:c.Payment+1]
		}
		req.noteChannels(about)
		if slices.Contains(found.Actions, payment.ActionRefund) {
			view.Refund = order.Refundable(&order.Payments[order.Case(found.ID).Payment])
		}
	}
	if found.Kind == payment.CaseBillMismatch {
		if view.Day, err = req.App.Days.OfCase(req.r.Context(), req.user.Caller, found.ID); err != nil {
			return err
		}
	}
	if view.Day != nil {
		req.channels = []payment.Channel{view.Day.Channel}
	}
	view.Channel = req.pageChannel()
	return show(req, http.StatusOK, "case", "case", view)
}

// dryRun asks the rules what a command would do, and stores nothing.
func (req *request) dryRun(order payment.Order, command payment.Command) (payment.Order, error) {
	decision, err := payment.Decide(order, command, req.user.Actor, req.App.Orders.Policy, req.App.Engine.Now())
	return decision.Order, err
}
