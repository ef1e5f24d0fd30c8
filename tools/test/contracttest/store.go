package contracttest

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"daozhang/shared/engine/table"
)

// StoreRig is one empty store. Its indexes must not lag.
type StoreRig struct {
	table.Store
	// Reopen starts another instance on the same data, with that many index shards.
	Reopen func(shards int) table.Store
}

// Store checks table.Store.
func Store(t *testing.T, backend Backend[StoreRig]) {
	backend.keeps(t, []promise[StoreRig]{
		{"what was never stored is not found, whatever its name", nothingIsFound},
		{"an item is kept byte for byte, however large", itemsAreKept},
		{"the tables are apart, and one read spans both", manyAreRead},
		{"a condition decides its own write and the whole transaction", conditionsDecide},
		{"a task is written without the rest of its item", tasksAreWrittenAlone},
		{"one of many racing writers wins", oneRacerWins},
		{"every index gives a range in either order", rangesAreQueried},
		{"an item moves in its indexes, and leaves them", itemsMove},
		{"the limit is for each shard, and changing their count strands nothing", shardsAreAllRead},
		{"pages merge partitions and tables", listsArePaged},
		{"a scan finds each item of a kind once, and a record moves only at its version", ledgerIsScanned},
		{"a page may hold more than a hundred items", longPage},
		{"a cursor that no page gave is refused", badCursors},
	})
}

func key(name string) table.Key { return table.Single("thing", name) }

func (s StoreRig) put(t *testing.T, items ...table.Item) {
	t.Helper()
	writes := make([]table.Write, len(items))
	for i, it := range items {
		writes[i].Item = it
	}
	gives(t, s.Write(t.Context(), writes...), nil)
}

// holds checks that exactly the items in want are stored under keys.
func (s StoreRig) holds(t *testing.T, keys []table.Key, want ...table.Item) {
	t.Helper()
	byKey := map[table.Key]table.Item{}
	for _, it := range want {
		it.Format, it.Compress = max(it.Format, 1), false
		byKey[it.Key] = it
	}
	of(s.GetAll(t.Context(), keys)).is(t, byKey)
}

func nothingIsFound(t *testing.T, s StoreRig) {
	gives(t, s.Write(t.Context()), nil)
	s.holds(t, nil)
	for _, name := range []string{"unknown", "", "a#b", strings.Repeat("长", 1000)} {
		for _, k := range []table.Key{key(name), {Table: table.Inbox, Partition: "fact", Sort: name}} {
			of(s.Get(t.Context(), k)).fails(t, table.ErrNotFound)
			s.holds(t, []table.Key{k})
		}
		for index := table.Primary; index <= table.Day; index++ {
			same(t, sortKeys(t, s, table.Query{Index: index, Partitions: []string{"list#" + name}}), nil)
		}
	}
}

func itemsAreKept(t *testing.T, s StoreRig) {
	const text = "{ \"b\" :\r\n\"支付 <&>\u2028\", \"a\":1.50, \"n\":9007199254740993 }"
	large := `"` + strings.Repeat("<到账>&", 32<<10) + `"`
	items := []table.Item{
		{
			Format: 7, Doc: text, Version: 3, Task: text, Revision: "r", DeleteAfter: time.Date(2100, 1, 2, 3, 4, 5, 0, time.UTC),
			Due: at("due", 1), List: at("list", 2), Day: at("day", 3),
		},
		{Format: 1}, {Format: 1, Doc: large}, {Format: 1, Doc: large, Compress: true}, {Format: 1, Doc: text, Compress: true},
	}
	for _, body := range []string{"", text, "\xff\x00\xfe", strings.Repeat("\x01\"<\xff", 64<<10)} {
		items = append(items, table.Item{Format: 1, Request: "{}", Body: []byte(body)})
	}
	// Each replaces the one before it whole.
	for _, it := range items {
		it.Key = key("用户#1")
		s.put(t, it)
		it.Compress = false
		of(s.Get(t.Context(), it.Key)).is(t, it)
	}
}

func manyAreRead(t *testing.T, s StoreRig) {
	keys, items := []table.Key{key("absent")}, make([]table.Item, 120)
	for n := range items {
		items[n] = table.Item{Key: key(fmt.Sprint(n / 2)), Version: n + 1}
		items[n].Table = table.Name(n % 2)
		keys = append(keys, items[n].Key, items[0].Key)
	}
	s.put(t, items[:100]...)
	s.put(t, items[100:]...)
	s.holds(t, keys, items...)
}

