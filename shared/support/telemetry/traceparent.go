package telemetry

import (
	"context"
	"strings"
)

// Traceparent is a valid header of W3C Trace Context in version 00, or empty.
type Traceparent string

// TraceparentHeader is the header's name.
const TraceparentHeader = "traceparent"

// ParseTraceparent returns nothing for a header that the standard says to ignore. Of a later version it keeps what 00 has.
func ParseTraceparent(header string) Traceparent {
	parts := strings.SplitN(strings.Trim(header, " \t"), "-", 5)
	// The gateway joins a repeated header with commas, and then neither value counts.
	if len(parts) < 4 || strings.Contains(header, ",") {
		return ""
	}
	for i, length := range [...]int{2, 32, 16, 2} {
		if len(parts[i]) != length || strings.Trim(parts[i], "0123456789abcdef") != "" {
			return ""
		}
	}
	version, trace, parent, flags := parts[0], parts[1], parts[2], parts[3]
	switch {
	case version == "ff" || version == "00" && len(parts) > 4 || strings.Trim(trace, "0") == "" || strings.Trim(parent, "0") == "":
		return ""
	case version != "00" && sampledFlag(flags):
		flags = "01"
	case version != "00":
		flags = "00"
	}
	return Traceparent("00-" + trace + "-" + parent + "-" + flags)
}

// sampledFlag reads the lowest bit of text that ends in a trace's flags.
func sampledFlag(text string) bool {
	return text != "" && strings.Contains("13579bdf", text[len(text)-1:])
}

// WithTraceparent replaces the context's, even with none: an order's work is in that order's trace or in no trace.
func WithTraceparent(ctx context.Context, parent Traceparent) context.Context {
	ids := From(ctx)
	ids.Traceparent = parent
	return context.WithValue(ctx, idsKey{}, ids)
}
