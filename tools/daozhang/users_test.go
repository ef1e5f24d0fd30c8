package main

import (
	"testing"

	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
)

func TestUsersEraseAsksAndWaits(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, order := newCLI(w), NativeOrder("A1")
		order.UserID = "u-1042"
		Must(w.Merchant.CreateOrder(t.Context(), order))(t)

		c.isRefused("users erase u-1042", "nothing was done", "--yes")
		c.typing("n\n").isRefused("users erase u-1042", `Erase user "u-1042" (orders: 1)?`)
		if w.Settle(); w.Order("A1").UserID == "" {
			t.Fatal("the user was erased without consent")
		}
		c.typing("y\n").sees("users erase u-1042", "has begun", "FINISHED", " 1 ")
		if w.Order("A1").UserID != "" {
			t.Error("the user is not erased")
		}

		c.sees("users erasure "+readJSON[wire.Erasure](c, "users erase u-1042 --yes --no-wait").ID, "RUNNING")
		c.isRefused("users erasure era_x", "there is no erasure")
	})
}
