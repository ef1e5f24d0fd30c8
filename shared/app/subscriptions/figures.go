package subscriptions

import (
	"context"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// tally adds up those of a merchant's subscriptions whose ID begins with one character. It changes in the transaction that changes
// a status or a plan, so a renewal that goes well does not touch it.
type tally struct {
	Merchant payment.Merchant       `json:"merchant"`
	Initial  string                 `json:"initial"`
	ByStatus map[billing.Status]int `json:"by_status"`
	Yearly   payment.Fen            `json:"yearly"`
}

func tallyKey(merchant payment.Merchant, initial string) table.Key {
	return table.Single("subscribers", string(merchant), initial)
}

var tallies = engine.Kind[tally]{Place: func(t *tally) table.Item { return table.Item{Key: tallyKey(t.Merchant, t.Initial)} }}

func yearly(s *billing.Subscription) payment.Fen {
	if status := s.Status(); status != billing.Active && status != billing.PastDue {
		return 0
	}
	return s.Current.Plan.Yearly()
}

func recount(ctx context.Context, tx *engine.Tx, before, after *billing.Subscription) error {
	if before.Version > 0 && before.Status() == after.Status() && yearly(before) == yearly(after) {
		return nil
	}
	t, err := tallies.Load(ctx, tx, tallyKey(after.Merchant, after.ID[:1]))
	if t.ByStatus == nil {
		t = tally{Merchant: after.Merchant, Initial: after.ID[:1], ByStatus: map[billing.Status]int{}}
	}
	if before.Version > 0 {
		t.ByStatus[before.Status()]--
	}
	t.ByStatus[after.Status()]++
	t.Yearly += yearly(after) - yearly(before)
	tallies.Save(tx, &t)
	return engine.Ignore(err, table.ErrNotFound)
}

// Figures counts a merchant's subscriptions in one call, however many there are.
func (s *Subscriptions) Figures(ctx context.Context, caller access.Caller) (figures wire.SubscriptionFigures, _ error) {
	if err := caller.Require(access.Staff); err != nil {
		return figures, err
	}
	var keys []table.Key
	for _, initial := range payment.DigestAlphabet {
		keys = append(keys, tallyKey(caller.Merchant, string(initial)))
	}
	all, err := tallies.GetAll(ctx, s.Engine.Store, keys)
	figures.ByStatus = map[billing.Status]int{}
	for _, status := range billing.Statuses {
		figures.ByStatus[status] = 0
	}
	for _, t := range all {
		for status, count := range t.ByStatus {
			figures.ByStatus[status] += count
		}
		figures.MonthlyRevenue += t.Yearly
	}
	figures.MonthlyRevenue /= 12
	return figures, err
}
