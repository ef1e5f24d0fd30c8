package channeltest_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func reading[T any](read func() (T, error)) cached.Source[T] {
	return cached.Reader[T](func(context.Context, bool) (T, error) { return read() })
}

func wantKind(t *testing.T, what string, err error, want channel.ErrorKind) {
	t.Helper()
	if !channel.IsError(err) || channel.KindOf(err) != want {
		t.Errorf("%s: got %#v, want kind %d", what, err, want)
	}
}

func TestSigningAndCancellingInTheWalletOnlyPromptQueries(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.wantStatus(billing.MandatePending)
		w.signIn(w.browser)
		if !w.mandate.SignedAt.Equal(time.Now()) {
			t.Errorf("signed at %s, want %s", w.mandate.SignedAt, time.Now())
		}
		w.control("cancel", `{"notify": 2}`)
		w.wantStatus(billing.MandateEnded)
		keys := map[string]bool{}
		for _, fact := range w.heard(code) {
			_, keys[fact.Key()] = fact.News.(billing.MandateHint)
			if !keys[fact.Key()] {
				t.Errorf("%+v is no hint", fact)
			}
		}
		if len(keys) != 2 || len(w.heard(code)) != 3 {
			t.Errorf("heard %+v, want the signing, and the end twice", w.heard(code))
		}
		w.charge("CHARGE1", Price).wantDeclined()
	})
}

func TestMandateSignedInAnotherBrowserCanBeEnded(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(simkit.Phone)
		succeed(t, w.EndMandate(t.Context(), &w.mandate))
		w.wantStatus(billing.MandateEnded)
	})
}

// The second renewal is paid some other way, so the channel's own calendar falls behind.
func TestEveryTryThatTheRulesAllowIsOneThatTheChannelTakes(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.charge("CHARGE0", Price).wantPaid()
		for period, due := range []payment.Date{"2000-02-01", "2000-04-01", "2000-05-01", "2000-06-01"} {
			w.awaitFirstTry(due)
			declines, first := period%w.mandate.Rules.Tries, today()
			w.control("behavior", fmt.Sprintf(`{"decline": %d}`, declines))
			for try := range declines {
				w.charge(fmt.Sprintf("DECLINED%d%d", period, try), Price).wantDeclined()
				sleepUntil(first.Plus(try + 1))
			}
			w.charge(fmt.Sprintf("RENEWAL%d", period), Price).wantPaid()
		}
	})
}

func TestChargeOutsideTheChannelsRulesIsRefused(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.charge("CHARGE0", Price).wantPaid()
		if w.mandate.Rules.DelayHours > 0 {
			succeed(t, w.wechat.SetMandateRules(wechatsim.MandateRules{MaxAmount: int64(Price)}))
		} else {
			time.Sleep(12 * time.Hour)
			wantKind(t, "too early", w.charge("TOOEARLY", Price).err, channel.Refused)
		}
		w.awaitFirstTry("2000-02-01")
		wantKind(t, "too much", w.charge("TOOMUCH", Price+1).err, channel.Refused)
		if w.mandate.Rules.NoticeDays > 0 {
			time.Sleep(14 * time.Hour)
			wantKind(t, "at night", w.charge("ATNIGHT", Price).err, channel.Refused)
		}
		if w.mandate.Rules.DelayHours == 0 {
			sleepUntil(payment.Date("2000-02-01").Plus(w.mandate.Rules.Tries - w.mandate.Rules.LeadDays))
			wantKind(t, "too late", w.charge("TOOLATE", Price).err, channel.Refused)
		}
	})
}

func TestChargeWhoseAnswerIsLostIsRepeatedAndMadeOnce(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.awaitFirstTry("2000-02-01")
		succeed(t, w.InjectFault(simkit.Fault{Kind: simkit.FaultDrop, Operation: simkit.OpCreate, After: true, Count: 1}))
		c := w.charge("CHARGE1", Price)
		wantKind(t, "the lost answer", c.err, channel.Unknown)
		succeed(t, c.send())
		paid := c.wantPaid()
		succeed(t, c.send())
		if heard := w.heard("CHARGE1"); len(heard) != 1 || heard[0].TransactionID() != paid.TransactionID || (heard[0].Paid() == nil) != (w.wechat != nil) {
			t.Errorf("heard %+v of the payment %+v", heard, paid)
		}
		// Reconciliation has only the number.
		if found := Must(w.client.Query(t.Context(), "CHARGE1"))(t).Paid; found == nil || found.TransactionID != paid.TransactionID {
			t.Errorf("a query by the number alone found %+v", found)
		}
	})
}

