package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/tools/test/memstore"
)

var (
	slowCall         = fault("slow AWS call", 0.004)
	throttle         = fault("throttled AWS call", 0.006)
	crashBeforeWrite = fault("crash before a write", 0.004)
	crashAfterWrite  = fault("crash after a write", 0.004)
	writeAnswerLost  = fault("write succeeds and reports failure", 0.006)
	writeMeetsItself = fault("write succeeds and its retry reports a conflict", 0.006)
	writeLandsLate   = fault("write lands after its caller gave up", 0.002)
	falseConflict    = fault("transaction conflict", 0.03)
	staleIndex       = fault("stale index", 0.1)
	tornRead         = fault("one call reads its items at different moments", 0.05)

	lostRace      = path("commit loses a real race")
	lostClaim     = path("task write loses a real race")
	duplicateFact = path("fact already stored")
)

// reach is the way to any AWS service. Other work takes its turn meanwhile.
func (w *world) reach(ctx context.Context, down outage) error {
	latency := w.between(time.Millisecond, 20*time.Millisecond)
	if w.strikes(slowCall) {
		latency = w.between(100*time.Millisecond, 8*time.Second)
	}
	switch err := w.Pause(ctx, latency); {
	case err != nil:
		return err
	case w.suffers(down):
		return errUnavailable
	case w.strikes(throttle):
		return errThrottled
	}
	return nil
}

func (w *world) crash() error {
	w.running.process.crashed = true
	return errCrashed
}

func read[T any](ctx context.Context, w *world, step, subject string, do func() (T, error)) (value T, err error) {
	if err = w.reach(ctx, storeOutage); err == nil {
		value, err = do()
	}
	w.note(step, subject, outcome(err))
	return value, err
}

// write has every way to fail. repeated is what the write would answer if the SDK sent it a second time.
func (w *world) write(ctx context.Context, down outage, step, subject string, repeated error, do func() error) error {
	err := w.reach(ctx, down)
	switch {
	case err != nil:
	case w.strikes(crashBeforeWrite):
		err = w.crash()
	case w.strikes(writeLandsLate):
		w.outside(w.between(0, 10*time.Second), func() { w.note("late "+step, subject, outcome(do())) })
		err = errTimedOut
	default:
		switch err = do(); {
		case err != nil:
		case w.strikes(crashAfterWrite):
			err = w.crash()
		case w.strikes(writeAnswerLost):
			err = errAnswerLost
		case repeated != nil && w.strikes(writeMeetsItself):
			err = repeated
		}
	}
	w.note(step, subject, outcome(err))
	return err
}

// faultyStore is the store as the use cases see it.
type faultyStore struct {
	w *world
	// lastDue is what a stale due index still shows, by queue.
	lastDue map[string][]table.Item
}

func (s *faultyStore) Get(ctx context.Context, key table.Key) (table.Item, error) {
	return read(ctx, s.w, "get", subjectOf(key), func() (none table.Item, _ error) {
		if err := s.w.touch(key); err != nil {
			return none, err
		}
		return s.w.store.Get(ctx, key)
	})
}

// touch has the faults that strike a read for what it reads.
func (w *world) touch(keys ...table.Key) error {
	p := w.running.process
	switch {
	case !slices.ContainsFunc(keys, isWorkedOn):
	case p.function != &apiFunction && w.suffers(crashLoop):
		return w.crash()
	case w.suffers(ordersUnreadable):
		return errUnavailable
	}
	p.askedBreaker = p.askedBreaker || slices.ContainsFunc(keys, isBreaker)
	return nil
}

func subjectOf(key table.Key) string { return key.Partition + " " + key.Sort }

// GetAll is no snapshot: other work may take its turn between the items.
func (s *faultyStore) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	w := s.w
	return read(ctx, w, "get all", subjectOf(keys[0]), func() (map[table.Key]table.Item, error) {
		if err := w.touch(keys...); err != nil {
			return nil, err
		}
		if len(keys) == 1 || !w.strikes(tornRead) {
			return w.store.GetAll(ctx, keys)
		}
		cut := 1 + w.random.IntN(len(keys)-1)
		halves, first := [][]table.Key{keys[:cut], keys[cut:]}, w.random.IntN(2)
		found := must(w.store.GetAll(ctx, halves[first]))
		if err := w.Pause(ctx, w.between(time.Millisecond, 200*time.Millisecond)); err != nil {
			return nil, err
		}
		maps.Copy(found, must(w.store.GetAll(ctx, halves[1-first])))
		return found, nil
	})
}

