// Package devstack runs the whole product on one listener: the template's stack, and each merchant's simulators beside it.
package devstack

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"daozhang"
	"daozhang/functions/alert"
	"daozhang/functions/api"
	"daozhang/functions/billing"
	"daozhang/functions/certificates"
	"daozhang/functions/channel"
	"daozhang/functions/compensate"
	"daozhang/functions/deliver"
	"daozhang/functions/notify"
	orderupdate "daozhang/functions/order-update"
	"daozhang/functions/reconcile"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/support/outbound"
	"daozhang/shared/webhook"
	"daozhang/tools/alipaysim"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/simkit"
	"daozhang/tools/wechatsim"
)

// The port and the stack name of `daozhang dev`. events/env.json depends on both.
const (
	DevPort = 8480
	DevName = "daozhang-dev"
)

// DevMark is the same in every `daozhang dev`, so that each can take another's backup.
const DevMark = "DZDEVDEV"

// Functions is the code behind each of the template's functions.
var Functions = map[string]platform.Function{
	"NotifyFunction":       notify.New,
	"OrderUpdateFunction":  orderupdate.New,
	"ApiFunction":          api.New,
	"BillingFunction":      billing.New,
	"ChannelFunction":      channel.New,
	"DeliverFunction":      deliver.New,
	"CompensateFunction":   compensate.New,
	"CertificatesFunction": certificates.New,
	"ReconcileFunction":    reconcile.New,
	"AlertFunction":        alert.New,
}

// Options describe a stack. Only Listener is required.
type Options struct {
	// Listener is closed with the stack, or if it fails to start.
	Listener net.Listener
	// Dial is how the functions and the simulator reach anything. It defaults to the real network.
	Dial outbound.Dialer
	// Logs gets the functions' JSON lines, one to a Write, from many goroutines.
	Logs io.Writer
	// Template defaults to the product's, and Name to a random one.
	Template   []byte
	Name       string
	Parameters map[string]string
	KeyMode    wechatsim.KeyMode
	// Endpoints receive webhooks. One with no secret gets Info.WebhookSecret.
	Endpoints []webhook.Endpoint
	// Unconfigured leaves the secrets empty, as they are after a first deploy.
	Unconfigured bool
	// EarlyBills has the simulator serve today's bill, so that nobody waits a day to try reconciliation.
	EarlyBills bool

	// Alipay puts each merchant's Alipay keys into the secrets, and APIv2Key its key for WeChat Pay's v2 notifications.
	Alipay        bool
	AlipayKeyMode alipaysim.KeyMode
	APIv2Key      bool
	// WechatMandates sets up each direct merchant's mandates in that mode, with the APIv2 key. Alipay's need nothing.
	WechatMandates wechatsim.MandateMode
	// Partner makes the default merchant a sub-merchant of a WeChat Pay service provider.
	Partner bool
	// Merchants are those beside the default one.
	Merchants []MerchantOptions
	// Data, unless it is nil, is where the stack resumes from, and what Save writes to.
	Data *DataFolder
	// Now, unless it is zero, is where the clock starts. A saved clock that is later stays as it is.
	Now time.Time
}

// Stack is a running product, as one merchant sees it: the default one, unless it came from As.
type Stack struct {
	*Account
	*common
}

type common struct {
	Cloud *localcloud.Cloud
	// Accounts begin with the default merchant's.
	Accounts []*Account

	options   Options
	server    *http.Server
	simClient *http.Client

	configuredSecrets map[string]string
	posts             atomic.Int64

	clock *simkit.Clock
	// moving holds a token while the clock is being moved. That guards swept, which says that a jump has run the schedules.
	moving chan struct{}
	swept  bool
	jump   atomic.Pointer[jump]
}

