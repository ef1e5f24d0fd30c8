package alipay

import (
	"context"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// Query implements channel.Client. The answer names no app and no seller, so they are taken to be those that asked.
func (c *Client) Query(ctx context.Context, tradeNo string) (report channel.TradeReport, err error) {
	err = c.call(ctx, "query", func(ctx context.Context, s *session) error {
		t, err := s.send(ctx, s.request("alipay.trade.query", business{OutTradeNo: tradeNo}))
		if err != nil {
			return err
		}
		report.ChannelState = channel.Clip(t.Status)
		switch {
		case t.OutTradeNo == "" || t.Status == "":
			return errOtherTrade
		case t.paid():
			if report.Paid = t.receipt(s.account, c.config.Now()); report.Paid == nil {
				return channel.UnusableAnswer("it says paid, without the trade's id or the amount")
			}
		case t.Status == tradeClosed:
			// Nothing documented tells a refunded trade from an unpaid one here, so send_pay_date credits no order.
			report.Closed, report.IfPaid = true, t.receipt(s.account, time.Time{})
		}
		return nil
	})
	return report, err
}

var _ channel.ImportChecker = (*Client)(nil)

// CheckImport implements channel.ImportChecker. Alipay lists no refunds, so a closed trade could only be recorded as money still held.
func (c *Client) CheckImport(ctx context.Context, tradeNo string) error {
	report, err := c.Query(ctx, tradeNo)
	if err == nil && report.Closed {
		return payment.InvalidField("imported", "cannot apply to trade %s: Alipay shows it as %s, so it was refunded in full or never paid, and there is nothing to refund", tradeNo, tradeClosed)
	}
	return err
}

// Close implements channel.Client. It never uses alipay.trade.cancel, which would refund a trade that was just paid.
func (c *Client) Close(ctx context.Context, tradeNo string) error {
	return c.call(ctx, "close", func(ctx context.Context, s *session) error {
		_, err := s.send(ctx, s.request("alipay.trade.close", business{OutTradeNo: tradeNo}))
		return err
	})
}
