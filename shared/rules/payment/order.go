package payment

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// OrderStatus only moves forward, except that accepting a case turns CLOSED into PAID.
type OrderStatus string

// The statuses of an order.
const (
	OrderWaiting  OrderStatus = "WAIT_PAY"
	OrderPaid     OrderStatus = "PAID"
	OrderClosed   OrderStatus = "CLOSED"
	OrderRefunded OrderStatus = "REFUNDED"
)

// CloseReason says why an order closed unpaid.
type CloseReason string

// The reasons for closing an order.
const (
	ClosedByExpiry   CloseReason = "expired"
	ClosedByMerchant CloseReason = "cancelled"
	// ClosedByDecline is for an order whose one payment was a charge.
	ClosedByDecline CloseReason = "declined"
)

// Order is the merchant's order with all its payments, refunds and cases. Those lists only grow,
// so a position in one identifies its entry for good.
type Order struct {
	ID       string   `json:"id"`
	Merchant Merchant `json:"merchant"`
	// Version counts changes. It is zero until the order is first stored.
	Version int `json:"version"`
	Terms   `json:"terms"`
	// Locator is in the order's key, token and trade numbers. An order of format 1 has none, and its trade numbers hold its ID.
	Locator string `json:"locator,omitzero"`
	// Token is the secret part of CheckoutURL.
	Token       string      `json:"token"`
	CheckoutURL string      `json:"checkout_url"`
	Status      OrderStatus `json:"status"`
	CreatedAt   time.Time   `json:"created_at"`
	ExpiresAt   time.Time   `json:"expires_at"`
	// Expired is set once the expiry has been acted on. The order may still wait for the channel's word.
	Expired     bool        `json:"expired,omitzero"`
	ClosedAt    time.Time   `json:"closed_at,omitzero"`
	CloseReason CloseReason `json:"close_reason,omitzero"`
	// FulfillBy is the deadline for Fulfilment, while one is running.
	FulfillBy  time.Time  `json:"fulfill_by,omitzero"`
	Fulfilment Fulfilment `json:"fulfilment,omitzero"`
	// ErasedAt is when the buyer was erased. See Erase.
	ErasedAt time.Time `json:"erased_at,omitzero"`
	Payments []Payment `json:"payments,omitzero"`
	Refunds  []Refund  `json:"refunds,omitzero"`
	Cases    []Case    `json:"cases,omitzero"`
}

// Fulfilment is the merchant's word that the goods were granted.
type Fulfilment struct {
	At        time.Time `json:"at"`
	Reference string    `json:"reference,omitzero"`
}

// CheckoutPath is followed by an order's token in the URL of its buyer's page.
const CheckoutPath = "/pay/"

// NewOrder returns an order that is not stored yet. The caller supplies the random id and token.
func NewOrder(merchant Merchant, terms Terms, id, token, checkoutURL string, now time.Time) Order {
	return Order{
		ID: id, Merchant: merchant, Terms: terms, Locator: Locator(merchant, terms.No), Token: token, CheckoutURL: checkoutURL,
		Status: OrderWaiting, CreatedAt: now, ExpiresAt: now.Add(terms.Lifetime()),
	}
}

// Credited returns the payment that paid the order, or nil.
func (o *Order) Credited() *Payment {
	return o.findPayment(func(p Payment) bool { return p.Biz == BizProcessed })
}

// Live returns the payment that the buyer should use now, or nil. There is at most one.
func (o *Order) Live() *Payment {
	return o.findPayment(func(p Payment) bool { return p.Unsettled() && !p.Closing })
}

// Payable reports whether a payment may start.
func (o *Order) Payable(now time.Time) bool {
	return o.Status == OrderWaiting && !o.Expired && now.Before(o.ExpiresAt) && !o.OnHold() && !o.Erased()
}

// Fulfilled reports whether the merchant has confirmed the goods.
func (o *Order) Fulfilled() bool { return !o.Fulfilment.At.IsZero() }

// AmountRefunded is what has gone back to the buyer from the credited payment.
func (o *Order) AmountRefunded() Fen {
	if credited := o.Credited(); credited != nil {
		return o.Refunded(credited)
	}
	return 0
}

// exceeds measures the order as it is stored, where < and & take a byte each.
func (o *Order) exceeds(size int) bool {
	var stored bytes.Buffer
	encoder := json.NewEncoder(&stored)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(o) != nil || stored.Len() > size
}

func (o *Order) refundNumbered(no string) *Refund {
	return find(o.Refunds, func(r Refund) bool { return r.No == no })
}

func (o *Order) findPayment(matches func(Payment) bool) *Payment { return find(o.Payments, matches) }

func find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}

func (o *Order) clone() Order {
	cloned := *o
	cloned.Payments, cloned.Refunds, cloned.Cases = slices.Clone(o.Payments), slices.Clone(o.Refunds), slices.Clone(o.Cases)
	return cloned
}
