{{- if .Values.kyverno.cleanup }}
---
# Without these rights Kyverno's cleanup controller silently ignores the TTL label on both kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tower-breakglass-kyverno-cleanup
  labels:
    {{- include "tower.labels" . | nindent 4 }}
    rbac.kyverno.io/aggregate-to-cleanup-controller: "true"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, delete]
{{- end }}
{{- with .Values.kyverno.signature }}
{{- if .enabled }}
---
apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: tower-breakglass-debug-image
  labels: {{- include "tower.labels" $ | nindent 4 }}
spec:
  validationActions: [Deny]
  # This one is a webhook. On Flight an outage of it must not block an incident, and the pinned digest still holds.
  failurePolicy: {{ .failurePolicy | default (ternary "Fail" "Ignore" (eq $.Values.tier "ground")) }}
  evaluation:
    background: { enabled: false }
  autogen:
    podControllers: { controllers: [] }
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods/ephemeralcontainers]
  matchConditions:
    - name: by-the-gateway
      expression: {{ printf "request.userInfo.username == %s" (include "tower.gateway" $) | quote }}
  matchImageReferences:
    {{- range $.Values.debugImages }}
    - glob: {{ printf "*@%s" (splitList "@" . | last) | quote }}
    {{- end }}
  validationConfigurations: { mutateDigest: false, verifyDigest: false, required: false }
  attestors:
    - name: publisher
      cosign:
        keyless:
          identities:
            - issuer: {{ .issuer | quote }}
              subjectRegExp: {{ .subjectRegExp | quote }}
        ctlog:
          url: {{ .rekorUrl | quote }}
  validations:
    # A copy also has the app's own images, which are not this policy's concern.
    - message: the debug image must be signed by its publisher
      expression: >-
        (images.?containers.orValue([]) + images.?ephemeralContainers.orValue([]))
        .filter(image, {{ $.Values.debugImages | toJson }}.exists(approved, image.endsWith('@' + approved.split('@')[1])))
        .all(image, verifyImageSignatures(image, [attestors.publisher]) > 0)
{{- end }}
{{- end }}
