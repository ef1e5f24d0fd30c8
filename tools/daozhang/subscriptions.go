package main

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/billing"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
	"daozhang/tools/client"
)

func subscriptionsCommand() *cobra.Command {
	return commandGroup("subscriptions", "List subscriptions and plans, see one with its usage, and cancel it",
		subscriptionsList, subscriptionsShow, subscriptionsUsage, subscriptionsCancel, subscriptionsFigures, subscriptionsPlans)
}

func subscriptionPath(subscriptionNo string) string {
	return "/v1/subscriptions/" + url.PathEscape(subscriptionNo)
}

var subscriptionHeadings = []string{"SUBSCRIPTION", "STATUS", "PLAN", "USER", "RENEWAL", "NEXT>", "NEXT PERIOD (UTC+8)"}

func subscriptionRow(s wire.Subscription) []string {
	row := []string{s.SubscriptionNo, subscriptionStatus(s), s.PlanNo, s.UserID, string(s.Renewal)}
	if s.Next != nil {
		row = append(row, yuanCell(s.Next.Amount), timeCell(s.Next.Start))
	}
	return row
}

func subscriptionStatus(s wire.Subscription) string {
	if s.CancelAtPeriodEnd {
		return clauses(string(s.Status), "will not renew")
	}
	return string(s.Status)
}

func subscriptionsList(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List subscriptions, newest first",
		Example: "  daozhang subscriptions list --status PAST_DUE\n  daozhang subscriptions list -o subscriptions.csv",
		Args:    cobra.NoArgs,
	}
	list := listing[wire.Subscription]{path: "/v1/subscriptions", none: "No subscriptions match.", headings: subscriptionHeadings, row: subscriptionRow}
	show := list.addFilters(command, "subscriptions", map[string]string{"status": fmt.Sprintf("only those that are one of %v", billing.Statuses), "user-id": "only this user's"})
	command.RunE = opts.run(func(inv invocation, _ []string) error { return show(inv) })
	return command
}

type subscriptionDetails struct {
	Subscription wire.Subscription `json:"subscription"`
	Invoices     []wire.Invoice    `json:"invoices"`
	Timeline     []timeline.Step   `json:"timeline"`
}

func subscriptionsShow(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "show SUBSCRIPTION_NO", Short: "Show a subscription with its invoices and timeline", Example: "  daozhang subscriptions show S1001", Args: oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			subscription, err := client.Get[wire.Subscription](inv.Context(), inv.api, subscriptionPath(args[0]), nil)
			if err != nil {
				return err
			}
			invoices, err := client.All[wire.Invoice](inv.Context(), inv.api, "/v1/invoices", url.Values{"subscription_no": {args[0]}})
			if err != nil {
				return err
			}
			history, err := client.All[wire.HistoryEntry](inv.Context(), inv.api, subscriptionPath(args[0])+"/history", nil)
			if err != nil {
				return err
			}
			return present(inv, subscriptionDetails{subscription, invoices, timeline.Of(history, nil, nil)}, func(out io.Writer, details subscriptionDetails) error {
				s := subscriptionTables(out, details.Subscription)
				s.table(invoiceHeadings, rowsFor(details.Invoices, invoiceRow))
				s.timeline(details.Timeline, english)
				return s.err
			})
		}),
	}
}

func subscriptionTables(out io.Writer, s wire.Subscription) *tableWriter {
	at := func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return zonedTime(*t)
	}
	var mandate, next string
	if m := s.Mandate; m != nil {
		if mandate = m.Code + " " + string(m.Status); m.Ending {
			mandate = clauses(mandate, "not charged again, and the channel has yet to confirm its end")
		}
	}
	if s.Next != nil {
		next = fmt.Sprintf("%s for %s, from %s", yuanCell(s.Next.Amount), s.Next.PlanNo, zonedTime(s.Next.Start))
	}
	tables := &tableWriter{out: out}
	tables.fields([][]string{
		{"Subscription", s.SubscriptionNo}, {"Status", subscriptionStatus(s)}, {"Plan", s.PlanNo}, {"User", s.UserID},
		{"Renewal", clauses(string(s.Renewal), s.RenewalNote)}, {"Mandate", mandate}, {"Created", zonedTime(s.CreatedAt)},
		{"Paid through", at(s.PaidThrough)}, {"Covered through", at(s.CoveredThrough)}, {"Next", next},
		{"Cancel reason", string(s.CancelReason)}, {"Ended", zonedTime(s.EndedAt)}, {"Buyer's page", s.ManageURL},
	})
	return tables
}

