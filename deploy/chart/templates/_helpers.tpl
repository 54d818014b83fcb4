{{- define "tower.selector" -}}
app.kubernetes.io/name: tower
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tower.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tower.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tower.serviceAccount" -}}
{{ .Values.serviceAccount.name | default .Release.Name }}
{{- end }}

{{- /* The operator's config without what editors add: a byte order mark and carriage returns. */ -}}
{{- define "tower.givenConfig" -}}
{{ .Values.config | trimPrefix "\ufeff" | replace "\r\n" "\n" }}
{{- end }}

{{- define "tower.config" -}}
listen = "{{ ternary "[::]" "0.0.0.0" .Values.ipv6 }}:8080"
database = {{ if .Values.postgres.secretName }}{ env = "TOWER_DATABASE" }{{ else }}"sqlite:///var/lib/tower/tower.db"{{ end }}
{{ include "tower.givenConfig" . }}
{{- end }}

{{- define "tower.publicUrl" -}}
{{ include "tower.givenConfig" . | regexFind `(?m)^\s*public_url\s*=\s*["']https?://[^"']+` | regexFind "https?://.+" }}
{{- end }}
