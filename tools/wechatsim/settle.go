package wechatsim

import (
	"cmp"
	"slices"
	"time"

	"daozhang/tools/simkit"
)

const defaultRefundTime = simkit.Duration(time.Second)

// RefundBehavior says what becomes of refunds accepted from now on. Under the
// zero value each succeeds after one second, with one notification.
type RefundBehavior struct {
	simkit.Delivery
	// Hold keeps refunds PROCESSING until [Simulator.SettleRefund].
	Hold bool `json:"hold"`
	// Status is the outcome, and Takes the time until it.
	Status RefundStatus    `json:"status"`
	Takes  simkit.Duration `json:"takes"`
	// NotifyFirst settles a refund at once, and keeps back the refund call's
	// own answer, which still says PROCESSING, until the notification is answered.
	NotifyFirst bool `json:"notify_first"`
	// Spelling is how a service provider's refund notifications name the merchant.
	Spelling PartnerSpelling `json:"spelling"`
}

// SetRefundBehavior replaces the behaviour. Refunds already accepted keep theirs.
func (s *Simulator) SetRefundBehavior(b RefundBehavior) error {
	if err := cmp.Or(b.settlement().check(), simkit.CheckNotNegative("takes", b.Takes), b.Spelling.check()); err != nil {
		return err
	}
	if b.Hold && b.NotifyFirst {
		return simkit.Failf(simkit.ErrInvalid, "hold and notify_first exclude each other")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refundBehavior = b
	return nil
}

func (b RefundBehavior) settlement() Settlement {
	return Settlement{Delivery: b.Delivery, Status: b.Status}
}

// Settlement is a refund's outcome and how it is notified.
type Settlement struct {
	simkit.Delivery
	// Status is SUCCESS, CLOSED or ABNORMAL. Left empty it is SUCCESS when
	// settling, and the present status when resending.
	Status RefundStatus `json:"status"`
}

func (st Settlement) check() error {
	return cmp.Or(
		st.Check(),
		simkit.CheckOneOf("status", cmp.Or(st.Status, RefundSuccess), RefundSuccess, RefundClosed, RefundAbnormal),
	)
}

// SettleRefund moves a refund to a status and notifies it. Any sequence is
// allowed, also one that WeChat Pay should never produce.
func (s *Simulator) SettleRefund(outRefundNo string, st Settlement) (Refund, error) {
	if err := st.check(); err != nil {
		return Refund{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.refundLocked(outRefundNo)
	if err != nil {
		return Refund{}, err
	}
	s.settleLocked(r, st)
	return r.view(), nil
}

// ResendRefund notifies again a status that the refund has or once had, and changes nothing.
func (s *Simulator) ResendRefund(outRefundNo string, st Settlement) error {
	if err := st.check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	settled, err := s.refundEventLocked(outRefundNo, st.Status)
	if err == nil {
		s.dispatchLocked(settled, st.Delivery)
	}
	return err
}

func (s *Simulator) refundEventLocked(outRefundNo string, status RefundStatus) (event, error) {
	r, err := s.refundLocked(outRefundNo)
	if err != nil {
		return event{}, err
	}
	status = cmp.Or(status, r.status())
	for _, change := range slices.Backward(r.changes) {
		if change.status == status {
			return change.event, nil
		}
	}
	return event{}, simkit.Failf(simkit.ErrRefused, "refund %q has no %s notification", outRefundNo, status)
}

// ConsoleRefund is a refund made by hand in the merchant console.
type ConsoleRefund struct {
	// Amount defaults to all that is left, and OutRefundNo to a number of the console's own.
	Amount      int64  `json:"amount"`
	OutRefundNo string `json:"out_refund_no"`
	Reason      string `json:"reason"`
}

// RefundInConsole refunds a trade behind the API's back. The refund follows the
// RefundBehavior and is notified to the console URL. It need not wait a minute
// after the previous refund.
func (s *Simulator) RefundInConsole(outTradeNo string, c ConsoleRefund) (Refund, error) {
	if err := simkit.CheckNotNegative("amount", c.Amount); err != nil {
		return Refund{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.tradeLocked(outTradeNo)
	if err != nil {
		return Refund{}, err
	}
	v := t.view()
	left := v.Amount - v.Refunded - v.Refunding
	if left <= 0 {
		return Refund{}, simkit.Failf(simkit.ErrRefused, "trade %q has nothing left to refund", outTradeNo)
	}
	request := refundRequest{
		SubMchID:    t.request.SubMchID,
		OutTradeNo:  outTradeNo,
		OutRefundNo: cmp.Or(c.OutRefundNo, s.newNumberLocked("", s.engine.Now())),
		Reason:      c.Reason,
	}
	request.Amount.Refund, request.Amount.Total, request.Amount.Currency = cmp.Or(c.Amount, left), v.Amount, currencyCNY
	r, isNew, err := s.acceptRefundLocked(request, 0)
	if err != nil {
		return Refund{}, err
	}
	if isNew {
		s.startRefundLocked(r)
	}
	return r.view(), nil
}

// SetBalance limits the fen available for refunds; nil, as at the start, lifts
// the limit. Refunds draw on it and closed ones give back. Payments add nothing.
func (s *Simulator) SetBalance(fen *int64) error {
	if fen != nil {
		if err := simkit.CheckNotNegative("balance", *fen); err != nil {
			return err
		}
		fen = new(*fen)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.balance = fen
	return nil
}

func (s *Simulator) creditLocked(fen int64) {
	if s.balance != nil {
		*s.balance += fen
	}
}

// startRefundLocked sets a new refund on its way. Under NotifyFirst it returns
// the notification's progress as dispatchLocked does, and otherwise nil.
func (s *Simulator) startRefundLocked(r *refund) <-chan struct{} {
	b := s.refundBehavior
	if b.NotifyFirst {
		return s.settleLocked(r, b.settlement())
	}
	if b.Hold {
		return nil
	}
	s.engine.After(time.Duration(cmp.Or(b.Takes, defaultRefundTime)), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.status() == RefundProcessing {
			s.settleLocked(r, b.settlement())
		}
	})
	return nil
}

func (s *Simulator) settleLocked(r *refund, st Settlement) <-chan struct{} {
	status := cmp.Or(st.Status, RefundSuccess)
	if r.status() == RefundClosed {
		s.creditLocked(-r.amount)
	}
	if status == RefundClosed {
		s.creditLocked(r.amount)
	}
	r.changes = append(r.changes, statusChange{status: status, at: s.engine.Now()})

	settled := s.newEventLocked(refundEventPrefix+string(status), simkit.Marshal(r.plaintext()))
	settled.url, settled.outTradeNo, settled.outRefundNo = r.notifyURL, r.trade.request.OutTradeNo, r.outRefundNo
	r.changes[len(r.changes)-1].event = settled
	return s.dispatchLocked(settled, st.Delivery)
}
