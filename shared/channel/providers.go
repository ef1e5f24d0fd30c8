package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/telemetry"
)

// Provider is one channel, for every merchant.
type Provider struct {
	// For returns the same Client each time. If the merchant has no account there, its calls fail with BadCredentials.
	For func(payment.Merchant) Client
	// Mandates is nil for a channel that has none.
	Mandates func(payment.Merchant) Mandates
	// Merchants lists those that have an account.
	Merchants func(context.Context) ([]payment.Merchant, error)
}

// Providers are the channels that the product speaks.
type Providers map[payment.Channel]Provider

// Names lists the channels, sorted.
func (p Providers) Names() []payment.Channel { return slices.Sorted(maps.Keys(p)) }

// Of lists the channels at which merchant has an account. Along with an error it returns those that are known.
func (p Providers) Of(ctx context.Context, merchant payment.Merchant) (names []payment.Channel, err error) {
	err = p.Each(ctx, func(holder payment.Merchant, name payment.Channel) error {
		if holder == merchant {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// Each visits every account. One's failure stops no other.
func (p Providers) Each(ctx context.Context, visit func(payment.Merchant, payment.Channel) error) (all error) {
	for _, name := range p.Names() {
		merchants, err := p[name].Merchants(ctx)
		all = errors.Join(all, err)
		for _, merchant := range merchants {
			if err := visit(merchant, name); err != nil {
				all = errors.Join(all, fmt.Errorf("%s at %s: %w", merchant, name, err))
			}
		}
	}
	return all
}

// Client is a merchant's account at the named channel.
func (p Providers) Client(merchant payment.Merchant, name payment.Channel) (Client, error) {
	if provider, known := p[name]; known {
		return provider.For(merchant), nil
	}
	return nil, fmt.Errorf("there is no channel %q", name)
}

// ClientOf returns the account under which a payment's trade was made, whichever merchant has that now.
func (p Providers) ClientOf(ctx context.Context, merchant payment.Merchant, made *payment.Payment) (Client, error) {
	follow := func(holder payment.Merchant) (Client, error) {
		own, err := p.Client(holder, made.Trade.Channel)
		if err != nil {
			return nil, err
		}
		if other, err := own.Follow(ctx, made.Intent); other != nil || err != nil {
			return other, err
		}
		return own, nil
	}
	client, err := follow(merchant)
	if errors.Is(err, ErrAccountReplaced) {
		others, _ := p[made.Trade.Channel].Merchants(ctx) // the settings have just been read
		for _, holder := range others {
			if client, failed := follow(holder); failed == nil {
				return client, nil
			}
		}
	}
	return client, err
}

// Metered counts a channel's trade queries apart from its other calls, since they are what finds a payment
// whose notification was lost.
type Metered struct {
	Client
	Log *slog.Logger
}

// Query implements Client. "No such trade" is an answer like any other.
func (m Metered) Query(ctx context.Context, tradeNo string) (TradeReport, error) {
	report, err := m.Client.Query(ctx, tradeNo)
	attrs := []slog.Attr{telemetry.Queries.Count()}
	if err != nil && KindOf(err) != NotFound {
		attrs = append(attrs, telemetry.QueryErrors.Count())
	}
	m.Log.LogAttrs(ctx, slog.LevelInfo, "trade queried", attrs...)
	return report, err
}

// CheckImport implements ImportChecker, which embedding the Client alone would hide.
func (m Metered) CheckImport(ctx context.Context, tradeNo string) error {
	if checker, checks := m.Client.(ImportChecker); checks {
		return checker.CheckImport(ctx, tradeNo)
	}
	return nil
}
