package samtemplate

// Alarm is an AWS::CloudWatch::Alarm. It watches either the one Metric, or what its Queries work out.
type Alarm struct {
	Resource    `yaml:"-"`
	Description string   `yaml:"AlarmDescription"`
	Actions     []string `yaml:"AlarmActions"`
	OKActions   []string `yaml:"OKActions"`

	Metric    Metric `yaml:",inline"`
	Statistic string `yaml:"Statistic"`
	// Period is in seconds.
	Period  int     `yaml:"Period"`
	Queries []Query `yaml:"Metrics"`

	Comparison        string  `yaml:"ComparisonOperator"`
	Threshold         float64 `yaml:"Threshold"`
	EvaluationPeriods int     `yaml:"EvaluationPeriods"`
	DatapointsToAlarm int     `yaml:"DatapointsToAlarm"`
	TreatMissingData  string  `yaml:"TreatMissingData"`
}

// Metric names one series.
type Metric struct {
	Namespace  string      `yaml:"Namespace"`
	Name       string      `yaml:"MetricName"`
	Dimensions []Dimension `yaml:"Dimensions"`
}

// Dimension is one part of a series' identity.
type Dimension struct {
	Name  string `yaml:"Name"`
	Value string `yaml:"Value"`
}

// Query is a statistic of a metric, or an Expression over other queries.
type Query struct {
	ID         string `yaml:"Id"`
	Expression string `yaml:"Expression"`
	MetricStat struct {
		Metric Metric `yaml:"Metric"`
		Period int    `yaml:"Period"`
		Stat   string `yaml:"Stat"`
	} `yaml:"MetricStat"`
	// ReturnData marks the one query that is compared with the threshold. CloudWatch takes nil for true.
	ReturnData *bool `yaml:"ReturnData"`
}

// Dashboard is an AWS::CloudWatch::Dashboard.
type Dashboard struct {
	Resource `yaml:"-"`
	// Body is JSON.
	Body string `yaml:"DashboardBody"`
}
