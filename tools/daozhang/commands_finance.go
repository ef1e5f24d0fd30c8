package main

import "github.com/spf13/cobra"

func financeCommands() []*cobra.Command {
	return []*cobra.Command{reconcileCommand(), statementCommand(), billCommand(), downloadCommand()}
}