// Start returns once the stack is ready for requests.
func Start(ctx context.Context, options Options) (_ *Stack, err error) {
	options.fillDefaults()
	url := urlOf(options.Listener.Addr())
	s := &Stack{common: &common{options: options, simClient: outbound.Client(options.Dial.Transport(5*time.Second, 0))}}
	defer func() {
		if err != nil {
			_ = options.Listener.Close()
			s.Close()
		}
	}()

	last, err := options.Data.read(url)
	if err != nil {
		return nil, err
	}
	s.clock, s.moving = new(simkit.Clock), make(chan struct{}, 1)
	if !options.Now.IsZero() {
		s.clock = simkit.NewClock(time.Until(options.Now))
	}
	if last != nil {
		s.clock = simkit.NewClock(time.Duration(last.ClockOffset))
		s.clock.MoveTo(options.Now)
		options.Parameters = maps.Clone(options.Parameters)
		options.Parameters["Mark"] = string(last.Mark)
	}
	factories := map[string]localcloud.Factory{}
	for name, function := range Functions {
		// An earlier release's template has fewer functions.
		if !bytes.Contains(options.Template, []byte(name+":")) {
			continue
		}
		factories[name] = func(env map[string]string) (lambda.Handler, error) {
			host := platform.Host{Logs: watchedLog{options.Logs, s, name}, Dial: options.Dial, LookupEnv: Variables(env).Lookup, ClockOffset: s.clock.Offset}
			if name == "DeliverFunction" {
				host.Dial = s.dialEndpoint
			}
			return function(host)
		}
	}
	cloud := localcloud.Options{
		Template: options.Template, StackName: options.Name, Parameters: options.Parameters, URL: url, Functions: factories,
		Env: map[string]string{"LOCAL_URL": url}, Logger: slog.New(slog.NewJSONHandler(options.Logs, nil)).With("function", "aws"),
	}
	if bus := options.Parameters["EventBusName"]; bus != "" {
		cloud.EventBuses = []string{bus}
	}
	if s.Cloud, err = localcloud.Start(ctx, cloud); err != nil {
		return nil, err
	}
	if err = s.openAccounts(url); err != nil {
		return nil, err
	}
	if last != nil {
		if err = s.loadAccounts(last); err != nil {
			return nil, err
		}
	}
	if !options.Unconfigured {
		if err = s.Configure(ctx, options.Endpoints); err != nil {
			return nil, err
		}
	}
	if options.Data != nil {
		if err = s.resume(ctx, last); err != nil {
			return nil, err
		}
	}

	mux := http.NewServeMux()
	s.mountSimulators(mux)
	s.mountClock(mux)
	mux.HandleFunc("GET "+environmentPath, s.serveEnvironments)
	mux.Handle("/", s.Cloud)
	s.server = &http.Server{Handler: simkit.AsChosenBrowser(wechatsim.WithBridge(mux)), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(options.Listener) }() // it ends when Close closes the listener
	return s, nil
}

// urlOf gives a listener on every address the URL of its loopback side, since 0.0.0.0 is no destination.
func urlOf(listening net.Addr) string {
	address, err := netip.ParseAddrPort(listening.String())
	if err == nil && address.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", address.Port())
	}
	return "http://" + listening.String()
}

func (o *Options) fillDefaults() {
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	if o.Logs == nil {
		o.Logs = io.Discard
	}
	if o.Parameters == nil {
		o.Parameters = map[string]string{}
	}
	if o.Template == nil {
		o.Template = daozhang.Template
	}
	if o.Name == "" {
		o.Name = "daozhang-" + strings.ToLower(rand.Text()[:10])
	}
}

// Close stops everything, and forgets all state that was not saved.
func (s *Stack) Close() {
	for _, account := range s.Accounts {
		if account.Sim != nil {
			account.Sim.Close()
		}
		if account.Alipay != nil {
			account.Alipay.Close()
		}
	}
	if s.Cloud != nil {
		s.Cloud.Close()
	}
	if s.server != nil {
		_ = s.server.Close()
	}
	s.simClient.CloseIdleConnections()
}
