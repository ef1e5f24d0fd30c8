package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/local/devstack"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// withTwoMerchants runs test once for merchants with accounts of their own, and once for two under one service provider.
func withTwoMerchants(t *testing.T, options Options, test func(t *testing.T, first, tea *World)) {
	t.Helper()
	t.Parallel()
	for name, sub := range map[string]bool{"apart": false, "under one provider": true} {
		options := options
		options.Merchants = []devstack.MerchantOptions{{Name: "tea", SubMerchant: sub}}
		t.Run(name, func(t *testing.T) { Run(t, options, func(t *testing.T, w *World) { test(t, w, w.As("tea")) }) })
	}
}

// merchantsTradeNo is the same for every merchant, except where a service provider needs them to differ.
func merchantsTradeNo(w *World, stem string) string { return stem + w.Sub.MchID }

// merchantsOwnTrade pays a trade that the merchant made without daozhang.
func merchantsOwnTrade(w *World, tradeNo string, how wechatsim.Payment) {
	w.T.Helper()
	Must(w.Sim.CreateTrade(wechatsim.NewTrade{OutTradeNo: tradeNo, Amount: int64(Price), NotifyURL: w.Info.NotifyURL, SubMchID: w.Sub.MchID}))(w.T)
	w.Pay(tradeNo, how)
}

func merchantsExternalOrder(orderNo, tradeNo string) wire.CreateOrder {
	request := NativeOrder(orderNo)
	request.ExpiresIn, request.Payment = new(int64(900)), &wire.StartPayment{Method: wechat.External, OutTradeNo: tradeNo}
	return request
}

// merchantsFill gives a merchant at least two of all that can be listed, under the same numbers as any other merchant
// has. Only the numbers that end in its name are its alone.
func merchantsFill(w *World, day payment.Date) (uploadID string) {
	t, ctx, name := w.T, w.T.Context(), string(w.Name)
	w.Shop.AnswerWith(Status(http.StatusGone))
	for _, orderNo := range []string{"same", "paid-" + name, "open-" + name} {
		request := NativeOrder(orderNo)
		request.UserID, request.Description = "buyer", "goods of "+name
		order := Must(w.Merchant.CreateOrder(ctx, request))(t)
		if orderNo != "open-"+name {
			w.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{})
			billsRefund(w, orderNo, 100)
		}
	}
	w.Shop.AnswerWith(nil)
	merchantsOwnTrade(w, merchantsTradeNo(w, "EXTERNAL"), Lost())
	Must(w.Merchant.CreateOrder(ctx, merchantsExternalOrder("external", merchantsTradeNo(w, "EXTERNAL"))))(t)
	merchantsOwnTrade(w, merchantsTradeNo(w, "UNCLAIMED"), wechatsim.Payment{})
	merchantsOwnTrade(w, "unclaimed-"+name, wechatsim.Payment{})
	w.Pass(20 * time.Second)
	w.WantStatus("external", payment.OrderPaid)
	Must(w.Support.Resend(ctx, Must(w.Support.Events(ctx, nil))(t)[0].ID, wire.Resend{}))(t)
	return Must(w.Operator.Upload(ctx, []byte("a bill of "+name+" for "+string(day))))(t).ID
}

// merchantsInventRows puts rows into a merchant's bill that its channel does not confirm, so that each becomes a case with no order.
func merchantsInventRows(day payment.Date, worlds ...*World) {
	rows := map[*wechatsim.Simulator][]wechatsim.RowEdit{}
	for _, w := range worlds {
		for _, id := range []string{"4200000000000000000000000001", "4200000000000000000000000002"} {
			rows[w.Sim] = append(rows[w.Sim], wechatsim.RowEdit{Action: simkit.RowAdd, OutTradeNo: "INVENTED" + id[25:], TransactionID: id, Amount: 700, SubMchID: w.Sub.MchID})
		}
		billsEdit(w, day, rows[w.Sim]...)
	}
}

func merchantsWant(w *World, holds bool, format string, seen ...any) {
	w.T.Helper()
	if !holds {
		w.T.Fatalf(format, seen...)
	}
}

// merchantsBill gives a merchant two of everything in billing. Its plans are free, so that the day's takings stay as they are.
func merchantsBill(w *World) {
	name := string(w.Name)
	for subscriptionNo, planNo := range map[string]string{"member-" + name: "plan-" + name, "same": "same"} {
		w.Subscribe(subscriptionNo, meteredPlan(planNo), "")
		reportUsage(w, tokens(subscriptionNo+"-1-"+name, subscriptionNo, 1), tokens(subscriptionNo+"-2-"+name, subscriptionNo, 1))
		Must(moveCredits(w, "buyer", "grant", subscriptionNo+"-"+name, 5))(w.T)
		w.Pass(2 * time.Second)
		Must(tellSubscription(w, subscriptionNo, "cancel", wire.CancelSubscription{At: "now"}))(w.T)
	}
}
