package alipaysim

import "daozhang/tools/simkit"

const (
	codeSuccess      = "10000"
	codeUnavailable  = "20000"
	codeMissing      = "40001"
	codeInvalid      = "40002"
	codeBusiness     = "40004"
	codeThrottled    = "40005"
	codeNotPermitted = "40006"

	subInvalidParameter = "ACQ.INVALID_PARAMETER"
	subTradeNotExist    = "ACQ.TRADE_NOT_EXIST"
)

var codeMessages = map[string]string{
	codeSuccess:      "Success",
	codeUnavailable:  "Service Currently Unavailable",
	"20001":          "Insufficient Token Permissions",
	codeMissing:      "Missing Required Arguments",
	codeInvalid:      "Invalid Arguments",
	"40003":          "Insufficient Conditions",
	codeBusiness:     "Business Failed",
	codeThrottled:    "Call Limited",
	codeNotPermitted: "Insufficient Permissions",
}

// outcome begins every answer, and is all there is to an error.
type outcome struct {
	Code    string `json:"code"`
	Msg     string `json:"msg"`
	SubCode string `json:"sub_code,omitempty"`
	SubMsg  string `json:"sub_msg,omitempty"`
}

var success = outcome{Code: codeSuccess, Msg: codeMessages[codeSuccess]}

// apiError is an error answer of the gateway.
type apiError struct{ outcome }

func (e *apiError) Error() string { return e.SubCode + ": " + e.SubMsg }

// Unwrap classifies the error for the controls, which share the API's rules.
func (e *apiError) Unwrap() error {
	switch {
	case e.Code != codeBusiness || e.SubCode == subInvalidParameter:
		return simkit.ErrInvalid
	case e.SubCode == subTradeNotExist:
		return simkit.ErrNotFound
	default:
		return simkit.ErrRefused
	}
}

func gatewayError(code, subCode, message string) *apiError {
	return &apiError{outcome{Code: code, Msg: codeMessages[code], SubCode: subCode, SubMsg: message}}
}

func refuse(subCode, message string) *apiError { return gatewayError(codeBusiness, subCode, message) }

func invalidParameter(message string) *apiError { return refuse(subInvalidParameter, message) }

func errNoProduct() error {
	return gatewayError(codeNotPermitted, "isv.insufficient-isv-permissions", "ISV权限不足，请检查是否已签约该产品")
}
