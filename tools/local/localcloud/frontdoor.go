package localcloud

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
)

const targetHeader = "X-Amz-Target"

// Call is one request to an AWS service. Each of the SDK's retries is a call of its own.
// What Lambda does to poll streams and queues is not among the calls.
type Call struct {
	// Function is the logical id of the caller, or empty for the administrator.
	Function string
	// Service is dynamodb, sqs, secretsmanager, events, s3, cloudformation, sts or lambda.
	Service string
	// Operation is the API's name for the call, such as TransactWriteItems.
	Operation string
	// Resource is what the call names first, in the template's terms: InboxTable, or LedgerTable/index/due.
	// For anything outside the stack it is an ARN.
	Resource string
	// Body is the request's body. It must not be changed.
	Body []byte

	resources []string
}

// Touches says whether the call names a resource anywhere, as a transaction may name several.
func (c Call) Touches(resource string) bool { return slices.Contains(c.resources, resource) }

// A signature is what the front door reads from SigV4's credential scope. It is never verified.
type signature struct{ keyID, service string }

var credentialScope = regexp.MustCompile(`^(?:AWS4-HMAC-SHA256 Credential=)?([^/ ]+)/[0-9]{8}/[^/]+/([^/]+)/aws4_request`)

func signatureOf(r *http.Request) (signature, bool) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		scope = credentialScope.FindStringSubmatch(r.URL.Query().Get("X-Amz-Credential"))
	}
	if scope == nil {
		return signature{}, false
	}
	return signature{keyID: scope[1], service: scope[2]}, true
}

// A request is a call on its way through the front door.
type request struct {
	Call
	http *http.Request
	// caller is nil for the administrator.
	caller *function
}

// forward lets kumo answer.
func (r *request) forward() *httptest.ResponseRecorder {
	forwarded := *r.http
	forwarded.Body = io.NopCloser(bytes.NewReader(r.Body))
	answer := httptest.NewRecorder()
	serveKumo(answer, &forwarded)
	return answer
}

// A plan is what one service makes of a request.
type plan struct {
	needs []permission
	// invalid is why AWS would refuse the request although kumo would not.
	invalid error
	// perform makes the call take effect.
	perform func() *httptest.ResponseRecorder
}

func (c *Cloud) serveAWS(w http.ResponseWriter, httpRequest *http.Request, signed signature) {
	r := &request{Call: Call{Service: signed.service}, http: httpRequest, caller: c.functionByKeyID(signed.keyID)}
	if r.caller != nil {
		r.Function = r.caller.spec.LogicalID
	}
	answer := c.answer(r)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()) // A caller that has gone needs no answer.
}

func (c *Cloud) answer(r *request) *httptest.ResponseRecorder {
	var err error
	if r.Body, err = io.ReadAll(r.http.Body); err != nil {
		return r.refuse(err)
	}
	p, err := c.plan(r)
	if err != nil {
		return r.refuse(err)
	}
	for _, need := range p.needs {
		r.resources = append(r.resources, c.logicalName(need.resource))
		r.Resource = r.resources[0]
	}
	for _, observe := range c.callObservers.all() {
		(*observe)(r.Call)
	}
	if err := c.authorize(r, p.needs...); err != nil {
		return r.refuse(err)
	}
	if p.invalid != nil {
		c.logger.Warn("invalid AWS call", "function", r.Function, "operation", r.Operation, "error", p.invalid)
		return r.refuse(p.invalid)
	}

	fault := c.faultFor(r.Call)
	if !fault.strikes() {
		return c.writes.pass(r.Call, p.perform)
	}
	if fault.AfterEffect {
		c.writes.pass(r.Call, p.perform)
	}
	if fault.Hang {
		c.hang(r.http.Context())
	}
	return r.refuse(fault.apiError())
}

// plan admits only the services that the front door can check. kumo has many more.
func (c *Cloud) plan(r *request) (plan, error) {
	var api string
	api, r.Operation, _ = strings.Cut(r.http.Header.Get(targetHeader), ".")
	switch {
	case r.Service == "dynamodb" && api == "DynamoDB_20120810":
		return c.planDynamoDB(r)
	case r.Service == "sqs" && api == "AmazonSQS":
		return c.planSQS(r)
	case r.Service == "secretsmanager" && api == "secretsmanager":
		return c.planSecretsManager(r)
	case r.Service == "events" && api == "AWSEvents":
		return c.planEventBridge(r)
	case r.Service == "s3" && api == "":
		return c.planS3(r)
	case r.Service == "cloudformation" || r.Service == "sts":
		return c.planQuery(r)
	case r.Service == "lambda" && strings.HasSuffix(strings.TrimSuffix(r.http.URL.Path, "/"), "/account-settings"):
		return c.planAccountSettings(r), nil
	default:
		return plan{}, badRequest("UnknownOperationException", "the local stack does not offer %s", strings.TrimSpace(r.Service+" "+api))
	}
}

func (c *Cloud) hang(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-c.background.ctx.Done():
	}
}

// authorize lets the administrator do anything, and a function what its role allows.
func (c *Cloud) authorize(r *request, needs ...permission) error {
	if r.caller == nil {
		return nil
	}
	for _, need := range needs {
		if r.caller.role.allows(need) {
			continue
		}
		denial := Denial{Function: r.Function, Action: need.action, Resource: c.logicalName(need.resource), LeadingKeys: need.leadingKeys}
		c.denials.add(denial)
		c.logger.Error("access denied", "function", denial.Function, "action", denial.Action, "resource", denial.Resource)
		return accessDenied(r.Service, fmt.Sprintf(
			"User: %s is not authorized to perform: %s on resource: %s because no identity-based policy allows the %[2]s action",
			r.caller.spec.RoleARN, need.action, need.resource))
	}
	return nil
}
