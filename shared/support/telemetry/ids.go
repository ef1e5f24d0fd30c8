package telemetry

import (
	"cmp"
	"context"
)

// IDs say which work a log line belongs to. They are stored with every task, so the request and trace
// that began a payment's journey are still on the line that reports its webhook.
type IDs struct {
	Request      string `json:"request,omitzero"`
	Trace        string `json:"trace,omitzero"`
	Order        string `json:"order,omitzero"`
	Trade        string `json:"trade,omitzero"`
	Transaction  string `json:"transaction,omitzero"`
	Subscription string `json:"subscription,omitzero"`
	// Traceparent is the one that the merchant gave with the order. Trace is X-Ray's.
	Traceparent Traceparent `json:"traceparent,omitzero"`
	Merchant    string      `json:"-"`
	Task        string      `json:"-"`
	Invocation  string      `json:"-"`
}

type idsKey struct{}

// From returns the ids that ctx carries.
func From(ctx context.Context) IDs {
	ids, _ := ctx.Value(idsKey{}).(IDs)
	return ids
}

// With returns a context whose ids are those of ctx, overlaid with the ones set in more.
func With(ctx context.Context, more IDs) context.Context {
	ids := From(ctx)
	return context.WithValue(ctx, idsKey{}, IDs{
		Request:      cmp.Or(more.Request, ids.Request),
		Trace:        cmp.Or(more.Trace, ids.Trace),
		Order:        cmp.Or(more.Order, ids.Order),
		Trade:        cmp.Or(more.Trade, ids.Trade),
		Transaction:  cmp.Or(more.Transaction, ids.Transaction),
		Subscription: cmp.Or(more.Subscription, ids.Subscription),
		Traceparent:  cmp.Or(more.Traceparent, ids.Traceparent),
		Merchant:     cmp.Or(more.Merchant, ids.Merchant),
		Task:         cmp.Or(more.Task, ids.Task),
		Invocation:   cmp.Or(more.Invocation, ids.Invocation),
	})
}
