package exports

import (
	"context"
	"errors"
	"fmt"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// budget ends a piece, at the end of the page that uses it up.
type budget struct {
	bytes int
	time  time.Duration
}

var (
	whileWaiting = budget{512 << 10, 3 * time.Second}
	inTask       = budget{8 << 20, 15 * time.Second}
)

const (
	firstPieceTimeout = 10 * time.Second
	// After sliceTime a run goes to the back of the queue, so that a reconciliation does not wait for a whole export.
	sliceTime = 30 * time.Second
	// maxBytes keeps the file inside one put to the bucket, and it and its pieces inside the function's disk.
	maxBytes = 4 << 30
	// An export is given up sooner than other work, and leaves no dead letter: its reader can ask again.
	maxTries, maxStalls = 6, 2
)

type task struct{ engine.Task }

var exportTask = engine.DefineTask[task](engine.TaskSpec{Name: "export", Queue: engine.ReconcileQueue, Lease: engine.ReconcileLease})

// Register hands the engine the work of large exports.
func (s *Exports) Register() { exportTask.Handle(s.Engine, s.work, nil) }

// refused reports whether trying again would fail in the same way.
func refused(err error) bool {
	refusal, ok := errors.AsType[*payment.Error](err)
	return ok && refusal.Kind != payment.Unavailable
}

func (s *Exports) work(ctx context.Context, t *task) (engine.Next, error) {
	for began := s.Engine.Now(); s.Engine.Now().Sub(began) < sliceTime; {
		tx := s.Engine.Begin()
		r, err := stored.Load(ctx, tx, keyOf(t.Merchant, idPrefix+t.ID.Group()))
		if err != nil || r.Status != wire.ExportRunning || !s.Engine.Now().Before(r.ExpiresAt) {
			return engine.Done, engine.Ignore(err, table.ErrNotFound)
		}
		if t.Tries >= maxTries || t.Stalls >= maxStalls {
			s.Engine.Log.ErrorContext(ctx, "export given up", telemetry.TaskFailures.Count())
			r.Status, r.Message = wire.ExportFailed, "the stack kept failing to read the list or to store the file; its log says why"
		} else if err := s.step(ctx, &r, inTask); refused(err) {
			r.Status, r.Message = wire.ExportFailed, err.Error()
		} else if err != nil {
			s.Engine.Log.WarnContext(ctx, "export will be tried again", telemetry.Error(err))
			t.Tries++
			return s.Engine.AgainIn(time.Second << t.Tries), nil
		}
		stored.Save(tx, &r)
		if err := tx.Commit(ctx); err != nil {
			return engine.Done, err
		}
		t.Tries = 0
		if r.Status != wire.ExportRunning {
			return engine.Done, nil
		}
	}
	return s.Engine.AgainIn(0), nil
}

// step stores the next piece, or the file. It changes r only if it succeeds, and is harmless twice.
func (s *Exports) step(ctx context.Context, r *record, most budget) error {
	sheet, known := sheetsByName[r.Sheet]
	if !known {
		return fmt.Errorf("the sheet %q was %w", r.Sheet, engine.ErrNewer)
	}
	next, rows := *r, &piece{}
	source := sheet.open(s, &next, rows)
	for began := s.Engine.Now(); !next.ReadAll && rows.Len() < most.bytes && s.Engine.Now().Sub(began) < most.time; {
		if err := source.readPage(ctx); err != nil {
			return err
		}
	}
	if next.PieceBytes += int64(rows.Len()); next.PieceBytes > maxBytes {
		return payment.InvalidField("filters", "match over %d GB of rows; export a shorter time", maxBytes>>30)
	}
	var err error
	if next.ReadAll {
		next.Status, next.FileName = wire.ExportReady, next.fileName()
		next.Bytes, err = s.putFile(ctx, &next, source.headings, rows)
	} else {
		err = s.Files.Put(ctx, next.piecePath(next.Pieces), rows.sorted())
		next.Pieces++
	}
	if err == nil {
		*r = next
	}
	return err
}
