# Tower removes what it made or marked, and nothing else.
resourceRules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [DELETE]
    resources: [pods]
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods/eviction]

matchConditions:
  - name: by-the-gateway-or-the-reaper
    expression: >-
      request.userInfo.username in [{{ include "tower.gateway" . }}, {{ include "tower.reaper" . }}]

variables:
  - name: deleting
    expression: request.operation == 'DELETE'
  - name: isCopy
    expression: oldObject.metadata.?labels[?'tower-breakglass/copy'].orValue('') == 'true'

validations:
  # An eviction names its pod without showing it, so it could not be judged.
  - message: Tower evicts no pod
    expression: variables.deleting

  - message: Tower deletes only copies, and pods that carry one of its debug containers
    when: variables.deleting && variables.byGateway
    expression: >-
      variables.isCopy || oldObject.spec.?ephemeralContainers.orValue([]).exists(c,
      c.name.matches({{ include "tower.debugName" . }}) && c.?command.orValue([]) == ['/usr/local/bin/tower-shell'])

  - message: the reaper deletes only copies
    when: variables.deleting && !variables.byGateway
    expression: variables.isCopy
