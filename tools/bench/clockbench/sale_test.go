package clockbench

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"daozhang"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/bench/report"
	"daozhang/tools/client"
	"daozhang/tools/local/samtemplate"
	"daozhang/tools/simkit"
	"daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// The sale, and the settings that docs/deploy.md gives for it.
const (
	paymentsPerSecond = 8000
	keyLimit          = 500
	saleShards        = 64
	saleWarmUnits     = 200_000
	// paidAfter is how long a buyer takes, which decides how many checks are made.
	paidAfter = 20 * time.Second
	pagePoll  = 2 * time.Second
	// cohortSpan outlasts an order's expiry, and is a whole number of sweeps.
	cohortSpan = payment.DefaultLifetime + 10*time.Minute
)

// shardSuffix also takes the 32 tallies of subscriptions, by initial, for shards. That overstates their load.
var shardSuffix = regexp.MustCompile(`#(\d{1,4}|[A-Z])$`)

// sell takes a cohort of orders through their whole life, and returns the usage. The orders begin all over the sweep's
// minute, and far enough apart that nothing is batched, which is the dearest case.
func sell(w *stacktest.World, m *meter, cohort string, orders int, watched bool) usage {
	t := w.T
	m.take()
	end := time.Now().Add(cohortSpan)
	var buyers sync.WaitGroup
	for i := range orders {
		request := stacktest.NativeOrder(fmt.Sprintf("%s-20270101-%08d", cohort, i))
		request.UserID = fmt.Sprintf("user-%s-%08d", cohort, i)
		order := stacktest.Must(w.Merchant.CreateOrder(t.Context(), request))(t)
		buyers.Go(func() {
			if err := buy(w, order, watched); err != nil {
				t.Error(err)
			}
		})
		w.Pass(time.Minute/time.Duration(orders) + 13*time.Millisecond)
	}
	buyers.Wait()
	w.Pass(time.Until(end))
	return m.take()
}

func buy(w *stacktest.World, order wire.Order, watched bool) error {
	for range paidAfter / pagePoll {
		time.Sleep(pagePoll)
		if watched {
			page := client.Client{URL: order.CheckoutURL, HTTP: w.HTTP}
			if _, err := client.Get[json.RawMessage](w.T.Context(), page, "/status", nil); err != nil {
				return err
			}
		}
	}
	if _, err := w.Sim.Pay(order.Payments[0].OutTradeNo, wechatsim.Payment{}); err != nil {
		return err
	}
	time.Sleep(time.Second)
	_, err := w.Merchant.Fulfill(w.T.Context(), order.OrderNo, wire.Fulfill{})
	return err
}

// A load is the write units a second on a table or an index during the sale.
type load struct {
	total, hottest float64
	hottestKey     string
}

// loads scales a cohort up to the sale. A key that an earlier cohort wrote too takes the whole sale's share, spread over
// the shards if it has any. Any other belongs to one payment, whose whole life is counted as one second.
func loads(earlier, cohort usage, orders, shards int, perSecond float64) map[string]load {
	rates, all := map[place]float64{}, map[string]load{}
	for p, spent := range cohort.writeUnits {
		rate := float64(spent) / float64(orders) * perSecond
		all[p.store] = load{total: all[p.store].total + rate}
		switch {
		case shardSuffix.MatchString(p.key):
			rates[place{p.store, shardSuffix.ReplaceAllString(p.key, "#<shard>")}] += rate / float64(shards)
		case earlier.writeUnits[p] > 0:
			rates[p] = rate
		default:
			own := place{p.store, "<one payment>"}
			rates[own] = max(rates[own], float64(spent))
		}
	}
	for p, rate := range rates {
		if l := all[p.store]; rate > l.hottest {
			all[p.store] = load{l.total, rate, p.key}
		}
	}
	return all
}

