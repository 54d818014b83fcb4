{{- if .Values.openshift }}
# OpenShift's default constraint picks a pod's user itself. This one lets a pod name any but root.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "%s-nonroot" .Release.Name | quote }}
  {{- include "tower.metadata" . | nindent 2 }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [nonroot-v2]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "%s-nonroot" .Release.Name | quote }}
  {{- include "tower.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ printf "%s-nonroot" .Release.Name | quote }}
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace | quote }}
    name: {{ include "tower.serviceAccount" . | quote }}
{{- end }}
