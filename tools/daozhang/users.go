package main

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
	"daozhang/tools/client"
)

func usersCommand() *cobra.Command {
	return commandGroup("users", "Erase a person's data", usersErase, usersErasure)
}

func usersErase(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "erase USER_ID",
		Short: "Remove a user's personal data from all their orders, for good",
		Long: "Removes the user id, openid, IP address, metadata, your own notes and the raw notifications, and waits until that is done.\n" +
			"Amounts, numbers, times and descriptions stay, and so do the channels' original bills and your backups.",
		Example: "  daozhang users erase u-1042\n  daozhang users erase u-1042 --yes --no-wait --json",
		Args:    oneArgument,
	}
	noWait := command.Flags().Bool("no-wait", false, "return once the erasure has begun")
	consent := needConsent(command)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		const mostCounted = 100
		found, more, err := client.First[wire.Order](inv.Context(), inv.api, "/v1/orders", url.Values{"user_id": {args[0]}}, mostCounted)
		if err != nil {
			return err
		}
		count := strconv.Itoa(len(found))
		if more {
			count = "over " + count
		}
		if err := consent.ask(inv.Command, fmt.Sprintf("Erase user %q (orders: %s)? This ends their subscriptions, and cannot be undone.", args[0], count)); err != nil {
			return err
		}
		erasure, err := inv.api.EraseUser(inv.Context(), args[0])
		if err == nil && !*noWait {
			printNote(inv.Command, "The erasure has begun, and goes on if you stop waiting. `daozhang users erasure %s` shows it.", erasure.ID)
			erasure, err = awaitErasure(inv, erasure)
		}
		if err != nil {
			return err
		}
		return present(inv, erasure, printErasure)
	})
	return command
}

func awaitErasure(inv invocation, erasure wire.Erasure) (_ wire.Erasure, err error) {
	const patience = 15 * time.Minute
	for began := time.Now(); err == nil && erasure.Status != wire.ErasureFinished; {
		if time.Since(began) > patience {
			return erasure, fmt.Errorf("erasure %s has not finished yet, and goes on. If it is failing, `daozhang dlq list` says why", erasure.ID)
		}
		if err = client.Sleep(inv.Context(), time.Second); err == nil {
			erasure, err = inv.api.Erasure(inv.Context(), erasure.ID)
		}
	}
	return erasure, err
}

func usersErasure(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "erasure ID", Short: "Show whether an erasure has finished", Example: "  daozhang users erasure era_K5QW7ZJ2M4XH6TBN3RCD", Args: oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			erasure, err := inv.api.Erasure(inv.Context(), args[0])
			if err != nil {
				return err
			}
			return present(inv, erasure, printErasure)
		}),
	}
}

func printErasure(out io.Writer, e wire.Erasure) error {
	return printTable(out, []string{"ERASURE", "STATUS", "ORDERS>", "BY", "REQUESTED (UTC+8)"}, [][]string{
		{e.ID, string(e.Status), strconv.Itoa(e.Orders), string(e.RequestedBy), timeCell(e.RequestedAt)},
	})
}
