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
		users := []string{"a%40b", "a//b?c#d", "-", "c@d", "a@b", "a"}
		for i, user := range users {
			order := NativeOrder(fmt.Sprint("A", i))
			order.UserID = user
			Must(w.Merchant.CreateOrder(t.Context(), order))(t)
		}
		w.Settle()
		eraseByPath := func(caller client.Client, user string) (wire.Erasure, error) {
			return client.Post[wire.Erasure](t.Context(), caller, "/v1/users/"+url.PathEscape(user)+"/erase", struct{}{})
		}
		_, err := eraseByPath(w.Operator, "a%40b")
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		_, err = eraseByPath(w.Merchant, "a%40b")
		WantRefusal(t, err, http.StatusForbidden, "forbidden")
		awaitErasure(w, Must(eraseByPath(w.Operator, "c@d"))(t))
		for _, user := range users[:3] {
			awaitErasure(w, Must(w.Operator.EraseUser(t.Context(), user))(t))
		}
		for i, user := range users {
			if erased := w.Order(fmt.Sprint("A", i)).UserID == ""; erased != (i < 4) {
				t.Errorf("user %q is erased: %t", user, erased)
			}
		}

		_, err = client.Get[wire.Credits](t.Context(), w.Merchant, "/v1/credits/a", url.Values{"user": {"b"}})
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
		_, err = client.Post[wire.Erasure](t.Context(), w.Operator, "/v1/users/-/erase", struct{}{})
		WantRefusal(t, err, http.StatusBadRequest, "invalid_request")
	})
}
