package wechatsim_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"daozhang/tools/simkit"
	"daozhang/tools/wechatsim"
)

func TestFaultsBeforeAndAfter(t *testing.T) {
	failsWith := func(text string) func(*rig, error) {
		return func(r *rig, err error) {
			if err == nil || !strings.Contains(err.Error(), text) {
				r.Fatalf("got %v, want an error with %q", err, text)
			}
		}
	}
	refusedWith := func(status int, code string, signed bool, inBody string) func(*rig, error) {
		return func(r *rig, err error) {
			refusal := r.refused(err, status, code)
			equal(r, "signed", refusal.Header.Get("Wechatpay-Signature") != "", signed)
			equal(r, "body has "+inBody, strings.Contains(refusal.Body, inBody), true)
		}
	}
	tests := []struct {
		fault simkit.Fault
		check func(*rig, error)
	}{
		{simkit.Fault{Kind: simkit.FaultHang}, func(r *rig, err error) { r.is(err, context.DeadlineExceeded) }},
		{simkit.Fault{Kind: simkit.FaultDrop}, func(r *rig, err error) { r.is(err, io.EOF) }},
		{simkit.Fault{Kind: simkit.FaultProbe}, failsWith("base64")},
		{simkit.Fault{Kind: simkit.FaultThrottle}, refusedWith(429, "FREQUENCY_LIMITED", true, "message")},
		{simkit.Fault{Kind: simkit.FaultError}, refusedWith(500, "SYSTEM_ERROR", true, "message")},
		{simkit.Fault{Kind: simkit.FaultError, Status: 403, Code: "NO_AUTH", Message: "no"}, refusedWith(403, "NO_AUTH", true, `"no"`)},
		{simkit.Fault{Kind: simkit.FaultUnsignedError}, refusedWith(500, "SYSTEM_ERROR", false, "message")},
		{simkit.Fault{Kind: simkit.FaultNumericDetail}, refusedWith(400, "PARAM_ERROR", true, `"value":0`)},
		{simkit.Fault{Kind: simkit.FaultHTML}, refusedWith(502, "", false, "<html>")},
		// The SDK takes any signed 2xx for success.
		{simkit.Fault{Kind: simkit.FaultAccepted}, func(r *rig, err error) {
			r.ok(err)
			equal(r, "status", r.sim.Calls(simkit.OpClose)[0].Status, 202)
		}},
	}
	for _, tt := range tests {
		for after, state := range map[bool]string{false: "NOTPAY", true: "CLOSED"} {
			run(t, fmt.Sprintf("%s after=%t", tt.fault.Kind, after), func(r *rig) {
				fault := tt.fault
				fault.Operation, fault.After = simkit.OpClose, after
				r.ok(r.sim.InjectFault(fault))
				r.create(tradeNo, 100)
				tt.check(r, r.close(tradeNo))
				equal(r, "trade_state", r.state(tradeNo), state)
			})
		}
	}
}

func TestFaults(t *testing.T) {
	run(t, "a slow create lands after its caller gave up", func(r *rig) {
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultSlow, Count: 1, Delay: simkit.Duration(time.Minute)}))
		if _, err := r.prepay(r.prepayRequest(tradeNo, 100)); err == nil {
			r.Fatal("the create did not time out")
		}
		r.refused(errOf(r.query(tradeNo)), 404, "ORDER_NOT_EXIST")
		time.Sleep(time.Minute)
		equal(r, "trade_state", r.state(tradeNo), "NOTPAY")
	})

	run(t, "a slow answer tells of the past", func(r *rig) {
		r.create(tradeNo, 100)
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultSlow, After: true, Delay: simkit.Duration(2 * time.Second)}))
		time.AfterFunc(time.Second, func() { must(r.sim.Pay(tradeNo, wechatsim.Payment{})) })
		equal(r, "first", r.state(tradeNo), "NOTPAY")
		equal(r, "second", r.state(tradeNo), "SUCCESS")
	})

	run(t, "counted faults play in sequence, others until cleared", func(r *rig) {
		r.create(tradeNo, 100)
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultThrottle, Count: 2}))
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultError}))
		for range 4 {
			_, _ = r.query(tradeNo)
		}
		r.sim.ClearFaults()
		must(r.query(tradeNo))
		equal(r, "statuses", each(r.sim.Calls(simkit.OpQuery), func(c simkit.Call) int { return c.Status }), []int{429, 429, 500, 500, 200})
	})

	run(t, "number and host narrow a fault", func(r *rig) {
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultThrottle, Host: "backup.test"}))
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultError, Host: "sim.test", Number: tradeNo}))
		r.ok(r.close("T-OTHER"))
		r.refused(r.close(tradeNo), 500, "SYSTEM_ERROR")
	})

	run(t, "old spellings", func(r *rig) {
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultOldSpelling}))
		r.refused(errOf(r.query(tradeNo)), 404, "ORDERNOTEXIST")
		r.refused(errOf(r.queryRefund("R1")), 404, "RESOURCE_NOT_EXISTS")
		r.create(tradeNo, 100)
	})

	run(t, "a close that closes nothing", func(r *rig) {
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultFalseClose}))
		r.create(tradeNo, 100)
		r.ok(r.close(tradeNo))
		equal(r, "trade_state", r.state(tradeNo), "NOTPAY")
	})

	run(t, "Close lets go of a hanging call", func(r *rig) {
		r.ok(r.sim.InjectFault(simkit.Fault{Kind: simkit.FaultHang}))
		time.AfterFunc(time.Second, r.sim.Close)
		r.is(r.close(tradeNo), io.EOF)
	})

	run(t, "a hook pays between the query and the close", func(r *rig) {
		r.create(tradeNo, 100)
		r.sim.Before(simkit.OpClose, func(c simkit.Call) { must(r.sim.Pay(c.OutTradeNo, wechatsim.Payment{})) })
		equal(r, "trade_state", r.state(tradeNo), "NOTPAY")
		r.refused(r.close(tradeNo), 400, "ORDERPAID")
	})
}

func TestCallJournal(t *testing.T) {
	run(t, "names the trade behind each call", func(r *rig) {
		r.paid(tradeNo, 100)
		must(r.refund(tradeNo, "R1", 100, 100))
		must(r.queryRefund("R1"))
		calls := r.sim.Calls(simkit.OpAny)
		equal(r, "calls", each(calls, func(c simkit.Call) string { return fmt.Sprint(c.Operation, " ", c.OutTradeNo, " ", c.OutRefundNo) }),
			[]string{"create T-0001 ", "refund T-0001 R1", "query_refund T-0001 R1"})
		equal(r, "raw body keeps the SDK's newline", strings.HasSuffix(calls[0].Body, "}\n"), true)
	})

	run(t, "is bounded", func(r *rig) {
		for i := range 5002 {
			r.serve("GET", fmt.Sprint("/v3/refund/domestic/refunds/R", i), "")
		}
		calls := r.sim.Calls(simkit.OpAny)
		equal(r, "kept", len(calls), 5000)
		equal(r, "oldest", calls[0].OutRefundNo, "R2")
		equal(r, "count", r.sim.CallCount(simkit.OpQueryRefund), 5002)
	})
}
