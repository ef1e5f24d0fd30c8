package devstack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/alipaysim"
	"daozhang/tools/daozhang/keys/keyfiles"
	"daozhang/tools/wechatsim"
)

// MerchantOptions describe a merchant beside the default one.
type MerchantOptions struct {
	Name      payment.Merchant
	Endpoints []webhook.Endpoint
	// SubMerchant puts it under the default merchant's WeChat Pay service provider, which implies Options.Partner.
	SubMerchant bool
	// Unconfigured leaves it out of the secrets until Configure is called on its view of the stack.
	Unconfigured bool
}

// Account is one merchant: its keys, and the simulators that play its channels.
type Account struct {
	Name payment.Merchant
	Info Info
	// Sim is shared by the sub-merchants of one service provider, and Sub is this one among them.
	Sim *wechatsim.Simulator
	Sub wechatsim.SubMerchant
	// Alipay runs whether or not the secrets hold its keys.
	Alipay *alipaysim.Simulator

	// provider is the merchant whose WeChat Pay keys this one uses, if not its own.
	provider      payment.Merchant
	mandates      wechat.MandateSettings
	alipayKeyMode alipaysim.KeyMode
	configured    bool
	endpoints     []webhook.Endpoint
}

// As is the same stack with another merchant's Account in front. It is nil for a merchant that the options did not name.
func (s *Stack) As(merchant payment.Merchant) *Stack {
	i := slices.IndexFunc(s.Accounts, func(a *Account) bool { return a.Name == merchant })
	if i < 0 {
		return nil
	}
	return &Stack{Account: s.Accounts[i], common: s.common}
}

// NotifyURL is where the merchant's notifications from a channel go.
func (s *Stack) NotifyURL(name payment.Channel) string {
	return strings.TrimSuffix(s.Cloud.Outputs()["NotifyUrl"], "/"+string(wechat.Name)) + channel.NotifyPath(name, s.Name)
}

// openAccounts starts each merchant's simulators and makes its keys.
func (s *Stack) openAccounts(url string) error {
	first := MerchantOptions{Name: payment.DefaultMerchant, Endpoints: s.options.Endpoints, Unconfigured: s.options.Unconfigured}
	for _, merchant := range append([]MerchantOptions{first}, s.options.Merchants...) {
		if merchant.Name.Validate() != nil {
			return fmt.Errorf("the merchant name %q %s", merchant.Name, payment.MerchantNameRule)
		}
		if s.As(merchant.Name) != nil {
			return fmt.Errorf("there is a merchant named %s already", merchant.Name)
		}
		account := &Account{Name: merchant.Name, endpoints: merchant.Endpoints, configured: !merchant.Unconfigured && !first.Unconfigured}
		s.Accounts = append(s.Accounts, account)
		view := s.As(merchant.Name)
		if err := view.startSimulators(url, merchant.SubMerchant); err != nil {
			return err
		}
		account.Sim.SetClock(s.clock)
		account.Alipay.SetClock(s.clock)
		account.Info = view.newInfo(url)
	}
	s.Account = s.Accounts[0]
	s.listMerchants()
	return nil
}

func (s *Stack) listMerchants() {
	for _, other := range s.Accounts[1:] {
		if s.Info.Merchants == nil {
			s.Info.Merchants = map[payment.Merchant]Info{}
		}
		s.Info.Merchants[other.Name] = other.Info
	}
}

func (s *Stack) startSimulators(url string, subMerchant bool) (err error) {
	options, subs := s.options, s.options.subMerchants()
	if subMerchant {
		s.provider, s.Sim = payment.DefaultMerchant, s.Accounts[0].Sim
	} else {
		own := wechatsim.Options{URL: url, Client: s.simClient, KeyMode: options.KeyMode, ConsoleURL: s.NotifyURL(wechat.Name), EarlyBills: options.EarlyBills}
		if s.Name == payment.DefaultMerchant {
			own.SubMerchants = len(subs)
		}
		if s.Sim, err = wechatsim.New(own); err != nil {
			return err
		}
	}
	if i := slices.Index(subs, s.Name); i >= 0 {
		s.Sub = s.Sim.Merchant().SubMerchants[i]
	}
	if err := s.allowMandates(); err != nil {
		return err
	}
	s.alipayKeyMode = options.AlipayKeyMode
	s.Alipay, err = alipaysim.New(alipaysim.Options{
		URL: url, Client: s.simClient, KeyMode: options.AlipayKeyMode, ConsoleURL: s.NotifyURL(alipay.Name), EarlyBills: options.EarlyBills,
	})
	return err
}

