// Package dynamo is the engine's table on DynamoDB. docs/architecture.md describes its items.
package dynamo

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"daozhang/shared/engine/table"
	"daozhang/shared/support/cached"
)

const (
	parallelReads = 16
	maxKeysPerGet = 100
	// maxItemsPerPage is about what fits DynamoDB's own limit of 1 MB.
	maxItemsPerPage = 5000
	// DynamoDB refuses even to look for a key that is empty or longer than these.
	maxPartitionKeyBytes = 2048
	maxSortKeyBytes      = 1024
)

// Tables names the two tables, and says over how many keys a busy index is spread.
type Tables struct {
	Inbox, Ledger string
	Shards        int
}

func (t Tables) name(which table.Name) string {
	if which == table.Inbox {
		return t.Inbox
	}
	return t.Ledger
}

// Store implements table.Store.
type Store struct {
	client           *dynamodb.Client
	tables           Tables
	mostShards       *cached.Value[int]
	shardsRemembered atomic.Bool
}

var _ table.Store = (*Store)(nil)

// New returns a Store. It makes no call.
func New(client *dynamodb.Client, tables Tables, log *slog.Logger) *Store {
	s := &Store{client: client, tables: tables}
	s.mostShards = cached.New(time.Minute, log, s.readMostShards)
	return s
}

func possible(key table.Key) bool {
	return len(key.Partition) <= maxPartitionKeyBytes && key.Sort != "" && len(key.Sort) <= maxSortKeyBytes
}

// Get implements table.Store.
func (s *Store) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if !possible(key) {
		return table.Item{}, table.ErrNotFound
	}
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: new(s.tables.name(key.Table)), Key: keyOf(key), ConsistentRead: new(true)})
	switch {
	case err != nil:
		return table.Item{}, err
	case len(out.Item) == 0:
		return table.Item{}, table.ErrNotFound
	}
	return decode(key.Table, out.Item)
}

// GetAll implements table.Store.
func (s *Store) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	distinct := make(map[table.Key]bool, len(keys))
	for _, key := range keys {
		if possible(key) {
			distinct[key] = true
		}
	}
	items := make(map[table.Key]table.Item, len(distinct))
	var turn sync.Mutex
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for batch := range slices.Chunk(slices.Collect(maps.Keys(distinct)), maxKeysPerGet) {
		reads.Go(func() error {
			return s.getBatch(ctx, batch, func(it table.Item) {
				turn.Lock()
				defer turn.Unlock()
				items[it.Key] = it
			})
		})
	}
	return items, reads.Wait()
}

// getBatch asks again for what DynamoDB leaves unprocessed. Each answer covers at least one key, or is an error.
func (s *Store) getBatch(ctx context.Context, keys []table.Key, each func(table.Item)) error {
	wanted := map[string]types.KeysAndAttributes{}
	for _, key := range keys {
		name := s.tables.name(key.Table)
		wanted[name] = types.KeysAndAttributes{Keys: append(wanted[name].Keys, keyOf(key)), ConsistentRead: new(true)}
	}
	for range len(keys) {
		out, err := s.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: wanted})
		if err != nil {
			return err
		}
		for _, which := range []table.Name{table.Ledger, table.Inbox} {
			for _, found := range out.Responses[s.tables.name(which)] {
				it, err := decode(which, found)
				if err != nil {
					return err
				}
				each(it)
			}
		}
		if wanted = out.UnprocessedKeys; len(wanted) == 0 {
			return nil
		}
	}
	return errors.New("read a batch: the table is throttled")
}

// Query implements table.Store.
func (s *Store) Query(ctx context.Context, query table.Query, each func([]table.Item) error) (shardsErr error) {
	if query.Sharded {
		query.Partitions, shardsErr = s.allShards(ctx, query.Partitions)
	}
	if query.Tables == nil {
		query.Tables = []table.Name{table.Ledger}
	}
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for _, which := range query.Tables {
		for _, partition := range query.Partitions {
			if len(partition) <= maxPartitionKeyBytes {
				reads.Go(func() error { return s.queryPartition(ctx, which, partition, query, each) })
			}
		}
	}
	return errors.Join(shardsErr, reads.Wait())
}

// Scan implements table.Store.
func (s *Store) Scan(ctx context.Context, kind string, after table.Key, limit int) (found []table.Item, next table.Key, _ error) {
	in := &dynamodb.ScanInput{TableName: &s.tables.Ledger, ConsistentRead: new(true), Limit: new(int32(min(limit, maxItemsPerPage)))}
	if after != (table.Key{}) {
		in.ExclusiveStartKey = keyOf(after)
	}
	out, err := s.client.Scan(ctx, in)
	if err != nil {
		return nil, next, err
	}
	for _, stored := range out.Items {
		if text(stored[attrSK]) == kind {
			it, err := decode(table.Ledger, stored)
			if err != nil {
				return nil, next, err
			}
			found = append(found, it)
		}
	}
	return found, table.Key{Partition: text(out.LastEvaluatedKey[attrPK]), Sort: text(out.LastEvaluatedKey[attrSK])}, nil
}

var indexes = [...]struct{ name, pk, sk string }{
	table.Primary: {"", attrPK, attrSK}, table.Due: {"due", attrDuePK, attrDueSK}, table.List: {"list", attrListPK, attrListSK}, table.Day: {"day", attrDayPK, attrDaySK},
}

func (s *Store) queryPartition(ctx context.Context, which table.Name, partition string, query table.Query, each func([]table.Item) error) error {
	index, values := indexes[query.Index], attributes{}
	values.setText(":pk", partition)
	values.setText(":from", query.From)
	values.setText(":through", query.Through)
	condition := index.pk + " = :pk"
	switch {
	case query.From != "" && query.Through != "":
		condition += " AND " + index.sk + " BETWEEN :from AND :through"
	case query.From != "":
		condition += " AND " + index.sk + " >= :from"
	case query.Through != "":
		condition += " AND " + index.sk + " <= :through"
	}
	in := &dynamodb.QueryInput{TableName: new(s.tables.name(which)), ScanIndexForward: new(!query.Descending), KeyConditionExpression: &condition, ExpressionAttributeValues: values}
	if query.Index == table.Primary {
		in.ConsistentRead = new(true)
	} else {
		in.IndexName = &index.name
	}
	if query.DocsOnly {
		in.ProjectionExpression = new(attrFormat + ", " + attrDoc + ", " + attrPackedDoc)
	}
	for left := query.Limit; left > 0; {
		in.Limit = new(int32(min(left, maxItemsPerPage)))
		out, err := s.client.Query(ctx, in)
		if err != nil {
			return err
		}
		page := make([]table.Item, len(out.Items))
		for i, found := range out.Items {
			if page[i], err = decode(which, found); err != nil {
				return err
			}
		}
		if err := each(page); err != nil || len(out.LastEvaluatedKey) == 0 {
			return err
		}
		in.ExclusiveStartKey, left = out.LastEvaluatedKey, left-len(page)
	}
	return nil
}
