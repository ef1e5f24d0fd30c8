package wechat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

// ParseAccountOf checks one merchant's AccountSecret among all of the stack's.
func ParseAccountOf(merchant payment.Merchant, all map[payment.Merchant]AccountSecret) (*Account, error) {
	claims := map[string][]payment.Merchant{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if id := all[name].payee(); id != "" {
			claims[id] = append(claims[id], name)
		}
	}
	if err := checkClaim(merchant, claims[all[merchant].payee()]); err != nil {
		return nil, err
	}
	secret, err := WithProvider(all[merchant], all)
	if err != nil {
		return nil, err
	}
	account, err := ParseAccount(secret)
	if err != nil {
		return nil, err
	}
	account.holder, account.borrowsKeys = cmp.Or(all[merchant].Provider, merchant), all[merchant].Provider != ""
	account.subMerchants = map[string]payment.Merchant{}
	for name, other := range all {
		if strings.TrimSpace(other.SubMchID) == "" || cmp.Or(other.Provider, name) != account.holder {
			continue
		}
		account.partner = true
		// No money is booked to a merchant whose own settings are refused.
		if _, err := WithProvider(other, all); err == nil && checkClaim(name, claims[other.payee()]) == nil {
			account.subMerchants[other.payee()] = name
		}
	}
	return account, nil
}

// checkClaim refuses two merchants on one id, who would each find the other's money in their bill.
// The default merchant is spared, so that adding a merchant cannot stop the stack's first.
func checkClaim(merchant payment.Merchant, claimants []payment.Merchant) error {
	for _, rival := range claimants {
		if rival != merchant && merchant != payment.DefaultMerchant {
			return fmt.Errorf("its merchant id also belongs to merchant %s", rival)
		}
	}
	return nil
}

// WithProvider fills in what a sub-merchant shares with the service provider that it names.
func WithProvider(secret AccountSecret, all map[payment.Merchant]AccountSecret) (AccountSecret, error) {
	if secret.Provider == "" {
		return secret, nil
	}
	shared, known := all[secret.Provider]
	own := secret.MchID + secret.APIv3Key + secret.PreviousAPIv3Key + secret.APIv2Key + secret.PreviousAPIv2Key +
		secret.PublicKeyID + secret.PublicKey + secret.PreviousPublicKeyID + secret.PreviousPublicKey
	switch {
	case !known || shared.Provider != "":
		return secret, errors.New("provider must name a merchant that has keys of its own")
	case strings.TrimSpace(secret.SubMchID) == "":
		return secret, errors.New("sub_mchid is required along with provider")
	case own != "" || len(secret.AppIDs) > 0:
		return secret, errors.New("a merchant with a provider has only sub_mchid and sub_appids; the rest is the provider's")
	}
	shared.SubMchID, shared.SubAppIDs = secret.SubMchID, secret.SubAppIDs
	return shared, nil
}

func (s AccountSecret) payee() string {
	return cmp.Or(strings.TrimSpace(s.SubMchID), strings.TrimSpace(s.MchID))
}

// payee is the merchant id that the money goes to.
func (a *Account) payee() string { return cmp.Or(a.subMchID, a.mchID) }

// buyerAppIDs are those in which a buyer can pay. The first is the default.
func (a *Account) buyerAppIDs() []string { return slices.Concat(a.subAppIDs, a.appIDs) }

// HolderOf is the merchant whose private key and platform certificates serve an account: itself, or its service provider.
func HolderOf(account cached.Source[*Account]) cached.Source[payment.Merchant] {
	return cached.Reader[payment.Merchant](func(ctx context.Context, _ bool) (payment.Merchant, error) {
		held, err := account.Get(ctx)
		if err != nil {
			return "", err
		}
		return held.holder, nil
	})
}

// KeyOf is the private key that signs for an account.
func KeyOf(account cached.Source[*Account], keys func(payment.Merchant) cached.Source[*MerchantKey]) cached.Source[*MerchantKey] {
	return cached.Reader[*MerchantKey](func(ctx context.Context, recent bool) (*MerchantKey, error) {
		held, err := account.Get(ctx)
		if err != nil {
			return nil, err
		}
		return cached.Read(ctx, keys(held.holder), recent)
	})
}

// Follow implements channel.Client. One key signs for a service provider's own trades and for all of its sub-merchants'.
func (c *Client) Follow(ctx context.Context, intent payment.Intent) (channel.Client, error) {
	account, err := c.account(ctx)
	if err != nil {
		return nil, err
	}
	subMchID, signs := account.subMerchantOf(intent)
	if !signs {
		return nil, channel.AccountReplaced(intent.Account)
	}
	if subMchID == account.subMchID && intent.Method != Mandate {
		return nil, nil
	}
	former, follower := *account, *c
	former.subMchID = subMchID
	follower.config.Account = cached.Reader[*Account](func(context.Context, bool) (*Account, error) { return &former, nil })
	if intent.Method == Mandate {
		return channel.Metered{Client: charges{&follower, intent.AppID}, Log: c.config.Log}, nil
	}
	return &follower, nil
}

// subMerchantOf is the sub_mchid under which a's key reaches a trade, or nothing for a direct trade.
// Format 1 stored no Provider, so there the provider is known by its appid or by the sub-merchant of the moment.
func (a *Account) subMerchantOf(intent payment.Intent) (subMchID string, signs bool) {
	switch {
	case intent.Provider != "":
		return intent.Account, intent.Provider == a.mchID
	case intent.ProviderAppID != "":
		return intent.Account, intent.Account == a.subMchID || slices.Contains(a.appIDs, intent.ProviderAppID)
	case intent.Method == External && intent.Account == a.subMchID:
		return intent.Account, true
	}
	return "", intent.Account == a.mchID
}
