# What Tower may run: a debug container in a live pod, or a copy that has one.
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

variables:
  - name: debugImages
    expression: {{ .Values.debugImages | toJson | quote }}
  # No clause reads this. `tower doctor` does, since the gateway may not read the debug roles.
  - name: logs
    expression: {{ include "tower.logs" . | quote }}
  - name: copying
    expression: request.operation == 'CREATE'
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  # The containers to judge. Those of earlier sessions stay in a kept pod, perhaps with an image no longer approved.
  - name: added
    expression: >-
      variables.copying
      ? dyn(variables.containers.filter(c, c.name.matches({{ include "tower.debugName" . }})))
      : dyn(object.spec.?ephemeralContainers.orValue([]).filter(c,
      !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name)))
  # Read from the stored pod: the request that adds a container cannot also bring its own consent.
  - name: processAccessFor
    expression: >-
      'debug-' + (variables.copying ? object : oldObject)
      .metadata.?annotations[?'tower-breakglass/process-access'].orValue('')
  - name: volumes
    expression: object.spec.?volumes.orValue([])
  - name: emptyVolumes
    expression: variables.volumes.filter(v, has(v.emptyDir)).map(v, v.name)
  # A Secret's type cannot be seen from here, so a token Secret is known by its name or by where the app mounts it.
  - name: generatedToken
    expression: object.spec.?serviceAccountName.orValue('default') + '-token-'
  - name: tokenVolumes
    expression: >-
      variables.volumes.filter(v,
      v.?projected.?sources.orValue([]).exists(s, has(s.serviceAccountToken) || has(dyn(s).podCertificate)) ||
      v.?csi.?driver.orValue('') in ['csi.spiffe.io', 'csi.cert-manager.io', 'spiffe.csi.cert-manager.io'] ||
      ([v.?secret.?secretName.orValue('')] + v.?projected.?sources.orValue([]).map(s, s.?secret.?name.orValue('')))
      .exists(n, n.startsWith(variables.generatedToken) && size(n) == size(variables.generatedToken) + 5) ||
      ((has(v.secret) || has(v.projected)) && variables.containers.exists(c, c.?volumeMounts.orValue([]).exists(m,
      m.name == v.name && m.mountPath.matches('^(/var)?/run/secrets/kubernetes[.]io/serviceaccount')))))
      .map(v, v.name)
  - name: hostVolumes
    expression: variables.volumes.filter(v, has(v.hostPath)).map(v, v.name)
  - name: securityContexts
    expression: >-
      variables.containers.filter(c, has(c.securityContext)).map(c, dyn(c.securityContext)) +
      (has(object.spec.securityContext) ? [dyn(object.spec.securityContext)] : [])

