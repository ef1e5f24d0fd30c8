// Package timeline puts all that happened to an order into one list, and has the words for it in both languages.
package timeline

import (
	"cmp"
	"slices"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Kind says what a Step is, and so which of its fields are set.
type Kind string

// The kinds of step.
const (
	// Fact is news of money from the channel. Change has its Action and Source.
	Fact Kind = "fact"
	// Decision is any other change of the order. Change has its Action and Actor.
	Decision Kind = "decision"
	// CaseOpened and CaseResolved have Case, as it is now.
	CaseOpened   Kind = "case_opened"
	CaseResolved Kind = "case_resolved"
	// Event has Event.
	Event Kind = "event"
	// Resend is a delivery that a person asked for. It has Event and Delivery.
	Resend Kind = "resend"
	// Try is one try of a delivery. It has Event, Delivery and Attempt.
	Try Kind = "try"
	// Waiting is a delivery that has not been tried. It has Event and Delivery.
	Waiting Kind = "waiting"
)

// Step is one thing that happened.
type Step struct {
	At       time.Time          `json:"at"`
	Kind     Kind               `json:"kind"`
	Change   *wire.HistoryEntry `json:"change,omitzero"`
	Case     *wire.Case         `json:"case,omitzero"`
	Event    *wire.EventRef     `json:"event,omitzero"`
	Delivery *wire.Delivery     `json:"delivery,omitzero"`
	Attempt  *wire.Attempt      `json:"attempt,omitzero"`
	// Latest marks the last step of a delivery, beside which its Status and NextTryAt belong.
	Latest bool `json:"latest,omitzero"`
}

// Accepted reports whether the step is a try that the endpoint took.
func (s Step) Accepted() bool { return s.Attempt != nil && s.Attempt.Status/100 == 2 }

// Failed reports whether the step is the news that a refund did not reach the buyer.
func (s Step) Failed() bool {
	return s.Change != nil && (s.Change.RefundStatus == payment.RefundClosed || s.Change.RefundStatus == payment.RefundAbnormal)
}

// Of merges an order's records, oldest first. They were stamped by different machines, so where clocks disagree
// cause still comes before effect: changes keep the order of their versions, and a try follows its event.
func Of(history []wire.HistoryEntry, deliveries []wire.Delivery, cases []wire.Case) []Step {
	history = slices.SortedFunc(slices.Values(history), func(a, b wire.HistoryEntry) int { return cmp.Compare(a.Version, b.Version) })
	m := merger{events: map[string]placed{}}
	m.addHistory(history, cases)
	for i := range deliveries {
		m.addDelivery(&deliveries[i])
	}
	slices.SortStableFunc(m.steps, func(a, b placed) int { return a.place.Compare(b.place) })
	steps := make([]Step, len(m.steps))
	for i, step := range m.steps {
		steps[i] = step.Step
	}
	return steps
}

// placed is a step with the time that it is sorted by, which is never before that of its cause.
type placed struct {
	Step
	place time.Time
}

type merger struct {
	steps  []placed
	events map[string]placed
}

func (m *merger) add(step Step, cause time.Time) placed {
	added := placed{step, step.At}
	if cause.After(step.At) {
		added.place = cause
	}
	m.steps = append(m.steps, added)
	return added
}

func (m *merger) addHistory(history []wire.HistoryEntry, cases []wire.Case) {
	var ofCases []Step
	for i := range cases {
		ofCases = append(ofCases, Step{At: cases[i].OpenedAt, Kind: CaseOpened, Case: &cases[i]})
		if cases[i].Status == payment.CaseResolved {
			ofCases = append(ofCases, Step{At: cases[i].ResolvedAt, Kind: CaseResolved, Case: &cases[i]})
		}
	}
	var place time.Time
	for i := range history {
		change := &history[i]
		step := Step{At: change.At, Kind: Decision, Change: change}
		if change.Source != "" {
			step.Kind = Fact
		}
		place = m.add(step, place).place
		for j := range change.Events {
			event := &change.Events[j]
			// A case bears the time of the change that opened or resolved it, and goes just before the event that says so.
			if k := slices.IndexFunc(ofCases, func(s Step) bool { return s.Kind == caseSteps[event.Type] && s.At.Equal(change.At) }); k >= 0 {
				m.add(ofCases[k], place)
				ofCases = slices.Delete(ofCases, k, k+1)
			}
			m.events[event.ID] = m.add(Step{At: change.At, Kind: Event, Event: event}, place)
		}
	}
	for _, step := range ofCases {
		m.add(step, step.Case.OpenedAt)
	}
}

var caseSteps = map[payment.EventType]Kind{payment.EventCaseOpened: CaseOpened, payment.EventCaseResolved: CaseResolved}

func (m *merger) addDelivery(delivery *wire.Delivery) {
	cause := m.events[delivery.EventID]
	// The history can have been read a moment before the event was written, and then only its id is known.
	event := cmp.Or(cause.Event, &wire.EventRef{ID: delivery.EventID})
	add := func(at time.Time, kind Kind, attempt *wire.Attempt) {
		cause = m.add(Step{At: at, Kind: kind, Event: event, Delivery: delivery, Attempt: attempt}, cause.place)
	}
	if delivery.ResentBy != "" {
		add(delivery.CreatedAt, Resend, nil)
	}
	if len(delivery.Attempts) == 0 {
		add(delivery.CreatedAt, Waiting, nil)
	}
	for i := range delivery.Attempts {
		add(delivery.Attempts[i].At, Try, &delivery.Attempts[i])
	}
	m.steps[len(m.steps)-1].Latest = true
}
