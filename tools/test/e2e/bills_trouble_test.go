package e2e_test

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/journal"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestRepairsOutlastAChannelOutage(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		payWithoutOrder(w, "elsewhere", Lost())
		billsSkipTo(w, billsDue(day))
		mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpQuery}))
		billsRun(w, wire.StartReconciliation{Date: string(day)}, wire.ReconciliationWaiting)
		for range 12 {
			w.Pass(10 * time.Minute)
			sweepNow(w)
		}
		w.WantEvents("")
		w.Sim.ClearFaults()
		leapTo(w, time.Now().Add(31*time.Minute))
		billsWant(w, billsAwait(w, day, wire.ReconciliationFinished).Report.Differences, "missing_here elsewhere repaired")
	})
}

func TestARowThatNeverGetsAnAnswerBecomesACaseWhichALaterRunClears(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		payWithoutOrder(w, "elsewhere", Lost())
		billsSkipTo(w, billsDue(day))
		mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpQuery}))
		billsStart(w, wire.StartReconciliation{Date: string(day)})
		for range 24 {
			w.Pass(31 * time.Minute)
			sweepNow(w)
		}
		billsWant(w, billsAwait(w, day, wire.ReconciliationFinished).Report.Differences, "missing_here elsewhere")
		w.Sim.ClearFaults()
		billsWant(w, billsReconcile(w, day).Differences, "missing_here elsewhere repaired")
		w.WantOpenCases("")
	})
}

func TestOneRowWithNoAnswerDoesNotHoldUpTheOtherRepairs(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		const rows = 20
		for i := range rows {
			payWithoutOrder(w, fmt.Sprint("missed-", i), Lost())
		}
		billsSkipTo(w, billsDue(day))
		first := slices.MinFunc(w.Sim.Trades(), func(a, b wechatsim.Trade) int { return strings.Compare(a.TransactionID, b.TransactionID) })
		mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpQuery, Number: first.OutTradeNo}))
		billsRun(w, wire.StartReconciliation{Date: string(day)}, wire.ReconciliationWaiting)
		wantHowMany(w, "payment.received", w.Shop.Hooks(payment.EventPaymentReceived), rows-1)
	})
}

func TestAConfirmedPaymentThatCannotBeAppliedYetIsNoCase(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		payWithoutOrder(w, "elsewhere", Lost())
		billsSkipTo(w, billsDue(day))
		mend := poisonCommits(w, "payment.received")
		billsRun(w, wire.StartReconciliation{Date: string(day)}, wire.ReconciliationWaiting)
		mend()
		billsWant(w, billsAwait(w, day, wire.ReconciliationFinished).Report.Differences, "missing_here elsewhere repaired")
	})
}

// Each round spoils the next write of a day's run, until a run has no write left to spoil.
func TestARunResumesAfterACrashOrALostAnswerAtEveryWrite(t *testing.T) {
	lost := refusedOutright
	lost.AfterEffect = true
	for name, fault := range map[string]localcloud.Fault{"crash": {Hang: true}, "lost answer": lost} {
		t.Run(name, func(t *testing.T) {
			onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
				for round := int32(1); ; round, day = round+1, day.Plus(1) {
					missed, invented := fmt.Sprint("missed-", round), fmt.Sprint("invented-", round)
					payWithoutOrder(w, missed, Lost())
					billsEdit(w, day, wechatsim.RowEdit{Action: simkit.RowAdd, OutTradeNo: invented, Amount: 1})
					billsSkipTo(w, billsDue(day))
					var writes atomic.Int32
					mend := failCalls(w, fault, func(call localcloud.Call) bool {
						isWrite := call.Operation == "PutItem" || call.Operation == "PutObject" || call.Operation == "TransactWriteItems"
						if call.Function != "ReconcileFunction" || !isWrite {
							return false
						}
						return writes.Add(1) == round
					})
					billsStart(w, wire.StartReconciliation{Date: string(day)})
					w.Pass(9 * time.Minute)
					mend()
					sweepNow(w)
					billsWant(w, billsAwait(w, day, wire.ReconciliationFinished).Report.Differences, "missing_here "+missed+" repaired", "missing_here "+invented)
					for _, event := range []payment.EventType{payment.EventPaymentReceived, payment.EventCaseOpened, payment.EventReconciled} {
						wantHowMany(w, string(event), w.Shop.Hooks(event), int(round))
					}
					if writes.Load() < round {
						if round < 10 {
							t.Fatalf("a run made only %d writes", round-1)
						}
						return
					}
				}
			})
		})
	}
}

