// Package usagebench measures the CPU time and memory that the real api and billing functions take for usage events.
package usagebench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"daozhang/shared/app/usage"
	"daozhang/shared/wire"
	"daozhang/tools/bench/report"
)

const (
	eventsPerSecond = 20_000
	roundsPerBatch  = 4
	// tooManyToRemember is so many subscriptions that an environment has forgotten each before its next turn.
	tooManyToRemember = 10_000
)

// Run prints a table for accepting events, and one for invoicing them.
func Run(ctx context.Context, out io.Writer, rounds int) error {
	w, err := newWorld(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.accepting(ctx, out, max(rounds/roundsPerBatch, 1)); err != nil {
		return err
	}
	return w.invoicing(ctx, out)
}

func subscriptionNo(i int) string { return "sub-" + strconv.Itoa(i) }

func (w *world) accepting(ctx context.Context, out io.Writer, rounds int) error {
	for i := range tooManyToRemember {
		if _, err := w.subscribe(ctx, subscriptionNo(i)); err != nil {
			return err
		}
	}
	var rows [][]string
	for _, shape := range []struct{ events, subscriptions int }{{1000, 1}, {1000, 1000}, {1000, tooManyToRemember}, {100, 100}, {10, 10}, {1, 1}} {
		cpu, err := w.accept(ctx, shape.events, shape.subscriptions, rounds)
		if err != nil {
			return err
		}
		var total float64
		for _, ms := range cpu[1:] {
			total += ms
		}
		rate, target, result := float64(shape.events*rounds)/total*1000, "", ""
		if shape.events == usage.MaxBatch {
			target, result = strconv.Itoa(eventsPerSecond), report.Verdict(rate >= eventsPerSecond)
		}
		rows = append(rows, []string{
			strconv.Itoa(shape.events), strconv.Itoa(shape.subscriptions), fmt.Sprintf("%.1f", cpu[0]), fmt.Sprintf("%.2f", total/float64(rounds)), fmt.Sprintf("%.0f", rate), target, result,
		})
	}
	return report.Table(out, []string{"events a batch", "subscriptions in turn", "first batch, CPU ms", "later ones, mean", "events a second of one core", "target", "result"}, rows)
}

// accept returns the milliseconds of a new environment's first batch, and of that many more.
func (w *world) accept(ctx context.Context, size, subscriptions, rounds int) (cpu report.Samples, _ error) {
	api, err := w.start(ctx, "Api")
	if err != nil {
		return nil, err
	}
	defer api.Kill()
	if err := api.AwaitIdle(ctx); err != nil {
		return nil, err
	}
	for round := range 1 + rounds {
		batch := make([]wire.UsageEvent, size)
		for i := range batch {
			batch[i] = wire.UsageEvent{
				ID: "evt_" + rand.Text(), SubscriptionNo: subscriptionNo((round*size + i) % subscriptions), Meter: meter, Quantity: new(int64(1000 + i)), At: time.Now(), Reference: "task_" + rand.Text(),
			}
		}
		body, err := json.Marshal(wire.ReportUsage[wire.UsageEvent]{Events: batch})
		if err != nil {
			return nil, err
		}
		request := events.APIGatewayV2HTTPRequest{
			RawPath: "/v1/usage", Body: string(body), Headers: map[string]string{"authorization": "Bearer " + w.Info.APIKey, "content-type": "application/json"},
		}
		request.RequestContext.HTTP.Method = http.MethodPost
		answer, took, err := invoke[events.APIGatewayV2HTTPResponse](ctx, api, request)
		if err != nil {
			return nil, err
		}
		var receipt wire.UsageReceipt
		if stored := w.stored.Swap(0); json.Unmarshal([]byte(answer.Body), &receipt) != nil || receipt.Accepted != size || stored != int64(size) {
			return nil, fmt.Errorf("of %d events %d were stored, and the answer was %d %.300s", size, stored, answer.StatusCode, answer.Body)
		}
		cpu = append(cpu, report.Milliseconds(took))
	}
	return cpu, nil
}
