// Package exports makes spreadsheets of lists. A small one is made while its caller waits. A large one is a task that
// reads its list into sorted pieces in the bucket, a slice at a time, and then merges them into one file.
// That file is written once and whole, and nothing else is ever handed out.
package exports

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	// An export holds personal data, so it is kept for a day. The template expires its files too.
	keptFor   = 24 * time.Hour
	linkLife  = 10 * time.Minute
	idPrefix  = "exp_"
	maxFilter = 700
)

// Files is the bucket.
type Files interface {
	reconcile.Files
	// Link returns a URL that needs no key, and that saves a CSV file under the name saveAs until life has passed.
	Link(ctx context.Context, name, saveAs string, life time.Duration) (string, error)
}

// Exports is the use cases of exports.
type Exports struct {
	Engine        *engine.Engine
	Orders        *orders.Orders
	Subscriptions *subscriptions.Subscriptions
	Cases         *cases.Cases
	Days          *reconcile.Days
	Files         Files
	// Chinese is as in sheets.Locale.
	Chinese func(group, value string) string
}

// record is an export and its place in its list. It is stored after every piece.
type record struct {
	wire.Export
	Merchant payment.Merchant `json:"merchant"`
	Role     access.Role      `json:"role"`
	// Cursor leads to the rows that are in no piece yet. ReadAll means that there are none.
	Cursor     string `json:"cursor,omitzero"`
	ReadAll    bool   `json:"read_all,omitzero"`
	Pieces     int    `json:"pieces,omitzero"`
	PieceBytes int64  `json:"piece_bytes,omitzero"`
	// Partial means that the file is of a month and lacks some of its days, which its name then says.
	Partial bool `json:"partial,omitzero"`
}

func keyOf(merchant payment.Merchant, id string) table.Key {
	return table.Single("export", string(merchant), id)
}

var stored = engine.Kind[record]{Place: func(r *record) table.Item {
	return table.Item{Key: keyOf(r.Merchant, r.ID), DeleteAfter: r.ExpiresAt}
}}

func (r *record) caller() access.Caller {
	return access.Caller{Merchant: r.Merchant, Actor: r.StartedBy, Role: r.Role}
}

// filter is empty if it was not given.
func (r *record) filter(name string) string { return r.Filters[name] }

func (r *record) channel() payment.Channel { return payment.Channel(r.filter("channel")) }

// path is where one of the export's files is kept. The template's roles and its expiry rely on the prefix.
func (r *record) path(file string) string {
	return fmt.Sprintf("exports/%s/%s/%s", r.Merchant, r.ID, file)
}

// Start makes a spreadsheet, or begins to. It is refused whatever the sheet's list would refuse.
func (s *Exports) Start(ctx context.Context, caller access.Caller, request wire.StartExport) (wire.Export, error) {
	sheet, err := check(caller, request)
	if err != nil {
		return wire.Export{}, err
	}
	now := s.Engine.Now()
	r := record{Merchant: caller.Merchant, Role: caller.Role, Export: wire.Export{
		ID: idPrefix + s.Engine.NewID(), StartExport: request, Status: wire.ExportRunning, StartedBy: caller.Actor, CreatedAt: now, ExpiresAt: now.Add(keptFor),
	}}
	r.Filters = map[string]string{}
	if sheet.defaults != nil {
		r.Filters = sheet.defaults(s)
	}
	maps.Copy(r.Filters, request.Filters)
	if err := access.Audit(ctx, s.Engine, caller, "export.started", r.subject(), func() error { return s.begin(ctx, &r) }); err != nil {
		return wire.Export{}, err
	}
	return s.show(ctx, &r)
}

func check(caller access.Caller, request wire.StartExport) (sheet, error) {
	sheet, known := sheetsByName[request.Sheet]
	if !known {
		return sheet, payment.InvalidField("sheet", "must be one of %s", strings.Join(Sheets(), ", "))
	}
	if err := sheet.admit(caller); err != nil {
		return sheet, err
	}
	if !slices.Contains([]wire.SheetLanguage{"", wire.SheetInChinese, wire.SheetInEnglish}, request.Language) {
		return sheet, payment.InvalidField("language", "must be zh or en, or be left out for headings in both")
	}
	for _, name := range slices.Sorted(maps.Keys(request.Filters)) {
		if !slices.Contains(sheet.filters, name) {
			return sheet, payment.InvalidField(fmt.Sprintf("%.64s", name), "is not a filter of %s, which has %v", request.Sheet, sheet.filters)
		}
		// A filter left empty by mistake would otherwise match everything.
		if value := request.Filters[name]; value == "" || len(value) > maxFilter {
			return sheet, payment.InvalidField(name, "must have a value of at most %d bytes, or be left out", maxFilter)
		}
	}
	return sheet, nil
}

// subject leaves out a user's id, since the audit log is kept for ever.
func (r *record) subject() string {
	parts := []string{r.ID, r.Sheet}
	for _, name := range slices.Sorted(maps.Keys(r.Filters)) {
		if name != "user_id" {
			name += "=" + r.Filters[name]
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, " ")
}

// begin makes the first piece, which for most lists is the whole file. The task does the rest, or all of it if
// this try fails unexpectedly.
func (s *Exports) begin(ctx context.Context, r *record) error {
	first, cancel := s.Engine.Scheduler.WithTimeout(ctx, firstPieceTimeout)
	defer cancel()
	if err := s.step(first, r, whileWaiting); refused(err) {
		return err
	} else if err != nil {
		s.Engine.Log.WarnContext(ctx, "export left to its task", telemetry.Error(err))
	}
	tx := s.Engine.Begin()
	stored.Save(tx, r)
	if r.Status == wire.ExportRunning {
		tx.Start(&task{s.Engine.NewTask(ctx, exportTask.ID(strings.TrimPrefix(r.ID, idPrefix)), r.Merchant)})
	}
	return tx.Commit(ctx)
}

// Get shows an export to those who could have started it, with a link if it is ready.
func (s *Exports) Get(ctx context.Context, caller access.Caller, id string) (wire.Export, error) {
	r, err := stored.Get(ctx, s.Engine.Store, keyOf(caller.Merchant, fmt.Sprintf("%.*s", engine.MaxIDLength, id)))
	sheet, known := sheetsByName[r.Sheet]
	if err == nil && (!known || !s.Engine.Now().Before(r.ExpiresAt)) {
		err = table.ErrNotFound
	}
	if err != nil {
		return wire.Export{}, engine.Missing(err, "export", id)
	}
	if err := sheet.admit(caller); err != nil {
		return wire.Export{}, err
	}
	return s.show(ctx, &r)
}

func (s *Exports) show(ctx context.Context, r *record) (shown wire.Export, err error) {
	if shown = r.Export; shown.Status == wire.ExportReady {
		shown.URL, err = s.Files.Link(ctx, r.path(wholeFile), r.FileName, linkLife)
	}
	return shown, err
}

// fileName has only filters that the list has accepted as a channel, a day or a month, and so needs no escaping.
func (r *record) fileName() string {
	parts := []string{r.Sheet, r.filter("channel"), r.filter("date"), r.filter("month")}
	if r.filter("date")+r.filter("month") == "" {
		parts = append(parts, r.CreatedAt.In(payment.ChinaTime).Format("20060102-150405"))
	}
	if r.filter("date") == string(payment.DateOf(r.CreatedAt)) {
		parts = append(parts, r.CreatedAt.In(payment.ChinaTime).Format("until-1504"))
	}
	if r.Partial {
		parts = append(parts, "partial")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "-") + ".csv"
}
