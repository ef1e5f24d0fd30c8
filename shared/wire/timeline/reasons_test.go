package timeline_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

func inYuan(amount payment.Fen) string { return amount.In(payment.CNY) }

func TestReasonsAreWordedForTheirReader(t *testing.T) {
	for recorded, want := range map[string]timeline.Phrase{
		"paid 199900 fen for an order of 1999": {"实付 ¥1999.00，订单金额为 ¥19.99", "paid ¥1999.00 for an order of ¥19.99"},
		"2026-03-01: refund 503 is 1.00 yuan in the bill and 0.07 here": {
			"2026-03-01 对账：退款 503 在账单中为 ¥1.00，在账本中为 ¥0.07", "2026-03-01: refund 503 is ¥1.00 in the bill and ¥0.07 here",
		},
		"the refund has not reached the channel, and is still being tried: 100% {channel}. Dismissing this case withdraws the refund": {
			"退款尚未到达渠道，仍在重试：100% {channel}", "the refund has not reached the channel, and is still being tried: 100% {channel}",
		},
		"NOT_ENOUGH": {"NOT_ENOUGH", "NOT_ENOUGH"},
	} {
		if got := (timeline.Phrase{timeline.Locale{}.Reason(recorded, inYuan), timeline.Locale{English: true}.Reason(recorded, inYuan)}); got != want {
			t.Errorf("%q reads %q, want %q", recorded, got, want)
		}
	}
	const note = "the order was paid"
	if got := (timeline.Locale{}).Note(wire.Case{Action: payment.ActionDismiss, Note: note}, inYuan); got != note {
		t.Errorf("a person's note reads %q", got)
	}
}

func wantChinese(t *testing.T, recorded string) {
	t.Helper()
	got := timeline.Locale{}.Reason(recorded, inYuan)
	if !strings.ContainsFunc(got, func(r rune) bool { return unicode.Is(unicode.Han, r) }) || strings.Contains(got, "the ") || strings.Contains(got, "%!") {
		t.Errorf("%q reads %q; add its wording to reasons.go", recorded, got)
	}
}

func TestEveryDifferenceHasAReasonInChinese(t *testing.T) {
	amount := new(payment.Fen(7))
	for _, kind := range []bill.DifferenceKind{
		bill.MissingHere, bill.MissingFromBill, bill.AmountDiffers, bill.StatusDiffers, bill.DayDiffers, bill.Duplicate, bill.Unfulfilled, bill.FulfilledUnpaid, bill.FulfilledRefunded,
		bill.GrantMissing, bill.GrantDiffers, bill.GrantUnpaid, bill.GrantDuplicate, bill.InvoiceUnpaid, bill.InvoiceDiffers, bill.InvoiceDuplicate,
	} {
		for _, d := range []bill.Difference{{Kind: kind, TransactionID: "42", InvoiceID: "inv_1", BillAmount: amount}, {Kind: kind, RefundID: "50", BillAmount: amount, OurAmount: amount, BillLine: 2}} {
			wantChinese(t, d.Explain())
		}
	}
}

func TestTheCasesThatEarlierReleasesStoredHaveReasonsInChinese(t *testing.T) {
	files, _ := filepath.Glob("../../../tools/test/formats/testdata/*/items.json") // the pattern is well formed
	reason, found := regexp.MustCompile(`"reason": "([^"]+)",\s+"opened_at"|"opened_at": "[^"]+",(?s:[^{}]*?)"reason": "([^"]+)"`), 0
	for _, name := range files {
		items, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range reason.FindAllStringSubmatch(string(items), -1) {
			found++
			wantChinese(t, match[1]+match[2])
		}
	}
	if found == 0 {
		t.Error("no stored case was found")
	}
}
