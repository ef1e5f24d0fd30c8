// Package billing holds the rules of subscriptions: what each command, payment and passing day does to one and to its invoices.
// It knows no database, no channel and no clock.
package billing

import (
	"cmp"
	"reflect"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// Interval is the unit in which a plan's period is measured.
type Interval string

// The intervals.
const (
	Day   Interval = "day"
	Month Interval = "month"
	Year  Interval = "year"
)

// DefaultGraceDays is for a plan that states none.
const DefaultGraceDays = 7

const (
	day           = 24 * time.Hour
	maxNameLength = 100
	maxTrialDays  = 365
	maxGraceDays  = 60
)

// A period is at most three years.
var maxIntervalCounts = map[Interval]int{Day: 1095, Month: 36, Year: 3}

// Plan is a price for a period. It never changes, so a subscription keeps its own copy.
type Plan struct {
	No            string      `json:"no"`
	Name          string      `json:"name"`
	Amount        payment.Fen `json:"amount"`
	Interval      Interval    `json:"interval"`
	IntervalCount int         `json:"interval_count"`
	TrialDays     int         `json:"trial_days,omitzero"`
	GraceDays     int         `json:"grace_days,omitzero"`
	Meters        []Meter     `json:"meters,omitzero"`
	// MandateTemplate is the channel's id of the terms that it has approved for this plan, where it asks for one.
	MandateTemplate string `json:"mandate_template,omitzero"`
}

// Validate names the first field that breaks a limit.
func (p Plan) Validate() error {
	var err error
	switch most, known := maxIntervalCounts[p.Interval]; {
	case strings.TrimSpace(p.Name) == "":
		err = payment.InvalidField("name", "is required")
	case p.Amount < 0 || p.Amount > payment.MaxAmount:
		err = payment.InvalidField("amount", "must be a whole number of fen from 0 to %d", payment.MaxAmount)
	case !known:
		err = payment.InvalidField("interval", "must be day, month or year")
	case p.IntervalCount < 1 || p.IntervalCount > most:
		err = payment.InvalidField("interval_count", "must be from 1 to %d when the interval is %s", most, p.Interval)
	case p.TrialDays < 0 || p.TrialDays > maxTrialDays:
		err = payment.InvalidField("trial_days", "must be from 0 to %d", maxTrialDays)
	case p.GraceDays < 0 || p.GraceDays > maxGraceDays:
		err = payment.InvalidField("grace_days", "must be from 0 to %d", maxGraceDays)
	case p.MandateTemplate != "":
		err = payment.ValidateNumber("mandate_template", p.MandateTemplate)
	}
	return cmp.Or(payment.ValidateNumber("plan_no", p.No), payment.ValidateText("name", p.Name, maxNameLength), err, validateMeters(p.Meters))
}

// Repeats returns nil if p asks for the same plan as first did.
func (p Plan) Repeats(first Plan) error {
	if reflect.DeepEqual(p, first) {
		return nil
	}
	return payment.Conflicting("plan_no_in_use", "plan_no", "plan %s already exists with other terms, and a plan never changes; choose another number", p.No)
}

// Length is a period in months, or else in days.
type Length struct {
	Months int `json:"months,omitzero"`
	Days   int `json:"days,omitzero"`
}

// Length is that of the plan's period.
func (p Plan) Length() Length {
	switch p.Interval {
	case Month:
		return Length{Months: p.IntervalCount}
	case Year:
		return Length{Months: 12 * p.IntervalCount}
	default:
		return Length{Days: p.IntervalCount}
	}
}

// Yearly is what the plan brings in a year, rounded down.
func (p Plan) Yearly() payment.Fen {
	if length := p.Length(); length.Months > 0 {
		return p.Amount * 12 / payment.Fen(length.Months)
	}
	return p.Amount * 365 / payment.Fen(p.IntervalCount)
}

func (p Plan) grace() time.Duration { return time.Duration(p.GraceDays) * day }
