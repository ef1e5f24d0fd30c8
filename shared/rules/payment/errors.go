package payment

import (
	"errors"
	"fmt"
	"time"
)

// ErrorKind says whose move it is after an Error.
type ErrorKind int

const (
	// Invalid means that the request can never succeed as it stands.
	Invalid ErrorKind = iota + 1
	// NotFound means that the request names something that does not exist.
	NotFound
	// Conflict means that the request contradicts what has already happened.
	Conflict
	// Forbidden means that the caller's role does not allow the request.
	Forbidden
	// Unavailable means that the same request may succeed later.
	Unavailable
)

// Error is a refusal whose message is fit to show to the caller.
type Error struct {
	Kind    ErrorKind
	Code    string
	Field   string
	Message string
	// RetryAfter is how long a caller should wait after an Unavailable.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// IsKind reports whether err is an Error of that kind.
func IsKind(err error, kind ErrorKind) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Kind == kind
}

// InvalidField refuses one field. The message continues the sentence that the field's name begins.
func InvalidField(field, format string, args ...any) *Error {
	return &Error{Kind: Invalid, Code: "invalid_request", Field: field, Message: field + " " + fmt.Sprintf(format, args...)}
}

// Missing reports that there is no such thing.
func Missing(thing, name string) *Error {
	return &Error{Kind: NotFound, Code: "not_found", Message: fmt.Sprintf("there is no %s %.80q", thing, name)}
}

// Conflicting refuses a request that contradicts what has already happened.
func Conflicting(code, field, format string, args ...any) *Error {
	return &Error{Kind: Conflict, Code: code, Field: field, Message: fmt.Sprintf(format, args...)}
}
