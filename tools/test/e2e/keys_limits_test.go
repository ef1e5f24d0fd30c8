package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/keys/wechatkeys/keystest"
	"daozhang/tools/daozhang/setup"
	"daozhang/tools/local/localcloud"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func limitOf(w *World, yuan string) setup.KeyLimit { return Must(setup.ParseRefundLimit(yuan))(w.T) }

// newestKey waits until the key that admin has just made works.
func newestKey(w *World, admin *setup.Admin) client.Client {
	w.Pass(secrets.MaxAge)
	return apiWithKey(w, admin.Report.Secrets[len(admin.Report.Secrets)-1].Value)
}

func narrowKey(w *World, role access.Role, limits ...setup.KeyLimit) (client.Client, *setup.Admin) {
	admin := &setup.Admin{Stack: keystest.Open(w)}
	mustWork(w, admin.AddAPIKey(w.T.Context(), "narrow", role, limits...))
	return newestKey(w, admin), admin
}

func refundAs(w *World, as client.Client, orderNo, refundNo string, amount payment.Fen) error {
	_, err := as.Refund(w.T.Context(), orderNo, wire.CreateRefund{RefundNo: refundNo, Amount: amount})
	return err
}

func wantOverLimit(w *World, err error, words string) {
	w.T.Helper()
	if refusal := WantRefusal(w.T, err, http.StatusConflict, "refund_limit_reached"); !strings.Contains(refusal.Message, words) {
		w.T.Errorf("the refusal is %q, want %q", refusal.Message, words)
	}
}

func TestAKeyExpiresInTheAPIAndInTheConsole(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		ends := time.Now().Add(5 * time.Minute)
		temp, admin := narrowKey(w, access.Support, Must(setup.ParseExpiry(ends.Format(time.RFC3339), time.Now()))(t))
		w.Pass(time.Until(ends) - 2*time.Second)
		browser := consoleSignedIn(w, temp.Key)
		Must(temp.Events(t.Context(), nil))(t)

		w.Pass(2 * time.Second)
		_, err := temp.Events(t.Context(), nil)
		if refusal := WantRefusal(t, err, http.StatusUnauthorized, "unauthorized"); !strings.Contains(refusal.Message, "expired") {
			t.Errorf("the refusal is %q", refusal.Message)
		}
		browser.wantSignedOut()
		browser.want(browser.post("/console/sign-in", url.Values{"key": {temp.Key}}), http.StatusOK, "That key has expired")
		if err := admin.RotateAPIKey(t.Context(), "narrow"); err == nil || !strings.Contains(err.Error(), "--expires") {
			t.Errorf("rotating an expired key gave %v", err)
		}

		mustWork(w, admin.LimitAPIKey(t.Context(), "narrow", Must(setup.ParseExpiry("never", time.Now()))(t)))
		w.Pass(secrets.MaxAge)
		Must(temp.Events(t.Context(), nil))(t)
	})
}

func TestALimitOfZeroDeniesABackendRefundsAndNothingElse(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		var admin *setup.Admin
		w.Merchant, admin = narrowKey(w, access.Merchant, limitOf(w, "0"))
		w.CreatePaid("A1")
		Must(w.Merchant.Fulfill(t.Context(), "A1", wire.Fulfill{}))(t)
		WantRefusal(t, refundAs(w, w.Merchant, "A1", "R1", 1), http.StatusForbidden, "forbidden")

		mustWork(w, admin.LimitAPIKey(t.Context(), "narrow", limitOf(w, "unset")))
		w.Pass(secrets.MaxAge)
		mustWork(w, refundAs(w, w.Merchant, "A1", "R1", Price))
	})
}

func TestSupportRefundsUpToItsLimitEachDay(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		desk, admin := narrowKey(w, access.Support, limitOf(w, "5"))
		WantRefusal(t, refundAs(w, w.Support, "A1", "R1", 1), http.StatusForbidden, "forbidden")
		_, err := desk.Close(t.Context(), "A1")
		WantRefusal(t, err, http.StatusForbidden, "forbidden")

		// The first commit lands and its answer is lost, and then the request itself is repeated.
		var once sync.Once
		mend := failCalls(w, localcloud.Fault{AfterEffect: true}, func(call localcloud.Call) (strikes bool) {
			if call.Function == "ApiFunction" && call.Operation == "TransactWriteItems" {
				once.Do(func() { strikes = true })
			}
			return strikes
		})
		mustWork(w, refundAs(w, desk, "A1", "R1", 300))
		mend()
		mustWork(w, refundAs(w, desk, "A1", "R1", 300))
		wantOverLimit(w, refundAs(w, desk, "A1", "R2", 201), "¥5.00 a day (UTC+8), and ¥2.00 of that is left")

		mustWork(w, admin.RotateAPIKey(t.Context(), "narrow"))
		rotated := newestKey(w, admin)
		mustWork(w, refundAs(w, rotated, "A1", "R2", 200))
		wantOverLimit(w, refundAs(w, rotated, "A1", "R3", 1), "¥0.00")
		mustWork(w, refundAs(w, desk, "A1", "R1", 300))
		wantHowMany(w, "refunds", w.Order("A1").Refunds, 2)

		billsSkipTo(w, payment.DateOf(time.Now()).End().Add(-time.Second))
		wantOverLimit(w, refundAs(w, desk, "A1", "R3", 1), "¥0.00")
		w.Pass(time.Second)
		mustWork(w, refundAs(w, desk, "A1", "R3", 500))
	})
}

