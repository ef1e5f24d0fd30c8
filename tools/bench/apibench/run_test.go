package apibench

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"daozhang/shared/web/checkout"
	"daozhang/shared/web/httpapi"
)

type patterns []string

func (p *patterns) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	*p = append(*p, pattern)
}

func TestEveryRouteIsMeasured(t *testing.T) {
	var served patterns
	new(httpapi.Server).Mount(&served)
	new(checkout.Server).Mount(&served)
	// These read an order at most.
	served = slices.DeleteFunc(served, func(pattern string) bool {
		return slices.Contains([]string{"GET /pay", "GET /pay/", "GET /invoice/", "GET /manage/", "GET /{$}", "GET /{file}", "GET /pay/{token}/signin"}, pattern)
	})
	for _, pattern := range served {
		if !slices.ContainsFunc(slices.Concat(orderRoutes, onceReconciled, whileSubscribed, leaving, onceInvoiced), func(r route) bool { return r.pattern == pattern || strings.HasPrefix(r.pattern, pattern+"?") }) {
			t.Errorf("%s is missing from routes.go", pattern)
		}
	}
}

func TestReadingAnOrderIsMetered(t *testing.T) {
	shop, err := openShop(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer shop.close()
	run, order := &trial{shop: shop}, subjects("A", 1)
	if err := run.prepare(t.Context(), order); err != nil {
		t.Fatal(err)
	}
	read := route{pattern: "GET /v1/orders/{order_no}"}
	shop.meter.take()
	if _, err := run.request(t.Context(), read, order[0], http.StatusOK); err != nil {
		t.Fatal(err)
	}
	if got := shop.meter.take(); got.calls != 1 || got.sent == 0 || got.received <= got.sent {
		t.Errorf("got %+v, want one call whose answer is longer than its request", got)
	}
	if _, err := run.request(t.Context(), read, &subject{orderNo: "unknown"}, http.StatusOK); err == nil {
		t.Error("a 404 was timed as if it were the order")
	}
}

func TestBillingRoutesDoTheirWork(t *testing.T) {
	shop, err := openShop(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer shop.close()
	run := &trial{shop: shop, rounds: 1}
	if err := run.subscriptions(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, row := range run.rows {
		if t.Log(row); row[2] == "0" {
			t.Errorf("%s was timed without reaching the table", row[0])
		}
	}
}
