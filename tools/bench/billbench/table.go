package billbench

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/tools/bench/billday"
)

// pageBytes is what DynamoDB reads for one page, counted before the projection.
const pageBytes = 1 << 20

// answerTime is less than DynamoDB takes. The released commit's SDK drops a connection whose answer comes at once.
const answerTime = 5 * time.Millisecond

type attribute struct {
	S string `json:",omitzero"`
	N string `json:",omitzero"`
}

type tableItem map[string]attribute

type query struct {
	ExclusiveStartKey, ExpressionAttributeValues tableItem
	ProjectionExpression                         string
}

type page struct {
	Items            []tableItem
	LastEvaluatedKey tableItem `json:",omitzero"`
}

// tableStub answers queries of one shard of the day index, one range of slots at a time.
type tableStub struct {
	books billday.Books

	mu sync.Mutex
	// pages are those of the range that is being read.
	pages [][]byte
}

// serveTable listens on loopback, and leaves its URL where billday.Stored looks for it.
func serveTable(folder string, table http.Handler) (stop func(), _ error) {
	server := httptest.NewServer(table)
	return server.Close, os.WriteFile(filepath.Join(folder, billday.EndpointFile), []byte(server.URL), 0o600)
}

// ServeHTTP finds no item for any call but a query.
func (s *tableStub) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body := []byte("{}")
	if strings.HasSuffix(request.Header.Get("X-Amz-Target"), ".Query") {
		var q query
		err := json.NewDecoder(request.Body).Decode(&q)
		if err == nil {
			body, err = s.answer(q)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	time.Sleep(answerTime)
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(body)))
	_, _ = w.Write(body) // a reader that loses a page fails by itself
}

func (s *tableStub) answer(q query) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number, _ := strconv.Atoi(q.ExclusiveStartKey["pk"].N) // the first query has no key
	if number == 0 {
		if err := s.makePages(q); err != nil {
			return nil, err
		}
	}
	return s.pages[number], nil
}

func (s *tableStub) makePages(q query) error {
	var bounds []uint8
	for name, value := range q.ExpressionAttributeValues {
		if slot, err := strconv.ParseUint(strings.TrimSuffix(value.S, "$"), 16, 8); err == nil && name != ":pk" {
			bounds = append(bounds, uint8(slot))
		}
	}
	if len(bounds) != 2 {
		return fmt.Errorf("%v is not a range of slots", q.ExpressionAttributeValues)
	}
	projected := strings.Split(strings.ReplaceAll(q.ProjectionExpression, " ", ""), ",")
	var (
		current page
		read    int
		failure error
	)
	s.pages = nil
	finish := func(next tableItem) {
		current.LastEvaluatedKey = next
		encoded, err := json.Marshal(current)
		s.pages, failure, current, read = append(s.pages, encoded), errors.Join(failure, err), page{}, 0
	}
	err := s.books.Day(bill.Part{First: slices.Min(bounds), Last: slices.Max(bounds)}, func(entries []payment.Entry) {
		for _, entry := range entries {
			item, err := itemOf(entry)
			failure = errors.Join(failure, err)
			for name, value := range item {
				read += len(name) + len(value.S) + len(value.N)
			}
			if q.ProjectionExpression != "" {
				maps.DeleteFunc(item, func(name string, _ attribute) bool { return !slices.Contains(projected, name) })
			}
			if current.Items = append(current.Items, item); read >= pageBytes {
				finish(tableItem{"pk": {N: strconv.Itoa(len(s.pages) + 1)}})
			}
		}
	})
	finish(nil)
	return errors.Join(err, failure)
}

// itemOf lays an entry out as docs/architecture.md describes it.
func itemOf(e payment.Entry) (tableItem, error) {
	e.At = e.At.In(payment.ChinaTime)
	doc, err := json.Marshal(e)
	name := fmt.Sprintf("%s#%s#%s", e.Channel, e.Kind, e.ID)
	return tableItem{
		"pk": {S: fmt.Sprintf("entry#%s#%s", e.Merchant, name)}, "sk": {S: "entry"}, "format_version": {N: "1"}, "doc": {S: string(doc)},
		"day_pk": {S: fmt.Sprintf("%s#%s#0", e.Merchant, billday.Date)}, "day_sk": {S: fmt.Sprintf("%02x#%s", bill.Slot(e.ID), name)},
	}, err
}
