package delivery

import (
	"context"
	"encoding/json"
	"fmt"

	"daozhang/shared/app/access"
	"daozhang/shared/app/history"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	deliveriesPerRead = 100
	// maxReplaced keeps a resend's task small, however often its event was resent in vain.
	maxReplaced = 100
)

// Resend queues an event again under its own id: for one endpoint, or for all that want it now.
// It refuses if no endpoint would get it.
func (d *Dispatcher) Resend(ctx context.Context, caller access.Caller, id string, request wire.Resend) (wire.RawEvent, error) {
	event, err := history.GetEvent(ctx, d.Engine.Store, caller.Merchant, id)
	if err != nil {
		return event, err
	}
	return event, access.Audit(ctx, d.Engine, caller, "event.resent", id, func() error { return d.queueResend(ctx, caller, &event, request) })
}

func (d *Dispatcher) queueResend(ctx context.Context, caller access.Caller, event *wire.RawEvent, request wire.Resend) error {
	endpoints, err := d.recipients(ctx, event, request)
	if err != nil {
		return err
	}
	key, _ := history.ParseEventID(event.ID)
	failing, err := d.failingDeliveries(ctx, key)
	if err != nil {
		return err
	}
	var about struct {
		Order struct {
			No string `json:"order_no"`
		} `json:"order"`
	}
	_ = json.Unmarshal(event.Data, &about) // it only labels the logs and the trace
	if about.Order.No != "" {
		order, err := orders.Get(ctx, d.Engine.Store, caller.Merchant, about.Order.No)
		if err != nil {
			return err
		}
		ctx = order.Label(ctx)
	}
	var deliveries []history.Delivery
	for _, endpoint := range endpoints {
		deliveries = append(deliveries, history.Delivery{Event: key, Endpoint: endpoint, Resend: "r" + d.Engine.NewID(), ResentBy: caller.Actor, Replaces: failing[endpoint]})
	}
	return d.start(ctx, caller.Merchant, deliveries)
}

// recipients names the endpoints here and now, so that the dispatcher's older list cannot leave one out.
func (d *Dispatcher) recipients(ctx context.Context, event *wire.RawEvent, request wire.Resend) ([]string, error) {
	all, err := d.current(ctx, event.Merchant)
	if err != nil {
		return nil, err
	}
	refusal := fmt.Sprintf("no endpoint wants %s events", event.Type)
	if request.Endpoint != "" {
		to, found := destinationNamed(all, request.Endpoint)
		if !found {
			return nil, payment.InvalidField("endpoint", "must be the name of an endpoint, and there is none named %.64q", request.Endpoint)
		}
		if !request.OnlyIfWanted {
			return []string{to.Name}, nil
		}
		all, refusal = []Destination{to}, fmt.Sprintf("%s does not want %s events", to.Name, event.Type)
	}
	names := wanting(all, event.Type)
	if len(names) == 0 {
		return nil, &payment.Error{Kind: payment.Conflict, Code: "no_endpoint", Message: refusal}
	}
	return names, nil
}

// failingDeliveries are, by endpoint, an event's deliveries that are dead letters or may yet become so.
func (d *Dispatcher) failingDeliveries(ctx context.Context, event history.EventKey) (map[string][]engine.TaskID, error) {
	failing := map[string][]engine.TaskID{}
	for request := (engine.PageRequest{Limit: deliveriesPerRead}); ; {
		page, err := engine.List(ctx, d.Engine.Store, ofStream(event.Stream), request, engine.DecodeTask)
		if err != nil {
			return nil, fmt.Errorf("read the deliveries of %s: %w", event.ID(), err)
		}
		for _, listed := range page.Items {
			task := listed.(*history.DeliveryTask)
			to := task.Delivery.Endpoint
			if task.Delivery.Event == event && (task.Dead != nil || !task.Due.IsZero()) && len(failing[to]) < maxReplaced {
				failing[to] = append(failing[to], task.ID)
			}
		}
		if request.Cursor = page.Next; page.Next == "" {
			return failing, nil
		}
	}
}

// endReplaced takes the dead letters that a resend has made good off the list. They then count as delivered.
func (d *Dispatcher) endReplaced(ctx context.Context, resend *history.DeliveryTask) error {
	for _, id := range resend.Delivery.Replaces {
		err := d.Engine.UpdateTask(ctx, id, func(task engine.AnyTask) (bool, error) {
			dead := task.State().Dead != nil
			task.State().End()
			return dead, nil
		})
		if err != nil {
			return fmt.Errorf("end dead letter %s: %w", id, err)
		}
	}
	return nil
}
