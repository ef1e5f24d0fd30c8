// Package reconcile is the function that compares each day's bill with the books. Its schedule starts the days
// that are due and fetches the fund-flow bills. Its queue runs the days, and large exports.
package reconcile

import (
	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/engine"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
	"daozhang/shared/web/console"
)

const (
	// rowsPerPart is about 12 MB of packed rows, and half a minute of reading the table.
	rowsPerPart     = 100_000
	parallelRepairs = 8
)

// New implements platform.Function.
func New(host platform.Host) (lambda.Handler, error) {
	parts := wiring.NewWith(host, "reconcile", engine.RetryQueue, engine.ChannelQueue, engine.DeliveryQueue, engine.ReconcileQueue)
	parts.Engine.LeftToSweep = engine.BillingQueue
	rate := parts.Count("CHANNEL_RATE")
	channels := wiring.NewChannels(parts.Setup, wiring.ChannelSettings{CallsPerSecond: rate})
	uses := parts.App(parts.Policy(), channels.Providers)
	bucket := parts.Bills()
	uses.Exports.Files, uses.Exports.Chinese = bucket, console.InChinese
	uses.Days.Files, uses.Reconciler.Bills = bucket, channels.Bills()
	uses.Reconciler.RowsPerPart, uses.Reconciler.ParallelRepairs = rowsPerPart, min(parallelRepairs, rate)
	uses.Reconciler.IgnoreForeign = parts.Either("FOREIGN_TRADES", "record", "ignore") == "ignore"
	return platform.BySource{
		platform.FromQueue:    parts.Consumer(engine.ReconcileQueue),
		platform.FromSchedule: platform.Scheduled(uses.Reconciler.Hourly),
	}, parts.Err()
}
