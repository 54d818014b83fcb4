{{- /* `helm upgrade --reuse-values` from a release without `monitoring` leaves any part of it unset. */ -}}
{{- $monitoring := .Values.monitoring | default dict }}
{{- if ($monitoring.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  {{- include "tower.metadata" . | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "tower.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitoring.serviceMonitor.interval | default "30s" }}
{{- end }}
{{- if ($monitoring.rules).enabled }}
{{- /* The Prometheus Operator names the job after the Service. */}}
{{- $own := printf "job=%q, namespace=%q" .Release.Name .Release.Namespace }}
{{- $group := first (.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- $unknown := $monitoring.rules.disabled | default list }}
{{- range $group.rules }}
{{- if not (has .alert $unknown) }}
{{- $rules = append $rules (set . "expr" (replace `job="tower"` $own .expr)) }}
{{- end }}
{{- $unknown = without $unknown .alert }}
{{- end }}
{{- with $unknown }}{{ fail (printf "monitoring.rules.disabled: there is no alert %s" (join ", " .)) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  {{- include "tower.metadata" . | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: {{ .Release.Name | quote }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- if ($monitoring.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  {{- include "tower.metadata" . | nindent 2 }}
    {{- toYaml ($monitoring.dashboard.labels | default (dict "grafana_dashboard" "1")) | nindent 4 }}
data:
  tower.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
