// Package billing is the function that renews subscriptions. It has a queue and a share of the channels' rate to itself,
// so that a day of renewals delays no other payment.
package billing

import (
	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/engine"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
)

// New implements platform.Function.
func New(host platform.Host) (lambda.Handler, error) {
	parts := wiring.NewWith(host, "billing", engine.ChannelQueue, engine.DeliveryQueue, engine.BillingQueue)
	parts.Engine.LeftToSweep = engine.RetryQueue
	parts.App(parts.Policy(), parts.Providers())
	return parts.Consumer(engine.BillingQueue), parts.Err()
}
