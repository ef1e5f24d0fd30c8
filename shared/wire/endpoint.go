package wire

import (
	"time"

	"daozhang/shared/rules/payment"
)

// EndpointStatus sums up an endpoint's health.
type EndpointStatus string

// An endpoint is healthy or failing by its last known try, and silent while its breaker is open.
const (
	EndpointUnknown EndpointStatus = "unknown"
	EndpointHealthy EndpointStatus = "healthy"
	EndpointFailing EndpointStatus = "failing"
	EndpointSilent  EndpointStatus = "silent"
)

// Endpoint is somewhere that events go, and how it is doing.
type Endpoint struct {
	Name string `json:"name"`
	// Host is all that is shown of the URL, since even a path may be a token. The event bus has none.
	Host string `json:"host,omitzero"`
	// Events are the types that it wants. None means all.
	Events      []payment.EventType `json:"events,omitzero"`
	Status      EndpointStatus      `json:"status"`
	LastSuccess Attempt             `json:"last_success,omitzero"`
	LastFailure Attempt             `json:"last_failure,omitzero"`
	SilentSince time.Time           `json:"silent_since,omitzero"`
	DeadLetters int                 `json:"dead_letters"`
	// DeadLettersCapped means that the merchant has more than were counted, and that some may be this endpoint's.
	DeadLettersCapped bool `json:"dead_letters_capped,omitzero"`
}

// EventTest is the type of a test event. It has no data, is not stored, and cannot be subscribed to.
const EventTest payment.EventType = "endpoint.test"

// EndpointTest is what came of sending a test event.
type EndpointTest struct {
	EventID   string  `json:"event_id"`
	Delivered bool    `json:"delivered"`
	Attempt   Attempt `json:"attempt"`
}
