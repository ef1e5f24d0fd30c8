package orders

import (
	"context"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// GetAll reads those of the orders that exist in one batch, and returns them by number.
func (s *Orders) GetAll(ctx context.Context, merchant payment.Merchant, orderNos []string) (map[string]*payment.Order, error) {
	var keys []table.Key
	for _, orderNo := range orderNos {
		keys = append(keys, Keys(merchant, orderNo)...)
	}
	records, err := Stored.GetAll(ctx, s.Engine.Store, keys)
	found := make(map[string]*payment.Order, len(records))
	for i := range records {
		found[records[i].No] = &records[i].Order
	}
	return found, err
}
