package manual

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	. "daozhang/tools/test/stacktest"
)

// The daozhang command's subcommands and flags are checked beside their tree, in tools/daozhang.
func TestEveryMakeTargetAndVariableExists(t *testing.T) {
	makefile, checked := Must(fs.ReadFile(repository, "Makefile"))(t), 0
	for _, page := range Must(Pages(repository))(t) {
		for _, call := range page.Calls("make") {
			for _, word := range call.Args {
				wanted := `(?m)^` + regexp.QuoteMeta(word) + `:`
				if variable, _, assigned := strings.Cut(word, "="); assigned {
					wanted = `\$\(` + regexp.QuoteMeta(variable) + `[):]`
				}
				if checked++; !strings.HasPrefix(word, "-") && !regexp.MustCompile(wanted).Match(makefile) {
					t.Errorf("%s: the Makefile does not know %s", call.Where, word)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no use of make was found")
	}
}

var namedRoute = regexp.MustCompile(`\b(GET|POST|PUT|PATCH|DELETE) (/v1/[\w/{}$.-]*[\w}])`)

func TestEveryRouteIsInTheOpenAPIFile(t *testing.T) {
	var spec struct {
		Paths map[string]map[string]yaml.Node
	}
	if err := yaml.Unmarshal(Must(fs.ReadFile(repository, "docs/openapi.yaml"))(t), &spec); err != nil {
		t.Fatal(err)
	}
	served := func(method, route string) bool {
		for pattern, operations := range spec.Paths {
			_, has := operations[strings.ToLower(method)]
			if has && slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(route, "/"), func(want, got string) bool {
				return want == got || strings.HasPrefix(want, "{")
			}) {
				return true
			}
		}
		return false
	}
	checked := 0
	for _, page := range Must(Pages(repository))(t) {
		for _, route := range namedRoute.FindAllStringSubmatch(page.Source, -1) {
			if checked++; !served(route[1], route[2]) {
				t.Errorf("%s: the API has no %s", page.Name, route[0])
			}
		}
	}
	if checked == 0 {
		t.Error("no route was found")
	}
}

func TestCallsAreFoundWhereverAShellWouldRunThem(t *testing.T) {
	page := parse("page.md", []byte("Run `make a`, and make b.\n"+
		"```sh\nX=1 make c \\\n  Y='d e' | make f # make g\necho 'make h' && Z=$(make i)\n```\n"+
		"```console\n$ make j\nmake k\n```\n```go\nmake l\n```\n"))
	var got []string
	for _, call := range page.Calls("make") {
		got = append(got, strings.Join(call.Args, ","))
	}
	if diff := cmp.Diff([]string{"a", "c,Y='d e'", "f", "i", "j"}, got); diff != "" {
		t.Error(diff)
	}
}
