package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
)

func TestAnAnswerToAWebhookAfterAnErasureIsNotStored(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Shop.AnswerWith(func(answer http.ResponseWriter, _ *http.Request) {
			http.Error(answer, "no room for LEAVER", http.StatusServiceUnavailable)
		})
		w.Pay(leaverScans(w, "A1"), leaverPays)
		eraseLeaver(w, 1)
		tries := len(w.Shop.Hooks())
		Must(w.Merchant.Refund(t.Context(), "A1", wire.CreateRefund{RefundNo: "R1", Amount: 100}))(t)
		if w.Pass(3 * time.Minute); len(w.Shop.Hooks()) < tries+2 {
			t.Fatal("no webhook was tried after the erasure")
		}
		for _, line := range w.TableText() {
			if strings.Contains(line, "LEAVER") {
				t.Errorf("an answer is stored: %.300s", line)
			}
		}
	})
}
