AWSTemplateFormatVersion: '2010-09-09'
Transform: AWS::Serverless-2016-10-31
Description: daozhang, a WeChat Pay service that records every fen exactly once

Parameters:
  WebhookSchedule:
    Type: String
    Default: default
    # A gap is at most 86400s, 1440m or 24h. The deliver function does not start with a longer one.
    AllowedPattern: '^(default|exponential|wechat-v2|wechat-v3|((([0-7]?[0-9]{1,4}|8[0-5][0-9]{3}|86[0-3][0-9]{2}|86400)s?|([0-9]{1,3}|1[0-3][0-9]{2}|14[0-3][0-9]|1440)m|(1?[0-9]|2[0-4])h)(,\b|$)){1,50})$'
    # This and the other lengths keep each function's VersionDescription within Lambda's 256 characters.
    MaxLength: 160
    ConstraintDescription: must be default, exponential, wechat-v2, wechat-v3, or up to 50 gaps of at most 24h in 160 characters, such as 5,30,10m
    Description: Gaps between tries of a webhook. default, exponential, wechat-v2, wechat-v3, or a list such as 5,30,10m.
  EventBusName:
    Type: String
    Default: ''
    AllowedPattern: '^[A-Za-z0-9._-]{0,64}$'
    ConstraintDescription: must be the name of an event bus in this account and region, of at most 64 characters, or empty
    Description: An existing EventBridge bus that also receives every event. Empty for none.
  UnexpectedPayments:
    Type: String
    Default: review
    AllowedValues: [review, refund]
    Description: Late and doubled payments wait for a person (review) or go back to the buyer (refund).
  FulfillWithin:
    Type: String
    Default: 'off'
    AllowedPattern: '^(off|[0-9]{1,6}[smh]?)$'
    ConstraintDescription: must be off, or a time such as 90s, 30m or 24h
    Description: Open a case when a paid order is not confirmed as fulfilled in this time, such as 30m.
  ForeignTrades:
    Type: String
    Default: record
    AllowedValues: [record, ignore]
    Description: Payments in the bill for trades that you created elsewhere are recorded and announced (record) or only counted (ignore).
  Console:
    Type: String
    Default: 'on'
    AllowedValues: ['on', 'off']
    Description: Whether the operator console is served at /console.
  AlarmEmail:
    Type: String
    Default: ''
    AllowedPattern: '^([^@ ]+@[^@ ]+)?$'
    ConstraintDescription: must be an email address, or empty
    Description: Where alarms are sent. Empty to subscribe to the AlarmTopic output yourself.
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
    Description: Must match the build, which make deploy sees to.
  Mark:
    Type: String
    Default: ''
    AllowedPattern: '^(DZ[A-Z2-7]{6})?$'
    ConstraintDescription: must be the mark in a backup's manifest.json, such as DZK3M7QA, or empty
    Description: Only for a stack that a backup is restored into. It then takes the old stack's trade numbers for its own.
  IndexShards:
    Type: Number
    Default: 4
    MinValue: 1
    MaxValue: 1024
    Description: How many keys each busy index is spread over. It can be changed at any time.
  # A route's limits may not exceed the account's, and these defaults are the lowest that a region gives an account.
  GatewayRateLimit:
    Type: Number
    Default: 2500
    MinValue: 1
    Description: Requests per second that API Gateway lets through to each route, before any key is checked.
  GatewayBurstLimit:
    Type: Number
    Default: 1250
    MinValue: 1
    MaxValue: 5000
    Description: Requests that it lets through to each route at once.
  MerchantCallRate:
    Type: Number
    Default: 100
    MinValue: 1
    Description: Payments that one merchant may start at one channel per second, and again trades that it may sync.
  ChannelConcurrency:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: Most environments that query, close and refund at once.
  BillingConcurrency:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: Most environments that renew subscriptions at once.
  ChannelRate:
    Type: Number
    Default: 30
    MinValue: 1
    Description: Calls to WeChat Pay per second from one environment.
  DeliveryConcurrency:
    Type: Number
    Default: 50
    MinValue: 2
    MaxValue: 1000
    Description: Most environments that deliver webhooks at once, ten webhooks each.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
    Description: How long logs are kept.
  LogSamplePercent:
    Type: Number
    Default: 10
    AllowedValues: [1, 2, 5, 10, 25, 50, 100]
    Description: The share of orders whose successes are logged in full. Errors always are, and metrics count everything.
  DeliveryAlarmPercent:
    Type: Number
    Default: 99
    MinValue: 0
    MaxValue: 100
    Description: Alarm when less than this share of an hour's webhook tries succeed.
  DeadLetterAlarmPercent:
    Type: Number
    Default: 0.1
    MinValue: 0
    MaxValue: 100
    Description: Alarm when dead letters are more than this share of six hours' deliveries.
  Canary:
    Type: String
    Default: 'false'
    AllowedValues: ['false', 'true']
    Description: Whether an update gets a tenth of the traffic for ten minutes first, and is rolled back if it fails.
  Tracing:
    Type: String
    Default: Disabled
    AllowedValues: [Disabled, Active]
    Description: Whether Lambda sends traces to X-Ray.
  ApiDomain:
    Type: String
    Default: ''
    AllowedPattern: '^(([a-z0-9-]+\.)+[a-z0-9-]+)?$'
    MaxLength: 128
    ConstraintDescription: must be a host name in lower case, such as pay.example.com, or empty
    Description: Your own domain for the API, the buyer's page and the console. Empty for none.
  NotifyDomain:
    Type: String
    Default: ''
    AllowedPattern: '^(([a-z0-9-]+\.)+[a-z0-9-]+)?$'
    MaxLength: 128
    ConstraintDescription: must be a host name in lower case, such as notify.example.com, or empty
    Description: Another domain of yours, for WeChat Pay's notifications. Empty for none.
  DomainCertificateArn:
    Type: String
    Default: ''
    AllowedPattern: '^(arn:[a-z-]+:acm:.+:certificate/.+)?$'
    ConstraintDescription: must be the ARN of an ACM certificate, or empty
    Description: An ACM certificate in this region that covers those domains.
  OutboundSubnets:
    Type: String
    Default: ''
    AllowedPattern: '^(subnet-[0-9a-f]{8,17}(,subnet-[0-9a-f]{8,17}){0,2})?$'
    ConstraintDescription: must be up to three subnet ids with commas between them, or empty
    Description: For a fixed outbound address, private subnets of yours that reach the internet through a NAT gateway. Empty for none.
  OutboundSecurityGroup:
    Type: String
    Default: ''
    AllowedPattern: '^(sg-[0-9a-f]{8,17})?$'
    ConstraintDescription: must be the id of a security group, or empty
    Description: A security group in those subnets' VPC that allows outbound HTTPS.
  WarmWriteUnits:
    Type: Number
    Default: 4000
    MinValue: 4000
    Description: Write units per second that each table and index is ready for. More than the default is charged, and cannot be undone.
  WarmReadUnits:
    Type: Number
    Default: 12000
    MinValue: 12000
    Description: The same for read units.

