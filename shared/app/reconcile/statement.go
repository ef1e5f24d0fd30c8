package reconcile

import (
	"cmp"
	"context"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// lookBackDays is how far before a month the balance that it opens with is looked for.
const lookBackDays = 93

// Statement follows the balance at a channel through a month, spelled 2027-01.
func (d *Days) Statement(ctx context.Context, caller access.Caller, name payment.Channel, month string) (wire.Statement, error) {
	account, err := d.accountOf(caller, access.Staff, name)
	if err != nil {
		return wire.Statement{}, err
	}
	reconciled, _, err := d.monthSoFar(ctx, account, month)
	if err != nil {
		return wire.Statement{}, err
	}
	start := payment.Date(month + "-01")
	end := payment.DateOf(start.Start().AddDate(0, 1, -1))
	first, err := d.firstDay(ctx, account)
	if err != nil {
		return wire.Statement{}, err
	}
	s := statement{settled: map[payment.Date]wire.Money{}, Statement: wire.Statement{
		Month: month, Channel: account.Channel, WithdrawalList: []bill.Withdrawal{}, OtherTypes: []bill.OtherType{}, Days: []wire.StatementDay{},
		MissingDays: []wire.MissingDay{}, Breaks: []wire.BalanceBreak{}, TradeBills: wire.TradeComparison{UnreconciledDays: []payment.Date{}},
	}}
	from, to := max(start, first), min(end, lastDue(d.Engine.Now()))
	if from > to {
		return s.Statement, nil
	}
	stored, err := d.fundsFrom(ctx, DayKey{account, from.Plus(-lookBackDays)}, lookBackDays+longestMonth)
	if err != nil {
		return wire.Statement{}, err
	}
	for _, day := range reconciled {
		s.settled[day.Date] = wire.MoneyOf(day.totals)
	}
	s.balance = balanceBefore(from, stored)
	for date := from; date <= to; date = date.Plus(1) {
		day, asked := stored[date]
		if !asked {
			day.Date, day.Missing = date, wire.MissingNotFetched
		}
		s.add(&day)
	}
	if s.OpeningBalance != nil {
		s.Unexplained = *s.ClosingBalance - *s.OpeningBalance - s.Change()
	}
	s.From, s.To, s.Complete = from, to, to == end && len(s.MissingDays) == 0
	return s.Statement, nil
}

// balanceBefore is what the last day with rows closed with, unless a day since is missing.
func balanceBefore(date payment.Date, stored map[payment.Date]FundDay) *payment.Fen {
	for {
		date = date.Plus(-1)
		switch day, asked := stored[date]; {
		case !asked || day.Missing != "":
			return nil
		case day.Funds.Rows() > 0:
			return &day.Funds.Closing
		}
	}
}

// statement is a Statement that is being added up, oldest day first.
type statement struct {
	wire.Statement
	// settled has the trade bills of the days that are reconciled.
	settled map[payment.Date]wire.Money
	// balance is what the next day should open with, if that is known.
	balance *payment.Fen
}

func (s *statement) add(day *FundDay) {
	funds := &day.Funds
	trades, reconciled := s.settled[day.Date]
	if day.mayBeLate() && trades.Settled != 0 {
		day.Missing = wire.MissingNotGiven
	}
	if day.Missing != "" {
		s.MissingDays, s.balance = append(s.MissingDays, wire.MissingDay{Date: day.Date, Reason: day.Missing, Message: day.Cause}), nil
		return
	}
	shown := wire.StatementDay{Date: day.Date, OpeningBalance: s.balance, Flow: funds.Flow, ClosingBalance: s.balance, Original: day.Original}
	s.OpeningBalance = cmp.Or(s.OpeningBalance, s.balance)
	if funds.Rows() > 0 {
		s.follow(day.Date, funds)
		shown.OpeningBalance, shown.ClosingBalance = &funds.Opening, &funds.Closing
	}
	s.OpeningBalance, s.ClosingBalance = cmp.Or(s.OpeningBalance, shown.OpeningBalance), cmp.Or(s.balance, s.ClosingBalance)
	if compared := &s.TradeBills; reconciled {
		shown.Difference = new(funds.Traded() - trades.Settled)
		compared.Days, compared.Traded, compared.Settled = compared.Days+1, compared.Traded+funds.Traded(), compared.Settled+trades.Settled
		compared.Difference += *shown.Difference
	} else {
		compared.UnreconciledDays = append(compared.UnreconciledDays, day.Date)
	}
	if funds.Rows() > 0 || trades.Settled != 0 {
		s.Days = append(s.Days, shown)
	}
}

// follow takes in a day that has rows.
func (s *statement) follow(date payment.Date, funds *bill.Funds) {
	if s.balance != nil && *s.balance != funds.Opening {
		s.Breaks = append(s.Breaks, wire.BalanceBreak{Date: date, Expected: *s.balance, Found: funds.Opening})
	}
	if expected := funds.Opening + funds.Change(); funds.Broken || expected != funds.Closing {
		s.Breaks = append(s.Breaks, wire.BalanceBreak{Date: date, Within: true, Expected: expected, Found: funds.Closing})
	}
	s.Join(funds.Flow)
	s.balance, s.WithdrawalList = &funds.Closing, append(s.WithdrawalList, funds.Withdrawn...)
	for _, other := range funds.OtherTypes {
		s.OtherTypes = bill.JoinOtherType(s.OtherTypes, other)
	}
}
