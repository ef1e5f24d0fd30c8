package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
)

func casesCommand() *cobra.Command {
	return commandGroup("cases", "See and resolve what needs a person", casesList, casesShow, casesResolve)
}

func casesList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List cases, newest first",
		Example: "  daozhang cases list\n  daozhang cases list --status all --order A1001",
		Args:    cobra.NoArgs,
	}
	list := listing[wire.Case]{
		path: "/v1/cases", none: "No cases.", headings: []string{"CASE", "KIND", "STATUS", "ORDER", "AMOUNT>", "OPENED (UTC+8)", "REFUND"},
		row: func(c wire.Case) []string {
			return []string{c.ID, string(c.Kind), string(c.Status), c.OrderNo, caseAmount(c), timeCell(c.OpenedAt), string(c.RefundStatus)}
		},
	}
	list.addLimit(command)
	status := command.Flags().String("status", "open", "open, resolved or all")
	command.Flags().String("order", "", "only this order's")
	command.RunE = opts.run(func(inv invocation, _ []string) error {
		query := filterFlags(command, map[string]string{"order": "order_no"})
		switch wanted := strings.ToLower(*status); wanted {
		case "open", "resolved":
			query.Set("status", strings.ToUpper(wanted))
			list.none = "No " + wanted + " cases."
		case "all":
		default:
			return errors.New("--status must be open, resolved or all")
		}
		return list.print(inv, query)
	})
	return command
}

func casesShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use:     "show CASE",
		Short:   "Show why a case was opened, how it stands, and what can be done with it",
		Example: "  daozhang cases show case_H3XJ5WBN2RTD6YFCVP7L_1",
		Args:    oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			found, err := inv.api.Case(inv.Context(), args[0])
			if err != nil {
				return err
			}
			var order wire.Order
			if found.OrderNo != "" {
				if order, err = inv.api.Order(inv.Context(), found.OrderNo); err != nil {
					return err
				}
			}
			return present(inv, found, func(out io.Writer, c wire.Case) error {
				return cmp.Or(printCase(out, c), printOrderOfCase(out, c, order))
			})
		}),
	}
}

func casesResolve(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "resolve CASE --action refund|accept|withdraw|dismiss",
		Short: "Refund or accept a case's money, withdraw its refund, or dismiss the case",
		Long: "refund asks the channel to return what is left of the case's payment to the buyer.\n" +
			"accept asks the channel about the payment, and then pays the order with it, which sends order.paid.\n" +
			"withdraw stops a pending refund from being sent again. If the channel already has it, it goes on.\n" +
			"dismiss closes the case and never touches money. A refund or a withdrawal may still follow it.\n\n" +
			"`daozhang cases show` lists the actions that a case allows. Repeating the command does nothing more.",
		Example: "  daozhang cases resolve case_H3XJ5WBN2RTD6YFCVP7L_1 --action refund --note 'sold out'",
		Args:    oneArgument,
	}
	var body wire.ResolveCase
	command.Flags().StringVar((*string)(&body.Action), "action", "", "refund, accept, withdraw or dismiss")
	command.Flags().StringVar(&body.Note, "note", "", "why, for the record")
	consent := needConsent(command)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		if _, known := resolutionQuestions[body.Action]; !known {
			return errors.New("--action must be refund, accept, withdraw or dismiss")
		}
		found, err := inv.api.Case(inv.Context(), args[0])
		if err != nil {
			return err
		}
		if found.Action == body.Action {
			printNote(command, "Case %s was already resolved that way, so nothing more was done.", found.ID)
			return present(inv, found, printCase)
		}
		if err := confirmResolution(command, found, body.Action, consent); err != nil {
			return err
		}
		found, err = inv.api.ResolveCase(inv.Context(), args[0], body)
		if refusal, ok := errors.AsType[*client.Error](err); ok && (refusal.Status < 500 || refusal.Code == "channel_unavailable") {
			return fmt.Errorf("the case was not resolved: %w", err)
		} else if err != nil {
			return fmt.Errorf("the case may or may not have been resolved. Run the same command again, which cannot act twice: %w", err)
		}
		return present(inv, found, printCase)
	})
	return command
}

