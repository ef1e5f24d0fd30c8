package payment

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A comma is refused, since some write it for thousands and some for decimals.
var yuanPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,15})(?:\.(\d{1,2}))?$`) })

// ParseYuan reads an amount above zero that a person typed, such as 19.9, with no rounding. It names field if text is none.
func ParseYuan(field, text string) (Fen, error) {
	if parts := yuanPattern().FindStringSubmatch(strings.Map(halfWidth, text)); parts != nil {
		if fen, err := strconv.ParseInt(parts[1]+(parts[2] + "00")[:2], 10, 64); err == nil && fen > 0 {
			return Fen(fen), nil
		}
	}
	return 0, InvalidField(field, "must be yuan above zero with at most two decimals, such as 19.99")
}

// halfWidth reads the digits and the point that a Chinese input method types.
func halfWidth(r rune) rune {
	switch {
	case '０' <= r && r <= '９':
		return r - '０' + '0'
	case r == '．' || r == '。':
		return '.'
	}
	return r
}
