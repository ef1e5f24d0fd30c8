// Package reconcile compares each day's bill with the journal, repairs what is missing here, and reports.
package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/journal"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

const (
	// billReadyAfter is how long after a day's end its bill can be relied on.
	billReadyAfter = 10 * time.Hour
	// lateAfter is how long after a day's end it counts as unreconciled.
	lateAfter = 18 * time.Hour
	// billsKeptDays is within the three months for which a channel offers a bill.
	billsKeptDays = 88
	// enoughEntries bounds the search of one day for an account's money, among that of the merchant's other channels.
	enoughEntries = 500

	// MaxUploadBytes keeps one piece of a file, in base64, inside a Lambda event.
	MaxUploadBytes  = 4 << 20
	maxUploadPieces = 250
)

// Days starts reconciliations and reports on them. It calls no channel.
type Days struct {
	Engine   *engine.Engine
	Files    Files
	Mark     payment.Mark
	Channels channel.Providers
	// FirstChannel is meant where none is named. The default merchant's days there are counted from the stack's first.
	FirstChannel payment.Channel

	startKnown bool
}

// accountOf admits a caller to their account at a channel.
func (d *Days) accountOf(caller access.Caller, roles []access.Role, name payment.Channel) (Account, error) {
	account, err := Account{caller.Merchant, cmp.Or(name, d.FirstChannel)}, caller.Require(roles)
	if _, known := d.Channels[account.Channel]; err == nil && !known {
		err = payment.InvalidField("channel", "must be one of %v", d.Channels.Names())
	}
	return account, err
}

// cameWithStack reports whether the account is the one that a stack begins with.
func (d *Days) cameWithStack(account Account) bool {
	return account == Account{payment.DefaultMerchant, d.FirstChannel}
}

func (d *Days) taskID(key DayKey) engine.TaskID { return RunTask.ID(key.Stream(d.Mark)) }

// Upload keeps one piece of a bill for Reconcile, and returns its id.
func (d *Days) Upload(ctx context.Context, caller access.Caller, piece []byte) (wire.Upload, error) {
	if err := caller.Require(access.Operators); err != nil {
		return wire.Upload{}, err
	}
	if len(piece) == 0 {
		return wire.Upload{}, payment.InvalidField("body", "must be the bytes of the file, or of one piece of it")
	}
	upload := wire.Upload{ID: d.Engine.NewID()}
	return upload, d.Files.Put(ctx, uploadName(caller.Merchant, upload.ID), bytes.NewReader(piece))
}

// Reconcile starts a run for a day. If one is under way it goes on, unless either is of a file or only the new one imports.
func (d *Days) Reconcile(ctx context.Context, caller access.Caller, request wire.StartReconciliation) (wire.Reconciliation, error) {
	account, err := d.accountOf(caller, access.Operators, request.Channel)
	// A run for an account that the merchant never opened would wait for ever.
	if err == nil && !d.cameWithStack(account) {
		var merchants []payment.Merchant
		if merchants, err = d.Channels[account.Channel].Merchants(ctx); err == nil && !slices.Contains(merchants, caller.Merchant) {
			err = payment.InvalidField("channel", "must be one that this merchant has keys for, and %s is not", account.Channel)
		}
	}
	if err != nil {
		return wire.Reconciliation{}, err
	}
	date, err := payment.ParseDate("date", request.Date)
	switch {
	case err != nil:
	case date > payment.DateOf(d.Engine.Now()):
		err = payment.InvalidField("date", "must not be later than today, which in UTC+8 is %s", payment.DateOf(d.Engine.Now()))
	case len(request.File) > maxUploadPieces || slices.ContainsFunc(request.File, func(id string) bool { return payment.ValidateNumber("file", id) != nil }):
		err = payment.InvalidField("file", "must list at most %d ids from POST /v1/uploads", maxUploadPieces)
	case request.Encoding != "" && (len(request.File) == 0 || request.Encoding != "utf-8" && request.Encoding != "gbk"):
		err = payment.InvalidField("encoding", "goes with file, and must be utf-8 or gbk")
	}
	if err != nil {
		return wire.Reconciliation{}, err
	}
	subject := request.Date
	if request.Import {
		subject += " import"
	}
	run := Run{StartedBy: caller.Actor, Encoding: request.Encoding, Import: request.Import}
	if len(request.File) > 0 {
		run.Upload = request.File
	}
	var day Day
	err = access.Audit(ctx, d.Engine, caller, "reconciliation.started", subject, func() (err error) {
		day, err = d.start(ctx, DayKey{account, date}, run)
		return err
	})
	if err != nil {
		return wire.Reconciliation{}, err
	}
	return d.show(ctx, &day)
}

func (d *Days) start(ctx context.Context, key DayKey, run Run) (day Day, err error) {
	run.ID, run.StartedAt = d.Engine.NewID(), d.Engine.Now()
	err = d.Engine.Update(ctx, func(tx *engine.Tx) (err error) {
		if day, err = Stored.Load(ctx, tx, key.Key()); errors.Is(err, table.ErrNotFound) {
			day = Day{DayKey: key}
		} else if err != nil {
			return err
		}
		if under := day.Running; under != nil && slices.Equal(under.Upload, run.Upload) && under.Encoding == run.Encoding && (under.Import || !run.Import) {
			return d.Engine.Hurry(ctx, d.taskID(key), time.Second)
		}
		day.Version, day.Running, day.Failure = day.Version+1, &run, ""
		Stored.Save(tx, &day)
		tx.Start(&Task{d.Engine.NewTask(ctx, d.taskID(key), key.Merchant), key.Channel, key.Date})
		return nil
	})
	return day, err
}

