package e2e_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"daozhang"
	"daozhang/shared/web/checkout"
	"daozhang/shared/web/httpapi"
	. "daozhang/tools/test/stacktest"
)

type apiPatterns []string

func (p *apiPatterns) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	*p = append(*p, pattern)
}

func TestTheOpenAPIFileListsExactlyTheRoutesServed(t *testing.T) {
	var served, described apiPatterns
	new(httpapi.Server).Mount(&served)
	new(checkout.Server).Mount(&served)
	// Only a browser or WeChat is led to these.
	served = slices.DeleteFunc(served, func(pattern string) bool {
		return slices.Contains([]string{"GET /pay", "GET /pay/", "GET /pay/{token}/signin", "GET /{file}", "GET /{$}"}, pattern) ||
			strings.Contains(pattern, " /manage/") || strings.Contains(pattern, " /invoice/")
	})
	// A notification route is the whole of its function, so only the template names it.
	for _, route := range regexp.MustCompile(`Method: (\w+), Path: '?(/notify/[\w/]+(?:\{\w+\})?)`).FindAllStringSubmatch(string(daozhang.Template), -1) {
		served = append(served, route[1]+" "+route[2])
	}
	for path, item := range Must(Spec())(t).Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("-served +described:\n%s", diff)
	}
}

type apiCannedAnswer struct {
	status int
	body   string
}

func (a apiCannedAnswer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: a.status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func TestConformanceCatchesDrift(t *testing.T) {
	const (
		empty    = `{"data":[],"next_cursor":null}`
		resolved = `{"id":"case_A","kind":"stuck","status":"OPEN","order_no":"","amount":1,"reason":"","opened_at":"2027-01-02T00:00:00Z"}`
	)
	for name, c := range map[string]struct {
		request, body string
		answer        apiCannedAnswer
		drifts        bool
	}{
		"a true list":           {"GET /v1/cases", "", apiCannedAnswer{200, empty}, false},
		"a true case":           {"POST /v1/cases/case_A/resolve", `{"action":"dismiss"}`, apiCannedAnswer{200, resolved}, false},
		"a new field":           {"GET /v1/cases", "", apiCannedAnswer{200, `{"data":[],"next_cursor":null,"total":0}`}, true},
		"a missing field":       {"GET /v1/cases", "", apiCannedAnswer{200, `{"data":[]}`}, true},
		"a new value":           {"GET /v1/cases/case_A", "", apiCannedAnswer{200, strings.Replace(resolved, "stuck", "odd", 1)}, true},
		"a new status":          {"GET /v1/cases", "", apiCannedAnswer{201, empty}, true},
		"a new error code":      {"GET /v1/cases", "", apiCannedAnswer{400, `{"error":{"code":"odd","message":"m","request_id":"r"}}`}, true},
		"a new route":           {"GET /v1/coupons", "", apiCannedAnswer{200, empty}, true},
		"a new parameter":       {"GET /v1/cases?kind=stuck", "", apiCannedAnswer{200, empty}, true},
		"a bad limit, accepted": {"GET /v1/cases?limit=101", "", apiCannedAnswer{200, empty}, true},
		"a bad body, accepted":  {"POST /v1/cases/case_A/resolve", `{"action":"keep"}`, apiCannedAnswer{200, resolved}, true},
	} {
		var reported error
		conformance := Conformance{Spec: Must(Spec())(t), Next: c.answer, Report: func(err error) { reported = err }}
		method, path, _ := strings.Cut(c.request, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(c.body))
		request.Header.Set("Authorization", "Bearer key")
		_ = Must(conformance.RoundTrip(request))(t).Body.Close()
		if (reported != nil) != c.drifts {
			t.Errorf("%s: reported %v", name, reported)
		}
	}
	orderless := `{"id":"evt_A_1_0","type":"order.paid","timestamp":"2027-01-02T00:00:00Z","merchant":"default","data":{}}`
	if (Conformance{Spec: Must(Spec())(t)}).CheckEvent([]byte(orderless)) == nil {
		t.Error("an order.paid with no order passed")
	}
}
