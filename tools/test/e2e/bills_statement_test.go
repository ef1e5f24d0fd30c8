package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
)

// billsFetched runs the schedule once day's bills are due, and returns the statement of its month.
func billsFetched(w *World, api client.Client, day payment.Date) wire.Statement {
	w.T.Helper()
	billsSkipTo(w, billsDue(day))
	billsCatchUp(w)
	w.Pass(time.Minute)
	return Must(api.Statement(w.T.Context(), string(day[:7])))(w.T)
}

// billsThreeDays trades on the first day, does nothing on the second, and withdraws on the third.
func billsThreeDays(w *World, funds *simkit.Funds, day payment.Date, trade func()) (withdrawal simkit.Withdrawal) {
	trade()
	billsSkipTo(w, day.Plus(2).Start().Add(time.Hour))
	mustWork(w, funds.Enter(simkit.FundEntry{Type: "<活动补贴>", Amount: 300}))
	return Must(funds.Withdraw(simkit.Withdrawal{Amount: 1000}))(w.T)
}

func billsWantStatement(w *World, got wire.Statement, takings, refunds, fees payment.Fen) {
	w.T.Helper()
	want := bill.Flow{
		Takings: bill.Tally{Count: 2, Amount: takings}, Refunds: bill.Tally{Count: 1, Amount: refunds}, Fees: fees,
		Withdrawals: bill.Tally{Count: 1, Amount: 1000}, Other: bill.Tally{Count: 1, Amount: 300},
	}
	if got.Flow != want || !got.Sound() || got.Complete || got.Unexplained != 0 || *got.OpeningBalance != 0 || *got.ClosingBalance != 2777 || len(got.Days) != 2 {
		w.T.Fatalf("the statement is %+v, want %+v", got, want)
	}
	if c := got.TradeBills; c.Days != 3 || c.Settled != 3477 || c.Difference != 0 || got.OtherTypes[0].Type != "<活动补贴>" || got.WithdrawalList[0].Amount != 1000 {
		w.T.Errorf("the statement is %+v", got)
	}
}

func TestAStatementIsTheSameHoweverWeChatPayShowsFees(t *testing.T) {
	for _, behavior := range []simkit.FundsBehavior{{Fees: simkit.FeeRows, NewestFirst: true}, {Fees: simkit.FeesNet}} {
		t.Run(string(behavior.Fees), func(t *testing.T) {
			onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
				mustWork(w, w.Sim.Funds.SetBehavior(behavior))
				withdrawal := billsThreeDays(w, &w.Sim.Funds, day, func() {
					w.CreatePaid("A")
					w.CreatePaid("B")
					billsRefund(w, "A", 500)
				})
				got := billsFetched(w, w.Support, day.Plus(2))
				billsWantStatement(w, got, 2*Price, 500, 21)
				if original := billsOriginal(w, wire.Report{Original: got.Days[1].Original}); got.WithdrawalList[0].ID != withdrawal.ID || !strings.Contains(original, withdrawal.ID) {
					t.Errorf("the withdrawals are %+v, want %s, and the original is:\n%s", got.WithdrawalList, withdrawal.ID, original)
				}
				billsCatchUp(w)
				wantHowMany(w, "calls for three days", w.Sim.Calls(simkit.OpFundBill), 3)

				u := consoleSignedIn(w, w.Info.SupportKey)
				u.want(u.get("/console/reconciliation"), http.StatusOK, "/console/reconciliation/statement?month=")
				for _, text := range []string{"Closing balance", "¥27.77", withdrawal.ID, "<活动补贴>", "Agrees", "every day is here"} {
					u.want(u.get("/console/reconciliation/statement"), http.StatusOK, text)
				}
				u.want(u.send("GET", "/console/reconciliation/statement", nil, http.Header{"Accept-Language": {"zh-CN"}}), http.StatusOK, "期末余额")
				u.want(u.get("/console/reconciliation/statement?month=1999-01"), http.StatusOK, "No fund-flow bill of this month is due")
				if _, err := w.Merchant.Statement(t.Context(), string(day[:7])); err == nil || !strings.Contains(err.Error(), "403") {
					t.Errorf("a merchant's key got %v", err)
				}
			})
		})
	}
}

