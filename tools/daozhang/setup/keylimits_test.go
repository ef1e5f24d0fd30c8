package setup

import (
	"testing"
	"time"
)

func TestLimitsAreReadAsTyped(t *testing.T) {
	now := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2027-03-01": "expires at 2027-03-02 00:00:00 UTC+8", "90d": "expires at 2027-05-30 08:00:00 UTC+8", "never": "never expires",
		"2027-03-01T09:00:00+08:00": "expires at 2027-03-01 09:00:00 UTC+8", "2027-02-28": "", "0d": "", "-1d": "", "90": "", "soon": "", "": "",
	} {
		if limit, err := ParseExpiry(text, now); limit.words != want || (err == nil) != (want != "") {
			t.Errorf("--expires %q gave %q, %v", text, limit.words, err)
		}
	}
	for text, want := range map[string]string{
		"200": "may refund ¥200.00 a day", "0.01": "may refund ¥0.01 a day", "0": "may not refund", "0.00": "may not refund",
		"unset": "refunds as its role allows", "none": "", "-1": "", "1.001": "", "": "",
	} {
		if limit, err := ParseRefundLimit(text); limit.words != want || (err == nil) != (want != "") {
			t.Errorf("--refund-limit %q gave %q, %v", text, limit.words, err)
		}
	}
}
