package devstack

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"daozhang/shared/app/orders"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/alipaysim"
	"daozhang/tools/simkit"
)

func (s *Stack) mountSimulators(mux *http.ServeMux) {
	var members []simkit.Member
	for _, account := range s.Accounts {
		if account.provider == "" {
			members = append(members, account.Sim)
		}
		members = append(members, account.Alipay)
	}
	simulators := s.countingPosts(simkit.Mount(members[0], members[1:]...))
	for _, pattern := range simkit.Patterns() {
		mux.Handle(pattern, simulators)
	}
	mux.Handle("POST /sim/mandates/{code}/{action}", simkit.SameOrigin(s.openingSignLink(simulators)))
	if s.options.Alipay {
		mux.Handle("POST /sim/trades/{no}/pay", simkit.SameOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.openLink(r.Context(), r.PathValue("no"))
			simulators.ServeHTTP(w, r)
		})))
	}
}

// openLink has the buyer open an Alipay link or order string, which is signed here and unknown to Alipay until then.
// If that cannot be done, the simulator's answer to the payment says that it has no such trade.
func (s *Stack) openLink(ctx context.Context, tradeNo string) {
	for _, account := range s.Accounts {
		_, notAtWechat := account.Sim.Trade(tradeNo)
		if _, notAtAlipay := account.Alipay.Trade(tradeNo); notAtWechat == nil || notAtAlipay == nil {
			return
		}
	}
	// The API hides the link of a payment that was replaced or cancelled, which a buyer may still hold.
	store := s.Store()
	ref := payment.TradeRef{Channel: alipay.Name, No: tradeNo}
	for _, account := range s.Accounts {
		trades, err := orders.FindTrades(ctx, store, account.Name, []payment.TradeRef{ref})
		if err != nil || trades == nil {
			continue
		}
		order, _ := orders.Get(ctx, store, account.Name, trades[0].OrderNo)
		for _, p := range order.Payments {
			if handle := AlipayHandle(wire.Payment{H5URL: p.PayParams.PageURL, ClientParams: p.PayParams.ClientParams}); p.Trade == ref && handle != "" {
				_, _ = account.Alipay.Scan(tradeNo, alipaysim.Scan{Handle: handle})
			}
		}
	}
}

// AlipayHandle is what the buyer scans or opens, as the Alipay simulator wants it.
func AlipayHandle(attempt wire.Payment) string {
	var app struct {
		OrderString string `json:"order_string"`
	}
	_ = json.Unmarshal(attempt.ClientParams, &app) // the other methods have no client_params
	return cmp.Or(attempt.CodeURL, attempt.H5URL, app.OrderString)
}

// Store reads and writes the stack's tables as its administrator.
func (s *Stack) Store() *dynamo.Store {
	env := s.Cloud.Environment("ApiFunction")
	shards, _ := strconv.Atoi(env["INDEX_SHARDS"]) // the template has checked it
	tables := dynamo.Tables{Inbox: env["INBOX_TABLE"], Ledger: env["LEDGER_TABLE"], Shards: shards}
	return dynamo.New(dynamodb.NewFromConfig(s.Cloud.AWSConfig()), tables, slog.New(slog.DiscardHandler))
}
