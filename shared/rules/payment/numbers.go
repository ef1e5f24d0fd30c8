package payment

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
)

// IDLength is the length of the random id of an order or a trade: 100 bits in base 32.
const IDLength = 20

// Digest reduces parts to capitals and digits that are safe in a key, a URL and every channel's numbers.
func Digest(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

// Mark begins every number that a stack generates, so that stacks sharing a merchant id can tell theirs apart.
type Mark string

const (
	markPrefix = "DZ"
	markLength = len(markPrefix) + 6
)

// MarkOf derives a stack's mark from its unique id.
func MarkOf(stackID string) Mark {
	return Mark(markPrefix + Digest(markLength-len(markPrefix), stackID))
}

// Locator stands for an order's number in a key, a token or a trade number. It is no secret: a short number can be found by trying.
func Locator(merchant Merchant, orderNo string) string {
	return Digest(IDLength, string(merchant), orderNo)
}

// Number is that of one of an order's trades, or of one of a subscription's mandates.
func (m Mark) Number(locator string, attempt int) string {
	return fmt.Sprintf("%s%s%02d", m, locator, attempt)
}

// LocatorIn is the locator in a trade number, if it has the shape of one that a stack made. Only the order can confirm it.
func LocatorIn(tradeNo string) (_ string, shaped bool) {
	if !hasOurLength(tradeNo) || strings.Trim(tradeNo[:markLength+IDLength], DigestAlphabet) != "" {
		return "", false
	}
	return tradeNo[markLength : markLength+IDLength], true
}

func hasOurLength(number string) bool {
	return len(number) == markLength+IDLength+2 && strings.HasPrefix(number, markPrefix)
}

func (m Mark) refundNo(tradeNo, refundNo string) string {
	return string(m) + Digest(IDLength+2, tradeNo, refundNo)
}

// Maker says who made a trade's or a refund's number.
type Maker int

// A number was made by the merchant or the channel, by this stack, or by another stack.
const (
	MadeElsewhere Maker = iota
	MadeHere
	MadeByOtherStack
)

// Maker tells from its shape who made number.
func (m Mark) Maker(number string) Maker {
	const capitalsAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch _, shaped := LocatorIn(number); {
	case !hasOurLength(number):
		return MadeElsewhere
	case strings.HasPrefix(number, string(m)):
		return MadeHere
	case shaped && strings.Trim(number, capitalsAndDigits) == "":
		return MadeByOtherStack
	}
	return MadeElsewhere
}

// DigestAlphabet is that of base 32. With no 0, 1, 8 or 9 in it, a merchant's own DZ followed by a date is not taken for a stack's number.
const DigestAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
