package wechat

import (
	"context"
	"net/url"

	"github.com/wechatpay-apiv3/wechatpay-go/core"
	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

const (
	refundsPath = "/v3/refund/domestic/refunds"
	opRefund    = "refund"
)

type refundRequest struct {
	SubMchID      string `json:"sub_mchid,omitzero"`
	TransactionID string `json:"transaction_id"`
	OutRefundNo   string `json:"out_refund_no"`
	Reason        string `json:"reason,omitzero"`
	NotifyURL     string `json:"notify_url"`
	Amount        struct {
		Refund   payment.Fen `json:"refund"`
		Total    payment.Fen `json:"total"`
		Currency string      `json:"currency"`
	} `json:"amount"`
}

// Refund implements channel.Client.
func (c *Client) Refund(ctx context.Context, p *payment.Payment, r *payment.Refund) (payment.RefundReport, error) {
	request := refundRequest{TransactionID: r.TransactionID, OutRefundNo: r.OutNo, Reason: r.Intent.Reason, NotifyURL: r.Intent.NotifyURL}
	// The total is what was paid, which for a mismatched payment is not the order's amount.
	request.Amount.Refund, request.Amount.Total, request.Amount.Currency = r.Amount, p.Receipt.Amount, p.Receipt.Currency
	return c.refundCall(ctx, opRefund, r.OutNo, func(ctx context.Context, s *session) (*core.APIResult, error) {
		request.SubMchID = s.account.subMchID
		return s.Post(ctx, consts.WechatPayAPIServer+refundsPath, request)
	})
}

// QueryRefund implements channel.Client.
func (c *Client) QueryRefund(ctx context.Context, _, outRefundNo string) (payment.RefundReport, error) {
	return c.refundCall(ctx, "query refund", outRefundNo, func(ctx context.Context, s *session) (*core.APIResult, error) {
		return s.get(ctx, refundsPath+"/"+url.PathEscape(outRefundNo)+s.account.subMerchantParameter("?"))
	})
}

func (c *Client) refundCall(ctx context.Context, operation, outRefundNo string, send func(context.Context, *session) (*core.APIResult, error)) (report payment.RefundReport, err error) {
	err = c.call(ctx, operation, func(ctx context.Context, s *session) error {
		answer, err := answerOf[refund](send(ctx, s))
		if err != nil {
			return err
		}
		answer.parties = s.account.parties()
		parsed := answer.report(c.config.Now())
		if parsed == nil || parsed.OutRefundNo != outRefundNo {
			return channel.UnusableAnswer("it does not give the state of this refund")
		}
		report = *parsed
		return nil
	})
	return report, err
}
