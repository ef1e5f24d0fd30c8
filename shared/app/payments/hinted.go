package payments

import (
	"context"
	"slices"

	"daozhang/shared/app/orders"
	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// askHinted asks about a trade that a message named. A charge is asked about in its own way, and only its order needs to know
// that it was declined: any other trade is closed by us.
func (s *Payments) askHinted(ctx context.Context, task *orders.TradeTask) (_ channel.TradeReport, declined bool, err error) {
	var order *orders.Record
	if _, shaped := payment.LocatorIn(task.TradeNo); shaped {
		if _, order, err = orders.LoadTrade(ctx, s.Engine.Begin(), task.Merchant, task.Trade()); err != nil {
			return channel.TradeReport{}, false, err
		}
	}
	if order != nil {
		if i := slices.IndexFunc(order.Payments, func(p payment.Payment) bool { return p.Trade == task.Trade() && p.Intent.Method.Charges() }); i >= 0 {
			report, err := s.ask(ctx, &order.Order, &order.Payments[i])
			return report, report.Closed, err
		}
	}
	client, err := s.Channels.Client(task.Merchant, task.Channel)
	if err != nil {
		return channel.TradeReport{}, false, err
	}
	report, err := client.Query(ctx, task.TradeNo)
	return report, false, err
}
