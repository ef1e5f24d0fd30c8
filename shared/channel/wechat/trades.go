package wechat

import (
	"context"
	"net/url"

	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"

	"daozhang/shared/channel"
)

func transactionsPath(of parties) string {
	if of.SubMchID != "" {
		return "/v3/pay/partner/transactions/"
	}
	return "/v3/pay/transactions/"
}

func (a *Account) tradePath(tradeNo string) string {
	return transactionsPath(a.parties()) + "out-trade-no/" + url.PathEscape(tradeNo)
}

func (a *Account) queryPath(tradeNo string) string {
	if a.subMchID != "" {
		return a.tradePath(tradeNo) + "?sp_mchid=" + a.mchID + a.subMerchantParameter("&")
	}
	return a.tradePath(tradeNo) + "?mchid=" + a.mchID
}

// subMerchantParameter ends a URL, and is empty for a direct merchant.
func (a *Account) subMerchantParameter(separator string) string {
	if a.subMchID == "" {
		return ""
	}
	return separator + "sub_mchid=" + a.subMchID
}

// Query implements channel.Client.
func (c *Client) Query(ctx context.Context, tradeNo string) (report channel.TradeReport, err error) {
	err = c.call(ctx, "query", func(ctx context.Context, s *session) error {
		t, err := answerOf[transaction](s.get(ctx, s.account.queryPath(tradeNo)))
		if err != nil {
			return err
		}
		// The signature does not cover the request, so the answer itself must name the trade.
		if t.OutTradeNo != tradeNo || t.TradeState == "" {
			return channel.UnusableAnswer("it is not about this trade")
		}
		// A provider's trade numbers span its sub-merchants, and one key signs for them all.
		if s.account.subMchID != "" && t.SubMchID != s.account.subMchID && (t.SubMchID != "" || t.paid()) {
			return channel.UnusableAnswer("it is not about this sub-merchant")
		}
		receipt := t.receipt(c.config.Now())
		if t.paid() && receipt == nil {
			return channel.UnusableAnswer("it says paid, without the transaction id or the amount")
		}
		report = channel.TradeReport{
			ChannelState: channel.Clip(t.TradeState), Paid: receipt,
			Closed: t.TradeState == "CLOSED" || t.TradeState == "REVOKED", BuyerPaying: t.TradeState == "USERPAYING",
		}
		return nil
	})
	if channel.KindOf(err) == channel.NotFound {
		return c.findCharge(ctx, tradeNo, err)
	}
	return report, err
}

// Close implements channel.Client.
func (c *Client) Close(ctx context.Context, tradeNo string) error {
	return c.call(ctx, "close", func(ctx context.Context, s *session) error {
		_, err := answerOf[struct{}](s.Post(ctx, consts.WechatPayAPIServer+s.account.tradePath(tradeNo)+"/close", s.account.parties()))
		return err
	})
}
