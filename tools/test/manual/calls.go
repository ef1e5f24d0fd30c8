package manual

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Call is one use of a program in a page's code.
type Call struct {
	Where string
	Args  []string
}

var (
	// A token is a comment, an operator, or a word with its quoted parts.
	shellToken = regexp.MustCompile(`#.*|[|;&()<>\n]|(?:'[^']*'|"[^"]*"|[^\s|;&()<>])+`)
	prompted   = regexp.MustCompile(`(?m)^\$ (.*)$`)
	assignment = regexp.MustCompile(`^\w+=`)
)

// Calls finds the uses of a program in inline code and in blocks of shell. Of a transcript it reads only the lines after a prompt.
func (p Page) Calls(program string) []Call {
	var calls []Call
	for _, code := range p.Code {
		if !slices.Contains([]string{"", "text", "sh", "bash", "shell", "console"}, code.Language) {
			continue
		}
		script := strings.ReplaceAll(code.Text, "\\\n", " ")
		if typed := prompted.FindAllString(script, -1); typed != nil {
			script = prompted.ReplaceAllString(strings.Join(typed, "\n"), "$1")
		}
		var words []string
		for _, token := range shellToken.FindAllString(script+"\n", -1) {
			if !strings.ContainsAny(token[:1], "#|;&()<>\n") {
				words = append(words, token)
				continue
			}
			for len(words) > 0 && (assignment.MatchString(words[0]) || slices.Contains([]string{"go", "run", "if", "then", "do", "until"}, words[0])) {
				words = words[1:]
			}
			if len(words) > 1 && path.Base(words[0]) == program && !strings.HasSuffix(words[0], "/") {
				calls = append(calls, Call{Where: fmt.Sprintf("%s:%d", p.Name, code.Line), Args: words[1:]})
			}
			words = nil
		}
	}
	return calls
}
