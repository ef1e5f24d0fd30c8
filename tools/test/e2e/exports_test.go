package e2e_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func inChinese(sheet string, filters map[string]string) wire.StartExport {
	return wire.StartExport{Sheet: sheet, Filters: filters, Language: wire.SheetInChinese}
}

func TestExportedOrdersAndRefundsAreFilteredAndStayText(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("007")
		hostile := NativeOrder("1E5")
		hostile.Description = `=HYPERLINK("x"),1`
		Must(w.Merchant.CreateOrder(t.Context(), hostile))(t)
		Must(w.Merchant.Refund(t.Context(), "007", wire.CreateRefund{RefundNo: "01", Amount: 500, Reason: "+1"}))(t)
		w.Pass(time.Minute)

		all, _ := exported(w, inChinese("orders", nil))
		all.want(w, "订单号", "`1E5", "`007")
		all.want(w, "状态", "待支付", "已支付")
		all.want(w, "渠道", "微信支付", "微信支付")
		all.want(w, "商品描述", "`"+hostile.Description, "龙井茶 250g")
		paid, _ := exported(w, wire.StartExport{Sheet: "orders", Filters: map[string]string{"status": "PAID"}, Language: wire.SheetInEnglish})
		paid.want(w, "status", "PAID")
		paid.want(w, "amount_refunded", "5.00")
		paid.want(w, "transaction_id", "`"+w.Order("007").Payments[0].TransactionID)
		refunds, _ := exported(w, wire.StartExport{Sheet: "refunds"})
		refunds.want(w, "order_no 订单号", "`007")
		refunds.want(w, "reason 原因", "`+1")
	})
}

func TestExportsOfTodayAndOfWhatNeedsAPerson(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		w.Shop.AnswerWith(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusBadRequest) })
		tradeNo := w.CreatePaid("first")
		w.Shop.AnswerWith(nil)
		letters, _ := exported(w, inChinese("dead-letters", nil))
		letters.want(w, "订单号", "`first")
		w.Pass(time.Second)
		w.CreatePaid("second")
		w.Pass(time.Second)
		billsRefund(w, "first", 500)
		w.Pass(time.Minute)

		today, export := exported(w, inChinese("transactions", nil))
		today.want(w, "类型", "收款", "收款", "退款")
		today.want(w, "订单号", "`first", "`second", "`first")
		today.want(w, "净额（未扣手续费）", "19.99", "19.99", "-5.00")
		if !strings.HasPrefix(export.FileName, "transactions-"+string(day)+"-until-") {
			t.Errorf("a day that is not over is named %s", export.FileName)
		}
		atAlipay, _ := exported(w, inChinese("transactions", map[string]string{"channel": "alipay"}))
		atAlipay.want(w, "订单号")

		billsEdit(w, day, wechatsim.RowEdit{Action: simkit.RowAlter, OutTradeNo: tradeNo, Amount: 1})
		billsReconcile(w, day)
		differences, _ := exported(w, inChinese("differences", map[string]string{"date": string(day)}))
		differences.want(w, "差异类型", "金额不符")
		differences.want(w, "账单金额", "0.01")
		if why := differences.column(w, "说明")[0]; !strings.Contains(why, "账单") || !strings.Contains(why, "¥19.99") {
			t.Errorf("a Chinese sheet explains a difference as %q", why)
		}
		cases, _ := exported(w, inChinese("cases", map[string]string{"status": "OPEN"}))
		cases.want(w, "类型", "账单不符")
		events, _ := exported(w, inChinese("events", map[string]string{"type": "order.paid"}))
		events.want(w, "订单号", "`first", "`second")
		audit, _ := exported(w, inChinese("audit", nil))
		if !slices.Contains(audit.column(w, "对象"), "`"+export.ID+" transactions date="+string(day)) {
			t.Errorf("the audit log has no entry for the first export: %q", audit)
		}
	})
}

