package clockbench

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/bench/report"
	"daozhang/tools/bench/usecases"
	"daozhang/tools/client"
	"daozhang/tools/simkit"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

const (
	renewals = 1_000_000
	// spreadRate is a million over the hours in which charges are made. Anchors and payments by link are taken to be as spread.
	spreadRate = renewals / float64(billing.SpreadOver/time.Second)
	// sweptRate is the most that the sweep starts in a second.
	sweptRate = float64(engine.RenewalsPerSweep) / 60
	// chargeLimit is WeChat Pay's documented limit, a second.
	chargeLimit = 150
	// billingCallCap is the default BillingConcurrency times the default ChannelRate.
	billingCallCap = 5 * 30
	day            = 24 * time.Hour
)

// passTo sweeps only when a task is due, so that days are cheap.
func passTo(w *stacktest.World, end time.Time) {
	store := usecases.On(w.Cloud).Engine.Store
	for time.Now().Before(end) {
		next := end
		for _, queue := range []engine.Queue{engine.BillingQueue, engine.ChannelQueue, engine.RetryQueue} {
			if due := stacktest.Must(engine.DueTasks(w.T.Context(), store, queue, end, 1))(w.T); len(due) > 0 && due[0].Due.Before(next) {
				next = due[0].Due
			}
		}
		w.Pass(time.Until(next))
		sweep(w)
		w.Pass(time.Minute)
	}
}

func sweep(w *stacktest.World) {
	if err := w.Cloud.RunSchedule(w.T.Context(), "CompensateFunction", "Sweep"); err != nil {
		w.T.Fatal(err)
	}
}

// A renewal is what a cohort took for its second period. Its steps are the invoice and the period's start, which fall on
// the anchor's second, and all else.
type renewal struct {
	invoice, start, rest            usage
	charges, mandateQueries, others int
}

func (u usage) plus(more usage) usage {
	sum := usage{writeUnits: maps.Clone(u.writeUnits)}
	for key, spent := range more.writeUnits {
		sum.writeUnits[key] += spent
	}
	return sum
}

func (r renewal) whole() usage { return r.invoice.plus(r.start).plus(r.rest) }

// renew takes a cohort through one renewal. Buyers with a link pay an hour late, which costs most.
func renew(w *stacktest.World, m *meter, cohort string, size int, method payment.Method) (r renewal) {
	plan := stacktest.MonthlyPlan("monthly", stacktest.Price)
	var numbers []string
	for i := range size {
		numbers = append(numbers, fmt.Sprintf("%s-%08d", cohort, i))
		if mandate := w.Subscribe(numbers[i], plan, method).Mandate; method == billing.ByLink {
			w.PayInvoice(w.WantInvoices(numbers[i], billing.InvoiceOpen)[0].ID)
		} else {
			stacktest.Must(client.Do[json.RawMessage](w.T.Context(), client.Client{URL: w.Info.SimURL, HTTP: w.HTTP}, http.MethodPost, "/sim/mandates/"+mandate.Code+"/sign", nil))(w.T)
		}
	}
	passTo(w, time.Now().Add(time.Hour))
	anchor := *w.WantSubscription(numbers[0], billing.Active).PaidThrough
	through := func(end time.Time) usage {
		passTo(w, end)
		return m.take()
	}
	m.take()
	charges, queries, all := w.Sim.CallCount(simkit.OpCreate), w.Sim.CallCount(simkit.OpQueryMandate), w.Sim.CallCount(simkit.OpAny)
	r.invoice, r.rest = through(anchor.Add(-5*day+5*time.Minute)), through(anchor.Add(-5*time.Minute))
	r.start = through(anchor.Add(time.Hour))
	for _, number := range numbers {
		if method == billing.ByLink {
			w.PayInvoice(w.WantInvoices(number, billing.InvoiceOpen, billing.InvoicePaid)[0].ID)
		}
	}
	r.rest = r.rest.plus(through(anchor.Add(day)))
	r.charges, r.mandateQueries = w.Sim.CallCount(simkit.OpCreate)-charges, w.Sim.CallCount(simkit.OpQueryMandate)-queries
	r.others = w.Sim.CallCount(simkit.OpAny) - all - r.charges - r.mandateQueries
	for _, number := range numbers {
		w.WantInvoices(number, billing.InvoicePaid, billing.InvoicePaid)
		stacktest.Must(client.Post[wire.Subscription](w.T.Context(), w.Merchant, "/v1/subscriptions/"+number+"/cancel", wire.CancelSubscription{At: "now"}))(w.T)
	}
	return r
}