// CatchUp starts, for every account, each day that is owed a report, whose bill is ready and that has no complete report
// of that bill. It counts those that are late. A file does not stand in for the bill.
func (d *Days) CatchUp(ctx context.Context) error {
	err := d.Channels.Each(ctx, func(merchant payment.Merchant, name payment.Channel) error {
		// An account that is added later begins when the schedule first sees it, which runs hourly.
		account := Account{merchant, name}
		return errors.Join(d.rememberFirstDay(ctx, account, time.Hour), d.catchUp(ctx, account))
	})
	if err == nil {
		// A stack that has no account yet has no late day, and must not look like one whose schedule has stopped.
		d.Engine.Log.InfoContext(ctx, "accounts looked over", telemetry.DaysUnreconciled.Add(0))
	}
	return err
}

func (d *Days) catchUp(ctx context.Context, account Account) error {
	ctx, now := telemetry.With(ctx, telemetry.IDs{Merchant: string(account.Merchant)}), d.Engine.Now()
	from := payment.DateOf(now).Plus(-billsKeptDays)
	stored, err := d.daysFrom(ctx, DayKey{account, from}, billsKeptDays+1)
	if err != nil {
		return err
	}
	var open []payment.Date
	for date := from; !now.Before(date.End().Add(billReadyAfter)); date = date.Plus(1) {
		if !stored[date].counted().vouched() {
			open = append(open, date)
		}
	}
	owed, err := d.owed(ctx, account, open, journal.HoldsMoney)
	if err != nil {
		return err
	}
	late := []payment.Date{}
	for _, date := range owed {
		if now.Sub(date.End()) >= lateAfter {
			late = append(late, date)
		}
		if stored[date].Running == nil {
			_, failed := d.start(ctx, DayKey{account, date}, Run{StartedBy: payment.ActorSystem})
			err = errors.Join(err, failed)
		}
	}
	d.Engine.Log.InfoContext(ctx, "days looked over", "channel", account.Channel, "late", late, telemetry.DaysUnreconciled.Add(len(late)))
	return err
}

// owed picks from ascending dates those that are owed a report: all from the account's first day, and any before it on which
// the books hold money, with at least that certainty. Such money was imported, or came before the schedule saw the account.
func (d *Days) owed(ctx context.Context, account Account, dates []payment.Date, least journal.Holding) ([]payment.Date, error) {
	first, err := d.firstDay(ctx, account)
	if err != nil {
		return nil, err
	}
	before, _ := slices.BinarySearch(dates, first)
	holdings, err := journal.Holdings(ctx, d.Engine.Store, account.Merchant, account.Channel, dates[:before], enoughEntries)
	if err != nil {
		return nil, err
	}
	owed := []payment.Date{}
	for i, date := range dates {
		if i >= before || holdings[i] >= least {
			owed = append(owed, date)
		}
	}
	return owed, nil
}

// FirstDays is how the day is stored from which an account's bills are caught up.
func FirstDays(key table.Key) engine.Kind[payment.Date] {
	return engine.Kind[payment.Date]{Place: func(*payment.Date) table.Item { return table.Item{Key: key} }}
}

func (d *Days) firstDayKey(account Account) table.Key {
	if d.cameWithStack(account) {
		return table.Single("first-day")
	}
	return table.Single("first-day", string(account.Merchant), string(account.Channel))
}

// RememberStart notes when the books begin. It is for the sweep, which is the first thing that runs in a new stack.
func (d *Days) RememberStart(ctx context.Context) (err error) {
	if !d.startKnown {
		err = d.rememberFirstDay(ctx, Account{payment.DefaultMerchant, d.FirstChannel}, 75*time.Second)
		d.startKnown = err == nil
	}
	return err
}

func (d *Days) rememberFirstDay(ctx context.Context, account Account, ago time.Duration) error {
	key, date := d.firstDayKey(account), payment.DateOf(d.Engine.Now().Add(-ago))
	if _, err := d.Engine.Store.Get(ctx, key); !errors.Is(err, table.ErrNotFound) {
		return err
	}
	return engine.Ignore(engine.Add(ctx, d.Engine.Store, FirstDays(key).Item(&date)), engine.ErrDuplicate)
}

func (d *Days) firstDay(ctx context.Context, account Account) (payment.Date, error) {
	key := d.firstDayKey(account)
	first, err := FirstDays(key).Get(ctx, d.Engine.Store, key)
	return cmp.Or(first, payment.DateOf(d.Engine.Now())), engine.Ignore(err, table.ErrNotFound)
}

func (d *Days) daysFrom(ctx context.Context, from DayKey, count int) (map[payment.Date]Day, error) {
	query := table.Query{Partitions: []string{from.Key().Partition}, From: from.Key().Sort}
	page, err := engine.List(ctx, d.Engine.Store, query, engine.PageRequest{Limit: count}, Stored.Decode)
	byDate := make(map[payment.Date]Day, len(page.Items))
	for _, day := range page.Items {
		byDate[day.Date] = day
	}
	return byDate, err
}
