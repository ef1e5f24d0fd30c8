package alipay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/smartwalle/alipay/v3"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

// Mandate is the method of a charge to an agreement.
const Mandate payment.Method = "alipay.mandate"

const (
	opCharge = "charge"
	// codePending says that a payment is under way.
	codePending sdk.Code = "10003"
)

// chargeCodes are the reasons that show that a charge took no money. Any other leaves its outcome open.
var chargeCodes = channel.Codes{
	channel.BadCredentials: businessCodes[channel.BadCredentials],
	channel.Refused: {
		"INVALID_PARAMETER", "TRADE_HAS_CLOSE",
		// The agreement, and its rules.
		"AGREEMENT_NOT_EXIST", "AGREEMENT_INVALID", "AGREEMENT_STATUS_NOT_NORMAL",
		"CYCLE_PAY_DATE_NOT_MATCH", "CYCLE_PAY_SINGLE_FEE_EXCEED", "CYCLE_PAY_TOTAL_FEE_EXCEED", "CYCLE_PAY_TOTAL_TIMES_EXCEED",
		// The buyer's funds.
		"BUYER_BALANCE_NOT_ENOUGH", "BUYER_BANKCARD_BALANCE_NOT_ENOUGH", "NO_PAYMENT_INSTRUMENTS_AVAILABLE", "PAYMENT_FAIL", "BUYER_ENABLE_STATUS_FORBID",
	},
}

// takenOn reports that the charge is under way, or that an earlier call made it.
func (o *outcome) takenOn() bool {
	return o.Code == codePending || o.aboutContent() && slices.Contains([]string{"TRADE_HAS_SUCCESS", "TRADE_HAS_FINISHED"}, o.reason())
}

// charge records no money even if Alipay answers that it is paid. Its notification or a query does, as for any trade.
func (c *Client) charge(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	if _, err := c.Follow(ctx, p.Intent); err != nil {
		return channel.Created{}, err
	}
	err := c.call(ctx, opCharge, func(ctx context.Context, s *session) error {
		r := s.request("alipay.trade.pay", business{
			OutTradeNo: p.Trade.No, SellerID: p.Intent.Account, TotalAmount: order.Amount.Yuan(), Subject: p.Intent.Description,
			ProductCode: s.account.mandates.product(), Body: channeloptions.Label(order),
			// A declined charge can leave an unpaid trade behind, which this ends.
			TimeoutExpress: fmt.Sprintf("%dm", payment.ChargeTime/time.Minute),
		})
		r.business.Charged.AgreementNo, r.params["notify_url"] = p.Intent.Mandate, p.Intent.NotifyURL
		_, err := s.send(ctx, r)
		if signed, isSigned := errors.AsType[*outcome](err); isSigned && signed.takenOn() {
			return nil
		}
		return err
	})
	return channel.Charged(order, ""), err
}
