package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

// holdings are what one merchant has, as the values by which each route would reach it.
type holdings struct {
	*World
	day      payment.Date
	uploadID string
	// paths are by a path's start up to its parameter, and filters by query parameter.
	paths, filters map[string][]string
}

func holdingsOf(w *World, day payment.Date, uploadID string) holdings {
	t, ctx, name := w.T, w.T.Context(), string(w.Name)
	paid := w.Order("paid-" + name)
	attempt, refund := paid.Payments[0], paid.Refunds[0]
	return holdings{World: w, day: day, uploadID: uploadID, paths: map[string][]string{
		"/v1/orders/{order_no}":               {"paid-" + name, "open-" + name, "same"},
		"/v1/events/{id}":                     {Must(w.Operator.Events(ctx, nil))(t)[0].ID},
		"/v1/endpoints/{name}":                {"shop"},
		"/v1/cases/{id}":                      {billsOpenCases(w)[0].ID},
		"/v1/dead-letters/{id}":               {Must(w.Operator.DeadLetters(ctx))(t)[0].ID},
		"/v1/exports/{id}":                    {Must(w.Operator.StartExport(ctx, wire.StartExport{Sheet: "cases"}))(t).ID},
		"/v1/statements/{month}":              {string(day[:7])},
		"/v1/plans/{plan_no}":                 {"plan-" + name},
		"/v1/subscriptions/{subscription_no}": {"member-" + name},
		"/v1/invoices/{id}":                   {Must(client.All[wire.Invoice](ctx, w.Operator, "/v1/invoices", url.Values{"subscription_no": {"member-" + name}}))(t)[0].ID},
		"/v1/credits/{user_id}":               {"buyer"},
		"/v1/users/{user_id}":                 {"buyer"},
		"/v1/erasures/{id}":                   {awaitErasure(w, Must(w.Operator.EraseUser(ctx, "nobody"))(t)).ID},
		"/v1/reconciliations/{date}":          {string(day)},
	}, filters: map[string][]string{
		"user_id": {"buyer"}, "user": {"buyer"}, "order_no": {"paid-" + name, "same"}, "transaction_id": {attempt.TransactionID},
		"out_trade_no": {attempt.OutTradeNo, merchantsTradeNo(w, "EXTERNAL")},
		"q":            {"paid-" + name, "same", "buyer", "unclaimed-" + name, merchantsTradeNo(w, "UNCLAIMED"), attempt.OutTradeNo, attempt.TransactionID, refund.OutRefundNo, refund.RefundID},
		"type":         {"order.paid"}, "since": {"2000-01-01T00:00:00Z"}, "status": {"OPEN", "PAID"}, "channel": {"wechat"},
		"date": {string(day)}, "month": {string(day[:7])},
		"created_from": {string(day)}, "created_to": {string(day.Plus(2))}, "paid_from": {string(day)}, "paid_to": {string(day.Plus(2))},
		"subscription_no": {"member-" + name}, "meter": {"tokens"},
		"actor": {"operator"}, "action": {"reconciliation.started"}, "subject": {string(day)}, "outcome": {"done"},
	}}
}

// apiAsking is one request. byID says that its path names something that only one merchant has.
type apiAsking struct {
	route, method, target, body string
	byID, paged                 bool
}

func (a apiAsking) with(key client.Client, w *World) (status int, answer string) {
	var body []byte
	if a.method != http.MethodGet {
		body = []byte(a.body)
	}
	raw, err := client.Do[json.RawMessage](w.T.Context(), key, a.method, a.target, body)
	if refusal, refused := errors.AsType[*client.Error](err); refused {
		return refusal.Status, refusal.Message
	}
	mustWork(w, err)
	return http.StatusOK, string(raw)
}

// askings aims every operation of the OpenAPI file that takes a key at h. One that it cannot aim fails the test.
func (h holdings) askings() (all []apiAsking) {
	paths := Must(Spec())(h.T).Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for method, operation := range paths[path].Operations() {
			if operation.Security != nil {
				continue
			}
			for _, target := range h.targets(path) {
				for _, query := range h.queries(operation) {
					all = append(all, apiAsking{
						route: method + " " + path, method: method, target: target + query, body: h.body(operation),
						byID:  strings.Contains(path, "{id}") || strings.Contains(target, "-"+string(h.Name)),
						paged: operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, "cursor") != nil,
					})
				}
			}
		}
	}
	return all
}