func TestALargeExportGoesOnAfterAFailureAndIsInTimeOrder(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		date := time.Now().AddDate(0, 0, -3).Format(time.DateOnly)
		largeBill(w, date, largeExport)
		mend := failExportPuts(w, "ReconcileFunction")
		started := Must(w.Support.StartExport(t.Context(), inChinese("bill", map[string]string{"date": date})))(t)
		w.Pass(10 * time.Second)
		held := Must(w.Support.Export(t.Context(), started.ID))(t)
		if held.Status != wire.ExportRunning || held.URL != "" || held.Rows == 0 || held.Rows >= largeExport {
			t.Fatalf("an unfinished export is %+v", held)
		}
		browser := consoleSignedIn(w, w.Info.SupportKey)
		page := browser.get("/console/downloads/" + held.ID + "/file")
		if browser.want(page, http.StatusOK, fmt.Sprint("Rows read so far: ", held.Rows)); page.Header.Get("Refresh") == "" {
			t.Error("the page of an unfinished export does not reload")
		}
		mend()
		w.Pass(time.Minute)
		var out strings.Builder
		mustWork(w, w.Support.Fetch(t.Context(), Must(w.Support.Export(t.Context(), started.ID))(t), &out))
		numbers := parseSheet(w, out.String()).column(w, "商户订单号")
		if !slices.IsSorted(numbers) || len(numbers) != largeExport || len(slices.Compact(numbers)) != largeExport {
			t.Errorf("got %d rows, want each of %d once and in order", len(numbers), largeExport)
		}
	})
}

func TestAnExportThatCannotFinishHasNoFile(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		date := time.Now().AddDate(0, 0, -3).Format(time.DateOnly)
		largeBill(w, date, largeExport)
		failsFor := func(why string, meanwhile func(mend func())) {
			mend := failCalls(w, refusedOutright, func(call localcloud.Call) bool {
				return call.Function == "ReconcileFunction" && call.Operation == "PutObject" && strings.HasPrefix(call.Resource, "BillsBucket/exports/")
			})
			started := Must(w.Support.StartExport(t.Context(), inChinese("bill", map[string]string{"date": date})))(t)
			meanwhile(mend)
			w.Pass(time.Minute)
			if failed := Must(w.Support.Export(t.Context(), started.ID))(t); failed.Status != wire.ExportFailed || failed.URL != "" || !strings.Contains(failed.Message, why) {
				t.Errorf("got %+v, want a failure with %q", failed, why)
			}
			browser := consoleSignedIn(w, w.Info.SupportKey)
			browser.want(browser.get("/console/downloads/"+started.ID+"/file"), http.StatusOK, "No file was made")
		}
		failsFor("kept failing", func(mend func()) { w.Pass(3 * time.Minute); mend() })
		failsFor("reconciled again", func(mend func()) { largeBill(w, date, 1); mend() })
		wantDeadLetters(w)
	})
}

func TestExportsAreRefusedClearlyAndExpire(t *testing.T) {
	Run(t, Options{Merchants: []devstack.MerchantOptions{{Name: "tea"}}}, func(t *testing.T, w *World) {
		for field, request := range map[string]wire.StartExport{
			"sheet": {Sheet: "users"}, "language": {Sheet: "orders", Language: "fr"}, "month": {Sheet: "month"},
			"colour": inChinese("orders", map[string]string{"colour": "red"}), "status": inChinese("orders", map[string]string{"status": ""}),
			"paid_from": inChinese("orders", map[string]string{"paid_from": "soon"}), "date": inChinese("bill", map[string]string{"date": "../x"}),
		} {
			_, err := w.Support.StartExport(t.Context(), request)
			if refusal := WantRefusal(t, err, http.StatusBadRequest, "invalid_request"); refusal.Field != field {
				t.Errorf("got %v, want a refusal of %s", err, field)
			}
		}
		_, err := w.Merchant.StartExport(t.Context(), wire.StartExport{Sheet: "transactions"})
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
		_, export := exported(w, wire.StartExport{Sheet: "audit"})
		_, err = w.Merchant.Export(t.Context(), export.ID)
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
		_, err = w.As("tea").Operator.Export(t.Context(), export.ID)
		WantRefusal(t, err, http.StatusNotFound, "not_found")

		exported(w, inChinese("orders", map[string]string{"user_id": "u-4711"}))
		for _, entry := range Must(client.All[wire.AuditEntry](t.Context(), w.Operator, "/v1/audit", nil))(t) {
			if strings.Contains(entry.Subject, "u-4711") {
				t.Errorf("the audit log keeps a user's id: %s", entry.Subject)
			}
		}

		billsSkipTo(w, time.Now().Add(11*time.Minute))
		if w.Support.Fetch(t.Context(), export, io.Discard) == nil {
			t.Error("a link outlived its ten minutes")
		}
		mustWork(w, w.Support.Fetch(t.Context(), Must(w.Support.Export(t.Context(), export.ID))(t), io.Discard))
		billsSkipTo(w, export.ExpiresAt)
		_, err = w.Support.Export(t.Context(), export.ID)
		WantRefusal(t, err, http.StatusNotFound, "not_found")
	})
}

