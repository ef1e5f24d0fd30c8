package bill

import (
	"cmp"
	"fmt"
	"time"

	"daozhang/shared/rules/payment"
)

// DifferenceKind says how the bill, our books and the merchant's fulfilment disagree.
type DifferenceKind string

// The kinds of difference.
const (
	MissingHere       DifferenceKind = "missing_here"
	MissingFromBill   DifferenceKind = "missing_from_bill"
	AmountDiffers     DifferenceKind = "amount_differs"
	StatusDiffers     DifferenceKind = "status_differs"
	DayDiffers        DifferenceKind = "day_differs"
	Duplicate         DifferenceKind = "duplicate"
	Unfulfilled       DifferenceKind = "unfulfilled"
	FulfilledUnpaid   DifferenceKind = DifferenceKind(payment.EntryFulfilledUnpaid)
	FulfilledRefunded DifferenceKind = DifferenceKind(payment.EntryFulfilledRefunded)
)

// Difference is one disagreement. It is stored and shown in this form.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Repaired means that we had missed it, and the channel has since confirmed it. Anything else has a case.
	Repaired bool   `json:"repaired"`
	CaseID   string `json:"case_id,omitzero"`
	// CaseResolved is looked up when the difference is shown, and is never stored.
	CaseResolved  bool         `json:"case_resolved,omitzero"`
	At            time.Time    `json:"at"`
	OrderNo       string       `json:"order_no,omitzero"`
	OutTradeNo    string       `json:"out_trade_no,omitzero"`
	TransactionID string       `json:"transaction_id,omitzero"`
	OutRefundNo   string       `json:"out_refund_no,omitzero"`
	RefundID      string       `json:"refund_id,omitzero"`
	BillLine      int          `json:"bill_line,omitzero"`
	BillAmount    *payment.Fen `json:"bill_amount"`
	// OurAmount is nil if we hold nothing, or hold it in another currency.
	OurAmount *payment.Fen `json:"our_amount"`
}

// differenceOf describes what either side holds. One of row and entry may be nil.
func differenceOf(kind DifferenceKind, row *Row, entry *payment.Entry) Difference {
	d := Difference{Kind: kind}
	if entry != nil {
		d.At, d.OrderNo, d.OutTradeNo, d.OutRefundNo = entry.At.In(payment.ChinaTime), entry.OrderNo, entry.TradeNo, entry.OutRefundNo
		if inYuan(entry) {
			d.OurAmount = new(entry.Amount)
		}
		switch entry.Kind {
		case payment.EntryPayment:
			d.TransactionID = entry.ID
		case payment.EntryRefund:
			d.RefundID = entry.ID
		case payment.EntryFulfilledUnpaid, payment.EntryFulfilledRefunded, payment.EntryRefundNo:
		}
	}
	if row != nil {
		d.At, d.BillLine, d.BillAmount = time.Unix(row.At, 0).In(payment.ChinaTime), row.Line, new(row.Amount)
		// Our own numbers come first, so that an edited file cannot put another trade's on an order's case.
		d.OutTradeNo, d.OutRefundNo = cmp.Or(d.OutTradeNo, row.TradeNo), cmp.Or(d.OutRefundNo, row.OutRefundNo)
		d.TransactionID, d.RefundID = row.TransactionID, row.RefundID
	}
	return d
}

// Subject is the same whenever, and from whichever file, the same difference is found again.
func (d *Difference) Subject() string {
	switch {
	case d.RefundID != "":
		return fmt.Sprintf("%s refund %s", d.Kind, d.RefundID)
	case d.TransactionID != "":
		return fmt.Sprintf("%s payment %s", d.Kind, d.TransactionID)
	}
	return string(d.Kind)
}

// Amount is the yuan in question, which is zero if neither side has any.
func (d *Difference) Amount() payment.Fen {
	return *cmp.Or(d.OurAmount, d.BillAmount, new(payment.Fen))
}

// Explain says in a sentence what is wrong.
func (d *Difference) Explain() string {
	what := "payment " + d.TransactionID
	if d.RefundID != "" {
		what = "refund " + d.RefundID
	}
	switch d.Kind {
	case MissingHere:
		if d.Repaired {
			return what + " was missed; the channel confirmed it and it is now recorded"
		}
		return what + " is in the bill, and the channel has not confirmed it"
	case MissingFromBill:
		if d.OurAmount == nil {
			return what + " is recorded here in another currency, and is not in the bill"
		}
		return what + " is recorded here and is not in the bill"
	case AmountDiffers:
		if d.OurAmount == nil {
			return fmt.Sprintf("%s is %s yuan in the bill and in another currency here", what, d.BillAmount.Yuan())
		}
		return fmt.Sprintf("%s is %s yuan in the bill and %s here", what, d.BillAmount.Yuan(), d.OurAmount.Yuan())
	case StatusDiffers:
		return what + " succeeded on one side and failed on the other"
	case DayDiffers:
		return what + " is recorded here under another day"
	case Duplicate:
		if d.BillLine == 0 {
			return what + " paid an order that was already paid"
		}
		return what + " is in the bill more than once"
	case Unfulfilled:
		return "the order is paid, and its fulfilment has not been confirmed"
	case FulfilledUnpaid:
		return "the order was fulfilled and is not paid"
	case FulfilledRefunded:
		return "the order was fulfilled and has been refunded in full"
	}
	return string(d.Kind)
}
