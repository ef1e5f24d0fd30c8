package e2e_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"daozhang"
	"daozhang/shared/support/telemetry"
	"daozhang/tools/local/samtemplate"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

func monitoredStack(t *testing.T, parameters map[string]string) *samtemplate.Stack {
	return Must(samtemplate.Parse(daozhang.Template, "test", parameters))(t)
}

func repositoryFile(t *testing.T, path string) string {
	return string(Must(os.ReadFile("../../../" + path))(t))
}

func TestAlarmsSayWhatFailedAndFitCloudWatch(t *testing.T) {
	stack := monitoredStack(t, map[string]string{"Canary": "true"})
	described := regexp.MustCompile(`^(CRITICAL|WARNING)\. Stage: [^.]+\. .+ Runbook: docs/runbook\.md#([a-z-]+)$`)
	runbook, entries := repositoryFile(t, "docs/runbook.md"), map[string]string{}
	for _, section := range strings.Split(runbook, "\n## ") {
		heading, entry, _ := strings.Cut(section, "\n")
		entries[strings.ToLower(strings.ReplaceAll(heading, " ", "-"))] = entry
	}
	wholeEntry := regexp.MustCompile(`(?s)^\n\w.+\n\*\*Money at risk:\*\* \w.+\n1\. \S`)
	for _, alarm := range stack.Alarms {
		parts := described.FindStringSubmatch(alarm.Description)
		if parts == nil || len(alarm.Description) > 1024 || entries[parts[2]] == "" {
			t.Fatalf("%s names no severity, stage and heading of the runbook: %s", alarm.LogicalID, alarm.Description)
		}
		if !wholeEntry.MatchString(entries[parts[2]]) {
			t.Errorf("the runbook's #%s does not say what it means, whether money is at risk, and the steps", parts[2])
		}
		row := "| [`" + strings.TrimSuffix(alarm.LogicalID, "Alarm") + "`](#" + parts[2] + ") | " + strings.ToLower(parts[1]) + " |"
		if !strings.Contains(runbook, row) {
			t.Errorf("docs/runbook.md has no row that begins %s", row)
		}
		level := stack.Outputs[map[string]string{"CRITICAL": "CriticalTopic", "WARNING": "WarningTopic"}[parts[1]]]
		if !slices.Equal(alarm.Actions, []string{stack.Outputs["AlarmTopic"], level}) || !slices.Equal(alarm.OKActions, []string{level}) {
			t.Errorf("%s notifies %q, and %q when it is over", alarm.LogicalID, alarm.Actions, alarm.OKActions)
		}
		period, results := alarm.Period, 0
		for _, query := range alarm.Queries {
			if period = max(period, query.MetricStat.Period); query.ReturnData == nil || *query.ReturnData {
				results++
			}
		}
		if alarm.Queries != nil && (results != 1 || len(alarm.Queries) > 1+10) || period*alarm.EvaluationPeriods > 86400 {
			t.Errorf("%s needs one result of at most ten metrics over at most a day: %+v", alarm.LogicalID, alarm)
		}
		if alarm.DatapointsToAlarm != alarm.EvaluationPeriods && period != 60 {
			t.Errorf("%s would be raised again each time that a burst slides from one of its periods into the next", alarm.LogicalID)
		}
	}
	shown := dashboardWidgets(t, stack)[0].Properties.Alarms
	for _, alarm := range monitoredStack(t, nil).Alarms {
		if !slices.Contains(shown, alarm.ARN) {
			t.Errorf("%s is not on the dashboard", alarm.LogicalID)
		}
	}
}

