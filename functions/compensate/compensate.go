// Package compensate is the function that sweeps the tables each minute.
package compensate

import (
	"context"
	"errors"
	"strconv"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"daozhang/shared/aws/sqsqueue"
	"daozhang/shared/engine"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/lambda/wiring"
	"daozhang/shared/rules/payment"
)

// New implements platform.Function.
func New(host platform.Host) (lambda.Handler, error) {
	parts := wiring.New(host, "compensate").WithReconciling()
	uses, dlq := parts.App(payment.Policy{}, nil), &sqsqueue.DLQ{
		Client: parts.Queues.Client, StreamFailures: parts.Env("STREAM_FAILURE_QUEUE"),
		DeadLetterURLs: map[engine.Queue]string{
			engine.RetryQueue: parts.Env("RETRY_DLQ"), engine.ChannelQueue: parts.Env("CHANNEL_DLQ"), engine.DeliveryQueue: parts.Env("DELIVERY_DLQ"),
			engine.ReconcileQueue: parts.Env("RECONCILE_DLQ"), engine.BillingQueue: parts.Env("BILLING_DLQ"),
		},
	}
	wechat, alipay := parts.WechatAccounts(), parts.AlipayAccounts()
	version, _ := strconv.Atoi(lambdacontext.FunctionVersion) // outside Lambda there is none
	noteStart := func(ctx context.Context) error {
		// A stack with no first day is taken to be new, so that is stored second.
		// Every sweep looks, since a restore can bring in an earlier release's orders.
		if err := uses.Orders.NoteDeployment(ctx, version); err != nil {
			return err
		}
		return uses.Days.RememberStart(ctx)
	}
	return platform.Scheduled(func(ctx context.Context) error {
		swept := parts.Engine.Sweep(ctx, dlq, parts.Store.RememberShards, noteStart)
		return errors.Join(swept, uses.ReportWaiting(ctx, wechat.Merchants, alipay.Merchants))
	}), parts.Err()
}
