package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"daozhang/shared/lambda/platform"
	"daozhang/shared/support/telemetry"
)

// answerWithin is inside the function's timeout, so that a caller gets our error and not the gateway's.
const answerWithin = 22 * time.Second

// behindGateway serves an HTTP API's events with an ordinary handler.
func behindGateway(handler http.Handler) platform.Handler[events.APIGatewayV2HTTPRequest, events.APIGatewayV2HTTPResponse] {
	return func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		ctx, cancel := context.WithTimeout(telemetry.With(ctx, telemetry.IDs{Request: event.RequestContext.RequestID}), answerWithin)
		defer cancel()
		request, err := requestOf(event)
		if err != nil {
			return events.APIGatewayV2HTTPResponse{}, err
		}
		answer := &recorder{header: http.Header{"X-Request-Id": {event.RequestContext.RequestID}}, status: http.StatusOK}
		handler.ServeHTTP(answer, request.WithContext(ctx))
		return answer.response(), nil
	}
}

func requestOf(event events.APIGatewayV2HTTPRequest) (*http.Request, error) {
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, fmt.Errorf("decode the gateway's body: %w", err)
		}
	}
	// Despite its name, RawPath has been decoded by the gateway.
	request := &http.Request{
		Method: event.RequestContext.HTTP.Method, Host: event.RequestContext.DomainName, Header: http.Header{},
		RemoteAddr: net.JoinHostPort(event.RequestContext.HTTP.SourceIP, "0"),
		URL:        &url.URL{Path: event.RawPath, RawQuery: event.RawQueryString}, Body: io.NopCloser(bytes.NewReader(body)),
	}
	for name, value := range event.Headers {
		request.Header.Set(name, value)
	}
	for _, cookie := range event.Cookies {
		request.Header.Add("Cookie", cookie)
	}
	return request, nil
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) { r.status = status }

func (r *recorder) response() events.APIGatewayV2HTTPResponse {
	response := events.APIGatewayV2HTTPResponse{StatusCode: r.status, Headers: make(map[string]string, len(r.header)), Body: r.String()}
	for name, values := range r.header {
		if name == "Set-Cookie" {
			response.Cookies = values
		} else {
			response.Headers[name] = strings.Join(values, ", ")
		}
	}
	if !utf8.Valid(r.Bytes()) {
		response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(r.Bytes()), true
	}
	return response
}
