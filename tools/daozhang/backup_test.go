package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"daozhang/shared/app/orders"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/backup"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// retired is a stack that is gone, but for its backup and what WeChat Pay knows.
type retired struct {
	dir      string
	manifest backup.Manifest
	wechat   []byte
	at       time.Time
}

// withInfo gives the cli, and the flag that names its stack.
func withInfo(w *World) (cli, string) {
	path := filepath.Join(w.T.TempDir(), "dev.json")
	Must(0, w.Info.Write(path))(w.T)
	return newCLI(w), " --info " + path
}

func retire(t *testing.T, options Options, life func(w *World)) retired {
	old := retired{dir: filepath.Join(t.TempDir(), "backup")}
	RunAlone(t, options, func(t *testing.T, w *World) {
		life(w)
		c, stack := withInfo(w)
		old.manifest = readJSON[backup.Manifest](c, "backup "+old.dir+stack)
		old.wechat, old.at = Must(w.Sim.Save())(t), time.Now()
	})
	if t.Failed() {
		t.FailNow()
	}
	return old
}

// skipTo spares the sweeps and catch-ups on the way.
func skipTo(w *World, moment time.Time) {
	pause := func(paused bool) {
		Must(0, w.Cloud.PauseSchedule("CompensateFunction", "Sweep", paused))(w.T)
		Must(0, w.Cloud.PauseSchedule("ReconcileFunction", "CatchUp", paused))(w.T)
	}
	pause(true)
	w.Pass(time.Until(moment))
	pause(false)
}

func catchUpAfter(w *World, day payment.Date) {
	skipTo(w, day.End().Add(11*time.Hour))
	Must(0, w.Cloud.RunSchedule(w.T.Context(), "ReconcileFunction", "CatchUp"))(w.T)
	w.Pass(30 * time.Second)
}

// settleRefund ends the held refund with no notification, so that only a restored task can find it out.
func settleRefund(c cli) {
	Must(c.Sim.SettleRefund(c.Order("refunding").Refunds[0].OutRefundNo, wechatsim.Settlement{Delivery: Lost().Delivery}))(c.T)
}

// succeed runs test on a new stack, two minutes after the backup.
func (old retired) succeed(t *testing.T, parameters map[string]string, test func(t *testing.T, c cli, stack string)) {
	parameters["Mark"] = string(old.manifest.Mark)
	RunAlone(t, Options{Parameters: parameters}, func(t *testing.T, w *World) {
		skipTo(w, old.at)
		Must(0, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Hold: true}))(t)
		Must(0, w.Sim.Load(old.wechat))(t)
		Must(0, w.Configure(t.Context(), w.Endpoints))(t)
		w.Pass(2 * time.Minute)
		c, stack := withInfo(w)
		test(t, c, stack)
	})
}

func wantHeard(c cli, want ...string) {
	c.T.Helper()
	var heard []string
	for _, hook := range c.Shop.Hooks() {
		var about struct {
			Data struct {
				Order struct {
					OrderNo string `json:"order_no"`
				} `json:"order"`
			} `json:"data"`
		}
		Must(0, json.Unmarshal(hook.Body, &about))(c.T)
		heard = append(heard, fmt.Sprint(about.Data.Order.OrderNo, " ", hook.Type))
	}
	if slices.Sort(heard); !slices.Equal(heard, want) {
		c.T.Fatalf("the shop heard %q, want %q", heard, want)
	}
}

// leaveWorkUnfinished ends with a webhook that is owed, a refund under way, a fact that is not applied and an unpaid order.
func leaveWorkUnfinished(w *World) (unpaidTrade string) {
	w.CreatePaid("refunding")
	Must(0, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Hold: true}))(w.T)
	Must(w.Merchant.Refund(w.T.Context(), "refunding", wire.CreateRefund{RefundNo: "R1", Amount: 500}))(w.T)
	w.Shop.AnswerWith(Status(http.StatusServiceUnavailable))
	w.CreatePaid("owed")
	w.Cloud.DropStreamRecords(true)
	w.Cloud.DropQueueSends(true)
	w.Pay(w.Create("unapplied"), wechatsim.Payment{})
	w.WantStatus("unapplied", payment.OrderWaiting)
	return w.Create("unpaid")
}

