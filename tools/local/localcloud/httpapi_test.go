package localcloud_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
)

type (
	httpEvent    = events.APIGatewayV2HTTPRequest
	httpResponse = events.APIGatewayV2HTTPResponse
)

func (f *fixture) serve(method, path, body string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, baseURL+path, strings.NewReader(body))
	request.Header = header
	answer := httptest.NewRecorder()
	f.ServeHTTP(answer, request)
	return answer
}

func TestRoutePrecedence(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := startWith(t, "Web", func(event httpEvent) (httpResponse, error) {
			return httpResponse{StatusCode: http.StatusOK, Body: event.RouteKey}, nil
		})
		for request, want := range map[string]string{
			"POST /v1/orders":        "POST /v1/orders",
			"POST /v1/orders/7/sync": "POST /v1/orders/{id}/sync",
			"POST /v1/orders/7":      "ANY /v1/{proxy+}",
			"GET /v1/orders":         "GET /v1/{proxy+}",
			"PUT /v1/files/a/b":      "ANY /v1/files/{name+}",
			"GET /v1":                "GET /{proxy+}",
			"GET /v1/":               "GET /{proxy+}",
			"GET /v2/orders":         "GET /{proxy+}",
			"GET /":                  `{"message":"Not Found"}`,
			"POST /v1":               `{"message":"Not Found"}`,
			"POST /v2/orders":        `{"message":"Not Found"}`,
		} {
			method, path, _ := strings.Cut(request, " ")
			if got := f.serve(method, path, "", nil).Body.String(); got != want {
				t.Errorf("%s went to %s, want %s", request, got, want)
			}
		}
	})
}

func TestAPathIsDecodedTwiceAndCutAtAQuestionMark(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := startWith(t, "Web", func(event httpEvent) (httpResponse, error) {
			return httpResponse{StatusCode: http.StatusOK, Body: event.RawPath}, nil
		})
		for sent, want := range map[string]string{
			"/v1/a%2Fb":   "/v1/a/b",
			"/v1/a%23b":   "/v1/a#b",
			"/v1/a%3Fb":   "/v1/a",
			"/v1/a%253Fb": "/v1/a?b",
			"/v1/a%2540b": "/v1/a@b",
			"/v1/100%25":  `{"message":"Bad Request"}`,
		} {
			if got := f.serve("GET", sent, "", nil).Body.String(); got != want {
				t.Errorf("%s arrived as %s, want %s", sent, got, want)
			}
		}
	})
}

func TestPayloadFormat(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var got httpEvent
		f := startWith(t, "Web", func(event httpEvent) (httpResponse, error) {
			got = event
			return httpResponse{StatusCode: http.StatusCreated, Cookies: []string{"a=1"}, Body: "/w==", IsBase64Encoded: true}, nil
		})
		answer := f.serve("POST", "/v1/orders/a%20b/sync?x=1&x=2", `{"k":"到账"}`, http.Header{
			"Content-Type": {"application/json; charset=utf-8"}, "X-Twice": {"a", "b"}, "Cookie": {"c=1; d=2"},
		})
		equal(t, answer.Code, http.StatusCreated)
		equal(t, answer.Body.String(), "\xff")
		equal(t, answer.Header().Get("Set-Cookie"), "a=1")
		equal(t,
			[]string{got.Body, got.RawPath, got.RawQueryString, got.QueryStringParameters["x"], got.PathParameters["id"]},
			[]string{`{"k":"到账"}`, "/v1/orders/a b/sync", "x=1&x=2", "1,2", "a b"})
		equal(t,
			[]string{got.Headers["x-twice"], got.Headers["cookie"], got.Headers["x-amzn-trace-id"][:7], got.RequestContext.DomainName},
			[]string{"a,b", "", "Root=1-", "cloud.test:4566"})
		equal(t, got.Cookies, []string{"c=1", "d=2"})
		equal(t, got.RequestContext.RequestID, answer.Header().Get("Apigw-Requestid"))

		for _, tc := range []struct{ contentType, body, want string }{
			{"application/x-www-form-urlencoded", "a=1", "YT0x"},
			{"application/json", "\xff", "/w=="},
		} {
			f.serve("POST", "/v1/orders", tc.body, http.Header{"Content-Type": {tc.contentType}})
			equal(t, got.Body, tc.want)
			equal(t, got.IsBase64Encoded, true)
		}
	})
}

func TestGatewayAnswers(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := startWith(t, "Web", func(event httpEvent) (map[string]int, error) {
			switch event.PathParameters["proxy"] {
			case "error":
				return nil, errors.New("broken")
			case "zero":
				return map[string]int{"statusCode": 0}, nil
			default:
				return map[string]int{"stray": 1}, nil
			}
		})
		equal(t, f.serve("GET", "/v1/error", "", nil).Body.String(), `{"message":"Internal Server Error"}`)
		equal(t, f.serve("GET", "/v1/zero", "", nil).Code, http.StatusInternalServerError)
		equal(t, f.serve("GET", "/v1/stray", "", nil).Code, http.StatusOK)
		// Five megabytes pass the limit once they are in base64.
		equal(t, f.serve("POST", "/v1/big", strings.Repeat("x", 5<<20), nil).Code, http.StatusRequestEntityTooLarge)
	})
}
