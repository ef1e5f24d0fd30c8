package alipay

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

var methods = []payment.Method{QR, Page, Wap, App, External}

// maxTextBytes is Alipay's limit on a subject or a reason, whether it counts characters or bytes.
const maxTextBytes = 256

// Prepare implements channel.Client.
func (c *Client) Prepare(ctx context.Context, request payment.Request, description string) (payment.Intent, error) {
	if err := validate(request); err != nil {
		return payment.Intent{}, err
	}
	account, err := c.config.Account.Get(ctx)
	switch {
	case errors.Is(err, cached.ErrNotConfigured):
		return payment.Intent{}, payment.InvalidField("method", "%s needs an Alipay account, and this merchant has none set up", request.Method)
	case err != nil:
		return payment.Intent{}, c.secretError(ctx, err)
	case differ(request.AppID, account.appID):
		return payment.Intent{}, payment.InvalidField("appid", "must be %s, or be left out", account.appID)
	}
	intent := payment.Intent{Request: request, Account: account.sellerID, AppIDs: []string{account.appID}, CreatedOnScan: request.Method != Mandate}
	if request.Method != External {
		intent.AppID, intent.Description, intent.NotifyURL = account.appID, cmp.Or(fit(description), channel.PlainDescription), c.config.NotifyURL
	}
	return intent, nil
}

// PrepareRefund implements channel.Client. A refund is notified to its payment's URL.
func (*Client) PrepareRefund(reason string) payment.RefundIntent {
	return payment.RefundIntent{Reason: fit(reason)}
}

func validate(request payment.Request) error {
	external := request.Method == External
	switch {
	case request.Method == Mandate:
		return channel.CheckCharge(request)
	case !slices.Contains(methods, request.Method):
		return payment.InvalidField("method", "must be one of %v", methods)
	case request.PayerID != "":
		return payment.InvalidField("openid", "does not belong to %s", request.Method)
	case request.ClientIP != "":
		return payment.InvalidField("client_ip", "does not belong to %s", request.Method)
	case !external && request.TradeNo != "":
		return payment.InvalidField("out_trade_no", "belongs to %s, not %s", External, request.Method)
	case !external && request.Imported:
		return payment.InvalidField("imported", "belongs to %s, not %s", External, request.Method)
	case external && !isTradeNo(request.TradeNo):
		return payment.InvalidField("out_trade_no", "is required by %s and must be 1 to 64 letters, digits, _ or -", External)
	}
	return nil
}

// isTradeNo allows the hyphen, which Alipay's documents leave out and its own sample notification has.
func isTradeNo(text string) bool {
	return tradeNoPattern().MatchString(text)
}

var tradeNoPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]{1,64}$`) })

// fit also swaps the marks that Alipay does not take for their full-width forms.
func fit(text string) string {
	return payment.Fit(strings.NewReplacer("/", "／", "=", "＝", "&", "＆").Replace(text), maxTextBytes)
}
