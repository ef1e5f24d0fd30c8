package wire

import (
	"encoding/json"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

// CreateOrder is the body of POST /v1/orders.
type CreateOrder struct {
	OrderNo        string                 `json:"order_no"`
	Amount         payment.Fen            `json:"amount"`
	Description    string                 `json:"description"`
	ExpiresIn      *int64                 `json:"expires_in,omitzero"`
	UserID         string                 `json:"user_id,omitzero"`
	Metadata       json.RawMessage        `json:"metadata,omitzero"`
	ReturnURL      string                 `json:"return_url,omitzero"`
	ChannelOptions channeloptions.Options `json:"channel_options,omitzero"`
	Credits        *int64                 `json:"credits,omitzero"`
	Payment        *StartPayment          `json:"payment,omitzero"`
}

// StartPayment is the body of POST /v1/orders/{order_no}/payments.
type StartPayment struct {
	Method     payment.Method `json:"method"`
	AppID      string         `json:"appid,omitzero"`
	OpenID     string         `json:"openid,omitzero"`
	ClientIP   string         `json:"client_ip,omitzero"`
	OutTradeNo string         `json:"out_trade_no,omitzero"`
	Imported   bool           `json:"imported,omitzero"`
	// Amount and UserID are only compared with the order's.
	Amount *payment.Fen `json:"amount,omitzero"`
	UserID *string      `json:"user_id,omitzero"`
}

// Fulfill is the body of POST /v1/orders/{order_no}/fulfill.
type Fulfill struct {
	Reference string `json:"reference,omitzero"`
}

// CreateRefund is the body of POST /v1/orders/{order_no}/refunds.
type CreateRefund struct {
	RefundNo string      `json:"refund_no"`
	Amount   payment.Fen `json:"amount"`
	Reason   string      `json:"reason,omitzero"`
}

// ResolveCase is the body of POST /v1/cases/{id}/resolve.
type ResolveCase struct {
	Action payment.CaseAction `json:"action"`
	Note   string             `json:"note,omitzero"`
}

// Resend is the body of POST /v1/events/{id}/resend.
type Resend struct {
	Endpoint string `json:"endpoint,omitzero"`
	// OnlyIfWanted holds a named endpoint to its event filter.
	OnlyIfWanted bool `json:"only_if_wanted,omitzero"`
}

// List is one page. NextCursor is null on the last.
type List[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"next_cursor"`
	// PreviousCursor leads to the page before, in a list that can be read both ways.
	PreviousCursor string `json:"previous_cursor,omitzero"`
	// Incomplete means that what an earlier release stored is still being added to the list.
	Incomplete bool `json:"incomplete,omitzero"`
}

// ListOf makes a page whose data is never null.
func ListOf[T any](data []T, next string) List[T] {
	list := List[T]{Data: append([]T{}, data...)}
	if next != "" {
		list.NextCursor = &next
	}
	return list
}

// ErrorBody is the body of every error.
type ErrorBody struct {
	Error ErrorDetail `json:"error"`
}

// ErrorDetail says what went wrong.
type ErrorDetail struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	Field     string `json:"field,omitzero"`
	RequestID string `json:"request_id"`
}
