package wechatsim

import (
	"net/http"

	"daozhang/tools/simkit"
)

func (s *Simulator) controls() http.Handler {
	mux := s.engine.Controls(s)
	s.routeTradeControls(mux)
	s.routeRefundControls(mux)
	s.routeMandateControls(mux)
	s.routeKeyControls(mux)
	s.routeBuyerControls(mux)
	s.Funds.Route(mux)
	simkit.RouteBills(mux, s.engine.Now, s.PublishBill, s.ChangeBill)
	return simkit.SameOrigin(mux)
}

func (s *Simulator) routeTradeControls(mux *http.ServeMux) {
	mux.Handle("GET /sim/trades", simkit.Listing(s.Trades))
	mux.Handle("POST /sim/trades", simkit.Control(func(_ string, n NewTrade) (Trade, error) { return s.CreateTrade(n) }))
	mux.Handle("GET /sim/trades/{name}", simkit.Control(func(no string, _ simkit.None) (Trade, error) { return s.Trade(no) }))
	mux.Handle("POST /sim/trades/{name}/pay", simkit.Control(s.Pay))
	mux.Handle("POST /sim/trades/{name}/resend", simkit.Command(s.Resend))
	mux.Handle("POST /sim/trades/{name}/refund", simkit.Control(s.RefundInConsole))
}

func (s *Simulator) routeRefundControls(mux *http.ServeMux) {
	type balance struct {
		Fen *int64 `json:"balance"`
	}
	mux.Handle("GET /sim/refunds", simkit.Listing(s.Refunds))
	mux.Handle("GET /sim/refunds/{name}", simkit.Control(func(no string, _ simkit.None) (Refund, error) { return s.Refund(no) }))
	mux.Handle("POST /sim/refunds/{name}/settle", simkit.Control(s.SettleRefund))
	mux.Handle("POST /sim/refunds/{name}/resend", simkit.Command(s.ResendRefund))
	mux.Handle("POST /sim/refunds/behavior", simkit.Setting(s.SetRefundBehavior))
	mux.Handle("POST /sim/balance", simkit.Setting(func(b balance) error { return s.SetBalance(b.Fen) }))
}

func (s *Simulator) routeKeyControls(mux *http.ServeMux) {
	type mode struct {
		Mode KeyMode `json:"mode"`
	}
	type share struct {
		Percent int `json:"percent"`
	}
	type rotated struct {
		SerialNo string `json:"serial_no"`
	}
	type apiV3 struct {
		Key string `json:"apiv3_key"`
	}
	mux.Handle("GET /sim/keys", simkit.Control(func(string, simkit.None) (Keys, error) { return s.Keys(), nil }))
	mux.Handle("POST /sim/keys/mode", simkit.Setting(func(m mode) error { return s.SetKeyMode(m.Mode) }))
	mux.Handle("POST /sim/keys/share", simkit.Setting(func(sh share) error { return s.SetNewCertificateShare(sh.Percent) }))
	mux.Handle("POST /sim/keys/rotate", simkit.Control(func(string, simkit.None) (rotated, error) {
		serial, err := s.RotateCertificate()
		return rotated{serial}, err
	}))
	mux.Handle("POST /sim/keys/apiv3", simkit.Control(func(_ string, asked apiV3) (apiV3, error) {
		key, err := s.ResetAPIv3Key(asked.Key)
		return apiV3{key}, err
	}))
}

func (s *Simulator) routeBuyerControls(mux *http.ServeMux) {
	type domain struct {
		Name string `json:"domain"`
	}
	type signIn struct {
		SnapshotUser bool `json:"snapshot_user"`
	}
	mux.Handle("POST /sim/domain", simkit.Setting(func(d domain) error { return s.SetDomain(d.Name) }))
	mux.Handle("POST /sim/sign-in", simkit.Setting(func(in signIn) error {
		s.SetSnapshotUser(in.SnapshotUser)
		return nil
	}))
}
