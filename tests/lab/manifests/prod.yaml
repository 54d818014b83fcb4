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
