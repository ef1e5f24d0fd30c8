package console

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"daozhang/shared/wire/timeline"
)

func sourceOf(t *testing.T, patterns ...string) string {
	var source strings.Builder
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern) // the patterns are well formed
		if len(names) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, name := range names {
			if name == "messages.go" || name == "billing_words.go" || strings.HasSuffix(name, "_test.go") {
				continue
			}
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			source.Write(text)
		}
	}
	return source.String()
}

func captures(t *testing.T, pattern, source string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		found = append(found, match[1])
	}
	if found == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestEveryPhraseIsInBothLanguages(t *testing.T) {
	all := maps.Clone(messages)
	for group, values := range terms {
		for value, term := range values {
			all[group+" "+value] = term.phrase
		}
	}
	for key, p := range timeline.Terms {
		if _, twice := all[key]; twice {
			t.Errorf("%q has two terms", key)
		}
		all[key] = p
	}
	verbs := regexp.MustCompile(`%.`)
	isChinese := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	}
	for key, p := range all {
		namesALanguage := key == "tag" || strings.HasPrefix(key, "other_")
		if !namesALanguage && (!isChinese(p[0]) || p[1] == "" || isChinese(p[1])) || !slices.Equal(verbs.FindAllString(p[0], -1), verbs.FindAllString(p[1], -1)) {
			t.Errorf("%s is %q and %q", key, p[0], p[1])
		}
	}
}

func TestTheMessagesAreThoseThatAreUsed(t *testing.T) {
	pages, code := sourceOf(t, "pages/*.html"), sourceOf(t, "*.go")
	used := slices.Concat(captures(t, `\bt "([^"]+)"`, pages), captures(t, `"((?:done|problem)\.\w+)"`, code), captures(t, `req\.text\("([^"]+)"`, code), captures(t, `show\(req, [\w.]+, "[^"]+", "([^"]+)"`, code))
	for _, section := range (frame{}).Sections() {
		used = append(used, "nav."+section)
	}
	for _, key := range used {
		if _, known := messages[key]; !known {
			t.Errorf("there is no message %q", key)
		}
	}
	for _, refusal := range captures(t, `(?:Code: +|conflict\(|Conflicting\()"(\w+)"`, sourceOf(t, "*.go", "../../rules/*/*.go", "../../engine/*.go", "../../app/*/*.go", "../../channel/*.go")) {
		used = append(used, "problem."+refusal)
	}
	for key := range messages {
		if !slices.Contains(used, key) {
			t.Errorf("nothing uses the message %q", key)
		}
	}
	groups, steps := slices.Collect(maps.Keys(terms)), captures(t, `term "step" "(\w+)"`, pages)
	for key := range timeline.Terms {
		group, value, _ := strings.Cut(key, " ")
		if groups = append(groups, group); group == "step" && !slices.Contains(steps, value) {
			t.Errorf("no page shows the step %q", value)
		}
	}
	for _, group := range captures(t, `\b(?:term|badge) "(\w+)"`, pages) {
		if !slices.Contains(groups, group) {
			t.Errorf("there are no terms for %q", group)
		}
	}
	for _, step := range steps {
		if _, known := timeline.Terms["step "+step]; !known {
			t.Errorf("the step %q has no term", step)
		}
	}
}

func TestEveryValueThatAPageCanShowHasATerm(t *testing.T) {
	source := sourceOf(t, "*.go", "../../rules/*/*.go", "../../engine/*.go", "../../app/*/*.go", "../../wire/*.go", "../../channel/wechat/*.go", "../../channel/alipay/*.go", "../../../tools/daozhang/setup/*.go")
	constants := func(types string) string { return `\b(?:` + types + `) += "([^"]+)"` }
	for group, pattern := range map[string]string{
		"order": constants("OrderStatus"), "payment subscription": constants("Status"), "biz": constants("BizState"), "refund": constants("RefundStatus"),
		"channel": constants(`payment\.Channel`), "method renewal": constants(`payment\.Method`), "closed": constants("CloseReason"), "case": constants("CaseStatus"), "case_kind": constants("CaseKind"),
		"case_help": constants("CaseKind"), "outcome": constants("CaseAction"), "delivery": constants("DeliveryStatus"), "task": `(?:TaskSpec\{Name: |WorkKind += )"([^"]+)"`, "class": constants("ErrorClass"),
		"run": constants("ReconciliationStatus"), "difference": constants("DifferenceKind"), "source": `\w +Source = "([^"]+)"`, "actor": constants("Actor"),
		"invoice": constants("InvoiceStatus"), "invoice_kind": constants("InvoiceKind"), "void_help": constants("InvoiceKind"), "mandate": constants("MandateStatus"),
		"end_reason": constants("EndReason"), "per": constants("Interval"), "intervals": constants("Interval"),
		"audit": constants("AuditOutcome"), "skip": constants("Skip"), "verdict": constants("verdict"),
		"action": `(?:Action\(\) string \{ return |Action(?::| =) |\t\treturn |(?:Audit|AuditStaff|change)\([\w.(), ]*)"([a-z0-9_]+\.[a-z_]+)"`,
	} {
		for _, value := range captures(t, pattern, source) {
			// Types of one name in two packages have a group each.
			if !slices.ContainsFunc(strings.Fields(group), func(group string) bool { return termOf(timeline.Locale{}, group, value).Label != value }) {
				t.Errorf("the %s %q has no term; add one to terms.go", group, value)
			}
		}
	}
}
