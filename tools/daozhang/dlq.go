package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"daozhang/shared/wire"
	"daozhang/tools/client"
)

func dlqCommand() *cobra.Command {
	return commandGroup("dlq", "See, replay and discard work that was rejected or keeps failing", dlqList, dlqShow, dlqReplay, dlqDiscard)
}

func dlqList(opts *apiOptions) *cobra.Command {
	list := listing[wire.DeadLetter]{
		path: "/v1/dead-letters", none: "No dead letters.", headings: []string{"DEAD LETTER", "SINCE (UTC+8)", "NEXT TRY", "ORDER", "EVENT", "CLASS", "ERROR"},
		row: func(l wire.DeadLetter) []string {
			return []string{l.ID, timeCell(l.DeadAt), cmp.Or(timeCell(l.NextTryAt), "none"), cmp.Or(l.OrderNo, l.OutTradeNo), string(l.EventType), l.ErrorClass, fmt.Sprintf("%.80s", l.Error)}
		},
	}
	command := &cobra.Command{
		Use:     "list",
		Short:   "List dead letters, newest first",
		Example: "  daozhang dlq list",
		Args:    cobra.NoArgs,
		RunE: opts.run(func(inv invocation, _ []string) error {
			if err := list.print(inv, nil); err != nil {
				return err
			}
			all, err := inv.api.CountDeadLetters(inv.Context())
			if all.Count > 0 {
				printNote(inv.Command, "%d in all.", all.Count)
			}
			return err
		}),
	}
	list.addLimit(command)
	return command
}

func dlqShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use:     "show DEAD_LETTER",
		Short:   "Show a dead letter with its tries, or the notification that it came from",
		Example: "  daozhang dlq show " + exampleDeadLetter,
		Args:    oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			letter, err := inv.api.DeadLetter(inv.Context(), args[0])
			if err != nil {
				return err
			}
			return present(inv, letter, printDeadLetter)
		}),
	}
}

const exampleDeadLetter = "delivery_H3XJ5WBN2RTD6YFCVP7L_3_0_shop"

func printDeadLetter(out io.Writer, l wire.DeadLetter) error {
	event := l.EventID
	if l.Event != nil {
		event = fmt.Sprintf("%s %s", l.Event.Type, l.EventID)
	}
	s := tableWriter{out: out}
	s.fields([][]string{
		{"Dead letter", l.ID}, {"Kind", l.Kind}, {"Class", l.ErrorClass}, {"Error", l.Error}, {"Since", zonedTime(l.DeadAt)},
		{"Next try", cmp.Or(zonedTime(l.NextTryAt), "none")}, {"Order", l.OrderNo}, {"Trade", l.OutTradeNo}, {"Event", event}, {"Endpoint", l.Endpoint},
	})
	s.table([]string{"TRIED (UTC+8)", "ANSWER"}, rowsFor(l.Attempts, func(a wire.Attempt) []string { return []string{timeCell(a.At), attemptInWords(a)} }))
	if request := l.Request; request != nil {
		fields := [][]string{{"Verification", request.Verification}}
		for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
			fields = append(fields, []string{name, request.Headers[name]})
		}
		s.fields(append(fields, []string{"Body", request.Body}))
	}
	return s.err
}

func dlqReplay(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "replay (DEAD_LETTER... | --all)",
		Short: "Queue dead letters to run again now, under their own ids",
		Long: "Each leaves the list and gets a full set of tries, which the stack then makes. It returns to the list if it is\n" +
			"rejected or uses them up, so an empty list does not yet mean that it worked.",
		Example: "  daozhang dlq replay --all\n  daozhang dlq replay " + exampleDeadLetter,
	}
	all := command.Flags().Bool("all", false, "every dead letter, oldest first")
	command.RunE = opts.run(func(inv invocation, ids []string) error {
		if *all == (len(ids) > 0) {
			return errors.New("name the dead letters to replay, or else pass --all")
		}
		if *all {
			return onAllDeadLetters(inv, "queued", inv.api.ReplayMany)
		}
		return inBulk(inv, "queued", ids, inv.api.Replay)
	})
	return command
}

func dlqDiscard(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "discard (DEAD_LETTER... | --all)",
		Short:   "Give up on deliveries or unreadable messages",
		Long:    "A discarded delivery is not tried again, though its event can still be resent.\nWork that records or moves money cannot be discarded.",
		Example: "  daozhang dlq discard " + exampleDeadLetter + "\n  daozhang dlq discard --all",
	}
	all := command.Flags().Bool("all", false, "every dead letter that can be discarded")
	consent := needConsent(command)
	command.RunE = opts.run(func(inv invocation, ids []string) error {
		if *all == (len(ids) > 0) {
			return errors.New("name the dead letters to discard, or else pass --all")
		}
		if *all {
			counted, err := inv.api.CountDeadLetters(inv.Context())
			if err == nil {
				err = consent.ask(command, fmt.Sprintf("Give up on all dead letters that can be discarded? There are %d now.", counted.Count))
			}
			if err != nil {
				return err
			}
			return onAllDeadLetters(inv, "discarded", inv.api.DiscardMany)
		}
		if err := consent.ask(command, fmt.Sprintf("Give up on %d of the dead letters?", len(ids))); err != nil {
			return err
		}
		return inBulk(inv, "discarded", ids, inv.api.Discard)
	})
	return command
}

// onAllDeadLetters has the stack go through the list, a batch to a request. One that dies again meanwhile is not met again.
func onAllDeadLetters(inv invocation, participle string, act func(context.Context, wire.DeadLetterSelection) (wire.BulkOutcome, error)) error {
	outcome, selection := newBulkOutcome(), wire.DeadLetterSelection{All: true}
	for {
		batch, err := act(inv.Context(), selection)
		if refusal, answered := errors.AsType[*client.Error](err); answered && refusal.Status < http.StatusInternalServerError && selection.Cursor == "" {
			return err
		} else if err != nil {
			return errors.Join(outcome.report(inv, participle), fmt.Errorf("more may have been %s, and the rest were not tried. Run the same command again: %w", participle, err))
		}
		outcome.Done, outcome.Failed = append(outcome.Done, batch.Done...), append(outcome.Failed, batch.Failed...)
		for _, failure := range batch.Failed {
			words := "refused"
			if failure.Unconfirmed {
				words = "may or may not be " + participle
			}
			printNote(inv.Command, "%s %s: %s", failure.ID, words, failure.Error)
		}
		if batch.NextCursor == nil {
			return outcome.report(inv, participle)
		}
		printNote(inv.Command, "%d %s so far.", len(outcome.Done), participle)
		selection.Cursor, selection.Until = *batch.NextCursor, batch.Until
	}
}
