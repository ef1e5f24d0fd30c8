package finance_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/finance"
)

// answering is an API that answers each request with a body.
type answering[Body any] func(*http.Request) Body

func (a answering[Body]) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	err := json.NewEncoder(recorder).Encode(a(request))
	return recorder.Result(), err
}

func deskAt[Body any](api answering[Body]) finance.Desk {
	return finance.Desk{API: client.Client{URL: "http://127.0.0.1", HTTP: &http.Client{Transport: api}}, Tell: func(string) {}}
}

func TestARunThatDoesNotMoveIsNotAwaitedForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk := deskAt(func(*http.Request) wire.Reconciliation {
			return wire.Reconciliation{Date: "2027-01-01", Status: wire.ReconciliationRunning, Progress: &wire.Progress{Step: "fetching"}}
		})
		began := time.Now()
		_, err := desk.Run(t.Context(), "2027-01-01")
		if took := time.Since(began); !errors.Is(err, finance.ErrUnfinished) || took < 15*time.Minute || took > 16*time.Minute {
			t.Errorf("after %s: %v", took, err)
		}
	})
}

func TestAnotherRunsReportIsNotTakenForOurs(t *testing.T) {
	for name, day := range map[string]wire.Reconciliation{
		"of a file":                {Report: &wire.Report{Source: "file"}},
		"of a file after the bill": {Report: &wire.Report{Source: "channel"}, FileReport: &wire.Report{Source: "file"}},
	} {
		day.Status = wire.ReconciliationFinished
		desk := deskAt(func(*http.Request) wire.Reconciliation { return day })
		if _, err := desk.Run(t.Context(), "2027-01-01"); err == nil || !strings.Contains(err.Error(), "replaced") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
