package alipaybill_test

import (
	"strings"
	"testing"

	"daozhang/shared/channel/alipay/alipaybill"
	"daozhang/shared/rules/bill"
)

// accountBill runs newest first, and has an added column.
const accountBill = "#支付宝账务明细查询\r\n#账号：[20881234567890120156]\r\n#起始日期：[2027年01月15日 00:00:00]\r\n#-----账务明细列表-----\r\n" +
	"账务流水号,业务流水号,商户订单号,商品名称,发生时间,对方账号,收入金额（+元）,支出金额（-元）,账户余额（元）,交易渠道,业务类型,备注,业务基础订单号\r\n" +
	"30000000000041\t,9\t,\t,\t,2027-01-15 12:00:00,\t,0.00,-60.00,44.40,支付宝,提现,REMARK,\r\n" +
	"30000000000031\t,8\t,\t,\t,2027-01-15 11:00:00,\t,0.00,5.00,104.40,支付宝,在线支付,,\r\n" +
	"30000000000021\t,7\t,A1\t,茶\t,2027-01-15 09:00:00,\t,0.00,-0.60,109.40,支付宝,收费,,\r\n" +
	"30000000000011\t,7\t,A1\t,SUBJECT\t,2027-01-15 09:00:00,Li, Lei\t,100.00,0.00,110.00,支付宝,交易付款,,\r\n" +
	"#-----账务明细列表结束-----\r\n#支出合计：3笔，共-65.60元\r\n#收入合计：1笔，共100.00元\r\n#导出时间：[2027年01月16日 09:00:00]\r\n"

func TestAnAccountBillIsReadWhateverItsTextHolds(t *testing.T) {
	want := bill.Flow{Takings: bill.Tally{Count: 1, Amount: 10000}, Fees: 60, Withdrawals: bill.Tally{Count: 1, Amount: 6000}, Other: bill.Tally{Count: 1, Amount: -500}}
	for _, text := range []string{"茶", "a,b,c", "a\r\nb", `"a,b"`, "\"a\r\nb\"", `"open`, "1.00,2.00,3.00"} {
		got, account, err := alipaybill.ReadFunds(strings.NewReader(strings.NewReplacer("SUBJECT", text, "REMARK", text).Replace(accountBill)), "utf-8")
		if err != nil || got.Flow != want || got.Opening != 1000 || got.Closing != 4440 || got.Broken || account != "2088123456789012" || got.Withdrawn[0].ID != "30000000000041" {
			t.Errorf("with %q: got %+v of %s, and %v", text, got, account, err)
		}
	}
}

func TestAnAccountBillThatIsNotWholeIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"without its totals":    accountBill[:strings.Index(accountBill, "#收入合计")],
		"removed or added":      strings.Replace(accountBill, "3笔", "4笔", 1),
		"an amount was changed": strings.Replace(accountBill, "-0.60", "-0.61", 1),
		"line 8: the row's":     strings.Replace(accountBill, "109.40", "x", 1),
		"more follows":          accountBill + accountBill,
	} {
		if _, _, err := alipaybill.ReadFunds(strings.NewReader(text), "utf-8"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
