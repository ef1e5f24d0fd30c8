package simkit

import (
	"context"
	"net/http"
	"time"
)

// Operation names a kind of API call, for faults, hooks and the call journal.
type Operation string

// The operations. OpAny matches all the others.
const (
	OpAny          Operation = "any"
	OpCreate       Operation = "create"
	OpQuery        Operation = "query"
	OpClose        Operation = "close"
	OpRefund       Operation = "refund"
	OpQueryRefund  Operation = "query_refund"
	OpCertificates Operation = "certificates"
	OpSignIn       Operation = "sign_in"
	OpBill         Operation = "bill"
	OpDownload     Operation = "download"
	OpFundBill     Operation = "fund_bill"
	OpFundDownload Operation = "fund_download"
)

func (e *Engine) checkOperation(op Operation) error {
	common := []Operation{OpAny, OpCreate, OpQuery, OpClose, OpRefund, OpQueryRefund, OpBill, OpDownload, OpFundBill, OpFundDownload}
	return CheckOneOf("operation", op, append(common, e.channel.OtherOperations...)...)
}

func (op Operation) covers(other Operation) bool { return op == OpAny || op == other }

func (op Operation) writes() bool { return op == OpCreate || op == OpClose || op == OpRefund }

// Perform runs an authentic call under the first fault that matches it, and
// returns that fault for the channel to distort its answer by. It does not
// return if the connection is to end without an answer.
func (e *Engine) Perform(ctx context.Context, call Call, takeEffect func()) Fault {
	fault := e.takeFault(call)
	caller, release := context.WithCancel(ctx)
	defer release()
	defer context.AfterFunc(e.lifetime, release)()

	if !fault.After {
		// A call held up on its way in still takes effect after its caller has gone.
		holdUp(e.lifetime, fault.Delay)
	}
	if fault.LetsThrough(call.Operation) {
		e.runHooks(call)
		takeEffect()
	}
	if fault.After {
		holdUp(caller, fault.Delay)
	}
	switch fault.Kind {
	case FaultHang:
		<-caller.Done()
		fallthrough
	case FaultDrop:
		panic(http.ErrAbortHandler)
	}
	return fault
}

// holdUp delays a call, and drops it if ctx ends first.
func holdUp(ctx context.Context, delay Duration) {
	if delay > 0 && !sleep(ctx, time.Duration(delay)) {
		panic(http.ErrAbortHandler)
	}
}
