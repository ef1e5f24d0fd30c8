package alipay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay/alipaybill"
	"daozhang/shared/rules/payment"
)

// Refund implements channel.Client. Alipay refunds at once or not at all.
func (c *Client) Refund(ctx context.Context, p *payment.Payment, r *payment.Refund) (payment.RefundReport, error) {
	var report *payment.RefundReport
	err := c.call(ctx, "refund", func(ctx context.Context, s *session) error {
		answer, err := s.send(ctx, s.request("alipay.trade.refund", business{
			TradeNo: r.TransactionID, OutRequestNo: r.OutNo, RefundAmount: r.Amount.Yuan(), RefundReason: r.Intent.Reason,
		}))
		switch {
		case err != nil:
			return err
		case answer.TradeNo == "":
			return errOtherTrade
		case answer.FundChange == "Y":
			// The answer's refund_fee is the trade's running total, so the amount is the one asked for.
			answer.OutTradeNo = p.Trade.No
			report = answer.refund(s.account, r.OutNo, r.Amount, p.Receipt.Amount, c.config.Now())
			// The money moved in this call. An undated refund would never be missed from a bill.
			report.AcceptedAt = report.SucceededAt
		}
		return nil
	})
	switch {
	case err != nil:
		return payment.RefundReport{}, err
	case report != nil:
		return *report, nil
	}
	// This call moved no money, and an earlier one may have. A query that finds nothing may only be too early.
	found, err := c.QueryRefund(ctx, p.Trade.No, r.OutNo)
	if _, failed := errors.AsType[*channel.Error](err); failed {
		err = &channel.Error{Kind: channel.Unknown, Message: "Alipay took the refund without saying that money moved, and does not confirm it yet"}
	}
	return found, err
}

// QueryRefund implements channel.Client.
func (c *Client) QueryRefund(ctx context.Context, tradeNo, outRefundNo string) (payment.RefundReport, error) {
	var report *payment.RefundReport
	err := c.call(ctx, "query refund", func(ctx context.Context, s *session) error {
		answer, err := s.send(ctx, s.request("alipay.trade.fastpay.refund.query", business{
			OutTradeNo: tradeNo, OutRequestNo: outRefundNo, QueryOptions: []string{"gmt_refund_pay"},
		}))
		if err != nil || answer.RefundStatus == "" {
			return err
		}
		amount := fenOf(answer.RefundAmount)
		if answer.RefundStatus != "REFUND_SUCCESS" || amount == 0 || !channel.AreIDs(answer.OutTradeNo, answer.TradeNo, answer.OutRequestNo) {
			return channel.UnusableAnswer("it does not give the state of this refund")
		}
		report = answer.refund(s.account, outRefundNo, amount, fenOf(answer.TotalAmount), c.config.Now())
		return nil
	})
	switch {
	case err != nil:
		return payment.RefundReport{}, err
	case report == nil:
		return payment.RefundReport{}, &channel.Error{Kind: channel.NotFound, Message: "Alipay shows no such refund"}
	}
	return *report, nil
}

func (a *answer) refund(account *Account, outRefundNo string, amount, total payment.Fen, now time.Time) *payment.RefundReport {
	at := timeOr(a.RefundedAt, time.Time{})
	return &payment.RefundReport{
		RefundID: alipaybill.RefundID(a.TradeNo, outRefundNo), OutRefundNo: outRefundNo, TradeNo: a.OutTradeNo, TransactionID: a.TradeNo,
		Account: account.sellerID, Status: payment.RefundSucceeded, Amount: amount, Total: total, AcceptedAt: at, SucceededAt: cmp.Or(at, now),
	}
}
