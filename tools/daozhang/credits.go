package main

import (
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
	"daozhang/tools/client"
)

func creditsCommand() *cobra.Command {
	return commandGroup("credits", "See a user's credits", creditsShow, creditsList)
}

func creditsPath(userID string) string { return "/v1/credits/" + url.PathEscape(userID) }

func creditsShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "show USER_ID", Short: "Show a user's balance", Example: "  daozhang credits show u-1042", Args: oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			credits, err := client.Get[wire.Credits](inv.Context(), inv.api, creditsPath(args[0]), nil)
			if err != nil {
				return err
			}
			return present(inv, credits, func(out io.Writer, c wire.Credits) error { return printTable(out, nil, creditsFields(c)) })
		}),
	}
}

func creditsFields(c wire.Credits) [][]string {
	return [][]string{{"User", c.UserID}, {"Credits", countCell(c.Balance)}}
}

func creditsList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{Use: "list USER_ID", Short: "List the moves of a user's credits, newest first", Example: "  daozhang credits list u-1042", Args: oneArgument}
	list := listing[wire.CreditEntry]{
		none: "No entries.", headings: []string{"TIME (UTC+8)", "KIND", "CHANGE>", "BALANCE>", "ID", "ORDER", "BY", "REFERENCE"},
		row: func(e wire.CreditEntry) []string {
			return []string{timeCell(e.At), string(e.Kind), fmt.Sprintf("%+d", e.Amount), countCell(e.Balance), e.ID, e.OrderNo, string(e.Actor), e.Reference}
		},
	}
	list.addLimit(command)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		list.path = creditsPath(args[0]) + "/entries"
		return list.print(inv, url.Values{})
	})
	return command
}
