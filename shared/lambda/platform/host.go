// Package platform is what a function gets from the place where it runs: Lambda, or the local stack.
package platform

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"daozhang/shared/support/outbound"
	"daozhang/shared/support/telemetry"
)

// Host is a function's only way to its environment, its log, the network and the time.
type Host struct {
	LookupEnv func(name string) (string, bool)
	Logs      io.Writer
	Dial      outbound.Dialer
	// ClockOffset sets the time of business apart from the real one. Only the local stack gives one, and no setting can.
	ClockOffset func() time.Duration
}

// Now is the time of business, at the precision that is stored and shown. Signatures and timeouts go by the real clock.
func (h Host) Now() time.Time { return time.Now().Add(h.Ahead()).UTC().Truncate(time.Millisecond) }

// Ahead is how far Now is ahead of the real clock.
func (h Host) Ahead() time.Duration {
	if h.ClockOffset == nil {
		return 0
	}
	return h.ClockOffset()
}

// Function builds a handler. One call is one cold start.
type Function func(Host) (lambda.Handler, error)

// Main runs function under Lambda's runtime API.
func Main(function Function) {
	handler, err := function(Host{LookupEnv: os.LookupEnv, Logs: os.Stdout, Dial: new(net.Dialer).DialContext})
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot start:", err)
		os.Exit(1)
	}
	lambda.Start(handler)
}

// Handler makes a Lambda handler of a typed function, whose context carries the invocation's ids.
type Handler[Event, Response any] func(context.Context, Event) (Response, error)

// Invoke implements lambda.Handler.
func (h Handler[Event, Response]) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var event Event
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, fmt.Errorf("decode event: %w", err)
	}
	response, err := h(telemetry.With(ctx, invocationIDs(ctx)), event)
	if err != nil {
		return nil, err
	}
	return json.Marshal(response)
}

func invocationIDs(ctx context.Context) (ids telemetry.IDs) {
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		ids.Invocation = invocation.AwsRequestID
	}
	header, _ := ctx.Value("x-amzn-trace-id").(string)
	_, root, _ := strings.Cut(header, "Root=")
	ids.Trace, _, _ = strings.Cut(root, ";")
	return ids
}

// Scheduled makes a Lambda handler of work that needs nothing from its event.
func Scheduled(work func(context.Context) error) lambda.Handler {
	return Handler[struct{}, struct{}](func(ctx context.Context, _ struct{}) (struct{}, error) { return struct{}{}, work(ctx) })
}

// Where an event can come from, in AWS's own words.
const (
	FromQueue    = "aws:sqs"
	FromStream   = "aws:dynamodb"
	FromSchedule = "aws.events"
)

// BySource is a function with more than one kind of trigger.
type BySource map[string]lambda.Handler

// Invoke implements lambda.Handler.
func (handlers BySource) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var event struct {
		Source  string `json:"source"`
		Records [1]struct {
			EventSource string `json:"eventSource"`
		}
	}
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, fmt.Errorf("decode event: %w", err)
	}
	source := cmp.Or(event.Records[0].EventSource, event.Source)
	handler, known := handlers[source]
	if !known {
		return nil, fmt.Errorf("this function takes no event whose source is %q", source)
	}
	return handler.Invoke(ctx, payload)
}
