# The gateway's image, best pinned by digest.
image: ""
imagePullSecrets: []

# The text of tower.toml: `--set-file config=tower.toml`. The chart adds `listen` and `database`.
# It goes into a ConfigMap, so it may hold secrets only as { file = "name" } or { env = "NAME" }.
config: ""

# Existing Secrets and ConfigMaps, by name. Each of their keys becomes a file beside tower.toml.
secrets: []
configMaps: []

# For each audience, a token of the pod's ServiceAccount that the kubelet renews, as a file beside tower.toml.
# For example `dev.token: tower-dev`, for a cluster that trusts this one's tokens.
projectedTokens: {}

# More environment variables, as in a container's spec.
env: []

# Lets the gateway run as user 65532 on OpenShift, through the SCC nonroot-v2. Untried there.
openshift: false

# More than one needs PostgreSQL.
replicas: 1

# An existing Secret that holds a postgres:// URL. Without one, the gateway uses SQLite.
postgres:
  secretName: ""
  key: url

# The volume for SQLite. It outlasts `helm uninstall`.
sqlite:
  size: 5Gi
  storageClassName: ""
  existingClaim: ""

# Who the gateway is on this cluster. It gets its rights from the policies chart.
serviceAccount:
  create: true
  # The release's name when empty.
  name: ""
  annotations: {}

# Refuses to install in any other namespace. The policies know the gateway by its namespace and its ServiceAccount.
requireNamespace: ""

service:
  type: ClusterIP
  annotations: {}

# For the host of the config's `public_url`.
ingress:
  enabled: false
  className: ""
  tlsSecretName: ""
  # A terminal's WebSocket lasts as long as its session, and the page's live updates must not be buffered.
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "4500"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "4500"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"

# The first two need the Prometheus Operator. monitoring/ has the same rules and dashboard as plain files.
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
  rules:
    enabled: false
    # Alerts to leave out, by name.
    disabled: []
  # For both. Your Prometheus may select them by a label, such as `release: kube-prometheus-stack`.
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    # `grafana_dashboard: "1"` when empty.
    labels: {}

# Set this where pods have IPv6 addresses only.
ipv6: false

resources:
  requests: { cpu: 50m, memory: 128Mi }
  limits: { memory: 1Gi }

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
