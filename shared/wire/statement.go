package wire

import (
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// Statement is one month of the merchant's balance at one channel, from its fund-flow bills.
// OpeningBalance + Takings - Refunds - Fees - Withdrawals + Other + Unexplained = ClosingBalance.
type Statement struct {
	Month   string          `json:"month"`
	Channel payment.Channel `json:"channel"`
	// From and To are the first and last days that are covered: those of the account whose bills are due. There may be none.
	From payment.Date `json:"from,omitzero"`
	To   payment.Date `json:"to,omitzero"`
	// Complete means that To is the month's last day, and no day is missing.
	Complete bool `json:"complete"`
	// The balances are nil if no bill states one. With days missing, they are those of the first and last bills that are here.
	OpeningBalance *payment.Fen `json:"opening_balance"`
	bill.Flow
	// Unexplained is the change in the balance that no row accounts for. It comes from MissingDays or Breaks.
	Unexplained    payment.Fen  `json:"unexplained"`
	ClosingBalance *payment.Fen `json:"closing_balance"`

	// WithdrawalList is oldest first. It is shorter than Withdrawals.Count if a day had more than bill.MaxWithdrawals.
	WithdrawalList []bill.Withdrawal `json:"withdrawal_list"`
	OtherTypes     []bill.OtherType  `json:"other_types"`
	// Days are those on which money moved, at the channel or by its trade bill, oldest first.
	Days        []StatementDay  `json:"days"`
	MissingDays []MissingDay    `json:"missing_days"`
	Breaks      []BalanceBreak  `json:"breaks"`
	TradeBills  TradeComparison `json:"trade_bills"`
}

// Sound reports whether every day so far is here, and the balances follow from each other.
func (s Statement) Sound() bool { return len(s.MissingDays)+len(s.Breaks) == 0 }

// StatementDay is one day of a Statement.
type StatementDay struct {
	Date           payment.Date `json:"date"`
	OpeningBalance *payment.Fen `json:"opening_balance"`
	bill.Flow
	ClosingBalance *payment.Fen `json:"closing_balance"`
	// Difference is takings less refunds and fees, less what the day's trade bill settled. It is nil if the day is not reconciled.
	Difference *payment.Fen `json:"difference"`
	// Original is the bill's key in the stack's bucket.
	Original string `json:"original,omitzero"`
}

// MissingReason says why a day's fund-flow bill is not here.
type MissingReason string

// A bill is asked for again while the channel keeps it, so each of these may pass.
const (
	MissingNotFetched MissingReason = "not_fetched"
	MissingNotGiven   MissingReason = "not_given"
	MissingUnreadable MissingReason = "unreadable"
	MissingNotOffered MissingReason = "not_offered"
)

// MissingDay is a day that a Statement leaves out.
type MissingDay struct {
	Date    payment.Date  `json:"date"`
	Reason  MissingReason `json:"reason"`
	Message string        `json:"message,omitzero"`
}

// BalanceBreak is a day that does not open with the balance that the one before it closed with.
// Within means instead that its own rows do not follow from each other, and the two figures are then of its close.
type BalanceBreak struct {
	Date     payment.Date `json:"date"`
	Within   bool         `json:"within"`
	Expected payment.Fen  `json:"expected"`
	Found    payment.Fen  `json:"found"`
}

// TradeComparison sets a Statement beside the trade bills, over the days that have both bills.
type TradeComparison struct {
	Days int `json:"days"`
	// Traded is those days' takings less refunds and fees, and Settled is what their trade bills settled.
	Traded     payment.Fen `json:"traded"`
	Settled    payment.Fen `json:"settled"`
	Difference payment.Fen `json:"difference"`
	// UnreconciledDays have a fund-flow bill and no complete report, and so are not compared.
	UnreconciledDays []payment.Date `json:"unreconciled_days"`
}
