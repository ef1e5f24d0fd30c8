package wechatsim

import (
	"cmp"
	"net/http"
	"time"

	"daozhang/tools/simkit"
)

// TradeState is WeChat Pay's trade_state.
type TradeState string

// The states of an ordinary trade. TradeRefund means paid, with some refund started.
const (
	TradeNotPaid TradeState = "NOTPAY"
	TradeSuccess TradeState = "SUCCESS"
	TradeRefund  TradeState = "REFUND"
	TradeClosed  TradeState = "CLOSED"
)

var stateDescriptions = map[TradeState]string{
	TradeNotPaid: "订单未支付",
	TradeSuccess: "支付成功",
	TradeRefund:  "交易发生退款",
	TradeClosed:  "订单已关闭",
}

// Trade is a trade as the channel sees it. Amounts are fen.
type Trade struct {
	OutTradeNo string     `json:"out_trade_no"`
	State      TradeState `json:"state"`
	Amount     int64      `json:"amount"`
	// Refunded has reached the buyer; Refunding is PROCESSING or ABNORMAL.
	Refunded      int64  `json:"refunded"`
	Refunding     int64  `json:"refunding"`
	TransactionID string `json:"transaction_id"`
	TradeType     string `json:"trade_type"`
	AppID         string `json:"appid"`
	SubMchID      string `json:"sub_mchid,omitempty"`
	Description   string `json:"description"`
	Attach        string `json:"attach"`
	NotifyURL     string `json:"notify_url"`
	// Handle is the latest code_url, h5_url or prepay_id.
	Handle          string    `json:"handle"`
	HandleExpiresAt time.Time `json:"handle_expires_at"`
	Payable         bool      `json:"payable"`
	CreatedAt       time.Time `json:"created_at"`
	ExpiresAt       time.Time `json:"expires_at"`
	PaidAt          time.Time `json:"paid_at,omitzero"`
	Refunds         []Refund  `json:"refunds"`
}

// Trade returns one trade, or ErrNotFound.
func (s *Simulator) Trade(outTradeNo string) (Trade, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.tradeLocked(outTradeNo)
	if err != nil {
		return Trade{}, err
	}
	return t.view(), nil
}

// Trades returns every trade, oldest first.
func (s *Simulator) Trades() []Trade {
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.ViewAll(s.trades, (*trade).view)
}

func (s *Simulator) tradeLocked(outTradeNo string) (*trade, error) {
	if t := s.tradesByNo[outTradeNo]; t != nil {
		return t, nil
	}
	return nil, simkit.Failf(simkit.ErrNotFound, "no trade %q", outTradeNo)
}

// findTradeLocked prefers the transaction id, as the API does. It returns nil for no match.
func (s *Simulator) findTradeLocked(transactionID, outTradeNo string) *trade {
	if transactionID != "" {
		return s.tradesByTxnID[transactionID]
	}
	return s.tradesByNo[outTradeNo]
}

type trade struct {
	now             func() time.Time
	kind            tradeType
	request         createRequest
	createdAt       time.Time
	expiresAt       time.Time
	handle          string
	handleExpiresAt time.Time
	closed          bool
	v2              *V2Signing // nil unless made through API v2
	charge          *charge    // nil unless made under a contract
	receipt         *receipt   // nil until paid
	refunds         []*refund
}

func (t *trade) expired() bool { return !t.now().Before(t.expiresAt) }

func (t *trade) state() TradeState {
	switch {
	case len(t.refunds) > 0:
		return TradeRefund
	case t.receipt != nil:
		return TradeSuccess
	// A time_expire only stops payment. Without one, the trade closes by itself.
	case t.closed, t.request.TimeExpire == "" && t.expired():
		return TradeClosed
	default:
		return TradeNotPaid
	}
}

func (t *trade) sumRefunds(statuses ...RefundStatus) (fen int64) {
	for _, status := range statuses {
		for _, r := range t.refunds {
			if r.status() == status {
				fen += r.amount
			}
		}
	}
	return fen
}

func (t *trade) view() Trade {
	v := Trade{
		OutTradeNo:      t.request.OutTradeNo,
		State:           t.state(),
		Amount:          t.request.Amount.Total,
		Refunded:        t.sumRefunds(RefundSuccess),
		Refunding:       t.sumRefunds(RefundProcessing, RefundAbnormal),
		TradeType:       string(t.kind),
		AppID:           t.request.AppID,
		SubMchID:        t.request.SubMchID,
		Description:     t.request.Description,
		Attach:          t.request.Attach,
		NotifyURL:       t.request.NotifyURL,
		Handle:          t.handle,
		HandleExpiresAt: t.handleExpiresAt,
		Payable:         t.checkPayable("") == nil,
		CreatedAt:       t.createdAt,
		ExpiresAt:       t.expiresAt,
		Refunds:         simkit.ViewAll(t.refunds, (*refund).view),
	}
	if paid := t.receipt; paid != nil {
		v.Amount, v.AppID, v.TransactionID, v.PaidAt = paid.total, paid.appID, paid.transactionID, paid.at
	}
	return v
}

