package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"daozhang/shared/app/access"
	"daozhang/shared/web/apikeys"
	"daozhang/tools/daozhang/setup"
)

func (f *setupFlags) apiKeysCommand() *cobra.Command {
	var role string
	add := f.limitStep("add NAME", "Make a key", "add helpdesk --role support --refund-limit 200 --expires 90d", func(admin *setup.Admin, ctx context.Context, name string, limits ...setup.KeyLimit) error {
		return admin.AddAPIKey(ctx, name, access.Role(role), limits...)
	})
	add.Flags().StringVar(&role, "role", string(access.Merchant), "the key's `ROLE`: merchant, operator or support")
	return setupGroup("api-keys", "List, add, limit, rotate, revoke and remove API keys",
		setupList(f, "List who holds a key", (*setup.Admin).APIKeys, []string{"NAME", "ROLE", "KEYS", "REFUNDS A DAY", "EXPIRES (UTC+8)"}, keyHolderRow),
		add,
		f.limitStep("limit NAME", "Change a key's expiry or its daily limit on refunds", "limit backend --refund-limit 0", (*setup.Admin).LimitAPIKey),
		f.step("rotate NAME", "Make a second key; both work", "rotate backend", func(ctx context.Context, admin *setup.Admin, args []string) error {
			return admin.RotateAPIKey(ctx, args[0])
		}),
		f.revokeStep("revoke NAME", "revoke backend", func(ctx context.Context, admin *setup.Admin, args []string, which setup.Which) error {
			return admin.RevokeAPIKey(ctx, args[0], which)
		}),
		f.step("remove NAME", "Revoke every key of that name", "remove helpdesk", func(ctx context.Context, admin *setup.Admin, args []string) error {
			return admin.RemoveAPIKey(ctx, args[0])
		}),
	)
}

// limitStep makes a subcommand that takes a key's name and its limits.
func (f *setupFlags) limitStep(use, short, example string, work func(*setup.Admin, context.Context, string, ...setup.KeyLimit) error) *cobra.Command {
	var limits []setup.KeyLimit
	command := f.step(use, short, example, func(ctx context.Context, admin *setup.Admin, args []string) error {
		return work(admin, ctx, args[0], limits...)
	})
	add := func(limit setup.KeyLimit, err error) error {
		limits = append(limits, limit)
		return err
	}
	command.Flags().Func("expires", "`WHEN` the key stops working: its last day such as 2027-06-30, days such as 90d, an RFC 3339 time, or never", func(text string) error {
		return add(setup.ParseExpiry(text, time.Now()))
	})
	command.Flags().Func("refund-limit", "the most in `YUAN` that the key may refund in a day: 0 for no refunds, or unset for what its role allows", func(text string) error {
		return add(setup.ParseRefundLimit(text))
	})
	return command
}

func keyHolderRow(h setup.KeyHolder) []string {
	refunds, expires := "any", "never"
	if !(access.Caller{Role: h.Role, RefundLimit: h.DailyRefundLimit}).MayRefund() {
		refunds = "none"
	} else if h.DailyRefundLimit != nil {
		refunds = yuanCell(*h.DailyRefundLimit)
	}
	if !h.ExpiresAt.IsZero() {
		if expires = timeCell(h.ExpiresAt); apikeys.Expired(h.ExpiresAt) {
			expires += " (expired)"
		}
	}
	return []string{h.Name, string(h.Role), rotationState(h.Rotating), refunds, expires}
}
