package formats

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

var recordAs = flag.String("record", "", "record a fixture under this name, such as v2")

// No fixture holds a key that guards anything. A private key is left out altogether.
const (
	operatorKey     = "the-fixtures-operator-key"
	apiV3Key        = "the-fixtures-made-up-apiv3-key-1"
	privateKeyBlank = "(the private key)"
)

func stackOptions(parameters map[string]string) Options {
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("the fixture's made-up signing secret"))
	return Options{Parameters: parameters, KeyMode: wechatsim.KeyModeMixed, APIv2Key: true, WechatMandates: wechatsim.NoticeMode, Endpoints: []webhook.Endpoint{
		{Name: "shop", Secret: secret},
		{Name: "finance", Secret: secret, PreviousSecret: secret, Events: []payment.EventType{payment.EventRefundSucceeded}, Schedule: "5,10m", RetryAll: true},
	}}
}

// A kind that the scenario writes and no fixture holds would go untested from the release that brings it.
func TestWhatIsWrittenTodayIsInAFixture(t *testing.T) {
	parameters := map[string]string{"FulfillWithin": "30m"}
	RunAlone(t, stackOptions(parameters), func(t *testing.T, w *World) {
		today := record(w, parameters)
		if *recordAs != "" {
			check(t, today.write(filepath.Join("testdata", *recordAs)))
		}
		held := presentKinds(t)
		for _, kind := range today.kinds() {
			if !slices.Contains(held, kind) {
				t.Errorf("no fixture has the %s; see docs/testing.md", kind)
			}
		}
	})
}

// The scenario cannot know of a kind that has just been added, so the source is asked too.
func TestEveryKindInTheSourceIsInAFixture(t *testing.T) {
	held := presentKinds(t)
	var source []byte
	check(t, filepath.WalkDir("../../../shared", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			source = append(source, Must(os.ReadFile(name))(t)...)
		}
		return err
	}))
	for _, declared := range []struct{ what, pattern string }{
		{"key", `table\.(?:Single|Join)\("([\w-]+)"`},
		{"attribute", `\battr[A-Z]\w+ += "(\w+)"`},
		{"task", `TaskSpec\{Name: "([\w-]+)"`},
		{"task", ` WorkKind = "([\w-]+)"`},
		{"order status", ` OrderStatus = "(\w+)"`},
		{"file", ` runFile = "([\w-]+)"`},
	} {
		matches := regexp.MustCompile(declared.pattern).FindAllSubmatch(source, -1)
		if len(matches) == 0 {
			t.Errorf("%s no longer finds anything", declared.pattern)
		}
		for _, match := range matches {
			if kind := declared.what + " " + string(match[1]); !slices.Contains(held, kind) {
				t.Errorf("no fixture has the %s; see docs/testing.md", kind)
			}
		}
	}
}

func TestAReleasedFixtureIsKeptAndNeverOverwritten(t *testing.T) {
	for _, name := range released {
		if !slices.Contains(fixtureFolders(t), filepath.Join("testdata", name)) {
			t.Errorf("%s is missing", name)
		}
		if new(fixture).write(filepath.Join(t.TempDir(), name)) == nil {
			t.Errorf("%s was written again", name)
		}
	}
}

func presentKinds(t *testing.T) (kinds []string) {
	for _, folder := range fixtureFolders(t) {
		kinds = append(kinds, readFixture(t, folder).kinds()...)
	}
	return kinds
}

