package demo_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/lambda/platform"
	"daozhang/shared/webhook"
	"daozhang/tools/daozhang/demo"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/local/memnet"
	"daozhang/tools/simkit"
	"daozhang/tools/wechatsim"
)

const shopAddress = "127.0.0.1:3001"

func play(ctx context.Context, scenes []demo.Scene, options demo.Options) (string, error) {
	network, port := memnet.New(), 3000
	var out strings.Builder
	options.Out, options.Dial = &out, network.Dial
	options.Listen = func() (net.Listener, error) {
		port++
		return network.Listen(fmt.Sprintf("127.0.0.1:%d", port))
	}
	err := demo.Run(ctx, scenes, options)
	return out.String(), err
}

func TestTheDemoPassesQuickly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		out, err := play(t.Context(), demo.Scenes, demo.Options{})
		if took := time.Since(began); err != nil || took > 20*time.Second {
			t.Fatalf("after %s: %v\n%s", took, err, out)
		}
		told := strings.Split(out, "\n\n")
		for i, scene := range demo.Scenes {
			if !strings.Contains(told[i+1], scene.Title) || !strings.Contains(told[i+1], "✓") {
				t.Errorf("scene %q checked nothing:\n%s", scene.Title, told[i+1])
			}
		}
		if strings.Contains(out, "\x1b") {
			t.Error("there is colour, which was not asked for")
		}
	})
}

func TestAnInterruptedDemoFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if out, err := play(ctx, demo.Scenes, demo.Options{}); err == nil || !strings.Contains(err.Error(), "interrupted") || strings.Contains(out, "passed") {
			t.Fatalf("%v\n%s", err, out)
		}
	})
}

func TestEverySceneFailsOnAStackThatMisbehaves(t *testing.T) {
	credulous := func(platform.Host) (lambda.Handler, error) {
		return lambda.NewHandler(func() (map[string]int, error) { return map[string]int{"statusCode": http.StatusNoContent}, nil }), nil
	}
	sabotages := map[string]struct {
		parameters map[string]string
		// function is replaced by one that does nothing and says that all went well.
		function string
		prepare  func(*devstack.Stack) error
		want     string
	}{
		"A payment arrives": {want: "could not verify", prepare: func(s *devstack.Stack) error {
			return s.Configure(context.Background(), []webhook.Endpoint{{Name: "shop", URL: "http://" + shopAddress, Secret: devstack.NewWebhookSecret()}})
		}},
		"WeChat Pay says it five times": {want: "found 0 acknowledged", prepare: func(s *devstack.Stack) error {
			_, err := s.Sim.ResetAPIv3Key("")
			return err
		}},
		"Someone forges a notification": {want: "found the answer 204", function: "NotifyFunction"},
		"A notification is lost": {want: "in vain for try 1", prepare: func(s *devstack.Stack) error {
			return s.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Operation: simkit.OpQuery})
		}},
		"The shop is down for a moment": {want: "in vain for try 2", parameters: map[string]string{"WebhookSchedule": "1h"}},
		"The shop rejects a webhook": {want: "in vain for try 2", prepare: func(s *devstack.Stack) error {
			// The replay's wake-up is lost.
			s.Cloud.Intercept(func(call localcloud.Call) (fault localcloud.Fault) {
				if call.Function == "ApiFunction" && call.Resource == "DeliveryQueue" {
					fault.Status = http.StatusInternalServerError
				}
				return fault
			})
			return nil
		}},
		"Part of an order is refunded": {want: "in vain for try 1 of the refund.succeeded", prepare: func(s *devstack.Stack) error {
			return s.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Status: wechatsim.RefundClosed})
		}},
		"A buyer pays twice":                                  {want: "in vain for the refund", prepare: func(s *devstack.Stack) error { return s.Sim.SetBalance(new(int64)) }},
		"A buyer pays with Alipay":                            {want: "found the answer 204", function: "NotifyFunction"},
		"The day is reconciled":                               {want: "found 0 repaired", parameters: map[string]string{"ForeignTrades": "ignore"}},
		"A buyer tops up, and a task spends credits":          {want: "in vain for try 1 of the order.paid", function: "DeliverFunction"},
		"Usage is reported and invoiced":                      {want: "in vain for the usage invoice", function: "BillingFunction"},
		"A membership starts, renews, fails and is cancelled": {want: "in vain for the subscription.renewal_upcoming", function: "BillingFunction"},
	}
	for _, scene := range demo.Scenes {
		t.Run(scene.Title, func(t *testing.T) {
			sabotage, found := sabotages[scene.Title]
			if !found {
				t.Fatal("nothing shows that this scene can fail")
			}
			if sabotage.function != "" {
				genuine := devstack.Functions[sabotage.function]
				devstack.Functions[sabotage.function] = credulous
				defer func() { devstack.Functions[sabotage.function] = genuine }()
			}
			synctest.Test(t, func(t *testing.T) {
				options := demo.Options{Parameters: sabotage.parameters}
				if sabotage.prepare != nil {
					options.Prepare = func(s *devstack.Stack) {
						if err := sabotage.prepare(s); err != nil {
							t.Fatal(err)
						}
					}
				}
				out, err := play(t.Context(), []demo.Scene{scene}, options)
				if err == nil || !strings.Contains(err.Error(), sabotage.want) || !strings.Contains(out, "✗") {
					t.Fatalf("got %v, want %q\n%s", err, sabotage.want, out)
				}
			})
		})
	}
}
