package browsertest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/shared/wire"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestConsoleFitsEndpointsOnAScreen(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/points" {
			http.Error(w, `{"error":"no member has this user_id, so no points could be granted for the order"}`, http.StatusBadRequest)
		}
	}))
	t.Cleanup(receiver.Close)
	s.stack, s.api = StartStackWith(t, devstack.Options{Endpoints: []webhook.Endpoint{
		{Name: "shop", URL: receiver.URL},
		{Name: "points", URL: receiver.URL + "/points", Events: []payment.EventType{payment.EventOrderPaid, payment.EventRefundSucceeded}},
	}})
	s.pay(t, s.order(t, "A1001", func(*wire.CreateOrder) {}), wechatsim.Payment{})
	eventually(t, "a dead letter", func() bool { return stacktest.Must(s.api.Endpoints(t.Context()))(t)[1].DeadLetters == 1 })
	s.visit(t, []stop{{"endpoints", "/endpoints", "no member has"}})
}
