package credits

import (
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// WrittenWith lists the records that can change in one transaction with an order.
func WrittenWith(order *payment.Order) []table.Key {
	if order.Credits.Amount == 0 {
		return nil
	}
	return []table.Key{AccountKey(order.Credits.Account), takenBackKey(order.ID)}
}

// EntriesAfter is the query of an account's entries after that number, up to its balance. Its Limit is their count. It can lag.
func EntriesAfter(account *billing.Account, number int) table.Query {
	from, through := Entries.Place(&billing.Entry{Account: account.ID, Number: number + 1}).List, Entries.Place(&billing.Entry{Number: account.Entries}).List
	return table.Query{Index: table.List, Partitions: []string{from.Partition}, From: from.Sort, Through: through.Sort, Limit: account.Entries - number}
}
