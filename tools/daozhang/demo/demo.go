// Package demo plays scenes against a real local stack, tells each step as it happens, and checks each outcome.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"daozhang/shared/support/outbound"
	"daozhang/shared/webhook"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
)

// Scene is one story. It uses orders of its own, so it can be played alone.
type Scene struct {
	Title string
	play  func(context.Context, *stage) error
}

// Scenes is the whole demo.
var Scenes = []Scene{
	{"A payment arrives", paymentArrives},
	{"WeChat Pay says it five times", repeatedNotification},
	{"Someone forges a notification", forgedNotification},
	{"A notification is lost", lostNotification},
	{"The shop is down for a moment", failingWebhook},
	{"The shop rejects a webhook", deadLetter},
	{"Part of an order is refunded", partialRefund},
	{"A buyer pays twice", doublePayment},
	{"A buyer pays with Alipay", alipayPayment},
	{"The day is reconciled", reconciledDay},
	{"A buyer tops up, and a task spends credits", prepaidCredits},
	{"A membership starts, renews, fails and is cancelled", subscriptionLife},
	{"Usage is reported and invoiced", meteredUsage},
}

// Options say where the demo runs.
type Options struct {
	Out    io.Writer
	Colour bool
	// Listen opens a new listener each time, which Dial can reach.
	Listen func() (net.Listener, error)
	Dial   outbound.Dialer
	// Parameters override the template's, and Prepare gets the stack before the first scene. Both are optional.
	Parameters map[string]string
	Prepare    func(*devstack.Stack)
}

// stage is what a scene plays on.
type stage struct {
	*devstack.Stack
	*narrator
	shop               *shop
	http               *http.Client
	merchant, operator client.Client
}

// Run plays scenes in turn, and stops at the first wrong outcome.
func Run(ctx context.Context, scenes []Scene, options Options) error {
	tell := &narrator{out: options.Out, colour: options.Colour, began: time.Now()}
	s, err := setUp(ctx, options, tell)
	if err != nil {
		return fmt.Errorf("start the local stack: %w", err)
	}
	defer s.close()
	if options.Prepare != nil {
		options.Prepare(s.Stack)
	}
	tell.opening()
	for i, scene := range scenes {
		tell.heading(i+1, scene.Title)
		err := scene.play(ctx, s)
		if ctx.Err() != nil {
			return errors.New("the demo was interrupted")
		}
		if err != nil {
			tell.wrong(err)
			return fmt.Errorf("scene %d (%s) went wrong: %w", i+1, scene.Title, err)
		}
	}
	tell.closing(len(scenes))
	return nil
}

func setUp(ctx context.Context, options Options, tell *narrator) (*stage, error) {
	s := &stage{narrator: tell, http: outbound.Client(options.Dial.Transport(patience, patience))}
	listener, err := options.Listen()
	if err != nil {
		return nil, err
	}
	endpoint := webhook.Endpoint{Name: "shop", URL: "http://" + listener.Addr().String() + "/hooks", Secret: devstack.NewWebhookSecret()}
	if s.shop, err = openShop(listener, endpoint.Secret); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if listener, err = options.Listen(); err == nil {
		s.Stack, err = devstack.Start(ctx, devstack.Options{Listener: listener, Dial: options.Dial, Parameters: options.Parameters, Endpoints: []webhook.Endpoint{endpoint}, Alipay: true})
	}
	if err != nil {
		return nil, errors.Join(err, s.shop.server.Close())
	}
	s.merchant = client.Client{URL: s.Info.APIURL, Key: s.Info.APIKey, HTTP: s.http}
	s.operator = client.Client{URL: s.Info.APIURL, Key: s.Info.OperatorKey, HTTP: s.http}
	return s, nil
}

func (s *stage) close() {
	s.Close()
	_ = s.shop.server.Close() // nothing is waiting on it any more
	s.http.CloseIdleConnections()
}
