# Only kafka.bootstrapServers and the image need setting. docs/kubernetes.md is the guide.

image:
  # No image is published: build one from the Containerfile, and push it to your registry.
  repository: stream-xml
  tag: ""  # default: the chart's appVersion
  digest: ""  # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

kafka:
  bootstrapServers: ""  # host:port, with commas between several
  group: ""  # the consumer group. Default: the name of the release's objects
  # Each `secret` names an existing Secret. The default keys are those of Strimzi's Secrets.
  tls:
    enabled: false
    ca:  # authorities to trust, in place of the system's
      secret: ""
      key: ca.crt
    client:  # for mutual TLS
      secret: ""
      certificateKey: user.crt
      privateKeyKey: user.key
  sasl:
    enabled: false  # for a mechanism with no password, which the client's own properties describe
    secret: ""  # the password. It also turns SASL on
    mechanism: SCRAM-SHA-512  # or SCRAM-SHA-256, PLAIN, OAUTHBEARER or AWS_MSK_IAM
    username: ""
    usernameKey: ""  # in place of `username`, if the Secret has it
    passwordKey: password
    token:  # for OAUTHBEARER. The user is the client's id, and the password its secret
      url: ""
      scope: ""
      extensions: {}
      ca: {secret: "", key: ca.crt}
    awsRegion: ""  # for AWS_MSK_IAM, which needs an image with the `msk` extra

# For Avro and Protobuf. It needs an image with the `registry` extra.
schemaRegistry:
  url: ""  # with commas between several
  secret: ""  # the password
  username: ""
  usernameKey: ""  # in place of `username`, if the Secret has it
  passwordKey: password
  tls:
    ca: {secret: "", key: ca.crt}
    client: {secret: "", certificateKey: tls.crt, privateKeyKey: tls.key}

topics:
  events: [stream-xml.events]
  predictions: stream-xml.predictions
  deadLetters: stream-xml.dead-letters
  drift: ""  # none by default

# Each is given inline (`--set-file taxonomy.text=taxonomy.tsv`), or as a key of an existing ConfigMap.
# A taxonomy may add labels to a stored model. Make any other change first, with `stream-xml taxonomy`.
taxonomy:
  text: ""
  configMap: ""
  key: taxonomy.tsv
prior:
  text: ""
  configMap: ""
  key: prior.json

# Any other key of docs/configuration.md, such as {model: {task: multi}, predictions: {top_k: 3}}.
config: {}

store:
  volume:  # made by the chart, and kept when the release is uninstalled
    size: 10Gi
    storageClass: ""  # default: the cluster's. "-" is none
    accessMode: ReadWriteOnce  # predictors need ReadWriteMany
    existingClaim: ""
  s3:
    url: ""  # s3://bucket/prefix, in place of the volume
    region: ""
    endpoint: ""  # for a server other than AWS
    secret: ""  # leave it empty if the service account has a role
    accessKeyIdKey: AWS_ACCESS_KEY_ID
    secretAccessKeyKey: AWS_SECRET_ACCESS_KEY

# The one process that learns. It also predicts, unless there are predictors.
learner:
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 6Gi}  # the rest is for rebuilds
  nodeSelector: {}
  affinity: {}
  tolerations: []

predictors:
  enabled: false
  replicas: 2  # with an autoscaler, the fewest
  autoscaling:
    kind: none  # or keda, on lag; or hpa, on CPU
    maxReplicas: 6  # more than the events topics have partitions would be idle
    lag: 5000  # keda: messages behind, for each predictor
    triggerAuthentication: ""  # keda: one of your own, in place of the one that the chart makes
    cpuPercent: 70  # hpa: of the CPU request
  maxUnavailable: 1  # the disruption budget
  resources:
    requests: {cpu: 500m, memory: 640Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  topologySpreadConstraints: []

# A Dask scheduler and workers, for rebuilds and datasets. It needs an image with the `cluster` extra.
cluster:
  enabled: false
  tlsSecret: ""  # an existing Secret with ca.crt, tls.crt and tls.key. Default: one that the chart makes
  clientsFrom: []  # peers that may reach the scheduler, beside the learner
  scheduler:
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 4Gi}  # it holds what a rebuild's tasks share
    nodeSelector: {}
    affinity: {}
    tolerations: []
  workers:
    replicas: 2  # each uses one core
    resources:
      requests: {cpu: "1", memory: 1Gi}
      limits: {memory: 4Gi}
    nodeSelector: {}
    affinity: {}
    tolerations: []

# Answers HTTP requests, through the Service NAME-api on port 80. docs/http.md has the routes.
api:
  enabled: false
  secret: ""  # an existing Secret with the tokens
  tokenKey: token  # the token that may predict and teach
  predictTokenKey: predict-token  # the one that may only predict. The Secret may lack it
  ingress:
    host: ""  # turns it on
    className: ""
    tlsSecret: ""  # default: the controller's own certificate
    annotations: {}

# Needs the Prometheus Operator. The dashboards are a ConfigMap for Grafana's sidecar.
monitoring:
  enabled: false
  labels: {}  # by which your Prometheus selects ServiceMonitors and rules
  serviceMonitor:
    enabled: true
    interval: 30s
  rules:
    enabled: true
  dashboards:
    enabled: true
    labels: {grafana_dashboard: "1"}
    annotations: {}

# Lets in only scrapes and requests, and lets out only DNS, S3, and the ports of the addresses above.
networkPolicy:
  enabled: false
  metricsFrom: []  # peers that may scrape. Default: any Pod in the cluster
  apiFrom: []  # peers that may send requests. Default: any Pod in the cluster
  kafkaTo: []  # peers that the brokers are among. Default: any
  s3Port: null  # where S3's Pods listen, if they are in the cluster. Default: any port in their namespace
  extraEgress: []

# Makes the topics as KafkaTopics, which are kept when the release is uninstalled.
strimzi:
  cluster: ""  # the Kafka resource's name. Turns them on
  namespace: ""  # that its Topic Operator watches. Default: the release's
  partitions: 6
  replicas: null  # default: the broker's
  config: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}

# For every Pod
podLabels: {}
podAnnotations: {}
priorityClassName: ""
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []
terminationGracePeriodSeconds: 60
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
probes:
  startup: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 90}
  liveness: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
  readiness: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}

# For every object
commonLabels: {}
commonAnnotations: {}
fullnameOverride: ""
