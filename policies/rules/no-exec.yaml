# The only policy that other people meet: on Flight, the recorded session is the one way into a container.
resourceRules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CONNECT]
    resources: [pods/exec, pods/attach, pods/portforward, pods/proxy]

matchConditions:
  - name: by-the-gateway-or-into-a-container
    expression: >-
      request.userInfo.username == {{ include "tower.gateway" . }} || request.subResource in ['exec', 'attach']

variables:
  - name: exemptUsers
    expression: {{ .Values.execExemptions.users | toJson | quote }}
  - name: exemptGroups
    expression: {{ .Values.execExemptions.groups | toJson | quote }}

validations:
  - message: Tower never execs, forwards a port or proxies to a pod
    when: variables.byGateway
    expression: request.subResource == 'attach'

  - message: Tower attaches only to its debug containers
    when: variables.byGateway
    expression: object.?container.orValue('').matches({{ include "tower.debugName" . }})

  - message: "exec and attach are off on Flight: ask for a debug session in Tower"
    when: "!variables.byGateway && variables.inAppNamespace && variables.onFlight"
    expression: >-
      request.userInfo.username in variables.exemptUsers ||
      request.userInfo.?groups.orValue([]).exists(group, group in variables.exemptGroups)
