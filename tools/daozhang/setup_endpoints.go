package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/daozhang/setup"
)

func (f *setupFlags) setEndpointStep() (command *cobra.Command) {
	var (
		given  webhook.Endpoint
		events []string
	)
	const example = "set crm --url https://crm.example/v2/hooks --events order.paid,refund.succeeded"
	command = f.step("set NAME", "Change the settings that are given, and keep the secret", example, func(ctx context.Context, admin *setup.Admin, args []string) error {
		changed := command.Flags().Changed
		if !slices.ContainsFunc([]string{"url", "events", "schedule", "retry-all"}, changed) {
			return errors.New("give at least one of --url, --events, --schedule and --retry-all")
		}
		// An unset variable in a script must not subscribe the endpoint to everything.
		if changed("events") && len(events) == 0 {
			return errors.New("--events is empty; name the types, or say all")
		}
		for _, event := range events {
			given.Events = append(given.Events, payment.EventType(event))
		}
		if slices.Equal(events, []string{"all"}) {
			given.Events = nil
		}
		return admin.ChangeEndpoint(ctx, args[0], func(e *webhook.Endpoint) {
			if changed("url") {
				e.URL = given.URL
			}
			if changed("events") {
				e.Events = given.Events
			}
			if changed("schedule") {
				e.Schedule = given.Schedule
			}
			if changed("retry-all") {
				e.RetryAll = given.RetryAll
			}
		})
	})
	command.Flags().StringVar(&given.URL, "url", "", "send to this `URL`")
	command.Flags().StringSliceVar(&events, "events", nil, "send only these `TYPES`, or all")
	command.Flags().StringVar(&given.Schedule, "schedule", "", "the `GAPS` between tries; '' is the stack's WebhookSchedule")
	command.Flags().BoolVar(&given.RetryAll, "retry-all", false, "retry 3xx and 4xx answers too; --retry-all=false stops that")
	return command
}