Rules:
  ApiDomainHasItsOwnNameAndACertificate:
    RuleCondition: !Not [!Equals [!Ref ApiDomain, '']]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainCertificateArn, '']]
        AssertDescription: ApiDomain needs DomainCertificateArn
      - Assert: !Not [!Equals [!Ref ApiDomain, !Ref NotifyDomain]]
        AssertDescription: NotifyDomain must differ from ApiDomain
  NotifyDomainHasACertificate:
    RuleCondition: !Not [!Equals [!Ref NotifyDomain, '']]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainCertificateArn, '']]
        AssertDescription: NotifyDomain needs DomainCertificateArn
  OutboundSubnetsAndSecurityGroupGoTogether:
    Assertions:
      - Assert: !Or
          - !And [!Equals [!Ref OutboundSubnets, ''], !Equals [!Ref OutboundSecurityGroup, '']]
          - !And [!Not [!Equals [!Ref OutboundSubnets, '']], !Not [!Equals [!Ref OutboundSecurityGroup, '']]]
        AssertDescription: OutboundSubnets and OutboundSecurityGroup need each other

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, '']]
  HasEventBus: !Not [!Equals [!Ref EventBusName, '']]
  HasConsole: !Equals [!Ref Console, 'on']
  HasCanary: !Equals [!Ref Canary, 'true']
  HasTracing: !Equals [!Ref Tracing, Active]
  HasApiDomain: !Not [!Equals [!Ref ApiDomain, '']]
  HasNotifyDomain: !Not [!Equals [!Ref NotifyDomain, '']]
  HasOutboundSubnets: !And [!Not [!Equals [!Ref OutboundSubnets, '']], !Not [!Equals [!Ref OutboundSecurityGroup, '']]]
  # The defaults are what DynamoDB gives any new table.
  IsWarmed: !Not [!And [!Equals [!Ref WarmWriteUnits, '4000'], !Equals [!Ref WarmReadUnits, '12000']]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    LoggingConfig:
      LogGroup: !Ref Logs
    Tracing: !Ref Tracing
    # Every trigger calls the alias. SAM publishes a version when a function's code or text changes, but does not see
    # a parameter's value change. So a function's VersionDescription lists the parameters in its configuration: a new
    # description is a new version. It must list no others, since Lambda publishes no version of an unchanged function.
    AutoPublishAlias: live
    AutoPublishAliasAllProperties: true
    DeploymentPreference:
      Enabled: !Ref Canary
      Type: Canary10Percent10Minutes
      Alarms: !If [HasCanary, [!Ref ReleaseAlarm], []]
    Environment:
      Variables:
        STACK_NAME: !Ref AWS::StackName
        INBOX_TABLE: !Ref InboxTable
        LEDGER_TABLE: !Ref LedgerTable
        INDEX_SHARDS: !Ref IndexShards
        # Only the local stack fills this in. It is no parameter, so that no deploy can set it.
        LOCAL_URL: ''

Resources:
  # Data. Names are generated, so what a deleted stack leaves behind never blocks the next one.

  InboxTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      # False means DynamoDB's own key, and the table is encrypted all the same. True needs a KMS key that a new account
      # may lack. Leaving the property out is reported to fail the update of a table that had it.
      SSESpecification: {SSEEnabled: false}
      StreamSpecification: {StreamViewType: KEYS_ONLY}
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_pk, AttributeType: S}
        - {AttributeName: due_sk, AttributeType: S}
        - {AttributeName: list_pk, AttributeType: S}
        - {AttributeName: list_sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_pk, KeyType: HASH}
            - {AttributeName: due_sk, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
          WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
        - IndexName: list
          KeySchema:
            - {AttributeName: list_pk, KeyType: HASH}
            - {AttributeName: list_sk, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
          WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]

  LedgerTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: false}
      # Only sign-ins, counts of calls and buyers' watches carry this attribute. Nothing about money ever expires.
      TimeToLiveSpecification: {AttributeName: delete_after, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: day_pk, AttributeType: S}
        - {AttributeName: day_sk, AttributeType: S}
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_pk, AttributeType: S}
        - {AttributeName: due_sk, AttributeType: S}
        - {AttributeName: list_pk, AttributeType: S}
        - {AttributeName: list_sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_pk, KeyType: HASH}
            - {AttributeName: due_sk, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
          WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
        - IndexName: list
          KeySchema:
            - {AttributeName: list_pk, KeyType: HASH}
            - {AttributeName: list_sk, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
          WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
        - IndexName: day
          KeySchema:
            - {AttributeName: day_pk, KeyType: HASH}
            - {AttributeName: day_sk, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
          WarmThroughput: !If [IsWarmed, {ReadUnitsPerSecond: !Ref WarmReadUnits, WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]

  BillsBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          # In a versioned bucket, expiry only hides an object. It is then a noncurrent version, which must expire too.
          - {Id: uploads, Status: Enabled, Prefix: uploads/, ExpirationInDays: 1, NoncurrentVersionExpiration: {NoncurrentDays: 1}}
          - {Id: exports, Status: Enabled, Prefix: exports/, ExpirationInDays: 1, NoncurrentVersionExpiration: {NoncurrentDays: 1}}
          - {Id: replaced, Status: Enabled, NoncurrentVersionExpiration: {NoncurrentDays: 35}}

  BillsBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref BillsBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Deny
            Principal: '*'
            Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject]
            Resource: !Sub ${BillsBucket.Arn}/*
            Condition: {Bool: {aws:SecureTransport: 'false'}}

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # Secrets are created empty. With no value in the template, no update can overwrite one.

  WechatSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the merchant id and the keys that verify and decrypt what WeChat Pay sends

  MerchantKeySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the merchant's private key, which signs calls to WeChat Pay

  AlipaySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the app id, the seller id and the key that verifies what Alipay sends. Empty without Alipay

  AlipayKeySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the app's private key, which signs calls to Alipay. Empty without Alipay

  ApiKeysSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the names, roles and hashes of API keys

  WebhooksSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - webhook endpoints and their signing secrets

  CheckoutSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - how the buyer's page looks, the domains registered at WeChat, and the AppSecret for its sign-in

  AlarmsSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: daozhang - the chat robots that alarms are posted to. Empty without any

  # Queues hold wake-ups only. The work itself is in the tables, so they need not outlive the stack.

  RetryQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      MessageRetentionPeriod: 86400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RetryDLQ.Arn, maxReceiveCount: 8}

  ChannelQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 86400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ChannelDLQ.Arn, maxReceiveCount: 8}

  BillingQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 86400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt BillingDLQ.Arn, maxReceiveCount: 8}

  DeliveryQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      MessageRetentionPeriod: 86400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeliveryDLQ.Arn, maxReceiveCount: 8}

  ReconcileQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 2880
      MessageRetentionPeriod: 86400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ReconcileDLQ.Arn, maxReceiveCount: 8}

  RetryDLQ:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  ChannelDLQ:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  BillingDLQ:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  DeliveryDLQ:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  ReconcileDLQ:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  StreamFailureQueue:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  # Notifications have their own API: merchants' traffic cannot throttle them,
  # and the api function can be told its URL without a circular reference.
  # The functions check keys and signatures themselves. Auth adds nothing to an API, but keeps sam from asking about each route.

  NotifyApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      Auth: {EnableIamAuthorizer: false}
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}

  MerchantApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      Auth: {EnableIamAuthorizer: false}
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}
      # A stage may keep a route's setting that an update leaves out, so these are stated although they equal the default.
      RouteSettings:
        POST /v1/orders: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}
        POST /v1/orders/{order_no}/payments: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}
        POST /v1/orders/{order_no}/sync: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}
        POST /pay/{token}/code: {ThrottlingRateLimit: !Ref GatewayRateLimit, ThrottlingBurstLimit: !Ref GatewayBurstLimit}

  # Custom domains. The generated URLs keep working, since open orders and trades hold them.

  ApiDomainName:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasApiDomain
    Properties:
      DomainName: !Ref ApiDomain
      DomainNameConfigurations: [{CertificateArn: !Ref DomainCertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  ApiDomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasApiDomain
    Properties: {DomainName: !Ref ApiDomainName, ApiId: !Ref MerchantApi, Stage: !Ref MerchantApi.Stage}

  NotifyDomainName:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasNotifyDomain
    Properties:
      DomainName: !Ref NotifyDomain
      DomainNameConfigurations: [{CertificateArn: !Ref DomainCertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  NotifyDomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasNotifyDomain
    Properties: {DomainName: !Ref NotifyDomainName, ApiId: !Ref NotifyApi, Stage: !Ref NotifyApi.Stage}

  # Functions. Each has a role of its own, since the roles that SAM generates reach every queue and stream in the account.

  WriteLogsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt Logs.Arn}
          # IAM has no resource type for these actions.
          - !If [HasTracing, {Effect: Allow, Action: [xray:PutTraceSegments, xray:PutTelemetryRecords], Resource: '*'}, !Ref AWS::NoValue]

  JoinSubnetsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasOutboundSubnets
    Properties:
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          # Lambda needs these on every resource to make a function's network interfaces.
          - Effect: Allow
            Action: [ec2:CreateNetworkInterface, ec2:DeleteNetworkInterface, ec2:DescribeNetworkInterfaces, ec2:DescribeSubnets, ec2:AssignPrivateIpAddresses, ec2:UnassignPrivateIpAddresses]
            Resource: '*'

  NotifyFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Verifies the channels' notifications and stores them as facts
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards}
      # ReleaseAlarm names functions that know this one's URL, so using it here would be circular.
      DeploymentPreference:
        Alarms: !If [HasCanary, [!Ref NotifyReleaseAlarm], []]
      CodeUri: .
      Role: !GetAtt NotifyRole.Arn
      Timeout: 6
      Environment:
        Variables:
          WECHAT_SECRET: !Ref WechatSecret
          ALIPAY_SECRET: !Ref AlipaySecret
      Events:
        Wechat:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: /notify/wechat}
        WechatOfMerchant:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: '/notify/wechat/{merchant}'}
        WechatV2:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: /notify/wechat/v2}
        WechatV2OfMerchant:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: '/notify/wechat/v2/{merchant}'}
        Alipay:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: /notify/alipay}
        AlipayOfMerchant:
          Type: HttpApi
          Properties: {ApiId: !Ref NotifyApi, Method: POST, Path: '/notify/alipay/{merchant}'}

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy]
      Policies:
        - PolicyName: notify
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref WechatSecret, !Ref AlipaySecret]}
              - {Effect: Allow, Action: dynamodb:PutItem, Resource: !GetAtt InboxTable.Arn}
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !GetAtt LedgerTable.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ['certificates#*']}

  OrderUpdateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Applies facts and deadlines to orders
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${UnexpectedPayments}${Mark} ${FulfillWithin} ${LogSamplePercent}
      CodeUri: .
      Role: !GetAtt OrderUpdateRole.Arn
      Timeout: 30
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          STACK_MARK: !Ref Mark
          UNEXPECTED_PAYMENTS: !Ref UnexpectedPayments
          FULFILL_WITHIN: !Ref FulfillWithin
          RETRY_QUEUE: !Ref RetryQueue
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          BILLING_QUEUE: !Ref BillingQueue
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Facts:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt InboxTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 50
            ParallelizationFactor: 4
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 2
            MaximumRecordAgeInSeconds: 600
            FilterCriteria:
              Filters: [{Pattern: '{"eventName":["INSERT"]}'}]
            DestinationConfig:
              OnFailure: {Destination: !GetAtt StreamFailureQueue.Arn}
        Retries:
          Type: SQS
          Properties:
            Queue: !GetAtt RetryQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 20}

  OrderUpdateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy]
      Policies:
        - PolicyName: order-update
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
                Resource: !GetAtt InboxTable.StreamArn
              # IAM has no resource type for this action.
              - {Effect: Allow, Action: dynamodb:ListStreams, Resource: '*'}
              - {Effect: Allow, Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:UpdateItem], Resource: !GetAtt InboxTable.Arn}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt LedgerTable.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt RetryQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt RetryQueue.Arn, !GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt BillingQueue.Arn, !GetAtt StreamFailureQueue.Arn]

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Serves the merchant's API and the buyer's page
      VersionDescription: !Sub ${Architecture}${Tracing}${IndexShards}${UnexpectedPayments}${Mark}${FulfillWithin}${Console}${ChannelRate} ${MerchantCallRate} ${LogSamplePercent} ${NotifyDomain} ${EventBusName} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt ApiRole.Arn
      Timeout: 25
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          STACK_MARK: !Ref Mark
          UNEXPECTED_PAYMENTS: !Ref UnexpectedPayments
          FULFILL_WITHIN: !Ref FulfillWithin
          RETRY_QUEUE: !Ref RetryQueue
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          BILLING_QUEUE: !Ref BillingQueue
          WECHAT_SECRET: !Ref WechatSecret
          MERCHANT_KEY_SECRET: !Ref MerchantKeySecret
          ALIPAY_SECRET: !Ref AlipaySecret
          ALIPAY_KEY_SECRET: !Ref AlipayKeySecret
          API_KEYS_SECRET: !Ref ApiKeysSecret
          WEBHOOKS_SECRET: !Ref WebhooksSecret
          CHECKOUT_SECRET: !Ref CheckoutSecret
          EVENT_BUS: !Ref EventBusName
          CONSOLE: !Ref Console
          VERSION: '0.0.0-unstamped'
          MERCHANT_CALL_RATE: !Ref MerchantCallRate
          RECONCILE_QUEUE: !Ref ReconcileQueue
          BILLS_BUCKET: !Ref BillsBucket
          CHANNEL_RATE: !Ref ChannelRate
          NOTIFY_URL: !If
            - HasNotifyDomain
            - !Sub https://${NotifyDomain}/notify
            - !Sub https://${NotifyApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/notify
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Api:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: ANY, Path: '/v1/{proxy+}'}
        Checkout:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: GET, Path: '/pay/{proxy+}'}
        Manage:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: ANY, Path: '/manage/{proxy+}'}
        ConsoleHome:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: GET, Path: /console}
        Console:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: ANY, Path: '/console/{proxy+}'}
        # A route cannot match part of a name, such as MP_verify_*.txt, nor end in a slash, as /console/ does.
        Rest:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: GET, Path: '/{proxy+}'}
        # WeChat Pay returns a buyer who has signed a mandate to the site's root.
        Root:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: GET, Path: /}
        # Each route is throttled apart, so no amount of reading crowds these out.
        CreateOrder:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: POST, Path: /v1/orders}
        StartPayment:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: POST, Path: '/v1/orders/{order_no}/payments'}
        SyncOrder:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: POST, Path: '/v1/orders/{order_no}/sync'}
        CheckoutCode:
          Type: HttpApi
          Properties: {ApiId: !Ref MerchantApi, Method: POST, Path: '/pay/{token}/code'}

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref WechatSecret, !Ref MerchantKeySecret, !Ref AlipaySecret, !Ref AlipayKeySecret, !Ref ApiKeysSecret, !Ref WebhooksSecret, !Ref CheckoutSecret]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: [!GetAtt InboxTable.Arn, !GetAtt LedgerTable.Arn]
              - {Effect: Allow, Action: [dynamodb:Query, dynamodb:DeleteItem], Resource: !GetAtt LedgerTable.Arn}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub '${InboxTable.Arn}/index/list', !Sub '${LedgerTable.Arn}/index/list', !Sub '${LedgerTable.Arn}/index/day', !Sub '${LedgerTable.Arn}/index/due']
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt RetryQueue.Arn, !GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt BillingQueue.Arn, !GetAtt ReconcileQueue.Arn]
              - {Effect: Allow, Action: s3:PutObject, Resource: !Sub '${BillsBucket.Arn}/uploads/*'}
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub '${BillsBucket.Arn}/runs/*'}
              - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub '${BillsBucket.Arn}/exports/*'}

  ChannelFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Queries, closes and refunds trades at the channels
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${UnexpectedPayments}${Mark} ${FulfillWithin} ${ChannelRate} ${LogSamplePercent} ${NotifyDomain} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt ChannelRole.Arn
      Timeout: 60
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          STACK_MARK: !Ref Mark
          UNEXPECTED_PAYMENTS: !Ref UnexpectedPayments
          FULFILL_WITHIN: !Ref FulfillWithin
          RETRY_QUEUE: !Ref RetryQueue
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          BILLING_QUEUE: !Ref BillingQueue
          WECHAT_SECRET: !Ref WechatSecret
          MERCHANT_KEY_SECRET: !Ref MerchantKeySecret
          ALIPAY_SECRET: !Ref AlipaySecret
          ALIPAY_KEY_SECRET: !Ref AlipayKeySecret
          CHANNEL_RATE: !Ref ChannelRate
          NOTIFY_URL: !If
            - HasNotifyDomain
            - !Sub https://${NotifyDomain}/notify
            - !Sub https://${NotifyApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/notify
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt ChannelQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ChannelConcurrency}

  ChannelRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: channel
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref WechatSecret, !Ref MerchantKeySecret, !Ref AlipaySecret, !Ref AlipayKeySecret]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: [!GetAtt InboxTable.Arn, !GetAtt LedgerTable.Arn]
              - {Effect: Allow, Action: dynamodb:DeleteItem, Resource: !GetAtt LedgerTable.Arn}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt ChannelQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt RetryQueue.Arn, !GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt BillingQueue.Arn]

  BillingFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Invoices and charges renewals, and follows mandates
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${UnexpectedPayments}${Mark} ${FulfillWithin} ${ChannelRate} ${LogSamplePercent} ${NotifyDomain} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt BillingRole.Arn
      Timeout: 60
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          STACK_MARK: !Ref Mark
          UNEXPECTED_PAYMENTS: !Ref UnexpectedPayments
          FULFILL_WITHIN: !Ref FulfillWithin
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          BILLING_QUEUE: !Ref BillingQueue
          WECHAT_SECRET: !Ref WechatSecret
          MERCHANT_KEY_SECRET: !Ref MerchantKeySecret
          ALIPAY_SECRET: !Ref AlipaySecret
          ALIPAY_KEY_SECRET: !Ref AlipayKeySecret
          CHANNEL_RATE: !Ref ChannelRate
          NOTIFY_URL: !If
            - HasNotifyDomain
            - !Sub https://${NotifyDomain}/notify
            - !Sub https://${NotifyApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/notify
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt BillingQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref BillingConcurrency}

  BillingRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: billing
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref WechatSecret, !Ref MerchantKeySecret, !Ref AlipaySecret, !Ref AlipayKeySecret]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt LedgerTable.Arn
              # For counting usage.
              - {Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/list'}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt BillingQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt BillingQueue.Arn]

  DeliverFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Delivers events to webhooks and EventBridge
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${WebhookSchedule} ${EventBusName} ${LogSamplePercent} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt DeliverRole.Arn
      Timeout: 30
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          DELIVERY_QUEUE: !Ref DeliveryQueue
          WEBHOOKS_SECRET: !Ref WebhooksSecret
          WEBHOOK_SCHEDULE: !Ref WebhookSchedule
          EVENT_BUS: !Ref EventBusName
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt DeliveryQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref DeliveryConcurrency}

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref WebhooksSecret}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem]
                Resource: !GetAtt LedgerTable.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ['task#*', 'breaker#*', 'history#*', shards]}
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt LedgerTable.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ['task#*', 'breaker#*', shards]}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility, sqs:SendMessage]
                Resource: !GetAtt DeliveryQueue.Arn
              - !If
                - HasEventBus
                - Effect: Allow
                  Action: [events:DescribeEventBus, events:PutEvents]
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                - !Ref AWS::NoValue

  CompensateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Starts whatever work is due and moves dead letters into the tables
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${LogSamplePercent}
      CodeUri: .
      Role: !GetAtt CompensateRole.Arn
      Timeout: 55
      Environment:
        Variables:
          RETRY_QUEUE: !Ref RetryQueue
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          BILLING_QUEUE: !Ref BillingQueue
          RECONCILE_QUEUE: !Ref ReconcileQueue
          RETRY_DLQ: !Ref RetryDLQ
          CHANNEL_DLQ: !Ref ChannelDLQ
          DELIVERY_DLQ: !Ref DeliveryDLQ
          RECONCILE_DLQ: !Ref ReconcileDLQ
          BILLING_DLQ: !Ref BillingDLQ
          STREAM_FAILURE_QUEUE: !Ref StreamFailureQueue
          WECHAT_SECRET: !Ref WechatSecret
          ALIPAY_SECRET: !Ref AlipaySecret
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        Sweep:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  CompensateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy]
      Policies:
        - PolicyName: compensate
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub '${InboxTable.Arn}/index/due', !Sub '${LedgerTable.Arn}/index/due']
              # For counting each merchant's open cases and dead letters. The secrets name the merchants, and the indexes hold keys alone.
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref WechatSecret, !Ref AlipaySecret]}
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub '${InboxTable.Arn}/index/list', !Sub '${LedgerTable.Arn}/index/list']
              - {Effect: Allow, Action: [dynamodb:GetItem, dynamodb:UpdateItem], Resource: !GetAtt InboxTable.Arn}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt LedgerTable.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ['task#*', shards, first-day, lists]}
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt RetryQueue.Arn, !GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt BillingQueue.Arn, !GetAtt ReconcileQueue.Arn]
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage]
                Resource: [!GetAtt RetryDLQ.Arn, !GetAtt ChannelDLQ.Arn, !GetAtt DeliveryDLQ.Arn, !GetAtt ReconcileDLQ.Arn, !GetAtt BillingDLQ.Arn, !GetAtt StreamFailureQueue.Arn]

  CertificatesFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Fetches WeChat Pay's platform certificates
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt CertificatesRole.Arn
      Timeout: 30
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          WECHAT_SECRET: !Ref WechatSecret
          MERCHANT_KEY_SECRET: !Ref MerchantKeySecret
      Events:
        Refresh:
          Type: Schedule
          Properties: {Schedule: rate(1 hour)}

  CertificatesRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: certificates
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref WechatSecret, !Ref MerchantKeySecret]}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt LedgerTable.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ['certificates#*']}

  ReconcileFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Compares each day's bill with the books, and repairs them
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards} ${UnexpectedPayments}${Mark} ${FulfillWithin} ${ForeignTrades} ${ChannelRate} ${LogSamplePercent} ${OutboundSecurityGroup}${OutboundSubnets}
      CodeUri: .
      Role: !GetAtt ReconcileRole.Arn
      Timeout: 480
      MemorySize: 1024
      EphemeralStorage: {Size: 10240}
      VpcConfig: !If [HasOutboundSubnets, {SubnetIds: !Split [',', !Ref OutboundSubnets], SecurityGroupIds: [!Ref OutboundSecurityGroup]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          STACK_MARK: !Ref Mark
          UNEXPECTED_PAYMENTS: !Ref UnexpectedPayments
          FULFILL_WITHIN: !Ref FulfillWithin
          FOREIGN_TRADES: !Ref ForeignTrades
          RETRY_QUEUE: !Ref RetryQueue
          CHANNEL_QUEUE: !Ref ChannelQueue
          DELIVERY_QUEUE: !Ref DeliveryQueue
          RECONCILE_QUEUE: !Ref ReconcileQueue
          BILLS_BUCKET: !Ref BillsBucket
          WECHAT_SECRET: !Ref WechatSecret
          MERCHANT_KEY_SECRET: !Ref MerchantKeySecret
          ALIPAY_SECRET: !Ref AlipaySecret
          ALIPAY_KEY_SECRET: !Ref AlipayKeySecret
          CHANNEL_RATE: !Ref ChannelRate
          LOG_SAMPLE_PERCENT: !Ref LogSamplePercent
      Events:
        # The run at 02:10 UTC is the first after yesterday's bill is due. The others catch up and keep watch.
        CatchUp:
          Type: Schedule
          Properties: {Schedule: 'cron(10 * * * ? *)'}
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt ReconcileQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ReconcileRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy, !If [HasOutboundSubnets, !Ref JoinSubnetsPolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: reconcile
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref WechatSecret, !Ref MerchantKeySecret, !Ref AlipaySecret, !Ref AlipayKeySecret]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: [!GetAtt InboxTable.Arn, !GetAtt LedgerTable.Arn]
              - {Effect: Allow, Action: [dynamodb:Query, dynamodb:DeleteItem], Resource: !GetAtt LedgerTable.Arn}
              - {Effect: Allow, Action: dynamodb:Query, Resource: [!Sub '${LedgerTable.Arn}/index/day', !Sub '${LedgerTable.Arn}/index/list', !Sub '${LedgerTable.Arn}/index/due']}
              # For adding to the lists what an earlier release stored.
              - {Effect: Allow, Action: dynamodb:Scan, Resource: !GetAtt LedgerTable.Arn}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt ReconcileQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt RetryQueue.Arn, !GetAtt ChannelQueue.Arn, !GetAtt DeliveryQueue.Arn, !GetAtt ReconcileQueue.Arn]
              - {Effect: Allow, Action: s3:PutObject, Resource: [!Sub '${BillsBucket.Arn}/bills/*', !Sub '${BillsBucket.Arn}/runs/*']}
              - {Effect: Allow, Action: s3:GetObject, Resource: [!Sub '${BillsBucket.Arn}/uploads/*', !Sub '${BillsBucket.Arn}/runs/*']}
              - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub '${BillsBucket.Arn}/exports/*'}
              # For an export of dead letters.
              - {Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${InboxTable.Arn}/index/list'}
              # Without this, S3 answers 403 for an upload that has expired, and not 404.
              - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt BillsBucket.Arn}

  # It stays out of OutboundSubnets, so that a broken NAT gateway can be reported.
  AlertFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Posts alarms to chat robots
      VersionDescription: !Sub ${Architecture} ${Tracing} ${IndexShards}
      CodeUri: .
      Role: !GetAtt AlertRole.Arn
      Timeout: 30
      Environment:
        Variables:
          ALARMS_SECRET: !Ref AlarmsSecret
          WARNING_TOPIC: !Ref WarningTopic
      Events:
        Critical:
          Type: SNS
          Properties: {Topic: !Ref CriticalTopic}
        Warning:
          Type: SNS
          Properties: {Topic: !Ref WarningTopic}

  AlertRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref WriteLogsPolicy]
      Policies:
        - PolicyName: alert
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref AlarmsSecret}

  # Alarms. Each notifies once, when it is raised. CloudWatch slides its periods along by the minute, so a burst that
  # is split between two would clear an alarm and raise it again. Each alarm therefore has one long period, or needs all
  # of its periods, or counts single minutes. A share has a floor, so that a quiet hour's one failure raises nothing.

  AlarmTopic:
    Type: AWS::SNS::Topic

  # AlarmTopic hears of every alarm that is raised. These two hear of one level each, and also when an alarm is over.
  CriticalTopic:
    Type: AWS::SNS::Topic

  WarningTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  CreationFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: order creation. Over 5% of the last hour's orders cannot be created, so buyers cannot pay. Runbook:
        docs/runbook.md#creation-failing
      Metrics:
        - {Id: result, Expression: 'IF(FILL(failed, 0) >= 3, 100 * failed / total, 0)'}
        - Id: failed
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: CreateErrors, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: total
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: CreateRequests, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 5
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  ApiFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: merchant API. Over 1% of requests to the API, the buyer's page and the console get a 5xx. Runbook:
        docs/runbook.md#api-failing
      # The gateway's count includes crashes, timeouts and Lambda's throttling, which no function can report.
      Metrics:
        - {Id: result, Expression: 'IF(FILL(failed, 0) >= 10, 100 * failed / total, 0)'}
        - Id: failed
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: AWS/ApiGateway, MetricName: 5xx, Dimensions: [{Name: ApiId, Value: !Ref MerchantApi}]}}
        - Id: total
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: AWS/ApiGateway, MetricName: Count, Dimensions: [{Name: ApiId, Value: !Ref MerchantApi}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  NotifyFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: notification intake. Notifications cannot be decrypted or stored. Runbook:
        docs/runbook.md#notify-failing
      # Probes and forgeries get a 4xx, so they do not count.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref NotifyApi}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  NotificationsRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: notification intake. Signed notifications are refused and none is accepted: the keys are wrong, or all of
        them are forged. Runbook: docs/runbook.md#notifications-missing
      # Anyone can send a bad signature, but nobody can keep a good one from being accepted. Probes and unsigned requests do not
      # count. With under three refusals and nothing accepted this divides by zero, which leaves the state alone between retries.
      Metrics:
        - {Id: result, Expression: 'FILL(received, 0) / (FILL(received, 0) + IF(FILL(bad, 0) + FILL(unknown, 0) + FILL(other, 0) >= 3, 1, 0))'}
        - Id: received
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: daozhang, MetricName: NotificationsReceived, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: bad
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: daozhang, MetricName: NotifyBadSignature, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: unknown
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: daozhang, MetricName: NotifyUnknownSerial, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: other
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: daozhang, MetricName: NotifyOtherMerchant, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: LessThanOrEqualToThreshold
      Threshold: 0
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  NotificationsMissingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: notification intake. Queries find more payments than notifications bring: the keys or the notify URL are
        wrong. Runbook: docs/runbook.md#notifications-missing
      # Anyone can send a bad signature. Only a real payment shows that a real notification was refused or lost.
      Metrics:
        - {Id: result, Expression: 'FILL(recovered, 0) - FILL(received, 0)'}
        - Id: recovered
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 21600, Metric: {Namespace: daozhang, MetricName: PaymentsRecovered, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: received
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 21600, Metric: {Namespace: daozhang, MetricName: NotificationsReceived, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 2
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  InboxBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: order update. Payments and refunds are stored but have not reached their orders for five minutes.
        Runbook: docs/runbook.md#inbox-backlog
      Namespace: daozhang
      MetricName: InboxBacklog
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 5
      EvaluationPeriods: 30
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  DeadlineBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: order update. The retry queue is behind, so orders expire late. Runbook:
        docs/runbook.md#deadline-backlog
      Namespace: daozhang
      MetricName: RetryBacklog
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 15
      EvaluationPeriods: 45
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  TasksFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: background work. Tasks keep failing unexpectedly. Runbook: docs/runbook.md#tasks-failing
      Namespace: daozhang
      MetricName: TaskFailures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 8
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: compensation. No sweep has finished for ten minutes, so lost and delayed work is not started. Runbook:
        docs/runbook.md#sweep-stopped
      Namespace: daozhang
      MetricName: Sweeps
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      DatapointsToAlarm: 2
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  ChannelBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: compensation. Queries, closes and refunds are behind. Runbook: docs/runbook.md#channel-backlog
      Namespace: daozhang
      MetricName: ChannelBacklog
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 15
      EvaluationPeriods: 45
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  RenewalsOverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: billing. Renewals, reminders and usage invoices are overdue. Runbook: docs/runbook.md#renewals-overdue
      Namespace: daozhang
      MetricName: RenewalsOverdue
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 15
      EvaluationPeriods: 45
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  RenewalsWaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: billing. Renewals cannot be charged, because a channel does not answer. Runbook: docs/runbook.md#renewals-waiting
      Namespace: daozhang
      MetricName: RenewalsWaiting
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 6
      EvaluationPeriods: 45
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  ChannelFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: calls to WeChat Pay. Over a tenth of calls fail. Runbook: docs/runbook.md#channel-failing
      # A call that cannot even be signed is an error and no call.
      Metrics:
        - {Id: result, Expression: 'IF(FILL(failed, 0) >= 10, 100 * failed / IF(FILL(total, 0) > failed, total, failed), 0)'}
        - Id: failed
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: ChannelErrors, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: total
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: ChannelCalls, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  CertificatesFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: certificates. WeChat Pay's certificates could not be fetched in three hours out of six. Runbook:
        docs/runbook.md#certificates-failing
      # Lambda tries each hourly run three times.
      Namespace: daozhang
      MetricName: CertificateFailures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 21600
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 7
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  CertificateExpiringAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: certificates. The newest of WeChat Pay's platform certificates expires within two weeks. Runbook:
        docs/runbook.md#certificate-expiring
      Namespace: daozhang
      MetricName: CertificateDaysLeft
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      # Each merchant reports its own, and a sound one must not hide another's.
      Statistic: Minimum
      Period: 21600
      ComparisonOperator: LessThanThreshold
      Threshold: 14
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  SecretUnreadableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: configuration. A secret has a mistake, which stops the merchant whose part it is in, or a secret or the
        stored certificates cannot be read again. Runbook: docs/runbook.md#secret-unreadable
      Namespace: daozhang
      MetricName: RereadFailures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 21600
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  DeliveryFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: webhook delivery. Too few tries succeed, so your system hears of payments late. Runbook:
        docs/runbook.md#delivery-failing
      # Fewer than ten failed tries count as none. An hour with no success either divides by zero and has no value, which leaves
      # the state alone: retries that thin out do not clear the alarm and raise it again.
      Metrics:
        - {Id: result, Expression: '100 * FILL(delivered, 0) / (FILL(delivered, 0) + IF(FILL(failed, 0) >= 10, failed, 0))'}
        - Id: delivered
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: DeliveriesSucceeded, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: failed
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: DeliveriesFailed, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: LessThanThreshold
      Threshold: !Ref DeliveryAlarmPercent
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  DeliveryBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: webhook delivery. Events are overdue and have not been tried. Runbook: docs/runbook.md#delivery-backlog
      Namespace: daozhang
      MetricName: DeliveryBacklog
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 10
      EvaluationPeriods: 40
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  DeliveriesWaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: webhook delivery. Events are waiting because the WebhooksSecret is empty or invalid. Runbook:
        docs/runbook.md#deliveries-waiting
      Namespace: daozhang
      MetricName: DeliveriesWaiting
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: dead letters. Too much work has been given up on. Runbook: docs/runbook.md#dead-letters
      # This share has no floor, so a small shop hears of its only dead letter.
      Metrics:
        - {Id: result, Expression: '100 * FILL(dead, 0) / (FILL(dead, 0) + FILL(delivered, 0))'}
        - Id: dead
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 21600, Metric: {Namespace: daozhang, MetricName: DeadLetters, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: delivered
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 21600, Metric: {Namespace: daozhang, MetricName: DeliveriesSucceeded, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref DeadLetterAlarmPercent
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  DeadLettersLeftAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: dead letters. Dead letters have been waiting for a person for twelve hours. Runbook:
        docs/runbook.md#dead-letters-left
      Namespace: daozhang
      MetricName: DeadLettersOpen
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 12
      EvaluationPeriods: 12
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  CasesOpenAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: cases. A case is waiting for a person, such as money that was paid and could not be credited. Runbook:
        docs/runbook.md#cases-open
      Namespace: daozhang
      MetricName: CasesOpen
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Minimum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 3
      EvaluationPeriods: 3
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  DayUnreconciledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: reconciliation. A day is still not reconciled 18 hours after its end, or the hourly look at the days has
        stopped. Runbook: docs/runbook.md#day-unreconciled
      # A missing count is bad news only for an hour in which the stack was there, which the sweeps show.
      Metrics:
        - {Id: result, Expression: 'IF(FILL(sweeps, 0) > 0, FILL(late, 1), 0)'}
        - Id: late
          ReturnData: false
          MetricStat: {Stat: Maximum, Period: 3600, Metric: {Namespace: daozhang, MetricName: DaysUnreconciled, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: sweeps
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 3600, Metric: {Namespace: daozhang, MetricName: Sweeps, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  BillDiffersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        WARNING. Stage: reconciliation. A day's bill has differences that could not be repaired. Runbook:
        docs/runbook.md#bill-differs
      Namespace: daozhang
      MetricName: DifferencesUnresolved
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 21600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  RobotFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        CRITICAL. Stage: alarm robots. An alarm could not be posted to its robot, so see the dashboard for what is raised. Runbook:
        docs/runbook.md#robot-failing
      # Lambda counts this itself once its retries have run out, so a function that cannot start is reported too.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{Name: FunctionName, Value: !Ref AlertFunction}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref CriticalTopic]
      OKActions: [!Ref CriticalTopic]

  # These two roll a canary back, so they are quick and have no floor.

  ReleaseAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasCanary
    Properties:
      AlarmDescription: >-
        WARNING. Stage: release. A function is failing. An update that is under way is rolled back. Runbook:
        docs/runbook.md#release
      Metrics:
        - {Id: result, Expression: 'SUM(METRICS())'}
        - Id: orderUpdate
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref OrderUpdateFunction}]}}
        - Id: api
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ApiFunction}]}}
        - Id: channel
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ChannelFunction}]}}
        - Id: billing
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref BillingFunction}]}}
        - Id: deliver
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref DeliverFunction}]}}
        - Id: compensate
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref CompensateFunction}]}}
        - Id: certificates
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref CertificatesFunction}]}}
        - Id: reconcile
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ReconcileFunction}]}}
        - Id: requests
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: daozhang, MetricName: ApiErrors, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: tasks
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: daozhang, MetricName: TaskFailures, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  NotifyReleaseAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasCanary
    Properties:
      AlarmDescription: >-
        WARNING. Stage: release. The notify function is failing. An update that is under way is rolled back. Runbook:
        docs/runbook.md#release
      Metrics:
        - {Id: result, Expression: 'SUM(METRICS())'}
        - Id: crashes
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref NotifyFunction}]}}
        - Id: store
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: daozhang, MetricName: NotifyStoreFailed, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: keys
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: daozhang, MetricName: NotifyKeysUnavailable, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
        - Id: decrypt
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 60, Metric: {Namespace: daozhang, MetricName: NotifyWrongKey, Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic, !Ref WarningTopic]
      OKActions: [!Ref WarningTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"start": "-PT12H", "widgets": [
          {"type": "alarm", "width": 24, "height": 4, "properties": {"title": "Alarms", "sortBy": "stateUpdatedTimestamp", "alarms": [
            "${CreationFailingAlarm.Arn}", "${ApiFailingAlarm.Arn}", "${NotifyFailingAlarm.Arn}", "${NotificationsRefusedAlarm.Arn}",
            "${NotificationsMissingAlarm.Arn}", "${InboxBacklogAlarm.Arn}", "${DeadlineBacklogAlarm.Arn}",
            "${TasksFailingAlarm.Arn}", "${SweepStoppedAlarm.Arn}", "${ChannelBacklogAlarm.Arn}", "${ChannelFailingAlarm.Arn}",
            "${CertificatesFailingAlarm.Arn}", "${CertificateExpiringAlarm.Arn}", "${SecretUnreadableAlarm.Arn}",
            "${RenewalsOverdueAlarm.Arn}", "${RenewalsWaitingAlarm.Arn}",
            "${DeliveryFailingAlarm.Arn}", "${DeliveryBacklogAlarm.Arn}", "${DeliveriesWaitingAlarm.Arn}",
            "${DeadLettersAlarm.Arn}", "${DeadLettersLeftAlarm.Arn}", "${CasesOpenAlarm.Arn}", "${DayUnreconciledAlarm.Arn}",
            "${BillDiffersAlarm.Arn}", "${RobotFailingAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Order creation", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "CreateRequests", "Stack", "${AWS::StackName}", {"id": "total"}],
            ["daozhang", "CreateErrors", "Stack", "${AWS::StackName}", {"id": "failed"}],
            [{"expression": "100 - 100 * FILL(failed, 0) / total", "label": "Success %", "id": "share", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Creation and API latency (ms)", "region": "${AWS::Region}", "stat": "p99", "metrics": [
            ["daozhang", "CreateLatency", "Stack", "${AWS::StackName}", {"stat": "p95", "label": "CreateLatency p95"}],
            ["daozhang", "CreateLatency", "Stack", "${AWS::StackName}", {"stat": "p99", "label": "CreateLatency p99"}],
            ["daozhang", "ApiLatency", "Stack", "${AWS::StackName}", {"stat": "p95", "label": "ApiLatency p95"}],
            ["daozhang", "ApiLatency", "Stack", "${AWS::StackName}", {"stat": "p99", "label": "ApiLatency p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Conversion", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "OrdersCreated", "Stack", "${AWS::StackName}", {"id": "created"}],
            ["daozhang", "OrdersPaid", "Stack", "${AWS::StackName}", {"id": "paid"}],
            ["daozhang", "OrdersClosed", "Stack", "${AWS::StackName}"],
            [{"expression": "100 * FILL(paid, 0) / created", "label": "Paid %", "id": "share", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Notifications", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "NotificationsReceived", "Stack", "${AWS::StackName}", {"id": "received"}],
            ["daozhang", "NotificationsDuplicate", "Stack", "${AWS::StackName}", {"id": "duplicate"}],
            ["daozhang", "NotificationsUnhandled", "Stack", "${AWS::StackName}"],
            [{"expression": "100 * FILL(duplicate, 0) / received", "label": "Duplicate %", "id": "share", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Signature failures, and probes on the right", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "NotifyBadSignature", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyUnknownSerial", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyStaleTime", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyMissingSignature", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyProbe", "Stack", "${AWS::StackName}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Notifications not stored", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "NotifyWrongKey", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyOtherMerchant", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyKeysUnavailable", "Stack", "${AWS::StackName}"],
            ["daozhang", "NotifyStoreFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Backlog: overdue work", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["daozhang", "InboxBacklog", "Stack", "${AWS::StackName}"],
            ["daozhang", "RetryBacklog", "Stack", "${AWS::StackName}"],
            ["daozhang", "ChannelBacklog", "Stack", "${AWS::StackName}"],
            ["daozhang", "RenewalsOverdue", "Stack", "${AWS::StackName}"],
            ["daozhang", "DeliveryBacklog", "Stack", "${AWS::StackName}"],
            ["daozhang", "ReconcileBacklog", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Stream lag (ms)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/Lambda", "IteratorAge", "FunctionName", "${OrderUpdateFunction}"],
            ["daozhang", "FactLag", "Stack", "${AWS::StackName}", {"stat": "p95", "label": "FactLag p95"}],
            ["daozhang", "FactLag", "Stack", "${AWS::StackName}", {"stat": "p99", "label": "FactLag p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Queue lag (s)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${RetryQueue.QueueName}", {"label": "Retry"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ChannelQueue.QueueName}", {"label": "Channel"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${BillingQueue.QueueName}", {"label": "Billing"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${DeliveryQueue.QueueName}", {"label": "Delivery"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ReconcileQueue.QueueName}", {"label": "Reconcile"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Compensation queries", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "Queries", "Stack", "${AWS::StackName}", {"id": "total"}],
            ["daozhang", "QueryErrors", "Stack", "${AWS::StackName}", {"id": "failed"}],
            ["daozhang", "PaymentsRecovered", "Stack", "${AWS::StackName}"],
            ["daozhang", "ChecksSkipped", "Stack", "${AWS::StackName}"],
            [{"expression": "100 - 100 * FILL(failed, 0) / total", "label": "Success %", "id": "share", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Calls to WeChat Pay", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "ChannelCalls", "Stack", "${AWS::StackName}"],
            ["daozhang", "ChannelErrors", "Stack", "${AWS::StackName}"],
            ["daozhang", "ChannelLatency", "Stack", "${AWS::StackName}", {"stat": "p99", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Certificates", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "CertificateFailures", "Stack", "${AWS::StackName}"],
            ["daozhang", "CertificateDaysLeft", "Stack", "${AWS::StackName}", {"stat": "Minimum", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "DeliveriesSucceeded", "Stack", "${AWS::StackName}", {"id": "delivered"}],
            ["daozhang", "DeliveriesFailed", "Stack", "${AWS::StackName}", {"id": "failed"}],
            ["daozhang", "DeliveriesWaiting", "Stack", "${AWS::StackName}"],
            [{"expression": "100 * FILL(delivered, 0) / (FILL(delivered, 0) + FILL(failed, 0))", "label": "Success %", "id": "share", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Webhook latency (ms)", "region": "${AWS::Region}", "stat": "p99", "metrics": [
            ["daozhang", "DeliveryLatency", "Stack", "${AWS::StackName}", {"stat": "p95", "label": "DeliveryLatency p95"}],
            ["daozhang", "DeliveryLatency", "Stack", "${AWS::StackName}", {"stat": "p99", "label": "DeliveryLatency p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Dead letters", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "DeadLetters", "Stack", "${AWS::StackName}"],
            ["daozhang", "DeadLettersOpen", "Stack", "${AWS::StackName}", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Paid but not credited, and cases", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "PaymentsUncredited", "Stack", "${AWS::StackName}"],
            ["daozhang", "PaymentsUnclaimed", "Stack", "${AWS::StackName}"],
            ["daozhang", "CasesOpened", "Stack", "${AWS::StackName}"],
            ["daozhang", "CasesOpen", "Stack", "${AWS::StackName}", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Refunds", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "RefundsSucceeded", "Stack", "${AWS::StackName}"],
            ["daozhang", "RefundsFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Reconciliation", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "DaysReconciled", "Stack", "${AWS::StackName}"],
            ["daozhang", "DifferencesRepaired", "Stack", "${AWS::StackName}"],
            ["daozhang", "DifferencesUnresolved", "Stack", "${AWS::StackName}"],
            ["daozhang", "DaysUnreconciled", "Stack", "${AWS::StackName}", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Sweeps and failures", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["daozhang", "Sweeps", "Stack", "${AWS::StackName}"],
            ["daozhang", "TaskFailures", "Stack", "${AWS::StackName}"],
            ["daozhang", "WakeFailures", "Stack", "${AWS::StackName}"],
            ["daozhang", "StreamFailures", "Stack", "${AWS::StackName}"],
            ["daozhang", "RereadFailures", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Gateway errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "4xx", "ApiId", "${MerchantApi}", {"label": "MerchantApi 4xx"}],
            ["AWS/ApiGateway", "5xx", "ApiId", "${MerchantApi}", {"label": "MerchantApi 5xx"}],
            ["AWS/ApiGateway", "4xx", "ApiId", "${NotifyApi}", {"label": "NotifyApi 4xx"}],
            ["AWS/ApiGateway", "5xx", "ApiId", "${NotifyApi}", {"label": "NotifyApi 5xx"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Lambda errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${NotifyFunction}", {"label": "Notify"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${OrderUpdateFunction}", {"label": "OrderUpdate"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${ApiFunction}", {"label": "Api"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${ChannelFunction}", {"label": "Channel"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${BillingFunction}", {"label": "Billing"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${DeliverFunction}", {"label": "Deliver"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${CompensateFunction}", {"label": "Compensate"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${CertificatesFunction}", {"label": "Certificates"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${ReconcileFunction}", {"label": "Reconcile"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Lambda throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${NotifyFunction}", {"label": "Notify"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${OrderUpdateFunction}", {"label": "OrderUpdate"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ApiFunction}", {"label": "Api"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ChannelFunction}", {"label": "Channel"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${BillingFunction}", {"label": "Billing"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${DeliverFunction}", {"label": "Deliver"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${CompensateFunction}", {"label": "Compensate"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${CertificatesFunction}", {"label": "Certificates"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ReconcileFunction}", {"label": "Reconcile"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "DynamoDB throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${InboxTable}", {"label": "Inbox reads"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${InboxTable}", {"label": "Inbox writes"}],
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${LedgerTable}", {"label": "Ledger reads"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${LedgerTable}", {"label": "Ledger writes"}]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The base URL of the merchant's API
    Value: !If
      - HasApiDomain
      - !Sub https://${ApiDomain}
      - !Sub https://${MerchantApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  ConsoleUrl:
    Condition: HasConsole
    Description: Where operators sign in
    Value: !If
      - HasApiDomain
      - !Sub https://${ApiDomain}/console
      - !Sub https://${MerchantApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/console
  NotifyUrl:
    Description: The notify_url for trades that you create yourself, and for refunds made in WeChat Pay's console
    Value: !If
      - HasNotifyDomain
      - !Sub https://${NotifyDomain}/notify/wechat
      - !Sub https://${NotifyApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/notify/wechat
  WechatSecret:
    Description: The secret for the merchant id, appids, APIv3 key and WeChat Pay's public key
    Value: !Ref WechatSecret
  MerchantKeySecret:
    Description: The secret for the merchant's private key
    Value: !Ref MerchantKeySecret
  AlipaySecret:
    Description: The secret for Alipay's app id, seller id and public key
    Value: !Ref AlipaySecret
  AlipayKeySecret:
    Description: The secret for the Alipay app's private key
    Value: !Ref AlipayKeySecret
  ApiKeysSecret:
    Description: The secret for API keys
    Value: !Ref ApiKeysSecret
  WebhooksSecret:
    Description: The secret for webhook endpoints
    Value: !Ref WebhooksSecret
  CheckoutSecret:
    Description: The secret for the buyer's page and WeChat's sign-in
    Value: !Ref CheckoutSecret
  AlarmsSecret:
    Description: The secret for the robots that alarms are posted to
    Value: !Ref AlarmsSecret
  BillsBucket:
    Description: The bucket that keeps the original bills
    Value: !Ref BillsBucket
  AlarmTopic:
    Description: The topic that every alarm notifies
    Value: !Ref AlarmTopic
  CriticalTopic:
    Description: The topic that critical alarms notify, when they are raised and when they are over
    Value: !Ref CriticalTopic
  WarningTopic:
    Description: The same for warnings
    Value: !Ref WarningTopic
  LogGroup:
    Description: The log group of every function
    Value: !Ref Logs
  Dashboard:
    Description: The name of the stack's CloudWatch dashboard
    Value: !Ref Dashboard
  Version:
    Description: The release that is deployed, which make deploy and make dist fill in
    Value: '0.0.0-unstamped'
  Architecture:
    Description: What the functions are built for, which make deploy reads
    Value: !Ref Architecture
  ApiDomainTarget:
    Condition: HasApiDomain
    Description: What the CNAME or alias record of ApiDomain must point at
    Value: !GetAtt ApiDomainName.RegionalDomainName
  ApiDomainZoneId:
    Condition: HasApiDomain
    Description: The hosted zone of ApiDomainTarget, for a Route 53 alias record
    Value: !GetAtt ApiDomainName.RegionalHostedZoneId
  NotifyDomainTarget:
    Condition: HasNotifyDomain
    Description: What the CNAME or alias record of NotifyDomain must point at
    Value: !GetAtt NotifyDomainName.RegionalDomainName
  NotifyDomainZoneId:
    Condition: HasNotifyDomain
    Description: The hosted zone of NotifyDomainTarget, for a Route 53 alias record
    Value: !GetAtt NotifyDomainName.RegionalHostedZoneId
