package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"daozhang/shared/alarm"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/daozhang/setup"
	. "daozhang/tools/test/stacktest"
)

// setupLine begins a setup command for the cli's stack.
func (c cli) setupLine(group string) string {
	path := filepath.Join(c.T.TempDir(), "dev.json")
	Must(0, c.Info.Write(path))(c.T)
	return "setup " + group + " --info " + path + " "
}

func TestAnEndpointIsMovedWithItsSecretAndThenTested(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c := newCLI(w)
		edit := c.setupLine("endpoints")
		w.Shop.AnswerWith(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2" {
				http.Error(w, "moved\x1b[2J", http.StatusNotFound)
			}
		})
		w.CreatePaid("owed")
		c.sees("endpoints list", "shop", "failing", "1", "HTTP 404 moved")
		c.isRefused("endpoints test shop", "HTTP 404 moved", "no 2xx")

		c.isRefused(edit+"set shop", "at least one")
		c.isRefused(edit+"set shpo --retry-all", `no endpoint is named "shpo"`)
		c.isRefused(edit+"set shop --url=", "https URL")
		c.isRefused(edit+"set shop --events=", "is empty")
		c.isRefused(edit+"set shop --events order.payed", "order.payed")
		c.isRefused(edit+"set shop --schedule often", "often")
		c.sees(edit+"set shop --events order.paid --schedule 5,30 --retry-all", "kept its secret")
		c.sees(edit + "set shop --url http://" + w.Shop.Address + "/v2")
		if got := readJSON[[]setup.Endpoint](c, edit+"list")[0]; len(got.Events) != 1 || got.Events[0] != payment.EventOrderPaid || got.Schedule != "5,30" || !got.RetryAll {
			t.Errorf("a new URL left %+v", got)
		}
		// The receiver verifies every webhook with the secret that it began with.
		c.sees("endpoints test shop", "evt_test_", "HTTP 200")
		w.Pass(15 * time.Minute)
		c.sees(edit + "set shop --events all --schedule= --retry-all=false")
		if got := readJSON[[]wire.Endpoint](c, "endpoints list")[0]; got.Status != wire.EndpointHealthy || got.DeadLetters != 0 || got.Events != nil {
			t.Errorf("the endpoint is %+v", got)
		}
		c.sees("audit", "endpoint.changed", "shop ("+w.Shop.Address+")")
	})
}

func TestRobotsAreTriedStoredAndNeverShown(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		c, ding, slack := newCLI(w), w.OpenRobot("ding", alarm.DingTalk, "SECabc"), w.OpenRobot("slack", alarm.Slack, "")
		alarms := c.setupLine("alarms")
		c.isRefused(alarms+"test", "there is no robot")
		c.isRefused(alarms+"robot urgent", "critical or warning")
		c.isRefused(alarms+"robot critical", "--url-file")
		c.isRefused(alarms+"set --language fr", "en or zh")
		c.isRefused(alarms+"set --runbook-url runbook.md", "runbook's URL")
		c.typing("https://chat.test/hook").isRefused(alarms+"robot critical --url-file -", "must be the webhook")
		c.typing(ding.URL).isRefused(alarms+"robot critical --url-file -", "not stored", "310000")
		c.sees(alarms+"list", "critical", "not set")

		c.sees(alarms + "set --language zh")
		c.sees(alarms + "set --runbook-url https://git.example/view?a=1&b=2")
		c.typing(slack.URL+"\n").sees(alarms+"robot warning --url-file - --offline", "Slack at slack.test", "AlarmEmail")
		c.env[robotURLVariable], c.env[robotSecretVariable] = ding.URL, ding.Secret
		c.sees(alarms+"robot critical", "DingTalk at ding.test, signed", "took a test message")
		c.sees(alarms+"test", "critical robot took", "warning robot took")
		if got := slack.Take(); len(got) != 1 || !strings.Contains(got[0], "测试") || !strings.Contains(got[0], "a=1&amp;b=2") {
			t.Errorf("Slack got %q", got)
		}
		slack.Remove()
		c.isRefused(alarms+"test", "critical robot took", "the warning robot", "no_service")
		c.sees(alarms + "remove warning")
		c.isRefused(alarms+"remove warning", "no warning robot")
		for _, line := range []string{alarms + "list", alarms + "list --json", alarms + "test", "audit"} {
			if out, _, err := c.run(line); err != nil || !strings.Contains(out, "DingTalk") || strings.Contains(out, RobotToken) || strings.Contains(out, ding.Secret) {
				t.Errorf("%s gave %v:\n%s", line, err, out)
			}
		}
		c.sees(alarms + "remove critical")
		c.sees(alarms+"list", "critical", "not set", "zh")
	})
}
