package sheets_test

import (
	"strings"
	"testing"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
)

func TestAStatementRunsFromBalanceToBalance(t *testing.T) {
	day := payment.Date("2027-01-15")
	statement := wire.Statement{
		From: "2027-01-01", To: "2027-01-31", OpeningBalance: new(payment.Fen(10000)), ClosingBalance: new(payment.Fen(13465)), Unexplained: 5,
		Flow: bill.Flow{
			Takings: bill.Tally{Count: 3, Amount: 9000}, Refunds: bill.Tally{Count: 1, Amount: 500}, Fees: 50,
			Withdrawals: bill.Tally{Count: 2, Amount: 5000}, Other: bill.Tally{Count: 1, Amount: 10},
		},
		WithdrawalList: []bill.Withdrawal{{At: day.Start(), ID: "00123456789012345678", Amount: 3000}},
		OtherTypes:     []bill.OtherType{{Type: "=利息", Tally: bill.Tally{Count: 1, Amount: 10}}},
		MissingDays:    []wire.MissingDay{{Date: "2027-01-20"}},
	}
	var out strings.Builder
	sheet := sheets.NewWriter(&out, sheets.Locale{Language: wire.SheetInChinese}, sheets.Statement)
	err := sheet.Headings()
	for _, line := range sheets.StatementLines(&statement) {
		if err == nil {
			err = sheet.Write(&line)
		}
	}
	want := strings.Join([]string{
		"\ufeff项目,日期,时间,单号或类型,笔数,收支金额,余额", "期初余额,2027-01-01,,,,,100.00", "交易收款,,,,3,90.00,", "退款,,,,1,-5.00,", "手续费,,,,,-0.50,",
		"提现,2027-01-15,2027-01-15 00:00:00,`00123456789012345678,1,-30.00,", "未逐笔列出的提现,,,,1,-20.00,", "其他收支,,,`=利息,1,0.10,",
		"未查明差额,,,,,0.05,", "期末余额,2027-01-31,,,,,134.65", "缺少资金账单,2027-01-20,,,,,", "",
	}, "\r\n")
	if err != nil || out.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &out, want)
	}
}
