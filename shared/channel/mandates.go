package channel

import (
	"context"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// Mandates is one merchant's mandates at one channel. A call that reaches for the network fails with an *Error.
//
// A charge is a payment of the method "<channel>.mandate", and goes through Client. Create makes it, and is repeated while its
// outcome is unknown. It is Refused only if no money can have moved. A query reports a declined charge as Closed.
type Mandates interface {
	// MandateRules calls nobody. It returns a *payment.Error of kind Invalid, with a whole sentence as its message,
	// if the channel or this account cannot carry terms.
	MandateRules(ctx context.Context, terms billing.MandateTerms) (billing.ChannelRules, error)
	// SignURL is where the buyer signs.
	SignURL(ctx context.Context, m *billing.Mandate, signer Signer) (string, error)
	QueryMandate(ctx context.Context, m *billing.Mandate) (billing.MandateReport, error)
	// EndMandate asks for a mandate to be ended. Its success proves nothing: only a query does.
	EndMandate(ctx context.Context, m *billing.Mandate) error
	// AnnounceCharge readies the channel for a renewal, if the mandate's rules ask for that. A repeat is harmless.
	AnnounceCharge(ctx context.Context, m *billing.Mandate, renewal Renewal) error
}

// Signer is the buyer who is about to sign.
type Signer struct {
	// InWallet means that the page at the URL will be opened in the channel's own app, perhaps from a QR code.
	InWallet bool
	IP       string
	// ReturnURL is where to send them afterwards.
	ReturnURL string
}

// Renewal is a charge that is to come.
type Renewal struct {
	Amount payment.Fen
	// Due is the first day of the period that it pays for.
	FirstTry, Due payment.Date
}
