package main

import (
	"encoding/json"
	"net/http"
)

// buy sends the buyer to daozhang's page, which offers the ways to pay that suit their device.
func (s *shop) buy(w http.ResponseWriter, r *http.Request) error {
	wanted, found := orderOf(r)
	if !found {
		http.NotFound(w, r)
		return nil
	}
	var created struct {
		CheckoutURL string `json:"checkout_url"`
	}
	if err := s.api.call("POST", "/v1/orders", wanted, &created); err != nil {
		return err
	}
	http.Redirect(w, r, created.CheckoutURL, http.StatusSeeOther)
	return nil
}

// subscribe sends the buyer to the page where they pay, see their invoices and can cancel.
func (s *shop) subscribe(w http.ResponseWriter, r *http.Request) error {
	wanted := subscription{SubscriptionNo: user + "-club-" + r.FormValue("purchase"), PlanNo: teaClub.PlanNo, UserID: user}
	var created subscription
	if err := s.api.call("POST", "/v1/subscriptions", wanted, &created); err != nil {
		return err
	}
	http.Redirect(w, r, created.ManageURL, http.StatusSeeOther)
	return nil
}

// buyInMiniProgram answers with the parameters for wx.requestPayment.
func (s *shop) buyInMiniProgram(w http.ResponseWriter, r *http.Request) error {
	wanted, found := orderOf(r)
	if !found {
		http.NotFound(w, r)
		return nil
	}
	if err := s.api.call("POST", "/v1/orders", wanted, nil); err != nil {
		return err
	}
	var started struct {
		Payments []struct {
			ClientParams json.RawMessage `json:"client_params"`
		}
	}
	if err := s.api.call("POST", "/v1/orders/"+wanted.OrderNo+"/payments", payment{Method: "wechat.jsapi", OpenID: openID}, &started); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(started.Payments[len(started.Payments)-1].ClientParams)
}

// orderOf puts the user into the order's number, so that nobody can name another's order.
func orderOf(r *http.Request) (order, bool) {
	item := r.FormValue("item")
	wanted, found := goods[item]
	wanted.OrderNo, wanted.UserID = user+"-"+item+"-"+r.FormValue("purchase"), user
	return wanted, found
}
