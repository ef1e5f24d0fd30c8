// Package channel is the port to the payment channels, and what their adapters share: the sorting of errors, and the guard
// on calls. The adapters are in the folders below.
package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// Client is one merchant's account at one channel. A call that reaches for the network fails with an *Error.
type Client interface {
	// Prepare checks a request against the channel's limits and completes it, without calling the channel.
	// It returns a *payment.Error that names the field at fault.
	Prepare(ctx context.Context, request payment.Request, description string) (payment.Intent, error)
	// Follow says how to reach a trade that was made with intent, since the merchant's settings may have changed.
	// It returns nil if this Client does, and otherwise one that does. If none can, its error wraps ErrAccountReplaced.
	Follow(ctx context.Context, intent payment.Intent) (Client, error)
	// Create makes the trade. A repeat sends the same bytes and returns new pay parameters, which may end the previous ones.
	Create(ctx context.Context, order *payment.Order, p *payment.Payment) (Created, error)
	Query(ctx context.Context, tradeNo string) (TradeReport, error)
	// Close asks for a trade to be closed. Its success proves nothing: only a query does.
	Close(ctx context.Context, tradeNo string) error

	PrepareRefund(reason string) payment.RefundIntent
	// Refund asks for a refund. A repeat refunds no more.
	Refund(ctx context.Context, p *payment.Payment, r *payment.Refund) (payment.RefundReport, error)
	QueryRefund(ctx context.Context, tradeNo, outRefundNo string) (payment.RefundReport, error)

	// RefreshKeys fetches and stores the keys with which the channel signs.
	RefreshKeys(ctx context.Context) error
	// Overloaded reports that calls which can wait should not be made now.
	Overloaded() bool
}

// ImportChecker is a Client some of whose trades cannot be imported truthfully.
type ImportChecker interface {
	// CheckImport asks about a trade of which nothing is stored. It returns a *payment.Error for one that must be refused.
	CheckImport(ctx context.Context, tradeNo string) error
}

// Created is a trade that is ready to be paid.
type Created struct {
	PayParams    payment.PayParams
	ChannelState string
}

// TradeReport is a channel's answer about a trade.
type TradeReport struct {
	ChannelState string
	Paid         *payment.Receipt
	Closed       bool
	// IfPaid comes with Closed from a channel that says the same of a trade refunded in full.
	// It is the receipt, should the trade be known to have been paid. Its PaidAt is zero if the channel gives none.
	IfPaid      *payment.Receipt
	BuyerPaying bool
}

// TakeAsPaid is for a trade that is known to have been paid. If it is closed, all of it has gone back.
// at stands in for a time of payment that the channel does not give.
func (r *TradeReport) TakeAsPaid(at time.Time, guessed bool) {
	if paid := r.IfPaid; paid != nil {
		paid.Undated = guessed && paid.PaidAt.IsZero()
		r.Paid, paid.PaidAt, paid.Refunded = paid, cmp.Or(paid.PaidAt, at), payment.RefundedAll
	}
}

// NotifyPath is where, under /notify, a channel's notifications for a merchant go.
func NotifyPath(channel payment.Channel, merchant payment.Merchant) string {
	if merchant == payment.DefaultMerchant {
		return "/" + string(channel)
	}
	return fmt.Sprintf("/%s/%s", channel, merchant)
}

const (
	// MaxFieldBytes is far above anything documented. It keeps one message from outgrowing the order that records it.
	MaxFieldBytes = 512
	// DigestLength is that of the digest by which a notification that is not understood is known.
	DigestLength = 32
	// PlainDescription ("goods") stands in for a description that was nothing but emoji.
	PlainDescription = "商品"
)

// Clip cuts a channel's text down to MaxFieldBytes.
func Clip(text string) string { return payment.Clip(text, MaxFieldBytes) }

// AreIDs reports whether each value is given, and short enough to be stored whole.
func AreIDs(values ...string) bool {
	return !slices.ContainsFunc(values, func(id string) bool { return id == "" || len(id) > MaxFieldBytes })
}

var (
	// ErrBillNotReady means that the channel may still make the day's bill.
	ErrBillNotReady = errors.New("the channel has no bill for this day yet")
	// ErrNoBill means that the channel saw no payment or refund that day.
	ErrNoBill = errors.New("the channel has no bill for this day")
	// ErrBillLateOrNone is an answer that the channel gives both for a bill that is late and for a day with no trade.
	ErrBillLateOrNone = errors.New("the channel has not given this day's bill")
	// ErrNoFundBills means that the channel does not give this kind of account's fund-flow bills to our keys.
	ErrNoFundBills = errors.New("the channel gives no fund-flow bills of this account")
)

// DownloadTimeout leaves the reconcile function time to read what it has downloaded.
const DownloadTimeout = 5 * time.Minute

// BillSource is a channel's bills.
type BillSource interface {
	// DownloadBill writes the original bill, and returns nil only if it is whole and the channel vouches for it.
	DownloadBill(ctx context.Context, date payment.Date, to io.Writer) error
	// BillAccount is the merchant's id at the channel, and the appids whose rows are ours: none if its rows name no app.
	BillAccount(ctx context.Context) (account string, appIDs []string, err error)
	// ReadBill calls each for every row. A file that it refuses is a *payment.Error, and then no row may be acted on.
	ReadBill(ctx context.Context, from io.Reader, encoding string, each func(*bill.Row) error) (bill.Summary, error)
	// DownloadFundBill and ReadFundBill do the same for the day's fund-flow bill, which lists each change in the merchant's balance.
	DownloadFundBill(ctx context.Context, date payment.Date, to io.Writer) error
	ReadFundBill(ctx context.Context, from io.Reader) (bill.Funds, error)
}
