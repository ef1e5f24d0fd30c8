package clockbench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/bench/usecases"
	"daozhang/tools/client"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/test/stacktest"
)

const eventsPerSecond, eventsOfOne = 20_000, 1000

// delayCalls makes each AWS call take callDelay.
func delayCalls(w *stacktest.World) (remove func()) {
	return w.Cloud.Intercept(func(localcloud.Call) localcloud.Fault {
		time.Sleep(callDelay)
		return localcloud.Fault{}
	})
}

func meteredPlan(planNo string, amount payment.Fen, meter string) wire.CreatePlan {
	plan := stacktest.MonthlyPlan(planNo, amount)
	plan.Meters = []billing.Meter{{Name: meter, Tiers: []billing.Tier{{Amount: 1, Per: 1000}}}}
	return plan
}

// reportUsage sends batches of events with the longest id and reference, and returns what they took.
func reportUsage(w *stacktest.World, m *meter, subscriptionNo string, batches, size int) usage {
	m.take()
	for batch := range batches {
		events := make([]wire.UsageEvent, size)
		for i := range events {
			events[i] = wire.UsageEvent{
				ID: fmt.Sprintf("%128s", fmt.Sprint(subscriptionNo, size, batch, i)), SubscriptionNo: subscriptionNo, Meter: "tokens",
				Quantity: new(int64(billing.MaxQuantity)), At: time.Now(), Reference: strings.Repeat("r", 200),
			}
		}
		receipt := stacktest.Must(client.Post[wire.UsageReceipt](w.T.Context(), w.Merchant, "/v1/usage", wire.ReportUsage[wire.UsageEvent]{Events: events}))(w.T)
		if receipt.Accepted != size {
			w.T.Fatalf("got %+v for %d events", receipt, size)
		}
	}
	return m.take()
}

func TestUsageAndSpends(t *testing.T) {
	s := newSheet(t)
	stacktest.Run(t, stacktest.Options{}, func(t *testing.T, w *stacktest.World) {
		pauseSchedules(w)
		plan := meteredPlan("metered", 0, "tokens")
		var rows [][]string
		atMost := func(figure string, got, target float64) {
			rows = append(rows, []string{figure, fmt.Sprintf("%.1f", got), fmt.Sprintf("%.0f at most", target), s.verdict(got <= target)})
		}

		move := func(kind, id string) {
			stacktest.Must(client.Post[wire.Credits](t.Context(), w.Merchant, "/v1/credits/u1/"+kind, wire.MoveCredits{ID: id, Amount: new(int64(1))}))(t)
		}
		move("grant", "gift")
		undelay := delayCalls(w)
		began := time.Now()
		move("spend", "task")
		atMost("AWS calls in a row for a spend", float64(time.Since(began))/float64(callDelay), 2)
		undelay()

		events, m := sized(20, 300), newMeter(w)
		for _, size := range []int{events, 1} {
			busy, other := fmt.Sprint("busy-", size), fmt.Sprint("other-", size)
			w.Subscribe(busy, plan, billing.ByLink)
			w.Subscribe(other, plan, billing.ByLink)
			w.Settle()
			others, used := reportUsage(w, m, other, 1, size), reportUsage(w, m, busy, events/size, size)
			// A key that two subscriptions' events write takes the whole rate, and any other that of the busy one.
			hottest := 0.0
			for _, l := range loads(others, used, events, usecases.Shards, eventsOfOne) {
				hottest = max(hottest, l.hottest)
			}
			for key := range others.writeUnits {
				hottest = max(hottest, float64(used.writeUnits[key]*eventsPerSecond)/float64(events))
			}
			atMost(fmt.Sprintf("batches of %d: write units for an event", size), float64(used.written())/float64(events), 3)
			atMost(fmt.Sprintf("batches of %d: write units a second on the hottest key", size), hottest, keyLimit)
			atMost(fmt.Sprintf("batches of %d: read units a second, were all on one key", size), used.readUnits/float64(events)*eventsOfOne, keyLimit)
		}
		s.say("%d events a second, %d of them for one subscription, calculated from the calls of %d, with IndexShards=%d.", eventsPerSecond, eventsOfOne, events, usecases.Shards)
		s.table([]string{"figure", "daozhang", "target", "result"}, rows)
	})
}

func TestAMeterThatWasJustAddedIsNotRefusedFromMemory(t *testing.T) {
	stacktest.Run(t, stacktest.Options{}, func(t *testing.T, w *stacktest.World) {
		w.Subscribe("S1", meteredPlan("text", 0, "tokens"), billing.ByLink)
		send := func(id, meter string) int {
			event := wire.UsageEvent{ID: id, SubscriptionNo: "S1", Meter: meter, Quantity: new(int64(1))}
			return stacktest.Must(client.Post[wire.UsageReceipt](t.Context(), w.Merchant, "/v1/usage", wire.ReportUsage[wire.UsageEvent]{Events: []wire.UsageEvent{event}}))(t).Accepted
		}
		if send("1", "tokens") != 1 || send("2", "images") != 0 {
			t.Fatal("the first plan's meter alone must be taken")
		}
		stacktest.Must(client.Post[wire.Plan](t.Context(), w.Merchant, "/v1/plans", meteredPlan("pictures", stacktest.Price, "images")))(t)
		stacktest.Must(client.Post[wire.Subscription](t.Context(), w.Merchant, "/v1/subscriptions/S1/change", wire.ChangeSubscription{PlanNo: "pictures"}))(t)
		if send("2", "images") != 1 {
			t.Error("the new plan's meter was refused")
		}
	})
}
