package console

import (
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"daozhang/shared/app/orders"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// userPath has the id in its query, since any text can be one.
func userPath(userID string) string { return home + "/user?id=" + url.QueryEscape(userID) }

// userIn is the id of the user that a search was for, if it was for one.
func userIn(found wire.Found, text string) string {
	if found.Credits != nil || slices.ContainsFunc(found.Orders, func(o wire.Order) bool { return o.UserID == text }) ||
		slices.ContainsFunc(found.Subscriptions, func(s wire.Subscription) bool { return s.UserID == text }) {
		return text
	}
	return ""
}

type userView struct {
	wire.Credits
	// List is a page of the user's credit entries.
	wire.List[wire.CreditEntry]
	Orders        wire.List[wire.Order]
	Subscriptions wire.List[wire.Subscription]
	// Metered is in the order of Subscriptions.
	Metered []meteredView
}

func (req *request) oneUser() error {
	userID, merchant, few := req.param("id"), req.user.Merchant, engine.PageRequest{Limit: rowsInBrief}
	if userID == "" {
		return payment.InvalidField("id", "is required")
	} else if err := payment.ValidateUserID(userID); err != nil {
		return err
	}
	var view userView
	reads, ctx := errgroup.WithContext(req.r.Context())
	reads.Go(func() (err error) {
		view.Orders, err = req.App.Orders.Find(ctx, merchant, orders.Filter{UserID: userID}, few)
		return err
	})
	reads.Go(func() (err error) {
		view.Credits, err = req.App.Credits.Balance(ctx, merchant, userID)
		return err
	})
	reads.Go(func() (err error) {
		view.List, err = req.App.Credits.List(ctx, merchant, userID, req.pageAsked())
		return err
	})
	reads.Go(func() (err error) {
		view.Subscriptions, err = req.App.Subscriptions.List(ctx, merchant, subscriptions.Filter{UserID: userID}, few)
		view.Metered = make([]meteredView, len(view.Subscriptions.Data))
		for i, listed := range view.Subscriptions.Data {
			reads.Go(func() error {
				found, err := req.App.Subscriptions.Get(ctx, merchant, listed.SubscriptionNo)
				if err == nil {
					view.Metered[i], err = req.metered(ctx, &found)
				}
				return err
			})
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return err
	}
	return show(req, http.StatusOK, "user", "order.user", view)
}
