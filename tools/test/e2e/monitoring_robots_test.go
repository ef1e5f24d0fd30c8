package e2e_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"daozhang"
	"daozhang/shared/alarm"
	"daozhang/tools/local/devstack"
	"daozhang/tools/local/samtemplate"
	. "daozhang/tools/test/stacktest"
)

func storeRobots(w *World, settings alarm.Settings) {
	mustWork(w, devstack.PutSecret(w.T.Context(), w.Stack, "AlarmsSecret", settings))
}

// changeAlarm does what CloudWatch and SNS would: the template says which topics are notified, and which functions hear them.
func changeAlarm(w *World, stack *samtemplate.Stack, name, from, to string) error {
	changed := stack.Alarms[slices.IndexFunc(stack.Alarms, func(a samtemplate.Alarm) bool { return a.LogicalID == name })]
	message := Must(json.Marshal(map[string]string{
		"AlarmName": changed.Name, "AlarmDescription": changed.Description, "OldStateValue": from, "NewStateValue": to, "StateChangeTime": "2027-01-02T02:00:00.000+0000",
	}))(w.T)
	topics := map[string][]string{"ALARM": changed.Actions, "OK": changed.OKActions}[to]
	for _, function := range stack.Functions {
		for _, subscription := range function.Events.Topics {
			if !slices.Contains(topics, subscription.TopicARN) {
				continue
			}
			event := events.SNSEvent{Records: []events.SNSEventRecord{{SNS: events.SNSEntity{TopicArn: subscription.TopicARN, Message: string(message)}}}}
			if _, err := w.Cloud.Invoke(w.T.Context(), function.LogicalID, Must(json.Marshal(event))(w.T)); err != nil {
				return err
			}
		}
	}
	return nil
}

func alarmsOf(w *World) *samtemplate.Stack {
	return Must(samtemplate.Parse(daozhang.Template, w.Info.StackName, map[string]string{"Canary": "true"}))(w.T)
}

func wantPosted(w *World, robot *ChatRobot, parts ...string) {
	w.T.Helper()
	text := wantHowMany(w, "messages", robot.Take(), 1)[0]
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Errorf("the message lacks %q:\n%s", part, text)
		}
	}
}

func tourAlarm(w *World) {
	robot := w.OpenRobot("chat", alarm.WeCom, "")
	storeRobots(w, alarm.Settings{Critical: robot.Robot})
	mustWork(w, changeAlarm(w, alarmsOf(w), "InboxBacklogAlarm", "OK", "ALARM"))
	wantPosted(w, robot, "docs/runbook.md#inbox-backlog")
}

func TestEachServicesRobotHearsOfItsLevelAndARefusalIsAFailure(t *testing.T) {
	for service, c := range map[alarm.Service]struct{ secret, refusal string }{
		alarm.WeCom: {"", "93000"}, alarm.DingTalk: {"SECabc", "310000"}, alarm.Feishu: {"abc", "19021"}, alarm.Slack: {"", "404: no_service"},
	} {
		t.Run(string(service), func(t *testing.T) {
			Run(t, Options{}, func(t *testing.T, w *World) {
				stack, critical, warning := alarmsOf(w), w.OpenRobot("critical", service, c.secret), w.OpenRobot("warning", service, "")
				storeRobots(w, alarm.Settings{Critical: critical.Robot, Warning: warning.Robot, RunbookURL: "https://git.example/runbook.md"})
				mustWork(w, changeAlarm(w, stack, "InboxBacklogAlarm", "INSUFFICIENT_DATA", "OK"))
				mustWork(w, changeAlarm(w, stack, "InboxBacklogAlarm", "OK", "ALARM"))
				mustWork(w, changeAlarm(w, stack, "CasesOpenAlarm", "OK", "ALARM"))
				wantPosted(w, critical, "[daozhang CRITICAL] "+w.Info.StackName+"\n", "Stage: order update", "2027-01-02 10:00:00 UTC+8", "https://git.example/runbook.md#inbox-backlog")
				wantPosted(w, warning, "[daozhang WARNING]", "Stage: cases", "#cases-open")
				mustWork(w, changeAlarm(w, stack, "InboxBacklogAlarm", "ALARM", "OK"))
				wantPosted(w, critical, "[daozhang OVER]", "Stage: order update")

				critical.Remove()
				if err := changeAlarm(w, stack, "InboxBacklogAlarm", "OK", "ALARM"); err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("a refused message gave %v", err)
				}
				mustWork(w, changeAlarm(w, stack, "RobotFailingAlarm", "OK", "ALARM"))
				wantPosted(w, warning, "#robot-failing")
				if logs := strings.Join(w.Logs.Lines(), ""); strings.Contains(logs, RobotToken) {
					t.Errorf("the robot's URL was logged:\n%s", logs)
				}
			})
		})
	}
}

func TestEveryAlarmCanBeReadInChinese(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		stack, robot := alarmsOf(w), w.OpenRobot("chat", alarm.WeCom, "")
		storeRobots(w, alarm.Settings{Critical: robot.Robot, Warning: robot.Robot, Language: "zh"})
		for _, each := range stack.Alarms {
			mustWork(w, changeAlarm(w, stack, each.LogicalID, "OK", "ALARM"))
			text := wantHowMany(w, "messages", robot.Take(), 1)[0]
			if lines := strings.Split(text, "\n"); len(lines) != 6 || !strings.HasPrefix(lines[1], "环节：") || !strings.HasSuffix(lines[2], "。") {
				t.Errorf("%s needs its words in shared/alarm/words.go:\n%s", each.LogicalID, text)
			}
		}
	})
}

func TestNoRobotIsNoFailureButAMistypedOrUnreachableOneIs(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		stack := alarmsOf(w)
		mustWork(w, changeAlarm(w, stack, "InboxBacklogAlarm", "OK", "ALARM"))
		for path, want := range map[string]string{"/hooks/": "must be the webhook", "/services/": "Slack did not answer"} {
			storeRobots(w, alarm.Settings{Critical: alarm.Robot{URL: "http://nobody.test" + path + RobotToken}})
			w.Pass(2 * time.Minute)
			if err := changeAlarm(w, stack, "InboxBacklogAlarm", "OK", "ALARM"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), RobotToken) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