validations:
  - message: Tower runs containers only in an app's namespace
    expression: variables.inAppNamespace

  # The copy as a whole.

  - message: every pod that Tower creates has the label tower-breakglass/copy=true
    when: variables.copying
    expression: object.metadata.?labels[?'tower-breakglass/copy'].orValue('') == 'true'

  - message: a copy needs the label cleanup.kyverno.io/ttl, such as 45m, of at most 75m
    when: variables.copying
    expression: >-
      {{ include "tower.expires" . }}

  - message: a copy needs activeDeadlineSeconds of at most 4500
    when: variables.copying
    expression: has(object.spec.activeDeadlineSeconds) && object.spec.activeDeadlineSeconds <= 4500

  - message: a copy has no finalizer, which would keep it after its deletion
    when: variables.copying
    expression: size(object.metadata.?finalizers.orValue([])) == 0

  - message: a copy has exactly one container named debug-<id>, and it is not an init container
    when: variables.copying
    expression: size(variables.added) == 1 && object.spec.containers.exists(c, c.name == variables.added[0].name)

  - message: a copy shares its process namespace only when its annotation tower-breakglass/process-access names this session
    when: variables.copying && object.spec.?shareProcessNamespace.orValue(false)
    expression: variables.added.all(c, c.name == variables.processAccessFor)

  - message: the init container tower-install needs process access, and only installs tower-shell from an approved image
    when: variables.copying
    expression: >-
      variables.containers.all(c, c.name != 'tower-install' || (
      variables.added.all(d, d.name == variables.processAccessFor) && c.?image.orValue('') in variables.debugImages &&
      c.?command.orValue([]) == ['/usr/local/bin/tower-shell'] &&
      c.?args.orValue([]) == ['--install=/.tower/tower-shell']))

  - message: "on Flight a copy has no host access: no host namespace, hostPath or hostPort"
    when: variables.copying && variables.onFlight
    expression: >-
      !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
      !object.spec.?hostIPC.orValue(false) && size(variables.hostVolumes) == 0 &&
      variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))

  - message: on Flight a copy has no privilege beyond baseline Pod Security
    when: variables.copying && variables.onFlight
    expression: >-
      variables.securityContexts.all(s,
      !s.?privileged.orValue(false) && !s.?windowsOptions.?hostProcess.orValue(false) &&
      s.?procMount.orValue('Default') == 'Default' &&
      s.?seccompProfile.?type.orValue('') != 'Unconfined' && s.?appArmorProfile.?type.orValue('') != 'Unconfined' &&
      s.?seLinuxOptions.?type.orValue('') in
      ['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t'] &&
      s.?capabilities.?add.orValue([]).all(capability, capability in
      ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE',
      'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']))

  # The debug container, in either mode.

  - message: a debug container is named debug-<id>, with the session's id of 12 letters and digits
    expression: variables.added.all(c, c.name.matches({{ include "tower.debugName" . }}))

  - message: a debug container runs an approved image, pinned by digest (the chart's debugImages)
    expression: variables.added.all(c, c.?image.orValue('') in variables.debugImages)

  - message: a debug container runs /usr/local/bin/tower-shell, without a TTY
    expression: >-
      variables.added.all(c, c.?command.orValue([]) == ['/usr/local/bin/tower-shell'] && !c.?tty.orValue(false))

  - message: a debug container sets runAsNonRoot, and a user and a group other than 0
    expression: >-
      variables.added.all(c, c.?securityContext.?runAsNonRoot.orValue(false) &&
      c.securityContext.?runAsUser.orValue(0) > 0 && c.securityContext.?runAsGroup.orValue(0) > 0)

  - message: a debug container has a read-only root
    expression: variables.added.all(c, c.?securityContext.?readOnlyRootFilesystem.orValue(false))

  - message: a debug container has no privilege and cannot escalate
    expression: >-
      variables.added.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
      !c.securityContext.?privileged.orValue(false))

  - message: a debug container drops ALL capabilities and adds none
    expression: >-
      variables.added.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]) &&
      size(c.securityContext.capabilities.?add.orValue([])) == 0)

  - message: a debug container has the RuntimeDefault seccomp profile, and loosens neither AppArmor, SELinux nor /proc
    expression: >-
      variables.added.all(c, c.?securityContext.?seccompProfile.?type.orValue('') == 'RuntimeDefault' &&
      c.securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') == 'RuntimeDefault' &&
      c.securityContext.?seLinuxOptions.?type.orValue('container_t') == 'container_t' &&
      c.securityContext.?procMount.orValue('Default') == 'Default')

  - message: a debug container has no envFrom, and takes values only from its pod's own fields and resources
    expression: >-
      variables.added.all(c, size(c.?envFrom.orValue([])) == 0 && c.?env.orValue([]).all(e,
      !has(e.valueFrom) || has(e.valueFrom.fieldRef) || has(e.valueFrom.resourceFieldRef)))

  - message: a debug container has no hooks and no probes, which would run unrecorded
    expression: >-
      variables.added.all(c,
      !has(c.lifecycle) && !has(c.livenessProbe) && !has(c.readinessProbe) && !has(c.startupProbe))

  - message: a debug container has no devices
    expression: >-
      variables.added.all(c, size(c.?volumeDevices.orValue([])) == 0 && size(c.?resources.?claims.orValue([])) == 0)

  - message: a debug container mounts no token volume
    expression: variables.added.all(c, c.?volumeMounts.orValue([]).all(m, !(m.name in variables.tokenVolumes)))

  - message: a debug container mounts no hostPath
    expression: variables.added.all(c, c.?volumeMounts.orValue([]).all(m, !(m.name in variables.hostVolumes)))

  # The whole path is compared, since /pod-volumes/../usr/local/bin also starts with /pod-volumes/.
  - message: a debug container mounts volumes only read-only, each at /pod-volumes/<name>
    expression: >-
      variables.added.all(c, c.?volumeMounts.orValue([]).all(m,
      m.?mountPropagation.orValue('None') == 'None' && (
      (m.?readOnly.orValue(false) && m.mountPath == '/pod-volumes/' + m.name) ||
      (variables.copying && m.name in variables.emptyVolumes && (
      (m.name == 'tower-tmp' && m.mountPath == '/tmp') ||
      (m.name == 'tower-no-token' && m.?readOnly.orValue(false) &&
      m.mountPath == '/var/run/secrets/kubernetes.io/serviceaccount'))))))

  - message: process access needs the pod's annotation tower-breakglass/process-access to name this session
    expression: >-
      variables.added.all(c, c.name == variables.processAccessFor || !(has(c.targetContainerName) ||
      object.spec.?shareProcessNamespace.orValue(false) || object.spec.?hostPID.orValue(false)))

  - message: without process access a debug container runs as user and group 65532
    expression: >-
      variables.added.all(c, c.name == variables.processAccessFor ||
      (c.?securityContext.?runAsUser.orValue(0) == 65532 && c.securityContext.?runAsGroup.orValue(0) == 65532))
