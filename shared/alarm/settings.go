// Package alarm puts CloudWatch's alarms into words, and posts them to chat robots.
package alarm

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Level says how soon a person must act.
type Level string

// Each level has a topic, and can have a robot.
const (
	Critical Level = "critical"
	Warning  Level = "warning"
)

// Levels lists every Level.
var Levels = []Level{Critical, Warning}

// maxRunbookURL keeps a message within WeCom's 2,048 bytes, along with the longest description that CloudWatch takes.
const maxRunbookURL = 400

// Settings is the format of the AlarmsSecret. It is the whole stack's, and no merchant's.
type Settings struct {
	Critical Robot `json:"critical,omitzero"`
	Warning  Robot `json:"warning,omitzero"`
	// Language is en, which is the default, or zh.
	Language string `json:"language,omitzero"`
	// RunbookURL is where docs/runbook.md can be read.
	RunbookURL string `json:"runbook_url,omitzero"`
}

// Robot is that level's. It is the zero Robot while there is none.
func (s *Settings) Robot(level Level) *Robot {
	if level == Critical {
		return &s.Critical
	}
	return &s.Warning
}

// Check quotes nothing of a robot's URL or secret. allowHTTP is for the local stack.
func (s *Settings) Check(allowHTTP bool) error {
	if s.Language != "" && s.Language != "en" && s.Language != "zh" {
		return errors.New("the language must be en or zh")
	}
	if page, err := url.Parse(s.RunbookURL); s.RunbookURL != "" &&
		(err != nil || page.Host == "" || page.Scheme != "https" && page.Scheme != "http" || strings.ContainsAny(s.RunbookURL, "# ") || len(s.RunbookURL) > maxRunbookURL) {
		return fmt.Errorf("the runbook's URL must be an http or https URL of at most %d bytes, with no # and no space", maxRunbookURL)
	}
	for _, level := range Levels {
		if robot := s.Robot(level); *robot != (Robot{}) {
			if err := robot.Check(allowHTTP); err != nil {
				return fmt.Errorf("the %s robot: %w", level, err)
			}
		}
	}
	return nil
}
