package app

import (
	"context"
	"errors"
	"strings"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const searchedSubscriptionsOfUser = 50

// Search adds to what Orders.Search finds the subscription or the invoice that text names, and a user's subscriptions and credits.
func (a *App) Search(ctx context.Context, merchant payment.Merchant, text string) (wire.Found, error) {
	// A number copied out of a bill brings its backtick along.
	text = strings.TrimPrefix(strings.TrimSpace(text), "`")
	found, err := a.Orders.Search(ctx, merchant, text)
	if err != nil {
		return found, err
	}
	named, namedErr := a.Subscriptions.Get(ctx, merchant, text)
	if namedErr == nil && named.UserID != text {
		found.Subscriptions = append(found.Subscriptions, wire.SubscriptionOf(&named))
	}
	invoice, invoiceErr := a.Subscriptions.Invoice(ctx, merchant, text)
	if invoiceErr == nil {
		found.Invoices = append(found.Invoices, wire.InvoiceOf(&invoice))
	}
	if err = errors.Join(unlessMissing(namedErr), unlessMissing(invoiceErr)); err != nil || payment.ValidateUserID(text) != nil {
		return found, err
	}
	ofUser, userErr := a.Subscriptions.List(ctx, merchant, subscriptions.Filter{UserID: text}, engine.PageRequest{Limit: searchedSubscriptionsOfUser})
	found.Subscriptions = append(found.Subscriptions, ofUser.Data...)
	latest, creditsErr := a.Credits.List(ctx, merchant, text, engine.PageRequest{Limit: 1})
	if len(latest.Data) > 0 {
		found.Credits = &wire.Credits{UserID: text, Balance: latest.Data[0].Balance}
	}
	return found, errors.Join(userErr, creditsErr)
}

func unlessMissing(err error) error {
	if payment.IsKind(err, payment.NotFound) {
		return nil
	}
	return err
}
