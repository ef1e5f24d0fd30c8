package localcloud

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"daozhang/tools/local/samtemplate"
)

// A queueMapping feeds a queue's messages to a function as soon as they are visible.
type queueMapping struct {
	cloud    *Cloud
	function *function
	event    samtemplate.QueueEvent
	queue    samtemplate.Queue
	client   *sqs.Client
	visible  *alarm
	// slots holds a token for each batch under way.
	slots chan struct{}
}

func (c *Cloud) addQueueMapping(f *function, event samtemplate.QueueEvent) error {
	queue, err := c.queueByARN(event.QueueARN)
	switch {
	case err != nil:
		return err
	case f.spec.Timeout > queue.VisibilityTimeout:
		return fmt.Errorf("the function's timeout of %d s exceeds the visibility timeout of %s, %d s", f.spec.Timeout, queue.LogicalID, queue.VisibilityTimeout)
	case event.BatchSize < 1 || event.BatchSize > maxBatchEntries:
		return fmt.Errorf("with no batching window, BatchSize must be from 1 to %d", maxBatchEntries)
	case event.Scaling.MaxConcurrency < 2:
		return fmt.Errorf("a MaximumConcurrency of %d is below 2", event.Scaling.MaxConcurrency)
	}
	if err := c.requireOfRole(f.role, queue.ARN, "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"); err != nil {
		return err
	}
	c.queues = append(c.queues, &queueMapping{
		cloud: c, function: f, event: event, queue: queue,
		client:  sqs.NewFromConfig(c.kumoConfig()),
		visible: c.newAlarm(),
		slots:   make(chan struct{}, event.Scaling.MaxConcurrency),
	})
	return nil
}

func (c *Cloud) wakeQueueMappings(queueARN string, at time.Time) {
	for _, m := range c.queues {
		if m.queue.ARN == queueARN {
			m.visible.set(at)
		}
	}
}

// wakeDeadLetterMappings follows every receive, since that is when kumo redrives.
func (c *Cloud) wakeDeadLetterMappings(source samtemplate.Queue) {
	if source.Redrive != nil {
		c.wakeQueueMappings(source.Redrive.TargetARN, time.Now())
	}
}

func (m *queueMapping) run(ctx context.Context) {
	for m.visible.wait(ctx) {
		for m.startBatch(ctx) {
		}
	}
}

// startBatch waits for a free slot before it receives, so that waiting uses up no visibility.
// It says whether more messages may be visible.
func (m *queueMapping) startBatch(ctx context.Context) bool {
	select {
	case m.slots <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	received, err := m.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    &m.queue.Ref,
		MaxNumberOfMessages:         int32(m.event.BatchSize),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
		MessageAttributeNames:       []string{"All"},
	})
	m.cloud.wakeDeadLetterMappings(m.queue)
	if err != nil || len(received.Messages) == 0 {
		<-m.slots
		m.warn(ctx, err)
		return false
	}
	reappear := visibleAgain(time.Now(), m.queue.VisibilityTimeout)
	m.cloud.background.start(func(ctx context.Context) {
		defer func() { <-m.slots }()
		if !m.deliver(ctx, received.Messages) {
			m.visible.set(reappear)
		}
	})
	return len(received.Messages) == m.event.BatchSize
}

// deliver invokes the function, deletes the messages that it handled, and says whether that was all of them.
func (m *queueMapping) deliver(ctx context.Context, messages []types.Message) bool {
	var event events.SQSEvent
	var identifiers []string
	for _, message := range messages {
		event.Records = append(event.Records, m.record(message))
		identifiers = append(identifiers, aws.ToString(message.MessageId))
	}
	result := m.cloud.invokeWithEvent(ctx, m.function, event, newTraceID())
	failed, err := failedItems(m.event.Batching, result, identifiers)
	if err != nil {
		return false
	}

	var handled []types.DeleteMessageBatchRequestEntry
	for i, message := range messages {
		if !slices.Contains(failed, i) {
			handled = append(handled, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle})
		}
	}
	if len(handled) > 0 {
		_, err = m.client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &m.queue.Ref, Entries: handled})
		m.warn(ctx, err)
	}
	return err == nil && len(failed) == 0
}

func (m *queueMapping) record(message types.Message) events.SQSMessage {
	attributes := map[string]events.SQSMessageAttribute{}
	for name, value := range message.MessageAttributes {
		attributes[name] = events.SQSMessageAttribute{
			DataType: aws.ToString(value.DataType), StringValue: value.StringValue, BinaryValue: value.BinaryValue,
		}
	}
	return events.SQSMessage{
		MessageId:         aws.ToString(message.MessageId),
		ReceiptHandle:     aws.ToString(message.ReceiptHandle),
		Body:              aws.ToString(message.Body),
		Md5OfBody:         aws.ToString(message.MD5OfBody),
		Attributes:        message.Attributes,
		MessageAttributes: attributes,
		EventSource:       "aws:sqs",
		EventSourceARN:    m.queue.ARN,
		AWSRegion:         samtemplate.Region,
	}
}

func (m *queueMapping) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		m.cloud.logger.Warn("could not poll a queue", "queue", m.queue.LogicalID, "error", err)
	}
}
