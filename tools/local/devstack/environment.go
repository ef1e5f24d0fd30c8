package devstack

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"daozhang/shared/lambda/platform"
	"daozhang/tools/client"
)

const environmentPath = "/dev/environment"

// Variables is one function's environment.
type Variables map[string]string

// Lookup is os.LookupEnv for v.
func (v Variables) Lookup(name string) (string, bool) {
	value, set := v[name]
	return value, set
}

// Split parts the variables that the template declares from those that Lambda adds: the region and the role's credentials.
func (v Variables) Split() (declared, added Variables) {
	declared, added = Variables{}, Variables{}
	for name, value := range v {
		if strings.HasPrefix(name, "AWS_") {
			added[name] = value
		} else {
			declared[name] = value
		}
	}
	return declared, added
}

// Environments holds each function's variables by logical id, as a file for `sam local invoke --env-vars` does.
type Environments map[string]Variables

// Environments returns what each function is started with.
func (s *Stack) Environments() Environments {
	all := Environments{}
	for name := range Functions {
		if variables := s.Cloud.Environment(name); variables != nil {
			all[name] = variables
		}
	}
	return all
}

func (s *Stack) serveEnvironments(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.Environments()) // a caller that has gone needs no answer
}

// FetchEnvironments is Stack.Environments for a stack in another process.
func FetchEnvironments(ctx context.Context, via *http.Client, info Info) (Environments, error) {
	return client.Get[Environments](ctx, client.Client{URL: info.AWSURL, HTTP: via}, environmentPath, nil)
}

// CheckColdStarts finds a setting that the template accepts and a function refuses.
func (s *Stack) CheckColdStarts() error {
	environments := s.Environments()
	for _, name := range slices.Sorted(maps.Keys(environments)) {
		if _, err := Functions[name](platform.Host{Logs: io.Discard, Dial: s.options.Dial, LookupEnv: environments[name].Lookup}); err != nil {
			return fmt.Errorf("%s cannot start: %w", name, err)
		}
	}
	return nil
}
