package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"daozhang/shared/rules/payment"
	"daozhang/shared/support/outbound"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/local/devstack"
)

func stackCommands() []*cobra.Command {
	return []*cobra.Command{setupCommand(), doctorCommand(), backupCommand(), restoreCommand()}
}

// stackChoice is how setup and doctor find a stack. There is no default, so that neither acts on the wrong one.
type stackChoice struct {
	name, region, profile, endpoint, info, merchant string
	dev, json                                       bool
}

func chooseStack(command *cobra.Command) *stackChoice {
	c := chooseWholeStack(command)
	command.PersistentFlags().StringVar(&c.merchant, "merchant", "", "the `NAME` of one merchant, on a stack that has several")
	return c
}

func chooseWholeStack(command *cobra.Command) *stackChoice {
	c, flags := &stackChoice{}, command.PersistentFlags()
	flags.StringVar(&c.name, "stack", "", "the `NAME` of the CloudFormation stack")
	flags.StringVar(&c.region, "region", "", "the stack's AWS `REGION` (default that of your AWS settings)")
	flags.StringVar(&c.profile, "profile", "", "the AWS `PROFILE` to use")
	flags.StringVar(&c.endpoint, "endpoint-url", "", "reach AWS at this `URL`")
	flags.BoolVar(&c.dev, "dev", false, "use the running daozhang dev")
	flags.StringVar(&c.info, "info", "", "use the daozhang dev that wrote this info `FILE`")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	return c
}

func (c *stackChoice) open(command *cobra.Command) (*awsstack.Stack, error) {
	merchant := payment.DefaultMerchant
	// An empty name is refused too, since an unset variable in a script would otherwise choose the default merchant.
	if command.Flags().Changed("merchant") {
		merchant = payment.Merchant(c.merchant)
	}
	if merchant.Validate() != nil {
		return nil, errors.New("--merchant " + payment.MerchantNameRule)
	}
	stack, err := c.find(command)
	if err != nil {
		return nil, err
	}
	return stack.For(merchant), nil
}

func (c *stackChoice) find(command *cobra.Command) (*awsstack.Stack, error) {
	ctx, dial := command.Context(), processEnvOf(command).dial
	switch local := c.dev || c.info != ""; {
	case local && cmp.Or(c.name, c.region, c.profile, c.endpoint) != "":
		return nil, errors.New("--dev and --info name the local stack, so they do not go with --stack, --region, --profile or --endpoint-url")
	case local:
		return c.openDev(ctx, dial)
	case c.name == "":
		return nil, errors.New("say which stack: --stack NAME, or --dev for a running `daozhang dev`")
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(c.region), config.WithSharedConfigProfile(c.profile), config.WithBaseEndpoint(c.endpoint))
	if err != nil {
		return nil, fmt.Errorf("read your AWS settings: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("your AWS settings name no region; add --region, such as --region cn-northwest-1")
	}
	flags := "--stack " + shellWord(c.name)
	for _, flag := range [][2]string{{"region", c.region}, {"profile", c.profile}, {"endpoint-url", c.endpoint}} {
		if flag[1] != "" {
			flags += " --" + flag[0] + " " + shellWord(flag[1])
		}
	}
	return awsstack.Open(ctx, awsstack.Target{Name: c.name, AWS: settings, Dial: dial, Flags: flags})
}

func (c *stackChoice) openDev(ctx context.Context, dial outbound.Dialer) (*awsstack.Stack, error) {
	path, err := devstack.InfoPath(c.info)
	if err != nil {
		return nil, err
	}
	info, err := devstack.ReadInfo(path)
	if err != nil || info.AWSURL == "" {
		return nil, fmt.Errorf("%s describes no running `daozhang dev`; start one, or name its file with --info", path)
	}
	target := awsstack.LocalTarget(info.StackName, info.AWSURL, dial)
	target.Flags = devSelector(c.info)
	stack, err := awsstack.Open(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("%w; is `daozhang dev` still running?", err)
	}
	return stack, nil
}

func devSelector(infoFlag string) string {
	if infoFlag == "" {
		return "--dev"
	}
	return "--info " + shellWord(infoFlag)
}

var plainShellWord = regexp.MustCompile(`^[\w./:@=+-]+$`)

// shellWord quotes text for a command that is printed to be pasted.
func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
