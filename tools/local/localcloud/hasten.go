package localcloud

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"daozhang/tools/local/samtemplate"
)

// A Cloud keeps the real time, as kumo does. One whose functions have a faster clock is hastened: it is told how much time
// has been skipped, and lets its hidden messages out that much sooner.

// A hiddenMessage is delayed, or waits to be delivered again after a failure.
type hiddenMessage struct {
	queue samtemplate.Queue
	// A delayed message has a body, and a failed one a receipt.
	body, receipt string
	// due is when it should appear, and kumoDue when kumo will show it unasked. That is zero if kumo has not been given it.
	due, kumoDue time.Time
}

type haste struct {
	// stirs counts each handing on of work, so that one which falls between two looks at Idle is noticed.
	stirs        atomic.Int64
	redeliveries atomic.Int64

	mu sync.Mutex
	// wanted is nil unless the Cloud is hastened.
	wanted func(body string, delayed bool) bool
	hidden []hiddenMessage
}

func (h *haste) on() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wanted != nil
}

// note remembers a message that kumo hides for that long.
func (h *haste) note(m hiddenMessage, wait time.Duration) {
	if wait == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	// Forgetting only when the list is full keeps the cost of each note constant.
	if len(h.hidden) == cap(h.hidden) {
		h.hidden = slices.Grow(slices.DeleteFunc(h.hidden, func(old hiddenMessage) bool { return old.shown(now) }), len(h.hidden))
	}
	m.due, m.kumoDue = now.Add(wait), now.Add(wait)
	h.hidden = append(h.hidden, m)
}

func (m hiddenMessage) shown(now time.Time) bool { return !m.kumoDue.IsZero() && m.kumoDue.Before(now) }

// Hasten stops the Cloud from waiting for a stream's next poll or in a long poll, until Relax. A message is lost
// unless it is wanted, and a delayed one is held for Skip. One that was delayed before may come twice, as on SQS.
func (c *Cloud) Hasten(wanted func(body string, delayed bool) bool) {
	c.haste.mu.Lock()
	defer c.haste.mu.Unlock()
	c.haste.wanted = wanted
	c.haste.hidden = slices.DeleteFunc(c.haste.hidden, func(m hiddenMessage) bool { return m.shown(time.Now()) || m.receipt == "" && !wanted(m.body, true) })
}

// Relax ends Hasten. Hidden messages wait out what is left of their time.
func (c *Cloud) Relax(ctx context.Context) error {
	c.haste.mu.Lock()
	c.haste.wanted = nil
	c.haste.mu.Unlock()
	return c.release(ctx, func(m hiddenMessage) bool { return !m.due.Equal(m.kumoDue) })
}

// Skip has a hastened Cloud take it that d has passed.
func (c *Cloud) Skip(ctx context.Context, d time.Duration) error {
	c.haste.mu.Lock()
	for i := range c.haste.hidden {
		c.haste.hidden[i].due = c.haste.hidden[i].due.Add(-d)
	}
	c.haste.mu.Unlock()
	return c.release(ctx, func(m hiddenMessage) bool { return time.Until(m.due) <= 0 })
}

// NextMessage says how long it is until a hidden message is due, if there is one.
func (c *Cloud) NextMessage() (wait time.Duration, found bool) {
	c.haste.mu.Lock()
	defer c.haste.mu.Unlock()
	if len(c.haste.hidden) == 0 {
		return 0, false
	}
	return time.Until(slices.MinFunc(c.haste.hidden, func(a, b hiddenMessage) int { return a.due.Compare(b.due) }).due), true
}

// Redeliveries counts the failed messages that Skip has brought back, or moved to a dead-letter queue.
func (c *Cloud) Redeliveries() int64 { return c.haste.redeliveries.Load() }

// Idle reports whether no stream or queue has work that is ready or under way. It has been so all along between two
// calls that both say so and give the same stirs.
func (c *Cloud) Idle() (stirs int64, idle bool) {
	stirs, idle = c.haste.stirs.Load(), true
	for _, m := range c.streams {
		idle = idle && m.written.quietFor(streamPollInterval)
		for _, l := range m.lanes {
			idle = idle && l.ready.quietFor(0)
		}
	}
	for _, m := range c.queues {
		// A message that has just been freed appears a nanosecond later.
		idle = idle && m.visible.quietFor(time.Nanosecond) && len(m.slots) == 0
	}
	return stirs, idle && stirs == c.haste.stirs.Load()
}

// holdBack takes the delayed and unwanted messages out of a hastened Cloud's send, and passes on the others.
// It does nothing with a call that has none.
func (c *Cloud) holdBack(ctx context.Context, queue samtemplate.Queue, input sqsRequest) (held bool, _ error) {
	c.haste.mu.Lock()
	wanted := c.haste.wanted
	if wanted == nil || input.action != "SendMessage" || !slices.ContainsFunc(input.Entries, func(e sqsEntry) bool { return e.DelaySeconds > 0 || !wanted(e.MessageBody, false) }) {
		c.haste.mu.Unlock()
		return false, nil
	}
	var prompt []hiddenMessage
	for _, entry := range input.Entries {
		m := hiddenMessage{queue: queue, body: entry.MessageBody, due: time.Now().Add(seconds(entry.DelaySeconds))}
		switch delayed := entry.DelaySeconds > 0; {
		case !wanted(m.body, delayed):
		case delayed:
			c.haste.hidden = append(c.haste.hidden, m)
		default:
			prompt = append(prompt, m)
		}
	}
	c.haste.mu.Unlock()
	return true, c.giveToKumo(ctx, prompt)
}

func (c *Cloud) release(ctx context.Context, chosen func(hiddenMessage) bool) error {
	var released []hiddenMessage
	c.haste.mu.Lock()
	c.haste.hidden = slices.DeleteFunc(c.haste.hidden, func(m hiddenMessage) bool {
		if m.shown(time.Now()) {
			return true
		}
		if !chosen(m) {
			return false
		}
		released = append(released, m)
		return true
	})
	c.haste.mu.Unlock()
	return c.giveToKumo(ctx, released)
}

func (c *Cloud) giveToKumo(ctx context.Context, messages []hiddenMessage) (failures error) {
	for _, m := range messages {
		left := int(math.Ceil(max(time.Until(m.due), 0).Seconds()))
		action, entry := "SendMessage", sqsEntry{MessageBody: m.body, DelaySeconds: left}
		if m.receipt != "" {
			action, entry = "ChangeMessageVisibility", sqsEntry{ReceiptHandle: m.receipt, VisibilityTimeout: left}
			c.haste.redeliveries.Add(1)
		}
		call := struct {
			sqsEntry
			QueueURL string `json:"QueueUrl"`
		}{entry, m.queue.Ref}
		// A receipt is refused if its message has come back by itself meanwhile.
		if err := callKumo(ctx, "AmazonSQS."+action, call, new(struct{})); err == nil {
			c.noteQueueCall(m.queue, sqsRequest{action: action, Entries: []sqsEntry{entry}})
		} else if m.receipt == "" {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
