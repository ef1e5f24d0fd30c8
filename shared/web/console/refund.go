package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// refundForm is a refund as a person typed it.
type refundForm struct {
	// No is fixed before an amount is typed, so that going back and confirming again is the same refund.
	No, Amount, Reason string
	OrderNo, PaidIn    string
	Refundable         payment.Fen
	Problem            *flash
}

func (req *request) newRefundForm(order *payment.Order) refundForm {
	form := refundForm{No: "console-" + req.App.Engine.Random()[:payment.IDLength], OrderNo: order.No, PaidIn: payment.CNY}
	// A stored order may have been credited with a payment that is not in yuan.
	if credited := order.Credited(); credited != nil {
		form.PaidIn, form.Refundable = credited.Currency(), order.Refundable(credited)
	}
	form.Amount = form.Refundable.Yuan()
	return form
}

func refundOf(field func(string) string) (payment.RequestRefund, error) {
	amount, err := payment.ParseYuan("amount", strings.TrimSpace(field("amount")))
	if err != nil {
		err = &payment.Error{Kind: payment.Invalid, Code: "bad_amount"}
	}
	return payment.RequestRefund{No: field("refund_no"), Amount: amount, Reason: field("reason")}, err
}

type refundView struct {
	Order   wire.Order
	Request payment.RequestRefund
	Left    payment.Fen
	PaidIn  string
	// Sent is the reason as the channel will get it.
	Sent string
}

// confirmRefund asks only about a refund that the rules would take now. Any other goes back to its form, as it was typed.
func (req *request) confirmRefund() error {
	if err := req.user.RequireRefunds(); err != nil {
		return err
	}
	order, err := req.App.Orders.Get(req.r.Context(), req.user.Merchant, req.orderNo())
	if err != nil {
		return err
	}
	var after payment.Order
	refund, err := refundOf(req.param)
	if err == nil {
		after, err = req.dryRun(order, refund)
	}
	switch {
	case err != nil || req.param("change") != "":
		return req.retypeRefund(&order, err)
	case len(after.Refunds) == len(order.Refunds):
		req.setFlash(flash{Key: "done.refund_known"})
		return req.redirect(orderPath(order.No))
	}
	paid := order.Credited()
	req.noteChannels([]payment.Payment{*paid})
	client, err := req.App.Payments.Channels.Client(order.Merchant, paid.Trade.Channel)
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "refund", "refund", refundView{
		wire.OrderOf(&order), refund, wire.OrderOf(&after).AmountRefundable, paid.Currency(), client.PrepareRefund(refund.Reason).Reason,
	})
}

func (req *request) retypeRefund(order *payment.Order, refused error) error {
	form := req.newRefundForm(order)
	form.Amount, form.Reason = req.param("amount"), req.param("reason")
	if refused != nil {
		_, problem := req.explain(refused)
		if form.Problem = &problem; inOwnWords(refused) {
			problem.Detail = ""
		}
	}
	if refusal, is := errors.AsType[*payment.Error](refused); !is || refusal.Code != "refund_no_in_use" && refusal.Field != "refund_no" {
		form.No = req.param("refund_no")
	}
	return show(req, http.StatusOK, "refund-again", "refund", form)
}

// inOwnWords reports whether err is a refusal that the form explains in full, where the API's words would be in English and in fen.
func inOwnWords(err error) bool {
	refusal, is := errors.AsType[*payment.Error](err)
	if !is {
		return false
	}
	switch refusal.Code {
	case "refund_exceeds_payment", "refund_no_in_use", "too_many_refunds", "order_not_paid":
		return true
	}
	return refusal.Field == "amount"
}

// refundsLeft words the key's daily limit. It is empty if that cannot be read, since the refusal says enough.
func (req *request) refundsLeft() string {
	left, err := access.RefundsLeft(req.r.Context(), req.App.Engine, req.user.Caller)
	if err != nil {
		return ""
	}
	return req.text("refund.limit", yuan(*req.user.RefundLimit), yuan(left))
}

func (req *request) refund() error {
	refund, err := refundOf(req.field)
	if err = cmp.Or(req.user.RequireRefunds(), err); err == nil {
		_, err = req.App.Refunds.Request(req.r.Context(), req.user.Caller, req.orderNo(), refund)
	}
	typed := url.Values{"refund_no": {refund.No}, "amount": {req.field("amount")}, "reason": {refund.Reason}}
	switch {
	case inOwnWords(err):
		// The order has changed since the refund was reviewed. Reviewing it again says how.
		return ending{flash{Key: "problem.refused"}, req.r.URL.Path + "?" + typed.Encode()}
	case payment.IsKind(err, payment.Conflict):
		_, problem := req.explain(err)
		return ending{problem, req.r.URL.Path + "?change=1&" + typed.Encode()}
	}
	return err
}
