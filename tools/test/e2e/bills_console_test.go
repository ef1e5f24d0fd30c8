package e2e_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func billsDismiss(w *World, id string) {
	Must(w.Operator.ResolveCase(w.T.Context(), id, wire.ResolveCase{Action: payment.ActionDismiss, Note: "checked"}))(w.T)
}

func TestADaysDuplicatesShowTheirMoneyAndStopAskingForReview(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		billsPaidTwice(w, "doubled")
		billsEdit(w, day, wechatsim.RowEdit{Action: simkit.RowDuplicate, OutTradeNo: w.CreatePaid("repeated")})
		report := billsReconcile(w, day)
		billsWant(w, report.Differences, "duplicate doubled", "duplicate repeated")
		u, page := consoleSignedIn(w, w.Info.SupportKey), "/console/reconciliation/"+string(day)
		if _, rows, _ := strings.Cut(u.get(page).HTML, `id="differences"`); strings.Count(rows, "¥19.99") != 4 || strings.Contains(rows, "—") {
			t.Errorf("the differences are %s", rows)
		}
		u.want(u.get(page), http.StatusOK, "2 unresolved")

		billsDismiss(w, report.Differences[0].CaseID)
		u.want(u.get(page), http.StatusOK, "1 unresolved")
		billsDismiss(w, report.Differences[1].CaseID)
		for _, path := range []string{page, "/console/reconciliation", "/console"} {
			shown := u.get(path)
			if u.want(shown, http.StatusOK, "2 reviewed"); strings.Contains(shown.HTML, " unresolved<") {
				t.Errorf("%s still asks for a review", path)
			}
		}
		if now := billsDay(w, day).Report; now.Reviewed != 2 || now.Counts.Unresolved != 2 || !now.Differences[0].CaseResolved {
			t.Errorf("the report is %+v", now)
		}
	})
}

func TestAMonthsRowWithAFailedRefundAddsUp(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		w.CreatePaid("A")
		mustWork(w, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Hold: true}))
		Must(w.Sim.SettleRefund(billsRefund(w, "A", 500), wechatsim.Settlement{Status: wechatsim.RefundClosed}))(t)
		w.Pass(2 * time.Second)
		billsReconcile(w, day)
		_, row, _ := strings.Cut(consoleSignedIn(w, w.Info.SupportKey).get("/console/reconciliation").HTML, ">"+string(day)+"</a>")
		for _, cell := range []string{`"Gross volume">¥19.99`, `"Refunds">¥5.00<small>Failed and returned<br>¥5.00`, `"Fees">¥0.09`, `<b>¥19.90`} {
			if !strings.Contains(row, cell) {
				t.Errorf("%s is not in the row %s", cell, row)
			}
		}
	})
}

func TestTheCaseForADayOfManyDifferencesLeadsToThem(t *testing.T) {
	onBillDay(t, nil, func(t *testing.T, w *World, day payment.Date) {
		edits, tradeNo := make([]wechatsim.RowEdit, 51), w.CreatePaid("A")
		for i := range edits {
			edits[i] = wechatsim.RowEdit{Action: simkit.RowDuplicate, OutTradeNo: tradeNo}
		}
		billsEdit(w, day, edits...)
		id, u := billsReconcile(w, day).CaseID, consoleSignedIn(w, w.Info.SupportKey)
		page := "/console/reconciliation/" + string(day) + "?channel=wechat"
		u.want(u.get(page), http.StatusOK, strconv.Itoa(len(edits))+" unresolved")
		billsDismiss(w, id)
		u.want(u.get(page), http.StatusOK, "51 reviewed")
		u.want(u.get("/console/cases/"+id), http.StatusOK, page+"#differences")
	})
}
