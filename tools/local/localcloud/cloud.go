// Package localcloud stands in for AWS. It reads a SAM template and runs its functions in this process,
// against embedded kumo, with the template's routes, mappings, schedules and permissions.
//
// A Cloud opens no socket and waits only on timers and channels of its own, so it can run inside a
// testing/synctest bubble, and many can run side by side.
package localcloud

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"daozhang/tools/local/samtemplate"
)

// Options describe the stack to start.
type Options struct {
	Template []byte
	// StackName must differ from that of every other running Cloud in this process.
	StackName  string
	Parameters map[string]string
	// URL is the base URL, http://host:port, on which the caller serves the Cloud.
	URL string
	// Functions holds the code of every function in the template, by logical id.
	Functions map[string]Factory
	// Env overrides environment variables. As with sam local invoke, a function gets only those that it declares.
	Env map[string]string
	// EventBuses exist in the account for as long as the Cloud runs. Like StackName, each is unique in the process.
	EventBuses []string
	// Logger hears of function errors, refused calls and discarded stream records. It may be nil.
	Logger *slog.Logger
}

// Cloud is a running stack. Its methods are safe for concurrent use.
type Cloud struct {
	stack   *samtemplate.Stack
	url     string
	logger  *slog.Logger
	started time.Time
	// localize points AWS's own URLs at this Cloud.
	localize *strings.Replacer

	// These are fixed once Start returns.
	parameters []stackParameter
	functions  map[string]*function
	routes     []route
	streams    []*streamMapping
	queues     []*queueMapping
	schedules  []*schedule
	teardown   []func(context.Context) error

	background *background
	closeOnce  sync.Once

	denials             journal[Denial]
	busEvents           journal[BusEvent]
	interceptors        hooks[func(Call) Fault]
	callObservers       hooks[func(Call)]
	invocationObservers hooks[func(Invocation)]
	droppingSends       atomic.Bool
	concurrencyQuota    atomic.Int32
	secretDrafts        secretDrafts
	writes              writeGate
	haste               haste
}

// Start creates the stack's resources and starts its mappings and schedules. It refuses a template
// that AWS would refuse, or that it cannot run faithfully. The context covers only the start.
func Start(ctx context.Context, options Options) (*Cloud, error) {
	if base, err := url.Parse(options.URL); err != nil || base.Scheme == "" || base.Host == "" {
		return nil, fmt.Errorf("the URL %q is not of the form http://host:port", options.URL)
	}
	stack, err := samtemplate.Parse(options.Template, options.StackName, options.Parameters)
	if err != nil {
		return nil, err
	}
	c := &Cloud{
		stack:      stack,
		url:        strings.TrimSuffix(options.URL, "/"),
		logger:     cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		started:    time.Now(),
		background: newBackground(),
	}
	if c.parameters, err = parametersOf(options); err != nil {
		return nil, err
	}
	c.SetConcurrencyQuota(defaultConcurrencyQuota)
	localURLs := []string{samtemplate.QueueEndpoint, c.url}
	for _, api := range stack.APIs {
		localURLs = append(localURLs, api.Endpoint(), c.url)
	}
	c.localize = strings.NewReplacer(localURLs...)

	if err := c.deploy(ctx, options); err != nil {
		c.Close()
		return nil, err
	}
	for _, mapping := range c.streams {
		c.background.start(mapping.run)
	}
	for _, mapping := range c.queues {
		c.background.start(mapping.run)
	}
	for _, s := range c.schedules {
		c.background.start(s.run)
	}
	return c, nil
}

func (c *Cloud) deploy(ctx context.Context, options Options) error {
	if err := c.provision(ctx, options.EventBuses); err != nil {
		return err
	}
	if err := c.addFunctions(options.Functions, options.Env); err != nil {
		return err
	}
	for _, spec := range c.stack.Functions {
		if err := c.addEvents(ctx, c.functions[spec.LogicalID]); err != nil {
			return fmt.Errorf("function %s: %w", spec.LogicalID, err)
		}
	}
	return c.checkRouteSettings()
}

func (c *Cloud) addEvents(ctx context.Context, f *function) error {
	for _, event := range f.spec.Events.Routes {
		if err := c.addRoute(f, event); err != nil {
			return fmt.Errorf("event %s: %w", event.Name, err)
		}
	}
	for _, event := range f.spec.Events.Streams {
		if err := c.addStreamMapping(ctx, f, event); err != nil {
			return fmt.Errorf("event %s: %w", event.Name, err)
		}
	}
	for _, event := range f.spec.Events.Queues {
		if err := c.addQueueMapping(f, event); err != nil {
			return fmt.Errorf("event %s: %w", event.Name, err)
		}
	}
	for _, event := range f.spec.Events.Schedules {
		if err := c.addSchedule(f, event); err != nil {
			return fmt.Errorf("event %s: %w", event.Name, err)
		}
	}
	return nil
}

// Close cancels every invocation, waits for each to return, and deletes the stack's resources.
// A second call does nothing.
func (c *Cloud) Close() {
	c.closeOnce.Do(func() {
		c.background.stop()
		c.deprovision(context.Background())
	})
}

// ServeHTTP answers requests signed with SigV4 as AWS's services do, and all others as the stack's HTTP APIs do.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if signed, ok := signatureOf(r); ok {
		c.serveAWS(w, r, signed)
		return
	}
	c.serveHTTPAPI(w, r)
}

// Outputs returns the stack's outputs.
func (c *Cloud) Outputs() map[string]string {
	outputs := maps.Clone(c.stack.Outputs)
	for name, value := range outputs {
		outputs[name] = c.localize.Replace(value)
	}
	return outputs
}

// Secrets returns the logical ids of the stack's secrets.
func (c *Cloud) Secrets() (ids []string) {
	for _, secret := range c.stack.Secrets {
		ids = append(ids, secret.LogicalID)
	}
	return ids
}

// PhysicalID returns what !Ref gives for a resource: a table's or bucket's name, a queue's URL, a secret's ARN.
// It is empty if the template has no such resource.
func (c *Cloud) PhysicalID(logicalID string) string {
	return c.localize.Replace(c.stack.Resources[logicalID].Ref)
}

// logicalName rewrites an ARN in the template's terms, such as LedgerTable/index/due, so that it
// reads the same in every stack. An ARN from outside the stack is left as it is.
func (c *Cloud) logicalName(arn string) string {
	for _, resource := range c.stack.Resources {
		rest, within := strings.CutPrefix(arn, resource.ARN)
		if resource.ARN != "" && within && (rest == "" || rest[0] == '/') {
			return resource.LogicalID + rest
		}
	}
	return arn
}

// find returns the first element of list that matches.
func find[T any](list []T, matches func(T) bool) (T, bool) {
	for _, element := range list {
		if matches(element) {
			return element, true
		}
	}
	var none T
	return none, false
}
