AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  One Pantheon on ECS Fargate, behind a load balancer that ends TLS. The server and its workers are one task, because
  they share a vault and a SQLite index. Pair the first device while the stack is being created: see docs/team.md.

Parameters:
  Image:
    Type: String
    Description: An image built from deploy/Dockerfile.
  Vpc:
    Type: AWS::EC2::VPC::Id
  PublicSubnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: For the load balancer, in at least two zones.
  PrivateSubnet:
    Type: AWS::EC2::Subnet::Id
    Description: For the task, in one of those zones. It needs a way out to pull the image.
  Certificate:
    Type: String
    Description: The ARN of an ACM certificate for the name that you will point at the load balancer.
  AllowedCidr:
    Type: String
    Description: Who may reach it, such as your VPN's range. A hosted agent needs its provider's.
    AllowedPattern: ^\d{1,3}(\.\d{1,3}){3}/\d{1,2}$
  ShortTerm:
    Type: String
    Default: ""
    Description: Such as rediss://name.cache.amazonaws.com:6379. Empty uses the embedded store.
  Queue:
    Type: String
    Default: ""
    Description: Such as kafka://broker-1:9094,broker-2:9094. Empty uses the embedded queue.
  KafkaProtocol:
    Type: String
    Default: ssl
    AllowedValues: [ssl, plaintext]
  Vectors:
    Type: String
    Default: ""
    Description: Such as qdrant+https://host:6333. Empty uses the embedded store.
  Secret:
    Type: String
    Default: ""
    Description: >-
      Optional. The ARN of a Secrets Manager secret with the JSON keys redis, vectors and vault: a password, an API key
      and a git token. Any may be empty.

Conditions:
  HasSecret: !Not [!Equals [!Ref Secret, ""]]

