package devstack

import (
	"context"
	"net/http"
	"time"

	"daozhang/tools/simkit"
)

const (
	// longestMove keeps a slip of the finger from playing for hours.
	longestMove = 10 * 366 * 24 * time.Hour
	// The clock stays within these years, so that its distance from the real one fits a time.Duration.
	firstYear, lastYear = 2000, 2199
)

// CheckTime refuses a time that the clock cannot show.
func CheckTime(t time.Time) error {
	if t.Year() < firstYear || t.Year() > lastYear {
		return simkit.Failf(simkit.ErrInvalid, "the clock shows only the years %d to %d", firstYear, lastYear)
	}
	return nil
}

// Now is the time that the functions and the simulators go by.
func (s *Stack) Now() time.Time { return s.clock.Now() }

// Advance moves the clock on by d. It returns once all that fell due on the way has been done, in order.
// Moves take turns. One that ctx ends leaves the clock where it had got to.
func (s *Stack) Advance(ctx context.Context, d time.Duration) error {
	if d < 0 {
		return simkit.Failf(simkit.ErrInvalid, "advance is %s, and the clock never goes back", d)
	}
	return s.move(ctx, func(now time.Time) time.Time { return now.Add(d) })
}

// AdvanceTo is Advance up to a time.
func (s *Stack) AdvanceTo(ctx context.Context, t time.Time) error {
	return s.move(ctx, func(time.Time) time.Time { return t })
}

func (s *Stack) move(ctx context.Context, target func(now time.Time) time.Time) error {
	select {
	case s.moving <- struct{}{}:
		defer func() { <-s.moving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	now := s.Now()
	to := target(now)
	switch err := CheckTime(to); {
	case err != nil:
		return err
	case to.Before(now):
		return simkit.Failf(simkit.ErrRefused, "it is %s already, and the clock never goes back", now.In(to.Location()).Format(time.RFC3339Nano))
	case to.Sub(now) > longestMove:
		return simkit.Failf(simkit.ErrInvalid, "the clock moves at most ten years at a time")
	}
	defer s.posts.Add(1)
	return s.jumpTo(ctx, to)
}

type clockMove struct {
	Advance *simkit.Duration `json:"advance"`
	To      *string          `json:"to"`
}

type clockReading struct {
	Now time.Time `json:"now"`
}

func (s *Stack) mountClock(mux *http.ServeMux) {
	read := func() clockReading { return clockReading{s.Now().UTC().Truncate(time.Millisecond)} }
	mux.Handle("GET /sim/clock", simkit.Control(func(string, simkit.None) (clockReading, error) { return read(), nil }))
	mux.Handle("POST /sim/clock", simkit.SameOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		simkit.Control(func(_ string, asked clockMove) (clockReading, error) {
			err := s.moveAsAsked(r.Context(), asked)
			return read(), err
		}).ServeHTTP(w, r)
	})))
}

func (s *Stack) moveAsAsked(ctx context.Context, asked clockMove) error {
	if (asked.Advance == nil) == (asked.To == nil) {
		return simkit.Failf(simkit.ErrInvalid, `give either advance, such as "744h", or to, such as "2030-01-31T09:00:00+08:00"`)
	}
	if asked.Advance != nil {
		return s.Advance(ctx, time.Duration(*asked.Advance))
	}
	to, err := time.Parse(time.RFC3339, *asked.To)
	if err != nil {
		return simkit.Failf(simkit.ErrInvalid, "to is %q, want an RFC 3339 time such as 2030-01-31T09:00:00+08:00", *asked.To)
	}
	return s.AdvanceTo(ctx, to)
}
