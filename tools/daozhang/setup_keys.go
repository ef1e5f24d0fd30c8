package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/daozhang/keys/wechatkeys"
	"daozhang/tools/daozhang/setup"
)

// setupGroup holds the commands for one kind of key. Their examples are given without the words that they share.
func setupGroup(name, short string, members ...*cobra.Command) *cobra.Command {
	// A group that can run refuses a mistyped subcommand, where one that cannot would print its help and succeed.
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	var examples []string
	for _, member := range members {
		member.Example = fmt.Sprintf("  daozhang setup %s %s --stack daozhang", name, member.Example)
		examples = append(examples, member.Example)
	}
	group.Example = strings.Join(examples, "\n")
	group.AddCommand(members...)
	return group
}

// step makes a subcommand that takes the arguments which use names. One that ends in dots may be repeated.
func (f *setupFlags) step(use, short, example string, work func(context.Context, *setup.Admin, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: example,
		Args: func(command *cobra.Command, args []string) error {
			if wanted := strings.Count(use, " "); len(args) < wanted || len(args) > wanted && !strings.HasSuffix(use, "...") {
				return fmt.Errorf("usage: %s", command.UseLine())
			}
			return nil
		},
		RunE: f.changeExisting(func(command *cobra.Command, admin *setup.Admin, args []string) error {
			return work(command.Context(), admin, args)
		}),
	}
}

func (f *setupFlags) revokeStep(use, example string, revoke func(context.Context, *setup.Admin, []string, setup.Which) error) *cobra.Command {
	var newer bool
	command := f.step(use, "Finish a rotation: the old value stops working", example, func(ctx context.Context, admin *setup.Admin, args []string) error {
		if newer {
			return revoke(ctx, admin, args, setup.New)
		}
		return revoke(ctx, admin, args, setup.Old)
	})
	command.Flags().BoolVar(&newer, "new", false, "revoke the new value instead, which calls the rotation off")
	return command
}

func setupListing[T any](f *setupFlags, list func(*setup.Admin, context.Context) ([]T, error), headings []string, row func(T) []string) func(*cobra.Command, *setup.Admin, []string) error {
	return func(command *cobra.Command, admin *setup.Admin, _ []string) error {
		entries, err := list(admin, command.Context())
		switch {
		case err != nil:
			return err
		case f.json:
			return printJSON(command.OutOrStdout(), entries)
		}
		return printTable(command.OutOrStdout(), headings, rowsFor(entries, row))
	}
}

func setupList[T any](f *setupFlags, short string, list func(*setup.Admin, context.Context) ([]T, error), headings []string, row func(T) []string) *cobra.Command {
	return &cobra.Command{Use: "list", Short: short, Example: "list", Args: cobra.NoArgs, RunE: f.changeExisting(setupListing(f, list, headings, row))}
}

func (f *setupFlags) merchantsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "merchants", Short: "List the stack's merchants", Example: "  daozhang setup merchants --stack daozhang", Args: cobra.NoArgs,
		RunE: f.change(setupListing(f, (*setup.Admin).Merchants, []string{"NAME", "WECHAT PAY", "PROVIDER", "ALIPAY APP", "NOTIFY URLS"}, func(m setup.Merchant) []string {
			return []string{string(m.Name), m.MchID, string(m.Provider), m.AlipayAppID, strings.Join(slices.Sorted(maps.Values(m.NotifyURLs)), " ")}
		})),
	}
}

func rotationState(rotating bool) string {
	if rotating {
		return "two, until one is revoked"
	}
	return "one"
}