func (h holdings) targets(path string) (targets []string) {
	start, rest, hasParameter := strings.Cut(path, "}")
	if !hasParameter {
		return []string{path}
	}
	for _, value := range h.paths[start+"}"] {
		targets = append(targets, start[:strings.Index(start, "{")]+value+rest)
	}
	if targets == nil || strings.Contains(rest, "{") {
		h.T.Fatalf("holdingsOf has nothing for %s", path)
	}
	return targets
}

func (h holdings) queries(operation *openapi3.Operation) []string {
	queries := []string{"?"}
	for _, parameter := range operation.Parameters {
		name := parameter.Value.Name
		if parameter.Value.In == openapi3.ParameterInQuery && name != "limit" && name != "cursor" && h.filters[name] == nil {
			h.T.Fatalf("holdingsOf has nothing for %s of %s", name, operation.OperationID)
		}
		for _, value := range h.filters[name] {
			queries = append(queries, "?"+url.Values{name: {value}}.Encode())
		}
	}
	return queries
}

func (h holdings) body(operation *openapi3.Operation) string {
	if operation.RequestBody == nil || !operation.RequestBody.Value.Required {
		return "{}"
	}
	claim := fmt.Sprintf(`{"method": "wechat.external", "out_trade_no": "unclaimed-%s"}`, h.Name)
	body, known := map[string]string{
		"createOrder":        `{"order_no": "claim", "amount": 1999, "description": "x", "expires_in": 900, "payment": ` + claim + `}`,
		"createPlan":         `{"plan_no": "own", "name": "x", "amount": 1, "interval": "day"}`,
		"createSubscription": fmt.Sprintf(`{"subscription_no": "own", "plan_no": "plan-%s", "user_id": "buyer"}`, h.Name),
		"changeSubscription": `{"plan_no": "same"}`,
		"payInvoice":         `{"method": "wechat.app"}`,
		"reportUsage":        fmt.Sprintf(`{"events": [{"id": "own", "subscription_no": "member-%s", "meter": "tokens", "quantity": 1}]}`, h.Name),
		"grantCredits":       `{"id": "own", "amount": 1}`,
		"spendCredits":       `{"id": "own", "amount": 1}`,
		"settleCredits":      `{"id": "own", "amount": 0}`,
		"startPayment":       `{"method": "wechat.app"}`,
		"refundOrder":        `{"refund_no": "R2", "amount": 1}`,
		"resolveCase":        `{"action": "dismiss"}`,
		"startExport":        `{"sheet": "cases"}`,
		"replayDeadLetters":  `{"all": true}`,
		"discardDeadLetters": `{"all": true}`,
		"uploadBill":         "a bill",
		"reconcileDay":       fmt.Sprintf(`{"date": %q, "file": [%q]}`, h.day, h.uploadID),
	}[operation.OperationID]
	if !known {
		h.T.Fatalf("holdings has no body for %s", operation.OperationID)
	}
	return body
}

// read is every answer that the owner gets, and for each list a request for its second page.
func (h holdings) read(askings []apiAsking) (answers map[string]string, secondPages []apiAsking) {
	answers = map[string]string{}
	answered, paged := map[string]bool{}, map[string]bool{}
	for _, asking := range askings {
		if asking.method != http.MethodGet {
			continue
		}
		status, answer := asking.with(h.Operator, h.World)
		answer, _, _ = strings.Cut(answer, "X-Amz-") // an export's link is signed afresh each time
		answers[asking.target], answered[asking.route] = answer, answered[asking.route] || status == http.StatusOK
		if asking.paged && status == http.StatusOK {
			asking.target += "&limit=1"
			next := Must(client.Get[wire.List[json.RawMessage]](h.T.Context(), h.Operator, asking.target, nil))(h.T).NextCursor
			if paged[asking.route] = paged[asking.route] || next != nil; next != nil {
				asking.target += "&cursor=" + url.QueryEscape(*next)
				secondPages = append(secondPages, asking)
			}
		}
	}
	for route, ok := range answered {
		if hasCursor, isList := paged[route]; !ok || isList && !hasCursor {
			h.T.Fatalf("merchantsFill gives %s too little to show", route)
		}
	}
	return answers, secondPages
}

