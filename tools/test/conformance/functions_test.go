//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"daozhang/shared/alarm"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/webhook"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/invoke/sampleevents"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/samtemplate"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// trial is one bootstrap beside a stack whose stream, queues and schedules are off, so that whatever happens is its doing.
type trial struct {
	*devstack.Stack
	t        *testing.T
	store    *dynamo.Store
	operator client.Client
	webhooks atomic.Int32
	event    []byte
	invoke   func(event []byte) []byte
}

// effects gives each function's sample something to do, and returns the test of whether it was done.
var effects = map[string]func(*trial) (done func() bool){
	"NotifyFunction":       storesAFact,
	"OrderUpdateFunction":  recordsAPayment,
	"ApiFunction":          createsATrade,
	"ChannelFunction":      recoversAPayment,
	"BillingFunction":      issuesARenewal,
	"DeliverFunction":      sendsAWebhook,
	"CompensateFunction":   listsADeadLetter,
	"CertificatesFunction": storesCertificates,
	"ReconcileFunction":    reconcilesADay,
	"AlertFunction":        postsAnAlarm,
}

func TestEveryBootstrapDoesItsJob(t *testing.T) {
	for _, function := range templateFunctions(t) {
		samples := slices.DeleteFunc(slices.Clone(sampleevents.All), func(s sampleevents.Sample) bool { return s.Function != function.LogicalID })
		effect := effects[function.LogicalID]
		if effect == nil || len(samples) == 0 {
			t.Errorf("%s needs a sample event, and an entry in effects", function.LogicalID)
			continue
		}
		for _, sample := range samples {
			t.Run(sample.Name, func(t *testing.T) {
				tr := newTrial(t, function)
				tr.event = Must(sample.Fresh(t.Context(), http.DefaultClient, tr.Info))(t)
				done := effect(tr)
				if done() {
					t.Fatal("the effect is there before the function has run")
				}
				tr.check(sample.Check(tr.invoke(tr.event)))
				if !done() {
					t.Error("the function reported success and did nothing")
				}
				for _, denial := range tr.Cloud.Denials() {
					t.Errorf("its role refused a call: %+v", denial)
				}
			})
		}
	}
}

func newTrial(t *testing.T, function samtemplate.Function) *trial {
	tr := &trial{t: t}
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { tr.webhooks.Add(1) }))
	t.Cleanup(shop.Close)
	tr.Stack = Must(devstack.Start(t.Context(), devstack.Options{
		Listener: loopback(t), KeyMode: wechatsim.KeyModeMixed, Endpoints: []webhook.Endpoint{{Name: "shop", URL: shop.URL}},
	}))(t)
	t.Cleanup(tr.Close)
	tr.Cloud.DropStreamRecords(true)
	tr.Cloud.DropQueueSends(true)
	for _, other := range templateFunctions(t) {
		for _, schedule := range other.Events.Schedules {
			tr.check(tr.Cloud.PauseSchedule(other.LogicalID, schedule.Name, true))
		}
	}
	environment := tr.Cloud.Environment(function.LogicalID)
	tables := dynamo.Tables{Inbox: environment["INBOX_TABLE"], Ledger: environment["LEDGER_TABLE"], Shards: Must(strconv.Atoi(environment["INDEX_SHARDS"]))(t)}
	tr.store = dynamo.New(dynamodb.NewFromConfig(tr.Cloud.AWSConfig()), tables, slog.New(slog.DiscardHandler))
	tr.operator = client.Client{URL: tr.Info.APIURL, Key: tr.Info.OperatorKey, HTTP: http.DefaultClient}

	if environment["LOCAL_URL"] != tr.Info.AWSURL {
		t.Fatal("without LOCAL_URL the function would call the real AWS and WeChat Pay")
	}
	tr.invoke = emulate(t, function, environment)
	return tr
}

func (tr *trial) check(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trial) put(items ...table.Item) {
	for _, it := range items {
		tr.check(tr.store.Write(tr.t.Context(), table.Write{Item: it}))
	}
}

func (tr *trial) due(queue engine.Queue) []engine.DueTask {
	return Must(engine.DueTasks(tr.t.Context(), tr.store, queue, engine.Now(), 1))(tr.t)
}

// wokenTask is a due task with the id that the sample's queue message names.
func (tr *trial) wokenTask() engine.Task {
	var batch events.SQSEvent
	tr.check(json.Unmarshal(tr.event, &batch))
	wake := Must(engine.ParseWake(batch.Records[0].Body))(tr.t)
	return engine.Task{ID: wake.Task, Merchant: payment.DefaultMerchant, Revision: "first", CreatedAt: engine.Now(), Due: engine.Now()}
}

func storesAFact(tr *trial) func() bool {
	return func() bool {
		return slices.ContainsFunc(tr.due(engine.RetryQueue), func(task engine.DueTask) bool {
			return Must(intake.Get(tr.t.Context(), tr.store, task.ID))(tr.t).Fact.Paid() != nil
		})
	}
}

func recordsAPayment(tr *trial) func() bool {
	return func() bool {
		return len(Must(tr.operator.Events(tr.t.Context(), url.Values{"type": {string(payment.EventPaymentReceived)}}))(tr.t)) == 1
	}
}

func createsATrade(tr *trial) func() bool {
	var request events.APIGatewayV2HTTPRequest
	var asked wire.CreateOrder
	tr.check(json.Unmarshal(tr.event, &request))
	tr.check(json.Unmarshal([]byte(request.Body), &asked))
	return func() bool {
		order, err := tr.operator.Order(tr.t.Context(), asked.OrderNo)
		return err == nil && len(order.Payments) == 1 && order.Payments[0].CodeURL != ""
	}
}

