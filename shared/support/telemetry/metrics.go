package telemetry

// Metric is the name of a CloudWatch metric. docs/runbook.md explains each.
type Metric string

// Notifications that were accepted.
const (
	NotificationsReceived  Metric = "NotificationsReceived"
	NotificationsDuplicate Metric = "NotificationsDuplicate"
	NotificationsUnhandled Metric = "NotificationsUnhandled"
)

// Notifications that were refused, by cause.
const (
	NotifyTooLarge         Metric = "NotifyTooLarge"
	NotifyMissingSignature Metric = "NotifyMissingSignature"
	NotifyProbe            Metric = "NotifyProbe"
	NotifyStaleTime        Metric = "NotifyStaleTime"
	NotifyUnknownSerial    Metric = "NotifyUnknownSerial"
	NotifyBadSignature     Metric = "NotifyBadSignature"
	NotifyBadJSON          Metric = "NotifyBadJSON"
	NotifyBadXML           Metric = "NotifyBadXML"
	NotifyV2Refund         Metric = "NotifyV2Refund"
	NotifyBadForm          Metric = "NotifyBadForm"
	NotifyBadBase64        Metric = "NotifyBadBase64"
	NotifyNoResource       Metric = "NotifyNoResource"
	NotifyBadNonce         Metric = "NotifyBadNonce"
	NotifyWrongKey         Metric = "NotifyWrongKey"
	NotifyOtherMerchant    Metric = "NotifyOtherMerchant"
	NotifyNotSetUp         Metric = "NotifyNotSetUp"
	NotifyKeysUnavailable  Metric = "NotifyKeysUnavailable"
	NotifyStoreFailed      Metric = "NotifyStoreFailed"
)

// Orders and money.
const (
	OrdersCreated      Metric = "OrdersCreated"
	OrdersPaid         Metric = "OrdersPaid"
	OrdersClosed       Metric = "OrdersClosed"
	FulfilledUnpaid    Metric = "FulfilledUnpaid"
	PaymentsUnclaimed  Metric = "PaymentsUnclaimed"
	PaymentsUncredited Metric = "PaymentsUncredited"
	PaymentsRecovered  Metric = "PaymentsRecovered"
	RefundsSucceeded   Metric = "RefundsSucceeded"
	RefundsFailed      Metric = "RefundsFailed"
	CasesOpened        Metric = "CasesOpened"
	CasesResolved      Metric = "CasesResolved"
	CasesOpen          Metric = "CasesOpen"
	FactLag            Metric = "FactLag"
)

// The API, the channel and deliveries.
const (
	APIRequests         Metric = "ApiRequests"
	APIErrors           Metric = "ApiErrors"
	APILatency          Metric = "ApiLatency"
	CreateRequests      Metric = "CreateRequests"
	CreateErrors        Metric = "CreateErrors"
	CreateLatency       Metric = "CreateLatency"
	ChannelCalls        Metric = "ChannelCalls"
	ChannelErrors       Metric = "ChannelErrors"
	ChannelLatency      Metric = "ChannelLatency"
	Queries             Metric = "Queries"
	QueryErrors         Metric = "QueryErrors"
	ChecksSkipped       Metric = "ChecksSkipped"
	CertificateFailures Metric = "CertificateFailures"
	CertificateDaysLeft Metric = "CertificateDaysLeft"
	DeliveriesSucceeded Metric = "DeliveriesSucceeded"
	DeliveriesFailed    Metric = "DeliveriesFailed"
	DeliveriesWaiting   Metric = "DeliveriesWaiting"
	DeliveryLatency     Metric = "DeliveryLatency"
)

// Reconciliation.
const (
	DaysReconciled        Metric = "DaysReconciled"
	DaysUnreconciled      Metric = "DaysUnreconciled"
	DifferencesRepaired   Metric = "DifferencesRepaired"
	DifferencesUnresolved Metric = "DifferencesUnresolved"
	ReconcileFailures     Metric = "ReconcileFailures"
	ReconcileBacklog      Metric = "ReconcileBacklog"
)

// The machinery.
const (
	TaskFailures    Metric = "TaskFailures"
	TasksTakenOver  Metric = "TasksTakenOver"
	WakeFailures    Metric = "WakeFailures"
	DeadLetters     Metric = "DeadLetters"
	DeadLettersOpen Metric = "DeadLettersOpen"
	StreamFailures  Metric = "StreamFailures"
	RereadFailures  Metric = "RereadFailures"
	Sweeps          Metric = "Sweeps"
	InboxBacklog    Metric = "InboxBacklog"
	RetryBacklog    Metric = "RetryBacklog"
	ChannelBacklog  Metric = "ChannelBacklog"
	DeliveryBacklog Metric = "DeliveryBacklog"
	UsageAccepted   Metric = "UsageAccepted"
	UsageRejected   Metric = "UsageRejected"
	RenewalsOverdue Metric = "RenewalsOverdue"
	// RenewalsWaiting counts the steps of charges that a channel did not answer.
	RenewalsWaiting Metric = "RenewalsWaiting"
)
