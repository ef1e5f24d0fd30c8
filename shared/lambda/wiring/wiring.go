// Package wiring assembles the use cases for the functions that have queues. notify does without it, and stays small.
package wiring

import (
	"cmp"
	"context"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"daozhang/shared/app"
	"daozhang/shared/app/delivery"
	"daozhang/shared/aws/s3files"
	"daozhang/shared/aws/sqsqueue"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// Parts is a function's Setup with its queues.
type Parts struct {
	*platform.Setup
	Queues *sqsqueue.Queues
	Engine *engine.Engine
}

var queueVariables = map[engine.Queue]string{
	engine.RetryQueue: "RETRY_QUEUE", engine.ChannelQueue: "CHANNEL_QUEUE", engine.DeliveryQueue: "DELIVERY_QUEUE", engine.ReconcileQueue: "RECONCILE_QUEUE",
	engine.BillingQueue: "BILLING_QUEUE",
}

// New starts a function that changes orders, which can start work on any of four queues.
func New(host platform.Host, function string) Parts {
	return NewWith(host, function, engine.RetryQueue, engine.ChannelQueue, engine.DeliveryQueue, engine.BillingQueue)
}

// NewWith starts a function that uses those queues alone.
func NewWith(host platform.Host, function string, used ...engine.Queue) Parts {
	setup := host.Setup(function)
	// On the local stack logs cost nothing, and someone is reading them.
	if percent := setup.Count("LOG_SAMPLE_PERCENT"); setup.LocalURL == "" {
		setup.Log = telemetry.Sampled(setup.Log, percent)
	}
	queues := &sqsqueue.Queues{Client: sqs.NewFromConfig(setup.AWS("SQS"), sqsqueue.WithoutLineage), Log: setup.Log, URLs: map[engine.Queue]string{}}
	parts := Parts{setup, queues, engine.New(setup.Store, queues, setup.Log)}
	parts.Engine.Now = setup.Now
	return parts.with(used...)
}

// WithReconciling adds the queue that only some functions may send to.
func (p Parts) WithReconciling() Parts { return p.with(engine.ReconcileQueue) }

func (p Parts) with(queues ...engine.Queue) Parts {
	for _, queue := range queues {
		p.Queues.URLs[queue] = p.Env(queueVariables[queue])
	}
	return p
}

// Bills is the bucket that bills and reports are kept in.
func (p Parts) Bills() s3files.Bucket {
	client := s3.NewFromConfig(p.AWS("S3"), func(o *s3.Options) { o.UsePathStyle = p.LocalURL != "" })
	return s3files.Bucket{Client: client, Name: p.Env("BILLS_BUCKET")}
}

// Policy reads the stack's.
func (p Parts) Policy() payment.Policy {
	mark := cmp.Or(payment.Mark(p.OptionalEnv("STACK_MARK")), payment.MarkOf(p.Env("STACK_ID")))
	policy := payment.Policy{Mark: mark, RefundUnexpected: p.Either("UNEXPECTED_PAYMENTS", "review", "refund") == "refund"}
	if within := p.Env("FULFILL_WITHIN"); within != "off" {
		var err error
		policy.FulfillWithin, err = delivery.ParseSpan(within)
		p.Check("FULFILL_WITHIN", err)
	}
	return policy
}

// Providers is every channel, for a function that starts payments or refunds.
func (p Parts) Providers() channel.Providers {
	return NewChannels(p.Setup, ChannelSettings{CallsPerSecond: p.Count("CHANNEL_RATE"), NotifyURL: p.Env("NOTIFY_URL")}).Providers
}

// App is the use cases. A function that changes no order needs no policy, and one that calls no channel no channels.
func (p Parts) App(policy payment.Policy, channels channel.Providers) *app.App {
	return app.New(p.Engine, policy, channels, wechat.Name)
}

// Consumer handles batches from a queue.
func (p Parts) Consumer(queue engine.Queue) platform.Handler[events.SQSEvent, events.SQSEventResponse] {
	return func(ctx context.Context, batch events.SQSEvent) (events.SQSEventResponse, error) {
		return p.Queues.Consume(ctx, queue, batch.Records, p.Engine.Run), nil
	}
}
