package formats

import (
	"strings"
	"testing"
	"time"

	"daozhang/shared/wire"
	. "daozhang/tools/test/stacktest"
)

func TestAPersonIsErasedFromWhatEarlierReleasesStored(t *testing.T) {
	for _, release := range []string{"v1", "v2"} {
		t.Run(release, func(t *testing.T) {
			f := readFixture(t, "testdata/"+release)
			onStack(t, f, func(t *testing.T, w *World) {
				load(w, f)
				paid := Must(w.Operator.Order(t.Context(), "refunded"))(t).Payments[0]
				// Other orders have the same buyer, so the openid and the notifications count only on this one's items.
				traces := func() (found []string) {
					lines, own := w.TableText(), map[string]bool{}
					for _, line := range lines {
						key, _, _ := strings.Cut(line, " ")
						own[key] = own[key] || strings.Contains(line, paid.OutTradeNo)
					}
					for _, line := range lines {
						key, _, _ := strings.Cut(line, " ")
						for _, trace := range []string{"user-1", `"cart":`, "shop.example/thanks", "parcel 1", `"broken"`, OpenID, "request_body="} {
							if strings.Contains(line, trace) && (own[key] || trace == "user-1") {
								found = append(found, trace+" in "+key)
							}
						}
					}
					return found
				}
				if before := strings.Join(traces(), "\n"); !strings.Contains(before, "request_body= in fact#") || !strings.Contains(before, "user-1 in history#") {
					t.Fatalf("the fixture has only %s", before)
				}

				erasure := Must(w.Operator.EraseUser(t.Context(), "user-1"))(t)
				w.Pass(time.Minute)
				if erasure = Must(w.Operator.Erasure(t.Context(), erasure.ID))(t); erasure.Status != wire.ErasureFinished || erasure.Orders != 1 {
					t.Fatalf("the erasure is %+v", erasure)
				}
				if left := traces(); left != nil {
					t.Errorf("left: %q", left)
				}
				order := Must(w.Operator.Order(t.Context(), "refunded"))(t)
				if order.AmountRefunded != Price || order.Payments[0].TransactionID != paid.TransactionID {
					t.Errorf("the order is %+v", order)
				}
			})
		})
	}
}
