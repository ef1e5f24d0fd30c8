package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"daozhang/shared/wire"
	"daozhang/tools/client"
	. "daozhang/tools/test/stacktest"
)

func TestAUserIDIsNeverTakenForAnother(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		users := []string{"a%40b", "a//b?c#d", "-", "a@b", "a"}
		for i, user := range users {
			order := NativeOrder(fmt.Sprint("A", i))
			order.UserID = user
			Must(w.Merchant.CreateOrder(t.Context(), order))(t)
		}
		awaitErasure(w, Must(client.Post[wire.Erasure](t.Context(), w.Operator, "/v1/users/"+url.PathEscape(users[0])+"/erase", struct{}{}))(t))
		for _, user := range users[1:3] {
			awaitErasure(w, Must(w.Operator.EraseUser(t.Context(), user))(t))
		}
		for i, user := range users {
			if erased := w.Order(fmt.Sprint("A", i)).UserID == ""; erased != (i < 3) {
				t.Errorf("user %q is erased: %t", user, erased)
			}
		}

		query := url.Values{"user": {"a/grant?"}}
		Must(client.Post[wire.Credits](t.Context(), w.Merchant, "/v1/credits/-/grant?"+query.Encode(), wire.MoveCredits{ID: "G1", Amount: new(int64(5))}))(t)
		if got := Must(client.Get[wire.Credits](t.Context(), w.Merchant, "/v1/credits/-", query))(t); got.UserID != "a/grant?" || got.Balance != 5 {
			t.Errorf("the balance is %+v", got)
		}
		_, err := client.Get[wire.Credits](t.Context(), w.Merchant, "/v1/credits/a", query)
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		_, err = client.Post[wire.Erasure](t.Context(), w.Operator, "/v1/users/-/erase", struct{}{})
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
	})
}
