package httpapi

import (
	"cmp"
	"strings"

	"daozhang/shared/app/access"
	"daozhang/shared/app/cases"
	"daozhang/shared/app/deadletters"
	"daozhang/shared/app/journal"
	"daozhang/shared/engine"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (s *Server) listCases(c call, page engine.PageRequest) (wire.List[wire.Case], error) {
	filter := cases.Filter{Status: payment.CaseStatus(strings.ToUpper(c.param("status"))), OrderNo: c.param("order_no")}
	return s.App.Cases.List(c.Context(), c.Caller, filter, page)
}

func (s *Server) getCase(c call, _ none) (wire.Case, error) {
	return s.App.Cases.Get(c.Context(), c.Caller, c.PathValue("id"))
}

func (s *Server) resolveCase(c call, body wire.ResolveCase) (wire.Case, error) {
	return s.App.Cases.Resolve(c.Context(), c.Caller, payment.ResolveCase{ID: c.PathValue("id"), Choice: body.Action, Note: body.Note})
}

func (c call) taskID() engine.TaskID { return engine.TaskID(c.PathValue("id")) }

func (s *Server) listDeadLetters(c call, page engine.PageRequest) (wire.List[wire.DeadLetter], error) {
	return deadletters.List(c.Context(), s.App.Engine.Store, c.Caller, page)
}

func (s *Server) countDeadLetters(c call, _ none) (wire.Count, error) {
	return deadletters.Count(c.Context(), s.App.Engine.Store, c.Caller)
}

func (s *Server) replayDeadLetters(c call, body wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return deadletters.ReplayMany(c.Context(), s.App.Engine, c.Caller, body)
}

func (s *Server) discardDeadLetters(c call, body wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return deadletters.DiscardMany(c.Context(), s.App.Engine, c.Caller, body)
}

func (s *Server) getDeadLetter(c call, _ none) (wire.DeadLetter, error) {
	return deadletters.Get(c.Context(), s.App.Engine.Store, c.Caller, c.taskID())
}

func (s *Server) replayDeadLetter(c call, _ none) (wire.DeadLetter, error) {
	return deadletters.Replay(c.Context(), s.App.Engine, c.Caller, c.taskID())
}

func (s *Server) discardDeadLetter(c call, _ none) (wire.DeadLetter, error) {
	return deadletters.Discard(c.Context(), s.App.Engine, c.Caller, c.taskID())
}

func (s *Server) figures(c call, _ none) (wire.Figures, error) {
	date, err := payment.ParseDate("date", cmp.Or(c.param("date"), string(payment.DateOf(s.App.Engine.Now()))))
	if err != nil {
		return wire.Figures{}, err
	}
	return journal.Figures(c.Context(), s.App.Engine.Store, c.Caller, date)
}

func (s *Server) listAudit(c call, page engine.PageRequest) (wire.List[wire.AuditEntry], error) {
	filter := access.AuditFilter{Actor: payment.Actor(c.param("actor")), Action: c.param("action"), Subject: c.param("subject"), Outcome: wire.AuditOutcome(c.param("outcome"))}
	return access.AuditEntries(c.Context(), s.App.Engine.Store, c.Caller, filter, page)
}

// maxBulkLimit lets a day of a million rows be exported in a few hundred requests.
const maxBulkLimit = 5000

func (c call) channel() payment.Channel { return payment.Channel(c.param("channel")) }

func (s *Server) upload(c call, piece fileBody) (wire.Upload, error) {
	return s.App.Days.Upload(c.Context(), c.Caller, piece)
}

func (s *Server) reconcile(c call, body wire.StartReconciliation) (wire.Reconciliation, error) {
	return s.App.Days.Reconcile(c.Context(), c.Caller, body)
}

func (s *Server) getMonth(c call, _ none) (wire.Month, error) {
	return s.App.Days.Month(c.Context(), c.Caller, c.channel(), c.param("month"))
}

func (s *Server) getReconciliation(c call, _ none) (wire.Reconciliation, error) {
	return s.App.Days.Report(c.Context(), c.Caller, c.channel(), c.PathValue("date"))
}

func (s *Server) listDifferences(c call, page engine.PageRequest) (wire.List[bill.Difference], error) {
	return s.App.Days.Differences(c.Context(), c.Caller, c.channel(), c.PathValue("date"), page)
}

func (s *Server) listBillLines(c call, page engine.PageRequest) (wire.List[wire.BillLine], error) {
	return s.App.Days.Lines(c.Context(), c.Caller, c.channel(), c.PathValue("date"), page)
}
