package simulation

import (
	"errors"
	"fmt"
	"time"
)

// errInjected is behind every failure that the simulation causes. Any other error is the product's own.
var (
	errInjected    = errors.New("injected")
	errCrashed     = fmt.Errorf("%w crash", errInjected)
	errTimedOut    = fmt.Errorf("%w timeout", errInjected)
	errThrottled   = fmt.Errorf("%w throttle", errInjected)
	errUnavailable = fmt.Errorf("%w outage", errInjected)
	errAnswerLost  = fmt.Errorf("%w loss of the answer", errInjected)
)

// outage is a fault that lasts, for up to longest.
type outage struct {
	mark
	longest time.Duration
}

var (
	wechatOutage     = outage{fault("WeChat Pay outage", 0), 9 * time.Hour}
	alipayOutage     = outage{fault("Alipay outage", 0), 9 * time.Hour}
	webhookOutage    = outage{fault("webhook outage", 0), 12 * time.Hour}
	webhookHangs     = outage{fault("webhook never answers", 0), 6 * time.Hour}
	webhookMissing   = outage{fault("webhook answers 404 for a while", 0), 12 * time.Hour}
	accountReplaced  = outage{fault("account replaced, and put back", 0), time.Hour}
	storeOutage      = outage{fault("store outage", 0), 30 * time.Minute}
	queueOutage      = outage{fault("queue outage", 0), time.Hour}
	notifyOutage     = outage{fault("notifications cut off", 0), 4 * time.Hour}
	sweepOutage      = outage{fault("sweep not running", 0), 30 * time.Minute}
	ordersUnreadable = outage{fault("orders unreadable", 0), 30 * time.Minute}
	crashLoop        = outage{fault("workers crash on every run", 0), 45 * time.Minute}
	settingsMissing  = outage{fault("destinations unreadable", 0), time.Hour}
	lowBalance       = outage{fault("balance too low to refund", 0), 4 * time.Hour}

	outages = []outage{
		wechatOutage, alipayOutage, webhookOutage, webhookHangs, storeOutage, queueOutage, notifyOutage, sweepOutage, ordersUnreadable, crashLoop, settingsMissing, lowBalance,
		webhookMissing, accountReplaced,
	}
)

type span struct{ from, to time.Duration }

// weather is one seed's faults. Each seed has a mix of its own, since one fault that is always on can hide another.
type weather struct {
	calmAt time.Duration
	rates  []float64
	spans  []span
}

func (w *world) brew(storm time.Duration) {
	w.calmAt, w.rates, w.spans = w.elapsed+storm, make([]float64, len(marks)), make([]span, len(marks))
	for i, m := range marks {
		if m.suite == Orders || m.suite == w.suite {
			w.rates[i] = m.rate * pick(w, 0, 0, 0.3, 1, 1, 1, 5)
		}
	}
	for _, o := range outages {
		if w.chance(0.25) {
			from := w.elapsed + w.between(0, storm*3/4)
			w.spans[o.mark] = span{from, from + w.between(o.longest/10, o.longest)}
		}
	}
}

func (w *world) stormy() bool { return w.elapsed < w.calmAt }

// strikes decides whether a fault happens now, and counts it if so.
func (w *world) strikes(m mark) bool {
	hit := w.stormy() && w.rates[m] > 0 && w.chance(w.rates[m])
	w.countIf(hit, m)
	return hit
}

// suffers reports whether an outage is on, and counts it if so.
func (w *world) suffers(o outage) bool {
	hit := w.stormy() && w.spans[o.mark].from <= w.elapsed && w.elapsed < w.spans[o.mark].to
	w.countIf(hit, o.mark)
	return hit
}
