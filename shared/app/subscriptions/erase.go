package subscriptions

import (
	"context"

	"daozhang/shared/app/erasure"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// Erase is an erasure.Step. A subscription leaves its user's list once its events are erased too.
func (s *Subscriptions) Erase(ctx context.Context, of *erasure.Erasure) (more bool, _ error) {
	const perRound = 20
	query := table.Query{Index: table.Due, Partitions: []string{userList(of.Merchant, of.UserID)}, Through: table.ByTime(of.RequestedAt, "~")}
	page, err := engine.List(ctx, s.Engine.Store, query, engine.PageRequest{Limit: perRound}, Stored.Decode)
	for i := 0; err == nil && i < len(page.Items); i++ {
		var sending bool
		id := page.Items[i].ID
		if _, err = s.Decide(ctx, id, payment.ActorSystem, billing.Erase{}); err == nil {
			sending, err = erasure.EraseStream(ctx, s.Engine, id, s.Engine.Now())
		}
		if err == nil && !sending {
			_, err = s.Decide(ctx, id, payment.ActorSystem, billing.Erase{Copies: true})
		}
	}
	return len(page.Items) > 0, err
}
