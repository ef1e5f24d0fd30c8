package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func moveCredits(w *World, userID, verb, id string, amount int64) (wire.Credits, error) {
	return client.Post[wire.Credits](w.T.Context(), w.Merchant, "/v1/credits/"+userID+"/"+verb, wire.MoveCredits{ID: id, Amount: &amount})
}

// wantCredits ends the test unless u1's entries, oldest first, have those amounts, and the balance is their sum.
func wantCredits(w *World, want ...int64) {
	w.T.Helper()
	var amounts []int64
	balance := Must(client.Get[wire.Credits](w.T.Context(), w.Support, "/v1/credits/u1", nil))(w.T).Balance
	for _, entry := range slices.Backward(Must(client.All[wire.CreditEntry](w.T.Context(), w.Support, "/v1/credits/u1/entries", nil))(w.T)) {
		amounts, balance = append(amounts, entry.Amount), balance-entry.Amount
	}
	if !slices.Equal(amounts, want) || balance != 0 {
		w.T.Fatalf("the entries are %v, want %v; the balance is %d above their sum", amounts, want, balance)
	}
}

// topUp buys 1,000 credits for ¥10, with order T1.
func topUp(w *World, userID string) (tradeNo string) {
	request := NativeOrder("T1")
	request.Amount, request.UserID, request.Credits = 1000, userID, new(int64(1000))
	tradeNo = Must(w.Merchant.CreateOrder(w.T.Context(), request))(w.T).Payments[0].OutTradeNo
	w.Pay(tradeNo, wechatsim.Payment{Delivery: simkit.Copies(3)})
	return tradeNo
}

func TestAUserIDInTheQueryNamesThatUserAlone(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		topUp(w, "u1")
		// In a path, the gateway would make u1 of the first three, and refuse the fourth.
		for _, userID := range []string{"u1?", "u1/grant?", "u%31", "100%", "-", "张 三+#&"} {
			query := url.Values{"user": {userID}}
			Must(client.Post[wire.Credits](t.Context(), w.Merchant, "/v1/credits/-/grant?"+query.Encode(), wire.MoveCredits{ID: "gift", Amount: new(int64(5))}))(t)
			if got := Must(client.Get[wire.Credits](t.Context(), w.Merchant, "/v1/credits/-", query))(t); got.UserID != userID || got.Balance != 5 {
				t.Errorf("%q has %+v, want 5 credits of its own", userID, got)
			}
		}
		wantCredits(w, 1000)
	})
}

func TestATopUpIsGrantedOnceAndATaskSettlesForLess(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		topUp(w, "u1")
		Must(w.Merchant.Sync(t.Context(), "T1"))(t)
		for range 2 {
			Must(moveCredits(w, "u1", "spend", "task", 300))(t)
			if settled := Must(moveCredits(w, "u1", "settle", "task", 120))(t); settled.Balance != 880 {
				t.Errorf("after settling, the balance is %d", settled.Balance)
			}
		}
		for _, bad := range []struct {
			verb, id string
			amount   int64
			status   int
			code     string
		}{
			{"spend", "task", 301, http.StatusConflict, "id_in_use"},
			{"settle", "task", 100, http.StatusConflict, "id_in_use"},
			{"settle", "task", 301, http.StatusBadRequest, "invalid_request"},
			{"settle", "other", 1, http.StatusNotFound, "not_found"},
			{"spend", "large", 881, http.StatusConflict, "insufficient_credits"},
			{"spend", "negative", -1, http.StatusBadRequest, "invalid_request"},
		} {
			_, err := moveCredits(w, "u1", bad.verb, bad.id, bad.amount)
			WantRefusal(t, err, bad.status, bad.code)
		}
		wantCredits(w, 1000, -300, 180)

		nobodys := NativeOrder("T2")
		nobodys.Credits = new(int64(1))
		_, err := w.Merchant.CreateOrder(t.Context(), nobodys)
		if refusal := WantRefusal(t, err, http.StatusBadRequest, "invalid_request"); refusal.Field != "user_id" {
			t.Errorf("a top-up for nobody got %v", refusal)
		}
	})
}

func TestRacingSpendsNeverOverdraw(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		Must(moveCredits(w, "u1", "grant", "welcome", 100))(t)
		var racing sync.WaitGroup
		var spent atomic.Int64
		for i := range 24 {
			racing.Go(func() {
				if _, err := moveCredits(w, "u1", "spend", fmt.Sprint("task-", i/2), 30); err == nil {
					spent.Add(1)
				}
			})
		}
		if racing.Wait(); spent.Load() != 6 {
			t.Errorf("%d calls succeeded, want both copies of three spends", spent.Load())
		}
		wantCredits(w, 100, -30, -30, -30)
	})
}

func TestRefundingATopUpTakesBackItsShare(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		tradeNo := topUp(w, "u1")
		refund := func(refundNo string, amount payment.Fen) error {
			_, err := w.Merchant.Refund(t.Context(), "T1", wire.CreateRefund{RefundNo: refundNo, Amount: amount})
			w.Pass(2 * time.Minute)
			return err
		}
		mustWork(w, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: wechatsim.RefundClosed}))
		mustWork(w, refund("failed", 400))
		mustWork(w, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{}))
		mustWork(w, refund("R1", 250))
		Must(moveCredits(w, "u1", "spend", "task", 650))(t)
		WantRefusal(t, refund("R2", 101), http.StatusConflict, "credits_spent")
		wantCredits(w, 1000, -400, 400, -250, -650)
		w.WantOpenCases("")

		Must(w.Sim.RefundInConsole(tradeNo, wechatsim.ConsoleRefund{Amount: 500}))(t)
		w.Pass(2 * time.Minute)
		wantCredits(w, 1000, -400, 400, -250, -650, -100)
		w.WantOpenCases("", payment.CaseCreditsSpent)
	})
}
