package finance

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/simplifiedchinese"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/alipay/alipaybill"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/channel/wechat/wechatbill"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/timeline"
)

// DefaultChannel is the one meant when none is named.
const DefaultChannel = wechat.Name

// channel is what the commands know of one channel and its bills.
type channel struct {
	read      func(io.Reader, string, func(*bill.Row) error) (bill.Summary, error)
	readFunds func(io.Reader, string) (bill.Funds, error)
	// encoding is that of a file as it is downloaded, and takesGzip whether read unpacks one.
	encoding  string
	takesGzip bool
	// One of marks is near the start of each of its bills. They only word a refusal, and never choose a reader.
	marks []string
}

var channels = map[payment.Channel]channel{
	wechat.Name: {
		read: wechatbill.Read, readFunds: wechatbill.ReadFunds, encoding: "utf-8", takesGzip: true, marks: []string{"微信订单号", "微信支付业务单号"},
	},
	alipay.Name: {
		read: alipaybill.Read, readFunds: alipayFunds, encoding: "gbk", marks: []string{"业务明细", "账务明细"},
	},
}

func alipayFunds(from io.Reader, encoding string) (bill.Funds, error) {
	funds, _, err := alipaybill.ReadFunds(from, encoding)
	return funds, err
}

func channelOf(name payment.Channel) channel { return channels[cmp.Or(name, DefaultChannel)] }

// Channels lists the channels whose bills can be read.
func Channels() []payment.Channel { return slices.Sorted(maps.Keys(channels)) }

// Title is a channel's name in a sentence. One that only a newer stack knows keeps its own.
func Title(name payment.Channel) string {
	return timeline.Locale{English: true}.Term("channel", string(cmp.Or(name, DefaultChannel)))
}

// flagFor is what a command needs in order to mean that channel.
func flagFor(name payment.Channel) string {
	if cmp.Or(name, DefaultChannel) == DefaultChannel {
		return ""
	}
	return " --channel " + string(name)
}

// markedBytes is how far into a file its channel's mark is looked for.
const markedBytes = 4 << 10

func hasMark(start []byte, mark string) bool {
	inGBK, _ := simplifiedchinese.GBK.NewEncoder().String(mark) // the marks are all in GBK
	return strings.Contains(string(start), mark) || strings.Contains(string(start), inGBK)
}

// redirected replaces the refusal of a file whose start is that of another channel's bill.
func redirected(refusal error, asked payment.Channel, start []byte) error {
	if unpacked, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		start, _ = io.ReadAll(io.LimitReader(unpacked, markedBytes)) // it is cut short, and what came before the cut will do
	}
	marked := func(c channel) bool {
		return slices.ContainsFunc(c.marks, func(mark string) bool { return hasMark(start, mark) })
	}
	for name, other := range channels {
		if marked(other) && !marked(channelOf(asked)) {
			return fmt.Errorf("this looks like a bill of %s, not of %s; use --channel %s", Title(name), Title(asked), name)
		}
	}
	return refusal
}
