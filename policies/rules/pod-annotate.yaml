# A live grant may patch pods, to record process access. This keeps it to that.
resourceRules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [UPDATE]
    # A write to a pod's status can change its labels too.
    resources: [pods, pods/status, pods/resize]

matchConditions:
  - name: by-the-gateway
    expression: >-
      request.userInfo.username == {{ include "tower.gateway" . }}

variables:
  - name: before
    expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
  - name: after
    expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"

validations:
  - message: Tower changes pods only in an app's namespace
    expression: variables.inAppNamespace

  - message: Tower changes neither the spec nor the status of a pod
    expression: request.?subResource.orValue('') == '' && object.spec == oldObject.spec

  - message: Tower changes no label, owner or finalizer of a pod
    expression: >-
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?generateName == oldObject.metadata.?generateName

  - message: Tower changes no annotation but tower-breakglass/process-access
    expression: >-
      variables.before.all(key, key == 'tower-breakglass/process-access' || key in variables.after) &&
      variables.after.all(key, key == 'tower-breakglass/process-access' ||
      (key in variables.before && variables.before[key] == variables.after[key]))

  # The app can read its annotations through the downward API, so no other text may reach it.
  - message: Tower sets the process-access annotation only to a session's id
    expression: >-
      !('tower-breakglass/process-access' in variables.after) ||
      variables.after['tower-breakglass/process-access'].matches('^[a-z0-9]{12}$')
