package delivery

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"daozhang/shared/app/history"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Destination is somewhere that events go.
type Destination struct {
	Name string
	// Host is that of a webhook's URL. Any other destination has none.
	Host string
	// Types are the events that it wants. None means all.
	Types    []payment.EventType
	Schedule Schedule
	// RetryAll also retries answers that would otherwise be a dead letter at once.
	RetryAll bool
	Sender   Sender
}

func destinationNamed(all []Destination, name string) (Destination, bool) {
	i := slices.IndexFunc(all, func(d Destination) bool { return d.Name == name })
	if i < 0 {
		return Destination{}, false
	}
	return all[i], true
}

// wanting names the destinations that want events of a type.
func wanting(all []Destination, eventType payment.EventType) (names []string) {
	for _, d := range all {
		if len(d.Types) == 0 || slices.Contains(d.Types, eventType) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Sender makes one try of a delivery.
type Sender interface {
	Send(ctx context.Context, event wire.RawEvent) Answer
}

// Answer is what came of a try.
type Answer struct {
	// Status is an HTTP status, or zero if no answer came.
	Status int
	// Detail is the start of the answer's body, or why there was none. It is stored, and logged only in the second case.
	Detail     string
	RetryAfter time.Duration
}

func (a Answer) delivered() bool { return a.Status >= 200 && a.Status < 300 }

func (a Answer) passing() bool {
	return a.Status == 0 || a.Status == http.StatusRequestTimeout || a.Status == http.StatusTooManyRequests || a.Status >= 500
}

func (a Answer) attempt(began time.Time, took time.Duration) history.Attempt {
	return history.Attempt{At: began, Status: a.Status, Detail: fmt.Sprintf("%.*s", maxDetailLength, a.Detail), DurationMS: took.Milliseconds()}
}

func (a Answer) String() string {
	if a.Status == 0 {
		return "no answer: " + a.Detail
	}
	return "the endpoint answered " + strconv.Itoa(a.Status)
}
