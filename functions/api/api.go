// Package api is the function behind the merchant's API, the buyer's page and the console.
package api

import (
	"net/http"

	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/app/delivery"
	"daozhang/shared/aws/eventbus"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/checkout"
	"daozhang/shared/web/console"
	"daozhang/shared/web/httpapi"
)

// New implements platform.Function.
func New(host platform.Host) (lambda.Handler, error) {
	parts := wiring.New(host, "api").WithReconciling()
	channels := parts.Providers()
	parts.Ration(channels, parts.Count("MERCHANT_CALL_RATE"))
	// A resend needs the destinations' names and filters. Nothing is sent from here.
	uses, destinations := parts.App(parts.Policy(), channels), parts.Destinations()
	if parts.OptionalEnv("EVENT_BUS") != "" {
		destinations.Buses = []delivery.Destination{{Name: eventbus.Name}}
	}
	bucket := parts.Bills()
	uses.Dispatcher.Destinations, uses.Days.Files = destinations, bucket
	uses.Exports.Files, uses.Exports.Chinese = bucket, console.InChinese
	server := &httpapi.Server{
		App: uses, Log: parts.Log, Scheme: "https",
		Keys: secrets.Watch(parts.Secrets(), "the ApiKeysSecret", parts.Env("API_KEYS_SECRET"), apikeys.ParseByMerchant),
	}
	if parts.LocalURL != "" {
		server.Scheme = "http"
	}
	mux := http.NewServeMux()
	server.Mount(mux)
	(&checkout.Server{
		Payments: uses.Payments, Subscriptions: uses.Subscriptions, Usage: uses.Usage,
		SignIn: wechat.NewSignIn(parts.Dial, parts.LocalURL), Log: parts.Log, PlainHTTP: parts.LocalURL != "",
		Shops: secrets.WatchMerchants(parts.Secrets(), "the CheckoutSecret", parts.Env("CHECKOUT_SECRET"), secrets.Alone(checkout.ParseShop)),
	}).Mount(mux)
	if parts.Either("CONSOLE", "on", "off") == "on" {
		(&console.Server{App: uses, Keys: server.Keys, Log: parts.Log, Stack: parts.Env("STACK_NAME"), Version: parts.Env("VERSION"), PlainHTTP: parts.LocalURL != ""}).Mount(mux)
	}
	return behindGateway(httpapi.OrNotFound(mux)), parts.Err()
}
