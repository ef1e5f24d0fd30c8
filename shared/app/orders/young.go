package orders

import (
	"context"
	"errors"
	"strings"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// withYoung is a store whose queries of the lists of orders also find those whose tasks are put off. Such an order has no place
// in a list yet, which spares two writes. It is among the retry queue's tasks, due a fixed time after its creation.
type withYoung struct {
	table.Store
	merchant payment.Merchant
	now      time.Time
}

func (s withYoung) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	// An order leaves the young for a list and never goes back, so one that moves between these two reads is still found.
	young, err := s.young(ctx, query)
	return errors.Join(err, each(young), s.Store.Query(ctx, query, each))
}

// young returns at least the first Limit of the young orders in the query's range, with the keys that they will have in a list.
func (s withYoung) young(ctx context.Context, query table.Query) (found []table.Item, _ error) {
	const clocksDifferBy, mostPerRead = time.Minute, 5000
	latest := s.now.Add(clocksDifferBy)
	if query.Through != "" && createdAt(query.Through).Before(latest) {
		latest = createdAt(query.Through)
	}
	due := table.Query{
		Index: table.Due, Partitions: []string{string(engine.RetryQueue)}, Sharded: true, Descending: query.Descending,
		Through: table.ByTime(latest.Add(tasksPutOffFor), "~"), Limit: query.Limit + 1,
	}
	if query.From != "" {
		due.From = table.ByTime(createdAt(query.From).Add(tasksPutOffFor))
	}
	for due.From <= due.Through {
		hits, err := engine.Collect(ctx, s.Store, due)
		if err != nil {
			return nil, err
		}
		for _, hit := range hits[:min(len(hits), due.Limit-1)] {
			at, task, _ := strings.Cut(hit.Due.Sort, "#")
			locator := engine.TaskID(task).Group()
			// The task of an order that release 0.2 stored does not name its merchant.
			if id := engine.TaskID(task); id != StoreTasks.ID(locator, string(s.merchant)) && id != StoreTasks.ID(locator) {
				continue
			}
			dueAt, _ := time.Parse(table.SortableTime, at) // the engine wrote it
			if hit.Due.Sort = listKey(dueAt.Add(-tasksPutOffFor), locator); query.From <= hit.Due.Sort && (query.Through == "" || hit.Due.Sort <= query.Through) {
				found = append(found, hit)
			}
		}
		if len(hits) < due.Limit || len(found) >= query.Limit {
			break
		}
		if next := hits[due.Limit-1].Due.Sort; due.Descending {
			due.Through = next
		} else {
			due.From = next
		}
		due.Limit = min(4*due.Limit, mostPerRead)
	}
	return found, nil
}
