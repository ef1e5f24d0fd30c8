package bill

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
)

// DifferenceKind says how the bill, our books and what was granted disagree.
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
	GrantMissing      DifferenceKind = "grant_missing"
	GrantDiffers      DifferenceKind = "grant_differs"
	GrantUnpaid       DifferenceKind = "grant_unpaid"
	GrantDuplicate    DifferenceKind = "grant_duplicate"
	InvoiceUnpaid     DifferenceKind = "invoice_unpaid"
	InvoiceDiffers    DifferenceKind = "invoice_differs"
	InvoiceDuplicate  DifferenceKind = "invoice_duplicate"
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
	InvoiceID string       `json:"invoice_id,omitzero"`
	// InvoiceAmount is set where the payment is for another amount.
	InvoiceAmount payment.Fen `json:"invoice_amount,omitzero"`
	// CreditsBought and CreditsGranted are set on a difference about a grant.
	CreditsBought  int64 `json:"credits_bought,omitzero"`
	CreditsGranted int64 `json:"credits_granted,omitzero"`
}

// sortDifferences puts them in the order of the bill's lines, after those that have none.
func sortDifferences(differences []Difference) {
	slices.SortFunc(differences, func(a, b Difference) int {
		if a.BillLine != b.BillLine {
			return a.BillLine - b.BillLine
		}
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.OrderNo, b.OrderNo),
			cmp.Compare(a.TransactionID+a.RefundID, b.TransactionID+b.RefundID), cmp.Compare(a.CreditsGranted, b.CreditsGranted))
	})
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
			d.TransactionID, d.InvoiceID = entry.ID, entry.Buys.Invoice
		case payment.EntryRefund:
			d.RefundID = entry.ID
		case payment.EntryGrant:
			d.OurAmount, d.CreditsGranted = nil, int64(entry.Amount)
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
	case d.Kind == GrantUnpaid || d.Kind == GrantDuplicate:
		return fmt.Sprintf("%s order %s", d.Kind, d.OrderNo)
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
		if d.InvoiceID != "" {
			return fmt.Sprintf("invoice %s is paid, and its fulfilment has not been confirmed", d.InvoiceID)
		}
		return "the order is paid, and its fulfilment has not been confirmed"
	case FulfilledUnpaid:
		return "the order was fulfilled and is not paid"
	case FulfilledRefunded:
		return "the order was fulfilled and has been refunded in full"
	case GrantMissing:
		return fmt.Sprintf("%s bought %d credits, and their grant is missing", what, d.CreditsBought)
	case GrantDiffers:
		return fmt.Sprintf("%s bought %d credits, and %d were granted", what, d.CreditsBought, d.CreditsGranted)
	case GrantUnpaid:
		return fmt.Sprintf("%d credits were granted for order %s, which is not a paid top-up", d.CreditsGranted, d.OrderNo)
	case GrantDuplicate:
		return fmt.Sprintf("%d credits were granted for order %s apart from its own grant", d.CreditsGranted, d.OrderNo)
	case InvoiceUnpaid:
		return fmt.Sprintf("%s paid invoice %s, which is not recorded as paid", what, d.InvoiceID)
	case InvoiceDiffers:
		return fmt.Sprintf("%s paid invoice %s, which is for another amount, %s yuan", what, d.InvoiceID, d.InvoiceAmount.Yuan())
	case InvoiceDuplicate:
		return fmt.Sprintf("%s paid invoice %s, which is recorded as paid by another order", what, d.InvoiceID)
	}
	return string(d.Kind)
}
