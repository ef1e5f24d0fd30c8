// Package sheets lays out the API's objects as rows of a spreadsheet, in the reader's language.
package sheets

import (
	"io"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/excelcsv"
)

// Locale is whom a sheet is for, and the one channel that it is about, if there is one.
type Locale struct {
	Language wire.SheetLanguage
	Channel  payment.Channel
	// Chinese gives the word for one of the API's values, such as the order status PAID. Only a Chinese sheet needs it.
	Chinese func(group, value string) string
}

// Columns adds a T's cells to a row, each with its heading. It adds the same columns for every T, and for the zero one.
type Columns[T any] func(*Row, *T)

// Row gathers the cells of one line, or their headings.
type Row struct {
	Locale
	headings bool
	cells    []excelcsv.Cell
}

// Writer writes a sheet of T.
type Writer[T any] struct {
	out     io.Writer
	csv     *excelcsv.Writer
	columns Columns[T]
	row     Row
}

// NewWriter returns a Writer to out.
func NewWriter[T any](out io.Writer, locale Locale, columns Columns[T]) *Writer[T] {
	return &Writer[T]{out: out, csv: excelcsv.New(out), columns: columns, row: Row{Locale: locale}}
}

// Headings begins a file.
func (w *Writer[T]) Headings() error {
	if _, err := io.WriteString(w.out, excelcsv.ByteOrderMark); err != nil {
		return err
	}
	w.row.headings = true
	defer func() { w.row.headings = false }()
	return w.Write(new(T))
}

// Write adds one line.
func (w *Writer[T]) Write(value *T) error {
	w.row.cells = w.row.cells[:0]
	w.columns(&w.row, value)
	w.csv.Row(w.row.cells...)
	return w.csv.Flush()
}

func (r *Row) inChinese() bool { return r.Language == wire.SheetInChinese }

func (r *Row) add(name, chinese string, cell excelcsv.Cell) {
	switch {
	case !r.headings:
	case r.inChinese():
		cell = excelcsv.Words(chinese)
	case r.Language == wire.SheetInEnglish:
		cell = excelcsv.Words(name)
	default:
		cell = excelcsv.Words(name + " " + chinese)
	}
	r.cells = append(r.cells, cell)
}

func (r *Row) id(name, chinese, id string) { r.add(name, chinese, excelcsv.ID(id)) }

func (r *Row) text(name, chinese, text string) { r.add(name, chinese, excelcsv.Text(text)) }

func (r *Row) time(name, chinese string, t time.Time) { r.add(name, chinese, excelcsv.Time(t)) }

func (r *Row) yuan(name, chinese string, amount payment.Fen) {
	r.add(name, chinese, excelcsv.Yuan(amount))
}

// money writes an amount in another currency as text, so that it is never summed with yuan.
func (r *Row) money(name, chinese string, amount payment.Fen, currency string) {
	if currency == "" || currency == payment.CNY {
		r.yuan(name, chinese, amount)
	} else {
		r.id(name, chinese, amount.In(currency))
	}
}

// term is one of the API's values, or the word for it in that group.
func (r *Row) term(name, chinese, group, value string) {
	if r.inChinese() && value != "" {
		if own, found := ownWords[group][value]; found {
			value = own
		} else {
			value = r.Chinese(group, value)
		}
	}
	r.add(name, chinese, excelcsv.Words(value))
}

// ownWords are for values that only a sheet shows.
var ownWords = map[string]map[string]string{
	"line":    {"payment": "收款", "refund": "退款", "reversal": "撤销", FeeRounding: "手续费尾差"},
	"skip":    {"recorded": "已入账", "not_recorded": "未入账"},
	"outcome": {"repaired": "已补记", "unresolved": "未解决"},
	"statement": {
		"opening_balance": "期初余额", "takings": "交易收款", "refunds": "退款", "fees": "手续费", "withdrawal": "提现", "unlisted_withdrawals": "未逐笔列出的提现",
		"other": "其他收支", "unexplained": "未查明差额", "closing_balance": "期末余额", "missing_day": "缺少资金账单", "balance_break": "余额不连续",
	},
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
