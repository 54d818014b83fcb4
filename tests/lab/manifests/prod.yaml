# An infrastructure service declares no tier and takes the cluster's. No sample account is in its team.
apiVersion: v1
kind: Namespace
metadata:
  name: ingress
  labels:
    tower-breakglass/app: ingress
    tower-breakglass/env: prod
    tower-breakglass/owner: platform-team
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy, namespace: ingress}
spec:
  selector: {matchLabels: {app: proxy}}
  template:
    metadata:
      labels: {app: proxy, app.kubernetes.io/version: 2.11.0}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: app
          image: @APP_IMAGE@
          command: [sh, -c, "echo ok > /tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"]
---
# The app `ledger`, whose approvals are signed: the policies chart's values name this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: ledger-prod
  labels:
    tower-breakglass/app: ledger
    tower-breakglass/env: prod
    tower-breakglass/owner: ledger-team
    tower-breakglass/tier: flight
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Secret
metadata: {name: bank-credentials, namespace: ledger-prod}
stringData: {bank-key: sample-bank-key}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: books, namespace: ledger-prod}
spec:
  replicas: 2
  selector: {matchLabels: {app: books}}
  template:
    metadata:
      labels: {app: books, app.kubernetes.io/version: 3.0.1}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: app
          image: @APP_IMAGE@
          command: [sh, -c, 'echo "{\"balanced\": true}" > /data/status; trap exit TERM; httpd -f -p 8080 -h /data & wait']
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: credentials, mountPath: /etc/bank, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: credentials, secret: {secretName: bank-credentials}}