func TestAlipaysAccountBillMakesAStatement(t *testing.T) {
	for style, want := range map[simkit.FeeStyle][3]payment.Fen{simkit.FeeRows: {2 * Price, 500, 21}, simkit.FeesNet: {2*Price - 24, 497, 0}} {
		t.Run(string(style), func(t *testing.T) {
			withAlipay(t, func(t *testing.T, w *World) {
				day := payment.DateOf(time.Now())
				sweepNow(w)
				billsCatchUp(w)
				mustWork(w, w.Alipay.Funds.SetBehavior(simkit.FundsBehavior{Fees: style, NewestFirst: true}))
				billsThreeDays(w, &w.Alipay.Funds, day, func() {
					alipayPaid(w, "A")
					alipayPaid(w, "B")
					alipayRefund(w, "A", "R1", 500)
				})
				billsWantStatement(w, billsFetched(w, w.Support.At(alipay.Name), day.Plus(2)), want[0], want[1], want[2])
			})
		})
	}
}

func TestAFundFlowBillThatFailsHoldsUpNoReconciliationAndIsCaughtUp(t *testing.T) {
	for _, fault := range []simkit.Fault{
		{Operation: simkit.OpFundBill, Kind: simkit.FaultError, Status: http.StatusForbidden, Code: "NO_AUTH"},
		{Operation: simkit.OpFundBill, Kind: simkit.FaultHang},
		{Operation: simkit.OpFundDownload, Kind: simkit.FaultHTML},
	} {
		t.Run(string(fault.Kind), func(t *testing.T) {
			onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
				w.CreatePaid("A")
				billsSkipTo(w, day.End().Add(time.Hour))
				w.CreatePaid("B")
				mustWork(w, w.Sim.InjectFault(fault))
				got := billsFetched(w, w.Support, day.Plus(1))
				if len(got.MissingDays) != 2 || got.MissingDays[1].Reason != wire.MissingNotGiven || got.MissingDays[1].Message == "" || got.ClosingBalance != nil {
					t.Errorf("with %+v the statement is %+v", fault, got)
				}
				wantHowMany(w, "reconciled days", billsMonth(w, day).Days, 2)
				wantMetricSum(w, telemetry.ReconcileFailures, 0)
				w.WantOpenCases("")
				u := consoleSignedIn(w, w.Info.SupportKey)
				u.want(u.get("/console/reconciliation/statement"), http.StatusOK, "whose fund-flow bill is missing (2)")

				w.Sim.ClearFaults()
				if got = billsFetched(w, w.Support, day.Plus(2)); !got.Sound() || *got.ClosingBalance != 2*1987 {
					t.Errorf("after %+v the statement is %+v", fault, got)
				}
			})
		})
	}
}

func TestAMonthOpensWithTheLastOnesBalanceAndNamesABreak(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		next := payment.DateOf(day.Start().AddDate(0, 1, 1-day.Start().Day()))
		w.CreatePaid("A")
		billsSkipTo(w, next.Plus(1).Start().Add(time.Hour))
		mustWork(w, w.Sim.Funds.Enter(simkit.FundEntry{Amount: -87, Unlisted: true}))
		Must(w.Sim.Funds.Withdraw(simkit.Withdrawal{}))(t)
		got := billsFetched(w, w.Support, next.Plus(1))
		if want := []wire.BalanceBreak{{Date: next.Plus(1), Expected: 1987, Found: 1900}}; !slices.Equal(got.Breaks, want) || *got.OpeningBalance != 1987 || *got.ClosingBalance != 0 || got.Unexplained != -87 {
			t.Errorf("the statement is %+v, want %+v", got, want)
		}
		if before := Must(w.Support.Statement(t.Context(), string(day[:7])))(t); !before.Complete || !before.Sound() || *before.ClosingBalance != 1987 {
			t.Errorf("the month before is %+v", before)
		}
		u := consoleSignedIn(w, w.Info.SupportKey)
		u.want(u.get("/console/reconciliation/statement"), http.StatusOK, "opens with ¥19.00, and the day before closed with ¥19.87")
	})
}

func TestASubMerchantIsNotShownItsProvidersBalance(t *testing.T) {
	Run(t, partnerOptions("tea"), func(t *testing.T, w *World) {
		day := payment.DateOf(time.Now())
		sweepNow(w)
		mustWork(w, w.Sim.Funds.Enter(simkit.FundEntry{Type: "充值", Amount: 5000}))
		if got := billsFetched(w, w.Support, day); len(got.MissingDays) != 1 || got.MissingDays[0].Reason != wire.MissingNotOffered || got.ClosingBalance != nil {
			t.Errorf("the statement is %+v", got)
		}
	})
}
