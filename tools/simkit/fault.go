package simkit

import (
	"cmp"
	"slices"
)

// FaultKind is a way for an API call to go wrong.
type FaultKind string

// The kinds. docs/local.md says which each simulator has, and what they look like on its wire.
const (
	// FaultSlow gives the true answer after Delay. The call takes effect either way.
	FaultSlow FaultKind = "slow"
	// FaultHang gives no answer until the caller gives up.
	FaultHang FaultKind = "hang"
	// FaultDrop closes the connection with no answer.
	FaultDrop FaultKind = "drop"
	// FaultThrottle answers that the rate limit is reached.
	FaultThrottle FaultKind = "throttle"
	// FaultError answers a signed error, by default the channel's own failure.
	FaultError FaultKind = "error"
	// FaultUnsignedError is FaultError without a signature. With Alipay's Code 10000 it is an unsigned success.
	FaultUnsignedError FaultKind = "unsigned_error"
	// FaultNumericDetail answers WeChat Pay's PARAM_ERROR with a number as detail.value.
	FaultNumericDetail FaultKind = "numeric_detail"
	// FaultHTML answers a gateway's unsigned 502 page.
	FaultHTML FaultKind = "html"
	// FaultAccepted answers that the call is under way, which is no success.
	FaultAccepted FaultKind = "accepted"
	// FaultProbe puts a wrong signature on the answer. A write that was kept from taking effect gets an empty success.
	FaultProbe FaultKind = "probe"
	// FaultOldSpelling lets the call through and spells an error's code as the channel's other tables do.
	FaultOldSpelling FaultKind = "old_spelling"
	// FaultFalseClose answers a close with success and leaves the trade as it is.
	FaultFalseClose FaultKind = "false_close"
	// FaultNoFundChange answers an Alipay refund with fund_change=N. Only with After is the refund made.
	FaultNoFundChange FaultKind = "no_fund_change"
)

var (
	commonFaults  = []FaultKind{FaultSlow, FaultHang, FaultDrop, FaultProbe, FaultOldSpelling, FaultFalseClose}
	onlyOperation = map[FaultKind]Operation{FaultFalseClose: OpClose, FaultNoFundChange: OpRefund}
)

// Fault makes matching API calls go wrong. Calls with a bad signature are refused first.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Operation defaults to OpAny. Number, an out_trade_no or out_refund_no,
	// and Host, as in the request's Host header, narrow the match further.
	Operation Operation `json:"operation"`
	Number    string    `json:"number,omitempty"`
	Host      string    `json:"host,omitempty"`
	// Count is how many calls are hit; 0 means all until ClearFaults.
	Count int `json:"count"`
	// After lets the call take effect first, so that only its answer suffers.
	After bool `json:"after"`
	// Delay holds up a call of any Kind: on its way in, or with After on its way out.
	Delay Duration `json:"delay,omitzero"`
	// Status, Code and Message replace those of a Kind that answers an error.
	Status  int    `json:"status,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	// SubCode is Alipay's sub_code.
	SubCode string `json:"sub_code,omitempty"`
}

// GatewayPage is the body of FaultHTML.
const GatewayPage = "<html>\r\n<head><title>502 Bad Gateway</title></head>\r\n<body><h1>502 Bad Gateway</h1></body>\r\n</html>\r\n"

// InjectFault adds a fault. A call is hit by the oldest fault that matches it,
// so faults with a Count play out as a sequence.
func (e *Engine) InjectFault(f Fault) error {
	f.Operation = cmp.Or(f.Operation, onlyOperation[f.Kind], OpAny)
	if err := e.checkFault(f); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults = append(e.faults, f)
	return nil
}

// Faults returns the faults still waiting, each with what is left of its Count.
func (e *Engine) Faults() []Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]Fault{}, e.faults...)
}

// ClearFaults removes all faults. A call that one already holds stays held.
func (e *Engine) ClearFaults() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults = nil
}

// Before runs hook just before each call of op takes effect, in place of op's
// previous hook; nil removes it. The hook may call the simulator, for instance
// to pay between a query and a close, and runs concurrently if the calls do.
func (e *Engine) Before(op Operation, hook func(Call)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hooks[op] = hook
}

func (e *Engine) runHooks(call Call) {
	e.mu.Lock()
	hooks := []func(Call){e.hooks[OpAny], e.hooks[call.Operation]}
	e.mu.Unlock()
	for _, hook := range hooks {
		if hook != nil {
			hook(call)
		}
	}
}

func (e *Engine) checkFault(f Fault) error {
	answersError := slices.Contains(e.channel.ErrorFaults, f.Kind)
	if err := cmp.Or(
		CheckOneOf("kind", f.Kind, slices.Concat(commonFaults, e.channel.ErrorFaults, e.channel.OtherFaults)...),
		e.checkOperation(f.Operation),
		CheckNotNegative("count", f.Count),
		CheckNotNegative("delay", f.Delay),
	); err != nil {
		return err
	}
	switch {
	case f.Kind == FaultSlow && f.Delay == 0:
		return Failf(ErrInvalid, "a slow fault needs a delay")
	case f.Kind == FaultFalseClose && (f.Operation != OpClose || f.After):
		return Failf(ErrInvalid, "false_close applies to close only, and never after it")
	case f.Kind == FaultNoFundChange && f.Operation != OpRefund:
		return Failf(ErrInvalid, "no_fund_change applies to refund only")
	case f.SubCode != "" && !e.channel.HasSubCodes:
		return Failf(ErrInvalid, "%s has no sub_code", e.channel.Name)
	case !answersError && (f.Status != 0 || f.Code != "" || f.SubCode != "" || f.Message != ""):
		return Failf(ErrInvalid, "a %s fault takes no status, code or message", f.Kind)
	case f.Status != 0 && (f.Status < 200 || f.Status > 599):
		return Failf(ErrInvalid, "status is %d, want 200 to 599", f.Status)
	}
	return nil
}

// takeFault uses up one hit of the oldest matching fault. The zero Fault does no harm.
func (e *Engine) takeFault(call Call) Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.faults, func(f Fault) bool {
		return f.Operation.covers(call.Operation) &&
			(f.Number == "" || f.Number == call.OutTradeNo || f.Number == call.OutRefundNo) &&
			(f.Host == "" || f.Host == call.Host)
	})
	if i < 0 {
		return Fault{}
	}
	fault := e.faults[i]
	switch {
	case fault.Count == 1:
		e.faults = slices.Delete(e.faults, i, i+1)
	case fault.Count > 1:
		e.faults[i].Count--
	}
	return fault
}

// LetsThrough reports whether the call takes effect.
func (f Fault) LetsThrough(op Operation) bool {
	switch f.Kind {
	case "", FaultSlow, FaultOldSpelling:
		return true
	case FaultProbe:
		return f.After || !op.writes()
	default:
		return f.After
	}
}