func issuesARenewal(tr *trial) func() bool {
	task, plan := tr.wokenTask(), billing.Plan{No: "pro", Name: "Pro", Amount: 900, Interval: billing.Month, IntervalCount: 1, TrialDays: 2}
	began := engine.Now().Add(-36 * time.Hour)
	fresh := billing.New(task.Merchant, billing.Terms{No: "S1", PlanNo: plan.No, UserID: "u1", Renewal: billing.ByLink}, plan, tr.Info.APIURL, "secret", began)
	fresh.ID = task.ID.Group()
	started := Must(billing.Decide(fresh, billing.Start{}, "", began))(tr.t).Subscription
	tr.put(subscriptions.Stored.Item(&started), engine.TaskItem(&task))
	return func() bool {
		return len(Must(subscriptions.Stored.Get(tr.t.Context(), tr.store, subscriptions.Key(started.ID)))(tr.t).Open) == 1
	}
}

func recoversAPayment(tr *trial) func() bool {
	t, ctx := tr.t, tr.t.Context()
	order := Must(tr.operator.CreateOrder(ctx, wire.CreateOrder{OrderNo: "A1", Amount: 100, Description: "tea", Payment: &wire.StartPayment{Method: "wechat.native"}}))(t)
	simulator := client.Client{URL: tr.Info.SimURL, HTTP: http.DefaultClient}
	Must(client.Do[json.RawMessage](ctx, simulator, http.MethodPost, "/sim/trades/"+order.Payments[0].OutTradeNo+"/pay", []byte(`{"notify":0}`)))(t)
	tr.put(engine.TaskItem(&orders.WorkTask{Task: tr.wokenTask(), OrderNo: order.OrderNo, Work: payment.WorkKey{Kind: payment.WorkCheck}}))
	return func() bool {
		return Must(orders.Get(ctx, tr.store, payment.DefaultMerchant, order.OrderNo))(t).Status == payment.OrderPaid
	}
}

func sendsAWebhook(tr *trial) func() bool {
	task := &history.DeliveryTask{Task: tr.wokenTask()}
	change := history.Change{Stream: task.ID.Group(), Version: 1, Merchant: task.Merchant, At: task.CreatedAt, Events: []history.Event{{Type: payment.EventOrderPaid}}}
	// The sample has no copy of its task, so it runs only one whose first run is long overdue.
	task.CreatedAt, task.Delivery = task.CreatedAt.Add(-time.Minute), history.Delivery{Event: change.EventKey(0), FanOut: change.EventTypes()}
	tr.put(history.Changes.Item(&change), engine.TaskItem(task))
	return func() bool { return tr.webhooks.Load() == 1 }
}

func listsADeadLetter(tr *trial) func() bool {
	tr.Cloud.DropQueueSends(false)
	message := &sqs.SendMessageInput{QueueUrl: new(tr.Cloud.PhysicalID("RetryDLQ")), MessageBody: new("no wake-up")}
	Must(sqs.NewFromConfig(tr.Cloud.AWSConfig()).SendMessage(tr.t.Context(), message))(tr.t)
	return func() bool { return len(Must(tr.operator.DeadLetters(tr.t.Context()))(tr.t)) == 1 }
}

func storesCertificates(tr *trial) func() bool {
	return func() bool {
		return len(Must(channel.StoredCertificates(tr.store, cached.Fixed(payment.DefaultMerchant), wechat.Name).Load(tr.t.Context()))(tr.t)) > 0
	}
}

func postsAnAlarm(tr *trial) func() bool {
	var posted atomic.Bool
	robot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		posted.Store(true)
		_, _ = w.Write([]byte("ok"))
	}))
	tr.t.Cleanup(robot.Close)
	tr.check(devstack.PutSecret(tr.t.Context(), tr.Stack, "AlarmsSecret", alarm.Settings{Critical: alarm.Robot{URL: robot.URL + "/services/T/B/x"}}))
	return posted.Load
}

// The schedule's sample starts a day, and the queue's takes one to its end.
func reconcilesADay(tr *trial) func() bool {
	t, ctx := tr.t, tr.t.Context()
	key := reconcile.DayKey{Account: reconcile.Account{Merchant: payment.DefaultMerchant, Channel: wechat.Name}, Date: payment.DateOf(time.Now()).Plus(-2)}
	tr.put(reconcile.FirstDays(table.Single("first-day")).Item(&key.Date))
	if !bytes.Contains(tr.event, []byte("aws:sqs")) {
		return func() bool { return len(tr.due(engine.ReconcileQueue)) > 0 }
	}
	Must(tr.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: "elsewhere", Amount: 100}))(t)
	Must(tr.Sim.Pay("elsewhere", wechatsim.Payment{Delivery: simkit.Copies(0), PaidAt: key.Date.Start().Add(time.Hour)}))(t)
	task := &reconcile.Task{Task: tr.wokenTask(), Channel: key.Channel, Date: key.Date}
	day := reconcile.Day{DayKey: key, Version: 1, Running: &reconcile.Run{ID: "RUN", StartedAt: task.CreatedAt, StartedBy: payment.ActorSystem}}
	stored := reconcile.Stored.Item(&day)
	stored.Version = day.Version
	tr.put(stored, engine.TaskItem(task))
	return func() bool {
		closed := Must(reconcile.Stored.Get(ctx, tr.store, key.Key()))(t).Closed
		return closed != nil && closed.Differences.Repaired == 1
	}
}