func (f *fixture) kinds() (kinds []string) {
	for _, it := range f.Items {
		kinds = append(kinds, "key "+it.kind(), fmt.Sprintf("%s in format %s", it.kind(), it.Numbers["format_version"]))
		for name, value := range it.Strings {
			kinds = append(kinds, "attribute "+name)
			if name == "list_pk" || name == "due_pk" || name == "sk" && it.kind() == "signin" {
				kinds = append(kinds, "key "+firstWord(value))
			}
		}
		for name := range it.Numbers {
			kinds = append(kinds, "attribute "+name)
		}
		for name := range it.Documents {
			kinds = append(kinds, "attribute "+name)
		}
		for name := range it.Binaries {
			kinds = append(kinds, "attribute "+name)
		}
		if it.Documents["task_doc"] != nil {
			kind, _, _ := strings.Cut(it.Strings["sk"], "_")
			kinds = append(kinds, "task "+kind)
		}
		var order struct{ Status string }
		if it.kind() == "order" && json.Unmarshal(it.Documents["doc"], &order) == nil {
			kinds = append(kinds, "order status "+order.Status)
		}
	}
	for _, stored := range f.Files {
		kinds = append(kinds, "file "+stored.kind())
	}
	for _, m := range f.Messages {
		// A task that is never stored is found only here.
		var wake struct{ Task string }
		_ = json.Unmarshal([]byte(m.Body), &wake)
		kind, _, _ := strings.Cut(wake.Task, "_")
		kinds = append(kinds, "message on "+m.Queue, "task "+kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func record(w *World, parameters map[string]string) *fixture {
	t := w.T
	pauseSchedules(w)
	Must(w.Sim.ResetAPIv3Key(apiV3Key))(t)
	w.Info.OperatorKey, w.Operator.Key = operatorKey, operatorKey
	check(t, w.Configure(t.Context(), w.Endpoints))
	f := &fixture{Secrets: map[string]json.RawMessage{}, Answers: map[string]json.RawMessage{}}

	day := finishedDay(w)
	held := secondFormats(w)
	billed := billingRecords(w)
	stalled, mend := troubles(w)
	stopCollecting := collectMessages(w, f)
	for _, tradeNo := range append(unfinishedWork(w, day), stalled, held) {
		f.Trades = append(f.Trades, Must(w.Sim.Trade(tradeNo))(t))
	}
	// The sweep wakes the work of the retry queue.
	sweep(w)
	stopCollecting()

	f.Stack = stackFacts{time.Now().UTC(), w.Cloud.Environment("ApiFunction")["STACK_ID"], parameters}
	f.Items, f.Files = dumpItems(w), dumpFiles(w)
	privateKey := string(Must(json.Marshal(w.Sim.Merchant().PrivateKeyPEM))(t))
	for name := range secretReaders {
		f.Secrets[name] = json.RawMessage(strings.ReplaceAll(readSecret(w, name), privateKey, `"`+privateKeyBlank+`"`))
	}
	for _, path := range append(pathsToRead(w, f, day.Date), billed...) {
		f.Answers[path] = Must(client.Get[json.RawMessage](t.Context(), w.Operator, path, nil))(t)
	}

	mend()
	w.Cloud.DropQueueSends(false)
	for _, refund := range Must(w.Sim.Trade(stalled))(t).Refunds {
		Must(w.Sim.SettleRefund(refund.OutRefundNo, wechatsim.Settlement{Delivery: simkit.Copies(0)}))(t)
	}
	f.Outcome = finish(w, f)
	return f
}

func collectMessages(w *World, into *fixture) (stop func()) {
	var mu sync.Mutex
	return w.Cloud.ObserveCalls(func(call localcloud.Call) {
		var batch struct {
			Entries []struct{ MessageBody string }
		}
		if call.Operation != "SendMessageBatch" || json.Unmarshal(call.Body, &batch) != nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, entry := range batch.Entries {
			into.Messages = append(into.Messages, message{call.Resource, entry.MessageBody})
		}
	})
}

func (f *fixture) orderNos() (numbers []string) {
	for _, it := range f.Items {
		var order struct {
			Terms struct {
				No string `json:"no"`
			}
		}
		if it.kind() == "order" && json.Unmarshal(it.Documents["doc"], &order) == nil {
			numbers = append(numbers, order.Terms.No)
		}
	}
	return numbers
}

func pathsToRead(w *World, f *fixture, day payment.Date) []string {
	report := "/v1/reconciliations/" + string(day)
	paths := []string{
		"/v1/events", "/v1/cases", "/v1/dead-letters", "/v1/audit", "/v1/orders?user_id=user-1", "/v1/figures?date=" + string(day),
		report, report + "/differences", report + "/lines", "/v1/reconciliations?month=" + string(day[:7]),
		"/v1/search?q=" + w.Order("refunded").Refunds[0].OutRefundNo, "/v1/search?q=stalled",
		strings.TrimPrefix(w.Order("refunded").CheckoutURL, w.Info.APIURL) + "/status",
	}
	for _, orderNo := range f.orderNos() {
		paths = append(paths, "/v1/orders/"+orderNo, "/v1/orders/"+orderNo+"/history", "/v1/orders/"+orderNo+"/deliveries")
	}
	for _, letter := range Must(w.Operator.DeadLetters(w.T.Context()))(w.T) {
		paths = append(paths, "/v1/dead-letters/"+letter.ID)
	}
	return paths
}
