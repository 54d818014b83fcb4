# What Tower's checks need in a cluster's own audit log. Put these rules before the others of your audit policy.
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: Metadata
    omitStages: [RequestReceived]
    verbs: [create, update, patch, delete]
    resources:
      - group: rbac.authorization.k8s.io
        resources: [rolebindings]
  - level: Metadata
    omitStages: [RequestReceived]
    resources:
      - group: ""
        resources: [pods/exec, pods/attach, pods/ephemeralcontainers]
