package formats

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// These tests put the present code in an older release's place, after a rollback or beside a canary.

// An addition is what a later release may do to an item. Taking it away again stands for that release's return.
type addition struct {
	add, remove func(it item, document string)
	readable    bool
}

const laterField = `"from_later":1,`

var additions = map[string]addition{
	"field": {
		func(it item, name string) {
			it.Documents[name] = slices.Concat([]byte("{"+laterField), it.Documents[name][1:])
		},
		func(it item, name string) {
			it.Documents[name] = bytes.Replace(it.Documents[name], []byte(laterField), nil, 1)
		},
		true,
	},
	"attribute": {func(it item, _ string) { it.Strings["from_later"] = "1" }, func(it item, _ string) { delete(it.Strings, "from_later") }, true},
	"format":    {func(it item, _ string) { it.Numbers["format_version"] = "99" }, func(it item, _ string) { it.Numbers["format_version"] = "1" }, false},
}

// A subject is one item, and work that would rewrite it.
type subject struct {
	// key begins the item's partition key or its sort key.
	key string
	// provoke starts the work, unless it is already waiting.
	provoke func()
	// read shows the item through the API, if that can.
	read     func() error
	finished func() bool
}

func errorOf[T any](_ T, err error) error { return err }

var subjects = map[string]func(*World) subject{
	"order": func(w *World) subject {
		tradeNo := w.Create("A1")
		return subject{
			key:      "order#",
			provoke:  func() { w.Pay(tradeNo, wechatsim.Payment{}) },
			read:     func() error { return errorOf(w.Merchant.Order(w.T.Context(), "A1")) },
			finished: heard(w, payment.EventOrderPaid, tradeNo),
		}
	},
	"trade": func(w *World) subject {
		tradeNo := payOutside(w, "SHOP-1", wechatsim.Payment{})
		return subject{
			key:      "trade#default#wechat#" + tradeNo,
			provoke:  func() { Must(w.Sim.RefundInConsole(tradeNo, wechatsim.ConsoleRefund{Amount: 100}))(w.T) },
			read:     func() error { return errorOf(w.Operator.Search(w.T.Context(), tradeNo)) },
			finished: heard(w, payment.EventRefundReceived, tradeNo),
		}
	},
	"standalone case": func(w *World) subject {
		check(w.T, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: wechatsim.RefundAbnormal}))
		refund := Must(w.Sim.RefundInConsole(payOutside(w, "SHOP-1", wechatsim.Payment{}), wechatsim.ConsoleRefund{Amount: 100}))(w.T)
		w.Pass(10 * time.Second)
		id := w.WantOpenCases("", payment.CaseRefundAbnormal)[0].ID
		return subject{
			key:      "case#",
			provoke:  func() { Must(w.Sim.SettleRefund(refund.OutRefundNo, wechatsim.Settlement{}))(w.T) },
			read:     func() error { return errorOf(w.Operator.Case(w.T.Context(), id)) },
			finished: heard(w, payment.EventCaseResolved, id),
		}
	},
	"day": func(w *World) subject {
		day := payment.DateOf(time.Now())
		payOutside(w, "SHOP-1", wechatsim.Payment{})
		w.Pass(time.Until(day.End()) + 11*time.Hour)
		w.Cloud.DropQueueSends(true)
		defer w.Cloud.DropQueueSends(false)
		Must(w.Operator.Reconcile(w.T.Context(), wire.StartReconciliation{Date: string(day)}))(w.T)
		return subject{
			key:  "days#",
			read: func() error { return errorOf(w.Operator.Reconciliation(w.T.Context(), day)) },
			finished: func() bool {
				shown, err := w.Operator.Reconciliation(w.T.Context(), day)
				return err == nil && shown.Report != nil
			},
		}
	},
	"task": func(w *World) subject {
		w.Shop.AnswerWith(Status(http.StatusServiceUnavailable))
		defer w.Shop.AnswerWith(nil)
		w.CreatePaid("A1")
		return subject{
			key:  "delivery_",
			read: func() error { return errorOf(w.Operator.Deliveries(w.T.Context(), "A1")) },
			finished: func() bool {
				deliveries, err := w.Operator.Deliveries(w.T.Context(), "A1")
				return err == nil && deliveries[0].Status == wire.DeliveryDelivered
			},
		}
	},
	"breaker": func(w *World) subject {
		w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			answer.WriteHeader(http.StatusGatewayTimeout)
		})
		defer w.Shop.AnswerWith(nil)
		w.CreatePaid("A1")
		w.Pass(time.Second)
		return subject{key: "breaker#", finished: func() bool {
			return !bytes.Contains(findItem(w, "breaker#").Documents["doc"], []byte("silent_since"))
		}}
	},
	"fact": func(w *World) subject {
		w.Cloud.DropStreamRecords(true)
		defer w.Cloud.DropStreamRecords(false)
		return subject{key: "fact#", finished: heard(w, payment.EventPaymentReceived, payOutside(w, "SHOP-1", wechatsim.Payment{}))}
	},
}

func heard(w *World, event payment.EventType, about string) func() bool {
	return func() bool {
		return slices.ContainsFunc(w.Shop.Hooks(event), func(hook Hook) bool { return bytes.Contains(hook.Body, []byte(about)) })
	}
}

// findItem returns the one item whose partition key or sort key begins so.
func findItem(w *World, key string) item {
	w.T.Helper()
	found := slices.DeleteFunc(dumpItems(w), func(it item) bool {
		// The notes beside a breaker are written without being read, and only ever shown.
		return strings.HasPrefix(it.Strings["sk"], "last-") || !strings.HasPrefix(it.Strings["pk"], key) && !strings.HasPrefix(it.Strings["sk"], key)
	})
	if len(found) != 1 {
		w.T.Fatalf("%d items have a key that begins with %s", len(found), key)
	}
	return found[0]
}

