package main

import (
	"bufio"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

// asCommand makes the test binary run as daozhang itself.
const asCommand = "DAOZHANG_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// daozhang prepares a process with a home and a working folder of its own.
func daozhang(t *testing.T, args ...string) *exec.Cmd {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, Must(os.Executable())(t), args...)
	command.Dir, command.Env = home, append(os.Environ(), asCommand+"=1")
	return command
}

// readUntil returns the lines up to the first that holds text.
func readUntil(t *testing.T, lines *bufio.Scanner, text string) string {
	t.Helper()
	var read string
	for lines.Scan() {
		if read += lines.Text() + "\n"; strings.Contains(lines.Text(), text) {
			return read
		}
	}
	t.Fatalf("the output ended without %q:\n%s", text, read)
	return ""
}

func stopCleanly(t *testing.T, dev *exec.Cmd, signal os.Signal, infoPath string) {
	t.Helper()
	began := time.Now()
	if err := dev.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := dev.Wait(); err != nil || time.Since(began) > 5*time.Second {
		t.Errorf("stopped after %s: %v", time.Since(began), err)
	}
	if _, err := os.Stat(infoPath); !os.IsNotExist(err) {
		t.Errorf("the info file is left behind: %v", err)
	}
}

func TestDevRunsItsOwnExampleAndStopsWithAWebhookInFlight(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the example needs curl")
	}
	arrived, release := make(chan struct{}, 10), make(chan struct{})
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer shop.Close()
	defer close(release)
	dev := daozhang(t, "dev", "--port", "0", "--webhook", shop.URL)
	lines := bufio.NewScanner(Must(dev.StdoutPipe())(t))
	if err := dev.Start(); err != nil {
		t.Fatal(err)
	}
	readUntil(t, lines, "Create an order")
	example := readUntil(t, lines, "/v1/orders/A1001")
	infoPath := Must(devstack.InfoPath(""))(t)
	if mode := Must(os.Stat(infoPath))(t).Mode(); mode != 0o600 {
		t.Errorf("the info file's mode is %s", mode)
	}
	if out := Must(exec.Command("sh", "-ec", "export no_proxy='*'\n"+example).Output())(t); !strings.Contains(string(out), `"order_no":"A1001"`) {
		t.Fatalf("the example printed %s", out)
	}
	if log := readUntil(t, lines, "A1001  payment.paid · order paid"); !strings.Contains(log, "notification stored") || strings.Contains(log, "request served") {
		t.Errorf("the log is:\n%s", log)
	}
	select {
	case <-arrived:
	case <-time.After(30 * time.Second):
		t.Error("no webhook came")
	}
	stopCleanly(t, dev, os.Interrupt, infoPath)
}

