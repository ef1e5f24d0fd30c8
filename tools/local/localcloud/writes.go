package localcloud

import (
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// writeGate counts the calls that change a table, a bucket or a secret, and can hold them back.
type writeGate struct {
	held  sync.RWMutex
	count atomic.Int64
}

// Writes says whether the call may change a table, a bucket or a secret.
func (c Call) Writes() bool {
	reads := func(verb string) bool { return strings.HasPrefix(c.Operation, verb) }
	return slices.Contains([]string{"dynamodb", "s3", "secretsmanager"}, c.Service) &&
		!slices.ContainsFunc([]string{"Get", "BatchGet", "TransactGet", "Query", "Scan", "List", "Head", "Describe"}, reads)
}

func (g *writeGate) pass(call Call, perform func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	if call.Writes() {
		g.held.RLock()
		defer g.held.RUnlock()
		defer g.count.Add(1)
	}
	return perform()
}

// Writes counts the calls so far that may have changed a table, a bucket or a secret.
func (c *Cloud) Writes() int64 { return c.writes.count.Load() }

// Still makes every such call wait while read runs, so that it sees one moment.
func (c *Cloud) Still(read func() error) error {
	c.writes.held.Lock()
	defer c.writes.held.Unlock()
	return read()
}

// Halt ends every invocation and starts no more. The resources stay until Close.
func (c *Cloud) Halt() { c.background.stop() }