func TestRefundsThatRaceStayWithinTheLimit(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const orders = 8
		for i := range orders {
			w.CreatePaid(fmt.Sprint("A", i))
		}
		desk, _ := narrowKey(w, access.Support, limitOf(w, "10"))
		// Every request reads the day's count before any of them commits.
		defer w.Cloud.Intercept(func(call localcloud.Call) localcloud.Fault {
			if call.Function == "ApiFunction" && call.Operation == "TransactWriteItems" {
				time.Sleep(10 * time.Millisecond)
			}
			return localcloud.Fault{}
		})()
		var racers sync.WaitGroup
		for i := range 2 * orders {
			racers.Go(func() {
				err := refundAs(w, desk, fmt.Sprint("A", i%orders), "R1", 300)
				if refusal, ok := errors.AsType[*client.Error](err); err != nil && (!ok || refusal.Code != "refund_limit_reached") {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		var refunds []wire.Refund
		for i := range orders {
			refunds = append(refunds, w.Order(fmt.Sprint("A", i)).Refunds...)
		}
		wantHowMany(w, "refunds of ¥3", refunds, 3)
		wantOverLimit(w, refundAs(w, desk, "A0", "R2", 101), "¥1.00 of that")
	})
}

func TestRefundingACaseCountsAgainstTheLimit(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		operator, _ := narrowKey(w, access.Operator, limitOf(w, "10"))
		refundCase := func(orderNo string, how wechatsim.Payment) error {
			w.Pay(w.Create(orderNo), how)
			id := w.WantOpenCases(orderNo, payment.CaseMismatch)[0].ID
			_, _ = operator.ResolveCase(t.Context(), id, wire.ResolveCase{Action: payment.ActionRefund}) // the repeat has the same outcome
			_, err := operator.ResolveCase(t.Context(), id, wire.ResolveCase{Action: payment.ActionRefund})
			return err
		}
		mustWork(w, refundCase("A1", wechatsim.Payment{Amount: 600}))
		wantOverLimit(w, refundCase("A2", wechatsim.Payment{Amount: 600}), "¥4.00 of that")
		wantOverLimit(w, refundCase("A3", wechatsim.Payment{Amount: 100, Currency: "USD"}), "cannot refund USD")
		w.WantOpenCases("", payment.CaseMismatch, payment.CaseMismatch)
		wantHowMany(w, "refunds", w.Order("A2").Refunds, 0)
	})
}

func TestTheConsoleHoldsAKeyToItsLimit(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		const page, action = "/console/orders/A1", "/console/orders/A1/refund"
		w.CreatePaid("A1")
		desk, admin := narrowKey(w, access.Support, limitOf(w, "5"))
		browser := consoleSignedIn(w, desk.Key)
		if !strings.Contains(browser.get(page).HTML, action) {
			t.Error("a key with a limit is offered no refund")
		}
		browser.post(action, browser.form(action+"?refund_no=R1&amount=4", action))
		browser.want(browser.post(action, browser.form(action+"?refund_no=R2&amount=4", action)), http.StatusOK, "daily limit on refunds")
		browser.want(browser.post(action, browser.form(action+"?refund_no=R2&amount=4&lang=zh", action)), http.StatusOK, "每日限额 ¥5.00（仅限人民币），今日还可退 ¥1.00")
		wantHowMany(w, "refunds", w.Order("A1").Refunds, 1)

		mustWork(w, admin.LimitAPIKey(t.Context(), "narrow", limitOf(w, "0")))
		if w.Pass(secrets.MaxAge); strings.Contains(browser.get(page).HTML, action) {
			t.Error("a key with a limit of zero is offered a refund")
		}
	})
}
