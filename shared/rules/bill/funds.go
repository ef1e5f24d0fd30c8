package bill

import (
	"slices"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// MovementKind is the line of a statement that a movement counts in.
type MovementKind uint8

// A movement that is not understood is OtherMovement, and still counts towards the balance.
const (
	OtherMovement MovementKind = iota
	TakingMovement
	RefundMovement
	FeeMovement
	WithdrawalMovement
)

// Movement is one row of a fund-flow bill: a change in the merchant's balance at the channel.
type Movement struct {
	Kind MovementKind
	// At is in Unix seconds.
	At int64
	// ID is the channel's number for the row, which need not be unique. Type is the channel's word for it.
	ID, Type string
	// Amount is negative for money that leaves. Balance is what there is afterwards.
	Amount, Balance payment.Fen
	// Fee has been taken out of Amount already. It is negative where a refund gives some back, and zero if fees have their own rows.
	Fee payment.Fen
}

// Flow adds up movements. Takings and Refunds are before fees, wherever the bill states those. Refunds, Fees and
// Withdrawals are positive for money that left, and less whatever came back. Other is positive for money that came in.
type Flow struct {
	Takings     Tally       `json:"takings"`
	Refunds     Tally       `json:"refunds"`
	Fees        payment.Fen `json:"fees"`
	Withdrawals Tally       `json:"withdrawals"`
	Other       Tally       `json:"other"`
}

// Join takes in another flow.
func (f *Flow) Join(other Flow) {
	f.Takings.Join(other.Takings)
	f.Refunds.Join(other.Refunds)
	f.Withdrawals.Join(other.Withdrawals)
	f.Other.Join(other.Other)
	f.Fees += other.Fees
}

// Traded is what trades added to the balance, and so what the trade bills settled.
func (f Flow) Traded() payment.Fen { return f.Takings.Amount - f.Refunds.Amount - f.Fees }

// Change is what the flow added to the balance.
func (f Flow) Change() payment.Fen { return f.Traded() - f.Withdrawals.Amount + f.Other.Amount }

// Withdrawal is money sent to the bank. Its Amount is negative if the bank sent it back.
type Withdrawal struct {
	At     time.Time   `json:"at"`
	ID     string      `json:"id"`
	Amount payment.Fen `json:"amount"`
}

// OtherType adds up the other movements that have one of the channel's words. An empty Type stands for all the rest.
type OtherType struct {
	Type string `json:"type"`
	Tally
}

const (
	// MaxWithdrawals and maxOtherTypes keep a day's Funds small. What is beyond them is counted and not listed.
	MaxWithdrawals = 500
	maxOtherTypes  = 30
	maxTextBytes   = 64
)

// JoinOtherType adds more to its type's tally.
func JoinOtherType(types []OtherType, more OtherType) []OtherType {
	find := func() int { return slices.IndexFunc(types, func(t OtherType) bool { return t.Type == more.Type }) }
	at := find()
	if at < 0 && len(types) >= maxOtherTypes {
		more.Type = ""
		at = find()
	}
	if at < 0 {
		return append(types, OtherType{strings.Clone(more.Type), more.Tally})
	}
	types[at].Join(more.Tally)
	return types
}

// Funds is what one fund-flow bill comes to. It is stored in this form.
type Funds struct {
	// Income and Spending are the bill's own two totals, both positive.
	Income   Tally `json:"income"`
	Spending Tally `json:"spending"`
	Flow
	// Opening and Closing are the balances before the earliest row and after the latest.
	Opening payment.Fen `json:"opening"`
	Closing payment.Fen `json:"closing"`
	// Broken means that the rows' balances do not follow from each other.
	Broken     bool         `json:"broken,omitzero"`
	Withdrawn  []Withdrawal `json:"withdrawn,omitzero"`
	OtherTypes []OtherType  `json:"other_types,omitzero"`
}

// Rows counts the bill's.
func (f *Funds) Rows() int { return f.Income.Count + f.Spending.Count }

// FundsAdder adds up a bill's movements, in any order and in constant memory.
type FundsAdder struct {
	funds Funds
	chain chain
}

// Add counts one more. income says on which side the bill has it, which an amount of zero does not.
func (a *FundsAdder) Add(m *Movement, income bool) {
	f := &a.funds
	if income {
		f.Income.Add(m.Amount)
	} else {
		f.Spending.Add(-m.Amount)
	}
	a.chain.add(m.At, m.Balance-m.Amount, m.Balance)
	gross := m.Amount + m.Fee
	f.Fees += m.Fee
	switch m.Kind {
	case TakingMovement:
		f.Takings.Add(gross)
	case RefundMovement:
		f.Refunds.Add(-gross)
	case FeeMovement:
		f.Fees -= gross
	case WithdrawalMovement:
		if f.Withdrawals.Add(-gross); len(f.Withdrawn) < MaxWithdrawals {
			f.Withdrawn = append(f.Withdrawn, Withdrawal{time.Unix(m.At, 0).In(payment.ChinaTime), strings.Clone(clipped(m.ID)), -gross})
		}
	case OtherMovement:
		f.Other.Add(gross)
		f.OtherTypes = JoinOtherType(f.OtherTypes, OtherType{clipped(m.Type), Tally{1, gross}})
	}
}

func clipped(text string) string {
	return payment.Clip(strings.ToValidUTF8(text, "\ufffd"), maxTextBytes)
}

// Funds is the sum so far.
func (a *FundsAdder) Funds() Funds {
	funds := a.funds
	var whole bool
	funds.Opening, funds.Closing, whole = a.chain.ends()
	funds.Broken = !whole
	slices.SortStableFunc(funds.Withdrawn, func(x, y Withdrawal) int { return x.At.Compare(y.At) })
	return funds
}
