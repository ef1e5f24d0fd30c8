// Package wechatbill reads WeChat Pay trade bills and fund-flow bills, as they are downloaded or as a spreadsheet saved them again.
package wechatbill

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
)

const maxRows = 50_000_000

// Error is the refusal of a file that cannot be trusted as a whole trade bill.
type Error = billtext.Error

// Read streams a trade bill, plain or gzip, and calls each for every row in file order. The encoding is "utf-8", which
// is also the default, or "gbk". Rows are proved only by the summary that ends the file, so act on none until Read
// returns nil.
//
// The *bill.Row is reused between calls. Its strings stay valid, but each holds on to a 64 KiB block of the file:
// clone those that are kept.
//
// A file that is not a whole, unaltered bill gives an *Error. An error from r or each is returned as it is.
func Read(r io.Reader, encoding string, each func(*bill.Row) error) (bill.Summary, error) {
	reader, err := open(r, encoding)
	if err != nil {
		return bill.Summary{}, err
	}
	if err := reader.readHeader(encoding == "gbk"); err != nil {
		return bill.Summary{}, err
	}
	if err := reader.readRows(each); err != nil {
		return bill.Summary{}, err
	}
	return bill.Summary{Totals: reader.totals, Coverage: reader.coverage}, nil
}

type reader struct {
	interpreter
	lines        *billtext.Lines
	rows, blanks int
	totals       bill.Totals
}

func open(r io.Reader, encoding string) (*reader, error) {
	if encoding != "gbk" && encoding != "" && encoding != "utf-8" {
		return nil, fmt.Errorf("unknown encoding %q: use utf-8 or gbk", encoding)
	}
	lines, err := billtext.Open(r, encoding == "gbk")
	return &reader{lines: lines}, err
}

func (r *reader) readHeader(gbk bool) error {
	header, err := r.findHeader(gbk, "trade bill", "交易时间, 微信订单号, 商户订单号", func(header []string) bool { return isFundFlowHeader(header) || isHeader(header) })
	switch {
	case err != nil:
		return err
	case isFundFlowHeader(header):
		return &Error{Line: r.lines.Number, FundFlow: true, Cause: "this is a fund-flow bill (资金账单); download the trade bill (交易账单) instead"}
	}
	r.layout, err = newLayout(header, r.lines.Number, r.delimiter)
	return err
}

// findHeader reads up to the first line that is one, and settles the delimiter. name and columns word a refusal.
func (r *reader) findHeader(gbk bool, name, columns string, is func(header []string) bool) ([]string, error) {
	noHeader := "no header of a WeChat Pay " + name + " (" + columns + " and so on) was found up to here; check that this is the right file"
	advice := "if a spreadsheet saved the file, add --encoding gbk"
	if gbk {
		advice = "leave out --encoding gbk"
		noHeader += ", or " + advice
	}
	for range billtext.MaxTitleLines + 1 {
		line, err := r.lines.NextTitle(advice)
		if errors.Is(err, billtext.ErrEnd) {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, r.delimiter = range []byte(billtext.Delimiters) {
			if !r.record.splitSaved(line, r.delimiter) {
				continue
			}
			if header := headings(&r.record); is(header) {
				return header, nil
			}
		}
	}
	return nil, &Error{Line: max(r.lines.Number, 1), Cause: noHeader}
}

func (r *reader) readRows(each func(*bill.Row) error) error {
	var row bill.Row
	for {
		if err := r.nextRecord(); err != nil {
			return r.lines.IfEnded(err, "the file ends without its summary ("+countName+"), so it is truncated or the summary was removed")
		}
		kind, isRow := r.kind()
		if !isRow {
			header := headings(&r.record)
			if slices.Contains(header, countName) {
				return r.checkSummary(header)
			}
			if isHeader(header) {
				return billtext.Refuse(r.record.line, "a second header comes before the summary, so two bills were joined")
			}
			r.fail(rowKind, errUnknownKind)
		}
		r.interpret(&row, kind)
		if err := r.checkRow(); err != nil {
			return err
		}
		r.totals.Add(&row)
		if err := each(&row); err != nil {
			return err
		}
	}
}

// checkRow names the likeliest cause first: a cut or shifted row also has bad cells.
func (r *reader) checkRow() error {
	switch r.rows++; {
	case r.lines.Unterminated:
		return billtext.Refuse(r.record.line, "the file ends in this line, without its summary, so it is truncated")
	case !r.record.emptyFrom(r.named):
		return billtext.Refuse(r.record.line, "the row has more cells than the header's %d, so its columns have shifted or an added column has no name", r.named)
	case r.problem != nil:
		return r.problem
	case r.rows > maxRows:
		return &Error{Line: r.record.line, Cause: fmt.Sprintf("the bill has more than %d rows, which is the most that is read; use one day's bill", maxRows)}
	}
	return nil
}

// nextRecord moves to the next record that is not blank, or returns billtext.ErrEnd.
func (r *reader) nextRecord() error {
	for ; r.blanks <= billtext.MaxBlankLines; r.blanks++ {
		line, err := r.lines.Next()
		if err != nil {
			return err
		}
		r.record.line = r.lines.Number
		if r.delimiter != ',' || !r.record.splitNative(line, r.width) {
			if err := r.splitAcrossLines(line); err != nil {
				return err
			}
		}
		if !r.record.emptyFrom(0) {
			return nil
		}
	}
	return billtext.Refuse(r.lines.Number, "the file has more than %d blank lines", billtext.MaxBlankLines)
}

// splitAcrossLines takes in further lines while a quoted cell is open, as in a note that someone added.
func (r *reader) splitAcrossLines(text string) error {
	for !r.record.splitSaved(text, r.delimiter) {
		if len(text) > billtext.MaxLineBytes || strings.Count(text, "\n") >= billtext.MaxCellLines {
			return billtext.Refuse(r.record.line, "a quoted cell is never closed")
		}
		line, err := r.lines.Next()
		if err != nil {
			return r.lines.IfEnded(err, "the file is truncated inside a quoted cell")
		}
		text += "\n" + line
	}
	return nil
}
