package stacktest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// Spec is docs/openapi.yaml, checked and loaded once.
var Spec = sync.OnceValues(func() (*openapi3.T, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	spec, err := openapi3.NewLoader().LoadFromFile(filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "docs", "openapi.yaml"))
	if err != nil {
		return nil, err
	}
	err = spec.Validate(context.Background())
	// For 3.1 the library compiles a schema again for every exchange. Its older validator is quick, and knows all that the file uses.
	spec.OpenAPI = "3.0.3"
	return spec, err
})

const fileType = "application/octet-stream"

// Conformance is a transport that reports each exchange with the product that the OpenAPI file does not describe.
type Conformance struct {
	Spec   *openapi3.T
	Next   http.RoundTripper
	Report func(error)
}

// RoundTrip implements http.RoundTripper.
func (c Conformance) RoundTrip(request *http.Request) (*http.Response, error) {
	if first, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/"); first != "v1" && first != "pay" && first != "notify" {
		return c.Next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	sent, err := keepBody(&request.Body)
	if err != nil {
		return nil, err
	}
	response, err := c.Next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	answer, err := keepBody(&response.Body)
	if err != nil {
		return nil, err
	}
	if err := c.check(request, sent, response, answer); err != nil {
		c.Report(fmt.Errorf("docs/openapi.yaml: %s %.200s got %d %.600s\n%w", request.Method, request.URL.RequestURI(), response.StatusCode, answer, err))
	}
	return response, nil
}

// CloseIdleConnections lets http.Client reach the transport underneath.
func (c Conformance) CloseIdleConnections() { (&http.Client{Transport: c.Next}).CloseIdleConnections() }

// keepBody reads a body and leaves a copy in its place.
func keepBody(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	original := *body
	defer func() { _ = original.Close() }()
	content, err := io.ReadAll(original)
	*body = io.NopCloser(bytes.NewReader(content))
	return content, err
}

func (c Conformance) check(request *http.Request, sent []byte, response *http.Response, answer []byte) error {
	// A 503 comes before the request is looked at, from a stack that cannot serve any.
	refused := response.StatusCode/100 == 4 || response.StatusCode == http.StatusServiceUnavailable
	route, pathParameters := c.find(request)
	if route == nil {
		if refused {
			return nil
		}
		return errors.New("there is no such route, so the answer must be a 4xx")
	}
	// The file's introduction states these two leniencies, which a schema cannot.
	read := request.Clone(request.Context())
	if body := route.Operation.RequestBody; body != nil && body.Value.Content[fileType] != nil {
		read.Header.Set("Content-Type", fileType)
	} else if body == nil || body.Value.Content["application/json"] != nil {
		read.Header.Set("Content-Type", "application/json")
		sent = bytes.TrimSpace(bytes.TrimPrefix(sent, []byte("\uFEFF")))
	}
	read.Body, read.GetBody = io.NopCloser(bytes.NewReader(sent)), nil

	options := &openapi3filter.Options{AuthenticationFunc: requireKey, IncludeResponseStatus: true, SkipSettingDefaults: true}
	input := &openapi3filter.RequestValidationInput{Request: read, PathParams: pathParameters, Route: route, Options: options}
	if !refused {
		err := openapi3filter.ValidateRequest(request.Context(), input)
		if err == nil {
			err = unlistedParameter(route, request.URL.Query())
		}
		if err != nil {
			return fmt.Errorf("the request is invalid, so the answer must be a 4xx: %w", err)
		}
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(answer)), Options: options,
	})
}

// find matches whole segments of the path as it was sent, so an escaped slash stays within its parameter.
// A fixed segment wins over a parameter.
func (c Conformance) find(request *http.Request) (route *routers.Route, found map[string]string) {
	sent := strings.Split(request.URL.EscapedPath(), "/")
	for path, item := range c.Spec.Paths.Map() {
		segments, parameters := strings.Split(path, "/"), map[string]string{}
		operation := item.Operations()[request.Method]
		matches := operation != nil && len(segments) == len(sent)
		for i := 0; matches && i < len(sent); i++ {
			if name, variable := strings.CutPrefix(segments[i], "{"); variable {
				value, _ := url.PathUnescape(sent[i]) // EscapedPath is always well formed
				parameters[strings.TrimSuffix(name, "}")], matches = value, value != ""
			} else {
				matches = segments[i] == sent[i]
			}
		}
		if matches && (route == nil || len(parameters) < len(found)) {
			route, found = &routers.Route{Spec: c.Spec, Path: path, PathItem: item, Method: request.Method, Operation: operation}, parameters
		}
	}
	return route, found
}

func requireKey(_ context.Context, input *openapi3filter.AuthenticationInput) error {
	if input.RequestValidationInput.Request.Header.Get("Authorization") == "" {
		return errors.New("it carries no key")
	}
	return nil
}

// OpenAPI allows any parameter that it does not list. Under /v1 we do not.
func unlistedParameter(route *routers.Route, query url.Values) error {
	for name := range query {
		if strings.HasPrefix(route.Path, "/v1/") && route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("the parameter %q is not listed", name)
		}
	}
	return nil
}

// CheckEvent says how a webhook's body departs from the file's Event, if it does.
func (c Conformance) CheckEvent(body []byte) error {
	var event any
	if err := json.Unmarshal(body, &event); err != nil {
		return err
	}
	return c.Spec.Components.Schemas["Event"].Value.VisitJSON(event)
}

func (w *World) checkWebhooks(conformance Conformance) {
	for name, receiver := range w.Receivers {
		for _, hook := range receiver.Hooks() {
			if err := conformance.CheckEvent(hook.Body); err != nil {
				w.T.Errorf("docs/openapi.yaml: webhook to %s: %s\n%v", name, hook.Body, err)
			}
		}
	}
}
