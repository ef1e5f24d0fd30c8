// Command soak runs the seeded simulation over many seeds, or replays one with a trace.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"daozhang/tools/test/simulation"
)

const progressGap = 10 * time.Second

func main() {
	sizes := map[simulation.Suite]*int{
		simulation.Orders:        flag.Int("orders", 250_000, "how many orders to play, rounded up to whole seeds"),
		simulation.Subscriptions: flag.Int("subscriptions", 100_000, "how many subscriptions to play, rounded up to whole seeds"),
	}
	only := flag.String("suite", "", "play only orders, or only subscriptions")
	first := flag.Uint64("from", 1, "the first seed")
	seed := flag.Uint64("seed", 0, "replay this seed alone, and print every step; it is one of orders unless -suite is given")
	flag.Parse()
	suites := []simulation.Suite{simulation.Orders, simulation.Subscriptions}
	if *only != "" {
		suites = []simulation.Suite{simulation.Suite(*only)}
	}

	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; to replay a seed, use -seed", flag.Arg(0))
	case sizes[suites[0]] == nil:
		err = errors.New("-suite must be orders or subscriptions")
	case *sizes[simulation.Orders] < 1 || *sizes[simulation.Subscriptions] < 1 || *first < 1:
		err = errors.New("-orders, -subscriptions and -from must be at least 1")
	case *seed != 0:
		err = replay(suites[0], *seed, os.Stdout)
	default:
		for _, suite := range suites {
			err = errors.Join(err, soak(suite, *first, (*sizes[suite]-1)/suite.PerSeed()+1))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func replay(suite simulation.Suite, seed uint64, to io.Writer) error {
	trace := bufio.NewWriter(to)
	result := suite.Run(seed, trace)
	if err := errors.Join(trace.Flush(), result.Violation); err != nil {
		return err
	}
	fmt.Printf("seed %d: no violation, trace hash %08x\n", seed, result.Hash)
	return nil
}

func soak(suite simulation.Suite, first uint64, seeds int) error {
	began, reported, all := time.Now(), time.Now(), seeds*suite.PerSeed()
	tally, err := suite.RunMany(first, seeds, func(ended int) {
		if done := ended * suite.PerSeed(); time.Since(reported) >= progressGap {
			reported = time.Now()
			fmt.Printf("%d of %d %s, %.0f a second\n", done, all, suite, float64(done)/time.Since(began).Seconds())
		}
	})
	if err != nil {
		return err
	}
	fmt.Print(tally)
	fmt.Printf("%d %s over %d seeds from %d in %s: no violation\n", all, suite, seeds, first, time.Since(began).Round(time.Second))
	if missed := tally.Missed(suite); missed != nil {
		return fmt.Errorf("too few %s to hit everything; never hit: %s", suite, strings.Join(missed, "; "))
	}
	return nil
}
