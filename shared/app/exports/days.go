package exports

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
)

// bulkPage is how many rows are read at once of a list whose rows are small.
const bulkPage = 2000

func today(s *Exports) map[string]string {
	return map[string]string{"date": string(payment.DateOf(s.Engine.Now()))}
}

func firstChannel(s *Exports) map[string]string {
	return map[string]string{"channel": string(s.Days.FirstChannel)}
}

// readTransactions reads a day of the journal by ranges of slots. Slots fill evenly, so each range says how wide the next can be.
func readTransactions(ctx context.Context, s *Exports, r *record) (none wire.List[payment.Entry], _ error) {
	date, err := payment.ParseDate("date", r.filter("date"))
	if err != nil {
		return none, err
	}
	if _, known := s.Days.Channels[r.channel()]; r.channel() != "" && !known {
		return none, payment.InvalidField("channel", "must be one of %v", s.Days.Channels.Names())
	}
	const slots, fastestGrowth = math.MaxUint8 + 1, 16
	first, width := 0, 1
	if r.Cursor != "" {
		if _, err := fmt.Sscan(r.Cursor, &first, &width); err != nil {
			return none, err
		}
	}
	var found []payment.Entry
	read, end := 0, min(first+width, slots)
	err = journal.Day(ctx, s.Engine.Store, r.Merchant, date, bill.Part{First: uint8(first), Last: uint8(end - 1)}, func(entries []payment.Entry) {
		read += len(entries)
		for _, entry := range entries {
			if isMoney := entry.Kind == payment.EntryPayment || entry.Kind == payment.EntryRefund; isMoney && (r.channel() == "" || r.channel() == entry.Channel) {
				found = append(found, entry)
			}
		}
	})
	if end == slots {
		return wire.ListOf(found, ""), err
	}
	return wire.ListOf(found, fmt.Sprint(end, min(max(width*bulkPage/max(read, 1), 1), width*fastestGrowth))), err
}

func readDifferences(ctx context.Context, s *Exports, r *record) (wire.List[bill.Difference], error) {
	return s.Days.Differences(ctx, r.caller(), r.channel(), r.filter("date"), r.page(bulkPage))
}

func (s *Exports) linesOf(ctx context.Context, r *record, date payment.Date, cursor string) (wire.List[sheets.DatedLine], error) {
	page, err := s.Days.Lines(ctx, r.caller(), r.channel(), string(date), engine.PageRequest{Cursor: cursor, Limit: bulkPage})
	lines := make([]sheets.DatedLine, len(page.Data))
	for i, line := range page.Data {
		lines[i] = sheets.DatedLine{BillLine: line, Date: date}
	}
	return wire.ListOf(lines, nextCursor(page)), err
}

func readBillLines(ctx context.Context, s *Exports, r *record) (wire.List[sheets.DatedLine], error) {
	return s.linesOf(ctx, r, payment.Date(r.filter("date")), r.Cursor)
}

// placeOfLine keeps rows of the same second in the order of their bills.
func placeOfLine(line *sheets.DatedLine) (time.Time, int) {
	const linesPerDay = math.MaxInt32 / 32
	return line.At, line.Date.Start().Day()*linesPerDay + min(line.Line, linesPerDay-1)
}

// monthPlace is a month's cursor. It holds what the rows that are still to come must add up to.
type monthPlace struct {
	// Days begin with the one being read, and Lines is the cursor into it.
	Days  []dayLeft   `json:"days"`
	Lines string      `json:"lines"`
	Fees  payment.Fen `json:"fees"`
}

type dayLeft struct {
	Date     payment.Date `json:"date"`
	Payments bill.Tally   `json:"payments"`
	Refunds  bill.Tally   `json:"refunds"`
	Failed   bill.Tally   `json:"failed"`
	Discount payment.Fen  `json:"discount"`
}

func (d *dayLeft) take(line *sheets.DatedLine) {
	take := func(from *bill.Tally) { from.Count, from.Amount = from.Count-1, from.Amount-line.Amount }
	if line.IsPayment() {
		take(&d.Payments)
	} else {
		take(&d.Refunds)
	}
	if line.Failed {
		take(&d.Failed)
	}
	d.Discount -= line.Discount()
}

func (s *Exports) placeInMonth(ctx context.Context, r *record) (place monthPlace, _ error) {
	if r.Cursor != "" {
		err := json.Unmarshal([]byte(r.Cursor), &place)
		return place, err
	}
	month, err := s.Days.Month(ctx, r.caller(), r.channel(), r.filter("month"))
	place.Fees, r.UnreconciledDays, r.Partial = month.Fees, month.UnreconciledDays, len(month.UnreconciledDays) > 0
	for _, day := range month.Days {
		place.Days = append(place.Days, dayLeft{day.Date, day.Payments, day.Refunds, day.FailedRefunds, day.Net - day.Settled})
	}
	return place, err
}

// readMonth reads the bills of a month's reconciled days. Their rows add up to the month's figures, or it fails.
func readMonth(ctx context.Context, s *Exports, r *record) (none wire.List[sheets.DatedLine], _ error) {
	place, err := s.placeInMonth(ctx, r)
	if err != nil || len(place.Days) == 0 {
		return none, err
	}
	day := &place.Days[0]
	page, err := s.linesOf(ctx, r, day.Date, place.Lines)
	if err != nil {
		return none, err
	}
	for i := range page.Data {
		day.take(&page.Data[i])
		place.Fees -= page.Data[i].Fee
	}
	if place.Lines = nextCursor(page); place.Lines == "" {
		if *day != (dayLeft{Date: day.Date}) {
			return none, &payment.Error{Kind: payment.Conflict, Code: "report_replaced", Message: fmt.Sprintf(
				"the rows of %s do not add up to its totals, as happens if it is reconciled again or a refund fails during the export; export the month again", day.Date)}
		}
		place.Days = place.Days[1:]
	}
	if len(place.Days) > 0 {
		return wire.ListOf(page.Data, engine.Encode(place)), nil
	}
	// A bill may state fees finer than a fen. The rows round each, and the month rounds their sum.
	if place.Fees != 0 {
		rounding := wire.BillLine{Line: math.MaxInt32, At: day.Date.End().Add(-time.Second), Type: sheets.FeeRounding, Fee: place.Fees}
		page.Data = append(page.Data, sheets.DatedLine{BillLine: rounding, Date: day.Date})
	}
	return page, nil
}

func readStatement(ctx context.Context, s *Exports, r *record) (wire.List[sheets.StatementLine], error) {
	statement, err := s.Days.Statement(ctx, r.caller(), r.channel(), r.filter("month"))
	r.Partial = !statement.Complete
	return wire.ListOf(sheets.StatementLines(&statement), ""), err
}
