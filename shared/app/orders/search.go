package orders

import (
	"context"
	"errors"
	"slices"
	"strings"

	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const searchedOrdersOfUser = 50

func (s *Orders) entryKeys(merchant payment.Merchant, kind payment.EntryKind, id string) (keys []payment.EntryKey) {
	for _, channel := range s.Channels {
		keys = append(keys, payment.EntryKey{Merchant: merchant, Channel: channel, Kind: kind, ID: id})
	}
	return keys
}

// Search finds what text is a number of: an order, a trade, a transaction, a refund, or a user.
func (s *Orders) Search(ctx context.Context, merchant payment.Merchant, text string) (found wire.Found, _ error) {
	if text == "" || len(text) > 2*engine.MaxIDLength {
		return found, payment.InvalidField("q", "must be a number or a user id of at most %d bytes", 2*engine.MaxIDLength)
	}
	byID, idErr := journal.Find(ctx, s.Engine.Store, slices.Concat(s.entryKeys(merchant, payment.EntryPayment, text), s.entryKeys(merchant, payment.EntryRefund, text)))
	byNumber, numberErr := journal.RefundsNumbered(ctx, s.Engine.Store, merchant, strings.TrimPrefix(text, payment.OutsideRefundPrefix))
	ofUser, userErr := s.ofUser(ctx, merchant, Filter{UserID: text}, engine.PageRequest{Limit: searchedOrdersOfUser})
	if err := errors.Join(idErr, numberErr, userErr); err != nil {
		return found, err
	}
	found, err := s.behind(ctx, merchant, []string{text}, text, slices.Concat(byID, byNumber), Filter{})
	for _, order := range ofUser.Items {
		if !slices.ContainsFunc(found.Orders, func(o wire.Order) bool { return o.OrderNo == order.OrderNo }) {
			found.Orders = append(found.Orders, order)
		}
	}
	found.NextCursor = ofUser.Next
	return found, err
}

// behind reads the orders and the unclaimed trades that order numbers, a trade number and entries lead to.
func (s *Orders) behind(ctx context.Context, merchant payment.Merchant, orderNos []string, tradeNo string, entries []payment.Entry, filter Filter) (wire.Found, error) {
	var refs []payment.TradeRef
	for _, channel := range s.Channels {
		refs = append(refs, payment.TradeRef{Channel: channel, No: tradeNo})
	}
	for _, entry := range entries {
		if orderNos = append(orderNos, entry.OrderNo); entry.OrderNo == "" {
			refs = append(refs, payment.TradeRef{Channel: entry.Channel, No: entry.TradeNo})
		}
	}
	found := wire.Found{Orders: []wire.Order{}, Trades: []wire.Trade{}}
	trades, tradesErr := FindTrades(ctx, s.Engine.Store, merchant, refs)
	for i, trade := range trades {
		if orderNos = append(orderNos, trade.OrderNo); trade.OrderNo == "" {
			found.Trades = append(found.Trades, wire.TradeOf(&trades[i]))
		}
	}
	var keys []table.Key
	for _, orderNo := range orderNos {
		keys = append(keys, Keys(merchant, orderNo)...)
	}
	orders, err := Stored.GetAll(ctx, s.Engine.Store, keys)
	for i := range orders {
		if filter.admits(&orders[i].Order) {
			found.Orders = append(found.Orders, wire.OrderOf(&orders[i].Order))
		}
	}
	return found, errors.Join(tradesErr, err)
}
