package samtemplate

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Function is an AWS::Serverless::Function, with the template's Globals merged in.
type Function struct {
	Resource `yaml:"-"`
	RoleARN  string `yaml:"Role"`
	// Timeout is in seconds.
	Timeout     int `yaml:"Timeout"`
	Environment struct {
		Variables map[string]string `yaml:"Variables"`
	} `yaml:"Environment"`
	Logging struct {
		LogGroup string `yaml:"LogGroup"`
	} `yaml:"LoggingConfig"`
	Events Events `yaml:"Events"`
	VPC    struct {
		Subnets        []string `yaml:"SubnetIds"`
		SecurityGroups []string `yaml:"SecurityGroupIds"`
	} `yaml:"VpcConfig"`

	Architectures []string `yaml:"Architectures"`
	Tracing       string   `yaml:"Tracing"`
	// VersionDescription is that of the published version. A change to it makes CloudFormation publish another.
	VersionDescription string `yaml:"VersionDescription"`
}

// Events are the triggers of a function by kind, each kind in the template's order.
type Events struct {
	Routes    []RouteEvent
	Streams   []StreamEvent
	Queues    []QueueEvent
	Schedules []ScheduleEvent
	Topics    []TopicEvent
}

// RouteEvent is an event of type HttpApi.
type RouteEvent struct {
	Name   string `yaml:"-"`
	APIID  string `yaml:"ApiId"`
	Method string `yaml:"Method"`
	Path   string `yaml:"Path"`
}

// Batching is what stream and queue events have in common.
type Batching struct {
	BatchSize     int      `yaml:"BatchSize"`
	ResponseTypes []string `yaml:"FunctionResponseTypes"`
}

// ReportsItemFailures says whether Lambda heeds the function's list of failed records.
func (b Batching) ReportsItemFailures() bool {
	return slices.Contains(b.ResponseTypes, "ReportBatchItemFailures")
}

// Unlimited is the value of a stream event's retry and age limits when there is none.
const Unlimited = -1

// StreamEvent is an event of type DynamoDB.
type StreamEvent struct {
	Name                  string `yaml:"-"`
	Batching              `yaml:",inline"`
	StreamARN             string `yaml:"Stream"`
	StartingPosition      string `yaml:"StartingPosition"`
	ParallelizationFactor int    `yaml:"ParallelizationFactor"`
	BisectOnError         bool   `yaml:"BisectBatchOnFunctionError"`
	MaxRetryAttempts      int    `yaml:"MaximumRetryAttempts"`
	MaxRecordAgeSeconds   int    `yaml:"MaximumRecordAgeInSeconds"`
	FilterCriteria        struct {
		Filters []struct {
			Pattern string `yaml:"Pattern"`
		} `yaml:"Filters"`
	} `yaml:"FilterCriteria"`
	Destinations struct {
		OnFailure struct {
			Type string `yaml:"Type"`
			ARN  string `yaml:"Destination"`
		} `yaml:"OnFailure"`
	} `yaml:"DestinationConfig"`
}

// QueueEvent is an event of type SQS.
type QueueEvent struct {
	Name     string `yaml:"-"`
	Batching `yaml:",inline"`
	QueueARN string `yaml:"Queue"`
	Scaling  struct {
		MaxConcurrency int `yaml:"MaximumConcurrency"`
	} `yaml:"ScalingConfig"`
}

// ScheduleEvent is an event of type Schedule.
type ScheduleEvent struct {
	Name        string `yaml:"-"`
	Description string `yaml:"Description"`
	Expression  string `yaml:"Schedule"`
	// Input, if not empty, is sent in place of EventBridge's own event.
	Input   string `yaml:"Input"`
	Enabled bool   `yaml:"Enabled"`
}

// TopicEvent is an event of type SNS. The local stack evaluates no alarm, and so publishes nothing.
type TopicEvent struct {
	Name     string `yaml:"-"`
	TopicARN string `yaml:"Topic"`
}

// UnmarshalYAML sorts events by type, and refuses the types and properties that it does not know.
func (e *Events) UnmarshalYAML(node *yaml.Node) error {
	for name, event := range entries(node) {
		if err := e.add(name, event); err != nil {
			return fmt.Errorf("event %s: %w", name, err)
		}
	}
	return nil
}

// add starts each kind of event from the defaults that AWS gives it.
func (e *Events) add(name string, node *yaml.Node) error {
	var event declaration
	if err := node.Decode(&event); err != nil {
		return err
	}
	switch event.Type {
	case "HttpApi":
		return appendDecoded(&e.Routes, RouteEvent{Name: name}, &event.Properties, decodeStrictly)
	case "DynamoDB":
		defaults := StreamEvent{
			Name: name, Batching: Batching{BatchSize: 100}, ParallelizationFactor: 1,
			MaxRetryAttempts: Unlimited, MaxRecordAgeSeconds: Unlimited,
		}
		return appendDecoded(&e.Streams, defaults, &event.Properties, decodeStrictly)
	case "SQS":
		defaults := QueueEvent{Name: name, Batching: Batching{BatchSize: 10}}
		defaults.Scaling.MaxConcurrency = 1250
		return appendDecoded(&e.Queues, defaults, &event.Properties, decodeStrictly)
	case "Schedule":
		return appendDecoded(&e.Schedules, ScheduleEvent{Name: name, Enabled: true}, &event.Properties, decodeStrictly)
	case "SNS":
		return appendDecoded(&e.Topics, TopicEvent{Name: name}, &event.Properties, decodeStrictly)
	default:
		return fmt.Errorf("unsupported event type %q", event.Type)
	}
}
