// Command bench runs the named benchmarks, or all of them. docs/performance.md gives their method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"

	"daozhang/tools/bench/apibench"
	"daozhang/tools/bench/billbench"
	"daozhang/tools/bench/clockbench"
	"daozhang/tools/bench/hookbench"
	"daozhang/tools/bench/notifybench"
	"daozhang/tools/bench/usagebench"
)

// A section prints its tables to out. A missed target is a result; an error means that the figures cannot be trusted.
type section struct {
	name string
	run  func(ctx context.Context, out io.Writer, rounds int) error
}

var sections = []section{
	{"notify", notifybench.Run},
	{"lost", clockbench.Section("TestLostNotifications")},
	{"webhooks", hookbench.Run},
	{"sale", clockbench.Section("TestFlashSale")},
	{"idle", clockbench.Section("TestIdleStackWritesNothing")},
	{"growth", clockbench.Section("TestReadsDoNotGrowWithFinishedOrders")},
	{"lists", clockbench.Section("TestListsTakeNoLongerWithMoreOrders")},
	{"api", apibench.Run},
	{"usage", usagebench.Run},
	{"metering", clockbench.Section("TestUsageAndSpends")},
	{"renewals", clockbench.Section("TestAMillionRenewals")},
	{"bills", billbench.Run},
}

func main() {
	rounds := flag.Int("rounds", 100, "how often each thing is measured")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench [-rounds N] [section]...\nsections: %s\n", sectionNames())
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(flag.Args(), *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string, rounds int) error {
	if rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Printf("%s, %s/%s, %d cores, %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), rounds)
	for _, s := range chosen {
		fmt.Printf("\n## %s\n\n", s.name)
		switch err := s.run(ctx, os.Stdout, rounds); {
		case errors.Is(err, errors.ErrUnsupported):
			fmt.Println("Skipped:", err)
		case err != nil:
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func choose(names []string) ([]section, error) {
	if len(names) == 0 {
		return sections, nil
	}
	var chosen []section
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no section %q; the sections are %s", name, sectionNames())
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

func sectionNames() string {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
