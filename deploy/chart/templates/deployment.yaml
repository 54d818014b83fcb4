{{- $postgres := .Values.postgres.secretName }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  {{- include "tower.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- else }}
    # SQLite serves one gateway at a time. Running shells wait for the new one.
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "tower.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tower.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # The config is read at start-up, so a new one needs new pods.
        checksum/config: {{ include "tower.config" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "tower.serviceAccount" . | quote }}
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tower.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tower
          image: {{ .Values.image | quote }}
          command: [/usr/local/bin/tower, serve]
          env:
            - { name: TOWER_CONFIG, value: /etc/tower/tower.toml }
            {{- if $postgres }}
            - name: TOWER_DATABASE
              valueFrom:
                secretKeyRef: { name: {{ $postgres | quote }}, key: {{ .Values.postgres.key | quote }} }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - { name: TOWER_REPLICA_URL, value: "http://{{ ternary "[$(POD_IP)]" "$(POD_IP)" .Values.ipv6 }}:8080" }
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
          # Ten minutes, for a migration of a large database.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          {{- if $postgres }}
          # Until the proxies have heard that this pod is leaving, they still send requests to it.
          lifecycle:
            preStop:
              sleep: { seconds: 3 }
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/tower, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if not $postgres }}
            - { name: data, mountPath: /var/lib/tower }
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              {{- range prepend .Values.configMaps (printf "%s-config" .Release.Name) }}
              - configMap: { name: {{ . | quote }} }
              {{- end }}
              {{- range .Values.secrets }}
              - secret: { name: {{ . | quote }} }
              {{- end }}
              {{- range $path, $audience := .Values.projectedTokens }}
              - serviceAccountToken: { path: {{ $path | quote }}, audience: {{ $audience | quote }} }
              {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- if not $postgres }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.sqlite.existingClaim | default (printf "%s-data" .Release.Name) | quote }}
        {{- end }}