func (f *setupFlags) endpointsCommand() *cobra.Command {
	var (
		endpoint webhook.Endpoint
		events   []string
	)
	add := f.step("add NAME URL", "Add an endpoint, and make its secret", "add crm https://crm.example/hooks --events order.paid", func(ctx context.Context, admin *setup.Admin, args []string) error {
		endpoint.Name, endpoint.URL = args[0], args[1]
		for _, event := range events {
			endpoint.Events = append(endpoint.Events, payment.EventType(event))
		}
		return admin.AddEndpoint(ctx, endpoint)
	})
	add.Flags().StringSliceVar(&events, "events", nil, "send only these `TYPES` (default all)")
	add.Flags().StringVar(&endpoint.Schedule, "schedule", "", "the `GAPS` between tries (default the stack's WebhookSchedule)")
	add.Flags().BoolVar(&endpoint.RetryAll, "retry-all", false, "retry 3xx and 4xx answers too")
	return setupGroup("endpoints", "List, add, change and remove webhook endpoints, and rotate their secrets",
		setupList(f, "List the endpoints", (*setup.Admin).Endpoints, []string{"NAME", "URL", "EVENTS", "SECRETS"}, func(e setup.Endpoint) []string {
			return []string{e.Name, e.URL, cmp.Or(strings.Trim(fmt.Sprint(e.Events), "[]"), "all"), rotationState(e.Rotating)}
		}),
		add,
		f.setEndpointStep(),
		f.step("rotate NAME", "Make a second secret; both sign", "rotate crm", func(ctx context.Context, admin *setup.Admin, args []string) error {
			return admin.RotateWebhookSecret(ctx, args[0])
		}),
		f.revokeStep("revoke NAME", "revoke crm", func(ctx context.Context, admin *setup.Admin, args []string, which setup.Which) error {
			return admin.RevokeWebhookSecret(ctx, args[0], which)
		}),
		f.step("remove NAME", "Remove an endpoint", "remove crm", func(ctx context.Context, admin *setup.Admin, args []string) error {
			return admin.RemoveEndpoint(ctx, args[0])
		}),
	)
}

func (f *setupFlags) typedKeyStep(key *typedKey, use, short string, store func(*setup.Admin, context.Context, string) error) (command *cobra.Command) {
	command = f.step(use, short, use, func(ctx context.Context, admin *setup.Admin, _ []string) error {
		text, err := key.read(command, true)
		if err != nil {
			return err
		}
		return store(admin, ctx, text)
	})
	return key.withFileFlag(command)
}

func (f *setupFlags) apiV2KeyCommand() *cobra.Command {
	return setupGroup("apiv2-key", "Set, rotate and remove the key for v2 payment notifications",
		f.typedKeyStep(&f.apiV2Key, "set", "Accept v2 notifications", (*setup.Admin).SetAPIv2Key),
		f.typedKeyStep(&f.apiV2Key, "rotate", "Store a second APIv2 key; both verify", (*setup.Admin).RotateAPIv2Key),
		f.revokeStep("revoke", "revoke", func(ctx context.Context, admin *setup.Admin, _ []string, which setup.Which) error {
			return admin.RevokeAPIv2Key(ctx, which)
		}),
		f.step("remove", "Refuse v2 notifications again", "remove", func(ctx context.Context, admin *setup.Admin, _ []string) error {
			return admin.RemoveAPIv2Key(ctx)
		}),
	)
}

func (f *setupFlags) apiV3KeyCommand() *cobra.Command {
	return setupGroup("apiv3-key", "Rotate the APIv3 key",
		f.withOffline(f.typedKeyStep(&f.apiV3Key, "rotate", "Store a second APIv3 key; both are tried", (*setup.Admin).RotateAPIv3Key)),
		f.withOffline(f.revokeStep("revoke", "revoke", func(ctx context.Context, admin *setup.Admin, _ []string, which setup.Which) error {
			return admin.RevokeAPIv3Key(ctx, which)
		})),
	)
}

func (f *setupFlags) filesStep(short, example string, work func(context.Context, *setup.Admin, *wechatkeys.Handout) error) *cobra.Command {
	return f.withOffline(f.step("rotate FILES...", short, example, func(ctx context.Context, admin *setup.Admin, paths []string) error {
		files, err := wechatkeys.Load(paths...)
		if err != nil {
			return err
		}
		return work(ctx, admin, files)
	}))
}

func (f *setupFlags) merchantKeyCommand() *cobra.Command {
	return setupGroup("merchant-key", "Move to a new API certificate; the old one is revoked in WeChat Pay's console",
		f.filesStep("Sign with a new API certificate", "rotate 1900000109_cert.zip", func(ctx context.Context, admin *setup.Admin, files *wechatkeys.Handout) error {
			return admin.RotateMerchantKey(ctx, files)
		}),
	)
}

func (f *setupFlags) publicKeyCommand() *cobra.Command {
	return setupGroup("public-key", "Add or rotate WeChat Pay's public key",
		f.withPublicKeyID(f.filesStep("Store a public key; any old one verifies too", "rotate pub_key.pem --public-key-id PUB_KEY_ID_0119…", func(ctx context.Context, admin *setup.Admin, files *wechatkeys.Handout) error {
			return admin.RotatePublicKey(ctx, files, f.publicKeyID)
		})),
		f.withOffline(f.revokeStep("revoke", "revoke", func(ctx context.Context, admin *setup.Admin, _ []string, which setup.Which) error {
			return admin.RevokePublicKey(ctx, which)
		})),
	)
}
