package reconcile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// FundDay is what came of asking for one day's fund-flow bill.
type FundDay struct {
	DayKey
	AskedAt time.Time `json:"asked_at"`
	// Missing and Cause say why there are no Funds. Without them, Funds that have no rows mean that nothing moved.
	Missing  wire.MissingReason `json:"missing,omitzero"`
	Cause    string             `json:"cause,omitzero"`
	Original string             `json:"original,omitzero"`
	Funds    bill.Funds         `json:"funds,omitzero"`
}

func (k DayKey) fundsKey() table.Key {
	return table.Key{Partition: table.Join("funds", string(k.Merchant), string(k.Channel)), Sort: string(k.Date)}
}

// StoredFunds is how each day's funds are stored.
var StoredFunds = engine.Kind[FundDay]{Place: func(day *FundDay) table.Item { return table.Item{Key: day.fundsKey()} }}

func (d *Days) fundsFrom(ctx context.Context, from DayKey, count int) (map[payment.Date]FundDay, error) {
	query := table.Query{Partitions: []string{from.fundsKey().Partition}, From: from.fundsKey().Sort}
	page, err := engine.List(ctx, d.Engine.Store, query, engine.PageRequest{Limit: count}, StoredFunds.Decode)
	byDate := make(map[payment.Date]FundDay, len(page.Items))
	for _, day := range page.Items {
		byDate[day.Date] = day
	}
	return byDate, err
}

// lastDue is the latest day whose bills can be relied on.
func lastDue(now time.Time) payment.Date { return payment.DateOf(now.Add(-billReadyAfter)).Plus(-1) }

// mayBeLate reports whether the channel's word that it has no bill could still change.
func (day *FundDay) mayBeLate() bool {
	return day.Missing == "" && day.Original == "" && day.AskedAt.Sub(day.Date.End()) < lateBillWait
}

// due reports whether to ask again, which is ever less often and at least daily.
func (day *FundDay) due(now time.Time) bool {
	const daily = 23*time.Hour + 30*time.Minute
	waited := now.Sub(day.AskedAt)
	if day.Missing != "" {
		return waited >= engine.Backoff(day.AskedAt.Sub(day.Date.End())-billReadyAfter, 0, daily)
	}
	return day.mayBeLate() && waited >= daily
}

// Hourly starts the days that are owed a report, and then fetches the fund-flow bills that are due. Those are fetched
// here and not through the queue, so they take no turn from a reconciliation, and their failures are only logged.
func (r *Reconciler) Hourly(ctx context.Context) error {
	started := r.Days.CatchUp(ctx)
	err := r.Days.Channels.Each(ctx, func(merchant payment.Merchant, name payment.Channel) error {
		return engine.Isolate(telemetry.With(ctx, telemetry.IDs{Merchant: string(merchant)}), func(ctx context.Context) error {
			return r.catchUpFunds(ctx, Account{merchant, name})
		})
	})
	if err != nil {
		r.Engine.Log.WarnContext(ctx, "fund-flow bills were left for the next hour", telemetry.Error(err))
	}
	return started
}

func outOfTime(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return limited && time.Until(deadline) < stepTime
}

// catchUpFunds takes the newest day first, and leaves to the next hour what there is no time for.
func (r *Reconciler) catchUpFunds(ctx context.Context, account Account) error {
	if outOfTime(ctx) {
		return nil
	}
	now := r.Engine.Now()
	first, err := r.Days.firstDay(ctx, account)
	if first = max(first, payment.DateOf(now).Plus(-billsKeptDays)); err != nil || first > lastDue(now) {
		return err
	}
	stored, err := r.Days.fundsFrom(ctx, DayKey{account, first}, billsKeptDays+1)
	for date := lastDue(now); err == nil && date >= first && !outOfTime(ctx); date = date.Plus(-1) {
		if day, asked := stored[date]; !asked || day.due(now) {
			err = r.fetchFunds(ctx, DayKey{account, date})
		}
	}
	return err
}

// fetchFunds stores what came of asking. It returns the failure of a channel that is in trouble, so that the account's
// other days wait, and never open the breaker that its trade bills go through.
func (r *Reconciler) fetchFunds(ctx context.Context, key DayKey) error {
	day, trouble := FundDay{DayKey: key, AskedAt: r.Engine.Now()}, error(nil)
	switch err := r.readFunds(ctx, &day); {
	case err == nil, errors.Is(err, channel.ErrNoBill), errors.Is(err, channel.ErrBillLateOrNone):
	case errors.Is(err, channel.ErrNoFundBills):
		day.Missing = wire.MissingNotOffered
	case errors.Is(err, channel.ErrBillNotReady):
		day.Missing = wire.MissingNotGiven
	case payment.IsKind(err, payment.Invalid):
		day.Missing, day.Cause = wire.MissingUnreadable, channel.Clip(err.Error())
		// The cause can quote the file, so it is kept in the statement alone.
		r.Engine.Log.WarnContext(ctx, "fund-flow bill refused", "channel", key.Channel, "date", key.Date)
	case channel.IsError(err):
		if day.Missing, day.Cause = wire.MissingNotGiven, channel.Clip(err.Error()); channel.KindOf(err) != channel.Refused {
			trouble = err
		}
	default:
		return err
	}
	return errors.Join(trouble, r.Engine.Update(ctx, func(tx *engine.Tx) error {
		was, err := StoredFunds.Load(ctx, tx, key.fundsKey())
		// A schedule can run twice at once, and a bill that has been read is never given up.
		if err = engine.Ignore(err, table.ErrNotFound); err == nil && (was.Original == "" || was.Missing != "") {
			StoredFunds.Save(tx, &day)
		}
		return err
	}))
}

// readFunds keeps the original even if it cannot be read, as the evidence of why.
func (r *Reconciler) readFunds(ctx context.Context, day *FundDay) error {
	original, err := os.CreateTemp("", "daozhang-funds-*")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(original.Close(), os.Remove(original.Name())) }()
	source, hash := r.Bills[day.Channel](day.Merchant), sha256.New()
	if err := source.DownloadFundBill(ctx, day.Date, io.MultiWriter(original, hash)); err != nil {
		return err
	}
	day.Original = day.fundsOriginalName(hash.Sum(nil))
	if err := r.Days.Files.Put(ctx, day.Original, original); err != nil {
		return fmt.Errorf("keep the original fund-flow bill: %w", err)
	}
	if _, err := original.Seek(0, io.SeekStart); err != nil {
		return err
	}
	day.Funds, err = source.ReadFundBill(ctx, original)
	return err
}
