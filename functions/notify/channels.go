package notify

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"net/http"

	"daozhang/shared/app/intake"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/support/cached"
)

func wechatRoute(setup *platform.Setup, accounts secrets.PerMerchant[*wechat.Account]) route {
	return route{answer: answerWechat, receiverOf: receivers(setup, accounts, false, func(receiver *intake.Receiver, account cached.Source[*wechat.Account]) intake.Verifier {
		holder := wechat.HolderOf(account)
		verifier := wechat.NewVerifier(account, channel.StoredCertificates(setup.Store, holder, wechat.Name), setup.Log, func(ctx context.Context) (err error) {
			// The request is the provider's, so that all its sub-merchants together cause one download.
			provider := *receiver
			if provider.Merchant, err = holder.Get(ctx); err != nil {
				return err
			}
			return provider.ReportUnknownKey(ctx, wechat.Name)
		})
		verifier.Ahead = setup.Ahead
		return verifier
	})}
}

func answerWechat(rejection *intake.Rejection) (response, error) {
	if rejection == nil {
		return response{StatusCode: http.StatusNoContent}, nil
	}
	body, err := json.Marshal(struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}{"FAIL", rejection.Message})
	return response{StatusCode: rejection.Status, Headers: map[string]string{"Content-Type": "application/json"}, Body: string(body)}, err
}

func wechatV2Route(setup *platform.Setup, accounts secrets.PerMerchant[*wechat.Account]) route {
	return route{answer: answerWechatV2, receiverOf: receivers(setup, accounts, true, func(_ *intake.Receiver, account cached.Source[*wechat.Account]) intake.Verifier {
		return wechat.V2Verifier{Account: account}
	})}
}

type cdata struct {
	Text string `xml:",cdata"`
}

type v2Answer struct {
	XMLName xml.Name `xml:"xml"`
	Code    cdata    `xml:"return_code"`
	Message cdata    `xml:"return_msg"`
}

func answerWechatV2(rejection *intake.Rejection) (response, error) {
	status, answer := http.StatusOK, v2Answer{Code: cdata{"SUCCESS"}, Message: cdata{"OK"}}
	if rejection != nil {
		status, answer = rejection.Status, v2Answer{Code: cdata{"FAIL"}, Message: cdata{rejection.Message}}
	}
	body, err := xml.Marshal(answer)
	return response{StatusCode: status, Headers: map[string]string{"Content-Type": "text/xml; charset=utf-8"}, Body: string(body)}, err
}

func alipayRoute(setup *platform.Setup) route {
	return route{answer: answerAlipay, receiverOf: receivers(setup, setup.AlipayAccounts(), true, func(_ *intake.Receiver, account cached.Source[*alipay.Account]) intake.Verifier {
		return alipay.NewVerifier(account)
	})}
}

func answerAlipay(rejection *intake.Rejection) (response, error) {
	answer := response{StatusCode: http.StatusOK, Headers: map[string]string{"Content-Type": "text/plain; charset=utf-8"}, Body: alipay.Acknowledgement}
	if rejection != nil {
		answer.StatusCode, answer.Body = rejection.Status, "fail: "+rejection.Message
	}
	return answer, nil
}
