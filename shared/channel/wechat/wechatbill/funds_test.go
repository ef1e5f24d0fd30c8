package wechatbill_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel/wechat/wechatbill"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

const (
	fundHeader  = "记账时间,微信支付业务单号,资金流水单号,业务名称,业务类型,收支类型,收支金额（元）,账户结余（元）,资金变更提交申请人,备注,业务凭证号\r\n"
	fundSummary = "资金流水总笔数,收入笔数,收入金额,支出笔数,支出金额\r\n"
)

func fundRow(clock, name, kind, side, amount, balance, remark string) string {
	return "`" + strings.Join([]string{"2027-01-15 " + clock, "42001", "42001", name, kind, side, amount, balance, "system", remark, "A1"}, ",`") + "\r\n"
}

// The day ends with the balance that it began with, as under automatic withdrawal.
var fundRows = []string{
	fundRow("09:00:00", "交易", "交易", "收入", "100.00", "150.00", "结算总金额 100.00 元;含手续费 0.60 元"),
	fundRow("09:00:00", "交易", "扣除交易手续费", "支出", "0.60", "149.40", ""),
	fundRow("10:00:00", "交易", "交易", "收入", "49.70", "199.10", "结算总金额 50.00 元;含手续费 0.30 元"),
	fundRow("11:00:00", "退款", "退款", "支出", "9.94", "189.16", "退款总金额10.00元;含手续费0.06元"),
	fundRow("12:00:00", "分账", "分账", "支出", "9.16", "180.00", "a,b"),
	fundRow("12:00:00", "充值/提现", "提现", "支出", "130.00", "50.00", ""),
}

func fundBill(rows []string) string {
	return fundHeader + strings.Join(rows, "") + fundSummary + "`6.0,`2.0,`149.70,`4.0,`149.70\r\n"
}

func TestAFundFlowBillAddsUpInAnyOrder(t *testing.T) {
	want := bill.Flow{
		Takings: bill.Tally{Count: 2, Amount: 15000}, Refunds: bill.Tally{Count: 1, Amount: 1000}, Fees: 84,
		Withdrawals: bill.Tally{Count: 1, Amount: 13000}, Other: bill.Tally{Count: 1, Amount: -916},
	}
	rows, random := slices.Clone(fundRows), rand.New(rand.NewPCG(1, 2))
	for range 50 {
		got, err := wechatbill.ReadFunds(strings.NewReader(fundBill(rows)), "")
		if err != nil || got.Flow != want || got.Opening != 5000 || got.Closing != 5000 || got.Broken {
			t.Fatalf("got %+v and %v from\n%s", got, err, fundBill(rows))
		}
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	if got, err := wechatbill.ReadFunds(strings.NewReader(strings.Replace(fundBill(rows), "199.10", "199.11", 1)), ""); err != nil || !got.Broken {
		t.Errorf("a changed balance gave %+v and %v", got, err)
	}
}

func TestAFundFlowBillThatIsNotWholeIsRefused(t *testing.T) {
	whole := fundBill(fundRows)
	for want, text := range map[string]string{
		"without its summary":    fundHeader + fundRows[0],
		"removed or added":       fundBill(fundRows[1:]),
		"an amount was changed":  strings.Replace(whole, "`9.94", "`9.95", 1),
		"line 5, column 收支金额":    strings.Replace(whole, "`9.94", "`9.945", 1),
		"line 4, column 记账时间":    strings.Replace(whole, "10:00:00", "25:00:00", 1),
		"no column 账户结余":         strings.Replace(whole, "账户结余", "结余", 1),
		"more after the summary": whole + whole,
	} {
		if _, err := wechatbill.ReadFunds(strings.NewReader(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMillionMovementsAreReadInConstantMemory(t *testing.T) {
	const rows = 1_000_000
	from, to := io.Pipe()
	defer func() { _ = from.Close() }()
	var live [2]runtime.MemStats
	go func() {
		file := bufio.NewWriter(to)
		_, _ = file.WriteString(fundHeader)
		for i := 1; i <= rows; i++ {
			_, _ = file.WriteString(fundRow("09:00:00", "交易", "交易", "收入", "0.01", payment.Fen(i).Yuan(), "结算总金额 0.01 元;含手续费 0.00 元"))
			if i == rows/100 || i == rows {
				runtime.GC()
				runtime.ReadMemStats(&live[i/rows])
			}
		}
		_, _ = fmt.Fprintf(file, "%s`%d,`%[2]d,`%s,`0,`0.00\r\n", fundSummary, rows, payment.Fen(rows).Yuan())
		_ = to.CloseWithError(file.Flush())
	}()
	began := time.Now()
	got, err := wechatbill.ReadFunds(from, "")
	if err != nil || got.Closing != rows || got.Takings.Count != rows || got.Broken {
		t.Fatalf("got %+v and %v", got, err)
	}
	grown := int64(live[1].HeapAlloc) - int64(live[0].HeapAlloc)
	if t.Logf("written and read in %s; the heap grew by %d bytes", time.Since(began), grown); grown > 1<<20 {
		t.Error("memory grows with the rows")
	}
}
