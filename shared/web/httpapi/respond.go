package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// statusError is a refusal that only exists in HTTP.
type statusError struct {
	status        int
	code, message string
}

func (e *statusError) Error() string { return e.message }

var statuses = map[payment.ErrorKind]int{
	payment.Invalid: http.StatusBadRequest, payment.NotFound: http.StatusNotFound,
	payment.Forbidden: http.StatusForbidden, payment.Conflict: http.StatusConflict, payment.Unavailable: http.StatusServiceUnavailable,
}

// StatusOf is the HTTP status of a refusal.
func StatusOf(refusal *payment.Error) int { return statuses[refusal.Kind] }

// WriteError answers with err and returns the status. An error that was not written for callers is hidden from them.
func WriteError(w http.ResponseWriter, r *http.Request, err error) int {
	status := http.StatusInternalServerError
	shown := wire.ErrorDetail{Code: "internal_error", Message: "something failed on our side; it is safe to send the same request again"}
	if refusal, ok := errors.AsType[*payment.Error](err); ok {
		status, shown = StatusOf(refusal), wire.ErrorDetail{Code: refusal.Code, Message: refusal.Message, Field: refusal.Field}
		if refusal.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
		}
	} else if refusal, ok := errors.AsType[*statusError](err); ok {
		status, shown = refusal.status, wire.ErrorDetail{Code: refusal.code, Message: refusal.message}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	shown.RequestID = telemetry.From(r.Context()).Request
	WriteJSON(w, status, wire.ErrorBody{Error: shown})
	return status
}

// WriteJSON answers with body. Nothing is cached unless the caller has said otherwise.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) { write(w, status, encode(body)) }

func encode[T any](body T) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // so that a URL can be copied out of an answer as it stands
	_ = encoder.Encode(body)     // our types always encode
	return encoded.Bytes()
}

func write(w http.ResponseWriter, status int, encoded []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	if header.Get("Cache-Control") == "" {
		header.Set("Cache-Control", "no-store")
	}
	w.WriteHeader(status)
	_, _ = w.Write(encoded) // a caller who has gone cannot be told
}
