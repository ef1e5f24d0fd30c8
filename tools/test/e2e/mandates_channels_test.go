package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/alipaysim"
	"daozhang/tools/client"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// member is the buyer of subscription S1, which renews each week by a mandate.
type member struct {
	*World
	method  payment.Method
	channel simkit.Switches
	code    string
}

type walletKind struct {
	method payment.Method
	wechat wechatsim.MandateRules
	alipay alipaysim.MandateRules
}

var walletKinds = map[string]walletKind{
	"wechat notice":    {method: wechat.Mandate, wechat: wechatsim.MandateRules{Mode: wechatsim.NoticeMode}},
	"wechat 24h":       {method: wechat.Mandate, wechat: wechatsim.MandateRules{Mode: wechatsim.DelayMode}},
	"wechat otherwise": {method: wechat.Mandate, wechat: wechatsim.MandateRules{Mode: wechatsim.DelayMode, HiddenFromV3: true, OutlivesContract: true}},
	"alipay":           {method: alipay.Mandate},
	"alipay otherwise": {method: alipay.Mandate, alipay: alipaysim.MandateRules{NewProduct: true, Pending: true, StopWhenEnded: true, HideNextDay: true}},
}

// asMember runs test for each of the named kinds of wallet, with a subscription whose mandate is yet to be signed.
func asMember(t *testing.T, kinds string, test func(t *testing.T, m member)) {
	t.Parallel()
	for name := range strings.SplitSeq(kinds, ", ") {
		kind := walletKinds[name]
		t.Run(name, func(t *testing.T) {
			Run(t, Options{Alipay: true, WechatMandates: kind.wechat.Mode}, func(t *testing.T, w *World) {
				billsSkipTo(w, time.Now())
				mustWork(w, w.Sim.SetMandateRules(kind.wechat))
				w.Alipay.SetMandateRules(kind.alipay)
				plan := MonthlyPlan("weekly", Price)
				plan.Interval, plan.IntervalCount = billing.Day, new(7)
				m := member{World: w, method: kind.method, channel: w.Sim, code: w.Subscribe("S1", plan, kind.method).Mandate.Code}
				if kind.method == alipay.Mandate {
					m.channel = w.Alipay
				}
				test(t, m)
			})
		})
	}
}

func (m member) wallet(action, body string) {
	m.T.Helper()
	response := Must(m.HTTP.Post(m.Info.SimURL+"/sim/mandates/"+m.code+"/"+action, "application/json", strings.NewReader(body)))(m.T)
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		m.T.Fatalf("%s answered %d", action, response.StatusCode)
	}
	m.Pass(5 * time.Second)
}

// join signs, which pays the first invoice, and returns when the second period begins.
func (m member) join() time.Time {
	m.T.Helper()
	m.wallet("sign", "")
	m.passUntil(time.Now().Add(time.Minute))
	m.WantInvoices("S1", billing.InvoicePaid)
	return *m.WantSubscription("S1", billing.Active).PaidThrough
}

// passUntil sweeps every 20 minutes in place of every one, so that a week is cheap.
func (m member) passUntil(moment time.Time) {
	for time.Now().Before(moment) {
		m.Pass(min(time.Until(moment), 20*time.Minute))
		sweepNow(m.World)
	}
}

func (m member) wantMandate(want billing.MandateStatus) {
	m.T.Helper()
	if found := Must(client.Get[wire.Subscription](m.T.Context(), m.Merchant, "/v1/subscriptions/S1", nil))(m.T).Mandate; found.Status != want {
		m.T.Fatalf("the mandate is %+v, want %s", found, want)
	}
}

// wantKept counts what the channels have taken from the buyer and not given back.
func (m member) wantKept(periods int64) {
	m.T.Helper()
	var kept int64
	for _, trade := range m.Sim.Trades() {
		if trade.TransactionID != "" {
			kept += trade.Amount - trade.Refunded
		}
	}
	for _, trade := range m.Alipay.Trades() {
		if trade.TransactionID != "" {
			kept += trade.Amount - trade.Refunded
		}
	}
	if kept != periods*int64(Price) {
		m.T.Fatalf("the buyer is out %d fen, want %d periods of %d", kept, periods, Price)
	}
}

const everyWallet = "wechat notice, wechat 24h, wechat otherwise, alipay, alipay otherwise"

func TestAMandatePaysTheFirstInvoiceAndARenewalThatIsDeclinedOnce(t *testing.T) {
	asMember(t, everyWallet, func(t *testing.T, m member) {
		due := m.join()
		m.wallet("behavior", `{"decline": 1}`)
		m.passUntil(due.Add(40 * time.Hour))
		m.WantInvoices("S1", billing.InvoicePaid, billing.InvoicePaid)
		m.wantKept(2)
		if paid, failed := m.Shop.Hooks(payment.EventInvoicePaid), m.Shop.Hooks(payment.EventInvoicePaymentFailed); len(paid) != 2 || len(failed) != 1 {
			t.Errorf("the merchant heard of %d payments and %d failures", len(paid), len(failed))
		}
		if open := billsOpenCases(m.World); len(open) > 0 {
			t.Errorf("open cases: %+v", open)
		}
	})
}