// billsReconciler is the reconcile function's own parts, for tests that need other sizes than it has.
func billsReconciler(w *World) *reconcile.Reconciler {
	environment := w.Cloud.Environment("ReconcileFunction")
	lookup := func(name string) (string, bool) { value, set := environment[name]; return value, set }
	parts := wiring.NewWith(platform.Host{LookupEnv: lookup, Logs: w.Logs, Dial: w.Network.Dial}, "reconcile", engine.RetryQueue, engine.ChannelQueue, engine.DeliveryQueue, engine.ReconcileQueue)
	channels := wiring.NewChannels(parts.Setup, wiring.ChannelSettings{CallsPerSecond: parts.Count("CHANNEL_RATE")})
	reconciler := parts.App(parts.Policy(), channels.Providers).Reconciler
	reconciler.Days.Files, reconciler.Bills, reconciler.RowsPerPart, reconciler.ParallelRepairs = parts.Bills(), channels.Bills(), 100_000, 2
	mustWork(w, parts.Err())
	return reconciler
}

// billsDrive runs a day in invocations with time for one step each, and returns how many it took.
func billsDrive(w *World, reconciler *reconcile.Reconciler, day payment.Date) (invocations int) {
	billsSkipTo(w, billsDue(day))
	w.Cloud.DropQueueSends(true)
	defer w.Cloud.DropQueueSends(false)
	var wake engine.Wake
	stop := w.Cloud.ObserveCalls(func(call localcloud.Call) {
		if id := regexp.MustCompile(`reconcile_\w+`).Find(call.Body); call.Service == "sqs" && id != nil {
			wake = engine.Wake{ID: "wake", Task: engine.TaskID(id)}
		}
	})
	billsStart(w, wire.StartReconciliation{Date: string(day)})
	stop()
	for ; billsDay(w, day).Status == wire.ReconciliationRunning; invocations++ {
		if invocations > 50 {
			w.T.Fatalf("the run does not end: %+v", billsDay(w, day))
		}
		ctx, cancel := context.WithTimeout(w.T.Context(), time.Minute)
		mustWork(w, reconciler.Engine.Run(ctx, wake))
		cancel()
	}
	return invocations
}

func TestADaySplitOverPartsAndInvocationsGivesTheSameReport(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		var want []string
		for i := range 12 {
			want = append(want, "missing_here "+payWithoutOrder(w, fmt.Sprint("missed-", i), Lost())+" repaired")
		}
		billsEdit(w, day, wechatsim.RowEdit{Action: simkit.RowDuplicate, OutTradeNo: "missed-3"}, wechatsim.RowEdit{Action: simkit.RowDrop, OutTradeNo: w.CreatePaid("dropped")})
		want = append(want, "duplicate missed-3", "missing_from_bill dropped")
		reconciler := billsReconciler(w)
		reconciler.RowsPerPart = 3
		if invocations := billsDrive(w, reconciler, day); invocations < 8 {
			t.Errorf("the day took %d invocations", invocations)
		}
		billsWant(w, billsDay(w, day).Report.Differences, want...)
		path := "/v1/reconciliations/" + string(day) + "/lines"
		wantHowMany(w, "lines", Must(client.All[wire.BillLine](t.Context(), w.Support, path, url.Values{"limit": {"2"}}))(t), 13)
		cursor := Must(client.Get[wire.List[wire.BillLine]](t.Context(), w.Support, path, nil))(t).NextCursor

		billsWant(w, billsReconcile(w, day).Differences, want...)
		wantHowMany(w, "open cases", billsOpenCases(w), 2)
		_, err := client.Get[wire.List[wire.BillLine]](t.Context(), w.Support, path, url.Values{"cursor": {*cursor}})
		WantRefusal(t, err, 409, "report_replaced")
	})
}

