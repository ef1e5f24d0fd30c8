package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/tools/client"
)

func dailyCommands() []*cobra.Command {
	return []*cobra.Command{
		ordersCommand(), refundsCommand(), subscriptionsCommand(), invoicesCommand(), creditsCommand(),
		eventsCommand(), endpointsCommand(), casesCommand(), dlqCommand(), usersCommand(), auditCommand(),
	}
}

// apiOptions has the flags that the commands for daily work share.
type apiOptions struct {
	*connection
	json bool
}

func addAPIOptions(command *cobra.Command) *apiOptions {
	opts := &apiOptions{connection: connect(command)}
	command.PersistentFlags().BoolVar(&opts.json, "json", false, "print JSON, with amounts in fen")
	return opts
}

// commandGroup makes a command that only holds others, and shows the first example of each.
func commandGroup(name, short string, members ...func(*apiOptions) *cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short}
	opts := addAPIOptions(group)
	var examples []string
	for _, member := range members {
		command := member(opts)
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
		group.AddCommand(command)
	}
	group.Example = strings.Join(examples, "\n")
	return group
}

// invocation is one run of a command against a stack.
type invocation struct {
	*cobra.Command
	api  client.Client
	json bool
}

func (opts *apiOptions) run(work func(inv invocation, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		api, err := opts.client()
		if err != nil {
			return err
		}
		return work(invocation{command, api, opts.json}, args)
	}
}

// oneArgument refuses an empty one too, which is what a script's unset variable gives.
func oneArgument(command *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("usage: %s", command.UseLine())
	}
	return nil
}

// present prints value as JSON, or else for a person.
func present[T any](inv invocation, value T, forPeople func(io.Writer, T) error) error {
	if inv.json {
		return printJSON(inv.OutOrStdout(), value)
	}
	return forPeople(inv.OutOrStdout(), value)
}

// listing is a command that prints one of the API's lists.
type listing[T any] struct {
	path     string
	none     string
	headings []string
	row      func(T) []string
	limit    int
}

func (l *listing[T]) addLimit(command *cobra.Command) {
	command.Flags().IntVar(&l.limit, "limit", 100, "the most to list; 0 lists all")
}

func (l *listing[T]) print(inv invocation, query url.Values) error {
	limit := l.limit
	if limit < 0 {
		return errors.New("--limit cannot be negative")
	} else if limit == 0 {
		limit = math.MaxInt
	}
	entries, more, err := client.First[T](inv.Context(), inv.api, l.path, query, limit)
	if err != nil {
		return err
	}
	if more {
		defer printNote(inv.Command, "There are more than these %d. --limit 0 lists all.", limit)
	}
	return present(inv, entries, func(out io.Writer, entries []T) error {
		if len(entries) == 0 {
			_, err := fmt.Fprintln(out, l.none)
			return err
		}
		return printTable(out, l.headings, rowsFor(entries, l.row))
	})
}

// filterFlags turns the flags that were given into query parameters. An empty one is sent as it is, for the API
// to refuse: leaving it out would widen the list.
func filterFlags(command *cobra.Command, parameterOfFlag map[string]string) url.Values {
	query := url.Values{}
	for name, parameter := range parameterOfFlag {
		if flag := command.Flags().Lookup(name); flag.Changed {
			query.Set(parameter, flag.Value.String())
		}
	}
	return query
}
