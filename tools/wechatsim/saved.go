package wechatsim

import (
	"slices"

	"daozhang/tools/simkit"
)

// Save returns the simulator's keys, trades, refunds and bills. Its switches, faults and unsent notifications are left out.
func (s *Simulator) Save() ([]byte, error) {
	defer s.Funds.Hold()()
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.Encode(s)
}

// Load gives a new simulator what Save returned. It must have the same merchant id, and keeps its own key mode.
func (s *Simulator) Load(saved []byte) error {
	defer s.Funds.Hold()()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := simkit.Decode(saved, s); err != nil {
		return err
	}
	if s.keys.mode != KeyModePublicKey && len(s.keys.certificates) == 0 {
		s.issueLocked()
	}
	for _, t := range s.trades {
		t.now = s.engine.Now
		s.tradesByNo[t.request.OutTradeNo] = t
		if t.receipt != nil {
			s.tradesByTxnID[t.receipt.transactionID] = t
		}
		for _, r := range t.refunds {
			r.trade, s.refundsByNo[r.outRefundNo], s.refunds = t, r, append(s.refunds, r)
			if r.status() == RefundProcessing {
				s.startRefundLocked(r)
			}
		}
	}
	for _, outTradeNo := range s.heldCharges {
		s.engine.After(s.tradesByNo[outTradeNo].charge.RunAt.Sub(s.engine.Now()), s.RunDueCharges)
	}
	slices.SortStableFunc(s.refunds, func(a, b *refund) int { return a.createdAt.Compare(b.createdAt) })
	return nil
}

// Saved implements [simkit.Saveable], for Save and Load, which hold the locks.
func (s *Simulator) Saved() simkit.Fields {
	return simkit.Fields{
		"engine": s.engine.SavedKeys("platform"), "apiV2Key": &s.apiV2Key, "appSecret": &s.appSecret, "merchant": &s.merchant, "keys": &s.keys,
		"issued": &s.issued, "trades": &s.trades, "balance": &s.balance, "earlyBills": &s.earlyBills, "billChanges": &s.billChanges, "Funds": &s.Funds,
		"contracts": &s.contracts, "heldCharges": &s.heldCharges,
		// Load makes these from the trades.
		"tradesByNo": nil, "tradesByTxnID": nil, "refunds": nil, "refundsByNo": nil,
		// These begin afresh.
		"Switches": nil, "identity": nil, "url": nil, "downloads": nil, "mux": nil, "liveBills": nil, "mu": nil, "random": nil,
		"domain": nil, "snapshotUser": nil, "grants": nil, "refundBehavior": nil, "mandateRules": nil,
	}
}

func (k *keyring) Saved() simkit.Fields {
	return simkit.Fields{"apiV3Key": &k.apiV3Key, "certificates": &k.certificates, "newShare": &k.newShare, "mode": nil}
}

func (s *signer) Saved() simkit.Fields {
	return simkit.Fields{"serial": &s.serial, "key": &simkit.SavedKey{Key: &s.key}}
}

func (c *certificate) Saved() simkit.Fields {
	return simkit.Fields{"signer": &c.signer, "pem": &c.pem, "notBefore": &c.notBefore, "notAfter": &c.notAfter}
}

func (t *trade) Saved() simkit.Fields {
	return simkit.Fields{
		"kind": &t.kind, "request": &t.request, "createdAt": &t.createdAt, "expiresAt": &t.expiresAt, "handle": &t.handle,
		"handleExpiresAt": &t.handleExpiresAt, "closed": &t.closed, "v2": &t.v2, "charge": &t.charge, "receipt": &t.receipt, "refunds": &t.refunds, "now": nil,
	}
}

func (r *receipt) Saved() simkit.Fields {
	return simkit.Fields{
		"transactionID": &r.transactionID, "mchID": &r.mchID, "appID": &r.appID, "openID": &r.openID, "currency": &r.currency,
		"subMchID": &r.subMchID, "total": &r.total, "coupon": &r.coupon, "at": &r.at, "event": &r.event,
	}
}

func (r *refund) Saved() simkit.Fields {
	return simkit.Fields{
		"id": &r.id, "outRefundNo": &r.outRefundNo, "reason": &r.reason, "notifyURL": &r.notifyURL, "amount": &r.amount,
		"couponShare": &r.couponShare, "createdAt": &r.createdAt, "spelling": &r.spelling, "changes": &r.changes, "trade": nil,
	}
}

func (c *statusChange) Saved() simkit.Fields {
	return simkit.Fields{"status": &c.status, "at": &c.at, "event": &c.event}
}

func (e *event) Saved() simkit.Fields {
	return simkit.Fields{
		"id": &e.id, "eventType": &e.eventType, "createdAt": &e.createdAt, "plaintext": &e.plaintext, "url": &e.url,
		"outTradeNo": &e.outTradeNo, "outRefundNo": &e.outRefundNo, "v2": &e.v2,
	}
}

func (p *v2Payment) Saved() simkit.Fields {
	return simkit.Fields{"signing": &p.signing, "fields": &p.fields}
}

func (r *billRow) Saved() simkit.Fields {
	return simkit.Fields{
		"at": &r.at, "appID": &r.appID, "mchID": &r.mchID, "deviceID": &r.deviceID, "subMchID": &r.subMchID, "transactionID": &r.transactionID,
		"outTradeNo": &r.outTradeNo, "openID": &r.openID, "currency": &r.currency, "tradeType": &r.tradeType, "description": &r.description,
		"attach": &r.attach, "amount": &r.amount, "coupon": &r.coupon, "refundID": &r.refundID, "outRefundNo": &r.outRefundNo,
		"refundStatus": &r.refundStatus, "refundedAt": &r.refundedAt,
	}
}

// Saved implements [simkit.Saveable].
func (e *RowEdit) Saved() simkit.Fields {
	return simkit.Fields{
		"Action": &e.Action, "OutTradeNo": &e.OutTradeNo, "OutRefundNo": &e.OutRefundNo, "Amount": &e.Amount, "AppID": &e.AppID,
		"SubMchID": &e.SubMchID, "TransactionID": &e.TransactionID, "RefundStatus": &e.RefundStatus, "invented": &e.invented,
	}
}
