package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/local/samtemplate"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// watchedMetrics lists every series that an alarm or a widget reads, under the name of what reads it.
func watchedMetrics(t *testing.T, stack *samtemplate.Stack) map[string][]samtemplate.Metric {
	watched := map[string][]samtemplate.Metric{}
	for _, alarm := range stack.Alarms {
		if alarm.Queries == nil {
			watched[alarm.LogicalID] = []samtemplate.Metric{alarm.Metric}
		}
		for _, query := range alarm.Queries {
			if query.Expression == "" {
				watched[alarm.LogicalID] = append(watched[alarm.LogicalID], query.MetricStat.Metric)
			}
		}
	}
	for _, widget := range dashboardWidgets(t, stack) {
		for _, row := range widget.Properties.Metrics {
			// A row is a namespace, a name and pairs for dimensions, then perhaps options. An expression is options alone.
			var words []string
			for _, cell := range row {
				if word := ""; json.Unmarshal(cell, &word) == nil {
					words = append(words, word)
				}
			}
			if words == nil {
				continue
			}
			metric := samtemplate.Metric{Namespace: words[0], Name: words[1]}
			for pair := range slices.Chunk(words[2:], 2) {
				metric.Dimensions = append(metric.Dimensions, samtemplate.Dimension{Name: pair[0], Value: pair[1]})
			}
			watched[widget.Properties.Title] = append(watched[widget.Properties.Title], metric)
		}
	}
	return watched
}

type dashboardWidget struct {
	Properties struct {
		Title   string
		Alarms  []string
		Metrics [][]json.RawMessage
	}
}

func dashboardWidgets(t *testing.T, stack *samtemplate.Stack) []dashboardWidget {
	var body struct{ Widgets []dashboardWidget }
	if err := json.Unmarshal([]byte(stack.Dashboards[0].Body), &body); err != nil || len(body.Widgets) == 0 {
		t.Fatalf("the dashboard has no widgets: %v", err)
	}
	return body.Widgets
}

// emittedSeries reads the logs as CloudWatch does.
func emittedSeries(w *World) map[string]bool {
	emitted := map[string]bool{}
	for _, line := range w.Logs.Lines() {
		var members map[string]json.RawMessage
		var header struct {
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []struct{ Name string }
			}
		}
		if mustWork(w, json.Unmarshal([]byte(line), &members)); members["_aws"] == nil {
			continue
		}
		mustWork(w, json.Unmarshal(members["_aws"], &header))
		for _, directive := range header.CloudWatchMetrics {
			for _, names := range directive.Dimensions {
				dimensions := make([]samtemplate.Dimension, len(names))
				for i, name := range names {
					dimensions[i].Name = name
					mustWork(w, json.Unmarshal(members[name], &dimensions[i].Value))
				}
				for _, metric := range directive.Metrics {
					mustWork(w, json.Unmarshal(members[metric.Name], new(float64)))
					emitted[fmt.Sprint(samtemplate.Metric{Namespace: directive.Namespace, Name: metric.Name, Dimensions: dimensions})] = true
				}
			}
		}
	}
	return emitted
}

func TestEveryMetricThatAnAlarmOrAWidgetReadsIsEmitted(t *testing.T) {
	Run(t, Options{KeyMode: wechatsim.KeyModeMixed, WechatMandates: wechatsim.NoticeMode, Parameters: map[string]string{"ChannelRate": "1"}}, func(t *testing.T, w *World) {
		day := payment.DateOf(time.Now())
		refreshCertificatesNow(w)
		provokeOutages(w)
		provokeRefusedNotifications(w)
		provokeMoneyMetrics(w)
		provokeChannelStrain(w)
		provokeWaitingRenewal(w)
		leapTo(w, day.End().Add(10*time.Hour+11*time.Minute))

		stackName := w.Cloud.Environment("NotifyFunction")["STACK_NAME"]
		emitted := emittedSeries(w)
		for reader, metrics := range watchedMetrics(t, Must(samtemplate.Parse(daozhang.Template, stackName, map[string]string{"Canary": "true"}))(t)) {
			for _, metric := range metrics {
				if !strings.HasPrefix(metric.Namespace, "AWS/") && !emitted[fmt.Sprint(metric)] {
					t.Errorf("%s reads %v, which nothing emitted", reader, metric)
				}
			}
		}
	})
}

func provokeOutages(w *World) {
	during := func(fails func(localcloud.Call) bool, do func()) {
		defer failCalls(w, refusedOutright, fails)()
		do()
		w.Pass(5 * time.Second)
	}
	pay := func(tradeNo string) func() {
		return func() { postNotification(w, genuineNotification(w, payWithoutOrder(w, tradeNo, Lost()))) }
	}
	readsSecret := func(call localcloud.Call) bool { return call.Operation == "GetSecretValue" }
	during(readsSecret, pay("no-keys"))
	w.Pass(secrets.MaxAge)
	during(func(call localcloud.Call) bool { return call.Resource == "WebhooksSecret" }, pay("no-endpoints"))
	during(func(call localcloud.Call) bool {
		return call.Function == "NotifyFunction" && call.Operation == "PutItem"
	}, pay("not-stored"))
	during(func(call localcloud.Call) bool { return call.Function == "OrderUpdateFunction" }, pay("not-applied"))
	w.Pass(secrets.MaxAge)
	during(readsSecret, pay("old-keys"))
	w.Pass(secrets.MaxAge)
}

