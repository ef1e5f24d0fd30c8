package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"daozhang/shared/engine/table"
)

// Take writes a backup into a new or empty folder. It changes nothing in the stack.
func Take(ctx context.Context, s Stack, dir string) (Manifest, error) {
	to := folder(dir)
	manifest := Manifest{Format: format, Stack: s.Name, Version: s.Version, Mark: s.Mark, BeganAt: time.Now().UTC()}
	if progress, err := s.progress(ctx); err != nil {
		return manifest, err
	} else if progress != nil {
		return manifest, fmt.Errorf("stack %s is in the middle of a restore; finish that first", s.Name)
	}
	if err := to.prepare(); err != nil {
		return manifest, err
	}
	if err := s.saveTables(ctx, to, &manifest); err != nil {
		return manifest, err
	}
	manifest.EndedAt = time.Now().UTC()

	// A file is stored before the record that names it, so the bucket goes last.
	err := to.createLines(filesName, func(lines *json.Encoder) error {
		return s.listKeys(ctx, func(key string) error {
			saved, err := s.saveObject(ctx, to, key)
			if err != nil {
				return err
			}
			manifest.Files++
			return lines.Encode(saved)
		})
	})
	if err != nil {
		return manifest, err
	}
	return manifest, to.seal(manifest)
}

// saveTables copies the ledger between two looks at its records' versions, since a scan is no snapshot. A record that has
// the same version in both was copied whole. Any other is read again, with all that is written along with it.
func (s Stack) saveTables(ctx context.Context, to folder, manifest *Manifest) (err error) {
	// The inbox goes first, so a fact that is marked as applied is in the ledger. One that is not is applied again, which is harmless.
	if manifest.InboxItems, err = s.saveTable(ctx, to, inboxName, s.Inbox); err != nil {
		return err
	}
	before, err := s.readVersions(ctx)
	if err != nil {
		return err
	}
	if manifest.LedgerItems, err = s.saveTable(ctx, to, ledgerName, s.Ledger); err != nil {
		return err
	}
	changed, count, err := s.changedSince(ctx, before)
	if manifest.ReadAgain = count; err != nil || count == 0 {
		return err
	}
	newer, err := s.readAgain(ctx, before, changed)
	if err != nil {
		return err
	}
	if manifest.InboxItems, err = to.amend(inboxName, table.Inbox, newer); err != nil {
		return err
	}
	manifest.LedgerItems, err = to.amend(ledgerName, table.Ledger, newer)
	return err
}

// createItems returns how many items it was given that belong in a backup.
func (f folder) createItems(name string, fill func(add func(item) error) error) (count int, _ error) {
	err := f.createLines(name, func(lines *json.Encoder) error {
		return fill(func(it item) error {
			if it.leftOut() {
				return nil
			}
			count++
			return lines.Encode(it)
		})
	})
	return count, err
}

func (s Stack) saveTable(ctx context.Context, to folder, name, table string) (int, error) {
	return to.createItems(name, func(add func(item) error) error { return s.scan(ctx, table, add) })
}

// amend writes a table's file anew, with what was read again in place of what the scan found.
func (f folder) amend(name string, which table.Name, newer reading) (int, error) {
	const draft = "draft"
	if err := os.Rename(f.path(name), f.path(draft)); err != nil {
		return 0, err
	}
	count, err := f.createItems(name, func(add func(item) error) error {
		err := readLines(f, draft, func(it item) error {
			if outdated, err := newer.outdates(which, it); outdated || err != nil {
				return err
			}
			return add(it)
		})
		for it := range newer.itemsOf(which) {
			if err == nil {
				err = add(it)
			}
		}
		return err
	})
	return count, errors.Join(err, os.Remove(f.path(draft)))
}
