// Command dist makes the archive of `make dist`, from which the service deploys and the command runs without Go.
// It runs in the repository's root.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"daozhang"
)

type release struct{ version, arch, platforms, out string }

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's name")
	flag.StringVar(&r.arch, "arch", "", "the functions' architecture: arm64 or x86_64")
	flag.StringVar(&r.platforms, "platforms", "", `what to build the command for, such as "linux/amd64 windows/amd64"`)
	flag.StringVar(&r.out, "out", "", "the folder to write to")
	flag.Parse()
	if err := r.make(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

var (
	versionForm  = regexp.MustCompile(`^[\w.+-]+$`)
	platformList = regexp.MustCompile(`^\s*(\w+/\w+(\s+|$))+$`)
)

func (r release) make() error {
	switch {
	case !versionForm.MatchString(r.version):
		return fmt.Errorf("VERSION must be letters, digits and . + - _, and is %q", r.version)
	case !platformList.MatchString(r.platforms):
		return fmt.Errorf(`PLATFORMS must be like "linux/amd64 darwin/arm64", and is %q`, r.platforms)
	case r.out == "":
		return errors.New("DIST must name the folder to write to")
	}
	template, functions, err := prebuiltTemplate(daozhang.Stamped(r.version), r.arch)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "daozhang-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	files, err := verbatim()
	if err != nil {
		return err
	}
	files["template.yaml"] = file{template, readable}
	for _, logicalID := range functions {
		if files[codeURI(logicalID)], err = r.function(logicalID, scratch); err != nil {
			return err
		}
	}
	for platform := range strings.FieldsSeq(r.platforms) {
		if err := r.addCommand(files, platform, scratch); err != nil {
			return err
		}
	}
	return r.write(files)
}

// function builds as `sam build` does. The result is a zip of its own, which sam uploads as it is: so the
// bootstrap's executable bit never depends on the file system that the archive was unpacked on.
func (r release) function(logicalID, scratch string) (file, error) {
	bootstrap, err := built(filepath.Join(scratch, "bootstrap"), exec.Command("make", "build-"+logicalID, "ARCH="+r.arch, "ARTIFACTS_DIR="+scratch), logicalID)
	if err != nil {
		return file{}, err
	}
	zipped, err := fileSet{"bootstrap": bootstrap}.zip("")
	return file{zipped, readable}, err
}

func (r release) addCommand(files fileSet, platform, scratch string) (err error) {
	system, processor, _ := strings.Cut(platform, "/")
	name := "daozhang"
	if system == "windows" {
		name += ".exe"
	}
	output := filepath.Join(scratch, name)
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.releaseVersion="+r.version, "-o", output, "./tools/daozhang")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	files[path.Join("bin", system+"-"+processor, name)], err = built(output, build, "daozhang for "+platform)
	return err
}

func built(output string, build *exec.Cmd, what string) (file, error) {
	fmt.Println("building", what)
	if said, err := build.CombinedOutput(); err != nil {
		return file{}, fmt.Errorf("build %s: %w\n%s", what, err, said)
	}
	content, err := os.ReadFile(output)
	return file{content, executable}, err
}

// verbatim takes sam's settings and the manual. It goes by name, so that a key left in the working folder cannot end up in a release.
func verbatim() (fileSet, error) {
	files, repository := fileSet{}, os.DirFS(".")
	for _, pattern := range []string{"samconfig.yaml", "README*.md", "CHANGELOG.md", "LICENSE*", "docs/*.md", "docs/*.png", "docs/*.svg", "docs/openapi.yaml",
		"docs/*/*.md", "docs/zh/*.svg", "docs/examples/*.js", "docs/examples/shop/*.go", "docs/examples/receivers/?eceiver.*"} {
		names, err := fs.Glob(repository, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			content, err := fs.ReadFile(repository, name)
			if err != nil {
				return nil, err
			}
			files[name] = file{content, readable}
		}
	}
	return files, nil
}

func (r release) write(files fileSet) error {
	name := "daozhang-" + r.version + "-" + r.arch
	files["SHA256SUMS"] = file{files.checksums(), readable}
	archive, err := files.zip(name)
	if err == nil {
		err = os.MkdirAll(r.out, 0o755)
	}
	if err != nil {
		return err
	}
	target := filepath.Join(r.out, name+".zip")
	sum := fileSet{name + ".zip": {content: archive}}.checksums()
	if err := errors.Join(os.WriteFile(target, archive, readable), os.WriteFile(target+".sha256", sum, readable)); err != nil {
		return err
	}
	fmt.Printf("wrote %s (%d MB)\n", target, len(archive)/1e6)
	return nil
}
