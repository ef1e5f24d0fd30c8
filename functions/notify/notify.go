// Package notify is the function that faces the channels. It can verify a notification and store a fact, and nothing else.
package notify

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/app/intake"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

// answerWithin is inside WeChat Pay's five seconds, so that even a failure is answered and logged.
const answerWithin = 4500 * time.Millisecond

// request is the part of an HTTP API event that is needed.
type request struct {
	RouteKey        string            `json:"routeKey"`
	Headers         map[string]string `json:"headers"`
	Body            string            `json:"body"`
	IsBase64Encoded bool              `json:"isBase64Encoded"`
	PathParameters  struct {
		Merchant payment.Merchant `json:"merchant"`
	} `json:"pathParameters"`
	RequestContext struct {
		RequestID string `json:"requestId"`
	} `json:"requestContext"`
}

// response always states its status: API Gateway turns one without into a 200, which would acknowledge.
type response struct {
	StatusCode int               `json:"statusCode"`
	Headers    map[string]string `json:"headers,omitzero"`
	Body       string            `json:"body,omitzero"`
}

// New implements platform.Function.
func New(host platform.Host) (lambda.Handler, error) {
	setup := host.Setup("notify")
	wechatAccounts := setup.WechatAccounts()
	main := wechatRoute(setup, wechatAccounts)
	// Keyed by the template's routes, each of which also comes with /{merchant}.
	others := map[string]route{"POST /notify/wechat/v2": wechatV2Route(setup, wechatAccounts), "POST /notify/alipay": alipayRoute(setup)}
	if err := setup.Err(); err != nil {
		return nil, err
	}
	setup.WarmUp(func(ctx context.Context) error {
		_, err := wechatAccounts.For(payment.DefaultMerchant).Get(ctx)
		return err
	})

	return platform.Handler[request, response](func(ctx context.Context, event request) (response, error) {
		ctx, cancel := context.WithTimeout(telemetry.With(ctx, telemetry.IDs{Request: event.RequestContext.RequestID}), answerWithin)
		defer cancel()
		route, isOther := others[strings.TrimSuffix(event.RouteKey, "/{merchant}")]
		if !isOther {
			route = main
		}
		receiver, rejection := route.receiverOf(ctx, cmp.Or(event.PathParameters.Merchant, payment.DefaultMerchant))
		if rejection == nil {
			rejection = receive(ctx, receiver, event)
		}
		return route.answer(rejection)
	}), nil
}

func receive(ctx context.Context, receiver *intake.Receiver, event request) *intake.Rejection {
	notification := intake.Notification{Headers: make(map[string]string, len(event.Headers)), Body: event.Body}
	for name, value := range event.Headers {
		notification.Headers[strings.ToLower(name)] = value
	}
	if event.IsBase64Encoded {
		body, err := base64.StdEncoding.DecodeString(event.Body)
		if err != nil {
			return receiver.Reject(ctx, &intake.Rejection{Status: http.StatusBadRequest, Cause: telemetry.NotifyBadBase64, Message: "the gateway's body is not base64"})
		}
		notification.Body = string(body)
	}
	return receiver.Receive(ctx, notification)
}

// route is one channel's way of notifying, for every merchant.
type route struct {
	receiverOf func(context.Context, payment.Merchant) (*intake.Receiver, *intake.Rejection)
	// answer acknowledges if rejection is nil.
	answer func(rejection *intake.Rejection) (response, error)
}

// receivers builds each merchant's Receiver when its first notification arrives. An optional channel is one that a
// stack may well do without.
func receivers[Account any](setup *platform.Setup, accounts secrets.PerMerchant[Account], optional bool, verifier func(*intake.Receiver, cached.Source[Account]) intake.Verifier) func(context.Context, payment.Merchant) (*intake.Receiver, *intake.Rejection) {
	built := cached.PerKey(func(merchant payment.Merchant) *intake.Receiver {
		receiver := &intake.Receiver{Store: setup.Store, Merchant: merchant, Log: setup.Log, Now: setup.Now}
		receiver.Verifier = verifier(receiver, accounts.For(merchant))
		return receiver
	})
	return func(ctx context.Context, merchant payment.Merchant) (*intake.Receiver, *intake.Rejection) {
		// Anyone can put a name in the path, so nothing is kept for one that is not a merchant's.
		err := cached.ErrNotConfigured
		if merchant.Validate() == nil {
			_, err = accounts.For(merchant).Get(ctx)
		}
		if err == nil {
			return built(merchant), nil
		}
		rejection := intake.KeysUnavailable(err)
		// A stack whose secret is not filled in yet is failing. One that merely lacks this account is not.
		if errors.Is(err, cached.ErrNotConfigured) && (merchant != payment.DefaultMerchant || optional) {
			rejection = &intake.Rejection{Status: http.StatusNotFound, Cause: telemetry.NotifyNotSetUp, Message: "no such merchant is set up for this channel"}
		}
		return nil, built(payment.DefaultMerchant).Reject(ctx, rejection)
	}
}
