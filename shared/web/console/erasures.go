package console

import (
	"cmp"
	"net/http"

	"daozhang/shared/app/access"
	"daozhang/shared/app/orders"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

type eraseView struct {
	UserID string
	// Orders and Unpaid count a page of the user's orders. More means that there are others.
	Orders, Unpaid int
	More           bool
}

// confirmErasure shows what would go and what would stay.
func (req *request) confirmErasure() error {
	const mostCounted = 100
	view := eraseView{UserID: req.param("user_id")}
	if err := cmp.Or(req.user.Require(access.Operators), payment.ValidateUserID(view.UserID)); err != nil {
		return err
	}
	page, err := orders.OfUser(req.r.Context(), req.App.Engine.Store, req.user.Merchant, view.UserID, req.App.Engine.Now(), engine.PageRequest{Limit: mostCounted})
	if err != nil {
		return err
	}
	view.Orders, view.More = len(page.Items), page.Next != ""
	for i := range page.Items {
		if page.Items[i].Status == payment.OrderWaiting {
			view.Unpaid++
		}
	}
	return show(req, http.StatusOK, "erase", "erase", view)
}

// erase needs no guard against a form that is sent twice, since a second erasure finds nothing more to do.
func (req *request) erase() error {
	erasure, err := req.App.Erasures.Start(req.r.Context(), req.user.Caller, req.field("user_id"))
	if err != nil {
		return err
	}
	return req.redirect(home + "/erasures/" + erasure.ID)
}

func (req *request) erasure() error {
	erasure, err := req.App.Erasures.Get(req.r.Context(), req.user.Caller, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	if erasure.Status == wire.ErasureRunning {
		req.w.Header().Set("Refresh", "5")
	}
	return show(req, http.StatusOK, "erasure", "erasure", erasure)
}
