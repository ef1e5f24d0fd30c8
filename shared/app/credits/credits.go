// Package credits keeps users' prepaid balances. Each move is an entry, stored in one transaction with the balance.
package credits

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Credits is the use cases of credits.
type Credits struct {
	Engine *engine.Engine
	Cases  *cases.Cases
}

// AccountKey is where a balance is stored.
func AccountKey(account string) table.Key { return table.Single("credits", account) }

// Accounts is how a balance is stored.
var Accounts = engine.Kind[billing.Account]{Place: func(a *billing.Account) table.Item { return table.Item{Key: AccountKey(a.ID)} }}

// EntryKey is where an entry is stored.
func EntryKey(account string, kind billing.EntryKind, cause string) table.Key {
	return table.Single("credit", account, string(kind), cause)
}

func entryList(account string) string { return table.Join("credits", account) }

// Entries is how entries are stored. None is written twice.
var Entries = engine.Kind[billing.Entry]{Place: func(e *billing.Entry) table.Item {
	it := table.Item{Key: EntryKey(e.Account, e.Kind, e.Cause), List: table.Position{Partition: entryList(e.Account), Sort: fmt.Sprintf("%010d", e.Number)}}
	if e.Kind == billing.TopUp {
		it.Day = journal.PlaceOfGrant(e.Merchant, e.At, e.OrderNo)
	}
	return it
}}

// loadAccount gives a user who has never had credits an empty account.
func loadAccount(ctx context.Context, tx *engine.Tx, id string) (billing.Account, error) {
	account, err := Accounts.Load(ctx, tx, AccountKey(id))
	account.ID = id
	return account, engine.Ignore(err, table.ErrNotFound)
}

func save(tx *engine.Tx, account *billing.Account, entries ...*billing.Entry) {
	Accounts.Save(tx, account)
	for _, entry := range entries {
		tx.Write(table.Write{Item: Entries.Item(entry), If: table.Absent})
	}
}

// Balance is exact.
func (s *Credits) Balance(ctx context.Context, merchant payment.Merchant, userID string) (wire.Credits, error) {
	if err := payment.ValidateUserID(userID); err != nil {
		return wire.Credits{}, err
	}
	account, err := loadAccount(ctx, s.Engine.Begin(), billing.AccountID(merchant, userID))
	return wire.Credits{UserID: userID, Balance: account.Balance}, err
}

// List lists a user's entries, newest first. It can lag.
func (s *Credits) List(ctx context.Context, merchant payment.Merchant, userID string, request engine.PageRequest) (wire.List[wire.CreditEntry], error) {
	query := table.Query{Index: table.List, Partitions: []string{entryList(billing.AccountID(merchant, userID))}, Descending: true}
	page, err := engine.List(ctx, s.Engine.Store, query, request, Entries.Decode)
	return wire.ListOf(engine.Map(page, wire.CreditEntryOf)), err
}

// Move is a grant, a spend or a settlement, as the merchant asks for it.
type Move struct {
	Kind                  billing.EntryKind
	UserID, ID, Reference string
	Amount                int64
}

func (m Move) validate() error {
	if m.Kind == billing.Settle && m.Reference != "" {
		return payment.InvalidField("reference", "is the spend's, so a settlement takes none")
	}
	var err error
	if m.Kind != billing.Settle {
		err = payment.ValidateCredits("amount", m.Amount)
	}
	return cmp.Or(payment.ValidateUserID(m.UserID), billing.ValidateCause(m.ID, m.Reference), err)
}

// Move makes a move once, however often it is asked for. It takes one read and one write. If a person asks, it is audited.
func (s *Credits) Move(ctx context.Context, caller access.Caller, move Move) (shown wire.Credits, _ error) {
	if err := cmp.Or(caller.Require(access.Sellers), move.validate()); err != nil {
		return shown, err
	}
	id := billing.AccountID(caller.Merchant, move.UserID)
	own, spend := EntryKey(id, move.Kind, move.ID), EntryKey(id, billing.Spend, move.ID)
	decide := func(tx *engine.Tx) error {
		if err := tx.ReadAhead(ctx, AccountKey(id), own, spend); err != nil {
			return err
		}
		account, err := loadAccount(ctx, tx, id)
		entry, askErr := move.entry(ctx, tx, spend)
		if err = cmp.Or(err, askErr); err != nil {
			return err
		}
		first, err := Entries.Load(ctx, tx, own)
		switch {
		case err == nil && first.Number > account.Entries:
			// A read of several items is no snapshot, and this one saw the entry without its balance.
			return table.ErrConflict
		case err == nil:
			err, entry = entry.Repeats(first), first
		case errors.Is(err, table.ErrNotFound):
			entry.Actor, entry.At = caller.Actor, s.Engine.Now()
			if err = account.Post(&entry); err == nil {
				save(tx, &account, &entry)
			} else if _, late := Entries.Get(ctx, s.Engine.Store, own); late == nil {
				// The same read can see a balance that this very spend has lowered, and miss its entry.
				return table.ErrConflict
			} else if !errors.Is(late, table.ErrNotFound) {
				return late
			}
		}
		shown = wire.Credits{UserID: move.UserID, Balance: account.Balance, Entry: new(wire.CreditEntryOf(&entry))}
		return err
	}
	err := access.AuditStaff(ctx, s.Engine, caller, "credits."+string(move.Kind), move.ID, func() error { return s.Engine.Update(ctx, decide) })
	return shown, err
}

func (m Move) entry(ctx context.Context, tx *engine.Tx, spendKey table.Key) (billing.Entry, error) {
	entry := billing.Entry{Kind: m.Kind, Cause: m.ID, Amount: m.Amount, Reference: m.Reference}
	switch m.Kind {
	case billing.Spend:
		entry.Amount = -m.Amount
	case billing.Settle:
		spend, err := Entries.Load(ctx, tx, spendKey)
		if err != nil {
			return entry, engine.Missing(err, "spend", m.ID)
		}
		return spend.Settlement(m.Amount)
	default:
	}
	return entry, nil
}
