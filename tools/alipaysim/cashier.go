package alipaysim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"daozhang/tools/simkit"
)

// cashierPath, with a trade's token after it, is the URL in a QR code, and where an opened link leads.
const cashierPath = "/alipay/cashier/"

var errInWeChat = errors.New("如需浏览，请长按网址复制后使用浏览器访问 (WeChat blocks Alipay's links)")

// answerBrowser answers a link with the way to the cashier or the page to sign at, or with a page that says why not.
func (s *Simulator) answerBrowser(w http.ResponseWriter, r *http.Request, link params, outTradeNo string, reply answer) (status int) {
	var refusal apiError
	if reply.inner != nil {
		_ = json.Unmarshal(reply.inner, &refusal) // The simulator wrote it.
		simkit.Cashier{Channel: channel.Name}.Refuse(w, &refusal)
		return http.StatusOK
	}
	if link["method"] == methodSign {
		http.Redirect(w, r, s.signingPage(link), http.StatusSeeOther)
		return http.StatusSeeOther
	}
	s.mu.Lock()
	token := s.tradesByNo[outTradeNo].token
	s.mu.Unlock()
	http.Redirect(w, r, cashierPath+token, http.StatusSeeOther)
	return http.StatusSeeOther
}

// serveCashier counts opening the page as the scan.
func (s *Simulator) serveCashier(w http.ResponseWriter, r *http.Request) {
	o, found := s.orderAt(r.URL.Path)
	page := simkit.Cashier{Channel: channel.Name, Description: o.Subject, Amount: int64(o.Total)}
	var err error
	switch {
	case simkit.InWeChat(r):
		err = errInWeChat
	case !found:
		err = refuse(subTradeNotExist, "交易不存在")
	case r.Method != http.MethodPost:
		_, err = s.Scan(o.OutTradeNo, Scan{})
	}
	if err != nil {
		page.Refuse(w, err)
		return
	}
	page.Serve(w, r, o.QuitURL, func() (string, error) {
		paid, err := s.Pay(o.OutTradeNo, Payment{})
		if err != nil || o.method == methodPrecreate {
			return "", err
		}
		return s.returnURL(paid), nil
	})
}

// orderAt finds the order whose cashier is at path.
func (s *Simulator) orderAt(path string) (o order, found bool) {
	token := strings.TrimPrefix(path, cashierPath)
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.trades, func(t *trade) bool { return t.token == token }); i >= 0 {
		return s.trades[i].order, true
	}
	return order{}, false
}

// returnURL is signed like a notification, but has no trade_status.
func (s *Simulator) returnURL(paid Trade) string {
	p := params{
		"method": paid.Method + ".return", "app_id": s.appID, "auth_app_id": s.appID, "seller_id": s.sellerID,
		"out_trade_no": paid.OutTradeNo, "trade_no": paid.TradeNo, "total_amount": amount(paid.Amount).String(),
		"charset": "utf-8", "version": "1.0", "timestamp": wireTime(s.engine.Now()), "sign_type": "RSA2",
	}
	p["sign"] = sign(s.alipayKey(), p.signedText(func(name string) bool { return name == "sign_type" }), false)
	return simkit.AddQuery(paid.ReturnURL, p.encode())
}
