// Package stacktest runs the whole product inside a synctest bubble: the template's stack, the simulator and
// webhook receivers, on a network in memory. Hours pass in milliseconds, and no real host can be reached.
package stacktest

import (
	"cmp"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/outbound"
	"daozhang/shared/webhook"
	"daozhang/tools/alipaysim"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/memnet"
	"daozhang/tools/wechatsim"
)

// OpenID is the simulator's usual buyer. No log may hold it.
const OpenID = "oSimulatedBuyer0000000000001"

// Options are what a test wants other than the defaults.
type Options struct {
	Parameters map[string]string
	KeyMode    wechatsim.KeyMode
	// Endpoints each get a Receiver, a URL and, unless they have one, a secret of their own. The default is one, named "shop".
	Endpoints    []webhook.Endpoint
	Unconfigured bool
	Template     []byte
	// These are as in devstack.Options. Each of Merchants has Endpoints like those above, and World.As gives its World.
	Alipay, APIv2Key, Partner bool
	AlipayKeyMode             alipaysim.KeyMode
	WechatMandates            wechatsim.MandateMode
	Merchants                 []devstack.MerchantOptions
}

// World is a running product and everything around it, as one merchant sees it.
type World struct {
	*devstack.Stack
	T       *testing.T
	Network *memnet.Network
	HTTP    *http.Client
	// Merchant, Operator and Support call the API with a key of that role.
	Merchant, Operator, Support client.Client
	Logs                        *Logs
	// Endpoints are as stored in the secret. Receivers has one for each, by name, and Shop is the first.
	Endpoints []webhook.Endpoint
	Receivers map[string]*Receiver
	Shop      *Receiver

	worlds map[payment.Merchant]*World
}

// As is another merchant's World: its keys, simulators and receivers, and the same stack, network and logs.
func (w *World) As(merchant payment.Merchant) *World {
	w.T.Helper()
	if w.worlds[merchant] == nil {
		w.T.Fatalf("the options name no merchant %s", merchant)
	}
	return w.worlds[merchant]
}

// Run runs test, in parallel with others, in a new World. The test also fails if a function was denied anything
// by its role, or logged a panic or a secret, or if a webhook or an exchange through HTTP breaks docs/openapi.yaml.
func Run(t *testing.T, options Options, test func(t *testing.T, w *World)) {
	t.Helper()
	t.Parallel()
	RunAlone(t, options, test)
}

// RunAlone is Run for a test that needs the same merchant ids every time. Simulators that are open at once get different ones.
func RunAlone(t *testing.T, options Options, test func(t *testing.T, w *World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, start(t, options)) })
}

func start(t *testing.T, options Options) *World {
	network, logs, worlds := memnet.New(), &Logs{}, map[payment.Merchant]*World{}
	conformance := Conformance{Spec: Must(Spec())(t), Next: outbound.Dialer(network.Dial).Transport(time.Second, 0), Report: func(err error) { t.Error(err) }}
	httpClient := outbound.Client(conformance)
	merchants := slices.Insert(slices.Clone(options.Merchants), 0, devstack.MerchantOptions{Name: payment.DefaultMerchant, Endpoints: options.Endpoints})
	for i, merchant := range merchants {
		w := &World{T: t, Network: network, HTTP: httpClient, Logs: logs, Receivers: map[string]*Receiver{}, worlds: worlds}
		w.openReceivers(merchant)
		worlds[merchant.Name], merchants[i].Endpoints = w, w.Endpoints
	}
	stack := Must(devstack.Start(t.Context(), devstack.Options{
		Listener: Must(network.Listen("127.0.0.1:8480"))(t), Dial: network.Dial, Logs: logs, Template: options.Template,
		Parameters: options.Parameters, KeyMode: options.KeyMode, Endpoints: merchants[0].Endpoints, Unconfigured: options.Unconfigured,
		Alipay: options.Alipay, AlipayKeyMode: options.AlipayKeyMode, APIv2Key: options.APIv2Key, WechatMandates: options.WechatMandates, Partner: options.Partner, Merchants: merchants[1:],
	}))(t)
	for merchant, w := range worlds {
		w.Stack = stack.As(merchant)
		as := func(key string) client.Client { return client.Client{URL: w.Info.APIURL, Key: key, HTTP: w.HTTP} }
		w.Merchant, w.Operator, w.Support = as(w.Info.APIKey), as(w.Info.OperatorKey), as(w.Info.SupportKey)
	}
	t.Cleanup(func() {
		stack.Close()
		for _, denial := range stack.Cloud.Denials() {
			t.Errorf("the template's role refused a call: %+v", denial)
		}
		for _, w := range worlds {
			w.checkLogs()
			w.checkWebhooks(conformance)
		}
		if t.Failed() {
			t.Logf("warnings and errors:\n%s", logs.troubles())
		}
	})
	return worlds[payment.DefaultMerchant]
}

func (w *World) openReceivers(merchant devstack.MerchantOptions) {
	if merchant.Endpoints == nil {
		merchant.Endpoints = []webhook.Endpoint{{Name: "shop"}}
	}
	for _, endpoint := range merchant.Endpoints {
		endpoint.Secret = cmp.Or(endpoint.Secret, devstack.NewWebhookSecret())
		receiver := newReceiver(w.T, w.Network, merchant.Name, endpoint)
		endpoint.URL = "http://" + receiver.Address + "/hooks"
		w.Endpoints, w.Receivers[endpoint.Name], w.Shop = append(w.Endpoints, endpoint), receiver, cmp.Or(w.Shop, receiver)
	}
}

func (w *World) checkLogs() {
	forbidden := []string{"panic", "-----\\nMII", "AEAD_AES_256_GCM", w.Info.WebhookSecret, OpenID, w.Info.APIv3Key, w.Info.APIKey, w.Info.OperatorKey, w.Info.SupportKey}
	if w.Info.APIv2Key != "" {
		forbidden = append(forbidden, w.Info.APIv2Key)
	}
	for _, endpoint := range w.Endpoints {
		forbidden = append(forbidden, endpoint.Secret)
	}
	for _, text := range forbidden {
		if line, found := w.Logs.containing(text); found {
			w.T.Errorf("a log line holds %q: %s", text, line)
		}
	}
}

// Pass moves the clock on by d, and lets everything that falls due in that time finish.
func (w *World) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Jump is Pass for days and months, as POST /sim/clock does it: from one due time to the next, with no sweeps between.
// It moves the stack's clock and not the bubble's, so from then on the product's time is w.Now() and not time.Now().
func (w *World) Jump(d time.Duration) {
	w.T.Helper()
	if err := w.Advance(w.T.Context(), d); err != nil {
		w.T.Fatal(err)
	}
	synctest.Wait()
}

// Settle passes the moment that it takes a notification to become a webhook.
func (w *World) Settle() { w.Pass(500 * time.Millisecond) }

// Must ends the test if there is an error. It is called as Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