func TestTheTableIsNotReadOncePerRow(t *testing.T) {
	onBillDay(t, map[string]string{"ForeignTrades": "ignore"}, func(t *testing.T, w *World, day payment.Date) {
		const each = 250
		var held []payment.Entry
		for i := range 2 * each {
			trade := Must(w.Sim.Trade(payWithoutOrder(w, fmt.Sprint("trade-", i), Lost())))(t)
			if key := (payment.EntryKey{Merchant: payment.DefaultMerchant, Channel: wechat.Name, Kind: payment.EntryPayment, ID: trade.TransactionID}); i < each {
				held = append(held, payment.Entry{EntryKey: key, At: time.Now(), Amount: Price})
			}
		}
		e := billsReconciler(w).Engine
		for i := 0; i < each; i += 50 {
			tx := e.Begin()
			journal.Update(tx, nil, held[i:i+50])
			mustWork(w, tx.Commit(t.Context()))
		}
		var calls atomic.Int32
		defer w.Cloud.ObserveCalls(func(call localcloud.Call) {
			if call.Function == "ReconcileFunction" && call.Service == "dynamodb" {
				calls.Add(1)
			}
		})()
		if ours := billsReconcile(w, day).Ours; ours.Matched != each || ours.Skipped[bill.SkipForeign] != each || calls.Load() > 50 {
			t.Errorf("%+v took %d calls", ours, calls.Load())
		}
	})
}

// billsBusyDay adds payments to a store's journal, more than the emulator could take in good time.
type billsBusyDay struct {
	table.Store
	payments int
}

func (s billsBusyDay) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	if query.Index != table.Day || query.From == "" {
		return s.Store.Query(ctx, query, each)
	}
	_, date, _ := strings.Cut(query.Partitions[0], "#")
	entry := payment.Entry{EntryKey: payment.EntryKey{Merchant: payment.DefaultMerchant, Channel: wechat.Name, Kind: payment.EntryPayment}, At: payment.Date(date).Start().Add(time.Hour), Amount: 100}
	var page []table.Item
	for i := range s.payments {
		entry.ID = fmt.Sprint(i)
		if slot := fmt.Sprintf("%02x#", bill.Slot(entry.ID)); query.From <= slot && slot <= query.Through {
			page = append(page, journal.Entries.Item(&entry))
		}
	}
	return each(page)
}

func TestAHundredThousandDifferencesGiveOneCaseAndOneSample(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		const many = 100_000
		reconciler := billsReconciler(w)
		reconciler.Engine.Store = billsBusyDay{reconciler.Engine.Store, many}
		billsDrive(w, reconciler, day)
		report, only := billsDay(w, day).Report, w.WantOpenCases("", payment.CaseBillMismatch)[0]
		if report.Counts.Unresolved != many || report.CaseID != only.ID || len(report.Differences) != 100 {
			t.Fatalf("counts are %+v with the case %s", report.Counts, report.CaseID)
		}
		wantHowMany(w, "samples", w.Logs.Entries("day reconciled"), 1)
		wantMetricSum(w, telemetry.DifferencesUnresolved, many)
		wantHowMany(w, "events", Must(w.Merchant.Events(t.Context(), nil))(t), 2)
		query := url.Values{"cursor": {*report.NextCursor}, "limit": {"1000"}}
		page := Must(client.Get[wire.List[bill.Difference]](t.Context(), w.Support, "/v1/reconciliations/"+string(day)+"/differences", query))(t)
		if next := wantHowMany(w, "differences", page.Data, 1000)[0]; next.CaseID != only.ID || next.TransactionID <= report.Differences[99].TransactionID {
			t.Errorf("the next page begins with %+v", next)
		}
	})
}

func TestFiguresOfABusyDayAreEstimatedClosely(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		store := billsBusyDay{billsReconciler(w).Engine.Store, 60_000}
		figures := Must(journal.Figures(t.Context(), store, access.Caller{Merchant: payment.DefaultMerchant, Role: access.Support}, day))(t)
		if count := figures.Payments.Count; !figures.Estimated || count < 58_000 || count > 62_000 || figures.Hours[1] != figures.Payments {
			t.Errorf("figures are %+v", figures)
		}
	})
}
