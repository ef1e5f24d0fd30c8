// Package simulation runs the real use cases on a virtual clock, against in-memory ports that fail in every way
// we know of and models of the channels that know the truth. One seed decides a whole run.
package simulation

import (
	"context"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/rules/payment"
	"daozhang/tools/test/memstore"
)

// Suite is a kind of run, named for what its merchants make.
type Suite string

// The suites. Subscriptions also has usage and credits.
const (
	Orders        Suite = "orders"
	Subscriptions Suite = "subscriptions"
)

// PerSeed is how many the merchants of one run make between them.
func (s Suite) PerSeed() int { return map[Suite]int{Orders: 250, Subscriptions: 100}[s] }

// The stated times. The first two count from when faults have stopped and the last order has expired.
const (
	// settledWithin covers the hourly retry of the slowest work, and what follows from it.
	settledWithin = 90 * time.Minute
	// deliveredWithin covers the longest gap between two tries of a webhook.
	deliveredWithin = 6*time.Hour + 15*time.Minute
	// reconciledWithin counts from the end of a business day, whose bill is ready ten hours later.
	reconciledWithin = 12 * time.Hour
	// mendedWithin is what a replayed dead letter, or a day that is run again, may take.
	mendedWithin = 15 * time.Minute
)

// Result is what came of one seed.
type Result struct {
	Tally Tally
	// Hash covers the time, the subject and the outcome of every step.
	Hash uint32
	// Violation is the first broken promise, with its check and its seed, or nil.
	Violation error
}

const traceTime = "2006-01-02 15:04:05.000"

// world is one run. Only one of its fibers runs at a time, so nothing in it is locked.
type world struct {
	scheduler
	weather
	Result
	suite   Suite
	seed    uint64
	random  *rand.Rand
	trace   io.Writer
	scratch []byte

	store     *memstore.Store
	queues    *memstore.Queues
	stack     stack
	merchants []*merchant
	// watcher holds the checks of each write.
	watcher watcher
	// owners says whose each stream and each group of tasks is.
	owners map[string]payment.Merchant
	// watchedUntil is when the watched checks of each order end, by its id.
	watchedUntil map[string]time.Time
	// lastMove is when money last moved at any channel.
	lastMove time.Time
	// busyUntil is the last moment at which a fault, a person or an expiry gives the stack something new to do.
	busyUntil time.Time
}

// Run plays one seed. If trace is not nil, it gets a line for every step, which changes nothing about the run.
func (s Suite) Run(seed uint64, trace io.Writer) (result Result) {
	w := &world{suite: s, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), trace: trace, store: memstore.New(), owners: map[string]payment.Merchant{}}
	w.Tally, w.watchedUntil = make(Tally, len(marks)), map[string]time.Time{}
	defer func() {
		if cause := recover(); cause != nil {
			w.violate("nothing panics", "%v\n%s", cause, debug.Stack())
		}
		result, w.trace = w.Result, nil
		w.stopFibers()
	}()
	w.epoch = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC).Add(w.between(0, 24*time.Hour))
	w.queues, w.lastMove = memstore.NewQueues(w.now), w.now()
	w.openMerchants()
	if s == Subscriptions {
		w.playBilling()
	} else {
		w.playOrders()
	}
	return
}

// RunMany plays seeds on every core, until one ends in a violation. It tells progress how many have ended.
func (s Suite) RunMany(first uint64, seeds int, progress func(ended int)) (Tally, error) {
	// A run keeps little and allocates much, so the collector may wait for a good deal of garbage.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	tally, ended, turn := make(Tally, len(marks)), 0, &sync.Mutex{}
	playing, failed := errgroup.WithContext(context.Background())
	playing.SetLimit(runtime.GOMAXPROCS(0))
	for n := 0; n < seeds && failed.Err() == nil; n++ {
		playing.Go(func() error {
			result := s.Run(first+uint64(n), nil)
			turn.Lock()
			defer turn.Unlock()
			for i, count := range result.Tally {
				tally[i] += count
			}
			ended++
			progress(ended)
			return result.Violation
		})
	}
	return tally, playing.Wait()
}

func (w *world) playOrders() {
	w.watcher = w
	w.deploy(w)
	w.startSchedules()
	w.runUntil(w.now().Add(2 * time.Minute))
	// A stream of its own keeps a seed's mix of faults and orders the same when the use cases change.
	w.random = rand.New(rand.NewPCG(w.seed, 1))
	storm := w.between(time.Hour, 16*time.Hour)
	w.brew(storm)
	w.busyUntil = w.now().Add(storm)
	w.castStories(storm)
	w.eachMerchant(func(m *merchant) { m.castOperator(storm) })
	for w.Violation == nil && w.now().Before(w.busyUntil) {
		w.runUntil(w.busyUntil)
	}
	quiet := w.now()
	w.note("quiet", "", "faults have stopped and every order has expired")

	w.runUntil(quiet.Add(settledWithin))
	w.eachMerchant((*merchant).auditSettled)
	w.runUntil(quiet.Add(deliveredWithin))
	w.eachMerchant((*merchant).auditDelivered)
	// What a bill shows may lead to a refund, which is in a later bill.
	for w.Violation == nil && w.now().Before(w.reconciledBy()) {
		w.runUntil(w.reconciledBy())
	}
	w.eachMerchant((*merchant).auditReconciled)
	w.eachMerchant((*merchant).mend)
	w.runUntil(w.now().Add(mendedWithin))
	w.eachMerchant((*merchant).auditFinal)
}

func (w *world) reconciledBy() time.Time {
	return payment.DateOf(w.lastMove).End().Add(reconciledWithin)
}

func (w *world) runUntil(end time.Time) {
	for w.Violation == nil && w.step(end) {
	}
}

// outside schedules something that a person or the channel does, and that the stated times are counted from.
func (w *world) outside(wait time.Duration, do func()) {
	w.busyFor(wait)
	w.after(wait, do)
}

func (w *world) busyFor(d time.Duration) {
	if until := w.now().Add(d); until.After(w.busyUntil) {
		w.busyUntil = until
	}
}

func (w *world) violate(check, format string, args ...any) {
	if w.Violation == nil {
		detail := fmt.Sprintf(format, args...)
		w.Violation = fmt.Errorf("seed %d broke %q at %s: %s\nreplay it: go run ./tools/test/soak -suite %s -seed %[1]d", w.seed, check, w.now().Format(traceTime), detail, w.suite)
		w.note("VIOLATION", check, detail)
	}
}

// note adds a step to the hash and the trace.
func (w *world) note(step, subject, outcome string) {
	w.scratch = append(append(append(binary.LittleEndian.AppendUint64(w.scratch[:0], uint64(w.elapsed)), step...), subject...), outcome...)
	w.Hash = crc32.Update(w.Hash, castagnoli, w.scratch)
	if w.trace == nil {
		return
	}
	who := "world"
	if w.running != nil {
		who = fmt.Sprintf("%s#%d", w.running.process.function.name, w.running.process.number)
	}
	_, _ = fmt.Fprintf(w.trace, "%s  %-19s %-16s %s  %s\n", w.now().Format(traceTime), who, step, subject, outcome) // a trace is only for reading
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	return err.Error()
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

// between picks a whole number of milliseconds, as stored times are.
func (w *world) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(w.random.Int64N(int64(most-least)+1))).Truncate(time.Millisecond)
}

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

// text stands in for crypto/rand's Text.
func (w *world) text() string {
	bits := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, w.random.Uint64()), w.random.Uint64())
	return base32.StdEncoding.EncodeToString(bits)[:26]
}
