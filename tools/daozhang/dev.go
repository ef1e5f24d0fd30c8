package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	product "daozhang"
	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/local/devstack"
	"daozhang/tools/wechatsim"
)

type devFlags struct {
	port                      uint16
	bind, info, keyMode, logs string
	rehearse, data, now       string
	webhooks, settings        []string
	merchants                 []string
	mandates                  string
	alipay, partner, v2       bool
}

func devCommand() *cobra.Command {
	var chosen devFlags
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run the whole service with simulated channels on this computer",
		Long:  "Runs the template's stack and simulators of WeChat Pay and Alipay on one port, with throwaway keys. State is kept in memory, or with --data in a folder.",
		Example: "  daozhang dev --webhook http://127.0.0.1:3000/hooks\n" +
			"  daozhang dev --port 0 --info dev.json --set UnexpectedPayments=refund\n" +
			"  daozhang dev --data .daozhang\n" +
			"  daozhang dev --now 2030-01-31T09:00:00+08:00\n" +
			"  daozhang dev --merchant tea --merchant silk --partner",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return chosen.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.Uint16Var(&chosen.port, "port", devstack.DevPort, "listen on port `N`; 0 picks a free one")
	flags.StringVar(&chosen.bind, "bind", "127.0.0.1", "listen on this `ADDRESS`, such as Docker's bridge")
	flags.StringVar(&chosen.info, "info", "", "write the URLs and keys to `FILE` when ready (default daozhang/dev.json in your cache folder)")
	flags.StringVar(&chosen.data, "data", "", "keep the keys and all state in `DIR`, and go on from what is there")
	flags.StringVar(&chosen.now, "now", "", "start the clock at this RFC 3339 `TIME`; POST /sim/clock moves it on")
	flags.StringArrayVar(&chosen.webhooks, "webhook", nil, "send every event to `URL`; may be repeated")
	flags.StringArrayVar(&chosen.settings, "set", nil, "override a template parameter, as `Parameter=Value`; may be repeated")
	flags.StringVar(&chosen.keyMode, "key-mode", string(wechatsim.KeyModePublicKey), "the `MODE` in which the simulator signs: public_key, certificate or mixed")
	flags.BoolVar(&chosen.alipay, "alipay", true, "set up Alipay; --alipay=false leaves WeChat Pay alone")
	flags.StringArrayVar(&chosen.merchants, "merchant", nil, "add a merchant with this `NAME`, whose keys go into the info file; may be repeated")
	flags.BoolVar(&chosen.partner, "partner", false, "make every merchant a sub-merchant of one WeChat Pay service provider")
	flags.StringVar(&chosen.mandates, "wechat-mandates", "notice", "the `MODE` of WeChat Pay's mandates, which also set an APIv2 key: notice, 24h or off")
	flags.BoolVar(&chosen.v2, "v2", false, "set an APIv2 key, which switches on WeChat Pay's v2 notifications")
	flags.StringVar(&chosen.rehearse, "rehearse", "", "start with empty secrets, and put the files for daozhang setup into `FOLDER`")
	flags.StringVar(&chosen.logs, "logs", "text", "`FORMAT` text is one short line for what matters; json is every line that CloudWatch would get")
	return command
}

func (f devFlags) run(ctx context.Context, stdout, stderr io.Writer) error {
	options, err := f.options(stdout)
	if err != nil {
		return err
	}
	infoPath, err := devstack.InfoPath(f.info)
	if err != nil {
		return err
	}
	if f.data != "" {
		if options.Data, err = devstack.OpenDataFolder(f.data); err != nil {
			return fmt.Errorf("--data %s: %w", f.data, err)
		}
		defer options.Data.Close()
	}
	// Saved orders hold their checkout links, so any free port is first of all the last one.
	if options.Listener, err = f.listen(cmp.Or(f.port, options.Data.Port())); err != nil && f.port == 0 {
		options.Listener, err = f.listen(0)
	}
	if err != nil {
		return err
	}
	// Starting takes a moment, so a signal waits for it and then stops a whole stack.
	starting := context.WithoutCancel(ctx)
	stack, err := devstack.Start(starting, options)
	if err != nil {
		return err
	}
	defer stack.Close()
	if err := stack.CheckColdStarts(); err != nil {
		return err
	}
	if f.rehearse != "" {
		if err := stack.WriteHandout(f.rehearse); err != nil {
			return fmt.Errorf("--rehearse %s: %w", f.rehearse, err)
		}
	} else if options.KeyMode != wechatsim.KeyModePublicKey {
		if _, err := stack.Cloud.Invoke(starting, "CertificatesFunction", []byte("{}")); err != nil {
			return err
		}
	}
	if f.data != "" {
		// The keys are saved before anyone is told them, and a sweep spares saved work a minute's wait.
		if err := stack.Save(starting); err != nil {
			return err
		}
		if _, err := stack.Cloud.Invoke(starting, "CompensateFunction", []byte("{}")); err != nil {
			return err
		}
	}
	if err := stack.Info.Write(infoPath); err != nil {
		return fmt.Errorf("write the info file %s: %w", infoPath, err)
	}
	welcomeTo := stdout
	if f.logs == "json" {
		welcomeTo = stderr
	}
	if err = f.welcome(welcomeTo, stack, infoPath, options.Parameters["Console"] != "off"); err == nil && f.data != "" {
		err = stack.KeepSaving(ctx)
	} else if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, stack.Info.Remove(infoPath))
}

