package httpapi

import (
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"daozhang/shared/app/credits"
	"daozhang/shared/app/usage"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (s *Server) mountUsage(r router) {
	route(r, "POST /v1/usage", s.reportUsage)
	route(r, "GET /v1/subscriptions/{subscription_no}/usage", s.usageSoFar)
	route(r, "GET /v1/invoices/{id}/usage", paged(usage.MaxBatch, s.usageOfInvoice), "meter", "limit", "cursor")
	route(r, "GET /v1/credits/{user_id}", s.getCredits)
	route(r, "GET /v1/credits/{user_id}/entries", paged(maxLimit, s.listCredits), "limit", "cursor")
	for _, kind := range []billing.EntryKind{billing.Grant, billing.Spend, billing.Settle} {
		route(r, "POST /v1/credits/{user_id}/"+string(kind), s.moveCredits(kind))
	}
}

// maxUsageBytes is a full batch of the largest events, with room for spacing.
const maxUsageBytes = 1 << 20

type usageBatch wire.ReportUsage[jsontext.Value]

func (s *Server) reportUsage(c call, body usageBatch) (wire.UsageReceipt, error) {
	if body.Events == nil || len(body.Events) > usage.MaxBatch {
		return wire.UsageReceipt{}, c.refuse(payment.InvalidField("events", "must be a list of at most %d events", usage.MaxBatch))
	}
	batch := make([]usage.Incoming, len(body.Events))
	for i, raw := range body.Events {
		batch[i] = readUsage(raw)
	}
	return s.App.Usage.Accept(c.Context(), c.Caller, batch)
}

func readUsage(raw jsontext.Value) usage.Incoming {
	var event wire.UsageEvent
	err := decodeObject(raw, &event)
	refusal, _ := errors.AsType[*payment.Error](err)
	switch {
	case raw.Kind() != '{':
		err = payment.InvalidField("events", "must each be an object")
	case err == nil && event.Quantity == nil || refusal != nil && refusal.Field == "quantity":
		err = billing.InvalidQuantity()
	case err == nil:
		return usage.Incoming{Event: billing.UsageEvent{
			ID: event.ID, SubscriptionNo: event.SubscriptionNo, Meter: event.Meter, Quantity: *event.Quantity, At: event.At.UTC(), Reference: event.Reference,
		}}
	}
	var named struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(raw, &named) // an event with no id that can be read is known by its index
	return usage.Incoming{Event: billing.UsageEvent{ID: named.ID}, Refusal: err}
}

func (s *Server) usageSoFar(c call, _ none) (wire.Usage, error) {
	subscription, err := s.App.Subscriptions.Get(c.Context(), c.Merchant, c.subscriptionNo())
	if err != nil {
		return wire.Usage{}, err
	}
	return s.App.Usage.SoFar(c.Context(), &subscription)
}

func (s *Server) usageOfInvoice(c call, page engine.PageRequest) (list wire.List[wire.UsageEvent], _ error) {
	invoice, err := s.App.Subscriptions.Invoice(c.Context(), c.Merchant, c.PathValue("id"))
	if err != nil {
		return list, err
	}
	return s.App.Usage.Behind(c.Context(), &invoice, c.param("meter"), page)
}

func (s *Server) getCredits(c call, _ none) (wire.Credits, error) {
	return s.App.Credits.Balance(c.Context(), c.Merchant, c.PathValue("user_id"))
}

func (s *Server) listCredits(c call, page engine.PageRequest) (wire.List[wire.CreditEntry], error) {
	return s.App.Credits.List(c.Context(), c.Merchant, c.PathValue("user_id"), page)
}

func (s *Server) moveCredits(kind billing.EntryKind) func(call, wire.MoveCredits) (wire.Credits, error) {
	return func(c call, body wire.MoveCredits) (wire.Credits, error) {
		if body.Amount == nil {
			return wire.Credits{}, c.refuse(payment.InvalidField("amount", "is required"))
		}
		return s.App.Credits.Move(c.Context(), c.Caller, credits.Move{Kind: kind, UserID: c.PathValue("user_id"), ID: body.ID, Reference: body.Reference, Amount: *body.Amount})
	}
}
