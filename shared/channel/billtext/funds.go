package billtext

import (
	"slices"
	"strings"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// MovementKind sorts a row of a fund-flow bill by the channel's word for it. Neither channel lists its words, so
// whatever is not plainly one of the four is other.
func MovementKind(word string, income bool) bill.MovementKind {
	switch {
	case strings.Contains(word, "手续费"), slices.Contains([]string{"收费", "退费", "服务费", "交易服务费", "交易退费"}, word):
		return bill.FeeMovement
	case strings.Contains(word, "提现") && (!income || !strings.Contains(word, "充值")):
		return bill.WithdrawalMovement
	case slices.Contains([]string{"退款", "交易退款", "退款（交易退款）"}, word):
		return bill.RefundMovement
	// Money that leaves under one of these words is the merchant's own purchase.
	case income && slices.Contains([]string{"交易", "在线支付", "交易付款"}, word):
		return bill.TakingMovement
	}
	return bill.OtherMovement
}

// Fen reads yuan that have no fraction of a fen, with their sign.
func Fen(text string) (payment.Fen, error) {
	amount, err := Amount(text)
	if err == nil && amount%PerFen != 0 {
		err = ErrTooFine
	}
	return payment.Fen(amount / PerFen), err
}

// FundRows adds up a fund-flow bill's rows.
type FundRows struct {
	bill.FundsAdder
	calendar Calendar
	turnover bill.MilliFen
}

// IsTime reports whether Take would read text as a time.
func (f *FundRows) IsTime(text string) bool {
	_, err := f.calendar.Unix(text)
	return err == nil
}

// Take adds a row, whose time is still the text of the column that is named.
func (f *FundRows) Take(line int, row *bill.Movement, income bool, column, at string) (err error) {
	if row.At, err = f.calendar.Unix(at); err != nil {
		return Refuse(line, "%v", err).About(column, at)
	}
	if err := AddTo(&f.turnover, bill.MilliFen(max(row.Amount, -row.Amount)+max(row.Fee, -row.Fee))*PerFen); err != nil {
		return Refuse(line, "%v", err)
	}
	f.Add(row, income)
	return nil
}

// CheckTally compares one side of a fund-flow bill with the count and the sum that the bill states under name.
func CheckTally(line int, name string, got bill.Tally, count, sum string) error {
	if stated, ok := Count(count); !ok || stated != got.Count {
		return Refuse(line, "the file has %d such rows, so rows were removed or added", got.Count).About(name, count)
	}
	if stated, err := Fen(sum); err != nil || max(stated, -stated) != got.Amount {
		return Refuse(line, "the rows add up to %s, so an amount was changed or the file is truncated", got.Amount.Yuan()).About(name, sum)
	}
	return nil
}
