{{- define "tower.labels" -}}
app.kubernetes.io/part-of: tower-breakglass
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The two actors' user names, as CEL strings. */}}
{{- define "tower.gateway" -}}
{{- with .Values.gateway }}
{{- .user | default (printf "system:serviceaccount:%s:%s" .serviceAccount.namespace .serviceAccount.name) | toJson }}
{{- end }}
{{- end }}

{{- define "tower.reaper" -}}
{{- printf "system:serviceaccount:%s:tower-breakglass-reaper" .Release.Namespace | toJson }}
{{- end }}

{{- define "tower.debugRoles" -}}
['tower-breakglass-debug-copy', 'tower-breakglass-debug-live', 'tower-breakglass-debug-signed']
{{- end }}

{{/* `helm upgrade --reuse-values` from a release without this value leaves it unset, which means the default. */}}
{{- define "tower.logs" -}}
{{- ne (toString .Values.logs) "false" }}
{{- end }}

{{- define "tower.logsRule" -}}
{{- if eq (include "tower.logs" .) "true" -}}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- end }}

{{/* The whole id is matched, so that an app's own `debug-proxy` is not taken for a debug container. */}}
{{- define "tower.debugName" -}}
'^debug-[a-z0-9]{12}$'
{{- end }}

{{/*
Variables that every policy has. The first three are JSON, which is also CEL: `tower doctor` reads them
back from the installed policies, so that it judges the values that are really enforced.
*/}}
{{- define "tower.variables" -}}
- name: gateway
  expression: {{ include "tower.gateway" . | quote }}
- name: clusterTier
  expression: {{ .Values.tier | toJson | quote }}
- name: labelKeys
  expression: {{ .Values.labels | toJson | quote }}
- name: byGateway
  expression: request.userInfo.username == variables.gateway
- name: namespaceLabels
  expression: "has(namespaceObject.metadata.labels) ? namespaceObject.metadata.labels : {}"
- name: inAppNamespace
  expression: >-
    variables.labelKeys['app'] in variables.namespaceLabels &&
    variables.labelKeys['env'] in variables.namespaceLabels
- name: onFlight
  expression: >-
    variables.clusterTier != 'ground' || (
    variables.namespaceLabels[?variables.labelKeys['preview']].orValue('') != 'true' &&
    variables.namespaceLabels[?variables.labelKeys['tier']].orValue('ground') != 'ground')
{{- end }}

{{/* Kyverno never deletes an object whose TTL it cannot parse, and a finalizer outlasts any deletion. */}}
{{- define "tower.expires" -}}
object.metadata.?labels[?'cleanup.kyverno.io/ttl'].orValue('').matches('^[1-9][0-9]{0,3}[smh]$') && duration(object.metadata.labels['cleanup.kyverno.io/ttl']) <= duration('75m')
{{- end }}

{{/*
The part of a policy's spec that both engines share, made from a file in rules/.
A validation there may have a `when`: it then applies only to requests for which that is true.
With `linksToPod`, its message ends with the pod's page in Tower, if the values say where that is.
*/}}
{{- define "tower.spec" -}}
{{- $rules := tpl (.root.Files.Get .path) .root | fromYaml }}
{{- with $rules.Error }}{{ fail (printf "%s: %s" $.path .) }}{{ end -}}
failurePolicy: Fail
matchConstraints:
  resourceRules: {{- $rules.resourceRules | toYaml | nindent 4 }}
matchConditions: {{- $rules.matchConditions | toYaml | nindent 2 }}
variables:
  {{- include "tower.variables" .root | nindent 2 }}
  {{- with $rules.variables }}{{ toYaml . | nindent 2 }}{{ end }}
validations:
  {{- range $rules.validations }}
  - message: {{ .message | quote }}
    {{- if and .linksToPod $.root.Values.gateway.url }}
    {{- $page := printf "%s: %s/env/%s/" .message (trimSuffix "/" $.root.Values.gateway.url) $.root.Values.clusterName }}
    messageExpression: {{ printf "%s + request.namespace + '?pod=' + request.name" (toJson $page) | quote }}
    {{- end }}
    reason: Forbidden
    expression: {{ ternary (printf "!(%s) || (%s)" .when .expression) .expression (hasKey . "when") | quote }}
  {{- end }}
{{- with $rules.auditAnnotations }}
auditAnnotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* A mode of `no-exec`. YAML reads a bare `off` as false, and `--reuse-values` may leave it unset. */}}
{{- define "tower.mode" -}}
{{- eq (toString .) "false" | ternary "off" (. | default "deny") }}
{{- end }}

{{/* OpenShift's default constraint picks a pod's user itself. This one lets a pod name any but root. */}}
{{- define "tower.openshiftRule" -}}
{{- if .Values.openshift -}}
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [nonroot-v2]
  verbs: [use]
{{- end -}}
{{- end -}}

{{/*
`signedApprovals` as JSON, with every default filled in, since `--reuse-values` may leave it unset.
Each value of an approver is a string: CEL wants all the values of a map to have one type.
*/}}
{{- define "tower.signedApprovals" -}}
{{- $signed := .Values.signedApprovals | default dict }}
{{- $approvers := list }}
{{- range $signed.approvers }}
{{- $entry := pick . "name" "account" "credentialId" "publicKey" }}
{{- $_ := set $entry "origin" (.origin | lower | trimSuffix "/") }}
{{- $_ := set $entry "email" (.email | default "" | trim | lower) }}
{{- $_ := set $entry "apps" (join "," .apps) }}
{{- $_ := set $entry "breakGlass" (.breakGlass | default false | toString) }}
{{- $approvers = append $approvers $entry }}
{{- end }}
{{- $copies := dict }}
{{- range list "labels" "annotations" "priorityClasses" }}
{{- $_ := set $copies . (get ($signed.copies | default dict) . | default list) }}
{{- end }}
{{- dict "namespaces" ($signed.namespaces | default list) "approvers" $approvers "copies" $copies | toJson }}
{{- end }}

{{/* CEL for the keys that a volume takes from a Secret or a ConfigMap, as in `(user+host)`. Empty if it takes all. */}}
{{- define "tower.items" -}}
(has({{ . }}.items) ? '(' + {{ . }}.items.map(i, i.key).join('+') + ')' : '')
{{- end }}
