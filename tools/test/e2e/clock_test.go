package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

type clockAnswer struct {
	Now   time.Time
	Error string
}

func askClock(w *World, method, body string) (status int, answer clockAnswer) {
	w.T.Helper()
	request := Must(http.NewRequestWithContext(w.T.Context(), method, w.Info.SimURL+"/sim/clock", strings.NewReader(body)))(w.T)
	response := Must(w.HTTP.Do(request))(w.T)
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		w.T.Fatal(err)
	}
	return response.StatusCode, answer
}

func TestTheClockPlaysRenewalsInOrderAndReconcilesEveryDay(t *testing.T) {
	Run(t, Options{Alipay: true}, func(t *testing.T, w *World) {
		w.Subscribe("S1", MonthlyPlan("pro", 1900), "")
		w.PayInvoice(w.WantInvoices("S1", billing.InvoiceOpen)[0].ID)
		if status, answer := askClock(w, "POST", `{"to": "2000-01-30T12:00:00+08:00"}`); status != 200 || answer.Now.Format(time.RFC3339) != "2000-01-30T04:00:00Z" {
			t.Fatal(status, answer)
		}
		w.PayInvoice(w.WantInvoices("S1", billing.InvoiceOpen, billing.InvoicePaid)[0].ID)
		heard := len(w.Shop.Hooks())
		// Nothing settles after this answer: all must have been done by then.
		if status, answer := askClock(w, "POST", `{"advance": "1080h"}`); status != 200 || payment.DateOf(answer.Now) != "2000-03-15" {
			t.Fatal(status, answer)
		}
		hooks := w.Shop.Hooks()
		if !slices.IsSortedFunc(hooks[heard:], func(a, b Hook) int {
			return a.Timestamp.Truncate(time.Minute).Compare(b.Timestamp.Truncate(time.Minute))
		}) {
			t.Error("the webhooks came out of order")
		}
		for eventType, want := range map[payment.EventType]string{"subscription.past_due": "03-01 00:00", "subscription.canceled": "03-08 00:00"} {
			if got := w.Shop.Hooks(eventType); len(got) == 0 || got[0].Timestamp.Format("01-02 15:04") != want {
				t.Errorf("want the first %s at %s: %+v", eventType, want, got)
			}
		}
		w.WantInvoices("S1", billing.InvoiceVoid, billing.InvoicePaid, billing.InvoicePaid)

		reports := map[string]*wire.Reconciliation{}
		for _, hook := range w.Shop.Hooks(payment.EventReconciled) {
			report := hook.Data.Reconciliation
			if reports[string(report.Channel)+string(report.Date)] = report; !report.Report.Complete || len(report.Report.Differences) > 0 {
				t.Errorf("a day differs: %s", hook.Body)
			}
			if report.Date == "2000-01-30" && payment.DateOf(hook.Timestamp) != "2000-01-31" {
				t.Errorf("a day with a payment was reconciled late, at %s", hook.Timestamp)
			}
		}
		// From 1 January to 14 March, at two channels.
		if got := len(w.Shop.Hooks(payment.EventReconciled)); got != 2*74 || len(reports) != got {
			t.Errorf("%d reports of %d days, want 148", got, len(reports))
		}
	})
}

func TestTheClockRefusesBadMoves(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Jump(time.Hour)
		_, before := askClock(w, "GET", "")
		for body, want := range map[string]string{
			``: "either advance", `{"advance": "1h", "to": "2001-01-01T00:00:00Z"}`: "either advance",
			`{"advance": "-1s"}`: "never goes back", `{"to": "2000-01-01T00:30:00Z"}`: "never goes back",
			`{"advance": "31d"}`: "not a duration", `{"advance": 5}`: "advance cannot be", `{"to": "2001-01-01"}`: "RFC 3339",
			`{"advance": "100000h"}`: "ten years", `{"to": "9999-01-01T00:00:00Z"}`: "2199", `{"by": "1h"}`: "unknown field",
		} {
			if status, answer := askClock(w, "POST", body); status < 400 || !strings.Contains(answer.Error, want) {
				t.Errorf("%s: %d %+v, want %q", body, status, answer, want)
			}
		}
		if _, after := askClock(w, "GET", ""); !after.Now.Equal(before.Now) || time.Until(after.Now) < 59*time.Minute {
			t.Errorf("the clock went from %s to %s", before.Now, after.Now)
		}
	})
}

