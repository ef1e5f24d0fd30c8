package alipay

import (
	"context"
	"encoding/json"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

const (
	opCreate = "create"
	// payParamsLife ends a little before the two hours that a QR code works for, whatever its trade's expiry.
	payParamsLife = 2*time.Hour - 5*time.Minute
	// Alipay takes a time_expire from one minute to 15 days ahead. The extra second makes up for the fraction that
	// its format drops, and the missing minute for a clock that is behind ours.
	shortestExpiry = time.Minute + time.Second
	longestExpiry  = 15*24*time.Hour - time.Minute
)

// Create implements channel.Client. Only a QR code needs a call, and pay parameters make no trade until the buyer opens them.
func (c *Client) Create(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	if p.Intent.Method == Mandate {
		return c.charge(ctx, order, p)
	}
	params := payment.PayParams{LapsesAt: p.Creation.LastCall.Add(payParamsLife)}
	if p.Intent.Method == QR {
		err := c.call(ctx, opCreate, func(ctx context.Context, s *session) error {
			answer, err := s.send(ctx, s.createRequest(order, p, "alipay.trade.precreate", s.account.qrProduct))
			if params.CodeURL = answer.QRCode; err == nil && (answer.QRCode == "" || answer.OutTradeNo == "") {
				return channel.UnusableAnswer("it holds nothing to pay this trade with")
			}
			return err
		})
		return channel.Created{PayParams: params}, err
	}
	s, err := c.session(ctx)
	if err != nil {
		return channel.Created{}, err
	}
	if p.Intent.Method == App {
		params.ClientParams, err = s.clientParams(order, p)
	} else {
		params.PageURL, err = s.pageURL(order, p)
	}
	return channel.Created{PayParams: params}, c.secretError(ctx, err)
}

// createRequest always states the expiry, since only that ends pay parameters that nobody has opened.
func (s *session) createRequest(order *payment.Order, p *payment.Payment, method, product string) request {
	r := s.request(method, business{
		OutTradeNo: p.Trade.No, SellerID: p.Intent.Account, TotalAmount: order.Amount.Yuan(), Subject: p.Intent.Description,
		ProductCode: product, TimeExpire: tradeExpiry(order, p).In(payment.ChinaTime).Format(time.DateTime),
		// Alipay's bill shows body, and not passback_params.
		Alipay: channeloptions.Of(order).Alipay, Body: channeloptions.Label(order),
	})
	r.params["notify_url"] = p.Intent.NotifyURL
	return r
}

// tradeExpiry is the same on every call, and in range whenever the order can be paid: Alipay judges it
// when a create is retried or a link is opened, which may be in the order's last second.
// It must stay well before the order's AbsentMeansClosedAt.
func tradeExpiry(order *payment.Order, p *payment.Payment) time.Time {
	return p.CreatedAt.Add(min(order.ExpiresAt.Sub(p.CreatedAt)+shortestExpiry, longestExpiry))
}

// pageURL brings the buyer back to the order's own page, which knows the result. Alipay's return proves nothing.
func (s *session) pageURL(order *payment.Order, p *payment.Payment) (string, error) {
	r := s.createRequest(order, p, "alipay.trade.page.pay", "FAST_INSTANT_TRADE_PAY")
	if p.Intent.Method == Wap {
		r = s.createRequest(order, p, "alipay.trade.wap.pay", "QUICK_WAP_WAY")
		r.business.QuitURL = order.CheckoutURL
	}
	r.params["return_url"] = order.CheckoutURL
	address, err := s.sdk.BuildURL(r)
	if err != nil {
		return "", err
	}
	return address.String(), nil
}

func (s *session) clientParams(order *payment.Order, p *payment.Payment) (json.RawMessage, error) {
	signed, err := s.sdk.EncodeParam(s.createRequest(order, p, "alipay.trade.app.pay", "QUICK_MSECURITY_PAY"))
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		OrderString string `json:"order_string"`
	}{signed})
}
