package orders

import (
	"context"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// OfUser reads a page of the orders that a user had by then, oldest first. It can lag.
func OfUser(ctx context.Context, store table.Store, merchant payment.Merchant, userID string, by time.Time, request engine.PageRequest) (engine.Page[Record], error) {
	query := table.Query{Index: table.List, Partitions: []string{userList(merchant, userID)}, Through: table.ByTime(by, "~")}
	return engine.List(ctx, store, query, request, Stored.Decode)
}

// DropUser is the last step of erasing an order. Until then the order is on its user's list, where an erasure that
// was cut short finds it again. It reports whether this call took it off.
func (s *Orders) DropUser(ctx context.Context, merchant payment.Merchant, orderNo string) (dropped bool, _ error) {
	err := s.Engine.Update(ctx, func(tx *engine.Tx) error {
		record, err := s.Load(ctx, tx, merchant, orderNo)
		if dropped = dropped || record.UserID != ""; err == nil && record.UserID != "" {
			record.UserID = ""
			Stored.Save(tx, &record)
		}
		return err
	})
	return dropped && err == nil, err
}

// LateFactTask erases a fact that came after its order was erased.
type LateFactTask struct {
	engine.Task
	OrderNo string          `json:"order_no"`
	Facts   []engine.TaskID `json:"facts"`
}

// EraseLateFact is a task because neither the function that stores a notification nor the one that applies it can rewrite it.
var EraseLateFact = engine.DefineTask[LateFactTask](engine.TaskSpec{Name: "erase-fact", Queue: engine.ChannelQueue})

func eraseIfLate(ctx context.Context, tx *engine.Tx, record *Record, fact payment.Fact) {
	if record != nil && record.Erased() {
		tx.Start(&LateFactTask{tx.Engine.NewTask(ctx, EraseLateFact.ID(record.ID, fact.Key()), fact.Merchant), record.No, intake.IDsOf(fact)})
	}
}

// FollowHint starts the task that asks the channel about a hint.
func (s *Orders) FollowHint(ctx context.Context, tx *engine.Tx, kind engine.TaskKind[*TradeTask], hint payment.Fact, outRefundNo string) error {
	_, record, err := s.subjectOf(ctx, tx, hint)
	eraseIfLate(ctx, tx, record, hint)
	StartTradeTask(ctx, tx, kind, hint, outRefundNo, 0)
	return err
}
