package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/engine"
)

// item is written as DynamoDB's own JSON, with its attributes sorted. docs/storage.md describes them.
type item map[string]types.AttributeValue

func (it item) MarshalJSON() (_ []byte, err error) {
	encoded := make(map[string]json.RawMessage, len(it))
	for name, value := range it {
		if encoded[name], err = attributevalue.MarshalJSON(value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(encoded)
}

func (it *item) UnmarshalJSON(text []byte) (err error) {
	*it, err = attributevalue.UnmarshalMapJSON(text)
	return err
}

func textValue(text string) types.AttributeValue { return &types.AttributeValueMemberS{Value: text} }

func singleKey(kind string) item { return item{"pk": textValue(kind), "sk": textValue(kind)} }

func (it item) text(name string) string {
	if value, ok := it[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

func (it item) has(name string) bool { return it[name] != nil }
func (it item) key() item            { return item{"pk": it["pk"], "sk": it["sk"]} }
func (it item) name() string         { return it.text("pk") + " / " + it.text("sk") }

func (it item) is(kinds ...string) bool {
	kind, _, _ := strings.Cut(it.text("pk"), "#")
	return slices.Contains(kinds, kind)
}

// leftOut items mean nothing to another stack. A download and its task are among them, since its files are not copied.
func (it item) leftOut() bool {
	return it.is("signin", "watch", "calls", "export", progressKind) || it.is("task") && strings.HasPrefix(it.text("sk"), "export_")
}

// expires is an item that DynamoDB may delete at any time, so no comparison counts on it.
func (it item) expires() bool { return it.has("delete_after") }

// isSetting is an item that every stack writes for itself, with no traffic.
func (it item) isSetting() bool { return it.is("shards", "first-day", "certificates", "lists") }

// showsUse is an item that a stack which has only been deployed and set up does not have.
func (it item) showsUse() bool {
	return !it.leftOut() && !it.expires() && !it.isSetting() && !it.is("audit")
}

func (it item) equal(other item) bool {
	mine, err := it.MarshalJSON()
	theirs, otherErr := other.MarshalJSON()
	return err == nil && otherErr == nil && bytes.Equal(mine, theirs)
}

// triggers are the attributes that set a stack to work on an item. The sweep goes by a due_pk that names a queue, and
// the stream applies any new fact that has a task.
func (it item) triggers() (names []string) {
	if queue, _, _ := strings.Cut(it.text("due_pk"), "#"); slices.Contains(engine.AllQueues, engine.Queue(queue)) {
		names = append(names, "due_pk")
	}
	if it.is("fact") && it.has("task_doc") {
		names = append(names, "task_doc")
	}
	return names
}

// dormant is the item without its triggers.
func (it item) dormant() item {
	dormant := maps.Clone(it)
	for _, name := range it.triggers() {
		delete(dormant, name)
	}
	return dormant
}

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
