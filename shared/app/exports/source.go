package exports

import (
	"context"
	"io"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
)

// A sheet is a list that can be exported.
type sheet struct {
	// roles are those that its list needs, if it is not open to every key.
	roles   []access.Role
	filters []string
	// defaults are fixed when an export starts, so that "today" does not move under it.
	defaults func(*Exports) map[string]string
	open     func(s *Exports, r *record, into *piece) source
}

func (sh sheet) admit(caller access.Caller) error {
	if sh.roles == nil {
		return nil
	}
	return caller.Require(sh.roles)
}

// A source is one export's way through its list.
type source struct {
	headings func(io.Writer) error
	// readPage adds rows to the piece, and moves the record past them.
	readPage func(context.Context) error
}

// rowsOf says how a list of T is read and laid out.
type rowsOf[T any] struct {
	// page reads from r.Cursor on. It may be short or empty, and still have a next one.
	page    func(ctx context.Context, s *Exports, r *record) (wire.List[T], error)
	columns sheets.Columns[T]
	// columnsFor takes the place of columns that depend on the filters.
	columnsFor func(*record) sheets.Columns[T]
	// place sorts the file by a time and then by a number. With none, the file is in the order of the list.
	place func(*T) (time.Time, int)
}

func (l rowsOf[T]) open(s *Exports, r *record, into *piece) source {
	locale := sheets.Locale{Language: r.Language, Channel: r.channel(), Chinese: s.Chinese}
	if l.columnsFor != nil {
		l.columns = l.columnsFor(r)
	}
	writer := sheets.NewWriter(into, locale, l.columns)
	return source{
		headings: func(out io.Writer) error { return sheets.NewWriter(out, locale, l.columns).Headings() },
		readPage: func(ctx context.Context) error {
			page, err := l.page(ctx, s, r)
			if err == nil && page.Incomplete {
				return &payment.Error{Kind: payment.Conflict, Code: "list_incomplete", Message: "what an earlier release stored is still being added to this list, so a file would lack rows; try again later"}
			}
			for i := 0; err == nil && i < len(page.Data); i++ {
				if l.place != nil {
					into.beginLine(l.place(&page.Data[i]))
				} else {
					into.beginLine(time.Time{}, r.Rows)
				}
				r.Rows++
				err = writer.Write(&page.Data[i])
			}
			r.Cursor = nextCursor(page)
			r.ReadAll = r.Cursor == ""
			return err
		},
	}
}

func nextCursor[T any](page wire.List[T]) string {
	if page.NextCursor == nil {
		return ""
	}
	return *page.NextCursor
}
