package simkit

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// FundKind is what moved the merchant's balance.
type FundKind int

// The kinds. A refund that fails comes back as a FundRefund with a positive amount.
const (
	FundPayment FundKind = iota
	FundRefund
	FundFee
	FundWithdrawal
	FundOther
)

// FundRow is one change in the merchant's balance.
type FundRow struct {
	Kind FundKind
	At   time.Time
	// Serial counts the account's rows. ID is the channel's number for the business, and No the merchant's.
	Serial int
	ID, No string
	// Text is a trade's subject, or the type of a FundOther.
	Text string
	// Amount is negative for money that leaves. Fee has been taken out of it, and has its sign.
	Amount, Fee, Balance int64

	unlisted bool
}

// FeeStyle is how a fund-flow bill shows fees.
type FeeStyle string

// FeeRows gives each fee a row of its own, and FeesNet takes it out of its payment or refund.
const (
	FeeRows FeeStyle = "rows"
	FeesNet FeeStyle = "net"
)

// FundsBehavior is how fund-flow bills are written.
type FundsBehavior struct {
	// Fees defaults to FeeRows.
	Fees        FeeStyle `json:"fees"`
	NewestFirst bool     `json:"newest_first"`
}

// Withdrawal is money sent to the bank.
type Withdrawal struct {
	// Amount defaults to the whole balance. ID is set by the simulator.
	Amount int64  `json:"amount"`
	ID     string `json:"id"`
}

// FundEntry is a change in the balance that is no trade and no withdrawal, such as a top-up.
type FundEntry struct {
	// Type is the bill's word for it, and Amount is negative for money that leaves.
	Type   string `json:"type"`
	Amount int64  `json:"amount"`
	// Unlisted moves the balance with no row in any bill.
	Unlisted bool `json:"unlisted"`
}

// Funds is a merchant's balance, which starts at zero.
type Funds struct {
	// Trades returns every payment and refund, each net of its Fee. It is called with the lock of Funds held.
	Trades func() []FundRow
	Now    func() time.Time

	mu       sync.Mutex
	behavior FundsBehavior
	entries  []FundRow
}

// SetBehavior applies to every bill that is asked for from now on.
func (f *Funds) SetBehavior(b FundsBehavior) error {
	if err := CheckOneOf("fees", cmp.Or(b.Fees, FeeRows), FeeRows, FeesNet); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.behavior = b
	return nil
}

// Withdraw refuses more than the balance.
func (f *Funds) Withdraw(w Withdrawal) (Withdrawal, error) {
	if err := CheckNotNegative("amount", w.Amount); err != nil {
		return w, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var balance int64
	if rows := f.rowsLocked(); len(rows) > 0 {
		balance = rows[len(rows)-1].Balance
	}
	if w.Amount = cmp.Or(w.Amount, balance); w.Amount <= 0 || w.Amount > balance {
		return w, Failf(ErrRefused, "the balance is %d fen", balance)
	}
	w.ID = f.enterLocked(FundRow{Kind: FundWithdrawal, Amount: -w.Amount})
	return w, nil
}

// Enter changes the balance now.
func (f *Funds) Enter(e FundEntry) error {
	if e.Amount == 0 || e.Type == "" && !e.Unlisted {
		return Failf(ErrInvalid, "an entry needs an amount, and a type unless it is unlisted")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.enterLocked(FundRow{Kind: FundOther, Text: e.Type, Amount: e.Amount, unlisted: e.Unlisted})
	return nil
}

func (f *Funds) enterLocked(row FundRow) (id string) {
	row.At = f.Now()
	row.ID = fmt.Sprintf("%s%010d1", row.At.In(China).Format("20060102"), len(f.entries)+1)
	f.entries = append(f.entries, row)
	return row.ID
}

// rowsLocked is the account's whole history, oldest first.
func (f *Funds) rowsLocked() (rows []FundRow) {
	all := append(f.Trades(), f.entries...)
	slices.SortStableFunc(all, func(a, b FundRow) int { return a.At.Compare(b.At) })
	var balance int64
	post := func(row FundRow) {
		balance += row.Amount
		row.Serial, row.Balance = len(rows)+1, balance
		rows = append(rows, row)
	}
	for _, row := range all {
		if fee := row.Fee; fee != 0 && f.behavior.Fees != FeesNet {
			row.Amount, row.Fee = row.Amount+fee, 0
			post(row)
			row.Kind, row.Amount = FundFee, -fee
		}
		post(row)
	}
	return rows
}

// Bill is a day's rows, in the order of its file.
func (f *Funds) Bill(date string) []FundRow {
	f.mu.Lock()
	defer f.mu.Unlock()
	rows := slices.DeleteFunc(f.rowsLocked(), func(row FundRow) bool { return row.unlisted || BillDate(row.At) != date })
	if f.behavior.NewestFirst {
		slices.Reverse(rows)
	}
	return rows
}

// Route serves the controls of the balance.
func (f *Funds) Route(mux *http.ServeMux) {
	mux.Handle("POST /sim/funds/behavior", Setting(f.SetBehavior))
	mux.Handle("POST /sim/funds/withdrawals", Control(func(_ string, w Withdrawal) (Withdrawal, error) { return f.Withdraw(w) }))
	mux.Handle("POST /sim/funds/entries", Setting(f.Enter))
}

// FundSide is the rows of a bill that go one way, and their sum without its sign.
type FundSide struct{ Count, Amount int64 }

// FundSides adds up a bill's income and its spending.
func FundSides(rows []FundRow) (income, spending FundSide) {
	for _, row := range rows {
		if row.Amount >= 0 {
			income = FundSide{income.Count + 1, income.Amount + row.Amount}
		} else {
			spending = FundSide{spending.Count + 1, spending.Amount - row.Amount}
		}
	}
	return income, spending
}
