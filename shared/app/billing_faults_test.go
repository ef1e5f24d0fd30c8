package app_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/app/usage"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// blindTo is a store whose first read of several items misses one, and whose read of that one alone may fail.
type blindTo struct {
	table.Store
	key           table.Key
	fails, missed bool
}

var errReadThrottled = errors.New("throttled")

func (s *blindTo) GetAll(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	items, err := s.Store.GetAll(ctx, keys)
	if !s.missed {
		s.missed = true
		delete(items, s.key)
	}
	return items, err
}

func (s *blindTo) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if key == s.key && s.fails {
		return table.Item{}, errReadThrottled
	}
	return s.Store.Get(ctx, key)
}

func TestASpendThatWasMadeIsNotRefusedBecauseOfATornRead(t *testing.T) {
	w := newWorld(t)
	spend := credits.Move{Kind: billing.Spend, UserID: "u1", ID: "task", Amount: 100}
	must(w.Credits.Move(t.Context(), operator, credits.Move{Kind: billing.Grant, UserID: "u1", ID: "welcome", Amount: 100}))(t)
	must(w.Credits.Move(t.Context(), operator, spend))(t)

	whole, entry := w.store.Store, credits.EntryKey(billing.AccountID(operator.Merchant, "u1"), billing.Spend, "task")
	w.store.Store = &blindTo{Store: whole, key: entry, fails: true}
	if _, err := w.Credits.Move(t.Context(), operator, spend); !errors.Is(err, errReadThrottled) {
		t.Errorf("the repeat is answered with %v, want the failure of the read", err)
	}
	w.store.Store = &blindTo{Store: whole, key: entry}
	if shown := must(w.Credits.Move(t.Context(), operator, spend))(t); shown.Balance != 0 || shown.Entry.Amount != -100 {
		t.Errorf("the repeat is answered with a balance of %d and %+v", shown.Balance, shown.Entry)
	}
}

// signedInOutage is a channel at which every mandate is signed, and which answers no query until it is back.
type signedInOutage struct {
	channel.Mandates
	w    *world
	back time.Time
}

func (signedInOutage) MandateRules(context.Context, billing.MandateTerms) (billing.ChannelRules, error) {
	return billing.ChannelRules{Tries: 3}, nil
}

func (signedInOutage) SignURL(context.Context, *billing.Mandate, channel.Signer) (string, error) {
	return "https://sign.test", nil
}

func (c signedInOutage) QueryMandate(context.Context, *billing.Mandate) (billing.MandateReport, error) {
	if c.w.now.Before(c.back) {
		return billing.MandateReport{}, &channel.Error{Kind: channel.Unknown, Message: "503"}
	}
	return billing.MandateReport{Status: billing.MandateActive, ChannelID: "contract"}, nil
}

func (w *world) subscribeTo(plan billing.Plan, renewal payment.Method) billing.Subscription {
	plan.No, plan.Name, plan.Interval, plan.IntervalCount = "plan", "plan", billing.Month, 1
	must(w.Subscriptions.CreatePlan(w.t.Context(), operator, plan))(w.t)
	return must(w.Subscriptions.Create(w.t.Context(), operator, billing.Terms{No: "S1", PlanNo: plan.No, UserID: "u1", Renewal: renewal}, "https://pay.test"))(w.t)
}

func TestAMandateSignedInALongOutageIsFound(t *testing.T) {
	w := newWorld(t)
	mandates := signedInOutage{w: w, back: w.now.Add(9 * time.Hour)}
	w.Subscriptions.Channels["wechat"] = channel.Provider{Mandates: func(payment.Merchant) channel.Mandates { return mandates }}
	created := w.subscribeTo(billing.Plan{Amount: 2900, TrialDays: 14}, "wechat.mandate")
	must(w.Subscriptions.SignURL(t.Context(), &created, channel.Signer{}))(t)
	for range 11 {
		w.pass(time.Hour)
	}
	if mandate := must(w.Subscriptions.Get(t.Context(), operator.Merchant, "S1"))(t).Mandate; !mandate.Chargeable() {
		t.Errorf("the mandate is %s two hours after the outage", mandate.Status)
	}
}

// overtaken is a store in which something else happens just before the first read of one item.
type overtaken struct {
	table.Store
	key table.Key
	by  func()
}

func (s *overtaken) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if by := s.by; key == s.key && by != nil {
		s.by = nil
		by()
	}
	return s.Store.Get(ctx, key)
}

func TestMoneyThatACancellationOvertakesIsRecordedAtTheFirstTry(t *testing.T) {
	w := newWorld(t)
	created := w.subscribeTo(billing.Plan{Amount: 500}, billing.ByLink)
	request := payment.Request{Method: "wechat.external", TradeNo: ownTrade.No}
	order := must(w.Subscriptions.Pay(t.Context(), operator, created.Open[0].ID(), request, func(payment.Terms) error { return nil }))(t)
	w.store.Store = &overtaken{w.store.Store, subscriptions.Key(created.ID), func() {
		must(w.Subscriptions.Command(t.Context(), operator, "S1", billing.Cancel{Now: true, By: billing.EndedByMerchant}))(t)
	}}
	w.hearPaid("")
	if order = must(w.Orders.Get(t.Context(), operator.Merchant, order.No))(t); order.Credited() != nil || len(order.Cases) != 1 {
		t.Errorf("the order is %s with the cases %+v, want its money in one case", order.Status, order.Cases)
	}
}

// failingQueries fails every third query of a list, so that a count stops between its reads.
type failingQueries struct {
	table.Store
	queries int
}

func (s *failingQueries) Query(ctx context.Context, query table.Query, each func([]table.Item) error) error {
	if query.Index == table.List && query.Through != "" {
		if s.queries++; s.queries%3 == 0 {
			return errReadThrottled
		}
	}
	return s.Store.Query(ctx, query, each)
}

func TestACountThatIsInterruptedBillsEachEventOnce(t *testing.T) {
	const events = 12_000
	w := newWorld(t)
	w.subscribeTo(billing.Plan{GraceDays: 7, Meters: []billing.Meter{{Name: "calls", Tiers: []billing.Tier{{Amount: 1, Per: 1}}}}}, billing.ByLink)
	for first := 0; first < events; first += usage.MaxBatch {
		batch := make([]usage.Incoming, usage.MaxBatch)
		for i := range batch {
			batch[i].Event = billing.UsageEvent{ID: strconv.Itoa(first + i), SubscriptionNo: "S1", Meter: "calls", Quantity: 1}
		}
		must(w.Usage.Accept(t.Context(), operator, batch))(t)
	}
	w.now = w.now.Add(time.Minute)
	must(w.Subscriptions.Command(t.Context(), operator, "S1", billing.Cancel{Now: true, By: billing.EndedByMerchant}))(t)

	w.store.Store = &failingQueries{Store: w.store.Store}
	interruptions := 0
	for range 24 {
		if w.now = w.now.Add(time.Hour); errors.Is(w.sweep(), errReadThrottled) {
			interruptions++
		}
	}
	var billed []payment.Fen
	for _, invoice := range must(w.Subscriptions.ListInvoices(t.Context(), operator.Merchant, subscriptions.InvoiceFilter{SubscriptionNo: "S1"}, engine.PageRequest{Limit: 10}))(t).Data {
		if invoice.Kind == billing.UsageInvoice {
			billed = append(billed, invoice.Amount)
		}
	}
	if len(billed) != 1 || billed[0] != events || interruptions < 2 {
		t.Errorf("billed %v after %d interruptions, want %d once after several", billed, interruptions, events)
	}
}
