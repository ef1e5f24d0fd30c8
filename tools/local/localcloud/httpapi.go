package localcloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/uuid"

	"daozhang/tools/local/samtemplate"
)

// integrationTimeout is how long an HTTP API waits for its function.
const integrationTimeout = 30 * time.Second

func (c *Cloud) serveHTTPAPI(w http.ResponseWriter, r *http.Request) {
	for _, candidate := range c.routes {
		if parameters, ok := candidate.match(r.Method, r.URL.EscapedPath()); ok {
			c.serveRoute(w, r, candidate, parameters)
			return
		}
	}
	writeGatewayError(w, http.StatusNotFound)
}

func (c *Cloud) serveRoute(w http.ResponseWriter, r *http.Request, matched route, parameters map[string]string) {
	// One byte past the limit is enough for the invocation to be refused.
	body, err := io.ReadAll(io.LimitReader(r.Body, maxPayloadBytes+1))
	path, pathErr := deliveredPath(r.URL)
	if err != nil || pathErr != nil {
		writeGatewayError(w, http.StatusBadRequest)
		return
	}
	traceID := newTraceID()
	event := newHTTPEvent(r, matched, path, body, traceID)
	event.PathParameters = parameters
	w.Header().Set("Apigw-Requestid", event.RequestContext.RequestID)

	ctx, cancel := context.WithTimeout(r.Context(), integrationTimeout)
	defer cancel()
	result := c.invokeWithEvent(ctx, matched.function, event, traceID)
	switch {
	case errors.Is(result.Err, ErrPayloadTooLarge):
		writeGatewayError(w, http.StatusRequestEntityTooLarge)
	case result.Err != nil && ctx.Err() != nil:
		writeGatewayError(w, http.StatusServiceUnavailable)
	case result.Err != nil:
		writeGatewayError(w, http.StatusInternalServerError)
	default:
		if err := writeFunctionResponse(w, result.Response); err != nil {
			c.logger.Error("malformed response", "function", result.Function, "error", err)
			writeGatewayError(w, http.StatusInternalServerError)
		}
	}
}

// deliveredPath is the path that a function gets, even as its raw path. An HTTP API decodes
// a path, ends it at a question mark, and decodes it again.
func deliveredPath(sent *url.URL) (string, error) {
	once, _, _ := strings.Cut(sent.Path, "?")
	return url.PathUnescape(once)
}

// newHTTPEvent builds payload format 2.0.
func newHTTPEvent(r *http.Request, matched route, path string, body []byte, traceID string) events.APIGatewayV2HTTPRequest {
	now := time.Now()
	sourceIP, _, _ := net.SplitHostPort(r.RemoteAddr)
	domainPrefix, _, _ := strings.Cut(r.Host, ".")
	event := events.APIGatewayV2HTTPRequest{
		Version:               "2.0",
		RouteKey:              matched.key,
		RawPath:               path,
		RawQueryString:        r.URL.RawQuery,
		Headers:               map[string]string{},
		QueryStringParameters: map[string]string{},
		Body:                  string(body),
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			RouteKey:     matched.key,
			AccountID:    samtemplate.AccountID,
			Stage:        "$default",
			RequestID:    uuid.NewString(),
			APIID:        matched.apiID,
			DomainName:   r.Host,
			DomainPrefix: domainPrefix,
			Time:         now.UTC().Format("02/Jan/2006:15:04:05 -0700"),
			TimeEpoch:    now.UnixMilli(),
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{
				Method: r.Method, Path: path, Protocol: r.Proto, SourceIP: sourceIP, UserAgent: r.UserAgent(),
			},
		},
	}

	for name, values := range r.Header {
		event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	delete(event.Headers, "cookie")
	for _, line := range r.Header.Values("Cookie") {
		for cookie := range strings.SplitSeq(line, ";") {
			event.Cookies = append(event.Cookies, strings.TrimSpace(cookie))
		}
	}
	event.Headers["host"] = r.Host
	event.Headers["content-length"] = strconv.Itoa(len(body))
	event.Headers["x-amzn-trace-id"] = traceID
	event.Headers["x-forwarded-for"] = sourceIP
	event.Headers["x-forwarded-proto"] = "http"
	if r.TLS != nil {
		event.Headers["x-forwarded-proto"] = "https"
	}

	for name, values := range r.URL.Query() {
		event.QueryStringParameters[name] = strings.Join(values, ",")
	}
	if len(body) > 0 && (!isText(r.Header.Get("Content-Type")) || !utf8.Valid(body)) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return event
}

func isText(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return strings.HasPrefix(mediaType, "text/") ||
		slices.Contains([]string{"application/json", "application/xml", "application/javascript"}, mediaType)
}

// writeFunctionResponse writes nothing if it returns an error.
func writeFunctionResponse(w http.ResponseWriter, payload []byte) error {
	response, err := decodeFunctionResponse(payload)
	if err != nil {
		return err
	}
	if response.StatusCode < 200 || response.StatusCode > 599 {
		return fmt.Errorf("status code %d", response.StatusCode)
	}
	body := []byte(response.Body)
	if response.IsBase64Encoded {
		if body, err = base64.StdEncoding.DecodeString(response.Body); err != nil {
			return err
		}
	}
	// MultiValueHeaders is left out on purpose: payload 2.0 has no such field.
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	for _, cookie := range response.Cookies {
		w.Header().Add("Set-Cookie", cookie)
	}
	w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "text/plain; charset=utf-8"))
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // A caller that has gone needs no answer.
	return nil
}

// decodeFunctionResponse follows API Gateway in taking any JSON without a statusCode as the body of a 200.
func decodeFunctionResponse(payload []byte) (events.APIGatewayV2HTTPResponse, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(payload, &fields); json.Valid(payload) && (err != nil || fields["statusCode"] == nil) {
		return events.APIGatewayV2HTTPResponse{
			StatusCode: http.StatusOK, Headers: map[string]string{"Content-Type": "application/json"}, Body: string(payload),
		}, nil
	}
	var response events.APIGatewayV2HTTPResponse
	err := json.Unmarshal(payload, &response)
	return response, err
}

func writeGatewayError(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"message":%q}`, http.StatusText(status)) // A caller that has gone needs no answer.
}
