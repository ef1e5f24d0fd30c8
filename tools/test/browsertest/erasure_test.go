package browsertest_test

import (
	"testing"

	"daozhang/shared/wire"
	. "daozhang/tools/test/browsertest"
	"daozhang/tools/test/stacktest"
)

func TestTheErasurePagesFitAScreen(t *testing.T) {
	s := &teaShop{shop: shop{Browser: Start(t)}}
	s.stack, s.api = StartStack(t)
	s.order(t, "stays", func(order *wire.CreateOrder) { order.UserID = "u-1042" })
	s.order(t, "gone", func(order *wire.CreateOrder) { order.UserID = "u-7" })
	erasure := stacktest.Must(s.api.EraseUser(t.Context(), "u-7"))(t)
	eventually(t, "the erasure", func() bool { return !stacktest.Must(s.api.Order(t.Context(), "gone"))(t).ErasedAt.IsZero() })
	s.visit(t, []stop{
		{name: "erase-order", path: "/orders/stays", shows: "u-1042"}, {name: "erase", path: "/erase?user_id=u-1042", shows: "u-1042"},
		{name: "erasure", path: "/erasures/" + erasure.ID, shows: erasure.ID}, {name: "erased-order", path: "/orders/gone", shows: "gone"},
	})
}
