package alipay

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"time"

	sdk "github.com/smartwalle/alipay/v3"
	"github.com/smartwalle/nsign"

	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/outbound"
	"daozhang/shared/wire/channeloptions"
)

// ProductionGateway is Alipay's API.
const ProductionGateway = "https://openapi.alipay.com/gateway.do"

// Config is what a Client needs.
type Config struct {
	Account   cached.Source[*Account]
	Key       cached.Source[*Key]
	NotifyURL string
	// Gateway is ProductionGateway, except on the local stack.
	Gateway string
	Dial    outbound.Dialer
	// CallsPerSecond caps this client's calls.
	CallsPerSecond int
	Log            *slog.Logger
	// Now is the time of business. It defaults to the real clock, by which every signature goes.
	Now func() time.Time
}

// Client calls Alipay.
type Client struct {
	config    Config
	transport http.RoundTripper
	guard     *channel.Guard
}

var _ channel.Client = (*Client)(nil)

// NewClient returns a Client. It makes no call.
func NewClient(config Config) *Client {
	if config.Now == nil {
		config.Now = engine.Now
	}
	return &Client{config: config, transport: config.Dial.Transport(channel.ConnectTimeout, 0), guard: channel.NewGuard(config.CallsPerSecond)}
}

// Overloaded implements channel.Client.
func (c *Client) Overloaded() bool { return c.guard.Overloaded() }

// RefreshKeys implements channel.Client. Alipay's keys come from the secret alone.
func (*Client) RefreshKeys(context.Context) error { return nil }

// session is the SDK with the credentials of the moment, for one call at a time.
type session struct {
	sdk      *sdk.Client
	account  *Account
	key      *Key
	exchange *exchange
}

func (c *Client) secretError(ctx context.Context, err error) error {
	return channel.WithoutSecrets(ctx, c.config.Log, "Alipay", err)
}

func (c *Client) session(ctx context.Context) (*session, error) {
	account, err := c.config.Account.Get(ctx)
	if err != nil {
		return nil, c.secretError(ctx, err)
	}
	key, err := c.config.Key.Get(ctx)
	if err != nil {
		return nil, c.secretError(ctx, err)
	}
	if err := key.Fits(account); err != nil {
		return nil, c.secretError(ctx, fmt.Errorf("the Alipay secrets %w: %w", cached.ErrUnusable, err))
	}
	if c.config.Gateway == "" {
		// The SDK would fall back on a host of its own.
		return nil, &channel.Error{Kind: channel.BadCredentials, Message: "no gateway is set for Alipay"}
	}
	s := &session{account: account, key: key, exchange: &exchange{transport: c.transport}}
	// In its production mode the SDK downloads any certificate that an answer names, and trusts it unchecked.
	// That is all that the other mode lacks, so it is used for every gateway.
	options := []sdk.OptionFunc{sdk.WithSandboxGateway(c.config.Gateway), sdk.WithHTTPClient(outbound.Client(s.exchange)), sdk.WithTimeLocation(payment.ChinaTime)}
	for _, held := range account.keys {
		options = append(options, sdk.WithVerifier(held.name(), answerVerifier{account}))
	}
	signer := nsign.New(nsign.WithMethod(nsign.NewRSAMethod(crypto.SHA256, key.private, nil)), nsign.WithEncoder(sdk.Encoder{}))
	s.sdk, err = sdk.NewWithSigner(account.appID, signer, false, options...)
	return s, c.secretError(ctx, err)
}

// call makes one guarded call. send also checks the answer.
func (c *Client) call(ctx context.Context, operation string, send func(context.Context, *session) error) error {
	s, err := c.session(ctx)
	if err != nil {
		return err
	}
	return c.guard.Make(ctx, c.config.Log, operation, func(ctx context.Context) error { return send(ctx, s) }, classify)
}

// request stands in for the SDK's own types, which send empty fields, hide wap's expiry and lack some that are needed.
type request struct {
	sdk.AuxParam
	method   string
	params   map[string]string
	business business
}

