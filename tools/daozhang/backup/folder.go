// Package backup copies a stack's tables and bucket into a folder, and from there into a fresh stack.
// Items are copied as they are stored. Only family.go knows the kinds of record, for those that change during a backup.
package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"daozhang/shared/rules/payment"
)

// Stack is what a backup is taken from, or restored into.
type Stack struct {
	Name, Version         string
	Mark                  payment.Mark
	Inbox, Ledger, Bucket string
	DynamoDB              *dynamodb.Client
	S3                    *s3.Client
}

// Manifest describes a backup.
type Manifest struct {
	Format  int          `json:"format"`
	Stack   string       `json:"stack"`
	Version string       `json:"version"`
	Mark    payment.Mark `json:"mark"`
	BeganAt time.Time    `json:"began_at"`
	EndedAt time.Time    `json:"ended_at"`
	// ReadAgain counts the records that changed while the ledger was copied.
	ReadAgain   int `json:"read_again"`
	InboxItems  int `json:"inbox_items"`
	LedgerItems int `json:"ledger_items"`
	Files       int `json:"files"`
}

const (
	format = 1

	manifestName = "manifest.json"
	inboxName    = "inbox.jsonl.gz"
	ledgerName   = "ledger.jsonl.gz"
	filesName    = "files.jsonl.gz"
	// filesFolder holds each of the bucket's objects under its own checksum, so no key ever becomes a path.
	filesFolder = "files"
	// sumsName is written last. A folder without it is not a backup.
	sumsName = "SHA256SUMS"
)

type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

// prepare makes an empty folder that only its owner can read.
func (f folder) prepare() error {
	if err := os.MkdirAll(f.path(), 0o700); err != nil {
		return err
	}
	present, err := os.ReadDir(f.path())
	if err != nil {
		return err
	}
	if len(present) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder for each backup", f)
	}
	return errors.Join(os.Chmod(f.path(), 0o700), os.Mkdir(f.path(filesFolder), 0o700))
}

// create has the file on the disk when it returns.
func (f folder) create(name string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = fill(buffered); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

func (f folder) createLines(name string, fill func(*json.Encoder) error) error {
	return f.create(name, func(file io.Writer) error {
		packed := gzip.NewWriter(file)
		return errors.Join(fill(json.NewEncoder(packed)), packed.Close())
	})
}

func readLines[Line any](f folder, name string, each func(Line) error) error {
	file, err := os.Open(f.path(name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	for lines := json.NewDecoder(unpacked); ; {
		var line Line
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		if err := each(line); err != nil {
			return err
		}
	}
}

func checksum(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (f folder) checksum(names ...string) (string, error) {
	file, err := os.Open(f.path(names...))
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return checksum(file)
}

var summed = []string{manifestName, inboxName, ledgerName, filesName}

// sumLine is in the format of sha256sum.
func (f folder) sumLine(name string) ([]byte, error) {
	sum, err := f.checksum(name)
	return []byte(sum + "  " + name + "\n"), err
}

func (f folder) seal(manifest Manifest) error {
	err := f.create(manifestName, func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(manifest)
	})
	if err != nil {
		return err
	}
	return f.create(sumsName, func(file io.Writer) error {
		for _, name := range summed {
			line, err := f.sumLine(name)
			if err == nil {
				_, err = file.Write(line)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// verify reads the whole backup. The id that it returns tells this backup from every other.
func (f folder) verify() (manifest Manifest, id string, _ error) {
	sums, err := os.ReadFile(f.path(sumsName))
	if errors.Is(err, fs.ErrNotExist) {
		return manifest, "", fmt.Errorf("%s has no %s: it is not a backup, or the backup was interrupted", f, sumsName)
	} else if err != nil {
		return manifest, "", err
	}
	damaged := func(name string, cause error) error {
		if cause != nil {
			return fmt.Errorf("the backup is damaged: %w", cause)
		}
		return fmt.Errorf("the backup is damaged: %s does not match its checksum", f.path(name))
	}
	for _, name := range summed {
		if line, err := f.sumLine(name); err != nil || !bytes.Contains(sums, line) {
			return manifest, "", damaged(name, err)
		}
		// A later format may have other files, so it is told from damage before they are looked for.
		if name == manifestName {
			if manifest, err = f.manifest(); err != nil {
				return manifest, "", err
			}
		}
	}
	err = readLines(f, filesName, func(o object) error {
		if sum, err := f.checksum(filesFolder, filepath.Base(o.SHA256)); err != nil || sum != o.SHA256 {
			return damaged(filepath.Join(filesFolder, o.SHA256), err)
		}
		return nil
	})
	return manifest, payment.Digest(payment.IDLength, string(sums)), err
}

func (f folder) manifest() (manifest Manifest, _ error) {
	text, err := os.ReadFile(f.path(manifestName))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err == nil && manifest.Format != format {
		err = fmt.Errorf("the backup is in format %d, and this daozhang reads format %d; use the release that took it", manifest.Format, format)
	}
	return manifest, err
}
