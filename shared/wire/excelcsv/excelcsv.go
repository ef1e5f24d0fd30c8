// Package excelcsv writes CSV that a spreadsheet opens, on a double click, without changing or running any of it.
package excelcsv

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"daozhang/shared/rules/payment"
)

// mark keeps a cell as text. WeChat Pay's bills use the same one, so a look-up between the two files finds its row.
// Quotes alone do not stop a conversion, ="007" is itself a formula, and a leading tab is lost to any trimming.
const mark = "`"

// A Cell is safe to open. The zero value is an empty one.
type Cell struct{ text string }

// ID keeps text exactly, even if it looks like a number, a date such as MAR1, or a formula.
func ID(text string) Cell {
	if text == "" {
		return Cell{}
	}
	return Cell{mark + undivided(text)}
}

// Words is for our own labels and sentences. They are marked only if they do not begin with a letter.
func Words(text string) Cell {
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) {
		return ID(text)
	}
	return Cell{undivided(text)}
}

// Text is for what a person wrote. It is marked unless it begins with a Chinese character that is no numeral,
// since a spreadsheet may take "Mar 1" or "三月一日" for a date.
func Text(text string) Cell {
	if first, _ := utf8.DecodeRuneInString(text); !unicode.Is(unicode.Han, first) || strings.ContainsRune("〇一二三四五六七八九十", first) {
		return ID(text)
	}
	return Cell{undivided(text)}
}

// undivided turns into spaces the characters at which a spreadsheet with another list separator would begin a new cell.
func undivided(text string) string {
	return strings.Map(func(r rune) rune {
		if r == ';' || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Yuan is a number that can be summed.
func Yuan(amount payment.Fen) Cell { return Cell{amount.Yuan()} }

// Number is a small whole number.
func Number(n int) Cell { return Cell{strconv.Itoa(n)} }

// Time is a moment in UTC+8, in the one spelling that every locale reads the same way. The zero time is an empty cell.
func Time(t time.Time) Cell {
	if t.IsZero() {
		return Cell{}
	}
	return Cell{t.In(payment.ChinaTime).Format(time.DateTime)}
}

// Date is a business day.
func Date(d payment.Date) Cell { return Cell{string(d)} }

// ByteOrderMark begins a file. Without it, Excel does not take the file for UTF-8.
const ByteOrderMark = "\ufeff"

// Writer writes rows, each as one line: no cell holds a line break.
type Writer struct {
	csv    *csv.Writer
	record []string
}

// New returns a Writer to out.
func New(out io.Writer) *Writer {
	w := &Writer{csv: csv.NewWriter(out)}
	w.csv.UseCRLF = true
	return w
}

// Row adds a row. A failure to write it is reported by Flush.
func (w *Writer) Row(cells ...Cell) {
	w.record = w.record[:0]
	for _, cell := range cells {
		w.record = append(w.record, cell.text)
	}
	_ = w.csv.Write(w.record)
}

// Flush writes out the rows so far, and returns the first error that any write met.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
