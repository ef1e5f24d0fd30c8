package e2e_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"time"

	"daozhang/shared/wire"
	"daozhang/tools/daozhang/finance"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

// exportedSheet has its headings first.
type exportedSheet [][]string

func parseSheet(w *World, text string) exportedSheet {
	w.T.Helper()
	body, marked := strings.CutPrefix(text, "\ufeff")
	if !marked {
		w.T.Fatalf("the file has no byte order mark: %.200q", text)
	}
	return Must(csv.NewReader(strings.NewReader(body)).ReadAll())(w.T)
}

func exported(w *World, request wire.StartExport) (exportedSheet, wire.Export) {
	w.T.Helper()
	var out strings.Builder
	export := Must(finance.Desk{API: w.Support, Tell: func(string) {}}.Download(w.T.Context(), request, &out))(w.T)
	sheet := parseSheet(w, out.String())
	if len(sheet)-1 != export.Rows {
		w.T.Errorf("the file has %d rows, and the export says %d", len(sheet)-1, export.Rows)
	}
	return sheet, export
}

func (s exportedSheet) column(w *World, heading string) (cells []string) {
	w.T.Helper()
	at := slices.Index(s[0], heading)
	if at < 0 {
		w.T.Fatalf("there is no column %s in %q", heading, s[0])
	}
	for _, row := range s[1:] {
		cells = append(cells, row[at])
	}
	return cells
}

func (s exportedSheet) want(w *World, heading string, want ...string) {
	w.T.Helper()
	if got := s.column(w, heading); !slices.Equal(got, want) {
		w.T.Errorf("the column %s is %q, want %q", heading, got, want)
	}
}

// failExportPuts keeps a function from storing files. An export that the API cannot store is left to its task.
func failExportPuts(w *World, function string) (mend func()) {
	return failCalls(w, refusedOutright, func(call localcloud.Call) bool { return call.Function == function && call.Operation == "PutObject" })
}

// largeBill reconciles a file of more rows than are exported at once. They are another appid's, one a second.
func largeBill(w *World, date string, rows int) {
	billsRun(w, wire.StartReconciliation{Date: date, File: billsUpload(w, foreignBill(w, date, rows))}, wire.ReconciliationFinished)
}

func tourExports(w *World) {
	date := time.Now().AddDate(0, 0, -20).Format(time.DateOnly)
	largeBill(w, date, largeExport)
	exported(w, wire.StartExport{Sheet: "bill", Filters: map[string]string{"date": date}})
	defer failExportPuts(w, "ApiFunction")()
	exported(w, wire.StartExport{Sheet: "dead-letters"})
}

const largeExport = 6500

func foreignBill(w *World, date string, rows int) []byte {
	bill := []byte("交易时间,公众账号ID,商户号,微信订单号,商户订单号,交易状态,货币种类,应结订单金额,代金券金额,商品名称,手续费,订单金额\r\n")
	for i := range rows {
		bill = fmt.Appendf(bill, "`%s %s,`wxother,`%s,`42000029170000%014d,`T%06[4]d,`SUCCESS,`CNY,`1.00,`0.00,`龙井,`0.00,`1.00\r\n",
			date, time.Unix(int64(i), 0).UTC().Format(time.TimeOnly), w.Info.MchID, i)
	}
	return fmt.Appendf(bill, "总交易单数,应结订单总金额,手续费总金额,订单总金额\r\n`%d,`%[1]d.00,`0.00,`%[1]d.00\r\n", rows)
}
