package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"daozhang/shared/alarm"
	"daozhang/tools/daozhang/keys/keyfiles"
	"daozhang/tools/daozhang/setup"
)

const (
	robotURLVariable    = "DAOZHANG_ROBOT_URL"
	robotSecretVariable = "DAOZHANG_ROBOT_SECRET"
)

func (f *setupFlags) alarmsCommand() *cobra.Command {
	return setupGroup("alarms", "Post alarms to a WeCom, DingTalk, Feishu or Slack robot",
		setupList(f, "List the robots and the settings", (*setup.Admin).Alarms, []string{"SETTING", "VALUE"}, func(s setup.Setting) []string {
			return []string{s.Name, cmp.Or(s.Value, "not set")}
		}),
		f.withOffline(f.robotStep()),
		f.wordAlarmsStep(),
		f.step("test", "Send each robot a test message", "test", func(ctx context.Context, admin *setup.Admin, _ []string) error {
			return admin.TestRobots(ctx)
		}),
		f.levelStep("remove LEVEL", "Remove a level's robot", "remove warning", (*setup.Admin).RemoveRobot),
	)
}

func (f *setupFlags) levelStep(use, short, example string, work func(*setup.Admin, context.Context, alarm.Level) error) *cobra.Command {
	return f.step(use, short, example, func(ctx context.Context, admin *setup.Admin, args []string) error {
		// The argument is not quoted, since someone will give the robot's URL in its place.
		if !slices.Contains(alarm.Levels, alarm.Level(args[0])) {
			return errors.New("LEVEL must be critical or warning")
		}
		return work(admin, ctx, alarm.Level(args[0]))
	})
}

func (f *setupFlags) robotStep() (command *cobra.Command) {
	var signed bool
	address := typedKey{name: "robot's URL", fileFlag: "url-file", variable: robotURLVariable, anyLength: true}
	secret := typedKey{name: "robot's signing secret", fileFlag: "secret-file", variable: robotSecretVariable, anyLength: true}
	command = f.levelStep("robot LEVEL", "Store the robot for critical alarms, or for warnings", "robot critical", func(admin *setup.Admin, ctx context.Context, level alarm.Level) error {
		// This comes before the prompt, so that nobody types the URL in vain.
		if _, err := admin.AlarmSettings(ctx); err != nil {
			return err
		}
		url, err := address.read(command, true)
		if err != nil {
			return err
		}
		key, err := secret.read(command, signed)
		if err != nil {
			return err
		}
		if key = keyfiles.Clean(key); key == "" && (signed || secret.file != "") {
			return errors.New("the signing secret is empty, so nothing was changed")
		}
		return admin.SetRobot(ctx, level, alarm.Robot{URL: keyfiles.Clean(url), Secret: key})
	})
	command.Long = "The robot's URL is asked for, or read from --url-file or $" + robotURLVariable + ". It is sent a test message before it is stored.\n" +
		"The secret of a DingTalk or Feishu robot that checks signatures comes from --signed, --secret-file or $" + robotSecretVariable + "."
	command.Flags().BoolVar(&signed, "signed", false, "ask for the robot's signing secret too")
	return secret.withFileFlag(address.withFileFlag(command))
}

func (f *setupFlags) wordAlarmsStep() (command *cobra.Command) {
	var given alarm.Settings
	const example = "set --language zh --runbook-url https://git.example/pay/docs/runbook.md"
	command = f.step("set", "Choose the messages' language, and where they link to", example, func(ctx context.Context, admin *setup.Admin, _ []string) error {
		changed := command.Flags().Changed
		if !changed("language") && !changed("runbook-url") {
			return errors.New("give --language, --runbook-url or both")
		}
		return admin.WordAlarms(ctx, func(held *alarm.Settings) {
			if changed("language") {
				held.Language = given.Language
			}
			if changed("runbook-url") {
				held.RunbookURL = given.RunbookURL
			}
		})
	})
	command.Flags().StringVar(&given.Language, "language", "", "write messages in this `LANGUAGE`: en or zh")
	command.Flags().StringVar(&given.RunbookURL, "runbook-url", "", "the `URL` at which your people can read docs/runbook.md")
	return command
}
