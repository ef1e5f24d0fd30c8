package main

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// runningDev is a `daozhang dev` in a process of its own.
type runningDev struct {
	*exec.Cmd
	devstack.Info
	t        *testing.T
	infoPath string
	api      client.Client
}

func startDev(t *testing.T, flags ...string) *runningDev {
	d := &runningDev{t: t, infoPath: filepath.Join(t.TempDir(), "dev.json")}
	d.Cmd = daozhang(t, append([]string{"dev", "--port", "0", "--info", d.infoPath}, flags...)...)
	out := Must(d.StdoutPipe())(t)
	d.Stderr = d.Stdout
	Must(0, d.Start())(t)
	readUntil(t, bufio.NewScanner(out), "daozhang is ready")
	go func() { _, _ = io.Copy(io.Discard, out) }()
	d.Info = Must(devstack.ReadInfo(d.infoPath))(t)
	d.api = client.Client{URL: d.APIURL, Key: d.APIKey, HTTP: &http.Client{Transport: &http.Transport{}}}
	return d
}

func (d *runningDev) stop() { stopCleanly(d.t, d.Cmd, syscall.SIGTERM, d.infoPath) }

func (d *runningDev) create(orderNo string, method payment.Method) string {
	request := NativeOrder(orderNo)
	request.Payment.Method = method
	return Must(d.api.CreateOrder(d.t.Context(), request))(d.t).Payments[0].OutTradeNo
}

func (d *runningDev) pay(orderNo, tradeNo string) {
	Must(client.Post[struct{}](d.t.Context(), d.api, "/sim/trades/"+tradeNo+"/pay", struct{}{}))(d.t)
	eventually(d.t, orderNo+" is paid", func() bool { return Must(d.api.Order(d.t.Context(), orderNo))(d.t).Status == payment.OrderPaid })
}

func (d *runningDev) refund(orderNo string) {
	Must(d.api.Refund(d.t.Context(), orderNo, wire.CreateRefund{RefundNo: "R-" + orderNo, Amount: 100}))(d.t)
	eventually(d.t, orderNo+" is refunded", func() bool {
		return Must(d.api.Order(d.t.Context(), orderNo))(d.t).Refunds[0].Status == payment.RefundSucceeded
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func runDaozhang(t *testing.T, succeeds bool, want string, args ...string) {
	t.Helper()
	if out, err := daozhang(t, args...).CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), want) {
		t.Fatalf("%v gave %v, want %q:\n%s", args, err, want, out)
	}
}

func TestDevWithDataGoesOnAfterAStopAndAKill(t *testing.T) {
	var hooks atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hooks.Add(1) }))
	defer shop.Close()
	data := filepath.Join(t.TempDir(), "data")
	flags := []string{"--data", data, "--webhook", shop.URL, "--merchant", "tea", "--key-mode", "certificate"}

	first := startDev(t, flags...)
	first.pay("W1", first.create("W1", wechat.Native))
	first.pay("A1", first.create("A1", alipay.QR))
	unpaid := map[string]string{"W2": first.create("W2", wechat.Native), "A2": first.create("A2", alipay.QR)}
	eventually(t, "both webhooks have come", func() bool { return hooks.Load() == 2 })
	runDaozhang(t, false, "another daozhang dev", "dev", "--port", "0", "--data", data)
	runDaozhang(t, true, "", "setup", "checkout", "set", "--shop-name", "Kept Shop", "--info", first.infoPath)
	first.stop()
	runDaozhang(t, false, "the saved merchant tea is missing", "dev", "--port", "0", "--data", data)
	runDaozhang(t, false, "holds other files", "dev", "--port", "0", "--data", filepath.Dir(data))

	second := startDev(t, flags...)
	if diff := cmp.Diff(first.Info, second.Info); diff != "" {
		t.Errorf("the keys changed: %s", diff)
	}
	page := Must(second.api.HTTP.Get(Must(second.api.Order(t.Context(), "W2"))(t).CheckoutURL))(t)
	defer func() { _ = page.Body.Close() }()
	if !bytes.Contains(Must(io.ReadAll(page.Body))(t), []byte("Kept Shop")) {
		t.Error("what setup stored is lost")
	}
	for orderNo, tradeNo := range unpaid {
		second.pay(orderNo, tradeNo)
	}
	second.refund("W1")
	second.refund("A1")
	eventually(t, "six webhooks have come", func() bool { return hooks.Load() >= 6 })
	last := second.create("W3", wechat.Native)
	eventually(t, "the last order is saved", func() bool {
		saved, _ := os.ReadFile(filepath.Join(data, "latest", "dev.json"))
		return bytes.Contains(saved, []byte(last))
	})
	Must(0, second.Process.Kill())(t)
	_ = second.Wait()

	// With its port taken the stack moves, and the simulator's trades follow it.
	taken := Must(net.Listen("tcp", second.ListenAddress))(t)
	defer func() { _ = taken.Close() }()
	third := startDev(t, flags...)
	defer third.stop()
	if trade := Must(client.Get[wechatsim.Trade](t.Context(), third.api, "/sim/trades/"+last, nil))(t); trade.NotifyURL != third.NotifyURL {
		t.Errorf("the last trade notifies %s, and the stack is at %s", trade.NotifyURL, third.NotifyURL)
	}
	third.refund("W2")
	eventually(t, "seven webhooks have come", func() bool { return hooks.Load() >= 7 })
	if hooks.Load() != 7 {
		t.Errorf("%d webhooks came for 7 events", hooks.Load())
	}
}

func TestOneDevTakesAnothersBackupAndNamesItsVersion(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "backup")
	old := startDev(t)
	old.pay("W1", old.create("W1", wechat.Native))
	runDaozhang(t, true, "Saved", "backup", dir, "--info", old.infoPath)
	old.stop()

	fresh := startDev(t)
	defer fresh.stop()
	runDaozhang(t, true, "agree with the backup", "restore", dir, "--info", fresh.infoPath)
	if order := Must(fresh.api.Order(t.Context(), "W1"))(t); order.Status != payment.OrderPaid {
		t.Errorf("the restored order is %s", order.Status)
	}
	runDaozhang(t, true, `"detail": "`+buildVersion()+`"`, "doctor", "--json", "--info", fresh.infoPath)
}
