apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  {{- include "tower.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "tower.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
