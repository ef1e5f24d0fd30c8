package alipaysim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

// Scan says what the buyer scanned or opened.
type Scan struct {
	// Handle is the qr_code, the signed URL or the app's order string. The last
	// two never passed through Alipay, so they must be given unless a browser has opened them.
	Handle string `json:"handle"`
}

// Scan has the buyer scan the code or open the link without paying yet. Only now does the trade exist.
func (s *Simulator) Scan(outTradeNo string, scan Scan) (Trade, error) {
	if err := s.present(outTradeNo, scan.Handle); err != nil {
		return Trade{}, err
	}
	return s.withTrade(outTradeNo, func(t *trade) error {
		err := t.checkPayable()
		if err == nil {
			s.bringIntoBeingLocked(t, s.engine.Now())
		}
		return err
	})
}

// present checks that a handle is the trade's, and opens it if it is a signed request.
func (s *Simulator) present(outTradeNo, handle string) error {
	if handle == "" {
		return nil
	}
	if strings.HasPrefix(handle, s.qrPrefix) {
		t, err := s.Trade(outTradeNo)
		if err == nil && t.Handle != handle {
			return simkit.Failf(simkit.ErrRefused, "the handle is not the trade's qr_code")
		}
		return err
	}
	p, malformed := parseHandle(handle)
	o, undecodable := p.order()
	if err := cmp.Or(malformed, s.authenticate(p), undecodable); err != nil {
		return err
	}
	if o.OutTradeNo != outTradeNo || !slices.Contains([]string{methodPage, methodWap, methodApp}, o.method) {
		return simkit.Failf(simkit.ErrInvalid, "the handle is not a page, wap or app request for %q", outTradeNo)
	}
	if err := s.open(o); err != nil {
		return simkit.Failf(simkit.ErrRefused, "%v", err)
	}
	return nil
}

func (s *Simulator) bringIntoBeingLocked(t *trade, at time.Time) {
	if t.id == "" {
		t.id, t.scannedAt = s.newNumberLocked(at), at
		s.tradesByID[t.id] = t
	}
}

func (t *trade) checkPayable() error {
	switch state := t.state(); {
	case state != TradeNotExist && state != TradeWaiting:
		return simkit.Failf(simkit.ErrRefused, "the trade is %s", state)
	case t.expired():
		return simkit.Failf(simkit.ErrRefused, "the trade expired at %s", wireTime(t.expiresAt))
	case state == TradeNotExist && !t.now().Before(t.qrExpiresAt):
		return simkit.Failf(simkit.ErrRefused, "the qr_code lapsed at %s", wireTime(t.qrExpiresAt))
	}
	return nil
}

// Payment says how the buyer pays. The zero value is an ordinary payment with one notification.
type Payment struct {
	simkit.Delivery
	// Handle is as in [Scan].
	Handle string `json:"handle"`
	// Coupon is the part of the total, in fen, that a discount funded by the merchant covers.
	Coupon int64 `json:"coupon"`
	// Amount, AppID, SellerID and BuyerID replace the trade's own wherever they are shown.
	Amount   int64  `json:"amount"`
	AppID    string `json:"app_id"`
	SellerID string `json:"seller_id"`
	BuyerID  string `json:"buyer_id"`
	// Finished goes straight to TRADE_FINISHED, as under a contract without refunds.
	Finished bool `json:"finished"`
	// PaidAt backdates the payment, into an earlier day's bill if need be.
	PaidAt time.Time `json:"paid_at"`
}

// receipt is what the channel recorded when a trade was paid.
type receipt struct {
	appID, sellerID, buyerID string
	total, coupon            amount
	at                       time.Time
	event                    event
}

func (r *receipt) cash() amount { return r.total - r.coupon }

// Pay has the buyer scan, if need be, and pay. It returns at once, and
// notifications follow in the background. A paid, closed or expired trade gives ErrRefused.
func (s *Simulator) Pay(outTradeNo string, p Payment) (Trade, error) {
	paidAt, err := s.engine.PaidAt(p.PaidAt)
	if err = cmp.Or(err, p.Check(), simkit.CheckNotNegative("amount", p.Amount), simkit.CheckNotNegative("coupon", p.Coupon)); err != nil {
		return Trade{}, err
	}
	if err := s.present(outTradeNo, p.Handle); err != nil {
		return Trade{}, err
	}
	return s.withTrade(outTradeNo, func(t *trade) error {
		paid := &receipt{
			appID: p.AppID, sellerID: p.SellerID, buyerID: p.BuyerID,
			total: cmp.Or(amount(p.Amount), t.order.Total), coupon: amount(p.Coupon), at: paidAt,
		}
		if paid.cash() < 0 {
			return simkit.Failf(simkit.ErrInvalid, "coupon is %d, more than the total of %d", paid.coupon, paid.total)
		}
		if err := cmp.Or(paid.total.check("amount"), t.checkPayable()); err != nil {
			return err
		}
		s.bringIntoBeingLocked(t, paidAt)
		t.receipt = paid
		if p.Finished {
			t.finishedAt = paidAt
		}
		paid.event = s.newEventLocked(t, nil)
		s.dispatchLocked(paid.event, p.Delivery)
		return nil
	})
}

// Finish ends a paid trade's refund window, and notifies TRADE_FINISHED under a new notify_id.
func (s *Simulator) Finish(outTradeNo string, d simkit.Delivery) (Trade, error) {
	if err := d.Check(); err != nil {
		return Trade{}, err
	}
	return s.withTrade(outTradeNo, func(t *trade) error {
		if t.state() != TradeSuccess {
			return simkit.Failf(simkit.ErrRefused, "the trade is %s", t.state())
		}
		t.finishedAt = s.engine.Now()
		s.dispatchLocked(s.newEventLocked(t, nil), d)
		return nil
	})
}
