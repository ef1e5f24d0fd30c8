// Package alert is the function that posts alarms to chat robots.
package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"daozhang/shared/alarm"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/lambda/platform"
	"daozhang/shared/support/cached"
	"daozhang/shared/support/telemetry"
)

type poster struct {
	*platform.Setup
	stack, warningTopic string
	settings            *cached.Value[alarm.Settings]
}

// New implements platform.Function. After an error Lambda tries twice more, and then drops the event, which raises an alarm.
func New(host platform.Host) (lambda.Handler, error) {
	setup := host.Setup("alert")
	p := poster{Setup: setup, stack: setup.Env("STACK_NAME"), warningTopic: setup.Env("WARNING_TOPIC")}
	p.settings = secrets.Watch(setup.Secrets(), "the AlarmsSecret", setup.Env("ALARMS_SECRET"), func(text string, _ func(error)) (alarm.Settings, error) {
		settings, err := secrets.Decode[alarm.Settings](text)
		if err == nil {
			err = settings.Check(setup.LocalURL != "")
		}
		return settings, err
	})
	return platform.Handler[events.SNSEvent, struct{}](func(ctx context.Context, event events.SNSEvent) (_ struct{}, failed error) {
		for _, record := range event.Records {
			failed = errors.Join(failed, p.handle(ctx, record.SNS))
		}
		return struct{}{}, failed
	}), setup.Err()
}

func (p poster) handle(ctx context.Context, published events.SNSEntity) error {
	level := alarm.Critical
	if published.TopicArn == p.warningTopic {
		level = alarm.Warning
	}
	notice, news, err := alarm.ReadNotice(level, published.Message)
	if err != nil {
		p.Log.WarnContext(ctx, "a topic's message was not posted", telemetry.Error(err))
	}
	if !news {
		return nil
	}
	// Either robot may be the broken one, so both are told. Failing here would only raise this same alarm again.
	if notice.Entry == alarm.OwnEntry {
		_ = p.post(ctx, notice, alarm.Levels...)
		return nil
	}
	return p.post(ctx, notice, level)
}

// post logs its own failure. Levels that share a robot get one message.
func (p poster) post(ctx context.Context, notice alarm.Notice, levels ...alarm.Level) error {
	settings, failed := p.settings.Get(ctx)
	if errors.Is(failed, cached.ErrNotConfigured) {
		return nil
	}
	if failed != nil {
		levels = nil
	}
	var told []string
	for _, level := range levels {
		robot := settings.Robot(level)
		if robot.URL == "" || slices.Contains(told, robot.URL) {
			continue
		}
		told = append(told, robot.URL)
		if err := robot.Send(ctx, p.Dial, settings.Text(p.stack, notice)); err != nil {
			failed = errors.Join(failed, fmt.Errorf("the %s robot: %w", level, err))
		} else {
			p.Log.InfoContext(ctx, "alarm posted", "alarm", notice.Name, "robot", level, "over", notice.Over)
		}
	}
	if failed != nil {
		p.Log.ErrorContext(ctx, "alarm not posted", "alarm", notice.Name, telemetry.Error(failed))
	}
	return failed
}
