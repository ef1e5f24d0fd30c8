package wechatsim

import (
	"cmp"
	"net/http"
	"time"

	"daozhang/tools/simkit"
)

const (
	refundGap          = time.Minute
	refundWindow       = 365 * day
	maxRefundsPerTrade = 50

	refundChannel = "ORIGINAL"
	refundAccount = "支付用户零钱"
)

// RefundStatus is the state of a refund.
type RefundStatus string

// The states of a refund. Only RefundClosed gives its amount back to the trade.
const (
	RefundProcessing RefundStatus = "PROCESSING"
	RefundSuccess    RefundStatus = "SUCCESS"
	RefundClosed     RefundStatus = "CLOSED"
	RefundAbnormal   RefundStatus = "ABNORMAL"
)

// Refund is a refund as the channel sees it. Amount is fen.
type Refund struct {
	OutRefundNo string       `json:"out_refund_no"`
	RefundID    string       `json:"refund_id"`
	OutTradeNo  string       `json:"out_trade_no"`
	Status      RefundStatus `json:"status"`
	Amount      int64        `json:"amount"`
	Reason      string       `json:"reason"`
	CreatedAt   time.Time    `json:"created_at"`
}

// Refund returns one refund, or ErrNotFound.
func (s *Simulator) Refund(outRefundNo string) (Refund, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.refundLocked(outRefundNo)
	if err != nil {
		return Refund{}, err
	}
	return r.view(), nil
}

// Refunds returns every refund, oldest first.
func (s *Simulator) Refunds() []Refund {
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.ViewAll(s.refunds, (*refund).view)
}

func (s *Simulator) refundLocked(outRefundNo string) (*refund, error) {
	if r := s.refundsByNo[outRefundNo]; r != nil {
		return r, nil
	}
	return nil, noSuchResource("no refund " + outRefundNo)
}

type refund struct {
	trade               *trade
	id, outRefundNo     string
	reason, notifyURL   string
	amount, couponShare int64
	createdAt           time.Time
	spelling            PartnerSpelling
	changes             []statusChange // empty while PROCESSING
}

type statusChange struct {
	status RefundStatus
	at     time.Time
	event  event
}

func (r *refund) status() RefundStatus { return r.statusAt(r.trade.now()) }

func (r *refund) statusAt(t time.Time) RefundStatus {
	status := RefundProcessing
	for _, change := range r.changes {
		if !change.at.After(t) {
			status = change.status
		}
	}
	return status
}

func (r *refund) view() Refund {
	return Refund{
		OutRefundNo: r.outRefundNo,
		RefundID:    r.id,
		OutTradeNo:  r.trade.request.OutTradeNo,
		Status:      r.status(),
		Amount:      r.amount,
		Reason:      r.reason,
		CreatedAt:   r.createdAt,
	}
}

type refundRequest struct {
	SubMchID      string `json:"sub_mchid"`
	TransactionID string `json:"transaction_id"`
	OutTradeNo    string `json:"out_trade_no"`
	OutRefundNo   string `json:"out_refund_no"`
	Reason        string `json:"reason"`
	NotifyURL     string `json:"notify_url"`
	FundsAccount  string `json:"funds_account"`
	Amount        struct {
		Refund   int64  `json:"refund"`
		Total    int64  `json:"total"`
		Currency string `json:"currency"`
		From     []struct {
			Account string `json:"account"`
			Amount  int64  `json:"amount"`
		} `json:"from"`
	} `json:"amount"`
	Goods []struct {
		goods
		RefundAmount   int64 `json:"refund_amount"`
		RefundQuantity int64 `json:"refund_quantity"`
	} `json:"goods_detail"`
}

func (q refundRequest) check() error {
	if q.TransactionID == "" && q.OutTradeNo == "" {
		return paramError("transaction_id or out_trade_no is required")
	}
	if q.NotifyURL != "" {
		if err := checkNotifyURL("/notify_url", q.NotifyURL, 256); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkPattern("/out_refund_no", q.OutRefundNo, refundNoPattern),
		checkLength("/reason", q.Reason, 0, 80),
		checkAmount("/amount/refund", q.Amount.Refund),
		checkAmount("/amount/total", q.Amount.Total),
		checkLength("/amount/currency", q.Amount.Currency, 3, 3),
	)
}

