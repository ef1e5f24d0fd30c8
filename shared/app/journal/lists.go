package journal

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// PaidList is a sharded partition of the list index. It has every payment of an order, by its time and the order's number.
func PaidList(merchant payment.Merchant, channel payment.Channel) string {
	return table.Join("paid", string(merchant), string(channel))
}

// RefundList is a sharded partition of the due index. It has refunds by their creation, their order's number and their index.
func RefundList(merchant payment.Merchant, status payment.RefundStatus, channel payment.Channel) string {
	return table.Join("refunds", string(merchant), string(status), string(channel))
}

// Listed is what a sort key of a PaidList or a RefundList names. Only the second has a refund.
func Listed(key string) (orderNo string, refund int) {
	_, rest, _ := strings.Cut(key, "#")
	orderNo, index, _ := strings.Cut(rest, "#")
	refund, _ = strconv.Atoi(index)
	return orderNo, refund
}

// A line is an entry, with its place in a RefundList if it stands for a refund there.
type line struct {
	payment.Entry
	listed table.Position
}

func (l line) item() table.Item {
	it := Entries.Item(&l.Entry)
	it.Due = l.listed
	return it
}

func linesOf(entries []payment.Entry) []line {
	lines := make([]line, len(entries))
	for i, entry := range entries {
		lines[i].Entry = entry
	}
	return lines
}

// linesOfOrder lists each refund by the entry that it has from the start: that of its refund_no, unless the channel began it.
func linesOfOrder(o *payment.Order) []line {
	lines := linesOf(o.Entries())
	for _, r := range o.Refunds {
		channel := o.Payments[r.Payment].Trade.Channel
		for i, l := range lines {
			own := l.Kind == payment.EntryRefundNo && l.OutRefundNo == r.No
			if r.Origin == payment.RefundByChannel {
				own = l.Kind == payment.EntryRefund && l.Channel == channel && l.ID == r.ChannelID
			}
			if own {
				// An order has at most a few hundred refunds, and the index is padded so that they sort as numbers.
				key := table.ByTime(r.CreatedAt, o.No, fmt.Sprintf("%04d", r.Index))
				lines[i].listed = table.Position{Partition: RefundList(o.Merchant, r.Status, channel), Sort: key, ShardBy: key}
			}
		}
	}
	return lines
}

// Unlisted returns the order's entries that are not stored in their places in the lists, as they should be stored.
// An entry that exists keeps its document.
func Unlisted(ctx context.Context, store table.Store, o *payment.Order) (mended []table.Item, _ error) {
	var wanted []table.Item
	var keys []table.Key
	for _, l := range linesOfOrder(o) {
		if l.Kind == payment.EntryPayment || l.listed != (table.Position{}) {
			wanted, keys = append(wanted, l.item()), append(keys, keyOf(l.EntryKey))
		}
	}
	stored, err := store.GetAll(ctx, keys)
	for _, want := range wanted {
		switch it, found := stored[want.Key]; {
		case !found:
			mended = append(mended, want)
		case !it.Newer && (!want.Due.StoredAs(it.Due) || !want.List.StoredAs(it.List)):
			it.Due, it.List = want.Due, want.List
			mended = append(mended, it)
		}
	}
	return mended, err
}
