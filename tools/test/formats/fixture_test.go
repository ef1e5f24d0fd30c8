package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// A fixture is a stack at one moment. It holds none of the product's types, so that it outlives them.
type fixture struct {
	Stack    stackFacts
	Items    []item
	Messages []message
	Files    []file
	// Secrets are by logical id.
	Secrets map[string]json.RawMessage
	// Answers are the API's, by path.
	Answers map[string]json.RawMessage
	// Trades are those that unfinished work will ask the channel about.
	Trades []wechatsim.Trade
	// Outcome is how the recorded stack went on to finish that work.
	Outcome []string
}

type stackFacts struct {
	RecordedAt time.Time         `json:"recorded_at"`
	ID         string            `json:"id"`
	Parameters map[string]string `json:"parameters"`
}

// An item has its attributes by type. Documents are strings or gzip in the table, and are spelled out here to be read.
type item struct {
	Table     string                     `json:"table"`
	Strings   map[string]string          `json:"strings"`
	Numbers   map[string]json.Number     `json:"numbers"`
	Documents map[string]json.RawMessage `json:"documents,omitempty"`
	Binaries  map[string]string          `json:"binaries,omitempty"`
}

func (it item) kind() string { return firstWord(it.Strings["pk"]) }

func firstWord(key string) string {
	word, _, _ := strings.Cut(key, "#")
	return word
}

type message struct {
	Queue string `json:"queue"`
	Body  string `json:"body"`
}

// A file has one of JSON and Base64.
type file struct {
	Key    string          `json:"key"`
	JSON   json.RawMessage `json:"json,omitempty"`
	Base64 []byte          `json:"base64,omitempty"`
}

// kind is part, differences or carry for a run's file, and otherwise the key's first folder.
func (f file) kind() string {
	kind, _, _ := strings.Cut(f.Key, "/")
	if kind == "runs" {
		kind, _, _ = strings.Cut(filepath.Base(f.Key), "-")
	}
	return kind
}

func (f *fixture) parts() map[string]any {
	return map[string]any{
		"stack.json": &f.Stack, "items.json": &f.Items, "messages.json": &f.Messages, "files.json": &f.Files,
		"secrets.json": &f.Secrets, "answers.json": &f.Answers, "channel.json": &f.Trades, "outcome.json": &f.Outcome,
	}
}

func readFixture(t *testing.T, folder string) *fixture {
	var f fixture
	for name, into := range f.parts() {
		check(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(folder, name)))(t), into))
	}
	return &f
}

// released are the fixtures whose items deployed stacks hold.
var released = []string{"v1", "v1-failed-refunds", "v2", "v3"}

// write replaces any fixture but a released one.
func (f *fixture) write(folder string) error {
	if slices.Contains(released, filepath.Base(folder)) {
		return fmt.Errorf("%s is never recorded again, since stacks hold what it holds", folder)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for name, part := range f.parts() {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		if err := encoder.Encode(part); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, name), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func fixtureFolders(t *testing.T) []string {
	folders := Must(filepath.Glob("testdata/v*"))(t)
	if len(folders) == 0 {
		t.Fatal("there is no fixture")
	}
	return folders
}

func eachFixture(t *testing.T, test func(*testing.T, *fixture)) {
	for _, folder := range fixtureFolders(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, readFixture(t, folder)) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compact(t *testing.T, document json.RawMessage) string {
	var text bytes.Buffer
	check(t, json.Compact(&text, document))
	return text.String()
}

// wantKept fails unless now has every value of recorded, in the same place. It may have more fields.
func wantKept(t *testing.T, where string, recorded, now json.RawMessage) {
	t.Helper()
	var oldFields, newFields map[string]json.RawMessage
	var oldList, newList []json.RawMessage
	switch {
	case now == nil:
		t.Errorf("%s is lost; it was %s", where, compact(t, recorded))
	case json.Unmarshal(recorded, &oldFields) == nil && json.Unmarshal(now, &newFields) == nil && oldFields != nil:
		for name, value := range oldFields {
			wantKept(t, where+"."+name, value, newFields[name])
		}
	case json.Unmarshal(recorded, &oldList) == nil && json.Unmarshal(now, &newList) == nil && len(oldList) > 0 && len(oldList) == len(newList):
		for i := range oldList {
			wantKept(t, fmt.Sprintf("%s[%d]", where, i), oldList[i], newList[i])
		}
	default:
		// Marshal spells both with the same spacing and escapes.
		if was, is := Must(json.Marshal(recorded))(t), Must(json.Marshal(now))(t); !bytes.Equal(was, is) {
			t.Errorf("%s was %s, and is %s", where, was, is)
		}
	}
}
