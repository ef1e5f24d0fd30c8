package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"daozhang/shared/app/reconcile"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// billText is a SUCCESS bill with a payment of 19.99 yuan at each time. They are of an appid that no stack has.
func billText(mchID, fee, feeTotal string, times ...string) string {
	var text strings.Builder
	text.WriteString("交易时间,公众账号ID,商户号,微信订单号,商户订单号,交易状态,货币种类,应结订单金额,代金券金额,商品名称,手续费,订单金额\r\n")
	for i, at := range times {
		fmt.Fprintf(&text, "`%s,`wxother,`%s,`42000029170000%014d,`00%d,`SUCCESS,`CNY,`19.99,`0.00,`龙井,`%s,`19.99\r\n", at, mchID, i+1, i, fee)
	}
	sum := (Price * payment.Fen(len(times))).Yuan()
	fmt.Fprintf(&text, "总交易单数,应结订单总金额,手续费总金额,订单总金额\r\n`%d,`%s,`%s,`%[2]s\r\n", len(times), sum, feeTotal)
	return text.String()
}

func oneRowBill(mchID string, date payment.Date) string {
	return billText(mchID, "0.12000", "0.12000", string(date)+" 12:00:00")
}

func savedBill(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "bill.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantPrinted(t *testing.T, printed string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(printed), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, printed)
		}
	}
}

func runFinanceCommand(input string, args ...string) (string, error) {
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	err := root.Execute()
	return out.String(), err
}

func TestBillPrintsItsTotals(t *testing.T) {
	text := oneRowBill("1900007291", "2027-01-15")
	inGBK := Must(simplifiedchinese.GBK.NewEncoder().String(text))(t)
	printed := Must(runFinanceCommand(inGBK, "bill", "-", "--json", "--encoding", "GBK"))(t)
	if got := strings.Join(strings.Fields(printed), ""); got != `{"payments":{"count":1,"amount":1999},"refunds":{"count":0,"amount":0}}` {
		t.Errorf("got %s", got)
	}
	wantPrinted(t, Must(runFinanceCommand("", "bill", savedBill(t, text)))(t), "Day 2027-01-15", "Merchant 1900007291", "Layout SUCCESS", "Gross 1 19.99", "Fees 0.12", "Net 19.87")
}

func TestFinanceCommandsRefuseClearly(t *testing.T) {
	text := oneRowBill("1900007291", "2027-01-15")
	whole, altered := savedBill(t, text), savedBill(t, strings.Replace(text, "19.99", "19.98", 1))
	for want, args := range map[string][]string{
		"bill.csv: line 4":     {"bill", altered, "--json"},
		"standard input: line": {"bill", "-"},
		"name one bill file":   {"bill"},
		"use utf-8 or gbk":     {"bill", whole, "--encoding", "big5"},
		"name the day once":    {"reconcile", "today", "--date", "today"},
		"is not a day":         {"reconcile", "2027-02-30"},
		"--date is empty":      {"reconcile", "--date", ""},
		"takes no date":        {"reconcile", "today", "--month", "2027-01"},
		"takes no --file":      {"reconcile", "--show", "--file", whole},
		"choose one of":        {"reconcile", "--json", "--csv"},
		"is that of --file":    {"reconcile", "--encoding", "gbk"},
		"writes no workbook":   {"reconcile", "-o", "month.xlsx"},
		"would replace":        {"reconcile", "--file", whole, "-o", whole},
	} {
		if printed, err := runFinanceCommand("", args...); err == nil || !strings.Contains(err.Error(), want) || printed != "" {
			t.Errorf("%v: printed %q and got %v, want %q", args, printed, err, want)
		}
	}
}

// reconciled is one run of the command in a World. Exit code 1 stands for an error, which is added to told.
type reconciled struct {
	code          int
	printed, told string
}

func reconcileIn(w *World, api client.Client, wantCode int, job reconcileJob, args ...string) (got reconciled) {
	w.T.Helper()
	var out, told bytes.Buffer
	command := reconcileCommand()
	command.SetContext(w.T.Context())
	command.SetOut(&out)
	command.SetErr(&told)
	for flag, value := range map[string]string{"file": job.file, "month": job.month} {
		command.Flag(flag).Changed = value != ""
		_ = command.Flag(flag).Value.Set(value) // any text will do for these
	}
	err := job.check(command, args)
	if err == nil {
		got.code, err = job.run(command, func() (client.Client, error) { return api, nil })
	}
	if err != nil {
		got.code = 1
		told.WriteString(err.Error())
	}
	if got.printed, got.told = out.String(), told.String(); got.code != wantCode {
		w.T.Fatalf("exit code %d, want %d:\n%s%s", got.code, wantCode, got.told, got.printed)
	}
	return got
}