func TestARestoredStackGoesOnWhereTheOldOneStopped(t *testing.T) {
	var (
		yesterday   payment.Date
		reconciled  wire.Reconciliation
		delivered   wire.Order
		unpaidTrade string
	)
	old := retire(t, Options{Parameters: map[string]string{"IndexShards": "16"}}, func(w *World) {
		w.CreatePaid("delivered")
		yesterday = payment.DateOf(time.Now())
		w.Pass(time.Minute)
		catchUpAfter(w, yesterday)
		reconciled, delivered = Must(w.Operator.Reconciliation(w.T.Context(), yesterday))(w.T), w.Order("delivered")
		// This payment is in neither table, as if it came after the backup. Only the bill has it.
		late := "DZ" + delivered.Payments[0].OutTradeNo[2:8] + payment.Locator(payment.DefaultMerchant, "later") + "01"
		Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: late, Amount: 700}))(w.T)
		w.Pay(late, Lost())
		unpaidTrade = leaveWorkUnfinished(w)
	})
	if m := old.manifest; m.ReadAgain != 0 || m.Files == 0 || m.InboxItems < 4 {
		t.Fatalf("the backup is %+v", m)
	}
	Must(0, filepath.WalkDir(old.dir, func(path string, entry fs.DirEntry, _ error) error {
		if mode := Must(entry.Info())(t).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, mode)
		}
		return nil
	}))(t)

	old.succeed(t, map[string]string{"IndexShards": "1"}, func(t *testing.T, c cli, stack string) {
		c.sees("restore "+old.dir+stack, "agree with the backup", "not in a backup", "erase again")
		if diff := cmp.Diff(delivered, c.Order("delivered")); diff != "" {
			t.Errorf("the order changed: %s", diff)
		}
		if diff := cmp.Diff(reconciled, Must(c.Operator.Reconciliation(t.Context(), yesterday))(t)); diff != "" {
			t.Errorf("the reconciled day changed: %s", diff)
		}
		Must(c.Data().S3.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: new(c.Data().Bucket), Key: &reconciled.Report.Original}))(t)
		settleRefund(c)
		c.Pay(unpaidTrade, wechatsim.Payment{})
		c.Pass(5 * time.Minute)
		wantHeard(c, "owed order.paid", "refunding refund.succeeded", "unapplied order.paid", "unpaid order.paid")
		c.sees("audit", "stack.restore")
		c.isRefused("restore "+old.dir+stack, "nothing was restored", "is not fresh")

		today := payment.DateOf(time.Now())
		catchUpAfter(c.World, today)
		report := Must(c.Operator.Reconciliation(t.Context(), today))(t).Report
		if report == nil || report.Bill.Payments.Count != 5 || len(c.Shop.Hooks(payment.EventPaymentReceived)) != 1 {
			t.Errorf("the old stack's trades were not taken for this one's: %+v", report)
		}
	})
}

func TestARestoreThatIsInterruptedAnywhereCanBeRunAgain(t *testing.T) {
	old := retire(t, Options{}, func(w *World) { leaveWorkUnfinished(w) })
	other := retire(t, Options{Parameters: map[string]string{"Mark": string(old.manifest.Mark)}}, func(w *World) { w.CreatePaid("other") })
	for _, stop := range []struct {
		operation string
		after     int32
	}{{"BatchWriteItem", 1}, {"UpdateItem", 2}, {"DeleteItem", 0}} {
		t.Run(stop.operation, func(t *testing.T) {
			old.succeed(t, map[string]string{}, func(t *testing.T, c cli, stack string) {
				var calls atomic.Int32
				mend := c.Cloud.Intercept(func(call localcloud.Call) localcloud.Fault {
					if call.Function == "" && call.Operation == stop.operation && calls.Add(1) > stop.after {
						return localcloud.Fault{Status: http.StatusBadRequest, ErrorType: "ExpiredTokenException"}
					}
					return localcloud.Fault{}
				})
				c.isRefused("restore "+old.dir+stack, "did not finish", "ExpiredTokenException")
				mend()
				c.Pass(5 * time.Minute)
				// The receiver takes doctor's probe for a bad webhook.
				Must(0, c.Configure(t.Context(), nil))(t)
				c.isRefused("doctor"+stack, "a restore has begun and not finished")
				Must(0, c.Configure(t.Context(), c.Endpoints))(t)
				c.isRefused("backup "+t.TempDir()+stack, "in the middle of a restore")
				c.isRefused("restore "+other.dir+stack, "part of another backup")
				c.sees("restore "+old.dir+stack, "Restored")
				settleRefund(c)
				c.Pass(20 * time.Minute)
				wantHeard(c, "owed order.paid", "refunding refund.succeeded", "unapplied order.paid", "unpaid order.closed")
			})
		})
	}
}

func bareItem(key string) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: key}, "sk": &types.AttributeValueMemberS{Value: "order"}}
}

