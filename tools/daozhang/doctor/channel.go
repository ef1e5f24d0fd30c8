package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/support/cached"
	"daozhang/tools/daozhang/keys/keyfiles"
	"daozhang/tools/daozhang/keys/wechatkeys"
)

const (
	signedCall   topic = "signed call"
	keyMode      topic = "key mode"
	apiV3Key     topic = "APIv3 key"
	certificates topic = "platform certificates"
)

func (p *patient) checkChannel(ctx context.Context) Checks {
	recent, unread := p.recentFacts(ctx, wechat.Name)
	checks := p.tryWechat(ctx, recent)
	if !p.hasOwnKeys() {
		// The keys are checked under the provider, which cannot see what was sent to this merchant's URL.
		checks = slices.DeleteFunc(checks, func(c Check) bool {
			return topic(c.Name) != signedCall && (topic(c.Name) != apiV3Key || c.Status == Skipped)
		})
	}
	switch {
	case p.account.err != nil:
		return checks
	case unread != nil:
		checks = append(checks, topic("recent payments").unreadable(unread, readTables))
	default:
		checks = append(checks, p.checkAppIDs(recent))
	}
	if p.hasOwnKeys() && p.account.value.APIv2Key != "" {
		checks = append(checks, topic("APIv2 key").skip("a v2 notification, since no call proves it; give one to doctor with --notification"))
	}
	return append(checks, p.checkMandates()...)
}

// tryWechat begins with the signed call, and goes on to what its answer shows of the keys.
func (p *patient) tryWechat(ctx context.Context, recent []intake.Record) Checks {
	const theCall = "the signed call"
	if p.account.err != nil || p.key.err != nil {
		return Checks{signedCall.skip("the WechatSecret and the MerchantKeySecret"), keyMode.skip(theCall), apiV3Key.skip(theCall), certificates.skip(theCall)}
	}
	trial, err := wechatkeys.Try(ctx, p.Stack, wechatkeys.ForTrial(p.Merchant, p.account.value, p.accounts), p.key.value)
	if err != nil {
		command := p.Command("setup merchant-key rotate FILES")
		if !p.hasOwnKeys() {
			command = p.Command("setup --provider " + string(p.holder.Merchant) + " --sub-mchid ID --replace")
		}
		failed := signedCall.failWith(err, command)
		if errors.Is(err, keyfiles.ErrNoAnswer) {
			failed.Mend = "see that this computer reaches " + p.WechatHosts[0].Host + " with no proxy. If it does, WeChat Pay may be in trouble: run doctor again later"
		}
		return Checks{failed, keyMode.skip(theCall), apiV3Key.skip(theCall), certificates.skip(theCall)}
	}
	accepted := signedCall.ok("WeChat Pay accepts the merchant's signature")
	if trial.CertificatesError != nil {
		const theList = "the list of platform certificates"
		return Checks{accepted, keyMode.skip(theList), apiV3Key.skip(theList), certificates.fail("run doctor again later", "could not be listed: %v", trial.CertificatesError)}
	}
	if trial.WrongAPIv3Key {
		const theKey = "the APIv3 key"
		return Checks{accepted, keyMode.skip(theKey), apiV3Key.failWith(wechatkeys.Judge(trial, p.account.value), p.apiV3KeyCommand()), certificates.skip(theKey)}
	}
	decrypts := apiV3Key.ok("decrypts the platform certificates")
	if len(trial.Certificates) == 0 {
		decrypts = p.checkAPIv3KeyOnNotifications(ctx, recent)
	}
	return Checks{accepted, p.checkKeyMode(trial), decrypts, p.checkCertificates(ctx, trial.Certificates)}
}

// apiV3KeyCommand allows for a rotation that is under way, which has no room for a third key.
func (p *patient) apiV3KeyCommand() string {
	if p.account.value.PreviousAPIv3Key != "" {
		return p.replaceCommand()
	}
	return p.holder.Command("setup apiv3-key rotate")
}

func (p *patient) publicKeyCommand() string {
	if p.account.value.PreviousPublicKey != "" {
		return p.replaceCommand()
	}
	return p.holder.Command("setup public-key rotate pub_key.pem --public-key-id ID")
}

func (p *patient) checkKeyMode(trial wechatkeys.Trial) Check {
	account := p.account.value
	if err := wechatkeys.Judge(trial, account); err != nil {
		return keyMode.failWith(err, p.publicKeyCommand())
	}
	proven := trial.Signature == wechatkeys.SignatureGood && trial.Signer == keyfiles.Clean(account.PublicKeyID)
	switch {
	case account.PublicKey == "":
		return keyMode.warn("before anyone starts it, "+wechatkeys.GetPublicKey+". Then: "+p.publicKeyCommand(),
			"platform certificates alone. A migration to the public key is NOT safe: its notifications would be refused")
	case len(trial.Certificates) == 0 && proven:
		return keyMode.ok("public key; %s verifies WeChat Pay's answer", account.PublicKeyID)
	case len(trial.Certificates) == 0:
		return keyMode.skip("an answer signed with " + account.PublicKeyID + ", which is held; this one was not")
	case proven:
		return keyMode.ok("migrating: the public key verifies WeChat Pay's answer, and platform certificates are listed too")
	}
	return keyMode.skip("a migration to have begun, to prove the public key that is held. WeChat Pay answers with platform certificates for now")
}

func (p *patient) storedCertificates(ctx context.Context) ([]channel.Certificate, error) {
	return channel.StoredCertificates(p.Store, cached.Fixed(p.holder.Merchant), wechat.Name).Load(ctx)
}

func (p *patient) checkCertificates(ctx context.Context, listed []channel.Certificate) Check {
	if len(listed) == 0 {
		return certificates.ok("WeChat Pay lists none, as in public-key mode")
	}
	stored, err := p.storedCertificates(ctx)
	if err != nil {
		return certificates.unreadable(err, "dynamodb:GetItem")
	}
	const renew = "WeChat Pay lists no successor: ask for one in its console, or migrate to the public key"
	last := slices.MaxFunc(listed, func(a, b channel.Certificate) int { return a.ExpiresAt.Compare(b.ExpiresAt) }).ExpiresAt
	switch left := time.Until(last); {
	case left <= 0:
		return certificates.fail(renew, "the last expired on %s", last.Format(time.DateOnly))
	case left < renewWithin:
		return certificates.warn(renew, "the last expires on %s", last.Format(time.DateOnly))
	}
	for _, certificate := range listed {
		if !slices.ContainsFunc(stored, func(c channel.Certificate) bool { return c.Serial == certificate.Serial }) {
			return certificates.warn("the stack fetches it hourly, and on first use. If this lasts, look for \"certificates not refreshed\" in the log group "+p.Outputs["LogGroup"],
				"WeChat Pay lists %.64s, which the stack has not fetched yet", certificate.Serial)
		}
	}
	return certificates.ok("%d held; the last expires on %s", len(listed), last.Format(time.DateOnly))
}