func (f devFlags) options(stdout io.Writer) (devstack.Options, error) {
	options := devstack.Options{Name: devstack.DevName, Parameters: map[string]string{"Mark": devstack.DevMark}, KeyMode: wechatsim.KeyMode(f.keyMode), EarlyBills: true}
	options.Template = product.Stamped(buildVersion())
	if options.Unconfigured = f.rehearse != ""; options.Unconfigured && f.webhooks != nil {
		return options, errors.New("--rehearse leaves the secrets empty, so give --webhook to daozhang setup instead")
	}
	if !slices.Contains([]wechatsim.KeyMode{wechatsim.KeyModePublicKey, wechatsim.KeyModeCertificate, wechatsim.KeyModeMixed}, options.KeyMode) {
		return options, fmt.Errorf("--key-mode %q must be public_key, certificate or mixed", f.keyMode)
	}
	if f.now != "" {
		var err error
		if options.Now, err = time.Parse(time.RFC3339, f.now); err != nil {
			return options, fmt.Errorf("--now %q must be an RFC 3339 time, such as 2030-01-31T09:00:00+08:00", f.now)
		}
		if err := devstack.CheckTime(options.Now); err != nil {
			return options, fmt.Errorf("--now %s: %w", f.now, err)
		}
	}
	switch f.logs {
	case "text":
		options.Logs = shortLog{stdout}
	case "json":
		options.Logs = stdout
	default:
		return options, fmt.Errorf("--logs %q must be text or json", f.logs)
	}
	for _, setting := range f.settings {
		name, value, paired := strings.Cut(setting, "=")
		if !paired || name == "" {
			return options, fmt.Errorf("--set %q must be Parameter=Value, such as UnexpectedPayments=refund", setting)
		}
		options.Parameters[name] = value
	}
	for i, text := range f.webhooks {
		if target, err := url.Parse(text); err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
			return options, fmt.Errorf("--webhook %q must be an http or https URL, such as http://127.0.0.1:3000/hooks", text)
		}
		options.Endpoints = append(options.Endpoints, webhook.Endpoint{Name: "webhook-" + strconv.Itoa(i+1), URL: text})
	}
	switch f.mandates {
	case "notice", "24h":
		options.WechatMandates = wechatsim.MandateMode(f.mandates)
	case "off":
	default:
		return options, fmt.Errorf("--wechat-mandates %q must be notice, 24h or off", f.mandates)
	}
	options.Alipay, options.Partner, options.APIv2Key = f.alipay, f.partner, f.v2
	for _, name := range f.merchants {
		options.Merchants = append(options.Merchants, devstack.MerchantOptions{Name: payment.Merchant(name), Endpoints: options.Endpoints, SubMerchant: f.partner})
	}
	return options, nil
}

func (f devFlags) listen(port uint16) (net.Listener, error) {
	address, err := netip.ParseAddr(f.bind)
	if err != nil || address.Zone() != "" {
		return nil, fmt.Errorf("--bind %q must be an IP address, such as 127.0.0.1 or 172.17.0.1", f.bind)
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(address, port).String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d is in use, perhaps by another daozhang dev; choose another with --port, or a free one with --port 0", port)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("--bind %s is not an address of this computer", address)
	}
	return listener, err
}
