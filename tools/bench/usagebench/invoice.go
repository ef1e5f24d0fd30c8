package usagebench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/tools/bench/lambdaproc"
	"daozhang/tools/bench/report"
)

// megabytesPerCore is the memory with which Lambda gives a function a whole core.
const megabytesPerCore = 1769

// The billing function's limits in template.yaml.
const memorySize, timeoutSeconds = 256, 60

// counted is what one invoice took.
type counted struct {
	runs         int
	cpu, longest time.Duration
	peakBytes    uint64
}

func (w *world) invoicing(ctx context.Context, out io.Writer) error {
	var rows [][]string
	for _, trial := range []struct{ events, killAt int64 }{{100_000, 0}, {1_000_000, 0}, {1_000_000, 450_000}} {
		got, err := w.invoice(ctx, trial.events, trial.killAt)
		if err != nil {
			return err
		}
		name, mebibytes, onLambda := strconv.FormatInt(trial.events, 10), int(got.peakBytes>>20), got.longest.Seconds()*megabytesPerCore/memorySize
		if trial.killAt > 0 {
			name += ", killed once"
		}
		rows = append(rows, []string{
			name, strconv.Itoa(got.runs), fmt.Sprintf("%.2f", got.cpu.Seconds()), fmt.Sprintf("%.1f", onLambda), strconv.Itoa(mebibytes),
			fmt.Sprintf("%d s, %d MiB", timeoutSeconds, memorySize), report.Verdict(onLambda < timeoutSeconds && mebibytes < memorySize),
		})
	}
	if _, err := fmt.Fprint(out, "\nEach invoice billed exactly its events.\n\n"); err != nil {
		return err
	}
	return report.Table(out, []string{"events on an invoice", "runs", "CPU s", "longest run at Lambda's share of a core, s", "peak MiB", "limits", "result"}, rows)
}

// invoice has the billing function invoice that many events, and checks the sum. Unless killAt is zero,
// the function is killed once it has been sent so many, and a new one takes over.
func (w *world) invoice(ctx context.Context, filed, killAt int64) (got counted, _ error) {
	w.filed.Store(filed)
	w.served.Store(0)
	subscription, err := w.subscribe(ctx, fmt.Sprintf("invoiced-%d-%d", filed, killAt))
	if err != nil {
		return got, err
	}
	process, err := w.start(ctx, "Billing")
	if err != nil {
		return got, err
	}
	defer process.Kill()
	w.uses.Engine.Now = engine.Now
	_, err = w.uses.Subscriptions.Decide(ctx, subscription.ID, payment.ActorSystem, billing.Advance{})
	w.uses.Engine.Now = func() time.Time { return w.began }
	task := subscriptions.CountUsage.ID(subscription.ID)
	wake := events.SQSEvent{Records: []events.SQSMessage{{MessageId: "wake", Body: engine.Encode(engine.Wake{ID: "wake", Task: task})}}}
	if killAt > 0 {
		w.victim.Store(&victim{process, killAt})
	}
	for ; err == nil && subscription.OpenInvoice(subscription.Issued) == nil; subscription, err = w.uses.Subscriptions.Get(ctx, seller.Merchant, subscription.No) {
		answer, took, err := invoke[events.SQSEventResponse](ctx, process, wake)
		got.runs, got.cpu, got.longest = got.runs+1, got.cpu+took, max(got.longest, took)
		switch {
		case errors.Is(err, lambdaproc.ErrExited) && killAt > 0:
			if process, err = w.start(ctx, "Billing"); err != nil {
				return got, err
			}
			defer process.Kill()
			// The dead run's lease is ended, in place of waiting for that.
			killAt, err = 0, w.uses.Engine.UpdateTask(ctx, task, func(t engine.AnyTask) (bool, error) {
				t.State().Due = w.began
				return true, nil
			})
		case err == nil && (len(answer.BatchItemFailures) > 0 || got.runs > 100):
			err = fmt.Errorf("run %d of the count failed, or there is no end to them", got.runs)
		}
		if err != nil {
			return got, err
		}
	}
	if err != nil {
		return got, err
	}
	if lines, want := subscription.OpenInvoice(subscription.Issued).Lines, filed*(filed-1)/2; len(subscription.Open) != 1 || lines[0].Quantity != want || killAt > 0 {
		return got, fmt.Errorf("want one invoice for %d, after any kill, and got %+v", want, subscription.Open)
	}
	used, err := process.Usage()
	got.peakBytes = used.PeakBytes
	return got, err
}

// A victim is killed once that many events have been served.
type victim struct {
	*lambdaproc.Process
	after int64
}
