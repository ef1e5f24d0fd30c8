package alipaysim

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"daozhang/tools/simkit"
)

// cannedErrors are answered with HTTP 200 unless the Fault has a Status. Its Code, SubCode and Message replace code,
// sub_code and sub_msg. A SubCode alone is a business failure, 40004.
var cannedErrors = map[simkit.FaultKind]*apiError{
	simkit.FaultThrottle:      gatewayError(codeThrottled, "isv.app-call-limited", "应用调用次数超限"),
	simkit.FaultError:         gatewayError(codeUnavailable, "isp.unknow-error", "系统繁忙"),
	simkit.FaultUnsignedError: gatewayError(codeUnavailable, "isp.unknow-error", "系统繁忙"),
	simkit.FaultHTML:          gatewayError(codeUnavailable, "", ""),
	simkit.FaultAccepted:      {outcome{Code: "10003", Msg: "order success pay inprocess"}},
}

var channel = simkit.Channel{
	Name: "Alipay", ErrorFaults: slices.Sorted(maps.Keys(cannedErrors)), OtherFaults: []simkit.FaultKind{simkit.FaultNoFundChange}, HasSubCodes: true,
	Products: slices.Sorted(maps.Values(products)), OtherOperations: simkit.MandateOperations,
}

func otherSpelling(op simkit.Operation, subCode string) string {
	switch {
	case op == simkit.OpQueryRefund && subCode == subTradeNotExist:
		return "TRADE_NOT_EXIST"
	case op == simkit.OpClose && subCode == subTradeStatusError:
		return "ACQ.REASON_TRADE_STATUS_INVALID"
	case op == simkit.OpBill || op == simkit.OpFundBill:
		return strings.ToUpper(strings.TrimPrefix(subCode, "isp."))
	default:
		return subCode
	}
}

// distort turns the call's true outcome, which is empty if the call was not
// let through, into what the caller gets.
func (s *Simulator) distort(f simkit.Fault, call simkit.Call, inner []byte, err error) answer {
	refusal, refused := errors.AsType[*apiError](err)
	switch canned := cannedErrors[f.Kind]; {
	case canned != nil && f.Code+f.SubCode != "":
		err = gatewayError(cmp.Or(f.Code, codeBusiness), f.SubCode, f.Message)
	case f.Kind == simkit.FaultThrottle && (call.Operation == simkit.OpBill || call.Operation == simkit.OpFundBill):
		err = refuse("SYSTEM_RATE_LIMIT", cmp.Or(f.Message, "系统限流"))
	case canned != nil:
		changed := *canned
		changed.SubMsg = cmp.Or(f.Message, changed.SubMsg)
		err = &changed
	case refused && f.Kind == simkit.FaultOldSpelling:
		refusal.SubCode = otherSpelling(call.Operation, refusal.SubCode)
	case !refused && f.Kind == simkit.FaultNoFundChange:
		inner, err = s.unchangedFunds(call.OutTradeNo)
	case !f.LetsThrough(call.Operation):
		inner = simkit.Marshal(success)
	}
	reply := answerOf(inner, err)
	reply.html, reply.unsigned, reply.probe = f.Kind == simkit.FaultHTML, f.Kind == simkit.FaultUnsignedError, f.Kind == simkit.FaultProbe
	if reply.html {
		reply.status = http.StatusBadGateway
	}
	reply.status = cmp.Or(f.Status, reply.status)
	return reply
}
