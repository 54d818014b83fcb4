# One environment of the app `shop`: all but `api`, which Argo CD deploys.
apiVersion: v1
kind: Namespace
metadata:
  name: shop-@ENV@
  labels:
    tower-breakglass/app: shop
    tower-breakglass/env: @ENV@
    tower-breakglass/owner: shop-team
    tower-breakglass/tier: @TIER@
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Secret
metadata: {name: api-credentials, namespace: shop-@ENV@}
stringData: {payments-key: sample-payments-key-@ENV@}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop-@ENV@, namespace: argocd}
spec:
  project: default
  source: {repoURL: "file://@STATE@/shop", path: ., targetRevision: main}
  destination: {server: https://kubernetes.default.svc, namespace: shop-@ENV@}
  syncPolicy: {automated: {}}
---
# The lab has no kube-proxy, so its Services are headless.
apiVersion: v1
kind: Service
metadata: {name: cache, namespace: shop-@ENV@}
spec:
  clusterIP: None
  selector: {app: cache}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: shop-@ENV@}
spec:
  replicas: 1
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache, app.kubernetes.io/version: 7.2.0}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsNonRoot: true, runAsUser: 1001, runAsGroup: 1001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cache
          image: @APP_IMAGE@
          command: [sh, -c, 'echo "{\"items\": 2}" > /data/cart; trap exit TERM; httpd -f -p 8080 -h /data & wait']
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
---
# The crash to explain: the worker reads DATABASE_URL and is given DATABASE_URI.
# `lab up` does not wait for pods with the label lab=broken.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop-@ENV@}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata:
      labels: {app: worker, app.kubernetes.io/version: 1.4.2, lab: broken}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: app
          image: @APP_IMAGE@
          command: [sh, -c, "echo FATAL: no DATABASE_URL; exit 3"]
          env:
            - {name: DATABASE_URI, value: "postgres://db.shop-@ENV@.svc.cluster.local/shop"}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
