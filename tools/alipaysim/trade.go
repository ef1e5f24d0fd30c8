package alipaysim

import (
	"cmp"
	"encoding/json"
	"time"

	"daozhang/tools/simkit"
)

const (
	subTradeStatusError = "ACQ.TRADE_STATUS_ERROR"
	subTradeHasClose    = "ACQ.TRADE_HAS_CLOSE"

	buyerLogonID = "138****0001"
	buyerOpenID  = "051SimulatedBuyer00000000000000000000000000001"
)

// TradeState is Alipay's trade_status.
type TradeState string

// The states. TradeNotExist is the simulator's own word for a code that nobody
// has scanned. TradeClosed is either closed unpaid, or paid and refunded in full.
const (
	TradeNotExist TradeState = "TRADE_NOT_EXIST"
	TradeWaiting  TradeState = "WAIT_BUYER_PAY"
	TradeSuccess  TradeState = "TRADE_SUCCESS"
	TradeFinished TradeState = "TRADE_FINISHED"
	TradeClosed   TradeState = "TRADE_CLOSED"
)

// Trade is a trade as the channel sees it. Amounts are fen.
type Trade struct {
	OutTradeNo string     `json:"out_trade_no"`
	State      TradeState `json:"state"`
	Amount     int64      `json:"amount"`
	Refunded   int64      `json:"refunded"`
	// TradeNo exists from the scan on. TransactionID is the same number, once it is paid.
	TransactionID  string `json:"transaction_id"`
	TradeNo        string `json:"trade_no"`
	Method         string `json:"method"`
	Subject        string `json:"subject"`
	Body           string `json:"body"`
	PassbackParams string `json:"passback_params"`
	NotifyURL      string `json:"notify_url"`
	ReturnURL      string `json:"return_url"`
	// Handle is a precreate's qr_code.
	Handle    string    `json:"handle"`
	Payable   bool      `json:"payable"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	PaidAt    time.Time `json:"paid_at,omitzero"`
	Refunds   []Refund  `json:"refunds"`
}

// Trade returns one trade, or ErrNotFound. A page, wap or app request is unknown until the buyer opens it.
func (s *Simulator) Trade(outTradeNo string) (Trade, error) {
	return s.withTrade(outTradeNo, func(*trade) error { return nil })
}

// Trades returns every trade, oldest first.
func (s *Simulator) Trades() []Trade {
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.ViewAll(s.trades, (*trade).view)
}

// withTrade does something to a trade under the lock, and returns how that left it.
func (s *Simulator) withTrade(outTradeNo string, doLocked func(*trade) error) (Trade, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tradesByNo[outTradeNo]
	if t == nil {
		return Trade{}, simkit.Failf(simkit.ErrNotFound, "no trade %q; a link or order string is unknown until it is opened or given as handle", outTradeNo)
	}
	if err := doLocked(t); err != nil {
		return Trade{}, err
	}
	return t.view(), nil
}

type trade struct {
	now                  func() time.Time
	order                order
	createdAt, expiresAt time.Time
	token                string // names its cashier
	qrCode               string
	qrExpiresAt          time.Time
	id                   string // empty until scanned
	scannedAt            time.Time
	closedAt             time.Time // by a close or by the last refund
	finishedAt           time.Time
	receipt              *receipt // nil until paid
	refunds              []*refund
}

func (t *trade) expired() bool { return !t.now().Before(t.expiresAt) }

func (t *trade) state() TradeState {
	switch {
	case t.id == "":
		return TradeNotExist
	case !t.closedAt.IsZero(), t.receipt == nil && t.expired():
		return TradeClosed
	case !t.finishedAt.IsZero():
		return TradeFinished
	case t.receipt != nil:
		return TradeSuccess
	default:
		return TradeWaiting
	}
}

func (t *trade) total() amount {
	if t.receipt != nil {
		return t.receipt.total
	}
	return t.order.Total
}

func (t *trade) refunded() (sum amount) {
	for _, r := range t.refunds {
		sum += amount(r.Amount)
	}
	return sum
}

func (t *trade) view() Trade {
	o := t.order
	v := Trade{
		OutTradeNo: o.OutTradeNo, State: t.state(), Amount: int64(t.total()), Refunded: int64(t.refunded()), TradeNo: t.id,
		Method: o.method, Subject: o.Subject, Body: o.Body, PassbackParams: o.PassbackParams, NotifyURL: o.notifyURL, ReturnURL: o.returnURL,
		Handle: t.qrCode, Payable: t.checkPayable() == nil, CreatedAt: t.createdAt, ExpiresAt: t.expiresAt,
		Refunds: simkit.ViewAll(t.refunds, (*refund).view),
	}
	if t.receipt != nil {
		v.TransactionID, v.PaidAt = t.id, t.receipt.at
	}
	return v
}

// tradeRef names a trade, in requests and in answers.
type tradeRef struct {
	TradeNo    string `json:"trade_no"`
	OutTradeNo string `json:"out_trade_no"`
}

func (t *trade) ref() tradeRef { return tradeRef{TradeNo: t.id, OutTradeNo: t.order.OutTradeNo} }

// findLocked prefers trade_no, as the API does, and does not see what is unscanned.
func (s *Simulator) findLocked(ref tradeRef) (*trade, error) {
	t := s.tradesByNo[ref.OutTradeNo]
	if ref.TradeNo != "" {
		t = s.tradesByID[ref.TradeNo]
	}
	switch {
	case ref == tradeRef{}:
		return nil, invalidParameter("trade_no or out_trade_no is required")
	case t == nil || t.state() == TradeNotExist:
		return nil, refuse(subTradeNotExist, "交易不存在")
	}
	return t, nil
}

// aboutTrade answers, under the lock, a call about an existing trade.
func (s *Simulator) aboutTrade(r apiRequest, answerLocked func(*trade) ([]byte, error)) ([]byte, error) {
	var ref tradeRef
	if err := r.decode(&ref); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.findLocked(ref)
	if err != nil {
		return nil, err
	}
	return answerLocked(t)
}

type buyer struct {
	LogonID string `json:"buyer_logon_id"`
	UserID  string `json:"buyer_user_id,omitempty"`
	OpenID  string `json:"buyer_open_id,omitempty"`
}

func (t *trade) buyer(q Quirks) buyer {
	var chosen string
	if t.receipt != nil {
		chosen = t.receipt.buyerID
	}
	if q.OpenID {
		return buyer{LogonID: buyerLogonID, OpenID: cmp.Or(chosen, buyerOpenID)}
	}
	return buyer{LogonID: buyerLogonID, UserID: cmp.Or(chosen, "2088005190000001")}
}

type queryAnswer struct {
	outcome
	tradeRef
	buyer
	Status         TradeState `json:"trade_status"`
	Total          amount     `json:"total_amount"`
	Receipt        amount     `json:"receipt_amount"`
	BuyerPaid      amount     `json:"buyer_pay_amount"`
	SendPayDate    string     `json:"send_pay_date,omitempty"`
	Body           string     `json:"body,omitempty"`
	PassbackParams string     `json:"passback_params,omitempty"`
}

func (s *Simulator) queryTrade(r apiRequest) ([]byte, error) {
	return s.aboutTrade(r, func(t *trade) ([]byte, error) {
		a := queryAnswer{outcome: success, tradeRef: t.ref(), buyer: t.buyer(s.quirks), Status: t.state(), Total: t.total()}
		a.Body, a.PassbackParams = t.order.Body, t.order.PassbackParams
		if paid := t.receipt; paid != nil && a.Status != TradeClosed && s.quirks.QueryAmounts {
			a.Receipt, a.BuyerPaid = paid.cash(), paid.cash()
		}
		if paid := t.receipt; paid != nil && (a.Status != TradeClosed || !s.quirks.HidePayDate) {
			a.SendPayDate = wireTime(paid.at)
		}
		return json.Marshal(a)
	})
}

// closeTrade does not say whether a trade that it refuses is paid or closed.
func (s *Simulator) closeTrade(r apiRequest) ([]byte, error) {
	return s.aboutTrade(r, func(t *trade) ([]byte, error) {
		if t.state() != TradeWaiting {
			return nil, refuse(subTradeStatusError, "交易状态不合法")
		}
		t.closedAt = s.engine.Now()
		if s.quirks.NotifyClose {
			s.dispatchLocked(s.newEventLocked(t, nil), simkit.Delivery{})
		}
		return json.Marshal(struct {
			outcome
			tradeRef
		}{success, t.ref()})
	})
}
