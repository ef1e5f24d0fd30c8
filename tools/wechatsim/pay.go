package wechatsim

import (
	"cmp"
	"math/bits"
	"time"

	"daozhang/tools/simkit"
)

const (
	bankType = "OTHERS"
	couponID = "109519"
)

// SampleOpenID is the buyer of a trade that names none, and the person at a browser that has never signed in.
const SampleOpenID = "oSimulatedBuyer0000000000001"

// Payment says how the buyer pays. The zero value is an ordinary payment with one notification.
type Payment struct {
	simkit.Delivery
	// Coupon is the part of the total, in fen, that a coupon funded by the merchant covers.
	Coupon int64 `json:"coupon"`
	// Amount, AppID, MchID and Currency replace the trade's own in the
	// notification, the query and the bill.
	Amount   int64  `json:"amount"`
	AppID    string `json:"appid"`
	MchID    string `json:"mchid"`
	Currency string `json:"currency"`
	// SubMchID does the same for a service provider's trade.
	SubMchID string `json:"sub_mchid"`
	// OpenID names the buyer, who is otherwise the JSAPI payer or a fixed one.
	OpenID string `json:"openid"`
	// Handle is the code_url, h5_url or prepay_id that the buyer used. If
	// given, it must be the trade's latest and within its lifetime.
	Handle string `json:"handle"`
	// PaidAt backdates the payment, into an earlier day's bill if need be.
	PaidAt time.Time `json:"paid_at"`
}

// receipt is what the channel recorded when a trade was paid.
type receipt struct {
	transactionID                  string
	mchID, appID, openID, currency string
	subMchID                       string
	total, coupon                  int64
	at                             time.Time
	event                          event
}

// couponShare returns how much of the first fen of refunds the coupon had covered.
func (r *receipt) couponShare(fen int64) int64 {
	high, low := bits.Mul64(uint64(fen), uint64(r.coupon))
	share, _ := bits.Div64(high, low, uint64(r.total))
	return int64(share)
}

// Pay has the buyer pay a trade. It returns at once, and notifications follow
// in the background. A paid, closed or expired trade gives ErrRefused.
func (s *Simulator) Pay(outTradeNo string, p Payment) (Trade, error) {
	if err := cmp.Or(p.Check(), simkit.CheckNotNegative("amount", p.Amount), simkit.CheckNotNegative("coupon", p.Coupon)); err != nil {
		return Trade{}, err
	}
	paidAt, err := s.engine.PaidAt(p.PaidAt)
	if err != nil {
		return Trade{}, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.tradeLocked(outTradeNo)
	if err != nil {
		return Trade{}, err
	}
	total := cmp.Or(p.Amount, t.request.Amount.Total)
	if p.Coupon > total {
		return Trade{}, simkit.Failf(simkit.ErrInvalid, "coupon is %d, more than the total of %d", p.Coupon, total)
	}
	if err := t.checkPayable(p.Handle); err != nil {
		return Trade{}, err
	}
	s.payLocked(t, p, paidAt)
	return t.view(), nil
}

func (s *Simulator) payLocked(t *trade, p Payment, paidAt time.Time) {
	t.receipt = &receipt{
		transactionID: s.newNumberLocked(transactionPrefix, paidAt),
		mchID:         cmp.Or(p.MchID, s.mchID),
		subMchID:      cmp.Or(p.SubMchID, t.request.SubMchID),
		appID:         cmp.Or(p.AppID, t.request.AppID),
		openID:        cmp.Or(p.OpenID, t.request.Payer.OpenID, SampleOpenID),
		currency:      cmp.Or(p.Currency, currencyCNY),
		total:         cmp.Or(p.Amount, t.request.Amount.Total),
		coupon:        p.Coupon,
		at:            paidAt,
	}
	s.tradesByTxnID[t.receipt.transactionID] = t
	t.receipt.event = s.newEventLocked(eventPaid, simkit.Marshal(t.transaction()))
	t.receipt.event.url, t.receipt.event.outTradeNo = t.request.NotifyURL, t.request.OutTradeNo
	if t.v2 != nil {
		t.receipt.event.v2 = new(t.v2Payment())
	}
	s.dispatchLocked(t.receipt.event, p.Delivery)
}

func (t *trade) checkPayable(handle string) error {
	switch {
	case t.state() != TradeNotPaid:
		return simkit.Failf(simkit.ErrRefused, "the trade is %s", t.state())
	case t.expired():
		return simkit.Failf(simkit.ErrRefused, "the trade expired at %s", wireTime(t.expiresAt))
	case handle != "" && handle != t.handle:
		return simkit.Failf(simkit.ErrRefused, "the handle is not the trade's latest")
	case handle != "" && !t.now().Before(t.handleExpiresAt):
		return simkit.Failf(simkit.ErrRefused, "the handle lapsed at %s", wireTime(t.handleExpiresAt))
	}
	return nil
}

// Resend sends a paid trade's notification again, with its first id and create_time.
func (s *Simulator) Resend(outTradeNo string, d simkit.Delivery) error {
	if err := d.Check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	paid, err := s.paymentEventLocked(outTradeNo)
	if err == nil {
		s.dispatchLocked(paid, d)
	}
	return err
}

func (s *Simulator) paymentEventLocked(outTradeNo string) (event, error) {
	t, err := s.tradeLocked(outTradeNo)
	if err != nil {
		return event{}, err
	}
	if t.receipt == nil {
		return event{}, simkit.Failf(simkit.ErrRefused, "trade %q is not paid, so it has no notification", outTradeNo)
	}
	return t.receipt.event, nil
}
