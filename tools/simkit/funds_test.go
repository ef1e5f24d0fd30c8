package simkit_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"daozhang/tools/simkit"
)

func TestTheBalanceIsDrivenOverHTTP(t *testing.T) {
	paid := simkit.FundRow{Kind: simkit.FundPayment, At: time.Now(), Amount: 994, Fee: 6}
	funds, mux := simkit.Funds{Now: time.Now, Trades: func() []simkit.FundRow { return []simkit.FundRow{paid} }}, http.NewServeMux()
	funds.Route(mux)
	for _, step := range []struct {
		control, body string
		status        int
		answer        string
	}{
		{"behavior", `{"fees": "gross"}`, http.StatusBadRequest, "fees"},
		{"behavior", `{"fees": "net"}`, http.StatusOK, "{}"},
		{"withdrawals", `{"amount": 995}`, http.StatusConflict, "the balance is 994 fen"},
		{"entries", `{"amount": 6}`, http.StatusBadRequest, "a type"},
		{"entries", `{"amount": 6, "type": "充值"}`, http.StatusOK, "{}"},
		{"withdrawals", ``, http.StatusOK, `"amount":1000`},
		{"withdrawals", ``, http.StatusConflict, "the balance is 0 fen"},
	} {
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/sim/funds/"+step.control, strings.NewReader(step.body)))
		if answer.Code != step.status || !strings.Contains(answer.Body.String(), step.answer) {
			t.Errorf("%+v got %d %s", step, answer.Code, answer.Body)
		}
	}
	if rows := funds.Bill(simkit.BillDate(paid.At)); rows[0].Amount != 994 || rows[0].Fee != 6 {
		t.Errorf("the bill is %+v, want the fee taken out of its payment", rows)
	}
}
