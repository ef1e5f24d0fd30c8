package subscriptions

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// Key is where the subscription with that ID is stored.
func Key(id string) table.Key { return table.Single("subscription", id) }

func statusList(merchant payment.Merchant, status billing.Status) string {
	return table.Join("subscriptions", string(merchant), string(status))
}

func userList(merchant payment.Merchant, userID string) string {
	return table.Join("subscriber", string(merchant), userID)
}

// Stored is how a subscription is stored. Its work is a task of its own, so its place in the due index is free for its user's list.
var Stored = engine.Kind[billing.Subscription]{Place: func(s *billing.Subscription) table.Item {
	byAge := table.ByTime(s.CreatedAt, s.ID)
	it := table.Item{Key: Key(s.ID), List: table.Position{Partition: statusList(s.Merchant, s.Status()), Sort: byAge, ShardBy: s.ID}}
	if s.UserID != "" {
		it.Due = table.Position{Partition: userList(s.Merchant, s.UserID), Sort: byAge}
	}
	return it
}}

// InvoiceKey is where an invoice is stored.
func InvoiceKey(key billing.InvoiceKey) table.Key {
	return table.Key{Partition: table.Join("invoice", key.Subscription), Sort: fmt.Sprintf("%010d", key.Number)}
}

func invoiceList(merchant payment.Merchant, status billing.InvoiceStatus) string {
	return table.Join("invoices", string(merchant), string(status))
}

// Invoices is how invoices are stored. Each is written along with its subscription, whose version guards it.
var Invoices = engine.Kind[billing.Invoice]{Place: func(i *billing.Invoice) table.Item {
	key := InvoiceKey(i.InvoiceKey)
	return table.Item{Key: key, List: table.Position{Partition: invoiceList(i.Merchant, i.Status), Sort: table.ByTime(i.IssuedAt, i.Subscription, key.Sort), ShardBy: i.Subscription}}
}}

func isMissing(err error) bool { return errors.Is(err, table.ErrNotFound) }

// Get reads a subscription, or says that there is none.
func (s *Subscriptions) Get(ctx context.Context, merchant payment.Merchant, subscriptionNo string) (billing.Subscription, error) {
	found, err := Stored.Get(ctx, s.Engine.Store, Key(billing.Locator(merchant, subscriptionNo)))
	return found, engine.Missing(err, "subscription", subscriptionNo)
}

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// ByToken reads the subscription behind a buyer's page.
func (s *Subscriptions) ByToken(ctx context.Context, token string) (billing.Subscription, error) {
	found, err := Stored.Get(ctx, s.Engine.Store, Key(token[:min(len(token), payment.IDLength)]))
	if err == nil && !sameSecret(found.Token, token) {
		found, err = billing.Subscription{}, table.ErrNotFound
	}
	return found, engine.Missing(err, "subscription page", "")
}

func (s *Subscriptions) invoiceIf(ctx context.Context, id string, allowed func(*billing.Invoice) bool) (found billing.Invoice, _ error) {
	key, wellFormed := billing.ParseInvoiceID(id)
	if !wellFormed {
		return found, payment.Missing("invoice", id)
	}
	found, err := Invoices.Get(ctx, s.Engine.Store, InvoiceKey(key))
	if err == nil && !allowed(&found) {
		found, err = billing.Invoice{}, table.ErrNotFound
	}
	return found, engine.Missing(err, "invoice", id)
}

// Invoice reads an invoice, or says that there is none.
func (s *Subscriptions) Invoice(ctx context.Context, merchant payment.Merchant, id string) (billing.Invoice, error) {
	return s.invoiceIf(ctx, id, func(i *billing.Invoice) bool { return i.Merchant == merchant })
}

// InvoiceByToken reads the invoice behind a pay link.
func (s *Subscriptions) InvoiceByToken(ctx context.Context, token string) (billing.Invoice, error) {
	id, _, _ := strings.Cut(token, "-")
	return s.invoiceIf(ctx, id, func(i *billing.Invoice) bool {
		_, own, _ := strings.Cut(i.PayURL, billing.InvoicePath)
		return sameSecret(own, token)
	})
}

// load reads an invoice after its subscription, so that the subscription's version covers both.
func load(ctx context.Context, tx *engine.Tx, key billing.InvoiceKey) (billing.Subscription, billing.Invoice, error) {
	subscription, err := Stored.Load(ctx, tx, Key(key.Subscription))
	if open := subscription.OpenInvoice(key.Number); open != nil {
		return subscription, *open, err
	}
	invoice, invoiceErr := Invoices.Get(ctx, tx.Engine.Store, InvoiceKey(key))
	return subscription, invoice, errors.Join(err, invoiceErr)
}
