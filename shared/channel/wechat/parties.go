package wechat

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"daozhang/shared/channel"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

// parties is how a message names whose money it is about.
type parties struct {
	MchID    string `json:"mchid,omitzero"`
	SpMchID  string `json:"sp_mchid,omitzero"`
	SubMchID string `json:"sub_mchid,omitzero"`
}

// signer is the merchant id that holds the keys. A partner's refund notification spells it either way.
func (p parties) signer() string { return cmp.Or(p.SpMchID, p.MchID) }

func (p parties) payee() string { return cmp.Or(p.SubMchID, p.MchID) }

// parties is how a request about a trade names this account.
func (a *Account) parties() parties {
	if a.subMchID == "" {
		return parties{MchID: a.mchID}
	}
	return parties{SpMchID: a.mchID, SubMchID: a.subMchID}
}

// news is what a genuine notification says, before it is known whose it is.
type news struct {
	// fact is about a payment, a refund, a mandate or none of them. In the last case unhandled is recorded.
	fact      payment.Fact
	parties   parties
	unhandled payment.Unhandled
}

func newsOf(eventType, content string) news {
	return news{
		fact:      payment.Fact{Trade: payment.TradeRef{Channel: Name}},
		unhandled: payment.Unhandled{EventType: channel.Clip(eventType), Digest: payment.Digest(channel.DigestLength, eventType, content)},
	}
}

// factFor gives the news to the merchant whose money it is. One key verifies for all of a provider's sub-merchants,
// so the URL that it came to decides nothing among them.
func (n news) factFor(ctx context.Context, source cached.Source[*Account]) (none payment.Fact, _ error) {
	account, err := source.Get(ctx)
	if sub := n.parties.SubMchID; err == nil && sub != "" && sub != account.subMchID && account.subMerchants[sub] == "" {
		account, err = source.Recent(ctx) // it may just have been added
	}
	if err != nil {
		return none, err
	}
	fact, signer, sub := n.fact, n.parties.signer(), n.parties.SubMchID
	if fact.Refund() != nil && sub == "" && (signer == account.subMchID || account.subMerchants[signer] != "") {
		signer, sub = account.mchID, signer
	}
	otherMerchant := func(message, theirs string) (payment.Fact, error) {
		refusal := refuse(http.StatusForbidden, telemetry.NotifyOtherMerchant, message)
		refusal.Detail = fmt.Errorf("its mchid is %.64s and ours is %s", theirs, account.payee())
		return none, refusal
	}
	_, aboutMandate := fact.News.(billing.MandateHint)
	switch {
	case fact.TransactionID() == "" && !aboutMandate, sub+n.parties.SpMchID != "" && !account.partner:
		return payment.Fact{Trade: payment.TradeRef{Channel: Name}, News: &n.unhandled}, nil
	case signer != account.mchID:
		return otherMerchant("the notification is for another merchant (mchid)", signer)
	case sub == account.subMchID:
		return fact, nil
	case sub == "" && fact.Refund() != nil:
		// It names the provider alone, so only a query can say that the refund is this sub-merchant's.
		return payment.Fact{Trade: fact.Trade, News: payment.RefundHint(fact.Refund().OutRefundNo)}, nil
	case account.subMerchants[sub] == "":
		return otherMerchant("the notification is for no sub-merchant set up here (sub_mchid)", cmp.Or(sub, signer))
	}
	fact.Merchant = account.subMerchants[sub]
	return fact, nil
}
