// A ```sh block is run if it uses $API or $SIM, or a function that an earlier run block of its page defines. No other block is.
// A page's blocks run in order in one bash, against a fresh `daozhang dev`, with $API, $SIM, $KEY and $OPERATOR_KEY set.
// A failed command, an unset variable or an HTTP error fails the page, so show a refusal in a ```console block.

package manual

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "daozhang/tools/test/stacktest"
)

// prelude has curl reach nothing but the stack. It notes errors in a file, since the shell forgets one inside an argument's $(…).
const prelude = `set -euo pipefail
curl() {
  local answer
  if ! answer=$(command curl --disable --silent --show-error --fail-with-body --connect-to "::$TEST_STACK" "$@" && echo .); then
    echo "curl $*: $answer" >>"$TEST_ERRORS"
    return 1
  fi
  printf %s "${answer%.}"
}
`

var definedFunction = regexp.MustCompile(`(?m)^(\w+)\(\)`)

// script joins the page's blocks that are run. Each keeps its line number, so that bash's messages point into the page.
func script(page Page) string {
	var lines string
	runs := `\$\{?(API|SIM)\b`
	for _, code := range page.Code {
		if code.Language != "sh" || !regexp.MustCompile(runs).MatchString(code.Text) {
			continue
		}
		lines += strings.Repeat("\n", code.Line-1-strings.Count(lines, "\n")) + code.Text
		for _, function := range definedFunction.FindAllStringSubmatch(code.Text, -1) {
			runs += `|(?m:^|[(;|&] *)` + function[1] + `\s`
		}
	}
	return lines
}

func TestShellBlocksRunAgainstALocalStack(t *testing.T) {
	for _, needed := range [][]string{{"bash", "--version"}, {"curl", "--fail-with-body", "--version"}} {
		if err := exec.CommandContext(t.Context(), needed[0], needed[1:]...).Run(); err != nil {
			t.Skipf("the manual's shell blocks need bash, and curl 7.76 or later: %s: %v", needed[0], err)
		}
	}
	found := false
	for _, page := range Must(Pages(repository))(t) {
		if lines := script(page); lines != "" {
			found = true
			t.Run(page.Name, func(t *testing.T) {
				t.Parallel()
				runScript(t, page.Name, lines)
			})
		}
	}
	if !found {
		t.Error("no page has a block to run")
	}
}

func runScript(t *testing.T, name, lines string) {
	if _, err := exec.LookPath("jq"); err != nil && strings.Contains(lines, "jq ") {
		t.Skip("this page's shell blocks need jq")
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	t.Cleanup(receiver.Close)
	folder := t.TempDir()
	info := startDev(t, folder, receiver.URL+"/hooks")

	// The manual's usual ports stand for the stack and the reader's own server.
	lines = strings.NewReplacer("127.0.0.1:8480", info.ListenAddress, "127.0.0.1:3000", receiver.Listener.Addr().String()).Replace(lines)
	for file, content := range map[string]string{"prelude": prelude, "page": lines, "errors": ""} {
		if err := os.WriteFile(filepath.Join(folder, file), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf(`. ./prelude; trap 'echo "%s:$LINENO failed"' ERR; . ./page`, name))
	shell.Dir, shell.WaitDelay = folder, time.Second
	shell.Env = []string{
		"PATH=" + programs + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + folder, "AWS_EC2_METADATA_DISABLED=true",
		"API=" + info.APIURL, "SIM=" + info.SimURL, "KEY=" + info.APIKey, "OPERATOR_KEY=" + info.OperatorKey,
		"DAOZHANG_URL=" + info.APIURL, "DAOZHANG_KEY=" + info.OperatorKey,
		"TEST_STACK=" + info.ListenAddress, "TEST_ERRORS=" + filepath.Join(folder, "errors"),
	}
	output, err := shell.CombinedOutput()
	if refused := Must(os.ReadFile(filepath.Join(folder, "errors")))(t); err != nil || len(refused) > 0 {
		t.Errorf("bash: %v\n%s\nThe output ended with:\n%s", err, refused, output[max(0, len(output)-1000):])
	}
}
