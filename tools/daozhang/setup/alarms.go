package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"daozhang/shared/alarm"
	"daozhang/shared/rules/payment"
	"daozhang/tools/daozhang/awsstack"
)

// AlarmSettings is empty while the secret is. It fails on a stack that can have no robots.
func (a *Admin) AlarmSettings(ctx context.Context) (settings alarm.Settings, err error) {
	if a.Stack.Merchant != payment.DefaultMerchant {
		return settings, errors.New("alarms are the whole stack's, so leave out --merchant")
	}
	if err = awsstack.Alarms.Deployed(a.Stack); err != nil {
		return settings, err
	}
	if settings, err = awsstack.Alarms.Read(ctx, a.Stack); errors.Is(err, awsstack.ErrEmpty) {
		err = nil
	}
	return settings, err
}

// Alarms lists the settings, with no robot's URL or secret.
func (a *Admin) Alarms(ctx context.Context) (list []Setting, _ error) {
	settings, err := a.AlarmSettings(ctx)
	for _, level := range alarm.Levels {
		list = append(list, Setting{Name: string(level), Value: describeRobot(*settings.Robot(level))})
	}
	return append(list, Setting{Name: "language", Value: cmp.Or(settings.Language, "en")}, Setting{Name: "runbook-url", Value: settings.RunbookURL}), err
}

func describeRobot(robot alarm.Robot) string {
	if robot.URL == "" {
		return ""
	}
	described := fmt.Sprintf("%s at %s", robot.Service(), bare(robot.URL).Host)
	if robot.Secret != "" {
		described += ", signed"
	}
	return described
}

// SetRobot gives a level its robot, in place of any that it has. Unless Offline, the robot must first take a test message.
func (a *Admin) SetRobot(ctx context.Context, level alarm.Level, robot alarm.Robot) error {
	settings, err := a.AlarmSettings(ctx)
	if err != nil {
		return err
	}
	if err = robot.Check(a.Stack.Local); err == nil && !a.Offline {
		err = robot.Send(ctx, a.Stack.Dial, settings.TestText(a.Stack.Name, level))
	}
	if err != nil {
		return fmt.Errorf("the robot was not stored: %w", err)
	}
	change := awsstack.Change{Action: "robot.stored", Subject: fmt.Sprintf("%s (%s)", level, describeRobot(robot))}
	if _, err = awsstack.Alarms.Edit(ctx, a.Stack, change, func(held *alarm.Settings) error {
		*held.Robot(level) = robot
		return nil
	}); err != nil {
		return err
	}
	a.did("Stored the %s robot: %s. It gets new alarms within a minute.", level, describeRobot(robot))
	if !a.Offline {
		a.did("It took a test message from this computer.")
	}
	if settings.RunbookURL == "" {
		a.next("So that messages link to the runbook, say where it can be read: %s", a.Stack.Command("setup alarms set --runbook-url URL"))
	}
	if a.Stack.Parameters["AlarmEmail"] == "" {
		a.next("So that you hear of it if the robots fail, deploy with AlarmEmail or subscribe to the AlarmTopic.")
	}
	return nil
}

// RemoveRobot leaves a level with none.
func (a *Admin) RemoveRobot(ctx context.Context, level alarm.Level) error {
	if _, err := a.AlarmSettings(ctx); err != nil {
		return err
	}
	_, err := awsstack.Alarms.Edit(ctx, a.Stack, awsstack.Change{Action: "robot.removed", Subject: string(level)}, func(held *alarm.Settings) error {
		if *held.Robot(level) == (alarm.Robot{}) {
			return fmt.Errorf("there is no %s robot", level)
		}
		*held.Robot(level) = alarm.Robot{}
		return nil
	})
	if err == nil {
		a.did("Removed the %s robot. Those alarms still go to their topics.", level)
	}
	return err
}

// WordAlarms changes how messages are written.
func (a *Admin) WordAlarms(ctx context.Context, edit func(*alarm.Settings)) error {
	if _, err := a.AlarmSettings(ctx); err != nil {
		return err
	}
	var stored alarm.Settings
	_, err := awsstack.Alarms.Edit(ctx, a.Stack, awsstack.Change{Action: "alarms.changed", Subject: "language and runbook"}, func(held *alarm.Settings) error {
		edit(held)
		stored = *held
		return nil
	})
	if err == nil {
		a.did("Within a minute, messages have the language %s and the runbook %s.", cmp.Or(stored.Language, "en"), cmp.Or(stored.RunbookURL, "by its file name"))
	}
	return err
}

// TestRobots sends each robot a test message from this computer.
func (a *Admin) TestRobots(ctx context.Context) (failed error) {
	settings, err := a.AlarmSettings(ctx)
	if err = cmp.Or(err, settings.Check(a.Stack.Local)); err != nil {
		return err
	}
	if settings.Critical.URL == "" && settings.Warning.URL == "" {
		return fmt.Errorf("there is no robot; add one with `%s`", a.Stack.Command("setup alarms robot critical"))
	}
	for _, level := range alarm.Levels {
		robot := *settings.Robot(level)
		if robot.URL == "" {
			continue
		}
		if err := robot.Send(ctx, a.Stack.Dial, settings.TestText(a.Stack.Name, level)); err != nil {
			failed = errors.Join(failed, fmt.Errorf("the %s robot: %w", level, err))
		} else {
			a.did("The %s robot took a test message from this computer: %s.", level, describeRobot(robot))
		}
	}
	return failed
}
