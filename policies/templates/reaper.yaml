{{- if .Values.reaper.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tower-breakglass-reaper
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tower.labels" . | nindent 4 }}
---
# RBAC cannot select by label. The `rolebinding` and `pod-delete` policies narrow this to grants and copies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-reaper
  labels: {{- include "tower.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [list, delete]
  {{- include "tower.openshiftRule" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tower-breakglass-reaper
  labels: {{- include "tower.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tower-breakglass-reaper
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace }}
    name: tower-breakglass-reaper
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tower-breakglass-reaper
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "tower.labels" . | nindent 4 }}
    app.kubernetes.io/name: tower-breakglass-reaper
spec:
  schedule: {{ .Values.reaper.schedule | quote }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  jobTemplate:
    spec:
      # The next run is the retry, and a stuck one must not hold it back for long.
      backoffLimit: 0
      activeDeadlineSeconds: 180
      template:
        metadata:
          labels:
            app.kubernetes.io/name: tower-breakglass-reaper
        spec:
          serviceAccountName: tower-breakglass-reaper
          restartPolicy: Never
          enableServiceLinks: false
          {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
          {{- with get $.Values.reaper $field }}
          {{ $field }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          containers:
            - name: reap
              image: {{ .Values.reaper.image | quote }}
              command: [/usr/local/bin/tower, reap]
              terminationMessagePolicy: FallbackToLogsOnError
              resources: {{- .Values.reaper.resources | toYaml | nindent 16 }}
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                runAsGroup: 65532
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
                seccompProfile: { type: RuntimeDefault }
{{- end }}