// current reads an item again.
func current(w *World, it item) item {
	in := &dynamodb.GetItemInput{TableName: new(w.Cloud.PhysicalID(it.Table)), Key: keyOf(it), ConsistentRead: new(true)}
	return itemOf(w, it.Table, Must(tablesOf(w).GetItem(w.T.Context(), in))(w.T).Item)
}

func keyOf(it item) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: it.Strings["pk"]}, "sk": &types.AttributeValueMemberS{Value: it.Strings["sk"]}}
}

// sellOther makes a sale that has nothing to do with the item, and lets the sweep wake all that is due.
func sellOther(w *World, orderNo string, over time.Duration) {
	w.T.Helper()
	delivered := heard(w, payment.EventOrderPaid, w.CreatePaid(orderNo))
	for range 2 {
		w.Pass(over / 2)
		sweep(w)
	}
	if !delivered() {
		w.T.Errorf("the merchant did not hear of order %s", orderNo)
	}
}

func TestALaterReleasesItemIsLeftAloneUntilThatReleaseIsBack(t *testing.T) {
	for kind, prepare := range subjects {
		for name, later := range additions {
			t.Run(kind+"/"+name, func(t *testing.T) {
				Run(t, Options{}, func(t *testing.T, w *World) {
					pauseSchedules(w)
					wantLeftAlone(w, prepare(w), later)
				})
			})
		}
	}
}

func wantLeftAlone(w *World, s subject, later addition) {
	t, it, document := w.T, findItem(w, s.key), "doc"
	if it.Documents[document] == nil {
		document = "task_doc"
	}
	later.add(it, document)
	// It is stored as a new item, so that the stream reports a fact.
	Must(tablesOf(w).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: new(w.Cloud.PhysicalID(it.Table)), Key: keyOf(it)}))(t)
	loadItem(w, it)
	if s.provoke != nil {
		s.provoke()
	}
	sellOther(w, "meanwhile", 4*time.Minute)

	now := current(w, it)
	if it.kind() == "fact" {
		it, now = withoutTask(it), withoutTask(now)
	}
	if difference := cmp.Diff(it, now); difference != "" || s.finished() {
		t.Fatalf("finished is %v, and the item changed by (-before +after):\n%s", s.finished(), difference)
	}
	if s.read != nil {
		if err := s.read(); (err == nil) != later.readable {
			t.Errorf("reading it gives %v, and readable is %v", err, later.readable)
		}
	}

	now = current(w, it)
	later.remove(now, document)
	loadItem(w, now)
	if sellOther(w, "afterwards", 12*time.Minute); !s.finished() {
		t.Error("the work did not finish once the item could be written again")
	}
}

// withoutTask leaves out the task on a fact's item, which notes each failure to apply the fact.
func withoutTask(it item) item {
	it.Strings, it.Documents = maps.Clone(it.Strings), maps.Clone(it.Documents)
	delete(it.Documents, "task_doc")
	for _, name := range []string{"task_rev", "due_pk", "due_sk", "list_pk", "list_sk"} {
		delete(it.Strings, name)
	}
	return it
}

func TestATaskOfALaterKindIsLeftAlone(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		pauseSchedules(w)
		w.Create("A1")
		w.Pass(150 * time.Second)
		sweep(w)
		var it item
		check(t, json.Unmarshal(bytes.ReplaceAll(Must(json.Marshal(findItem(w, "check_")))(t), []byte("check_"), []byte("payout_")), &it))
		loadItem(w, it)
		it = current(w, it)
		sellOther(w, "meanwhile", 10*time.Minute)
		if difference := cmp.Diff(it, findItem(w, "payout_")); difference != "" {
			t.Errorf("the task changed by (-before +after):\n%s", difference)
		}
		if !slices.ContainsFunc(w.Logs.Entries("task failed"), func(e Entry) bool { return strings.Contains(e.Error, "its kind is unknown") }) {
			t.Error("no log line says why the task waits")
		}
	})
}

var firstDelivery = regexp.MustCompile(`^delivery_\w+?_\d+$`)

// Release 0.1 reads an item of format 1, and refuses any other.
func TestOnlyAnItemThatUsesANewFieldIsKeptFromTheFirstRelease(t *testing.T) {
	Run(t, Options{APIv2Key: true}, func(t *testing.T, w *World) {
		wantSecond := func(want ...string) {
			t.Helper()
			var got []string
			for _, it := range dumpItems(w) {
				// Every change's first delivery is stored with the types to fan out, and a task keeps the format that it began in.
				if format := it.Numbers["format_version"]; firstDelivery.MatchString(it.Strings["sk"]) {
					if format != "2" {
						t.Errorf("%s is in format %s", it.Strings["sk"], format)
					}
				} else if format != "1" {
					got = append(got, it.kind()+" "+string(format))
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("beyond format 1 are %q, want %q", got, want)
			}
		}
		pauseSchedules(w)
		w.CreatePaid("A1")
		Must(w.Merchant.Refund(t.Context(), "A1", wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
		w.Pay(w.Create("mismatched"), wechatsim.Payment{Amount: 1})
		payOutside(w, "SHOP-1", wechatsim.Payment{})
		w.Pass(10 * time.Second)
		// Every new order has a locator.
		wantSecond("order 2", "order 2")

		hint(w)
		wantSecond("fact 2", "order 2", "order 2")
		secondFormats(w)
		wantSecond("entry 2", "fact 2", "fact 2", "order 2", "order 2", "order 2", "order 2")
	})
}