func TestOnlyASignedAndDefiniteAnswerRefusesACharge(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		lowFunds, unlisted := simkit.Fault{Code: "NOTENOUGH"}, simkit.Fault{Kind: simkit.FaultError, Code: "SOMETHING_NEW"}
		if w.alipay != nil {
			lowFunds, unlisted.Code, unlisted.SubCode = simkit.Fault{SubCode: "ACQ.BUYER_BALANCE_NOT_ENOUGH"}, "", "ACQ.SOMETHING_NEW"
		}
		lowFunds.Kind = simkit.FaultUnsignedError
		for _, fault := range []simkit.Fault{lowFunds, unlisted, {Kind: simkit.FaultError}, {Kind: simkit.FaultThrottle}, {Kind: simkit.FaultHTML}, {Kind: simkit.FaultProbe}} {
			fault.Count = 1
			succeed(t, w.InjectFault(fault))
			wantKind(t, fmt.Sprint(fault), w.charge("CHARGE1", Price).err, channel.Unknown)
			time.Sleep(time.Minute)
			w.wantStatus(billing.MandateActive)
		}
		lowFunds.Kind, lowFunds.Count = simkit.FaultError, 1
		succeed(t, w.InjectFault(lowFunds))
		c := w.charge("CHARGE1", Price)
		wantKind(t, "low funds", c.err, channel.Refused)
		_, err := c.follower().Query(t.Context(), "CHARGE1")
		wantKind(t, "a charge that never was", err, channel.NotFound)
	})
}

func TestDoubtfulAnswerNeverEndsAMandate(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		unknown := simkit.Fault{Kind: simkit.FaultUnsignedError, Code: "CONTRACT_NOT_EXIST"}
		if w.alipay != nil {
			unknown.Code, unknown.SubCode = "", "USER_AGREEMENT_NOT_EXIST"
		}
		for _, fault := range []simkit.Fault{unknown, {Kind: simkit.FaultError}, {Kind: simkit.FaultProbe}} {
			fault.Count = 1
			succeed(t, w.InjectFault(fault))
			_, err := w.QueryMandate(t.Context(), &w.mandate)
			wantKind(t, fmt.Sprint(fault), err, channel.Unknown)
			w.wantStatus(billing.MandateActive)
		}
		w.mandate.Rules.Account = "2088000000000001"
		_, err := w.QueryMandate(t.Context(), &w.mandate)
		wantKind(t, "another account", err, channel.BadCredentials)
	})
}

func TestChargeIsInTheBillAndCanBeRefunded(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		c := w.charge("CHARGE1", Price)
		c.p.Receipt = c.wantPaid()
		refund := &payment.Refund{OutNo: "REFUND1", TransactionID: c.p.Receipt.TransactionID, Amount: 100, Intent: w.client.PrepareRefund("")}
		if report, err := c.follower().Refund(t.Context(), c.p, refund); w.wechat != nil && w.wechat.MandateRules().HiddenFromV3 {
			wantKind(t, "a refund that v3 cannot make", err, channel.NotFound)
		} else if err != nil || report.Amount != 100 {
			t.Errorf("the refund: %+v, %v", report, err)
		}
		var bills channel.BillSource
		switch client := w.client.(type) {
		case *wechat.Client:
			bills = wechat.Bills{Client: client}
		case *alipay.Client:
			bills = alipay.Bills{Client: client}
		}
		date, file, listed := today(), new(bytes.Buffer), 0
		time.Sleep(day + 3*time.Hour)
		succeed(t, bills.DownloadBill(t.Context(), date, file))
		Must(bills.ReadBill(t.Context(), file, "", func(row *bill.Row) error {
			if row.TransactionID == c.p.Receipt.TransactionID && row.Amount == Price {
				listed++
			}
			return nil
		}))(t)
		if listed != 1 {
			t.Errorf("the bill lists the charge %d times", listed)
		}
	})
}

func TestWechatsFailureOfAChargePromptsAQuery(t *testing.T) {
	forWallets(t, "wechat notice", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.control("behavior", `{"decline": 1}`)
		w.charge("CHARGE1", Price).wantDeclined()
		if heard := w.heard("CHARGE1"); len(heard) != 1 || heard[0].News.Kind() != payment.PaymentHint("").Kind() {
			t.Errorf("heard %+v", heard)
		}
	})
}

