package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"daozhang/tools/daozhang/keys/wechatkeys"
	"daozhang/tools/daozhang/setup"
)

// These stand in for flags, which would end up in shell history and in the list of processes.
const (
	apiV3KeyVariable  = "DAOZHANG_APIV3_KEY"
	apiV2KeyVariable  = "DAOZHANG_APIV2_KEY"
	appSecretVariable = "DAOZHANG_APP_SECRET"
)

// typedKey is a key that a console only shows on screen.
type typedKey struct {
	name, fileFlag, variable, file string
	// anyLength is for what is not one of WeChat's keys, which all have 32 characters.
	anyLength bool
}

// setupFlags are shared by setup and its subcommands.
type setupFlags struct {
	*stackChoice
	offline            bool
	publicKeyID        string
	apiV3Key, apiV2Key typedKey
}

func setupCommand() *cobra.Command {
	var in setup.Installation
	command := &cobra.Command{
		Use:   "setup [FILES...]",
		Short: "Fill a stack's secrets from the files of WeChat Pay's console, and manage its keys",
		Long: "FILES are folders, zips or PEM files, as they were downloaded. They are checked against each other, and against WeChat Pay,\n" +
			"before anything is written. The APIv3 key is asked for, or read from --apiv3-key-file or $" + apiV3KeyVariable + ".\n" +
			"Running setup again fills in what is missing, and overwrites nothing.",
		Example: "  daozhang setup 1900000109_cert.zip pub_key.pem --stack daozhang --appid wx0123456789abcdef \\\n" +
			"    --public-key-id PUB_KEY_ID_0119… --webhook https://shop.example/hooks\n" +
			"  daozhang setup --merchant tea --provider default --sub-mchid 1900000110 --stack daozhang",
		Args: cobra.ArbitraryArgs,
	}
	f := &setupFlags{
		stackChoice: chooseStack(command),
		apiV3Key:    typedKey{name: "APIv3 key", fileFlag: "apiv3-key-file", variable: apiV3KeyVariable},
		apiV2Key:    typedKey{name: "APIv2 key", fileFlag: "apiv2-key-file", variable: apiV2KeyVariable},
	}
	command.RunE = f.change(func(command *cobra.Command, admin *setup.Admin, paths []string) (err error) {
		if in.Files, err = wechatkeys.Load(paths...); err != nil {
			return err
		}
		in.PublicKeyID = f.publicKeyID
		in.APIv3Key = func(needed bool) (string, error) { return f.apiV3Key.read(command, needed) }
		return admin.Install(command.Context(), in)
	})
	flags := command.Flags()
	flags.StringSliceVar(&in.AppIDs, "appid", nil, "an `APPID` bound to the merchant id; may be repeated, and the first is the default")
	flags.StringVar(&in.WebhookURL, "webhook", "", "send every event to `URL`")
	flags.BoolVar(&in.Replace, "replace", false, "drop the stored WeChat Pay credentials for these; API keys and endpoints are kept, and an account that has been used keeps its id")
	flags.StringVar(&in.SubMchID, "sub-mchid", "", "in partner mode, the `ID` of the sub-merchant that is paid")
	flags.StringSliceVar(&in.SubAppIDs, "sub-appid", nil, "an `APPID` of the sub-merchant's own; may be repeated")
	flags.StringVar((*string)(&in.Provider), "provider", "", "in partner mode, the `NAME` of the merchant that holds the service provider's keys")
	command.AddCommand(f.alipayCommand(), f.checkoutCommand(), f.merchantsCommand(), f.apiKeysCommand(), f.endpointsCommand(), f.alarmsCommand(), f.apiV3KeyCommand(), f.apiV2KeyCommand(), f.mandatesCommand(), f.merchantKeyCommand(), f.publicKeyCommand())
	f.withOffline(f.withPublicKeyID(f.apiV3Key.withFileFlag(command)))
	return command
}

func (f *setupFlags) withOffline(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&f.offline, "offline", false, "do not try the credentials with a signed call first")
	return command
}

func (f *setupFlags) withPublicKeyID(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&f.publicKeyID, "public-key-id", "", "the `ID` that the console shows beside WeChat Pay's public key, unless a file holds it")
	return command
}

func (k *typedKey) withFileFlag(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&k.file, k.fileFlag, "", "read the "+k.name+" from `FILE`; - is standard input")
	return command
}

// changeExisting is change for a merchant that the stack must already have.
func (f *setupFlags) changeExisting(work func(*cobra.Command, *setup.Admin, []string) error) func(*cobra.Command, []string) error {
	return f.change(func(command *cobra.Command, admin *setup.Admin, args []string) error {
		if err := admin.Stack.LoadSecrets(command.Context()).Require(admin.Stack); err != nil {
			return err
		}
		return work(command, admin, args)
	})
}

// change runs work, and prints what it did even if it then failed, since that may include a key.
func (f *setupFlags) change(work func(*cobra.Command, *setup.Admin, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		stack, err := f.open(command)
		if err != nil {
			return err
		}
		admin := &setup.Admin{Stack: stack, Offline: f.offline, Report: setup.Report{Done: []string{}, Secrets: []setup.NewSecret{}, Next: []string{}}}
		err = work(command, admin, args)
		switch {
		case len(admin.Report.Done) == 0:
			return err
		case f.json:
			return errors.Join(err, printJSON(command.OutOrStdout(), admin.Report))
		}
		return errors.Join(err, printSetupReport(command.OutOrStdout(), admin.Report))
	}
}

func printSetupReport(out io.Writer, report setup.Report) error {
	var text strings.Builder
	for _, line := range report.Done {
		text.WriteString(printable(line) + "\n")
	}
	if len(report.Secrets) > 0 {
		text.WriteString("\nCopy now; this is shown only once:\n\n")
		var rows [][]string
		for _, secret := range report.Secrets {
			rows = append(rows, []string{"  " + secret.Kind, secret.Name, secret.Value})
		}
		if err := printTable(&text, nil, rows); err != nil {
			return err
		}
	}
	if len(report.Next) > 0 {
		text.WriteString("\nNext:\n\n")
	}
	for i, line := range report.Next {
		fmt.Fprintf(&text, "  %d. %s\n", i+1, printable(line))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (k *typedKey) read(command *cobra.Command, needed bool) (string, error) {
	if k.file != "" {
		text, err := readFileOrInput(command, k.file)
		// The name is not quoted, since someone will give the key itself in its place.
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			err = fmt.Errorf("--%s must name a file that holds the key: %w", k.fileFlag, failure.Err)
		}
		return string(text), err
	}
	if key := processEnvOf(command).getenv(k.variable); key != "" || !needed {
		return key, nil
	}
	terminal, isFile := command.InOrStdin().(*os.File)
	if !isFile || !term.IsTerminal(int(terminal.Fd())) {
		return "", fmt.Errorf("there is no terminal to ask for the %s on; use --%s or $%s", k.name, k.fileFlag, k.variable)
	}
	hint := "32 characters, not shown"
	if k.anyLength {
		hint = "not shown"
	}
	command.PrintErrf("%s (%s): ", k.name, hint)
	defer command.PrintErrln()
	return readHidden(command.Context(), int(terminal.Fd()))
}

// readHidden gives the terminal its echo back even on Ctrl-C, which does not end the read.
func readHidden(ctx context.Context, terminal int) (string, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		return "", errors.Join(errors.New("stopped; nothing was changed"), term.Restore(terminal, state))
	}
}

func readFileOrInput(command *cobra.Command, name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(command.InOrStdin())
	}
	return os.ReadFile(name)
}
