package console

import (
	"net/http"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

type statementView struct {
	wire.Statement
	Bills billChannel
	monthLinks
	// Unlisted counts the withdrawals that the list leaves out.
	Unlisted int
	Gaps     []missingDays
}

// missingDays are days in a row that are missing for the same reason.
type missingDays struct {
	wire.MissingDay
	Last payment.Date
}

func (req *request) statement() error {
	bills, err := req.billsAt(req.param("channel"))
	if err != nil {
		return err
	}
	req.channels = []payment.Channel{bills.Channel}
	statement, err := req.App.Days.Statement(req.r.Context(), req.user.Caller, bills.Channel, req.monthAsked())
	if err != nil {
		return err
	}
	view := statementView{
		Statement: statement, Bills: bills, monthLinks: req.monthsBeside(statement.Month),
		Unlisted: statement.Withdrawals.Count - len(statement.WithdrawalList),
	}
	for _, day := range statement.MissingDays {
		if last := len(view.Gaps) - 1; last >= 0 && view.Gaps[last].Last == day.Date.Plus(-1) && view.Gaps[last].Reason == day.Reason && view.Gaps[last].Message == day.Message {
			view.Gaps[last].Last = day.Date
		} else {
			view.Gaps = append(view.Gaps, missingDays{day, day.Date})
		}
	}
	return show(req, http.StatusOK, "statement", "statement", view)
}
