package main

import (
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/billing"
	"daozhang/shared/wire"
	"daozhang/tools/client"
)

const exampleInvoice = "inv_H3XJ5WBN2RTD6YFCVP7L_2"

func invoicesCommand() *cobra.Command {
	return commandGroup("invoices", "List invoices, see the usage behind one, and void it", invoicesList, invoicesShow, invoicesUsage, invoicesVoid)
}

func invoicePath(id string) string { return "/v1/invoices/" + url.PathEscape(id) }

var invoiceHeadings = []string{"INVOICE", "SUBSCRIPTION", "KIND", "STATUS", "AMOUNT>", "REFUNDED>", "PERIOD FROM (UTC+8)"}

func invoiceRow(i wire.Invoice) []string {
	return []string{i.ID, i.SubscriptionNo, string(i.Kind), invoiceStatus(i), yuanCell(i.Amount), yuanCell(i.AmountRefunded), timeCell(i.PeriodStart)}
}

func invoiceStatus(i wire.Invoice) string {
	if i.Charging {
		return clauses(string(i.Status), "being charged")
	}
	return string(i.Status)
}

func invoicesList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List invoices, newest first",
		Example: "  daozhang invoices list --status OPEN\n  daozhang invoices list --subscription-no S1001 -o invoices.csv",
		Args:    cobra.NoArgs,
	}
	list := listing[wire.Invoice]{path: "/v1/invoices", none: "No invoices match.", headings: invoiceHeadings, row: invoiceRow}
	show := list.addFilters(command, "invoices", map[string]string{"status": "only those that are OPEN, PAID or VOID", "subscription-no": "only this subscription's"})
	command.RunE = opts.run(func(inv invocation, _ []string) error { return show(inv) })
	return command
}

func invoicesShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "show INVOICE", Short: "Show an invoice with its lines", Example: "  daozhang invoices show " + exampleInvoice, Args: oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			invoice, err := client.Get[wire.Invoice](inv.Context(), inv.api, invoicePath(args[0]), nil)
			if err != nil {
				return err
			}
			return present(inv, invoice, printInvoice)
		}),
	}
}

func printInvoice(out io.Writer, i wire.Invoice) error {
	fields := [][]string{
		{"Invoice", i.ID}, {"Subscription", i.SubscriptionNo}, {"Kind", string(i.Kind)}, {"Status", invoiceStatus(i)}, {"Amount", yuanCell(i.Amount)},
		{"Period", timeCell(i.PeriodStart) + " to " + zonedTime(i.PeriodEnd)}, {"Due", zonedTime(i.DueAt)}, {"Pay by", zonedTime(i.LapsesAt)},
		{"Paid", zonedTime(i.PaidAt)}, {"Voided", zonedTime(i.VoidedAt)}, {"Order", i.OrderNo}, {"Last failed charge", i.ChargeFailure},
	}
	if i.Status == billing.InvoiceOpen {
		fields = append(fields, []string{"Link to pay", i.PayURL})
	}
	if i.AmountRefunded > 0 {
		fields = append(fields, []string{"Refunded", yuanCell(i.AmountRefunded)})
	}
	if i.FulfilledAt != nil {
		fields = append(fields, []string{"Fulfilled", zonedTime(*i.FulfilledAt)})
	}
	s := tableWriter{out: out}
	s.fields(fields)
	s.table([]string{"LINE", "QUANTITY>", "AMOUNT>"}, rowsFor(i.Lines, func(line wire.InvoiceLine) []string {
		var quantity string
		if line.Quantity != nil {
			quantity = countCell(*line.Quantity)
		}
		return []string{line.Description, quantity, yuanCell(line.Amount)}
	}))
	return s.err
}

func invoicesUsage(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use: "usage INVOICE", Short: "List the events that an invoice bills, oldest first", Example: "  daozhang invoices usage " + exampleInvoice + " --meter tokens", Args: oneArgument,
	}
	list := listing[wire.UsageEvent]{
		none: "No events.", headings: []string{"EVENT", "METER", "QUANTITY>", "AT (UTC+8)", "REFERENCE"},
		row: func(e wire.UsageEvent) []string {
			return []string{e.ID, e.Meter, countCell(*e.Quantity), timeCell(e.At), e.Reference}
		},
	}
	list.addLimit(command)
	command.Flags().String("meter", "", "only those of this meter's line")
	command.RunE = opts.run(func(inv invocation, args []string) error {
		list.path = invoicePath(args[0]) + "/usage"
		return list.print(inv, filterFlags(command, map[string]string{"meter": "meter"}))
	})
	return command
}

func invoicesVoid(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "void INVOICE",
		Short:   "Give up an open invoice",
		Long:    "A renewal's period is given free, an upgrade is undone, and a subscription that has never begun ends.",
		Example: "  daozhang invoices void " + exampleInvoice,
		Args:    oneArgument,
	}
	consent := needConsent(command)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		invoice, err := client.Get[wire.Invoice](inv.Context(), inv.api, invoicePath(args[0]), nil)
		if err == nil {
			err = consent.ask(inv.Command, fmt.Sprintf("Void the %s invoice for %s of subscription %s? This cannot be undone.", invoice.Kind, yuanCell(invoice.Amount), invoice.SubscriptionNo))
		}
		if err == nil {
			invoice, err = client.Post[wire.Invoice](inv.Context(), inv.api, invoicePath(args[0])+"/void", struct{}{})
		}
		if err != nil {
			return err
		}
		return present(inv, invoice, printInvoice)
	})
	return command
}
