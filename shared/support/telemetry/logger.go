// Package telemetry writes JSON log lines that double as CloudWatch embedded metrics.
// A metric is an attribute of the line that explains it, so the two cannot drift apart.
package telemetry

import (
	"context"
	"hash/crc32"
	"io"
	"log/slog"
	"time"
)

// Namespace holds every metric, under the one dimension StackDimension.
const (
	Namespace      = "daozhang"
	StackDimension = "Stack"
)

// NewLogger returns a logger whose lines carry the context's IDs and publish any metric attributes.
func NewLogger(w io.Writer, stack, function string) *slog.Logger {
	return slog.New(handler{slog.NewJSONHandler(w, nil)}).With(StackDimension, stack, "function", function)
}

const errorKey = "error"

// Error is the attribute for an error.
func Error(err error) slog.Attr { return slog.String(errorKey, err.Error()) }

// Count is an attribute that adds one to m.
func (m Metric) Count() slog.Attr { return m.Add(1) }

// Add is an attribute that reports n under m.
func (m Metric) Add(n int) slog.Attr { return slog.Any(string(m), sample{"Count", int64(n)}) }

// Took is an attribute that reports a duration under m.
func (m Metric) Took(d time.Duration) slog.Attr {
	return slog.Any(string(m), sample{"Milliseconds", d.Milliseconds()})
}

type sample struct {
	unit  string
	value int64
}

func (s sample) LogValue() slog.Value { return slog.Int64Value(s.value) }

func sampleOf(attr slog.Attr) (s sample, ok bool) {
	if attr.Value.Kind() == slog.KindLogValuer {
		s, ok = attr.Value.LogValuer().(sample)
	}
	return s, ok
}

type (
	emfHeader struct {
		Timestamp         int64
		CloudWatchMetrics [1]emfDirective
	}
	emfDirective struct {
		Namespace  string
		Dimensions [1][1]string
		Metrics    []emfMetric
	}
	emfMetric struct{ Name, Unit string }
)

type handler struct{ slog.Handler }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs)}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	var metrics []emfMetric
	for attr := range record.Attrs {
		if s, ok := sampleOf(attr); ok {
			metrics = append(metrics, emfMetric{attr.Key, s.unit})
		}
	}
	ids := From(ctx)
	for _, id := range [...]struct{ key, value string }{
		{"merchant", ids.Merchant}, {"subscription_no", ids.Subscription}, {"order_no", ids.Order}, {"out_trade_no", ids.Trade}, {"transaction_id", ids.Transaction}, {"task_id", ids.Task},
		{"request_id", ids.Request}, {"trace_id", ids.Trace}, {"traceparent", string(ids.Traceparent)}, {"invocation_id", ids.Invocation},
	} {
		if id.value != "" {
			record.AddAttrs(slog.String(id.key, id.value))
		}
	}
	if metrics != nil {
		directive := emfDirective{Namespace, [1][1]string{{StackDimension}}, metrics}
		record.AddAttrs(slog.Any("_aws", emfHeader{record.Time.UnixMilli(), [1]emfDirective{directive}}))
	}
	return h.Handler.Handle(ctx, record)
}

// Sampled returns a logger that writes the successes of only about percent in a hundred orders in full. The order's
// number decides, so every function makes the same choice. Of the other orders' successes, a line with metrics is cut
// down to its message and those metrics, which stay exact, and a line with none is left out.
// A line that names no order is always whole: it may be about an order that is in the sample.
// So is one of an order whose trace the merchant is recording.
func Sampled(log *slog.Logger, percent int) *slog.Logger {
	return slog.New(sampler{log.Handler(), percent})
}

type sampler struct {
	slog.Handler
	percent int
}

func (s sampler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sampler{s.Handler.WithAttrs(attrs), s.percent}
}

func (s sampler) Handle(ctx context.Context, record slog.Record) error {
	ids := From(ctx)
	if record.Level > slog.LevelInfo || ids.Order == "" || sampledFlag(string(ids.Traceparent)) || int(crc32.ChecksumIEEE([]byte(ids.Order))%100) < s.percent {
		return s.Handler.Handle(ctx, record)
	}
	brief := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	for attr := range record.Attrs {
		// A caller's mistake is logged as information, with its code, and is no success either.
		if attr.Key == errorKey || attr.Key == "code" {
			return s.Handler.Handle(ctx, record)
		}
		if _, isMetric := sampleOf(attr); isMetric {
			brief.AddAttrs(attr)
		}
	}
	if brief.NumAttrs() == 0 {
		return nil
	}
	return s.Handler.Handle(context.WithValue(ctx, idsKey{}, IDs{}), brief)
}
