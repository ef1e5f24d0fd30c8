package doctor

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/wechatkeys"
)

// dialect is one kind of notification.
type dialect struct {
	// route follows /notify in its URL.
	route payment.Channel
	// diagnose judges it with one merchant's keys.
	diagnose func(context.Context, *patient, Capture) findings
}

var alipayField = regexp.MustCompile(`(^|&|%26)(notify_id|notify_type|app_id)(=|%3D)`)

func dialectOf(capture Capture) dialect {
	switch {
	case capture.Headers[wechat.HeaderSignature] != "":
	case strings.Contains(capture.Body, "<xml"):
		return dialect{wechatkeys.V2Route, diagnoseV2}
	case alipayField.MatchString(capture.Body):
		return dialect{alipay.Name, diagnoseAlipay}
	}
	return dialect{wechat.Name, diagnoseV3}
}

// progress is how far a notification got with one merchant's keys.
type progress int

const (
	unproven progress = iota
	signatureHeld
	contentRead
)

// findings are what one merchant's keys make of a notification.
type findings struct {
	checks   Checks
	progress progress
	// bookedTo is set if it names another sub-merchant of the same provider, which the stack then credits.
	bookedTo payment.Merchant
}

// Diagnose says why a stack refuses a notification, or that it would not. It sends the notification nowhere.
// On a stack with several merchants it also says whose it is, which may not be the one that it was sent to.
func Diagnose(ctx context.Context, stack *awsstack.Stack, capture Capture) Checks {
	const t topic = "merchant"
	secrets, kind := loadSecrets(ctx, stack), dialectOf(capture)
	merchants := secrets.Merchants()
	reader := cmp.Or(capture.Merchant, merchants[0])
	found := kind.diagnose(ctx, newPatient(stack.For(reader), secrets), capture)
	if onlyDefault(secrets) && reader == payment.DefaultMerchant {
		return found.checks
	}
	for _, merchant := range merchants {
		if merchant == reader || merchant.Validate() != nil || found.progress == contentRead {
			continue
		}
		if theirs := kind.diagnose(ctx, newPatient(stack.For(merchant), secrets), capture); theirs.progress > found.progress {
			reader, found = merchant, theirs
		}
	}
	var whose Check
	switch owner := cmp.Or(found.bookedTo, reader); {
	case found.progress == unproven:
		whose = t.skip("a good signature, and no merchant's keys give one. These are the findings for merchant " + string(reader))
	case capture.Merchant != "" && capture.Merchant != reader:
		whose = t.fail("give that merchant's trades the notify URL "+stack.For(owner).NotifyURL(kind.route), "it belongs to merchant %s, and was sent to merchant %s", owner, capture.Merchant)
	case found.progress == signatureHeld:
		whose = t.ok("the keys of merchant %s verify it", owner)
	default:
		whose = t.ok("it belongs to merchant %s", owner)
	}
	return append(Checks{whose}, found.checks...)
}

// outcome gives a zero Refusal for a notification that a verifier accepted.
func outcome(verified intake.Verified, err error) (intake.Verified, intake.Rejection) {
	if refusal, refused := errors.AsType[*intake.Rejection](err); refused {
		return verified, *refusal
	}
	if err != nil {
		return verified, intake.Rejection{Cause: telemetry.NotifyKeysUnavailable, Message: err.Error()}
	}
	return verified, intake.Rejection{}
}

// pastSignature is for a notification that is signed and not encrypted.
func pastSignature(refusal intake.Rejection) bool {
	return refusal.Cause == "" || refusal.Cause == telemetry.NotifyOtherMerchant
}

func unverified(checks ...Check) findings {
	return findings{checks: append(checks, content.skip("a good signature"))}
}

func changedOnTheWay(how []string) Check {
	return signature.fail(passUntouched, "the key is right, but the body changed on the way: %s. With that undone, it verifies", strings.Join(how, "; "))
}

// judgeContent ends the checks of a notification whose signature held. verb is how its body gives its content.
func (p *patient) judgeContent(verb string, verified intake.Verified, refusal intake.Rejection, checks ...Check) findings {
	var check Check
	switch fact := verified.Fact; {
	case refusal.Cause == telemetry.NotifyWrongKey:
		check = content.fail(wechatkeys.GetAPIv3Key+". Then: "+p.apiV3KeyCommand(), "the APIv3 key is wrong for it: WeChat Pay encrypted this with another, so the key was mistyped, or has been reset before or since")
	case refusal.Cause == telemetry.NotifyOtherMerchant:
		check = content.fail("give that merchant's trades the notify URL of its own stack, or set it up in this one", "it is for another merchant: %v", refusal.Detail)
	case refusal.Message != "":
		check = content.fail("if the channel really sent this, show it to their support", "it is signed, but %s", refusal.Message)
	case fact.Refund() != nil || fact.News.Kind() == payment.RefundHint("").Kind():
		check = content.ok("%s a refund of trade %s", verb, fact.Trade.No)
	case fact.News == wechat.Declined:
		check = content.ok("%s the failure of charge %s", verb, fact.Trade.No)
	case fact.TransactionID() != "":
		check = content.ok("%s the payment of trade %s", verb, fact.Trade.No)
	case fact.News.Kind() == billing.MandateHint("").Kind():
		check = content.ok("%s a change of mandate %s", verb, fact.Trade.No)
	case fact.Unhandled() != nil:
		check = content.ok("%s a %.64q event, which is stored and not acted on", verb, fact.Unhandled().EventType)
	default:
		check = content.ok("%s the closing of trade %s", verb, fact.Trade.No)
	}
	found := findings{append(checks, check), contentRead, verified.Fact.Merchant}
	if check.Status == Failure {
		found.progress = signatureHeld
	}
	return found
}
