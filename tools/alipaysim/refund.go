package alipaysim

import (
	"cmp"
	"encoding/json"
	"math/bits"
	"slices"
	"time"
	"unicode/utf8"

	"daozhang/tools/simkit"
)

// Refund is a refund that was made; Alipay has no other kind. Amount is fen.
type Refund struct {
	OutRequestNo string    `json:"out_request_no"`
	OutTradeNo   string    `json:"out_trade_no"`
	Amount       int64     `json:"amount"`
	Reason       string    `json:"reason"`
	CreatedAt    time.Time `json:"created_at"`
}

type refund struct {
	Refund
	trade       *trade
	couponShare amount
	visibleAt   time.Time
	event       event
}

func (r *refund) view() Refund { return r.Refund }

// Refunds returns every refund, oldest first.
func (s *Simulator) Refunds() []Refund {
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.ViewAll(s.refunds, (*refund).view)
}

// RefundBehavior applies to refunds from now on. Under the zero value each has one notification.
type RefundBehavior struct {
	simkit.Delivery
	// QueryLag passes before the refund query shows a refund. Alipay asks for a wait of 10 seconds.
	QueryLag simkit.Duration `json:"query_lag"`
	// NotifyFirst keeps back the refund call's answer until the notification is answered.
	NotifyFirst bool `json:"notify_first"`
}

// SetRefundBehavior replaces the behaviour.
func (s *Simulator) SetRefundBehavior(b RefundBehavior) error {
	if err := cmp.Or(b.Check(), simkit.CheckNotNegative("query_lag", b.QueryLag)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refundBehavior = b
	return nil
}

// SetBalance limits the fen available for refunds; nil, as at the start, lifts the limit. Payments add nothing.
func (s *Simulator) SetBalance(fen *int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case fen == nil:
		s.balance = nil
	case *fen < 0:
		return simkit.CheckNotNegative("balance", *fen)
	default:
		s.balance = new(*fen)
	}
	return nil
}

// ConsoleRefund is a refund made by hand in the merchant console.
type ConsoleRefund struct {
	// Amount defaults to all that is left, and OutRequestNo to a number of the console's own.
	Amount       int64  `json:"amount"`
	OutRequestNo string `json:"out_request_no"`
	Reason       string `json:"reason"`
}

// RefundInConsole refunds a trade behind the API's back. Like any refund, it is notified to the payment's URL.
func (s *Simulator) RefundInConsole(outTradeNo string, c ConsoleRefund) (Refund, error) {
	var made Refund
	_, err := s.withTrade(outTradeNo, func(t *trade) error {
		// With nothing left, one fen is asked for, so that the refusal names the trade's state.
		q := refundRequest{Amount: cmp.Or(amount(c.Amount), t.total()-t.refunded(), 1), Reason: c.Reason}
		q.OutRequestNo = cmp.Or(c.OutRequestNo, s.newNumberLocked(s.engine.Now()))
		if _, _, err := s.refundLocked(t, q); err != nil {
			return err
		}
		made = t.findRefund(q.OutRequestNo).Refund
		return nil
	})
	return made, err
}

type refundRef struct {
	tradeRef
	OutRequestNo string `json:"out_request_no"`
}

type refundRequest struct {
	refundRef
	Amount amount `json:"refund_amount"`
	Reason string `json:"refund_reason"`
}

func (t *trade) findRefund(outRequestNo string) *refund {
	if i := slices.IndexFunc(t.refunds, func(r *refund) bool { return r.OutRequestNo == outRequestNo }); i >= 0 {
		return t.refunds[i]
	}
	return nil
}

// refundLocked makes a refund unless it is a repeat; a refusal leaves no trace.
// notified is the notification's progress, or nil if none is sent now.
func (s *Simulator) refundLocked(t *trade, q refundRequest) (isNew bool, notified <-chan struct{}, err error) {
	number := cmp.Or(q.OutRequestNo, t.order.OutTradeNo)
	existing, before := t.findRefund(number), t.refunded()
	switch err := q.Amount.check("refund_amount"); {
	case err != nil:
		return false, nil, err
	case len(number) > 64 || utf8.RuneCountInString(q.Reason) > 256:
		return false, nil, invalidParameter("out_request_no takes up to 64 characters, and refund_reason 256")
	case existing != nil && amount(existing.Amount) != q.Amount:
		return false, nil, refuse("ACQ.DISCORDANT_REPEAT_REQUEST", "请求信息不一致")
	case existing != nil:
		return false, nil, nil
	}
	if err := s.checkRefundableLocked(t, q); err != nil {
		return false, nil, err
	}

	now := s.engine.Now()
	r := &refund{
		Refund: Refund{OutRequestNo: number, OutTradeNo: t.order.OutTradeNo, Amount: int64(q.Amount), Reason: q.Reason, CreatedAt: now},
		trade:  t, visibleAt: now.Add(time.Duration(s.refundBehavior.QueryLag)),
		// Shares of the running sum add up to the whole coupon, whatever the rounding.
		couponShare: t.receipt.couponWithin(before+q.Amount) - t.receipt.couponWithin(before),
	}
	t.refunds, s.refunds = append(t.refunds, r), append(s.refunds, r)
	if s.balance != nil {
		*s.balance -= r.Amount
	}
	full := t.refunded() == t.total()
	if full {
		t.closedAt = now
	}
	r.event = s.newEventLocked(t, r)
	if full && s.quirks.SilentFullRefund {
		return true, nil, nil
	}
	return true, s.dispatchLocked(r.event, s.refundBehavior.Delivery), nil
}

