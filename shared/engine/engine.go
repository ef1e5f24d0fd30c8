// Package engine loads, decides and commits records of any kind, and runs the tasks that they leave behind.
// It knows no order, case or event: each use case defines its own Kind and TaskKind.
//
// The table is the truth. Everything unfinished is a Task with a due time. Queues only make tasks prompt,
// and the sweep starts whatever they miss.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"log/slog"
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// MaxIDLength bounds the id of a task or a case, and MaxMessageLength a stored error.
const (
	MaxIDLength      = 256
	MaxMessageLength = 1000
)

// Engine is what every use case runs on.
type Engine struct {
	Store  table.Store
	Queues Queues
	Log    *slog.Logger
	Now    func() time.Time
	// Random returns at least 26 unguessable capitals and digits.
	Random    func() string
	Scheduler Scheduler
	// LeftToSweep is a queue that this function does not send to, since its work on that one is never urgent.
	LeftToSweep Queue

	handlers map[string]handler
}

// New returns an Engine on the real clock.
func New(store table.Store, queues Queues, log *slog.Logger) *Engine {
	return &Engine{Store: store, Queues: queues, Log: log, Now: Now, Random: rand.Text, Scheduler: goScheduler{}}
}

// Now is the time at the precision that is stored and shown.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// NewID returns a random id.
func (e *Engine) NewID() string { return e.Random()[:payment.IDLength] }

// Jitter returns a random number below limit.
func (e *Engine) Jitter(limit int) int {
	return int(crc32.ChecksumIEEE([]byte(e.Random())) % uint32(limit))
}

// Backoff thins out tries as work ages, with no count to keep.
func Backoff(age, least, most time.Duration) time.Duration { return min(max(age/2, least), most) }

// Ignore returns err unless it is harmless.
func Ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// Missing turns table.ErrNotFound into an error that names what was asked for.
func Missing(err error, thing, name string) error {
	if errors.Is(err, table.ErrNotFound) {
		return payment.Missing(thing, name)
	}
	return err
}

// retry repeats attempt, which must read afresh each time. Someone else wins nearly every lost round,
// so the limit only has to exceed the number of callers that race for one record.
func (e *Engine) retry(ctx context.Context, attempt func() error) error {
	const rounds, roundsWithoutPause = 100, 2
	for round := range rounds {
		if err := attempt(); !errors.Is(err, table.ErrConflict) {
			return err
		}
		// DynamoDB can cancel both of two overlapping transactions, so they must not stay in step.
		if round >= roundsWithoutPause {
			if err := e.Scheduler.Pause(ctx, time.Duration(e.Jitter(min(round*4, 40)))*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return &payment.Error{Kind: payment.Unavailable, Code: "busy", Message: "too many requests are changing this at once; try again", RetryAfter: time.Second}
}
