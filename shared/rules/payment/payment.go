package payment

import (
	"encoding/json"
	"strings"
	"time"
)

// Method is a channel and a way to pay there, joined by a dot.
type Method string

// Channel is the part before the dot.
func (m Method) Channel() Channel {
	channel, _, _ := strings.Cut(string(m), ".")
	return Channel(channel)
}

// External reports whether the merchant creates the trade, so that we only watch it.
func (m Method) External() bool { return strings.HasSuffix(string(m), ".external") }

// Charges reports whether the money is taken under a mandate, with no buyer present.
func (m Method) Charges() bool { return strings.HasSuffix(string(m), ".mandate") }

// Request is what a merchant asks of a payment.
type Request struct {
	Method   Method `json:"method"`
	AppID    string `json:"app_id,omitzero"`
	PayerID  string `json:"payer_id,omitzero"`
	ClientIP string `json:"client_ip,omitzero"`
	// TradeNo and Imported belong to external methods.
	TradeNo  string `json:"trade_no,omitzero"`
	Imported bool   `json:"imported,omitzero"`
	// Mandate is the channel's number for the mandate that is charged. The API cannot set it.
	Mandate string `json:"mandate,omitzero"`
}

// Intent is a Request completed by its channel. It is stored before the channel is called, and every retry sends it unchanged.
type Intent struct {
	Request `json:"request"`
	// Account is the merchant's id at the channel.
	Account string `json:"account"`
	// AppIDs are those under which money for this payment is credited.
	AppIDs      []string `json:"app_ids"`
	Description string   `json:"description,omitzero"`
	NotifyURL   string   `json:"notify_url,omitzero"`
	// ProviderAppID is set when a service provider makes the trade on the merchant's behalf.
	ProviderAppID string `json:"provider_app_id,omitzero"`
	// Provider is the id of that service provider.
	Provider string `json:"provider,omitzero"`
	// CreatedOnScan means that the channel has no trade until the buyer scans the code or opens the link, which works until the order expires.
	CreatedOnScan bool `json:"latent,omitzero"`
}

// PayParams is what the buyer's client needs in order to pay.
type PayParams struct {
	CodeURL      string          `json:"code_url,omitzero"`
	PageURL      string          `json:"page_url,omitzero"`
	ClientParams json.RawMessage `json:"client_params,omitzero"`
	LapsesAt     time.Time       `json:"lapses_at"`
}

// Status is where a payment stands.
type Status string

// The statuses of a payment. The last two are derived from its refunds and never stored.
const (
	Initial       Status = "INIT"
	Waiting       Status = "WAITING_USER_PAY"
	Paying        Status = "PAYING"
	Succeeded     Status = "PAY_SUCCESS"
	Failed        Status = "PAY_FAILED"
	Closed        Status = "CLOSED"
	Refunding     Status = "REFUND_PROCESSING"
	FullyRefunded Status = "REFUNDED"
)

// BizState is what we did with a payment's money.
type BizState string

// No money yet, money credited to the order, and money that could not be.
const (
	BizPending   BizState = "PENDING"
	BizProcessed BizState = "PROCESSED"
	BizFailed    BizState = "FAILED"
)

// Payment is one attempt to pay an order at a channel.
type Payment struct {
	// Index is the payment's position in its order.
	Index     int       `json:"index"`
	Trade     TradeRef  `json:"trade"`
	Intent    Intent    `json:"intent"`
	Status    Status    `json:"status"`
	Biz       BizState  `json:"biz"`
	CreatedAt time.Time `json:"created_at"`
	// ChannelState is the channel's own last word, which the rules never read.
	ChannelState string    `json:"channel_state,omitzero"`
	Creation     Calls     `json:"creation,omitzero"`
	PayParams    PayParams `json:"handle,omitzero"`
	// Closing means that the trade should no longer be payable, and the channel has yet to confirm it.
	Closing bool     `json:"closing,omitzero"`
	Failure string   `json:"failure,omitzero"`
	Receipt *Receipt `json:"receipt,omitzero"`
	// UnknownRefund is set while the channel says that money went back, and no refund here accounts for it.
	UnknownRefund RefundExtent `json:"unknown_refund,omitzero"`
	// Held means that whether to credit the money is decided once that refund is known.
	Held bool `json:"held,omitzero"`
}

// Unsettled reports whether the channel might still take the buyer's money.
func (p *Payment) Unsettled() bool {
	return p.Status == Initial || p.Status == Waiting || p.Status == Paying
}

// Usable reports whether the buyer can pay with the parameters that we hold.
func (p *Payment) Usable(now time.Time) bool {
	return p.Intent.Method.External() || now.Before(p.PayParams.LapsesAt)
}

// scanMargin allows for a buyer who scanned a code in its last moment, and for the channel's clock.
const scanMargin = 2 * time.Minute

// AbsentMeansClosedAt is when the channel's "no such trade" becomes final, because nothing can still bring the trade about.
func (o *Order) AbsentMeansClosedAt(p *Payment) time.Time {
	if p.Intent.CreatedOnScan {
		return later(o.ExpiresAt, p.Creation.LastCall).Add(scanMargin)
	}
	return p.Creation.LastCall.Add(createInFlight)
}

// KnownPaid reports whether p was paid, as its receipt or a refund of it shows.
func (o *Order) KnownPaid(p *Payment) bool { return o.transactionOf(p) != "" }

// KnownFromBill reports whether the first sign that p was paid was a refund of it in a bill.
func (o *Order) KnownFromBill(p *Payment) bool {
	first := find(o.Refunds, func(r Refund) bool { return r.Payment == p.Index })
	return p.Receipt == nil && first != nil && first.FromBill
}

// StatusOf is p's status with its refunds taken into account.
func (o *Order) StatusOf(p *Payment) Status {
	switch {
	case p.Receipt == nil:
		return p.Status
	case o.Refunded(p) >= p.Receipt.Amount:
		return FullyRefunded
	case o.committed(p) > o.Refunded(p):
		return Refunding
	}
	return p.Status
}

func (p *Payment) imported() bool {
	return p.Intent.Imported && p.Receipt != nil && !p.Receipt.PaidAt.After(p.CreatedAt)
}

// Currency is that of the payment's amounts and of its refunds.
func (p *Payment) Currency() string {
	if p.Receipt == nil {
		return CNY
	}
	return p.Receipt.Currency
}
