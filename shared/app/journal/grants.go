package journal

import (
	"time"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// PlaceOfGrant files a top-up's grant among its day's entries, where Day reads it as a payment.EntryGrant. So finding
// a day's grants takes no query of its own. It is no money, so no channel follows its slot.
func PlaceOfGrant(merchant payment.Merchant, at time.Time, orderNo string) table.Position {
	sort := table.Join(slotKey(bill.Slot(orderNo)), "", string(payment.EntryGrant), orderNo)
	return table.Position{Partition: dayList(merchant, payment.DateOf(at)), Sort: sort, ShardBy: orderNo}
}
