// Package awsstack finds a deployed stack by its name, and reads and edits its secrets as its administrator.
package awsstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"daozhang/shared/app/access"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/outbound"
	"daozhang/tools/daozhang/backup"
	"daozhang/tools/local/samtemplate"
)

// Target says where a stack is.
type Target struct {
	Name string
	AWS  aws.Config
	// Dial reaches everything but AWS: the channels, the stack's URLs and webhook endpoints.
	Dial outbound.Dialer
	// Flags select this stack on the command line, for advice that can be pasted.
	Flags string
}

// LocalTarget is the local stack at that URL. It uses nothing of the user's AWS settings.
func LocalTarget(name, awsURL string, dial outbound.Dialer) Target {
	return Target{Name: name, Dial: dial, Flags: "--dev", AWS: aws.Config{
		Region: samtemplate.Region, BaseEndpoint: &awsURL, Credentials: credentials.NewStaticCredentialsProvider("local", "local", ""),
		HTTPClient: outbound.Client(dial.Transport(5*time.Second, 30*time.Second)),
	}}
}

// Stack is a stack that was found.
type Stack struct {
	Target
	// Merchant is whose part of each secret is read and edited. Open chooses the default one.
	Merchant            payment.Merchant
	Status              string
	Outputs, Parameters map[string]string
	// ClockAhead is how far this computer is ahead of AWS. It is nil if AWS did not say its time.
	ClockAhead *time.Duration
	// Local is set for `daozhang dev`, however it was reached. WechatHosts, SignIn and AlipayGateway are then its simulators.
	Local         bool
	WechatHosts   []*url.URL
	SignIn        wechat.SignIn
	AlipayGateway string
	Store         *dynamo.Store
	// Data is the tables and the bucket, as a backup sees them.
	Data backup.Stack
}

var silent = slog.New(slog.DiscardHandler)

// Open finds a stack. It changes nothing.
func Open(ctx context.Context, target Target) (*Stack, error) {
	client := cloudformation.NewFromConfig(target.AWS)
	out, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &target.Name})
	refusal, refused := errors.AsType[smithy.APIError](err)
	switch {
	case refused && refusal.ErrorCode() == "ValidationError" || err == nil && len(out.Stacks) == 0:
		return nil, fmt.Errorf("there is no stack %q in %s; check --stack, --region and --profile against samconfig.toml", target.Name, target.AWS.Region)
	case err != nil:
		return nil, fmt.Errorf("look up stack %q in %s: %w", target.Name, target.AWS.Region, Brief(err))
	}
	found := out.Stacks[0]
	s := &Stack{Target: target, Merchant: payment.DefaultMerchant, Status: string(found.StackStatus), Outputs: map[string]string{}, Parameters: map[string]string{}}
	s.WechatHosts, s.SignIn, s.AlipayGateway = wechat.ProductionHosts, wechat.NewSignIn(target.Dial, ""), alipay.ProductionGateway
	if theirs, told := awsmiddleware.GetServerTime(out.ResultMetadata); told {
		s.ClockAhead = new(time.Since(theirs).Truncate(time.Second))
	}
	for _, output := range found.Outputs {
		s.Outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	for _, parameter := range found.Parameters {
		s.Parameters[aws.ToString(parameter.ParameterKey)] = aws.ToString(parameter.ParameterValue)
	}
	for _, name := range []string{"ApiUrl", "NotifyUrl", Account.Name, MerchantKey.Name, APIKeys.Name, Webhooks.Name} {
		if s.Outputs[name] == "" {
			return nil, fmt.Errorf("stack %q (%s) has no %s output: it is not a daozhang stack, or its deploy has not succeeded", s.Name, s.Status, name)
		}
	}
	// AWS serves no plain HTTP, so such an endpoint is a stand-in, whose keys have no business at a real channel.
	if endpoint, err := url.Parse(aws.ToString(client.Options().BaseEndpoint)); err == nil && endpoint.Scheme == "http" {
		s.Local, s.WechatHosts = true, []*url.URL{{Scheme: endpoint.Scheme, Host: endpoint.Host}}
		s.SignIn, s.AlipayGateway = wechat.NewSignIn(target.Dial, s.WechatHosts[0].String()), s.WechatHosts[0].String()+"/gateway.do"
	}

	tables := dynamo.Tables{Shards: s.Count("IndexShards")}
	if tables.Inbox, err = s.physicalID(ctx, client, "InboxTable"); err != nil {
		return nil, err
	}
	if tables.Ledger, err = s.physicalID(ctx, client, "LedgerTable"); err != nil {
		return nil, err
	}
	s.Data = backup.Stack{
		Name: s.Name, Version: s.Outputs["Version"], Mark: cmp.Or(payment.Mark(s.Parameters["Mark"]), payment.MarkOf(aws.ToString(found.StackId))),
		Inbox: tables.Inbox, Ledger: tables.Ledger, Bucket: s.Outputs["BillsBucket"],
		DynamoDB: dynamodb.NewFromConfig(target.AWS), S3: s3.NewFromConfig(target.AWS, func(o *s3.Options) { o.UsePathStyle = s.Local }),
	}
	s.Store = dynamo.New(s.Data.DynamoDB, tables, silent)
	return s, nil
}

// physicalID asks by name, since the whole list stops at a hundred resources.
func (s *Stack) physicalID(ctx context.Context, client *cloudformation.Client, logicalID string) (string, error) {
	out, err := client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &s.Name, LogicalResourceId: &logicalID})
	if err != nil {
		return "", fmt.Errorf("look up %s: %w", logicalID, Brief(err))
	}
	for _, resource := range out.StackResources {
		if aws.ToString(resource.LogicalResourceId) == logicalID {
			return aws.ToString(resource.PhysicalResourceId), nil
		}
	}
	return "", fmt.Errorf("stack %q has no %s", s.Name, logicalID)
}

// PageHost is the host name in the checkout_url of an order that is created through the stack's ApiUrl.
func (s *Stack) PageHost() string {
	api, err := url.Parse(s.Outputs["ApiUrl"])
	if err != nil {
		return ""
	}
	return api.Hostname()
}

// Count is a parameter of type Number, which CloudFormation has checked.
func (s *Stack) Count(parameter string) int {
	count, _ := strconv.Atoi(s.Parameters[parameter])
	return count
}

// audit records what act does, under the caller's AWS identity.
func (s *Stack) audit(ctx context.Context, action, subject string, act func() error) error {
	identity, err := sts.NewFromConfig(s.AWS).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return fmt.Errorf("find out who you are, for the audit entry: %w", Brief(err))
	}
	caller, acted := access.Caller{Merchant: s.Merchant, Actor: payment.Actor(aws.ToString(identity.Arn))}, false
	err = access.Audit(ctx, engine.New(s.Store, nil, silent), caller, action, subject, func() error {
		acted = true
		return act()
	})
	if !acted {
		return fmt.Errorf("nothing was changed, since the audit entry could not be written: %w", Brief(err))
	}
	return err
}

// Brief strips the SDK's layers from an error, down to what AWS or the network said.
func Brief(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	}
	if strings.Contains(err.Error(), "failed to refresh cached credentials") {
		return fmt.Errorf("no AWS credentials could be loaded; sign in, or choose a --profile (%w)", err)
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Err
	}
	return err
}
