package subscriptions

import (
	"context"
	"fmt"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// CountTask adds up a subscription's usage: daily, an hour after each period, and once more to check that period's invoice.
type CountTask struct {
	engine.Task
	Tally Tally `json:"tally,omitzero"`
}

// Tally is a count that is under way. After is the last sort key that it has taken.
type Tally struct {
	Count      billing.Count      `json:"count"`
	After      string             `json:"after"`
	Events     int                `json:"events"`
	Quantities billing.Quantities `json:"quantities"`
}

// CountUsage is handled by package usage.
var CountUsage = engine.DefineTask[CountTask](engine.TaskSpec{Name: "usage", Queue: engine.BillingQueue})

// followUsage sets the count's time when a period ends, and opens the cases that a count leads to.
func (s *Subscriptions) followUsage(ctx context.Context, tx *engine.Tx, before *billing.Subscription, decision *billing.Decision) error {
	after := &decision.Subscription
	if after.Usage.Meters != nil && (before.Usage.Meters == nil || !after.CountBy().Equal(before.CountBy())) {
		task := &CountTask{Task: s.Engine.NewTask(ctx, CountUsage.ID(after.ID), after.Merchant)}
		task.Due, task.IDs = after.CountAt(time.Time{}, task.Due), telemetry.IDs{Subscription: after.No}
		tx.Start(task)
	}
	open := func(subject, reason string, amount payment.Fen) error {
		_, err := s.Cases.OpenIn(ctx, tx, payment.Case{
			Merchant: after.Merchant, Kind: payment.CaseUsageMismatch, About: payment.Ref{Kind: "subscription", ID: after.No}, Subject: subject, Reason: reason, Amount: amount,
		})
		return err
	}
	for _, invoice := range decision.Invoices {
		if invoice.Number > before.Issued && invoice.Amount > payment.MaxAmount {
			if err := open(invoice.ID(), fmt.Sprintf("invoice %s is for more than one order can take; check its events, void it, and bill it in another way", invoice.ID()), invoice.Amount); err != nil {
				return err
			}
		}
	}
	if wrong := decision.Miscount; wrong != nil {
		reason := fmt.Sprintf("the usage of subscription %s up to %s was billed as %v, and now adds up to %v; any that was missed has its own invoice",
			after.No, wrong.End.Format(time.RFC3339), wrong.Billed, wrong.Found)
		return open(after.ID+" "+wrong.End.String(), reason, 0)
	}
	return nil
}