func TestMetricsOfAWSNameResourcesOfTheStack(t *testing.T) {
	known := map[string]struct {
		dimension, resourceType string
		names                   []string
	}{
		"AWS/ApiGateway": {"ApiId", "AWS::Serverless::HttpApi", []string{"Count", "4xx", "5xx"}},
		"AWS/Lambda":     {"FunctionName", "AWS::Serverless::Function", []string{"Errors", "Throttles", "IteratorAge", "AsyncEventsDropped"}},
		"AWS/SQS":        {"QueueName", "AWS::SQS::Queue", []string{"ApproximateAgeOfOldestMessage"}},
		"AWS/DynamoDB":   {"TableName", "AWS::DynamoDB::Table", []string{"ReadThrottleEvents", "WriteThrottleEvents"}},
	}
	stack := monitoredStack(t, map[string]string{"Canary": "true"})
	for reader, metrics := range watchedMetrics(t, stack) {
		for _, metric := range metrics {
			want, dimension := known[metric.Namespace], metric.Dimensions[0]
			resource := stack.Resources[strings.TrimPrefix(dimension.Value, "test-")]
			if strings.HasPrefix(metric.Namespace, "AWS/") && (len(metric.Dimensions) != 1 || dimension.Name != want.dimension ||
				resource.Name != dimension.Value || resource.Type != want.resourceType || !slices.Contains(want.names, metric.Name)) {
				t.Errorf("%s reads %v, which AWS does not publish for this stack", reader, metric)
			}
		}
	}
}

func TestManualExplainsEveryMetric(t *testing.T) {
	metrics := regexp.MustCompile(`Metric = "(\w+)"`).FindAllStringSubmatch(repositoryFile(t, "shared/support/telemetry/metrics.go"), -1)
	if len(metrics) == 0 {
		t.Fatal("no metrics were found")
	}
	_, section, _ := strings.Cut(repositoryFile(t, "docs/runbook.md"), "\n## Metrics\n")
	for _, metric := range metrics {
		if !regexp.MustCompile("(?m)^\\| [^|]*`" + metric[1] + "`[^|]* \\| \\w").MatchString(section) {
			t.Errorf("docs/runbook.md has no row for %s", metric[1])
		}
	}
}

func TestRunbookExplainsEachKindOfCase(t *testing.T) {
	var source, kinds, explained []string
	for _, name := range Must(filepath.Glob("../../../shared/rules/payment/*.go"))(t) {
		source = append(source, string(Must(os.ReadFile(name))(t)))
	}
	for _, kind := range regexp.MustCompile(`CaseKind += "(\w+)"`).FindAllStringSubmatch(strings.Join(source, ""), -1) {
		kinds = append(kinds, kind[1])
	}
	_, section, _ := strings.Cut(repositoryFile(t, "docs/runbook.md"), "\n### Kinds of case\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| [^|]{20,} \\| [^|]{20,} \\|$").FindAllStringSubmatch(section, -1) {
		explained = append(explained, row[1])
	}
	slices.Sort(kinds)
	if slices.Sort(explained); kinds == nil || !slices.Equal(explained, kinds) {
		t.Errorf("the runbook says what happened and what to do for %q, and the kinds are %q", explained, kinds)
	}
}

// periodOfMetrics is each metric's statistic over one period, by name. A metric that is not there has no data.
type periodOfMetrics map[string]float64

func (p periodOfMetrics) value(name string) float64 {
	if value, reported := p[name]; reported {
		return value
	}
	return math.NaN()
}

// verdict says what an alarm makes of the period: "breaching", "notBreaching", or "ignore", which keeps its state.
func (p periodOfMetrics) verdict(t *testing.T, alarm samtemplate.Alarm) string {
	value := p.value(alarm.Metric.Name)
	if alarm.Queries != nil {
		byID := periodOfMetrics{}
		for _, query := range alarm.Queries[1:] {
			byID[query.ID] = p.value(query.MetricStat.Metric.Name)
		}
		value = byID.evaluate(t, Must(parser.ParseExpr(alarm.Queries[0].Expression))(t))
	}
	breaches := map[string]bool{
		"GreaterThanThreshold": value > alarm.Threshold, "GreaterThanOrEqualToThreshold": value >= alarm.Threshold, "LessThanThreshold": value < alarm.Threshold,
		"LessThanOrEqualToThreshold": value <= alarm.Threshold,
	}
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return alarm.TreatMissingData
	case breaches[alarm.Comparison]:
		return "breaching"
	}
	return "notBreaching"
}