func provokeRefusedNotifications(w *World) {
	tradeNo := payWithoutOrder(w, "tampered", Lost())
	for _, how := range []wechatsim.Tampering{
		{}, {}, {Probe: true}, {Serial: "ABCDEF"}, {Timestamp: time.Now().Add(-time.Hour)}, {APIv3Key: strings.Repeat("k", 32)},
	} {
		postNotification(w, notificationOf(w, tradeNo, how))
	}
	altered, unsigned := genuineNotification(w, tradeNo), genuineNotification(w, tradeNo)
	altered.Body = append(altered.Body, ' ')
	unsigned.Header.Del("Wechatpay-Signature")
	for _, n := range []simkit.Notification{
		altered, unsigned, sealedPayment(w, paymentPlaintext(w, "1999999999", tradeNo, `"attach":""`)),
		Must(w.Sim.EventNotification("COUPON.USE", []byte(`{}`), wechatsim.Tampering{}))(w.T),
	} {
		postNotification(w, n)
	}
}

func provokeMoneyMetrics(w *World) {
	w.CreatePaid("refunded")
	for _, status := range []wechatsim.RefundStatus{wechatsim.RefundClosed, wechatsim.RefundSuccess} {
		mustWork(w, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: status}))
		Must(w.Merchant.Refund(w.T.Context(), "refunded", wire.CreateRefund{RefundNo: string(status), Amount: 1}))(w.T)
		w.Pass(10 * time.Second)
	}
	w.Shop.AnswerWith(Status(http.StatusBadRequest))
	payAfterClosing(w, "late")
	w.Shop.AnswerWith(nil)
}

// payAfterClosing leaves money that cannot be credited, and its case.
func payAfterClosing(w *World, orderNo string) {
	paidInSilence(w, orderNo)
	Must(w.Merchant.Close(w.T.Context(), orderNo))(w.T)
	w.Pass(10 * time.Second)
}

func provokeWaitingRenewal(w *World) {
	mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: "create"}))
	controlMandate(w, w.Subscribe("S1", MonthlyPlan("pro", 900), wechat.Mandate), "/sign", `{}`)
	w.Pass(time.Minute)
	w.Sim.ClearFaults()
}

func provokeChannelStrain(w *World) {
	w.Create("unanswered")
	mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError}))
	for i := range 6 {
		if _, err := w.Merchant.CreateOrder(w.T.Context(), NativeOrder(fmt.Sprint("failed-", i))); err == nil {
			w.T.Fatal("an order was created while the channel was down")
		}
	}
	w.Pass(time.Minute)
	w.Sim.ClearFaults()
}

func TestGaugesFollowWhatIsWaiting(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		pauseSweeps(w, true)
		gauges := []telemetry.Metric{telemetry.InboxBacklog, telemetry.CasesOpen, telemetry.DeadLettersOpen}
		wantGauges := func(want ...int) {
			t.Helper()
			got := make([]int, len(gauges))
			for i, gauge := range gauges {
				got[i] = -w.Logs.Sum(gauge)
			}
			sweepNow(w)
			for i, gauge := range gauges {
				got[i] += w.Logs.Sum(gauge)
			}
			if w.Settle(); !slices.Equal(got, want) {
				t.Fatalf("%v are %v, want %v", gauges, got, want)
			}
		}
		wantGauges(0, 0, 0)

		payAfterClosing(w, "late")
		wantMetricSum(w, telemetry.PaymentsUncredited, 1)
		w.Cloud.DropStreamRecords(true)
		payWithoutOrder(w, "unstreamed", wechatsim.Payment{})
		w.Pass(40 * time.Second)
		wantGauges(1, 1, 0)

		w.Cloud.DropStreamRecords(false)
		w.Shop.AnswerWith(Status(http.StatusBadRequest))
		w.CreatePaid("rejected")
		wantGauges(0, 1, 1)

		w.Shop.AnswerWith(nil)
		Must(w.Operator.Replay(t.Context(), Must(w.Operator.DeadLetters(t.Context()))(t)[0].ID))(t)
		open := w.WantOpenCases("late", payment.CasePaidAfterClose)[0]
		Must(w.Operator.ResolveCase(t.Context(), open.ID, wire.ResolveCase{Action: "dismiss", Note: "settled by hand"}))(t)
		w.Settle()
		wantGauges(0, 0, 0)
	})
}

func TestCreationMetricsCountTheChannelsFailuresAndNotTheCallersMistakes(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Create("A1")
		w.Order("A1")
		changed := NativeOrder("A1")
		changed.Amount++
		if _, err := w.Merchant.CreateOrder(t.Context(), changed); err == nil {
			t.Fatal("an order's amount was changed")
		}
		wantMetricSum(w, telemetry.CreateRequests, 1)
		wantMetricSum(w, telemetry.CreateErrors, 0)

		mustWork(w, w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpCreate, Status: 400, Code: "APPID_MCHID_NOT_MATCH"}))
		_, err := w.Merchant.CreateOrder(t.Context(), NativeOrder("A2"))
		WantRefusal(t, err, http.StatusBadRequest, "channel_refused")
		wantMetricSum(w, telemetry.CreateRequests, 2)
		wantMetricSum(w, telemetry.CreateErrors, 1)
	})
}
