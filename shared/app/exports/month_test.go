package exports_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/app"
	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/test/memstore"
)

// folder is a bucket on disk, so that files do not count as memory. A link is a path.
type folder string

func (f folder) Link(_ context.Context, name, _ string, _ time.Duration) (string, error) {
	return f.path(name), nil
}

func (f folder) path(name string) string { return filepath.Join(string(f), url.PathEscape(name)) }

func (f folder) Put(_ context.Context, name string, content io.ReadSeeker) error {
	file, err := os.Create(f.path(name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(file, content)
	return err
}

func (f folder) Open(_ context.Context, name string, offset, length int) (io.ReadCloser, error) {
	file, err := os.Open(f.path(name))
	if err != nil || length == 0 {
		return file, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, int64(offset), int64(length)), file}, nil
}

var accountant = access.Caller{Merchant: payment.DefaultMerchant, Actor: "accountant", Role: access.Support}

type office struct {
	*app.App
	tb     testing.TB
	queues *memstore.Queues
	now    time.Time
}

func newOffice(tb testing.TB) *office {
	o := &office{tb: tb, now: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)}
	clock := func() time.Time { return o.now }
	o.queues = memstore.NewQueues(clock)
	e := engine.New(memstore.New(), o.queues, slog.New(slog.DiscardHandler))
	e.Now = clock
	o.App = app.New(e, payment.Policy{}, channel.Providers{"wechat": {}}, "wechat")
	files := folder(tb.TempDir())
	o.Days.Files, o.Exports.Files = files, files
	return o
}

func (o *office) check(err error) {
	o.tb.Helper()
	if err != nil {
		o.tb.Fatal(err)
	}
}

// reconciled stores a day as a finished run leaves it. alter may change the run first.
func (o *office) reconciled(date payment.Date, rows iter.Seq[bill.Row], alter func(*reconcile.Run)) {
	run := &reconcile.Run{ID: "run", Original: "bill", Complete: true, Rules: bill.Rules{Merchant: accountant.Merchant, Channel: "wechat", AppIDs: []string{"ours"}}}
	var splitter bill.Splitter
	for row := range rows {
		run.Totals.Add(&row)
		o.check(splitter.Add(&row))
	}
	run.Parts = splitter.Parts(100_000)
	for i, part := range run.Parts {
		packed, err := splitter.Pack(part)
		o.check(err)
		o.check(o.Days.Files.Put(o.tb.Context(), fmt.Sprintf("runs/v1/default/wechat/%s/run/part-%d", date, i), bytes.NewReader(packed)))
	}
	o.check(splitter.Close())
	if alter != nil {
		alter(run)
	}
	day := reconcile.Day{DayKey: reconcile.DayKey{Account: reconcile.Account{Merchant: accountant.Merchant, Channel: "wechat"}, Date: date}, Latest: run, Closed: run}
	o.check(o.Engine.Store.Write(o.tb.Context(), table.Write{Item: reconcile.Stored.Item(&day)}))
}

var january = wire.StartExport{Sheet: "month", Filters: map[string]string{"month": "2027-01"}}

// export also counts the runs of the export's task.
func (o *office) export(request wire.StartExport) (export wire.Export, runs int, err error) {
	ctx := o.tb.Context()
	if export, err = o.Exports.Start(ctx, accountant, request); err != nil {
		return export, 0, err
	}
	for m := o.queues.Receive(engine.ReconcileQueue); m != nil; m = o.queues.Receive(engine.ReconcileQueue) {
		o.check(o.Engine.Run(ctx, m.Wake))
		o.queues.Delete(m)
		runs++
	}
	export, err = o.Exports.Get(ctx, accountant, export.ID)
	return export, runs, err
}

func sale(tradeNo string, at time.Time, fee bill.MilliFen) bill.Row {
	return bill.Row{Kind: bill.Payment, At: at.Unix(), AppID: "wx0123456789abcdef", TradeNo: tradeNo, TransactionID: "4200" + tradeNo, Amount: 1999, Settled: 1999, Fee: fee}
}

func sales(date payment.Date, count int) iter.Seq[bill.Row] {
	return func(yield func(bill.Row) bool) {
		for i := 0; i < count && yield(sale(fmt.Sprintf("%024d", i), date.Start().Add(24*time.Hour/time.Duration(count)*time.Duration(i)), 12_000)); i++ {
		}
	}
}

