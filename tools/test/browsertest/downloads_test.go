package browsertest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
)

// Only a browser can show that the content security policy lets a form end in a file from the bucket.
func TestOneClickSavesAFile(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}}
	s.stack, s.api = StartStack(t)
	tab := s.Open(t, s.console("/audit"), Visitor{})
	folder := tab.Downloads()
	tab.Fill("#key", s.stack.Info.SupportKey+"\r")
	tab.Await(`document.getElementById("download-audit")`)
	tab.Click("#download-audit button")
	tab.AwaitText("保存文件")
	var saved []string
	eventually(t, "the file", func() bool {
		saved = stacktest.Must(filepath.Glob(filepath.Join(folder, "audit-*.csv")))(t)
		return len(saved) == 1
	})
	if file := string(stacktest.Must(os.ReadFile(saved[0]))(t)); !strings.HasPrefix(file, "\ufeff时间,操作者,操作,") || !strings.Contains(file, ",登录,") {
		t.Errorf("the file is %q", file)
	}

	month := stacktest.Must(s.api.StartExport(t.Context(), wire.StartExport{Sheet: "month", Filters: map[string]string{"month": string(payment.DateOf(time.Now())[:7])}}))(t)
	s.visit(t, []stop{{"download", "/downloads/" + month.ID, "-partial.csv"}})
}
