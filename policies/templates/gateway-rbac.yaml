# The gateway's standing rights. Nothing here reads a Secret or a log, or changes a pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-gateway
  labels: {{- include "tower.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, pods, services, persistentvolumeclaims, events, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    # Under the chart's names, and under those that Kyverno gives what it compiles.
    resourceNames:
      {{- range $path, $_ := .Files.Glob "rules/*.yaml" }}
      {{- $name := printf "tower-breakglass-%s" (base $path | trimSuffix ".yaml") }}
      - {{ $name }}
      - vpol-{{ $name }}
      - vpol-{{ $name }}-binding
      {{- end }}
    verbs: [get]
  - apiGroups: [policies.kyverno.io]
    resources: [imagevalidatingpolicies]
    resourceNames: [tower-breakglass-debug-image]
    verbs: [get]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews, selfsubjectaccessreviews, selfsubjectrulesreviews]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [selfsubjectreviews]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: {{ include "tower.debugRoles" . }}
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tower-breakglass-gateway
  labels: {{- include "tower.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tower-breakglass-gateway
subjects:
  {{- if .Values.gateway.user }}
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: {{ .Values.gateway.user | quote }}
  {{- else }}
  - kind: ServiceAccount
    namespace: {{ .Values.gateway.serviceAccount.namespace | quote }}
    name: {{ .Values.gateway.serviceAccount.name | quote }}
  {{- end }}
