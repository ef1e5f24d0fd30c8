// Package simkit is what the WeChat Pay and Alipay simulators have in common:
// faults, the delivery of notifications, journals, the plumbing of /sim/, the buyer's browser and the
// developer page. [Mount] puts several simulators on one listener.
//
// It knows neither channel's wire protocol.
package simkit

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// Channel says which faults and operations a simulator has beyond the common ones.
type Channel struct {
	Name string
	// ErrorFaults answer an error, whose status, code and message can be replaced.
	ErrorFaults, OtherFaults []FaultKind
	OtherOperations          []Operation
	Products                 []Product
	HasSubCodes              bool
}

// Switches are the methods of an [Engine] that every simulator offers as its own.
type Switches interface {
	InjectFault(Fault) error
	Faults() []Fault
	ClearFaults()
	Before(Operation, func(Call))
	Calls(Operation) []Call
	CallCount(Operation) int
	SetNotifyBehavior(NotifyBehavior) error
	SetConsoleURL(url string) error
	SetMissingProducts(...Product) error
	Release(ReleaseOrder) (int, error)
	Attempts() []Attempt
	SetClock(*Clock)
	Close()
}

// Engine runs one simulator's faults and notifications. It never calls back
// with its lock held, so a simulator may use it while holding its own.
type Engine struct {
	channel    Channel
	seat       seat
	leaveSeat  func()
	client     *http.Client
	ownsClient bool
	clock      *Clock

	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup

	// mu guards everything below. Methods named ...Locked expect it held.
	mu             sync.Mutex
	consoleURL     string
	missing        []Product
	notifyBehavior NotifyBehavior
	held           []mailing
	faults         []Fault
	hooks          map[Operation]func(Call)
	calls          journal[*Call]
	callCounts     map[Operation]int
	attempts       journal[Attempt]
}

// NewEngine returns an Engine that notifies through client, or through one of its own if that is nil.
func NewEngine(channel Channel, client *http.Client) *Engine {
	e := &Engine{
		channel:    channel,
		seat:       takeSeat(channel.Name),
		client:     notificationClient(client),
		ownsClient: client == nil,
		clock:      new(Clock),
		hooks:      map[Operation]func(Call){},
		callCounts: map[Operation]int{},
	}
	e.leaveSeat = sync.OnceFunc(e.seat.leave)
	e.lifetime, e.stop = context.WithCancel(context.Background())
	return e
}

// Close abandons pending notifications and refunds, lets go of calls that a
// fault is holding, and returns once nothing runs. A repeat does nothing.
func (e *Engine) Close() {
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()
	e.workers.Wait()
	if e.ownsClient {
		e.client.CloseIdleConnections()
	}
	e.leaveSeat()
}

// After does work once d has passed on the clock, unless Close comes first.
func (e *Engine) After(d time.Duration, work func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	due := e.Now().Add(d)
	e.backgroundLocked(func() {
		if e.clock.sleepUntil(e.lifetime, due) {
			work()
		}
	})
}

// backgroundLocked starts work that Close waits for, unless Close came first.
func (e *Engine) backgroundLocked(work func()) {
	if e.lifetime.Err() == nil {
		e.clock.countWork(1)
		e.workers.Go(func() {
			defer e.clock.countWork(-1)
			work()
		})
	}
}
