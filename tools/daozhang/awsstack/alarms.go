package awsstack

import (
	"daozhang/shared/alarm"
	"daozhang/shared/rules/payment"
)

// Alarms is the whole stack's, and so has only the default merchant's part.
var Alarms = Secret[alarm.Settings]{"AlarmsSecret", nested, func(s *Stack, all map[payment.Merchant]alarm.Settings) error {
	return new(all[s.Merchant]).Check(s.Local)
}}
