{{- $signed := include "tower.signedApprovals" . | fromJson }}
{{- range $path, $_ := .Files.Glob "rules/*.yaml" }}
{{- if and (eq $path "rules/signed-approvals.yaml") (not (or $signed.namespaces $signed.approvers)) }}{{ continue }}{{ end }}
{{- $name := printf "tower-breakglass-%s" (base $path | trimSuffix ".yaml") }}
{{- $spec := include "tower.spec" (dict "root" $ "path" $path) }}
{{- if eq $.Values.engine "kyverno" }}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "tower.labels" $ | nindent 4 }}
spec:
  validationActions: [Deny]
  evaluation:
    # The rules are about who acts, which a background scan does not know.
    background: { enabled: false }
  autogen:
    validatingAdmissionPolicy: { enabled: true }
    # Kyverno compiles no policy for which it also makes pod-controller rules.
    podControllers: { controllers: [] }
  {{- $spec | nindent 2 }}
{{- else }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "tower.labels" $ | nindent 4 }}
spec: {{- $spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "tower.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
