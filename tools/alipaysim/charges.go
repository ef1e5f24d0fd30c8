package alipaysim

import (
	"cmp"
	"encoding/json"
	"time"

	"daozhang/tools/simkit"
)

const (
	methodCharge = "alipay.trade.pay"
	// pendingFor is how long a charge that was answered with 10003 takes.
	pendingFor = time.Minute
)

// charge leaves an unpaid trade behind when the buyer lacks the funds, and a repeat of that one tries again.
func (s *Simulator) charge(r apiRequest) ([]byte, error) {
	var named struct {
		Agreement agreementRef `json:"agreement_params"`
	}
	o, err := r.order()
	if err = cmp.Or(err, r.decode(&named)); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.agreements.Find(named.Agreement.AgreementNo, "")
	// A number that is paid or closed is answered as such, whatever has become of its agreement.
	if t := s.tradesByNo[o.OutTradeNo]; t == nil || t.state() == TradeWaiting {
		if err := s.checkChargeLocked(a, o.Total); err != nil {
			return nil, err
		}
	}
	t, err := s.placeLocked(o)
	if err != nil {
		return nil, err
	}
	repeat, result := t.id != "", success
	s.bringIntoBeingLocked(t, s.engine.Now())
	switch {
	case !s.mandateRules.Pending:
		err = s.takeLocked(a, t)
	case !repeat:
		s.engine.After(pendingFor, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if t.state() == TradeWaiting && (s.checkChargeLocked(a, o.Total) != nil || s.takeLocked(a, t) != nil) {
				t.closedAt = s.engine.Now()
			}
		})
		fallthrough
	default:
		result = cannedErrors[simkit.FaultAccepted].outcome
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		outcome
		tradeRef
	}{result, t.ref()})
}

func (s *Simulator) checkChargeLocked(a *Agreement, total amount) error {
	earlyDays := 5
	if s.mandateRules.NewProduct {
		earlyDays = 2
	}
	switch today := simkit.DayOf(s.engine.Now()); {
	case a == nil || a.State != simkit.MandateSigned:
		return refuse("ACQ.AGREEMENT_NOT_EXIST", "用户协议不存在")
	case int64(total) > a.Terms.MaxAmount:
		return refuse("ACQ.CYCLE_PAY_SINGLE_FEE_EXCEED", "周期扣款的单笔金额超过签约时限制")
	case today.After(a.Terms.Due) || today.Before(a.Terms.Due.Add(-time.Duration(earlyDays)*day)), s.mandateRules.NewProduct && !s.engine.InHours(7, 22):
		return refuse("ACQ.CYCLE_PAY_DATE_NOT_MATCH", "扣款日期不在签约时的允许范围之内")
	}
	return nil
}

// takeLocked takes the money, and only then moves the due day.
func (s *Simulator) takeLocked(a *Agreement, t *trade) error {
	if a.Declines() {
		return refuse("ACQ.BUYER_BALANCE_NOT_ENOUGH", "买家余额不足")
	}
	terms := &a.Terms
	from := terms.Due.In(simkit.China)
	if s.mandateRules.NewProduct {
		from = simkit.DayOf(s.engine.Now())
	}
	if terms.Due = from.AddDate(0, 0, terms.Period); terms.PeriodType == "MONTH" {
		terms.Due = time.Date(from.Year(), from.Month()+time.Month(terms.Period), min(from.Day(), lastMonthlyDay), 0, 0, 0, 0, simkit.China)
	}
	t.receipt = &receipt{total: t.order.Total, at: s.engine.Now()}
	t.receipt.event = s.newEventLocked(t, nil)
	s.dispatchLocked(t.receipt.event, simkit.Delivery{})
	return nil
}
