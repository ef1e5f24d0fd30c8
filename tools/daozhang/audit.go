package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
)

func auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "List what people asked of the stack and what came of it, newest first",
		Long: "An outcome is done, refused with its reason, or unknown: none was recorded, and the action may have taken effect.\n" +
			"A resend, a replay or a reconciliation is done once it is queued.\n" +
			"Who changed an order is in that order's timeline: see `daozhang orders show`.",
		Example: "  daozhang audit --limit 20\n  daozhang audit --subject A1001 --action refund.requested",
		Args:    cobra.NoArgs,
	}
	list := listing[wire.AuditEntry]{
		path: "/v1/audit", none: "No entries.", headings: []string{"TIME (UTC+8)", "WHO", "OUTCOME", "ACTION", "SUBJECT", "REFUSAL"},
		row: func(e wire.AuditEntry) []string {
			return []string{timeCell(e.At), string(e.Actor), string(cmp.Or(e.Outcome, wire.AuditUnknown)), e.Action, e.Subject, e.Refusal}
		},
	}
	list.addLimit(command)
	command.Flags().String("actor", "", "only what the key of this name asked for")
	command.Flags().String("action", "", "only this action, such as refund.requested")
	command.Flags().String("subject", "", "only entries about this order, refund number or id")
	command.Flags().String("outcome", "", "only done, refused or unknown")
	command.RunE = addAPIOptions(command).run(func(inv invocation, _ []string) error {
		return list.print(inv, filterFlags(command, map[string]string{"actor": "actor", "action": "action", "subject": "subject", "outcome": "outcome"}))
	})
	return command
}
