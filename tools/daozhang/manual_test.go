package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"daozhang/tools/test/manual"
	. "daozhang/tools/test/stacktest"
)

func TestEveryCommandInTheManualExists(t *testing.T) {
	checked := 0
	for _, page := range Must(manual.Pages(os.DirFS("../..")))(t) {
		for _, call := range page.Calls("daozhang") {
			checked++
			if err := checkNames(call.Args); err != nil {
				t.Errorf("%s: daozhang %s: %v", call.Where, strings.Join(call.Args, " "), err)
			}
		}
	}
	if checked == 0 {
		t.Error("no use of the command was found")
	}
}

// subcommandLike tells a subcommand from a file, a folder/ or a PLACEHOLDER.
var subcommandLike = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// checkNames looks at subcommands and flags alone, since a page may leave out arguments or put placeholders for them.
func checkNames(args []string) error {
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	// Find's only error is an unknown subcommand of the root, which the loop reports as it does for any other.
	command, rest, _ := root.Find(args)
	command.InitDefaultHelpFlag()
	for i := 0; i < len(rest); i++ {
		word, _, hasValue := strings.Cut(rest[i], "=")
		if !strings.HasPrefix(word, "-") || word == "-" {
			if command.HasSubCommands() && subcommandLike.MatchString(word) {
				return fmt.Errorf("%s has no subcommand %s", command.CommandPath(), word)
			}
			continue
		}
		flag := command.Flag(strings.TrimPrefix(word, "--"))
		if len(word) == 2 {
			flag = command.Flags().ShorthandLookup(word[1:])
		}
		if flag == nil {
			return fmt.Errorf("%s has no flag %s", command.CommandPath(), word)
		}
		if !hasValue && flag.NoOptDefVal == "" {
			i++
		}
	}
	return nil
}
