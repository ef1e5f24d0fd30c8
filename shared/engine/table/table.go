// Package table is the engine's port to the database: items, three indexes and conditional writes.
// It knows no kind of record. docs/architecture.md lists what is stored.
package table

import (
	"context"
	"errors"
	"strings"
	"time"
)

var (
	// ErrNotFound is a read of something that is not stored.
	ErrNotFound = errors.New("not found")
	// ErrConflict is a write that lost to another. Nothing was written: read again and decide again.
	ErrConflict = errors.New("changed by someone else")
)

// Store holds all state. A read by key or of the Primary index sees every finished write. The other indexes can lag.
type Store interface {
	// Get returns ErrNotFound if there is no such item.
	Get(ctx context.Context, key Key) (Item, error)
	// GetAll reads those of the items that exist. A key may be given more than once.
	GetAll(ctx context.Context, keys []Key) (map[Key]Item, error)
	// Query passes on each partition's items in order, a page at a time. It may call each from several goroutines.
	// A partition that fails stops no other.
	Query(ctx context.Context, query Query, each func([]Item) error) error
	// Scan reads up to limit items of the Ledger that follow after, in an order of its own, and returns those of one kind of Single.
	// It begins with the zero Key, and has ended when next is zero.
	Scan(ctx context.Context, kind string, after Key, limit int) (found []Item, next Key, _ error)
	// Write stores everything or nothing. It takes up to 100 writes, no two of one item, and returns ErrConflict if a condition fails.
	Write(ctx context.Context, writes ...Write) error
}

// Name is one of the two tables.
type Name int

// The Inbox holds facts, and is all that the function which faces the internet can write. The Ledger holds the rest.
const (
	Ledger Name = iota
	Inbox
)

// Key identifies an item.
type Key struct {
	Table           Name
	Partition, Sort string
}

// Join makes a key of its parts.
func Join(parts ...string) string { return strings.Join(parts, "#") }

// Single is the key of a ledger item that has its partition to itself.
func Single(kind string, parts ...string) Key {
	return Key{Ledger, Join(append([]string{kind}, parts...)...), kind}
}

// SortableTime has a fixed width, so that times sort as text.
const SortableTime = "2006-01-02T15:04:05.000Z"

// ByTime is a sort key. What follows the time makes it unique.
func ByTime(at time.Time, unique ...string) string {
	return Join(append([]string{at.UTC().Format(SortableTime)}, unique...)...)
}

// Position is an item's place in an index. The zero Position leaves it out.
type Position struct {
	Partition, Sort string
	// ShardBy spreads a busy partition over several, by a hash of this text. Once stored, the shard is part of Partition.
	ShardBy string
}

// StoredAs reports whether an item that was read with the position stored has this one.
func (p Position) StoredAs(stored Position) bool {
	return p.Sort == stored.Sort && (p.Partition == stored.Partition || p.ShardBy != "" && strings.HasPrefix(stored.Partition, Join(p.Partition, "")))
}

// Item holds a document, a task, or both.
type Item struct {
	Key
	// Format is the version of its kind's format that the item is in.
	Format int
	// Doc is JSON. Compress is for one that is written once, and saves write units if it is large.
	Doc      string
	Compress bool
	// Version counts the writes of a record.
	Version int
	// Request is JSON that describes the notification whose bytes are Body.
	Request string
	Body    []byte
	// Task is JSON, and Revision changes with every write of it.
	Task, Revision string
	Due, List, Day Position
	DeleteAfter    time.Time
	// Newer is set by a read that meets attributes which this release does not know.
	Newer bool
}

// Index is the order in which a query reads. Due and List give only an item's Key and its Position there.
type Index int

// The indexes. Only the Ledger has Day.
const (
	Primary Index = iota
	Due
	List
	Day
)

// In is the item's place in an index.
func (it *Item) In(index Index) Position {
	return [...]Position{Primary: {Partition: it.Partition, Sort: it.Sort}, Due: it.Due, List: it.List, Day: it.Day}[index]
}

// Query reads partitions of an index.
type Query struct {
	Index Index
	// Tables are just the Ledger if there are none.
	Tables     []Name
	Partitions []string
	// Sharded reads every shard of each partition.
	Sharded bool
	// From and Through are the least and the greatest sort key, unless they are empty.
	From, Through string
	Descending    bool
	// Limit applies to each shard of each partition.
	Limit int
	// DocsOnly gives only each item's Format and Doc, which takes less CPU and no fewer read units. It is for Primary and Day.
	DocsOnly bool
}

// Write is one step of a transaction.
type Write struct {
	Item
	Op Op
	If Condition
	// Was is the revision that SameRevision expects.
	Was string
}

// Op is what a Write does.
type Op int

const (
	// Put replaces the whole item.
	Put Op = iota
	// SetTask replaces Task, Revision, Due and List, and leaves the rest of the item.
	SetTask
	// ClaimTask is SetTask that also leaves Due.
	ClaimTask
	// Delete removes the item, if it is there.
	Delete
)

// Condition is what must hold of the stored item.
type Condition int

const (
	// Always holds.
	Always Condition = iota
	// Absent holds if there is no item.
	Absent
	// NextVersion holds if the stored Version is one less than the write's. No item has version zero.
	NextVersion
	// SameRevision holds if the stored Revision is Was, or is the write's own, so that the repeat of a write that landed succeeds.
	SameRevision
	// HasTask holds if the item has a task.
	HasTask
	// SameVersion holds if the stored Version is the write's. It is for moving a record in an index, which is no change to it.
	SameVersion
)
