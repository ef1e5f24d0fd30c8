package wechat

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/wechatpay-apiv3/wechatpay-go/core"
	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"
	"github.com/wechatpay-apiv3/wechatpay-go/core/option"

	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/outbound"
)

// Config is what a Client needs.
type Config struct {
	Account      cached.Source[*Account]
	MerchantKey  cached.Source[*MerchantKey]
	Certificates channel.CertificateStore
	NotifyURL    string
	// V2NotifyURL is where mandates and their charges are notified.
	V2NotifyURL string
	// Hosts are tried in order. They are ProductionHosts, except on the local stack.
	Hosts []*url.URL
	Dial  outbound.Dialer
	// CallsPerSecond caps this client's calls.
	CallsPerSecond int
	Log            *slog.Logger
	// Now is the time of business. It defaults to the real clock, by which every signature goes.
	Now func() time.Time
}

// Client calls WeChat Pay.
type Client struct {
	config Config
	keys   *keyring
	http   *http.Client
	guard  *channel.Guard
}

var _ channel.Client = (*Client)(nil)

// NewClient returns a Client. It makes no call.
func NewClient(config Config) *Client {
	if config.Now == nil {
		config.Now = engine.Now
	}
	hosts := &failover{hosts: config.Hosts, transport: config.Dial.Transport(channel.ConnectTimeout, 0)}
	c := &Client{config: config, guard: channel.NewGuard(config.CallsPerSecond), http: outbound.Client(hosts)}
	c.keys = newKeyring(config.Account, config.Certificates, config.Log, c.refreshKeys)
	return c
}

// Overloaded implements channel.Client.
func (c *Client) Overloaded() bool { return c.guard.Overloaded() }

// session is the SDK with the credentials of the moment.
type session struct {
	*core.Client
	account *Account
}

func (c *Client) account(ctx context.Context) (*Account, error) {
	account, err := c.config.Account.Get(ctx)
	return account, c.secretError(ctx, err)
}

func (c *Client) session(ctx context.Context) (*session, error) {
	account, err := c.account(ctx)
	if err != nil {
		return nil, err
	}
	key, err := c.config.MerchantKey.Get(ctx)
	if err != nil {
		return nil, c.secretError(ctx, err)
	}
	sdk, err := core.NewClient(ctx,
		option.WithMerchantCredential(account.mchID, key.serialNo, key.key),
		option.WithVerifier(answerVerifier{c.keys, account}), option.WithHTTPClient(c.http))
	return &session{sdk, account}, c.secretError(ctx, err)
}

func (s *session) get(ctx context.Context, path string) (*core.APIResult, error) {
	return s.Get(ctx, consts.WechatPayAPIServer+path)
}

// call makes one guarded call, logs it, and sorts its failure. send also decodes and checks the answer.
func (c *Client) call(ctx context.Context, operation string, send func(context.Context, *session) error) error {
	s, err := c.session(ctx)
	if err != nil {
		return err
	}
	return c.guard.Make(ctx, c.config.Log, operation, func(ctx context.Context) error { return send(ctx, s) }, classify)
}

// answerOf decodes a verified answer. The SDK takes any 2xx for success, and a 202 is none.
func answerOf[T any](result *core.APIResult, err error) (answer T, _ error) {
	if err != nil {
		return answer, err
	}
	switch result.Response.StatusCode {
	case http.StatusNoContent:
		return answer, nil
	case http.StatusOK:
		if core.UnMarshalResponse(result.Response, &answer) != nil {
			return answer, channel.UnusableAnswer("it is not the JSON expected")
		}
		return answer, nil
	}
	var problem struct{ Code string }
	_ = core.UnMarshalResponse(result.Response, &problem) // the status alone says enough
	return answer, channel.UnusableAnswer(fmt.Sprintf("HTTP %d %.40s does not say that the call is done", result.Response.StatusCode, problem.Code))
}

// answerVerifier lets the SDK check answers against the keyring.
type answerVerifier struct {
	keys    *keyring
	account *Account
}

func (v answerVerifier) Verify(ctx context.Context, serial, message, signature string) error {
	if isProbe(signature) {
		return errProbe
	}
	return v.keys.verify(ctx, serial, message, signature, time.Now())
}

// GetSerial chooses the key that answers are signed with. On an error the SDK asks for none, and a certificate signs.
func (v answerVerifier) GetSerial(context.Context) (string, error) {
	if v.account.publicKeyID == "" {
		return "", ErrUnknownSerial
	}
	return v.account.publicKeyID, nil
}