func TestDevWithJSONLogsCertificatesAndAChosenFile(t *testing.T) {
	infoPath := filepath.Join(t.TempDir(), "info.json")
	dev := daozhang(t, "dev", "--port", "0", "--info", infoPath, "--logs", "json", "--key-mode", "certificate", "--set", "WebhookSchedule=5,30")
	logs, welcome := bufio.NewScanner(Must(dev.StdoutPipe())(t)), bufio.NewScanner(Must(dev.StderrPipe())(t))
	if err := dev.Start(); err != nil {
		t.Fatal(err)
	}
	readUntil(t, welcome, "daozhang is ready")
	var fields map[string]string
	if err := json.Unmarshal(Must(os.ReadFile(infoPath))(t), &fields); err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq("api_url notify_url sim_url aws_url api_key operator_key webhook_secret mchid appid apiv3_key public_key_id platform_private_key") {
		if fields[name] == "" {
			t.Errorf("the info file has no %s", name)
		}
	}
	info := Must(devstack.ReadInfo(infoPath))(t)
	Must(client.Client{URL: info.APIURL, Key: info.APIKey, HTTP: http.DefaultClient}.CreateOrder(t.Context(), NativeOrder("A1")))(t)
	for line := range strings.Lines(readUntil(t, logs, `"route":"POST /v1/orders"`)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	if got := Must(devstack.FetchEnvironments(t.Context(), http.DefaultClient, info))(t)["DeliverFunction"]["WEBHOOK_SCHEDULE"]; got != "5,30" {
		t.Errorf("the schedule is %q", got)
	}
	stopCleanly(t, dev, syscall.SIGTERM, infoPath)
}

func TestDevPlaysEveryChannelForEveryMerchantThroughTheSameTwoCalls(t *testing.T) {
	infoPath := filepath.Join(t.TempDir(), "info.json")
	dev := daozhang(t, "dev", "--port", "0", "--info", infoPath, "--merchant", "tea", "--partner", "--v2")
	lines := bufio.NewScanner(Must(dev.StdoutPipe())(t))
	if err := dev.Start(); err != nil {
		t.Fatal(err)
	}
	readUntil(t, lines, "Merchant tea")
	first := Must(devstack.ReadInfo(infoPath))(t)
	tea := first.Merchants["tea"]
	if tea.MchID != first.MchID || tea.SubMchID == first.SubMchID || tea.AlipayAppID == first.AlipayAppID || tea.APIv2Key == "" || !strings.HasSuffix(tea.V2NotifyURL, "/notify/wechat/v2/tea") {
		t.Errorf("tea has the ids %s, %s and %s, and the v2 URL %s", tea.MchID, tea.SubMchID, tea.AlipayAppID, tea.V2NotifyURL)
	}
	simulator := client.Client{URL: first.SimURL, HTTP: http.DefaultClient}
	for _, info := range []devstack.Info{first, tea} {
		api := client.Client{URL: info.APIURL, Key: info.APIKey, HTTP: http.DefaultClient}
		for i, method := range []payment.Method{wechat.Native, alipay.QR, alipay.Page, alipay.Wap, alipay.App} {
			request := NativeOrder("A" + strconv.Itoa(i))
			request.Payment.Method = method
			trade := "/sim/trades/" + Must(api.CreateOrder(t.Context(), request))(t).Payments[0].OutTradeNo
			Must(client.Do[json.RawMessage](t.Context(), simulator, http.MethodPost, trade+"/pay", []byte(`{"notify": 0}`)))(t)
			seen := Must(client.Get[wire.Payment](t.Context(), simulator, trade, nil))(t)
			if order := Must(api.Sync(t.Context(), request.OrderNo))(t); order.Status != payment.OrderPaid || order.Payments[0].TransactionID != seen.TransactionID {
				t.Errorf("%s: the order is %+v, and the simulator has %+v", method, order, seen)
			}
		}
	}
	stopCleanly(t, dev, syscall.SIGTERM, infoPath)
}

func TestDevNamesWhatIsWrong(t *testing.T) {
	busy := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = busy.Close() }()
	for want, args := range map[string][]string{
		"is in use":                     {"--port", strconv.Itoa(busy.Addr().(*net.TCPAddr).Port)},
		"out of range":                  {"--port", "70000"},
		"must be an IP address":         {"--bind", "everywhere"},
		"must be Parameter=Value":       {"--set", "refund"},
		`unknown parameter No\x1b[2J`:   {"--set", "No\x1b[2J=1"},
		"must be one of review, refund": {"--set", "UnexpectedPayments=keep"},
		"gaps of at most 24h":           {"--set", "WebhookSchedule=25h"},
		"must be an http or https URL":  {"--webhook", "localhost:3000"},
		"certificate or mixed":          {"--key-mode", "none"},
		"named default already":         {"--merchant", "default"},
		`merchant name "Tea"`:           {"--merchant", "Tea"},
		"text or json":                  {"--logs", "xml"},
		"not a regular file":            {"--info", "."},
	} {
		t.Run(args[0], func(t *testing.T) {
			dev := daozhang(t, append([]string{"dev", "--port", "0"}, args...)...)
			out, _ := dev.CombinedOutput()
			if dev.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
				t.Errorf("exit %d, and no %q in: %s", dev.ProcessState.ExitCode(), want, out)
			}
			if left := Must(os.ReadDir(dev.Dir))(t); len(left) > 0 {
				t.Errorf("a failed start left %v", left)
			}
		})
	}
}
