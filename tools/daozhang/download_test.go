package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
)

func TestDownloadSavesAWholeFileOrNone(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("007")
		c, path, today := newCLI(w), filepath.Join(t.TempDir(), "today.csv"), string(payment.DateOf(time.Now()))
		saved := func() string { return string(Must(os.ReadFile(path))(t)) }

		c.sees("download transactions --lang zh -o "+path, "wrote "+path, "rows: 1")
		whole := saved()
		if rows := sheetRows(t, whole); len(rows) != 1 || !slices.Equal(rows[0][1:7], []string{"微信支付", "收款", "19.99", "0.00", "19.99", "`007"}) {
			t.Errorf("got %q", rows)
		}
		c.sees("download statement --lang en -o - --month "+today[:7], "item,date", "opening_balance", "closing_balance")
		if export := readJSON[wire.Export](c, "download audit -o "+path+".audit"); export.Rows != 3 || export.URL != "" {
			t.Errorf("got %+v", export)
		}
		c.sees("orders list --status PAID --lang zh -o -", "订单号,状态", "`007,已支付,19.99")
		c.sees("refunds list -o "+path+".refunds", "rows: 0")
		c.isRefused("orders list --limit 5 -o "+path, "takes no --limit")

		c.isRefused("download transactions", "name a file with -o")
		c.isRefused("download transactions -o today.xlsx", "only CSV")
		c.isRefused("download people -o "+path, "sheet must be one of", "orders")
		c.isRefused("download audit --month 2027-01 -o "+path, "month is not a filter of audit")
		w.Cloud.Intercept(func(call localcloud.Call) localcloud.Fault {
			if call.Operation == "PutObject" {
				return localcloud.Fault{Status: http.StatusForbidden, ErrorType: "AccessDenied"}
			}
			return localcloud.Fault{}
		})
		c.isRefused("download transactions -o "+path, "the export failed, and there is no file")
		if saved() != whole {
			t.Error("a failed download changed the earlier file")
		}
	})
}
