// Package apibench times every route of the API and the buyer's page on the local stack, and counts what each asks of DynamoDB.
package apibench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/bench/report"
)

// roundsPerLargeOrder keeps the run short: a large order takes seconds to prepare.
const roundsPerLargeOrder = 10

var header = []string{"route", "own ms", "DynamoDB calls", "KB sent", "KB read"}

// Run measures and prints a table for each kind of order, and one for billing. Each has a stack to itself.
func Run(ctx context.Context, out io.Writer, rounds int) error {
	for _, kind := range []struct {
		title   string
		measure func(*trial, context.Context) error
	}{
		{"A new order", (*trial).newOrders},
		{fmt.Sprintf("An order with %d refunds (the last row makes the last one)", payment.MaxRefunds), (*trial).largeOrders},
		{"A subscription with a meter, and credits", (*trial).subscriptions},
	} {
		shop, err := openShop(ctx)
		if err != nil {
			return err
		}
		t := &trial{shop: shop, rounds: rounds}
		err = kind.measure(t, ctx)
		shop.close()
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%s:\n\n", kind.title); err != nil {
			return err
		}
		if err := report.Table(out, header, t.rows); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out); err != nil {
			return err
		}
	}
	return nil
}

// A trial collects one table.
type trial struct {
	*shop
	rounds int
	rows   [][]string
}

func (t *trial) newOrders(ctx context.Context) error {
	kept, closed := subjects("kept", t.rounds), subjects("closed", t.rounds)
	if err := t.prepare(ctx, closed); err != nil {
		return err
	}
	if err := t.measure(ctx, kept, false, createOrder, startPayment); err != nil {
		return err
	}
	if err := t.measure(ctx, closed, false, closeOrder); err != nil {
		return err
	}
	if err := t.identify(ctx, kept); err != nil {
		return err
	}
	if err := t.measure(ctx, kept, false, whileUnpaid...); err != nil {
		return err
	}
	if err := t.pay(ctx, kept, 0); err != nil {
		return err
	}
	if err := t.measure(ctx, kept, true, oncePaid...); err != nil {
		return err
	}
	if err := t.reconcile(ctx, kept[0]); err != nil {
		return err
	}
	export, err := t.api.StartExport(ctx, wire.StartExport{Sheet: "audit"})
	if err != nil {
		return err
	}
	kept[0].exportID = export.ID
	return t.measure(ctx, kept[:1], true, onceReconciled...)
}

func (t *trial) largeOrders(ctx context.Context) error {
	large := subjects("large", max(t.rounds/roundsPerLargeOrder, 1))
	if err := t.prepare(ctx, large); err != nil {
		return err
	}
	if err := t.pay(ctx, large, payment.MaxRefunds-1); err != nil {
		return err
	}
	return t.measure(ctx, large, true, orderRoutes...)
}

func subjects(prefix string, n int) []*subject {
	list := make([]*subject, n)
	for i := range list {
		list[i] = &subject{orderNo: prefix + strconv.Itoa(i)}
	}
	return list
}

// prepare makes orders that await payment, and so also warms the function.
func (t *trial) prepare(ctx context.Context, subjects []*subject) error {
	for _, subject := range subjects {
		for _, r := range []route{createOrder, startPayment} {
			if _, err := t.request(ctx, r, subject, http.StatusOK); err != nil {
				return err
			}
		}
	}
	return t.identify(ctx, subjects)
}

// measure adds a row for each route.
func (t *trial) measure(ctx context.Context, subjects []*subject, paid bool, routes ...route) error {
	for _, r := range routes {
		status, n := http.StatusOK, t.rounds
		if paid && r.unpaidOnly {
			status = http.StatusConflict
		}
		if r.once {
			n = len(subjects)
		}
		var own, calls, sent, received report.Samples
		for i := range n {
			t.meter.take()
			took, err := t.request(ctx, r, subjects[i%len(subjects)], status)
			if err != nil {
				return err
			}
			cost := t.meter.take()
			own = append(own, report.Milliseconds(took-cost.waited))
			calls, sent, received = append(calls, float64(cost.calls)), append(sent, float64(cost.sent)/1000), append(received, float64(cost.received)/1000)
		}
		// Of a query, the parameter's name is enough.
		name, _, _ := strings.Cut(r.pattern, "=")
		t.rows = append(t.rows, []string{
			"`" + name + "`", fmt.Sprintf("%.2f", own.Median()), fmt.Sprintf("%.0f", calls.Median()), fmt.Sprintf("%.1f", sent.Median()), fmt.Sprintf("%.1f", received.Median()),
		})
	}
	return nil
}

// request runs until the answer is read. It does without the API client, whose decoding would be timed too.
func (t *trial) request(ctx context.Context, r route, s *subject, want int) (time.Duration, error) {
	method, path, _ := strings.Cut(s.fill(r.pattern), " ")
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(t.api.URL, "/")+path, strings.NewReader(s.fill(r.body)))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+t.api.Key)
	request.Header.Set("Content-Type", "application/json")
	if r.binary {
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	began := time.Now()
	response, err := t.api.HTTP.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	took := time.Since(began)
	if err == nil && response.StatusCode != want {
		err = fmt.Errorf("%s answered %d, not %d: %.300s", r.pattern, response.StatusCode, want, body)
	}
	return took, err
}
