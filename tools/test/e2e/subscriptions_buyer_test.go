package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestResumingDoesNotUndoTheBuyersCancellation(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		for _, no := range []string{"by-buyer", "by-merchant"} {
			w.PayInvoice(w.Subscribe(no, tenDayPlan("pro", 1000), "").OpenInvoices[0].ID)
			Must(tellSubscription(w, no, "pause", struct{}{}))(t)
		}
		_ = Must(w.HTTP.Post(w.WantSubscription("by-buyer", billing.Paused).ManageURL+"/cancel", "", nil))(t).Body.Close()
		_, err := tellSubscription(w, "by-buyer", "resume", struct{}{})
		WantRefusal(t, err, http.StatusConflict, "subscription_not_active")
		Must(tellSubscription(w, "by-merchant", "cancel", struct{}{}))(t)
		Must(tellSubscription(w, "by-merchant", "resume", struct{}{}))(t)
		w.Jump(11 * oneDay)
		w.WantSubscription("by-buyer", billing.Canceled)
		w.WantInvoices("by-buyer", billing.InvoicePaid)
		w.WantInvoices("by-merchant", billing.InvoiceOpen, billing.InvoicePaid)
	})
}

func TestABuyerWhoLookedAtTheLinkAndThenSignsIsChargedAtOnce(t *testing.T) {
	asMember(t, "wechat notice, alipay", func(t *testing.T, m member) {
		consoleStranger(m.World).get(pathOfLink(m.World, m.WantInvoices("S1", billing.InvoiceOpen)[0].PayURL))
		m.join()
		m.wantKept(1)
	})
}

func TestABuyerWhoPaidUnheardAndThenSignsIsNotCharged(t *testing.T) {
	asMember(t, "wechat notice", func(t *testing.T, m member) {
		order := m.StartPaying(m.WantInvoices("S1", billing.InvoiceOpen)[0].ID)
		Must(m.Sim.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{Delivery: simkit.Copies(0)}))(t)
		m.wallet("sign", "")
		m.Jump(time.Hour)
		if paid := m.WantInvoices("S1", billing.InvoicePaid)[0]; paid.OrderNo != order.OrderNo {
			t.Errorf("the invoice was paid by %s, want %s", paid.OrderNo, order.OrderNo)
		}
		m.wantKept(1)
	})
}