func TestAMillionRenewals(t *testing.T) {
	t.Parallel()
	s := newSheet(t)
	var rows, calls [][]string
	for _, method := range []payment.Method{billing.ByLink, wechat.Mandate} {
		stacktest.RunAlone(t, stacktest.Options{WechatMandates: wechatsim.NoticeMode}, func(_ *testing.T, w *stacktest.World) {
			pauseSchedules(w)
			size, m := sized(2, 8), newMeter(w)
			earlier, r := renew(w, m, "first", 1, method).whole(), renew(w, m, "second", size, method)
			at := func(used usage, perSecond float64) map[string]load {
				return loads(earlier, used, size, usecases.Shards, perSecond)
			}
			spread, invoices, starts := at(r.whole(), spreadRate), at(r.invoice, sweptRate), at(r.start, sweptRate)
			for _, store := range slices.Sorted(maps.Keys(spread)) {
				// The peak comes on top of another million that are spread.
				peak := max(invoices[store].hottest, starts[store].hottest) + spread[store].hottest
				rows = append(rows, []string{
					string(method), store, fmt.Sprintf("%.1f", spread[store].total/spreadRate), fmt.Sprintf("%.0f", spread[store].hottest), fmt.Sprintf("%.0f", peak), s.verdict(peak <= keyLimit),
				})
			}
			each := func(n int) float64 { return float64(n) / float64(size) }
			perSecond := each(r.charges+r.mandateQueries+r.others) * spreadRate
			calls = append(calls, []string{
				string(method), fmt.Sprintf("%.1f", each(r.charges)), fmt.Sprintf("%.1f", each(r.mandateQueries)), fmt.Sprintf("%.1f", each(r.others)), fmt.Sprintf("%.0f", perSecond),
				fmt.Sprintf("%.0f", renewals/min(sweptRate, billingCallCap/each(r.mandateQueries))/60), s.verdict(r.charges == size && perSecond <= min(chargeLimit, billingCallCap)),
			})
		})
	}
	s.say("%d renewals on one day, with the default settings. The target is no key above %d write units a second.", renewals, keyLimit)
	s.table([]string{"renewal", "table or index", "units a renewal", "hottest key, spread", "with one anchor second", "result"}, rows)
	s.table([]string{"renewal", "creates or charges", "mandate queries", "other calls", "all calls a second", "minutes to invoice one anchor second", "result"}, calls)
	s.chargeHours()
	s.paymentsAmidRenewals()
}

// chargeHours asks the rules when each subscription of one anchor second is charged.
func (s *sheet) chargeHours() {
	anchor := time.Date(2027, 3, 10, 0, 0, 0, 0, payment.ChinaTime)
	subscription := billing.Subscription{
		Open:    []billing.Invoice{{Kind: billing.PlanInvoice, IssuedAt: anchor.Add(-5 * day), DueAt: anchor, LapsesAt: anchor.Add(3 * day)}},
		Mandate: billing.Mandate{Status: billing.MandateActive, Rules: billing.ChannelRules{Tries: 1}},
	}
	bySecond := map[time.Duration]int{}
	for i := range renewals {
		subscription.ID = billing.Locator(payment.DefaultMerchant, strconv.Itoa(i))
		bySecond[subscription.NextChargeStep(anchor.Add(-day)).At.Sub(anchor)]++
	}
	seconds, busiest := slices.Sorted(maps.Keys(bySecond)), slices.Max(slices.Collect(maps.Values(bySecond)))
	first, last := seconds[0], seconds[len(seconds)-1]
	s.say("%d charges of one anchor second fall from %s to %s, with %d in the busiest second. The channel takes %d, from 07:00 to 22:00: %s.",
		renewals, anchor.Add(first).Format(time.TimeOnly), anchor.Add(last).Format(time.TimeOnly), busiest, chargeLimit,
		s.verdict(first >= 7*time.Hour && last < 22*time.Hour && busiest <= chargeLimit))
}

