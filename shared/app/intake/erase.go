package intake

import (
	"context"
	"fmt"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// IDsOf are the ids under which a fact can be stored. Release 0.1 put no locator in one.
func IDsOf(fact payment.Fact) []engine.TaskID {
	return []engine.TaskID{FactID(fact), ApplyTask.ID(fact.Key())}
}

// Erase removes the notification and the payer from those of the facts that exist. The rest of each stays,
// so a later copy of its news is still a duplicate and is not stored.
func Erase(ctx context.Context, e *engine.Engine, ids []engine.TaskID) error {
	keys := make([]table.Key, len(ids))
	for i, id := range ids {
		keys[i] = id.Key()
	}
	stored, err := e.Store.GetAll(ctx, keys)
	for _, key := range keys {
		if _, found := stored[key]; found && err == nil {
			delete(stored, key)
			err = e.Update(ctx, func(tx *engine.Tx) error { return eraseFact(ctx, tx, key) })
		}
	}
	return err
}

func eraseFact(ctx context.Context, tx *engine.Tx, key table.Key) error {
	it, err := tx.Engine.Store.Get(ctx, key)
	if err != nil {
		return err
	}
	fact, err := facts.Decode(it)
	if err != nil {
		return err
	}
	erased := table.Write{Item: it}
	erased.Request, erased.Body = "", nil
	if paid := fact.Paid(); paid != nil {
		fact.News = paid.Erased()
		erased.Doc = engine.Encode(fact)
	}
	switch {
	case it.Request == "" && erased.Doc == it.Doc:
		return nil
	case it.Newer:
		return fmt.Errorf("fact %s was %w: it has an unknown attribute", it.Sort, engine.ErrNewer)
	case it.Task != "":
		// The fact may be marked as applied meanwhile, and must not get its task back.
		erased.If, erased.Was = table.SameRevision, it.Revision
	}
	tx.Write(erased)
	return nil
}
