package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
)

func refundsCommand() *cobra.Command {
	return commandGroup("refunds", "Refund an order, and list refunds", refundsCreate, refundsList)
}

func refundsCreate(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "create ORDER_NO --refund-no NUMBER (--yuan AMOUNT | --fen AMOUNT)",
		Short: "Return all or part of an order's money to the buyer",
		Long: "Reserves the refund, which the channel is then asked to make. You choose its number, and a number refunds once:\n" +
			"if you are unsure whether the command worked, run the very same command again.",
		Example: "  daozhang refunds create A1001 --refund-no A1001-R1 --yuan 5.00 --reason 'one tin was dented'\n" +
			"  daozhang refunds create A1001 --refund-no A1001-R2 --fen 500 --yes --json",
		Args: oneArgument,
	}
	var (
		body          wire.CreateRefund
		inYuan, inFen string
	)
	command.Flags().StringVar(&body.RefundNo, "refund-no", "", "your number for this refund: letters, digits, _ and -")
	command.Flags().StringVar(&inYuan, "yuan", "", "the amount in yuan, such as 5 or 19.99")
	command.Flags().StringVar(&inFen, "fen", "", "the amount in fen, such as 500 or 1999")
	command.Flags().StringVar(&body.Reason, "reason", "", "why; the buyer may see it")
	consent := needConsent(command)
	command.RunE = opts.run(func(inv invocation, args []string) (err error) {
		if body.Amount, err = refundAmount(inYuan, inFen); err != nil {
			return err
		}
		if err := payment.ValidateNumber("--refund-no", body.RefundNo); err != nil {
			return err
		}
		return createRefund(inv, args[0], body, consent)
	})
	return command
}

// refundAmount reads decimal digits only. A flag of integers would take 0500 for octal, and a float would round.
func refundAmount(inYuan, inFen string) (payment.Fen, error) {
	if (inYuan == "") == (inFen == "") {
		return 0, errors.New("give the amount once, with its unit: --yuan 5.00 or --fen 500")
	}
	if inYuan != "" {
		return payment.ParseYuan("--yuan", inYuan)
	}
	amount, err := strconv.ParseInt(inFen, 10, 64)
	if err != nil || amount <= 0 {
		return 0, errors.New("--fen must be a whole number above zero, such as 1999")
	}
	return payment.Fen(amount), nil
}

func createRefund(inv invocation, orderNo string, body wire.CreateRefund, consent *consent) error {
	order, err := inv.api.Order(inv.Context(), orderNo)
	if err != nil {
		return err
	}
	numbered := func(r wire.Refund) bool { return r.RefundNo == body.RefundNo }
	// A repeat moves no money, so it needs no consent. It is still sent, for the stack to compare with the first.
	repeat := slices.ContainsFunc(order.Refunds, numbered)
	if !repeat {
		if order.PaidAt == nil {
			return fmt.Errorf("no payment is credited to order %s. Money that is held in a case is returned with `daozhang cases resolve`", orderNo)
		}
		amount := fmt.Sprintf("%s (%d fen)", body.Amount.In(paidIn(order)), body.Amount)
		if body.Amount > order.AmountRefundable {
			return fmt.Errorf("%s is more than the %s of order %s that can still be refunded", amount, order.AmountRefundable.In(paidIn(order)), orderNo)
		}
		question := fmt.Sprintf("Refund %s of order %s (%.40q, priced %s, %s refundable)?", amount, orderNo, order.Description, yuanCell(order.Amount), order.AmountRefundable.In(paidIn(order)))
		if err := consent.ask(inv.Command, question); err != nil {
			return err
		}
	}
	order, err = inv.api.Refund(inv.Context(), orderNo, body)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status < 500 {
		return err
	} else if err != nil {
		return fmt.Errorf("the refund may or may not have been made. Run the same command again, with the same --refund-no, which cannot refund twice: %w", err)
	}
	i := slices.IndexFunc(order.Refunds, numbered)
	if i < 0 {
		return fmt.Errorf("the stack's answer has no refund %s", body.RefundNo)
	}
	made := order.Refunds[i]
	if repeat {
		printNote(inv.Command, "Refund %s already exists, so nothing more was refunded.", made.RefundNo)
	}
	if err := present(inv, made, func(out io.Writer, r wire.Refund) error { return printRefunds(out, []wire.Refund{r}) }); err != nil {
		return err
	}
	switch made.Status {
	case payment.RefundClosed:
		return fmt.Errorf("refund %s failed. Mend the cause, and try again under a new --refund-no", made.RefundNo)
	case payment.RefundAbnormal:
		return fmt.Errorf("refund %s did not reach the buyer; see `daozhang cases list --order %s`", made.RefundNo, orderNo)
	case payment.RefundPending, payment.RefundProcessing:
		printNote(inv.Command, "It has not ended yet. `daozhang refunds list %s` shows how it ends.", orderNo)
	}
	return nil
}

func refundsList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "list [ORDER_NO]",
		Short:   "List refunds, newest first, or those of one order",
		Example: "  daozhang refunds list --status ABNORMAL\n  daozhang refunds list --created-from 2027-01-01 --created-to 2027-02-01 -o january.csv\n  daozhang refunds list A1001",
		Args:    cobra.MaximumNArgs(1),
	}
	list := listing[wire.ListedRefund]{
		path: "/v1/refunds", none: "No refunds match.", headings: append([]string{"ORDER"}, refundHeadings...),
		row: func(r wire.ListedRefund) []string { return append([]string{r.OrderNo}, refundRow(r.Refund)...) },
	}
	show := list.addFilters(command, "refunds", sharedListFlags, refundListFlags)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		if len(args) == 0 {
			return show(inv)
		}
		flags := slices.Concat(slices.Sorted(maps.Keys(sharedListFlags)), []string{"status", "limit", "output", "lang"})
		if i := slices.IndexFunc(flags, command.Flags().Changed); i >= 0 {
			return fmt.Errorf("--%s is for the list of all refunds, so it takes no ORDER_NO", flags[i])
		}
		order, err := inv.api.Order(inv.Context(), args[0])
		if err != nil {
			return err
		}
		return present(inv, order.Refunds, printRefunds)
	})
	return command
}

func printRefunds(out io.Writer, refunds []wire.Refund) error {
	s := tableWriter{out: out}
	if s.refunds(refunds); len(refunds) == 0 {
		s.table(nil, [][]string{{"No refunds."}})
	}
	return s.err
}

var refundHeadings = []string{"REFUND", "AMOUNT>", "STATUS", "CREATED (UTC+8)", "OF PAYMENT", "REFUND ID", "NOTE"}

func refundRow(r wire.Refund) []string {
	var withdrawn string
	if r.Withdrawn {
		withdrawn = "withdrawal requested, not sent again"
	}
	return []string{cmp.Or(r.RefundNo, r.OutRefundNo), r.Amount.In(r.Currency), string(r.Status), timeCell(r.CreatedAt), r.OutTradeNo, r.RefundID, clauses(r.Reason, r.Failure, withdrawn)}
}

func (s *tableWriter) refunds(refunds []wire.Refund) {
	s.table(refundHeadings, rowsFor(refunds, refundRow))
}
