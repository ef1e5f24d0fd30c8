// Package alipaybill reads Alipay trade bills and account bills: the zip or a detail file in it, as it is downloaded or as a spreadsheet
// saved it again.
package alipaybill

import (
	"bufio"
	"fmt"
	"io"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
)

// Error is the refusal of a file that cannot be trusted as a whole trade bill.
type Error = billtext.Error

// Read streams a trade bill and calls each for every row in file order. The encoding is that of a detail file on its
// own: "gbk", which is also the default, or "utf-8". Rows are proved only by the totals that follow them, so act on
// none until Read returns nil.
//
// The *bill.Row is reused between calls. Its strings stay valid, but each holds on to a 64 KiB block of the file:
// clone those that are kept. In a bill of several parts, its Line counts on from the part before.
//
// A file that is not a whole, unaltered bill gives an *Error. An error from r or each is returned as it is.
func Read(r io.Reader, encoding string, each func(*bill.Row) error) (bill.Summary, error) {
	whole := reader{each: each, firstRows: map[string]bool{}}
	err := readEither(r, encoding, detailFile, whole.readDetail, whole.readFiles)
	if err == nil && whole.doubt != nil {
		err = whole.doubt
	}
	if err != nil {
		return bill.Summary{}, err
	}
	return bill.Summary{Totals: whole.totals, Coverage: bill.Everything}, nil
}

// readEither reads a file on its own, or else a zip whose detail files are of the wanted kind.
func readEither(r io.Reader, encodingName string, wanted fileKind, alone func(io.Reader, encoding) error, zipped func(contents) error) error {
	if encodingName != "" && encodingName != "gbk" && encodingName != "utf-8" {
		return fmt.Errorf("unknown encoding %q: use gbk or utf-8", encodingName)
	}
	file := bufio.NewReader(r)
	switch start, err := file.Peek(len(zipMagic)); {
	case err != nil && err != io.EOF: // an error that wraps it is a failure
		return err
	case string(start) == zipMagic:
		return withFiles(file, wanted, zipped)
	case encodingName == "utf-8":
		return alone(file, asUTF8)
	}
	return alone(file, asGBK)
}

// reader holds what a bill's parts have in common.
type reader struct {
	each   func(*bill.Row) error
	totals bill.Totals
	sums   sums
	// title and layout are the last part's.
	title  title
	layout layout
	// file is the zip's entry that is being read, and linesBefore counts the lines of earlier parts.
	file        string
	linesBefore int
	// firstRows has the id of each part's first row.
	firstRows map[string]bool
	// doubt is about the first row whose amounts do not fit together. How they should is not documented, so it
	// refuses the bill only if no summary vouches for them.
	doubt *Error
}

func (r *reader) readFiles(files contents) error {
	for _, part := range files.details {
		r.file = part.name
		if err := part.read(func(text io.Reader) error { return r.readDetail(text, asZipped) }); err != nil {
			return err
		}
	}
	var stated summary
	for _, file := range files.summaries {
		if err := file.read(stated.add); err != nil {
			return err
		}
	}
	return r.checkSummary(&stated)
}

func (r *reader) readDetail(text io.Reader, in encoding) error {
	s, err := openSheet(text, in)
	if err != nil {
		return err
	}
	if err := r.readHeader(s); err != nil {
		return err
	}
	before := r.sums
	if err := r.readRows(s); err != nil {
		return err
	}
	if err := checkFooter(s, r.sums.since(&before)); err != nil {
		return err
	}
	r.linesBefore += s.lines.Number
	return nil
}

func (r *reader) readHeader(s *sheet) (err error) {
	switch {
	case s.kind == ledgerFile || s.kind == ledgerSummaryFile:
		return &Error{Line: s.lines.Number, FundFlow: true, Cause: isLedger}
	case s.kind == summaryFile:
		return &Error{Line: s.lines.Number, Cause: "this is the summary (汇总), which lists no trades; use the zip, or its other file (业务明细.csv)"}
	case s.lines.Number == 0:
		return billtext.Refuse(1, "the file is empty")
	case s.header == nil && s.kind == detailFile:
		return billtext.Refuse(s.lines.Number, "no header (支付宝交易号, 商户订单号 and so on) follows the title, so the file is truncated or the header was removed")
	case s.header == nil:
		return &Error{Line: s.lines.Number, Cause: "no header of an Alipay trade bill (支付宝交易号, 商户订单号 and so on) was found up to here; check that this is the right file, and its --encoding"}
	}
	if r.layout, err = newLayout(s.header, s.lines.Number); err != nil {
		return err
	}
	switch {
	case s.title.account == "":
		return billtext.Refuse(s.lines.Number, "no line above the header names the account (#账号) by its 16 digits")
	case r.linesBefore > 0 && s.title != r.title:
		return &Error{Cause: fmt.Sprintf("the zip holds two bills, of %v and of %v; use one day's bill", r.title, s.title)}
	}
	r.title = s.title
	return nil
}
