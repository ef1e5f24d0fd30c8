package main

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"daozhang/tools/daozhang/setup"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

func TestARehearsalGoesFromEmptySecretsToASoundStack(t *testing.T) {
	folder := t.TempDir()
	keys, infoPath := filepath.Join(folder, "keys"), filepath.Join(folder, "dev.json")
	dev := daozhang(t, "dev", "--port", "0", "--info", infoPath, "--rehearse", keys)
	lines := bufio.NewScanner(Must(dev.StdoutPipe())(t))
	Must(0, dev.Start())(t)
	defer stopCleanly(t, dev, syscall.SIGTERM, infoPath)
	readUntil(t, lines, "/console")
	readUntil(t, lines, "daozhang doctor")
	offered := strings.Fields(readUntil(t, lines, "daozhang setup"))[1:]
	offeredAlipay := strings.Fields(readUntil(t, lines, "daozhang setup alipay"))[1:]
	info := Must(devstack.ReadInfo(infoPath))(t)

	// The user's own AWS settings are replaced, so that nothing can reach AWS or instance metadata.
	environment := []string{
		asCommand + "=1", "HOME=" + folder, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + info.AWSURL,
		"AWS_ACCESS_KEY_ID=local", "AWS_SECRET_ACCESS_KEY=local",
	}
	const appSecret = "5ec2e75ec2e75ec2e75ec2e75ec2e700"
	run := func(succeeds bool, want string, args ...string) []byte {
		t.Helper()
		command := daozhang(t, args...)
		command.Env = environment
		out, err := command.CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(out), want) || strings.Contains(string(out), info.APIv3Key) || strings.Contains(string(out), appSecret) {
			t.Fatalf("%v gave %v, want %q:\n%s", args, err, want, out)
		}
		return out
	}
	byName := []string{"--stack", info.StackName, "--region", "us-east-1"}

	run(false, "say which stack", "doctor")
	run(false, "name no region", "doctor", "--stack", info.StackName)
	run(false, `no stack "other" in us-east-1`, "doctor", "--stack", "other", "--region", "us-east-1")
	run(false, "daozhang setup FILES --appid APPID "+strings.Join(byName, " "), append([]string{"doctor"}, byName...)...)
	run(false, "no terminal", "setup", keys, "--appid", info.AppID, "--info", infoPath)
	run(false, "must name a file", "setup", keys, "--appid", info.AppID, "--info", infoPath, "--apiv3-key-file", info.APIv3Key)
	run(false, "may be real keys", "dev", "--port", "0", "--rehearse", folder)

	var report setup.Report
	Must(0, json.Unmarshal(run(true, "", append(offered, "--json")...), &report))(t)
	if len(report.Secrets) != 2 || !strings.Contains(strings.Join(report.Next, ""), "The APIv3 key is not proven") {
		t.Errorf("setup reported %+v", report)
	}
	environment = append(environment, apiV3KeyVariable+"="+info.APIv3Key)
	run(true, "Kept the API keys", slices.Concat([]string{"setup", keys}, byName)...)
	run(true, "whsec_", slices.Concat([]string{"setup", "endpoints", "add", "crm", info.APIURL + "/hooks", "--events", "order.paid"}, byName)...)
	run(true, "order.paid", "setup", "endpoints", "list", "--info", infoPath)
	run(true, "in key mode", offeredAlipay...)
	run(false, "setup apiv2-key set", "setup", "mandates", "wechat", "--mode", "notice", "--info", infoPath)
	run(false, "--apiv2-key-file or $"+apiV2KeyVariable, "setup", "apiv2-key", "set", "--info", infoPath)
	environment = append(environment, apiV2KeyVariable+"="+strings.Repeat("2", 32))
	run(true, "/notify/wechat/v2", "setup", "apiv2-key", "set", "--info", infoPath)
	run(false, "--mode is required", "setup", "mandates", "wechat", "--info", infoPath)
	run(false, "notice or 24h", "setup", "mandates", "wechat", "--mode", "daily", "--info", infoPath)
	run(false, "in digits", "setup", "mandates", "wechat", "--mode", "24h", "--plan-id", "gold", "--info", infoPath)
	run(true, "/notify/wechat/v2", "setup", "mandates", "wechat", "--mode", "24h", "--info", infoPath)
	run(true, "mode 24h, appid "+info.AppID+", template 12535", "setup", "mandates", "wechat", "--plan-id", "12535", "--info", infoPath)
	run(false, "setup mandates remove", "setup", "apiv2-key", "remove", "--info", infoPath)
	run(false, "contract's scene", "setup", "mandates", "alipay", "--sign-scene", "video", "--info", infoPath)
	run(true, "/notify/alipay", "setup", "mandates", "alipay", "--sign-scene", "INDUSTRY|EDU", "--info", infoPath)
	run(true, info.AlipayAppID, "setup", "merchants", "--info", infoPath)
	run(true, "may refund ¥49.90 a day", "setup", "api-keys", "add", "desk", "--role", "support", "--refund-limit", "49.9", "--info", infoPath)
	run(true, "desk expires at 2099-07-01 00:00:00", "setup", "api-keys", "limit", "desk", "--expires", "2099-06-30", "--info", infoPath)
	run(false, "--refund-limit must be", "setup", "api-keys", "limit", "desk", "--refund-limit", "lots", "--info", infoPath)
	run(true, "¥49.90", "setup", "api-keys", "list", "--info", infoPath)
	run(false, "no merchant tee", "setup", "api-keys", "add", "x", "--merchant", "tee", "--info", infoPath)
	run(false, "no merchant tee", "doctor", "--merchant", "tee", "--info", infoPath)
	run(false, "--merchant must be", "setup", "api-keys", "list", "--merchant", "", "--info", infoPath)
	run(true, `"ok": true`, "doctor", "--json", "--info", infoPath)
	run(true, "set to mode 24h and template 12535", "doctor", "--info", infoPath)
	run(true, "still charged", "setup", "mandates", "remove", "--info", infoPath)
	run(true, `"complete": false`, "doctor", "--json", "--info", infoPath)
	run(true, "marked skip could not be checked", "doctor", "--info", infoPath)

	checkout := func(args ...string) []string {
		return slices.Concat([]string{"setup", "checkout"}, args, []string{"--info", infoPath})
	}
	verifyFile := filepath.Join(folder, "MP_verify_AbC123 (1).txt")
	Must(0, os.WriteFile(verifyFile, []byte("AbC123\r\n"), 0o600))(t)
	run(true, "Missing: an H5 domain for 127.0.0.1", "doctor", "--info", infoPath)
	run(false, "at least one setting", checkout("set")...)
	run(true, "/MP_verify_AbC123.txt answers", checkout("set", "--shop-name", "茶馆", "--h5-domain", "127.0.0.1", "--verify-file", verifyFile)...)
	run(true, "without: alipay.wap alipay.page", checkout("set", "--without", "alipay.wap, alipay.page")...)
	run(false, "usage:", checkout("app-secret", appSecret)...)
	run(false, "unknown flag", checkout("set", "--app-secret="+appSecret)...)
	run(false, "must be one of this merchant's", checkout("set", "--appid", appSecret)...)
	run(false, "must name a file", checkout("app-secret", "--app-secret-file", appSecret)...)
	run(false, "is empty", checkout("app-secret", "--app-secret-file", "-")...)
	run(false, "--app-secret-file or $"+appSecretVariable, checkout("app-secret")...)
	environment = append(environment, appSecretVariable+"="+appSecret+"\n")
	run(false, "WeChat refuses the AppSecret", checkout("app-secret")...)
	run(true, "appid: "+info.AppID, checkout("app-secret", "--offline", "--json")...)
	run(true, "茶馆", checkout("list")...)
	run(true, "(not shown)", checkout("list", "--json")...)
	run(false, "WeChat refuses the AppSecret", "doctor", "--info", infoPath)
	run(true, "app-secret: not set", checkout("remove", "app-secret")...)
	run(true, "gets one tap to WeChat Pay, or one tap to Alipay, by the link", "doctor", "--info", infoPath)

	request := filepath.Join(folder, "request.txt")
	Must(0, os.WriteFile(request, []byte("POST /notify/wechat HTTP/1.1\nWechatpay-Signature: WECHATPAY/SIGNTEST/x\n\n{}"), 0o600))(t)
	run(false, "this is a probe", "doctor", "--info", infoPath, "--notification", request)
}
