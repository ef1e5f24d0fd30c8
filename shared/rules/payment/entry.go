package payment

import (
	"fmt"
	"slices"
	"time"
)

// EntryKind is what an Entry records.
type EntryKind string

// Besides money, the journal holds goods that were granted with no money behind them, and for search, the
// merchant's own number of each refund, which is in OutRefundNo.
const (
	EntryPayment           EntryKind = "payment"
	EntryRefund            EntryKind = "refund"
	EntryFulfilledUnpaid   EntryKind = "fulfilled_unpaid"
	EntryFulfilledRefunded EntryKind = "fulfilled_refunded"
	EntryRefundNo          EntryKind = "refund_no"
	// EntryGrant is not derived from an order. It is a top-up's own entry in a user's credits, which is filed under
	// its day so that it is found even if its order is lost. It has no ID, and its Amount is credits.
	EntryGrant EntryKind = "top_up"
)

// EntryKey identifies an entry. ID is the channel's id of the payment or refund, or else is made from the order's id.
type EntryKey struct {
	Merchant Merchant  `json:"merchant"`
	Channel  Channel   `json:"channel,omitzero"`
	Kind     EntryKind `json:"kind"`
	ID       string    `json:"id"`
}

// Entry is a line of the journal: all that reconciliation needs to know of one payment or refund, filed by day.
// Entries are derived from orders and trades, and written in the same transaction.
type Entry struct {
	EntryKey
	At time.Time `json:"at"`
	// Undated means that At is a guess, such as when we heard of a refund, so its bill may be another day's.
	Undated bool `json:"undated,omitzero"`
	Amount  Fen  `json:"amount"`
	// Currency is empty for CNY.
	Currency     string       `json:"currency,omitzero"`
	OrderNo      string       `json:"order_no,omitzero"`
	TradeNo      string       `json:"trade_no,omitzero"`
	OutRefundNo  string       `json:"out_refund_no,omitzero"`
	RefundStatus RefundStatus `json:"refund_status,omitzero"`
	FromBill     bool         `json:"from_bill,omitzero"`
	// Fulfilled and Unfulfilled are both false for money that buys nothing from us.
	Fulfilled   bool `json:"fulfilled,omitzero"`
	Unfulfilled bool `json:"unfulfilled,omitzero"`
	// DuplicateCase is the open case of a payment whose order was already paid.
	DuplicateCase string `json:"duplicate_case,omitzero"`
	// Buys is set on the payment that paid a top-up or an invoice's order.
	Buys Goods `json:"buys,omitzero"`
	// Account and Cause are the key of an EntryGrant.
	Account string `json:"account,omitzero"`
	Cause   string `json:"cause,omitzero"`
}

// Goods are what a payment bought that is recorded here too: credits, or an invoice.
type Goods struct {
	Credits Credits `json:"credits,omitzero"`
	Invoice string  `json:"invoice,omitzero"`
	// Settles is how much of the invoice the payment stands for: its own amount, unless a person accepted it for the order's.
	Settles Fen `json:"settles,omitzero"`
}

func (o *Order) goodsOf(credited *Payment) Goods {
	goods := Goods{Credits: o.Credits, Invoice: o.Invoice}
	if o.Invoice != "" {
		goods.Settles = credited.Receipt.Amount
		if slices.ContainsFunc(o.Cases, func(c Case) bool { return c.Payment == credited.Index && c.Resolution.Action == ActionAccept }) {
			goods.Settles = o.Amount
		}
	}
	return goods
}

