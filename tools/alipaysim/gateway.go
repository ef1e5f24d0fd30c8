package alipaysim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"daozhang/tools/simkit"
)

const maxRequestBytes = 64 << 10

// apiRequest is an authentic call.
type apiRequest struct {
	params
	// origin is the scheme and host by which the caller reached the simulator.
	origin string
}

// decode reads biz_content, and like Alipay ignores the fields that it does not know.
func (p params) decode(into any) error {
	if err := json.Unmarshal([]byte(p["biz_content"]), into); err != nil {
		return invalidParameter("biz_content: " + err.Error())
	}
	return nil
}

// A method's handler returns the JSON of a successful answer.
type method struct {
	op     simkit.Operation
	handle func(*Simulator, apiRequest) ([]byte, error)
}

var methods = map[string]method{
	methodPrecreate:                     {simkit.OpCreate, (*Simulator).precreate},
	methodPage:                          {simkit.OpCreate, (*Simulator).openInBrowser},
	methodWap:                           {simkit.OpCreate, (*Simulator).openInBrowser},
	methodApp:                           {simkit.OpCreate, (*Simulator).openInBrowser},
	"alipay.trade.query":                {simkit.OpQuery, (*Simulator).queryTrade},
	"alipay.trade.close":                {simkit.OpClose, (*Simulator).closeTrade},
	"alipay.trade.refund":               {simkit.OpRefund, (*Simulator).createRefund},
	"alipay.trade.fastpay.refund.query": {simkit.OpQueryRefund, (*Simulator).queryRefund},

	methodSign:                                   {simkit.OpSignMandate, (*Simulator).openAgreement},
	methodCharge:                                 {simkit.OpCreate, (*Simulator).charge},
	"alipay.user.agreement.query":                {simkit.OpQueryMandate, (*Simulator).queryAgreement},
	"alipay.user.agreement.unsign":               {simkit.OpEndMandate, (*Simulator).unsign},
	"alipay.user.agreement.executionplan.modify": {simkit.OpAnnounce, (*Simulator).postpone},

	"alipay.data.dataservice.bill.downloadurl.query": {simkit.OpBill, (*Simulator).applyForBill},
}

// answer is a response that is yet to be signed.
type answer struct {
	status          int
	inner           []byte
	unsigned, probe bool
	html            bool
}

func answerOf(inner []byte, err error) answer {
	if err != nil {
		refusal, known := errors.AsType[*apiError](err)
		if !known {
			refusal = gatewayError(codeUnavailable, "isp.unknow-error", err.Error())
		}
		inner = simkit.Marshal(refusal)
	}
	return answer{status: http.StatusOK, inner: inner}
}

func (s *Simulator) serveGateway(w http.ResponseWriter, r *http.Request) {
	body, unreadable := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	p, err := parseParams(r.URL.RawQuery, string(body))
	if unreadable != nil {
		err = gatewayError(codeInvalid, "isv.invalid-parameter", "unreadable body: "+unreadable.Error())
	}
	m, known := methods[p["method"]]
	if asked := (billQuery{}); m.op == simkit.OpBill && p.decode(&asked) == nil && asked.Type == fundBillType {
		m.op = simkit.OpFundBill
	}
	fromBrowser := slices.Contains([]string{methodPage, methodWap, methodApp, methodSign}, p["method"])
	if fromBrowser && simkit.InWeChat(r) {
		simkit.Cashier{Channel: channel.Name}.Refuse(w, errInWeChat)
		return
	}
	call := s.describeCall(m.op, r, string(body), p)
	answered := s.engine.Record(call)

	var reply answer
	if err = cmp.Or(err, s.authenticate(p), checkCharset(r, p)); err != nil {
		reply = answerOf(nil, err)
		// There is nobody to sign for until the app and the method are known.
		reply.unsigned = !known || p["app_id"] != s.appID
	} else {
		request := apiRequest{params: p, origin: "http://" + r.Host}
		if r.TLS != nil {
			request.origin = "https://" + r.Host
		}
		var inner []byte
		fault := s.engine.Perform(r.Context(), call, func() { inner, err = m.handle(s, request) })
		reply = s.distort(fault, call, inner, err)
	}
	if fromBrowser && !reply.html {
		answered(s.answerBrowser(w, r, p, call.OutTradeNo, reply))
		return
	}
	name := "error"
	if known {
		name = strings.ReplaceAll(p["method"], ".", "_")
	}
	answered(reply.status)
	s.writeAnswer(w, name+"_response", reply)
}

func (s *Simulator) describeCall(op simkit.Operation, r *http.Request, body string, p params) simkit.Call {
	var named refundRef
	_ = p.decode(&named) // A broken biz_content is recorded too, without numbers.
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tradesByID[named.TradeNo]; t != nil {
		named.OutTradeNo = t.order.OutTradeNo
	}
	return simkit.Call{
		At: s.engine.Now(), Operation: op, OutTradeNo: named.OutTradeNo, OutRefundNo: named.OutRequestNo,
		Host: r.Host, URI: r.URL.RequestURI(), Body: body,
	}
}

// writeAnswer signs the inner object's bytes exactly as they are sent.
func (s *Simulator) writeAnswer(w http.ResponseWriter, name string, reply answer) {
	mode, quirks := s.settings()
	// Alipay escapes slashes, so a verifier that encodes the object anew gets other bytes.
	inner, charset := strings.ReplaceAll(string(reply.inner), "/", `\/`), "utf-8"
	if quirks.GBKAnswers {
		inner, charset = gbk(inner), "GBK"
	}
	body := fmt.Sprintf(`{%q:%s`, name, inner)
	if !reply.unsigned {
		if mode == KeyModeCertificate {
			body += fmt.Sprintf(`,"alipay_cert_sn":%q`, s.certificates().alipay.sn)
		}
		body += fmt.Sprintf(`,"sign":%q`, sign(s.alipayKey(), []byte(inner), reply.probe))
	}
	body += "}"
	w.Header().Set("Content-Type", "application/json;charset="+charset)
	if reply.html {
		w.Header().Set("Content-Type", "text/html")
		body = simkit.GatewayPage
	}
	w.WriteHeader(reply.status)
	_, _ = io.WriteString(w, body) // A caller that has gone cannot be told.
}
