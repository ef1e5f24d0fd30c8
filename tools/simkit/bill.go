package simkit

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// RowAction is what an edit of a bill does.
type RowAction string

// The actions. RowAdd invents a row, timed at noon.
const (
	RowAdd       RowAction = "add"
	RowDrop      RowAction = "drop"
	RowDuplicate RowAction = "duplicate"
	RowAlter     RowAction = "alter"
)

// EditRow adds the invented row, or acts on the first that matches; overlay
// finishes the resulting row. It may change rows in place, and reports false if none matches.
func EditRow[Row any](rows []Row, action RowAction, invented *Row, overlay func(Row) Row, matches func(Row) bool) ([]Row, bool) {
	if action == RowAdd {
		return append(rows, overlay(*invented)), true
	}
	i := slices.IndexFunc(rows, matches)
	switch {
	case i < 0:
		return rows, false
	case action == RowDrop:
		return slices.Delete(rows, i, i+1), true
	case action == RowDuplicate:
		return append(rows, overlay(rows[i])), true
	default:
		rows[i] = overlay(rows[i])
		return rows, true
	}
}

// RouteBills serves the controls of bills, whose date may be "today".
func RouteBills[Changes any](mux *http.ServeMux, now func() time.Time, publish func(date string) error, change func(date string, c Changes) error) {
	resolve := func(date string) string {
		if date == "today" {
			return BillDate(now())
		}
		return date
	}
	mux.Handle("POST /sim/bills/{name}/publish", Command(func(date string, _ None) error { return publish(resolve(date)) }))
	mux.Handle("POST /sim/bills/{name}/changes", Command(func(date string, c Changes) error { return change(resolve(date), c) }))
}

// Downloads keeps files under unguessable tokens, each for Lifetime.
type Downloads struct {
	Lifetime time.Duration

	mu    sync.Mutex
	files map[string]download
}

type download struct {
	file  []byte
	until time.Time
}

// Offer keeps file and returns its token.
func (d *Downloads) Offer(file []byte) (token string) { return d.offer("", file) }

// OfferFunds is Offer for a fund-flow bill, whose download is an operation of its own.
func (d *Downloads) OfferFunds(file []byte) (token string) { return d.offer(fundsPrefix, file) }

const fundsPrefix = "funds-"

// DownloadOf is the operation that downloads the file of a token.
func DownloadOf(token string) Operation {
	if strings.HasPrefix(token, fundsPrefix) {
		return OpFundDownload
	}
	return OpDownload
}

func (d *Downloads) offer(prefix string, file []byte) (token string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		d.files = map[string]download{}
	}
	maps.DeleteFunc(d.files, func(_ string, old download) bool { return !time.Now().Before(old.until) })
	token = prefix + RandomText(48)
	d.files[token] = download{file: file, until: time.Now().Add(d.Lifetime)}
	return token
}

// Fetch returns the file, unless the token is unknown or has expired.
func (d *Downloads) Fetch(token string) (file []byte, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	offered := d.files[token]
	return offered.file, time.Now().Before(offered.until)
}
