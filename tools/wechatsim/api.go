package wechatsim

import (
	"errors"
	"io"
	"net/http"
	"time"

	"daozhang/tools/simkit"
)

const maxRequestBytes = 32 << 10

// apiRequest is a call with its body read.
type apiRequest struct {
	*http.Request
	body []byte
}

// answer is a response that is yet to be signed.
type answer struct {
	status      int
	contentType string
	body        []byte
	unsigned    bool
	probe       bool
}

type apiHandler func(apiRequest) (answer, error)

const jsonContentType = "application/json; charset=utf-8"

func ok[T any](body T) answer {
	return answer{status: http.StatusOK, contentType: jsonContentType, body: simkit.Marshal(body)}
}

func noContent() answer { return answer{status: http.StatusNoContent} }

func errorAnswer(err error) answer {
	refusal, known := errors.AsType[*apiError](err)
	if !known {
		refusal = refuse(http.StatusInternalServerError, "SYSTEM_ERROR", err.Error())
	}
	return answer{
		status:      refusal.status,
		contentType: jsonContentType,
		body:        simkit.Marshal(refusal),
		// There is nobody to sign for until the caller is known.
		unsigned: refusal.status == http.StatusUnauthorized,
	}
}

func (s *Simulator) routeAPI() {
	route := func(pattern string, op simkit.Operation, handle apiHandler) {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serveAPI(w, r, op, handle) })
	}
	for trades, partner := range map[string]bool{"/v3/pay/transactions/": false, "/v3/pay/partner/transactions/": true} {
		route("POST "+trades+"native", simkit.OpCreate, s.inMode(partner, s.createHandler(tradeNative)))
		route("POST "+trades+"jsapi", simkit.OpCreate, s.inMode(partner, s.createHandler(tradeJSAPI)))
		route("POST "+trades+"h5", simkit.OpCreate, s.inMode(partner, s.createHandler(tradeH5)))
		route("POST "+trades+"app", simkit.OpCreate, s.inMode(partner, s.createHandler(tradeApp)))
		route("GET "+trades+"out-trade-no/{out_trade_no}", simkit.OpQuery, s.inMode(partner, s.queryTrade))
		route("GET "+trades+"id/{transaction_id}", simkit.OpQuery, s.inMode(partner, s.queryTrade))
		route("POST "+trades+"out-trade-no/{out_trade_no}/close", simkit.OpClose, s.inMode(partner, s.closeTrade))
	}
	route("POST /v3/refund/domestic/refunds", simkit.OpRefund, s.createRefund)
	route("GET /v3/refund/domestic/refunds/{out_refund_no}", simkit.OpQueryRefund, s.queryRefund)
	route("GET /v3/certificates", simkit.OpCertificates, s.listCertificates)
	route("GET /v3/bill/tradebill", simkit.OpBill, s.applyForBill)
	route("GET /v3/bill/fundflowbill", simkit.OpFundBill, s.applyForFundBill)
	s.mux.HandleFunc("GET "+downloadPath, func(w http.ResponseWriter, r *http.Request) {
		s.serveAPI(w, r, simkit.DownloadOf(r.URL.Query().Get("token")), s.downloadBill)
	})
	s.mux.HandleFunc("/v3/", func(w http.ResponseWriter, r *http.Request) {
		s.writeAnswer(w, r, errorAnswer(refuse(http.StatusNotFound, "NOT_FOUND", "the simulator has no such API")))
	})
}

func (s *Simulator) serveAPI(w http.ResponseWriter, r *http.Request, op simkit.Operation, handle apiHandler) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	request := apiRequest{Request: r, body: body}
	call := s.describeCall(op, request)
	answered := s.engine.Record(call)
	if err != nil {
		err = paramError("unreadable body: " + err.Error())
	} else {
		err = s.authenticate(request)
	}

	var reply answer
	if err != nil {
		reply = errorAnswer(err)
	} else {
		fault := s.engine.Perform(r.Context(), call, func() { reply, err = handle(request) })
		reply = distort(fault, op, reply, err)
	}
	answered(reply.status)
	s.writeAnswer(w, r, reply)
}

func (s *Simulator) writeAnswer(w http.ResponseWriter, r *http.Request, reply answer) {
	header := w.Header()
	header.Set("Request-ID", simkit.RandomText(40))
	if reply.contentType != "" {
		header.Set("Content-Type", reply.contentType)
	}
	if !reply.unsigned {
		s.answerSigner(r.Header.Get("Wechatpay-Serial")).sign(header, reply.body, time.Now(), reply.probe)
	}
	w.WriteHeader(reply.status)
	_, _ = w.Write(reply.body) // A caller that has gone cannot be told.
}