func TestARestoreStartsNoWorkUnlessTheStackAgreesWithTheBackup(t *testing.T) {
	old := retire(t, Options{}, func(w *World) { leaveWorkUnfinished(w) })
	for want, key := range map[string]string{
		"differs from the backup by 1":    "order#stray",
		"/ order differs from the backup": "order#" + payment.Locator(payment.DefaultMerchant, "owed"),
	} {
		old.succeed(t, map[string]string{}, func(t *testing.T, c cli, stack string) {
			var meddled atomic.Bool
			c.Cloud.ObserveCalls(func(call localcloud.Call) {
				if call.Operation == "BatchWriteItem" && call.Resource == "InboxTable" && meddled.CompareAndSwap(false, true) {
					time.Sleep(time.Second)
					_, _ = c.Data().DynamoDB.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new(c.Data().Ledger), Item: bareItem(key)})
				}
			})
			c.isRefused("restore "+old.dir+stack, want, "no work was started")
			c.Pass(5 * time.Minute)
			wantHeard(c)
		})
	}
}

func TestABackupThatIsNotWholeIsRefused(t *testing.T) {
	old := retire(t, Options{}, func(w *World) {
		w.CreatePaid("A1")
		Must(w.Data().S3.PutObject(w.T.Context(), &s3.PutObjectInput{Bucket: new(w.Data().Bucket), Key: new("bills/账单"), Body: strings.NewReader("a bill")}))(w.T)
	})
	bill := filepath.Join("files", Must(os.ReadDir(filepath.Join(old.dir, "files")))(t)[0].Name())
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		c, stack := withInfo(w)
		before := w.Cloud.Writes()
		for _, harm := range []struct {
			file   string
			change func([]byte) []byte
			want   string
		}{
			{"SHA256SUMS", nil, "the backup was interrupted"},
			{"SHA256SUMS", func(b []byte) []byte { return b[:len(b)-20] }, "damaged"},
			{"ledger.jsonl.gz", func(b []byte) []byte { return b[:len(b)/2] }, "ledger.jsonl.gz does not match"},
			{"inbox.jsonl.gz", nil, "damaged"},
			{"manifest.json", func(b []byte) []byte { return bytes.Replace(b, []byte(`"DZ`), []byte(`"DX`), 1) }, "manifest.json does not match"},
			{bill, bytes.ToUpper, "does not match"},
			{bill, nil, "damaged"},
			{bill, bytes.Clone, "the parameter Mark=" + string(old.manifest.Mark)},
		} {
			dir := t.TempDir()
			Must(0, os.CopyFS(dir, os.DirFS(old.dir)))(t)
			if path := filepath.Join(dir, harm.file); harm.change == nil {
				Must(0, os.Remove(path))(t)
			} else {
				Must(0, os.WriteFile(path, harm.change(Must(os.ReadFile(path))(t)), 0o600))(t)
			}
			c.isRefused("restore "+dir+stack, "nothing was restored", harm.want)
		}
		c.isRefused("backup "+old.dir+stack, "is not empty")
		if w.Cloud.Writes() != before {
			t.Error("a refusal wrote to the stack")
		}
	})
}

func TestTheOrdersOfAReleaseThatKeptNoListsAreListedAfterARestore(t *testing.T) {
	old := retire(t, Options{}, func(w *World) {
		w.CreatePaid("A1")
		w.Pass(5 * time.Minute)
		order := Must(w.Store().Get(w.T.Context(), orders.Key(payment.Locator(payment.DefaultMerchant, "A1"))))(w.T)
		order.Due = table.Position{}
		Must(0, w.Store().Write(w.T.Context(), table.Write{Item: order}, table.Write{Item: table.Item{Key: table.Single("lists")}, Op: table.Delete}))(w.T)
	})
	old.succeed(t, map[string]string{}, func(t *testing.T, c cli, stack string) {
		c.sees("restore " + old.dir + stack)
		c.Pass(3 * time.Minute)
		if listed := Must(client.All[wire.Order](t.Context(), c.Merchant, "/v1/orders", nil))(t); len(listed) != 1 {
			t.Errorf("the list has %d orders", len(listed))
		}
	})
}

func TestABackupCanReadCopiesOfTheTables(t *testing.T) {
	RunAlone(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		for _, table := range []string{w.Data().Inbox + "-copy", w.Data().Ledger + "-copy"} {
			Must(w.Data().DynamoDB.CreateTable(t.Context(), &dynamodb.CreateTableInput{
				TableName: &table, BillingMode: types.BillingModePayPerRequest,
				AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new("pk"), AttributeType: "S"}, {AttributeName: new("sk"), AttributeType: "S"}},
				KeySchema:            []types.KeySchemaElement{{AttributeName: new("pk"), KeyType: types.KeyTypeHash}, {AttributeName: new("sk"), KeyType: types.KeyTypeRange}},
			}))(t)
			Must(w.Data().DynamoDB.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &table, Item: bareItem("order#copied")}))(t)
		}
		c, stack := withInfo(w)
		c.sees("backup "+t.TempDir()+" --table-suffix=-copy"+stack, "the ledger (items: 1), the inbox (items: 1)", "none of the secrets")
	})
}
