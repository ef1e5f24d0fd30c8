package alarm

import (
	"encoding/json"
	"errors"
	"regexp"
	"time"
)

// Notice is an alarm's being raised, or being over.
type Notice struct {
	Name  string
	Level Level
	Over  bool
	At    time.Time
	// Entry is the anchor of a heading in the runbook. It and Stage are empty for an alarm that is not the template's.
	Stage, Summary, Entry string
}

// OwnEntry is that of the alarm on messages that could not be posted.
const OwnEntry = "robot-failing"

var described = regexp.MustCompile(`^(?:CRITICAL|WARNING)\. Stage: ([^.]+)\. (.+) Runbook: docs/runbook\.md#([a-z-]+)$`)

// ReadNotice reads what CloudWatch published to a level's topic. It reports no news for a change that neither raises
// an alarm nor ends one, such as each new alarm's first OK.
func ReadNotice(level Level, message string) (_ Notice, news bool, _ error) {
	var change struct{ AlarmName, AlarmDescription, NewStateValue, OldStateValue, StateChangeTime string }
	if json.Unmarshal([]byte(message), &change) != nil || change.AlarmName == "" {
		return Notice{}, false, errors.New("it is not a CloudWatch alarm's")
	}
	n := Notice{Name: change.AlarmName, Level: level, Over: change.NewStateValue == "OK", Summary: change.AlarmDescription}
	n.At, _ = time.Parse("2006-01-02T15:04:05Z0700", change.StateChangeTime) // a message can do without
	if parts := described.FindStringSubmatch(change.AlarmDescription); parts != nil {
		n.Stage, n.Summary, n.Entry = parts[1], parts[2], parts[3]
	}
	return n, change.NewStateValue == "ALARM" || n.Over && change.OldStateValue == "ALARM", nil
}
