package history

import (
	"slices"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// ParseEventFilter reads the parameters type and since. An empty one is not set.
func ParseEventFilter(eventType, since string) (filter EventFilter, err error) {
	if filter.Type = payment.EventType(eventType); filter.Type != "" && !slices.Contains(payment.EventTypes, filter.Type) {
		return filter, payment.InvalidField("type", "must be one of %v", payment.EventTypes)
	}
	if since != "" {
		// The plus of +08:00 arrives as a space from anyone who did not encode it.
		if filter.Since, err = time.Parse(time.RFC3339, strings.Replace(since, " ", "+", 1)); err != nil {
			return filter, payment.InvalidField("since", "must be an RFC 3339 time, such as 2027-01-02T15:04:05+08:00")
		}
	}
	return filter, nil
}