func (s *Simulator) createRefund(r apiRequest) (answer, error) {
	var request refundRequest
	if err := decodeAPIBody(r.body, &request); err != nil {
		return answer{}, err
	}
	reply, notified, err := s.requestRefund(request)
	if notified != nil {
		s.engine.Await(notified)
	}
	return reply, err
}

// requestRefund also returns, if the notification is to overtake the answer, what to wait for.
func (s *Simulator) requestRefund(request refundRequest) (answer, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, isNew, err := s.acceptRefundLocked(request, refundGap)
	if err != nil {
		return answer{}, nil, err
	}
	reply := ok(r.apiAnswer())
	if !isNew {
		return reply, nil, nil
	}
	return reply, s.startRefundLocked(r), nil
}

// acceptRefundLocked records a refund that comes at least gap after the trade's
// last one. A repeat gives the existing refund; a refusal leaves no trace.
func (s *Simulator) acceptRefundLocked(q refundRequest, gap time.Duration) (r *refund, isNew bool, err error) {
	if err := cmp.Or(q.check(), s.checkSubMerchant(q.SubMchID, "")); err != nil {
		return nil, false, err
	}
	t := s.findTradeLocked(q.TransactionID, q.OutTradeNo)
	switch {
	case !t.belongsTo(q.SubMchID):
		return nil, false, noSuchResource("no such order")
	case t.receipt == nil:
		return nil, false, invalidRequest("the order is not paid")
	case q.Amount.Total != t.receipt.total:
		return nil, false, invalidRequest("amount.total is not the order's total")
	case q.Amount.Currency != currencyCNY && q.Amount.Currency != t.receipt.currency:
		return nil, false, fieldError("/amount/currency", q.Amount.Currency, "must be CNY")
	}
	if existing := s.refundsByNo[q.OutRefundNo]; existing != nil {
		if existing.trade != t || existing.amount != q.Amount.Refund {
			return nil, false, invalidRequest("out_refund_no was used for another order or amount")
		}
		return existing, false, nil
	}

	taken := t.sumRefunds(RefundProcessing, RefundSuccess, RefundAbnormal)
	switch {
	case s.engine.Now().Sub(t.receipt.at) > refundWindow:
		return nil, false, invalidRequest("the order was paid more than 365 days ago")
	case len(t.refunds) >= maxRefundsPerTrade:
		return nil, false, invalidRequest("the order already has 50 refunds")
	case q.Amount.Refund > t.receipt.total-taken:
		return nil, false, invalidRequest("the refunds would exceed the order's total")
	case len(t.refunds) > 0 && s.engine.Now().Sub(t.refunds[len(t.refunds)-1].createdAt) < gap:
		return nil, false, refuse(http.StatusTooManyRequests, "FREQUENCY_LIMITED", "refunds of one order must be a minute apart")
	case s.balance != nil && *s.balance < q.Amount.Refund:
		return nil, false, refuse(http.StatusForbidden, "NOT_ENOUGH", "the merchant's balance is too low")
	}

	now := s.engine.Now()
	r = &refund{
		trade:       t,
		id:          s.newNumberLocked(refundPrefix, now),
		outRefundNo: q.OutRefundNo,
		reason:      q.Reason,
		notifyURL:   q.NotifyURL,
		amount:      q.Amount.Refund,
		// Shares of the running sum add up to the whole coupon, whatever the rounding.
		couponShare: t.receipt.couponShare(taken+q.Amount.Refund) - t.receipt.couponShare(taken),
		createdAt:   now,
		spelling:    s.refundBehavior.Spelling,
	}
	t.refunds = append(t.refunds, r)
	s.refunds = append(s.refunds, r)
	s.refundsByNo[r.outRefundNo] = r
	s.creditLocked(-r.amount)
	return r, true, nil
}

