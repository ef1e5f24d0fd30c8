package alipaysim

import (
	"slices"

	"daozhang/tools/simkit"
)

// Save returns the simulator's keys, trades, refunds and bills. Its switches, faults and unsent notifications are left out.
func (s *Simulator) Save() ([]byte, error) {
	defer s.Funds.Hold()()
	s.mu.Lock()
	defer s.mu.Unlock()
	return simkit.Encode(&savedState{s, s.certificates()})
}

// Load gives a new simulator, which is not serving yet, what Save returned. It must have the same app id.
func (s *Simulator) Load(saved []byte) error {
	defer s.Funds.Hold()()
	s.mu.Lock()
	defer s.mu.Unlock()
	state := savedState{simulator: s}
	if err := simkit.Decode(saved, &state); err != nil {
		return err
	}
	s.certificates = func() certificates { return state.certificates }
	for _, t := range s.trades {
		t.now = s.engine.Now
		s.tradesByNo[t.order.OutTradeNo] = t
		if t.id != "" {
			s.tradesByID[t.id] = t
		}
		for _, r := range t.refunds {
			r.trade, s.refunds = t, append(s.refunds, r)
		}
	}
	slices.SortStableFunc(s.refunds, func(a, b *refund) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return nil
}

type savedState struct {
	simulator    *Simulator
	certificates certificates
}

func (s *savedState) Saved() simkit.Fields {
	return simkit.Fields{"simulator": s.simulator, "certificates": &s.certificates}
}

// Saved implements [simkit.Saveable], for Save and Load, which hold the locks.
func (s *Simulator) Saved() simkit.Fields {
	return simkit.Fields{
		"engine": s.engine.SavedKeys("app", "alipay"), "issued": &s.issued, "trades": &s.trades, "balance": &s.balance,
		"earlyBills": &s.earlyBills, "billChanges": &s.billChanges, "agreements": &s.agreements, "Funds": &s.Funds,
		// Load sets these.
		"certificates": nil, "tradesByNo": nil, "tradesByID": nil, "refunds": nil,
		// These begin afresh.
		"Switches": nil, "mux": nil, "appID": nil, "sellerID": nil, "qrPrefix": nil, "liveBills": nil, "downloads": nil, "mu": nil,
		"random": nil, "keyMode": nil, "quirks": nil, "mandateRules": nil, "refundBehavior": nil,
	}
}

// inFen saves an amount as it is. As text it would be read by the gateway's rules.
func inFen(a *amount) *int64 { return (*int64)(a) }

func (c *certificates) Saved() simkit.Fields {
	return simkit.Fields{"root": &c.root, "app": &c.app, "alipay": &c.alipay}
}

func (c *certificate) Saved() simkit.Fields { return simkit.Fields{"pem": &c.pem, "sn": &c.sn} }

func (t *trade) Saved() simkit.Fields {
	return simkit.Fields{
		"order": &t.order, "createdAt": &t.createdAt, "expiresAt": &t.expiresAt, "token": &t.token, "qrCode": &t.qrCode, "qrExpiresAt": &t.qrExpiresAt,
		"id": &t.id, "scannedAt": &t.scannedAt, "closedAt": &t.closedAt, "finishedAt": &t.finishedAt, "receipt": &t.receipt, "refunds": &t.refunds, "now": nil,
	}
}

func (o *order) Saved() simkit.Fields {
	return simkit.Fields{
		"OutTradeNo": &o.OutTradeNo, "Total": inFen(&o.Total), "Subject": &o.Subject, "ProductCode": &o.ProductCode, "Body": &o.Body,
		"PassbackParams": &o.PassbackParams, "SellerID": &o.SellerID, "TimeExpire": &o.TimeExpire, "TimeoutExpress": &o.TimeoutExpress,
		"QuitURL": &o.QuitURL, "Goods": (*string)(&o.Goods), "method": &o.method, "notifyURL": &o.notifyURL, "returnURL": &o.returnURL,
	}
}

func (r *receipt) Saved() simkit.Fields {
	return simkit.Fields{
		"appID": &r.appID, "sellerID": &r.sellerID, "buyerID": &r.buyerID, "total": inFen(&r.total), "coupon": inFen(&r.coupon), "at": &r.at, "event": &r.event,
	}
}

func (r *refund) Saved() simkit.Fields {
	return simkit.Fields{"Refund": &r.Refund, "couponShare": inFen(&r.couponShare), "visibleAt": &r.visibleAt, "event": &r.event, "trade": nil}
}

func (e *event) Saved() simkit.Fields {
	return simkit.Fields{"id": &e.id, "url": &e.url, "fields": &e.fields, "gbk": &e.gbk}
}

func (r *billRow) Saved() simkit.Fields {
	return simkit.Fields{
		"tradeNo": &r.tradeNo, "outTradeNo": &r.outTradeNo, "outRequestNo": &r.outRequestNo, "subject": &r.subject, "body": &r.body,
		"createdAt": &r.createdAt, "at": &r.at, "amount": inFen(&r.amount), "coupon": inFen(&r.coupon),
	}
}

// Saved implements [simkit.Saveable].
func (e *RowEdit) Saved() simkit.Fields {
	return simkit.Fields{
		"Action": &e.Action, "OutTradeNo": &e.OutTradeNo, "OutRequestNo": &e.OutRequestNo, "Amount": &e.Amount, "TradeNo": &e.TradeNo, "invented": &e.invented,
	}
}