// Query has the due index show what it did the last time, and the others lack some of their entries.
func (s *faultyStore) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	if len(query.Partitions) == 0 {
		return nil
	}
	w, first := s.w, query.Partitions[0]
	return errorOf(read(ctx, w, "query store", first, func() (none struct{}, err error) {
		if query.Index != table.Due {
			return none, w.store.Query(ctx, query, func(page []table.Item) error {
				return each(slices.DeleteFunc(page, func(entry table.Item) bool { return query.Index != table.Primary && w.watcher.lags(entry) }))
			})
		}
		if !w.strikes(staleIndex) {
			s.lastDue[first] = must(engine.Collect(ctx, w.store, query))
		}
		return none, each(s.lastDue[first])
	}))
}

func (s *faultyStore) Scan(ctx context.Context, kind string, after table.Key, limit int) (found []table.Item, next table.Key, err error) {
	found, err = read(ctx, s.w, "scan", kind, func() (found []table.Item, err error) {
		found, next, err = s.w.store.Scan(ctx, kind, after, limit)
		return found, err
	})
	return found, next, err
}

func (s *faultyStore) Write(ctx context.Context, writes ...table.Write) error {
	w, c := s.w, decode(writes)
	answered := w.watcher.watchWrite(&c, writes[0])
	transaction, revises := len(writes) > 1, writes[0].If == table.SameRevision
	var repeated error
	// SameRevision lets a write's repeat through, unless the first has deleted the item.
	if transaction || writes[0].If != table.Always && (!revises || writes[0].Op == table.Delete) {
		repeated = table.ErrConflict
	}
	return w.write(ctx, storeOutage, "write", subjectOf(writes[0].Key), repeated, func() error {
		if transaction && w.strikes(falseConflict) {
			return table.ErrConflict
		}
		err := w.store.Write(ctx, writes...)
		answered(err)
		switch {
		case !errors.Is(err, table.ErrConflict):
		case c.fact != nil:
			w.count(duplicateFact)
		case revises:
			w.count(lostClaim)
		case transaction || c.order != nil:
			w.count(lostRace)
		}
		return err
	})
}

// watcher is a suite's view of the store.
type watcher interface {
	// watchWrite sees a write as it is sent, and returns what is to see the store's answer. first is its first item.
	watchWrite(c *commit, first table.Write) (answered func(error))
	// lags decides whether an index lacks one of its entries.
	lags(entry table.Item) bool
}

func (w *world) watchWrite(c *commit, first table.Write) func(error) {
	// A write that is refused can still show that two merchants share a key.
	p, owner := w.running.process, w.ownerOf(c)
	turnedAway := p.askedBreaker && !p.sentWebhook
	return func(err error) {
		if w.watchShortcuts(p, c, first, err); err == nil && owner != nil {
			owner.watchCommit(c, p, turnedAway)
		}
	}
}

func (w *world) lags(table.Item) bool { return w.strikes(staleIndex) }

type faultyFiles struct {
	files memstore.Files
	w     *world
}

func (f *faultyFiles) Put(ctx context.Context, name string, content io.ReadSeeker) error {
	// The content may be a temporary file, which is gone by the time that a late write lands.
	must(content.Seek(0, io.SeekStart))
	sent := must(io.ReadAll(content))
	return f.w.write(ctx, storeOutage, "put file", name, nil, func() error { return f.files.Put(ctx, name, bytes.NewReader(sent)) })
}

func (f *faultyFiles) Open(ctx context.Context, name string, offset, length int) (io.ReadCloser, error) {
	return read(ctx, f.w, "open file", name, func() (io.ReadCloser, error) { return f.files.Open(ctx, name, offset, length) })
}