// subMerchants are those that the service provider acts for, the default merchant first.
func (o Options) subMerchants() []payment.Merchant {
	subs := []payment.Merchant{payment.DefaultMerchant}
	for _, merchant := range o.Merchants {
		if merchant.SubMerchant {
			subs = append(subs, merchant.Name)
		}
	}
	if len(subs) == 1 && !o.Partner {
		return nil
	}
	return subs
}

// Info is what an outside program needs to use the stack as one merchant, or to play a channel against it. Every key is throwaway.
type Info struct {
	APIURL             string `json:"api_url"`
	NotifyURL          string `json:"notify_url"`
	SimURL             string `json:"sim_url"`
	AWSURL             string `json:"aws_url"`
	APIKey             string `json:"api_key"`
	OperatorKey        string `json:"operator_key"`
	SupportKey         string `json:"support_key"`
	WebhookSecret      string `json:"webhook_secret"`
	MchID              string `json:"mchid"`
	AppID              string `json:"appid"`
	APIv3Key           string `json:"apiv3_key"`
	PublicKeyID        string `json:"public_key_id"`
	PlatformPrivateKey string `json:"platform_private_key"`
	ListenAddress      string `json:"listen_address"`
	StackName          string `json:"stack_name"`

	// With SubMchID, MchID and AppID are the service provider's.
	SubMchID    string `json:"sub_mchid,omitzero"`
	SubAppID    string `json:"sub_appid,omitzero"`
	APIv2Key    string `json:"apiv2_key,omitzero"`
	V2NotifyURL string `json:"v2_notify_url,omitzero"`

	AlipayNotifyURL  string `json:"alipay_notify_url,omitzero"`
	AlipayAppID      string `json:"alipay_app_id,omitzero"`
	AlipaySellerID   string `json:"alipay_seller_id,omitzero"`
	AlipayPrivateKey string `json:"alipay_private_key,omitzero"`

	// Merchants are the others, in the default merchant's Info alone.
	Merchants map[payment.Merchant]Info `json:"merchants,omitzero"`
}

func (s *Stack) newInfo(url string) Info {
	merchant := s.Sim.Merchant()
	info := Info{
		APIURL: s.Cloud.Outputs()["ApiUrl"], NotifyURL: s.NotifyURL(wechat.Name), SimURL: url, AWSURL: url,
		APIKey: keyfiles.NewAPIKey(), OperatorKey: keyfiles.NewAPIKey(), SupportKey: keyfiles.NewAPIKey(), WebhookSecret: NewWebhookSecret(),
		MchID: merchant.MchID, AppID: merchant.AppIDs[0], APIv3Key: merchant.APIv3Key,
		PublicKeyID: merchant.PublicKeyID, PlatformPrivateKey: merchant.PlatformPrivateKeyPEM,
		ListenAddress: s.options.Listener.Addr().String(), StackName: s.options.Name, SubMchID: s.Sub.MchID, SubAppID: s.Sub.AppID,
	}
	if s.options.APIv2Key || s.mandates.Mode != "" {
		info.APIv2Key, info.V2NotifyURL = merchant.APIv2Key, s.NotifyURL(wechat.Name+"/v2")
	}
	if s.options.Alipay {
		app := s.Alipay.Merchant()
		info.AlipayNotifyURL, info.AlipayAppID, info.AlipaySellerID, info.AlipayPrivateKey = s.NotifyURL(alipay.Name), app.AppID, app.SellerID, app.AlipayPrivateKeyPEM
	}
	return info
}

// Payee is the WeChat Pay merchant id that the money goes to.
func (a *Account) Payee() string { return cmp.Or(a.Sub.MchID, a.Info.MchID) }
