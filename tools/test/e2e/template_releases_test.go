package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"daozhang"
	"daozhang/tools/local/samtemplate"
)

const anyCertificate = "arn:aws:acm:us-east-1:000000000000:certificate/example"

// otherParameters has a value for every parameter: not its default, and as long as it may be.
var otherParameters = map[string]string{
	"WebhookSchedule": strings.Repeat("10m,", 39) + "100m", "EventBusName": strings.Repeat("b", 64), "UnexpectedPayments": "refund",
	"FulfillWithin": "999999s", "ForeignTrades": "ignore", "Console": "off", "AlarmEmail": "ops@example.com", "Architecture": "x86_64",
	"Mark": "DZABCDEF", "IndexShards": "256", "GatewayRateLimit": "1", "GatewayBurstLimit": "1", "MerchantCallRate": "100000", "ChannelConcurrency": "2", "BillingConcurrency": "2",
	"ChannelRate": "100000", "DeliveryConcurrency": "2", "LogRetentionDays": "7", "LogSamplePercent": "100", "DeliveryAlarmPercent": "90",
	"DeadLetterAlarmPercent": "0", "Canary": "true", "Tracing": "Active", "ApiDomain": "pay.example.com",
	"NotifyDomain": strings.Repeat("n.", 58) + "xexample.com", "DomainCertificateArn": anyCertificate, "WarmWriteUnits": "20000", "WarmReadUnits": "20000",
	"OutboundSubnets": "subnet-0123456789abcdef0,subnet-0123456789abcdef1,subnet-0123456789abcdef2", "OutboundSecurityGroup": "sg-0123456789abcdef0",
}

func inSubnets() map[string]string {
	return map[string]string{"OutboundSubnets": "subnet-0000000a,subnet-0000000b", "OutboundSecurityGroup": "sg-0000000c"}
}

// With no new version the alias would go on running the old settings. With a needless one Lambda would fail the update.
func TestAParameterPublishesAVersionOfExactlyTheFunctionsThatItChanges(t *testing.T) {
	configuration := func(f samtemplate.Function) string {
		delete(f.Environment.Variables, "STACK_ID")
		return fmt.Sprint(f.Environment, f.Architectures, f.Tracing, f.Timeout, f.Logging, f.RoleARN, f.VPC)
	}
	before := monitoredStack(t, inSubnets()).Functions
	for name := range templateMembers(templateAt(templateRoot(t), "Parameters")) {
		value, listed := otherParameters[name]
		if !listed {
			t.Fatalf("otherParameters has no %s", name)
		}
		parameters := inSubnets()
		parameters["DomainCertificateArn"], parameters[name] = anyCertificate, value
		for i, after := range monitoredStack(t, parameters).Functions {
			changed, published := configuration(after) != configuration(before[i]), after.VersionDescription != before[i].VersionDescription
			if changed != published {
				t.Errorf("%s changes %s: %t, but is in its VersionDescription: %t", name, after.LogicalID, changed, published)
			}
		}
	}
	longest := maps.Clone(otherParameters)
	delete(longest, "Tracing")
	// Subnets leave the free text less room, as docs/deploy.md says.
	longestInSubnets := maps.Clone(longest)
	maps.Copy(longestInSubnets, map[string]string{"WebhookSchedule": strings.Repeat("10m,", 14) + "100m", "NotifyDomain": strings.Repeat("n.", 14) + "xexample.com", "EventBusName": strings.Repeat("b", 60)})
	delete(longest, "OutboundSubnets")
	delete(longest, "OutboundSecurityGroup")
	for _, function := range slices.Concat(monitoredStack(t, longest).Functions, monitoredStack(t, longestInSubnets).Functions) {
		if length := len(function.VersionDescription); length > 256 {
			t.Errorf("the VersionDescription of %s can have %d characters", function.LogicalID, length)
		}
	}
}

func TestXRayIsAllowedOnlyWhileTracing(t *testing.T) {
	for tracing, want := range map[string]bool{"Disabled": false, "Active": true} {
		stack := monitoredStack(t, map[string]string{"Tracing": tracing})
		if got := strings.Contains(fmt.Sprint(stack.ManagedPolicies, stack.Roles), "xray:"); got != want {
			t.Errorf("with Tracing=%s, X-Ray is allowed: %t", tracing, got)
		}
	}
}

func TestFunctionsThatCallOutJoinTheMerchantsSubnetsOnlyIfAsked(t *testing.T) {
	joined := func(stack *samtemplate.Stack) (functions []string) {
		for _, f := range stack.Functions {
			role := stack.Roles[slices.IndexFunc(stack.Roles, func(r samtemplate.Role) bool { return r.ARN == f.RoleARN })]
			if allowed := slices.Contains(role.ManagedPolicyARNs, stack.Resources["JoinSubnetsPolicy"].ARN); allowed != (f.VPC.Subnets != nil) {
				t.Errorf("%s is in %v, and may make network interfaces: %t", f.LogicalID, f.VPC, allowed)
			}
			if f.VPC.Subnets != nil {
				functions = append(functions, fmt.Sprint(f.LogicalID, f.VPC))
			}
		}
		return functions
	}
	if got := joined(monitoredStack(t, nil)); got != nil {
		t.Errorf("by default these are in a VPC: %q", got)
	}
	var want []string
	for _, name := range []string{"Api", "Billing", "Certificates", "Channel", "Deliver", "Reconcile"} {
		want = append(want, name+"Function{[subnet-0000000a subnet-0000000b] [sg-0000000c]}")
	}
	if got := joined(monitoredStack(t, inSubnets())); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, value := range inSubnets() {
		if _, err := samtemplate.Parse(daozhang.Template, "test", map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), "need each other") {
			t.Errorf("%s alone gave %v", name, err)
		}
	}
}

func TestURLsFollowCustomDomains(t *testing.T) {
	stack := monitoredStack(t, map[string]string{"ApiDomain": "pay.example.com", "NotifyDomain": "notify.example.com", "DomainCertificateArn": anyCertificate})
	const notifyURL = "https://notify.example.com/notify"
	got := []string{stack.Outputs["ApiUrl"], stack.Outputs["ConsoleUrl"], stack.Outputs["NotifyUrl"]}
	if want := []string{"https://pay.example.com", "https://pay.example.com/console", notifyURL + "/wechat"}; !slices.Equal(got, want) {
		t.Errorf("the outputs are %q, want %q", got, want)
	}
	if api, notify := stack.Outputs["ApiDomainTarget"], stack.Outputs["NotifyDomainTarget"]; api == "" || notify == "" || api == notify {
		t.Errorf("DNS is to point at %q and %q", api, notify)
	}
	for _, function := range stack.Functions {
		if url, told := function.Environment.Variables["NOTIFY_URL"]; told && url != notifyURL {
			t.Errorf("%s has NOTIFY_URL %s", function.LogicalID, url)
		}
	}

	for want, parameters := range map[string]map[string]string{
		"ApiDomain needs DomainCertificateArn":    {"ApiDomain": "pay.example.com"},
		"NotifyDomain needs DomainCertificateArn": {"NotifyDomain": "notify.example.com"},
		"must differ":         {"ApiDomain": "a.example.com", "NotifyDomain": "a.example.com", "DomainCertificateArn": anyCertificate},
		"must be a host name": {"ApiDomain": "https://pay.example.com", "DomainCertificateArn": anyCertificate},
	} {
		if _, err := samtemplate.Parse(daozhang.Template, "test", parameters); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %s", parameters, err, want)
		}
	}
}
