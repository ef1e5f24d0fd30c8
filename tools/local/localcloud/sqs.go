package localcloud

import (
	"cmp"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"daozhang/tools/local/samtemplate"
)

const (
	maxBatchEntries      = 10
	maxDelaySeconds      = 900
	maxVisibilitySeconds = 12 * 60 * 60
	maxMessageBytes      = 1 << 20
)

// An sqsEntry is one entry of a batch, or the same fields of a plain call.
type sqsEntry struct {
	ID                              string
	MessageBody, ReceiptHandle      string
	DelaySeconds, VisibilityTimeout int
}

type sqsRequest struct {
	sqsEntry
	QueueURL, QueueName string
	MaxNumberOfMessages int
	Entries             []sqsEntry

	// action is the plain operation, whose IAM action also covers its batch form.
	action string
	batch  bool
}

func (c *Cloud) planSQS(r *request) (plan, error) {
	var input sqsRequest
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return plan{}, err
	}
	if input.action, input.batch = strings.CutSuffix(r.Operation, "Batch"); !input.batch {
		input.Entries = []sqsEntry{input.sqsEntry}
	}
	arn := samtemplate.ARN("sqs", cmp.Or(input.QueueName, path.Base(input.QueueURL)))
	return plan{
		needs:   []permission{{action: "sqs:" + input.action, resource: arn}},
		invalid: input.validate(),
		perform: func() *httptest.ResponseRecorder {
			if input.action == "SendMessage" && c.droppingSends.Load() {
				return input.pretendSent()
			}
			queue, unknown := c.queueByARN(arn)
			if unknown == nil && c.haste.on() {
				if held, err := c.holdBack(r.http.Context(), queue, input); err != nil {
					return r.refuse(err)
				} else if held {
					return input.pretendSent()
				}
				r.Body = longPoll.ReplaceAll(r.Body, []byte(`"WaitTimeSeconds":0`))
			}
			answer := r.forward()
			if unknown == nil && answer.Code == http.StatusOK {
				c.noteQueueCall(queue, input)
			}
			return answer
		},
	}, nil
}

var (
	validEntryID = regexp.MustCompile(`^[\w-]{1,80}$`)
	longPoll     = regexp.MustCompile(`"WaitTimeSeconds":[0-9]+`)
)

func (input sqsRequest) validate() error {
	const invalidValue = "InvalidParameterValue"
	switch {
	case len(input.Entries) > maxBatchEntries:
		return badRequest("TooManyEntriesInBatchRequest", "Maximum number of entries per request are %d. You have sent %d.", maxBatchEntries, len(input.Entries))
	case input.MaxNumberOfMessages > maxBatchEntries:
		return badRequest(invalidValue, "MaxNumberOfMessages must be between 1 and %d", maxBatchEntries)
	case sum(input.Entries, func(e sqsEntry) int { return len(e.MessageBody) }) > maxMessageBytes:
		return badRequest(invalidValue, "Messages must be shorter than %d bytes in all", maxMessageBytes)
	}
	for _, entry := range input.Entries {
		switch {
		case input.batch && !validEntryID.MatchString(entry.ID):
			return badRequest("InvalidBatchEntryId", "A batch entry id is 1 to 80 alphanumeric characters, hyphens and underscores")
		case entry.DelaySeconds < 0 || entry.DelaySeconds > maxDelaySeconds:
			return badRequest(invalidValue, "DelaySeconds must be between 0 and %d, not %d", maxDelaySeconds, entry.DelaySeconds)
		case entry.VisibilityTimeout < 0 || entry.VisibilityTimeout > maxVisibilitySeconds:
			return badRequest(invalidValue, "VisibilityTimeout must be between 0 and %d, not %d", maxVisibilitySeconds, entry.VisibilityTimeout)
		}
	}
	return nil
}

// pretendSent includes the digests that the SDK checks.
func (input sqsRequest) pretendSent() *httptest.ResponseRecorder {
	type receipt struct {
		ID        string `json:"Id,omitempty"`
		MessageID string `json:"MessageId"`
		Digest    string `json:"MD5OfMessageBody"`
	}
	var receipts []receipt
	for _, entry := range input.Entries {
		receipts = append(receipts, receipt{entry.ID, uuid.NewString(), fmt.Sprintf("%x", md5.Sum([]byte(entry.MessageBody)))})
	}
	if input.batch {
		return jsonAnswer(http.StatusOK, struct{ Successful []receipt }{receipts})
	}
	return jsonAnswer(http.StatusOK, receipts[0])
}

// noteQueueCall tells the queue's pollers when the messages that a call touched will be visible.
func (c *Cloud) noteQueueCall(queue samtemplate.Queue, input sqsRequest) {
	now := time.Now()
	for _, entry := range input.Entries {
		switch input.action {
		case "SendMessage":
			c.wakeQueueMappings(queue.ARN, now.Add(seconds(cmp.Or(entry.DelaySeconds, queue.DelaySeconds))))
			c.haste.note(hiddenMessage{queue: queue, body: entry.MessageBody}, seconds(entry.DelaySeconds))
		case "ChangeMessageVisibility":
			c.wakeQueueMappings(queue.ARN, visibleAgain(now, entry.VisibilityTimeout))
			c.haste.note(hiddenMessage{queue: queue, receipt: entry.ReceiptHandle}, seconds(entry.VisibilityTimeout))
		case "ReceiveMessage":
			c.wakeQueueMappings(queue.ARN, visibleAgain(now, cmp.Or(entry.VisibilityTimeout, queue.VisibilityTimeout)))
			c.wakeDeadLetterMappings(queue)
		}
	}
}

// visibleAgain allows for kumo, which frees a message only strictly after its timeout.
func visibleAgain(hidden time.Time, timeoutSeconds int) time.Time {
	return hidden.Add(seconds(timeoutSeconds) + time.Nanosecond)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func (c *Cloud) queueByARN(arn string) (samtemplate.Queue, error) {
	queue, ok := find(c.stack.Queues, func(q samtemplate.Queue) bool { return q.ARN == arn })
	if !ok {
		return queue, fmt.Errorf("%q is not the ARN of a queue in the template", arn)
	}
	return queue, nil
}
