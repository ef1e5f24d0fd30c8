package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

const progressKind = "restore"

// progress is in the ledger from the start of a restore to its end, so that the same restore can be run again.
type progress struct {
	Backup string `json:"backup"`
	// Checked means that the stack agreed with the backup. From then on its work may have begun, and it may differ.
	Checked bool `json:"checked"`
}

func progressKey() item { return singleKey(progressKind) }

// Restoring reports a restore that has begun and not finished.
func (s Stack) Restoring(ctx context.Context) (bool, error) {
	p, err := s.progress(ctx)
	return p != nil, err
}

func (s Stack) progress(ctx context.Context) (p *progress, _ error) {
	out, err := s.DynamoDB.GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.Ledger, Key: progressKey(), ConsistentRead: new(true)})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Ledger, err)
	}
	if len(out.Item) == 0 {
		return nil, nil
	}
	err = json.Unmarshal([]byte(item(out.Item).text("doc")), &p)
	return p, err
}

// note fails if the restore of another backup got there first.
func (s Stack) note(ctx context.Context, p progress) error {
	begun, _ := json.Marshal(progress{Backup: p.Backup}) // neither can fail
	doc, _ := json.Marshal(p)
	it := progressKey()
	it["doc"] = textValue(string(doc))
	_, err := s.DynamoDB.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &s.Ledger, Item: it, ConditionExpression: new("attribute_not_exists(pk) OR doc = :begun OR doc = :doc"),
		ExpressionAttributeValues: item{":begun": textValue(string(begun)), ":doc": it["doc"]},
	})
	if conditionFailed(err) {
		return errors.New("another restore into this stack is running")
	}
	return err
}

func conditionFailed(err error) bool {
	_, failed := errors.AsType[*types.ConditionalCheckFailedException](err)
	return failed
}
