# What a grant must look like, whoever makes it, and that Tower touches no other binding.
resourceRules:
  - apiGroups: [rbac.authorization.k8s.io]
    apiVersions: [v1]
    operations: [CREATE, UPDATE, DELETE]
    resources: [rolebindings, clusterrolebindings]

matchConditions:
  # The pod policies match on Tower as the actor, so a debug role bound to anyone else would be unguarded.
  # Taking a finalizer off a binding that is being deleted is left alone.
  - name: by-tower-or-to-a-debug-role
    expression: >-
      request.userInfo.username in [{{ include "tower.gateway" . }}, {{ include "tower.reaper" . }}] ||
      (request.operation != 'DELETE' && !has(object.metadata.deletionTimestamp) &&
      object.roleRef.name in {{ include "tower.debugRoles" . }})

variables:
  # No clause reads this. By it `tower doctor` knows that the policy `signed-approvals` must be there too.
  - name: hasSignedNamespaces
    expression: {{ (include "tower.signedApprovals" . | fromJson).namespaces | empty | not | quote }}
  - name: writing
    expression: request.operation != 'DELETE'
  - name: binding
    expression: "variables.writing ? object : oldObject"
  - name: annotations
    expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
  {{- range $name, $key := dict "requester" "requester" "approver" "approver" "requesterEmail" "requester-email" "approverEmail" "approver-email" }}
  - name: {{ $name }}
    expression: variables.annotations[?'tower-breakglass/{{ $key }}'].orValue('').trim().lowerAscii()
  {{- end }}

validations:
  - message: a grant is a RoleBinding in one namespace, never a ClusterRoleBinding
    expression: request.resource.resource == 'rolebindings'

  - message: Tower creates and deletes grants, and never changes a binding
    when: variables.byGateway
    expression: request.operation != 'UPDATE'

  - message: a grant's name starts with tower-breakglass-, and Tower touches no other binding
    expression: variables.binding.metadata.name.startsWith('tower-breakglass-')

  - message: a grant binds one of the debug ClusterRoles, and Tower touches no other binding
    expression: >-
      variables.binding.roleRef.kind == 'ClusterRole' &&
      variables.binding.roleRef.name in {{ include "tower.debugRoles" . }}

  - message: {{ printf "a grant's only subject is the gateway, %s" (include "tower.gateway" .) | quote }}
    when: variables.writing
    # Without dyn(), Kubernetes 1.30 warns that a subject has no field `namespace`, which is a reserved word in CEL.
    expression: >-
      has(object.subjects) && size(object.subjects) == 1 && dyn(object.subjects).all(s,
      (s.kind == 'User' && s.name == variables.gateway) ||
      (s.kind == 'ServiceAccount' &&
      'system:serviceaccount:' + s.?namespace.orValue('') + ':' + s.name == variables.gateway))

  - message: a grant is only for an app's namespace, one with the labels {{ .Values.labels.app }} and {{ .Values.labels.env }}
    when: variables.writing
    expression: variables.inAppNamespace

  - message: a grant needs the label cleanup.kyverno.io/ttl, such as 45m, of at most 75m
    when: variables.writing
    expression: >-
      {{ include "tower.expires" . }}

  - message: a grant has no finalizer, which would keep it in force after its deletion
    when: variables.writing
    expression: size(object.metadata.?finalizers.orValue([])) == 0

  # Keep this one after all of those, and its words as they are. The gateway proves the policy before a Flight session
  # by being refused with this message, which shows that every clause above agreed with it.
  - message: on Flight a grant needs an approver other than the requester, or the glass broken
    when: variables.writing && variables.onFlight
    expression: >-
      variables.requester != '' && (
      variables.annotations[?'tower-breakglass/glass-broken'].orValue('') == 'true' || (
      variables.approver != '' && variables.approver != variables.requester &&
      (variables.approverEmail == '' || variables.approverEmail != variables.requesterEmail)))
  {{- with (include "tower.signedApprovals" . | fromJson).namespaces }}

  # After the two-person rule, so that the same proof serves in a signed namespace.
  - message: where approvals are signed, a grant binds tower-breakglass-debug-signed, which reads no log
    when: >-
      variables.writing && request.namespace in {{ toJson . }}
    expression: object.roleRef.name == 'tower-breakglass-debug-signed'
  {{- end }}
