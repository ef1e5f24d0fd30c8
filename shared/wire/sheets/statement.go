package sheets

import (
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/excelcsv"
)

// StatementLine is a row of a month's statement: a balance, a movement between the two, or a warning about a day.
type StatementLine struct {
	Item            string
	Date            payment.Date
	At              time.Time
	Detail          string
	Count           int
	Amount, Balance *payment.Fen
}

// StatementLines run from the opening balance to the closing one. Their amounts add up to the difference.
func StatementLines(s *wire.Statement) []StatementLine {
	lines := []StatementLine{
		{Item: "opening_balance", Date: s.From, Balance: s.OpeningBalance},
		{Item: "takings", Count: s.Takings.Count, Amount: new(s.Takings.Amount)},
		{Item: "refunds", Count: s.Refunds.Count, Amount: new(-s.Refunds.Amount)},
		{Item: "fees", Amount: new(-s.Fees)},
	}
	unlisted := s.Withdrawals
	for _, w := range s.WithdrawalList {
		lines = append(lines, StatementLine{Item: "withdrawal", Date: payment.DateOf(w.At), At: w.At, Detail: w.ID, Count: 1, Amount: new(-w.Amount)})
		unlisted.Count, unlisted.Amount = unlisted.Count-1, unlisted.Amount-w.Amount
	}
	if unlisted.Count != 0 || unlisted.Amount != 0 {
		lines = append(lines, StatementLine{Item: "unlisted_withdrawals", Count: unlisted.Count, Amount: new(-unlisted.Amount)})
	}
	for _, other := range s.OtherTypes {
		lines = append(lines, StatementLine{Item: "other", Detail: other.Type, Count: other.Count, Amount: new(other.Amount)})
	}
	if s.Unexplained != 0 {
		lines = append(lines, StatementLine{Item: "unexplained", Amount: new(s.Unexplained)})
	}
	lines = append(lines, StatementLine{Item: "closing_balance", Date: s.To, Balance: s.ClosingBalance})
	for _, day := range s.MissingDays {
		lines = append(lines, StatementLine{Item: "missing_day", Date: day.Date})
	}
	for _, broken := range s.Breaks {
		lines = append(lines, StatementLine{Item: "balance_break", Date: broken.Date, Detail: broken.Expected.Yuan() + " ≠ " + broken.Found.Yuan()})
	}
	return lines
}

// Statement are the columns of StatementLines.
func Statement(r *Row, l *StatementLine) {
	r.term("item", "项目", "statement", l.Item)
	r.add("date", "日期", excelcsv.Date(l.Date))
	r.time("time", "时间", l.At)
	r.text("detail", "单号或类型", l.Detail)
	r.add("count", "笔数", numberIfAny(l.Count))
	r.add("amount", "收支金额", yuanIfAny(l.Amount))
	r.add("balance", "余额", yuanIfAny(l.Balance))
}
