package backup

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"time"
)

// A scan is no snapshot, so the ledger is read once for each of its layers, and each layer is at least as new as the one before.
// A task then always finds its change, and no record is older than its history, which would make its next write fail for good.
const (
	taskLayer = iota
	historyLayer
	recordLayer
	layers
)

func (it item) layer() int {
	switch {
	case it.has("doc_version"):
		return recordLayer
	case it.has("task_doc"):
		return taskLayer
	}
	return historyLayer
}

// fingerprint stands for a table's content, in whatever order it is read.
type fingerprint [sha256.Size]byte

// read passes on the items that belong in a backup.
func (s Stack) read(ctx context.Context, table string, each func(item, json.RawMessage) error) (all fingerprint, _ error) {
	err := s.scan(ctx, table, func(it item) error {
		if it.leftOut() {
			return nil
		}
		encoded, err := it.MarshalJSON()
		if err != nil {
			return err
		}
		if sum := sha256.Sum256(encoded); !it.expires() {
			subtle.XORBytes(all[:], all[:], sum[:])
		}
		return each(it, encoded)
	})
	return all, err
}

// Take writes a backup into a new or empty folder. It changes nothing in the stack.
func Take(ctx context.Context, s Stack, dir string) (Manifest, error) {
	to := folder(dir)
	manifest := Manifest{Format: format, Stack: s.Name, Version: s.Version, Mark: s.Mark, BeganAt: time.Now().UTC(), Consistent: true}
	if progress, err := s.progress(ctx); err != nil {
		return manifest, err
	} else if progress != nil {
		return manifest, fmt.Errorf("stack %s is in the middle of a restore; finish that first", s.Name)
	}
	if err := to.prepare(); err != nil {
		return manifest, err
	}
	// The inbox goes first, so a fact that is marked as applied is in the ledger. One that is not is applied again, which is harmless.
	var inbox fingerprint
	err := to.createLines(inboxName, func(lines *json.Encoder) (err error) {
		inbox, err = s.read(ctx, s.Inbox, func(_ item, encoded json.RawMessage) error {
			manifest.InboxItems++
			return lines.Encode(encoded)
		})
		return err
	})
	if err != nil {
		return manifest, err
	}
	if err := to.createLines(ledgerName, func(lines *json.Encoder) error { return s.saveLedger(ctx, lines, &manifest) }); err != nil {
		return manifest, err
	}
	inboxAfter, err := s.read(ctx, s.Inbox, func(item, json.RawMessage) error { return nil })
	if err != nil {
		return manifest, err
	}
	manifest.Consistent, manifest.EndedAt = manifest.Consistent && inboxAfter == inbox, time.Now().UTC()

	// A file is stored before the record that names it, so the bucket goes last.
	err = to.createLines(filesName, func(lines *json.Encoder) error {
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

func (s Stack) saveLedger(ctx context.Context, lines *json.Encoder, manifest *Manifest) error {
	var seen [layers]fingerprint
	for layer := range layers {
		var err error
		seen[layer], err = s.read(ctx, s.Ledger, func(it item, encoded json.RawMessage) error {
			if it.layer() != layer {
				return nil
			}
			manifest.LedgerItems++
			return lines.Encode(encoded)
		})
		if err != nil {
			return err
		}
		manifest.Consistent = manifest.Consistent && seen[layer] == seen[0]
	}
	return nil
}
