package channel

import (
	"fmt"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// shortestMandateDays is Alipay's least period, and leaves room for WeChat Pay's notice and three tries.
const shortestMandateDays = 7

// NoMandate is the error of Mandates.MandateRules.
func NoMandate(format string, args ...any) error {
	return &payment.Error{Kind: payment.Invalid, Code: "mandate_not_possible", Field: "renewal", Message: fmt.Sprintf(format, args...)}
}

// CheckMandateTerms refuses what neither channel's mandate can carry.
func CheckMandateTerms(terms billing.MandateTerms) error {
	switch {
	case terms.Amount < 1:
		return NoMandate("a mandate needs a price, and this plan is free")
	case terms.Length.Months == 0 && terms.Length.Days < shortestMandateDays:
		return NoMandate("a mandate needs a period of at least %d days, and this plan's is %d", shortestMandateDays, terms.Length.Days)
	}
	return nil
}

// CheckCharge refuses a charge that names no mandate, which is all that the API can ask for.
func CheckCharge(request payment.Request) error {
	if request.Mandate == "" {
		return payment.InvalidField("method", "%s is for a subscription's own charges, and the API cannot start one; create a subscription with that renewal", request.Method)
	}
	return nil
}

// Charged is the result of a charge that the channel has taken on. It has nothing to pay with, and is never made again.
func Charged(order *payment.Order, channelState string) Created {
	return Created{PayParams: payment.PayParams{LapsesAt: order.ExpiresAt}, ChannelState: channelState}
}
