# This cluster's tier: ground or flight. It must be the tier that the gateway's config gives the cluster.
tier: flight

# Who the gateway is on this cluster. Set the user or the ServiceAccount, not both.
# `kubectl auth whoami` with the gateway's kubeconfig prints the name.
gateway:
  user: ""
  serviceAccount:
    namespace: ""
    name: ""
  # Where people open Tower. With it, a refused exec links to its pod there.
  url: ""

# This cluster's name in the gateway's config, for that link and for signed approvals.
clusterName: ""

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

# What happens to other people's exec and attach in Flight namespaces: "off", audit or deny. See docs/rollout.md.
noExec:
  mode: deny
  # Namespaces that differ, as in `shop-prod: audit`.
  namespaces: {}

# Treats other people's ephemeral containers like their exec. Without it, `kubectl debug` is a way round Tower.
denyEphemeralContainers: false

# Who may still do these in Flight namespaces, unrecorded. `tower doctor` lists them.
execExemptions:
  users: []
  groups: []
  # In one namespace only, as in `shop-prod: {users: [backup]}`.
  namespaces: {}

# Flight namespaces in which an approver signs each session with a passkey, so that the gateway's credential alone
# opens nothing there. See docs/policies.md.
signedApprovals:
  namespaces: []
  # One entry for each passkey, as Tower's passkey page gives it. Taking an entry out revokes the key.
  #   - name: Owner
  #     account: "https://idp.example#1234"
  #     email: owner@example.com
  #     credentialId: ...
  #     publicKey: MFkw...
  #     origin: https://tower.example
  #     apps: [ledger]      # or ["*"]
  #     breakGlass: false
  approvers: []
  # What a copy may have there without a signature, for what your cluster's admission adds to every pod.
  copies:
    # Keys, each with any value. Also list the keys of the gateway's `debug.copy.annotations`.
    labels: []
    annotations: []
    # The cluster's default priority class, if it has one.
    priorityClasses: []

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
