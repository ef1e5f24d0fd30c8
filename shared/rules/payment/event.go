package payment

// EventType names what the merchant is told.
type EventType string

// The events that merchants can subscribe to.
const (
	EventOrderPaid       EventType = "order.paid"
	EventOrderClosed     EventType = "order.closed"
	EventRefundSucceeded EventType = "refund.succeeded"
	EventRefundFailed    EventType = "refund.failed"
	EventPaymentReceived EventType = "payment.received"
	EventRefundReceived  EventType = "refund.received"
	EventCaseOpened      EventType = "case.opened"
	EventCaseResolved    EventType = "case.resolved"
	EventReconciled      EventType = "reconciliation.finished"

	EventSubscriptionActivated EventType = "subscription.activated"
	EventRenewalUpcoming       EventType = "subscription.renewal_upcoming"
	EventSubscriptionPastDue   EventType = "subscription.past_due"
	EventSubscriptionPaused    EventType = "subscription.paused"
	EventSubscriptionResumed   EventType = "subscription.resumed"
	EventSubscriptionChanged   EventType = "subscription.changed"
	EventSubscriptionCanceled  EventType = "subscription.canceled"
	EventInvoiceOpened         EventType = "invoice.opened"
	EventInvoicePaid           EventType = "invoice.paid"
	EventInvoicePaymentFailed  EventType = "invoice.payment_failed"
	EventInvoiceVoided         EventType = "invoice.voided"
)

// EventTypes lists every EventType.
var EventTypes = []EventType{
	EventOrderPaid, EventOrderClosed, EventRefundSucceeded, EventRefundFailed, EventPaymentReceived,
	EventRefundReceived, EventCaseOpened, EventCaseResolved, EventReconciled,
	EventSubscriptionActivated, EventRenewalUpcoming, EventSubscriptionPastDue, EventSubscriptionPaused, EventSubscriptionResumed,
	EventSubscriptionChanged, EventSubscriptionCanceled, EventInvoiceOpened, EventInvoicePaid, EventInvoicePaymentFailed, EventInvoiceVoided,
}

// Event is news about an order. Refund and Case are set for the types that concern one.
type Event struct {
	Type   EventType
	Refund *Refund
	Case   *Case
}
