package simkit

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	answerLimit     = 5 * time.Second
	maxCopies       = 1000
	keptAnswerBytes = 1 << 10
)

// Letter is a notification to send, with its channel's rules for sending it.
type Letter struct {
	ID, EventType           string
	OutTradeNo, OutRefundNo string
	// URL defaults to the console URL.
	URL string
	// Gaps are the waits before each retry.
	Gaps []time.Duration
	// Sign makes one try, and names the key that signed. A probe's signature is wrong.
	Sign         func(id string, probe bool) (n Notification, serial string)
	NewID        func() string
	Acknowledged func(status int, body string) bool
}

// Notification is a signed notification that has not been sent.
type Notification struct {
	Header http.Header
	Body   []byte
}

// Request returns the POST that delivers n to url.
func (n Notification) Request(ctx context.Context, url string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(n.Body))
	if err != nil {
		return nil, err
	}
	request.Header = n.Header.Clone()
	return request, nil
}

// Delivery says how a notification is sent. The zero value leaves it to the
// NotifyBehavior, under which one copy goes at once unless that was changed.
type Delivery struct {
	// Notify is the number of copies that go together; 0 loses the notification.
	Notify *int `json:"notify"`
	// Delay passes before the first try.
	Delay Duration `json:"delay"`
	// Probe makes the first try a signature probe. The genuine notification
	// follows as the first retry, whatever the probe was answered.
	Probe bool `json:"probe"`
}

// Copies is the Delivery of n copies at once. Copies(0) loses the notification.
func Copies(n int) Delivery { return Delivery{Notify: &n} }

// Check refuses values out of range.
func (d Delivery) Check() error {
	if d.Notify != nil && (*d.Notify < 0 || *d.Notify > maxCopies) {
		return Failf(ErrInvalid, "notify is %d, want 0 to %d", *d.Notify, maxCopies)
	}
	return CheckNotNegative("delay", d.Delay)
}

// NotifyBehavior applies to every notification from now on.
type NotifyBehavior struct {
	// Delivery fills in whatever a notification's own Delivery leaves unset.
	Delivery
	// Hold keeps notifications back until [Engine.Release].
	Hold bool `json:"hold"`
	// ChangeID gives each retry a new id.
	ChangeID bool `json:"change_id"`
}

// SetNotifyBehavior replaces the behaviour. Notifications already held stay held.
func (e *Engine) SetNotifyBehavior(b NotifyBehavior) error {
	if err := b.Check(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.notifyBehavior = b
	return nil
}

// ConsoleURL returns the URL that SetConsoleURL set.
func (e *Engine) ConsoleURL() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.consoleURL
}

// SetConsoleURL sets the notify URL kept in the merchant console. It receives
// the notifications that have no URL of their own, which are lost while it is empty.
func (e *Engine) SetConsoleURL(url string) error {
	if url != "" && !IsNotifyURL(url) {
		return Failf(ErrInvalid, "url must be an http or https URL with a path, and no query or login")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.consoleURL = url
	return nil
}

// ReleaseOrder is the order in which held notifications go.
type ReleaseOrder string

// The orders of release.
const (
	OldestFirst ReleaseOrder = "oldest_first"
	NewestFirst ReleaseOrder = "newest_first"
)

// Release ends Hold and sends the held notifications, each once the first try
// of the one before has been answered. It returns how many, after the last.
func (e *Engine) Release(order ReleaseOrder) (int, error) {
	if err := CheckOneOf("order", order, OldestFirst, NewestFirst); err != nil {
		return 0, err
	}
	e.mu.Lock()
	held := e.held
	e.held, e.notifyBehavior.Hold = nil, false
	e.mu.Unlock()

	if order == NewestFirst {
		slices.Reverse(held)
	}
	for _, m := range held {
		e.mu.Lock()
		tried := e.mailLocked(m)
		e.mu.Unlock()
		e.Await(tried)
	}
	return len(held), nil
}

// mailing is a Letter with every choice about its delivery made.
type mailing struct {
	Letter
	copies          int
	delay           time.Duration
	probe, changeID bool
}

// Dispatch sends l in the background. The result closes when the
// first try is over; it is nil if the notification is lost or held.
func (e *Engine) Dispatch(l Letter, d Delivery) <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	b := e.notifyBehavior
	l.URL = cmp.Or(l.URL, e.consoleURL)
	m := mailing{
		Letter:   l,
		copies:   *cmp.Or(d.Notify, b.Notify, new(1)),
		delay:    time.Duration(cmp.Or(d.Delay, b.Delay)),
		probe:    d.Probe || b.Probe,
		changeID: b.ChangeID,
	}
	switch {
	case m.copies == 0 || m.URL == "":
		return nil
	case b.Hold:
		m.delay = 0 // The hold takes its place.
		e.held = append(e.held, m)
		return nil
	default:
		return e.mailLocked(m)
	}
}

func (e *Engine) mailLocked(m mailing) <-chan struct{} {
	tried, due := make(chan struct{}), e.Now().Add(m.delay)
	e.backgroundLocked(func() {
		if !e.clock.sleepUntil(e.lifetime, due) {
			return
		}
		acknowledged := e.try(&m, 1)
		close(tried)
		for i, gap := range m.Gaps {
			due = due.Add(gap)
			if acknowledged || !e.clock.sleepUntil(e.lifetime, due) {
				return
			}
			if m.changeID {
				m.ID = m.NewID()
			}
			acknowledged = e.try(&m, i+2)
		}
	})
	return tried
}

// Await waits for a first try, or for Close.
func (e *Engine) Await(tried <-chan struct{}) {
	select {
	case <-tried:
	case <-e.lifetime.Done():
	}
}

// try makes one try and leaves m ready for the next. Only the first genuine
// try has several copies, and one acknowledged copy is enough.
func (e *Engine) try(m *mailing, number int) bool {
	if m.probe {
		m.probe = false
		e.send(m.Letter, number, true)
		return false
	}
	var acknowledged atomic.Bool
	var copies sync.WaitGroup
	for range m.copies {
		copies.Go(func() {
			if e.send(m.Letter, number, false) {
				acknowledged.Store(true)
			}
		})
	}
	copies.Wait()
	m.copies = 1
	return acknowledged.Load()
}

// send signs l afresh, posts it, and records what came of it.
func (e *Engine) send(l Letter, try int, probe bool) (acknowledged bool) {
	n, serial := l.Sign(l.ID, probe)
	attempt := Attempt{
		At: e.Now(), ID: l.ID, EventType: l.EventType, OutTradeNo: l.OutTradeNo, OutRefundNo: l.OutRefundNo,
		URL: l.URL, Serial: serial, Try: try, Probe: probe,
	}
	var err error
	if attempt.Status, attempt.Answer, err = e.post(n, l.URL); err != nil {
		attempt.Error = err.Error()
	}
	attempt.Acknowledged = err == nil && l.Acknowledged(attempt.Status, attempt.Answer)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.attempts.add(attempt)
	return attempt.Acknowledged
}

func (e *Engine) post(n Notification, url string) (status int, body string, err error) {
	ctx, cancel := context.WithTimeout(e.lifetime, answerLimit)
	defer cancel()
	request, err := n.Request(ctx, url)
	if err != nil {
		return 0, "", err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return 0, "", err
	}
	kept, err := io.ReadAll(io.LimitReader(response.Body, keptAnswerBytes))
	return response.StatusCode, string(kept), cmp.Or(err, response.Body.Close())
}

func notificationClient(base *http.Client) *http.Client {
	client := *cmp.Or(base, &http.Client{Transport: &http.Transport{}})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}
