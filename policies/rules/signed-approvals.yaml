# Where approvals are signed, this proves that the statement in a debug container's arguments is true of it, and that
# its signer is listed. It adds to `debug-container`.
#
# CEL can't check the signature: the supervisor does, and exits if it is wrong. So whatever is admitted here must be
# harmless with a made-up signature, and a field that no clause judges is refused.
{{- $signed := include "tower.signedApprovals" . | fromJson }}
{{- $stated := list "statement" "cluster" "namespace" "app" "session" "requester" "requester-email" "glass-broken" "mode" "pod" "pod-uid" "container" "process-access" "download" "user" "group" "service-account" "image" "minutes" "gateway-key" "start-by" }}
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
    expression: >-
      request.userInfo.username == {{ include "tower.gateway" . }}
  - name: in-a-signed-namespace
    expression: >-
      request.namespace in {{ $signed.namespaces | toJson }}
  # The API server itself lets no ephemeral container be changed or removed.
  - name: adds-a-container
    expression: >-
      request.operation == 'CREATE' ||
      size(object.spec.?ephemeralContainers.orValue([])) != size(oldObject.spec.?ephemeralContainers.orValue([]))

variables:
  # The gateway reads these three as JSON.
  - name: clusterName
    expression: {{ .Values.clusterName | default "" | toJson | quote }}
  - name: signedNamespaces
    expression: {{ $signed.namespaces | toJson | quote }}
  - name: approvers
    expression: {{ $signed.approvers | toJson | quote }}

  - name: copying
    expression: request.operation == 'CREATE'
  - name: metadata
    expression: dyn(object.metadata)
  - name: spec
    expression: dyn(object.spec)
  - name: added
    expression: >-
      variables.copying ? variables.spec.containers : dyn(variables.spec.ephemeralContainers.filter(c,
      !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name)))
  - name: shell
    expression: variables.added[0]
  - name: args
    expression: variables.shell.?args.orValue([])
  - name: names
    expression: variables.args.map(a, a.split('=')[0])
  - name: values
    expression: variables.args.map(a, a.substring(a.indexOf('=') + 1).replace('%24', '$').replace('%25', '%'))
  {{- range $at, $name := $stated }}
  - name: stated{{ $name | camelcase | replace "-" "" }}
    expression: variables.values[{{ $at }}]
  {{- end }}
  {{- range $name, $flag := dict "statedVolumes" "--volume=" "statedCopy" "--copy=" "signerKey" "--signer-key=" "signerOrigin" "--signer-origin=" }}
  - name: {{ $name }}
    expression: >-
      variables.args.filter(a, a.startsWith('{{ $flag }}'))
      .map(a, a.substring({{ len $flag }}).replace('%24', '$').replace('%25', '%'))
  {{- end }}
  - name: signers
    expression: >-
      variables.approvers.filter(a, a['publicKey'] == variables.signerKey[0] && a['origin'] == variables.signerOrigin[0])

  - name: mounts
    expression: variables.shell.?volumeMounts.orValue([])
  - name: appMounts
    expression: variables.mounts.filter(m, m.mountPath == '/pod-volumes/' + m.name)
  - name: volumes
    expression: variables.spec.?volumes.orValue([])
  # `shared/plan/src/signed/describe.rs` spells a volume and a copy's settings in the same way.
  - name: actualVolumes
    expression: >-
      variables.appMounts.map(m, variables.volumes.filter(v, v.name == m.name)[0]).map(v, v.name + '=' + (
      has(v.secret) ? 'secret:' + v.secret.secretName + {{ include "tower.items" "v.secret" }} :
      has(v.configMap) ? 'configmap:' + v.configMap.name + {{ include "tower.items" "v.configMap" }} :
      has(v.persistentVolumeClaim) ? 'claim:' + v.persistentVolumeClaim.claimName :
      has(v.emptyDir) ? 'empty' :
      has(v.downwardAPI) ? 'fields' :
      has(v.projected) && v.projected.?sources.orValue([]).all(s, has(s.secret) || has(s.configMap) || has(s.downwardAPI))
      ? 'projected:' + v.projected.?sources.orValue([]).map(s,
      has(s.secret) ? 'secret:' + s.secret.name + {{ include "tower.items" "s.secret" }} :
      has(s.configMap) ? 'configmap:' + s.configMap.name + {{ include "tower.items" "s.configMap" }} : 'fields').join(',') :
      'other'))

  - name: labels
    expression: variables.metadata.?labels.orValue({})
  - name: annotations
    expression: variables.metadata.?annotations.orValue({})
  - name: podContext
    expression: variables.spec.?securityContext.orValue({})
  - name: ownLabels
    expression: >-
      variables.labels.filter(key, key.startsWith('tower-breakglass/') || key == 'cleanup.kyverno.io/ttl')
  - name: actualCopy
    expression: >-
      ['name=' + variables.metadata.name, 'dns-policy=' + variables.spec.dnsPolicy] +
      variables.labels.filter(key, !(key in variables.ownLabels)).map(key, 'label=' + key + '=' + variables.labels[key]) +
      {{- range $field, $name := dict "hostname" "hostname" "nodeName" "node" "runtimeClassName" "runtime-class" "hostUsers" "host-users" }}
      (has(variables.spec.{{ $field }}) ? ['{{ $name }}=' + string(variables.spec.{{ $field }})] : []) +
      {{- end }}
      variables.spec.?dnsConfig.?nameservers.orValue([]).map(one, 'dns-server=' + one) +
      variables.spec.?dnsConfig.?searches.orValue([]).map(one, 'dns-search=' + one) +
      variables.spec.?dnsConfig.?options.orValue([]).map(one, 'dns-option=' + one.name + ':' + one.?value.orValue('')) +
      variables.spec.?hostAliases.orValue([]).map(one, 'host-alias=' + one.ip + ' ' + one.?hostnames.orValue([]).join(' ')) +
      variables.spec.?nodeSelector.orValue({}).map(key, 'node-selector=' + key + '=' + variables.spec.nodeSelector[key]) +
      variables.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
      .map(term, 'node-affinity=' + ['matchExpressions', 'matchFields'].map(kind, term[?kind].orValue([])
      .map(one, one.key + ' ' + one.operator + ' ' + one.?values.orValue([]).join(',')).join(';')).join('|')) +
      variables.spec.?tolerations.orValue([])
      .filter(one, !(one.?key.orValue('') in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']))
      .map(one, 'toleration=' + ['key', 'operator', 'value', 'effect'].map(part, one[?part].orValue('')).join(':')) +
      variables.podContext.?sysctls.orValue([]).map(one, 'sysctl=' + one.name + '=' + one.value) +
      variables.podContext.?supplementalGroups.orValue([]).map(one, 'group=' + string(one)) +
      {{- range $field, $name := dict "fsGroup" "fs-group" "supplementalGroupsPolicy" "groups-policy" }}
      (has(variables.podContext.{{ $field }}) ? ['{{ $name }}=' + string(variables.podContext.{{ $field }})] : []) +
      {{- end }}
      (has(variables.podContext.seLinuxOptions) ? ['selinux=' + ['user', 'role', 'type', 'level']
      .map(part, variables.podContext.seLinuxOptions[?part].orValue('')).join(':')] : [])

validations:
  # The command line.

  - message: where approvals are signed, Tower adds one container at a time, and a copy has no other
    expression: >-
      size(variables.added) == 1 && (!variables.copying || size(variables.spec.?initContainers.orValue([])) == 0)

  # A supervisor that is too old to check a signature does not know this argument, and exits.
  - message: where approvals are signed, a debug container's arguments start with a signed statement of version 1
    expression: size(variables.args) > 0 && variables.args[0] == '--statement=1'

  - message: a signed command line has each of its arguments once, in order, and no other
    expression: >-
      variables.args.all(a, a.contains('=')) && [[], ['--log-bytes']].exists(last, variables.names ==
      {{ $flags := list }}{{ range $stated }}{{ $flags = append $flags (print "--" .) }}{{ end }}{{ toJson $flags }} +
      variables.statedVolumes.map(one, '--volume') + variables.statedCopy.map(one, '--copy') +
      ['--signer-key', '--signer-origin', '--authenticator-data', '--client-data', '--signature', '--deadline', '--patience'] +
      last)

  - message: a signed command line has no $, which the kubelet would expand
    expression: variables.args.all(a, !a.contains('$'))

  # Who signed it.

  - message: the signer's passkey and its origin are in the chart's signedApprovals.approvers
    expression: size(variables.signers) == 1

  - message: the signer is listed for this namespace's app
    expression: >-
      variables.signers[0]['apps'].split(',').exists(app,
      app == '*' || app == variables.namespaceLabels[variables.labelKeys['app']])

  - message: the signer is someone other than the requester
    when: variables.statedGlassBroken != 'true'
    expression: >-
      variables.signers[0]['account'] != variables.statedRequester &&
      (variables.signers[0]['email'] == '' || variables.signers[0]['email'] != variables.statedRequesterEmail)

  - message: whoever breaks the glass signs for it, and is listed with breakGlass
    when: variables.statedGlassBroken == 'true'
    expression: >-
      variables.signers[0]['breakGlass'] == 'true' && variables.signers[0]['account'] == variables.statedRequester

  # The debug container, in either mode.

  - message: the statement names this cluster, namespace and app
    expression: >-
      variables.statedCluster == variables.clusterName && variables.statedNamespace == request.namespace &&
      variables.statedApp == variables.namespaceLabels[variables.labelKeys['app']]

  - message: the statement names this container's session
    expression: variables.shell.name == 'debug-' + variables.statedSession

  - message: the statement names this mode
    expression: "variables.statedMode == (variables.copying ? 'copy' : 'live')"

  - message: the statement names this image
    expression: variables.shell.image == variables.statedImage

  - message: the statement names this ServiceAccount
    expression: variables.spec.?serviceAccountName.orValue('default') == variables.statedServiceAccount

  - message: the statement names this user and group
    expression: >-
      string(variables.shell.?securityContext.?runAsUser.orValue(0)) == variables.statedUser &&
      string(variables.shell.?securityContext.?runAsGroup.orValue(0)) == variables.statedGroup

  - message: a signed debug container sets no field that the statement does not cover
    expression: >-
      variables.shell.all(field, field in ['name', 'image', 'imagePullPolicy', 'command', 'args', 'env', 'stdin',
      'securityContext', 'volumeMounts', 'resources', 'resizePolicy', 'targetContainerName', 'terminationMessagePath',
      'terminationMessagePolicy']) &&
      variables.shell.securityContext.all(field, field in ['runAsUser', 'runAsGroup', 'runAsNonRoot',
      'readOnlyRootFilesystem', 'privileged', 'allowPrivilegeEscalation', 'capabilities', 'seccompProfile']) &&
      ['requests', 'limits'].all(kind, variables.shell.?resources[?kind].orValue({})
      .all(name, name in ['cpu', 'memory', 'ephemeral-storage']))

  # Anyone who can read the pod can read that message.
  - message: a signed debug container has the default termination message
    expression: >-
      variables.shell.terminationMessagePath == '/dev/termination-log' &&
      variables.shell.terminationMessagePolicy == 'File'

  - message: a signed debug container has no variable but Tower's own
    expression: >-
      variables.shell.?env.orValue([]).all(e, !has(e.valueFrom) && (variables.copying
      ? e.name == 'HOME' && e.?value.orValue('') == '/tmp'
      : e.name == 'TOWER_MEMORY_SHARE' && e.?value.orValue('').matches('^[0-9]+$')))

  - message: a signed debug container mounts each volume whole
    expression: variables.mounts.all(m, m.all(field, field in ['name', 'mountPath', 'readOnly']))

  - message: the statement names these volumes and their sources
    expression: variables.actualVolumes == variables.statedVolumes

  # A live session. A pod's UID fixes the rest of its spec, and a pod takes each container's name only once.

  - message: the statement names this pod and its UID
    when: "!variables.copying"
    expression: >-
      oldObject.metadata.name == variables.statedPod && dyn(oldObject.metadata).uid == variables.statedPodUid &&
      size(variables.statedCopy) == 0

  - message: where approvals are signed, Tower adds no container to a copy
    when: "!variables.copying"
    expression: "!('tower-breakglass/copy' in variables.labels)"

  - message: the statement names this process access and its target
    expression: >-
      variables.statedProcessAccess == string(has(variables.shell.targetContainerName) ||
      variables.spec.?shareProcessNamespace.orValue(false) || variables.spec.?hostPID.orValue(false)) &&
      variables.shell.?targetContainerName.orValue(variables.statedContainer) == variables.statedContainer

  # A held copy.

  - message: a signed copy sets no field that the statement does not cover
    when: variables.copying
    expression: >-
      !has(variables.metadata.ownerReferences) && variables.spec.schedulerName == 'default-scheduler' &&
      variables.spec.all(field, field in ['containers', 'volumes', 'restartPolicy', 'terminationGracePeriodSeconds',
      'activeDeadlineSeconds', 'readinessGates', 'serviceAccountName', 'serviceAccount', 'automountServiceAccountToken',
      'imagePullSecrets', 'enableServiceLinks', 'securityContext', 'hostname', 'hostAliases', 'hostUsers', 'dnsPolicy',
      'dnsConfig', 'nodeName', 'nodeSelector', 'affinity', 'tolerations', 'schedulerName', 'priority',
      'priorityClassName', 'preemptionPolicy', 'runtimeClassName', 'overhead', 'os']) &&
      variables.podContext.all(field, field in ['sysctls', 'fsGroup', 'fsGroupChangePolicy', 'supplementalGroups',
      'supplementalGroupsPolicy', 'seLinuxOptions', 'seLinuxChangePolicy', 'seccompProfile']) &&
      variables.spec.?affinity.orValue({}).all(field, field == 'nodeAffinity') &&
      variables.spec.?affinity.?nodeAffinity.orValue({}).all(field, field == 'requiredDuringSchedulingIgnoredDuringExecution')

  - message: a signed copy never restarts, and never becomes ready
    when: variables.copying
    expression: >-
      variables.spec.restartPolicy == 'Never' &&
      variables.spec.?readinessGates.orValue([]).exists(gate, gate.conditionType == 'tower-breakglass/serves-traffic')

  - message: a signed copy has no priority class but one of the chart's signedApprovals.copies.priorityClasses
    when: variables.copying && has(variables.spec.priorityClassName)
    expression: >-
      variables.spec.priorityClassName in {{ $signed.copies.priorityClasses | toJson }}

  # A cloud's identity webhook adds its token's volume even when no container mounts it.
  - message: a signed copy has only empty volumes, Secrets, ConfigMaps, its own fields and read-only claims, all in the statement
    when: variables.copying
    expression: >-
      variables.actualVolumes.all(one, !one.endsWith('=other')) && variables.volumes.all(v,
      variables.appMounts.exists(m, m.name == v.name) ? !has(v.persistentVolumeClaim) || v.persistentVolumeClaim.?readOnly.orValue(false) :
      v.name in ['tower-tmp', 'tower-no-token'] ? has(v.emptyDir) :
      has(v.projected) && v.projected.?sources.orValue([]).all(s, has(s.serviceAccountToken)) &&
      !variables.mounts.exists(m, m.name == v.name))

  - message: a signed copy is named and labelled for its session, and names the statement's pod as its source
    when: variables.copying
    expression: >-
      variables.metadata.name.endsWith('-' + variables.shell.name) &&
      variables.labels[?'tower-breakglass/session'].orValue('') == variables.statedSession &&
      variables.ownLabels.all(key, key in ['tower-breakglass/session', 'tower-breakglass/installation',
      'tower-breakglass/copy', 'cleanup.kyverno.io/ttl']) &&
      variables.annotations[?'tower-breakglass/source'].orValue('') == variables.statedPod

  # An annotation can make another controller give the pod a cloud role or a network, or run a command in it.
  - message: a signed copy has no annotation but Tower's own and those in the chart's signedApprovals.copies.annotations
    when: variables.copying
    expression: >-
      variables.annotations.all(key,
      key in {{ concat (list "tower-breakglass/source" "kubernetes.io/limit-ranger") $signed.copies.annotations | toJson }} ||
      key.startsWith('tower-breakglass/metadata-') ||
      (key.startsWith('instrumentation.opentelemetry.io/inject-') && variables.annotations[key] == 'false') ||
      (key in ['eks.amazonaws.com/skip-containers', 'azure.workload.identity/skip-containers'] &&
      variables.annotations[key] == variables.shell.name) ||
      key + '=' + variables.annotations[key] in [
      'sidecar.istio.io/inject=false', 'linkerd.io/inject=disabled', 'openservicemesh.io/sidecar-injection=disabled',
      'consul.hashicorp.com/connect-inject=false', 'appmesh.k8s.aws/sidecarInjectorWebhook=disabled',
      'vault.hashicorp.com/agent-inject=false', 'dapr.io/enabled=false', 'sidecar.opentelemetry.io/inject=false',
      'dynatrace.com/inject=false', 'karpenter.sh/do-not-disrupt=true',
      'cluster-autoscaler.kubernetes.io/safe-to-evict=false'])

  - message: the statement names this copy's name, labels, network settings and choice of nodes
    when: variables.copying
    expression: >-
      variables.statedCopy.all(one, one in variables.actualCopy) &&
      variables.actualCopy.all(one, one in variables.statedCopy ||
      {{ $signed.copies.labels | toJson }}.exists(key, one.startsWith('label=' + key + '=')))
