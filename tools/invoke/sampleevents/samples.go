// Package sampleevents makes the events in events/ acceptable to a running local stack.
// It does so with the stack's own keys: nothing is verified any less.
package sampleevents

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	samples "daozhang/events"
	"daozhang/tools/local/devstack"
)

// Sample is the event in events/<Name>.json.
type Sample struct {
	Name string
	// Function is the logical id of the function that takes it.
	Function string
	// edit fits an HTTP event to the stack. It is nil for the other kinds.
	edit func(*events.APIGatewayV2HTTPRequest, devstack.Info) error
	// namesFact is set if the event names the fact that the notify sample stores.
	namesFact bool
}

var notification = Sample{Name: "notify", Function: "NotifyFunction", edit: reseal}

// All has at least one sample for every function.
var All = []Sample{
	notification,
	{Name: "order-update", Function: "OrderUpdateFunction", namesFact: true},
	{Name: "order-update-retry", Function: "OrderUpdateFunction", namesFact: true},
	{Name: "api", Function: "ApiFunction", edit: authorize},
	{Name: "channel", Function: "ChannelFunction"},
	{Name: "billing", Function: "BillingFunction"},
	{Name: "deliver", Function: "DeliverFunction"},
	{Name: "compensate", Function: "CompensateFunction"},
	{Name: "certificates", Function: "CertificatesFunction"},
	{Name: "alert", Function: "AlertFunction"},
	{Name: "reconcile", Function: "ReconcileFunction"},
	{Name: "reconcile-run", Function: "ReconcileFunction"},
}

// Named finds a sample.
func Named(name string) (Sample, error) {
	var names []string
	for _, sample := range All {
		if sample.Name == name {
			return sample, nil
		}
		names = append(names, sample.Name)
	}
	return Sample{}, fmt.Errorf("there is no sample event %q; choose from %s", name, strings.Join(names, ", "))
}

// Fresh returns the event as the stack will accept it for the next five minutes.
// For an event that names a fact, it first sends the stack that fact's notification, through via.
func (s Sample) Fresh(ctx context.Context, via *http.Client, stack devstack.Info) ([]byte, error) {
	if s.namesFact {
		if err := sendNotification(ctx, via, stack); err != nil {
			return nil, fmt.Errorf("store the fact that %s names: %w", s.Name, err)
		}
	}
	if s.edit == nil {
		return samples.Files.ReadFile(s.Name + ".json")
	}
	request, err := s.request(stack)
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(request, "", "  ")
}

func (s Sample) request(stack devstack.Info) (request events.APIGatewayV2HTTPRequest, err error) {
	if err := read(s.Name+".json", &request); err != nil {
		return request, err
	}
	return request, s.edit(&request, stack)
}

func read[T any](name string, into *T) error {
	text, err := samples.Files.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("events/%s: %w", name, err)
	}
	return nil
}

func authorize(request *events.APIGatewayV2HTTPRequest, stack devstack.Info) error {
	host := strings.TrimPrefix(stack.APIURL, "http://")
	request.Headers["authorization"] = "Bearer " + stack.APIKey
	request.Headers["host"], request.RequestContext.DomainName = host, host
	return nil
}

// Check returns nil if response is a function's word that all of its event was handled.
func (s Sample) Check(response []byte) error {
	var answer struct {
		StatusCode        int               `json:"statusCode"`
		BatchItemFailures []json.RawMessage `json:"batchItemFailures"`
		ErrorMessage      string            `json:"errorMessage"`
	}
	if err := json.Unmarshal(response, &answer); err != nil {
		return fmt.Errorf("%s gave no JSON answer: %w", s.Function, err)
	}
	refused := s.edit != nil && answer.StatusCode/100 != 2
	if refused || answer.ErrorMessage != "" || len(answer.BatchItemFailures) > 0 {
		return fmt.Errorf("%s did not handle the event: %s", s.Function, response)
	}
	return nil
}
