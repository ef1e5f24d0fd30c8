package telemetry_test

import (
	"strings"
	"testing"

	"daozhang/shared/support/telemetry"
)

const traceAndParent = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-"

func TestTraceparentIsReadAsTheStandardSays(t *testing.T) {
	const ids, sampled = traceAndParent, "00" + traceAndParent + "01"
	for header, want := range map[string]telemetry.Traceparent{
		sampled: sampled, " " + sampled + "\t": sampled, "00" + ids + "02": "00" + ids + "02",
		"cc" + ids + "09-more": sampled, "cc" + ids + "08": "00" + ids + "00",
		"": "", "ff" + ids + "01": "", sampled + "-more": "", "cc" + ids + "01.more": "", sampled + "," + sampled: "", strings.ToUpper(sampled): "",
		"00" + ids + "1": "", "0" + ids + "01": "", strings.Replace(sampled, "f92", "f\n2", 1): "",
		"00-00000000000000000000000000000000-00f067aa0ba902b7-01": "", "00-4bf92f3577b34da6a3ce929d0e0e4736-0000000000000000-01": "",
	} {
		if got := telemetry.ParseTraceparent(header); got != want {
			t.Errorf("%q gave %q, want %q", header, got, want)
		}
	}
}

func TestARecordedTraceIsLoggedOutsideTheSample(t *testing.T) {
	for flags, want := range map[string]bool{"01": true, "00": false} {
		var out strings.Builder
		ids := telemetry.IDs{Order: "A1", Traceparent: telemetry.ParseTraceparent("00" + traceAndParent + flags)}
		telemetry.Sampled(telemetry.NewLogger(&out, "stack", "api"), 0).InfoContext(telemetry.With(t.Context(), ids), "done")
		if strings.Contains(out.String(), traceAndParent) != want {
			t.Errorf("with the flags %s it logged %q", flags, out.String())
		}
	}
}
