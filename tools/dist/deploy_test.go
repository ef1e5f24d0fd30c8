package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"daozhang"
)

func TestArchiveDeploysWithoutQuestionsOrOverrides(t *testing.T) {
	t.Chdir("../..")
	files, err := verbatim()
	if err != nil {
		t.Fatal(err)
	}
	var config struct {
		Default map[string]struct{ Parameters map[string]string }
	}
	if err := yaml.Unmarshal(files["samconfig.yaml"].content, &config); err != nil {
		t.Fatal(err)
	}
	want := map[string]struct{ Parameters map[string]string }{
		"global": {map[string]string{"stack_name": "daozhang"}},
		"deploy": {map[string]string{"capabilities": "CAPABILITY_IAM", "confirm_changeset": "true", "resolve_s3": "true", "s3_prefix": "daozhang", "on_failure": "DELETE"}},
	}
	if diff := cmp.Diff(want, config.Default); diff != "" {
		t.Error(diff)
	}
}

// A guided deploy sends every parameter, and a bare build may be for another architecture than the stack's.
func TestManualGivesNoCommandThatResetsAStack(t *testing.T) {
	repository := os.DirFS("../..")
	for _, pattern := range []string{"README*.md", "docs/*.md", "docs/zh/*.md"} {
		names, err := fs.Glob(repository, pattern)
		if err != nil || names == nil {
			t.Fatal(pattern, err)
		}
		for _, name := range names {
			page, err := fs.ReadFile(repository, name)
			if found := regexp.MustCompile(`deploy --guided|sam build && sam deploy`).Find(page); found != nil || err != nil {
				t.Errorf("%s has %q (%v)", name, found, err)
			}
		}
	}
}

// recordingSAM knows one stack, named intel, and keeps what it is asked to build and deploy.
const recordingSAM = `#!/bin/sh
case $1 in
list) [ "$4" = intel ] && echo '[{"OutputKey": "Architecture", "OutputValue": "x86_64"}]' ;;
build) printf %s "$ARCH" >asked ;;
deploy) shift; printf ' <%s>' "$@" >>asked ;;
esac
`

func TestMakeDeployChangesOnlyWhatItIsTold(t *testing.T) {
	makefile, err := filepath.Abs("../../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	const always = " <--s3-prefix> <daozhang> <--parameter-overrides> "
	for arguments, want := range map[string]string{
		"":                                    "arm64" + always + "<>",
		"ARCH=x86_64":                         "x86_64" + always + "<>",
		"STACK=intel;REGION=ap-east-1":        "x86_64 <--stack-name> <intel> <--region> <ap-east-1>" + always + "<>",
		`PARAMETERS=Canary=true ApiDomain=""`: "arm64" + always + `<Canary=true ApiDomain="">`,
	} {
		folder := t.TempDir()
		for name, content := range map[string][]byte{"template.yaml": daozhang.Template, "sam": []byte(recordingSAM)} {
			if err := os.WriteFile(filepath.Join(folder, name), content, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		words := strings.FieldsFunc("--file;"+makefile+";deploy;VERSION=v9.8.7;"+arguments, func(r rune) bool { return r == ';' })
		command := exec.CommandContext(t.Context(), "make", words...)
		command.Dir, command.Env = folder, []string{"PATH=" + folder + ":" + os.Getenv("PATH")}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("make deploy %s: %v\n%s", arguments, err, output)
		}
		if got, err := os.ReadFile(filepath.Join(folder, "asked")); string(got) != want {
			t.Errorf("make deploy %s asked for %q (%v), want %q", arguments, got, err, want)
		}
		arch, _, _ := strings.Cut(want, " ")
		if deployed, err := os.ReadFile(filepath.Join(folder, ".aws-sam", arch+".yaml")); strings.Count(string(deployed), "'v9.8.7'") != 2 {
			t.Errorf("make deploy %s does not name the version to both doctor and the console (%v)", arguments, err)
		}
	}
}
