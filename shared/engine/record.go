package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"daozhang/shared/engine/table"
)

// Kind is a kind of stored item, whose document is a T.
type Kind[T any] struct {
	// Place gives a value's key and its positions in the indexes.
	Place   func(*T) table.Item
	Formats Formats
}

// Item is value as it is stored.
func (k Kind[T]) Item(value *T) table.Item {
	it := k.Place(value)
	it.Doc = Encode(value)
	it.Format = k.Formats.of(it.Doc)
	return it
}

// Decode reads an item's document.
func (k Kind[T]) Decode(it table.Item) (value T, err error) {
	err = decode(k.Formats, &it, it.Doc, &value)
	return value, err
}

// Get reads one item, or returns table.ErrNotFound. To change a record, Load it.
func (k Kind[T]) Get(ctx context.Context, store table.Store, key table.Key) (value T, _ error) {
	it, err := store.Get(ctx, key)
	if err != nil {
		return value, err
	}
	return k.Decode(it)
}

// GetWhole is Get for an item whose content is copied elsewhere. It refuses one that a later release has added to.
func (k Kind[T]) GetWhole(ctx context.Context, store table.Store, key table.Key) (value T, _ error) {
	it, err := store.Get(ctx, key)
	if err != nil {
		return value, err
	}
	lossy, err := decodeToRewrite(k.Formats, &it, it.Doc, &value)
	return value, errors.Join(err, lossy)
}

// GetAll reads those that exist, each once however often it is named.
func (k Kind[T]) GetAll(ctx context.Context, store table.Store, keys []table.Key) (values []T, _ error) {
	items, err := store.GetAll(ctx, keys)
	for _, key := range keys {
		if it, found := items[key]; found && err == nil {
			var value T
			value, err = k.Decode(it)
			values = append(values, value)
			delete(items, key)
		}
	}
	return values, err
}

// Load is Get for a record that tx may go on to Save. Of several keys, it reads the first that has a record.
func (k Kind[T]) Load(ctx context.Context, tx *Tx, keys ...table.Key) (value T, err error) {
	it, found := firstOf(tx.known, keys)
	if !found {
		if err = table.ErrNotFound; len(keys) > 1 || !slices.Contains(tx.readAhead, keys[0]) {
			it, _, err = GetFirst(ctx, tx.Engine.Store, keys)
		}
		if err != nil {
			for _, key := range keys {
				tx.remember(key, loaded{})
			}
			return value, err
		}
	}
	lossy, err := decodeToRewrite(k.Formats, &it, it.Doc, &value)
	tx.remember(it.Key, loaded{it.Version, lossy})
	return value, err
}

// ReadAhead reads in one call all that tx is about to Load.
func (tx *Tx) ReadAhead(ctx context.Context, keys ...table.Key) (err error) {
	tx.readAhead = keys
	tx.known, err = tx.Engine.Store.GetAll(ctx, keys)
	return err
}

// remember keeps the first reading of a record, even that there was none, since what is saved may rest on that one.
func (tx *Tx) remember(key table.Key, reading loaded) {
	if _, read := tx.loaded[key]; !read {
		tx.loaded[key] = reading
	}
}

// GetFirst reads the first of keys that has an item, or returns table.ErrNotFound. The same call reads any others.
func GetFirst(ctx context.Context, store table.Store, keys []table.Key, others ...table.Key) (table.Item, map[table.Key]table.Item, error) {
	if len(keys)+len(others) == 1 {
		it, err := store.Get(ctx, keys[0])
		return it, nil, err
	}
	items, err := store.GetAll(ctx, slices.Concat(keys, others))
	it, found := firstOf(items, keys)
	if err == nil && !found {
		err = table.ErrNotFound
	}
	return it, items, err
}

func firstOf(items map[table.Key]table.Item, keys []table.Key) (table.Item, bool) {
	for _, key := range keys {
		if it, found := items[key]; found {
			return it, true
		}
	}
	return table.Item{}, false
}

// Save stores a record, unless someone else has since tx loaded it. One that was not loaded must be new.
func (k Kind[T]) Save(tx *Tx, value *T) {
	it := k.Item(value)
	was := tx.loaded[it.Key]
	it.Version, tx.err = was.version+1, errors.Join(tx.err, was.lossy)
	tx.Write(table.Write{Item: it, If: table.NextVersion})
}

// Put stores an item that is derived from a record, and so is guarded by that record's version.
func (k Kind[T]) Put(tx *Tx, value *T) { tx.Write(table.Write{Item: k.Item(value)}) }

// Tx gathers what one decision leads to: records, derived items, and tasks to start and stop. All of it is stored, or none.
type Tx struct {
	Engine    *Engine
	loaded    map[table.Key]loaded
	known     map[table.Key]table.Item
	readAhead []table.Key
	writes    []table.Write
	started   []AnyTask
	after     []func()
	err       error
}

type loaded struct {
	version int
	lossy   error
}

// Update is the one way to change records. decide loads what it needs through tx and saves what it changes.
// On a conflict it is called again, so it must have no other effect.
func (e *Engine) Update(ctx context.Context, decide func(tx *Tx) error) error {
	return e.UpdateKnowing(ctx, nil, decide)
}

// UpdateKnowing is Update whose first try loads the known items without a read. They must have just been read,
// or else decide must be sure to change them, since only a write finds out that they are stale.
func (e *Engine) UpdateKnowing(ctx context.Context, known map[table.Key]table.Item, decide func(tx *Tx) error) error {
	return e.retry(ctx, func() error {
		tx := e.Begin()
		tx.known, known = known, nil
		if err := decide(tx); err != nil {
			return err
		}
		return tx.Commit(ctx)
	})
}

// Saved are the records as tx has left them.
func (tx *Tx) Saved() map[table.Key]table.Item {
	saved := map[table.Key]table.Item{}
	for _, write := range tx.writes {
		if write.If == table.NextVersion {
			saved[write.Key] = write.Item
		}
	}
	return saved
}

// Begin is for a decision that must not be repeated on a conflict. Others use Update.
func (e *Engine) Begin() *Tx { return &Tx{Engine: e, loaded: map[table.Key]loaded{}} }

// Write adds a write of any kind.
func (tx *Tx) Write(write table.Write) { tx.writes = append(tx.writes, write) }

// Start stores a task, in place of any with its id, and wakes it after the commit.
func (tx *Tx) Start(task AnyTask) {
	tx.Write(table.Write{Item: TaskItem(task)})
	tx.started = append(tx.started, task)
}

// Stop removes a task, if it is there.
func (tx *Tx) Stop(id TaskID) {
	tx.Write(table.Write{Item: table.Item{Key: id.Key()}, Op: table.Delete})
}

// After has do called once the commit has succeeded.
func (tx *Tx) After(do func()) { tx.after = append(tx.after, do) }

// Commit returns table.ErrConflict if a record has changed since it was loaded.
func (tx *Tx) Commit(ctx context.Context) error {
	if tx.err != nil || len(tx.writes) == 0 {
		return tx.err
	}
	if err := tx.Engine.Store.Write(ctx, tx.writes...); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	for _, do := range tx.after {
		do()
	}
	tx.Engine.Wake(ctx, tx.started...)
	return nil
}

// ErrDuplicate is an Add of something that is already stored.
var ErrDuplicate = errors.New("already stored")

// Add stores an item outside any transaction. One with the same key is left as it is, and ErrDuplicate is returned.
func Add(ctx context.Context, store table.Store, it table.Item) error {
	err := store.Write(ctx, table.Write{Item: it, If: table.Absent})
	if errors.Is(err, table.ErrConflict) {
		return ErrDuplicate
	}
	return err
}
