package wechat

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/wechatpay-apiv3/wechatpay-go/core/consts"
	"github.com/wechatpay-apiv3/wechatpay-go/utils"

	"daozhang/shared/channel"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire/channeloptions"
)

// Pay parameters are renewed a little before WeChat Pay ends them, so that a buyer is never given any that are about to lapse.
const (
	payParamsLife   = 2*time.Hour - 5*time.Minute
	h5PayParamsLife = 5*time.Minute - 30*time.Second
)

type createRequest struct {
	appIDs
	parties
	channeloptions.WeChat
	Description string `json:"description"`
	OutTradeNo  string `json:"out_trade_no"`
	TimeExpire  string `json:"time_expire"`
	NotifyURL   string `json:"notify_url"`
	Amount      struct {
		Total    payment.Fen `json:"total"`
		Currency string      `json:"currency"`
	} `json:"amount"`
	Payer     payer `json:"payer,omitzero"`
	SceneInfo struct {
		PayerClientIP string `json:"payer_client_ip"`
		H5Info        struct {
			Type string `json:"type"`
		} `json:"h5_info"`
	} `json:"scene_info,omitzero"`
}

// name says who is paid, and in which app by whom. The mode is the intent's, so a retry does not change with the secret's appids.
func (r *createRequest) name(intent payment.Intent, signer string) {
	if intent.ProviderAppID == "" {
		r.MchID, r.AppID, r.Payer.OpenID = intent.Account, intent.AppID, intent.PayerID
		return
	}
	r.SpMchID, r.SubMchID, r.SpAppID = signer, intent.Account, intent.ProviderAppID
	if intent.AppID == intent.ProviderAppID {
		r.Payer.SpOpenID = intent.PayerID
	} else {
		r.SubAppID, r.Payer.SubOpenID = intent.AppID, intent.PayerID
	}
}

type createAnswer struct {
	CodeURL  string `json:"code_url"`
	H5URL    string `json:"h5_url"`
	PrepayID string `json:"prepay_id"`
}

// Create implements channel.Client.
func (c *Client) Create(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	intent := p.Intent
	if intent.Method == Mandate {
		return c.charge(ctx, order, p)
	}
	request := createRequest{
		Description: intent.Description, OutTradeNo: p.Trade.No, WeChat: channeloptions.Of(order).WeChat,
		TimeExpire: order.ExpiresAt.In(payment.ChinaTime).Format(time.RFC3339), NotifyURL: intent.NotifyURL,
	}
	request.Amount.Total, request.Amount.Currency = order.Amount, payment.CNY
	if intent.Method == H5 {
		request.SceneInfo.PayerClientIP, request.SceneInfo.H5Info.Type = intent.ClientIP, "Wap"
	}
	created := channel.Created{ChannelState: "NOTPAY"}
	err := c.call(ctx, "create", func(ctx context.Context, s *session) error {
		_, product, _ := strings.Cut(string(intent.Method), ".")
		request.name(intent, s.account.mchID)
		answer, err := answerOf[createAnswer](s.Post(ctx, consts.WechatPayAPIServer+transactionsPath(request.parties)+product, request))
		if err == nil {
			created.PayParams, err = s.payParams(ctx, intent, answer, p.Creation.LastCall)
		}
		return err
	})
	return created, err
}

func (s *session) payParams(ctx context.Context, intent payment.Intent, answer createAnswer, asked time.Time) (params payment.PayParams, err error) {
	params.LapsesAt = asked.Add(payParamsLife)
	switch {
	case intent.Method == Native && answer.CodeURL != "":
		params.CodeURL = answer.CodeURL
	case intent.Method == H5 && answer.H5URL != "":
		params.PageURL, params.LapsesAt = answer.H5URL, asked.Add(h5PayParamsLife)
	case (intent.Method == JSAPI || intent.Method == App) && answer.PrepayID != "":
		params.ClientParams, err = s.clientParams(ctx, intent, answer.PrepayID, asked)
	default:
		err = channel.UnusableAnswer("it holds nothing to pay with")
	}
	return params, err
}

// clientParams is what the WeChat client's payment call takes, spelled as it wants it.
type clientParams struct {
	AppID     string `json:"appId"`
	PartnerID string `json:"partnerId,omitzero"`
	PrepayID  string `json:"prepayId,omitzero"`
	TimeStamp string `json:"timeStamp"`
	NonceStr  string `json:"nonceStr"`
	Package   string `json:"package"`
	SignType  string `json:"signType,omitzero"`
	PaySign   string `json:"paySign,omitzero"`
	Sign      string `json:"sign,omitzero"`
}

func (s *session) clientParams(ctx context.Context, intent payment.Intent, prepayID string, at time.Time) (json.RawMessage, error) {
	nonce, err := utils.GenerateNonce()
	if err != nil {
		return nil, err
	}
	params := clientParams{AppID: intent.AppID, TimeStamp: strconv.FormatInt(at.Unix(), 10), NonceStr: nonce}
	signed, signature := prepayID, &params.Sign
	if intent.Method == JSAPI {
		params.Package, params.SignType = "prepay_id="+prepayID, "RSA"
		signed, signature = params.Package, &params.PaySign
	} else {
		params.PartnerID, params.PrepayID, params.Package = intent.Account, prepayID, "Sign=WXPay"
	}
	result, err := s.Sign(ctx, params.AppID+"\n"+params.TimeStamp+"\n"+nonce+"\n"+signed+"\n")
	if err != nil {
		return nil, err
	}
	*signature = result.Signature
	return json.Marshal(params)
}
