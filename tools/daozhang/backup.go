package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"daozhang/tools/daozhang/backup"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy a stack's tables and bucket into a new folder",
		Long: "Copies every merchant's books, and changes nothing in the stack. The folder holds personal data, and none of the secrets.\n" +
			"The stack may be running: what changes meanwhile is read again.",
		Example: "  daozhang backup backups/2027-01-31 --stack daozhang",
		Args:    cobra.ExactArgs(1),
	}
	choice := chooseWholeStack(command)
	suffix := command.Flags().String("table-suffix", "", "read the tables whose names are the stack's with this `SUFFIX`, such as copies from point-in-time recovery")
	command.RunE = func(command *cobra.Command, args []string) error {
		stack, err := choice.find(command)
		if err != nil {
			return err
		}
		from := stack.Data
		from.Inbox, from.Ledger = from.Inbox+*suffix, from.Ledger+*suffix
		manifest, err := backup.Take(command.Context(), from, args[0])
		if err != nil {
			return fmt.Errorf("no backup was made: %w", err)
		}
		return printBackup(command.OutOrStdout(), choice.json, manifest,
			fmt.Sprintf("Saved %s of stack %s in %s.", contentsOf(manifest), stack.Name, args[0]),
			"The folder holds personal data. It holds none of the secrets, so keep the channels' keys elsewhere.",
			fmt.Sprintf("To restore it, deploy a new stack with the parameter Mark=%s.", manifest.Mark))
	}
	return command
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore DIR",
		Short: "Copy a backup into a fresh stack, and check that the two agree",
		Long: "Unfinished work then goes on, and what was delivered is not sent again. A restore that was interrupted can be run again.\n" +
			"The stack needs the backup's Mark parameter, and must have had no traffic.",
		Example: "  daozhang restore backups/2027-01-31 --stack daozhang-2",
		Args:    cobra.ExactArgs(1),
	}
	choice := chooseWholeStack(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		stack, err := choice.find(command)
		if err != nil {
			return err
		}
		manifest, err := stack.Restore(command.Context(), args[0])
		if err != nil {
			return err
		}
		return printBackup(command.OutOrStdout(), choice.json, manifest,
			fmt.Sprintf("Restored %s into stack %s. They were read back, and agree with the backup.", contentsOf(manifest), stack.Name),
			"Unfinished work goes on within two minutes, once the secrets are filled. They are not in a backup: see daozhang doctor "+stack.Flags+".",
			fmt.Sprintf("For what happened after %s, reconcile each day since, and erase again whoever was erased since.", manifest.BeganAt.Format(time.RFC3339)))
	}
	return command
}

func contentsOf(m backup.Manifest) string {
	return fmt.Sprintf("the ledger (items: %d), the inbox (items: %d) and the bucket (files: %d)", m.LedgerItems, m.InboxItems, m.Files)
}

func printBackup(out io.Writer, asJSON bool, m backup.Manifest, lines ...string) error {
	if asJSON {
		return printJSON(out, m)
	}
	for i, line := range lines {
		lines[i] = printable(line)
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
