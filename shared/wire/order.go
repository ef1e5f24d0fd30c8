// Package wire holds the JSON that merchants see, in the API and in webhooks.
package wire

import (
	"cmp"
	"encoding/json"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

// Order is the answer of every order route.
type Order struct {
	OrderNo        string              `json:"order_no"`
	Status         payment.OrderStatus `json:"status"`
	Amount         payment.Fen         `json:"amount"`
	AmountRefunded payment.Fen         `json:"amount_refunded"`
	// AmountRefundable leaves out what unfinished refunds have reserved.
	AmountRefundable payment.Fen         `json:"amount_refundable"`
	Currency         string              `json:"currency"`
	Version          int                 `json:"version"`
	Description      string              `json:"description"`
	UserID           string              `json:"user_id,omitzero"`
	Metadata         json.RawMessage     `json:"metadata"`
	ReturnURL        string              `json:"return_url,omitzero"`
	ChannelOptions   json.RawMessage     `json:"channel_options,omitzero"`
	Credits          int64               `json:"credits,omitzero"`
	InvoiceID        string              `json:"invoice_id,omitzero"`
	CreatedAt        time.Time           `json:"created_at"`
	ExpiresAt        time.Time           `json:"expires_at"`
	PaidAt           *time.Time          `json:"paid_at"`
	ClosedAt         time.Time           `json:"closed_at,omitzero"`
	CloseReason      payment.CloseReason `json:"close_reason,omitzero"`
	FulfilledAt      *time.Time          `json:"fulfilled_at"`
	Reference        string              `json:"fulfillment_reference,omitzero"`
	// ErasedAt is when what the order said of its buyer was removed.
	ErasedAt time.Time `json:"erased_at,omitzero"`
	// FulfilledUnpaid flags goods that were granted for an order that no payment has paid.
	FulfilledUnpaid bool   `json:"fulfilled_unpaid,omitzero"`
	CheckoutURL     string `json:"checkout_url"`
	// StatusURL is absent from an event that release 0.1 recorded.
	StatusURL string    `json:"status_url,omitzero"`
	Payments  []Payment `json:"payments"`
	Refunds   []Refund  `json:"refunds"`
}

// Payment is one attempt to pay an order.
type Payment struct {
	OutTradeNo    string           `json:"out_trade_no"`
	Method        payment.Method   `json:"method"`
	Status        payment.Status   `json:"status"`
	ChannelState  string           `json:"channel_state"`
	BizState      payment.BizState `json:"biz_state"`
	AppID         string           `json:"appid,omitzero"`
	CreatedAt     time.Time        `json:"created_at"`
	Closing       bool             `json:"closing,omitzero"`
	Failure       string           `json:"failure,omitzero"`
	TransactionID string           `json:"transaction_id,omitzero"`
	Amount        payment.Fen      `json:"amount,omitzero"`
	Currency      string           `json:"currency,omitzero"`
	// RefundedElsewhere means that the channel says that money went back, in a refund that is not listed.
	RefundedElsewhere bool            `json:"refunded_elsewhere,omitzero"`
	PayerAmount       *payment.Fen    `json:"payer_amount,omitzero"`
	OpenID            string          `json:"openid,omitzero"`
	Attach            string          `json:"attach,omitzero"`
	PaidAt            time.Time       `json:"paid_at,omitzero"`
	CodeURL           string          `json:"code_url,omitzero"`
	H5URL             string          `json:"h5_url,omitzero"`
	ClientParams      json.RawMessage `json:"client_params,omitzero"`
	HandleExpires     time.Time       `json:"handle_expires_at,omitzero"`
}

// Refund is a refund of one of an order's payments, or of a trade that has no order here.
type Refund struct {
	RefundNo      string               `json:"refund_no,omitzero"`
	OutRefundNo   string               `json:"out_refund_no"`
	OutTradeNo    string               `json:"out_trade_no"`
	TransactionID string               `json:"transaction_id"`
	RefundID      string               `json:"refund_id,omitzero"`
	Amount        payment.Fen          `json:"amount"`
	Currency      string               `json:"currency,omitzero"`
	Status        payment.RefundStatus `json:"status"`
	// Withdrawn means that a pending refund is no longer sent, and ends once it is certain that the channel does not have it.
	Withdrawn   bool                 `json:"withdrawn,omitzero"`
	Origin      payment.RefundOrigin `json:"origin"`
	Reason      string               `json:"reason,omitzero"`
	Failure     string               `json:"failure,omitzero"`
	CreatedAt   time.Time            `json:"created_at,omitzero"`
	SucceededAt time.Time            `json:"succeeded_at,omitzero"`
	// Channel, Total and MchID are given only where there is no order to read them from.
	Channel payment.Channel `json:"channel,omitzero"`
	Total   payment.Fen     `json:"total,omitzero"`
	MchID   string          `json:"mchid,omitzero"`
}

// OrderOf shows an order to its merchant.
func OrderOf(o *payment.Order) Order {
	shown := Order{
		OrderNo: o.No, Status: o.Status, Amount: o.Amount, AmountRefunded: o.AmountRefunded(), Currency: payment.CNY,
		Version: o.Version, Description: o.Description, UserID: o.UserID, Metadata: o.Metadata, ReturnURL: o.ReturnURL,
		CreatedAt: o.CreatedAt, ExpiresAt: o.ExpiresAt, ClosedAt: o.ClosedAt, CloseReason: o.CloseReason,
		InvoiceID: o.Invoice, Credits: o.Credits.Amount, Reference: o.Fulfilment.Reference, ChannelOptions: o.ChannelOptions, CheckoutURL: o.CheckoutURL, StatusURL: o.CheckoutURL + "/status",
		Payments: make([]Payment, len(o.Payments)), Refunds: make([]Refund, len(o.Refunds)),
	}
	if shown.Metadata == nil {
		shown.Metadata = json.RawMessage("{}")
	}
	credited := o.Credited()
	if credited != nil {
		shown.PaidAt, shown.AmountRefundable = &credited.Receipt.PaidAt, o.Refundable(credited)
	}
	if o.Fulfilled() {
		shown.FulfilledAt, shown.FulfilledUnpaid = &o.Fulfilment.At, credited == nil
	}
	for i := range o.Payments {
		shown.Payments[i] = paymentOf(o, &o.Payments[i])
	}
	for i := range o.Refunds {
		shown.Refunds[i] = RefundOf(o, &o.Refunds[i])
	}
	if o.Erased() {
		shown.Erase(o.ErasedAt)
	}
	return shown
}

func paymentOf(o *payment.Order, p *payment.Payment) Payment {
	shown := Payment{
		OutTradeNo: p.Trade.No, Method: p.Intent.Method, Status: o.StatusOf(p), ChannelState: p.ChannelState, BizState: p.Biz,
		AppID: p.Intent.AppID, OpenID: p.Intent.PayerID, CreatedAt: p.CreatedAt, Closing: p.Closing, Failure: p.Failure,
	}
	if r := p.Receipt; r != nil {
		shown.TransactionID, shown.Amount, shown.PayerAmount, shown.PaidAt = r.TransactionID, r.Amount, &r.PayerAmount, r.PaidAt
		shown.AppID, shown.OpenID, shown.Attach = r.AppID, r.PayerID, cmp.Or(r.Attach, channeloptions.Attach(o, p))
		shown.Currency, shown.RefundedElsewhere = r.Currency, p.UnknownRefund != ""
	}
	// Pay parameters that we are trying to end must not be put in front of a buyer.
	if !p.Closing && p.Status != payment.Closed {
		shown.CodeURL, shown.H5URL, shown.ClientParams = p.PayParams.CodeURL, p.PayParams.PageURL, p.PayParams.ClientParams
		shown.HandleExpires = p.PayParams.LapsesAt
	}
	return shown
}

// RefundOf shows one of o's refunds.
func RefundOf(o *payment.Order, r *payment.Refund) Refund {
	return Refund{
		RefundNo: r.No, OutRefundNo: r.OutNo, OutTradeNo: o.Payments[r.Payment].Trade.No, TransactionID: r.TransactionID,
		RefundID: r.ChannelID, Amount: r.Amount, Status: r.Status, Origin: r.Origin, Reason: r.Reason, Failure: r.Failure,
		Currency: o.Payments[r.Payment].Currency(), Withdrawn: r.Withdrawn && !r.Status.Final(), CreatedAt: r.CreatedAt, SucceededAt: r.SucceededAt,
	}
}
