// Package finance is the work behind `daozhang bill` and `daozhang reconcile`: reading a bill file, following a run,
// and exporting days and months.
package finance

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// BillFile describes a bill that was read to its end and found whole.
type BillFile struct {
	bill.Summary
	// Merchants are the merchant ids of its rows, in order. A service provider's bill can have several.
	Merchants []string
	// First and Last are the rows that come earliest and latest. They are payments, unless the bill has none.
	First, Last Moment
	// Day has the most such rows. It is empty if the bill has no rows.
	Day payment.Date
	// Funds is set by ReadAnyBill for a fund-flow bill, and then nothing else is.
	Funds *bill.Funds
}

// Moment is a row's time and place.
type Moment struct {
	At   time.Time
	Line int
}

// Layout is WeChat Pay's name for the kinds of row that the bill lists.
func (f *BillFile) Layout() string {
	switch {
	case !f.Coverage.Refunds:
		return "SUCCESS"
	case !f.Coverage.Payments:
		return "REFUND"
	}
	return "ALL"
}

// spread is when one kind of row happened.
type spread struct {
	first, last Moment
	// perHour is keyed by hours since 1970, which no day in UTC+8 divides.
	perHour map[int64]int
}

func (s *spread) add(row *bill.Row) {
	moment := Moment{time.Unix(row.At, 0), row.Line}
	if s.perHour == nil {
		s.first, s.last, s.perHour = moment, moment, map[int64]int{}
	}
	if moment.At.Before(s.first.At) {
		s.first = moment
	}
	if moment.At.After(s.last.At) {
		s.last = moment
	}
	s.perHour[row.At/3600]++
}

func (s *spread) busiestDay() (busiest payment.Date) {
	perDay := map[payment.Date]int{}
	for _, hour := range slices.Sorted(maps.Keys(s.perHour)) {
		day := payment.DateOf(time.Unix(hour*3600, 0))
		if perDay[day] += s.perHour[hour]; perDay[day] > perDay[busiest] {
			busiest = day
		}
	}
	return busiest
}

// Format says how to read a file. Its zero value is a bill of the DefaultChannel, as it was downloaded.
type Format struct {
	// Channel is one of Channels.
	Channel payment.Channel
	// Encoding is "utf-8" or "gbk", if it is not the channel's own.
	Encoding string
}

func (f Format) encoding() string { return cmp.Or(f.Encoding, channelOf(f.Channel).encoding) }

// ReadBill reads a whole bill.
func ReadBill(ctx context.Context, from io.Reader, format Format) (BillFile, error) {
	source := bufio.NewReaderSize(from, markedBytes)
	start, err := source.Peek(markedBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return BillFile{}, err
	}
	start = bytes.Clone(start)
	var payments, refunds spread
	merchants := map[string]bool{}
	summary, err := channelOf(format.Channel).read(source, format.encoding(), func(row *bill.Row) error {
		if !merchants[row.Account] {
			merchants[strings.Clone(row.Account)] = true
		}
		if row.Kind == bill.Payment {
			payments.add(row)
		} else {
			refunds.add(row)
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return BillFile{}, redirected(err, format.Channel, start)
	}
	dated := &payments
	if summary.Totals.Payments.Count == 0 {
		dated = &refunds
	}
	return BillFile{Summary: summary, Merchants: slices.Sorted(maps.Keys(merchants)), First: dated.first, Last: dated.last, Day: dated.busiestDay()}, nil
}

// ReadAnyBill is ReadBill for a file that may also be a fund-flow bill.
func ReadAnyBill(ctx context.Context, from io.Reader, format Format) (BillFile, error) {
	const startBytes = 1 << 20
	source := bufio.NewReaderSize(from, startBytes)
	start, err := source.Peek(startBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return BillFile{}, err
	}
	c := channelOf(format.Channel)
	// The start of a large zip cannot be read, but it names the zip's first file.
	fundFlow := len(start) == startBytes && bytes.HasPrefix(start, []byte("PK")) && hasMark(start[:markedBytes], "账务明细")
	_, err = c.read(bytes.NewReader(start), format.encoding(), func(*bill.Row) error { return io.EOF })
	if refusal, ok := errors.AsType[*billtext.Error](err); !fundFlow && (!ok || !refusal.FundFlow) {
		return ReadBill(ctx, source, format)
	}
	funds, err := c.readFunds(source, format.encoding())
	return BillFile{Funds: &funds}, err
}

// Upload is one day's bill, checked, and compressed if its channel reads gzip.
type Upload struct {
	Date     payment.Date
	Encoding string
	Content  []byte
}

// PrepareUpload reads from once, so what is uploaded is what was checked. An empty date is taken from the rows.
func PrepareUpload(ctx context.Context, from io.Reader, format Format, date payment.Date) (Upload, error) {
	var packed bytes.Buffer
	source := bufio.NewReader(from)
	start, err := source.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return Upload{}, err
	}
	var copyTo io.Writer = &packed
	finish := func() error { return nil }
	if channelOf(format.Channel).takesGzip && string(start) != "\x1f\x8b" {
		compressor := gzip.NewWriter(&packed)
		copyTo, finish = compressor, compressor.Close
	}
	file, err := ReadBill(ctx, io.TeeReader(source, copyTo), format)
	if err == nil {
		date, err = file.oneDay(date)
	}
	if err = errors.Join(err, finish()); err != nil {
		return Upload{}, err
	}
	return Upload{Date: date, Encoding: format.encoding(), Content: packed.Bytes()}, nil
}

// oneDay refuses a file that is not one merchant's bill for one day, since any other would differ from the books in every row.
func (f *BillFile) oneDay(stated payment.Date) (payment.Date, error) {
	// The stack allows the same leeway for rows near midnight.
	const leeway = time.Hour
	switch {
	case f.Day == "" && stated == "":
		return "", errors.New("the bill has no rows to take its day from; name the day with --date")
	case f.Day == "":
		return stated, nil
	case len(f.Merchants) > 1:
		return "", fmt.Errorf("the bill has rows of merchants %s and %s; a file must hold one merchant's", f.Merchants[0], f.Merchants[1])
	case stated != "" && stated != f.Day:
		return "", fmt.Errorf("the bill is for %s, not %s", f.Day, stated)
	}
	for _, row := range []Moment{f.First, f.Last} {
		if row.At.Before(f.Day.Start().Add(-leeway)) || !row.At.Before(f.Day.End().Add(leeway)) {
			return "", fmt.Errorf("line %d is dated %s, and most rows %s; a file must hold one day", row.Line, payment.DateOf(row.At), f.Day)
		}
	}
	return f.Day, nil
}