// Entries are the order's lines of the journal.
func (o *Order) Entries() (entries []Entry) {
	for i := range o.Payments {
		p := &o.Payments[i]
		if p.Receipt == nil {
			continue
		}
		entry := paymentEntry(o.Merchant, p.Trade, *p.Receipt)
		entry.OrderNo = o.No
		if p.Biz == BizProcessed {
			entry.Buys, entry.Fulfilled = o.goodsOf(p), o.Fulfilled()
			entry.Unfulfilled = !o.Fulfilled() && o.Credits.Amount == 0 && !p.imported() && o.Refundable(p) > 0
		}
		if c := find(o.Cases, func(c Case) bool { return c.Kind == CaseDuplicate && c.Payment == i && c.Status() == CaseOpen }); c != nil {
			entry.DuplicateCase = c.ID
		}
		entries = append(entries, entry)
	}
	emptiedAt := o.Fulfilment.At
	for _, r := range o.Refunds {
		if r.Origin != RefundByChannel {
			entries = append(entries, o.refundNoEntry(r))
		}
		if r.ChannelID == "" {
			continue
		}
		report := RefundReport{RefundID: r.ChannelID, OutRefundNo: r.OutNo, Status: r.Status, Amount: r.Amount, AcceptedAt: r.AcceptedAt, FromBill: r.FromBill}
		entry := refundEntry(o.Merchant, o.Payments[r.Payment].Trade, report, r.CreatedAt)
		entry.OrderNo, entry.Currency = o.No, unlessCNY(o.Payments[r.Payment].Currency())
		entries, emptiedAt = append(entries, entry), later(emptiedAt, r.SucceededAt)
	}
	unbacked := Entry{EntryKey: EntryKey{Merchant: o.Merchant, ID: o.ID}, Amount: o.Amount, OrderNo: o.No, Fulfilled: true}
	switch {
	case !o.Fulfilled():
	case o.Credited() == nil:
		unbacked.Kind, unbacked.At = EntryFulfilledUnpaid, o.Fulfilment.At
		entries = append(entries, unbacked)
	case o.Status == OrderRefunded:
		unbacked.Kind, unbacked.At = EntryFulfilledRefunded, emptiedAt
		entries = append(entries, unbacked)
	}
	return entries
}

// refundNoEntry never changes, so it is written once. Its id begins with the time, so that a search finds the newest.
func (o *Order) refundNoEntry(r Refund) Entry {
	key := EntryKey{Merchant: o.Merchant, Kind: EntryRefundNo, ID: fmt.Sprintf("%011d-%s-%d", r.CreatedAt.Unix(), o.ID, r.Index)}
	return Entry{EntryKey: key, At: r.CreatedAt, OrderNo: o.No, OutRefundNo: r.No}
}

// Entries are the lines of the journal for the money that the trade holds.
func (t Trade) Entries() (entries []Entry) {
	for _, receipt := range t.Receipts {
		entries = append(entries, paymentEntry(t.Merchant, t.Ref, receipt))
	}
	for _, report := range t.Refunds {
		entry := refundEntry(t.Merchant, t.Ref, report, report.HeardAt)
		entry.Currency = unlessCNY(t.CurrencyOf(report))
		entries = append(entries, entry)
	}
	return entries
}

func paymentEntry(merchant Merchant, trade TradeRef, r Receipt) Entry {
	return Entry{
		EntryKey: EntryKey{merchant, trade.Channel, EntryPayment, r.TransactionID}, At: r.PaidAt, Undated: r.Undated,
		Amount: r.Amount, Currency: unlessCNY(r.Currency), TradeNo: trade.No, FromBill: r.FromBill,
	}
}

func unlessCNY(currency string) string {
	if currency == CNY {
		return ""
	}
	return currency
}

func refundEntry(merchant Merchant, trade TradeRef, r RefundReport, heardAt time.Time) Entry {
	entry := Entry{
		EntryKey: EntryKey{merchant, trade.Channel, EntryRefund, r.RefundID}, At: r.AcceptedAt, Amount: r.Amount,
		TradeNo: trade.No, OutRefundNo: r.OutRefundNo, RefundStatus: r.Status, FromBill: r.FromBill,
	}
	if entry.At.IsZero() {
		entry.At, entry.Undated = heardAt, true
	}
	return entry
}
