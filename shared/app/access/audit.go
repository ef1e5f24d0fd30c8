package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

func auditLog(merchant payment.Merchant) engine.Kind[wire.AuditEntry] {
	return engine.Kind[wire.AuditEntry]{Place: func(entry *wire.AuditEntry) table.Item {
		return table.Item{Key: table.Key{Partition: auditPartition(merchant), Sort: table.ByTime(entry.At, entry.ID)}}
	}}
}

func auditPartition(merchant payment.Merchant) string { return table.Join("audit", string(merchant)) }

// Audit writes an entry, takes the action, and adds what came of it. If the entry cannot be written, the action is not taken.
func Audit(ctx context.Context, e *engine.Engine, caller Caller, action, subject string, act func() error) error {
	entry := wire.AuditEntry{
		ID: "aud_" + e.NewID(), At: e.Now(), Actor: caller.Actor, Action: action, Outcome: wire.AuditUnknown,
		Subject: fmt.Sprintf("%.*s", engine.MaxMessageLength, subject), RequestID: telemetry.From(ctx).Request,
	}
	put := func() error { return e.Store.Write(ctx, table.Write{Item: auditLog(caller.Merchant).Item(&entry)}) }
	if err := put(); err != nil {
		return fmt.Errorf("write the audit entry: %w", err)
	}
	outcome := act()
	switch refusal, ok := errors.AsType[*payment.Error](outcome); {
	case outcome == nil:
		entry.Outcome = wire.AuditDone
	case ok && refusal.Kind != payment.Unavailable:
		entry.Outcome, entry.Refusal = wire.AuditRefused, fmt.Sprintf("%.*s", engine.MaxMessageLength, refusal.Message)
	default:
		// An action that failed may still have taken effect.
		return outcome
	}
	if err := put(); err != nil {
		e.Log.WarnContext(ctx, "the audit entry's outcome stays unknown", telemetry.Error(err))
	}
	return outcome
}

// AuditStaff is Audit for work that is routine when it comes from a merchant's key, which is a program's.
func AuditStaff(ctx context.Context, e *engine.Engine, caller Caller, action, subject string, act func() error) error {
	if caller.Role == Merchant {
		return act()
	}
	return Audit(ctx, e, caller, action, subject, act)
}

// AuditFilter narrows the audit log. Empty fields match all.
type AuditFilter struct {
	Actor  payment.Actor
	Action string
	// Subject is the whole of an entry's subject, or one word of it, such as an order's number or a refund's.
	Subject string
	Outcome wire.AuditOutcome
}

func (f AuditFilter) matches(entry *wire.AuditEntry) bool {
	return cmp.Or(f.Actor, entry.Actor) == entry.Actor && cmp.Or(f.Action, entry.Action) == entry.Action && cmp.Or(f.Outcome, entry.Outcome) == entry.Outcome &&
		(cmp.Or(f.Subject, entry.Subject) == entry.Subject || slices.Contains(strings.Fields(entry.Subject), f.Subject))
}

// A filtered page ends early, with a cursor, once it has looked at this many entries.
const (
	entriesPerRead = 500
	readsPerPage   = 10
)

// AuditEntries lists the audit log, newest first.
func AuditEntries(ctx context.Context, store table.Store, caller Caller, filter AuditFilter, request engine.PageRequest) (none wire.List[wire.AuditEntry], _ error) {
	if err := caller.Require(Staff); err != nil {
		return none, err
	}
	if !slices.Contains([]wire.AuditOutcome{"", wire.AuditDone, wire.AuditRefused, wire.AuditUnknown}, filter.Outcome) {
		return none, payment.InvalidField("outcome", "must be done, refused or unknown")
	}
	query, read := table.Query{Partitions: []string{auditPartition(caller.Merchant)}, Descending: true}, request
	if filter != (AuditFilter{}) {
		read.Limit = entriesPerRead
	}
	var found []wire.AuditEntry
	for range readsPerPage {
		page, err := engine.List(ctx, store, query, read, auditLog(caller.Merchant).Decode)
		if err != nil {
			return none, err
		}
		for i, entry := range page.Items {
			// Outcome is empty in what release 0.1 stored.
			if entry.Outcome = cmp.Or(entry.Outcome, wire.AuditUnknown); !filter.matches(&entry) {
				continue
			}
			if len(found) == request.Limit {
				return wire.ListOf(found, page.Cursors[i]), nil
			}
			found = append(found, entry)
		}
		if read.Cursor = page.Next; page.Next == "" || len(found) == request.Limit {
			break
		}
	}
	return wire.ListOf(found, read.Cursor), nil
}
