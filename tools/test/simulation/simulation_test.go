package simulation_test

import (
	"bytes"
	"io"
	"runtime"
	"testing"

	"daozhang/tools/test/simulation"
)

// The fixed seeds are enough to hit every fault and every rare path several times.
const fixedSeeds, fixedBillingSeeds = 32, 8

func TestFixedSeedsKeepEveryPromise(t *testing.T) {
	tally, err := simulation.Orders.RunMany(1, fixedSeeds, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range tally.Missed(simulation.Orders) {
		t.Errorf("never hit, and so not tested: %s", name)
	}
}

func TestFixedSeedsKeepThePromisesOfBilling(t *testing.T) {
	tally, err := simulation.Subscriptions.RunMany(1, fixedBillingSeeds, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range tally.Missed(simulation.Subscriptions) {
		t.Errorf("never hit, and so not tested: %s", name)
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for _, suite := range []simulation.Suite{simulation.Orders, simulation.Subscriptions} {
		t.Run(string(suite), func(t *testing.T) { replaysExactly(t, suite) })
	}
}

func replaysExactly(t *testing.T, suite simulation.Suite) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	run := func(seed uint64, processors int, trace io.Writer) uint32 {
		runtime.GOMAXPROCS(processors)
		return suite.Run(seed, trace).Hash
	}
	var first, second bytes.Buffer
	hash := run(1, 1, nil)
	for _, again := range []uint32{run(1, 2, &first), run(1, 8, &second)} {
		if again != hash {
			t.Errorf("seed 1 hashed to %08x and then to %08x", hash, again)
		}
	}
	if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Errorf("two traces of seed 1, of %d and %d bytes, are empty or differ", first.Len(), second.Len())
	}
	if other := run(2, 1, nil); other == hash {
		t.Errorf("seeds 1 and 2 both hash to %08x", hash)
	}
}
