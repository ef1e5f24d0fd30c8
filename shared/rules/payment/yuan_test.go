package payment_test

import (
	"testing"

	"daozhang/shared/rules/payment"
)

func TestTypedYuanAreReadExactlyOrRefused(t *testing.T) {
	for text, want := range map[string]payment.Fen{
		"19.99": 1999, "19.9": 1990, "19": 1900, "0.01": 1, "0.29": 29, "1.15": 115, "010": 1000, "999999999999999.99": 99999999999999999,
		"": 0, "0": 0, "0.00": 0, "-1": 0, "+1": 0, "1.999": 0, "1,50": 0, "1e2": 0, "1.": 0, ".5": 0, "１９．９": 1990, "０。５": 50, "１，５": 0, "1\n": 0, "99999999999999999999": 0,
	} {
		if got, err := payment.ParseYuan("amount", text); got != want || payment.IsKind(err, payment.Invalid) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}