// transaction is both the query answer and the payment notification's plaintext.
type transaction struct {
	partnerIDs
	MchID         string            `json:"mchid,omitempty"`
	AppID         string            `json:"appid,omitempty"`
	OutTradeNo    string            `json:"out_trade_no"`
	TransactionID string            `json:"transaction_id,omitempty"`
	TradeType     tradeType         `json:"trade_type,omitempty"`
	State         TradeState        `json:"trade_state"`
	StateDesc     string            `json:"trade_state_desc"`
	BankType      string            `json:"bank_type,omitempty"`
	Attach        *string           `json:"attach,omitempty"`
	SuccessTime   string            `json:"success_time,omitempty"`
	Payer         payer             `json:"payer,omitzero"`
	Amount        transactionAmount `json:"amount,omitzero"`
	Scene         struct {
		DeviceID string `json:"device_id"`
	} `json:"scene_info,omitzero"`
	Promotions []promotion `json:"promotion_detail,omitempty"`
}

type transactionAmount struct {
	Total         int64  `json:"total"`
	PayerTotal    *int64 `json:"payer_total,omitempty"`
	Currency      string `json:"currency,omitempty"`
	PayerCurrency string `json:"payer_currency"`
}

type promotion struct {
	CouponID            string `json:"coupon_id"`
	Name                string `json:"name"`
	Scope               string `json:"scope"`
	Type                string `json:"type"`
	Amount              int64  `json:"amount"`
	StockID             string `json:"stock_id"`
	WechatpayContribute int64  `json:"wechatpay_contribute"`
	MerchantContribute  int64  `json:"merchant_contribute"`
	OtherContribute     int64  `json:"other_contribute"`
	Currency            string `json:"currency"`
}

// directTransaction is as sparse as the real one: unpaid has half an amount, closed has none.
func (t *trade) directTransaction() transaction {
	state := t.state()
	tx := transaction{
		MchID:      t.request.MchID,
		AppID:      t.request.AppID,
		OutTradeNo: t.request.OutTradeNo,
		State:      state,
		StateDesc:  stateDescriptions[state],
	}
	if state == TradeNotPaid {
		tx.Amount = transactionAmount{Total: t.request.Amount.Total, PayerCurrency: currencyCNY}
	}
	paid := t.receipt
	if paid == nil {
		return tx
	}
	tx.MchID, tx.AppID = paid.mchID, paid.appID
	tx.TransactionID = paid.transactionID
	tx.TradeType = t.kind
	tx.BankType = bankType
	tx.Attach = new(t.request.Attach)
	tx.SuccessTime = wireTime(paid.at)
	tx.Payer.OpenID = paid.openID
	tx.Scene.DeviceID = t.request.Scene.DeviceID
	tx.Amount = transactionAmount{
		Total:         paid.total,
		PayerTotal:    new(paid.total - paid.coupon),
		Currency:      paid.currency,
		PayerCurrency: paid.currency,
	}
	if paid.coupon > 0 {
		tx.Promotions = []promotion{{
			CouponID: couponID, Name: "满减券", Scope: "GLOBAL", Type: "NOCASH", StockID: "931386",
			Amount: paid.coupon, MerchantContribute: paid.coupon, Currency: paid.currency,
		}}
	}
	return tx
}

func (s *Simulator) queryTrade(r apiRequest) (answer, error) {
	query := r.URL.Query()
	named := owner{MchID: query.Get("mchid"), SpMchID: query.Get("sp_mchid"), SubMchID: query.Get("sub_mchid")}
	if err := s.checkOwner(named); err != nil {
		return answer{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.findTradeLocked(r.PathValue("transaction_id"), r.PathValue("out_trade_no"))
	if !t.belongsTo(named.SubMchID) {
		return answer{}, refuse(http.StatusNotFound, "ORDER_NOT_EXIST", "no such order")
	}
	return ok(t.transaction()), nil
}

// closeTrade answers 204 for an unknown number too, and remembers nothing of it.
func (s *Simulator) closeTrade(r apiRequest) (answer, error) {
	var request owner
	malformed := decodeAPIBody(r.body, &request)
	if err := cmp.Or(malformed, s.checkOwner(request)); err != nil {
		return answer{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tradesByNo[r.PathValue("out_trade_no")]; t.belongsTo(request.SubMchID) {
		if t.receipt != nil {
			return answer{}, orderPaid()
		}
		t.closed = true
	}
	return noContent(), nil
}

func orderPaid() *apiError {
	return refuse(http.StatusBadRequest, "ORDERPAID", "the order is already paid")
}
