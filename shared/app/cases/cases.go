// Package cases lists and resolves what needs a person. An order's cases are decided with the order, and only copied here.
// A case about anything else is a record of its own.
package cases

import (
	"cmp"
	"context"
	"math"
	"slices"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// Cases is the use cases of cases.
type Cases struct {
	Engine *engine.Engine
	Mark   payment.Mark
	// GetOrder, GetOrders and ResolveOfOrder reach the cases that belong to an order.
	GetOrder       func(ctx context.Context, merchant payment.Merchant, orderNo string) (payment.Order, error)
	GetOrders      func(ctx context.Context, merchant payment.Merchant, orderNos []string) (map[string]*payment.Order, error)
	ResolveOfOrder func(ctx context.Context, caller access.Caller, orderNo string, command payment.ResolveCase) (payment.Order, error)

	actions map[payment.CaseKind]map[payment.CaseAction]Action
}

// New registers the review of stuck cases.
func New(e *engine.Engine, mark payment.Mark) *Cases {
	s := &Cases{Engine: e, Mark: mark, actions: map[payment.CaseKind]map[payment.CaseAction]Action{}}
	// A review already has its case. Another for each stall would multiply for as long as the trouble lasts.
	review.Handle(e, s.reviewStuckCase, nil)
	return s
}

// Key is where a case is stored.
func Key(merchant payment.Merchant, id string) table.Key {
	return table.Single("case", string(merchant), id)
}

func statusList(merchant payment.Merchant, status payment.CaseStatus) string {
	return table.Join("cases", string(merchant), string(status))
}

// Stored is how cases are stored.
var Stored = engine.Kind[payment.Case]{Formats: engine.Formats{{"currency", "about"}}, Place: func(c *payment.Case) table.Item {
	return table.Item{Key: Key(c.Merchant, c.ID), List: table.Position{Partition: statusList(c.Merchant, c.Status()), Sort: table.ByTime(c.OpenedAt, c.ID)}}
}}

// WithStatus is the query of a merchant's cases, newest first. It can lag.
func WithStatus(merchant payment.Merchant, statuses ...payment.CaseStatus) table.Query {
	query := table.Query{Index: table.List, Descending: true, Limit: math.MaxInt}
	for _, status := range statuses {
		query.Partitions = append(query.Partitions, statusList(merchant, status))
	}
	return query
}

// CountOpen can lag.
func CountOpen(ctx context.Context, store table.Store, merchant payment.Merchant) (int, error) {
	open, err := engine.Collect(ctx, store, WithStatus(merchant, payment.CaseOpen))
	return len(open), err
}

// Filter narrows the list of cases. Empty fields match all.
type Filter struct {
	Status  payment.CaseStatus
	OrderNo string
}

// List lists cases, newest first. By order the list is exact.
func (s *Cases) List(ctx context.Context, caller access.Caller, filter Filter, request engine.PageRequest) (list wire.List[wire.Case], _ error) {
	statuses := []payment.CaseStatus{payment.CaseOpen, payment.CaseResolved}
	switch err := caller.Require(access.Staff); {
	case err != nil:
		return list, err
	case slices.Contains(statuses, filter.Status):
		statuses = []payment.CaseStatus{filter.Status}
	case filter.Status != "":
		return list, payment.InvalidField("status", "must be OPEN or RESOLVED")
	}
	if filter.OrderNo != "" {
		return s.listOfOrder(ctx, caller.Merchant, filter.OrderNo, statuses, request)
	}
	page, err := engine.List(ctx, s.Engine.Store, WithStatus(caller.Merchant, statuses...), request, Stored.Decode)
	if err != nil {
		return list, err
	}
	shown, err := s.show(ctx, caller.Merchant, page.Items...)
	return wire.ListOf(shown, page.Next), err
}

func (s *Cases) listOfOrder(ctx context.Context, merchant payment.Merchant, orderNo string, statuses []payment.CaseStatus, request engine.PageRequest) (list wire.List[wire.Case], _ error) {
	order, err := s.GetOrder(ctx, merchant, orderNo)
	if err != nil && !payment.IsKind(err, payment.NotFound) {
		return list, err
	}
	var shown []wire.Case
	reached := request.Cursor == ""
	for _, c := range slices.Backward(order.Cases) {
		if reached = reached || c.ID == request.Cursor; !reached || !slices.Contains(statuses, c.Status()) {
			continue
		}
		if len(shown) == request.Limit {
			return wire.ListOf(shown, c.ID), nil
		}
		shown = append(shown, wire.CaseOf(&order, &c))
	}
	if !reached {
		return list, engine.ErrBadCursor
	}
	return wire.ListOf(shown, ""), nil
}

// show reads the cases' orders in one batch. An order says what can be done with its case, and how its refund stands.
func (s *Cases) show(ctx context.Context, merchant payment.Merchant, cases ...payment.Case) ([]wire.Case, error) {
	var orderNos []string
	for _, c := range cases {
		if c.OrderNo != "" {
			orderNos = append(orderNos, c.OrderNo)
		}
	}
	orders, err := s.GetOrders(ctx, merchant, orderNos)
	shown := make([]wire.Case, len(cases))
	for i, c := range cases {
		switch order := orders[c.OrderNo]; {
		case c.OrderNo == "":
			shown[i] = s.showStandalone(&c)
		case order == nil:
			err = cmp.Or(err, error(payment.Missing("order", c.OrderNo)))
		default:
			shown[i] = wire.CaseOf(order, &c)
		}
	}
	return shown, err
}

func (s *Cases) get(ctx context.Context, merchant payment.Merchant, id string) (payment.Case, error) {
	c, err := Stored.Get(ctx, s.Engine.Store, Key(merchant, id))
	return c, engine.Missing(err, "case", id)
}

// Get shows one case.
func (s *Cases) Get(ctx context.Context, caller access.Caller, id string) (shown wire.Case, _ error) {
	if err := caller.Require(access.Staff); err != nil {
		return shown, err
	}
	c, err := s.get(ctx, caller.Merchant, id)
	if err != nil {
		return shown, err
	}
	one, err := s.show(ctx, caller.Merchant, c)
	return one[0], err
}

// Resolve carries out a person's decision once, however often and from however many places it is sent.
func (s *Cases) Resolve(ctx context.Context, caller access.Caller, command payment.ResolveCase) (shown wire.Case, _ error) {
	if err := caller.Require(access.Operators); err != nil {
		return shown, err
	}
	err := access.Audit(ctx, s.Engine, caller, command.Action(), command.ID+" "+string(command.Choice), func() error {
		c, err := s.get(ctx, caller.Merchant, command.ID)
		if err != nil {
			return err
		}
		if c.OrderNo == "" {
			shown, err = s.resolveStandalone(ctx, caller, command)
			return err
		}
		order, err := s.ResolveOfOrder(ctx, caller, c.OrderNo, command)
		if err == nil {
			shown = wire.CaseOf(&order, order.Case(c.ID))
		}
		return err
	})
	return shown, err
}