func subscriptionsCancel(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel SUBSCRIPTION_NO",
		Short:   "Stop a subscription's renewals and charges",
		Long:    "The buyer keeps the time that is covered, unless --now is given. Nothing is refunded.",
		Example: "  daozhang subscriptions cancel S1001\n  daozhang subscriptions cancel S1001 --now --yes",
		Args:    oneArgument,
	}
	now, consent := command.Flags().Bool("now", false, "end it at once, and not at the period's end"), needConsent(command)
	command.RunE = opts.run(func(inv invocation, args []string) error {
		body, question := wire.CancelSubscription{At: "period_end"}, "Cancel subscription %q at the end of the time that is covered?"
		if *now {
			body.At, question = "now", "End subscription %q now? This cannot be undone, and nothing is refunded."
		}
		if err := consent.ask(inv.Command, fmt.Sprintf(question, args[0])); err != nil {
			return err
		}
		after, err := client.Post[wire.Subscription](inv.Context(), inv.api, subscriptionPath(args[0])+"/cancel", body)
		if err != nil {
			return err
		}
		return present(inv, after, func(out io.Writer, s wire.Subscription) error { return subscriptionTables(out, s).err })
	})
	return command
}

func subscriptionsUsage(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "usage SUBSCRIPTION_NO", Short: "Show the period's usage so far, and what it would cost", Example: "  daozhang subscriptions usage S1001", Args: oneArgument,
		RunE: opts.run(func(inv invocation, args []string) error {
			usage, err := client.Get[wire.Usage](inv.Context(), inv.api, subscriptionPath(args[0])+"/usage", nil)
			if err != nil {
				return err
			}
			if len(usage.Data) == 0 {
				printNote(inv.Command, "This subscription has no meters.")
			} else if !usage.CountedThrough.IsZero() {
				printNote(inv.Command, "There are many recent events, so this goes only up to %s.", zonedTime(usage.CountedThrough))
			}
			return present(inv, usage, func(out io.Writer, usage wire.Usage) error {
				s := tableWriter{out: out}
				s.table([]string{"METER", "QUANTITY>", "AMOUNT>"}, rowsFor(usage.Data, func(m wire.MeterUsage) []string {
					return []string{m.Meter, countCell(m.Quantity), yuanCell(m.Amount)}
				}))
				return s.err
			})
		}),
	}
}

func subscriptionsFigures(opts *apiOptions) *cobra.Command {
	return &cobra.Command{
		Use: "figures", Short: "Count subscriptions by status, and show the monthly recurring revenue", Example: "  daozhang subscriptions figures", Args: cobra.NoArgs,
		RunE: opts.run(func(inv invocation, _ []string) error {
			figures, err := client.Get[wire.SubscriptionFigures](inv.Context(), inv.api, "/v1/figures/subscriptions", nil)
			if err != nil {
				return err
			}
			return present(inv, figures, func(out io.Writer, f wire.SubscriptionFigures) error {
				rows := rowsFor(billing.Statuses, func(status billing.Status) []string {
					return []string{string(status), strconv.Itoa(f.ByStatus[status])}
				})
				return printTable(out, nil, append(rows, []string{"Monthly recurring revenue", yuanCell(f.MonthlyRevenue)}))
			})
		}),
	}
}

func subscriptionsPlans(opts *apiOptions) *cobra.Command {
	command := &cobra.Command{Use: "plans", Short: "List plans, newest first", Example: "  daozhang subscriptions plans", Args: cobra.NoArgs}
	list := listing[wire.Plan]{
		path: "/v1/plans", none: "No plans.", headings: []string{"PLAN", "AMOUNT>", "EVERY", "TRIAL DAYS>", "GRACE DAYS>", "METERS", "NAME"},
		row: func(p wire.Plan) []string {
			var meters string
			for _, meter := range p.Meters {
				meters = clauses(meters, meter.Name)
			}
			return []string{p.PlanNo, yuanCell(p.Amount), fmt.Sprint(p.IntervalCount, " ", p.Interval), strconv.Itoa(p.TrialDays), strconv.Itoa(p.GraceDays), meters, p.Name}
		},
	}
	list.addLimit(command)
	command.RunE = opts.run(func(inv invocation, _ []string) error { return list.print(inv, url.Values{}) })
	return command
}
