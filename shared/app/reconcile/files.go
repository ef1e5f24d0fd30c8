package reconcile

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"daozhang/shared/rules/payment"
)

// Files keeps what is too large for the table: bills, their parts, and lists of differences.
type Files interface {
	// Put stores content from its start, replacing any file of that name.
	Put(ctx context.Context, name string, content io.ReadSeeker) error
	// Open reads length bytes from offset, or the whole file if length is zero. It returns table.ErrNotFound for a missing file.
	Open(ctx context.Context, name string, offset, length int) (io.ReadCloser, error)
}

// Files are named under three prefixes, which the template's roles and its expiry of uploads rely on.

func uploadName(merchant payment.Merchant, id string) string {
	return fmt.Sprintf("uploads/%s/%s", merchant, id)
}

// An original is named by its content, so that a day which is run again keeps one copy.
func (k DayKey) originalName(run *Run, sum []byte) string {
	name := fmt.Sprintf("bills/%s/%s/%s/%x", k.Merchant, k.Channel, k.Date, sum)
	if run.Upload != nil {
		return name + ".upload"
	}
	return name + ".csv.gz"
}

func (k DayKey) fundsOriginalName(sum []byte) string {
	return fmt.Sprintf("bills/%s/%s/%s/%x.funds", k.Merchant, k.Channel, k.Date, sum)
}

type runFile string

const (
	partFile   runFile = "part"
	sheetFile  runFile = "differences"
	carryFile  runFile = "carry"
	unpaidFile runFile = "unpaid"
)

// The v1 is the format of the files, as format_version is that of an item.
func (k DayKey) fileName(run *Run, file runFile, index int) string {
	return fmt.Sprintf("runs/v1/%s/%s/%s/%s/%s-%d", k.Merchant, k.Channel, k.Date, run.ID, file, index)
}

func copyFile(ctx context.Context, files Files, name string, offset, length int, to io.Writer) error {
	file, err := files.Open(ctx, name, offset, length)
	if err != nil {
		return fmt.Errorf("open %s: %w", name, err)
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(to, file)
	return err
}

func readFile(ctx context.Context, files Files, name string, offset, length int) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, length+bytes.MinRead))
	err := copyFile(ctx, files, name, offset, length, content)
	return content.Bytes(), err
}

func readJSON[T any](ctx context.Context, files Files, name string) (value T, _ error) {
	content, err := readFile(ctx, files, name, 0, 0)
	if err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, err
}

func writeJSON[T any](ctx context.Context, files Files, name string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return files.Put(ctx, name, bytes.NewReader(content))
}
