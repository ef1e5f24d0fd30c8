package alipaybill

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"daozhang/shared/channel/billtext"
)

// encoding is how a file's text is read, and what to tell someone whose file is in the other one.
type encoding struct {
	gbk    bool
	advice string
}

var (
	asGBK    = encoding{true, "if the file was saved as UTF-8, add --encoding utf-8"}
	asUTF8   = encoding{false, "leave out --encoding utf-8"}
	asZipped = encoding{true, "if the file was saved as UTF-8, give it without its zip and add --encoding utf-8"}
)

// fileKind tells apart the files that Alipay calls a bill.
type fileKind int

const (
	otherFile fileKind = iota
	detailFile
	summaryFile
	ledgerFile
	ledgerSummaryFile
)

const isLedger = "this is the balance ledger (账务明细); download the trade bill (业务明细) instead"

// kindOfTitle goes by a file's name or its first line.
func kindOfTitle(text string) fileKind {
	switch {
	case strings.Contains(text, "账务") && strings.Contains(text, "汇总"):
		return ledgerSummaryFile
	case strings.Contains(text, "账务明细"):
		return ledgerFile
	case strings.Contains(text, "业务") && strings.Contains(text, "汇总"):
		return summaryFile
	case strings.Contains(text, "业务明细"):
		return detailFile
	}
	return otherFile
}

// kindOfHeader tells a header, even one that lost columns, from a title that mentions a few.
func kindOfHeader(header []string) fileKind {
	const enough = 5
	known := 0
	for _, name := range header {
		switch {
		case name == "账务流水号":
			return ledgerFile
		case slices.Contains(countNames[0], name):
			return summaryFile
		case columnNamed(name) != freeText:
			known++
		}
	}
	if known >= enough {
		return detailFile
	}
	return otherFile
}

// title is what the lines above a header say of the bill.
type title struct{ account, day string }

func (t title) String() string { return strings.TrimSpace("account " + t.account + " " + t.day) }

var (
	// The account is the seller id, usually followed by 0156, the code of the yuan.
	accountLine = regexp.MustCompile(`^#账号[：:][\s,]*\[?(\d{16})(?:0156)?\b`)
	dayLine     = regexp.MustCompile(`^#起始日期[：:][\s,]*\[?([\d年月日/-]{8,11})`)
)

// sheet is one file, read a line at a time.
type sheet struct {
	lines *billtext.Lines
	kind  fileKind
	title title
	// header is nil if the file has none.
	header    []string
	delimiter byte
	blanks    int
	// text and cells are the current line's.
	text  string
	cells []string
	// skipped is the blank lines before the current one. Their delimiters count if they are in the middle of a row.
	skipped []byte
}

// openSheet reads up to the header.
func openSheet(text io.Reader, in encoding) (*sheet, error) {
	lines, err := billtext.Open(text, in.gbk)
	if err != nil {
		return nil, err
	}
	s := &sheet{lines: lines}
	for range billtext.MaxTitleLines + 1 {
		if s.text, err = lines.NextTitle(in.advice); errors.Is(err, billtext.ErrEnd) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, s.delimiter = range []byte(billtext.Delimiters) {
			s.split(s.text)
			header := headings(s.cells)
			if kind := kindOfHeader(header); kind != otherFile {
				s.kind, s.header = kind, header
				return s, nil
			}
			s.noteTitle(s.note())
		}
	}
	return s, nil
}

func (s *sheet) noteTitle(note string) {
	if strings.HasPrefix(note, "#支付宝") {
		s.kind = cmp.Or(s.kind, kindOfTitle(note))
	}
	if found := accountLine.FindStringSubmatch(note); found != nil {
		s.title.account = found[1]
	}
	if found := dayLine.FindStringSubmatch(note); found != nil {
		s.title.day = found[1]
	}
}

// next moves to the next line that is not blank, or returns billtext.ErrEnd.
func (s *sheet) next() (err error) {
	for s.skipped = s.skipped[:0]; s.blanks <= billtext.MaxBlankLines; s.blanks++ {
		if s.text, err = s.lines.Next(); err != nil {
			return err
		}
		if s.split(s.text); filledWidth(s.cells) > 0 {
			return nil
		}
		// No row is longer than this, so the rest need not be kept.
		if len(s.skipped) <= billtext.MaxLineBytes {
			s.skipped = append(append(s.skipped, s.text...), '\n')
		}
	}
	return billtext.Refuse(s.lines.Number, "the file has more than %d blank lines", billtext.MaxBlankLines)
}

func (s *sheet) split(text string) {
	var closed bool
	if s.cells, closed = billtext.Split(s.cells[:0], text, s.delimiter); !closed {
		s.cells = splitBare(text, s.delimiter)
	}
}

// splitBare takes no quote to hold a cell together, since free text may start with one that is never closed.
func splitBare(text string, delimiter byte) []string {
	return strings.Split(strings.ReplaceAll(text, `"`, ""), string(rune(delimiter)))
}

// note is the current line as one of the # lines around the rows, which a spreadsheet pads, quotes and moves like cells.
func (s *sheet) note() string {
	var filled []string
	for _, cell := range s.cells {
		if cell = strings.TrimSpace(cell); cell != "" {
			filled = append(filled, cell)
		}
	}
	return strings.Join(filled, ",")
}

func headings(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = billtext.Heading(cell)
	}
	return names
}

// cellAt returns a cell without its padding. A cell that the line lacks is empty.
func cellAt(cells []string, i int) string {
	if i < 0 || i >= len(cells) {
		return ""
	}
	return strings.TrimSpace(cells[i])
}

// filledWidth leaves out the empty cells at the end.
func filledWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cellAt(cells, width-1) == "" {
		width--
	}
	return width
}
