package engine_test

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/tools/test/memstore"
)

var renewal = engine.DefineTask[engine.Task](engine.TaskSpec{Name: "renewal", Queue: engine.BillingQueue})

// backlog is a table whose every shard has more renewals due than any query asks for.
type backlog struct {
	table.Store
	shards, read int
	due          time.Time
}

func (b *backlog) Query(_ context.Context, query table.Query, each func([]table.Item) error) error {
	if query.Partitions[0] != string(engine.BillingQueue) {
		return nil
	}
	page := make([]table.Item, b.shards*query.Limit)
	for i := range page {
		page[i].Due = renewal.ID(strconv.Itoa(i)).DueAt(b.due)
	}
	b.read += len(page)
	return each(page)
}

type startsBySecond map[time.Duration]int

func (s startsBySecond) Send(_ context.Context, _ engine.Queue, wakes []engine.Wake) error {
	for _, wake := range wakes {
		s[wake.Delay]++
	}
	return nil
}

func TestASweepStartsABacklogOfRenewalsEvenlyOverAMinute(t *testing.T) {
	const want = engine.RenewalsPerSweep
	for _, shards := range []int{1, 4, 64} {
		e, starts := newEngine(), startsBySecond{}
		store := &backlog{shards: shards, due: e.Now().Add(10 * time.Second)}
		e.Store, e.Queues = store, starts
		gives(t, e.Sweep(t.Context(), memstore.NewQueues(e.Now)), nil)
		seconds, perSecond := slices.Sorted(maps.Keys(starts)), slices.Sorted(maps.Values(starts))
		if len(seconds) != 60 || seconds[0] != 10*time.Second || perSecond[0] < want/61 || perSecond[59] > want/59 || store.read > 2*want {
			t.Errorf("%d shards: read %d tasks and started %v, want %d in a minute", shards, store.read, starts, want)
		}
	}
}
