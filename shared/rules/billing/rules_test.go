package billing_test

import (
	"math"
	"testing"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const day = 24 * time.Hour

func china(text string) time.Time {
	at, err := time.ParseInLocation(time.DateTime, text, payment.ChinaTime)
	if err != nil {
		panic(err)
	}
	return at.UTC()
}

func planOf(no string, amount payment.Fen, count int, interval billing.Interval) billing.Plan {
	return billing.Plan{No: no, Name: no, Amount: amount, Interval: interval, IntervalCount: count, GraceDays: 7}
}

func monthly(no string, amount payment.Fen) billing.Plan { return planOf(no, amount, 1, billing.Month) }

// life is one subscription, and the time.
type life struct {
	billing.Subscription
	t   *testing.T
	now time.Time
}

func begin(t *testing.T, plan billing.Plan, renewal payment.Method, now time.Time) *life {
	l := &life{billing.New("shop", billing.Terms{No: "S1", PlanNo: plan.No, Renewal: renewal}, plan, "https://pay.example", "secret", now), t, now}
	l.decide(billing.Start{Offer: l.offer()})
	return l
}

func (l *life) offer() billing.OfferMandate {
	return billing.OfferMandate{Terms: l.MandateTerms(l.now), Rules: billing.ChannelRules{LeadDays: 2, Tries: 3}}
}

func (l *life) decide(command billing.Command) billing.Decision {
	l.t.Helper()
	decision, err := billing.Decide(l.Subscription, command, payment.MarkOf("test"), l.now)
	if err != nil {
		l.t.Fatalf("%s: %v", command.Action(), err)
	}
	l.Subscription = decision.Subscription
	return decision
}

// pay pays the newest open invoice.
func (l *life) pay() {
	l.decide(billing.FollowOrder{Invoice: l.Open[len(l.Open)-1], Order: billing.Standing{OrderNo: "order", PaidAt: l.now}})
}

func (l *life) reach(at time.Time) {
	l.now = at
	l.decide(billing.Advance{})
}

func (l *life) sign(asked billing.Mandate) {
	l.decide(billing.ReportMandate{Asked: asked, Report: billing.MandateReport{Status: billing.MandateActive, ChannelID: "contract", SignedAt: l.now}})
}

func TestPeriodsAreCountedFromTheAnchorInChina(t *testing.T) {
	for name, c := range map[string]struct {
		plan        billing.Plan
		first, hour string
		ends        []string
	}{
		"January 31":                  {monthly("p", 100), "2027-01-31", "12:00:00", []string{"2027-02-28", "2027-03-31", "2027-04-30", "2027-05-31"}},
		"January 30 of a leap year":   {monthly("p", 100), "2028-01-30", "23:59:59", []string{"2028-02-29", "2028-03-30"}},
		"the 1st, still the 31st UTC": {monthly("p", 100), "2027-02-01", "00:00:00", []string{"2027-03-01", "2027-04-01", "2027-05-01"}},
		"the 31st, the 30th in UTC":   {monthly("p", 100), "2027-12-31", "07:59:59", []string{"2028-01-31", "2028-02-29", "2028-03-31"}},
		"quarters":                    {planOf("p", 100, 3, billing.Month), "2027-08-31", "09:00:00", []string{"2027-11-30", "2028-02-29", "2028-05-31"}},
		"years from February 29":      {planOf("p", 100, 1, billing.Year), "2028-02-29", "03:00:00", []string{"2029-02-28", "2030-02-28", "2031-02-28", "2032-02-29"}},
		"30 days":                     {planOf("p", 100, 30, billing.Day), "2028-01-31", "03:00:00", []string{"2028-03-01", "2028-03-31"}},
	} {
		t.Run(name, func(t *testing.T) {
			start := china(c.first + " " + c.hour)
			l := begin(t, c.plan, billing.ByLink, start)
			for _, date := range c.ends {
				end := china(date + " " + c.hour)
				if l.pay(); !l.Current.Start.Equal(start) || !l.PaidThrough.Equal(end) {
					t.Fatalf("paid from %s through %s, want %s through %s", l.Current.Start, l.PaidThrough, start, end)
				}
				// Paying late does not move the anchor.
				l.reach(end.Add(-5 * day))
				l.reach(end.Add(2 * day))
				start = end
			}
		})
	}
}

func TestAnUpgradeCostsTheDifferenceForTheTimeLeft(t *testing.T) {
	start, longest := china("2027-04-01 00:00:00"), func(no string, amount payment.Fen) billing.Plan { return planOf(no, amount, 1095, billing.Day) }
	for name, c := range map[string]struct {
		from, to billing.Plan
		after    time.Duration
		want     payment.Fen
	}{
		"at once":                       {monthly("a", 1000), monthly("b", 4000), 0, 3000},
		"half way":                      {monthly("a", 1000), monthly("b", 4000), 15 * day, 1500},
		"rounded down":                  {monthly("a", 1000), monthly("b", 4000), 15*day + time.Second, 1499},
		"less than a fen":               {monthly("a", 1000), monthly("b", 1001), time.Second, 0},
		"largest price, longest period": {longest("a", 1), longest("b", payment.MaxAmount), 0, payment.MaxAmount - 1},
		"the same, a third gone":        {longest("a", 1), longest("b", payment.MaxAmount), 365 * day, (payment.MaxAmount - 1) / 3 * 2},
	} {
		t.Run(name, func(t *testing.T) {
			l := begin(t, c.from, billing.ByLink, start)
			l.pay()
			l.now = start.Add(c.after)
			var got payment.Fen
			for _, invoice := range l.decide(billing.ChangePlan{Plan: c.to}).Invoices {
				got += invoice.Amount
			}
			if got != c.want || l.Current.Plan.No != "b" {
				t.Errorf("invoiced %d fen and is on plan %s, want %d and b", got, l.Current.Plan.No, c.want)
			}
		})
	}
}

func TestAnUpgradeLeavesADearerPeriodThatIsPaidFor(t *testing.T) {
	l := begin(t, monthly("basic", 1000), billing.ByLink, china("2027-04-01 00:00:00"))
	l.pay()
	l.reach(china("2027-04-28 00:00:00"))
	l.decide(billing.ChangePlan{Plan: monthly("team", 9000)})
	l.pay() // May, at the new price. The upgrade for April stays unpaid.
	l.decide(billing.ChangePlan{Plan: monthly("pro", 4000)})
	if l.Current.Plan.No != "pro" || l.Upcoming.Plan.No != "team" || l.NextTerm(l.now).Plan.No != "pro" {
		t.Errorf("April, May and June are on %s, %s and %s, want pro, team and pro", l.Current.Plan.No, l.Upcoming.Plan.No, l.NextTerm(l.now).Plan.No)
	}
}

func TestAMandateIsChargedOnlyForWhatWasSigned(t *testing.T) {
	now := china("2027-04-01 09:00:00")
	t.Run("the plan changes before the first payment", func(t *testing.T) {
		l := begin(t, monthly("month", 2900), "wechat.mandate", now)
		if l.sign(l.Mandate); !l.NextChargeStep(l.now).Due(l.now) {
			t.Fatal("the plan that was signed for is not charged")
		}
		if l.decide(billing.ChangePlan{Plan: planOf("week", 900, 7, billing.Day)}); l.NextChargeStep(l.now).Invoice != nil {
			t.Error("a weekly plan is charged to a monthly mandate")
		}
	})
	t.Run("a link to an earlier price is signed", func(t *testing.T) {
		l := begin(t, monthly("basic", 1000), "wechat.mandate", now)
		earlier := l.Mandate
		l.decide(billing.ChangePlan{Plan: monthly("pro", 4000)})
		l.decide(l.offer())
		if l.sign(earlier); l.NextChargeStep(l.now).Invoice != nil {
			t.Error("4000 fen is charged to a mandate for 1000")
		}
		if l.sign(l.Mandate); !l.NextChargeStep(l.now).Due(l.now) {
			t.Error("the new price is not charged once it is signed")
		}
	})
}

func TestTiersAreAddedExactlyAndRoundedOnce(t *testing.T) {
	const ceiling = math.MaxInt64 / 128
	graduated := []billing.Tier{{UpTo: new(int64(100)), Per: 1}, {UpTo: new(int64(101)), Amount: 2, Per: 3}, {Amount: 1, Per: 3}}
	for name, c := range map[string]struct {
		tiers    []billing.Tier
		quantity int64
		want     payment.Fen
	}{
		"nothing":                    {graduated, 0, 0},
		"all that is included":       {graduated, 100, 0},
		"two thirds of a fen":        {graduated, 101, 0},
		"thirds of two tiers add up": {graduated, 102, 1},
		"far into the last tier":     {graduated, 3101, 1000},
		"a product beyond 64 bits":   {[]billing.Tier{{Amount: payment.MaxAmount, Per: billing.MaxQuantity}}, 3 * billing.MaxQuantity, 3 * payment.MaxAmount},
		"the largest divisor":        {[]billing.Tier{{Amount: 128, Per: math.MaxInt64}}, ceiling, 0},
		"a price beyond the ceiling": {[]billing.Tier{{Amount: payment.MaxAmount, Per: 1}}, ceiling, ceiling},
	} {
		if got := (billing.Meter{Name: "tokens", Tiers: c.tiers}).Price(c.quantity); got != c.want {
			t.Errorf("%s: %d units cost %d fen, want %d", name, c.quantity, got, c.want)
		}
	}
}

func metered(plan billing.Plan) billing.Plan {
	plan.Meters = []billing.Meter{{Name: "tokens", Tiers: []billing.Tier{{Amount: 1, Per: 1}}}}
	return plan
}

// count finds that many tokens in whatever can be counted, and checks the invoice that it leads to.
func (l *life) count(tokens int64) {
	for l.NextCount(l.now).Recount {
		l.decide(billing.FinishCount{Count: l.NextCount(l.now), Quantities: l.Usage.Last.Expected})
	}
	l.decide(billing.FinishCount{Count: l.NextCount(l.now), Quantities: billing.Quantities{"tokens": tokens}, Events: 1})
}

func TestUnpaidUsageWithholdsTheRenewalAndLeavesWhatIsPaidFor(t *testing.T) {
	for _, paysLate := range []bool{false, true} {
		l := begin(t, metered(planOf("p", 29900, 1, billing.Year)), billing.ByLink, china("2027-03-01 12:00:00"))
		l.pay()
		l.reach(china("2028-02-26 12:00:00"))
		l.pay()
		l.reach(china("2028-03-01 13:00:00"))
		l.count(1)
		if l.reach(china("2029-02-28 12:00:00")); l.Status() != billing.PastDue || len(l.Open) != 1 {
			t.Fatalf("a day before its paid year ends, it is %s with %+v", l.Status(), l.Open)
		}
		if !paysLate {
			if l.reach(china("2029-03-02 12:00:00")); !l.EndedAt.Equal(l.PaidThrough) {
				t.Errorf("it ended at %v, and was paid through %v", l.EndedAt, l.PaidThrough)
			}
		} else if l.pay(); l.Status() != billing.Active || len(l.Open) != 1 || l.Open[0].Kind != billing.PlanInvoice {
			t.Errorf("with its usage paid, it is %s with %+v", l.Status(), l.Open)
		}
	}
}

func TestUsageAfterTheEndIsAllBilledOnFewInvoices(t *testing.T) {
	l := begin(t, metered(monthly("p", 0)), billing.ByLink, china("2027-03-01 12:00:00"))
	l.decide(billing.Cancel{Now: true, By: billing.EndedByMerchant})
	for range 37 {
		l.reach(l.now.Add(day))
		l.count(10)
	}
	var billed payment.Fen
	for _, invoice := range l.Open {
		billed += invoice.Amount
	}
	if billed != 370 || len(l.Open) != 6 {
		t.Errorf("%d fen are on %d invoices", billed, len(l.Open))
	}
}
