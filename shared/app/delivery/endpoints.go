package delivery

import (
	"context"
	"encoding/json"
	"errors"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
	"daozhang/shared/wire"
)

// current is the destinations for a person who may just have changed them. A secret that is still empty has none.
func (d *Dispatcher) current(ctx context.Context, merchant payment.Merchant) ([]Destination, error) {
	all, err := d.Destinations.Current(ctx, merchant)
	if err = engine.Ignore(err, cached.ErrNotConfigured); errors.Is(err, cached.ErrUnusable) {
		d.Engine.Log.ErrorContext(ctx, "request refused, since the destinations cannot be read", telemetry.Error(err))
		return nil, &payment.Error{Kind: payment.Unavailable, Code: "not_configured", Message: "this stack's WebhooksSecret is not valid; its log says why"}
	}
	return all, err
}

// Test sends an endpoint one signed event that says nothing, and waits for the answer. It is not tried again,
// and counts towards no alarm and no health. An endpoint that refuses it is a result, and no error.
func (d *Dispatcher) Test(ctx context.Context, caller access.Caller, name string) (result wire.EndpointTest, _ error) {
	all, err := d.current(ctx, caller.Merchant)
	if err != nil {
		return result, err
	}
	to, found := destinationNamed(all, name)
	if !found || to.Host == "" {
		return result, payment.Missing("webhook endpoint", name)
	}
	err = access.Audit(ctx, d.Engine, caller, "endpoint.tested", name, func() error {
		began := d.Engine.Now()
		event := wire.RawEvent{ID: "evt_test_" + d.Engine.NewID(), Type: wire.EventTest, Timestamp: began, Merchant: caller.Merchant, Data: json.RawMessage("{}")}
		answer := to.Sender.Send(ctx, event)
		result = wire.EndpointTest{EventID: event.ID, Delivered: answer.delivered(), Attempt: wire.Attempt(answer.attempt(began, d.Engine.Now().Sub(began)))}
		return nil
	})
	return result, err
}
