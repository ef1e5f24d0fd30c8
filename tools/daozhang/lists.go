package main

import (
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
	"daozhang/tools/client"
)

// The flags of the lists of orders and refunds, with what each says of itself.
var (
	sharedListFlags = map[string]string{
		"channel":      "only this channel's: wechat or alipay",
		"created-from": "created at or after this: a date such as 2027-01-31, which begins at midnight in China, or an RFC 3339 time",
		"created-to":   "created before this",
	}
	orderListFlags = map[string]string{
		"status":    "only those that are WAIT_PAY, PAID, REFUNDED or CLOSED",
		"paid-from": "paid at or after this date or time",
		"paid-to":   "paid before this",
		"user-id":   "only this user's",
	}
	refundListFlags = map[string]string{"status": "only those that are PENDING, PROCESSING, SUCCESS, ABNORMAL or CLOSED"}
)

// addFilters gives a list its flags, which are names and their usage, and returns what prints or saves it.
func (l *listing[T]) addFilters(command *cobra.Command, sheet string, usages ...map[string]string) func(invocation) error {
	flags, parameters := map[string]string{}, map[string]string{}
	for _, some := range usages {
		maps.Copy(flags, some)
	}
	for name, usage := range flags {
		command.Flags().String(name, "", usage)
		parameters[name] = strings.ReplaceAll(name, "-", "_")
	}
	l.addLimit(command)
	file := addSpreadsheet(command)
	return func(inv invocation) error {
		query := filterFlags(command, parameters)
		if query.Has("status") {
			query.Set("status", strings.ToUpper(query.Get("status")))
		}
		if file.wanted(command) {
			return file.save(command, inv.api, sheet, query)
		}
		// This is asked first, since a list that is whole by its last page need not have been at its first.
		probe := maps.Clone(query)
		probe.Set("limit", "1")
		first, err := client.Get[wire.List[T]](inv.Context(), inv.api, l.path, probe)
		if err != nil {
			return err
		}
		if first.Incomplete {
			defer printNote(command, "This list may be incomplete: the stack is still adding what an earlier release stored. Try again in a few minutes.")
		}
		return l.print(inv, query)
	}
}