// business is biz_content. Each method takes some of it.
type business struct {
	channeloptions.Alipay
	agreement
	OutTradeNo     string   `json:"out_trade_no,omitzero"`
	TradeNo        string   `json:"trade_no,omitzero"`
	SellerID       string   `json:"seller_id,omitzero"`
	TotalAmount    string   `json:"total_amount,omitzero"`
	Subject        string   `json:"subject,omitzero"`
	Body           string   `json:"body,omitzero"`
	ProductCode    string   `json:"product_code,omitzero"`
	TimeExpire     string   `json:"time_expire,omitzero"`
	TimeoutExpress string   `json:"timeout_express,omitzero"`
	QuitURL        string   `json:"quit_url,omitzero"`
	OutRequestNo   string   `json:"out_request_no,omitzero"`
	RefundAmount   string   `json:"refund_amount,omitzero"`
	RefundReason   string   `json:"refund_reason,omitzero"`
	QueryOptions   []string `json:"query_options,omitzero"`
	BillType       string   `json:"bill_type,omitzero"`
	BillDate       string   `json:"bill_date,omitzero"`
	Secure         string   `json:"secure,omitzero"`
}

func (r request) APIName() string              { return r.method }
func (r request) Params() map[string]string    { return r.params }
func (r request) MarshalJSON() ([]byte, error) { return json.Marshal(r.business) }

func (s *session) request(method string, content business) request {
	// The SDK leaves out parameters that are empty, as these are in key mode.
	return request{method: method, business: content, params: map[string]string{"app_cert_sn": s.key.serial, "alipay_root_cert_sn": s.key.rootSerials}}
}

// send returns an answer only if Alipay signed it and its code is 10000.
func (s *session) send(ctx context.Context, r request) (answer, error) {
	var signed json.RawMessage
	if err := s.sdk.Request(ctx, r, &signed); err != nil {
		return answer{}, s.exchange.explain(err)
	}
	var a answer
	switch err := json.Unmarshal([]byte(inUTF8(string(signed), s.exchange.charset)), &a); {
	case err != nil:
		return answer{}, channel.UnusableAnswer("it is not the JSON expected")
	// The signature does not cover the request, so an answer that names another trade or refund is worth nothing.
	case differ(a.OutTradeNo, r.business.OutTradeNo) || differ(a.TradeNo, r.business.TradeNo) || differ(a.OutRequestNo, r.business.OutRequestNo):
		return answer{}, errOtherTrade
	case a.Code != sdk.CodeSuccess:
		return answer{}, &a.outcome
	}
	return a, nil
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// answerVerifier lets the SDK check answers against the account's keys.
type answerVerifier struct{ account *Account }

func (v answerVerifier) VerifyBytes(text, signature []byte, _ ...nsign.SignOption) error {
	if _, signed := v.account.signerOf(text, signature); !signed {
		return ErrUnverified
	}
	return nil
}

// VerifyValues is for notifications, which are not read through the SDK.
func (answerVerifier) VerifyValues(url.Values, []byte, ...nsign.SignOption) error {
	return ErrUnverified
}

// Follow implements channel.Client. An app reaches the trades of its own seller alone.
func (c *Client) Follow(ctx context.Context, intent payment.Intent) (channel.Client, error) {
	account, err := c.config.Account.Get(ctx)
	switch {
	case err != nil:
		return nil, c.secretError(ctx, err)
	case account.sellerID != intent.Account:
		return nil, channel.AccountReplaced(intent.Account)
	}
	return nil, nil
}

// maxAnswerBytes is far above any answer that is asked for.
const maxAnswerBytes = 256 << 10

// exchange attends to what the SDK ignores: a call's charset and whether it left, and its answer's status, size and charset.
type exchange struct {
	transport http.RoundTripper
	charset   string
	status    int
}

func (e *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	// Alipay decodes the body before it reads the charset there, so Chinese text verifies only if these two state it as well.
	request = request.Clone(request.Context())
	request.URL.RawQuery = "charset=utf-8"
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded;charset=utf-8")
	response, connected, err := outbound.Send(e.transport, request)
	switch {
	case err != nil && !connected:
		return nil, fmt.Errorf("the Alipay gateway %w: %w", channel.ErrUnreachable, err)
	case err != nil:
		return nil, err
	}
	_, params, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	e.charset, e.status = params["charset"], response.StatusCode
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	return response, nil
}

// explain replaces the complaint about JSON that the SDK makes of a proxy's error page.
func (e *exchange) explain(err error) error {
	if _, isNotJSON := errors.AsType[*json.SyntaxError](err); isNotJSON {
		return channel.UnusableAnswer(fmt.Sprintf("it is HTTP %d, and not JSON", e.status))
	}
	return err
}
