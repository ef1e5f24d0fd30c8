package wire

import (
	"time"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// ReconciliationStatus is the state of a day's latest run.
type ReconciliationStatus string

// A run waits while the bill is not ready or the channel is down. It fails on a bill that it must refuse, or that stays missing.
const (
	ReconciliationWaiting  ReconciliationStatus = "WAITING"
	ReconciliationRunning  ReconciliationStatus = "RUNNING"
	ReconciliationFinished ReconciliationStatus = "FINISHED"
	ReconciliationFailed   ReconciliationStatus = "FAILED"
)

// Reconciliation is one day at one channel. Report is that of the last run to finish, whatever a later run is doing,
// except that a file's never takes the place of one of the channel's bill.
type Reconciliation struct {
	Date     payment.Date         `json:"date"`
	Channel  payment.Channel      `json:"channel,omitzero"`
	Status   ReconciliationStatus `json:"status"`
	Message  string               `json:"message,omitzero"`
	Progress *Progress            `json:"progress,omitzero"`
	Report   *Report              `json:"report"`
	// FileReport is that of a file which was run after the channel's bill.
	FileReport *Report `json:"file_report,omitzero"`
}

// Progress says how far a run is.
type Progress struct {
	Step        string `json:"step"`
	RowsMatched int    `json:"rows_matched"`
	Rows        int    `json:"rows"`
	// Asked counts the rows that the channel has been asked about.
	Asked int `json:"asked"`
}

// The sources of a report.
const (
	SourceChannel = "channel"
	SourceFile    = "file"
)

// Report is the result of one run.
type Report struct {
	Source string `json:"source"`
	// Complete is false for a bill of payments or refunds alone, for one taken before its day was over, and when
	// the channel has no bill for money that the books hold.
	Complete   bool          `json:"complete"`
	StartedBy  payment.Actor `json:"started_by"`
	FinishedAt time.Time     `json:"finished_at"`
	// Original is the bill's key in the stack's bucket. A day on which the channel saw nothing has none.
	Original string      `json:"original,omitzero"`
	Bill     Money       `json:"bill"`
	Ours     bill.Counts `json:"ours"`
	// ChecksFulfilment says whether paid orders were expected to be fulfilled.
	ChecksFulfilment bool             `json:"checks_fulfillment"`
	Counts           DifferenceCounts `json:"counts"`
	// Reviewed counts those of the unresolved differences whose case has been resolved since.
	Reviewed int `json:"reviewed,omitzero"`
	// CaseID is the one case that stands for all differences on a day with too many for a case each.
	CaseID string `json:"case_id,omitzero"`
	// Differences are the first of them. NextCursor leads to the rest.
	Differences []bill.Difference `json:"differences"`
	NextCursor  *string           `json:"next_cursor"`
}

// ToReview counts the differences whose case is still open.
func (r *Report) ToReview() int { return r.Counts.Unresolved - r.Reviewed }

// Gap is how far the bill's payments and refunds are above ours and the skipped rows together. Failed refunds are left out.
// A day with no difference can have one: a row near midnight, for instance, may be in the books of the day beside it.
func (r *Report) Gap() (payments, refunds payment.Fen) {
	return r.Bill.Payments.Amount - r.Ours.SkippedPayments.Amount - r.Ours.Payments.Amount,
		r.Bill.Refunds.Amount - r.Bill.FailedRefunds.Amount - r.Ours.SkippedRefunds.Amount - r.Ours.Refunds.Amount
}

// Agrees reports whether there was a bill, every row of it matched, and its totals are those of the books.
func (r *Report) Agrees() bool {
	payments, refunds := r.Gap()
	return r.Original != "" && r.Counts.Unresolved == 0 && len(r.Ours.Skipped) == 0 && payments == 0 && refunds == 0
}

// Money is what a bill, or a month of bills, adds up to.
type Money struct {
	Payments bill.Tally `json:"payments"`
	Refunds  bill.Tally `json:"refunds"`
	// FailedRefunds are those of Refunds whose money came back.
	FailedRefunds bill.Tally  `json:"failed_refunds"`
	Fees          payment.Fen `json:"fees"`
	// Net is payments less fees and the refunds that did not fail. Settled also leaves out coupons that nobody funded, so it is what the channel pays.
	Net     payment.Fen `json:"net"`
	Settled payment.Fen `json:"settled"`
}

// MoneyOf rounds the fees once, after they are summed.
func MoneyOf(t bill.Totals) Money {
	fees := t.Fees.Fen()
	return Money{
		Payments: t.Payments, Refunds: t.Refunds, FailedRefunds: t.Failed, Fees: fees,
		Net: t.Payments.Amount - t.Refunds.Amount + t.Failed.Amount - fees, Settled: t.Settled + t.Returned - fees,
	}
}

// DifferenceCounts count a day's differences. They are stored and shown in this form.
type DifferenceCounts struct {
	Repaired   int                         `json:"repaired"`
	Unresolved int                         `json:"unresolved"`
	ByKind     map[bill.DifferenceKind]int `json:"by_kind"`
}

// Month adds up one channel's days of a month that have a complete report.
type Month struct {
	Month   string          `json:"month"`
	Channel payment.Channel `json:"channel"`
	Money
	Days []MonthDay `json:"days"`
	// UnreconciledDays are the days so far that the figures leave out: from the account's first, and earlier ones that may hold its money.
	UnreconciledDays []payment.Date `json:"unreconciled_days"`
	// OpenCases counts every case that is open now.
	OpenCases int `json:"open_cases"`
}

// MonthDay is one day of a Month.
type MonthDay struct {
	Date payment.Date `json:"date"`
	Money
	Counts   DifferenceCounts `json:"counts"`
	Reviewed int              `json:"reviewed,omitzero"`
}

// ToReview counts the differences whose case is still open.
func (d MonthDay) ToReview() int { return d.Counts.Unresolved - d.Reviewed }

// BillLine is one row of a day's bill, with what we hold of it now.
type BillLine struct {
	Line int       `json:"line"`
	At   time.Time `json:"at"`
	// Type is payment, refund or reversal.
	Type          string      `json:"type"`
	AppID         string      `json:"appid"`
	OutTradeNo    string      `json:"out_trade_no"`
	TransactionID string      `json:"transaction_id"`
	OutRefundNo   string      `json:"out_refund_no,omitzero"`
	RefundID      string      `json:"refund_id,omitzero"`
	Amount        payment.Fen `json:"amount"`
	// Coupons is the part of Amount that nobody funded.
	Coupons payment.Fen `json:"coupons,omitzero"`
	Fee     payment.Fen `json:"fee"`
	// RefundStatus is ours if we hold the refund, and otherwise the bill's.
	RefundStatus payment.RefundStatus `json:"refund_status,omitzero"`
	OrderNo      string               `json:"order_no,omitzero"`
	// Failed means that the row is among its day's failed refunds.
	Failed   bool      `json:"failed,omitzero"`
	Recorded bool      `json:"recorded"`
	Skipped  bill.Skip `json:"skipped,omitzero"`
}

// StartReconciliation is the body of POST /v1/reconciliations.
type StartReconciliation struct {
	Date string `json:"date"`
	// Channel is WeChat Pay unless given.
	Channel payment.Channel `json:"channel,omitzero"`
	// File lists the uploaded pieces of a bill, in order. With none, the bill is downloaded from the channel.
	File     []string `json:"file,omitzero"`
	Encoding string   `json:"encoding,omitzero"`
	// Import records another system's trades on a day before the account's first.
	Import bool `json:"import,omitzero"`
}

// Upload is the answer of POST /v1/uploads.
type Upload struct {
	ID string `json:"id"`
}