func TestConsoleDownloadsAreInTheReadersLanguage(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		browser := consoleSignedIn(w, w.Info.SupportKey)
		for language, want := range map[string][2]string{"zh-CN": {"类型", "收款"}, "en": {"type", "payment"}} {
			form := browser.tokens()
			form.Set("sheet", "transactions")
			page := browser.follow(browser.send("POST", "/console/downloads", form, http.Header{"Accept-Language": {language}}))
			browser.want(page, http.StatusOK, "Save the file")
			_, path, _ := strings.Cut(page.Header.Get("Refresh"), "url=")
			link := Must(url.Parse(browser.send("GET", path, nil, nil).Header.Get("Location")))(t)
			file := consoleStranger(w).send("GET", link.RequestURI(), nil, nil)
			parseSheet(w, file.HTML).want(w, want[0], want[1])
			if saved := file.Header.Get("Content-Disposition"); !strings.HasPrefix(saved, "attachment; filename=transactions-") {
				t.Errorf("the file is saved as %q", saved)
			}
			consoleStranger(w).want(consoleStranger(w).get(path), http.StatusOK, "Sign in to the console")
		}
	})
}

var downloadForm = regexp.MustCompile(`(?s)id="download-([\w-]+)">(.*?)</form>`)

// pressDownload returns the file that one of a page's buttons leads to.
func (u consoleUser) pressDownload(page, sheet string) exportedSheet {
	u.T.Helper()
	fields := url.Values{}
	for _, form := range downloadForm.FindAllStringSubmatch(u.get(page).HTML, -1) {
		for _, field := range consoleHiddenField.FindAllStringSubmatch(form[2], -1) {
			if form[1] == sheet {
				fields.Set(field[1], html.UnescapeString(field[2]))
			}
		}
	}
	if len(fields) == 0 {
		u.T.Fatalf("%s has no button for %s", page, sheet)
	}
	ready := u.post("/console/downloads", fields)
	u.want(ready, http.StatusOK, "Save the file")
	link := Must(url.Parse(u.send("GET", ready.Request.URL.Path+"/file", nil, nil).Header.Get("Location")))(u.T)
	return parseSheet(u.World, u.send("GET", link.RequestURI(), nil, nil).HTML)
}

func TestEachPagesDownloadHasWhatThePageShows(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		tradeNo := w.CreatePaid("paid")
		w.Create("unpaid")
		billsRefund(w, "paid", 500)
		w.Pass(time.Minute)
		browser := consoleSignedIn(w, w.Info.SupportKey)
		browser.pressDownload("/console/orders?status=PAID&channel=", "orders").want(w, "order_no", "`paid")
		browser.pressDownload("/console/refunds", "refunds").want(w, "amount", "5.00")
		browser.pressDownload("/console", "transactions").want(w, "type", "payment", "refund")

		billsSkipTo(w, billsDue(day))
		billsEdit(w, day, wechatsim.RowEdit{Action: simkit.RowAlter, OutTradeNo: tradeNo, Amount: 1})
		billsReconcile(w, day)
		browser, month := consoleSignedIn(w, w.Info.SupportKey), string(day[:7])
		browser.pressDownload("/console/reconciliation/"+string(day), "differences").want(w, "kind", "amount_differs")
		browser.pressDownload("/console/reconciliation/"+string(day), "bill").want(w, "gross", "0.01", "0.00")
		browser.pressDownload("/console/reconciliation?month="+month, "month").want(w, "refund", "0.00", "5.00")
		browser.pressDownload("/console/cases", "cases").want(w, "kind", "bill_mismatch")
		browser.pressDownload("/console/cases?status=RESOLVED", "cases").want(w, "kind")
		browser.pressDownload("/console/audit?action=reconciliation.started", "audit").want(w, "actor", "`operator")
	})
}