func TestWechatsWordOfADeclineIsCheckedAtOnce(t *testing.T) {
	asMember(t, "wechat notice, wechat otherwise", func(t *testing.T, m member) {
		m.wallet("behavior", `{"decline": 1}`)
		m.wallet("sign", "")
		invoice := m.WantInvoices("S1", billing.InvoiceOpen)[0]
		if invoice.ChargeFailure != "PAY_FAIL" || invoice.Charging {
			t.Fatalf("the invoice is %+v", invoice)
		}
		m.PayInvoice(invoice.ID)
		m.WantSubscription("S1", billing.Active)
		m.wantKept(1)
	})
}

func TestASigningAndAChargeAreFoundWhenEveryNotificationAndAnAnswerAreLost(t *testing.T) {
	asMember(t, "wechat otherwise, alipay", func(t *testing.T, m member) {
		mustWork(m.World, m.channel.SetNotifyBehavior(simkit.NotifyBehavior{Delivery: simkit.Copies(0)}))
		mustWork(m.World, m.channel.InjectFault(simkit.Fault{Kind: simkit.FaultDrop, Operation: simkit.OpCreate, After: true, Count: 1}))
		m.wallet("sign", "")
		m.passUntil(time.Now().Add(time.Hour))
		m.WantSubscription("S1", billing.Active)
		m.wantKept(1)
	})
}

func TestACancellationInTheWalletEndsAtTheLinkWhetherOrNotItIsNotified(t *testing.T) {
	for _, notify := range []string{"0", "1"} {
		t.Run("notify "+notify, func(t *testing.T) {
			asMember(t, "wechat notice, wechat 24h, alipay", func(t *testing.T, m member) {
				due := m.join()
				if m.wallet("cancel", `{"notify": `+notify+`}`); notify == "0" {
					m.wantMandate(billing.MandateActive)
					billsSkipTo(m.World, due.Add(-4*24*time.Hour))
					m.passUntil(due)
				}
				m.wantMandate(billing.MandateEnded)
				billsSkipTo(m.World, due)
				sweepNow(m.World)
				m.PayInvoice(m.WantInvoices("S1", billing.InvoiceOpen, billing.InvoicePaid)[0].ID)
				m.wantKept(2)
			})
		})
	}
}

func TestCancellingWhileWechatHoldsAChargeCostsTheBuyerNothing(t *testing.T) {
	for name, unstoppable := range map[string]bool{"it is closed": false, "it lands and is refunded": true} {
		t.Run(name, func(t *testing.T) {
			asMember(t, "wechat 24h", func(t *testing.T, m member) {
				if unstoppable {
					mustWork(m.World, m.Sim.SetMandateRules(wechatsim.MandateRules{OutlivesContract: true}))
					mustWork(m.World, m.Sim.InjectFault(simkit.Fault{Kind: simkit.FaultFalseClose}))
				}
				due := m.join()
				billsSkipTo(m.World, due.Add(-84*time.Hour))
				m.passUntil(payment.DateOf(due).Plus(-1).Start())
				if invoice := m.WantInvoices("S1", billing.InvoiceOpen, billing.InvoicePaid)[0]; !invoice.Charging {
					t.Fatalf("the invoice is %+v", invoice)
				}
				Must(client.Post[wire.Subscription](t.Context(), m.Merchant, "/v1/subscriptions/S1/cancel", struct{}{}))(t)
				m.passUntil(due.Add(time.Hour))
				m.WantSubscription("S1", billing.Canceled)
				m.WantInvoices("S1", billing.InvoiceVoid, billing.InvoicePaid)
				m.wantKept(1)
				contract, open := Must(m.Sim.Mandate(m.code))(t), billsOpenCases(m.World)
				if contract.State != simkit.MandateEnded || len(open) > 0 || (len(m.Sim.Refunds()) == 1) != unstoppable {
					t.Errorf("the contract is %s, the open cases %+v and the refunds %+v", contract.State, open, m.Sim.Refunds())
				}
			})
		})
	}
}

func TestAChargeIsRefundedAndReconciledOrItsRefundIsReportedAsFailed(t *testing.T) {
	asMember(t, "wechat notice, wechat otherwise", func(t *testing.T, m member) {
		day := payment.DateOf(time.Now())
		m.join()
		orderNo, want := m.WantInvoices("S1", billing.InvoicePaid)[0].OrderNo, payment.EventRefundSucceeded
		_, err := m.Merchant.Refund(t.Context(), orderNo, wire.CreateRefund{RefundNo: "R1", Amount: Price})
		if m.Sim.MandateRules().HiddenFromV3 {
			want = payment.EventRefundFailed
		}
		m.passUntil(time.Now().Add(time.Hour))
		m.WantEvents(orderNo, want)
		if report := billsReconcile(m.World, day); len(report.Differences) > 0 {
			t.Errorf("the refund answered %v, and the day differs: %+v", err, report.Differences)
		}
	})
}

func TestTheAPICannotStartACharge(t *testing.T) {
	asMember(t, "wechat notice, alipay", func(t *testing.T, m member) {
		m.Create("A1")
		_, err := client.Post[wire.Order](t.Context(), m.Merchant, "/v1/orders/A1/payments", map[string]payment.Method{"method": m.method})
		if refusal := WantRefusal(t, err, http.StatusBadRequest, "invalid_request"); !strings.Contains(refusal.Message, "the API cannot start one") {
			t.Errorf("got %v", refusal)
		}
	})
}
