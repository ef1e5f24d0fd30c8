package wechatsim

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"daozhang/tools/simkit"
)

// v2Fields is a v2 request or answer.
type v2Fields = map[string]string

type v2Handler func(request v2Fields) (answer v2Fields, _ error)

var errV2Signature = errors.New("签名错误")

// v2Refuse is an err_code, which v2 answers with HTTP 200.
func v2Refuse(code, description string) error { return refuse(http.StatusOK, code, description) }

// readV2 takes the fields from the XML body, or from the query of a call that has none.
func readV2(r *http.Request, body []byte) v2Fields {
	fields := v2Fields{}
	for name := range r.URL.Query() {
		fields[name] = r.URL.Query().Get(name)
	}
	var document struct {
		XMLName  xml.Name `xml:"xml"`
		Elements []struct {
			XMLName xml.Name
			Text    string `xml:",chardata"`
		} `xml:",any"`
	}
	if xml.Unmarshal(body, &document) == nil {
		for _, element := range document.Elements {
			fields[element.XMLName.Local] = element.Text
		}
	}
	return fields
}

// authenticateV2 checks what every v2 request has. signType applies unless the request states one.
func (s *Simulator) authenticateV2(request v2Fields, signType V2SignType) error {
	switch {
	case request["mch_id"] != s.mchID:
		return errors.New("mch_id参数格式错误")
	case request["sign"] != SignV2(request, s.apiV2Key, cmp.Or(V2SignType(request["sign_type"]), signType)):
		return errV2Signature
	}
	return nil
}

// checkV2Request wants the fields that are named, from a direct merchant who has the product.
func (s *Simulator) checkV2Request(request v2Fields, required ...string) error {
	for _, name := range required {
		if request[name] == "" {
			return v2Refuse(codeParamError, name+" is missing")
		}
	}
	for name, value := range request {
		if err := checkTree(name, value); err != nil {
			return err
		}
	}
	switch {
	case s.isProvider() || s.engine.Lacks(simkit.ProductMandate):
		return v2Refuse("NOAUTH", "商户暂无委托代扣权限")
	case !s.hasAppID(request["appid"]):
		return v2Refuse("APPID_MCHID_NOT_MATCH", "appid和mch_id不匹配")
	case cmp.Or(request["version"], "1.0") != "1.0":
		return v2Refuse(codeParamError, "version must be 1.0")
	}
	return nil
}

// routeV2 serves one call of API v2, whose request must have the required fields.
func (s *Simulator) routeV2(pattern string, op simkit.Operation, handle v2Handler, required ...string) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes)) // What is cut short has no signature.
		request, signType := readV2(r, body), V2MD5
		if op == simkit.OpSignMandate {
			signType = V2HMACSHA256
		}
		call := simkit.Call{At: s.engine.Now(), Operation: op, OutTradeNo: request["out_trade_no"], Host: r.Host, URI: r.URL.RequestURI(), Body: string(body)}
		answered := s.engine.Record(call)
		reply := answer{status: http.StatusOK, contentType: "text/plain"}
		if err := s.authenticateV2(request, signType); err != nil {
			reply.body = encodeV2(v2Fields{"return_code": "FAIL", "return_msg": err.Error()})
		} else {
			var fields v2Fields
			fault := s.engine.Perform(r.Context(), call, func() {
				s.RunDueCharges()
				if err = s.checkV2Request(request, required...); err == nil {
					fields, err = handle(request)
				}
			})
			if reply.body = s.answerV2(call, request, fault, fields, err); fault.Kind == simkit.FaultHTML {
				reply.status, reply.contentType, reply.body = cmp.Or(fault.Status, http.StatusBadGateway), "text/html", []byte(simkit.GatewayPage)
			}
		}
		answered(reply.status)
		reply.unsigned = true
		s.writeAnswer(w, r, reply)
	})
}

// answerV2 is distort for API v2.
func (s *Simulator) answerV2(call simkit.Call, request v2Fields, fault simkit.Fault, fields v2Fields, err error) []byte {
	if canned, found := cannedErrors[fault.Kind]; found {
		err = v2Refuse(cmp.Or(fault.Code, strings.Replace(canned.Code, "SYSTEM_", "SYSTEM", 1)), cmp.Or(fault.Message, canned.Message))
	}
	whole := v2Fields{"return_code": "SUCCESS", "result_code": "SUCCESS", "appid": request["appid"], "mch_id": s.mchID, "nonce_str": simkit.RandomText(16)}
	refusal, refused := errors.AsType[*apiError](err)
	switch {
	case !refused:
		maps.Copy(whole, fields)
	case call.Operation == simkit.OpSignMandate:
		whole["result_code"], whole["result_msg"] = "FAIL", refusal.Message
	default:
		whole["result_code"], whole["err_code"], whole["err_code_des"] = "FAIL", refusal.Code, refusal.Message
	}
	maps.DeleteFunc(whole, func(_, value string) bool { return value == "" })
	switch {
	case fault.Kind == simkit.FaultProbe:
		whole["sign"] = SignV2(whole, simkit.RandomText(32), V2MD5)
	case fault.Kind != simkit.FaultUnsignedError && call.Operation != simkit.OpSignMandate:
		whole["sign"] = SignV2(whole, s.apiV2Key, V2MD5)
	}
	return encodeV2(whole)
}
