package wiring

import (
	"context"
	"strconv"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

// Ration gives each merchant allowances of its own at each channel. It is for the API, which has as many environments
// as its callers ask for. A queue bounds those of any other function.
func (p Parts) Ration(providers channel.Providers, perSecond int) {
	for name, provider := range providers {
		providers[name] = channel.Provider{Merchants: provider.Merchants, Mandates: provider.Mandates, For: cached.PerKey(func(merchant payment.Merchant) channel.Client {
			allowance := func(purpose string) *channel.Allowance {
				return &channel.Allowance{PerSecond: perSecond, Log: p.Log, Tally: func(ctx context.Context, second time.Time, shard int) (int, error) {
					key := table.Single("calls", string(merchant), string(name), purpose, strconv.FormatInt(second.Unix(), 10), strconv.Itoa(shard))
					return p.Store.Count(ctx, key, second.Add(time.Minute))
				}}
			}
			return rationedChannel{provider.For(merchant), allowance("create"), allowance("query")}
		})}
	}
}

// rationedChannel limits the calls that a request can cause. Queries are counted apart, so that a loop of syncs stops no payment.
type rationedChannel struct {
	channel.Client
	creates, queries *channel.Allowance
}

func (c rationedChannel) Create(ctx context.Context, order *payment.Order, p *payment.Payment) (channel.Created, error) {
	if err := c.creates.Spend(ctx); err != nil {
		return channel.Created{}, err
	}
	return c.Client.Create(ctx, order, p)
}

func (c rationedChannel) Query(ctx context.Context, tradeNo string) (channel.TradeReport, error) {
	if err := c.queries.Spend(ctx); err != nil {
		return channel.TradeReport{}, err
	}
	return c.Client.Query(ctx, tradeNo)
}

// CheckImport implements channel.ImportChecker, which embedding the Client alone would hide.
func (c rationedChannel) CheckImport(ctx context.Context, tradeNo string) error {
	checker, checks := c.Client.(channel.ImportChecker)
	if !checks {
		return nil
	}
	if err := c.queries.Spend(ctx); err != nil {
		return err
	}
	return checker.CheckImport(ctx, tradeNo)
}
