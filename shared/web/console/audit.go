package console

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"daozhang/shared/app/access"
	"daozhang/shared/app/history"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

type auditView struct {
	wire.List[wire.AuditEntry]
}

func (req *request) audit() error {
	filter := access.AuditFilter{
		Actor: payment.Actor(strings.TrimSpace(req.param("actor"))), Action: req.param("action"),
		Subject: strings.TrimSpace(req.param("subject")), Outcome: wire.AuditOutcome(req.param("outcome")),
	}
	list, err := access.AuditEntries(req.r.Context(), req.App.Engine.Store, req.user.Caller, filter, req.pageAsked())
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "audit", "nav.audit", auditView{list})
}

// Actions are those of daily work, and any other that is listed or asked for.
func (v auditView) Actions(asked string) []string {
	actions := []string{"refund.requested", "order.cancelled", "order.synced", "case.resolved", "event.resent", "dead_letter.replayed", "dead_letter.discarded", "reconciliation.started"}
	for _, entry := range append(slices.Clip(v.Data), wire.AuditEntry{Action: asked}) {
		if entry.Action != "" && !slices.Contains(actions, entry.Action) {
			actions = append(actions, entry.Action)
		}
	}
	return actions
}

// Outcomes are all that an entry can have.
func (auditView) Outcomes() []string { return slices.Sorted(maps.Keys(terms["audit"])) }

// Link is the page of an entry's subject, if it has one. A subject begins with the id of what was acted on.
func (auditView) Link(entry wire.AuditEntry) string {
	id, _, _ := strings.Cut(entry.Subject, " ")
	id = url.PathEscape(id)
	switch kind, _, _ := strings.Cut(entry.Action, "."); kind {
	case "order", "refund":
		return orderPath(id)
	case "subscription", "invoice":
		return home + "/" + kind + "s/" + id
	case "case":
		return home + "/cases/" + id
	case "reconciliation":
		return home + "/reconciliation/" + id
	case "event":
		return home + "/events/" + id
	case "user":
		return home + "/erasures/" + id
	case "endpoint":
		return home + "/endpoints"
	case "dead_letter":
		// One that has left the list has no page, but a delivery's id names the change whose event it carried.
		if parts := strings.Split(id, "_"); len(parts) > 2 && parts[0] == history.Deliver.Name {
			version, _ := strconv.Atoi(parts[2]) // no event has version zero
			return home + "/events/" + history.EventKey{Stream: parts[1], Version: version}.ID()
		}
	}
	return ""
}

// event leads to the page of what an event is about.
func (req *request) event() error {
	event, err := history.GetEvent(req.r.Context(), req.App.Engine.Store, req.user.Merchant, req.r.PathValue("id"))
	var about wire.EventData
	if err == nil {
		err = json.Unmarshal(event.Data, &about)
	}
	switch search := home + "/search?q="; {
	case err != nil:
		return err
	case about.Order != nil:
		return req.redirect(orderPath(about.Order.OrderNo))
	case about.Subscription != nil:
		return req.redirect(subscriptionPath(about.Subscription.SubscriptionNo))
	case about.Case != nil:
		return req.redirect(home + "/cases/" + about.Case.ID)
	case about.Payment != nil:
		return req.redirect(search + url.QueryEscape(about.Payment.OutTradeNo))
	case about.Refund != nil:
		return req.redirect(search + url.QueryEscape(about.Refund.OutTradeNo))
	case about.Reconciliation != nil:
		return req.redirect(home + "/reconciliation/" + string(about.Reconciliation.Date) + "?channel=" + string(about.Reconciliation.Channel))
	}
	return payment.Missing("page for the event", event.ID)
}
