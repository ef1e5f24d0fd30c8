package manual

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	. "daozhang/tools/test/stacktest"
)

const root = "../../.."

var repository = os.DirFS(root)

// targets holds the anchors of every file and folder. Names are compared here, since a Mac's disk ignores case and GitHub does not.
type targets map[string]map[string]bool

func allTargets(t *testing.T) targets {
	files, folders, err := Files(repository)
	if err != nil {
		t.Fatal(err)
	}
	all := targets{}
	for _, name := range slices.Concat(files, folders) {
		all[name] = nil
	}
	for _, page := range Must(Pages(repository))(t) {
		all[page.Name] = page.Anchors
	}
	return all
}

func (all targets) check(name, anchor string) error {
	anchors, found := all[path.Clean(name)]
	if !found {
		return errors.New("there is no such file")
	}
	if anchor != "" && !anchors[anchor] {
		return fmt.Errorf("the anchors there are %v", slices.Sorted(maps.Keys(anchors)))
	}
	return nil
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	all, checked := allTargets(t), 0
	for _, page := range Must(Pages(repository))(t) {
		for _, link := range page.Links {
			target, err := url.Parse(link)
			switch {
			case err != nil:
			case target.Scheme != "" || target.Host != "":
				continue
			case target.Path == "":
				err = all.check(page.Name, target.Fragment)
			case path.IsAbs(target.Path):
				err = all.check("."+target.Path, target.Fragment)
			default:
				err = all.check(path.Join(path.Dir(page.Name), target.Path), target.Fragment)
			}
			if checked++; err != nil {
				t.Errorf("%s links to %s: %v", page.Name, link, err)
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}

var mention = regexp.MustCompile(`(\w+://\S*?)?\b(docs/[\pL\d_./-]*)(?:#([\pL\d_-]+))?`)

func TestEveryPageThatTheCodeMentionsExists(t *testing.T) {
	all, checked := allTargets(t), 0
	files, _, _ := Files(repository)
	for _, name := range files {
		content := Must(fs.ReadFile(repository, name))(t)
		if path.Ext(name) == ".md" || !utf8.Valid(content) {
			continue
		}
		// A dot is escaped where a regular expression names the page.
		for i, line := range strings.Split(strings.ReplaceAll(string(content), `\.`, "."), "\n") {
			if !strings.Contains(line, "docs/") {
				continue
			}
			for _, found := range mention.FindAllStringSubmatch(line, -1) {
				site, target := found[1], strings.TrimRight(found[2], ".")
				if site != "" && !strings.Contains(site, "example") {
					continue
				}
				checked++
				if err := all.check(target, found[3]); err != nil {
					t.Errorf("%s:%d mentions %s: %v", name, i+1, found[0], err)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no mention was found")
	}
}

func TestAnchorsAreGitHubs(t *testing.T) {
	page := parse("page.md", []byte("# An order's `status_url`\n## 2. Send & wait\n## 退款（部分）、对账：API\n## [Keys](k.md)\n## Keys\n## Keys\n"+
		"```sh\n# a comment\n```\n<a id=\"old-name\"></a>\n"))
	want := []string{"2-send--wait", "an-orders-status_url", "keys", "keys-1", "keys-2", "old-name", "退款部分对账api"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(page.Anchors))); diff != "" {
		t.Error(diff)
	}
}
