package usage

import (
	"context"
	"sync"
	"time"

	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const (
	// recentFor is far less than the day for which a subscription is still counted after it has stopped taking events.
	recentFor = time.Minute
	// maxRecentBytes is of stored documents, and so some thousands of subscriptions.
	maxRecentBytes = 8 << 20
)

type subscriptionName struct {
	merchant payment.Merchant
	no       string
}

// recent spares a busy subscription a read for each batch. It is trusted to admit an event, since no meter is ever taken away,
// and never to refuse one.
type recent struct {
	mu    sync.Mutex
	since time.Time
	bytes int
	held  map[subscriptionName]*billing.Subscription
}

func (r *recent) get(name subscriptionName, now time.Time) *billing.Subscription {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.since) >= recentFor {
		return nil
	}
	return r.held[name]
}

func (r *recent) put(subscription *billing.Subscription, bytes int, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.since) >= recentFor || r.bytes >= maxRecentBytes {
		r.since, r.bytes, r.held = now, 0, map[subscriptionName]*billing.Subscription{}
	}
	r.held[subscriptionName{subscription.Merchant, subscription.No}] = subscription
	r.bytes += bytes
}

// subscriptionsOf finds those that the well-formed events name, by number, with at most one read of the table.
func (s *Usage) subscriptionsOf(ctx context.Context, merchant payment.Merchant, entries []entry) (map[string]*billing.Subscription, error) {
	now, byNumber := s.Engine.Now(), map[string]*billing.Subscription{}
	var keys []table.Key
	for i := range entries {
		event := &entries[i].Event
		known, seen := byNumber[event.SubscriptionNo]
		if entries[i].Refusal != nil || seen && known == nil {
			continue
		}
		if !seen {
			known = s.recent.get(subscriptionName{merchant, event.SubscriptionNo}, now)
		}
		if known == nil || known.Admit(event, now) != nil {
			known, keys = nil, append(keys, subscriptions.Key(billing.Locator(merchant, event.SubscriptionNo)))
		}
		byNumber[event.SubscriptionNo] = known
	}
	items, err := s.Engine.Store.GetAll(ctx, keys)
	if err != nil {
		return nil, err
	}
	for _, it := range items {
		found, err := subscriptions.Stored.Decode(it)
		if err != nil {
			return nil, err
		}
		byNumber[found.No] = &found
		s.recent.put(&found, len(it.Doc), now)
	}
	return byNumber, nil
}
