//go:build conformance

package conformance

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	. "daozhang/tools/test/stacktest"
)

// unpacked is the folder into which the run script unpacked the archive of `make dist`.
func unpacked(t *testing.T) string {
	folder := os.Getenv("UNPACKED_ARCHIVE")
	if folder == "" {
		t.Fatal("UNPACKED_ARCHIVE is not set; run make conformance")
	}
	return folder
}

func TestArchiveHoldsEveryFunctionForItsOnlyArchitecture(t *testing.T) {
	var template struct {
		Parameters map[string]struct {
			AllowedValues []string `yaml:"AllowedValues"`
		} `yaml:"Parameters"`
		Resources map[string]struct {
			Properties struct {
				CodeURI string `yaml:"CodeUri"`
			} `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	if err := yaml.Unmarshal(Must(os.ReadFile(filepath.Join(unpacked(t), "template.yaml")))(t), &template); err != nil {
		t.Fatal(err)
	}
	allowed := template.Parameters["Architecture"].AllowedValues
	if len(allowed) != 1 {
		t.Fatalf("the template allows %v", allowed)
	}
	want := map[string]elf.Machine{"arm64": elf.EM_AARCH64, "x86_64": elf.EM_X86_64}[allowed[0]]
	owners := map[uint32]string{}
	for _, function := range templateFunctions(t) {
		code := Must(zip.OpenReader(filepath.Join(unpacked(t), template.Resources[function.LogicalID].Properties.CodeURI)))(t)
		t.Cleanup(func() { _ = code.Close() })
		binary := Must(elf.NewFile(bytes.NewReader(Must(fs.ReadFile(code, "bootstrap"))(t))))(t)
		entry := code.File[0]
		if binary.Machine != want || entry.Mode() != 0o755 || owners[entry.CRC32] != "" {
			t.Errorf("%s is for %v with mode %v, and has the same code as %q", function.LogicalID, binary.Machine, entry.Mode(), owners[entry.CRC32])
		}
		owners[entry.CRC32] = function.LogicalID
	}
}

func TestArchiveHoldsTheWholeManualAndSAMsSettings(t *testing.T) {
	repository := os.DirFS(root)
	for _, pattern := range []string{"docs/*", "docs/*/*", "docs/*/*/*", "README*", "samconfig.yaml"} {
		for _, name := range Must(fs.Glob(repository, pattern))(t) {
			if _, err := os.Stat(filepath.Join(unpacked(t), name)); err != nil {
				t.Error(err)
			}
		}
	}
}

// alone runs the command in an empty folder, with nothing on its PATH.
func alone(t *testing.T, daozhang string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), daozhang, args...)
	command.Dir = t.TempDir()
	command.Env = []string{"PATH=" + command.Dir, "HOME=" + command.Dir}
	return command
}

func TestArchiveRunsTheDemoWithoutGo(t *testing.T) {
	daozhang := filepath.Join(unpacked(t), "bin", runtime.GOOS+"-"+runtime.GOARCH, "daozhang")
	succeed(t, alone(t, daozhang, "demo"))
	if said := string(Must(alone(t, daozhang, "version").Output())(t)); !strings.HasPrefix(said, "daozhang check ") {
		t.Errorf("the version is %q", said)
	}
}

func TestInstalledCommandRunsTheDemoInAnyFolder(t *testing.T) {
	folder := t.TempDir()
	succeed(t, makeIn(t, root, "install", "GOBIN="+folder))
	succeed(t, alone(t, filepath.Join(folder, "daozhang"), "demo"))
}