func (s *Simulator) queryRefund(request apiRequest) (answer, error) {
	subMchID := request.URL.Query().Get("sub_mchid")
	if err := s.checkSubMerchant(subMchID, ""); err != nil {
		return answer{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.refundLocked(request.PathValue("out_refund_no"))
	if err != nil {
		return answer{}, err
	}
	if !r.trade.belongsTo(subMchID) {
		return answer{}, noSuchResource("no refund " + r.outRefundNo)
	}
	return ok(r.apiAnswer()), nil
}

// refundFacts are the fields that the API's answer and the notification share.
type refundFacts struct {
	OutTradeNo    string `json:"out_trade_no"`
	TransactionID string `json:"transaction_id"`
	OutRefundNo   string `json:"out_refund_no"`
	RefundID      string `json:"refund_id"`
	SuccessTime   string `json:"success_time,omitempty"`
	Account       string `json:"user_received_account"`
}

type refundAmount struct {
	Total       int64 `json:"total"`
	Refund      int64 `json:"refund"`
	PayerTotal  int64 `json:"payer_total"`
	PayerRefund int64 `json:"payer_refund"`
}

type refundPlaintext struct {
	owner
	refundFacts
	Status RefundStatus `json:"refund_status"`
	Amount refundAmount `json:"amount"`
}

type refundAnswer struct {
	refundFacts
	Status       RefundStatus       `json:"status"`
	Channel      string             `json:"channel"`
	CreateTime   string             `json:"create_time"`
	FundsAccount string             `json:"funds_account"`
	Amount       refundAnswerAmount `json:"amount"`
	Promotions   []refundPromotion  `json:"promotion_detail"`
}

type refundAnswerAmount struct {
	refundAmount
	SettlementTotal  int64  `json:"settlement_total"`
	SettlementRefund int64  `json:"settlement_refund"`
	DiscountRefund   int64  `json:"discount_refund"`
	RefundFee        int64  `json:"refund_fee"`
	Currency         string `json:"currency"`
}

type refundPromotion struct {
	PromotionID  string `json:"promotion_id"`
	Scope        string `json:"scope"`
	Type         string `json:"type"`
	Amount       int64  `json:"amount"`
	RefundAmount int64  `json:"refund_amount"`
}

func (r *refund) plaintext() refundPlaintext {
	paid := r.trade.receipt
	p := refundPlaintext{
		owner: r.owner(),
		refundFacts: refundFacts{
			OutTradeNo:    r.trade.request.OutTradeNo,
			TransactionID: paid.transactionID,
			OutRefundNo:   r.outRefundNo,
			RefundID:      r.id,
			Account:       refundAccount,
		},
		Status: r.status(),
		Amount: refundAmount{
			Total:       paid.total,
			Refund:      r.amount,
			PayerTotal:  paid.total - paid.coupon,
			PayerRefund: r.amount - r.couponShare,
		},
	}
	if p.Status == RefundSuccess {
		p.SuccessTime = wireTime(r.changes[len(r.changes)-1].at)
	}
	return p
}

func (r *refund) apiAnswer() refundAnswer {
	paid, p := r.trade.receipt, r.plaintext()
	a := refundAnswer{
		refundFacts:  p.refundFacts,
		Status:       p.Status,
		Channel:      refundChannel,
		CreateTime:   wireTime(r.createdAt),
		FundsAccount: "AVAILABLE",
		Amount: refundAnswerAmount{
			refundAmount:     p.Amount,
			SettlementTotal:  p.Amount.PayerTotal,
			SettlementRefund: p.Amount.PayerRefund,
			DiscountRefund:   r.couponShare,
			RefundFee:        fee(p.Amount.PayerRefund),
			Currency:         paid.currency,
		},
		Promotions: []refundPromotion{},
	}
	if paid.coupon > 0 {
		a.Promotions = append(a.Promotions, refundPromotion{
			PromotionID: couponID, Scope: "GLOBAL", Type: "DISCOUNT", Amount: paid.coupon, RefundAmount: r.couponShare,
		})
	}
	return a
}
