# The gateway binds one of these to itself, in one namespace, for the length of a session.
# An attach over WebSocket is authorised as `get`, and by newer API servers as `create` too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-debug-copy
  labels: {{- include "tower.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [get, create]
  {{- include "tower.logsRule" . | nindent 2 }}
  {{- include "tower.openshiftRule" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-debug-live
  labels: {{- include "tower.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch, update]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [get, create]
  {{- include "tower.logsRule" . | nindent 2 }}
  {{- include "tower.openshiftRule" . | nindent 2 }}
---
# For either mode where approvals are signed. The gateway can bind it at will, so it reads no log.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-debug-signed
  labels: {{- include "tower.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch, update]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [get, create]
  {{- include "tower.openshiftRule" . | nindent 2 }}
