package usagebench

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"daozhang/shared/app"
	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/outbound"
	"daozhang/tools/bench/lambdaproc"
	"daozhang/tools/bench/usecases"
	"daozhang/tools/local/devstack"
)

const meter = "tokens"

var seller = access.Caller{Merchant: payment.DefaultMerchant, Actor: "bench", Role: access.Operator}

// world is a local stack in which nothing runs by itself, and a stub in front of its DynamoDB that stands in for the events.
type world struct {
	*devstack.Stack
	uses *app.App
	stub *httptest.Server
	dir  string
	// began is when each subscription did. Its first period, of a day, ended two hours ago.
	began time.Time
	// stored counts the events that were written, and served those that queries were given.
	stored, served atomic.Int64
	// filed is how many events a query finds, 10 ms apart from began on. Event i has the quantity i.
	filed  atomic.Int64
	victim atomic.Pointer[victim]
}

func newWorld(ctx context.Context) (_ *world, err error) {
	if err := lambdaproc.CanMeasure(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w := &world{began: engine.Now().Add(-26 * time.Hour)}
	if w.Stack, err = devstack.Start(ctx, devstack.Options{Listener: listener}); err != nil {
		return nil, err
	}
	w.Cloud.Halt()
	w.Cloud.DropQueueSends(true)
	w.uses, w.stub = usecases.On(w.Cloud), httptest.NewTLSServer(w)
	w.uses.Engine.Now = func() time.Time { return w.began }
	if w.dir, err = os.MkdirTemp("", "daozhang-bench"); err == nil {
		err = os.WriteFile(filepath.Join(w.dir, "roots.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.stub.Certificate().Raw}), 0o600)
	}
	if err == nil {
		_, err = w.uses.Subscriptions.CreatePlan(ctx, seller, billing.Plan{
			No: "metered", Name: "按量付费", Interval: billing.Day, IntervalCount: 1,
			Meters: []billing.Meter{{Name: meter, Tiers: []billing.Tier{{UpTo: new(int64(1000)), Per: 1}, {Amount: 1, Per: 1_000_000}}}},
		})
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *world) close() {
	w.stub.Close()
	w.Close()
	_ = os.RemoveAll(w.dir)
}

func (w *world) subscribe(ctx context.Context, no string) (billing.Subscription, error) {
	return w.uses.Subscriptions.Create(ctx, seller, billing.Terms{No: no, PlanNo: "metered", UserID: "user-" + no, Renewal: billing.ByLink}, "https://pay.invalid")
}

// start runs a function's real bootstrap on one core, with the template's environment.
func (w *world) start(ctx context.Context, function string) (*lambdaproc.Process, error) {
	binary := filepath.Join(w.dir, function)
	if _, err := os.Stat(binary); err != nil {
		if err := lambdaproc.Build(ctx, "daozhang/functions/"+strings.ToLower(function)+"/bootstrap", binary); err != nil {
			return nil, err
		}
	}
	env := []string{"GOMAXPROCS=1", "AWS_ENDPOINT_URL_DYNAMODB=" + w.stub.URL, outbound.RootsFileVariable + "=" + filepath.Join(w.dir, "roots.pem")}
	for name, value := range w.Cloud.Environment(function + "Function") {
		env = append(env, name+"="+value)
	}
	return lambdaproc.Start(ctx, lambdaproc.Options{Binary: binary, Env: env})
}

// invoke returns the answer, and the CPU time that the process took for it.
func invoke[Answer, Event any](ctx context.Context, process *lambdaproc.Process, event Event) (answer Answer, cpu time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	payload, err := json.Marshal(event)
	if err != nil {
		return answer, 0, err
	}
	before, err := process.Usage()
	if err != nil {
		return answer, 0, err
	}
	if payload, err = process.Invoke(ctx, payload); err != nil {
		return answer, 0, err
	}
	if err := process.AwaitIdle(ctx); err != nil {
		return answer, 0, err
	}
	after, err := process.Usage()
	if err != nil {
		return answer, 0, err
	}
	return answer, after.CPU - before.CPU, json.Unmarshal(payload, &answer)
}

func (w *world) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the emulator refuses a request that was cut short
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch events := bytes.Count(body, []byte(`"usage#`)); {
	case events > 0 && operation == "Query":
		w.query(answer, body)
	case events > 0 && (operation == "PutItem" || operation == "TransactWriteItems"):
		w.stored.Add(int64(bytes.Count(body, []byte("attribute_not_exists(pk)"))))
		_, _ = io.WriteString(answer, "{}")
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		w.Cloud.ServeHTTP(answer, r)
	}
}

// query makes up one shard's page of the list index.
func (w *world) query(answer http.ResponseWriter, body []byte) {
	var query struct {
		ExpressionAttributeValues map[string]struct{ S string }
		Limit                     int
	}
	err := json.Unmarshal(body, &query)
	partition, from, through := query.ExpressionAttributeValues[":pk"].S, query.ExpressionAttributeValues[":from"].S, query.ExpressionAttributeValues[":through"].S
	shard, badShard := strconv.Atoi(partition[strings.LastIndex(partition, "#")+1:])
	if err != nil || badShard != nil {
		http.Error(answer, "the stub cannot read this query", http.StatusBadRequest)
		return
	}
	digest := func(i int) string { return fmt.Sprintf("%026d", i) }
	sortKey := func(i int) string {
		return table.ByTime(w.began.Add(time.Duration(i)*10*time.Millisecond), digest(i), meter, strconv.Itoa(i))
	}
	filed := int(w.filed.Load())
	var items []string
	for i := sort.Search(filed, func(i int) bool { return sortKey(i) >= from }); i < filed && len(items) < query.Limit; i++ {
		if i%usecases.Shards == shard && sortKey(i) <= through {
			items = append(items, fmt.Sprintf(`{"pk":{"S":"usage#%s"},"sk":{"S":"usage"},"list_pk":{"S":"%s"},"list_sk":{"S":"%s"}}`, digest(i), partition, sortKey(i)))
		}
	}
	if served, v := w.served.Add(int64(len(items))), w.victim.Load(); v != nil && served >= v.after {
		v.Kill()
	}
	_, _ = io.WriteString(answer, `{"Items":[`+strings.Join(items, ",")+`]}`)
}
