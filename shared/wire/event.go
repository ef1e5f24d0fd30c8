package wire

import (
	"cmp"
	"encoding/json"
	"time"

	"daozhang/shared/rules/payment"
)

// Event is an Envelope as its receiver reads it, and RawEvent one as it was recorded.
type (
	Event    = Envelope[EventData]
	RawEvent = Envelope[json.RawMessage]
)

// Envelope is the body of a webhook and an entry of the event list.
type Envelope[Data any] struct {
	ID        string            `json:"id"`
	Type      payment.EventType `json:"type"`
	Timestamp time.Time         `json:"timestamp"`
	Merchant  payment.Merchant  `json:"merchant"`
	Data      Data              `json:"data"`
}

// EventData holds what an event is about.
type EventData struct {
	Order   *Order           `json:"order,omitzero"`
	Refund  *Refund          `json:"refund,omitzero"`
	Case    *Case            `json:"case,omitzero"`
	Payment *ReceivedPayment `json:"payment,omitzero"`

	Subscription   *Subscription   `json:"subscription,omitzero"`
	Invoice        *Invoice        `json:"invoice,omitzero"`
	Reconciliation *Reconciliation `json:"reconciliation,omitzero"`
}

// ReceivedPayment is money for a trade that has no order here.
type ReceivedPayment struct {
	Channel       payment.Channel `json:"channel,omitzero"`
	OutTradeNo    string          `json:"out_trade_no"`
	TransactionID string          `json:"transaction_id"`
	Amount        payment.Fen     `json:"amount"`
	PayerAmount   payment.Fen     `json:"payer_amount"`
	Currency      string          `json:"currency"`
	MchID         string          `json:"mchid"`
	AppID         string          `json:"appid"`
	OpenID        string          `json:"openid"`
	Attach        string          `json:"attach"`
	PaidAt        time.Time       `json:"paid_at"`
	// RefundedElsewhere is as in a Payment.
	RefundedElsewhere bool `json:"refunded_elsewhere,omitzero"`
}

// Unclaimed shows the payment or the refund that a fact brought to a trade with no order.
func Unclaimed(t *payment.Trade, fact payment.Fact) EventData {
	if fact.Paid() != nil {
		return EventData{Payment: new(receivedPayment(t, *fact.Paid()))}
	}
	return EventData{Refund: new(receivedRefund(t, *fact.Refund()))}
}

func receivedPayment(t *payment.Trade, r payment.Receipt) ReceivedPayment {
	return ReceivedPayment{
		Channel: t.Ref.Channel, OutTradeNo: t.Ref.No, TransactionID: r.TransactionID, Amount: r.Amount, PayerAmount: r.PayerAmount,
		Currency: r.Currency, MchID: r.Account, AppID: r.AppID, OpenID: r.PayerID, Attach: r.Attach, PaidAt: r.PaidAt,
		RefundedElsewhere: !t.Explains(r),
	}
}

func receivedRefund(t *payment.Trade, r payment.RefundReport) Refund {
	return Refund{
		Channel: t.Ref.Channel, OutRefundNo: r.OutRefundNo, OutTradeNo: t.Ref.No, TransactionID: r.TransactionID, RefundID: r.RefundID,
		Amount: r.Amount, Currency: t.CurrencyOf(r), Status: r.Status, Origin: payment.RefundByChannel, CreatedAt: r.AcceptedAt, SucceededAt: r.SucceededAt,
		Total: r.Total, MchID: r.Account,
	}
}

// Case is something that needs, or needed, a person.
type Case struct {
	ID         string             `json:"id"`
	Kind       payment.CaseKind   `json:"kind"`
	Status     payment.CaseStatus `json:"status"`
	OrderNo    string             `json:"order_no"`
	Amount     payment.Fen        `json:"amount"`
	Currency   string             `json:"currency,omitzero"`
	Reason     string             `json:"reason"`
	About      payment.Ref        `json:"about,omitzero"`
	OutTradeNo string             `json:"out_trade_no,omitzero"`
	RefundNo   string             `json:"refund_no,omitzero"`
	// RefundStatus is that of the refund which the case is about, or which was asked for to end it.
	RefundStatus payment.RefundStatus `json:"refund_status,omitzero"`
	// Actions are what a person can do with the case now.
	Actions    []payment.CaseAction `json:"actions,omitzero"`
	OpenedAt   time.Time            `json:"opened_at"`
	Action     payment.CaseAction   `json:"action,omitzero"`
	ResolvedBy payment.Actor        `json:"resolved_by,omitzero"`
	ResolvedAt time.Time            `json:"resolved_at,omitzero"`
	Note       string               `json:"note,omitzero"`
}

// CaseOf shows one of o's cases. The zero Order goes with a case that has none.
func CaseOf(o *payment.Order, c *payment.Case) Case {
	shown := Case{
		ID: c.ID, Kind: c.Kind, Status: c.Status(), OrderNo: c.OrderNo, Amount: c.Amount, Currency: cmp.Or(c.Currency, o.CurrencyOf(c)), Reason: c.Reason, About: c.About,
		OutTradeNo: c.TradeNo, RefundNo: c.RefundNo, OpenedAt: c.OpenedAt, Actions: o.ActionsOn(c),
		Action: c.Resolution.Action, ResolvedBy: c.Resolution.By, ResolvedAt: c.Resolution.At, Note: c.Resolution.Note,
	}
	if r := o.RefundOf(c); r != nil {
		shown.RefundNo, shown.RefundStatus = r.No, r.Status
	}
	return shown
}

// HistoryEntry is one change on an order's audit trail.
type HistoryEntry struct {
	Version   int            `json:"version"`
	At        time.Time      `json:"at"`
	Action    string         `json:"action"`
	Actor     payment.Actor  `json:"actor"`
	Source    payment.Source `json:"source,omitzero"`
	RequestID string         `json:"request_id,omitzero"`
	Events    []EventRef     `json:"events"`
	// The rest is the money that the change was about, as far as that is known. RefundStatus is what the change said of it.
	OutTradeNo   string               `json:"out_trade_no,omitzero"`
	RefundNo     string               `json:"refund_no,omitzero"`
	Amount       payment.Fen          `json:"amount,omitzero"`
	Currency     string               `json:"currency,omitzero"`
	RefundStatus payment.RefundStatus `json:"refund_status,omitzero"`
}

// EventRef names an event without its data.
type EventRef struct {
	ID   string            `json:"id"`
	Type payment.EventType `json:"type"`
}
