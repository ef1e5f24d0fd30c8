// Package wechat is the WeChat Pay channel, on the official SDK. WeChat Pay's own words stop here.
package wechat

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wechatpay-apiv3/wechatpay-go/core/auth"
	"github.com/wechatpay-apiv3/wechatpay-go/core/auth/verifiers"
	"github.com/wechatpay-apiv3/wechatpay-go/utils"

	"daozhang/shared/rules/payment"
)

// Name is the channel's name in methods and keys.
const Name payment.Channel = "wechat"

const (
	apiKeyLength      = 32
	digits            = "0123456789"
	publicKeyIDPrefix = "PUB_KEY_ID_"
)

// AccountSecret is the format of the WechatSecret: all that is needed to read what WeChat Pay sends, and nothing that moves money.
type AccountSecret struct {
	MchID string `json:"mchid"`
	// AppIDs are bound to the merchant id. The first is the default.
	AppIDs           []string `json:"appids"`
	APIv3Key         string   `json:"apiv3_key"`
	PreviousAPIv3Key string   `json:"previous_apiv3_key,omitzero"`
	// PublicKeyID and PublicKey are left out by a merchant who uses platform certificates alone.
	PublicKeyID string `json:"public_key_id,omitzero"`
	PublicKey   string `json:"public_key,omitzero"`
	// APIv2Key switches on the route for v2 notifications.
	APIv2Key         string `json:"apiv2_key,omitzero"`
	PreviousAPIv2Key string `json:"previous_apiv2_key,omitzero"`
	// Mandates need the APIv2 key as well.
	Mandates MandateSettings `json:"mandates,omitzero"`

	// With SubMchID the fields above are a service provider's, and the money goes to this sub-merchant.
	SubMchID  string   `json:"sub_mchid,omitzero"`
	SubAppIDs []string `json:"sub_appids,omitzero"`
	// Provider names the merchant in this stack whose fields and private key stand in for the service provider's.
	Provider payment.Merchant `json:"provider,omitzero"`
	// PreviousPublicKeyID and PreviousPublicKey also verify, while WeChat Pay moves to a new public key.
	PreviousPublicKeyID string `json:"previous_public_key_id,omitzero"`
	PreviousPublicKey   string `json:"previous_public_key,omitzero"`
}

// Account is a checked AccountSecret.
type Account struct {
	// holder is the merchant whose private key signs for this account.
	holder payment.Merchant
	// borrowsKeys means that the holder is another merchant.
	borrowsKeys bool
	// partner means that mchID is a service provider's.
	partner bool
	// subMerchants are the stack's merchants that the holder serves, by their ids.
	subMerchants map[string]payment.Merchant
	subMchID     string
	subAppIDs    []string

	mchID       string
	appIDs      []string
	apiV3Keys   []string
	apiV2Keys   []string
	publicKeyID string
	publicKey   auth.Verifier
	mandates    MandateSettings

	previousPublicKeyID string
	previousPublicKey   auth.Verifier
}

// publicKeysOf can return two keys, since nothing promises that a new key gets a new id.
func (a *Account) publicKeysOf(id string) (keys []auth.Verifier) {
	if id == a.publicKeyID {
		keys = append(keys, a.publicKey)
	}
	if id == a.previousPublicKeyID {
		keys = append(keys, a.previousPublicKey)
	}
	return keys
}