func TestAJumpPlaysChecksLateNotificationsAndExpiry(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Jump(72 * time.Hour)
		began := time.Now()
		trade := func(orderNo string) string {
			order := wire.CreateOrder{OrderNo: orderNo, Amount: 100, Description: "Tea", Payment: &wire.StartPayment{Method: "wechat.native"}}
			return Must(w.Merchant.CreateOrder(t.Context(), order))(t).Payments[0].OutTradeNo
		}
		late, _ := trade("LATE"), trade("UNPAID")
		w.Jump(20 * time.Second)
		Must(w.Sim.Pay(late, wechatsim.Payment{Delivery: simkit.Delivery{Delay: simkit.Duration(time.Hour)}}))(t)
		paidAt := w.Now()
		w.Jump(15 * time.Second)
		if order := w.WantStatus("LATE", payment.OrderPaid); order.PaidAt.Sub(paidAt).Abs() > time.Second || len(w.Sim.Attempts()) != 0 {
			t.Errorf("the check at 30 s should have found a payment of %s: %+v", paidAt, order)
		}
		w.Jump(24 * time.Hour)
		w.WantStatus("UNPAID", payment.OrderClosed)
		if sent := w.Sim.Attempts(); len(sent) != 1 || !sent[0].Acknowledged || sent[0].At.Sub(paidAt).Round(time.Second) != time.Hour {
			t.Errorf("want one good notification, an hour after %s: %+v", paidAt, sent)
		}
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("the jumps waited for %s of real time", took)
		}
	})
}

func TestAJumpOutlastsAnOpenBreaker(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		Must(w.Merchant.CreateOrder(t.Context(), wire.CreateOrder{OrderNo: "A1", Amount: 100, Description: "Tea", Payment: &wire.StartPayment{Method: "wechat.native"}}))(t)
		if err := w.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpQuery, Count: 4}); err != nil {
			t.Fatal(err)
		}
		w.Jump(3 * time.Hour)
		w.WantStatus("A1", payment.OrderClosed)
	})
}

func TestAJumpChargesMandatesWithinTheChannelsHours(t *testing.T) {
	asMember(t, "wechat notice, wechat 24h, alipay", func(t *testing.T, m member) {
		m.join()
		m.Jump(15 * 24 * time.Hour)
		m.WantSubscription("S1", billing.Active)
		m.wantKept(3)
		if paid, failed := len(m.Shop.Hooks(payment.EventInvoicePaid)), len(m.Shop.Hooks(payment.EventInvoicePaymentFailed)); paid != 3 || failed != 0 {
			t.Errorf("three weeks had %d payments and %d failures", paid, failed)
		}
	})
}

func TestAJumpRetriesAFailingTaskUntilItIsADeadLetter(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		// The task can be read, and its event cannot.
		w.Cloud.Intercept(func(call localcloud.Call) (fault localcloud.Fault) {
			if call.Function == "DeliverFunction" && strings.Contains(call.Operation, "Get") && strings.Contains(string(call.Body), "history#") {
				fault.Status = http.StatusBadRequest
			}
			return fault
		})
		w.CreatePaid("A1")
		began := time.Now()
		w.Jump(10 * time.Minute)
		if letters := Must(w.Operator.DeadLetters(t.Context()))(t); len(letters) != 1 || time.Since(began) > 5*time.Second {
			t.Errorf("after %s of real time, the dead letters are %+v", time.Since(began), letters)
		}
	})
}

func TestADeadEndpointDoesNotHoldUpAJump(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"failing": Status(http.StatusServiceUnavailable),
		"silent":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(t *testing.T, w *World) {
				w.Shop.AnswerWith(answer)
				began := time.Now()
				w.Jump(20 * 24 * time.Hour)
				if took, tries := time.Since(began), len(w.Shop.Hooks()); took > 30*time.Second || tries > 400 {
					t.Errorf("%d tries, and %s of waiting", tries, took)
				}
				w.Shop.AnswerWith(nil)
				tried := len(w.Shop.Hooks())
				w.Pass(15 * time.Second)
				w.Jump(24 * time.Hour)
				if len(w.Shop.Hooks()) < tried+15 {
					t.Errorf("the mended endpoint got only %d of the events that waited", len(w.Shop.Hooks())-tried)
				}
			})
		})
	}
}

func TestADeployedStackHasNoClockToMove(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		// The cloud alone is what the template deploys.
		for _, method := range []string{"GET", "POST"} {
			request := Must(http.NewRequestWithContext(t.Context(), method, w.Info.APIURL+"/sim/clock", strings.NewReader(`{"advance": "744h"}`)))(t)
			request.Header.Set("Authorization", "Bearer "+w.Info.OperatorKey)
			response := Must(w.Cloud.Transport().RoundTrip(request))(t)
			if _ = response.Body.Close(); response.StatusCode != http.StatusNotFound {
				t.Errorf("%s got %s", method, response.Status)
			}
		}
		if !w.Now().Equal(time.Now()) {
			t.Errorf("the clock moved to %s", w.Now())
		}
		// A function that is started as on Lambda keeps the real time, even with this stack's variables.
		w.Jump(time.Hour)
		host := platform.Host{LookupEnv: w.Environments()["ApiFunction"].Lookup, Logs: io.Discard, Dial: w.Network.Dial}
		if now := wiring.New(host, "api").Engine.Now(); time.Since(now).Abs() > time.Millisecond {
			t.Errorf("its time is %s", now)
		}
	})
}
