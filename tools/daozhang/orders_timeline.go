package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
	"daozhang/tools/client"
)

// orderDetails is the JSON of `orders show`.
type orderDetails struct {
	Order    wire.Order      `json:"order"`
	Timeline []timeline.Step `json:"timeline"`
}

func showOrder(inv invocation, order wire.Order) error {
	history, err := inv.api.History(inv.Context(), order.OrderNo)
	if err != nil {
		return err
	}
	deliveries, err := inv.api.Deliveries(inv.Context(), order.OrderNo)
	if err != nil {
		return err
	}
	cases, err := inv.api.Cases(inv.Context(), url.Values{"order_no": {order.OrderNo}})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusForbidden {
		printNote(inv.Command, "This key may not read cases, so the timeline has only their events.")
	} else if err != nil {
		return err
	}
	return present(inv, orderDetails{order, timeline.Of(history, deliveries, cases)}, func(out io.Writer, details orderDetails) error {
		s := orderTables(out, details.Order)
		s.timeline(details.Timeline, localeOf(order))
		return s.err
	})
}

func (s *tableWriter) timeline(steps []timeline.Step, l timeline.Locale) {
	s.table([]string{"TIME (UTC+8)", "STEP", "WHAT HAPPENED", "DETAILS"}, rowsFor(steps, func(step timeline.Step) []string {
		return append([]string{timeCell(step.At)}, stepCells(step, l)...)
	}))
}

var english = timeline.Locale{English: true}

// localeOf names no channel for an order that has used several, since its history does not say which one spoke.
func localeOf(order wire.Order) timeline.Locale {
	if len(order.Payments) == 0 || slices.ContainsFunc(order.Payments, func(p wire.Payment) bool { return p.Method.Channel() != order.Payments[0].Method.Channel() }) {
		return english
	}
	return timeline.Locale{English: true, Channel: string(order.Payments[0].Method.Channel())}
}

// stepCells are a step's kind, what happened, and its details.
func stepCells(step timeline.Step, l timeline.Locale) []string {
	switch change, c := step.Change, step.Case; step.Kind {
	case timeline.Fact:
		return []string{"fact", l.Term("action", change.Action), clauses(moneyInWords(change), l.Term("source", string(change.Source)))}
	case timeline.Decision:
		return []string{"decision", l.Term("action", change.Action), clauses(moneyInWords(change), l.Term("step", "by", l.Term("actor", string(change.Actor))))}
	case timeline.CaseOpened:
		return []string{"case", c.ID + " opened", clauses(string(c.Kind), caseAmount(*c), caseReason(*c))}
	case timeline.CaseResolved:
		details := resolutionInWords(*c)
		if c.RefundStatus != "" {
			details = clauses(details, "the refund is now "+string(c.RefundStatus))
		}
		return []string{"case", c.ID + " resolved", details}
	case timeline.Event:
		return []string{"event", string(step.Event.Type), step.Event.ID}
	}
	what, answer := l.Term("step", "waiting", step.Delivery.Endpoint), ""
	switch {
	case step.Kind == timeline.Resend:
		what, answer = l.Term("step", "resend", step.Delivery.ResentBy), "to "+step.Delivery.Endpoint
	case step.Accepted():
		what, answer = l.Term("step", "taken", step.Delivery.Endpoint), attemptInWords(*step.Attempt)
	case step.Attempt != nil:
		what, answer = l.Term("step", "failed", step.Delivery.Endpoint), attemptInWords(*step.Attempt)
	}
	return []string{"delivery", what, clauses(cmp.Or(string(step.Event.Type), step.Event.ID), answer, deliveryOutlook(step))}
}

// moneyInWords is such as "¥4.00 refund R1 SUCCESS".
func moneyInWords(change *wire.HistoryEntry) string {
	var words []string
	if change.Amount != 0 {
		words = append(words, change.Amount.In(change.Currency))
	}
	if change.RefundNo != "" {
		words = append(words, "refund", change.RefundNo)
	}
	if change.RefundStatus == payment.RefundClosed {
		words = append(words, "CLOSED (failed)")
	} else if change.RefundStatus != "" {
		words = append(words, string(change.RefundStatus))
	}
	return strings.Join(words, " ")
}

func deliveryOutlook(step timeline.Step) string {
	if !step.Latest {
		return ""
	}
	switch step.Delivery.Status {
	case wire.DeliveryPending:
		return "next try at " + timeCell(step.Delivery.NextTryAt)
	case wire.DeliveryDead:
		if step.Delivery.NextTryAt.IsZero() {
			return "now dead letter " + step.Delivery.ID + ", with no more tries"
		}
		return "now dead letter " + step.Delivery.ID + ", next try at " + timeCell(step.Delivery.NextTryAt)
	case wire.DeliveryDiscarded:
		return "discarded"
	}
	return ""
}

func attemptInWords(attempt wire.Attempt) string {
	return fmt.Sprintf("%s (%d ms)", answerInWords(attempt.Status, attempt.Detail), attempt.DurationMS)
}

// answerInWords quotes the start of a receiver's answer only where it may explain a failure.
func answerInWords(status int, detail string) string {
	if status == 0 {
		return "no answer: " + detail
	}
	words := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	if detail = strings.TrimSpace(detail); status/100 == 2 || detail == "" {
		return words
	}
	return fmt.Sprintf("%s %.100q", words, detail)
}
