AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Agentic RAG. Files dropped in S3 become searchable; an agent searches them and streams a cited answer.

Parameters:
  AdminEmail:
    Type: String
    Default: ""
    AllowedPattern: "^([^@ ]+@[^@ ]+)?$"
    Description: The first user, who may read and write every library. Cognito mails a temporary password to this address.
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: "^([^@ ]+@[^@ ]+)?$"
    Description: Where alarms are mailed. Empty means nowhere.
  OpenAIBaseUrl:
    Type: String
    Default: https://api.openai.com/v1
    AllowedPattern: "^https://.+"
    Description: Any OpenAI-compatible API.
  ChatModel:
    Type: String
    Default: ""
    Description: Default for the chat-model setting. Empty means the built-in default, an OpenAI model.
  EmbeddingBaseUrl:
    Type: String
    Default: ""
    AllowedPattern: "^(https://.+)?$"
    Description: A separate API for embeddings. Empty means OpenAIBaseUrl.
  EmbeddingModel:
    Type: String
    Default: ""
    Description: Default for the embedding-model setting. Empty means the built-in default, an OpenAI model.
  RerankUrl:
    Type: String
    Default: ""
    AllowedPattern: "^(https://.+)?$"
    Description: The full URL of a rerank API. Empty means no reranking.
  OidcIssuer:
    Type: String
    Default: ""
    AllowedPattern: "^(https://.+)?$"
    Description: Your own OpenID Connect issuer. Empty creates a Cognito user pool.
  OidcClientId:
    Type: String
    Default: ""
    Description: With OidcIssuer, the id of a public client (code flow with PKCE) there.
  OpenSearchEndpoint:
    Type: String
    Default: ""
    AllowedPattern: "^(https://[^/]+)?$"
    Description: An existing domain or NextGen collection, as https://host. Empty creates a collection.
  OpenSearchArn:
    Type: String
    Default: ""
    AllowedPattern: "^(arn:[a-z-]+:(es|aoss):[a-z0-9-]+:[0-9]{12}:(domain|collection)/[a-z0-9-]+)?$"
    Description: With OpenSearchEndpoint, the ARN of that domain or collection.
  MaxOcu:
    Type: Number
    Default: 8
    AllowedValues: [2, 4, 8, 16, 32, 48, 64, 96]
    Description: The most capacity units that the new collection may use for searching, and again for indexing.
  MinSearchOcu:
    Type: Number
    Default: 0
    AllowedValues: [0, 2, 4, 8, 16]
    Description: 0 costs nothing when idle, but the first search after 10 idle minutes waits up to 30 s. 2 stays awake.
  MaxIngestConcurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: The most ingest invocations at once. This bounds the load on the embedding API.
  MaxChatConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Reserved concurrency for chat. 0 reserves none, as a new account has none to spare. Otherwise use 50 or more.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731]
  WebAdapterLayerArn:
    Type: String
    Default: ""
    Description: Another Lambda Web Adapter layer. Empty means version 1.1.0, as AWS publishes it.

Rules:
  IssuerNeedsClient:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcClientId, ""]]
        AssertDescription: OidcIssuer needs OidcClientId.
  EndpointNeedsArn:
    RuleCondition: !Not [!Equals [!Ref OpenSearchEndpoint, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OpenSearchArn, ""]]
        AssertDescription: OpenSearchEndpoint needs OpenSearchArn.

Mappings:
  Build:
    Lambda:
      # x86_64 or arm64. Not a parameter, because the build picks its wheels by this line and a deployment must agree.
      Architecture: x86_64

Conditions:
  CreateCollection: !Equals [!Ref OpenSearchEndpoint, ""]
  # The service field of the ARN; the padding keeps the selection in range when there is no ARN.
  UseDomain: !And
    - !Not [!Condition CreateCollection]
    - !Equals [!Select [2, !Split [":", !Join ["", [!Ref OpenSearchArn, "::"]]]], es]
  CreateUserPool: !Equals [!Ref OidcIssuer, ""]
  CreateAdmin: !And [!Condition CreateUserPool, !Not [!Equals [!Ref AdminEmail, ""]]]
  MailAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]
  ReserveChat: !Not [!Equals [!Ref MaxChatConcurrency, 0]]
  OwnWebAdapter: !Not [!Equals [!Ref WebAdapterLayerArn, ""]]
  OnArm: !Equals [!FindInMap [Build, Lambda, Architecture], arm64]
  # No stack can have this name. `sam local` runs a function whatever its condition says.
  NeverDeployed: !Equals [!Ref AWS::StackName, "sam local only"]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!FindInMap [Build, Lambda, Architecture]]
    Environment:
      Variables:
        STACK_NAME: !Ref AWS::StackName
        TABLE_NAME: !Ref Table
        DOCUMENTS_BUCKET: !Ref DocumentsBucket
        ARTIFACTS_BUCKET: !Ref ArtifactsBucket
        QUEUE_URL: !Ref IngestQueue
        OPENSEARCH_ENDPOINT: !If [CreateCollection, !GetAtt Collection.CollectionEndpoint, !Ref OpenSearchEndpoint]
        OPENSEARCH_SERVICE: !If [UseDomain, es, aoss]
        VECTOR_ENGINE: !If [UseDomain, faiss, default]
        OPENAI_BASE_URL: !Ref OpenAIBaseUrl
        EMBEDDING_BASE_URL: !Ref EmbeddingBaseUrl
        RERANK_URL: !Ref RerankUrl
        CHAT_MODEL: !Ref ChatModel
        EMBEDDING_MODEL: !Ref EmbeddingModel

