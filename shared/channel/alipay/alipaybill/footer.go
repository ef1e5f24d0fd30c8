package alipaybill

import (
	"errors"
	"regexp"
	"strings"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
)

// sums add up the payments and the refunds apart, by bill.Kind.
type sums [2]struct {
	rows    int
	amounts [amountCount]bill.MilliFen
}

func (s *sums) add(row *row) error {
	s[row.Kind].rows++
	for c, amount := range row.amounts {
		if err := billtext.AddTo(&s[row.Kind].amounts[c], amount); err != nil {
			return err
		}
	}
	return nil
}

func (s sums) since(before *sums) *sums {
	for kind := range s {
		s[kind].rows -= before[kind].rows
		for c, amount := range before[kind].amounts {
			s[kind].amounts[c] -= amount
		}
	}
	return &s
}

var (
	totalLine = regexp.MustCompile(`^#(交易|退款)合计[：:][\s,]*([\d,]+)\s*笔[，,\s]*商家实收(?:退款)?共[：:\s]*(\S+?)\s*元` +
		`(?:[，,\s]*商家优惠(?:退款)?共[：:\s]*(\S+?)\s*元)?`)
	kindNamed = map[string]bill.Kind{kindPayment: bill.Payment, kindRefund: bill.Refund}
)

// checkFooter reads from the current line to the end of a detail file, whose rows add up to got.
func checkFooter(s *sheet, got *sums) error {
	var stated [2]bool
	var err error
	for ; err == nil; err = s.next() {
		note, line := s.note(), s.lines.Number
		found := totalLine.FindStringSubmatch(note)
		switch {
		case !strings.HasPrefix(note, "#") || strings.HasPrefix(note, "#支付宝") || found != nil && stated[kindNamed[found[1]]]:
			return &Error{Line: line, Cause: moreFollows}
		case found == nil && (strings.HasPrefix(note, "#交易合计") || strings.HasPrefix(note, "#退款合计")) && !s.lines.Unterminated:
			return billtext.Refuse(line, "the totals are not written as Alipay writes them").About("", note)
		case found == nil:
			continue
		}
		kind, name := kindNamed[found[1]], found[1]+"合计"
		if count, ok := billtext.Count(found[2]); !ok || count != got[kind].rows {
			return billtext.Refuse(line, "%s states %.20s rows and the file has %d, so rows were removed or added", name, found[2], got[kind].rows)
		}
		for i, c := range []column{received, merchantDiscount} {
			text := found[3+i]
			if amount, err := billtext.Amount(text); text != "" && (err != nil || abs(amount) != got[kind].amounts[c]) {
				return billtext.Refuse(line, "the rows of %s add up to %s, so an amount was changed", name, spell(got[kind].amounts[c])).About(columnNames[c][0], text)
			}
		}
		stated[kind] = true
	}
	if errors.Is(err, billtext.ErrEnd) && stated == [2]bool{true, true} {
		return nil
	}
	return s.lines.IfEnded(err, noFooter)
}

const moreFollows = "more follows the end of the rows, such as a note or a second bill that was joined on; keep each bill in a file of its own, with nothing below its totals"

const noFooter = "the file ends without its totals (#交易合计 and #退款合计), so it is truncated or they were removed"