func (s *Simulator) checkRefundableLocked(t *trade, q refundRequest) error {
	switch state := t.state(); {
	case state == TradeFinished:
		return refuse("ACQ.TRADE_HAS_FINISHED", "交易已完结")
	case state == TradeClosed:
		return refuse(subTradeHasClose, "交易已经关闭")
	case state != TradeSuccess:
		return refuse(subTradeStatusError, "交易状态不合法")
	case q.OutRequestNo == "" && q.Amount != t.total():
		return refuse("ACQ.REFUND_AMT_NOT_EQUAL_TOTAL", "a partial refund needs out_request_no")
	case q.Amount > t.total()-t.refunded():
		return refuse("ACQ.REASON_TRADE_REFUND_FEE_ERR", "退款金额无效")
	case s.balance != nil && *s.balance < int64(q.Amount):
		return refuse("ACQ.SELLER_BALANCE_NOT_ENOUGH", "卖家余额不足")
	}
	return nil
}

// couponWithin returns how much of a part of the total the coupon covered.
func (r *receipt) couponWithin(part amount) amount {
	high, low := bits.Mul64(uint64(part), uint64(r.coupon))
	share, _ := bits.Div64(high, low, uint64(r.total))
	return amount(share)
}

func (s *Simulator) createRefund(r apiRequest) ([]byte, error) {
	var q refundRequest
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	var overtaking <-chan struct{}
	inner, err := s.aboutTrade(r, func(t *trade) ([]byte, error) {
		isNew, notified, err := s.refundLocked(t, q)
		if s.refundBehavior.NotifyFirst {
			overtaking = notified
		}
		return s.refundAnswerLocked(t, isNew), err
	})
	if overtaking != nil {
		s.engine.Await(overtaking)
	}
	return inner, err
}

// refundAnswerLocked gives the trade's running total as refund_fee.
func (s *Simulator) refundAnswerLocked(t *trade, fundsMoved bool) []byte {
	fundChange := "N"
	if fundsMoved {
		fundChange = "Y"
	}
	return simkit.Marshal(struct {
		outcome
		tradeRef
		buyer
		FundChange string `json:"fund_change"`
		RefundFee  amount `json:"refund_fee"`
	}{success, t.ref(), t.buyer(s.quirks), fundChange, t.refunded()})
}

func (s *Simulator) unchangedFunds(outTradeNo string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.findLocked(tradeRef{OutTradeNo: outTradeNo})
	if err != nil {
		return nil, err
	}
	return s.refundAnswerLocked(t, false), nil
}

// queryRefund answers a bare success for a refund that it does not know, or not yet.
func (s *Simulator) queryRefund(request apiRequest) ([]byte, error) {
	var q struct {
		OutRequestNo string   `json:"out_request_no"`
		Options      []string `json:"query_options"`
	}
	if err := request.decode(&q); err != nil {
		return nil, err
	}
	if q.OutRequestNo == "" {
		return nil, invalidParameter("out_request_no is required")
	}
	return s.aboutTrade(request, func(t *trade) ([]byte, error) {
		r := t.findRefund(q.OutRequestNo)
		if r == nil || s.engine.Now().Before(r.visibleAt) {
			return json.Marshal(success)
		}
		var paidAt string
		if slices.Contains(q.Options, "gmt_refund_pay") {
			paidAt = wireTime(r.CreatedAt)
		}
		return json.Marshal(struct {
			outcome
			refundRef
			Total  amount `json:"total_amount"`
			Amount amount `json:"refund_amount"`
			Status string `json:"refund_status"`
			PaidAt string `json:"gmt_refund_pay,omitempty"`
		}{success, refundRef{t.ref(), r.OutRequestNo}, t.total(), amount(r.Amount), "REFUND_SUCCESS", paidAt})
	})
}