func publishBillOf(w *World, date payment.Date, edits ...wechatsim.RowEdit) {
	w.T.Helper()
	if err := errors.Join(w.Sim.PublishBill(string(date)), w.Sim.ChangeBill(string(date), wechatsim.BillChanges{Rows: edits})); err != nil {
		w.T.Fatal(err)
	}
}

// skipToTomorrow moves to the small hours, before the day's bill is due.
func skipToTomorrow(w *World) {
	if err := w.Cloud.PauseSchedule("CompensateFunction", "Sweep", true); err != nil {
		w.T.Fatal(err)
	}
	w.Pass(time.Until(payment.DateOf(time.Now()).End().Add(5 * time.Minute)))
}

func sheetRows(t *testing.T, text string) [][]string {
	t.Helper()
	body, marked := strings.CutPrefix(text, "\ufeff")
	if !marked {
		t.Error("the CSV has no byte order mark")
	}
	return Must(csv.NewReader(strings.NewReader(body)).ReadAll())(t)[1:]
}

func TestReconcileTellsItsOutcomesApart(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		tradeNo, today := w.CreatePaid("-007"), payment.DateOf(time.Now())
		wantPrinted(t, reconcileIn(w, w.Operator, 1, reconcileJob{show: true}, "today").told, "404")
		wantPrinted(t, reconcileIn(w, w.Support, 1, reconcileJob{}, "today").told, "operator")

		began := time.Now()
		early := reconcileIn(w, w.Operator, exitUnfinished, reconcileJob{wait: 15 * time.Second}, "today")
		wantPrinted(t, early.told, "due by "+string(today.Plus(1))+" 10:00", "--show")
		if took := time.Since(began); early.printed != "" || took < 15*time.Second || took > 20*time.Second {
			t.Errorf("gave up after %s, and printed %q", took, early.printed)
		}
		reconcileIn(w, w.Support, exitUnfinished, reconcileJob{show: true}, "today")

		publishBillOf(w, today)
		wantPrinted(t, reconcileIn(w, w.Operator, 0, reconcileJob{wait: 15 * time.Second}, "today").printed, "the books agree", "provisional", "Gross 1 19.99 1 19.99")

		publishBillOf(w, today, wechatsim.RowEdit{Action: simkit.RowAlter, OutTradeNo: tradeNo, Amount: 1})
		wantPrinted(t, reconcileIn(w, w.Operator, exitNeedsAttention, reconcileJob{}, "today").printed, "amount_differs unresolved -007 0.01 19.99")

		downloads, path := w.Sim.CallCount(simkit.OpDownload), filepath.Join(t.TempDir(), "day.CSV")
		reconcileIn(w, w.Support, exitNeedsAttention, reconcileJob{show: true, output: path}, string(today))
		rows := sheetRows(t, string(Must(os.ReadFile(path))(t)))
		if len(rows) != 1 || !slices.Equal(rows[0][2:8], []string{"amount_differs", "unresolved", "0.01", "19.99", "`-007", "`" + tradeNo}) || w.Sim.CallCount(simkit.OpDownload) != downloads {
			t.Errorf("got %q", rows)
		}
	})
}

func TestReconcilePrintsEveryDifference(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const copies = 130
		tradeNo, today := w.CreatePaid("A1"), payment.DateOf(time.Now())
		publishBillOf(w, today, slices.Repeat([]wechatsim.RowEdit{{Action: simkit.RowDuplicate, OutTradeNo: tradeNo}}, copies)...)
		var day wire.Reconciliation
		if err := json.Unmarshal([]byte(reconcileIn(w, w.Operator, exitNeedsAttention, reconcileJob{asJSON: true}, "today").printed), &day); err != nil {
			t.Fatal(err)
		}
		if found := day.Report.Differences; len(found) != copies || found[copies-1].Kind != bill.Duplicate || day.Report.NextCursor != nil {
			t.Errorf("got %d differences", len(found))
		}
	})
}

// uploadWatch counts uploads, and throttles the first.
type uploadWatch struct {
	next    http.RoundTripper
	uploads atomic.Int32
}

func (u *uploadWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/v1/uploads" && u.uploads.Add(1) == 1 {
		return &http.Response{StatusCode: http.StatusTooManyRequests, Body: http.NoBody}, nil
	}
	return u.next.RoundTrip(request)
}