func TestHeldChargeIsStoppedOrElseReportedAsPaid(t *testing.T) {
	forWallets(t, "wechat", func(t *testing.T, w *wallet) {
		if w.mandate.Rules.DelayHours == 0 {
			return
		}
		w.signIn(w.browser)
		time.Sleep(12 * time.Hour)
		closed, orphan := w.charge("CLOSED1", Price), w.charge("ORPHAN1", Price)
		succeed(t, closed.follower().Close(t.Context(), "CLOSED1"))
		w.control("cancel", "")
		if w.wechat.MandateRules().OutlivesContract {
			closed.wantPaid()
			return
		}
		closed.wantDeclined()
		orphan.wantDeclined()
	})
}

func TestEitherAPIv2KeyOfARotationServes(t *testing.T) {
	forWallets(t, "wechat notice", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.heard(code)
		genuine := w.secret.APIv2Key
		w.secret.APIv2Key = strings.Repeat("k", 32)
		wantKind(t, "a wrong key", w.charge("CHARGE1", Price).err, channel.BadCredentials)
		w.secret.PreviousAPIv2Key = genuine
		w.charge("CHARGE1", Price).wantPaid()
	})
}

func TestAlipaysDueDayIsNeverPostponedPastDay28(t *testing.T) {
	forWallets(t, "alipay", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		w.awaitFirstTry("2000-03-30")
		if due := simkit.BillDate(Must(w.alipay.Mandate(code))(t).Terms.Due); due != "2000-04-01" {
			t.Errorf("it is due on %s", due)
		}
		sleepUntil("2000-03-30")
		w.charge("CHARGE1", Price).wantPaid()
	})
}

func TestTermsThatAChannelCannotCarryAreRefusedInASentence(t *testing.T) {
	forWallets(t, "", func(t *testing.T, w *wallet) {
		type change func(*billing.MandateTerms)
		refusals := map[string]change{
			"this plan is free": func(terms *billing.MandateTerms) { terms.Amount = 0 },
			"at least 7 days":   func(terms *billing.MandateTerms) { terms.Length = billing.Length{Days: 6} },
		}
		if w.alipay != nil {
			refusals["at most 100.00 yuan"] = func(terms *billing.MandateTerms) { terms.Amount = 100_01 }
			refusals["on day 29"] = func(terms *billing.MandateTerms) { terms.FirstDue = "2000-01-29" }
		} else {
			refusals["in digits"] = func(terms *billing.MandateTerms) { terms.Template = "gold" }
			refusals["approved template"] = func(*billing.MandateTerms) { w.secret.Mandates.PlanID = "" }
			refusals["not set up"] = func(*billing.MandateTerms) { w.secret.Mandates = wechat.MandateSettings{} }
			refusals["APIv2 key"] = func(*billing.MandateTerms) { w.secret.APIv2Key = "" }
			refusals["partner mode"] = func(*billing.MandateTerms) { w.secret.SubMchID = "1600000001" }
		}
		secret := w.secret
		for want, change := range refusals {
			terms := w.mandate.Terms
			change(&terms)
			if _, err := w.MandateRules(t.Context(), terms); !payment.IsKind(err, payment.Invalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a refusal with %q", err, want)
			}
			w.secret = secret
		}
		edge := billing.MandateTerms{Amount: 100_00, Length: billing.Length{Days: 7}, FirstDue: "2000-01-31", Template: "777"}
		if rules := Must(w.MandateRules(t.Context(), edge))(t); w.wechat != nil && rules.Template != "777" {
			t.Errorf("the plan's template gave way to %s", rules.Template)
		}
		if _, err := w.client.Prepare(t.Context(), payment.Request{Method: w.method}, "tea"); err == nil || !strings.Contains(err.Error(), "the API cannot start one") {
			t.Errorf("a charge with no mandate: %v", err)
		}
		if calls := w.CallCount(simkit.OpAny); calls != 0 {
			t.Errorf("that took %d calls", calls)
		}
	})
}

func TestSimulatorKeepsMandatesAndHeldChargesAcrossARestart(t *testing.T) {
	forWallets(t, "wechat 24h", func(t *testing.T, w *wallet) {
		w.signIn(w.browser)
		time.Sleep(12 * time.Hour)
		succeed(t, w.charge("CHARGE1", Price).err)
		next := Must(wechatsim.New(wechatsim.Options{}))(t)
		defer next.Close()
		succeed(t, next.SetNotifyBehavior(simkit.NotifyBehavior{Delivery: simkit.Copies(0)}))
		succeed(t, next.Load(Must(w.wechat.Save())(t)))
		time.Sleep(day + time.Second)
		if contract, trade := Must(next.Mandate(code))(t), Must(next.Trade("CHARGE1"))(t); contract.ID != w.mandate.ChannelID || trade.State != wechatsim.TradeSuccess {
			t.Errorf("the contract is %+v, and the charge %s", contract, trade.State)
		}
	})
}
