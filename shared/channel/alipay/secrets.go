// Package alipay is the Alipay channel, on the smartwalle SDK. Alipay's own words stop here.
package alipay

import (
	"cmp"
	"crypto/rsa"
	"errors"
	"fmt"
	"strings"

	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/payment"
)

// Name is the channel's name in methods and keys.
const Name payment.Channel = "alipay"

// The methods.
const (
	QR       payment.Method = "alipay.qr"
	Page     payment.Method = "alipay.page"
	Wap      payment.Method = "alipay.wap"
	App      payment.Method = "alipay.app"
	External payment.Method = "alipay.external"
)

// The products under which a contract may allow QR codes.
const (
	faceToFace = "FACE_TO_FACE_PAYMENT"
	orderCode  = "QR_CODE_OFFLINE"
)

// AccountSecret is the format of the AlipaySecret: all that is needed to read what Alipay sends, and nothing that moves money.
type AccountSecret struct {
	AppID string `json:"app_id"`
	// SellerID is the account that the money goes to, which Alipay also calls the PID.
	SellerID string `json:"seller_id"`
	// PublicKey is Alipay's public key for the app or, in certificate mode, its certificate.
	PublicKey string `json:"alipay_public_key"`
	// PreviousPublicKey also verifies, while Alipay moves to a new key or certificate.
	PreviousPublicKey string `json:"previous_alipay_public_key,omitzero"`
	// QRProduct is QR_CODE_OFFLINE for a contract that has that product in place of FACE_TO_FACE_PAYMENT.
	QRProduct string          `json:"qr_product_code,omitzero"`
	Mandates  MandateSettings `json:"mandates,omitzero"`
}

// Account is a checked AccountSecret.
type Account struct {
	appID, sellerID, qrProduct string
	mandates                   MandateSettings
	// keys begin with the current one.
	keys []publicKey
}

// ParseAccount checks an AccountSecret. Whitespace that came along with a pasted value is dropped.
func ParseAccount(secret AccountSecret) (*Account, error) {
	account := &Account{
		appID: strings.TrimSpace(secret.AppID), sellerID: strings.TrimSpace(secret.SellerID),
		qrProduct: cmp.Or(strings.TrimSpace(secret.QRProduct), faceToFace), mandates: secret.Mandates,
	}
	switch {
	case !billtext.IsDigits(account.appID):
		return nil, errors.New("app_id must be the app's id, in digits")
	case !billtext.IsDigits(account.sellerID) || len(account.sellerID) != 16 || !strings.HasPrefix(account.sellerID, "2088"):
		return nil, errors.New("seller_id must be the account's PID: 16 digits that begin with 2088")
	case account.qrProduct != faceToFace && account.qrProduct != orderCode:
		return nil, fmt.Errorf("qr_product_code must be %s or %s", faceToFace, orderCode)
	}
	if err := secret.Mandates.Check(); err != nil {
		return nil, err
	}
	for i, field := range []struct{ name, text string }{{"alipay_public_key", secret.PublicKey}, {"previous_alipay_public_key", secret.PreviousPublicKey}} {
		if i > 0 && strings.TrimSpace(field.text) == "" {
			continue
		}
		key, err := parsePublicKey(field.text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", field.name, err)
		}
		account.keys = append(account.keys, key)
	}
	return account, nil
}

// ParseAccountOf checks one merchant's AccountSecret among all of the stack's. Two merchants on one account would each
// take the other's notifications and bill for their own. The default merchant keeps working when a newcomer copies its ids.
func ParseAccountOf(merchant payment.Merchant, all map[payment.Merchant]AccountSecret) (*Account, error) {
	account, err := ParseAccount(all[merchant])
	if err != nil || merchant == payment.DefaultMerchant {
		return account, err
	}
	for name, other := range all {
		switch {
		case name == merchant:
		case strings.TrimSpace(other.SellerID) == account.sellerID:
			return nil, fmt.Errorf("seller_id %s also belongs to merchant %s", account.sellerID, name)
		case strings.TrimSpace(other.AppID) == account.appID:
			return nil, fmt.Errorf("app_id %s also belongs to merchant %s", account.appID, name)
		}
	}
	return account, nil
}

// KeySecret is the format of the AlipayKeySecret.
type KeySecret struct {
	PrivateKey string `json:"private_key"`
	// Certificate is the app's own, and RootCertificate is Alipay's root. Both are set in certificate mode, and neither otherwise.
	Certificate     string `json:"certificate,omitzero"`
	RootCertificate string `json:"root_certificate,omitzero"`
}

// Key is a checked KeySecret.
type Key struct {
	private *rsa.PrivateKey
	// serial and rootSerials are empty in key mode.
	serial, rootSerials string
}

// ParseKey checks a KeySecret.
func ParseKey(secret KeySecret) (*Key, error) {
	private, err := ReadPrivateKey(secret.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("private_key %w", err)
	}
	key := &Key{private: private}
	if strings.TrimSpace(secret.Certificate+secret.RootCertificate) == "" {
		return key, nil
	}
	own, err := parsePublicKey(secret.Certificate)
	switch {
	case err != nil || own.serial == "":
		return nil, errors.New("certificate must be the text of appCertPublicKey.crt, or be left out along with root_certificate")
	case !own.Equal(private.Public()):
		return nil, errors.New("certificate is not the one for private_key")
	}
	if key.serial, key.rootSerials = own.serial, rootSerials(secret.RootCertificate); key.rootSerials == "" {
		return nil, errors.New("root_certificate must be the text of alipayRootCert.crt, or be left out along with certificate")
	}
	return key, nil
}

// Fits reports the mistakes that show only when a merchant's two secrets are put together.
func (k *Key) Fits(account *Account) error {
	switch current := account.keys[0]; {
	case current.Equal(k.private.Public()):
		return errors.New("alipay_public_key is the app's own public key; it must be Alipay's (支付宝公钥)")
	case k.serial != "" && current.serial == "":
		return errors.New("the app has a certificate, so alipay_public_key must be the text of alipayCertPublicKey_RSA2.crt")
	case k.serial == "" && current.serial != "":
		return errors.New("alipay_public_key is a certificate, so the app's key needs certificate and root_certificate")
	}
	return nil
}
