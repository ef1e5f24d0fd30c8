package manual

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

// programs is the folder into which the command and the example shop are built.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "daozhang-manual"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(programs) }()
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", programs, "./tools/daozhang", "./docs/examples/shop")
	command.Dir = root
	return command.CombinedOutput()
})

// start runs a program until the test ends, and returns the first line of its output that holds ready.
func start(t *testing.T, ready string, env []string, program string, args ...string) string {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	command := exec.CommandContext(t.Context(), filepath.Join(programs, program), args...)
	output := bufio.NewReader(Must(command.StdoutPipe())(t))
	command.Env, command.Stderr = env, command.Stdout
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	var reading sync.WaitGroup
	t.Cleanup(func() {
		reading.Wait()
		_ = command.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%s", program, &said)
		}
	})
	for {
		line, err := output.ReadString('\n')
		if strings.Contains(line, ready) {
			reading.Go(func() { _, _ = io.Copy(&said, output) })
			return line
		}
		if said.WriteString(line); err != nil {
			t.Fatalf("%s ended before it was ready", program)
		}
	}
}

// startDev runs `daozhang dev` on a free port, with its info file at .daozhang/dev.json in the folder.
func startDev(t *testing.T, folder, webhook string) devstack.Info {
	t.Helper()
	file := filepath.Join(folder, ".daozhang", "dev.json")
	start(t, "Info file", []string{"HOME=" + folder}, "daozhang", "dev", "--port", "0", "--info", file, "--webhook", webhook)
	var info devstack.Info
	if err := json.Unmarshal(Must(os.ReadFile(file))(t), &info); err != nil {
		t.Fatal(err)
	}
	return info
}
