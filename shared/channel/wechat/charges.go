package wechat

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

// Mandate is the method of a charge to a mandate.
const Mandate payment.Method = "wechat.mandate"

// Declined is the hint that a charge has failed.
const Declined payment.PaymentHint = "declined"

// failedStates are those of a charge that will never be made.
var failedStates = []string{"PAY_FAIL", "PAYERROR", "CLOSED"}

func (c *Client) prepareCharge(ctx context.Context, request payment.Request, description string) (none payment.Intent, _ error) {
	if err := channel.CheckCharge(request); err != nil {
		return none, err
	}
	account, err := c.account(ctx)
	if err != nil {
		return none, err
	}
	request.AppID = account.mandateAppID()
	return payment.Intent{
		Request: request, Account: account.mchID, AppIDs: []string{request.AppID},
		Description: cmp.Or(payment.Fit(description, maxDescriptionBytes), channel.PlainDescription), NotifyURL: c.config.V2NotifyURL,
	}, account.canCharge()
}

// charge only ever learns that WeChat Pay has accepted it. One number is charged at most once, so a repeat is safe.
func (c *Client) charge(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	account, err := c.account(ctx)
	switch {
	case err != nil:
		return channel.Created{}, err
	case account.mchID != p.Intent.Account:
		return channel.Created{}, channel.AccountReplaced(p.Intent.Account)
	}
	fields := v2Fields{
		"appid": p.Intent.AppID, "mch_id": p.Intent.Account, "nonce_str": rand.Text(), "trade_type": "PAP", "contract_id": p.Intent.Mandate,
		"out_trade_no": p.Trade.No, "total_fee": strconv.FormatInt(int64(order.Amount), 10), "body": p.Intent.Description,
		"attach": channeloptions.Of(order).WeChat.Attach, "notify_url": p.Intent.NotifyURL,
		// A function has no address of its own, and no buyer is present.
		"spbill_create_ip": "127.0.0.1",
	}
	err = c.callV2(ctx, "charge", account, func(ctx context.Context, key string) error {
		if _, err := c.postV2(ctx, "/pay/pappayapply", key, fields); !failedWith(err, "ORDERACCEPTED", "ORDERPAID") {
			return err
		}
		return nil
	})
	return channel.Charged(order, "ACCEPT"), err
}

// charges is the Client that follows a charge. Nothing documented says that v3 knows of one, so its "no such trade" would prove nothing.
// Close and the refunds do go through v3: a close is always checked by a query, and a refund that is refused moves no money.
type charges struct {
	*Client
	appID string
}

// Query implements channel.Client.
func (c charges) Query(ctx context.Context, tradeNo string) (report channel.TradeReport, _ error) {
	account, err := c.account(ctx)
	if err != nil {
		return report, err
	}
	fields := v2Fields{"appid": c.appID, "mch_id": account.mchID, "nonce_str": rand.Text(), "out_trade_no": tradeNo}
	err = c.callV2(ctx, "query", account, func(ctx context.Context, key string) error {
		answer, err := c.postV2(ctx, "/pay/paporderquery", key, fields)
		if err != nil {
			return err
		}
		t := answer.transaction()
		receipt := t.receipt(c.config.Now())
		switch {
		case t.OutTradeNo == "" || t.TradeState == "":
			return channel.UnusableAnswer("it is not about this trade")
		case t.paid() && receipt == nil:
			return channel.UnusableAnswer("it says paid, without the transaction id or the amount")
		}
		report = channel.TradeReport{
			ChannelState: channel.Clip(t.TradeState), Paid: receipt, Closed: slices.Contains(failedStates, t.TradeState), BuyerPaying: t.TradeState == "USERPAYING",
		}
		return nil
	})
	return report, err
}

// findCharge has a second look for a trade that v3 does not know, for a caller who has only its number.
// It fails with absent unless it finds a charge.
func (c *Client) findCharge(ctx context.Context, tradeNo string, absent error) (channel.TradeReport, error) {
	if account, err := c.account(ctx); err == nil && account.mandates.Mode != "" && account.canCharge() == nil {
		if report, err := (charges{c, account.mandateAppID()}).Query(ctx, tradeNo); err == nil {
			return report, nil
		}
	}
	return channel.TradeReport{}, absent
}

// transaction puts the answer to a v2 query in v3's terms.
func (f v2Fields) transaction() transaction {
	t := transaction{OutTradeNo: f["out_trade_no"], TransactionID: f["transaction_id"], TradeState: f["trade_state"], Attach: f["attach"]}
	t.AppID, t.MchID, t.Payer.OpenID, t.Amount.Currency = f["appid"], f["mch_id"], f["openid"], f["fee_type"]
	if total, err := strconv.ParseInt(f["total_fee"], 10, 64); err == nil {
		t.Amount.Total = payment.Fen(total)
	}
	if cash, err := strconv.ParseInt(f["cash_fee"], 10, 64); err == nil {
		t.Amount.PayerTotal = new(payment.Fen(cash))
	}
	t.SuccessTime = v2Time("20060102150405", f["time_end"], time.Time{}).Format(time.RFC3339)
	return t
}
