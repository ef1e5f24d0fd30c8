package subscriptions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

type planRecord struct {
	billing.Plan
	Merchant  payment.Merchant `json:"merchant"`
	CreatedAt time.Time        `json:"created_at"`
}

func (r *planRecord) show() wire.Plan { return wire.PlanOf(r.Plan, r.CreatedAt) }

func planKey(merchant payment.Merchant, planNo string) table.Key {
	return table.Single("plan", string(merchant), planNo)
}

func planList(merchant payment.Merchant) string { return table.Join("plans", string(merchant)) }

var plans = engine.Kind[planRecord]{Place: func(r *planRecord) table.Item {
	return table.Item{Key: planKey(r.Merchant, r.No), List: table.Position{Partition: planList(r.Merchant), Sort: table.ByTime(r.CreatedAt, r.No)}}
}}

// CreatePlan stores a plan. A repeat returns the same one.
func (s *Subscriptions) CreatePlan(ctx context.Context, caller access.Caller, plan billing.Plan) (wire.Plan, error) {
	if err := cmp.Or(caller.Require(access.Sellers), plan.Validate()); err != nil {
		return wire.Plan{}, err
	}
	record := planRecord{plan, caller.Merchant, s.Engine.Now()}
	err := engine.Add(ctx, s.Engine.Store, plans.Item(&record))
	if errors.Is(err, engine.ErrDuplicate) {
		if record, err = plans.Get(ctx, s.Engine.Store, planKey(caller.Merchant, plan.No)); err == nil {
			err = plan.Repeats(record.Plan)
		}
	}
	return record.show(), err
}

// Plan reads a plan, or says that there is none.
func (s *Subscriptions) Plan(ctx context.Context, merchant payment.Merchant, planNo string) (wire.Plan, error) {
	record, err := plans.Get(ctx, s.Engine.Store, planKey(merchant, planNo))
	return record.show(), engine.Missing(err, "plan", planNo)
}

// planNamed reads the plan that a request's plan_no names. Its copy goes into a subscription, so it must be known in full.
func (s *Subscriptions) planNamed(ctx context.Context, merchant payment.Merchant, planNo string) (billing.Plan, error) {
	record, err := plans.GetWhole(ctx, s.Engine.Store, planKey(merchant, planNo))
	if isMissing(err) {
		missing := payment.Missing("plan", planNo)
		missing.Field, err = "plan_no", missing
	}
	return record.Plan, err
}

// Plans lists plans, newest first.
func (s *Subscriptions) Plans(ctx context.Context, merchant payment.Merchant, request engine.PageRequest) (wire.List[wire.Plan], error) {
	page, err := engine.List(ctx, s.Engine.Store, table.Query{Index: table.List, Partitions: []string{planList(merchant)}, Descending: true}, request, plans.Decode)
	return wire.ListOf(engine.Map(page, (*planRecord).show)), err
}
