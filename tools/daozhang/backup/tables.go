package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/engine/table"
)

const (
	itemsPerPage  = 1000
	itemsPerRead  = 100
	itemsPerWrite = 25
	// A throttled batch is tried for about three minutes, while an on-demand table grows.
	batchTries = 40
)

func (s Stack) scan(ctx context.Context, table string, each func(item) error) error {
	pages := dynamodb.NewScanPaginator(s.DynamoDB, &dynamodb.ScanInput{TableName: &table, ConsistentRead: new(true), Limit: new(int32(itemsPerPage))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("scan %s: %w", table, err)
		}
		for _, it := range page.Items {
			if err := each(it); err != nil {
				return err
			}
		}
	}
	return nil
}

// query reads one item, or a whole partition if the key has no Sort.
func (s Stack) query(ctx context.Context, key table.Key) (found []item, _ error) {
	in := &dynamodb.QueryInput{
		TableName: &s.Ledger, ConsistentRead: new(true), KeyConditionExpression: new("pk = :pk"), ExpressionAttributeValues: item{":pk": textValue(key.Partition)},
	}
	if key.Table == table.Inbox {
		in.TableName = &s.Inbox
	}
	if key.Sort != "" {
		in.KeyConditionExpression, in.ExpressionAttributeValues[":sk"] = new("pk = :pk AND sk = :sk"), textValue(key.Sort)
	}
	for pages := dynamodb.NewQueryPaginator(s.DynamoDB, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("query %s: %w", *in.TableName, err)
		}
		for _, it := range page.Items {
			found = append(found, it)
		}
	}
	return found, nil
}

// untilProcessed repeats a batch call, of which DynamoDB may leave a part undone.
func untilProcessed(ctx context.Context, table string, call func() (left int, _ error)) error {
	for try := range batchTries {
		if left, err := call(); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		} else if left == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(50*time.Millisecond<<min(try, 10), 5*time.Second)):
		}
	}
	return fmt.Errorf("table %s stayed throttled", table)
}

// missing returns those of the items that the table lacks. It fails if the table has one with other content.
func (s Stack) missing(ctx context.Context, table string, items []item) ([]item, error) {
	wanted, keys := map[string]item{}, types.KeysAndAttributes{ConsistentRead: new(true)}
	for _, it := range items {
		wanted[it.name()], keys.Keys = it, append(keys.Keys, it.key())
	}
	request := map[string]types.KeysAndAttributes{table: keys}
	err := untilProcessed(ctx, table, func() (int, error) {
		out, err := s.DynamoDB.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: request})
		if err != nil {
			return 0, err
		}
		for _, stored := range out.Responses[table] {
			name := item(stored).name()
			if !wanted[name].equal(stored) {
				return 0, fmt.Errorf("item %s %w", name, errDiffers)
			}
			delete(wanted, name)
		}
		request = out.UnprocessedKeys
		return len(request), nil
	})
	return slices.Collect(maps.Values(wanted)), err
}

func (s Stack) remove(ctx context.Context, key item) error {
	_, err := s.DynamoDB.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &s.Ledger, Key: key})
	return err
}

func (s Stack) put(ctx context.Context, table string, items []item) error {
	for batch := range slices.Chunk(items, itemsPerWrite) {
		request := map[string][]types.WriteRequest{}
		for _, it := range batch {
			request[table] = append(request[table], types.WriteRequest{PutRequest: &types.PutRequest{Item: it}})
		}
		err := untilProcessed(ctx, table, func() (int, error) {
			out, err := s.DynamoDB.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{RequestItems: request})
			if err != nil {
				return 0, err
			}
			request = out.UnprocessedItems
			return len(request), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
