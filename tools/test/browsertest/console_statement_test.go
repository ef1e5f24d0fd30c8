package browsertest_test

import (
	"testing"
	"time"

	"daozhang/shared/app/reconcile"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
)

// The bills of a month that is over are stored as the schedule would have left them, with its last days missing.
func TestAStatementFitsEveryScreen(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}}
	s.stack, s.api = StartStack(t)
	today := payment.DateOf(time.Now()).Start()
	first := payment.DateOf(today.AddDate(0, -2, 1-today.Day()))
	stacktest.Must(0, s.stack.Store().Write(t.Context(), table.Write{Item: reconcile.FirstDays(table.Single("first-day")).Item(&first)}))(t)
	for i := range 3 {
		date, opening := first.Plus(i), payment.Fen(i*900_000)
		var rows bill.FundsAdder
		at := date.Start().Unix()
		rows.Add(&bill.Movement{Kind: bill.TakingMovement, At: at, Amount: 123_456_700, Fee: 745_211, Balance: opening + 123_456_700}, true)
		rows.Add(&bill.Movement{Type: "分账", At: at + 1, Amount: -56_700, Balance: opening + 123_400_000}, false)
		rows.Add(&bill.Movement{Kind: bill.WithdrawalMovement, ID: "2027011500000000000000000012", At: at + 2, Amount: -123_000_000, Balance: opening + 400_000}, false)
		key := reconcile.DayKey{Account: reconcile.Account{Merchant: payment.DefaultMerchant, Channel: wechat.Name}, Date: date}
		stacktest.Must(0, engine.Add(t.Context(), s.stack.Store(), reconcile.StoredFunds.Item(&reconcile.FundDay{DayKey: key, Original: "bill", Funds: rows.Funds()})))(t)
	}
	s.visit(t, []stop{{"statement", "/reconciliation/statement?month=" + string(first[:7]), "¥3,690,000.00"}})
}
