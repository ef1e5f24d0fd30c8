package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
)

func endpointsCommand() *cobra.Command {
	return commandGroup("endpoints", "See each webhook endpoint's health, or send one a test event", endpointsList, endpointsTest)
}

func endpointsList(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the endpoints with their health", Example: "  daozhang endpoints list", Args: cobra.NoArgs,
		Long: "An endpoint is healthy or failing by its last known try, silent while its breaker is open, and unknown if no try is known.\n" +
			"To add or change one, see `daozhang setup endpoints`.",
		RunE: opts.run(func(inv invocation, _ []string) error {
			endpoints, err := inv.api.Endpoints(inv.Context())
			if err != nil {
				return err
			}
			return present(inv, endpoints, printEndpoints)
		}),
	}
}

func printEndpoints(out io.Writer, endpoints []wire.Endpoint) error {
	if len(endpoints) == 0 {
		_, err := fmt.Fprintln(out, "No endpoints. Add one with `daozhang setup endpoints add`.")
		return err
	}
	headings := []string{"NAME", "HOST", "STATUS", "DEAD LETTERS>", "LAST SUCCESS (UTC+8)", "LAST FAILURE", "ITS ANSWER"}
	return printTable(out, headings, rowsFor(endpoints, func(e wire.Endpoint) []string {
		status, dead, answer := string(e.Status), strconv.Itoa(e.DeadLetters), ""
		if !e.SilentSince.IsZero() {
			status += " since " + timeCell(e.SilentSince)
		}
		if e.DeadLettersCapped {
			dead += "+"
		}
		if !e.LastFailure.At.IsZero() {
			answer = fmt.Sprintf("%.60s", answerOf(e.LastFailure))
		}
		return []string{e.Name, e.Host, status, dead, timeCell(e.LastSuccess.At), timeCell(e.LastFailure.At), answer}
	}))
}

func answerOf(attempt wire.Attempt) string {
	if attempt.Status == 0 {
		return "no answer: " + attempt.Detail
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", attempt.Status, attempt.Detail))
}

func endpointsTest(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "test NAME", Short: "Send an endpoint a test event, and show its answer", Example: "  daozhang endpoints test shop", Args: oneArgument,
		Long: "The event is signed like any other. Its type is " + string(wire.EventTest) + " and it has no data. The command fails unless the answer is 2xx.",
		RunE: opts.run(func(inv invocation, args []string) error {
			result, err := inv.api.TestEndpoint(inv.Context(), args[0])
			if err != nil {
				return err
			}
			if !result.Delivered {
				err = errors.New("the test event got no 2xx answer")
			}
			return cmp.Or(present(inv, result, func(out io.Writer, result wire.EndpointTest) error {
				_, err := fmt.Fprintf(out, "%s, after %d ms: %s\n", result.EventID, result.Attempt.DurationMS, printable(answerOf(result.Attempt)))
				return err
			}), err)
		}),
	}
}