var resolutionQuestions = map[payment.CaseAction]string{
	payment.ActionRefund:   "Ask the channel to return what is left of that payment to the buyer?",
	payment.ActionAccept:   "Mark the order paid with that payment, and send order.paid?",
	payment.ActionWithdraw: "Stop sending the refund? It fails once it is certain that the channel does not have it, and otherwise goes on.",
	payment.ActionDismiss:  "Close the case? No money moves, and a refund that is under way goes on.",
}

func confirmResolution(command *cobra.Command, c wire.Case, action payment.CaseAction, consent *consent) error {
	if !slices.Contains(c.Actions, action) {
		standing := caseReason(c)
		if c.Action != "" {
			standing = "already resolved: " + resolutionInWords(c)
		}
		return fmt.Errorf("case %s (%s) does not allow %s. It allows: %s", c.ID, printable(standing), action, cmp.Or(actionsInWords(c), "nothing more"))
	}
	if action == payment.ActionAccept {
		printNote(command, "Money may have gone back in a refund that is not known here. Check the channel's console before granting goods.")
	}
	about := fmt.Sprintf("Case %s is about %s of order %s: %s. ", c.ID, cmp.Or(caseAmount(c), "no stated amount"), cmp.Or(c.OrderNo, "(none)"), caseReason(c))
	return consent.ask(command, about+resolutionQuestions[action])
}

// caseAmount is empty for a case that states none.
func caseAmount(c wire.Case) string {
	if c.Amount == 0 {
		return ""
	}
	return c.Amount.In(c.Currency)
}

func printCase(out io.Writer, c wire.Case) error {
	var advice string
	if c.Kind == payment.CaseRefundedElsewhere && c.Status == payment.CaseOpen {
		advice = "look the refund up in the channel's console before granting goods; the case clears when a notification or a bill brings it in"
	}
	s := tableWriter{out: out}
	s.fields([][]string{
		{"Case", c.ID}, {"Kind", string(c.Kind)}, {"Status", string(c.Status)}, {"Reason", caseReason(c)}, {"Amount", caseAmount(c)},
		{"Order", c.OrderNo}, {"About", strings.TrimSpace(c.About.Kind + " " + c.About.ID)}, {"Trade", c.OutTradeNo}, {"Refund", c.RefundNo}, {"Refund status", string(c.RefundStatus)}, {"Opened", zonedTime(c.OpenedAt)},
		{"Resolved", clauses(zonedTime(c.ResolvedAt), resolutionInWords(c))}, {"What to do", advice}, {"Actions", actionsInWords(c)},
	})
	return s.err
}

func caseReason(c wire.Case) string {
	return english.Reason(c.Reason, func(amount payment.Fen) string { return amount.In(payment.CNY) })
}

// printOrderOfCase adds what a decision rests on. The zero order goes with a case that has none.
func printOrderOfCase(out io.Writer, c wire.Case, order wire.Order) error {
	if order.OrderNo == "" {
		return nil
	}
	fields := [][]string{{"Order status", clauses(string(order.Status), string(order.CloseReason), zonedTime(order.ClosedAt))}, {"Order amount", order.Amount.In(order.Currency)}}
	for _, p := range order.Payments {
		if p.OutTradeNo == c.OutTradeNo {
			fields = append(fields, []string{"Payment", clauses(string(p.Method), string(p.Status), p.TransactionID, zonedTime(p.PaidAt))})
		}
	}
	s := tableWriter{out: out}
	s.fields(fields)
	return s.err
}

func actionsInWords(c wire.Case) string {
	names := make([]string, len(c.Actions))
	for i, action := range c.Actions {
		names[i] = string(action)
	}
	return strings.Join(names, ", ")
}

func resolutionInWords(c wire.Case) string {
	if c.Action == "" {
		return ""
	}
	return clauses(fmt.Sprintf("%s, by %s", c.Action, english.Term("actor", string(c.ResolvedBy))), c.Note)
}
