# The only policy that other people meet: on Flight, the recorded session is the one way into a container.
{{- $noExec := .Values.noExec | default dict }}
{{- $modes := dict }}
{{- range $namespace, $mode := $noExec.namespaces }}{{ $_ := set $modes $namespace (include "tower.mode" $mode) }}{{ end }}
{{- $users := dict }}
{{- $groups := dict }}
{{- range $namespace, $exempt := .Values.execExemptions.namespaces }}
{{- with $exempt.users }}{{ $_ := set $users $namespace . }}{{ end }}
{{- with $exempt.groups }}{{ $_ := set $groups $namespace . }}{{ end }}
{{- end }}
resourceRules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CONNECT]
    resources: [pods/exec, pods/attach, pods/portforward, pods/proxy]
  {{- if .Values.denyEphemeralContainers }}
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [UPDATE]
    resources: [pods/ephemeralcontainers]
  {{- end }}

# The gateway's own ephemeral containers are for `debug-container` to judge.
matchConditions:
  - name: by-the-gateway-or-into-a-container
    expression: >-
      request.userInfo.username == {{ include "tower.gateway" . }} ? request.operation == 'CONNECT' :
      request.subResource in ['exec', 'attach', 'ephemeralcontainers']

variables:
  - name: exemptUsers
    expression: {{ .Values.execExemptions.users | toJson | quote }}
  - name: exemptGroups
    expression: {{ .Values.execExemptions.groups | toJson | quote }}
  - name: exemptUsersByNamespace
    expression: {{ $users | toJson | quote }}
  - name: exemptGroupsByNamespace
    expression: {{ $groups | toJson | quote }}
  - name: defaultMode
    expression: {{ include "tower.mode" $noExec.mode | toJson | quote }}
  - name: modeByNamespace
    expression: {{ $modes | toJson | quote }}
  - name: denyEphemeralContainers
    expression: {{ .Values.denyEphemeralContainers | default false | toJson | quote }}
  - name: mode
    expression: >-
      variables.byGateway || !variables.inAppNamespace || !variables.onFlight ? 'off' :
      request.namespace in variables.modeByNamespace ? string(variables.modeByNamespace[request.namespace]) :
      variables.defaultMode
  - name: groups
    expression: request.userInfo.?groups.orValue([])
  - name: isExempt
    expression: >-
      request.userInfo.username in variables.exemptUsers ||
      variables.groups.exists(group, group in variables.exemptGroups) ||
      (request.namespace in variables.exemptUsersByNamespace &&
      request.userInfo.username in variables.exemptUsersByNamespace[request.namespace]) ||
      (request.namespace in variables.exemptGroupsByNamespace &&
      variables.groups.exists(group, group in variables.exemptGroupsByNamespace[request.namespace]))

# For the cluster's audit log. An empty value leaves the annotation out.
auditAnnotations:
  - key: outcome
    valueExpression: >-
      variables.mode == 'off' ? '' : variables.isExempt ? 'exempt' : variables.mode == 'audit' ? 'would-deny' : 'denied'

validations:
  - message: Tower never execs, forwards a port or proxies to a pod
    when: variables.byGateway
    expression: request.subResource == 'attach'

  - message: Tower attaches only to its debug containers
    when: variables.byGateway
    expression: dyn(object).?container.orValue('').matches({{ include "tower.debugName" . }})

  - message: "exec and attach are off on Flight: ask for a debug session in Tower"
    linksToPod: true
    when: variables.mode == 'deny' && request.operation == 'CONNECT'
    expression: variables.isExempt
  {{- if .Values.denyEphemeralContainers }}

  - message: "ephemeral containers are off on Flight: ask for a debug session in Tower"
    linksToPod: true
    when: variables.mode == 'deny' && request.operation == 'UPDATE'
    expression: variables.isExempt
  {{- end }}
