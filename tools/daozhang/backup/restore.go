package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"
)

const batchesAtOnce = 8

var errDiffers = errors.New("differs from the backup")

// Restore is a backup that is whole, and a stack that may take it.
type Restore struct {
	Manifest Manifest

	from     folder
	into     Stack
	progress progress
}

// Prepare reads the whole backup, and refuses a stack that is neither fresh nor part of the way through this same restore.
// It changes nothing.
func Prepare(ctx context.Context, dir string, into Stack) (*Restore, error) {
	manifest, id, err := folder(dir).verify()
	if err != nil {
		return nil, err
	}
	r := &Restore{Manifest: manifest, from: folder(dir), into: into, progress: progress{Backup: id}}
	switch begun, err := into.progress(ctx); {
	case err != nil:
		return nil, err
	case begun == nil:
		if err := into.requireFresh(ctx); err != nil {
			return nil, err
		}
	case begun.Backup != id:
		return nil, fmt.Errorf("stack %s holds part of another backup; finish that restore, or deploy a new stack", into.Name)
	default:
		r.progress = *begun
	}
	if into.Mark != manifest.Mark {
		return nil, fmt.Errorf("stack %s would take the backup's trades for another stack's; deploy it with the parameter Mark=%s (daozhang dev: --set Mark=%[2]s)", into.Name, manifest.Mark)
	}
	return r, nil
}

func (s Stack) requireFresh(ctx context.Context) error {
	used := func(what string) error {
		return fmt.Errorf("stack %s is not fresh: it holds %s; restore into a new stack", s.Name, what)
	}
	for _, table := range []string{s.Ledger, s.Inbox} {
		err := s.scan(ctx, table, func(it item) error {
			if it.showsUse() {
				return used(it.text("pk"))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.listKeys(ctx, used)
}

// Run copies everything in a dormant form, since the stack's sweep and stream are running. It then compares the stack
// with the backup, and only if they agree does it wake the unfinished work.
func (r *Restore) Run(ctx context.Context) error {
	steps := []func(context.Context) error{r.wakeWork, r.finish}
	if !r.progress.Checked {
		steps = append([]func(context.Context) error{r.copy, r.compare}, steps...)
	}
	for _, step := range steps {
		if err := step(ctx); errors.Is(err, errDiffers) {
			return fmt.Errorf("%w; no work was started. Restore into a new stack, and send it no traffic until that is done", err)
		} else if err != nil {
			return fmt.Errorf("the restore did not finish, and goes on if you run it again: %w", err)
		}
	}
	return nil
}

// inBatches passes on what choose makes of each of the backup's items, unless that is nil.
func (r *Restore) inBatches(ctx context.Context, choose func(item) item, each func(ctx context.Context, table string, batch []item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(batchesAtOnce)
	var readErr error
	for _, part := range []struct{ file, table string }{{ledgerName, r.into.Ledger}, {inboxName, r.into.Inbox}} {
		var batch []item
		send := func() {
			if full := batch; len(full) > 0 {
				group.Go(func() error { return each(ctx, part.table, full) })
			}
			batch = nil
		}
		readErr = readLines(r.from, part.file, func(it item) error {
			if chosen := choose(it); chosen != nil {
				if batch = append(batch, chosen); len(batch) == itemsPerRead {
					send()
				}
			}
			return ctx.Err()
		})
		if readErr != nil {
			break
		}
		send()
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

// copied leaves the settings for the end: with the backup's first day, the stack would begin to reconcile half a ledger.
func copied(it item) item {
	if it.isSetting() {
		return nil
	}
	return it.dormant()
}

// copy overwrites no item, so a second run loses nothing that was written after the first.
func (r *Restore) copy(ctx context.Context) error {
	if err := r.into.note(ctx, r.progress); err != nil {
		return err
	}
	if err := readLines(r.from, filesName, func(o object) error { return r.into.restoreObject(ctx, r.from, o) }); err != nil {
		return err
	}
	return r.inBatches(ctx, copied, func(ctx context.Context, table string, batch []item) error {
		missing, err := r.into.missing(ctx, table, batch)
		if err != nil {
			return err
		}
		return r.into.put(ctx, table, missing)
	})
}

// compare reads back every item and file, and counts the stack's items to find any that the backup does not have.
func (r *Restore) compare(ctx context.Context) error {
	extra := 0
	lasting := func(it item) item {
		if it.showsUse() {
			extra--
		}
		if it.expires() {
			return nil
		}
		return copied(it)
	}
	err := r.inBatches(ctx, lasting, func(ctx context.Context, table string, batch []item) error {
		missing, err := r.into.missing(ctx, table, batch)
		if err == nil && len(missing) > 0 {
			err = fmt.Errorf("table %s lacks item %s", table, missing[0].name())
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, table := range []string{r.into.Ledger, r.into.Inbox} {
		err := r.into.scan(ctx, table, func(it item) error {
			if it.showsUse() {
				extra++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if extra != 0 {
		return fmt.Errorf("the stack's count of items %w by %d", errDiffers, extra)
	}
	err = readLines(r.from, filesName, func(o object) error {
		sum, err := r.into.download(ctx, o.Key, io.Discard)
		if err == nil && sum != o.SHA256 {
			err = fmt.Errorf("file %s %w", o.Key, errDiffers)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.into.note(ctx, progress{Backup: r.progress.Backup, Checked: true})
}

func (r *Restore) wakeWork(ctx context.Context) error {
	listed := false
	heldBack := func(it item) item {
		listed = listed || it.is("lists")
		if it.isSetting() || it.triggers() != nil {
			return it
		}
		return nil
	}
	err := r.inBatches(ctx, heldBack, func(ctx context.Context, table string, batch []item) error {
		for _, it := range batch {
			write := r.into.wake
			if it.isSetting() {
				write = r.into.putSetting
			}
			if err := write(ctx, table, it); err != nil && !conditionFailed(err) {
				return fmt.Errorf("write %s: %w", it.name(), err)
			}
		}
		return nil
	})
	if err != nil || listed {
		return err
	}
	// The backup's release kept no lists. A stack that has no word of them adds its orders to them, as after an upgrade.
	return r.into.remove(ctx, singleKey("lists"))
}

// wake gives an item its triggers back, on condition that the stack has not done or moved its work since.
func (s Stack) wake(ctx context.Context, table string, it item) error {
	guard := "due_sk"
	if it.has("task_rev") {
		guard = "task_rev"
	}
	values := item{":was": it[guard]}
	var sets []string
	for _, name := range it.triggers() {
		values[":"+name], sets = it[name], append(sets, name+" = :"+name)
	}
	_, err := s.DynamoDB.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: &table, Key: it.key(), UpdateExpression: new("SET " + strings.Join(sets, ", ")),
		ConditionExpression: new(guard + " = :was"), ExpressionAttributeValues: values,
	})
	return err
}

// putSetting replaces the stack's own, except that the count of shards only rises: readers must cover both stacks' shards.
func (s Stack) putSetting(ctx context.Context, table string, it item) error {
	put := &dynamodb.PutItemInput{TableName: &table, Item: it}
	if it.is("shards") {
		put.ConditionExpression, put.ExpressionAttributeValues = new("attribute_not_exists(pk) OR doc_version < :shards"), item{":shards": it["doc_version"]}
	}
	_, err := s.DynamoDB.PutItem(ctx, put)
	return err
}

func (r *Restore) finish(ctx context.Context) error {
	return r.into.remove(ctx, progressKey())
}
