package main

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"daozhang/tools/local/devstack"
	"daozhang/tools/simkit"
)

// The commands name their trade themselves, so that they can be pasted with no editing and no JSON tool.
var welcomeText = template.Must(template.New("welcome").Parse(`daozhang is ready. State is kept in {{.KeptIn}}; Ctrl-C stops it.

  API             {{.APIURL}}
  Simulator       {{.SimURL}}/sim/ (pay there, or make your browser a phone, WeChat or Alipay's app)
  Clock           {{.Now}} (POST {"advance": "744h"} to {{.SimURL}}/sim/clock)
{{- if .Console}}
  Console         {{.APIURL}}/console (sign in with {{if .Setup}}the ops key that setup makes{{else}}the operator key{{end}})
{{- end}}
{{- if not .Setup}}
  API key         {{.APIKey}}
  Operator key    {{.OperatorKey}}
  Webhooks        {{.Webhooks}}
  Webhook secret  {{.WebhookSecret}}
{{- range $name, $merchant := .Merchants}}
  Merchant {{$name}}
    API key       {{$merchant.APIKey}}
    Operator key  {{$merchant.OperatorKey}}
{{- end}}
{{- end}}
  Info file       {{.InfoPath}}
{{if .Exposed}}
Warning: whoever can reach {{.ListenAddress}} can read and change everything here, with no key.
{{end}}
{{if .Setup -}}
The secrets are empty, as after a first deploy, and the simulator's files are in {{.Handout}}. In another terminal:

  daozhang doctor {{.Selector}}
  {{.Setup}} {{.Selector}}
{{- if .SetupAlipay}}
  {{.SetupAlipay}} {{.Selector}}
{{- end}}
  daozhang doctor {{.Selector}}
{{else -}}
Create an order, pay it as the buyer, and see what became of it:

  AUTH='Authorization: Bearer {{.APIKey}}'
  TRADE=$(curl -s {{.APIURL}}/v1/orders -H "$AUTH" -H 'Content-Type: application/json' \
    -d '{"order_no": "A1001", "amount": 1999, "description": "Tea", "payment": {"method": "wechat.native"}}' |
    sed 's/.*"out_trade_no":"\([^"]*\)".*/\1/')
  curl -s -X POST {{.SimURL}}/sim/trades/$TRADE/pay
  sleep 1; curl -s {{.APIURL}}/v1/orders/A1001 -H "$AUTH"
{{end}}
`))

func (f devFlags) welcome(out io.Writer, stack *devstack.Stack, infoPath string, console bool) error {
	info := stack.Info
	listening, err := netip.ParseAddrPort(info.ListenAddress)
	if err != nil {
		return err
	}
	page := struct {
		devstack.Info
		InfoPath, KeptIn, Webhooks, Selector, Handout, Setup, SetupAlipay, Now string
		Console, Exposed                                                       bool
	}{
		Now:  stack.Now().In(simkit.China).Format(time.RFC3339),
		Info: info, InfoPath: printable(infoPath), Webhooks: cmp.Or(printable(strings.Join(f.webhooks, ", ")), "none; add --webhook URL"),
		KeptIn: cmp.Or(printable(f.data), "memory"), Selector: printable(devSelector(f.info)), Console: console, Exposed: !listening.Addr().IsLoopback(),
	}
	if f.rehearse != "" {
		folder, err := filepath.Abs(f.rehearse)
		if err != nil {
			return err
		}
		page.Handout = printable(folder)
		page.Setup = printable(fmt.Sprintf("daozhang setup %s --appid %s --apiv3-key-file %s", shellWord(folder), info.AppID, shellWord(filepath.Join(folder, devstack.APIv3KeyFile))))
		if info.SubMchID != "" {
			page.Setup += " --sub-mchid " + info.SubMchID
		}
		if f.alipay {
			page.SetupAlipay = printable(fmt.Sprintf("daozhang setup alipay %s --app-id %s --seller-id %s", shellWord(filepath.Join(folder, devstack.AlipayFolder)), info.AlipayAppID, info.AlipaySellerID))
		}
	}
	return welcomeText.Execute(out, page)
}
