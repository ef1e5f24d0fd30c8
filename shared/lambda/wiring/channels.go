package wiring

import (
	"context"
	"net/url"
	"strings"

	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

// ChannelSettings are what a function's channel clients share.
type ChannelSettings struct {
	// CallsPerSecond caps each merchant's calls to each channel.
	CallsPerSecond int
	// NotifyURL ends in /notify. A function that prepares no payment and no refund leaves it empty.
	NotifyURL string
}

func (s ChannelSettings) notifyURL(name payment.Channel, merchant payment.Merchant) string {
	return s.NotifyURL + channel.NotifyPath(name, merchant)
}

// Channels are the clients of every channel. Each is made when it is first used.
type Channels struct {
	Providers channel.Providers
	wechat    func(payment.Merchant) *wechat.Client
	alipay    func(payment.Merchant) *alipay.Client
}

// NewChannels makes no call.
func NewChannels(setup *platform.Setup, settings ChannelSettings) Channels {
	c := Channels{Providers: channel.Providers{}}
	c.Providers[wechat.Name], c.wechat = Wechat(setup, settings)
	c.Providers[alipay.Name], c.alipay = alipayClients(setup, settings)
	return c
}

// Bills is each channel's bills. Only a function that calls it carries their readers.
func (c Channels) Bills() map[payment.Channel]func(payment.Merchant) channel.BillSource {
	return map[payment.Channel]func(payment.Merchant) channel.BillSource{
		alipay.Name: func(merchant payment.Merchant) channel.BillSource { return alipay.Bills{Client: c.alipay(merchant)} },
		wechat.Name: func(merchant payment.Merchant) channel.BillSource { return wechat.Bills{Client: c.wechat(merchant)} },
	}
}

// Wechat reaches WeChat Pay, or its simulator on the local stack.
func Wechat(setup *platform.Setup, settings ChannelSettings) (channel.Provider, func(payment.Merchant) *wechat.Client) {
	hosts := wechat.ProductionHosts
	if setup.LocalURL != "" {
		local, err := url.Parse(setup.LocalURL)
		setup.Check("LOCAL_URL", err)
		hosts = []*url.URL{local}
	}
	accounts := setup.WechatAccounts()
	keys := secrets.WatchMerchants(setup.Secrets(), "the MerchantKeySecret", setup.Env("MERCHANT_KEY_SECRET"), secrets.Alone(wechat.ParseMerchantKey))
	clients := cached.PerKey(func(merchant payment.Merchant) *wechat.Client {
		return wechat.NewClient(wechat.Config{
			Account: accounts.For(merchant), MerchantKey: wechat.KeyOf(accounts.For(merchant), keys.For),
			Certificates: channel.StoredCertificates(setup.Store, wechat.HolderOf(accounts.For(merchant)), wechat.Name), NotifyURL: settings.notifyURL(wechat.Name, merchant),
			V2NotifyURL: settings.notifyURL(wechat.Name+"/v2", merchant), Hosts: hosts, Dial: setup.Dial, CallsPerSecond: settings.CallsPerSecond, Log: setup.Log, Now: setup.Now,
		})
	})
	return provider(setup, accounts.Merchants, clients, func(c *wechat.Client) channel.Mandates { return wechat.Mandates{Client: c} }), clients
}

// alipayClients reach Alipay, or its simulator on the local stack.
func alipayClients(setup *platform.Setup, settings ChannelSettings) (channel.Provider, func(payment.Merchant) *alipay.Client) {
	gateway := alipay.ProductionGateway
	if setup.LocalURL != "" {
		gateway = strings.TrimSuffix(setup.LocalURL, "/") + "/gateway.do"
	}
	accounts := setup.AlipayAccounts()
	keys := secrets.WatchMerchants(setup.Secrets(), "the AlipayKeySecret", setup.Env("ALIPAY_KEY_SECRET"), secrets.Alone(alipay.ParseKey))
	clients := cached.PerKey(func(merchant payment.Merchant) *alipay.Client {
		return alipay.NewClient(alipay.Config{
			Account: accounts.For(merchant), Key: keys.For(merchant), NotifyURL: settings.notifyURL(alipay.Name, merchant),
			Gateway: gateway, Dial: setup.Dial, CallsPerSecond: settings.CallsPerSecond, Log: setup.Log, Now: setup.Now,
		})
	})
	return provider(setup, accounts.Merchants, clients, func(c *alipay.Client) channel.Mandates { return alipay.Mandates{Client: c} }), clients
}

func provider[Client channel.Client](setup *platform.Setup, merchants func(context.Context) ([]payment.Merchant, error), clients func(payment.Merchant) Client, mandates func(Client) channel.Mandates) channel.Provider {
	return channel.Provider{
		Merchants: merchants,
		For: func(merchant payment.Merchant) channel.Client {
			return channel.Metered{Client: clients(merchant), Log: setup.Log}
		},
		Mandates: func(merchant payment.Merchant) channel.Mandates { return mandates(clients(merchant)) },
	}
}