// paymentsAmidRenewals runs the first seconds of a backlog, which the sweep starts as fast as it would a million.
func (s *sheet) paymentsAmidRenewals() {
	const endpointTakes = 200 * time.Millisecond
	stacktest.RunAlone(s.t, stacktest.Options{}, func(t *testing.T, w *stacktest.World) {
		pauseSchedules(w)
		members, plan := sized(334, 668), stacktest.MonthlyPlan("trial", stacktest.Price)
		plan.TrialDays = 2
		for i := range members {
			w.Subscribe("member"+strconv.Itoa(i), plan, billing.ByLink)
		}
		invoicedAt := time.Now().Add(day)
		w.Pass(time.Hour)
		defer delayCalls(w)()
		w.Shop.AnswerWith(func(http.ResponseWriter, *http.Request) { time.Sleep(endpointTakes) })
		// payFrom pays orders an eighth of a second apart, and returns how long each took to be announced.
		payFrom := func(cohort string, start time.Time) (waits report.Samples) {
			w.Pass(time.Until(start) - 30*time.Second)
			trades := make([]string, members/20)
			for i := range trades {
				trades[i] = w.Create(cohort + strconv.Itoa(i))
			}
			sweep(w)
			heard := len(w.Shop.Hooks(payment.EventOrderPaid))
			paidAt := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second / 8) }
			for i, trade := range trades {
				time.Sleep(time.Until(paidAt(i)))
				stacktest.Must(w.Sim.Pay(trade, wechatsim.Payment{}))(t)
			}
			w.Pass(15 * time.Second)
			for i, hook := range w.Shop.Hooks(payment.EventOrderPaid)[heard:] {
				waits = append(waits, report.Milliseconds(hook.At.Sub(paidAt(i))))
			}
			if len(waits) != len(trades) {
				t.Fatalf("%d webhooks for %d payments", len(waits), len(trades))
			}
			return waits
		}
		quiet, busy := payFrom("quiet", invoicedAt.Add(-time.Hour)), payFrom("busy", invoicedAt)
		if opened := len(w.Shop.Hooks(payment.EventInvoiceOpened)); opened != members {
			t.Fatalf("%d of %d renewals were invoiced meanwhile", opened, members)
		}
		// The delivery queue is shared, so a payment may wait for an environment that is sending a renewal's two webhooks. It must meet no backlog.
		met := busy.Median() <= 1.2*quiet.Median() && busy.Quantile(1) <= quiet.Quantile(1)+report.Milliseconds(2*endpointTakes)
		s.say("From a one-off payment to its webhook, with %v for an AWS call and %v for the endpoint:", callDelay, endpointTakes)
		s.table([]string{"renewals due in that second", "median ms", "worst ms", "target", "result"}, [][]string{
			{"0", fmt.Sprintf("%.0f", quiet.Median()), fmt.Sprintf("%.0f", quiet.Quantile(1)), "", ""},
			{strconv.Itoa(members), fmt.Sprintf("%.0f", busy.Median()), fmt.Sprintf("%.0f", busy.Quantile(1)), "a fifth more; two webhooks' time more", s.verdict(met)},
		})
	})
}
