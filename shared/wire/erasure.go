package wire

import (
	"encoding/json"
	"time"

	"daozhang/shared/rules/payment"
)

// ErasureStatus is where an erasure stands.
type ErasureStatus string

// The statuses of an erasure.
const (
	ErasureRunning  ErasureStatus = "RUNNING"
	ErasureFinished ErasureStatus = "FINISHED"
)

// Erasure is the work of erasing one person. It does not say who.
type Erasure struct {
	ID     string        `json:"id"`
	Status ErasureStatus `json:"status"`
	// Orders counts those that are erased so far. A run that dies leaves its own uncounted.
	Orders      int           `json:"orders"`
	RequestedBy payment.Actor `json:"requested_by"`
	RequestedAt time.Time     `json:"requested_at"`
	FinishedAt  time.Time     `json:"finished_at,omitzero"`
}

// Erase does to a recorded event's order what payment.Erase does to the order itself.
func (o *Order) Erase(at time.Time) {
	o.ErasedAt, o.UserID, o.Metadata, o.ReturnURL, o.ChannelOptions, o.Reference = at, "", json.RawMessage("{}"), "", nil, ""
	for i := range o.Payments {
		p := &o.Payments[i]
		p.OpenID, p.Attach, p.CodeURL, p.H5URL, p.ClientParams, p.HandleExpires = "", "", "", "", nil, time.Time{}
		if p.Failure != "" {
			p.Failure = payment.ErasedText
		}
	}
	for i := range o.Refunds {
		o.Refunds[i].Reason = ""
	}
}

// Erase is Order.Erase for the rest of an event.
func (d *EventData) Erase() {
	if d.Refund != nil {
		d.Refund.Reason = ""
	}
	if d.Case != nil && d.Case.Action.NoteByPerson() {
		d.Case.Note = ""
	}
	if s := d.Subscription; s != nil {
		s.UserID, s.Metadata, s.ReturnURL = "", json.RawMessage("{}"), ""
	}
	if d.Invoice != nil && d.Invoice.ChargeFailure != "" {
		d.Invoice.ChargeFailure = payment.ErasedText
	}
	if d.Payment != nil {
		d.Payment.OpenID, d.Payment.Attach = "", ""
	}
}
