package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/finance"
)

func ordersCommand() *cobra.Command {
	return commandGroup("orders", "List and find orders, see what happened to one, and act on it", ordersList, ordersFind, ordersShow, ordersSync, ordersClose, ordersFulfill)
}

var orderHeadings = []string{"ORDER", "STATUS", "AMOUNT>", "REFUNDED>", "CREATED (UTC+8)", "DESCRIPTION"}

func orderRow(o wire.Order) []string {
	return []string{o.OrderNo, string(o.Status), yuanCell(o.Amount), o.AmountRefunded.In(paidIn(o)), timeCell(o.CreatedAt), o.Description}
}

func ordersList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List orders, newest first",
		Example: "  daozhang orders list --paid-from 2027-01-31 --paid-to 2027-02-01\n  daozhang orders list --status CLOSED --channel alipay -o closed.csv",
		Args:    cobra.NoArgs,
	}
	list := listing[wire.Order]{path: "/v1/orders", none: "No orders match.", headings: orderHeadings, row: orderRow}
	show := list.addFilters(command, "orders", sharedListFlags, orderListFlags)
	command.RunE = opts.run(func(inv invocation, _ []string) error { return show(inv) })
	return command
}

func ordersFind(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use:   "find NUMBER_OR_USER",
		Short: "Find an order, or a payment that has none",
		Long: "Looks for an order_no, out_trade_no, transaction_id, out_refund_no, refund_id, subscription_no, invoice id or user_id.\n" +
			"A single order is shown with its timeline. It fails if nothing is found.",
		Example: "  daozhang orders find 4200002718202701020123456789\n  daozhang orders find user_42 --json",
		Args:    oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			found, err := inv.api.Search(inv.Context(), args[0])
			if err != nil {
				return err
			}
			others := len(found.Trades)+len(found.Subscriptions)+len(found.Invoices) > 0 || found.Credits != nil
			if len(found.Orders) == 0 && !others {
				return fmt.Errorf("no order, payment, refund or user is known as %q", args[0])
			}
			if !inv.json && len(found.Orders) == 1 && !others {
				return showOrder(inv, found.Orders[0])
			}
			if found.NextCursor != "" {
				defer printNote(inv.Command, "This user has more orders. `daozhang orders list --user-id USER --limit 0` lists all.")
			}
			return present(inv, found, printFound)
		}),
	}
}

func ordersShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use:     "show ORDER_NO",
		Short:   "Show an order with its payments, refunds and timeline",
		Example: "  daozhang orders show A1001",
		Args:    oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			order, err := inv.api.Order(inv.Context(), args[0])
			if err != nil {
				return err
			}
			return showOrder(inv, order)
		}),
	}
}

func ordersSync(opts *apiOptions) *cobra.Command {
	command := orderAction(opts, "sync", "Ask the channel about an order now", client.Client.Sync)
	command.Long = "Asks about the payments and refunds that can still change, and shows the order as it then stands.\n" +
		"A refund made by hand in the channel's console may show only in the bill."
	return command
}

func ordersClose(opts *apiOptions) *cobra.Command {
	command := orderAction(opts, "close", "Cancel an unpaid order", client.Client.Close)
	command.Long = "The order closes at once, but a code or link that was handed out may still be paid, such as an Alipay code that nobody has scanned.\n" +
		"Money that comes in afterwards is not credited, and opens a case."
	return command
}

func ordersFulfill(opts *apiOptions) *cobra.Command {
	var body wire.Fulfill
	command := orderAction(opts, "fulfill", "Confirm that an order's goods were granted", func(api client.Client, ctx context.Context, orderNo string) (wire.Order, error) {
		return api.Fulfill(ctx, orderNo, body)
	})
	command.Aliases, command.Example = []string{"fulfil"}, command.Example+" --reference SF1234567890"
	command.Flags().StringVar(&body.Reference, "reference", "", "your own record of it, such as a parcel's number")
	return command
}

