package simulation

import (
	"context"
	"net/http"
	"time"

	"daozhang/shared/app/delivery"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	day      = 24 * time.Hour
	twoYears = 731 * day
	// billedWithin is how long after its end a subscription may still have usage to bill.
	billedWithin = 40 * day
)

// beijing is the checks' own, like all of their arithmetic.
var beijing = time.FixedZone("UTC+8", 8*60*60)

func dayNumber(t time.Time) int { return int((t.Unix() + 8*60*60) / (24 * 60 * 60)) }

// A plan's name is its number, so an invoice's line says which it is for.
var catalogue = func() map[string]billing.Plan {
	all := map[string]billing.Plan{}
	for _, plan := range []billing.Plan{
		{No: "basic", Amount: 1900, Interval: billing.Month, IntervalCount: 1, GraceDays: 7},
		{No: "pro", Amount: 4900, Interval: billing.Month, IntervalCount: 1, GraceDays: 3},
		{No: "team", Amount: 19_900, Interval: billing.Month, IntervalCount: 1},
		{No: "trial", Amount: 2900, Interval: billing.Month, IntervalCount: 1, GraceDays: 7, TrialDays: 14},
		{No: "week", Amount: 600, Interval: billing.Day, IntervalCount: 7, GraceDays: 10},
		{No: "quarter", Amount: 5400, Interval: billing.Month, IntervalCount: 3, GraceDays: 7, TrialDays: 1},
		{No: "year", Amount: 9900, Interval: billing.Year, IntervalCount: 1, GraceDays: 14},
		{No: "metered", Interval: billing.Month, IntervalCount: 1, GraceDays: 7, Meters: tokenMeter},
		{No: "plus", Amount: 2500, Interval: billing.Month, IntervalCount: 1, GraceDays: 7, Meters: tokenMeter},
	} {
		plan.Name = plan.No
		all[plan.No] = plan
	}
	return all
}()

// business is a run of subscriptions, usage and credits, and what its checks have seen.
type business struct {
	*world
	members  []*member
	memberOf map[[2]string]*member
	invoices map[string]*invoice
	accounts []*mandateChannel
	wallets  map[string]*wallet
	// indexed holds the usage events that a query has covered.
	indexed map[string]bool
	// troubledUntil is after the end of every outage so far.
	troubledUntil time.Time
	// sweepAt is the next sweep on the agenda, or zero.
	sweepAt time.Duration
}

func (w *world) playBilling() {
	b := &business{world: w, memberOf: map[[2]string]*member{}, invoices: map[string]*invoice{}, wallets: map[string]*wallet{}, indexed: map[string]bool{}}
	w.epoch, w.watcher = w.epoch.AddDate(0, 9, 0), b
	b.openAccounts()
	w.deploy(b)
	w.eachMerchant(func(m *merchant) {
		for _, no := range planNos {
			w.request(0, "plan", no, func(ctx context.Context) error {
				return errorOf(w.stack.Subscriptions.CreatePlan(ctx, m.seller(), catalogue[no]))
			})
		}
	})
	w.runUntil(w.now().Add(time.Minute))

	w.brew(twoYears)
	// A refund that never ends is asked about every half hour, which would be most of the run. The other suite has those.
	w.rates[refundAbnormal] = 0
	for range Subscriptions.PerSeed() / len(w.merchants) {
		w.eachMerchant(b.castMember)
	}
	w.eachMerchant(b.castWallets)
	w.runUntil(w.now().Add(twoYears + day))
	w.eachMerchant(b.auditFigures)
	for _, m := range b.members {
		m.auditRenewing()
		m.resendUsage()
		m.cancel(time.Minute, true)
	}
	w.runUntil(w.now().Add(billedWithin))
	w.eachMerchant(b.auditFigures)
	b.auditEnd()
}

// sweepBy keeps only the sweeps that have work, so the idle days cost nothing.
func (b *business) sweepBy(due time.Time) {
	at := max(due.Sub(b.epoch)-time.Minute, b.elapsed).Truncate(time.Minute) + time.Minute
	if due.IsZero() || b.sweepAt != 0 && b.sweepAt <= at {
		return
	}
	b.sweepAt = at
	b.after(at-b.elapsed, func() {
		if b.sweepAt != at {
			return
		}
		b.sweepAt = 0
		next := b.firstDue()
		if !next.IsZero() && next.Sub(b.now()) < wakeHorizon && !b.suffers(sweepOutage) {
			b.compensate()
		}
		b.sweepBy(next)
	})
}

func (b *business) firstDue() (first time.Time) {
	for _, queue := range engine.AllQueues {
		// Looking only a little ahead is usually enough, and far cheaper.
		for _, ahead := range []time.Duration{day, twoYears} {
			if due := must(engine.DueTasks(context.Background(), b.store, queue, b.now().Add(ahead), 1)); len(due) > 0 {
				if first.IsZero() || due[0].Due.Before(first) {
					first = due[0].Due
				}
				break
			}
		}
	}
	return first
}

// stir may begin an outage. One at a random moment of two years would seldom meet any work.
func (b *business) stir() {
	if b.chance(0.01) {
		o, from := pick(b.world, outages...), b.elapsed+b.between(0, time.Second)
		b.spans[o.mark] = span{from, from + b.between(o.longest/10, o.longest)}
		b.troubledUntil = b.now().Add(day)
	}
}

// Current implements delivery.Destinations, with the one endpoint that grants what was paid for.
func (b *business) Current(context.Context, payment.Merchant) ([]delivery.Destination, error) {
	return []delivery.Destination{{Name: "shop", Types: []payment.EventType{payment.EventInvoicePaid}, Schedule: must(delivery.ParseSchedule("default")), Sender: b}}, nil
}

func (b *business) Cached(ctx context.Context, owner payment.Merchant) ([]delivery.Destination, error) {
	return b.Current(ctx, owner)
}

func (b *business) Send(ctx context.Context, event wire.RawEvent) delivery.Answer {
	if b.Pause(ctx, b.between(5*time.Millisecond, 300*time.Millisecond)) != nil || b.strikes(webhook5xx) {
		return delivery.Answer{Status: http.StatusServiceUnavailable}
	}
	b.invoices[b.merchant(event.Merchant).ledger.byID[event.ID].data.Invoice.ID].granted = true
	return delivery.Answer{Status: http.StatusNoContent}
}
