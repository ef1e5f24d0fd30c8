package alipaybill

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"

	"daozhang/shared/channel/billtext"
)

const (
	zipMagic = "PK\x03\x04"
	// These allow for some ten million rows. archive/zip holds an entry to the size that it declares.
	maxZipBytes  = 1 << 30
	maxTextBytes = 4 << 30
	maxEntries   = 1000
)

// CheckZip reads r to its end, and returns an *Error unless it is a zip with a detail file, and the bill's files in it
// are undamaged.
func CheckZip(r io.Reader) error { return checkZip(r, detailFile) }

// CheckFundsZip is CheckZip for an account bill.
func CheckFundsZip(r io.Reader) error { return checkZip(r, ledgerFile) }

func checkZip(r io.Reader, wanted fileKind) error {
	return withFiles(r, wanted, func(files contents) error {
		for _, file := range slices.Concat(files.details, files.summaries) {
			if err := file.read(drain); err != nil {
				return err
			}
		}
		return nil
	})
}

func drain(text io.Reader) error {
	_, err := io.Copy(io.Discard, text)
	return err
}

// withFiles keeps the zip in a temporary file, since its directory is at its end.
func withFiles(r io.Reader, wanted fileKind, use func(contents) error) error {
	file, err := os.CreateTemp("", "daozhang-zip-*")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(file.Close(), os.Remove(file.Name())) }()
	size, err := io.Copy(file, io.LimitReader(r, maxZipBytes+1))
	if err != nil {
		return err
	}
	if size > maxZipBytes {
		return &Error{Cause: "the zip is larger than 1 GiB, which is the most that is read"}
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return damaged(err)
	}
	files, err := contentsOf(archive, wanted)
	if err != nil {
		return err
	}
	return use(files)
}

// contents are a zip's detail files, in the order of their parts, and its summaries.
type contents struct{ details, summaries []entry }

const isWorkbook = "the file is a spreadsheet's workbook; save it as \"CSV UTF-8\", or use the bill as it was downloaded"

// instead explains a zip without a detail file by the extension of what it holds.
var instead = map[string]string{
	".xml": isWorkbook, ".iwa": isWorkbook,
	".zip":  "the zip holds another zip; unpack it once",
	".xlsx": "the zip holds a workbook; save that as \"CSV UTF-8\"",
}

var partNumber = regexp.MustCompile(`_(\d{1,3})\.\w+$`)

func contentsOf(archive *zip.Reader, wanted fileKind) (files contents, _ error) {
	if len(archive.File) > maxEntries {
		return files, &Error{Cause: "the zip holds more than " + strconv.Itoa(maxEntries) + " files, which is the most that is read"}
	}
	var size uint64
	cause := "the zip holds no detail file (业务明细.csv); download the trade bill (业务账单)"
	if wanted == ledgerFile {
		cause = "the zip holds no account bill (账务明细.csv)"
	}
	for _, file := range archive.File {
		e := entryOf(file)
		if size += min(file.UncompressedSize64, maxTextBytes+1); size > maxTextBytes {
			return files, &Error{Cause: "the zip's files are larger than 4 GiB, which is the most that is read"}
		}
		kind, err := e.kind()
		if err != nil {
			return files, err
		}
		switch {
		case kind == wanted:
			files.details = append(files.details, e)
		case wanted == ledgerFile:
		case kind == summaryFile:
			files.summaries = append(files.summaries, e)
		case kind == ledgerFile || kind == ledgerSummaryFile:
			cause = isLedger
		default:
			cause = cmp.Or(instead[e.extension()], cause)
		}
	}
	if files.details == nil {
		return files, &Error{Cause: cause, FundFlow: cause == isLedger}
	}
	// The shorter name comes first, so that part 10 follows part 9.
	slices.SortStableFunc(files.details, func(a, b entry) int { return cmp.Or(len(a.name)-len(b.name), strings.Compare(a.name, b.name)) })
	if found := partNumber.FindStringSubmatch(files.details[len(files.details)-1].name); found != nil {
		if last, _ := strconv.Atoi(found[1]); last > len(files.details) {
			return files, billtext.Refuse(0, "the zip has part %d of the detail and only %d in all, so a part is missing", last, len(files.details))
		}
	}
	return files, nil
}

// entry is a file in the zip, under its name without the folder.
type entry struct {
	file *zip.File
	name string
}

// entryOf does not go by the zip's flag for UTF-8 names, which Finder leaves unset.
func entryOf(file *zip.File) entry {
	name := file.Name
	if !utf8.ValidString(name) {
		name, _ = simplifiedchinese.GB18030.NewDecoder().String(name) // it replaces what it cannot decode
	}
	return entry{file, path.Base(strings.ReplaceAll(name, `\`, "/"))}
}

func (e entry) extension() string { return strings.ToLower(path.Ext(e.name)) }

// kind goes by the content where the name says nothing: it may be in English, or garbled by unpacking.
func (e entry) kind() (kind fileKind, _ error) {
	// Finder adds a twin of each file under __MACOSX, and Excel a lock for one that is open.
	if e.extension() != ".csv" && e.extension() != ".txt" || strings.HasPrefix(e.name, "._") || strings.HasPrefix(e.name, "~$") {
		return otherFile, nil
	}
	if kind = kindOfTitle(e.name); kind != otherFile {
		return kind, nil
	}
	err := e.read(func(text io.Reader) error {
		s, err := openSheet(text, asZipped)
		if err == nil {
			kind = s.kind
		} else if e.extension() == ".txt" {
			// It may be anyone's note, in any encoding.
			return drain(text)
		}
		return err
	})
	return kind, err
}

// read names the entry in a refusal. Damage can garble the text long before the checksum shows it, so that is ruled
// out first.
func (e entry) read(use func(text io.Reader) error) error {
	const encrypted = 1
	if e.file.Flags&encrypted != 0 {
		return &Error{Cause: "the zip has a password; unpack it, and use its detail file (业务明细.csv)"}
	}
	file, err := e.file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return &Error{Cause: "the zip is not compressed with Deflate; unpack it, and use its detail file (业务明细.csv)"}
	} else if err != nil {
		return damaged(err)
	}
	defer func() { _ = file.Close() }()
	text := inflating{file}
	err = use(text)
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.File = e.name
		return cmp.Or(drain(text), err)
	}
	return err
}

// damaged blames the zip for any failure but our own disk's.
func damaged(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "read" {
		return err
	}
	return billtext.Refuse(0, "the zip is truncated or damaged (%v)", err)
}

// inflating reports a damaged entry as a refusal.
type inflating struct{ io.Reader }

func (i inflating) Read(p []byte) (int, error) {
	n, err := i.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