func TestFlashSale(t *testing.T) {
	t.Parallel()
	s := newSheet(t)
	var alone, swept prices
	stacktest.RunAlone(t, stacktest.Options{}, func(t *testing.T, w *stacktest.World) {
		pauseSchedules(w)
		orders, m := sized(3, 20), newMeter(w)
		s.say("%d payments a second, calculated from the calls of %d, with IndexShards=%d and WarmWriteUnits=%d.\n"+
			"The target is no key above %d write units a second, and no total above the warm throughput.",
			paymentsPerSecond, orders, saleShards, saleWarmUnits, keyLimit)
		_, refused := samtemplate.Parse(daozhang.Template, "sale", map[string]string{"IndexShards": strconv.Itoa(saleShards), "WarmWriteUnits": strconv.Itoa(saleWarmUnits)})
		s.say("The template takes those settings: %s.", report.Verdict(refused == nil))
		earlier := sell(w, m, "first", orders, false)
		each := func(n int) float64 { return float64(n) / float64(orders) }
		for i, page := range []*price{&alone.ownPage, &alone.checkoutPage} {
			queries := w.Sim.CallCount(simkit.OpQuery)
			cohort := sell(w, m, "sale"+strconv.Itoa(i), orders, i == 1)
			if heard := len(w.Shop.Hooks(payment.EventOrderPaid)); heard != (i+2)*orders {
				t.Fatalf("%d webhooks for %d payments", heard, (i+2)*orders)
			}
			s.say("%s:", []string{"Buyers pay on the merchant's own page", "Buyers watch the checkout page"}[i])
			s.loadTable(loads(earlier, cohort, orders, saleShards, paymentsPerSecond))
			*page = price{each(cohort.written()), each(cohort.requests["dynamodb"])}
			s.say("A payment takes %.1f write units, %.1f read units, %.1f DynamoDB requests, %.1f queue messages, %.1f invocations and %.1f queries at WeChat Pay.",
				page.writeUnits, cohort.readUnits/float64(orders), page.requests, each(cohort.messages),
				each(cohort.requests["lambda"]), each(w.Sim.CallCount(simkit.OpQuery)-queries))
		}
	})
	stacktest.RunAlone(t, stacktest.Options{}, func(_ *testing.T, w *stacktest.World) { swept = sellWithSweep(w) })
	s.targetTable(alone, swept, measureWaits(t))
}

// sellWithSweep charges payments for all that is used beyond what the sweep uses in as long a time with none.
func sellWithSweep(w *stacktest.World) prices {
	pauseSchedules(w)
	if err := w.Cloud.PauseSchedule("CompensateFunction", "Sweep", false); err != nil {
		w.T.Fatal(err)
	}
	orders, m := sized(3, 20), newMeter(w)
	w.CreatePaid("first")
	w.Pass(cohortSpan)
	idle := sell(w, m, "idle", 0, false)
	priceOf := func(cohort usage) price {
		return price{
			float64(cohort.written()-idle.written()) / float64(orders),
			float64(cohort.requests["dynamodb"]-idle.requests["dynamodb"]) / float64(orders),
		}
	}
	return prices{priceOf(sell(w, m, "sale0", orders, false)), priceOf(sell(w, m, "sale1", orders, true))}
}

func (s *sheet) loadTable(all map[string]load) {
	var rows [][]string
	hottest := 0.0
	for _, store := range slices.Sorted(maps.Keys(all)) {
		l := all[store]
		hottest = max(hottest, l.hottest)
		rows = append(rows, []string{
			store, fmt.Sprintf("%.1f", l.total/paymentsPerSecond), fmt.Sprintf("%.0f", l.total), "`" + l.hottestKey + "`", fmt.Sprintf("%.0f", l.hottest),
			s.verdict(l.hottest <= keyLimit && l.total <= saleWarmUnits),
		})
	}
	s.table([]string{"table or index", "units a payment", "units a second", "hottest key", "its units a second", "result"}, rows)
	s.say("The fewest shards that meet the target: %.0f.", math.Ceil(hottest*saleShards/keyLimit))
}

func TestIdleStackWritesNothing(t *testing.T) {
	s := newSheet(t)
	stacktest.Run(t, stacktest.Options{}, func(_ *testing.T, w *stacktest.World) {
		w.Pass(150 * time.Second)
		m, minutes := newMeter(w), sized(5, 30)
		w.Pass(time.Duration(minutes) * time.Minute)
		used := m.take()
		each := func(n int) float64 { return float64(n) / float64(minutes) }
		s.say("An idle minute takes %.1f invocations, %.1f DynamoDB requests, %.1f read units, %.1f SQS requests and %.1f reads of a secret. It writes nothing: %s.",
			each(used.requests["lambda"]), each(used.requests["dynamodb"]), used.readUnits/float64(minutes), each(used.requests["sqs"]),
			each(used.requests["secretsmanager"]), s.verdict(len(used.writeUnits) == 0))
	})
}

func TestAKeyThatEveryPaymentWritesIsFoundHot(t *testing.T) {
	used := usage{writeUnits: map[place]int{{"ledger", "counter"}: 10, {"ledger/due", "channel#1"}: 15, {"ledger/due", "channel#2"}: 5}}
	got := loads(used, used, 10, 100, paymentsPerSecond)
	if want := (map[string]load{"ledger": {8000, 8000, "counter"}, "ledger/due": {16000, 160, "channel#<shard>"}}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
