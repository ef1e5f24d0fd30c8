package wechatsim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"daozhang/tools/simkit"
)

const (
	tradeCharge tradeType = "PAP"

	// freshFor is how long after signing a charge runs at once, with no notice.
	freshFor   = 12 * time.Hour
	chargeHold = 24 * time.Hour
)

var chargeFields = []string{"nonce_str", "body", "out_trade_no", "total_fee", "spbill_create_ip", "notify_url", "trade_type", "contract_id"}

// Notice allows one charge of up to Amount, from the start of From and before Until.
type Notice struct {
	Amount int64     `json:"amount"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
}

// charge is what a trade has if it is a charge to a contract.
type charge struct {
	ContractID   string
	RunAt        time.Time
	HiddenFromV3 bool
	// Failure is the err_code of one that was declined.
	Failure string
}

func (s *Simulator) takeNotice(r apiRequest) (answer, error) {
	const longestWindow = 3
	var request struct {
		MchID     string `json:"mchid"`
		AppID     string `json:"appid"`
		Estimated struct {
			Amount   int64  `json:"amount"`
			Currency string `json:"currency"`
		} `json:"estimated_amount"`
		Duration struct {
			Count int    `json:"count"`
			Unit  string `json:"unit"`
		} `json:"deduct_duration"`
	}
	malformed := decodeAPIBody(r.body, &request)
	if err := cmp.Or(malformed, s.checkMchID(request.MchID), checkAmount("/estimated_amount/amount", request.Estimated.Amount)); err != nil {
		return answer{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, days := s.contracts.Find(r.PathValue("contract_id"), ""), cmp.Or(request.Duration.Count, 1)
	switch {
	case days < 1 || days > longestWindow || cmp.Or(request.Duration.Unit, "DAY") != "DAY":
		return answer{}, paramError("deduct_duration must be 1 to 3 of DAY")
	case s.mandateRules.Mode == DelayMode:
		return answer{}, refuse(http.StatusForbidden, "NO_AUTH", "商户没有预扣费通知权限")
	case c == nil || c.State != simkit.MandateSigned || c.Terms.AppID != request.AppID:
		return answer{}, refuse(http.StatusForbidden, "CONTRACT_NOT_EXIST", "签约协议不存在")
	case !s.engine.InHours(6, 22):
		return answer{}, invalidRequest("a notice can be sent from 06:00 to 22:00")
	case s.engine.Now().Before(c.Terms.Notice.Until):
		return answer{}, refuse(http.StatusBadRequest, "RESOURCE_ALREADY_EXISTS", "已发送过预扣费通知")
	}
	from := simkit.DayOf(s.engine.Now()).Add(2 * day)
	c.Terms.Notice = Notice{Amount: request.Estimated.Amount, From: from, Until: from.AddDate(0, 0, days)}
	return noContent(), nil
}

// applyForCharge only accepts. A charge that is not held is made before the answer goes, so its notification may come first.
func (s *Simulator) applyForCharge(fields v2Fields) (v2Fields, error) {
	request := createRequest{AppID: fields["appid"], MchID: s.mchID, Description: fields["body"], OutTradeNo: fields["out_trade_no"], Attach: fields["attach"], NotifyURL: fields["notify_url"]}
	total, err := strconv.ParseInt(fields["total_fee"], 10, 64)
	if request.Amount.Total = total; err != nil || fields["trade_type"] != string(tradeCharge) {
		return nil, paramError("total_fee must be whole fen, and trade_type PAP")
	}
	if err := request.check(tradeCharge, s.identity); err != nil {
		return nil, err
	}
	defer s.RunDueCharges()
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.contracts.Find(fields["contract_id"], "")
	switch t := s.tradesByNo[request.OutTradeNo]; {
	case t != nil && t.receipt != nil:
		return nil, v2Refuse("ORDERPAID", "订单已支付")
	case t != nil && t.state() == TradeClosed:
		return nil, v2Refuse("ORDERCLOSED", "订单已关闭")
	case t != nil && (t.charge == nil || t.request.Amount != request.Amount):
		return nil, invalidRequest("out_trade_no was used with other parameters")
	case t != nil:
		return nil, v2Refuse("ORDER_ACCEPTED", "扣款请求已受理，请勿重复发起")
	case c == nil || c.State != simkit.MandateSigned || c.Terms.AppID != request.AppID:
		return nil, v2Refuse("CONTRACT_NOT_EXIST", "签约协议不存在")
	}
	hold, err := s.holdLocked(c, total)
	switch {
	case err != nil:
		return nil, err
	case s.mandateRules.DeclinesAtOnce && c.Declines():
		return nil, v2Refuse("NOTENOUGH", "余额不足")
	}
	now := s.engine.Now()
	t := &trade{now: s.engine.Now, kind: tradeCharge, request: request, createdAt: now, expiresAt: now.Add(defaultExpiry), v2: &V2Signing{OmitSignType: true}}
	t.charge = &charge{ContractID: c.ID, RunAt: now.Add(hold), HiddenFromV3: s.mandateRules.HiddenFromV3}
	s.trades, s.tradesByNo[request.OutTradeNo], s.heldCharges = append(s.trades, t), t, append(s.heldCharges, request.OutTradeNo)
	if hold > 0 {
		s.engine.After(hold, s.RunDueCharges)
	}
	return nil, nil
}

// holdLocked says how long a charge waits, or why it cannot be made.
func (s *Simulator) holdLocked(c *Contract, total int64) (time.Duration, error) {
	switch now, notice, most := s.engine.Now(), c.Terms.Notice, s.mandateRules.MaxAmount; {
	case most > 0 && total > most:
		return 0, v2Refuse("RULELIMIT", "交易金额超出模板限制")
	case now.Sub(c.SignedAt) < freshFor:
		return 0, nil
	case s.mandateRules.Mode == DelayMode:
		return chargeHold, nil
	case now.Before(notice.From) || !now.Before(notice.Until):
		return 0, invalidRequest("不在扣费期内 (no notice allows a charge today)")
	case total > notice.Amount:
		return 0, invalidRequest("扣费金额超过预扣费通知的金额 (the amount is over the notice's)")
	case !s.engine.InHours(7, 22):
		return 0, invalidRequest("扣费时间为 07:00 至 22:00 (a charge can be made from 07:00 to 22:00)")
	}
	return 0, nil
}

// RunDueCharges makes the charges whose hold is over. Every v2 call does so first, and so does a timer.
func (s *Simulator) RunDueCharges() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heldCharges = slices.DeleteFunc(s.heldCharges, func(outTradeNo string) bool {
		t := s.tradesByNo[outTradeNo]
		due := !s.engine.Now().Before(t.charge.RunAt)
		if due && t.state() == TradeNotPaid {
			s.runChargeLocked(t)
		}
		return due
	})
}

func (s *Simulator) runChargeLocked(t *trade) {
	switch c := s.contracts.Find(t.charge.ContractID, ""); {
	case c.State == simkit.MandateEnded && !s.mandateRules.OutlivesContract:
		t.charge.Failure = "CONTRACT_NOT_EXIST"
	case c.Declines():
		t.charge.Failure = "NOTENOUGH"
	default:
		c.Terms.Notice = Notice{}
		s.payLocked(t, Payment{}, s.engine.Now())
		return
	}
	t.closed = true
	// A failure's result_code can be SUCCESS, so only trade_state tells.
	fields := v2Fields{"return_code": "SUCCESS", "result_code": "SUCCESS", "appid": t.request.AppID, "mch_id": s.mchID}
	maps.Copy(fields, t.unpaidCharge())
	failed := s.newEventLocked("TRANSACTION.FAIL", nil)
	failed.url, failed.outTradeNo, failed.v2 = t.request.NotifyURL, t.request.OutTradeNo, &v2Payment{signing: *t.v2, fields: fields}
	s.dispatchLocked(failed, simkit.Delivery{})
}

func (t *trade) unpaidCharge() v2Fields {
	state := "ACCEPT"
	switch {
	case t.charge.Failure != "":
		state = "PAY_FAIL"
	case t.state() == TradeClosed:
		state = string(TradeClosed)
	}
	return v2Fields{"out_trade_no": t.request.OutTradeNo, "contract_id": t.charge.ContractID, "trade_state": state, "trade_state_desc": t.charge.Failure}
}

func (s *Simulator) queryCharge(request v2Fields) (v2Fields, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.findTradeLocked(request["transaction_id"], request["out_trade_no"]); {
	case t == nil || t.charge == nil:
		return nil, v2Refuse("ORDERNOTEXIST", "订单不存在")
	case t.receipt == nil:
		return t.unpaidCharge(), nil
	default:
		return t.v2Payment().fields, nil
	}
}
