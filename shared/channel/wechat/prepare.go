package wechat

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// The methods.
const (
	Native   payment.Method = "wechat.native"
	JSAPI    payment.Method = "wechat.jsapi"
	H5       payment.Method = "wechat.h5"
	App      payment.Method = "wechat.app"
	External payment.Method = "wechat.external"
)

var methods = []payment.Method{Native, JSAPI, H5, App, External}

// WeChat Pay's limits. It says characters and counts bytes.
const (
	maxDescriptionBytes = 127
	maxReasonBytes      = 80
	maxOpenIDBytes      = 128
	minTradeNoBytes     = 6
	maxTradeNoBytes     = 32

	lettersAndDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// Prepare implements channel.Client.
func (c *Client) Prepare(ctx context.Context, request payment.Request, description string) (payment.Intent, error) {
	if request.Method == Mandate {
		return c.prepareCharge(ctx, request, description)
	}
	if err := validate(request); err != nil {
		return payment.Intent{}, err
	}
	account, err := c.account(ctx)
	if err != nil {
		return payment.Intent{}, err
	}
	appIDs := account.buyerAppIDs()
	if request.AppID != "" && !slices.Contains(appIDs, request.AppID) {
		return payment.Intent{}, payment.InvalidField("appid", "must be one of %s", strings.Join(appIDs, ", "))
	}
	intent := payment.Intent{Request: request, Account: account.payee(), AppIDs: appIDs}
	if account.subMchID != "" {
		intent.Provider = account.mchID
	}
	if request.Method != External {
		intent.AppID = cmp.Or(request.AppID, appIDs[0])
		switch {
		case slices.Contains(account.subAppIDs, intent.AppID):
			intent.ProviderAppID = account.appIDs[0]
		case account.subMchID != "":
			intent.ProviderAppID = intent.AppID
		}
		intent.Description, intent.NotifyURL = cmp.Or(payment.Fit(description, maxDescriptionBytes), channel.PlainDescription), c.config.NotifyURL
	}
	if intent.AppID != "" {
		intent.AppIDs = []string{intent.AppID}
	}
	return intent, nil
}

// PrepareRefund implements channel.Client.
func (c *Client) PrepareRefund(reason string) payment.RefundIntent {
	return payment.RefundIntent{Reason: payment.Fit(reason, maxReasonBytes), NotifyURL: c.config.NotifyURL}
}

func validate(request payment.Request) error {
	if !slices.Contains(methods, request.Method) {
		return payment.InvalidField("method", "must be one of %v", methods)
	}
	address, addressErr := netip.ParseAddr(request.ClientIP)
	for _, field := range []struct {
		name   string
		method payment.Method
		given  bool
		valid  bool
		rule   string
	}{
		{"openid", JSAPI, request.PayerID != "", isOpenID(request.PayerID), "the buyer's openid under the appid, in at most 128 letters, digits, _ or -"},
		{"client_ip", H5, request.ClientIP != "", addressErr == nil && address.Zone() == "", "the buyer's IPv4 or IPv6 address"},
		{"out_trade_no", External, request.TradeNo != "", isTradeNo(request.TradeNo), "6 to 32 letters, digits, _, -, * or |"},
		{"imported", External, request.Imported, true, ""},
	} {
		if request.Method != field.method && field.given {
			return payment.InvalidField(field.name, "belongs to %s, not %s", field.method, request.Method)
		}
		if request.Method == field.method && !field.valid {
			return payment.InvalidField(field.name, "is required by %s and must be %s", field.method, field.rule)
		}
	}
	return nil
}

func spelledWith(text, marks string, least, most int) bool {
	return len(text) >= least && len(text) <= most && strings.Trim(text, lettersAndDigits+marks) == ""
}

func isTradeNo(text string) bool { return spelledWith(text, "_-*|", minTradeNoBytes, maxTradeNoBytes) }