var merchantsMark = regexp.MustCompile(`"(?:id|event_id|case_id|order_no|out_trade_no|transaction_id|out_refund_no|refund_id|checkout_url|manage_url|pay_url|subscription_no|plan_no|description|original|merchant)":"[^"]+"`)

func merchantsMarks(answers ...string) map[string]bool {
	marks := map[string]bool{}
	for _, mark := range merchantsMark.FindAllString(strings.Join(answers, ""), -1) {
		marks[mark] = true
	}
	return marks
}

// merchantsSharedMark matches the numbers that the test gives to both merchants. The rest come from the product or a channel.
var merchantsSharedMark = regexp.MustCompile(`"(same|external|EXTERNAL|UNCLAIMED|INVENTED\d+|420{25}[12]|龙井茶 250g|会员 same.*)"`)

func TestNoKeyReachesAnotherMerchantThroughAnyRoute(t *testing.T) {
	withTwoMerchants(t, Options{}, func(t *testing.T, w, stranger *World) {
		// The default merchant is stored a little differently, so each takes a turn as the owner.
		if w.Sim == stranger.Sim {
			w, stranger = stranger, w
		}
		day := payment.DateOf(time.Now())
		sweepNow(w)
		billsCatchUp(w)
		merchantsBill(w)
		merchantsBill(stranger)
		uploadID := merchantsFill(w, day)
		merchantsFill(stranger, day)
		Must(w.Merchant.Close(t.Context(), "open-"+string(w.Name)))(t)
		w.CreatePaid("one-more")
		merchantsInventRows(day, w, stranger)
		billsSkipTo(w, billsDue(day))
		sweepNow(w)
		for payments, each := range map[int]*World{6: w, 5: stranger} {
			report, figures := billsReconcile(each, day), Must(client.Get[wire.Figures](t.Context(), each.Support, "/v1/figures", url.Values{"date": {string(day)}}))(t)
			billsWant(each, report.Differences, "missing_here INVENTED001", "missing_here INVENTED002")
			merchantsWant(each, report.Ours.Payments.Count == payments && figures.Payments.Count == payments && billsMonth(each, day).Payments.Count == payments+2,
				"%s has %+v and %+v, want %d payments", each.Name, report.Ours, figures.Payments, payments)
		}
		merchantsProbe(holdingsOf(w, day, uploadID), stranger)
	})
}

func merchantsProbe(owner holdings, stranger *World) {
	t, askings := owner.T, owner.askings()
	before, secondPages := owner.read(askings)
	private := merchantsMarks(slices.Collect(maps.Values(before))...)
	maps.DeleteFunc(private, func(mark string, _ bool) bool { return merchantsSharedMark.MatchString(mark) })
	hooks := len(owner.Shop.Hooks())

	// Reads go first, since a write leaves the stranger with a number of the owner's that it typed itself.
	askings = append(secondPages, askings...)
	slices.SortStableFunc(askings, func(a, b apiAsking) int { return strings.Compare(a.method, b.method) })
	for _, asking := range askings {
		for role, key := range map[string]client.Client{"merchant": stranger.Merchant, "operator": stranger.Operator, "support": stranger.Support} {
			status, answer := asking.with(key, stranger)
			if asking.byID && status != http.StatusNotFound && status != http.StatusForbidden || status >= http.StatusInternalServerError {
				t.Errorf("%s %s as %s got %d %.300s", asking.method, asking.target, role, status, answer)
			}
			for mark := range merchantsMarks(answer) {
				if _, value, _ := strings.Cut(mark, ":"); private[mark] && !strings.Contains(asking.body, value) {
					t.Errorf("%s %s as %s shows %s", asking.method, asking.target, role, mark)
				}
			}
		}
	}
	stranger.Pass(20 * time.Second)

	stranger.WantStatus("claim", payment.OrderWaiting)
	run := billsDay(stranger, owner.day)
	merchantsWant(stranger, run.Status == wire.ReconciliationFailed && strings.Contains(run.Message, "upload"), "a run of the other's upload is %s: %s", run.Status, run.Message)
	after, _ := owner.read(owner.askings())
	if diff := cmp.Diff(before, after); diff != "" || len(owner.Shop.Hooks()) != hooks {
		t.Errorf("the owner got %d more webhooks, and its books changed by:\n%s", len(owner.Shop.Hooks())-hooks, diff)
	}
}