func TestAMonthIsInTimeOrderAcrossMidnightAndItsFeesAddUp(t *testing.T) {
	o, midnight := newOffice(t), payment.Date("2027-01-02").Start()
	o.reconciled("2027-01-01", slices.Values([]bill.Row{sale("third", midnight.Add(time.Second), 300), sale("first", midnight.Add(-9*time.Hour), 300)}), nil)
	o.reconciled("2027-01-02", slices.Values([]bill.Row{sale("fourth", midnight.Add(24*time.Hour-time.Second), 300), sale("second", midnight.Add(-time.Second), 300)}), nil)
	export, runs, err := o.export(january)
	o.check(err)
	file, err := os.ReadFile(export.URL)
	o.check(err)
	got := regexp.MustCompile("`(first|second|third|fourth)|fee_rounding,0.00,0.00,0.01,-0.01").FindAllString(string(file), -1)
	if want := []string{"`first", "`second", "`third", "`fourth", "fee_rounding,0.00,0.00,0.01,-0.01"}; !slices.Equal(got, want) || runs != 0 {
		t.Errorf("after %d runs got %q, want %q at once", runs, got, want)
	}
}

func TestAMonthWhoseRowsDoNotAddUpFails(t *testing.T) {
	o := newOffice(t)
	o.reconciled("2027-01-01", sales("2027-01-01", 7000), func(run *reconcile.Run) { run.Totals.Payments.Count++ })
	export, _, err := o.export(january)
	if err != nil || export.Status != wire.ExportFailed || export.URL != "" || !strings.Contains(export.Message, "2027-01-01 do not add up") {
		t.Errorf("got %+v, %v", export, err)
	}
}

func TestAListThatIsStillBeingFilledIsNotExported(t *testing.T) {
	o := newOffice(t)
	o.check(o.Engine.Store.Write(t.Context(), table.Write{Item: orders.ListStates.Item(&orders.ListState{Incomplete: true})}))
	for _, sheet := range []string{"orders", "refunds"} {
		if _, err := o.Exports.Start(t.Context(), accountant, wire.StartExport{Sheet: sheet}); !payment.IsKind(err, payment.Conflict) {
			t.Errorf("%s gave %v", sheet, err)
		}
	}
}

// slowFiles takes ten seconds of the office's clock over each read of a bill.
type slowFiles struct {
	reconcile.Files
	o *office
}

func (s slowFiles) Open(ctx context.Context, name string, offset, length int) (io.ReadCloser, error) {
	s.o.now = s.o.now.Add(10 * time.Second)
	return s.Files.Open(ctx, name, offset, length)
}

func TestASlowExportGivesUpItsTurnAndLosesNoRow(t *testing.T) {
	const rows = 20_000
	o := newOffice(t)
	o.reconciled("2027-01-01", sales("2027-01-01", rows), nil)
	o.Days.Files = slowFiles{o.Days.Files, o}
	export, runs, err := o.export(january)
	o.check(err)
	file, err := os.ReadFile(export.URL)
	o.check(err)
	numbers := regexp.MustCompile(",`0\\d{23}").FindAllString(string(file), -1)
	if runs < 3 || !slices.IsSorted(numbers) || len(numbers) != rows || len(slices.Compact(numbers)) != rows || int64(len(file)) != export.Bytes {
		t.Errorf("%d runs gave %d rows in %d bytes: %+v", runs, len(numbers), len(file), export)
	}
}

// BenchmarkMonth has all of its rows on one day, which is the hardest case for sorting. The table is in memory.
func BenchmarkMonth(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			o := newOffice(b)
			o.reconciled("2027-01-01", sales("2027-01-01", rows), nil)
			o.measure(b, january, rows)
		})
	}
}

func (o *office) measure(b *testing.B, request wire.StartExport, rows int) {
	runtime.GC()
	stop, peak := make(chan struct{}), make(chan uint64)
	go func() { peak <- peakHeap(stop) }()
	var export wire.Export
	for b.Loop() {
		var err error
		if export, _, err = o.export(request); err != nil || export.Status != wire.ExportReady || export.Rows != rows {
			b.Fatalf("got %+v, %v", export, err)
		}
	}
	close(stop)
	b.ReportMetric(float64(<-peak)/1e6, "peak-heap-MB")
	b.ReportMetric(float64(export.Bytes)/1e6, "file-MB")
}

func peakHeap(stop <-chan struct{}) (peak uint64) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for {
		metrics.Read(sample)
		peak = max(peak, sample[0].Value.Uint64())
		select {
		case <-stop:
			return peak
		case <-time.After(2 * time.Millisecond):
		}
	}
}
