# This cluster's tier: ground or flight. It must be the tier that the gateway's config gives the cluster.
tier: flight

# Who the gateway is on this cluster. Set the user or the ServiceAccount, not both.
# `kubectl auth whoami` with the gateway's kubeconfig prints the name.
gateway:
  user: ""
  serviceAccount:
    namespace: ""
    name: ""

# The approved debug images, each pinned by digest and spelled as in the gateway's `debug.image` and
# `debug.toolboxes`.
# List the old and the new one while you rotate.
debugImages: []

# Lets a session's requester read the logs of its pod and its copy. Tower has that right only under a session's grant.
logs: true

# The namespace labels that the policies read. They must be those of the gateway's `[labels]`.
labels:
  app: tower-breakglass/app
  env: tower-breakglass/env
  tier: tower-breakglass/tier
  preview: tower-breakglass/preview

# builtin renders ValidatingAdmissionPolicy. kyverno renders the same rules as ValidatingPolicy, on Ground only.
engine: builtin

# Who may still exec and attach in Flight namespaces, unrecorded. `tower doctor` lists them.
execExemptions:
  users: []
  groups: []

# The backstop for clusters without Kyverno: a CronJob that runs `tower reap`.
reaper:
  enabled: true
  # The gateway's image.
  image: ""
  schedule: "* * * * *"
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  resources:
    requests: { cpu: 10m, memory: 32Mi }
    limits: { memory: 256Mi }

# Lets the shell and the reaper run as user 65532 on OpenShift, through the SCC nonroot-v2. Untried there.
openshift: false

# For clusters that run Kyverno.
kyverno:
  # Lets Kyverno's cleanup controller delete grants and copies when their TTL is over.
  cleanup: false
  # Has Kyverno check the debug image's keyless cosign signature.
  signature:
    enabled: false
    issuer: ""
    subjectRegExp: ""
    rekorUrl: https://rekor.sigstore.dev
    # Fail or Ignore. Empty means Fail on Ground and Ignore on Flight.
    failurePolicy: ""
