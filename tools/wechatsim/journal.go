package wechatsim

import (
	"cmp"
	"encoding/json"

	"daozhang/tools/simkit"
)

func (s *Simulator) describeCall(op simkit.Operation, r apiRequest) simkit.Call {
	var named struct {
		OutTradeNo    string `json:"out_trade_no"`
		OutRefundNo   string `json:"out_refund_no"`
		TransactionID string `json:"transaction_id"`
	}
	_ = json.Unmarshal(r.body, &named) // A missing or broken body is recorded too, without numbers.
	call := simkit.Call{
		At:          s.engine.Now(),
		Operation:   op,
		OutTradeNo:  cmp.Or(r.PathValue("out_trade_no"), named.OutTradeNo),
		OutRefundNo: cmp.Or(r.PathValue("out_refund_no"), named.OutRefundNo),
		Host:        r.Host,
		URI:         r.URL.RequestURI(),
		Body:        string(r.body),
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tradesByTxnID[cmp.Or(r.PathValue("transaction_id"), named.TransactionID)]; t != nil {
		call.OutTradeNo = t.request.OutTradeNo
	}
	if known := s.refundsByNo[call.OutRefundNo]; known != nil && call.OutTradeNo == "" {
		call.OutTradeNo = known.trade.request.OutTradeNo
	}
	return call
}
