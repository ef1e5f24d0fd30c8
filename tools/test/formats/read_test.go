package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/app/access"
	"daozhang/shared/app/erasure"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/webhook"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// A reader decodes a document as the present code does, and encodes it again.
type reader func(json.RawMessage) (json.RawMessage, error)

func through[T any](document json.RawMessage) (json.RawMessage, error) {
	var value T
	if err := json.Unmarshal(document, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func throughSecret[Format, Parsed any](parse func(Format) (Parsed, error)) reader {
	return func(document json.RawMessage) (json.RawMessage, error) {
		format, err := secrets.Decode[Format](string(document))
		if err == nil {
			_, err = parse(format)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(format)
	}
}

// readers are by the attribute, or for doc by the item's kind, or by the file's kind.
var readers = map[string]reader{
	"request_doc": through[intake.Request],
	"fact":        through[payment.Fact], "order": through[orders.Record], "trade": through[payment.Trade], "case": through[payment.Case],
	"history": through[history.Change], "entry": through[payment.Entry], "days": through[reconcile.Day], "first-day": through[payment.Date],
	"audit": through[wire.AuditEntry], "certificates": through[[]channel.Certificate], "signin": through[access.SignIn], "watch": through[time.Time],
	"erasure": through[erasure.Erasure], "refunded": through[access.RefundsOfDay],
	"subscription": through[billing.Subscription], "invoice": through[billing.Invoice], "credits": through[billing.Account], "credit": through[billing.Entry],
	"lists": through[orders.ListState], "funds": through[reconcile.FundDay],
	// These have no exported type. The answers and the unfinished work read them.
	"plan": through[json.RawMessage], "subscribers": through[json.RawMessage], "usage": through[json.RawMessage], "taken-back": through[json.RawMessage],
	"export":      through[json.RawMessage],
	"differences": through[[]bill.Difference], "carry": through[bill.Carry], "unpaid": through[[]bill.UnpaidRefund],
	// A token is never written again, and the buyer's status among the answers reads it.
	"token": through[json.RawMessage],
	// A breaker is only advice, and one that cannot be read is ignored.
	"breaker": through[json.RawMessage],
}

func throughTask(id string) reader {
	return func(document json.RawMessage) (json.RawMessage, error) {
		task, err := engine.DecodeTask(table.Item{Key: engine.TaskID(id).Key(), Task: string(document)})
		if err != nil {
			return nil, err
		}
		return json.Marshal(task)
	}
}

var secretReaders = map[string]reader{
	"WechatSecret":      throughSecret(wechat.ParseAccount),
	"MerchantKeySecret": throughSecret(wechat.ParseMerchantKey),
	"ApiKeysSecret":     throughSecret(apikeys.Parse),
	"WebhooksSecret":    throughSecret(webhook.NewClient(nil, true).Destinations),
}

func TestNoFieldIsLostByReadingAndWritingAgain(t *testing.T) {
	simulator := Must(wechatsim.New(wechatsim.Options{}))(t)
	defer simulator.Close()
	privateKey := string(Must(json.Marshal(simulator.Merchant().PrivateKeyPEM))(t))
	eachFixture(t, func(t *testing.T, f *fixture) {
		wantWhole := func(where string, read reader, document json.RawMessage) {
			if read == nil {
				t.Fatalf("nothing reads %s", where)
			}
			again, err := read(document)
			if err != nil {
				t.Fatalf("%s: %v", where, err)
			}
			wantKept(t, where, document, again)
		}
		for _, it := range f.Items {
			// Release 0.1 kept its breakers as tasks that never run. Nothing reads them.
			if strings.HasPrefix(it.Strings["sk"], "gate_") {
				continue
			}
			for name, document := range it.Documents {
				read := readers[name]
				if strings.TrimSuffix(name, gzipSuffix) == "doc" {
					read = readers[it.kind()]
				}
				if name == "task_doc" {
					read = throughTask(it.Strings["sk"])
				}
				wantWhole(it.Strings["pk"]+" "+name, read, document)
			}
		}
		for _, stored := range f.Files {
			if stored.JSON != nil {
				wantWhole(stored.Key, readers[stored.kind()], stored.JSON)
			}
		}
		for _, m := range f.Messages {
			wantWhole(m.Queue, through[engine.Wake], json.RawMessage(m.Body))
			if wake := Must(engine.ParseWake(m.Body))(t); wake.Copy != nil {
				wantWhole("the copy of "+string(wake.Task), throughTask(string(wake.Task)), wake.Copy)
			}
		}
		if strings.Contains(string(Must(json.Marshal(f))(t)), "PRIVATE KEY") {
			t.Error("the fixture holds a private key")
		}
		for name, secret := range f.Secrets {
			wantWhole(name, secretReaders[name], json.RawMessage(strings.ReplaceAll(string(secret), `"`+privateKeyBlank+`"`, privateKey)))
		}
	})
}

func TestTheAPIAnswersAsItDid(t *testing.T) {
	eachStack(t, func(t *testing.T, w *World, f *fixture) {
		load(w, f)
		for path, recorded := range f.Answers {
			wantKept(t, path, recorded, Must(client.Get[json.RawMessage](t.Context(), w.Operator, path, nil))(t))
		}
	})
}

// toldSince is what the present rules tell the merchant of a fixture's work, beyond what its own release did.
var toldSince = map[string][]string{
	"v1-failed-refunds": {`case refund_abnormal of order "" is RESOLVED`, "webhook case.opened", "webhook case.resolved"},
}

func TestUnfinishedWorkEndsAsItDid(t *testing.T) {
	eachStack(t, func(t *testing.T, w *World, f *fixture) {
		load(w, restoreChannel(w, f))
		want := slices.Sorted(slices.Values(slices.Concat(f.Outcome, toldSince[path.Base(t.Name())])))
		if difference := cmp.Diff(want, finish(w, f)); difference != "" {
			t.Errorf("the outcome differs (-recorded +now):\n%s", difference)
		}
	})
}

func eachStack(t *testing.T, test func(*testing.T, *World, *fixture)) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		onStack(t, f, func(t *testing.T, w *World) { test(t, w, f) })
	})
}

