package backup

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
)

// item is written as DynamoDB's own JSON, with its attributes sorted. docs/architecture.md describes them.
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

func (it item) keyIn(which table.Name) table.Key {
	return table.Key{Table: which, Partition: it.text("pk"), Sort: it.text("sk")}
}

func partitionOf(key table.Key) table.Key {
	return table.Key{Table: key.Table, Partition: key.Partition}
}

func (it item) kind() string {
	kind, _, _ := strings.Cut(it.text("pk"), "#")
	return kind
}

func (it item) is(kinds ...string) bool { return slices.Contains(kinds, it.kind()) }

// isRecord is an item that is changed under a version check.
func (it item) isRecord() bool { return it.has("doc_version") }

// versioned names one version of a record.
func (it item) versioned() string {
	if version, ok := it["doc_version"].(*types.AttributeValueMemberN); ok {
		return it.name() + " / " + version.Value
	}
	return it.name()
}

// decode takes any format, since only keys are read from the document.
func decode[T any](kind engine.Kind[T], it item) (T, error) {
	return kind.Decode(table.Item{Key: it.keyIn(table.Ledger), Doc: it.text("doc")})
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