func conditionsDecide(t *testing.T, s StoreRig) {
	var (
		record, unversioned = &table.Item{Doc: "1", Version: 2}, &table.Item{Doc: "1"}
		task                = &table.Item{Task: "1", Revision: "old"}
		version             = func(n int) table.Write { return table.Write{Item: table.Item{Version: n}, If: table.NextVersion} }
		revise              = func(op table.Op, was, own string) table.Write {
			return table.Write{Item: table.Item{Revision: own}, Op: op, If: table.SameRevision, Was: was}
		}
		endTask = table.Write{Op: table.SetTask, If: table.HasTask}
	)
	for name, c := range map[string]struct {
		stored *table.Item
		write  table.Write
		want   error
	}{
		"adding":                        {nil, table.Write{If: table.Absent}, nil},
		"adding again":                  {unversioned, table.Write{If: table.Absent}, table.ErrConflict},
		"deleting nothing":              {nil, table.Write{Op: table.Delete}, nil},
		"the first version":             {nil, version(1), nil},
		"the first of an unversioned":   {unversioned, version(1), nil},
		"the first version again":       {record, version(1), table.ErrConflict},
		"the same version":              {record, version(2), table.ErrConflict},
		"the next version":              {record, version(3), nil},
		"a skipped version":             {record, version(4), table.ErrConflict},
		"a second version of nothing":   {nil, version(2), table.ErrConflict},
		"the revision that was read":    {task, revise(table.SetTask, "old", "new"), nil},
		"a repeat of a landed revision": {task, revise(table.ClaimTask, "older", "old"), nil},
		"a stale revision":              {task, revise(table.ClaimTask, "older", "new"), table.ErrConflict},
		"revising a deleted task":       {nil, revise(table.SetTask, "old", "new"), table.ErrConflict},
		"revising an ended task":        {record, revise(table.SetTask, "old", "new"), table.ErrConflict},
		"deleting the revision read":    {task, revise(table.Delete, "old", ""), nil},
		"deleting a stale revision":     {task, revise(table.Delete, "older", ""), table.ErrConflict},
		"ending a task":                 {task, endTask, nil},
		"ending an ended task":          {record, endTask, table.ErrConflict},
		"ending no item's task":         {nil, endTask, table.ErrConflict},
	} {
		t.Log(name)
		for _, alone := range []bool{true, false} {
			id := fmt.Sprint(name, alone)
			added, deleted := table.Item{Key: key(id + " added")}, table.Item{Key: key(id + " deleted")}
			c.write.Key, added.Table = key(id), table.Inbox
			before := []table.Item{deleted}
			if c.stored != nil {
				before = append(before, *c.stored)
				before[1].Key = c.write.Key
			}
			s.put(t, before...)
			writes := []table.Write{c.write}
			if !alone {
				writes = []table.Write{{Item: added}, c.write, {Item: deleted, Op: table.Delete}}
			}
			gives(t, s.Write(t.Context(), writes...), c.want)
			if others := []table.Key{added.Key, deleted.Key}; c.want != nil {
				s.holds(t, append(others, c.write.Key), before...)
			} else if !alone {
				s.holds(t, others, added)
			}
		}
	}
}

func tasksAreWrittenAlone(t *testing.T, s StoreRig) {
	want := table.Item{Key: key("fact"), Format: 2, Doc: "{}", Request: "{}", Body: []byte("\xff"), Task: "1", Revision: "1", Due: at("due", 1)}
	want.Table = table.Inbox
	s.put(t, want)
	write := func(op table.Op, it table.Item) {
		t.Helper()
		it.Key = want.Key
		gives(t, s.Write(t.Context(), table.Write{Item: it, Op: op}), nil)
		want.Task, want.Revision, want.List = it.Task, it.Revision, it.List
		s.holds(t, []table.Key{want.Key}, want)
	}
	write(table.ClaimTask, table.Item{Task: "2", Revision: "2", Due: at("due", 2)})
	want.Due = at("due", 3)
	write(table.SetTask, table.Item{Task: "3", Revision: "3", Due: want.Due, List: at("dead", 3)})
	want.Due = table.Position{}
	write(table.SetTask, table.Item{})
}

func oneRacerWins(t *testing.T, s StoreRig) {
	race := func(write func(racer string) []table.Write) (winner string) {
		t.Helper()
		outcomes := make([]error, 8)
		var racing sync.WaitGroup
		for i := range outcomes {
			racing.Go(func() { outcomes[i] = s.Write(t.Context(), write(fmt.Sprint(i))...) })
		}
		racing.Wait()
		for i, err := range outcomes {
			if err == nil && winner == "" {
				winner = fmt.Sprint(i)
			} else {
				gives(t, err, table.ErrConflict)
			}
		}
		return winner
	}
	task := func(revision string) table.Item { return table.Item{Key: key("task"), Task: "{}", Revision: revision} }
	added := race(func(racer string) []table.Write { return []table.Write{{Item: task(racer), If: table.Absent}} })
	claimed := race(func(racer string) []table.Write {
		return []table.Write{{Item: task("claim" + racer), Op: table.ClaimTask, If: table.SameRevision, Was: added}}
	})
	s.holds(t, []table.Key{key("task")}, task("claim"+claimed))
	for version := 1; version <= 2; version++ {
		writes := func(racer string) []table.Write {
			return []table.Write{{Item: table.Item{Key: key("record"), Doc: racer, Version: version}, If: table.NextVersion}, {Item: table.Item{Key: key("derived"), Doc: racer}}}
		}
		won := writes(race(writes))
		s.holds(t, []table.Key{key("record"), key("derived")}, won[0].Item, won[1].Item)
	}
}