// onStack gives test an empty stack with the fixture's identity, at the moment of its recording.
func onStack(t *testing.T, f *fixture, test func(*testing.T, *World)) {
	RunAlone(t, stackOptions(f.Stack.Parameters), func(t *testing.T, w *World) {
		pauseSchedules(w)
		for function, variables := range w.Environments() {
			if variables["STACK_ID"] != "" {
				check(t, w.Cloud.SetEnvironment(function, "STACK_ID", f.Stack.ID))
			}
		}
		w.Pass(time.Until(f.Stack.RecordedAt))
		test(t, w)
	})
}

// load leaves out the messages, so that nothing runs yet, and the WeChat Pay secrets, since each simulator has keys of its own.
func load(w *World, f *fixture) {
	w.Cloud.DropStreamRecords(true)
	defer w.Cloud.DropStreamRecords(false)
	for _, it := range f.Items {
		loadItem(w, it)
	}
	for _, stored := range f.Files {
		loadFile(w, stored)
	}
	for _, name := range []string{"ApiKeysSecret", "WebhooksSecret"} {
		check(w.T, devstack.PutSecret(w.T.Context(), w.Stack, name, f.Secrets[name]))
	}
	w.Operator.Key = operatorKey
}

// restoreChannel makes the fixture's trades again, in silence. The simulator picks its own ids for
// payments and refunds, so the fixture that is returned has those in place of the recorded ones.
func restoreChannel(w *World, f *fixture) *fixture {
	t := w.T
	var ids []string
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Delivery: simkit.Copies(0)}))
	for _, trade := range f.Trades {
		Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: trade.OutTradeNo, Amount: trade.Amount}))(t)
		if trade.TransactionID != "" {
			ids = append(ids, trade.TransactionID, Must(w.Sim.Pay(trade.OutTradeNo, Lost()))(t).TransactionID)
		}
		for _, refund := range trade.Refunds {
			again := Must(w.Sim.RefundInConsole(trade.OutTradeNo, wechatsim.ConsoleRefund{Amount: refund.Amount, OutRefundNo: refund.OutRefundNo}))(t)
			ids = append(ids, refund.RefundID, again.RefundID)
		}
	}
	check(t, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{}))
	var restored fixture
	check(t, json.Unmarshal([]byte(strings.NewReplacer(ids...).Replace(string(Must(json.Marshal(f))(t)))), &restored))
	return &restored
}

// finish delivers the queued messages, lets the sweep start the rest, and describes where everything ended.
func finish(w *World, f *fixture) (outcome []string) {
	t, ctx, store := w.T, w.T.Context(), w.Store()
	earlierHooks := len(w.Shop.Hooks())
	woken := map[engine.TaskID]string{}
	for _, m := range f.Messages {
		id := Must(engine.ParseWake(m.Body))(t).Task
		if task, err := engine.LoadTask(ctx, store, id); err == nil && !task.State().Due.IsZero() && task.State().Due.Before(time.Now()) {
			woken[id] = task.State().Revision
		}
	}
	for _, m := range f.Messages {
		send(w, m)
	}
	w.Pass(30 * time.Second)
	for id, revision := range woken {
		if it, err := store.Get(ctx, id.Key()); !errors.Is(err, table.ErrNotFound) && it.Revision == revision {
			t.Errorf("the message for %s did not run it", id)
		}
	}
	for range 9 {
		w.Pass(15 * time.Minute)
		sweep(w)
	}

	note := func(format string, values ...any) { outcome = append(outcome, fmt.Sprintf(format, values...)) }
	for _, queue := range engine.AllQueues {
		for _, left := range Must(engine.DueTasks(ctx, store, queue, time.Now().AddDate(1, 0, 0), 100))(t) {
			// A subscription's work goes on for as long as it does.
			if queue != engine.BillingQueue || left.Due.Before(time.Now().Add(-15*time.Minute)) {
				t.Errorf("work is left: %v", left)
			}
			note("task %s waits", left.ID.Kind())
		}
	}
	for _, invoice := range Must(client.All[wire.Invoice](ctx, w.Operator, "/v1/invoices", nil))(t) {
		note("%s invoice of %s for %d fen is %s", invoice.Kind, invoice.SubscriptionNo, invoice.Amount, invoice.Status)
	}
	for _, orderNo := range f.orderNos() {
		order := Must(w.Operator.Order(ctx, orderNo))(t)
		note("order %s is %s with %d fen refunded", orderNo, order.Status, order.AmountRefunded)
	}
	for _, c := range Must(w.Operator.Cases(ctx, nil))(t) {
		note("case %s of order %q is %s", c.Kind, c.OrderNo, c.Status)
	}
	for _, letter := range Must(w.Operator.DeadLetters(ctx))(t) {
		note("dead letter %s is %s", letter.Kind, letter.ErrorClass)
	}
	for _, hook := range w.Shop.Hooks()[earlierHooks:] {
		if hook.Data.Order != nil {
			note("webhook %s of order %s", hook.Type, hook.Data.Order.OrderNo)
		} else {
			note("webhook %s", hook.Type)
		}
	}
	slices.Sort(outcome)
	return outcome
}
