package dynamo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/engine/table"
)

// Write implements table.Store. A single write goes without a transaction, which would double its cost.
func (s *Store) Write(ctx context.Context, writes ...table.Write) (err error) {
	if slices.ContainsFunc(writes, remembersShards) {
		if err := s.RememberShards(ctx); err != nil {
			return err
		}
	}
	steps := make([]types.TransactWriteItem, len(writes))
	for i := range writes {
		steps[i] = s.step(&writes[i])
	}
	switch {
	case len(steps) > 1:
		_, err = s.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: steps}, retryMore)
	case len(steps) == 1:
		err = s.writeOne(ctx, steps[0])
	}
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed || lostRace(err) {
		return table.ErrConflict
	}
	return err
}

func (s *Store) writeOne(ctx context.Context, step types.TransactWriteItem) (err error) {
	switch put, update, remove := step.Put, step.Update, step.Delete; {
	case put != nil:
		_, err = s.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: put.TableName, Item: put.Item, ConditionExpression: put.ConditionExpression, ExpressionAttributeValues: put.ExpressionAttributeValues,
		}, retryMore)
	case update != nil:
		_, err = s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
			TableName: update.TableName, Key: update.Key, UpdateExpression: update.UpdateExpression,
			ConditionExpression: update.ConditionExpression, ExpressionAttributeValues: update.ExpressionAttributeValues,
		}, retryMore)
	default:
		_, err = s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: remove.TableName, Key: remove.Key, ConditionExpression: remove.ConditionExpression, ExpressionAttributeValues: remove.ExpressionAttributeValues,
		}, retryMore)
	}
	return err
}

func (s *Store) step(w *table.Write) types.TransactWriteItem {
	name, stored, values := new(s.tables.name(w.Table)), s.encode(&w.Item), attributes{}
	condition := conditionOf(w, values)
	var update string
	if w.Op == table.SetTask || w.Op == table.ClaimTask {
		update = taskUpdate(w.Op, stored, values)
	}
	if len(values) == 0 {
		values = nil // DynamoDB refuses an empty map
	}
	switch w.Op {
	case table.Put:
		return types.TransactWriteItem{Put: &types.Put{TableName: name, Item: stored, ConditionExpression: condition, ExpressionAttributeValues: values}}
	case table.Delete:
		return types.TransactWriteItem{Delete: &types.Delete{TableName: name, Key: keyOf(w.Key), ConditionExpression: condition, ExpressionAttributeValues: values}}
	default:
		return types.TransactWriteItem{Update: &types.Update{TableName: name, Key: keyOf(w.Key), UpdateExpression: &update, ConditionExpression: condition, ExpressionAttributeValues: values}}
	}
}

func conditionOf(w *table.Write, values attributes) *string {
	switch {
	case w.If == table.Absent:
		return new("attribute_not_exists(" + attrPK + ")")
	case w.If == table.HasTask:
		return new("attribute_exists(" + attrTask + ")")
	case w.If == table.NextVersion && w.Version == 1:
		return new("attribute_not_exists(" + attrVersion + ")")
	case w.If == table.NextVersion:
		values.setNumber(":was", w.Version-1)
		return new(attrVersion + " = :was")
	case w.If == table.SameVersion:
		values.setNumber(":was", w.Version)
		return new(attrVersion + " = :was")
	case w.If != table.SameRevision:
		return nil
	}
	values.setText(":was", w.Was)
	if values.setText(":own", w.Revision); w.Revision == "" {
		return new(attrTaskRev + " = :was")
	}
	return new(attrTaskRev + " = :was OR " + attrTaskRev + " = :own")
}

func taskUpdate(op table.Op, stored, values attributes) string {
	names := []string{attrTask, attrTaskRev, attrListPK, attrListSK}
	if op == table.SetTask {
		names = append(names, attrDuePK, attrDueSK)
	}
	var set, remove, clauses []string
	for _, name := range names {
		if value := stored[name]; value != nil {
			set, values[":"+name] = append(set, name+" = :"+name), value
		} else {
			remove = append(remove, name)
		}
	}
	if set != nil {
		clauses = append(clauses, "SET "+strings.Join(set, ", "))
	}
	if remove != nil {
		clauses = append(clauses, "REMOVE "+strings.Join(remove, ", "))
	}
	return strings.Join(clauses, " ")
}

func retryMore(o *dynamodb.Options) { o.Retryer = writeRetryer{o.Retryer} }

// writeRetryer also retries two errors that the SDK takes as final: a transaction that was cancelled by a throttle,
// and a single write that met a transaction.
type writeRetryer struct{ aws.Retryer }

func (r writeRetryer) IsErrorRetryable(err error) bool {
	_, metTransaction := errors.AsType[*types.TransactionConflictException](err)
	return metTransaction || r.Retryer.IsErrorRetryable(err) || cancelledFor(err, "ThrottlingError", "ProvisionedThroughputExceeded") && !lostRace(err)
}

func lostRace(err error) bool {
	return cancelledFor(err, "ConditionalCheckFailed", "TransactionConflict")
}

func cancelledFor(err error, codes ...string) bool {
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	return ok && slices.ContainsFunc(cancelled.CancellationReasons, func(reason types.CancellationReason) bool {
		return slices.Contains(codes, aws.ToString(reason.Code))
	})
}

// Count adds one to a counter that expires, and returns its total. It tries once, since a repeat could count twice.
func (s *Store) Count(ctx context.Context, key table.Key, until time.Time) (int, error) {
	values := attributes{}
	values.setNumber(":one", 1)
	values.setNumber(":until", int(until.Unix()))
	out, err := s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: &s.tables.Ledger, Key: keyOf(key), ReturnValues: types.ReturnValueAllNew, ExpressionAttributeValues: values,
		UpdateExpression: new("SET " + attrFormat + " = :one, " + attrDeleteAfter + " = :until ADD " + attrCalls + " :one"),
	}, func(o *dynamodb.Options) { o.RetryMaxAttempts = 1 })
	if err != nil {
		return 0, err
	}
	return number(out.Attributes[attrCalls]), nil
}
