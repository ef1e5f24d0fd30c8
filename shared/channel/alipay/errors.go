package alipay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/smartwalle/alipay/v3"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
)

// ErrUnverified is the cause of a failed call whose answer none of the account's keys signed.
var ErrUnverified = errors.New("its signature does not match alipay_public_key")

const errOtherTrade = channel.UnusableAnswer("it is not about this trade")

// outcome is how every answer begins. As an error it is a signed one.
type outcome struct {
	Code    sdk.Code `json:"code"`
	SubCode string   `json:"sub_code"`
	SubMsg  string   `json:"sub_msg"`
}

func (o *outcome) Error() string {
	return strings.TrimSpace(fmt.Sprintf("Alipay answered %.8s %.64s", o.Code, o.SubCode))
}

// reason is the sub_code without its prefix, in one spelling: Alipay's tables differ in both.
func (o *outcome) reason() string {
	return strings.ToUpper(strings.ReplaceAll(o.SubCode[strings.LastIndex(o.SubCode, ".")+1:], "-", "_"))
}

// outages say that Alipay itself failed, whatever the code that they come under.
var outages = []string{"SYSTEM_ERROR", "UNKNOW_ERROR", "UNKNOWN_ERROR", "UNKNOWN_SUB_CODE", "INVALID_RESPONSE_DATA"}

// businessCodes are the reasons for a business failure that show that nothing was done. Any other leaves the outcome open,
// as do a rate limit, REFUND_CHARGE_ERROR and ENTERPRISE_PAY_BIZ_ERROR, which ask for a retry,
// and DISCORDANT_REPEAT_REQUEST, which says that a refund was made under the number.
var businessCodes = channel.Codes{
	channel.NotFound:       {"TRADE_NOT_EXIST", "USER_AGREEMENT_NOT_EXIST", "AGREEMENT_NOT_EXIST"},
	channel.LowBalance:     {"SELLER_BALANCE_NOT_ENOUGH"},
	channel.BadCredentials: {"ACCESS_FORBIDDEN", "PARTNER_ERROR"},
	channel.Refused: {
		// The request. The bill's table has the misspelling.
		"INVALID_PARAMETER", "INVALID_ARGUMENTS", "INVAILID_ARGUMENTS", "TYPE_NOT_SUPPORTED",
		// The trade's state.
		"TRADE_STATUS_ERROR", "REASON_TRADE_STATUS_INVALID", "REASON_ILLEGAL_STATUS", "TRADE_HAS_CLOSE", "TRADE_HAS_FINISHED",
		"REASON_TRADE_BEEN_FREEZEN", "TRADE_NOT_ALLOW_REFUND", "ONLINE_TRADE_VOUCHER_NOT_ALLOW_REFUND", "TRADE_SETTLE_ERROR",
		// A refund's amount.
		"REFUND_AMT_NOT_EQUAL_TOTAL", "REASON_TRADE_REFUND_FEE_ERR", "REFUND_FEE_ERROR", "NOT_ALLOW_PARTIAL_REFUND", "CURRENCY_NOT_SUPPORT",
		// The accounts that a refund goes to and comes from.
		"BUYER_ERROR", "BUYER_NOT_EXIST", "BUYER_ENABLE_STATUS_FORBID", "USER_NOT_MATCH_ERR", "CUSTOMER_VALIDATE_ERROR",
		"REFUND_ACCOUNT_NOT_EXIST", "OVERDRAFT_AGREEMENT_NOT_MATCH", "OVERDRAFT_ASSIGN_ACCOUNT_INVALID",
		// The refund of a payment that was shared out.
		"ALLOC_AMOUNT_VALIDATE_ERROR", "REFUNDALLOC_UNAUTH_LIMIT", "REFUND_ROYALTY_PAYEE_ACCOUNT_NOT_EXIST",
	},
}

// aboutContent reports that Alipay is working, took the call's signature, and turned down what it asked.
func (o *outcome) aboutContent() bool {
	return o.Code == sdk.CodeBusinessFailed && o.SubCode != "" && !slices.Contains(outages, o.reason())
}

// aboutSetup reports that the gateway turned the call away before any method saw it.
func (o *outcome) aboutSetup() bool {
	codes := []sdk.Code{sdk.CodeInvalidAuthToken, sdk.CodeMissingParam, sdk.CodeInvalidParam, sdk.CodeInsufficientConditions, sdk.CodePermissionDenied}
	return slices.Contains(codes, o.Code) && !slices.Contains(outages, o.reason())
}

func (o *outcome) kind(operation string) channel.ErrorKind {
	switch {
	case o.aboutSetup():
		return channel.BadCredentials
	case !o.aboutContent(): // an outage, a throttle, or 10003, which the SDK takes for success
		return channel.Unknown
	case operation == opCharge:
		return chargeCodes.Kind(o.reason(), channel.Unknown)
	// A create that failed gave no code to pay with, so no money can move whatever its reason means. Nor can it by a change of day.
	case operation == opCreate || operation == opPostpone:
		return businessCodes.Kind(o.reason(), channel.Refused)
	}
	return businessCodes.Kind(o.reason(), channel.Unknown)
}

// classify sorts a call's errors. The summary is for the log, and leaves out Alipay's prose, which can quote the request.
func classify(operation string, err error) (failed *channel.Error, summary string) {
	failed = &channel.Error{Kind: channel.Unknown}
	signed, isSigned := errors.AsType[*outcome](err)
	unsigned, isUnsigned := errors.AsType[*sdk.Error](err)
	switch {
	case isSigned:
		failed.Kind, failed.Message, failed.AboutOneTrade = signed.kind(operation), signed.Error(), signed.aboutContent()
		if signed.SubMsg != "" {
			failed.Message += ": " + payment.Fit(signed.SubMsg, channel.MaxFieldBytes/2)
		}
		return failed, signed.Error()
	case isUnsigned && unsigned != nil:
		// Alipay cannot sign for an app that it does not know. Nothing else that is unsigned is believed.
		said := outcome{Code: unsigned.Code, SubCode: unsigned.SubCode}
		if failed.Message = said.Error() + ", without a signature"; said.kind(operation) == channel.BadCredentials {
			failed.Kind = channel.BadCredentials
		}
	case errors.Is(err, sdk.ErrAliPublicKeyNotFound):
		failed.Cause, failed.Message = ErrUnverified, "Alipay's answer is signed under a certificate that is not held; put its new one in alipay_public_key"
	case errors.Is(err, ErrUnverified):
		failed.Cause, failed.Message = ErrUnverified, "Alipay's answer could not be verified: "+ErrUnverified.Error()
	default:
		return channel.Unanswered("Alipay", "read", err)
	}
	return failed, failed.Message
}
