package devstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"daozhang/shared/app/access"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/checkout"
	"daozhang/shared/webhook"
	"daozhang/tools/alipaysim"
	"daozhang/tools/daozhang/keys/keyfiles"
)

// NewWebhookSecret returns a random signing secret.
func NewWebhookSecret() string { return keyfiles.NewSigningSecret() }

// WechatSecret holds the simulator's present keys. The public key is there in every key mode, so that modes can be switched.
func (a *Account) WechatSecret() wechat.AccountSecret {
	secret := wechat.AccountSecret{Provider: a.provider, SubMchID: a.Sub.MchID, Mandates: a.mandates}
	if a.Sub.AppID != "" {
		secret.SubAppIDs = []string{a.Sub.AppID}
	}
	if a.provider == "" {
		merchant := a.Sim.Merchant()
		secret.MchID, secret.AppIDs, secret.APIv3Key, secret.APIv2Key = merchant.MchID, merchant.AppIDs, merchant.APIv3Key, a.Info.APIv2Key
		secret.PublicKeyID, secret.PublicKey = merchant.PublicKeyID, merchant.PublicKeyPEM
	}
	return secret
}

// MerchantKeySecret holds the key that signs calls to WeChat Pay.
func (a *Account) MerchantKeySecret() wechat.MerchantKeySecret {
	merchant := a.Sim.Merchant()
	return wechat.MerchantKeySecret{SerialNo: merchant.SerialNo, PrivateKey: merchant.PrivateKeyPEM, Certificate: merchant.CertificatePEM}
}

// AlipaySecret holds what verifies the Alipay simulator, in the key mode that the stack began with.
func (a *Account) AlipaySecret() alipay.AccountSecret {
	app := a.Alipay.Merchant()
	secret := alipay.AccountSecret{AppID: app.AppID, SellerID: app.SellerID, PublicKey: app.AlipayPublicKeyPEM}
	if a.alipayKeyMode == alipaysim.KeyModeCertificate {
		secret.PublicKey = app.AlipayCertPEM
	}
	return secret
}

// AlipayKeySecret holds the key that signs calls to Alipay.
func (a *Account) AlipayKeySecret() alipay.KeySecret {
	app := a.Alipay.Merchant()
	secret := alipay.KeySecret{PrivateKey: app.AppPrivateKeyPEM}
	if a.alipayKeyMode == alipaysim.KeyModeCertificate {
		secret.Certificate, secret.RootCertificate = app.AppCertPEM, app.RootCertPEM
	}
	return secret
}

// Shop has everything registered for the stack's own host, so that each kind of buyer can pay.
func (a *Account) Shop() checkout.Shop {
	api, _ := url.Parse(a.Info.APIURL) // it was made of the listener's address
	shop := checkout.Shop{Name: "Demo Shop", Support: "support@example.com", H5Domain: api.Hostname(), JSAPIDomain: api.Hostname()}
	shop.AppID, shop.AppSecret = cmp.Or(a.Sub.AppID, a.Info.AppID), a.Sim.Merchant().AppSecret
	if a.Name != payment.DefaultMerchant {
		shop.Name += " (" + string(a.Name) + ")"
	}
	return shop
}

func (a *Account) webhooksSecret() webhook.Secret {
	webhooks := webhook.Secret{Endpoints: []webhook.Endpoint{}}
	for _, endpoint := range a.endpoints {
		endpoint.Secret = cmp.Or(endpoint.Secret, a.Info.WebhookSecret)
		webhooks.Endpoints = append(webhooks.Endpoints, endpoint)
	}
	return webhooks
}

func (a *Account) apiKeys() []apikeys.Entry {
	owner := a.Name
	if owner == payment.DefaultMerchant {
		owner = ""
	}
	entry := func(role access.Role, key string) apikeys.Entry {
		return apikeys.Entry{Name: string(role), Role: role, Merchant: owner, SHA256: apikeys.Hash(key)}
	}
	return []apikeys.Entry{entry(access.Merchant, a.Info.APIKey), entry(access.Operator, a.Info.OperatorKey), entry(access.Support, a.Info.SupportKey)}
}

// Configure gives this merchant these endpoints, and writes the secrets afresh for it and for all that were configured before.
func (s *Stack) Configure(ctx context.Context, endpoints []webhook.Endpoint) error {
	s.configured, s.endpoints = true, endpoints
	var all, withKeys []*Account
	var keys apikeys.Secret
	for _, a := range s.Accounts {
		if !a.configured {
			continue
		}
		if _, err := webhook.NewClient(nil, true).Destinations(a.webhooksSecret()); err != nil {
			return err
		}
		if all, keys.Keys = append(all, a), append(keys.Keys, a.apiKeys()...); a.provider == "" {
			withKeys = append(withKeys, a)
		}
	}
	err := errors.Join(
		putEach(ctx, s, "WechatSecret", all, (*Account).WechatSecret),
		putEach(ctx, s, "MerchantKeySecret", withKeys, (*Account).MerchantKeySecret),
		putEach(ctx, s, "WebhooksSecret", all, (*Account).webhooksSecret),
		putEach(ctx, s, "CheckoutSecret", all, (*Account).Shop),
		PutSecret(ctx, s, "ApiKeysSecret", keys),
	)
	if s.options.Alipay {
		err = errors.Join(err, putEach(ctx, s, "AlipaySecret", all, (*Account).AlipaySecret), putEach(ctx, s, "AlipayKeySecret", all, (*Account).AlipayKeySecret))
	}
	return err
}

func putEach[Format any](ctx context.Context, s *Stack, logicalID string, accounts []*Account, settings func(*Account) Format) (err error) {
	secret := secrets.ByMerchant{}
	for _, account := range accounts {
		if secret[account.Name], err = json.Marshal(settings(account)); err != nil {
			return err
		}
	}
	return PutSecret(ctx, s, logicalID, secret)
}

// PutSettings replaces this merchant's part of a filled secret, and keeps the other merchants'.
func PutSettings[Format any](ctx context.Context, s *Stack, logicalID string, settings Format) error {
	stored, err := secretsmanager.NewFromConfig(s.Cloud.AWSConfig()).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new(s.Cloud.PhysicalID(logicalID))})
	if err != nil {
		return fmt.Errorf("read %s: %w", logicalID, err)
	}
	secret, err := secrets.Decode[secrets.ByMerchant](*stored.SecretString)
	if err != nil {
		return fmt.Errorf("read %s: %w", logicalID, err)
	}
	if secret[s.Name], err = json.Marshal(settings); err != nil {
		return err
	}
	return PutSecret(ctx, s, logicalID, secret)
}

// PutSecret stores value, as JSON, as the whole of the secret with that logical id.
func PutSecret[Format any](ctx context.Context, s *Stack, logicalID string, value Format) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.putSecretText(ctx, logicalID, string(text))
}

func (s *Stack) putSecretText(ctx context.Context, logicalID, text string) error {
	_, err := secretsmanager.NewFromConfig(s.Cloud.AWSConfig()).PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{
		SecretId: new(s.Cloud.PhysicalID(logicalID)), SecretString: &text,
	})
	if err != nil {
		return fmt.Errorf("fill %s: %w", logicalID, err)
	}
	return nil
}
