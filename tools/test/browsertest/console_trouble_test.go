package browsertest_test

import (
	"net/url"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func TestConsoleFitsMoneyInDoubtOnAScreen(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}, yesterday: payment.DateOf(time.Now()).Plus(-1)}
	s.stack, s.api = StartStack(t)
	sim, ctx := s.stack.Sim, t.Context()
	s.beginYesterday(t)
	sell := func(orderNo string, how wechatsim.Payment) string {
		order := s.order(t, orderNo, func(*wire.CreateOrder) {})
		s.pay(t, order, how)
		eventually(t, "the payment of "+orderNo, func() bool { return s.lastPayment(t, order).TransactionID != "" })
		return order.Payments[0].OutTradeNo
	}
	caseOf := func(orderNo string) (path string) {
		eventually(t, "a case of "+orderNo, func() bool {
			for _, c := range stacktest.Must(s.api.Cases(ctx, url.Values{"order_no": {orderNo}}))(t) {
				path = "/cases/" + c.ID
				return true
			}
			return false
		})
		return path
	}
	sell("T2027010500000000000000000000123", wechatsim.Payment{Currency: "USD", Amount: 777})
	sell("stuck", wechatsim.Payment{})
	sell("overpaid", wechatsim.Payment{Amount: 199900})
	sell("sold", wechatsim.Payment{PaidAt: s.yesterday.Start().Add(9 * time.Hour)})
	s.sellAtTill(t, string(payment.MarkOf("staging"))+payment.Digest(payment.IDLength, "order")+"01", 50000,
		wechatsim.Payment{PaidAt: s.yesterday.Start().Add(10 * time.Hour), Delivery: wechatsim.Copies(0)})
	stacktest.Must(0, sim.SetRefundBehavior(wechatsim.RefundBehavior{Delivery: wechatsim.Copies(0)}))(t)
	stacktest.Must(sim.RefundInConsole(sell("gone-back", wechatsim.Payment{Amount: 1500}), wechatsim.ConsoleRefund{Amount: 300}))(t)
	stacktest.Must(s.api.Sync(ctx, "gone-back"))(t)
	stacktest.Must(0, sim.SetBalance(new(int64(0))))(t)
	stacktest.Must(s.api.Refund(ctx, "stuck", wire.CreateRefund{RefundNo: "R1", Amount: 400}))(t)
	if _, err := s.api.Close(ctx, "stuck"); err == nil {
		t.Fatal("a paid order was closed")
	}
	stacktest.Must(0, sim.PublishBill(string(s.yesterday)))(t)
	stacktest.Must(s.api.Reconcile(ctx, wire.StartReconciliation{Date: string(s.yesterday)}))(t)
	s.awaitReport(t)

	s.visit(t, []stop{
		{"currencies", "", "USD 7.77"},
		{"cases-in-doubt", "/cases", "USD 7.77"},
		{"case-withdraw", caseOf("stuck"), "R1"},
		{"case-elsewhere", caseOf("gone-back"), "order.paid"},
		{"order-elsewhere", "/orders/gone-back", "¥15.00"},
		{"day-skipped", "/reconciliation/" + string(s.yesterday), "¥500.00"},
		{"audit-refused", "/audit", "stuck"},
	})
}