// ParseAccount checks an AccountSecret. Whitespace that came along with a pasted value is dropped.
func ParseAccount(secret AccountSecret) (*Account, error) {
	account := &Account{mchID: strings.TrimSpace(secret.MchID), publicKeyID: strings.TrimSpace(secret.PublicKeyID)}
	account.subMchID, account.appIDs = strings.TrimSpace(secret.SubMchID), distinct(secret.AppIDs, nil)
	account.partner, account.subAppIDs = account.subMchID != "", distinct(secret.SubAppIDs, account.appIDs)
	switch {
	case secret.Provider != "":
		return nil, errors.New("provider must name a merchant that has keys of its own")
	case account.mchID == "" || strings.Trim(account.mchID, digits) != "":
		return nil, errors.New("mchid must be the merchant id, in digits")
	case len(account.appIDs) == 0:
		return nil, errors.New("appids must list at least one appid")
	case strings.Trim(account.subMchID, digits) != "" || account.subMchID == account.mchID:
		return nil, errors.New("sub_mchid must be the sub-merchant's id, in digits, and mchid its service provider's")
	case !account.partner && len(secret.SubAppIDs) > 0:
		return nil, errors.New("sub_mchid is required along with sub_appids")
	}
	err := secret.Mandates.Check(account.appIDs)
	if err != nil {
		return nil, err
	}
	account.mandates = secret.Mandates
	if account.apiV3Keys, err = parseAPIKeys("apiv3_key", secret.APIv3Key, secret.PreviousAPIv3Key); err != nil {
		return nil, err
	}
	if strings.TrimSpace(secret.APIv2Key+secret.PreviousAPIv2Key) != "" {
		if account.apiV2Keys, err = parseAPIKeys("apiv2_key", secret.APIv2Key, secret.PreviousAPIv2Key); err != nil {
			return nil, err
		}
	}
	if account.publicKey, err = parsePublicKey("public_key", account.publicKeyID, secret.PublicKey); err != nil {
		return nil, err
	}
	account.previousPublicKeyID = strings.TrimSpace(secret.PreviousPublicKeyID)
	if account.previousPublicKey, err = parsePublicKey("previous_public_key", account.previousPublicKeyID, secret.PreviousPublicKey); err != nil {
		return nil, err
	}
	return account, nil
}

// distinct leaves out blanks, repeats and those already taken.
func distinct(appIDs, taken []string) (kept []string) {
	for _, appID := range appIDs {
		if appID = strings.TrimSpace(appID); appID != "" && !slices.Contains(kept, appID) && !slices.Contains(taken, appID) {
			kept = append(kept, appID)
		}
	}
	return kept
}

// parseAPIKeys returns the current key, and then the previous one if there is one.
func parseAPIKeys(field, current, previous string) (keys []string, _ error) {
	for i, given := range []struct{ name, key string }{{field, current}, {"previous_" + field, previous}} {
		switch key := strings.TrimSpace(given.key); {
		case len(key) == apiKeyLength:
			keys = append(keys, key)
		case key != "" || i == 0:
			return nil, fmt.Errorf("%s must be %d characters, and is %d", given.name, apiKeyLength, len(key))
		}
	}
	return keys, nil
}

// parsePublicKey returns nil for a key that is left out along with its id.
func parsePublicKey(field, id, text string) (auth.Verifier, error) {
	if id == "" && text == "" {
		return nil, nil
	}
	if !strings.HasPrefix(id, publicKeyIDPrefix) {
		return nil, errors.New(field + "_id must begin with " + publicKeyIDPrefix)
	}
	key, err := utils.LoadPublicKey(strings.TrimSpace(text))
	if err != nil {
		return nil, errors.New(field + " must be the text of pub_key.pem, which begins -----BEGIN PUBLIC KEY-----")
	}
	return verifiers.NewSHA256WithRSAPubkeyVerifier(id, *key), nil
}

// MerchantKeySecret is the format of the MerchantKeySecret.
type MerchantKeySecret struct {
	// SerialNo is that of the merchant's own API certificate.
	SerialNo   string `json:"serial_no"`
	PrivateKey string `json:"private_key"`
	// Certificate is optional. No function needs it; it tells `daozhang doctor` when the key expires.
	Certificate string `json:"certificate,omitzero"`
}

// MerchantKey is a checked MerchantKeySecret.
type MerchantKey struct {
	serialNo string
	key      *rsa.PrivateKey
}

// ParseMerchantKey checks a MerchantKeySecret.
func ParseMerchantKey(secret MerchantKeySecret) (*MerchantKey, error) {
	serialNo := strings.ToUpper(strings.TrimSpace(secret.SerialNo))
	if serialNo == "" || strings.Trim(serialNo, "0123456789ABCDEF") != "" {
		return nil, errors.New("serial_no must be the serial number of apiclient_cert.pem, in hex")
	}
	key, err := utils.LoadPrivateKey(strings.TrimSpace(secret.PrivateKey))
	if err != nil {
		return nil, errors.New("private_key must be the text of apiclient_key.pem, which begins -----BEGIN PRIVATE KEY-----")
	}
	return &MerchantKey{serialNo, key}, nil
}
