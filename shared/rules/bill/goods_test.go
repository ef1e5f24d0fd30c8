package bill_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// grantsAlone holds a grant of 5 credits for every order but "lost", and notes the size of each read.
type grantsAlone struct {
	reads []int
	err   error
}

func (r *grantsAlone) Grants(keys []bill.GrantKey) (map[bill.GrantKey]int64, error) {
	r.reads = append(r.reads, len(keys))
	grants := map[bill.GrantKey]int64{}
	for _, key := range keys {
		if key.OrderNo != "lost" {
			grants[key] = 5
		}
	}
	return grants, r.err
}

func (r *grantsAlone) Invoices(ids []string) (map[string]billing.Invoice, error) {
	r.reads = append(r.reads, len(ids))
	return nil, r.err
}

func (r *grantsAlone) Orders(orderNos []string) (map[string]*payment.Order, error) {
	r.reads = append(r.reads, len(orderNos))
	return nil, r.err
}

func topUpAt(channel payment.Channel, orderNo string, credits int64) []payment.Entry {
	key := payment.EntryKey{Channel: channel, Kind: payment.EntryPayment, ID: orderNo}
	return []payment.Entry{{EntryKey: key, OrderNo: orderNo, Buys: payment.Goods{Credits: payment.Credits{Amount: credits}}}}
}

func TestGoodsAreReadInBoundedBatchesAndOnlyForTheChannelsOwnTopUps(t *testing.T) {
	records := &grantsAlone{}
	check := bill.GoodsCheck{Channel: "wechat", Records: records}
	check.Take(topUpAt("wechat", "lost", 5))
	for i := range 4500 {
		check.Take(topUpAt("wechat", strconv.Itoa(i), 5))
		check.Take(topUpAt("wechat", "ordinary", 0))
		check.Take(topUpAt("alipay", "lost", 5))
	}
	var result bill.Result
	if err := check.AddTo(&result); err != nil || len(result.Differences) != 1 || result.Differences[0].Kind != bill.GrantMissing {
		t.Errorf("found %+v: %v", result.Differences, err)
	}
	if !slices.Equal(records.reads, []int{2000, 2000, 501}) {
		t.Errorf("the reads were of %v keys", records.reads)
	}
}

func TestAReadThatFailsIsAnErrorAndNoDifference(t *testing.T) {
	records := &grantsAlone{err: errors.New("throttled")}
	check := bill.GoodsCheck{Channel: "wechat", Records: records}
	for range 2001 {
		check.Take(topUpAt("wechat", "lost", 5))
	}
	throttled := records.err
	records.err = nil
	var result bill.Result
	if err := check.AddTo(&result); !errors.Is(err, throttled) || result.Differences != nil {
		t.Errorf("found %d differences: %v", len(result.Differences), err)
	}
}
