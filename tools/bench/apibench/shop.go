package apibench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/finance"
	"daozhang/tools/local/devstack"
	"daozhang/tools/simkit"
	"daozhang/tools/wechatsim"
)

// A shop is a local stack in which every paid order gets a case, for going unfulfilled, and two dead letters.
type shop struct {
	*devstack.Stack
	api      client.Client
	meter    *meter
	receiver *httptest.Server
}

func openShop(ctx context.Context) (*shop, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &shop{meter: new(meter)}
	s.receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	const unlimited = "100000"
	paid := []payment.EventType{payment.EventOrderPaid}
	s.Stack, err = devstack.Start(ctx, devstack.Options{
		Listener: listener, Dial: s.meter.dial,
		Parameters: map[string]string{"FulfillWithin": "1s", "MerchantCallRate": unlimited, "ChannelRate": unlimited},
		Endpoints:  []webhook.Endpoint{{Name: "first", URL: s.receiver.URL + "/1", Events: paid}, {Name: "second", URL: s.receiver.URL + "/2", Events: paid}},
	})
	if err != nil {
		s.receiver.Close()
		return nil, err
	}
	s.Cloud.ObserveCalls(s.meter.observe)
	s.api = client.Client{URL: s.Info.APIURL, Key: s.Info.OperatorKey, HTTP: &http.Client{Transport: new(http.Transport), Timeout: time.Minute}}
	s.quiet(true)
	return s, nil
}

func (s *shop) close() {
	s.api.HTTP.CloseIdleConnections()
	s.Close()
	s.receiver.Close()
}

// quiet keeps the other functions from being woken, since they share this process with the one being timed.
func (s *shop) quiet(on bool) {
	s.Cloud.DropQueueSends(on)
	s.Cloud.DropStreamRecords(on)
}

// identify reads the ids that an order has from the start.
func (s *shop) identify(ctx context.Context, subjects []*subject) error {
	for _, subject := range subjects {
		order, err := s.api.Order(ctx, subject.orderNo)
		if err != nil {
			return err
		}
		subject.learn(order)
	}
	return nil
}

// pay has each order paid and then refunded that often, and waits for all that follows. The refunds are made in the
// channel's console, since the API's go out a minute apart.
func (s *shop) pay(ctx context.Context, subjects []*subject, refunds int) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	s.quiet(false)
	defer s.quiet(true)
	for _, subject := range subjects {
		trade, err := s.Sim.Pay(subject.tradeNo, wechatsim.Payment{})
		if err != nil {
			return err
		}
		subject.date = payment.DateOf(trade.PaidAt)
	}
	if err := until(ctx, func() (bool, error) { return s.findConsequences(ctx, subjects) }); err != nil {
		return fmt.Errorf("wait for cases and dead letters: %w", err)
	}
	for _, subject := range subjects {
		for range refunds {
			if _, err := s.Sim.RefundInConsole(subject.tradeNo, wechatsim.ConsoleRefund{Amount: 1}); err != nil {
				return err
			}
		}
		if err := until(ctx, func() (bool, error) {
			order, err := s.api.Order(ctx, subject.orderNo)
			return order.AmountRefunded == payment.Fen(refunds), err
		}); err != nil {
			return fmt.Errorf("wait for refunds: %w", err)
		}
	}
	return nil
}

func (s *shop) findConsequences(ctx context.Context, subjects []*subject) (foundAll bool, _ error) {
	letters, err := s.api.DeadLetters(ctx)
	if err != nil {
		return false, err
	}
	for _, subject := range subjects {
		var ids []string
		for _, letter := range letters {
			if letter.OrderNo == subject.orderNo {
				ids, subject.eventID = append(ids, letter.ID), letter.EventID
			}
		}
		cases, err := s.api.Cases(ctx, url.Values{"order_no": {subject.orderNo}})
		if err != nil || len(cases) == 0 || len(ids) < 2 {
			return false, err
		}
		subject.caseID, subject.toReplay, subject.toDiscard = cases[0].ID, ids[0], ids[1]
		erasure, err := s.api.EraseUser(ctx, "nobody")
		if subject.erasureID = erasure.ID; err != nil {
			return false, err
		}
	}
	return true, nil
}

// reconcile gives the subject's day a report, against a bill with one wrong amount.
func (s *shop) reconcile(ctx context.Context, subject *subject) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	s.quiet(false)
	defer s.quiet(true)
	date := string(subject.date)
	if err := s.Sim.PublishBill(date); err != nil {
		return err
	}
	if err := s.Sim.ChangeBill(date, wechatsim.BillChanges{Rows: []wechatsim.RowEdit{{Action: simkit.RowAlter, OutTradeNo: subject.tradeNo, Amount: 1}}}); err != nil {
		return err
	}
	_, err := finance.Desk{API: s.api, Tell: func(string) {}}.Run(ctx, subject.date)
	return err
}

func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