func TestReconcileUploadsOnlyAWholeDay(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		api, watch := w.Operator, &uploadWatch{next: w.Operator.HTTP.Transport}
		api.HTTP, api.OnWait = &http.Client{Transport: watch}, func(*client.Error, time.Duration) {}
		date, mchID := payment.DateOf(time.Now()).Plus(-3), w.Info.MchID
		text, kept := oneRowBill(mchID, date), savedBill(t, "an earlier report")
		for want, refused := range map[string]string{
			"truncated":         text[:len(text)-40],
			"must hold one day": billText(mchID, "0", "0", string(date)+" 12:00:00", string(date.Plus(1))+" 12:00:00"),
			"no rows":           billText(mchID, "0", "0"),
		} {
			wantPrinted(t, reconcileIn(w, api, 1, reconcileJob{file: savedBill(t, refused), output: kept}).told, want)
		}
		wantPrinted(t, reconcileIn(w, api, 1, reconcileJob{file: savedBill(t, text)}, "yesterday").told, "the bill is for "+string(date))
		if left := Must(os.ReadDir(filepath.Dir(kept)))(t); watch.uploads.Load() != 0 || len(left) != 1 || string(Must(os.ReadFile(kept))(t)) != "an earlier report" {
			t.Fatalf("after refusals there are %d uploads and the files %v", watch.uploads.Load(), left)
		}

		inGBK := savedBill(t, Must(simplifiedchinese.GBK.NewEncoder().String(text))(t))
		wantPrinted(t, reconcileIn(w, api, 0, reconcileJob{file: inGBK, encoding: "gbk"}).printed, "Day "+string(date), "from the file", "1 other_appid")
		wantPrinted(t, reconcileIn(w, api, 1, reconcileJob{file: savedBill(t, oneRowBill("1234", date))}).told, "is for merchant 1234")
	})
}

func TestReconcileUploadsALargeGzipInPieces(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const rows = 140
		date := payment.DateOf(time.Now()).Plus(-1)
		text := billText(w.Info.MchID, "0", "0", slices.Repeat([]string{string(date) + " 12:00:00"}, rows)...)
		var packed bytes.Buffer
		stored := Must(gzip.NewWriterLevel(&packed, gzip.NoCompression))(t)
		Must(stored.Write([]byte(strings.ReplaceAll(text, "龙井", strings.Repeat(rand.Text(), reconcile.MaxUploadBytes/rows/26+1)))))(t)
		if err := stored.Close(); err != nil {
			t.Fatal(err)
		}
		got := reconcileIn(w, w.Operator, 0, reconcileJob{file: savedBill(t, packed.String())})
		wantPrinted(t, got.told+got.printed, "piece 2 of 2", "Gross 140 2798.60")
	})
}

func TestAMonthsRowsAddUpToItsFigures(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		first := payment.DateOf(time.Now())
		month := string(first[:7])
		for _, orderNo := range []string{"-1", "007", "1E5"} {
			w.CreatePaid(orderNo)
			w.Pass(time.Second)
		}
		Must(w.Merchant.Refund(t.Context(), "007", wire.CreateRefund{RefundNo: "R1", Amount: 500}))(t)
		w.Pass(time.Minute)
		skipToTomorrow(w)
		publishBillOf(w, first)
		reconcileIn(w, w.Operator, 0, reconcileJob{})

		table := reconcileIn(w, w.Support, exitNeedsAttention, reconcileJob{month: month}).printed
		wantPrinted(t, table, "Unreconciled days "+string(first.Plus(1)), "Open cases 0", "Gross 3 59.97", "Refunds 1 5.00", "Fees 0.33", "Net 54.64")
		var got []string
		for _, row := range sheetRows(t, reconcileIn(w, w.Support, exitNeedsAttention, reconcileJob{month: month, asCSV: true}).printed) {
			got = append(got, strings.Join(row[2:8], " "))
		}
		want := []string{"payment 19.99 0.00 0.12 19.87 `-1", "payment 19.99 0.00 0.12 19.87 `007", "payment 19.99 0.00 0.12 19.87 `1E5", "refund 0.00 5.00 -0.03 -4.97 `007"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		wantPrinted(t, reconcileIn(w, w.Support, 1, reconcileJob{month: "2999-01"}).told, "no day in 2999-01")
	})
}

func TestReconcileSetsItsExitCode(t *testing.T) {
	stack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(wire.Month{Month: "2027-01", UnreconciledDays: []payment.Date{"2027-01-01"}})
	}))
	defer stack.Close()
	command := daozhang(t, "reconcile", "--month", "2027-01", "--url", stack.URL)
	command.Env = append(command.Env, keyVariable+"=key")
	printed, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitNeedsAttention {
		t.Errorf("got %v", err)
	}
	wantPrinted(t, string(printed), "Unreconciled days 2027-01-01")
}
