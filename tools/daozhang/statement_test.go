package main

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"daozhang/shared/rules/payment"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
)

func TestBillReadsAFundFlowBillOfEitherChannel(t *testing.T) {
	wechat := "记账时间,微信支付业务单号,资金流水单号,业务名称,业务类型,收支类型,收支金额(元),账户结余(元),资金变更提交申请人,备注,业务凭证号\n" +
		"`2027-01-15 09:00:00,`1,`1,`交易,`交易,`收入,`19.99,`19.99,`system,`,`A\n`2027-01-15 10:00:00,`W2,`2,`充值/提现,`提现,`支出,`10.00,`9.99,`system,`,`\n" +
		"资金流水总笔数,收入笔数,收入金额,支出笔数,支出金额\n`2,`1,`19.99,`1,`10.00\n"
	inGBK := simplifiedchinese.GBK.NewEncoder().String
	alipay := Must(inGBK("#支付宝账务明细查询\n账务流水号,发生时间,收入金额（+元）,支出金额（-元）,账户余额（元）,业务类型\n" +
		"1,2027-01-15 09:00:00,19.99,0.00,19.99,在线支付\nW2,2027-01-15 10:00:00,0.00,-10.00,9.99,提现\n#支出合计：1笔，共-10.00元\n#收入合计：1笔，共19.99元\n"))(t)
	zipped := func(content string) string {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		Must(io.WriteString(Must(archive.CreateHeader(&zip.FileHeader{Name: Must(inGBK("a_账务明细.csv"))(t)}))(t), content))(t)
		Must(0, archive.Close())(t)
		return packed.String()
	}
	large := alipay + strings.Repeat(strings.Repeat(" ", 1000)+"\n", 1100)
	for file, channel := range map[string]string{wechat: "wechat", alipay: "alipay", zipped(alipay): "alipay", zipped(large): "alipay"} {
		printed := Must(runFinanceCommand(file, "bill", "-", "--json", "--channel", channel))(t)
		if got := strings.Join(strings.Fields(printed), ""); got != `{"income":{"count":1,"amount":1999},"spending":{"count":1,"amount":1000}}` {
			t.Errorf("%s: got %s", channel, got)
		}
		wantPrinted(t, Must(runFinanceCommand(file, "bill", "-", "--channel", channel))(t), "Takings 1 19.99", "Closing balance 9.99", "10:00:00 W2 10.00")
	}
	for want, file := range map[string]string{"use --channel alipay": zipped(alipay), "line 5": strings.Replace(wechat, "`10.00", "`10.01", 1)} {
		if printed, err := runFinanceCommand(file, "bill", "-", "--json"); err == nil || !strings.Contains(err.Error(), want) || printed != "" {
			t.Errorf("printed %q and got %v, want %q", printed, err, want)
		}
	}
}

func TestStatementPrintsTheMonthAndSaysWhatIsMissing(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		day := payment.DateOf(time.Now())
		w.Pass(2 * time.Minute)
		w.CreatePaid("A")
		withdrawal := Must(w.Sim.Funds.Withdraw(simkit.Withdrawal{Amount: 1000}))(t)
		want := func(wantSound bool, parts ...string) {
			t.Helper()
			var out bytes.Buffer
			command := statementCommand()
			command.SetContext(t.Context())
			command.SetOut(&out)
			if sound := Must((&statementJob{}).run(command, w.Support, string(day[:7])))(t); sound != wantSound {
				t.Errorf("sound is %t for:\n%s", sound, &out)
			}
			wantPrinted(t, out.String(), parts...)
		}
		skipToTomorrow(w)
		w.Pass(time.Until(day.End().Add(10 * time.Hour)))
		want(false, "missing days: 1", string(day)+" missing: its bill has not been fetched", "Closing balance -")
		w.Pass(time.Hour)
		want(true, "Opening balance 0.00", "Takings 1 19.99", "Fees 0.12", "Closing balance 9.87", withdrawal.ID+" 10.00", "settled 19.87, against 19.87 here")
	})
}
