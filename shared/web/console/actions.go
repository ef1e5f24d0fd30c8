package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/wire"
)

// ending is returned by an action that words its own outcome, and may lead to another page than its form named.
type ending struct {
	flash
	page string
}

func (e ending) Error() string { return e.Key }

// action carries out a form once, however often it is sent, and goes back to a page that says how it went.
func action(done string, act handler) handler {
	return func(req *request) error {
		ctx, store, form := req.r.Context(), req.App.Engine.Store, apikeys.Hash(req.r.URL.Path+" "+req.field("once"))
		req.done = done
		err := req.session.UseForm(ctx, store, form)
		first := err == nil
		if errors.Is(err, engine.ErrDuplicate) {
			err = ending{flash: req.outcomeOfFirst(form)}
		} else if first {
			err = act(req)
		}
		if payment.IsKind(err, payment.Forbidden) {
			return err
		}
		end, worded := errors.AsType[ending](err)
		if err == nil {
			end.Key = req.done
		} else if !worded {
			_, end.flash = req.explain(err)
		}
		if first {
			if err := req.session.EndForm(ctx, store, form, access.FormOutcome{Message: end.Key, Detail: end.Detail}); err != nil {
				req.Log.WarnContext(ctx, "a form's outcome was not kept", telemetry.Error(err))
			}
		}
		req.setFlash(end.flash)
		return req.redirect(cmp.Or(end.page, req.field("back")))
	}
}

// outcomeOfFirst waits for what came of a form's first sending. After a double click, a browser shows only the second answer.
func (req *request) outcomeOfFirst(form string) flash {
	const looks, gap = 40, 200 * time.Millisecond
	ctx, e := req.r.Context(), req.App.Engine
	for range looks {
		outcome, err := req.session.OutcomeOf(ctx, e.Store, form)
		if outcome.Message != "" {
			return flash{outcome.Message, strings.TrimSpace(req.text("done.repeated") + " " + outcome.Detail)}
		}
		if err != nil || e.Scheduler.Pause(ctx, gap) != nil {
			break
		}
	}
	return flash{Key: "problem.repeated"}
}

func (req *request) orderNo() string { return req.r.PathValue("order_no") }

func (req *request) sync() error {
	before, err := req.App.Orders.Get(req.r.Context(), req.user.Merchant, req.orderNo())
	if err != nil && !payment.IsKind(err, payment.NotFound) { // Sync audits that refusal
		return err
	}
	after, err := req.App.Payments.Sync(req.r.Context(), req.user.Caller, req.orderNo())
	if len(after.Payments) == 0 {
		req.done = "done.sync_nothing"
	} else if !sameStanding(wire.OrderOf(&before), wire.OrderOf(&after)) {
		req.done = "done.sync_news"
	}
	return err
}

// sameStanding compares what a channel's answer can change on the page. An order's version moves on without any news.
func sameStanding(a, b wire.Order) bool {
	return a.Status == b.Status &&
		slices.EqualFunc(a.Refunds, b.Refunds, func(a, b wire.Refund) bool { return a.Status == b.Status }) &&
		slices.EqualFunc(a.Payments, b.Payments, func(a, b wire.Payment) bool {
			return a.Status == b.Status && a.Closing == b.Closing && a.RefundedElsewhere == b.RefundedElsewhere
		})
}

func (req *request) closeOrder() error {
	_, err := req.App.Orders.Close(req.r.Context(), req.user.Caller, req.orderNo())
	return err
}

func (req *request) resolve() error {
	command := payment.ResolveCase{ID: req.r.PathValue("id"), Choice: payment.CaseAction(req.field("action")), Note: req.field("note")}
	switch command.Choice {
	case payment.ActionRefund:
		req.done = "done.refund"
	case payment.ActionWithdraw:
		req.done = "done.withdraw"
	default:
	}
	_, err := req.App.Cases.Resolve(req.r.Context(), req.user.Caller, command)
	return err
}

func (req *request) resend() error {
	_, err := req.App.Dispatcher.Resend(req.r.Context(), req.user.Caller, req.r.PathValue("id"), wire.Resend{})
	return err
}

func (req *request) reconcile() error {
	bills, err := req.billsAt(req.field("channel"))
	if err == nil {
		_, err = req.App.Days.Reconcile(req.r.Context(), req.user.Caller, wire.StartReconciliation{Channel: bills.Channel, Date: req.r.PathValue("date")})
	}
	return err
}
