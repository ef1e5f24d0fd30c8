package exports

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"
)

const wholeFile = "file.csv"

func (r *record) piecePath(index int) string { return r.path("piece-" + strconv.Itoa(index)) }

// A piece is lines of the file, each after a key of fixed width that gives its place there.
type piece struct{ bytes.Buffer }

const keyLength = 24

// beginLine places the next line by a time, if it has one, and then by a number.
func (p *piece) beginLine(at time.Time, number int) {
	_, _ = fmt.Fprintf(p, "%012x%012x", max(at.UnixMilli(), 0), number) // a Buffer never fails
}

func (p *piece) sorted() *bytes.Reader {
	return bytes.NewReader(bytes.Join(slices.SortedFunc(bytes.Lines(p.Bytes()), bytes.Compare), nil))
}

// putFile merges the stored pieces and the last one into the file, and returns its size. It works on disk,
// so its memory is a small buffer for each piece.
func (s *Exports) putFile(ctx context.Context, r *record, headings func(io.Writer) error, last *piece) (size int64, _ error) {
	scratch, err := os.CreateTemp("", "export-*")
	if err != nil {
		return 0, err
	}
	defer func() { _, _ = scratch.Close(), os.Remove(scratch.Name()) }()
	// With no name, it goes even if the process is killed. Windows refuses this, and has it removed above.
	_ = os.Remove(scratch.Name())

	pieces, end := []io.Reader{last.sorted()}, int64(0)
	for index := range r.Pieces {
		length, err := s.copyPiece(ctx, r.piecePath(index), scratch)
		if err != nil {
			return 0, fmt.Errorf("read piece %d: %w", index, err)
		}
		pieces, end = append(pieces, io.NewSectionReader(scratch, end, length)), end+length
	}
	file := bufio.NewWriterSize(scratch, 256<<10)
	if err := headings(file); err != nil {
		return 0, err
	}
	rows, err := merge(file, pieces)
	if err = errors.Join(err, file.Flush()); err != nil {
		return 0, err
	}
	if rows != r.Rows {
		return 0, fmt.Errorf("the pieces hold %d rows of the %d that were read", rows, r.Rows)
	}
	if size, err = scratch.Seek(0, io.SeekCurrent); err != nil {
		return 0, err
	}
	return size - end, s.Files.Put(ctx, r.path(wholeFile), io.NewSectionReader(scratch, end, size-end))
}

func (s *Exports) copyPiece(ctx context.Context, name string, to io.Writer) (int64, error) {
	from, err := s.Files.Open(ctx, name, 0, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = from.Close() }()
	return io.Copy(to, from)
}

// merge writes the lines of sorted pieces in the order of their keys, without those.
func merge(out io.Writer, pieces []io.Reader) (lines int, _ error) {
	type head struct {
		line []byte
		rest *bufio.Reader
	}
	// heads are the next line of each piece that has one, with the first of them last.
	var heads []head
	advance := func(rest *bufio.Reader) error {
		line, err := rest.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		} else if err != nil || len(line) <= keyLength {
			return errors.Join(errors.New("a piece is cut short"), err)
		}
		at, _ := slices.BinarySearchFunc(heads, line, func(h head, line []byte) int { return bytes.Compare(line, h.line) })
		heads = slices.Insert(heads, at, head{line, rest})
		return nil
	}
	for _, piece := range pieces {
		if err := advance(bufio.NewReaderSize(piece, 16<<10)); err != nil {
			return 0, err
		}
	}
	for ; len(heads) > 0; lines++ {
		first := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if _, err := out.Write(first.line[keyLength:]); err != nil {
			return 0, err
		}
		if err := advance(first.rest); err != nil {
			return 0, err
		}
	}
	return lines, nil
}