Resources:
  BalancerGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The load balancer of Pantheon
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: !Ref AllowedCidr}

  TaskGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The task of Pantheon
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 8765, ToPort: 8765, SourceSecurityGroupId: !Ref BalancerGroup}

  FilesGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The files of Pantheon
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 2049, ToPort: 2049, SourceSecurityGroupId: !Ref TaskGroup}

  Files:
    Type: AWS::EFS::FileSystem
    DeletionPolicy: Retain # It holds the vault.
    UpdateReplacePolicy: Retain
    Properties:
      Encrypted: true
      ThroughputMode: elastic
      BackupPolicy: {Status: ENABLED}

  Mount:
    Type: AWS::EFS::MountTarget
    Properties:
      FileSystemId: !Ref Files
      SubnetId: !Ref PrivateSubnet
      SecurityGroups: [!Ref FilesGroup]

  Folder:
    Type: AWS::EFS::AccessPoint
    Properties:
      FileSystemId: !Ref Files
      PosixUser: {Uid: "1000", Gid: "1000"}
      RootDirectory:
        Path: /pantheon
        CreationInfo: {OwnerUid: "1000", OwnerGid: "1000", Permissions: "700"}

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: 30

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy
      Policies: !If
        - HasSecret
        - - PolicyName: secret
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "secretsmanager:GetSecretValue", Resource: !Ref Secret}
        - !Ref AWS::NoValue

  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: exec # For `aws ecs execute-command`, which is how devices are paired.
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ssmmessages:CreateControlChannel
                  - ssmmessages:CreateDataChannel
                  - ssmmessages:OpenControlChannel
                  - ssmmessages:OpenDataChannel
                Resource: "*"

  Cluster:
    Type: AWS::ECS::Cluster
    Properties:
      Configuration:
        ExecuteCommandConfiguration: {Logging: NONE} # Pairing prints a token.

  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "2048"
      Memory: "4096"
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt TaskRole.Arn
      Volumes:
        - Name: data
          EFSVolumeConfiguration:
            FilesystemId: !Ref Files
            TransitEncryption: ENABLED
            AuthorizationConfig: {AccessPointId: !Ref Folder}
      ContainerDefinitions:
        - Name: server
          Image: !Ref Image
          Command: [serve]
          PortMappings: [{ContainerPort: 8765}]
          LinuxParameters: {InitProcessEnabled: true}
          MountPoints: [{SourceVolume: data, ContainerPath: /data}]
          Environment:
            - {Name: PANTHEON_TEAM_SHORT_TERM, Value: !Ref ShortTerm}
            - {Name: PANTHEON_TEAM_QUEUE, Value: !Ref Queue}
            - {Name: PANTHEON_TEAM_VECTORS, Value: !Ref Vectors}
            - {Name: PANTHEON_KAFKA_SECURITY_PROTOCOL, Value: !Ref KafkaProtocol}
          Secrets: !If
            - HasSecret
            - - {Name: PANTHEON_REDIS_PASSWORD, ValueFrom: !Sub "${Secret}:redis::"}
              - {Name: PANTHEON_CHROMA_KEY, ValueFrom: !Sub "${Secret}:vectors::"}
              - {Name: PANTHEON_QDRANT_KEY, ValueFrom: !Sub "${Secret}:vectors::"}
              - {Name: PANTHEON_VAULT_TOKEN, ValueFrom: !Sub "${Secret}:vault::"}
            - !Ref AWS::NoValue
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref "AWS::Region", awslogs-stream-prefix: pantheon}
        # For another worker, repeat this under another name.
        - Name: worker
          Image: !Ref Image
          Command: [worker]
          Essential: false
          RestartPolicy: {Enabled: true}
          LinuxParameters: {InitProcessEnabled: true}
          MountPoints: [{SourceVolume: data, ContainerPath: /data}]
          Environment:
            - {Name: PANTHEON_TEAM_SHORT_TERM, Value: !Ref ShortTerm}
            - {Name: PANTHEON_TEAM_QUEUE, Value: !Ref Queue}
            - {Name: PANTHEON_TEAM_VECTORS, Value: !Ref Vectors}
            - {Name: PANTHEON_KAFKA_SECURITY_PROTOCOL, Value: !Ref KafkaProtocol}
          Secrets: !If
            - HasSecret
            - - {Name: PANTHEON_REDIS_PASSWORD, ValueFrom: !Sub "${Secret}:redis::"}
              - {Name: PANTHEON_CHROMA_KEY, ValueFrom: !Sub "${Secret}:vectors::"}
              - {Name: PANTHEON_QDRANT_KEY, ValueFrom: !Sub "${Secret}:vectors::"}
            - !Ref AWS::NoValue
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref "AWS::Region", awslogs-stream-prefix: pantheon}

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties:
      Subnets: !Ref PublicSubnets
      SecurityGroups: [!Ref BalancerGroup]
      LoadBalancerAttributes:
        - {Key: idle_timeout.timeout_seconds, Value: "400"} # Another model can take minutes to answer.

  Targets:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties:
      VpcId: !Ref Vpc
      TargetType: ip
      Protocol: HTTP
      Port: 8765
      HealthCheckPath: /health
      HealthCheckTimeoutSeconds: 20
      TargetGroupAttributes:
        - {Key: deregistration_delay.timeout_seconds, Value: "10"}

  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Balancer
      Protocol: HTTPS
      Port: 443
      SslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      Certificates: [{CertificateArn: !Ref Certificate}]
      DefaultActions: [{Type: forward, TargetGroupArn: !Ref Targets}]

  Service:
    Type: AWS::ECS::Service
    DependsOn: [Listener, Mount]
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: FARGATE
      DesiredCount: 1
      # Never two tasks at once: SQLite cannot be shared between hosts.
      DeploymentConfiguration: {MinimumHealthyPercent: 0, MaximumPercent: 100}
      AvailabilityZoneRebalancing: DISABLED
      EnableExecuteCommand: true
      HealthCheckGracePeriodSeconds: 3600 # It does not listen until something is paired.
      NetworkConfiguration:
        AwsvpcConfiguration:
          Subnets: [!Ref PrivateSubnet]
          SecurityGroups: [!Ref TaskGroup]
      LoadBalancers:
        - {ContainerName: server, ContainerPort: 8765, TargetGroupArn: !Ref Targets}

Outputs:
  Address:
    Description: Point your certificate's name at this.
    Value: !GetAtt Balancer.DNSName
  Cluster:
    Value: !Ref Cluster
  TaskGroup:
    Description: Let this security group into your Redis, Kafka and vector store.
    Value: !Ref TaskGroup