func orderAction(opts *apiOptions, name, short string, act func(client.Client, context.Context, string) (wire.Order, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name + " ORDER_NO",
		Short:   short,
		Example: "  daozhang orders " + name + " A1001",
		Args:    oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			order, err := act(inv.api, inv.Context(), args[0])
			if err != nil {
				return err
			}
			return present(inv, order, func(out io.Writer, order wire.Order) error { return orderTables(out, order).err })
		}),
	}
}

func orderTables(out io.Writer, o wire.Order) *tableWriter {
	fields := [][]string{
		{"Order", o.OrderNo}, {"Status", string(o.Status)}, {"Amount", yuanCell(o.Amount)}, {"Description", o.Description},
		{"User", o.UserID}, {"Invoice", o.InvoiceID}, {"Created", zonedTime(o.CreatedAt)},
	}
	switch {
	case o.PaidAt != nil:
		fields = append(fields, []string{"Paid", zonedTime(*o.PaidAt)}, []string{"Refunded", o.AmountRefunded.In(paidIn(o))}, []string{"Refundable", o.AmountRefundable.In(paidIn(o))})
	case !o.ClosedAt.IsZero():
		fields = append(fields, []string{"Closed", clauses(zonedTime(o.ClosedAt), string(o.CloseReason))})
	default:
		fields = append(fields, []string{"Expires", zonedTime(o.ExpiresAt)}, []string{"Checkout", o.CheckoutURL})
	}
	if o.FulfilledAt != nil {
		fields = append(fields, []string{"Fulfilled", clauses(zonedTime(*o.FulfilledAt), o.Reference)})
	}
	if o.FulfilledUnpaid {
		fields = append(fields, []string{"Warning", "the goods were confirmed as granted, but no payment is credited"})
	}
	s := &tableWriter{out: out}
	s.fields(fields)
	s.table([]string{"PAYMENT", "METHOD", "STATUS", "BIZ STATE", "RECEIVED>", "TRANSACTION", "NOTE"}, rowsFor(o.Payments, func(p wire.Payment) []string {
		var received, closing string
		if p.Closing {
			closing = "not yet confirmed closed at " + finance.Title(p.Method.Channel())
		}
		if p.TransactionID != "" {
			received = p.Amount.In(p.Currency)
		}
		return []string{p.OutTradeNo, string(p.Method), string(p.Status), string(p.BizState), received, p.TransactionID, clauses(closing, p.Failure, goneBack(p.RefundedElsewhere))}
	}))
	s.refunds(o.Refunds)
	return s
}

// paidIn is the currency of an order's refunds. A stored order may have been credited with a payment that is not in yuan.
func paidIn(o wire.Order) string {
	for _, p := range o.Payments {
		if p.BizState == payment.BizProcessed {
			return p.Currency
		}
	}
	return o.Currency
}

func goneBack(refundedElsewhere bool) string {
	if !refundedElsewhere {
		return ""
	}
	return "the channel reports a refund that is not known here"
}

func printFound(out io.Writer, found wire.Found) error {
	s := tableWriter{out: out}
	s.table(orderHeadings, rowsFor(found.Orders, orderRow))
	s.table(subscriptionHeadings, rowsFor(found.Subscriptions, subscriptionRow))
	s.table(invoiceHeadings, rowsFor(found.Invoices, invoiceRow))
	if found.Credits != nil {
		s.fields(creditsFields(*found.Credits))
	}
	for _, trade := range found.Trades {
		s.fields([][]string{{"Trade with no order", trade.OutTradeNo}})
		s.table([]string{"TRANSACTION", "AMOUNT>", "PAID (UTC+8)", "APPID", "ATTACH", "NOTE"}, rowsFor(trade.Payments, func(p wire.ReceivedPayment) []string {
			return []string{p.TransactionID, p.Amount.In(p.Currency), timeCell(p.PaidAt), p.AppID, p.Attach, goneBack(p.RefundedElsewhere)}
		}))
		s.refunds(trade.Refunds)
	}
	return s.err
}
