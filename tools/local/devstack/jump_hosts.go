package devstack

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// muteAfter is how long a host must have kept a caller waiting in vain to count as mute. It is below every timeout of a webhook.
const muteAfter = 1500 * time.Millisecond

var errMute = errors.New("not sent, since the endpoint left an earlier try unanswered during this move of the clock")

// muteHosts are those that a jump waits for no more. Each further try would cost it ten real seconds.
type muteHosts struct{ addresses sync.Map }

// dialEndpoint is how the deliver function connects.
func (s *Stack) dialEndpoint(ctx context.Context, network, address string) (net.Conn, error) {
	if "http://"+address == urlOf(s.options.Listener.Addr()) {
		return s.options.Dial(ctx, network, address)
	}
	if j := s.jump.Load(); j != nil {
		if _, mute := j.mute.addresses.Load(address); mute {
			return nil, errMute
		}
	}
	gaveUp := func(waitingSince time.Time) {
		if j := s.jump.Load(); j != nil && !waitingSince.Before(j.began) && time.Since(waitingSince) >= muteAfter {
			j.mute.addresses.Store(address, true)
		}
	}
	began := time.Now()
	conn, err := s.options.Dial(ctx, network, address)
	if err != nil {
		gaveUp(began)
		return nil, err
	}
	return &watchedConn{Conn: conn, gaveUp: gaveUp}, nil
}

// watchedConn reports being closed while a request on it has had no answer.
type watchedConn struct {
	net.Conn
	gaveUp  func(waitingSince time.Time)
	askedAt atomic.Pointer[time.Time]
}

func (c *watchedConn) Write(p []byte) (int, error) {
	c.askedAt.Store(new(time.Now()))
	return c.Conn.Write(p)
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.askedAt.Store(nil)
	}
	return n, err
}

func (c *watchedConn) Close() error {
	if askedAt := c.askedAt.Load(); askedAt != nil {
		c.gaveUp(*askedAt)
	}
	return c.Conn.Close()
}
