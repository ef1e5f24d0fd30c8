package contracttest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go/middleware"

	"daozhang/shared/app/reconcile"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/aws/s3files"
	"daozhang/shared/aws/sqsqueue"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
)

// account is a stand-in for AWS that holds the template's tables, queues and bucket.
type account struct {
	config aws.Config
	// ref gives a table's name or a queue's URL.
	ref func(logicalID string) string
}

var quiet = slog.New(slog.DiscardHandler)

func newStackName() string { return "contract-" + rand.Text()[:10] }

func (a account) storeRig(*testing.T) StoreRig {
	client := dynamodb.NewFromConfig(a.config)
	open := func(shards int) table.Store {
		return dynamo.New(client, dynamo.Tables{Inbox: a.ref("InboxTable"), Ledger: a.ref("LedgerTable"), Shards: shards}, quiet)
	}
	return StoreRig{open(4), open}
}

func (a account) bucket() s3files.Bucket {
	return s3files.Bucket{Client: s3.NewFromConfig(a.config, func(o *s3.Options) { o.UsePathStyle = true }), Name: a.ref("BillsBucket")}
}

func (a account) files(*testing.T) reconcile.Files { return a.bucket() }

// poller plays Lambda's part, and remembers the last receipt of every message that is in flight.
type poller struct {
	t        *testing.T
	client   *sqs.Client
	inFlight map[string]map[string]string
}

func newPoller(t *testing.T, config aws.Config) *poller {
	p := &poller{t: t, inFlight: map[string]map[string]string{}}
	p.client = sqs.NewFromConfig(config, sqs.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("receipts", p.noteReceipts), middleware.After)
	}))
	return p
}

func (p *poller) noteReceipts(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if asked, ok := in.Parameters.(*sqs.ReceiveMessageInput); ok && err == nil {
		if p.inFlight[*asked.QueueUrl] == nil {
			p.inFlight[*asked.QueueUrl] = map[string]string{}
		}
		for _, message := range out.Result.(*sqs.ReceiveMessageOutput).Messages {
			p.inFlight[*asked.QueueUrl][*message.MessageId] = *message.ReceiptHandle
		}
	}
	return out, metadata, err
}

// receiveAll takes every message that is ready, so that none comes twice however slow the stand-in is.
func (p *poller) receiveAll(url string) (all []events.SQSMessage) {
	for {
		out := of(p.client.ReceiveMessage(p.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &url, MaxNumberOfMessages: 10, MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{"All"},
		})).must(p.t)
		if len(out.Messages) == 0 {
			return all
		}
		for _, m := range out.Messages {
			all = append(all, events.SQSMessage{MessageId: *m.MessageId, ReceiptHandle: *m.ReceiptHandle, Body: *m.Body, Attributes: m.Attributes})
		}
	}
}

func (p *poller) reveal(url string) {
	for _, receipt := range p.inFlight[url] {
		// The receipt of a message that was deleted is refused, and that message should stay gone.
		_, _ = p.client.ChangeMessageVisibility(p.t.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: &url, ReceiptHandle: &receipt})
	}
	delete(p.inFlight, url)
	// A message is free only after its time, not at it.
	time.Sleep(2 * time.Millisecond)
}

func (p *poller) send(url, body string) {
	of(p.client.SendMessage(p.t.Context(), &sqs.SendMessageInput{QueueUrl: &url, MessageBody: &body})).must(p.t)
}

func (a account) queueRig(t *testing.T) QueueRig {
	p := newPoller(t, a.config)
	urls := func(suffix string) map[engine.Queue]string {
		return map[engine.Queue]string{
			engine.RetryQueue: a.ref("Retry" + suffix), engine.ChannelQueue: a.ref("Channel" + suffix), engine.DeliveryQueue: a.ref("Delivery" + suffix),
			engine.ReconcileQueue: a.ref("Reconcile" + suffix), engine.BillingQueue: a.ref("Billing" + suffix),
		}
	}
	queues := &sqsqueue.Queues{Client: p.client, URLs: urls("Queue"), Log: quiet}
	dlq := &sqsqueue.DLQ{Client: p.client, DeadLetterURLs: urls("DLQ"), StreamFailures: a.ref("StreamFailureQueue")}
	return QueueRig{
		Queues: queues, DLQ: dlq,
		Deliver: func(queue engine.Queue, run func(context.Context, engine.Wake) error) {
			url := queues.URLs[queue]
			for batch := range slices.Chunk(p.receiveAll(url), 10) {
				failures := queues.Consume(t.Context(), queue, batch, run).BatchItemFailures
				for _, message := range batch {
					if !slices.Contains(failures, events.SQSBatchItemFailure{ItemIdentifier: message.MessageId}) {
						of(p.client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: &url, ReceiptHandle: &message.ReceiptHandle})).must(t)
					}
				}
			}
		},
		Exhaust: func(queue engine.Queue) {
			for receives := 0; p.receiveAll(queues.URLs[queue]) != nil; receives++ {
				if receives > 20 {
					t.Fatalf("the %s queue never gives up", queue)
				}
				p.reveal(queues.URLs[queue])
			}
		},
		RevealDead:      func(queue engine.Queue) { p.reveal(dlq.DeadLetterURLs[queue]) },
		SendText:        func(queue engine.Queue, body string) { p.send(queues.URLs[queue], body) },
		FailStreamBatch: func() { p.send(dlq.StreamFailures, `{"DDBStreamBatchInfo":{"batchSize":1}}`) },
	}
}