Resources:
  # Storage. Documents, conversations and users outlive the stack.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: list_pk, AttributeType: S}
        - {AttributeName: list_sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: listing
          KeySchema:
            - {AttributeName: list_pk, KeyType: HASH}
            - {AttributeName: list_sk, KeyType: RANGE}
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [summary]}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  DocumentsBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    # S3 checks that it may publish when the notification is created.
    DependsOn: IngestQueuePolicy
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: 30}
            ExpiredObjectDeleteMarker: true
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 7}
      # The signed form is what admits an upload. Which pages can get one is decided by chat.
      CorsConfiguration:
        CorsRules:
          - {AllowedMethods: [POST], AllowedOrigins: ["*"], AllowedHeaders: ["*"], MaxAge: 3600}
      NotificationConfiguration:
        QueueConfigurations:
          - {Event: "s3:ObjectCreated:*", Queue: !GetAtt IngestQueue.Arn}
          - {Event: "s3:ObjectRemoved:*", Queue: !GetAtt IngestQueue.Arn}
          - {Event: "s3:LifecycleExpiration:*", Queue: !GetAtt IngestQueue.Arn}

  DocumentsBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref DocumentsBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt DocumentsBucket.Arn, !Sub "${DocumentsBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  ArtifactsBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}

  ArtifactsBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref ArtifactsBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt ArtifactsBucket.Arn, !Sub "${ArtifactsBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  # Queues. Visibility is six times the ingest timeout; ingest shortens it when it wants an earlier retry.

  IngestQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 3600
      MessageRetentionPeriod: 604800
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 10

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 3600
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  IngestQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IngestQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Naming the bucket would be a cycle. An event only makes ingest look at a key of its own bucket again.
          - Effect: Allow
            Principal: {Service: s3.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt IngestQueue.Arn
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}

  # Functions

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, ContextPath: deploy, WorkingDirectory: deploy}
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]

  ChatFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: deploy, WorkingDirectory: deploy}
    Properties:
      CodeUri: functions/chat
      Handler: run.sh
      MemorySize: 1024
      Timeout: 300
      Role: !GetAtt ChatRole.Arn
      ReservedConcurrentExecutions: !If [ReserveChat, !Ref MaxChatConcurrency, !Ref AWS::NoValue]
      LoggingConfig: {LogGroup: !Ref ChatLogs}
      Layers:
        - !Ref CoreLayer
        - !If
          - OwnWebAdapter
          - !Ref WebAdapterLayerArn
          - !If
            - OnArm
            - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:753240598075:layer:LambdaAdapterLayerArm64:30
            - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:753240598075:layer:LambdaAdapterLayerX86:30
      Environment:
        Variables:
          AWS_LAMBDA_EXEC_WRAPPER: /opt/bootstrap
          AWS_LWA_INVOKE_MODE: response_stream
          AWS_LWA_PORT: "8000"
          AWS_LWA_READINESS_CHECK_PATH: /healthz
          AWS_LWA_ASYNC_INIT: "true"
          OIDC_ISSUER: !If [CreateUserPool, !GetAtt UserPool.ProviderURL, !Ref OidcIssuer]
          OIDC_CLIENT_ID: !If [CreateUserPool, "", !Ref OidcClientId]
      # The app checks tokens and keys itself. SAM adds the URL's two permissions only for a literal NONE.
      FunctionUrlConfig:
        AuthType: NONE
        InvokeMode: RESPONSE_STREAM

  IngestFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: deploy, WorkingDirectory: deploy}
    Properties:
      CodeUri: functions/ingest
      Handler: rag_ingest.handler.handler
      MemorySize: 3008
      Timeout: 600
      EphemeralStorage: {Size: 2048}
      # Ingest sends itself messages to resume long work, and counts the hops itself.
      RecursiveLoop: Allow
      Role: !GetAtt IngestRole.Arn
      LoggingConfig: {LogGroup: !Ref IngestLogs}
      Layers: [!Ref CoreLayer]
      Environment:
        Variables:
          DEAD_LETTER_QUEUE_ARN: !GetAtt DeadLetterQueue.Arn
          # Unset on AWS. `sam local invoke` can override only what is declared.
          LOCAL_AWS_URL: ""
          DEFAULT_SETTINGS: ""
      Events:
        Changes:
          Type: SQS
          Properties:
            Queue: !GetAtt IngestQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref MaxIngestConcurrency}
        DeadLetters:
          Type: SQS
          Properties:
            Queue: !GetAtt DeadLetterQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  # Chat for `sam local start-api`, which routes only API events and cannot stream: the same code, buffered.
  LocalChatFunction:
    Type: AWS::Serverless::Function
    Condition: NeverDeployed
    Metadata: {BuildMethod: makefile, ContextPath: deploy, WorkingDirectory: deploy}
    Properties:
      CodeUri: functions/chat
      Handler: rag_chat.buffered.handler
      MemorySize: 1024
      Timeout: 300
      Role: !GetAtt ChatRole.Arn
      Layers: [!Ref CoreLayer]
      Environment:
        Variables:
          LOCAL_AWS_URL: ""
          LOCAL_AWS_PUBLIC_URL: ""
          RERANK_MODEL: ""
          DEFAULT_SETTINGS: ""
          SETTINGS_TTL_SECONDS: ""
          AUTH: ""
          ALLOWED_HOSTS: ""
      Events:
        Everything: {Type: HttpApi}

  ChatLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  IngestLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  # Roles

  ChatRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: chat
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ChatLogs.Arn
              - Sid: ReadTable
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
                Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/listing"]
              - Sid: WriteOwnRecords
                Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["conversation#*", "run#*", "rate#*"]
              - Sid: Documents
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub ${DocumentsBucket.Arn}/*
              - Sid: ExtractedText
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${ArtifactsBucket.Arn}/*
              # Without this, text that has just been swept is a 403 and not a 404.
              - Sid: TellMissingText
                Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt ArtifactsBucket.Arn
              - Sid: RetryDocuments
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt IngestQueue.Arn
              - Sid: Settings
                Effect: Allow
                Action: ssm:GetParametersByPath
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/config/*
              - Sid: Secrets
                Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/secrets/*
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/oidc/client-id
              - !If
                - UseDomain
                - Sid: Search
                  Effect: Allow
                  Action: [es:ESHttpGet, es:ESHttpPost]
                  Resource: [!Sub "${OpenSearchArn}/chunks-*/_search", !Sub "${OpenSearchArn}/chunks-*/_msearch"]
                - Sid: Search
                  Effect: Allow
                  Action: aoss:APIAccessAll
                  Resource: !If [CreateCollection, !GetAtt Collection.Arn, !Ref OpenSearchArn]

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IngestLogs.Arn
              - Sid: Catalog
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["doc#*", index]
              - Sid: Documents
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${DocumentsBucket.Arn}/*
              - Sid: Artifacts
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub ${ArtifactsBucket.Arn}/*
              # Without this, a deleted document is a 403 and not a 404.
              - Sid: ListBuckets
                Effect: Allow
                Action: s3:ListBucket
                Resource: [!GetAtt DocumentsBucket.Arn, !GetAtt ArtifactsBucket.Arn]
              - Sid: ConsumeQueues
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: [!GetAtt IngestQueue.Arn, !GetAtt DeadLetterQueue.Arn]
              - Sid: FollowUp
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt IngestQueue.Arn
              - Sid: Settings
                Effect: Allow
                Action: ssm:GetParametersByPath
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/config/*
              - Sid: Secrets
                Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/secrets/openai-api-key
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agentic-rag/${AWS::StackName}/secrets/embedding-api-key
              - !If
                - UseDomain
                - Sid: Index
                  Effect: Allow
                  Action: [es:ESHttpGet, es:ESHttpHead, es:ESHttpPost, es:ESHttpPut]
                  Resource: !Sub ${OpenSearchArn}/chunks-*
                - Sid: Index
                  Effect: Allow
                  Action: aoss:APIAccessAll
                  Resource: !If [CreateCollection, !GetAtt Collection.Arn, !Ref OpenSearchArn]

  # A collection admits only the principals that its data policy names, so `reindex` and `doctor` assume this role.
  OperatorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: operator
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - !If
                - UseDomain
                - Sid: ManageIndexes
                  Effect: Allow
                  Action: [es:ESHttpGet, es:ESHttpHead, es:ESHttpPost, es:ESHttpPut, es:ESHttpDelete]
                  Resource: !Sub ${OpenSearchArn}/chunks-*
                - Sid: ManageIndexes
                  Effect: Allow
                  Action: aoss:APIAccessAll
                  Resource: !If [CreateCollection, !GetAtt Collection.Arn, !Ref OpenSearchArn]

  # Search. The index is derived from the documents, so it goes with the stack.

  # Collections and sign-in domains need a short, lower-case, unique name, which a stack's name need not be.
  ShortName:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /agentic-rag/${AWS::StackName}/short-name
      Type: String
      Value: !Join ["-", [rag, !Select [4, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]]]

  CollectionGroup:
    Type: AWS::OpenSearchServerless::CollectionGroup
    Condition: CreateCollection
    Properties:
      Name: !GetAtt ShortName.Value
      Generation: NEXTGEN
      StandbyReplicas: ENABLED
      CapacityLimits:
        MinIndexingCapacityInOcu: 0
        MinSearchCapacityInOcu: !Ref MinSearchOcu
        MaxIndexingCapacityInOcu: !Ref MaxOcu
        MaxSearchCapacityInOcu: !Ref MaxOcu

  CollectionEncryptionPolicy:
    Type: AWS::OpenSearchServerless::SecurityPolicy
    Condition: CreateCollection
    Properties:
      Name: !GetAtt ShortName.Value
      Type: encryption
      Policy: !Sub |
        {"Rules": [{"ResourceType": "collection", "Resource": ["collection/${ShortName.Value}"]}], "AWSOwnedKey": true}

  # Reachable from outside a VPC, where chat has to run in order to stream. Every request still needs a signature.
  CollectionNetworkPolicy:
    Type: AWS::OpenSearchServerless::SecurityPolicy
    Condition: CreateCollection
    Properties:
      Name: !GetAtt ShortName.Value
      Type: network
      Policy: !Sub |
        [{"Rules": [{"ResourceType": "collection", "Resource": ["collection/${ShortName.Value}"]}], "AllowFromPublic": true}]

  Collection:
    Type: AWS::OpenSearchServerless::Collection
    Condition: CreateCollection
    DependsOn: [CollectionGroup, CollectionEncryptionPolicy, CollectionNetworkPolicy]
    Properties:
      Name: !GetAtt ShortName.Value
      Type: VECTORSEARCH
      CollectionGroupName: !GetAtt ShortName.Value

  CollectionDataPolicy:
    Type: AWS::OpenSearchServerless::AccessPolicy
    Condition: CreateCollection
    Properties:
      Name: !GetAtt ShortName.Value
      Type: data
      Policy: !Sub |
        [
          {
            "Principal": ["${ChatRole.Arn}"],
            "Rules": [{
              "ResourceType": "index",
              "Resource": ["index/${ShortName.Value}/chunks-*"],
              "Permission": ["aoss:ReadDocument"]
            }]
          },
          {
            "Principal": ["${IngestRole.Arn}"],
            "Rules": [{
              "ResourceType": "index",
              "Resource": ["index/${ShortName.Value}/chunks-*"],
              "Permission": ["aoss:CreateIndex", "aoss:DescribeIndex", "aoss:UpdateIndex", "aoss:ReadDocument", "aoss:WriteDocument"]
            }]
          },
          {
            "Principal": ["${OperatorRole.Arn}"],
            "Rules": [{
              "ResourceType": "index",
              "Resource": ["index/${ShortName.Value}/chunks-*"],
              "Permission": ["aoss:CreateIndex", "aoss:DescribeIndex", "aoss:UpdateIndex", "aoss:DeleteIndex", "aoss:ReadDocument", "aoss:WriteDocument"]
            }]
          }
        ]

  # Sign-in

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolName: !Ref AWS::StackName
      UserPoolTier: ESSENTIALS
      AdminCreateUserConfig: {AllowAdminCreateUserOnly: true}
      UsernameAttributes: [email]
      UsernameConfiguration: {CaseSensitive: false}
      AutoVerifiedAttributes: [email]
      AccountRecoverySetting:
        RecoveryMechanisms: [{Name: verified_email, Priority: 1}]
      Policies:
        PasswordPolicy: {MinimumLength: 12, TemporaryPasswordValidityDays: 7}

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: CreateUserPool
    Properties:
      UserPoolId: !Ref UserPool
      Domain: !GetAtt ShortName.Value
      ManagedLoginVersion: 2

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: CreateUserPool
    Properties:
      UserPoolId: !Ref UserPool
      GenerateSecret: false
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid, email, profile]
      # A function URL ends in a slash.
      CallbackURLs: [!GetAtt ChatFunctionUrl.FunctionUrl]
      LogoutURLs: [!GetAtt ChatFunctionUrl.FunctionUrl]
      ExplicitAuthFlows: [ALLOW_USER_SRP_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
      PreventUserExistenceErrors: ENABLED

  # The sign-in page is unavailable to a client that has no style.
  SignInStyle:
    Type: AWS::Cognito::ManagedLoginBranding
    Condition: CreateUserPool
    Properties:
      UserPoolId: !Ref UserPool
      ClientId: !Ref UserPoolClient
      UseCognitoProvidedValues: true

  # The client names the function's URL, so the function cannot name the client: it reads this at run time.
  ClientIdParameter:
    Type: AWS::SSM::Parameter
    Condition: CreateUserPool
    Properties:
      Name: !Sub /agentic-rag/${AWS::StackName}/oidc/client-id
      Type: String
      Value: !Ref UserPoolClient

  AdminGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {UserPoolId: !Ref UserPool, GroupName: rag-admin, Description: The same as rag-writers}

  ReadersGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {UserPoolId: !Ref UserPool, GroupName: rag-readers, Description: May read every library}

  WritersGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {UserPoolId: !Ref UserPool, GroupName: rag-writers, Description: May read and write every library}

  AdminUser:
    Type: AWS::Cognito::UserPoolUser
    Condition: CreateAdmin
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolId: !Ref UserPool
      Username: !Ref AdminEmail
      DesiredDeliveryMediums: [EMAIL]
      UserAttributes:
        - {Name: email, Value: !Ref AdminEmail}
        - {Name: email_verified, Value: "true"}

  AdminMembership:
    Type: AWS::Cognito::UserPoolUserToGroupAttachment
    Condition: CreateAdmin
    Properties: {UserPoolId: !Ref UserPool, GroupName: !Ref AdminGroup, Username: !Ref AdminUser}

  # Alarms

  # Not encrypted: CloudWatch cannot publish to a topic under the AWS-managed key, and alarms hold no user data.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: MailAlarms
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  # Ingest empties the dead-letter queue, so its depth says nothing. Receipts count even when ingest cannot start.
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ingestion gave up on a document. `agentic-rag status` lists the failed ones with their causes.
      Namespace: AWS/SQS
      MetricName: NumberOfMessagesReceived
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A message in flight ages too, and one crash hides it for the whole visibility timeout: allow for that and a rerun.
  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A change has waited 90 minutes. Ingestion is failing, or MaxIngestConcurrency is too low for the backlog.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt IngestQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5400
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  IngestErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ingest invocations crash, time out or run out of memory. See the ingest log group.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref IngestFunction}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A run that fails after its stream has begun is a 200 to Lambda, so the app's own counts are added.
  ChatErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Questions are ending in errors. Run `agentic-rag doctor` and see the chat log group.
      Metrics:
        - {Id: errors, Expression: "SUM([runs, requests, crashes])", Label: Chat errors}
        - Id: runs
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              Namespace: AgenticRag
              MetricName: RunErrors
              Dimensions: [{Name: service, Value: chat}, {Name: stack, Value: !Ref AWS::StackName}]
        - Id: requests
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              Namespace: AgenticRag
              MetricName: ServerErrors
              Dimensions: [{Name: service, Value: chat}, {Name: stack, Value: !Ref AWS::StackName}]
        - Id: crashes
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref ChatFunction}]
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  ChatUrl:
    Description: The app and its API
    Value: !GetAtt ChatFunctionUrl.FunctionUrl
  DocumentsBucket:
    Description: Drop files here, as <library>/<path>
    Value: !Ref DocumentsBucket
  ChatFunctionName:
    Value: !Ref ChatFunction
  IngestFunctionName:
    Value: !Ref IngestFunction
  UserPoolId:
    Condition: CreateUserPool
    Description: Add users and groups here
    Value: !Ref UserPool
  OperatorRoleArn:
    Description: Assumed by the command line for its OpenSearch calls
    Value: !GetAtt OperatorRole.Arn
  ChatRoleArn:
    Description: To be admitted by an existing domain or collection
    Value: !GetAtt ChatRole.Arn
  IngestRoleArn:
    Description: To be admitted by an existing domain or collection
    Value: !GetAtt IngestRole.Arn
  AlarmTopicArn:
    Description: Subscribe a pager or a chat channel here
    Value: !Ref AlarmTopic
