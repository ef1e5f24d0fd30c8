package exports

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/app/history"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
)

// listPage is how many are read at once of a list whose entries can be large.
const listPage = 200

var sheetsByName = map[string]sheet{
	"orders": {
		filters: orders.FilterParameters,
		open:    rowsOf[wire.Order]{page: readOrders, columns: sheets.Orders}.open,
	},
	"refunds": {
		filters: orders.RefundFilterParameters,
		open:    rowsOf[wire.ListedRefund]{page: readRefunds, columns: sheets.Refunds}.open,
	},
	"subscriptions": {
		filters: []string{"status", "user_id"},
		open:    rowsOf[wire.Subscription]{page: readSubscriptions, columns: sheets.Subscriptions}.open,
	},
	"invoices": {
		filters: []string{"status", "subscription_no"},
		open:    rowsOf[wire.Invoice]{page: readInvoices, columns: sheets.Invoices}.open,
	},
	"events": {
		filters: []string{"type", "since"},
		open:    rowsOf[wire.RawEvent]{page: readEvents, columns: sheets.Events}.open,
	},
	"cases": {
		roles: access.Staff, filters: []string{"status", "order_no"},
		open: rowsOf[wire.Case]{page: readCases, columns: sheets.Cases}.open,
	},
	"dead-letters": {
		roles: access.Staff,
		open:  rowsOf[wire.DeadLetter]{page: readDeadLetters, columns: sheets.DeadLetters}.open,
	},
	"audit": {
		roles: access.Staff, filters: []string{"actor", "action", "subject", "outcome"},
		open: rowsOf[wire.AuditEntry]{page: readAudit, columns: sheets.Audit}.open,
	},
	"transactions": {
		roles: access.Staff, filters: []string{"date", "channel"}, defaults: today,
		open: rowsOf[payment.Entry]{page: readTransactions, columns: sheets.Transactions, place: func(e *payment.Entry) (time.Time, int) { return e.At, 0 }}.open,
	},
	"differences": {
		roles: access.Staff, filters: []string{"date", "channel"}, defaults: firstChannel,
		open: rowsOf[bill.Difference]{page: readDifferences, columnsFor: func(r *record) sheets.Columns[bill.Difference] {
			return sheets.Differences(payment.Date(r.filter("date")))
		}}.open,
	},
	"bill": {
		roles: access.Staff, filters: []string{"date", "channel"}, defaults: firstChannel,
		open: rowsOf[sheets.DatedLine]{page: readBillLines, columns: sheets.BillLines, place: placeOfLine}.open,
	},
	"month": {
		roles: access.Staff, filters: []string{"month", "channel"}, defaults: firstChannel,
		open: rowsOf[sheets.DatedLine]{page: readMonth, columns: sheets.BillLines, place: placeOfLine}.open,
	},
	"statement": {
		roles: access.Staff, filters: []string{"month", "channel"}, defaults: firstChannel,
		open: rowsOf[sheets.StatementLine]{page: readStatement, columns: sheets.Statement}.open,
	},
}

// Sheets names what can be exported.
func Sheets() []string { return slices.Sorted(maps.Keys(sheetsByName)) }

// FiltersOf names the filters that a sheet takes.
func FiltersOf(sheet string) []string { return sheetsByName[sheet].filters }

func (r *record) page(limit int) engine.PageRequest {
	return engine.PageRequest{Cursor: r.Cursor, Limit: limit}
}

func (r *record) query() url.Values {
	query := url.Values{}
	for name, value := range r.Filters {
		query.Set(name, value)
	}
	return query
}

func readOrders(ctx context.Context, s *Exports, r *record) (none wire.List[wire.Order], _ error) {
	filter, err := s.Orders.ParseFilter(r.query())
	if err != nil {
		return none, err
	}
	return s.Orders.Find(ctx, r.Merchant, filter, r.page(listPage))
}

func readRefunds(ctx context.Context, s *Exports, r *record) (none wire.List[wire.ListedRefund], _ error) {
	filter, err := s.Orders.ParseRefundFilter(r.query())
	if err != nil {
		return none, err
	}
	return s.Orders.FindRefunds(ctx, r.Merchant, filter, r.page(listPage))
}

func readSubscriptions(ctx context.Context, s *Exports, r *record) (wire.List[wire.Subscription], error) {
	return s.Subscriptions.List(ctx, r.Merchant, subscriptions.Filter{UserID: r.filter("user_id"), Status: r.filter("status")}, r.page(listPage))
}

func readInvoices(ctx context.Context, s *Exports, r *record) (wire.List[wire.Invoice], error) {
	return s.Subscriptions.ListInvoices(ctx, r.Merchant, subscriptions.InvoiceFilter{SubscriptionNo: r.filter("subscription_no"), Status: r.filter("status")}, r.page(listPage))
}

func readEvents(ctx context.Context, s *Exports, r *record) (none wire.List[wire.RawEvent], _ error) {
	filter, err := history.ParseEventFilter(r.filter("type"), r.filter("since"))
	if err != nil {
		return none, err
	}
	return history.ListEvents(ctx, s.Engine.Store, r.Merchant, filter, r.page(listPage))
}

func readCases(ctx context.Context, s *Exports, r *record) (wire.List[wire.Case], error) {
	filter := cases.Filter{Status: payment.CaseStatus(strings.ToUpper(r.filter("status"))), OrderNo: r.filter("order_no")}
	return s.Cases.List(ctx, r.caller(), filter, r.page(listPage))
}

func readDeadLetters(ctx context.Context, s *Exports, r *record) (wire.List[wire.DeadLetter], error) {
	return deadletters.List(ctx, s.Engine.Store, r.caller(), r.page(listPage))
}

func readAudit(ctx context.Context, s *Exports, r *record) (wire.List[wire.AuditEntry], error) {
	filter := access.AuditFilter{Actor: payment.Actor(r.filter("actor")), Action: r.filter("action"), Subject: r.filter("subject"), Outcome: wire.AuditOutcome(r.filter("outcome"))}
	return access.AuditEntries(ctx, s.Engine.Store, r.caller(), filter, r.page(bulkPage))
}
