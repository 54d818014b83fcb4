apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  {{- include "tower.metadata" . | nindent 2 }}
data:
  tower.toml: | {{- include "tower.config" . | nindent 4 }}