// evaluate works out the part of CloudWatch's metric math that the alarms use, which is also valid Go. NaN is no data.
func (p periodOfMetrics) evaluate(t *testing.T, expression ast.Expr) float64 {
	switch e := expression.(type) {
	case *ast.Ident:
		if _, declared := p[e.Name]; declared {
			return p[e.Name]
		}
	case *ast.BasicLit:
		return Must(strconv.ParseFloat(e.Value, 64))(t)
	case *ast.ParenExpr:
		return p.evaluate(t, e.X)
	case *ast.BinaryExpr:
		x, y, truth := p.evaluate(t, e.X), p.evaluate(t, e.Y), map[bool]float64{true: 1}
		results := map[token.Token]float64{token.ADD: x + y, token.SUB: x - y, token.MUL: x * y, token.QUO: x / y, token.GTR: truth[x > y], token.GEQ: truth[x >= y]}
		if result, known := results[e.Op]; known {
			return result
		}
	case *ast.CallExpr:
		switch name, first := e.Fun.(*ast.Ident).Name, p.evaluate(t, e.Args[0]); {
		case name == "FILL" && !math.IsNaN(first):
			return first
		case name == "FILL", name == "IF" && first != 0:
			return p.evaluate(t, e.Args[1])
		case name == "IF":
			return p.evaluate(t, e.Args[2])
		}
	}
	t.Fatalf("cannot evaluate %#v", expression)
	return 0
}

func TestAlarmsAreRaisedByTroubleAndNothingElse(t *testing.T) {
	alarms := monitoredStack(t, nil).Alarms
	for name, c := range map[string]struct {
		period periodOfMetrics
		want   string
	}{
		"an idle stack":              {periodOfMetrics{}, ""},
		"one retried webhook":        {periodOfMetrics{"DeliveriesFailed": 4, "DeliveriesSucceeded": 1}, ""},
		"one dead letter":            {periodOfMetrics{"DeliveriesFailed": 1, "DeadLetters": 1}, "DeadLetters"},
		"0.1% dead letters":          {periodOfMetrics{"DeadLetters": 1, "DeliveriesSucceeded": 999}, ""},
		"more dead letters":          {periodOfMetrics{"DeadLetters": 1, "DeliveriesSucceeded": 998}, "DeadLetters"},
		"99% delivered":              {periodOfMetrics{"DeliveriesFailed": 10, "DeliveriesSucceeded": 990}, ""},
		"less delivered":             {periodOfMetrics{"DeliveriesFailed": 11, "DeliveriesSucceeded": 989}, "DeliveryFailing"},
		"a dead endpoint":            {periodOfMetrics{"DeliveriesFailed": 10}, "DeliveryFailing"},
		"one failed creation":        {periodOfMetrics{"CreateErrors": 1, "CreateRequests": 1, "ChannelErrors": 1, "ChannelCalls": 1}, ""},
		"no creation works":          {periodOfMetrics{"CreateErrors": 3, "CreateRequests": 3}, "CreationFailing"},
		"no call can be signed":      {periodOfMetrics{"ChannelErrors": 10}, "ChannelFailing"},
		"queries are just faster":    {periodOfMetrics{"PaymentsRecovered": 3, "NotificationsReceived": 3}, ""},
		"no notification comes":      {periodOfMetrics{"PaymentsRecovered": 2}, "NotificationsMissing"},
		"a robot is not reached":     {periodOfMetrics{"AsyncEventsDropped": 1}, "RobotFailing"},
		"the sweep is silent":        {periodOfMetrics{"Sweeps": math.NaN()}, "SweepStopped"},
		"reconcile is silent":        {periodOfMetrics{"DaysUnreconciled": math.NaN()}, "DayUnreconciled"},
		"two bad signatures":         {periodOfMetrics{"NotifyBadSignature": 2}, ""},
		"a wrong public key":         {periodOfMetrics{"NotifyBadSignature": 3}, "NotificationsRefused"},
		"a key that is not held":     {periodOfMetrics{"NotifyUnknownSerial": 3}, "NotificationsRefused"},
		"a wrong merchant id":        {periodOfMetrics{"NotifyOtherMerchant": 3}, "NotificationsRefused"},
		"forgeries beside a payment": {periodOfMetrics{"NotifyBadSignature": 1e4, "NotifyUnknownSerial": 1e4, "NotificationsReceived": 1}, ""},
		"probes and junk": {periodOfMetrics{
			"NotifyProbe": 1e4, "NotifyStaleTime": 1e4, "NotifyMissingSignature": 1e4,
			"NotifyTooLarge": 1e4, "ApiRequests": 1e4, "4xx": 1e5, "Count": 1e5,
		}, ""},
	} {
		for metric, healthy := range (periodOfMetrics{"Sweeps": 5, "DaysUnreconciled": 0}) {
			if _, given := c.period[metric]; !given {
				c.period[metric] = healthy
			}
		}
		var raised []string
		for _, alarm := range alarms {
			if c.period.verdict(t, alarm) == "breaching" {
				raised = append(raised, strings.TrimSuffix(alarm.LogicalID, "Alarm"))
			}
		}
		if got := strings.Join(raised, " "); got != c.want {
			t.Errorf("%s raised %q, want %q", name, got, c.want)
		}
	}

	delivery := alarmNamed(t, "DeliveryFailing")
	if got := (periodOfMetrics{"DeliveriesFailed": 1}).verdict(t, delivery); got != "ignore" {
		t.Errorf("an hour with one more failed retry is %s, and should leave the alarm as it is", got)
	}
}

func alarmNamed(t *testing.T, name string) samtemplate.Alarm {
	alarms := monitoredStack(t, nil).Alarms
	i := slices.IndexFunc(alarms, func(a samtemplate.Alarm) bool { return a.LogicalID == name+"Alarm" })
	if i < 0 {
		t.Fatalf("there is no alarm %s", name)
	}
	return alarms[i]
}

func TestOnlyAnAcceptedNotificationClearsTheAlarmOnRefusals(t *testing.T) {
	for want, period := range map[string]periodOfMetrics{"ignore": {"NotifyBadSignature": 1}, "notBreaching": {"NotificationsReceived": 1}} {
		if got := period.verdict(t, alarmNamed(t, "NotificationsRefused")); got != want {
			t.Errorf("%v is %s, want %s", period, got, want)
		}
	}
}

func TestOneMerchantsSoundCertificateHidesNoOthersExpiry(t *testing.T) {
	if got := alarmNamed(t, "CertificateExpiring").Statistic; got != "Minimum" {
		t.Errorf("the alarm reads the %s", got)
	}
}

// WeChat Pay sends a refused notification at least three times in its first five minutes.
func TestOnePaymentUnderAWrongKeyRaisesAnAlarm(t *testing.T) {
	for name, how := range map[string]wechatsim.Tampering{"NotifyFailing": {APIv3Key: strings.Repeat("k", 32)}, "NotificationsRefused": {Serial: "ABCDEF"}} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(t *testing.T, w *World) {
				alarm, period, tradeNo := alarmNamed(t, name), periodOfMetrics{}, payWithoutOrder(w, "refused", Lost())
				for range 3 {
					if postNotification(w, notificationOf(w, tradeNo, how)).Status >= 500 {
						period["5xx"]++
					}
				}
				for _, query := range alarm.Queries {
					period[query.MetricStat.Metric.Name] = float64(w.Logs.Sum(telemetry.Metric(query.MetricStat.Metric.Name)))
				}
				if got := period.verdict(t, alarm); got != "breaching" {
					t.Errorf("%v is %s", period, got)
				}
			})
		})
	}
}
